//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};

use crate::api::Environment;
use crate::case::{self, Case};
use crate::device::Backend;
use crate::generate;
use crate::value::Type;

/// Times sparse operations in our library and in a peer, and checks both results.
///
/// The peer is NVIDIA's cuSPARSE on CUDA, MKL on the CPU and AMD's rocSPARSE on HIP. If none is
/// found, ours is timed alone. A ratio is the peer's time over ours: above 1, ours is faster.
#[derive(Parser)]
#[command(version, after_long_help = case::help())]
pub struct Cli {
    #[arg(value_name = "MATRIX", default_value = "all", help = inputs_help())]
    pub inputs: Vec<PathBuf>,

    /// Add the Matrix Market files in DIR that have over 200,000 entries
    #[arg(long, value_name = "DIR")]
    pub matrices: Option<PathBuf>,

    /// The seed of the generated matrices
    #[arg(long, default_value = "1")]
    pub seed: u64,

    /// What to time, separated by commas: see the lists in --help
    ///
    /// Each is a preset or an operation, then any parameters, as in spmm:n=47:type=f16. Values
    /// joined by slashes are timed in turn. "wide" stands for the presets of that set, PREFIX* for
    /// some of them, and "all" for every preset.
    #[arg(long, value_delimiter = ',', default_value = "spmv,spmv-prepared")]
    op: Vec<String>,

    /// The value types, separated by commas, for the operations that would take f32 or f64
    #[arg(long, value_delimiter = ',')]
    precision: Vec<Type>,

    /// Where to run [default: cuda if there is such a GPU, else hip if there is one, else cpu]
    #[arg(long, env = "ROCSPARSE_BACKEND", ignore_case = true)]
    pub backend: Option<Backend>,

    /// Which of our libraries to time [default: cusparse on cuda, else rocsparse]
    #[arg(long)]
    pub api: Option<Abi>,

    /// The folder of our libraries [default: this program's, else ../lib from there]
    #[arg(long, value_name = "DIR")]
    pub lib_dir: Option<PathBuf>,

    /// The peer: a libcusparse, libmkl_rt or librocsparse file, even another build of ours
    ///
    /// Without this option, it is sought under CUDA_HOME, MKLROOT or ROCM_PATH, in the vendor's
    /// usual folder, in the active Python environment, and on the loader's path. Beside MKL, SpGEMM
    /// is also timed in GraphBLAS, if that is found likewise or under GRAPHBLAS_ROOT.
    #[arg(long, value_name = "FILE")]
    pub peer: Option<PathBuf>,

    /// Time ours alone
    #[arg(long, conflicts_with = "peer")]
    pub no_peer: bool,

    /// Also time a copy of our library under these variables; lib=FILE names another build
    #[arg(long, value_name = "NAME:VARIABLE=VALUE,...", value_parser = variant)]
    pub variant: Vec<Variant>,

    /// Only fill the kernel cache: make each call once, with no peer, check or report
    #[arg(long)]
    pub warm: bool,

    /// Compare all of a result of up to this many elements, and 128 windows of a larger one
    #[arg(long, value_name = "ELEMENTS", default_value = "4000000")]
    pub check: usize,

    /// CPU threads, for both libraries [default: all]
    #[arg(long, env = "OMP_NUM_THREADS")]
    threads: Option<NonZeroUsize>,

    /// Stop repeating a call once it has used this much time, not counting its first run
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds)]
    pub budget: Duration,

    /// Time the libraries in turn this often and report the medians, so that the host's changes of
    /// pace hit them alike. A call that takes over a tenth of the budget gets one round
    #[arg(long, value_name = "N", default_value = "1")]
    pub rounds: NonZeroUsize,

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

    /// Also draw the ratios as a heat map, in SVG; this needs a peer
    #[arg(long, value_name = "FILE", conflicts_with_all = ["no_peer", "warm"])]
    pub chart: Option<PathBuf>,
}

/// One of our C interfaces.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Abi {
    Rocsparse,
    /// librocsparse.so.1, through the routines that ROCm 7 added
    Rocsparse7,
    Cusparse,
}

impl Cli {
    pub fn threads(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }

    pub fn cases(&self) -> Result<Vec<Case>> {
        case::parse(&self.op, &self.precision)
    }
}

/// Another copy of our library.
#[derive(Clone)]
pub struct Variant {
    pub name: String,
    pub file: Option<PathBuf>,
    pub environment: Environment,
}

fn variant(text: &str) -> Result<Variant> {
    let (name, settings) = text.split_once(':').unwrap_or((text, ""));
    ensure!(!name.contains('='), "it starts with a name and a colon");
    let mut variant =
        Variant { name: name.into(), file: None, environment: Environment::default() };
    for setting in settings.split_terminator(',') {
        let pair = setting.split_once('=').filter(|pair| !pair.0.is_empty());
        match pair.with_context(|| format!("\"{setting}\" is not VARIABLE=VALUE"))? {
            ("lib", file) => variant.file = Some(file.into()),
            (variable, value) => variant.environment.0.push((variable.into(), value.into())),
        }
    }
    Ok(variant)
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

fn inputs_help() -> String {
    format!(
        "Matrix Market files (.mtx, .gz, .xz, .tar.gz), whose patterns are used, or generated matrices, as \
         in mesh:size=50000,seed=2. The sets and their kinds are {}",
        generate::names()
    )
}
