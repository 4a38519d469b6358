//! Embeds every file under `kernels/`, and declares its kernels, structs, enums and constants to
//! Rust. So the two sides cannot disagree, and a new family needs no list to register in.

mod declare;
mod parse;

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs, io};

/// Each file's text, by its path under `root`.
fn collect(root: &Path, dir: &Path, texts: &mut BTreeMap<String, String>) -> io::Result<()> {
    for entry in fs::read_dir(root.join(dir))? {
        let path = dir.join(entry?.file_name());
        if root.join(&path).is_dir() {
            collect(root, &path, texts)?;
        } else if path.extension().is_some_and(|extension| extension == "hip") {
            texts.insert(path.display().to_string(), fs::read_to_string(root.join(path))?);
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../../kernels");
    let mut texts = BTreeMap::new();
    collect(Path::new("../../kernels"), Path::new(""), &mut texts)?;

    let out = env::var("OUT_DIR")?;
    fs::write(format!("{out}/sources.rs"), format!("&{:?}", Vec::from_iter(&texts)))?;
    let files: Vec<_> = texts.iter().map(|(path, text)| parse::file(path, text)).collect();
    Ok(fs::write(format!("{out}/kernels.rs"), declare::module(&files, &[])?)?)
}
