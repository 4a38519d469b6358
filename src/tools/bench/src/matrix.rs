//! The matrices of a run, on the host.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use matrix_market::{Csr, Values};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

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

/// What a report says of a matrix.
#[derive(Serialize, Deserialize)]
pub struct Shape {
    pub name: String,
    pub rows: usize,
    pub cols: usize,
    pub entries: usize,
}

#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Lower,
}

impl Matrix {
    pub fn shape(&self) -> Shape {
        Shape { name: self.name.clone(), rows: self.rows(), cols: self.cols, entries: self.nnz() }
    }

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
        self.map_entries(|i, _| i as i32)
    }

    /// `f(i, k)` for each entry `k`, whose row is `i`.
    pub fn map_entries<T: Send>(&self, f: impl Fn(usize, usize) -> T + Sync) -> Vec<T> {
        let nnz = self.offsets[self.rows()] as usize;
        let entry = |i: &mut usize, k| {
            if !self.row(*i).contains(&k) {
                let next = self.offsets.get(*i + 2).is_some() && self.row(*i + 1).contains(&k);
                let search = || self.offsets.partition_point(|&start| start as usize <= k) - 1;
                *i = if next { *i + 1 } else { search() };
            }
            f(*i, k)
        };
        (0..nnz).into_par_iter().map_init(|| 0, entry).collect()
    }

    /// The entry in row `i` and column `j`.
    pub fn find(&self, i: usize, j: i32) -> Option<usize> {
        Some(self.row(i).start + self.columns[self.row(i)].binary_search(&j).ok()?)
    }

    pub fn longest_row(&self) -> usize {
        (0..self.rows()).map(|i| self.row(i).len()).max().unwrap_or(0)
    }

    /// How many roundings reach an element of a solve or a factor of [`Self::dominant`]: those of
    /// its row, and fewer from each earlier level.
    pub fn solve_terms(&self) -> usize {
        4 * (self.longest_row() + 1)
    }

    pub fn has_symmetric_pattern(&self) -> bool {
        let mirrored = |i| {
            self.columns[self.row(i)].iter().all(|&j| self.find(j as usize, i as i32).is_some())
        };
        self.rows() == self.cols && (0..self.rows()).into_par_iter().all(mirrored)
    }

    /// The pattern, with its first row moved to the end, and no values.
    pub fn rotated_pattern(&self) -> Self {
        let (moved, nnz) = (self.offsets[1], self.nnz() as i32);
        let offsets = self.offsets[1..].iter().map(|offset| offset - moved).chain([nnz]).collect();
        let (first, rest) = self.columns.split_at(moved as usize);
        let columns = rest.par_iter().chain(first).copied().collect();
        Self { name: self.name.clone(), cols: self.cols, offsets, columns, values: Vec::new() }
    }

    /// `part` of an M-matrix that has this square pattern and a full diagonal.
    ///
    /// Entries off the diagonal lie in (-1.5, -0.5], and the diagonal is over twice their sum, so
    /// nothing cancels in a solve or a factorisation.
    pub fn dominant(&self, part: Part) -> Result<Self> {
        let sides = |i| {
            let row = &self.columns[self.row(i)];
            let left = &row[..row.partition_point(|&j| j < i as i32)];
            let right = match part {
                Part::Whole => &row[row.partition_point(|&j| j <= i as i32)..],
                Part::Lower => &[],
            };
            (left, right)
        };
        let sides: Vec<(&[i32], &[i32])> = (0..self.rows()).into_par_iter().map(sides).collect();
        let (mut offsets, mut nnz) = (vec![0], 0);
        for (left, right) in &sides {
            nnz += left.len() + 1 + right.len();
            offsets.push(nnz.try_into()?);
        }
        let (name, cols) = (self.name.clone(), self.cols);
        let mut a = Self { name, cols, offsets, columns: Vec::new(), values: Vec::new() };
        a.columns = a.map_entries(|i, k| {
            let ((left, right), place) = (sides[i], k - a.row(i).start);
            match place.checked_sub(left.len()) {
                None => left[place],
                Some(0) => i as i32,
                Some(beyond) => right[beyond - 1],
            }
        });
        a.values = a.map_entries(|i, k| match a.columns[k] as usize {
            j if j == i => (1 + 3 * self.row(i).len()) as f64,
            _ => -generate::value(generate::MATRIX_SEED, k as u64),
        });
        Ok(a)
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

#[cfg(test)]
mod tests {
    use super::*;

    /// ```text
    /// [ . x x ]
    /// [ . . . ]
    /// [ x . x ]
    /// ```
    fn example() -> Matrix {
        let (offsets, columns) = (vec![0, 2, 2, 4], vec![1, 2, 0, 2]);
        Matrix { name: String::new(), cols: 3, offsets, columns, values: Vec::new() }
    }

    #[test]
    fn a_dominant_matrix_gains_the_missing_diagonal() {
        let whole = example().dominant(Part::Whole).unwrap();
        assert_eq!(whole.row_indices(), [0, 0, 0, 1, 2, 2]);
        assert_eq!(whole.columns, [0, 1, 2, 1, 0, 2]);
        assert_eq!([0, 3, 5].map(|k| whole.values[k]), [7.0, 1.0, 7.0]);
        assert!([1, 2, 4].iter().all(|&k| (-1.5..=-0.5).contains(&whole.values[k])));
        let lower = example().dominant(Part::Lower).unwrap();
        assert_eq!((lower.offsets, lower.columns), (vec![0, 1, 2, 4], vec![0, 1, 0, 2]));
    }

    #[test]
    fn rotation_moves_the_first_row_to_the_end() {
        let b = example().rotated_pattern();
        assert_eq!((b.row_indices(), b.columns), (vec![1, 1, 2, 2], vec![0, 2, 1, 2]));
    }

    #[test]
    fn symmetry_needs_every_mirror_image() {
        assert!(!example().has_symmetric_pattern());
        let (offsets, columns) = (vec![0, 1, 1, 3], vec![2, 0, 2]);
        assert!(Matrix { offsets, columns, ..example() }.has_symmetric_pattern());
    }
}
