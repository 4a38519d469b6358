//! Each library's choice of back end, and the state of each back end.

use std::env;
use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use engine::{Backend, Context, inventory};

/// The GPUs that each library tries, in order.
const LIBRARIES: [(&str, &[Backend]); 2] =
    [("librocsparse", &[Backend::Hip]), ("libcusparse", &[Backend::Cuda, Backend::Hip])];

/// Each GPU's compiler, and how the files of its runtime and compiler are named.
const GPUS: [(Backend, &str, [&str; 2]); 2] = [
    (Backend::Hip, "hiprtc", ["libamdhip64.so", "libhiprtc.so"]),
    (Backend::Cuda, "NVRTC", ["libcuda.so", "libnvrtc.so"]),
];

pub fn name(backend: Backend) -> &'static str {
    match backend {
        Backend::Cpu => "cpu",
        Backend::Hip => "hip",
        Backend::Cuda => "cuda",
    }
}

/// What creating a handle leads to.
fn choice(gpus: &[Backend]) -> engine::Result<Backend> {
    Ok(Context::new(Backend::choose(gpus)?)?.backend())
}

/// The GPU that one library or the other would use.
pub fn gpu_in_use() -> Result<Backend> {
    match choice(&[Backend::Cuda, Backend::Hip])? {
        Backend::Cpu => bail!("the CPU back end would be used, and it has no kernels to compile"),
        gpu => Ok(gpu),
    }
}

/// Prints everything, and then fails if a library could not create a handle.
pub fn report() -> Result<()> {
    let (mut out, mut usable) = (io::stdout(), true);
    for (library, gpus) in LIBRARIES {
        let choice = choice(gpus);
        usable &= choice.is_ok();
        match choice {
            Ok(chosen) => writeln!(out, "{library:14}{}: {}", name(chosen), reason(chosen, gpus)),
            Err(error) => writeln!(out, "{library:14}fails: {error}"),
        }?;
    }

    for (backend, compiler, files) in GPUS {
        writeln!(out, "\n{}", name(backend))?;
        match inventory::gpu(backend) {
            Ok(None) => {}
            Ok(Some(gpu)) => {
                writeln!(out, "  device      {}", gpu.name)?;
                if let Some(pack) = gpu.pack {
                    writeln!(out, "  kernels     {}", pack.display())?;
                }
                match gpu.compiler {
                    Ok(version) => writeln!(out, "  compiler    {compiler} ({version})"),
                    Err(error) => writeln!(out, "  missing     {error}"),
                }?;
            }
            Err(error) => writeln!(out, "  missing     {error}")?,
        }
        for path in inventory::mapped_files() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if files.iter().any(|start| name.starts_with(start)) {
                writeln!(out, "  loaded      {}", path.display())?;
            }
        }
    }

    writeln!(out, "\ncpu\n  device      {}", Context::new(Backend::Cpu)?.device_name()?)?;
    ensure!(usable, "a library could not create a handle");
    Ok(())
}

fn reason(chosen: Backend, gpus: &[Backend]) -> String {
    if env::var_os("ROCSPARSE_BACKEND").is_some_and(|forced| !forced.is_empty()) {
        return "ROCSPARSE_BACKEND forces it".into();
    }
    let passed_over: Vec<_> =
        gpus.iter().take_while(|gpu| **gpu != chosen).map(|gpu| name(*gpu)).collect();
    match passed_over[..] {
        [] => "it is the first choice, and has a device".into(),
        _ => format!("there is no {} device", passed_over.join(" or ")),
    }
}
