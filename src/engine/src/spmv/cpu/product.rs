//! What the products of every format share on the host.

use crate::convert::ell::cpu::{TILE, for_tiles};
use crate::core::number::Widen;
use crate::runtime::cpu::lanes::{Isa, Splat};
use crate::runtime::cpu::scatter::Bins;
use crate::runtime::cpu::{Slice, cache, parallel};
use crate::spmv::plan::Operands;
use crate::{Array, Element, Result, Value};

/// A row is summed in this many interleaved parts.
pub const STEP: usize = 4;
/// The most rows of CSR that are taken together: a bit of a word for each.
pub const TILE_ROWS: usize = 64;
/// How many bytes ahead the values are prefetched.
pub const AHEAD: usize = 2048;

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
            (i32, i32, i32), (i64, i64, i64), (i8, i8, i32), (i8, i8, f32),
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

    /// Σ op(valuesₖ) x[columnsₖ + shift]
    #[inline(always)]
    pub fn dot<J: Element + Into<i64>>(
        self,
        isa: Isa,
        values: Slice<A>,
        columns: Slice<J>,
        shift: i64,
    ) -> T {
        let (len, columns) = (values.len(), columns.part(0..values.len()));
        let x = |column: J| self.x.get(column.into().wrapping_add(shift) as usize).widen();
        let prefetch =
            |k| cache::prefetch(values.address().wrapping_add(k).wrapping_byte_add(AHEAD));
        if const { T::TYPE.is_complex() } {
            // Complex numbers have two sums each as it is.
            let mut sums = [[T::ZERO; 2]; 2];
            for k in (0..len / 2).map(|pair| 2 * pair) {
                prefetch(k);
                let ([i, j], [a, b]) = (columns.load(k), values.load(k));
                isa.add_apart(&mut sums, [a.widen(), b.widen()], [x(i), x(j)]);
            }
            if len % 2 == 1 {
                let (a, x) = (values.get(len - 1).widen(), x(columns.get(len - 1)));
                isa.add_apart(&mut sums, [a, T::ZERO], [x, T::ZERO]);
            }
            let [like, unlike] = sums;
            return T::join(like[0] + like[1], unlike[0] + unlike[1], self.conjugate);
        }
        let (mut sums, mut k) = ([T::ZERO; STEP], 0);
        let mut add = |lane: usize, column: J, value: A| {
            sums[lane] = value.widen().mul_add(x(column), sums[lane]);
        };
        while k + STEP <= len {
            prefetch(k);
            let (columns, values) = (columns.load::<STEP>(k), values.load::<STEP>(k));
            for lane in 0..STEP {
                add(lane, columns[lane], values[lane]);
            }
            k += STEP;
        }
        for lane in 0..STEP - 1 {
            if k + lane >= len {
                break;
            }
            add(lane, columns.get(k + lane), values.get(k + lane));
        }
        (sums[0] + sums[2]) + (sums[1] + sums[3])
    }

    /// Finishes all of y. `add(first, sums)` adds the `width` terms of each row from `first` on.
    pub fn by_tiles(self, width: usize, add: &dyn Fn(usize, &mut [T])) -> Result {
        // SAFETY: `add` only reads, and each tile writes its own rows of y.
        for_tiles(unsafe { parallel::disjoint() }, self.y.len(), width, &|rows| {
            let sums = &mut [T::ZERO; TILE][..rows.len()];
            add(rows.start, sums);
            vectorized!(for (row, sum) in rows.zip(sums) {
                self.store(row, *sum);
            })
        })
    }
}

/// The elements of y from `first` on, and the bins for terms of the others.
pub struct Sink<'a, 'b, T> {
    pub y: Slice<'a, T>,
    pub first: usize,
    pub bins: &'a mut Bins<'b, (usize, T)>,
}

impl<'b, T: Value> Sink<'_, 'b, T> {
    #[inline(always)]
    pub fn borrowed(&mut self) -> Sink<'_, 'b, T> {
        Sink { y: self.y, first: self.first, bins: self.bins }
    }

    /// yᵢ += a b, fused unless it strays.
    #[inline(always)]
    pub fn add_product(&mut self, isa: Isa, i: usize, a: T, b: T) {
        match i.wrapping_sub(self.first) {
            at if at < self.y.len() => {
                let mut sum = self.y.load(at);
                isa.add_products(&mut sum, &[a], &Splat(b));
                self.y.store(at, sum)
            }
            _ => self.stray(i, a.times(b)),
        }
    }

    #[inline(always)]
    fn stray(&mut self, i: usize, term: T) {
        std::hint::cold_path();
        self.bins.push(i, (i, term));
    }
}
