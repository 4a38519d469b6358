//! The pattern of a matrix, on the host.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Context, Result};
use rayon::prelude::*;

/// Sorted, zero-based CSR.
pub struct Matrix {
    pub cols: usize,
    pub offsets: Vec<i32>,
    pub columns: Vec<i32>,
}

impl Matrix {
    /// Has `row` append the columns of each row, in any order and with repeats.
    pub fn from_rows(
        [rows, cols]: [usize; 2],
        row: impl Fn(usize, &mut Vec<i32>) + Sync,
    ) -> Result<Self> {
        let step = rows.div_ceil(1024).max(1);
        let part = |first: usize| {
            let (mut ends, mut columns, mut drawn) = (Vec::new(), Vec::new(), Vec::new());
            for i in first..rows.min(first + step) {
                row(i, &mut drawn);
                drawn.sort_unstable();
                drawn.dedup();
                columns.append(&mut drawn);
                ends.push(columns.len());
            }
            (ends, columns)
        };
        let parts: Vec<_> = (0..rows).into_par_iter().step_by(step).map(part).collect();
        let nnz: usize = parts.iter().map(|(_, columns)| columns.len()).sum();
        i32::try_from(nnz).ok().with_context(|| format!("{nnz} entries do not fit in 32 bits"))?;

        let (mut offsets, mut columns) = (vec![0], vec![0; nnz]);
        let (mut rest, mut copies) = (&mut columns[..], Vec::new());
        for (ends, from) in parts {
            offsets.extend(ends.iter().map(|end| (nnz - rest.len() + end) as i32));
            copies.extend(rest.split_off_mut(..from.len()).map(|to| (to, from)));
        }
        copies.into_par_iter().for_each(|(to, from)| to.copy_from_slice(&from));
        Ok(Self { cols, offsets, columns })
    }

    /// From keys `row << 32 | column`, in any order and with repeats.
    pub fn from_keys([rows, cols]: [usize; 2], mut keys: Vec<u64>) -> Self {
        keys.par_sort_unstable();
        keys.dedup();
        let start = |row| keys.partition_point(|&key| key >> 32 < row as u64) as i32;
        let offsets = (0..rows + 1).into_par_iter().map(start).collect();
        Self { cols, offsets, columns: keys.par_iter().map(|&key| key as i32).collect() }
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

    pub fn columns_of(&self, i: usize) -> &[i32] {
        &self.columns[self.row(i)]
    }

    /// The row of each entry.
    pub fn row_indices(&self) -> Vec<i32> {
        let row_of = |i: &mut usize, k| {
            if !self.row(*i).contains(&k) {
                let next = *i + 1 < self.rows() && self.row(*i + 1).contains(&k);
                let search = || self.offsets.partition_point(|&start| start as usize <= k) - 1;
                *i = if next { *i + 1 } else { search() };
            }
            *i as i32
        };
        (0..self.nnz()).into_par_iter().map_init(|| 0, row_of).collect()
    }

    /// The entry in row `i` and column `j`.
    pub fn find(&self, i: usize, j: usize) -> Option<usize> {
        Some(self.row(i).start + self.columns_of(i).binary_search(&(j as i32)).ok()?)
    }

    /// The length and the index of the longest row.
    pub fn longest_row(&self) -> (usize, usize) {
        (0..self.rows()).into_par_iter().map(|i| (self.row(i).len(), i)).max().unwrap_or_default()
    }

    pub fn longest_column(&self) -> (usize, usize) {
        let counts: Vec<_> = (0..self.cols).map(|_| AtomicU32::new(0)).collect();
        self.columns.par_iter().for_each(|&j| _ = counts[j as usize].fetch_add(1, Relaxed));
        counts
            .into_iter()
            .map(|count| count.into_inner() as usize)
            .zip(0..)
            .max()
            .unwrap_or_default()
    }

    pub fn is_symmetric(&self) -> bool {
        let mirrored = |i| self.columns_of(i).iter().all(|&j| self.find(j as usize, i).is_some());
        self.rows() == self.cols && (0..self.rows()).into_par_iter().all(mirrored)
    }

    pub fn transposed(&self) -> Self {
        let entries = self.row_indices().into_par_iter().zip(&self.columns);
        let keys = entries.map(|(i, &j)| (j as u64) << 32 | i as u64).collect();
        Self::from_keys([self.cols, self.rows()], keys)
    }

    /// The pattern of its square blocks: one is there if any of its entries is.
    pub fn blocks(&self, side: usize) -> Result<Self> {
        Self::from_rows([self.rows(), self.cols].map(|n| n.div_ceil(side)), |i, row| {
            let [begin, end] = [i, i + 1].map(|i| self.offsets[self.rows().min(i * side)] as usize);
            row.extend(self.columns[begin..end].iter().map(|j| j / side as i32));
        })
    }

    /// The entries that `keep(i, j)` accepts, and the whole diagonal.
    pub fn with_diagonal(&self, keep: impl Fn(usize, usize) -> bool + Sync) -> Result<Self> {
        Self::from_rows([self.rows(), self.cols], |i, row| {
            row.extend(self.columns_of(i).iter().filter(|&&j| keep(i, j as usize)));
            row.insert(row.partition_point(|&j| j < i as i32), i as i32);
        })
    }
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
        Matrix { cols: 3, offsets: vec![0, 2, 2, 4], columns: vec![1, 2, 0, 2] }
    }

    #[test]
    fn the_missing_diagonal_is_added() {
        let whole = example().with_diagonal(|_, _| true).unwrap();
        assert_eq!(whole.row_indices(), [0, 0, 0, 1, 2, 2]);
        assert_eq!(whole.columns, [0, 1, 2, 1, 0, 2]);
        let lower = example().with_diagonal(|i, j| j < i).unwrap();
        assert_eq!((lower.offsets, lower.columns), (vec![0, 1, 2, 4], vec![0, 1, 0, 2]));
    }

    #[test]
    fn a_block_is_there_if_any_of_its_entries_is() {
        let a = Matrix { cols: 5, offsets: vec![0, 2, 3, 4], columns: vec![0, 4, 1, 2] };
        let a = a.blocks(2).unwrap();
        assert_eq!((a.cols, a.offsets, a.columns), (3, vec![0, 2, 3], vec![0, 2, 1]));
    }

    #[test]
    fn transposing_turns_the_longest_column_into_the_longest_row() {
        let t = example().transposed();
        assert_eq!([example().longest_column(), t.longest_row()], [(2, 2); 2]);
        assert_eq!((t.offsets, t.columns), (vec![0, 1, 2, 4], vec![2, 0, 0, 2]));
    }

    #[test]
    fn symmetry_needs_every_mirror_image() {
        assert!(!example().is_symmetric());
        assert!(
            Matrix { cols: 3, offsets: vec![0, 1, 1, 3], columns: vec![2, 0, 2] }.is_symmetric()
        );
    }
}
