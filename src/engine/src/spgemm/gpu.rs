//! A first kernel puts each row in a bin by its number of products, and the host launches only the
//! kernels of the bins that have rows.
//!
//! | row | method | kernel file |
//! |---|---|---|
//! | a few sorted rows of B, in a matrix where nearly all are so | a thread merges them | `merge` |
//! | up to 256 products | 1 to 32 lanes expand, sort and compress them in registers | `sort` |
//! | more, on up to 512 entries and several on each | 32 lanes fill a hash table | `hash` |
//! | up to 2,048 products otherwise | a block expands, sorts and compresses them | `sort` |
//! | more | a block finds the columns in a bitmap or a table; blocks sum windows of the row | `pattern`, `values` |
//! | over 2,048 entries in A | the whole device expands, sorts and compresses them | `hubs` |
//!
//! All but the last work in shared memory, so the workspace only says which row is of which kind.

mod bins;
mod expansion;
mod hubs;
mod reuse;

pub use self::bins::Bins;
pub use self::reuse::list_terms;
use super::plan::{Census, Known, Operands};
use super::tuning::{self, BLOCK_SHAPES, SHARED_BYTES, THREADS, lists};
use crate::kernels::spgemm::bins::{
    FEW_COLUMNS, FIRST_HASHED, LAST_IN_TEAM, LAST_SORTED, LISTED, SMALLEST_TABLE, UNCOUNTED,
    UNCOUNTED_HEAVY,
};
use crate::kernels::spgemm::products::TEAM;
use crate::primitives;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Csr, Result, Scalar, Type, Workspace};

pub fn count_products(stream: &Stream, a: Csr, b: Csr) -> Result<usize> {
    let mut parts = vec![0i64; Stream::reduction_blocks(a.nnz())];
    stream.with_partials(Type::I64, parts.len(), |partials| {
        let (i, j) = (a.offsets.ty(), a.columns.ty());
        let launch = kernel!(spgemm::totals::count_products[i, j](a, b, parts: partials));
        stream.launch(partials.len(), BLOCK, launch)?;
        stream.read_into(partials, &mut parts)
    })?;
    Ok(parts.iter().sum::<i64>() as usize)
}

/// Stores C's offsets in `counts`, and returns the entries.
pub fn count(
    stream: &Stream,
    p: Operands,
    counts: Array,
    workspace: Workspace,
) -> Result<(usize, Option<Census>)> {
    let c = Csr { offsets: counts, columns: p.c.blocks.columns.first(0), ..p.c.blocks };
    let plan = Bins::of(p, workspace);
    let census = plan.classify(stream, p, c)?;
    let step = Step { stream, p, c, plan, census, finds: true, scalars: None };
    let (i, j, _) = step.types();

    let merges = tuning::merges(&census);
    if merges {
        let launch = kernel!(spgemm::merge::count_merged[i, j, threads: THREADS, lists: lists(p)](terms: p, counts, plan));
        stream.launch(blocks(stream, c.m, THREADS, 256), THREADS, launch)?;
    }
    step.sort_in_teams(merges)?;
    if census.has(LAST_IN_TEAM + 1..=UNCOUNTED_HEAVY) {
        let launch =
            kernel!(spgemm::hash::count_hashed[i, j, threads: THREADS](terms: p, counts, plan));
        stream.launch(blocks(stream, c.m, THREADS / TEAM, 64), THREADS, launch)?;
    }
    let at_once = tuning::are_few(stream, &census);
    census.for_launches(LAST_IN_TEAM + 1..=LAST_SORTED, at_once, |lowest, bin| {
        step.sort_in_blocks(lowest, bin)
    })?;
    let of_hubs = step.sort_hubs()?;
    if of_hubs.is_none() || census.has(UNCOUNTED..=LISTED) {
        step.long_rows()?;
    }
    primitives::gpu::scan(stream, counts, c.base, plan.entries_of_c())?;
    let (census, nnz) = plan.read(stream, true)?;
    Ok((primitives::checked_total(nnz, counts, c.base)?, Some(census.with_hubs(of_hubs))))
}

