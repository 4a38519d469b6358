//! `rocsparse-mtx`: the reader, for programs in other languages.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use matrix_market::{Csr, Values};

/// Prints a Matrix Market file as a sorted, zero-based CSR matrix.
///
/// The first line has the numbers of rows, columns and entries, and of parts in a value: 0 for a
/// pattern, 1 for a real matrix and 2 for a complex one. The row offsets follow, and then each
/// entry's column and value, one to a line. A stored triangle is mirrored, and duplicates are summed.
#[derive(Parser)]
#[command(name = "rocsparse-mtx", version)]
struct Cli {
    /// Plain, compressed with gzip or xz, or in a tar archive
    file: PathBuf,
}

fn print(a: &Csr, mut out: impl Write) -> io::Result<()> {
    let parts = match a.values {
        Values::Pattern => 0,
        Values::Real(_) => 1,
        Values::Complex(_) => 2,
    };
    writeln!(out, "{} {} {} {parts}", a.rows, a.cols, a.columns.len())?;
    a.offsets.iter().try_for_each(|offset| writeln!(out, "{offset}"))?;
    for (k, column) in a.columns.iter().enumerate() {
        match &a.values {
            Values::Pattern => writeln!(out, "{column}")?,
            Values::Real(values) => writeln!(out, "{column} {:e}", values[k])?,
            Values::Complex(values) => {
                writeln!(out, "{column} {:e} {:e}", values[k].re, values[k].im)?
            }
        }
    }
    out.flush()
}

fn run(Cli { file }: Cli) -> Result<()> {
    let read = || anyhow::Ok(matrix_market::read(File::open(&file)?)?);
    let a = read().with_context(|| file.display().to_string())?;
    match print(&a, BufWriter::new(io::stdout().lock())) {
        // Whoever reads it has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the matrix"),
    }
}

fn main() -> ExitCode {
    let result = run(Cli::parse()).inspect_err(|error| eprintln!("rocsparse-mtx: {error:#}"));
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
