use std::ops::RangeInclusive;

use super::{Errands, RowOrder, Signals, Split, Survey, Sweep};
use crate::primitives::Sorter;
use crate::runtime::gpu::{Argument, BLOCK, Kernel, Stream, Words};
use crate::{
    Array, Base, Buffer, Context, Csr, Dense, Diagonal, Order, Result, Transfer, Type, Workspace,
    primitives,
};

/// As many as can be resident. Each block takes tickets until none are left.
const THREADS_PER_PROCESSOR: usize = 2048;
/// The keys that the rows of one level can have, as in `kernels/schedule/bundles.hip`.
const CLASSES: usize = 8;
/// In the search for levels, a row weighs as much as 2 to the power of this many entries.
const ROW_WEIGHT_BITS: usize = 6;
/// A wave follows chains of rows to their ends if that is their mean length, no row has more than
/// `FOLLOWED_DEPENDENCIES`, and there are many more rows than threads.
const FOLLOWED_LENGTHS: RangeInclusive<usize> = 64..=512;
const FOLLOWED_DEPENDENCIES: usize = 4;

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
        stream.old_launch(kernel, blocks, BLOCK, (arguments, words))?;
        stream.copy(words, Array::of(&mut figures), Transfer::ToHost)
    })?;
    Ok(figures.map(|figure| figure as usize))
}

/// The blocks of `threads` for a kernel that draws this many tickets.
pub fn ticket_blocks(stream: &Stream, tickets: usize, threads: usize) -> usize {
    tickets.min(stream.device.processors * THREADS_PER_PROCESSOR / threads)
}

pub fn same_pattern(stream: &Stream, a: Csr, b: Csr, entries: usize) -> Result<bool> {
    let kernel = old_kernel!(schedule::prepare::compare[a.offsets.ty(), a.columns.ty()]);
    let blocks = Stream::reduction_blocks(a.m + entries);
    gather_figures(stream, kernel, blocks, (a, b, entries)).map(|[differs]| differs == 0)
}

pub fn survey(stream: &Stream, a: Csr, split: Split) -> Result<Survey> {
    survey_with(stream, a, split, Errands::default())
}

pub fn survey_with(stream: &Stream, a: Csr, split: Split, errands: Errands) -> Result<Survey> {
    let kernel = old_kernel!(schedule::prepare::survey[a.offsets.ty(), a.columns.ty()]);
    let blocks = Stream::reduction_blocks(8 * a.m + a.nnz());
    let errands = (errands.rows, errands.offsets, errands.columns);
    let [
        broken,
        descents,
        repeats,
        shuffled,
        wide,
        entries,
        longest,
        widest,
        chained,
        rows_from_missing,
    ] = gather_figures(stream, kernel, blocks, (a, split, errands))?;
    Ok(Survey {
        broken: broken != 0,
        unsorted: descents != 0,
        duplicates: repeats != 0,
        shuffled: shuffled != 0,
        wide: wide != 0,
        entries,
        longest,
        widest,
        chained,
        first_missing: (rows_from_missing > 0).then(|| a.m - rows_from_missing),
    })
}

/// The rows by level: a row's level is one more than the highest among those that it depends on.
#[derive(Debug)]
pub struct Levels {
    layout: Layout,
    memory: Buffer,
    bundles: Buffer,
    /// The number of levels.
    pub depth: usize,
}

/// The sizes and types of the [`Arrays`].
#[derive(Clone, Copy, Debug)]
struct Layout {
    m: usize,
    /// How many ranges the search for levels cuts the rows into.
    ranges: usize,
    index: Type,
    /// Holds offsets, indices and keys.
    number: Type,
}

/// What is known of each row, in the order of levels.
struct Arrays<'a> {
    rows: Array<'a>,
    levels: Array<'a>,
    keys: Array<'a>,
    /// How many bundles start before each row.
    before: Array<'a>,
    tasks: Array<'a>,
    /// An allocation costs as much as a small analysis. So what is needed only until the tasks are
    /// written stands in their place.
    scratch: Workspace<'a>,
}

