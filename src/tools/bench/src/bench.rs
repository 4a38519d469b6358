//! One device, and the libraries that compete on it.

use std::fs;
use std::hint::black_box;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::api::{Environment, Library, Role};
use crate::cli::{Abi, Cli, Variant};
use crate::device::{Backend, Buffer, Cuda, Device, Ext};
use crate::dylib::Dylib;
use crate::locate;
use crate::outcome::Setup;
use crate::timing::Clock;
use crate::value::{Series, Type};

pub struct Bench {
    pub ours: Library,
    pub variants: Vec<(String, Library)>,
    pub peer: Option<Library>,
    pub device: Device,
    /// The most elements of a result that are all compared, unless none are.
    pub check: Option<usize>,
    pub rounds: usize,
    /// Says whose turn it is, so that a crash or a hang is laid at the right door.
    pub announce: fn(Role) -> Result<()>,
    clock: Clock,
}

impl Bench {
    pub fn open(cli: &Cli, announce: fn(Role) -> Result<()>) -> Result<Self> {
        let device = open_device(cli)?;
        let backend = device.backend();
        let native = if backend == Backend::Cuda { Abi::Cusparse } else { Abi::Rocsparse };
        let api = cli.api.unwrap_or(native);
        let path = locate::ours(api, cli.lib_dir.as_deref())?;
        // Left to choose, librocsparse would take CUDA's pointers for the host's.
        let _backend =
            Environment(vec![("ROCSPARSE_BACKEND".into(), backend.name().into())]).enter();

        // The peer goes first: once ours is loaded, it answers to the soname that they share.
        let peer = match &cli.peer {
            _ if cli.no_peer || cli.warm => None,
            Some(peer) => Some(Library::open(peer, Role::Peer, Environment::default())?),
            None if api != native && backend != Backend::Cpu => None,
            None => find_peer(backend, &path),
        };
        let has_ratios = peer.is_some() || cli.chart.is_none();
        ensure!(has_ratios, "--chart draws the ratios to a peer: name one with --peer");
        let ours = Library::open(&path, Role::Ours, Environment::default())?;
        let open = |v: &Variant| Ok((v.name.clone(), open_copy(v, &path).context(v.name.clone())?));
        let variants: Vec<_> = cli.variant.iter().map(open).collect::<Result<_>>()?;
        for other in peer.iter().chain(variants.iter().map(|variant| &variant.1)) {
            let same = locate::same_file(&other.file, &ours.file);
            ensure!(!same, "the peer is our own library, {}", ours.file.display());
            // Elsewhere, another interface could take the device's pointers for the host's.
            let fits = other.vendor() == ours.vendor() || backend == Backend::Cpu;
            ensure!(fits, "{other} cannot be the peer on {}; see --backend", backend.name());
        }
        let budget = cli.budget.as_secs_f64();
        let clock = Clock { device, budget, only_warms: cli.warm, compiles: true };
        Ok(Self {
            ours,
            variants,
            peer,
            device,
            check: (!cli.warm).then_some(cli.check),
            rounds: if cli.warm { 1 } else { cli.rounds.get() },
            announce,
            clock,
        })
    }

    pub fn clock(&self, role: Role) -> Clock {
        Clock { compiles: role != Role::Peer, ..self.clock }
    }

    /// The hardware and the libraries. Measures the bandwidth.
    pub fn describe(&self) -> Result<Setup> {
        let backend = self.device.backend();
        Ok(Setup {
            backend: backend.name().into(),
            budget_seconds: self.clock.budget,
            device: self.device.name()?,
            threads: (backend == Backend::Cpu).then(rayon::current_num_threads),
            copy_gb_per_s: if self.clock.only_warms { 0.0 } else { self.copy_bandwidth()? / 1e9 },
            ours: self.ours.to_string(),
            peer: self.peer.as_ref().map(Library::to_string),
        })
    }

    /// Bytes read plus bytes written in a second, by a copy that is too large for any cache.
    fn copy_bandwidth(&self) -> Result<f64> {
        const BYTES: usize = 512 << 20;
        const CHUNK: usize = 1 << 20;
        let seconds = if self.device.backend() == Backend::Cpu {
            // One thread cannot fill the memory bus.
            let (mut target, source) = (vec![0; BYTES], vec![0x5a_u8; BYTES]);
            self.clock.per_call(|| {
                let pairs = target.par_chunks_mut(CHUNK).zip(source.par_chunks(CHUNK));
                pairs.for_each(|(to, from)| black_box(to).copy_from_slice(from));
                Ok(())
            })?
        } else {
            let from = Buffer::series(self.device, Type::F64, BYTES / 8, Series::Matrix)?;
            let to = Buffer::new(self.device, BYTES)?;
            self.clock.per_call(|| to.copy_from(&from))?
        };
        Ok(2.0 * BYTES as f64 / seconds)
    }
}

/// The device stays open until the process ends.
fn open_device(cli: &Cli) -> Result<Device> {
    if matches!(cli.backend, None | Some(Backend::Cuda)) {
        match Cuda::open() {
            Ok(cuda) => return Ok(Box::leak(Box::new(cuda))),
            Err(error) if cli.backend.is_some() => return Err(error.context("no CUDA device")),
            Err(_) => {}
        }
    }
    let rocsparse = locate::ours(Abi::Rocsparse, cli.lib_dir.as_deref())?;
    Ok(Box::leak(Box::new(Ext::open(Dylib::open(&rocsparse)?)?)))
}

/// Loads a copy of the variant's file, so that it shares no settings or kernels with another.
fn open_copy(variant: &Variant, ours: &Path) -> Result<Library> {
    let (path, copy) = (variant.file.as_deref().unwrap_or(ours), tempfile::NamedTempFile::new()?);
    fs::copy(path, &copy).with_context(|| format!("cannot copy {}", path.display()))?;
    Library::open(copy.path(), Role::Variant, variant.environment.clone())
}

fn find_peer(backend: Backend, ours: &Path) -> Option<Library> {
    for path in locate::peers(backend) {
        match Library::open(&path, Role::Peer, Environment::default()) {
            Ok(peer) if !locate::same_file(&peer.file, ours) => return Some(peer),
            Err(error) if path.is_file() => eprintln!("skipping a peer: {error:#}"),
            _ => {}
        }
    }
    eprintln!("no peer found, so timing ours alone; --peer names one");
    None
}
