//! The C interfaces under test: their handles, descriptors and constants.
//!
//! The calls of an operation itself are in its file under [`crate::ops`].

mod generic;
pub mod mkl;

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::dylib::Dylib;
pub use generic::{Generic, Order};
pub use mkl::Mkl;

/// The interface that a library offers.
pub enum Api {
    Cusparse(Generic),
    Rocsparse(Generic),
    Mkl(Mkl),
}

/// A library that is ready for calls.
pub struct Library {
    pub api: Api,
    pub dylib: Dylib,
    pub file: PathBuf,
    /// The time to load it and make a handle.
    pub opened_in: Duration,
    version: String,
}

impl Library {
    /// Loads `path`, and tells its interface by what it exports.
    pub fn open(path: &Path) -> Result<Self> {
        let start = Instant::now();
        let dylib = Dylib::open(path)?;
        let (api, version, file) = if let Ok(file) = dylib.file_of("cusparseCreate") {
            let (api, version) = Generic::cusparse(dylib)?;
            (Api::Cusparse(api), version, file)
        } else if let Ok(file) = dylib.file_of("rocsparse_create_handle") {
            let (api, version) = Generic::rocsparse(dylib)?;
            (Api::Rocsparse(api), version, file)
        } else if let Ok(file) = dylib.file_of("mkl_sparse_optimize") {
            let (api, version) = Mkl::open(dylib)?;
            (Api::Mkl(api), version, file)
        } else {
            bail!("{} is not cuSPARSE, rocSPARSE or MKL", path.display());
        };
        Ok(Self { api, dylib, file, opened_in: start.elapsed(), version })
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.version, self.file.display())
    }
}
