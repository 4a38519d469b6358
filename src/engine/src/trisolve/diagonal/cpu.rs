use crate::runtime::cpu::parallel;
use crate::schedule::Sweep;
use crate::schedule::cpu::{Pivot, SplitPattern};
use crate::trisolve::divisor::Divisor;
use crate::trisolve::plan::Reduced;
use crate::{Base, Diagonal, Field, Result, Value};

pub fn divide(sweep: &Sweep, s: Reduced, absolute: bool) -> Result {
    let pattern = SplitPattern::new(s.a.blocks, sweep.schedule.split());
    let sources = sweep.schedule.sources().map(|sources| sources.indices(Base::Zero));
    with_field!(s.alpha.ty(), T => Pivot::record(sweep, Diagonal::Stored, |pivot| {
        let [values, b, x] = [s.a.blocks.values, s.b.values, s.x.values].map(|it| it.typed::<T>());
        let alpha = s.alpha.get::<T>().conjugate_if(s.conjugate_alpha);
        // SAFETY: each item writes its own row, and B is X or apart from it.
        unsafe { parallel::disjoint() }.for_each(s.x.m, 4 + s.x.n, |i| {
            let entries = pattern.diagonal_run(i).map(|k| sources.map_or(k, |it| it.get(k)));
            let d = entries.fold(T::ZERO, |sum, k| sum + values.get(k)).conjugate_if(s.conjugate_a);
            let divisor = Divisor::new(if absolute { <T>::from(Field::magnitude(d)) } else { d });
            if divisor.is_zero() {
                pivot.report(i);
            }
            for j in 0..s.x.n {
                let scaled = alpha.times(b.get(s.b.position(i, j)).conjugate_if(s.conjugate_b));
                x.set(s.x.position(i, j), divisor.divide(scaled));
            }
        })
    }))
}
