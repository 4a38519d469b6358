use std::ops::Range;

use crate::core::number::Widen;
use crate::runtime::cpu::parallel;
use crate::spmv::Operands;
use crate::spmv::cpu::{Product, with_product};
use crate::{Array, Base, C32, C64, Element, Op, Result, SlicedEll, Value};

/// y = alpha A x + beta y, or if `op` transposes, y += alpha Aᵀ x.
pub fn multiply(a: SlicedEll, op: Op, v: Operands) -> Result {
    with_product!(a.values, op.conjugate, v, p => {
        if op.transpose { p.scatter_slices(a) } else { p.gather_slices(a) }
    })
}

/// counts[i] = the entries of row i
pub fn count_entries(a: SlicedEll, counts: Array) -> Result {
    let counts = counts.indices(Base::Zero);
    parallel::for_each(a.m, 1, |row| counts.set(row, entries(a, row).count()))
}

/// Writes the positions of each row's entries to `slots`, from the row's offset on.
pub fn list_entries(a: SlicedEll, offsets: Array, slots: Array) -> Result {
    let (offsets, slots) = (offsets.indices(a.base), slots.indices(Base::Zero));
    parallel::for_each(a.m, 1, |row| {
        for (at, (k, _)) in offsets.range(row).zip(entries(a, row)) {
            slots.set(at, k);
        }
    })
}

/// The (position, column) of a row's entries.
#[inline(always)]
fn entries(a: SlicedEll, row: usize) -> impl Iterator<Item = (usize, usize)> {
    let Range { start, end } = a.offsets.indices(a.base).range(row / a.height);
    let positions = (start.saturating_add(row % a.height)..end).step_by(a.height);
    positions.map(move |k| (k, a.columns.indices(a.base).get(k))).filter(move |entry| entry.1 < a.n)
}

impl<A: Widen<T>, X: Widen<T>, T: Value> Product<'_, A, X, T> {
    fn gather_slices(self, a: SlicedEll) -> Result {
        parallel::for_ranges(a.m, 1 + a.columns.len() / a.m, |rows| {
            vectorized!(for row in rows {
                let mut sum = T::ZERO;
                for (k, column) in entries(a, row) {
                    sum = self.add_term(self.values.get(k), self.x.get(column).widen(), sum);
                }
                self.store(row, sum);
            })
        })
    }

    fn scatter_slices(self, a: SlicedEll) -> Result {
        self.in_private_parts(a.columns.len(), &|parts, part, y| {
            vectorized!(for row in parallel::share(a.m, parts, part) {
                let factor = self.alpha.times(self.x.get(row).widen());
                for (k, column) in entries(a, row) {
                    y.update(column, |y| self.add_term(self.values.get(k), factor, y));
                }
            })
        })
    }
}
