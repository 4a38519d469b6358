//! `rocsparse-bench`: times our library beside a peer, on the same data, in one process.
//!
//! Nothing is linked: [`api`] loads the libraries, [`device`] holds the operands, and each file
//! in [`ops`] makes the C calls of one family of operations. The [`worker`] process measures,
//! and the [`supervisor`] keeps its results.

mod api;
mod bench;
mod call;
mod case;
mod chart;
mod check;
mod cli;
mod device;
mod dylib;
mod generate;
mod locate;
mod matrix;
mod operand;
mod ops;
mod outcome;
mod overview;
mod params;
mod peak;
mod random;
mod report;
mod skip;
mod source;
mod supervisor;
mod timing;
mod value;
mod worker;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::Cli;

fn main() -> ExitCode {
    let cli = Cli::parse();
    match cli.worker.map_or_else(|| supervisor::run(&cli), |first| worker::run(&cli, first)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("rocsparse-bench: {error:#}");
            ExitCode::FAILURE
        }
    }
}
