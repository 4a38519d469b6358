//! The matrices of a run, on the host.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use matrix_market::{Csr, Values};
use rayon::prelude::*;

use crate::generate::{self, Recipe};

/// A folder's smaller files would measure only the cost of a call.
const MIN_FOLDER_ENTRIES: usize = 200_000;

/// Sorted, zero-based CSR.
pub struct Matrix {
    pub name: String,
    pub cols: usize,
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<f64>,
}

impl Matrix {
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn nnz(&self) -> usize {
        self.columns.len()
    }

    /// The entries of row `i`.
    pub fn row(&self, i: usize) -> Range<usize> {
        self.offsets[i] as usize..self.offsets[i + 1] as usize
    }

    /// The row of each entry.
    pub fn row_indices(&self) -> Vec<i32> {
        let mut indices = vec![0; self.nnz()];
        (0..self.rows()).for_each(|i| indices[self.row(i)].fill(i as i32));
        indices
    }

    fn from_file(path: &Path, csr: Csr) -> Result<Self> {
        let nnz = csr.columns.len();
        let fits = (1..=i32::MAX as usize).contains(&nnz);
        ensure!(fits, "{}: {nnz} entries; 1 to 2^31 - 1 can be timed", path.display());
        let values = match csr.values {
            Values::Real(values) => values,
            Values::Pattern => generate::values(nnz, generate::MATRIX_SEED),
            Values::Complex(_) => bail!("{}: only real matrices can be timed", path.display()),
        };
        Ok(Self {
            name: matrix_name(path).unwrap_or_else(|| path.display().to_string()),
            cols: csr.cols,
            offsets: csr.offsets.iter().map(|&offset| offset as i32).collect(),
            columns: csr.columns.iter().map(|&col| col as i32).collect(),
            values,
        })
    }
}

/// Files are read at the start, so that a bad one fails early. Generated matrices are large, so
/// each is made in its turn.
pub enum Source {
    Read(Matrix),
    Generated(&'static Recipe),
}

impl Source {
    pub fn into_matrix(self) -> Matrix {
        match self {
            Self::Read(matrix) => matrix,
            Self::Generated(recipe) => recipe.build(),
        }
    }
}

/// The matrices that the command line names.
pub fn sources(inputs: &[PathBuf], folder: Option<&Path>) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for input in inputs {
        let is_named = |recipe: &&Recipe| [recipe.name, "all"].map(Path::new).contains(&&**input);
        let recipes: Vec<_> = generate::SET.iter().filter(is_named).collect();
        if recipes.is_empty() {
            let (name, known) = (input.display(), generate::names());
            ensure!(input.exists(), "{name} is neither a file nor one of {known}, all");
            sources.push(Source::Read(Matrix::from_file(input, read(input)?)?));
        }
        sources.extend(recipes.into_iter().map(Source::Generated));
    }
    if let Some(folder) = folder {
        sources.extend(read_folder(folder)?.into_iter().map(Source::Read));
    }
    Ok(sources)
}

fn read_folder(folder: &Path) -> Result<Vec<Matrix>> {
    let mut paths: Vec<_> = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            eprintln!("{} does not exist: going on without its matrices", folder.display());
            return Ok(Vec::new());
        }
        listing => listing
            .and_then(|listing| listing.map(|entry| Ok(entry?.path())).collect())
            .with_context(|| format!("cannot list {}", folder.display()))?,
    };
    paths.retain(|path| matrix_name(path).is_some());
    paths.sort();

    eprintln!("reading {} files in {}", paths.len(), folder.display());
    let read_large = |path: &PathBuf| {
        let csr = read(path)?;
        if csr.columns.len() <= MIN_FOLDER_ENTRIES {
            return Ok(None);
        }
        if matches!(csr.values, Values::Complex(_)) {
            eprintln!("skipping {}, which is complex", path.display());
            return Ok(None);
        }
        Matrix::from_file(path, csr).map(Some)
    };
    paths.par_iter().filter_map(|path| read_large(path).transpose()).collect()
}

fn read(path: &Path) -> Result<Csr> {
    let read = || anyhow::Ok(matrix_market::read(File::open(path)?)?);
    read().with_context(|| path.display().to_string())
}

/// The file's name without its ending, if that is a Matrix Market one.
fn matrix_name(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    let lower = name.to_ascii_lowercase();
    let stem = [".mtx", ".mtx.gz", ".mtx.xz"].iter().find_map(|end| lower.strip_suffix(end))?;
    Some(name[..stem.len()].to_owned())
}
