use super::schedule::{Launch, Signal};
use super::{Argument, Stream, Words};
use crate::ops::factor::{Boost, Rules};
use crate::ops::schedule::{Signals, Sweep};
use crate::{Bsr, Csr, Diagonal, Result, Scalar, Type};

const LEAST_LANES: usize = 4;

impl Argument for Option<Boost<'_>> {
    fn pack(&self, words: &mut Words) {
        let unused = Scalar::zero(Type::F64);
        let (tolerance, value) = self.map_or((unused, unused), |b| (b.tolerance, b.value));
        (self.is_some(), tolerance.ty() == Type::F32, tolerance, value).pack(words);
    }
}

/// The lanes for each row: one for each number on one side of the diagonal, as far as a wave goes.
/// `longest` is the most blocks that any row has below it.
pub fn lanes_for(stream: &Stream, a: Csr, longest: usize, area: usize) -> usize {
    let blocks = longest.max(a.nnz() / a.m.max(1) / 2).max(1);
    blocks.saturating_mul(area).clamp(LEAST_LANES, stream.device.wave).next_power_of_two()
}

fn launch<'a>(stream: &Stream, sweep: &'a Sweep, a: Bsr, signals: Signals<'a>) -> Launch<'a> {
    let lanes = lanes_for(stream, a.blocks, sweep.schedule.survey.longest, a.shape.area());
    Launch { sweep, signals, signal: Signal::Count, diagonal: Diagonal::Stored, lanes, parts: 1 }
}

pub fn ilu0(stream: &Stream, sweep: &Sweep, a: Bsr, rules: Rules, signals: Signals) -> Result {
    let Rules { scalar, divisors_only, boost } = rules;
    let (launch, [i, j, t]) = (launch(stream, sweep, a, signals), types(a.blocks));
    let kernel = kernel!(factor::ilu0[i, j, t, a.shape.height, launch.lanes, scalar]);
    launch.run(stream, kernel, (a, boost, divisors_only))?;
    if divisors_only && boost.is_some() {
        let kernel = kernel!(factor::boost_divisors[i, j, t, launch.lanes]);
        let arguments = (a.blocks, sweep.schedule.split(), boost);
        stream.for_each(kernel, a.blocks.m * launch.lanes, arguments)?;
    }
    Ok(())
}

pub fn ic0(stream: &Stream, sweep: &Sweep, a: Bsr, flipped: bool, signals: Signals) -> Result {
    let (launch, [i, j, t]) = (launch(stream, sweep, a, signals), types(a.blocks));
    launch.run(stream, kernel!(factor::ic0[i, j, t, a.shape.height, launch.lanes]), (a, flipped))
}

pub fn types(a: Csr) -> [Type; 3] {
    [a.offsets.ty(), a.columns.ty(), a.values.ty()]
}
