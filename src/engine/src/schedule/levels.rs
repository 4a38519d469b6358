//! The GPU's level sets. One launch finds the levels, and the rows are then sorted by them.

use super::pattern::gpu::read_figures;
use super::plan::{Split, Statistics};
use super::tuning::{
    FOLLOWED_DEPENDENCIES, FOLLOWED_LENGTHS, ROW_WEIGHT_BITS, THREADS_PER_PROCESSOR,
};
use crate::kernels::schedule::bundles::{Bundles, CLASSES};
use crate::primitives::Sorter;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Base, Buffer, Context, Csr, Result, Type, Workspace, primitives};

/// The blocks of `threads` for a kernel that draws this many tickets.
pub fn ticket_blocks(stream: &Stream, tickets: usize, threads: usize) -> usize {
    tickets.min(stream.device.processors * THREADS_PER_PROCESSOR / threads)
}

/// The level of each step: one more than the highest among those that it depends on. It lasts for
/// one call.
pub struct StepLevels {
    m: usize,
    memory: Buffer,
    /// The number of levels.
    pub depth: usize,
}

impl StepLevels {
    /// Blocks.
    pub fn find(
        ctx: &Context,
        stream: &Stream,
        a: Csr,
        split: Split,
        statistics: Statistics,
    ) -> Result<Self> {
        let (m, i, j, wave) = (a.m, a.offsets.ty(), a.columns.ty(), stream.device.wave);
        let shift = ROW_WEIGHT_BITS + wave.ilog2() as usize;
        let count = (statistics.entries + (m << ROW_WEIGHT_BITS)).div_ceil(1 << shift);
        let memory = ctx.temporary(j, m + count + 1)?;
        let (levels, edges) = (memory.array().first(m), memory.array().slice(m..m + count + 1));
        let ranges = argument!(schedule::levels::Ranges { shift, count, edges });
        stream.for_each(
            m + 1,
            kernel!(schedule::levels::cut[i, j](a, upper: split.upper, ranges, levels)),
        )?;
        let follow = FOLLOWED_LENGTHS.contains(&(m / (m - statistics.chained).max(1)))
            && statistics.longest <= FOLLOWED_DEPENDENCIES
            && m > 2 * stream.device.processors * THREADS_PER_PROCESSOR;
        let blocks = ticket_blocks(stream, (count * wave).div_ceil(BLOCK), BLOCK);
        let [_tickets, deepest] = read_figures(
            stream,
            blocks,
            |counters| kernel!(schedule::levels::find_levels[i, j, follow](a, split, ranges, levels, counters)),
        )?;
        Ok(Self { m, memory, depth: deepest + 1 })
    }

    /// For a lower triangle, whose steps are its rows.
    pub fn of(ctx: &Context, known: &Levels) -> Result<Self> {
        let (rows, levels) = known.order();
        let memory = ctx.temporary(levels.ty(), rows.len())?;
        primitives::scatter(ctx, levels, rows, Base::Zero, memory.array())?;
        Ok(Self { m: rows.len(), memory, depth: known.depth })
    }

    pub fn array(&self) -> Array<'_> {
        self.memory.array().first(self.m)
    }
}

/// The rows by level.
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

    fn plan_scratch<'a>(self, space: &mut Workspace<'a>) -> Sorter<'a> {
        Sorter::plan(space, self.m, self.number, self.index)
    }
}

impl Levels {
    pub fn new(
        ctx: &Context,
        stream: &Stream,
        a: Csr,
        split: Split,
        by_step: &StepLevels,
    ) -> Result<Self> {
        let (m, offset, index) = (a.m, a.offsets.ty(), a.columns.ty());
        let fits = offset == index && m * CLASSES < i32::MAX as usize;
        let number = if fits { index } else { Type::I64 };
        let layout = Layout { m, index, number };
        let memory = ctx.allocate(Type::U8, Workspace::measure(|space| layout.plan(space)))?;
        let Arrays { rows, levels, keys, before, tasks, mut scratch } =
            layout.plan(&mut memory.workspace());
        let (sorter, depth) = (layout.plan_scratch(&mut scratch), by_step.depth);

        let (i, j, n) = (offset, index, number);
        stream.for_each(m, kernel!(schedule::bundles::classify[i, j, n](a, split, levels: by_step.array(), keys, rows)))?;
        sorter.sort(ctx, keys, rows, depth * CLASSES - 1)?;
        stream.for_each(m, kernel!(schedule::bundles::mark_bundles[n](m, keys, starts: before)))?;
        let count = primitives::counts_to_offsets_and_total(ctx, before, Base::Zero)?;
        let bundles = ctx.allocate(number, 4 * count)?;
        let out = argument!(schedule::bundles::Bundles { count, bundles: bundles.array(), tasks });
        stream.for_each(m, kernel!(schedule::bundles::fill_bundles[i, j, n](a, split, keys, rows, before, levels, out)))?;
        Ok(Self { layout, memory, bundles, depth })
    }

    fn arrays(&self) -> Arrays<'_> {
        self.layout.plan(&mut self.memory.workspace())
    }

    /// The rows in order, and the level of each of those.
    pub fn order(&self) -> (Array<'_>, Array<'_>) {
        (self.arrays().rows, self.arrays().levels)
    }

    /// The number of bundles, the type of their numbers, and the bundles.
    pub fn bundles(&self) -> (usize, Type, Bundles) {
        let (bundles, tasks) = (self.bundles.array(), self.arrays().tasks);
        let count = bundles.len() / 4;
        (count, bundles.ty(), argument!(schedule::bundles::Bundles { count, bundles, tasks }))
    }
}
