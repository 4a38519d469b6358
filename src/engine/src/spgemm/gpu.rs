//! One kernel merges the shortest rows, and sorts out the others: teams hash those of some hundreds
//! of entries, and blocks take the long ones. All the tables are in shared memory, so the workspace
//! only says which row is of which kind.

use super::plan::Operands;
use super::tuning::{BLOCK_SHAPES, FEW_ROWS, SHARED_BYTES, THREADS, lists};
use crate::kernels::spgemm::bins::{self, SMALLEST_TABLE, TABLES};
use crate::kernels::spgemm::products::{self, TEAM};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Csr, Result, Scalar, Transfer, Type, Workspace};

#[derive(Clone, Copy)]
pub struct Bins<'a> {
    counters: Array<'a>,
    bins: Array<'a>,
    long_rows: Array<'a>,
}

impl<'a> Bins<'a> {
    /// For m rows, of which at most `used` have entries. Only those can be long.
    pub fn new(workspace: &mut Workspace<'a>, m: usize, used: usize, index: Type) -> Self {
        Self {
            counters: workspace.take(Type::I64, size_of::<bins::Counters>() / 8),
            bins: workspace.take(Type::U8, m),
            long_rows: workspace.take(index, used),
        }
    }

    /// Bins into which no row has been sorted out yet.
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

conversions! {
    |it: Bins<'_>| -> bins::Bins {
        let Bins { counters, bins, long_rows } = it;
        argument!(spgemm::bins::Bins { m: bins.len(), counters, bins, capacity: long_rows.len(), long_rows })
    }
    |p: Operands<'_>| -> products::Terms {
        argument!(spgemm::products::Terms { a: p.a.blocks, b: p.b.blocks, d: p.d.blocks })
    }
}

pub fn count_products(stream: &Stream, a: Csr, b: Csr, _: Workspace) -> Result<usize> {
    let mut parts = vec![0i64; Stream::reduction_blocks(a.nnz())];
    stream.with_partials(Type::I64, parts.len(), |partials| {
        let (i, j) = (a.offsets.ty(), a.columns.ty());
        let launch = kernel!(spgemm::totals::count_products[i, j](a, b, parts: partials));
        stream.launch(partials.len(), BLOCK, launch)?;
        stream.copy(partials, Array::of(&mut parts), Transfer::ToHost)
    })?;
    Ok(parts.iter().sum::<i64>() as usize)
}

/// Stores each row's length in `counts`.
pub fn count(stream: &Stream, p: Operands, counts: Array, workspace: Workspace) -> Result {
    let c = Csr { offsets: counts, columns: p.c.blocks.columns.first(0), ..p.c.blocks };
    let (i, j, plan) = (counts.ty(), c.columns.ty(), Bins::start(stream, p, workspace)?);
    let launch = kernel!(spgemm::merge::count_merged[i, j, threads: THREADS, lists: lists(p)](terms: p, counts, plan));
    stream.launch(blocks(stream, c.m, THREADS, 256), THREADS, launch)?;
    // Launching these for no rows costs less than asking whether there are any, at least with
    // the few blocks that they get where most rows are likely to be merged.
    let launch =
        kernel!(spgemm::hash::count_hashed[i, j, threads: THREADS](terms: p, counts, plan));
    let per_processor = if p.a.blocks.nnz() > lists(p) * c.m { 64 } else { 10 };
    stream.launch(blocks(stream, c.m, THREADS / TEAM, per_processor), THREADS, launch)?;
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
    let plan = Bins::start(stream, p, workspace)?;

    let launch = kernel!(spgemm::merge::fill_merged[i, j, t, sums, threads: THREADS, lists: lists(p)](
        given_alpha: alpha, given_beta: beta, terms: p, c, finds: columns, plan
    ));
    stream.launch(blocks(stream, c.m, THREADS, 256), THREADS, launch)?;
    let (tables, has_long_rows) = plan.kinds(stream)?;

    if has_long_rows && columns {
        long_pattern(stream, p, c, plan)?;
    }
    if has_long_rows && sums {
        let launch =
            kernel!(spgemm::totals::count_descents[i, j](terms: p, counters: plan.counters));
        let entries = p.b.blocks.nnz().max(p.d.blocks.nnz());
        stream.launch(blocks(stream, entries, 4 * BLOCK, 8), BLOCK, launch)?;
        let window = if t.size() + j.size() > 12 { 1024 } else { 2048 };
        let launch = kernel!(spgemm::values::long_values[i, j, t, threads: THREADS, window](
            alpha, beta, terms: p, c, plan
        ));
        stream.launch(blocks(stream, c.nnz(), SMALLEST_TABLE, 8), THREADS, launch)?;
    }
    let are_few = c.m <= FEW_ROWS * stream.device.processors && !stream.is_capturing()?;
    let bins = (1..=TABLES).rev().filter(|bin| tables[bin - 1]);
    for bin in bins.take(if are_few { 1 } else { TABLES }) {
        // For each entry, two slots with their sums and a place in a list, or a share of the dealer.
        let bytes = (SMALLEST_TABLE << (bin - 1)) * (3 * j.size() + 2 * t.size()) + 1024;
        let teams = (SHARED_BYTES / bytes).min(THREADS / TEAM);
        let launch = kernel!(spgemm::hash::fill_hashed[i, j, t, sums, threads: teams * TEAM, bin](
            alpha, beta, terms: p, c, finds: columns, plan, lowest: if are_few { 1 } else { bin }
        ));
        stream.launch(blocks(stream, c.m, teams, 256), teams * TEAM, launch)?;
    }
    Ok(())
}

fn long_pattern(stream: &Stream, p: Operands, c: Csr, plan: Bins) -> Result {
    // A smaller bitmap lets more blocks share a processor.
    let bytes = if c.n <= 8 * 16 * 1024 { 16 * 1024 } else { 32 * 1024 };
    let (i, j, hashes) = (c.offsets.ty(), c.columns.ty(), c.n > 8 * bytes);
    let launch = kernel!(spgemm::pattern::long_pattern[i, j, threads: THREADS, bytes, hashes](terms: p, c, plan));
    stream.launch(blocks(stream, c.m, 1, 10), THREADS, launch)
}

fn sum_blocks(stream: &Stream, p: Operands, [alpha, beta]: [Scalar; 2]) -> Result {
    ensure!(u32::try_from(p.c.shape.area()).is_ok(), InvalidSize, "a block has over 2³² values");
    let c = p.c.blocks;
    let (i, j, t, mut least) = (c.offsets.ty(), c.columns.ty(), c.values.ty(), 0);
    for [threads, lanes, capacity] in BLOCK_SHAPES {
        let (area, most) = (p.c.shape.area(), if capacity == 0 { usize::MAX } else { capacity });
        if area <= most && c.nnz().min(c.n).saturating_mul(area) > least {
            let launch = kernel!(spgemm::blocks::sum_blocks[i, j, t, threads, lanes, capacity](
                given_alpha: alpha, a: p.a, b: p.b, given_beta: beta, d: p.d, c: p.c, least
            ));
            stream.launch(blocks(stream, c.m, threads / lanes, 64), threads, launch)?;
        }
        least = capacity;
    }
    Ok(())
}

/// Enough blocks for the items, up to a number for each processor; the kernels loop.
fn blocks(stream: &Stream, items: usize, per_block: usize, per_processor: usize) -> usize {
    items.div_ceil(per_block).min(stream.device.processors * per_processor)
}
