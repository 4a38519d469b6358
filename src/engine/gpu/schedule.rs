use super::{Argument, BLOCK, Kernel, Stream, Words};
use crate::ops::primitives::{self, Sorter};
use crate::ops::schedule::{RowOrder, Signals, Split, Survey, Sweep};
use crate::{Array, Buffer, Context, Csr, Diagonal, Result, Transfer, Type};

/// As many as can be resident. Each takes tickets until none are left.
const BLOCKS_PER_PROCESSOR: usize = 2048 / BLOCK;

impl Argument for Split<'_> {
    fn pack(&self, words: &mut Words) {
        (self.upper, self.edges, self.diagonals).pack(words);
    }
}

/// Launches a kernel whose last argument is N zeroed words, and reads them back.
fn gather_figures<const N: usize>(
    stream: &Stream,
    kernel: Kernel,
    blocks: usize,
    arguments: impl Argument,
) -> Result<[usize; N]> {
    let mut figures = [0i64; N];
    stream.with_partials(Type::I64, N, |words| {
        stream.fill_bytes(words, 0)?;
        stream.launch(kernel, blocks, BLOCK, (arguments, words))?;
        stream.copy(words, Array::of(&mut figures), Transfer::ToHost)
    })?;
    Ok(figures.map(|figure| figure as usize))
}

fn ticket_blocks(stream: &Stream, threads: usize) -> usize {
    threads.div_ceil(BLOCK).min(stream.device.processors * BLOCKS_PER_PROCESSOR)
}

pub fn survey(stream: &Stream, a: Csr, split: Split) -> Result<Survey> {
    let kernel = kernel!(schedule::prepare::survey[a.offsets.ty(), a.columns.ty()]);
    let blocks = Stream::reduction_blocks(8 * a.m + a.nnz());
    let [broken, descents, wide, entries, longest, rows_from_missing] =
        gather_figures(stream, kernel, blocks, (a, split))?;
    Ok(Survey {
        broken: broken != 0,
        unsorted: descents != 0,
        wide: wide != 0,
        entries,
        longest,
        first_missing: (rows_from_missing > 0).then(|| a.m - rows_from_missing),
    })
}

/// The rows by level: a row's level is one more than the highest among those that it depends on.
#[derive(Debug)]
pub struct Levels {
    rows: Buffer,
    /// The level of each of `rows`.
    levels: Buffer,
}

impl Levels {
    pub fn new(ctx: &Context, stream: &Stream, a: Csr, split: Split) -> Result<Self> {
        let (m, index) = (a.m, a.columns.ty());
        let (rows, levels) = (ctx.allocate(index, m)?, ctx.allocate(index, m)?);
        stream.fill_bytes(levels.array(), 0xff)?;
        let kernel = kernel!(schedule::prepare::find_levels[a.offsets.ty(), index]);
        let [_tickets, deepest] =
            gather_figures(stream, kernel, ticket_blocks(stream, m), (a, split, levels.array()))?;

        primitives::sequence(ctx, rows.array(), 0, 1)?;
        let memory = ctx.temporary_for(|space| Sorter::plan(space, m, index, index))?;
        let sorter = Sorter::plan(&mut memory.workspace(), m, index, index);
        sorter.sort(ctx, levels.array(), rows.array(), deepest)?;
        Ok(Self { rows, levels })
    }
}

/// How the rows of a sweep learn that others are done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// By `Schedule::finish` and `wait_for`.
    Count,
    /// By `send` and `receive`, which carry one value.
    Value,
}

/// One launch of a kernel that calls `each_row`.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub sweep: &'a Sweep,
    pub signals: Signals<'a>,
    pub signal: Signal,
    /// Whether a missing diagonal entry is a zero pivot.
    pub diagonal: Diagonal,
    /// The lanes of a group, as the kernel tells `each_row`.
    pub lanes: usize,
    /// The groups that work on each row, independently of one another.
    pub parts: usize,
}

impl Launch<'_> {
    /// Resets the signals and the pivot, then launches a `KERNEL(BLOCK)` that takes a `Schedule`
    /// and then `arguments`. A graph may capture it.
    pub fn run(self, stream: &Stream, kernel: Kernel, arguments: impl Argument) -> Result {
        let Self { sweep, signals: Signals { counters, rows }, .. } = self;
        let RowOrder::Levels(order) = &sweep.schedule.order else {
            unreachable!("a schedule is found only by its own back end")
        };
        let m = order.rows.array().len();
        let (words, word) = match self.signal {
            Signal::Count => (rows.cast(Type::I32).first(m), 0i64),
            Signal::Value => (rows.cast(Type::I32), -1),
        };
        let pivot = (sweep.pivot(), sweep.structural_pivot(self.diagonal));
        let reset = kernel!(schedule::prepare::reset[Type::I32]);
        stream.for_each(reset, words.len().max(1), (words.len(), words, word, counters, pivot))?;

        let schedule = (
            (sweep.schedule.split(), sweep.schedule.sources()),
            (m, self.parts, order.rows.array(), order.levels.array()),
            (counters, rows, sweep.pivot()),
        );
        let blocks = ticket_blocks(stream, m.saturating_mul(self.parts * self.lanes));
        stream.launch(kernel, blocks, BLOCK, (schedule, arguments))
    }
}
