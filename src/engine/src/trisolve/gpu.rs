use super::Reduced;
use crate::runtime::gpu::{Argument, BLOCK, Stream, Words};
use crate::schedule::gpu::{Launch, Levels, Signal};
use crate::schedule::{Signals, Sweep};
use crate::{Array, Csr, Dense, Diagonal, Order, Result, Type, schedule};

/// The right-hand sides that a block of `solve_bundles` takes.
const MOST_COLUMNS: usize = 8;
/// With a row of more dependencies than this, at least `SHARES` lanes share each sum.
const LONG_ROW: usize = 256;
const SHARES: usize = 8;
/// The rows of a block get this many lanes before the right-hand sides get the rest.
const LEAST_ROWS: usize = 4;

impl Argument for Reduced<'_> {
    fn pack(&self, words: &mut Words) {
        (self.a, self.alpha, self.b, self.x, self.diagonal == Diagonal::Unit).pack(words);
        (self.conjugate_a, self.conjugate_alpha, self.conjugate_b, self.duplicates).pack(words);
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
        stream.old_for_each(old_kernel!(trisolve::bundled::reorder[x.values.ty()]), x.m, (from, to))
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
    let ([i, j, t], order) = (types(system.a.blocks), Levels::of(sweep).bundles());
    let columns = sent.n.min(MOST_COLUMNS).next_power_of_two();
    let team = columns * stream.device.wave;
    let threads = if columns == 1 { BLOCK } else { team };
    let kernel =
        old_kernel!(trisolve::bundled::solve_bundles[i, j, order.ty(), t, columns, threads]);
    let tickets = (order.count() * sent.n.div_ceil(columns)).div_ceil(threads / team);
    let (upper, sources) = (sweep.schedule.split().upper, sweep.schedule.sources());
    let arguments = (order, upper, signals.counters, sweep.pivot(), sources, system, sent);
    stream.old_launch(
        kernel,
        schedule::gpu::ticket_blocks(stream, tickets, threads),
        threads,
        arguments,
    )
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
    let (wave, longest) = (stream.device.wave, sweep.schedule.survey.longest);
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
    let kernel = old_kernel!(trisolve::solve_matrix[i, j, t, shares, rows, columns, in_place]);
    launch.run(stream, kernel, system)
}

pub fn set_diagonal(stream: &Stream, sweep: &Sweep, a: Csr, from: Array) -> Result {
    let ([i, j, t], schedule) = (types(a), &sweep.schedule);
    let arguments = (a, from, schedule.split().diagonals, schedule.sources());
    stream.old_for_each(old_kernel!(trisolve::set_diagonal[i, j, t]), a.m, arguments)
}

fn types(a: Csr) -> [Type; 3] {
    [a.offsets.ty(), a.columns.ty(), a.values.ty()]
}
