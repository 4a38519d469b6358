//! `rocsparse-run`: starts a program with our libraries in place of the vendors'.

mod imports;
#[allow(dead_code, reason = "the other program uses the rest")]
#[path = "../installed.rs"]
mod installed;
mod object;
mod program;
#[allow(dead_code, reason = "the libraries read the rest")]
#[path = "../../../shells/releases.rs"]
mod releases;

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use clap::builder::{FalseyValueParser, PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Parser, ValueEnum};

use crate::installed::Installed;
use crate::program::Program;
use crate::releases::{RELEASES, Release};

const MORE_HELP: &str = "\
Exit status:
  125
          rocsparse-run itself failed, or PROGRAM imports a function that these libraries lack
  126
          PROGRAM cannot be run
  127
          PROGRAM was not found; any other status is PROGRAM's own

Examples:
  rocsparse-run python3 train.py
          PyTorch, CuPy or JAX on these libraries
  rocsparse-run --hip host ./solver
          A rocSPARSE program on a machine with no GPU
  mpirun -n 4 rocsparse-run ./solver
          Under a launcher, so that it sees the program itself";

/// Runs a program with this project's librocsparse and libcusparse in place of the vendors'.
///
/// Every libcusparse is preloaded: their symbols have versions. The two librocsparse differ under
/// the same names, so only one can be. It is the one that PROGRAM links, or that a package of a
/// Python program brings. If there is none, both are put on the library path, to be found by name.
#[derive(Parser)]
#[command(name = "rocsparse-run", version, after_long_help = MORE_HELP)]
struct Cli {
    /// Supply a HIP runtime too, for a program that has no kernels of its own
    ///
    /// It has HIP's common memory, stream and event calls, for one device.
    #[arg(long, value_name = "KIND")]
    hip: Option<Hip>,

    /// Preload the librocsparse of this ROCm release, whatever PROGRAM links
    #[arg(long, value_name = "RELEASE", value_parser = release_parser())]
    rocm: Option<&'static Release>,

    /// Run PROGRAM even if it imports functions that these libraries lack
    ///
    /// What it links is checked, and for Python every installed package. A call of such a function
    /// would go to the vendor's library, or end the program.
    #[arg(long, env = "ROCSPARSE_ALLOW_MISSING", value_parser = FalseyValueParser::new())]
    allow_missing: bool,

    /// Print the variables that would be set, quoted for a shell, and run nothing
    #[arg(long)]
    dry_run: bool,

    /// Print the libraries that would be preloaded, one a line, and run nothing
    #[arg(long, conflicts_with = "dry_run")]
    libraries: bool,

    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Hip {
    /// Device memory is the heap, and the back end is the CPU
    Host,
    /// Calls go to NVIDIA's driver, and the back end is CUDA
    Cuda,
}

fn release_parser() -> impl TypedValueParser<Value = &'static Release> {
    let value = |it: &Release| {
        PossibleValue::new(it.major()).help(format!("{}, behaving as ROCm {}", it.soname, it.name))
    };
    PossibleValuesParser::new(RELEASES.iter().map(value))
        .map(|major| RELEASES.iter().find(|it| it.major() == major).expect("it was offered"))
}

/// The release whose librocsparse is among `sonames`. Only the runtime tells apart those that share one.
fn release_among(sonames: &[String]) -> Result<Option<&'static Release>> {
    let has = |soname| sonames.iter().any(|name| name == soname);
    let used = Vec::from_iter(RELEASES.iter().filter(|it| has(it.soname)));
    let is_one = used.iter().all(|it| it.soname == used[0].soname);
    ensure!(is_one, "the program has both librocsparse: choose with --rocm");
    Ok(used.iter().rfind(|it| has(it.runtime)).or(used.first()).copied())
}

type Variable = (&'static str, OsString);

/// What a program is run with.
struct Plan {
    preload: Vec<PathBuf>,
    search: Vec<PathBuf>,
    variables: Vec<Variable>,
}

fn plan(cli: &Cli, program: &Program) -> Result<Plan> {
    let installed = Installed::find()?;
    if !cli.allow_missing {
        imports::check(program, &installed)?;
    }
    let linked = program.linked();
    let release = match cli.rocm {
        None => release_among(&[&linked[..], &program.bundled()].concat())?,
        chosen => chosen,
    };

    let mut search = installed.search_path();
    let mut preload = installed.cusparse(&linked)?;
    preload.extend(release.map(|release| installed.rocsparse(release.soname)));
    let mut variables = Vec::from_iter(cli.rocm.map(|it| ("ROCSPARSE_ROCM", it.major().into())));
    if let Some(hip) = cli.hip {
        let (folder, backend) = match hip {
            Hip::Host => (installed.hip("host"), "cpu"),
            Hip::Cuda => (installed.hip("cuda"), "cuda"),
        };
        preload.extend(release.map(|release| folder.join(release.runtime)));
        search.push(folder);
        variables.push(("ROCSPARSE_BACKEND", backend.into()));
    }
    Ok(Plan { preload, search, variables })
}

fn environment(Plan { preload, search, mut variables }: Plan) -> Result<Vec<Variable>> {
    // The loader would go on without a missing library, and the vendor's would run unnoticed.
    for path in preload.iter().chain(&search) {
        ensure!(path.exists(), "{} is not installed", path.display());
        let has_space = path.as_os_str().as_encoded_bytes().contains(&b' ');
        ensure!(!has_space, "LD_PRELOAD cannot name {}, which has a space", path.display());
    }
    variables.push(prepend("LD_PRELOAD", preload)?);
    variables.push(prepend("LD_LIBRARY_PATH", search)?);
    Ok(variables)
}

fn prepend(name: &str, paths: Vec<PathBuf>) -> Result<(&str, OsString)> {
    let mut value = env::join_paths(paths)?;
    if let Some(old) = env::var_os(name).filter(|old| !old.is_empty()) {
        value.extend([OsStr::new(":"), &old]);
    }
    Ok((name, value))
}

/// A line, which need not be UTF-8.
fn print(parts: &[&[u8]]) -> io::Result<()> {
    io::stdout().write_all(&[&parts.concat()[..], b"\n"].concat())
}

/// Returns only after a dry run or a failure, with the statuses of env(1).
fn run(cli: &Cli) -> Result<ExitCode> {
    let (name, arguments) = (&cli.command[0], &cli.command[1..]);
    let plan = plan(cli, &Program::named(name))?;
    if cli.libraries {
        plan.preload.iter().try_for_each(|path| print(&[path.as_os_str().as_encoded_bytes()]))?;
        return Ok(ExitCode::SUCCESS);
    }
    let variables = environment(plan)?;
    if cli.dry_run {
        for (name, value) in &variables {
            print(&[name.as_bytes(), b"=", &shlex::bytes::try_quote(value.as_encoded_bytes())?])?;
        }
        return Ok(ExitCode::SUCCESS);
    }
    let error = Command::new(name).args(arguments).envs(variables).exec();
    eprintln!("rocsparse-run: {}: {error}", name.display());
    Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
}

fn main() -> ExitCode {
    run(&Cli::parse()).unwrap_or_else(|error| {
        eprintln!("rocsparse-run: {error:#}");
        ExitCode::from(125)
    })
}
