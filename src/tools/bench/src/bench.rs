//! One device, and the libraries that compete on it.

use std::mem::discriminant;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::api::Library;
use crate::cli::{Abi, Backend, Cli};
use crate::device::{self, Cuda, Device, Ext};
use crate::dylib::Dylib;
use crate::locate;
use crate::report::Setup;
use crate::timing::Clock;

pub struct Bench {
    pub ours: Library,
    pub peer: Option<Library>,
    pub device: Box<dyn Device>,
    budget: Duration,
}

impl Bench {
    pub fn open(cli: &Cli) -> Result<Self> {
        let device = open_device(cli)?;
        let backend = device.backend();
        let native = if backend == Backend::Cuda { Abi::Cusparse } else { Abi::Rocsparse };
        let ours = locate::ours(cli.api.unwrap_or(native), cli.lib_dir.as_deref())?;

        // The peer goes first: once ours is loaded, it answers to the soname that they share.
        let peer = match &cli.peer {
            Some(path) => Some(Library::open(path)?),
            None if cli.no_peer => None,
            None => find_peer(backend, &ours),
        };
        let ours = Library::open(&ours)?;
        if let Some(peer) = &peer {
            let same = locate::same_file(&peer.file, &ours.file);
            ensure!(!same, "the peer is our own library, {}", ours.file.display());
            // Elsewhere, another interface could take the device's pointers for the host's.
            let alike = discriminant(&peer.api) == discriminant(&ours.api);
            ensure!(
                alike || backend == Backend::Cpu,
                "{peer} cannot be the peer on {}; see --backend",
                backend.name()
            );
        }
        Ok(Self { ours, peer, device, budget: cli.budget })
    }

    pub fn clock(&self) -> Clock<'_> {
        Clock { device: &*self.device, budget: self.budget.as_secs_f64() }
    }

    /// Runs `measure` on our library, then on the peer.
    pub fn on_each<T>(&self, measure: impl Fn(&Library) -> Result<T>) -> Result<(T, Option<T>)> {
        let ours = measure(&self.ours).context("our library")?;
        Ok((ours, self.peer.as_ref().map(measure).transpose().context("the peer")?))
    }

    /// The hardware and the libraries. Measures the bandwidth.
    pub fn describe(&self) -> Result<Setup> {
        let backend = self.device.backend();
        Ok(Setup {
            backend: backend.name().into(),
            budget_seconds: self.budget.as_secs_f64(),
            device: self.device.name()?,
            threads: (backend == Backend::Cpu).then(rayon::current_num_threads),
            copy_gb_per_s: device::copy_bandwidth(self.clock())? / 1e9,
            ours: self.ours.to_string(),
            peer: self.peer.as_ref().map(Library::to_string),
        })
    }
}

fn open_device(cli: &Cli) -> Result<Box<dyn Device>> {
    if matches!(cli.backend, None | Some(Backend::Cuda)) {
        match Cuda::open() {
            Ok(cuda) => return Ok(Box::new(cuda)),
            Err(error) if cli.backend.is_some() => return Err(error.context("no CUDA device")),
            Err(_) => {}
        }
    }
    let rocsparse = locate::ours(Abi::Rocsparse, cli.lib_dir.as_deref())?;
    Ok(Box::new(Ext::open(Dylib::open(&rocsparse)?)?))
}

fn find_peer(backend: Backend, ours: &Path) -> Option<Library> {
    for path in locate::peers(backend) {
        match Library::open(&path) {
            Ok(peer) if !locate::same_file(&peer.file, ours) => return Some(peer),
            Err(error) if path.is_file() => eprintln!("skipping a peer: {error:#}"),
            _ => {}
        }
    }
    eprintln!("no peer found, so timing ours alone; --peer names one");
    None
}
