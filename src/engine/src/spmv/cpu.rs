#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod kin;
#[cfg(target_arch = "x86_64")]
mod quad;

use std::ops::Range;

#[cfg(target_arch = "x86_64")]
use self::avx2::gather as gather_with_simd;
use super::{Fixed, Operands, Survey};
use crate::core::number::Widen;
use crate::runtime::cpu::{Slice, filled, parallel};
use crate::{Array, Buffer, C32, C64, Coo, Csr, Element, Result, Value, primitives};

/// A row is summed in this many interleaved parts.
const STEP: usize = 4;

/// [`Operands`] with their types known, and the matrix's values.
#[derive(Clone, Copy)]
pub struct Product<'a, A, X, T> {
    pub alpha: T,
    pub beta: T,
    pub conjugate: bool,
    pub values: Slice<'a, A>,
    pub x: Slice<'a, X>,
    pub y: Slice<'a, T>,
}

/// Evaluates the body with `$p` the [`Product`] of these values, flag and operands.
macro_rules! with_product {
    ($values:expr, $conjugate:expr, $v:expr, $p:ident => $body:expr) => {
        with_product!($values, $conjugate, $v, $p => $body, [
            (f32, f32, f32), (f64, f64, f64), (C32, C32, C32), (C64, C64, C64),
            (i8, i8, i32), (i8, i8, f32),
            (f32, f64, f64), (f32, C32, C32), (f64, C64, C64), (C32, C64, C64)
        ])
    };
    ($values:expr, $conjugate:expr, $v:expr, $p:ident => $body:expr, [$(($A:ty, $X:ty, $T:ty)),+]) => {
        match ($values.ty(), $v.y.ty()) {
            $((<$A>::TYPE, <$T>::TYPE) => {
                let $p = Product::<$A, $X, $T>::new($values, $conjugate, $v);
                $body
            })+
            (a, t) => fail!(NotSupported, "a matrix of {a} cannot give a vector of {t}"),
        }
    };
}
pub(crate) use with_product;

/// y = alpha A x + beta y
pub fn gather(a: Csr, conjugate: bool, v: Operands, survey: Option<&Survey>) -> Result {
    let kin = survey.and_then(|survey| Some((survey.twins.as_ref()?.array(), survey.fixed)));
    with_index!(a.columns.ty(), J => {
        with_product!(a.values, conjugate, v, p => p.gather::<J>(a, v, kin))
    })
}

/// Returns the rows that it leaves undone.
#[cfg(not(target_arch = "x86_64"))]
fn gather_with_simd(
    _: Csr,
    _: Operands,
    _: Option<(Array, Fixed)>,
    rows: Range<usize>,
) -> Range<usize> {
    rows
}

/// y += alpha Aᵀ x, which leaves out the diagonal if it is to `mirror` a triangle.
pub fn scatter(a: Csr, conjugate: bool, v: Operands, mirror: bool) -> Result {
    with_product!(a.values, conjugate, v, p => p.scatter(a, mirror))
}

/// There is one only if the fast loop would gain by it.
pub fn survey(a: Csr, fixed: Fixed) -> Result<Option<Survey>> {
    #[cfg(target_arch = "x86_64")]
    if avx2::takes(a) {
        let kin = Buffer::on_host(crate::Type::I8, a.m)?;
        if kin::find(a, kin.array())? >= a.nnz() / 4 {
            return Ok(Some(Survey { heaviest_bundle: a.nnz(), twins: Some(kin), fixed }));
        }
    }
    _ = (a, fixed);
    Ok(None)
}

/// y = alpha A x + beta y
pub fn coo(a: Coo, conjugate: bool, v: Operands) -> Result {
    if v.beta.is_known_zero() {
        primitives::cpu::zero(v.y)?;
    } else if !v.beta.is_known_one() {
        primitives::cpu::scale(v.beta, v.y)?;
    }
    with_product!(a.values, conjugate, v, p => p.add_coo(a))
}

impl<'a, A: Widen<T>, X: Widen<T>, T: Value> Product<'a, A, X, T> {
    pub fn new(values: Array<'a>, conjugate: bool, v: Operands<'a>) -> Self {
        let (alpha, beta) = (v.alpha.get(), v.beta.get());
        Self { alpha, beta, conjugate, values: values.typed(), x: v.x.typed(), y: v.y.typed() }
    }

    /// sum + op(value) factor
    #[inline(always)]
    pub fn add_term(self, value: A, factor: T, sum: T) -> T {
        value.widen().conjugate_if(self.conjugate).mul_add(factor, sum)
    }

    /// Finishes a row, given all of its sum.
    #[inline(always)]
    pub fn store(self, row: usize, sum: T) {
        self.y.set(row, T::blend(self.alpha, sum, self.beta, || self.y.get(row)));
    }

