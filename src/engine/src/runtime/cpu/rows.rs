//! The rows of a CSR pattern whose columns have a known type.

use super::access::{Index, Indices, Slice};
use crate::{Array, Csr, Element, Type};

/// The pattern of a matrix, which need not have offsets if it has no entries.
#[derive(Clone, Copy)]
pub struct Rows<'a, J> {
    offsets: Indices<'a>,
    /// The offsets again if they have the columns' type, as they mostly do, and its rows if so.
    typed: *const J,
    typed_rows: usize,
    columns: Slice<'a, J>,
    base: usize,
}

impl<'a, J: Index> Rows<'a, J> {
    pub fn of(a: Csr<'a>) -> Self {
        let offsets = if a.nnz() > 0 { a.offsets } else { Array::empty(Type::I32) };
        Self {
            offsets: offsets.indices(a.base),
            typed: offsets.address().cast(),
            typed_rows: if offsets.ty() == J::TYPE { offsets.len().saturating_sub(1) } else { 0 },
            columns: a.columns.typed(),
            base: a.base as usize,
        }
    }

    #[inline(always)]
    pub fn has_entries(self) -> bool {
        self.offsets.len() > 0
    }

    #[inline(always)]
    pub fn row(&self, i: usize) -> Row<'a, J> {
        let entries = if i < self.typed_rows {
            // SAFETY: the offsets have this type, and reach past i.
            let [start, end] = unsafe { self.typed.add(i).cast::<[J; 2]>().read_unaligned() };
            start.number().wrapping_sub(self.base)..end.number().wrapping_sub(self.base)
        } else {
            std::hint::cold_path();
            if self.has_entries() { self.offsets.range(i) } else { 0..0 }
        };
        Row { first: entries.start, columns: self.columns.part(entries), base: self.base }
    }

    /// The rows with their values, whose bounds then need no checks of their own.
    #[inline(always)]
    pub fn with<T: Element>(self, values: Slice<'a, T>) -> ValuedRows<'a, J, T> {
        let len = self.columns.len().min(values.len());
        ValuedRows { rows: Self { columns: self.columns.part(0..len), ..self }, values }
    }
}

pub struct ValuedRows<'a, J, T> {
    rows: Rows<'a, J>,
    values: Slice<'a, T>,
}

impl<J: Index, T: Element> ValuedRows<'_, J, T> {
    /// The columns of row i less `shift`, and its values.
    #[inline(always)]
    pub fn entries(&self, i: usize, shift: usize) -> impl Iterator<Item = (usize, T)> {
        let (row, values) = (self.rows.row(i).moved_left(shift), self.values.address());
        let columns = self.rows.columns.address();
        (row.first..row.first + row.len()).map(
            #[inline(always)]
            // SAFETY: `row` has checked the positions, and there is a value for each column.
            move |k| unsafe {
                let column = columns.add(k).read_unaligned().number().wrapping_sub(row.base);
                (column, values.add(k).read_unaligned())
            },
        )
    }
}

#[derive(Clone, Copy)]
pub struct Row<'a, J> {
    /// The position of its first entry.
    pub first: usize,
    columns: Slice<'a, J>,
    base: usize,
}

impl<J: Index> Row<'_, J> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.columns.len()
    }

    #[inline(always)]
    pub fn column(self, k: usize) -> usize {
        self.columns.get(k).number().wrapping_sub(self.base)
    }

    #[inline(always)]
    pub fn columns(self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(
            #[inline(always)]
            move |column| column.number().wrapping_sub(self.base),
        )
    }

    /// Its columns and values, given those of the matrix.
    #[inline(always)]
    pub fn entries<T: Element>(self, values: Slice<T>) -> impl Iterator<Item = (usize, T)> {
        self.columns().zip(values.part(self.first..self.first + self.len()).iter())
    }

    #[inline(always)]
    pub fn moved_left(self, shift: usize) -> Self {
        Self { base: self.base + shift, ..self }
    }

    /// Whether it has the columns of another row, plus `shift`.
    #[inline(always)]
    pub fn follows(self, other: Self, shift: usize) -> bool {
        self.len() == other.len()
            && self
                .columns()
                .zip(other.columns())
                .all(|(own, other)| own == other.wrapping_add(shift))
    }

    /// Takes the columns of a row of the same matrix that is as long, plus `shift`.
    #[inline(always)]
    pub fn copy_columns(self, from: Self, shift: usize) {
        let to = self.columns.part(0..from.len());
        from.columns.iter().enumerate().for_each(|(k, column)| to.set(k, column.plus(shift)));
    }

    #[inline(always)]
    pub fn set_column(self, k: usize, column: J) {
        self.columns.set(k, column.plus(self.base));
    }
}
