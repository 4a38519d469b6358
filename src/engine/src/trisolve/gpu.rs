use super::plan::Reduced;
use super::tuning::{LEAST_ROWS, LONG_ROW, MOST_COLUMNS, SHARES};
use crate::kernels::trisolve::system;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::schedule::gpu::{Launch, Levels, Signal};
use crate::schedule::{Signals, Sweep};
use crate::{Array, Csr, Dense, Diagonal, Order, Result, Type, schedule};

conversions! {
    |it: Reduced<'_>| -> system::System {
        let Reduced { a, alpha, b, x, conjugate_a, conjugate_alpha, conjugate_b, duplicates, .. } = it;
        let unit = it.diagonal == Diagonal::Unit;
        argument!(trisolve::system::System {
            a, alpha, b, x, unit, conjugate_a, conjugate_alpha, conjugate_b, duplicates,
        })
    }
}

pub fn solve(stream: &Stream, sweep: &Sweep, system: Reduced, signals: Signals) -> Result {
    let Reduced { a, b, x, .. } = system;
    let in_place = b.values.address() == x.values.address();
    let has_panel = x.m.saturating_mul(x.n) <= signals.rows.len();
    // X can carry its own signals, unless it holds B.
    if a.shape.height > 1 || (in_place && !has_panel) {
        return by_groups(stream, sweep, system, signals, in_place);
    }
    let by_rows = |values| Dense { ld: x.n, order: Order::RowMajor, values, ..x };
    let panel = by_rows(signals.rows);
    if !has_panel || x.n == 1 || x.order == Order::RowMajor {
        return by_values(stream, sweep, system, signals, if in_place { panel } else { x });
    }

    // The order of levels leaps from row to row, so each should be in one piece.
    let reorder = |from: Dense, to: Dense| {
        stream.for_each(x.m, kernel!(trisolve::bundled::reorder[t: x.values.ty()](from, to)))
    };
    let mut system = Reduced { x: panel, ..system };
    if b.order == Order::ColumnMajor && !in_place && x.ld == x.m {
        system.b = by_rows(x.values);
        reorder(b, system.b)?;
    }
    by_values(stream, sweep, system, signals, panel)?;
    reorder(panel, x)
}

/// The rows send one another the solution through `sent`, which may be X.
fn by_values(
    stream: &Stream,
    sweep: &Sweep,
    system: Reduced,
    signals: Signals,
    sent: Dense,
) -> Result {
    schedule::gpu::reset(stream, sweep, system.diagonal, signals, Signal::Values(sent))?;
    let ([i, j, t], (count, n, order)) = (types(system.a.blocks), Levels::of(sweep).bundles());
    let columns = sent.n.min(MOST_COLUMNS).next_power_of_two();
    let team = columns * stream.device.wave;
    let threads = if columns == 1 { BLOCK } else { team };
    let tickets = (count * sent.n.div_ceil(columns)).div_ceil(threads / team);
    let (upper, sources) = (sweep.schedule.split().upper, sweep.schedule.sources());
    let solve = kernel!(trisolve::bundled::solve_bundles[i, j, n, t, columns, threads](
        order, upper, ticket: signals.counters, pivot: sweep.pivot(), sources, system, sent,
    ));
    stream.launch(schedule::gpu::ticket_blocks(stream, tickets, threads), threads, solve)
}

/// A group of lanes takes each block row. In place, rows tell one another that they are done.
fn by_groups(
    stream: &Stream,
    sweep: &Sweep,
    system: Reduced,
    signals: Signals,
    in_place: bool,
) -> Result {
    let ([i, j, t], size) = (types(system.a.blocks), system.a.shape.height);
    let (wave, longest) = (stream.device.wave, sweep.schedule.statistics.longest);
    let lanes_for = |items: usize, most: usize| items.min(most).next_power_of_two();

    let least_shares = if longest > LONG_ROW { SHARES } else { 1 };
    let columns = lanes_for(system.x.n, wave / least_shares / lanes_for(size, LEAST_ROWS));
    let rows = lanes_for(size, wave / least_shares / columns);
    let shares = lanes_for(longest, wave / columns / rows);
    let launch = Launch {
        signal: if in_place { Signal::Count } else { Signal::Values(system.x) },
        diagonal: system.diagonal,
        parts: system.x.n.div_ceil(columns),
        ..Launch::counted(sweep, signals, shares * rows * columns)
    };
    launch.run(
        stream,
        |s| kernel!(trisolve::solve_matrix[i, j, t, shares, rows, columns, in_place](s, system)),
    )
}

pub fn set_diagonal(stream: &Stream, sweep: &Sweep, a: Csr, from: Array) -> Result {
    let ([i, j, t], schedule) = (types(a), &sweep.schedule);
    let (places, sources) = (schedule.split().diagonals, schedule.sources());
    stream.for_each(a.m, kernel!(trisolve::set_diagonal[i, j, t](a, from, places, sources)))
}

fn types(a: Csr) -> [Type; 3] {
    [a.offsets.ty(), a.columns.ty(), a.values.ty()]
}
