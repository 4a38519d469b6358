//! The steps of an incomplete factorisation on one block row.

use std::ops::Range;

use super::tuning::{MARKED_LENGTH, SEARCH_RATIO};
use crate::runtime::cpu::parallel::partition_point;
use crate::runtime::cpu::{Pattern, Slice, filled};
use crate::schedule::cpu::SplitPattern;
use crate::{BlockShape, Field};

/// The values of a matrix, in blocks. If `SCALAR` their size is 1, and no loop over it is compiled.
#[derive(Clone, Copy)]
pub struct Blocks<'a, T, const SCALAR: bool> {
    pub values: Slice<'a, T>,
    pub shape: BlockShape,
}

impl<T: Field, const SCALAR: bool> Blocks<'_, T, SCALAR> {
    #[inline(always)]
    pub fn size(self) -> usize {
        if SCALAR { 1 } else { self.shape.height }
    }

    #[inline(always)]
    pub fn get(self, k: usize, i: usize, j: usize) -> T {
        self.values.get(if SCALAR { k } else { self.shape.position(k, i, j) })
    }

    #[inline(always)]
    pub fn set(self, k: usize, i: usize, j: usize, x: T) {
        self.values.set(if SCALAR { k } else { self.shape.position(k, i, j) }, x);
    }

    /// Block k becomes itself times the inverse of the upper triangle `u(i, j)`.
    #[inline(always)]
    pub fn divide(self, k: usize, u: impl Fn(usize, usize) -> T) {
        for i in 0..self.size() {
            for j in 0..self.size() {
                let x = reduced(self.get(k, i, j), j, |t| (self.get(k, i, t), u(t, j)));
                self.set(k, i, j, x.over(u(j, j)));
            }
        }
    }

    /// One element loses an element of a product of two blocks. That is summed on its own first,
    /// as AMD's tests need for ill-conditioned matrices.
    #[inline(always)]
    pub fn subtract_products(
        self,
        (k, i, j): (usize, usize, usize),
        factors: impl Fn(usize) -> (T, T),
    ) {
        let x = self.get(k, i, j);
        let x = if SCALAR {
            reduced(x, 1, factors)
        } else {
            x + reduced(T::ZERO, self.size(), factors)
        };
        self.set(k, i, j, x);
    }

    /// The blocks `rest` lose L times the blocks `upper` of `u`, where their columns match.
    #[inline(always)]
    pub fn subtract(
        self,
        matcher: &Matcher,
        rest: Range<usize>,
        l: impl Fn(usize, usize) -> T,
        (u, upper): (Self, Range<usize>),
    ) {
        matcher.for_each(
            rest,
            upper,
            #[inline(always)]
            |own, other| {
                for i in 0..self.size() {
                    for j in 0..self.size() {
                        self.subtract_products((own, i, j), |t| (l(i, t), u.get(other, t, j)));
                    }
                }
            },
        );
    }

    /// Gaussian elimination of a row's lower blocks, which become L, by the upper triangle of `u`.
    #[inline(always)]
    pub fn eliminate(self, a: SplitPattern, matcher: &mut Matcher, row: usize, u: Self) {
        let end = a.pattern.row(row).end;
        matcher.mark(a.pattern.row(row));
        for k in a.dependencies(row) {
            let earlier = a.pattern.column(k);
            let Some(diagonal) = a.diagonal(earlier) else {
                self.divide(k, |_, _| T::ZERO);
                continue;
            };
            self.divide(k, |i, j| u.get(diagonal, i, j));
            let (first, upper) = (self.get(k, 0, 0), diagonal + 1..a.pattern.row(earlier).end);
            let l = |i, j| if SCALAR { first } else { self.get(k, i, j) };
            self.subtract(matcher, k + 1..end, l, (u, upper));
        }
    }
}

/// x less the products of `factors(0)` to `factors(count - 1)`, one after another.
#[inline(always)]
pub fn reduced<T: Field>(mut x: T, count: usize, factors: impl Fn(usize) -> (T, T)) -> T {
    for t in 0..count {
        let (a, b) = factors(t);
        x = (-a).mul_add(b, x);
    }
    x
}

/// Finds the columns that a row shares with others.
pub struct Matcher<'a> {
    pattern: Pattern<'a>,
    /// For each column, its position in the last marked row that has it. It may be empty.
    places: &'a mut [u32],
}

impl<'a> Matcher<'a> {
    /// Room for the places of an m by m pattern, if its rows are long enough to repay it.
    pub fn places(m: usize, nnz: usize) -> Vec<u32> {
        let repays = nnz > MARKED_LENGTH * m && nnz < u32::MAX as usize;
        filled(u32::MAX, if repays { m } else { 0 }).unwrap_or_default()
    }

    #[inline(always)]
    pub fn new(pattern: Pattern<'a>, places: &'a mut [u32]) -> Self {
        Self { pattern, places }
    }

    /// Announces the entries among which the next matches are sought.
    #[inline(always)]
    pub fn mark(&mut self, row: Range<usize>) {
        if self.places.is_empty() {
            return;
        }
        // A column may lie beyond the last row. Then this row and all later ones are merged.
        if !row.is_empty() && self.pattern.column(row.end - 1) >= self.places.len() {
            self.places = &mut [];
            return;
        }
        for k in row {
            self.places[self.pattern.column(k)] = k as u32;
        }
    }

    /// Visits the pairs of positions that have the same column. `own` is part of the marked row.
    #[inline(always)]
    pub fn for_each(&self, own: Range<usize>, other: Range<usize>, visit: impl Fn(usize, usize)) {
        if self.places.is_empty() || other.len() > SEARCH_RATIO * SEARCH_RATIO * own.len() {
            for (own, other) in Matches::new(self.pattern, own, other) {
                visit(own, other);
            }
            return;
        }
        for k in other {
            // What other rows left lies outside `own`, so nothing need be wiped.
            if let Some(&place) = self.places.get(self.pattern.column(k))
                && (place as usize).wrapping_sub(own.start) < own.len()
            {
                visit(place as usize, k);
            }
        }
    }
}

/// The pairs of positions, from two sorted runs of entries, that have the same column.
struct Matches<'a> {
    pattern: Pattern<'a>,
    own: Range<usize>,
    other: Range<usize>,
    lopsided: bool,
}

impl<'a> Matches<'a> {
    #[inline(always)]
    fn new(pattern: Pattern<'a>, own: Range<usize>, other: Range<usize>) -> Self {
        let lopsided = own.len().max(other.len()) > SEARCH_RATIO * own.len().min(other.len());
        Self { pattern, own, other, lopsided }
    }

    /// The next position of a run, whose first column is below `column`, that is worth a look.
    #[inline(always)]
    fn advance(&self, run: &Range<usize>, column: usize) -> usize {
        let rest = run.start + 1..run.end;
        if self.lopsided {
            partition_point(rest, |k| self.pattern.column(k) < column)
        } else {
            rest.start
        }
    }
}

impl Iterator for Matches<'_> {
    type Item = (usize, usize);

    #[inline(always)]
    fn next(&mut self) -> Option<(usize, usize)> {
        while !self.own.is_empty() && !self.other.is_empty() {
            let own = self.pattern.column(self.own.start);
            let other = self.pattern.column(self.other.start);
            if own == other {
                return self.own.next().zip(self.other.next());
            } else if own < other {
                self.own.start = self.advance(&self.own, other);
            } else {
                self.other.start = self.advance(&self.other, own);
            }
        }
        None
    }
}