/// Stores C's columns if asked, and its values if there are scalars.
pub fn fill(
    stream: &Stream,
    p: Operands,
    columns: bool,
    scalars: Option<[Scalar; 2]>,
    workspace: Workspace,
) -> Result {
    if let (Known::Terms(list), Some(scalars), false) = (p.known, scalars, columns)
        && list.fits(p)
    {
        return reuse::sum(stream, p, list, scalars);
    }
    let has_blocks = p.c.shape.area() > 1;
    let (of_entries, of_blocks) = if has_blocks { (None, scalars) } else { (scalars, None) };
    if columns || of_entries.is_some() {
        let (c, plan) = (p.c.blocks, Bins::of(p, workspace));
        let census = match p.known {
            Known::Bins(census) if !stream.is_capturing()? => census,
            _ => plan.classify(stream, p, c)?,
        };
        Step { stream, p, c, plan, census, finds: columns, scalars: of_entries }.fill()?;
    }
    of_blocks.map_or(Ok(()), |scalars| sum_blocks(stream, p, scalars))
}

/// One pass over the rows. While `c` has no entries, it stores their lengths in its offsets.
#[derive(Clone, Copy)]
struct Step<'a> {
    stream: &'a Stream<'a>,
    p: Operands<'a>,
    c: Csr<'a>,
    plan: Bins<'a>,
    census: Census,
    /// Whether C's columns are to be stored, rather than given.
    finds: bool,
    scalars: Option<[Scalar<'a>; 2]>,
}

impl<'a> Step<'a> {
    fn scalars(&self) -> [Scalar<'a>; 2] {
        self.scalars.unwrap_or([Scalar::zero(Type::F32); 2])
    }

    /// Those of the offsets, the columns and the values.
    fn types(&self) -> (Type, Type, Type) {
        (self.c.offsets.ty(), self.c.columns.ty(), self.scalars()[0].ty())
    }

    fn fill(&self) -> Result {
        let Self { stream, p, c, plan, census, finds, .. } = *self;
        let ((i, j, t), [alpha, beta], sums) =
            (self.types(), self.scalars(), self.scalars.is_some());
        if self.sort_hubs()?.is_none() || census.has(LISTED..=LISTED) {
            self.long_rows()?;
        }
        let are_few = tuning::are_few(stream, &census);
        census.for_launches(FIRST_HASHED..=LISTED - 1, are_few, |lowest, bin| {
            self.hash(lowest, bin)
        })?;
        census.for_launches(LAST_IN_TEAM + 1..=LAST_SORTED, are_few, |lowest, bin| {
            self.sort_in_blocks(lowest, bin)
        })?;

        let merges = tuning::merges(&census);
        if merges {
            let launch = kernel!(spgemm::merge::fill_merged[i, j, t, sums, threads: THREADS, lists: lists(p)](
                given_alpha: alpha, given_beta: beta, terms: p, c, finds, plan
            ));
            stream.launch(blocks(stream, c.m, THREADS, 256), THREADS, launch)?;
        }
        if merges && census.merged_all { Ok(()) } else { self.sort_in_teams(merges) }
    }

    /// Returns the hubs' products, unless there are hubs and they have joined the long rows.
    fn sort_hubs(&self) -> Result<Option<usize>> {
        let Self { stream, p, c, plan, census, finds, scalars } = *self;
        let alpha = scalars.map(|[alpha, _]| alpha);
        if census.hubs == 0 {
            Ok(Some(0))
        } else {
            hubs::make(stream, p, (c, finds, alpha), plan, &census)
        }
    }

    fn key(&self, bin: usize) -> Type {
        if self.scalars.is_some() { tuning::key(self.c.n, bin) } else { self.c.columns.ty() }
    }

