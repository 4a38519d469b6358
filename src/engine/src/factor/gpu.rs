use super::{Boost, Rules};
use crate::runtime::gpu::{self, Argument, BLOCK, Stream, Words};
use crate::schedule::gpu::{Launch, Levels, Signal};
use crate::schedule::{Signals, Sweep};
use crate::trisolve::column;
use crate::{Bsr, Csr, Result, Scalar, Type};

const LEAST_LANES: usize = 4;
/// A matrix is ragged if one side of a row has more entries than this many waves have lanes.
const MOST_PASSES: usize = 2;
/// The lanes of each processor that one level may take, while others load the next ones.
const LEVEL_LANES: usize = 64;
const SHORT_THREADS: usize = 128;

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

fn in_blocks<'a>(stream: &Stream, sweep: &'a Sweep, a: Bsr, signals: Signals<'a>) -> Launch<'a> {
    let lanes = lanes_for(stream, a.blocks, sweep.schedule.statistics.longest, a.shape.area());
    Launch::counted(sweep, signals, lanes)
}

/// Factorises CSR. `lu` and the rest are the `Factors` of `kernels/factor/scalar.hip`.
fn in_scalars(
    stream: &Stream,
    sweep: &Sweep,
    a: Csr,
    (lu, boost): (bool, Option<Boost>),
    signals: Signals,
) -> Result {
    let ([i, j, t], statistics, levels) = (types(a), sweep.schedule.statistics, Levels::of(sweep));
    let (wave, longest) =
        (stream.device.wave, if lu { statistics.widest } else { statistics.longest });
    let (pivots, entries) = (signals.rows.first(a.m), signals.rows.slice(a.m..a.m + a.nnz()));
    let factors = (a, pivots, entries, boost);
    let signal = Signal::Values(column(signals.rows));
    let launch = Launch { signal, ahead: 0, ..Launch::counted(sweep, signals, wave) };

    if longest > MOST_PASSES * wave {
        let ((bundles, n, order), threads) = (levels.bundles(), if lu { 2 * BLOCK } else { BLOCK });
        let count = if 2 * longest * threads < i32::MAX as usize { Type::I32 } else { Type::I64 };
        let kernel = old_kernel!(factor::ragged::factor_ragged[i, j, n, count, t, lu, threads]);
        let tickets = bundles * wave / (threads / wave);
        return Launch { threads, ..launch }
            .run_tickets(stream, tickets, |s| gpu::Launch::new(kernel, &(s, order, factors)));
    }
    // Where levels are narrow there are lanes to spare, and a wave is best kept to one level.
    let spare = stream.device.processors * LEVEL_LANES * levels.depth / a.m.max(1);
    let lanes = longest.max(spare).clamp(LEAST_LANES, wave).next_power_of_two();
    let (passes, threads) = (longest.div_ceil(lanes).max(1), SHORT_THREADS);
    let kernel = old_kernel!(factor::short::factor_short[i, j, t, lu, lanes, passes, threads]);
    Launch { lanes, threads, ..launch }.run(stream, |s| gpu::Launch::new(kernel, &(s, factors)))
}

pub fn ilu0(stream: &Stream, sweep: &Sweep, a: Bsr, rules: Rules, signals: Signals) -> Result {
    let (Rules { scalar, boost }, [i, j, t]) = (rules, types(a.blocks));
    let launch = in_blocks(stream, sweep, a, signals);
    if !scalar {
        let kernel = old_kernel!(factor::ilu0[i, j, t, a.shape.height, launch.lanes]);
        return launch.run(stream, |s| gpu::Launch::new(kernel, &(s, (a, boost))));
    }
    in_scalars(stream, sweep, a.blocks, (true, boost), signals)
}

pub fn ic0(stream: &Stream, sweep: &Sweep, a: Bsr, scalar: bool, signals: Signals) -> Result {
    if scalar {
        return in_scalars(stream, sweep, a.blocks, (false, None), signals);
    }
    let (launch, [i, j, t]) = (in_blocks(stream, sweep, a, signals), types(a.blocks));
    launch.run(stream, |s| {
        gpu::Launch::new(old_kernel!(factor::ic0[i, j, t, a.shape.height, launch.lanes]), &(s, a))
    })
}

pub fn types(a: Csr) -> [Type; 3] {
    [a.offsets.ty(), a.columns.ty(), a.values.ty()]
}
