use std::ops::Range;

use crate::runtime::cpu::parallel;
use crate::{Array, Base, Csr, Result, Scalar, Value};

pub fn count(a: Csr, b: Csr, counts: Array) -> Result {
    let (counts, fuller) = (counts.indices(Base::Zero), if a.nnz() > b.nnz() { a } else { b });
    parallel::for_rows(fuller.pattern().offsets, 2, |rows| {
        for i in rows {
            let mut len = 0;
            merge(&a, &b, i, |_, _, _| len += 1);
            counts.set(i, len);
        }
    })
}

pub fn add([alpha, beta]: [Scalar; 2], [a, b, c]: [Csr; 3], area: usize) -> Result {
    with_field!(c.values.ty(), T => {
        let (alpha, beta, pattern) = (alpha.get::<T>(), beta.get::<T>(), c.pattern());
        let [x, y, z] = [a, b, c].map(|matrix| matrix.values.typed::<T>());
        parallel::for_rows(pattern.offsets, 2 * area, |rows| vectorized!(for i in rows {
            let mut places = pattern.row(i);
            merge(&a, &b, i, #[inline(always)] |column, in_a, in_b| {
                let Some(at) = places.next() else { return };
                let in_a = in_a.filter(|_| alpha != T::ZERO);
                let in_b = in_b.filter(|_| beta != T::ZERO);
                for part in 0..area {
                    let sum = in_a.map_or(T::ZERO, |k| alpha.times(x.get(k * area + part)));
                    let add = |k: usize| Value::mul_add(beta, y.get(k * area + part), sum);
                    z.set(at * area + part, in_b.map_or(sum, add));
                }
                pattern.columns.set(at, column);
            });
        }))
    })
}

/// The positions of a row's entries. A matrix without entries need not have offsets.
#[inline(always)]
pub(crate) fn entries(a: &Csr, i: usize) -> Range<usize> {
    if a.nnz() == 0 { 0..0 } else { a.pattern().row(i) }
}

/// Visits each column that row i has in A or in B, with its positions there.
#[inline(always)]
fn merge(a: &Csr, b: &Csr, i: usize, mut visit: impl FnMut(usize, Option<usize>, Option<usize>)) {
    let (mut in_a, mut in_b, a, b) = (entries(a, i), entries(b, i), a.pattern(), b.pattern());
    loop {
        let x = (!in_a.is_empty()).then(|| a.column(in_a.start));
        let y = (!in_b.is_empty()).then(|| b.column(in_b.start));
        let column = match (x, y) {
            (Some(x), Some(y)) => x.min(y),
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => return,
        };
        let from_a = if x == Some(column) { in_a.next() } else { None };
        let from_b = if y == Some(column) { in_b.next() } else { None };
        visit(column, from_a, from_b);
    }
}
