//! Writes a pack of precompiled kernels.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use engine::inventory::{self, Precompiled};

pub fn write(architecture: &str, folder: &Path, list: Option<&Path>) -> Result<()> {
    let read = |path: &Path| {
        let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    let list = list.map(read).transpose()?;
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let Precompiled { pack, compiler, kernels, failures } =
        inventory::precompile(architecture, list.as_deref())?;

    // A list may be from an earlier release, or from a GPU with another wave size.
    for failure in &failures {
        eprintln!(
            "left out: {}",
            failure.to_string().lines().take(2).collect::<Vec<_>>().join(" ")
        );
    }
    let listed = kernels + failures.len();
    ensure!(
        2 * kernels > listed,
        "only {kernels} of the {listed} listed kernels compile: make the list again"
    );
    let path = folder.join(format!("{architecture}.pack"));
    fs::write(&path, &pack).with_context(|| format!("cannot write {}", path.display()))?;
    let (path, megabytes) = (path.display(), pack.len() as f64 / 1e6);
    Ok(writeln!(io::stdout(), "{path}: {kernels} kernels by {compiler}, {megabytes:.1} MB")?)
}
