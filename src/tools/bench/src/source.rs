//! The matrices that the command line names.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use matrix_market::name_of;
use rayon::prelude::*;

use crate::generate::{self, Recipe};
use crate::matrix::Matrix;

/// A folder's smaller files would measure only the cost of a call.
const MIN_FOLDER_ENTRIES: usize = 200_000;

/// Files are read at the start, so that a bad one fails early. Generated matrices are large, so
/// each is made in its turn.
pub enum Source {
    Read(String, Matrix),
    Generated(Recipe),
}

impl Source {
    /// The matrix, after its name.
    pub fn build(self) -> Result<(String, Matrix)> {
        match self {
            Self::Read(name, matrix) => Ok((name, matrix)),
            Self::Generated(recipe) => recipe.build().map(|matrix| (recipe.name, matrix)),
        }
    }

    /// The files and generated matrices that `input` names.
    pub fn named(input: &Path, seed: u64) -> Result<Vec<Self>> {
        let recipes = Recipe::parse(&input.to_string_lossy(), seed)?;
        if !recipes.is_empty() {
            return Ok(recipes.into_iter().map(Self::Generated).collect());
        }
        let (shown, known) = (input.display(), generate::names());
        ensure!(input.exists(), "{shown} is neither a file nor one of {known}");
        let matrix = read(input)?;
        ensure!(matrix.nnz() > 0, "{shown} has no entries to time");
        Ok(vec![Self::Read(name_of(input).unwrap_or_else(|| shown.to_string()), matrix)])
    }
}

pub fn all(inputs: &[PathBuf], folder: Option<&Path>, seed: u64) -> Result<Vec<Source>> {
    let named = inputs.par_iter().map(|input| Source::named(input, seed));
    let mut sources = named.collect::<Result<Vec<_>>>()?;
    sources.extend(folder.map(read_folder).transpose()?);
    Ok(sources.into_iter().flatten().collect())
}

fn read_folder(folder: &Path) -> Result<Vec<Source>> {
    let paths: Vec<_> = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            eprintln!("{} does not exist: going on without its matrices", folder.display());
            return Ok(Vec::new());
        }
        listing => listing
            .and_then(|listing| listing.map(|entry| Ok(entry?.path())).collect())
            .with_context(|| format!("cannot list {}", folder.display()))?,
    };
    let mut files: Vec<_> = paths.iter().filter_map(|path| Some((name_of(path)?, path))).collect();
    files.sort();

    let read_large = |(name, path): (String, &PathBuf)| {
        let matrix = read(path)?;
        if matrix.nnz() <= MIN_FOLDER_ENTRIES {
            eprintln!("leaving out {name}, of {} entries: name the file to time it", matrix.nnz());
            return Ok(None);
        }
        Ok(Some(Source::Read(name, matrix)))
    };
    files.into_par_iter().filter_map(|file| read_large(file).transpose()).collect()
}

fn read(path: &Path) -> Result<Matrix> {
    let read = || {
        let csr = matrix_market::read(File::open(path)?)?;
        let nnz = csr.columns.len();
        ensure!(i32::try_from(nnz).is_ok(), "{nnz} entries; at most 2^31 - 1 can be timed");
        Ok(Matrix {
            cols: csr.cols,
            offsets: csr.offsets.iter().map(|&offset| offset as i32).collect(),
            columns: csr.columns.iter().map(|&col| col as i32).collect(),
        })
    };
    read().with_context(|| path.display().to_string())
}
