//! Solves that read a triangle's [`Lists`] from end to end, and its values too if they are packed.
//!
//! Several right-hand sides go through them a panel at a time, in a row-major copy. Panels need no
//! waits, so threads take whole ones if that keeps more of them busy.

use std::ops::Range;

use super::sums::fast_sum;
use crate::operands::cpu::{columns_of, copy_rows};
use crate::runtime::cpu::lanes::Splat;
use crate::runtime::cpu::{Slice, Spare, parallel};
use crate::schedule::Sweep;
use crate::schedule::cpu::{Lists, Pivot, Rows};
use crate::trisolve::divisor::Divisor;
use crate::trisolve::plan::Reduced;
use crate::{Array, Dense, Diagonal, Field, Order, Result, Value, schedule};

/// The right-hand sides of a narrow panel, and of a wide one.
const NARROW: usize = 4;
const WIDE: usize = 16;

/// packed[k] = values[places[k]], or zero. The rest of `packed` gets the inverses of as many last
/// values, or zero where one must divide.
pub fn pack(places: Array, _: Diagonal, values: Array, packed: Array) -> Result {
    let (len, m, places) = (places.len(), packed.len() - places.len(), places.typed::<i32>());
    with_field!(packed.ty(), T => {
        let (values, packed) = (values.typed::<T>(), packed.typed::<T>());
        // SAFETY: each item writes its own value, and its inverse.
        unsafe { parallel::disjoint() }.for_each(len, 2, |k| {
            let value = usize::try_from(places.get(k)).map_or(T::ZERO, |k| values.get(k));
            packed.set(k, value);
            if k >= len - m {
                let inverse = if let Divisor::Inverse(inverse) = Divisor::new(value) { inverse } else { T::ZERO };
                packed.set(k + m, inverse);
            }
        })
    })
}

pub fn solve<T: Field>(sweep: &Sweep, lists: Lists, system: Reduced, pivot: &Pivot) -> Result {
    let Reduced { b, x, .. } = system;
    let [rows, offsets, columns, places] =
        [lists.rows, lists.offsets, lists.columns, lists.places].map(Array::typed);
    let (alpha, values) = (
        system.alpha.get::<T>().conjugate_if(system.conjugate_alpha),
        system.a.blocks.values.typed(),
    );
    let solver = Solver { rows, offsets, columns, places, values, alpha, system: &system, pivot };
    // SAFETY: a task writes its own rows or panels, and reads only what they depend on.
    let tasks = unsafe { parallel::disjoint() };
    if x.n == 1 {
        let solve = if system.packed { Solver::vector::<true> } else { Solver::vector::<false> };
        schedule::cpu::for_rows(tasks, sweep, &|rows| solve(solver, rows));
        return Ok(());
    }

    let threads =
        parallel::tasks_for((places.len() + x.m).saturating_mul(x.n) / 2).min(parallel::threads());
    let (speedup, busy) =
        (sweep.schedule.tasks().speedup, |width: usize| x.n.div_ceil(width).min(threads));
    // A narrow panel takes about half the time of a wide one.
    let is_wide = x.n > NARROW
        && 2 * busy(WIDE).max(speedup) * x.n.min(WIDE) >= 4 * NARROW * busy(NARROW).max(speedup);
    let (width, solve): (_, fn(_, Rows, Dense)) =
        if is_wide { (WIDE, Solver::panel::<WIDE>) } else { (NARROW, Solver::panel::<NARROW>) };
    let teams = if busy(width) >= speedup { busy(width) } else { 1 };
    let memory = Spare::new(T::TYPE, x.m.saturating_mul(width * teams))?;
    tasks.run(teams, &|team| {
        let values = memory.array().slice(team * x.m * width..(team + 1) * x.m * width);
        for j in (team * width..x.n).step_by(teams * width) {
            let [from, to] = [b, x].map(|all| columns_of(all, j..x.n.min(j + width)));
            let copy = Dense { n: width, ld: width, order: Order::RowMajor, values, ..to };
            copy_rows::<T>(from, copy);
            match teams {
                1 => schedule::cpu::for_rows(tasks, sweep, &|rows| solve(solver, rows, copy)),
                _ => solve(solver, Rows::all(sweep), copy),
            }
            copy_rows::<T>(copy, to);
        }
    });
    Ok(())
}

#[derive(Clone, Copy)]
struct Solver<'a, T> {
    rows: Slice<'a, i32>,
    offsets: Slice<'a, i32>,
    columns: Slice<'a, i32>,
    places: Slice<'a, i32>,
    values: Slice<'a, T>,
    alpha: T,
    system: &'a Reduced<'a>,
    pivot: &'a Pivot,
}

