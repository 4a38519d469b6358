//! Measures, clears and warms the kernel cache.

use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use engine::{Backend, inventory};

use crate::backends;

const NO_FOLDER: &str = "there is no kernel cache: set ROCSPARSE_CACHE_DIR or HOME";
const UNUSED: &str = "it cannot be created, or another user can write to it";

/// The compiled kernels, which are named by a SHA-256 hash. The folder may hold other things.
fn kernels(folder: &Path) -> Result<Vec<fs::DirEntry>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    let is_kernel =
        |file: &fs::DirEntry| inventory::cache_entry_name(file.file_name().as_ref()).is_some();
    Ok(entries.flatten().filter(is_kernel).collect())
}

pub fn report() -> Result<()> {
    let mut out = io::stdout();
    writeln!(out, "\nkernel cache")?;
    let Some(folder) = inventory::cache_folder() else {
        return Ok(writeln!(out, "  missing     {NO_FOLDER}")?);
    };
    writeln!(out, "  folder      {}", folder.display())?;
    if !inventory::cache_is_used() {
        return Ok(writeln!(out, "  not used    {UNUSED}")?);
    }
    let kernels = kernels(&folder)?;
    let bytes: u64 = kernels.iter().flat_map(fs::DirEntry::metadata).map(|file| file.len()).sum();
    Ok(writeln!(out, "  holds       {} kernels, {:.1} MB", kernels.len(), bytes as f64 / 1e6)?)
}

pub fn clear() -> Result<()> {
    let folder = inventory::cache_folder().context(NO_FOLDER)?;
    let kernels = kernels(&folder)?;
    for path in kernels.iter().map(fs::DirEntry::path) {
        fs::remove_file(&path).with_context(|| format!("cannot delete {}", path.display()))?;
    }
    Ok(writeln!(io::stdout(), "deleted {} kernels from {}", kernels.len(), folder.display())?)
}

/// The benchmark makes a program's calls through the installed library, so it gets the same kernels.
pub fn warm(gpu: Backend, ops: &str, precisions: &str, matrices: &[PathBuf]) -> Result<()> {
    let folder = inventory::cache_folder().context(NO_FOLDER)?;
    ensure!(inventory::cache_is_used(), "{} is not used as a cache: {UNUSED}", folder.display());
    let before = kernels(&folder)?.len();
    let added = || kernels(&folder).map(|now| now.len().saturating_sub(before));

    let bench = env::current_exe()?.with_file_name("rocsparse-bench");
    let mut child = Command::new(&bench)
        .args(["--warm", "--backend", backends::name(gpu)])
        // Both libraries use the same kernels, and every operation can be run through this one.
        .args(["--api", "cusparse", "--op", ops, "--precision", precisions, "--"])
        .args(matrices)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {}", bench.display()))?;
    // It prints a line as each step ends.
    for line in BufReader::new(child.stderr.take().context("no pipe")?).split(b'\n') {
        eprintln!("{:4} new kernels  {}", added()?, String::from_utf8_lossy(&line?));
    }
    let status = child.wait()?;
    writeln!(io::stdout(), "compiled {} kernels into {}", added()?, folder.display())?;
    ensure!(status.success(), "rocsparse-bench ended with {status}");
    Ok(())
}
