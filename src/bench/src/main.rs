//! `rocsparse-bench`: times our library beside a peer, on the same data, in one process.
//!
//! Nothing is linked: [`api`] loads the libraries, [`device`] holds the operands, and each file
//! in [`ops`] makes the C calls of one family of operations.

mod api;
mod bench;
mod cli;
mod device;
mod dylib;
mod generate;
mod locate;
mod matrix;
mod ops;
mod real;
mod report;
mod timing;

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use crate::bench::Bench;
use crate::cli::Cli;
use crate::report::{Report, Table};

fn main() -> ExitCode {
    match run(&Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("rocsparse-bench: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(cli: &Cli) -> Result<()> {
    let threads = cli.threads();
    // SAFETY: no other thread exists yet. The libraries read these variables when they start.
    unsafe {
        env::set_var("OMP_NUM_THREADS", threads.to_string());
        if let Some(backend) = cli.backend {
            env::set_var("ROCSPARSE_BACKEND", backend.name());
        }
    }
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;

    let bench = Bench::open(cli)?;
    let sources = matrix::sources(&cli.inputs, cli.matrices.as_deref())?;
    let cases = cli.cases();
    let mut tables: Vec<_> =
        cases.iter().map(|&(op, precision)| Table::new(op, precision)).collect();
    let setup = bench.describe()?;

    let count = sources.len();
    for (index, source) in sources.into_iter().enumerate() {
        let a = source.into_matrix();
        for (&(op, precision), table) in cases.iter().zip(&mut tables) {
            let case = format!("{}: {} {precision}", a.name, op.name);
            eprintln!("[{}/{count}] {case}", index + 1);
            table.push(&a, op.run(&bench, &a, precision).context(case)?);
        }
    }

    let report = Report { setup, tables };
    let text = if cli.json { serde_json::to_string_pretty(&report)? } else { report.to_string() };
    writeln!(io::stdout(), "{}", text.trim_end()).context("cannot write the report")
}
