use super::plan::{Boost, Rules};
use super::tuning::{LEAST_LANES, LEVEL_LANES, MOST_PASSES, SHORT_THREADS, elimination_lanes};
use crate::kernels::factor;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::schedule::gpu::{Launch, Levels, Signal};
use crate::schedule::{Signals, Sweep};
use crate::trisolve::column;
use crate::{Bsr, Csr, Result, Scalar, Type};

conversions! {
    |boost: Option<Boost<'_>>| -> factor::boost::Boost {
        let unused = Scalar::zero(Type::F64);
        let (tolerance, value) = boost.map_or((unused, unused), |b| (b.tolerance, b.value));
        let (enabled, narrow) = (boost.is_some(), tolerance.ty() == Type::F32);
        argument!(factor::boost::Boost { enabled, narrow, tolerance, value })
    }
}

/// Factorises CSR.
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
    let f = argument!(factor::scalar::Factors { a, pivots, entries, boost });
    let signal = Signal::Values(column(signals.rows));
    let launch = Launch { signal, ahead: 0, ..Launch::counted(sweep, signals, wave) };

    if longest > MOST_PASSES * wave {
        let ((bundles, n, order), threads) = (levels.bundles(), if lu { 2 * BLOCK } else { BLOCK });
        let p = if 2 * longest * threads < i32::MAX as usize { Type::I32 } else { Type::I64 };
        let tickets = bundles * wave / (threads / wave);
        return Launch { threads, ..launch }.run_tickets(
            stream,
            tickets,
            |s| kernel!(factor::ragged::factor_ragged[i, j, n, p, t, lu, threads](s, order, f)),
        );
    }
    // Where levels are narrow there are lanes to spare, and a wave is best kept to one level.
    let spare = stream.device.processors * LEVEL_LANES * levels.depth / a.m.max(1);
    let lanes = longest.max(spare).clamp(LEAST_LANES, wave).next_power_of_two();
    let (passes, threads) = (longest.div_ceil(lanes).max(1), SHORT_THREADS);
    Launch { lanes, threads, ..launch }.run(
        stream,
        |s| kernel!(factor::short::factor_short[i, j, t, lu, lanes, passes, threads](s, f)),
    )
}

pub fn ilu0(stream: &Stream, sweep: &Sweep, a: Bsr, rules: Rules, signals: Signals) -> Result {
    factorise(stream, sweep, a, (true, rules), signals)
}

pub fn ic0(stream: &Stream, sweep: &Sweep, a: Bsr, scalar: bool, signals: Signals) -> Result {
    factorise(stream, sweep, a, (false, Rules { scalar, boost: None }), signals)
}

fn factorise(
    stream: &Stream,
    sweep: &Sweep,
    a: Bsr,
    how: (bool, Rules),
    signals: Signals,
) -> Result {
    let (lu, Rules { scalar, boost }) = how;
    if scalar {
        return in_scalars(stream, sweep, a.blocks, (lu, boost), signals);
    }
    let ([i, j, t], size, longest) =
        (types(a.blocks), a.shape.height, sweep.schedule.statistics.longest);
    let lanes = elimination_lanes(stream.device, a.blocks, longest, a.shape.area());
    Launch::counted(sweep, signals, lanes).run(stream, |s| match lu {
        true => kernel!(factor::ilu0[i, j, t, size, lanes](s, a, boost)),
        false => kernel!(factor::ic0[i, j, t, size, lanes](s, a)),
    })
}

fn types(a: Csr) -> [Type; 3] {
    [a.offsets.ty(), a.columns.ty(), a.values.ty()]
}