impl<T: Field> Solver<'_, T> {
    fn vector<const PACKED: bool>(self, mut rows: Rows) {
        vectorized!({
            // Copies of their own stay in registers, where no write to X can reach them.
            let (this, Reduced { b, x, diagonal, conjugate_a, conjugate_b, .. }) =
                (self, *self.system);
            let (b, pitch, stride) = (b.values.typed::<T>(), b.strides().0, x.strides().0);
            let x = x
                .values
                .typed::<T>()
                .part(0..(this.rows.len() - 1).saturating_mul(stride).saturating_add(1));
            while let Some(places) = rows.next_task() {
                for at in places {
                    let (row, entries) = (this.rows.get(at) as usize, this.entries(at));
                    let columns = this.columns.part(entries.clone());
                    let values =
                        if PACKED { this.values.part(entries.clone()) } else { this.values };
                    let places = if PACKED { columns } else { this.places.part(entries) };
                    let start = this.alpha.times(b.get(row * pitch).conjugate_if(conjugate_b));
                    let sum = fast_sum(
                        columns.len(),
                        start,
                        #[inline(always)]
                        |n, sum| {
                            // SAFETY: n is below the count, and the lists' columns are rows of x.
                            let (value, known) = unsafe {
                                let value = match PACKED {
                                    true => values.address().add(n).read_unaligned(),
                                    false => values.get(places.address().add(n).read() as usize),
                                };
                                (
                                    value,
                                    x.address()
                                        .add(columns.address().add(n).read() as usize * stride)
                                        .read_unaligned(),
                                )
                            };
                            (-value.conjugate_if(conjugate_a)).mul_add(known, sum)
                        },
                    );
                    x.set(
                        row * stride,
                        this.divisor(at, PACKED, diagonal, conjugate_a).divide(sum),
                    );
                }
            }
        })
    }

    /// Solves in place, in a row-major matrix of `WIDTH` columns.
    fn panel<const WIDTH: usize>(self, mut rows: Rows, x: Dense) {
        vectorized!(wide: [T; WIDTH], |isa| {
            let (this, Reduced { diagonal, conjugate_a, conjugate_b, packed, .. }) =
                (self, *self.system);
            let x = x.values.typed::<T>();
            while let Some(places) = rows.next_task() {
                for at in places {
                    let own = this.rows.get(at) as usize * WIDTH;
                    let mut sums = x.load::<WIDTH>(own);
                    for sum in &mut sums {
                        *sum = this.alpha.times(sum.conjugate_if(conjugate_b));
                    }
                    for k in this.entries(at) {
                        let value =
                            this.values.get(if packed { k } else { this.places.get(k) as usize });
                        let (factor, known) = (
                            -value.conjugate_if(conjugate_a),
                            x.load::<WIDTH>(this.columns.get(k) as usize * WIDTH),
                        );
                        isa.add_products(&mut sums, &known, &Splat(factor));
                    }
                    match this.divisor(at, packed, diagonal, conjugate_a) {
                        Divisor::Inverse(inverse) => {
                            for sum in &mut sums {
                                *sum = sum.times(inverse);
                            }
                            x.store(own, sums);
                        }
                        other => {
                            x.store(own, sums);
                            (own..own + WIDTH).for_each(|k| x.set(k, other.divide(x.get(k))));
                        }
                    }
                }
            }
        })
    }

    #[inline(always)]
    fn entries(&self, at: usize) -> Range<usize> {
        let [start, end] = self.offsets.load(at);
        start as usize..end as usize
    }

    /// For the row at this place. Reports a zero.
    #[inline(always)]
    fn divisor(&self, at: usize, packed: bool, diagonal: Diagonal, conjugate: bool) -> Divisor<T> {
        let k = self.columns.len() + at;
        let entry = match (diagonal, packed) {
            (Diagonal::Unit, _) => return Divisor::Unit,
            (_, true) => match self.values.get(k + self.rows.len()) {
                inverse if inverse != T::ZERO => {
                    return Divisor::Inverse(inverse.conjugate_if(conjugate));
                }
                _ => self.values.get(k),
            },
            (_, false) => {
                usize::try_from(self.places.get(k)).map_or(T::ZERO, |k| self.values.get(k))
            }
        };
        let divisor = Divisor::new(entry.conjugate_if(conjugate));
        if divisor.is_zero() {
            self.pivot.report(self.rows.get(at) as usize);
        }
        divisor
    }
}
