//! Gustavson's row-by-row product, with a hash table for each task.

use std::ops::Range;

use super::geam::entries;
use super::operands::checked;
use super::parallel;
use crate::ops::spgemm::Operands;
use crate::{Array, Base, Bsr, Csr, Field, Result, Scalar, Value, Workspace};

pub fn count_products(a: Csr, b: Csr, _: Workspace) -> Result<usize> {
    let (pattern, offsets) = (a.pattern(), b.pattern().offsets);
    let row_len = |j| offsets.get(j + 1).saturating_sub(offsets.get(j));
    Ok((0..a.nnz()).map(|k| row_len(checked(pattern.column(k), b.m))).sum())
}

/// Stores each row's length in `counts`.
pub fn count(p: Operands, counts: Array, _: Workspace) -> Result {
    let counts = counts.indices(Base::Zero);
    for_rows(&p, 1, |rows, set| {
        for i in rows {
            set.collect(&p, i);
            counts.set(i, set.columns.len());
        }
    })
}

/// Stores C's columns if asked, and its values if there are scalars.
pub fn fill(p: Operands, columns: bool, scalars: Option<[Scalar; 2]>, _: Workspace) -> Result {
    let Some(scalars) = scalars else {
        return for_rows(&p, 1, |rows, set| {
            for i in rows.filter(|_| columns) {
                set.collect(&p, i);
                set.store(&p.c, i);
            }
        });
    };
    with_field!(p.c.blocks.values.ty(), T => {
        let (scalars, size) = (scalars.map(Scalar::get::<T>), p.c.shape.height);
        for_rows(&p, size.saturating_pow(3), |rows, set| match size {
            // The constant lets the compiler drop the loops over a block.
            1 => vectorized!(sum_rows(&p, 1, scalars, columns, rows, set)),
            _ => vectorized!(sum_rows(&p, size, scalars, columns, rows, set)),
        })
    })
}

/// Covers C's rows with ranges of about equal work, where one product has the given cost.
fn for_rows(
    p: &Operands,
    cost: usize,
    body: impl Fn(Range<usize>, &mut ColumnSet) + Sync,
) -> Result {
    let [a, b, d, c] = [p.a, p.b, p.d, p.c].map(|matrix| matrix.blocks);
    let (guide, each) = match (a.nnz(), d.nnz()) {
        (0, 0) => (c, 1),
        (0, _) => (d, 1),
        _ => (a, b.nnz().div_ceil(b.m.max(1))),
    };
    parallel::for_rows(guide.pattern().offsets, each.saturating_mul(cost), |rows| {
        body(rows, &mut ColumnSet { n: c.n, ..ColumnSet::default() });
    })
}

/// Sums each row apart from C, which may be D, and then stores it. Blocks are `size` by `size`.
#[inline(always)]
fn sum_rows<T: Field>(
    p: &Operands,
    size: usize,
    [alpha, beta]: [T; 2],
    columns: bool,
    rows: Range<usize>,
    set: &mut ColumnSet,
) {
    let matrices = [p.a, p.b, p.d, p.c];
    let [a, b, d, c] = matrices.map(|matrix| matrix.blocks.pattern());
    let [a_values, b_values, d_values, c_values] = matrices.map(|x| x.blocks.values.typed::<T>());
    let area = size * size;
    let at = |matrix: &Bsr, k, i, j| if size == 1 { k } else { matrix.shape.position(k, i, j) };
    // A product of scalars is rounded on its own, so that opposite ones cancel exactly.
    let add =
        |x: T, y, sum| if size == 1 { sum + x.mul_add(y, T::ZERO) } else { x.mul_add(y, sum) };
    let mut sums = Vec::new();

    for row in rows {
        set.clear(p, row);
        sums.clear();
        // The row's block in this column, row-major.
        let mut block = |sums: &mut Vec<T>, column| {
            let first = set.insert(column) * area;
            if first == sums.len() {
                extend(sums, area, T::ZERO);
            }
            first
        };
        for in_a in entries(&p.a.blocks, row) {
            let x = if alpha == T::ZERO { alpha } else { alpha.times(a_values.get(in_a * area)) };
            for in_b in b.row(a.column(in_a)) {
                let first = block(&mut sums, b.column(in_b));
                if alpha == T::ZERO {
                    continue;
                }
                if size == 1 {
                    sums[first] = add(x, b_values.get(in_b), sums[first]);
                } else {
                    let x = (a_values.part(in_a * area..(in_a + 1) * area), p.a.shape.strides());
                    let y = (b_values.part(in_b * area..(in_b + 1) * area), p.b.shape.strides());
                    add_block_product(size, alpha, x, y, &mut sums[first..first + area]);
                }
            }
        }
        for k in entries(&p.d.blocks, row) {
            let first = block(&mut sums, d.column(k));
            for part in (0..area).filter(|_| beta != T::ZERO) {
                let term = d_values.get(at(&p.d, k, part / size, part % size));
                sums[first + part] = add(beta, term, sums[first + part]);
            }
        }

        if columns {
            set.store(&p.c, row);
        }
        for k in c.row(row) {
            let found = set.find(c.column(k)).ok();
            for part in 0..area {
                let sum = found.map_or(T::ZERO, |number| sums[number * area + part]);
                c_values.set(at(&p.c, k, part / size, part % size), sum);
            }
        }
    }
}

