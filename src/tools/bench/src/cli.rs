//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Parser, ValueEnum};

use crate::generate;
use crate::ops::{self, Operation};
use crate::real::Precision;

/// Times sparse operations in our library and in a peer, and checks both results.
///
/// The peer is NVIDIA's cuSPARSE on CUDA, MKL on the CPU and AMD's rocSPARSE on HIP. If none is
/// found, ours is timed alone. A ratio is the peer's time over ours: above 1, ours is faster.
#[derive(Parser)]
#[command(version)]
pub struct Cli {
    #[arg(value_name = "MATRIX", default_value = "all", help = inputs_help())]
    pub inputs: Vec<PathBuf>,

    /// Add the Matrix Market files in DIR that have over 200,000 entries
    #[arg(long, value_name = "DIR")]
    pub matrices: Option<PathBuf>,

    /// What to time, separated by commas
    #[arg(long, value_delimiter = ',', default_value = "spmv,spmv-prepared")]
    #[arg(value_parser = operation_names())]
    op: Vec<String>,

    /// The value types, separated by commas [default: f32 for SpMM and SDDMM, both for CSR SpMV, else f64]
    #[arg(long, value_delimiter = ',')]
    precision: Vec<Precision>,

    /// Where to run [default: cuda if there is such a GPU, else hip if there is one, else cpu]
    #[arg(long, env = "ROCSPARSE_BACKEND", ignore_case = true)]
    pub backend: Option<Backend>,

    /// Which of our libraries to time [default: cusparse on cuda, else rocsparse]
    #[arg(long, requires = "backend")]
    pub api: Option<Abi>,

    /// The folder of our libraries [default: this program's, else ../lib from there]
    #[arg(long, value_name = "DIR")]
    pub lib_dir: Option<PathBuf>,

    /// The peer: a libcusparse, libmkl_rt or librocsparse file, even another build of ours
    ///
    /// Without this option, it is sought under CUDA_HOME, MKLROOT or ROCM_PATH, in the vendor's
    /// usual folder, in the active Python environment, and on the loader's path.
    #[arg(long, value_name = "FILE")]
    pub peer: Option<PathBuf>,

    /// Time ours alone
    #[arg(long, conflicts_with = "peer")]
    pub no_peer: bool,

    /// CPU threads, for both libraries [default: all]
    #[arg(long, env = "OMP_NUM_THREADS")]
    threads: Option<NonZeroUsize>,

    /// Stop repeating a call once it has used this much time, not counting its first run
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    pub budget: Duration,

    /// Give up on one operation on one matrix after this long, and go on to the next
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub step_limit: Option<Duration>,

    /// Stop after this long, and print what has been measured
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time_limit: Option<Duration>,

    /// Be the measuring process, and start at this step
    #[arg(long, hide = true)]
    pub worker: Option<usize>,

    /// Print JSON instead of Markdown
    #[arg(long)]
    pub json: bool,

    /// Also draw the ratios, as SVG
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
}

/// Where the operands live and the products run.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Backend {
    Cuda,
    Hip,
    Cpu,
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::Cpu => "cpu",
        }
    }
}

/// One of our two C interfaces.
#[derive(Clone, Copy, ValueEnum)]
pub enum Abi {
    Rocsparse,
    Cusparse,
}

impl Cli {
    pub fn threads(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    /// Each chosen operation in each chosen precision.
    pub fn cases(&self) -> Vec<(&'static Operation, Precision)> {
        ops::all()
            .filter(|op| self.op.iter().any(|name| name == op.name || name == "all"))
            .flat_map(|op| {
                let precisions = if self.precision.is_empty() { op.usual } else { &self.precision };
                precisions.iter().map(move |&precision| (op, precision))
            })
            .collect()
    }
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

fn inputs_help() -> String {
    format!(
        "Matrix Market files (.mtx, .gz, .xz), generated matrices ({}), or \"all\" of those",
        generate::names()
    )
}

fn operation_names() -> PossibleValuesParser {
    let each = ops::all().map(|op| PossibleValue::new(op.name).help(op.about));
    PossibleValuesParser::new(each.chain([PossibleValue::new("all").help("Every operation")]))
}
