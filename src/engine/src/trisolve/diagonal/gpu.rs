use crate::runtime::gpu::Stream;
use crate::schedule::{NO_PIVOT, Sweep};
use crate::trisolve::plan::Reduced;
use crate::{Result, primitives};

pub fn divide(stream: &Stream, sweep: &Sweep, s: Reduced, absolute: bool) -> Result {
    let (a, schedule, pivot) = (s.a.blocks, &sweep.schedule, sweep.pivot());
    let (diagonals, sources) = (schedule.split().diagonals, schedule.sources());
    let (i, j, t) = (a.offsets.ty(), a.columns.ty(), a.values.ty());
    primitives::gpu::sequence(stream, pivot, NO_PIVOT, 0)?;
    let kernel =
        kernel!(trisolve::diagonal::divide[i, j, t](s, diagonals, sources, absolute, pivot));
    stream.for_each(s.x.m * s.x.n, kernel)
}
