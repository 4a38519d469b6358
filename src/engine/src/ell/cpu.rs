use std::ops::Range;

use crate::core::number::Widen;
use crate::runtime::cpu::parallel;
use crate::spmv::Operands;
use crate::spmv::cpu::{Product, with_product};
use crate::{Array, Base, C32, C64, Csr, Element, Ell, Result, Scalar, Value, primitives};

/// Rows are taken this many at a time, slot by slot, so that the ELL arrays are read in runs.
const TILE: usize = 256;

fn tiles(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(TILE).map(move |first| first..rows.end.min(first + TILE))
}

fn for_tiles(m: usize, width: usize, body: &(dyn Fn(Range<usize>) + Sync)) -> Result {
    parallel::for_ranges(m, width + 1, |rows| tiles(rows).for_each(body))
}

/// Calls `visit(row, position, column)` for the entries of some rows, each row's in order.
#[inline(always)]
fn for_entries(a: Ell, rows: Range<usize>, mut visit: impl FnMut(usize, usize, usize)) {
    let columns = a.columns.indices(a.base);
    for slot in 0..a.width {
        for row in rows.clone() {
            let at = a.position(row, slot);
            let column = columns.get(at);
            if column < a.n {
                visit(row, at, column);
            }
        }
    }
}

impl<A: Widen<T>, X: Widen<T>, T: Value> Product<'_, A, X, T> {
    /// Finishes all of y. `add(first, sums)` adds the `width` terms of each row from `first` on.
    pub fn by_tiles(self, width: usize, add: &(dyn Fn(usize, &mut [T]) + Sync)) -> Result {
        for_tiles(self.y.len(), width, &|rows| {
            let sums = &mut [T::ZERO; TILE][..rows.len()];
            add(rows.start, sums);
            vectorized!(for (row, sum) in rows.zip(sums) {
                self.store(row, *sum);
            })
        })
    }
}

/// y = alpha A x + beta y
pub fn gather(a: Ell, conjugate: bool, v: Operands) -> Result {
    with_product!(a.values, conjugate, v, p => p.by_tiles(a.width, &|first, sums| {
        vectorized!(for_entries(a, first..first + sums.len(), #[inline(always)] |row, at, column| {
            let sum = &mut sums[row - first];
            *sum = p.add_term(p.values.get(at), p.x.get(column).widen(), *sum);
        }))
    }))
}

/// y += alpha Aᵀ x
pub fn scatter(a: Ell, conjugate: bool, v: Operands) -> Result {
    with_product!(a.values, conjugate, v, p => p.in_private_parts(a.columns.len(), &|parts, part, y| {
        vectorized!(for rows in tiles(parallel::share(a.m, parts, part)) {
            for_entries(a, rows, #[inline(always)] |row, at, column| {
                let factor = p.alpha.times(p.x.get(row).widen());
                y.update(column, |y| p.add_term(p.values.get(at), factor, y));
            });
        })
    }))
}

pub fn longest_row(offsets: Array, result: Scalar) -> Result {
    let (m, offsets) = (offsets.len() - 1, offsets.indices(Base::Zero));
    let tasks = parallel::tasks_for(m);
    let longest = parallel::map(tasks, |task| {
        parallel::share(m, tasks, task).map(|row| offsets.range(row).len()).max()
    });
    primitives::cpu::sequence(
        result.array(),
        longest.into_iter().flatten().max().unwrap_or(0) as i64,
        0,
    )
}

pub fn from_csr(from: Csr, to: Ell) -> Result {
    let (pattern, columns) = (from.pattern(), to.columns.indices(to.base));
    with_bits!(to.values.ty(), T => {
        let (source, target) = (from.values.bits::<T>(), to.values.bits::<T>());
        for_tiles(to.m, to.width, &|rows| {
            for slot in 0..to.width {
                for row in rows.clone() {
                    let at = to.position(row, slot);
                    if let Some(k) = pattern.row(row).nth(slot) {
                        columns.set(at, pattern.column(k));
                        target.set(at, source.get(k));
                    } else {
                        columns.set_raw(at, -1);
                        target.set(at, T::default());
                    }
                }
            }
        })
    })
}

/// Each row's entries, plus its length in the offsets `extra`.
pub fn count(a: Ell, extra: Option<Array>, counts: Array) -> Result {
    let (extra, counts) =
        (extra.map(|extra| extra.indices(Base::Zero)), counts.indices(Base::Zero));
    for_tiles(a.m, a.width, &|rows| {
        let mut entries = [0; TILE];
        for_entries(a, rows.clone(), |row, _, _| entries[row - rows.start] += 1);
        for (row, entries) in rows.zip(entries) {
            counts.set(row, entries + extra.map_or(0, |extra| extra.range(row).len()));
        }
    })
}

pub fn to_csr(from: Ell, to: Csr) -> Result {
    let pattern = to.pattern();
    with_bits!(to.values.ty(), T => {
        let (source, target) = (from.values.bits::<T>(), to.values.bits::<T>());
        for_tiles(from.m, from.width, &|rows| {
            let mut placed = [0; TILE];
            for_entries(from, rows.clone(), |row, at, column| {
                let placed = &mut placed[row - rows.start];
                let Some(k) = pattern.row(row).nth(*placed) else {
                    error!(InvalidValue, "the offsets leave too little room for row {row}").raise()
                };
                pattern.columns.set(k, column);
                target.set(k, source.get(at));
                *placed += 1;
            });
        })
    })
}
