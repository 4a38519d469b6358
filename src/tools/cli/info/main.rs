//! `rocsparse-info`: reports what the libraries would find on this machine, and tends their cache.

mod backends;
mod cache;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

const MORE_HELP: &str = "\
Environment:
  ROCSPARSE_BACKEND
          hip, cuda or cpu: forces the back end
  ROCSPARSE_CACHE_DIR
          The kernel cache; by default rocsparse under XDG_CACHE_HOME or ~/.cache

Exit status:
  0
          Both libraries could create a handle, or the cache was warmed or cleared
  1
          They could not, or it was not; the output says why

Examples:
  rocsparse-info --warm
          Compile the common kernels, on matrices of several shapes and sizes
  rocsparse-info --warm --op spmv,spsv,ilu0 --precision f64 mine.mtx
          Compile those that one solver needs for one matrix";

/// Says which back end librocsparse and libcusparse would choose, and why.
///
/// It shows the GPU runtimes and compilers that it finds, what is missing, and where the kernel
/// cache is. A Python program may find more than this does: its wheels bring runtimes of their own.
#[derive(Parser)]
#[command(name = "rocsparse-info", version, after_long_help = MORE_HELP)]
struct Cli {
    /// Delete the compiled kernels from the cache, and no other file
    #[arg(long)]
    clear: bool,

    /// Compile kernels for this machine's GPU, so that programs need not wait for them
    ///
    /// Each operation of rocsparse-bench is run on each matrix. Which kernel
    /// an operation takes depends on the lengths of the rows and on the matrix's size. Any other
    /// kernel is compiled when a program first uses it.
    #[arg(long)]
    warm: bool,

    /// What to warm, separated by commas: see rocsparse-bench --help
    #[arg(long, requires = "warm", default_value = "all")]
    op: String,

    /// The value types to warm, separated by commas
    #[arg(long, requires = "warm", default_value = "f32,f64")]
    precision: String,

    /// Matrix Market files to warm with [default: rocsparse-bench's generated matrices]
    #[arg(value_name = "MATRIX", requires = "warm")]
    matrices: Vec<PathBuf>,
}

fn run(cli: &Cli) -> Result<()> {
    if cli.clear {
        cache::clear()?;
    }
    if cli.warm {
        cache::warm(backends::gpu_in_use()?, &cli.op, &cli.precision, &cli.matrices)?;
    }
    if !cli.clear && !cli.warm {
        let outcome = backends::report();
        cache::report()?;
        outcome?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("rocsparse-info: {error:#}");
            ExitCode::FAILURE
        }
    }
}