    fn gather<J: Element + Into<i64>>(
        self,
        a: Csr,
        v: Operands,
        kin: Option<(Array, Fixed)>,
    ) -> Result {
        let offsets = a.pattern().offsets;
        parallel::for_rows(offsets, 1, |rows| {
            let rows = gather_with_simd(a, v, kin, rows);
            let (p, columns, shift) = (self, a.columns.typed::<J>(), -(a.base as i64));
            vectorized!(for row in rows {
                let entries = offsets.range(row);
                p.store(row, p.dot(p.values.part(entries.clone()), columns.part(entries), shift));
            })
        })
    }

    /// Σ op(valuesₖ) x[columnsₖ + shift]
    #[inline(always)]
    fn dot<J: Element + Into<i64>>(self, values: Slice<A>, columns: Slice<J>, shift: i64) -> T {
        let add = |k: usize, sum: T| {
            let column = columns.get(k).into().wrapping_add(shift) as usize;
            self.add_term(values.get(k), self.x.get(column).widen(), sum)
        };
        let (mut sums, whole) = ([T::ZERO; STEP], values.len() / STEP * STEP);
        for k in (0..whole).step_by(STEP) {
            for (lane, sum) in sums.iter_mut().enumerate() {
                *sum = add(k + lane, *sum);
            }
        }
        for (lane, sum) in sums.iter_mut().enumerate() {
            if whole + lane < values.len() {
                *sum = add(whole + lane, *sum);
            }
        }
        (sums[0] + sums[2]) + (sums[1] + sums[3])
    }

    fn scatter(self, a: Csr, mirror: bool) -> Result {
        let pattern = a.pattern();
        self.in_private_parts(a.nnz(), &|parts, part, y| {
            vectorized!(for row in parallel::share_of_rows(pattern.offsets, parts, part) {
                let factor = self.alpha.times(self.x.get(row).widen());
                for k in pattern.row(row) {
                    let column = pattern.column(k);
                    if !(mirror && column == row) {
                        y.update(column, |y| self.add_term(self.values.get(k), factor, y));
                    }
                }
            })
        })
    }

    /// y += alpha A x. Tasks can share y only if the entries are sorted by row.
    fn add_coo(self, a: Coo) -> Result {
        let (rows, tasks) = (a.rows.indices(a.base), parallel::tasks_for(a.nnz));
        let row = |k: usize| rows.get(k * a.stride);
        let sorted = |task| parallel::share(a.nnz - 1, tasks, task).all(|k| row(k) <= row(k + 1));
        if tasks == 1 || parallel::map(tasks, sorted).contains(&false) {
            return self.in_private_parts(a.nnz, &|parts, part, y| {
                self.add_runs(a, parallel::share(a.nnz, parts, part), y);
            });
        }
        let row_start =
            |k| if k == a.nnz { k } else { parallel::partition_point(0..k, |j| row(j) < row(k)) };
        parallel::run(tasks, &|task| {
            let Range { start, end } = parallel::share(a.nnz, tasks, task);
            self.add_runs(a, row_start(start)..row_start(end), self.y);
        });
        Ok(())
    }

    /// Adds each run of entries of one row to `y`.
    fn add_runs(self, a: Coo, mut entries: Range<usize>, y: Slice<T>) {
        vectorized!(while !entries.is_empty() {
            let (row, mut sum) = (a.entry(entries.start).0, T::ZERO);
            while !entries.is_empty()
                && let (next, column) = a.entry(entries.start)
                && next == row
            {
                sum =
                    self.add_term(self.values.get(entries.start), self.x.get(column).widen(), sum);
                entries.start += 1;
            }
            y.update(row, |y| self.alpha.mul_add(sum, y));
        })
    }

    /// Runs `add(parts, part, y)` for parts that may add to any element of y. All but the first get
    /// a vector of their own, so there are only as many as the entries repay.
    pub fn in_private_parts(
        self,
        entries: usize,
        add: &(dyn Fn(usize, usize, Slice<T>) + Sync),
    ) -> Result {
        let len = self.y.len();
        let parts =
            parallel::tasks_for(entries).min(parallel::threads()).min(1 + entries / len / 8);
        let mut spare = filled(T::ZERO, (parts - 1) * len)?;
        let spare = Array::of(&mut spare).typed::<T>();
        let vector =
            |part: usize| if part == 0 { self.y } else { spare.part((part - 1) * len..part * len) };
        parallel::run(parts, &|part| add(parts, part, vector(part)));
        if parts == 1 {
            return Ok(());
        }
        parallel::for_ranges(len, parts, |rows| {
            for private in (1..parts).map(vector) {
                rows.clone().for_each(|row| self.y.update(row, |y| y + private.get(row)));
            }
        })
    }
}
