use std::ops::Range;

use super::schedule::{self, Pivot, Rows, SplitPattern};
use super::{Indices, Slice, parallel};
use crate::ops::schedule::{Signals, Sweep};
use crate::ops::trisolve::Reduced;
use crate::{Base, Diagonal, Field, Result};

/// The partial sums of a row with one right-hand side: those of a GPU's wave, added in its order.
/// AMD's tests hold a solve to within four units in the last place of that.
const LANES: usize = 64;
/// The right-hand sides that share one pass over the matrix.
const PANEL: usize = 8;

pub fn solve(sweep: &Sweep, system: Reduced, _signals: Signals) -> Result {
    with_field!(system.alpha.ty(), T => Pivot::record(sweep, system.diagonal, |pivot| {
        Solver::<T>::new(sweep, system, pivot).run(sweep)
    }))
}

#[derive(Clone, Copy)]
struct Solver<'a, T> {
    system: Reduced<'a>,
    a: SplitPattern<'a>,
    sources: Option<Indices<'a>>,
    values: Slice<'a, T>,
    alpha: T,
    b: Slice<'a, T>,
    x: Slice<'a, T>,
    pivot: &'a Pivot,
}

impl<'a, T: Field> Solver<'a, T> {
    fn new(sweep: &'a Sweep, system: Reduced<'a>, pivot: &'a Pivot) -> Self {
        Self {
            system,
            a: SplitPattern::new(system.a.blocks, sweep.schedule.split()),
            sources: sweep.schedule.sources().map(|sources| sources.indices(Base::Zero)),
            values: system.a.blocks.values.typed(),
            alpha: system.alpha.get::<T>().conjugate_if(system.conjugate_alpha),
            b: system.b.values.typed(),
            x: system.x.values.typed(),
            pivot,
        }
    }

    fn run(self, sweep: &Sweep) {
        let (n, work) = (self.system.x.n, self.values.len() + self.system.x.m);
        if self.system.is_vector() {
            return schedule::for_rows(sweep, &|rows| self.solve_vector(rows));
        }
        let panels = n.div_ceil(PANEL);
        let panel = |k: usize| k * PANEL..n.min((k + 1) * PANEL);
        // Panels need no waits, so they are the better way to keep the threads busy.
        if panels >= parallel::threads() && parallel::tasks_for(work.saturating_mul(n)) > 1 {
            parallel::run(panels, &|k| self.solve_panel(Rows::all(sweep), panel(k)));
        } else {
            for k in 0..panels {
                schedule::for_rows(sweep, &|rows| self.solve_panel(rows, panel(k)));
            }
        }
    }

    fn solve_vector(self, rows: Rows) {
        let mut sums = [T::ZERO; LANES];
        vectorized!(for row in rows {
            let entries = self.a.dependencies(row);
            sums[0] = self.right_side(row, 0);
            for n in 0..entries.len() {
                let k = self.in_turn(&entries, n);
                let known = self.x.get(self.system.x.position(self.a.pattern.column(k), 0));
                let before = if n == 0 || n >= LANES { sums[n % LANES] } else { T::ZERO };
                sums[n % LANES] = (-self.value(self.source(k))).mul_add(known, before);
            }
            let sum = pairwise_sum(&mut sums[..entries.len().clamp(1, LANES)]);
            let inverse = self.inverse(row, self.a.diagonal(row).map(|k| self.source(k)));
            self.x.set(self.system.x.position(row, 0), inverse.map_or(sum, |r| sum.times(r)));
        })
    }

    fn solve_panel(self, rows: Rows, columns: Range<usize>) {
        let (shape, size) = (self.system.a.shape, self.system.a.shape.height);
        let (within, (down, across)) = (0..size, self.system.x.strides());
        let x = self.x.part(columns.start * across..self.x.len());
        vectorized!(for row in rows {
            let entries = self.a.dependencies(row);
            let diagonal = self.a.diagonal(row).map(|k| self.source(k));
            for step in 0..size {
                let i = self.in_turn(&within, step);
                let mut sums = [T::ZERO; PANEL];
                let sums = &mut sums[..columns.len()];
                for (sum, column) in sums.iter_mut().zip(columns.clone()) {
                    *sum = self.right_side(row * size + i, column);
                }
                // The other blocks, and then what is known of the diagonal one.
                for n in 0..=entries.len() {
                    let (block, from, steps) = if n < entries.len() {
                        let k = self.in_turn(&entries, n);
                        (self.source(k), self.a.pattern.column(k), size)
                    } else {
                        diagonal.map_or((0, 0, 0), |block| (block, row, step))
                    };
                    for j in (0..steps).map(|step| self.in_turn(&within, step)) {
                        let factor = -self.value(shape.position(block, i, j));
                        for (c, sum) in sums.iter_mut().enumerate() {
                            *sum =
                                factor.mul_add(x.get((from * size + j) * down + c * across), *sum);
                        }
                    }
                }
                let inverse = self.inverse(row, diagonal.map(|block| shape.position(block, i, i)));
                for (c, sum) in sums.iter().enumerate() {
                    let solved = inverse.map_or(*sum, |r| sum.times(r));
                    x.set((row * size + i) * down + c * across, solved);
                }
            }
        })
    }

    /// Element n of a range, counted towards the diagonal.
    #[inline(always)]
    fn in_turn(&self, range: &Range<usize>, n: usize) -> usize {
        if self.a.upper { range.end - 1 - n } else { range.start + n }
    }

    #[inline(always)]
    fn source(&self, k: usize) -> usize {
        self.sources.map_or(k, |sources| sources.get(k))
    }

    #[inline(always)]
    fn value(&self, position: usize) -> T {
        self.values.get(position).conjugate_if(self.system.conjugate_a)
    }

    #[inline(always)]
    fn right_side(&self, i: usize, j: usize) -> T {
        let b = self.b.get(self.system.b.position(i, j));
        self.alpha.times(b.conjugate_if(self.system.conjugate_b))
    }

    /// One over the pivot at this position, or `None` if that is a unit, missing or zero.
    #[inline(always)]
    fn inverse(&self, row: usize, position: Option<usize>) -> Option<T> {
        let pivot = self.value(position.filter(|_| self.system.diagonal == Diagonal::Stored)?);
        if pivot == T::ZERO {
            self.pivot.report(row);
            return None;
        }
        Some(T::ONE.over(pivot))
    }
}

/// Adds neighbours, then neighbouring pairs, and so on.
#[inline(always)]
fn pairwise_sum<T: Field>(terms: &mut [T]) -> T {
    match *terms {
        [a] => return a,
        [a, b] => return a + b,
        [a, b, c] => return a + b + c,
        _ => {}
    }
    let mut gap = 1;
    while gap < terms.len() {
        let mut k = 0;
        while k + gap < terms.len() {
            terms[k] = terms[k] + terms[k + gap];
            k += 2 * gap;
        }
        gap *= 2;
    }
    terms[0]
}
