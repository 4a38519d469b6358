//! The result, and its assembly from entries.

use num_complex::Complex64;

use crate::entries::Entry;
use crate::header::{Field, Header};

/// A zero-based CSR matrix whose columns strictly increase within each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr {
    /// The number of rows, below 2^31.
    pub rows: usize,
    /// The number of columns, below 2^31.
    pub cols: usize,
    /// Row `i` holds the entries `offsets[i]..offsets[i + 1]`.
    pub offsets: Vec<usize>,
    /// The column of each entry.
    pub columns: Vec<u32>,
    /// The value of each entry.
    pub values: Values,
}

/// The values of a matrix, in the order of its entries.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// The file gives positions only.
    Pattern,
    /// From a `real` or an `integer` file.
    Real(Vec<f64>),
    /// From a `complex` file.
    Complex(Vec<Complex64>),
}

impl Csr {
    pub(crate) fn assemble(header: &Header, mut entries: Vec<Entry>) -> Self {
        // Stable, so that duplicates are summed in the order of the file.
        entries.sort_by_key(|entry| (entry.row, entry.col));
        entries.dedup_by(|next, kept| {
            let duplicate = (next.row, next.col) == (kept.row, kept.col);
            if duplicate {
                kept.value += next.value;
            }
            duplicate
        });

        let rows = header.rows as usize;
        let mut offsets = vec![0; rows + 1];
        for entry in &entries {
            offsets[entry.row as usize + 1] += 1;
        }
        for row in 0..rows {
            offsets[row + 1] += offsets[row];
        }

        let columns = entries.iter().map(|entry| entry.col).collect();
        let values = entries.iter().map(|entry| entry.value);
        let values = match header.field {
            Field::Pattern => Values::Pattern,
            Field::Real => Values::Real(values.map(|value| value.re).collect()),
            Field::Complex => Values::Complex(values.collect()),
        };
        Self { rows, cols: header.cols as usize, offsets, columns, values }
    }
}
