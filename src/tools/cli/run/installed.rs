//! Where `scripts/install` put the libraries, relative to this program.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};

/// Links to each librocsparse and nothing else, so that searching it shadows no other library.
const BY_NAME: &str = "by-name";

/// The folder `LIBDIR/rocsparse`.
pub struct Installed(PathBuf);

impl Installed {
    pub fn find() -> Result<Self> {
        let exe = env::current_exe()?;
        let prefix = exe.ancestors().nth(2).context("this program is in no prefix")?;
        let multiarch = fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
        let multiarch = multiarch
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(env::consts::ARCH))
            .map(|entry| entry.path());
        let folders = [prefix.join("lib"), prefix.join("lib64")].into_iter().chain(multiarch);
        let ours =
            folders.map(|lib| lib.join("rocsparse")).find(|ours| ours.join(BY_NAME).is_dir());
        ours.map(Self).with_context(|| {
            format!("the libraries are not installed in {}: run make install", prefix.display())
        })
    }

    pub fn search_path(&self) -> Vec<PathBuf> {
        vec![self.0.clone(), self.0.join(BY_NAME)]
    }

    pub fn rocsparse(&self, soname: &str) -> PathBuf {
        self.0.with_file_name(soname)
    }

    /// Each libcusparse. A symbol that is asked for without a version comes from the first, so
    /// those that are `linked` lead, and then the newest.
    pub fn cusparse(&self, linked: &[String]) -> Result<Vec<PathBuf>> {
        let files =
            fs::read_dir(&self.0)?.flatten().flat_map(|file| file.file_name().into_string());
        let mut names: Vec<_> = files.filter(|name| name.starts_with("libcusparse.so.")).collect();
        names.sort_by_key(|name| (linked.contains(name), name.clone()));
        Ok(names.iter().rev().map(|name| self.0.join(name)).collect())
    }

    /// The folder of one kind of stand-in for the HIP runtime.
    pub fn hip(&self, kind: &str) -> PathBuf {
        self.0.join(format!("hip-{kind}"))
    }
}
