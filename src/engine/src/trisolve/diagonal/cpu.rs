use crate::runtime::cpu::{cache, parallel};
use crate::schedule::Sweep;
use crate::schedule::cpu::{Pivot, SplitPattern};
use crate::trisolve::divisor::Divisor;
use crate::trisolve::plan::Reduced;
use crate::{Base, Diagonal, Element, Field, Result, Value};

/// How many rows ahead a pivot is asked for. Each has a cache line to itself.
const AHEAD: usize = 32;

pub fn divide(sweep: &Sweep, s: Reduced, absolute: bool) -> Result {
    let pattern = SplitPattern::new(s.a.blocks, sweep.schedule.split());
    let sources = sweep.schedule.sources().map(|sources| sources.indices(Base::Zero));
    with_field!(s.alpha.ty(), T => Pivot::record(sweep, Diagonal::Stored, |pivot| {
        let [values, b, x] = [s.a.blocks.values, s.b.values, s.x.values].map(|it| it.typed::<T>());
        let alpha = s.alpha.get::<T>().conjugate_if(s.conjugate_alpha);
        let source = |k: usize| sources.map_or(k, |it| it.get(k));
        // SAFETY: each task writes its own rows, and B is X or apart from it.
        unsafe { parallel::disjoint() }.for_ranges(s.x.m, 4 + s.x.n, |rows| fused!(T, for i in rows.clone() {
            if let Some(k) = pattern.diagonal((i + AHEAD).min(rows.end - 1)) {
                cache::prefetch(values.address().wrapping_add(source(k)));
            }
            let d = match s.duplicates {
                true => pattern.diagonal_run(i).fold(T::ZERO, |sum, k| sum + values.get(source(k))),
                false => pattern.diagonal(i).map_or(T::ZERO, |k| T::ZERO + values.get(source(k))),
            };
            let d = d.conjugate_if(s.conjugate_a);
            let divisor = Divisor::new(if absolute { <T>::from(Field::magnitude(d)) } else { d });
            if divisor.is_zero() {
                pivot.report(i);
            }
            for j in 0..s.x.n {
                let scaled = alpha.times(b.get(s.b.position(i, j)).conjugate_if(s.conjugate_b));
                x.set(s.x.position(i, j), divisor.divide(scaled));
            }
        }))
    }))
}