impl Layout {
    fn plan<'a>(self, space: &mut Workspace<'a>) -> Arrays<'a> {
        let Self { m, index, number, .. } = self;
        let (rows, levels) = (space.take(index, m), space.take(index, m));
        let (keys, before) = (space.take(number, m), space.take(number, m + 1));
        let (scratch, bytes) = (*space, Workspace::measure(|space| self.plan_scratch(space)));
        let tasks = space.take(number, bytes.div_ceil(number.size()).max(4 * m));
        Arrays { rows, levels, keys, before, tasks, scratch }
    }

    /// The edges of the ranges, and room to sort.
    fn plan_scratch<'a>(self, space: &mut Workspace<'a>) -> (Array<'a>, Sorter<'a>) {
        let edges = space.take(self.index, self.ranges + 1);
        (edges, Sorter::plan(space, self.m, self.number, self.index))
    }
}

/// As in `kernels/schedule/bundles.hip`.
#[derive(Clone, Copy)]
pub struct Bundles<'a> {
    bundles: Array<'a>,
    tasks: Array<'a>,
}

impl Bundles<'_> {
    pub fn count(&self) -> usize {
        self.bundles.len() / 4
    }

    /// The kernels' `N`.
    pub fn ty(&self) -> Type {
        self.bundles.ty()
    }
}

impl Argument for Bundles<'_> {
    fn pack(&self, words: &mut Words) {
        (self.count(), self.bundles, self.tasks).pack(words);
    }
}

impl Levels {
    pub fn new(
        ctx: &Context,
        stream: &Stream,
        a: Csr,
        split: Split,
        survey: Survey,
    ) -> Result<Self> {
        let (m, offset, index) = (a.m, a.offsets.ty(), a.columns.ty());
        let fits = offset == index && m * CLASSES < i32::MAX as usize;
        let number = if fits { index } else { Type::I64 };
        let wave = stream.device.wave;
        let shift = ROW_WEIGHT_BITS + wave.ilog2() as usize;
        let count = (survey.entries + (m << ROW_WEIGHT_BITS)).div_ceil(1 << shift);
        let layout = Layout { m, ranges: count, index, number };
        let memory = ctx.allocate(Type::U8, Workspace::measure(|space| layout.plan(space)))?;
        let Arrays { rows, levels, keys, before, tasks, mut scratch } =
            layout.plan(&mut memory.workspace());
        let (edges, sorter) = layout.plan_scratch(&mut scratch);

        let ranges = (shift, count, edges);
        let kernel = old_kernel!(schedule::levels::cut[offset, index]);
        stream.old_for_each(kernel, m + 1, (a, split.upper, ranges, levels))?;
        let follow = FOLLOWED_LENGTHS.contains(&(m / (m - survey.chained).max(1)))
            && survey.longest <= FOLLOWED_DEPENDENCIES
            && m > 2 * stream.device.processors * THREADS_PER_PROCESSOR;
        let kernel = old_kernel!(schedule::levels::find_levels[offset, index, follow]);
        let blocks = ticket_blocks(stream, (count * wave).div_ceil(BLOCK), BLOCK);
        let [_tickets, deepest] =
            gather_figures(stream, kernel, blocks, (a, split, ranges, levels))?;
        let depth = deepest + 1;

        let kernel = old_kernel!(schedule::bundles::classify[offset, index, number]);
        stream.old_for_each(kernel, m, (a, split, levels, keys, rows))?;
        sorter.sort(ctx, keys, rows, depth * CLASSES - 1)?;
        stream.old_for_each(
            old_kernel!(schedule::bundles::mark_bundles[number]),
            m,
            (m, keys, before),
        )?;
        let count = primitives::counts_to_offsets_and_total(ctx, before, Base::Zero)?;
        let bundles = ctx.allocate(number, 4 * count)?;
        let out = Bundles { bundles: bundles.array(), tasks };
        let kernel = old_kernel!(schedule::bundles::fill_bundles[offset, index, number]);
        stream.old_for_each(kernel, m, (a, split, keys, rows, before, levels, out))?;
        Ok(Self { layout, memory, bundles, depth })
    }

    pub fn of(sweep: &Sweep) -> &Self {
        let RowOrder::Levels(levels) = &sweep.schedule.order else {
            unreachable!("a schedule is found only by its own back end")
        };
        levels
    }