    fn sort_in_teams(&self, follows_merge: bool) -> Result {
        let Self { stream, p, c, plan, census, finds, scalars } = *self;
        if !census.has(1..=LAST_IN_TEAM) {
            return Ok(());
        }
        let ((i, j, t), [alpha, beta], k) = (self.types(), self.scalars(), self.key(LAST_IN_TEAM));
        let batch = tuning::batch(stream, c.m, census.products);
        let launch = kernel!(spgemm::sort::sort_in_teams[i, j, k, t, sums: scalars.is_some(), threads: THREADS](
            alpha, beta, terms: p, c, finds, plan, batch, follows_merge
        ));
        let per_processor = if follows_merge { 16 } else { 256 };
        stream.launch(blocks(stream, c.m, batch * THREADS / TEAM, per_processor), THREADS, launch)
    }

    fn sort_in_blocks(&self, lowest: usize, bin: usize) -> Result {
        let Self { stream, p, c, plan, finds, scalars, .. } = *self;
        let ((i, j, t), [alpha, beta], k) = (self.types(), self.scalars(), self.key(bin));
        let launch = kernel!(spgemm::sort::sort_in_blocks[i, j, k, t, sums: scalars.is_some(), bin](
            alpha, beta, terms: p, c, finds, plan, lowest
        ));
        let threads = 1 << (bin - 1);
        stream.launch(blocks(stream, c.m, 1, tuning::SORTING_THREADS / threads), threads, launch)
    }

    fn hash(&self, lowest: usize, bin: usize) -> Result {
        let Self { stream, p, c, plan, finds, scalars, .. } = *self;
        let ((i, j, t), [alpha, beta]) = (self.types(), self.scalars());
        // For each entry, two slots with their sums and a place in a list, or a share of the dealer.
        let bytes = (SMALLEST_TABLE << (bin - FIRST_HASHED)) * (3 * j.size() + 2 * t.size()) + 1024;
        let teams = (SHARED_BYTES / bytes).min(THREADS / TEAM);
        let launch = kernel!(spgemm::hash::fill_hashed[i, j, t, sums: scalars.is_some(), threads: teams * TEAM, bin](
            alpha, beta, terms: p, c, finds, plan, lowest
        ));
        stream.launch(blocks(stream, c.m, teams, 256), teams * TEAM, launch)
    }

    fn long_rows(&self) -> Result {
        let Self { stream, p, c, plan, finds, scalars, .. } = *self;
        let ((i, j, t), [alpha, beta]) = (self.types(), self.scalars());
        // A smaller bitmap lets more blocks share a processor.
        let bytes = FEW_COLUMNS / if c.n <= FEW_COLUMNS { 8 } else { 4 };
        let (hashes, wide) = (c.n > 8 * bytes, tuning::threads_for_long_rows(stream, p, t));
        if hashes || scalars.is_some() {
            let launch =
                kernel!(spgemm::totals::count_descents[i, j](terms: p, counters: plan.counters));
            let entries = p.b.blocks.nnz().max(p.d.blocks.nnz());
            stream.launch(blocks(stream, entries, 4 * BLOCK, 8), BLOCK, launch)?;
        }
        if finds {
            let threads = if bytes == FEW_COLUMNS / 8 { wide } else { THREADS };
            let launch = kernel!(spgemm::pattern::long_pattern[i, j, threads, bytes, hashes](terms: p, c, plan));
            stream.launch(blocks(stream, c.m, 1, 10), threads, launch)?;
        }
        if scalars.is_some() {
            let window = if t.size() + j.size() > 12 { 1024 } else { 2048 };
            let launch = kernel!(spgemm::values::long_values[i, j, t, threads: wide, window](alpha, beta, terms: p, c, plan));
            stream.launch(blocks(stream, c.nnz(), SMALLEST_TABLE, 8), wide, launch)?;
        }
        Ok(())
    }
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
