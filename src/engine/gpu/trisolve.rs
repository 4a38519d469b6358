use super::schedule::{Launch, Signal};
use super::{Argument, Stream, Words};
use crate::ops::schedule::{Signals, Sweep};
use crate::ops::trisolve::Reduced;
use crate::{Array, Diagonal, Result};

/// With a row of more dependencies than this, `SHARES` lanes share each sum.
const LONG_ROW: usize = 256;
const SHARES: usize = 8;
/// The rows of a block get this many lanes before the right-hand sides get the rest.
const LEAST_ROWS: usize = 4;

impl Argument for Reduced<'_> {
    fn pack(&self, words: &mut Words) {
        (self.a, self.alpha, self.b, self.x, self.diagonal == Diagonal::Unit).pack(words);
        (self.conjugate_a, self.conjugate_alpha, self.conjugate_b).pack(words);
    }
}

pub fn solve(stream: &Stream, sweep: &Sweep, system: Reduced, signals: Signals) -> Result {
    let (a, size) = (system.a.blocks, system.a.shape.height);
    let (i, j, t) = (a.offsets.ty(), a.columns.ty(), a.values.ty());
    let (wave, longest) = (stream.device.wave, sweep.schedule.survey.longest);
    let lanes_for = |items: usize, most: usize| items.min(most).next_power_of_two();

    let (kernel, signal, lanes, parts) = if system.is_vector() {
        let lanes = lanes_for(longest, wave);
        (kernel!(trisolve::solve_vector[i, j, t, lanes]), Signal::Value, lanes, 1)
    } else {
        let shares = if longest > LONG_ROW { SHARES } else { 1 };
        let columns = lanes_for(system.x.n, wave / shares / lanes_for(size, LEAST_ROWS));
        let rows = lanes_for(size, wave / shares / columns);
        let kernel = kernel!(trisolve::solve_matrix[i, j, t, shares, rows, columns]);
        (kernel, Signal::Count, shares * rows * columns, system.x.n.div_ceil(columns))
    };
    let launch = Launch { sweep, signals, signal, diagonal: system.diagonal, lanes, parts };
    launch.run(stream, kernel, system)
}

pub fn set_diagonal(
    stream: &Stream,
    from: Array,
    places: Array,
    sources: Option<Array>,
    values: Array,
) -> Result {
    let kernel = kernel!(trisolve::set_diagonal[places.ty(), values.ty()]);
    let sources = sources.unwrap_or(Array::empty(places.ty()));
    stream.for_each(kernel, places.len(), (places.len(), from, places, sources, values))
}
