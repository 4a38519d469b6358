//! One kernel merges the shortest rows, and sorts out the others: teams hash those of some hundreds
//! of entries, and blocks take the long ones. All the tables are in shared memory, so the workspace
//! only says which row is of which kind.

use super::Operands;
use crate::runtime::gpu::{Argument, BLOCK, Stream, Words};
use crate::{Array, Csr, Result, Scalar, Transfer, Type, Workspace};

/// As in `kernels/spgemm/`.
const TEAM: usize = 32;
const TABLES: usize = 3;
const SMALLEST_TABLE: usize = 128;
const MOST_PRODUCTS: usize = 96;
const COUNTERS: usize = TABLES + 6;

/// The size of a block. Larger ones wait longer at their barriers.
const THREADS: usize = 128;
const SHARED_BYTES: usize = 48 * 1024;
/// For each processor.
const FEW_ROWS: usize = 48;

/// For BSR values: the threads in a block, the lanes for a row, and the most values that a row may
/// have, or 0 for any number.
const BLOCK_SHAPES: [[usize; 3]; 3] = [[128, 32, 256], [128, 128, 1024], [256, 256, 0]];

#[derive(Clone, Copy)]
pub struct Plan<'a> {
    counters: Array<'a>,
    bins: Array<'a>,
    long_rows: Array<'a>,
}

impl<'a> Plan<'a> {
    /// For m rows, of which at most `used` have entries. Only those can be long.
    pub fn new(workspace: &mut Workspace<'a>, m: usize, used: usize, index: Type) -> Self {
        Self {
            counters: workspace.take(Type::I64, COUNTERS),
            bins: workspace.take(Type::U8, m),
            long_rows: workspace.take(index, used),
        }
    }

    /// A plan in which no row has been sorted out yet.
    fn start(stream: &Stream, p: Operands, mut workspace: Workspace<'a>) -> Result<Self> {
        let plan = Self::new(&mut workspace, p.c.blocks.m, p.used_rows, p.c.blocks.columns.ty());
        stream.fill_bytes(plan.counters, 0).map(|()| plan)
    }

    /// Which tables have rows, and whether any rows are long. A captured graph cannot ask, and so
    /// launches every kernel.
    fn kinds(&self, stream: &Stream) -> Result<([bool; TABLES], bool)> {
        let mut found = [1i64; TABLES + 2];
        if !stream.is_capturing()? {
            stream.copy(
                self.counters.first(found.len()),
                Array::of(&mut found),
                Transfer::ToHost,
            )?;
        }
        Ok((std::array::from_fn(|k| found[k] != 0), found[TABLES..] != [0, 0]))
    }
}

impl Argument for Plan<'_> {
    fn pack(&self, words: &mut Words) {
        (self.bins.len(), self.counters, self.bins, self.long_rows.len(), self.long_rows)
            .pack(words);
    }
}

/// The kernels' `Terms`.
impl Argument for Operands<'_> {
    fn pack(&self, words: &mut Words) {
        (self.a.blocks, self.b.blocks, self.d.blocks).pack(words);
    }
}

pub fn count_products(stream: &Stream, a: Csr, b: Csr, _: Workspace) -> Result<usize> {
    let mut parts = vec![0i64; Stream::reduction_blocks(a.nnz())];
    stream.with_partials(Type::I64, parts.len(), |partials| {
        let kernel = old_kernel!(spgemm::survey::count_products[a.offsets.ty(), a.columns.ty()]);
        stream.old_launch(kernel, partials.len(), BLOCK, (a, b, partials))?;
        stream.copy(partials, Array::of(&mut parts), Transfer::ToHost)
    })?;
    Ok(parts.iter().sum::<i64>() as usize)
}

/// Stores each row's length in `counts`.
pub fn count(stream: &Stream, p: Operands, counts: Array, workspace: Workspace) -> Result {
    let c = Csr { offsets: counts, columns: p.c.blocks.columns.first(0), ..p.c.blocks };
    let (i, j, plan) = (counts.ty(), c.columns.ty(), Plan::start(stream, p, workspace)?);
    let kernel = old_kernel!(spgemm::merge::count_merged[i, j, THREADS, lists(p)]);
    stream.old_launch(kernel, blocks(stream, c.m, THREADS, 256), THREADS, (p, counts, plan))?;
    // Launching these for no rows costs less than asking whether there are any, at least with
    // the few blocks that they get where most rows are likely to be merged.
    let kernel = old_kernel!(spgemm::hash::count_hashed[i, j, THREADS]);
    let per_processor = if p.a.blocks.nnz() > lists(p) * c.m { 64 } else { 10 };
    stream.old_launch(
        kernel,
        blocks(stream, c.m, THREADS / TEAM, per_processor),
        THREADS,
        (p, counts, plan),
    )?;
    long_pattern(stream, p, c, plan)
}

/// Stores C's columns if asked, and its values if there are scalars.
pub fn fill(
    stream: &Stream,
    p: Operands,
    columns: bool,
    scalars: Option<[Scalar; 2]>,
    workspace: Workspace,
) -> Result {
    let has_blocks = p.c.shape.area() > 1;
    let (of_entries, of_blocks) = if has_blocks { (None, scalars) } else { (scalars, None) };
    if columns || of_entries.is_some() {
        fill_entries(stream, p, columns, of_entries, workspace)?;
    }
    of_blocks.map_or(Ok(()), |scalars| sum_blocks(stream, p, scalars))
}

