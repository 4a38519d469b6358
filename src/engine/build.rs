//! Embeds every file under `kernels/`, so that a new family needs no list to register in.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn collect(dir: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "hip") {
            files.push(path);
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../kernels").canonicalize()?;
    println!("cargo::rerun-if-changed=../../kernels");

    let mut files = Vec::new();
    collect(&root, &mut files)?;
    files.sort();

    let mut table = String::from("&[\n");
    for path in &files {
        table += &format!("({:?}, include_str!({path:?})),\n", path.strip_prefix(&root)?);
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("kernels.rs"), table + "]")?;
    Ok(())
}