/// A block's values, and the distances to its next row and its next column.
type Block<'a, T> = (super::Slice<'a, T>, (usize, usize));

/// sums += alpha x y, where `sums` is row-major.
#[inline(always)]
fn add_block_product<T: Field>(size: usize, alpha: T, x: Block<T>, y: Block<T>, sums: &mut [T]) {
    let entry = |(values, (down, across)): Block<T>, i, j| values.get(i * down + j * across);
    for (i, row) in sums.chunks_exact_mut(size).enumerate() {
        for (j, sum) in row.iter_mut().enumerate() {
            let mut dot = T::ZERO;
            for l in 0..size {
                dot = Value::mul_add(entry(x, i, l), entry(y, l, j), dot);
            }
            *sum = Value::mul_add(alpha, dot, *sum);
        }
    }
}

/// The columns of one row of C, numbered in order of arrival.
///
/// The table follows the row's products, so that it stays in cache. If that makes it as wide as C,
/// a column is its own slot.
#[derive(Default)]
struct ColumnSet {
    n: usize,
    columns: Vec<usize>,
    sorted: Vec<usize>,
    /// `epoch` plus a column's number. Anything less is free, so a new row clears nothing.
    slots: Vec<usize>,
    epoch: usize,
    /// The table has 2^bits slots; `None` if it is as wide as C.
    bits: Option<u32>,
}

impl ColumnSet {
    /// Makes room for row i.
    fn clear(&mut self, p: &Operands, i: usize) {
        let (a, b) = (p.a.blocks.pattern(), p.b.blocks.pattern());
        let lengths = entries(&p.a.blocks, i).map(|k| b.row(a.column(k)).len());
        let most = lengths.fold(entries(&p.d.blocks, i).len(), usize::saturating_add);
        let hashed = most.max(1).saturating_mul(4).checked_next_power_of_two();
        let hashed = hashed.filter(|len| *len < self.n);
        self.bits = hashed.map(usize::ilog2);
        let missing = hashed.unwrap_or(self.n).saturating_sub(self.slots.len());
        extend(&mut self.slots, missing, 0);
        self.epoch += self.columns.len() + 1;
        self.columns.clear();
    }

    /// Becomes the columns of row i.
    fn collect(&mut self, p: &Operands, i: usize) {
        self.clear(p, i);
        let [a, b, d] = [p.a, p.b, p.d].map(|matrix| matrix.blocks.pattern());
        for in_a in entries(&p.a.blocks, i) {
            for in_b in b.row(a.column(in_a)) {
                self.insert(b.column(in_b));
            }
        }
        for k in entries(&p.d.blocks, i) {
            self.insert(d.column(k));
        }
    }

    /// A column's number, or else the slot that it would take.
    #[inline(always)]
    fn find(&self, column: usize) -> std::result::Result<usize, usize> {
        if column >= self.n {
            error!(InvalidValue, "column {} is outside the matrix", column.cast_signed()).raise()
        }
        let Some(bits) = self.bits else {
            return self.slots[column].checked_sub(self.epoch).ok_or(column);
        };
        // Fibonacci hashing, which keeps the power-of-two strides of grids apart.
        let mut slot =
            ((column as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - bits)) as usize;
        while let Some(number) = self.slots[slot].checked_sub(self.epoch) {
            if self.columns[number] == column {
                return Ok(number);
            }
            slot = (slot + 1) & ((1 << bits) - 1);
        }
        Err(slot)
    }

    /// A column's number.
    #[inline(always)]
    fn insert(&mut self, column: usize) -> usize {
        match self.find(column) {
            Ok(number) => number,
            Err(slot) => {
                let number = self.columns.len();
                self.slots[slot] = self.epoch + number;
                extend(&mut self.columns, 1, column);
                number
            }
        }
    }

    /// Stores the columns as row i of C, ascending.
    fn store(&mut self, c: &Bsr, i: usize) {
        let (c, len) = (c.blocks.pattern(), self.columns.len());
        let room = c.row(i).len();
        if room != len {
            error!(InvalidValue, "row {i} of C has room for {room} entries, but needs {len}")
                .raise()
        }
        self.sorted.clear();
        extend(&mut self.sorted, len, 0);
        self.sorted.copy_from_slice(&self.columns);
        self.sorted.sort_unstable();
        c.row(i).zip(&self.sorted).for_each(|(k, column)| c.columns.set(k, *column));
    }
}

/// Appends copies of a value, with an error in place of the abort when memory runs out.
#[inline(always)]
fn extend<T: Copy>(elements: &mut Vec<T>, count: usize, value: T) {
    if elements.capacity() - elements.len() < count && elements.try_reserve(count).is_err() {
        error!(OutOfMemory, "cannot allocate the table for a row of the product").raise()
    }
    for _ in 0..count {
        elements.push(value);
    }
}
