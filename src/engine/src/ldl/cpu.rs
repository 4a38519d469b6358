use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use crate::kernels::ldl::{ABOVE, BELOW, KINDS, ON_DIAGONAL};
use crate::runtime::cpu::parallel;
use crate::{Array, Base, Csr, Field, Result, Value};

pub fn list(a: Csr, rows: Array, columns: Array, sources: Array) -> Result {
    let [rows, columns, sources] = [rows, columns, sources].map(|it| it.indices(Base::Zero));
    // SAFETY: each item writes its own two entries.
    unsafe { parallel::disjoint() }.for_each(a.nnz(), 2, |k| {
        let (i, j) = (rows.get(k), a.pattern().column(k));
        let own = (k, j <= i, (i, j.min(i)), if j == i { ON_DIAGONAL } else { BELOW });
        for (at, stays, (row, column), kind) in [own, (a.nnz() + k, j < i, (j, i), ABOVE)] {
            rows.set(at, if stays { row } else { a.m });
            columns.set(at, column);
            sources.set(at, KINDS * k + kind);
        }
    })
}

pub fn mirror(from: Array, sources: Array, to: Array) -> Result {
    let sources = sources.indices(Base::Zero);
    with_field!(to.ty(), T => {
        let (from, to) = (from.typed::<T>(), to.typed::<T>());
        // SAFETY: each item writes its own element.
        unsafe { parallel::disjoint() }.for_each(to.len(), 1, |k| {
            let (x, kind) = (from.get(sources.get(k) / KINDS), sources.get(k) % KINDS);
            to.set(k, if kind == ON_DIAGONAL { real(x) } else { x.conjugate_if(kind == ABOVE) });
        })
    })
}

pub fn store(lu: Csr, sources: Array, to: Array, diagonal: Option<Array>, pivot: Array) -> Result {
    let (sources, first) = (sources.indices(Base::Zero), AtomicI64::new(pivot.typed().get(0)));
    with_field!(to.ty(), T => {
        let (values, to) = (lu.values.typed::<T>(), to.typed::<T>());
        // SAFETY: no two entries that are stored have one source, and a row has one diagonal entry.
        unsafe { parallel::disjoint() }.for_each(lu.nnz(), 1, |k| {
            let kind = sources.get(k) % KINDS;
            if kind == ON_DIAGONAL {
                let (row, d) = (lu.pattern().column(k), real(values.get(k)));
                values.set(k, d);
                diagonal.inspect(|diagonal| diagonal.typed().set(row, d.real_part()));
                if d == T::ZERO {
                    first.fetch_min(row as i64, Relaxed);
                }
            }
            if kind != ABOVE {
                to.set(sources.get(k) / KINDS, values.get(k));
            }
        })
    })?;
    pivot.typed().set(0, first.into_inner());
    Ok(())
}

fn real<T: Field>(z: T) -> T {
    T::from(z.real_part())
}