fn fill_entries(
    stream: &Stream,
    p: Operands,
    columns: bool,
    scalars: Option<[Scalar; 2]>,
    workspace: Workspace,
) -> Result {
    let (c, sums) = (p.c.blocks, scalars.is_some());
    let [alpha, beta] = scalars.unwrap_or([Scalar::zero(Type::F32); 2]);
    let (i, j, t) = (c.offsets.ty(), c.columns.ty(), alpha.ty());
    let plan = Plan::start(stream, p, workspace)?;
    let arguments = (alpha, beta, p, c, columns, plan);

    let kernel = old_kernel!(spgemm::merge::fill_merged[i, j, t, sums, THREADS, lists(p)]);
    stream.old_launch(kernel, blocks(stream, c.m, THREADS, 256), THREADS, arguments)?;
    let (tables, has_long_rows) = plan.kinds(stream)?;

    if has_long_rows && columns {
        long_pattern(stream, p, c, plan)?;
    }
    if has_long_rows && sums {
        let kernel = old_kernel!(spgemm::survey::count_descents[i, j]);
        let entries = p.b.blocks.nnz().max(p.d.blocks.nnz());
        stream.old_launch(
            kernel,
            blocks(stream, entries, 4 * BLOCK, 8),
            BLOCK,
            (p, plan.counters),
        )?;
        let window = if t.size() + j.size() > 12 { 1024 } else { 2048 };
        let kernel = old_kernel!(spgemm::values::long_values[i, j, t, THREADS, window]);
        let grid = blocks(stream, c.nnz(), SMALLEST_TABLE, 8);
        stream.old_launch(kernel, grid, THREADS, (alpha, beta, p, c, plan))?;
    }
    // A launch lasts as long as its longest row, so a few rows all go to the largest table.
    let are_few = c.m <= FEW_ROWS * stream.device.processors && !stream.is_capturing()?;
    let bins = (1..=TABLES).rev().filter(|bin| tables[bin - 1]);
    for bin in bins.take(if are_few { 1 } else { TABLES }) {
        // For each entry, two slots with their sums and a place in a list, or a share of the dealer.
        let bytes = (SMALLEST_TABLE << (bin - 1)) * (3 * j.size() + 2 * t.size()) + 1024;
        let teams = (SHARED_BYTES / bytes).min(THREADS / TEAM);
        let kernel = old_kernel!(spgemm::hash::fill_hashed[i, j, t, sums, teams * TEAM, bin]);
        let (grid, lowest) = (blocks(stream, c.m, teams, 256), if are_few { 1 } else { bin });
        stream.old_launch(kernel, grid, teams * TEAM, (arguments, lowest))?;
    }
    Ok(())
}

fn long_pattern(stream: &Stream, p: Operands, c: Csr, plan: Plan) -> Result {
    // A smaller bitmap lets more blocks share a processor.
    let bytes = if c.n <= 8 * 16 * 1024 { 16 * 1024 } else { 32 * 1024 };
    let (i, j, hashes) = (c.offsets.ty(), c.columns.ty(), c.n > 8 * bytes);
    let kernel = old_kernel!(spgemm::pattern::long_pattern[i, j, THREADS, bytes, hashes]);
    stream.old_launch(kernel, blocks(stream, c.m, 1, 10), THREADS, (p, c, plan))
}

fn sum_blocks(stream: &Stream, p: Operands, [alpha, beta]: [Scalar; 2]) -> Result {
    ensure!(u32::try_from(p.c.shape.area()).is_ok(), InvalidSize, "a block has over 2³² values");
    let c = p.c.blocks;
    let (i, j, t, mut least) = (c.offsets.ty(), c.columns.ty(), c.values.ty(), 0);
    for [threads, lanes, capacity] in BLOCK_SHAPES {
        let (area, most) = (p.c.shape.area(), if capacity == 0 { usize::MAX } else { capacity });
        if area <= most && c.nnz().min(c.n).saturating_mul(area) > least {
            let kernel = old_kernel!(spgemm::blocks::sum_blocks[i, j, t, threads, lanes, capacity]);
            let grid = blocks(stream, c.m, threads / lanes, 64);
            stream.old_launch(kernel, grid, threads, (alpha, p.a, p.b, beta, p.d, p.c, least))?;
        }
        least = capacity;
    }
    Ok(())
}

/// The most rows of B that a thread merges. More take time and registers on every row, so only where
/// the average row needs them, and has few enough products to be merged.
fn lists(p: Operands) -> usize {
    let [a, b] = [p.a.blocks, p.b.blocks];
    let [in_a, in_b] = [a, b].map(|a| a.nnz().div_ceil(a.m.max(1)));
    let is_narrow = a.offsets.ty().size() + p.c.blocks.values.ty().size() <= 12;
    match in_a {
        8..=16 if is_narrow && in_a * in_b <= MOST_PRODUCTS => {
            (in_a + 1).next_multiple_of(4).min(16)
        }
        _ => 8,
    }
}

/// Enough blocks for the items, up to a number for each processor; the kernels loop.
fn blocks(stream: &Stream, items: usize, per_block: usize, per_processor: usize) -> usize {
    items.div_ceil(per_block).min(stream.device.processors * per_processor)
}