    fn arrays(&self) -> Arrays<'_> {
        self.layout.plan(&mut self.memory.workspace())
    }

    pub fn bundles(&self) -> Bundles<'_> {
        Bundles { bundles: self.bundles.array(), tasks: self.arrays().tasks }
    }
}

/// What the rows of a sweep signal to one another.
#[derive(Clone, Copy)]
pub enum Signal<'a> {
    /// That they are done, by `Schedule::finish` and `wait_for`.
    Count,
    /// These numbers, by `send` and `receive`.
    Values(Dense<'a>),
}

/// Resets the tickets, the signals and the pivot. A missing entry of a stored `diagonal` is a zero
/// pivot.
pub fn reset(
    stream: &Stream,
    sweep: &Sweep,
    diagonal: Diagonal,
    signals: Signals,
    signal: Signal,
) -> Result {
    let (words, word, [lines, count, stride]) = match signal {
        Signal::Count => (signals.rows.cast(Type::I32), 0i64, [1, Levels::of(sweep).layout.m, 0]),
        Signal::Values(x) => {
            let ty = x.values.ty();
            let word = if ty.real().size() == 4 { Type::I32 } else { Type::I64 };
            let (lines, len) = if x.order == Order::ColumnMajor { (x.n, x.m) } else { (x.m, x.n) };
            let (lines, len) = if len == x.ld { (1, lines * len) } else { (lines, len) };
            let parts = ty.size() / word.size();
            (x.values.cast(word), -1, [lines, len * parts, x.ld * parts])
        }
    };
    let pivot = (sweep.pivot(), sweep.structural_pivot(diagonal));
    let arguments = (lines, count, stride, words, word, signals.counters, pivot);
    let kernel = old_kernel!(schedule::prepare::reset[words.ty()]);
    stream.old_for_each(kernel, (lines * count / 4).max(1), arguments)
}

/// One launch of a kernel that calls `each_row`.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub sweep: &'a Sweep,
    pub signals: Signals<'a>,
    pub signal: Signal<'a>,
    /// Whether a missing diagonal entry is a zero pivot.
    pub diagonal: Diagonal,
    /// The lanes of a group and the threads of a block, as the kernel tells `each_row`.
    pub lanes: usize,
    pub threads: usize,
    /// The groups that work on each row, independently of one another.
    pub parts: usize,
    /// How many levels ahead of those that are done a block may start, or zero for any number.
    pub ahead: usize,
}

impl<'a> Launch<'a> {
    /// For a `KERNEL(BLOCK)` whose rows count their parts.
    pub fn counted(sweep: &'a Sweep, signals: Signals<'a>, lanes: usize) -> Self {
        let (signal, diagonal) = (Signal::Count, Diagonal::Stored);
        Self { sweep, signals, signal, diagonal, lanes, threads: BLOCK, parts: 1, ahead: 8 }
    }

    /// Calls [`reset`], then launches a kernel that takes a `Schedule` and then `arguments`. A
    /// graph may capture it.
    pub fn run(self, stream: &Stream, kernel: Kernel, arguments: impl Argument) -> Result {
        let items = Levels::of(self.sweep).layout.m.saturating_mul(self.parts * self.lanes);
        self.run_tickets(stream, kernel, items.div_ceil(self.threads), arguments)
    }

    /// [`Self::run`] for a kernel that gives out its own tickets.
    pub fn run_tickets(
        self,
        stream: &Stream,
        kernel: Kernel,
        tickets: usize,
        arguments: impl Argument,
    ) -> Result {
        let Self { sweep, signals, threads, .. } = self;
        reset(stream, sweep, self.diagonal, signals, self.signal)?;
        let Arrays { rows, levels, .. } = Levels::of(sweep).arrays();
        let schedule = (
            (sweep.schedule.split(), sweep.schedule.sources()),
            (rows.len(), self.parts, self.ahead, rows, levels),
            (signals.counters, signals.rows, sweep.pivot()),
        );
        stream.old_launch(
            kernel,
            ticket_blocks(stream, tickets, threads),
            threads,
            (schedule, arguments),
        )
    }
}
