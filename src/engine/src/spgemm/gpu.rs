//! A first kernel puts each row in a bin by its number of products, and the host launches only the
//! kernels of the bins that have rows.
//!
//! | row | method | kernel file |
//! |---|---|---|
//! | a few sorted rows of B, among rows that are alike | a thread merges them | `merge` |
//! | up to 256 products | 1 to 32 lanes expand, sort and compress them in registers | `keys`, `sort` |
//! | over 128, on up to 512 entries and several on each | 32 lanes fill a hash table | `hash` |
//! | up to 2,048 products otherwise | a block expands, sorts and compresses them | `sort` |
//! | more | a block finds the columns in a bitmap or a table; blocks sum windows of the row | `pattern`, `values` |
//! | over 2,048 entries in A | the whole device counts them in a bitmap; it expands, sorts and compresses them | `hubs` |
//!
//! All but the last work in shared memory, so the workspace only says which row is of which kind.
//! In a small product, kernels for different rows overlap where the device allows it, the slowest first.

mod bins;
mod expansion;
mod hubs;
mod reuse;

use std::cell::Cell;

pub use self::bins::Bins;
pub use self::reuse::list_terms;
use super::plan::{Census, Known, Operands, TermList};
use super::tuning::{self, BLOCK_SHAPES, SHARED_BYTES, THREADS, lists};
use crate::kernels::spgemm::bins::{
    BINS, FEW_COLUMNS, FIRST_HASHED, LAST_SORTED, LAST_SURE, LISTED, MERGED, SHORT, SMALLEST_TABLE,
    UNCOUNTED,
};
use crate::kernels::spgemm::products::TEAM;
use crate::primitives;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Csr, Result, Scalar, Transfer, Type, Workspace};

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
    let census = hubs::unless_declined(stream, (c, plan, census), || {
        hubs::count(stream, p, c, plan, &census)
    })?;
    Step { stream, p, c, plan, census, finds: true, scalars: None, overlaps: &Cell::new(false) }
        .count()?;
    primitives::gpu::scan(stream, counts, c.base, plan.entries_of_c())?;
    let (mut counted, nnz) = plan.read(stream, census.width)?;
    if counted.hubs > census.hubs {
        counted = counted.without_hubs();
    }
    Ok((primitives::checked_total(nnz, counts, c.base)?, Some(counted)))
}

/// Stores C's columns if asked, and its values if there are scalars.
pub fn fill(
    stream: &Stream,
    p: Operands,
    columns: bool,
    scalars: Option<[Scalar; 2]>,
    workspace: Workspace,
) -> Result {
    if let (Known::Terms(TermList::Tiles(list)), Some(scalars), false) = (p.known, scalars, columns)
        && list.fits(p)
        && p.c.blocks.values.ty().is_field()
    {
        return reuse::sum(stream, p, list, scalars);
    }
    let has_blocks = p.c.shape.area() > 1;
    let (of_entries, of_blocks) = if has_blocks { (None, scalars) } else { (scalars, None) };
    let (c, plan, is_capturing) = (p.c.blocks, Bins::of(p, workspace), stream.is_capturing()?);
    let counted = if let (Known::Bins(census), false) = (p.known, is_capturing) {
        Some(census)
    } else {
        None
    };
    let has_rows = columns || of_entries.is_some();
    if has_rows {
        let census = counted.map_or_else(|| plan.classify(stream, p, c), Ok)?;
        let output = (columns, of_entries.map(|[alpha, _]| alpha));
        let census = hubs::unless_declined(stream, (c, plan, census), || {
            hubs::fill(stream, p, output, plan, &census)
        })?;
        let overlaps = &Cell::new(false);
        Step { stream, p, c, plan, census, finds: columns, scalars: of_entries, overlaps }
            .fill(counted.is_some())?;
    } else {
        plan.clear(stream)?;
    }
    of_blocks.map_or(Ok(()), |scalars| sum_blocks(stream, p, scalars, plan))?;

    // A step that has not had to wait so far does not start to, unless it has no NaN to give.
    let lacks_nan = scalars.is_some() && !c.values.ty().is_field();
    if (lacks_nan || has_rows && counted.is_none()) && !is_capturing {
        plan.read(stream, 0)?;
        let to = p.offsets_copy;
        return to.map_or(Ok(()), |to| stream.copy(c.offsets, to, Transfer::WithinDevice));
    }
    let (t, area) = scalars.map_or((Type::F32, 0), |_| (c.values.ty(), p.c.shape.area()));
    let launch = kernel!(spgemm::totals::finish[i: c.offsets.ty(), j: c.columns.ty(), t](
        counters: plan.counters, c, finds: columns, area, offsets_copy: p.offsets_copy
    ));
    stream.launch(blocks(stream, c.m, 4 * BLOCK, 8), BLOCK, launch)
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
    /// Whether the next kernel may run beside the last one.
    overlaps: &'a Cell<bool>,
}

impl<'a> Step<'a> {
    fn scalars(&self) -> [Scalar<'a>; 2] {
        self.scalars.unwrap_or([Scalar::zero(Type::F32); 2])
    }

    /// Those of the offsets, the columns and the values.
    fn types(&self) -> (Type, Type, Type) {
        (self.c.offsets.ty(), self.c.columns.ty(), self.scalars()[0].ty())
    }

    /// For the next launch. Those after it overlap, until a [`Self::wait`].
    fn overlaps(&self) -> usize {
        let is_small = tuning::is_small(self.stream, self.p);
        usize::from(is_small) + usize::from(self.overlaps.replace(is_small))
    }

    fn wait(&self) {
        self.overlaps.set(false);
    }

    fn count(mut self) -> Result {
        let Self { stream, p, c, plan, census, .. } = self;
        let (i, j, _) = self.types();
        let hashes = census.has_unsettled.contains(&true);
        if hashes {
            let launch = kernel!(spgemm::hash::count_hashed[i, j, threads: THREADS](
                terms: p, counts: c.offsets, plan, overlaps: self.overlaps()
            ));
            stream.launch(blocks(stream, c.m, THREADS / TEAM, 64), THREADS, launch)?;
            self.sort_in_teams(false)?;
            self.wait();
        }
        // A table has room for all the products of a row in the bins before these.
        for bin in (LAST_SURE + 1..BINS).filter(|bin| census.has_unsettled[*bin]) {
            self.census.has_rows[if bin < UNCOUNTED { bin } else { LISTED }] = true;
        }
        self.long_pattern()?;
        // If no row is sure to need a block, one launch takes those that may.
        self.sort_in_blocks(!census.has_rows[SHORT + 1..=LAST_SORTED].contains(&true))?;
        if hashes { Ok(()) } else { self.sort_in_teams(false) }
    }

    /// Rows that the count has merged can fail only if a pattern has changed.
    fn fill(&self, is_counted: bool) -> Result {
        let Self { stream, p, c, plan, census, finds, .. } = *self;
        self.long_pattern()?;
        self.long_values()?;
        let are_few = tuning::are_few(stream, &census);
        census.for_launches(FIRST_HASHED..=LISTED - 1, are_few, |lowest, bin| {
            self.hash(lowest, bin)
        })?;
        self.sort_in_blocks(false)?;
        let merges = census.has_rows[MERGED];
        if merges {
            let ((i, j, t), [alpha, _]) = (self.types(), self.scalars());
            let launch = kernel!(spgemm::merge::fill_merged[i, j, t, sums: self.scalars.is_some(), threads: THREADS, lists: lists(p)](
                given_alpha: alpha, terms: p, c, finds, plan, is_counted, overlaps: self.overlaps()
            ));
            stream.launch(blocks(stream, c.m, THREADS, 256), THREADS, launch)?;
        }
        self.sort_in_teams(merges && !is_counted)
    }

    fn key(&self, bin: usize) -> Type {
        if self.scalars.is_some() { tuning::key(self.c.n, bin) } else { self.c.columns.ty() }
    }

    fn sort_in_teams(&self, follows_merge: bool) -> Result {
        let Self { stream, p, c, plan, census, finds, scalars, .. } = *self;
        let only_if_unmerged = !census.has_rows[SHORT];
        if follows_merge {
            self.wait();
        } else if only_if_unmerged {
            return Ok(());
        }
        let ((i, j, t), [alpha, beta], k) = (self.types(), self.scalars(), self.key(SHORT));
        let batch = tuning::batch(stream, c.m, census.products);
        let launch = kernel!(spgemm::sort::sort_in_teams[i, j, k, t, sums: scalars.is_some(), threads: THREADS, width: census.width](
            alpha, beta, terms: p, c, finds, plan, batch, only_if_unmerged, overlaps: self.overlaps()
        ));
        let per_processor = if only_if_unmerged { 16 } else { 256 };
        stream.launch(blocks(stream, c.m, batch * THREADS / TEAM, per_processor), THREADS, launch)
    }

    fn sort_in_blocks(&self, at_once: bool) -> Result {
        let Self { stream, p, c, plan, census, finds, scalars, .. } = *self;
        let ((i, j, t), [alpha, beta]) = (self.types(), self.scalars());
        census.for_launches(SHORT + 1..=LAST_SORTED, at_once || tuning::are_few(stream, &census), |lowest, bin| {
            let launch = kernel!(spgemm::sort::sort_in_blocks[i, j, k: self.key(bin), t, sums: scalars.is_some(), bin, width: census.width](
                alpha, beta, terms: p, c, finds, plan, lowest, overlaps: self.overlaps()
            ));
            let threads = 1 << (bin - 1);
            stream.launch(blocks(stream, c.m, 1, tuning::sorting_threads(stream, p) / threads), threads, launch)
        })
    }

    fn hash(&self, lowest: usize, bin: usize) -> Result {
        let Self { stream, p, c, plan, finds, scalars, .. } = *self;
        let ((i, j, t), [alpha, beta]) = (self.types(), self.scalars());
        // For each entry, two slots with their sums and a place in a list, or a share of the dealer.
        let bytes = (SMALLEST_TABLE << (bin - FIRST_HASHED)) * (3 * j.size() + 2 * t.size()) + 1024;
        let teams = (SHARED_BYTES / bytes).min(THREADS / TEAM);
        let launch = kernel!(spgemm::hash::fill_hashed[i, j, t, sums: scalars.is_some(), threads: teams * TEAM, bin](
            alpha, beta, terms: p, c, finds, plan, lowest, overlaps: self.overlaps()
        ));
        stream.launch(blocks(stream, c.m, teams, 256), teams * TEAM, launch)
    }

    /// Also finds out whether B and D are sorted, where that spares work.
    fn long_pattern(&self) -> Result {
        let Self { stream, p, c, plan, census, finds, scalars, .. } = *self;
        if !census.has_rows[LISTED] {
            return Ok(());
        }
        let (i, j, t) = self.types();
        // A smaller bitmap lets more blocks share a processor.
        let bytes = FEW_COLUMNS / if c.n <= FEW_COLUMNS { 8 } else { 4 };
        let (hashes, wide) = (c.n > 8 * bytes, tuning::threads_for_long_rows(stream, p, t));
        if hashes || scalars.is_some() {
            let launch = kernel!(spgemm::totals::count_descents[i, j](
                terms: p, counters: plan.counters, overlaps: self.overlaps()
            ));
            let entries = p.b.blocks.nnz().max(p.d.blocks.nnz());
            stream.launch(blocks(stream, entries, 4 * BLOCK, 8), BLOCK, launch)?;
        }
        if hashes {
            self.wait();
        }
        if finds {
            let threads = if bytes == FEW_COLUMNS / 8 { wide } else { THREADS };
            let launch = kernel!(spgemm::pattern::long_pattern[i, j, threads, bytes, hashes](
                terms: p, c, plan, overlaps: self.overlaps()
            ));
            stream.launch(blocks(stream, c.m, 1, 10), threads, launch)?;
        }
        Ok(())
    }

    fn long_values(&self) -> Result {
        let Self { stream, p, c, plan, census, scalars, .. } = *self;
        let (Some([alpha, beta]), true) = (scalars, census.has_rows[LISTED]) else { return Ok(()) };
        let (i, j, t) = self.types();
        let threads = tuning::threads_for_long_rows(stream, p, t);
        let window = if t.size() + j.size() > 12 { 1024 } else { 2048 };
        self.wait();
        let launch = kernel!(spgemm::values::long_values[i, j, t, threads, window](
            alpha, beta, terms: p, c, plan, overlaps: self.overlaps()
        ));
        stream.launch(blocks(stream, c.nnz(), SMALLEST_TABLE, 8), threads, launch)
    }
}

fn sum_blocks(stream: &Stream, p: Operands, [alpha, beta]: [Scalar; 2], plan: Bins) -> Result {
    ensure!(u32::try_from(p.c.shape.area()).is_ok(), InvalidSize, "a block has over 2³² values");
    let c = p.c.blocks;
    let (i, j, t, mut least) = (c.offsets.ty(), c.columns.ty(), c.values.ty(), -1);
    for [threads, lanes, capacity] in BLOCK_SHAPES {
        let (area, most) = (p.c.shape.area(), if capacity == 0 { usize::MAX } else { capacity });
        if area <= most && c.nnz().min(c.n).saturating_mul(area) > least.max(0) as usize {
            let launch = kernel!(spgemm::blocks::sum_blocks[i, j, t, size: p.c.shape.height, threads, lanes, capacity](
                given_alpha: alpha, a: p.a, b: p.b, given_beta: beta, d: p.d, c: p.c, least, plan
            ));
            stream.launch(blocks(stream, c.m, threads / lanes, 64), threads, launch)?;
            least = capacity as i64;
        }
    }
    Ok(())
}

/// Enough blocks for the items, up to a number for each processor; the kernels loop.
fn blocks(stream: &Stream, items: usize, per_block: usize, per_processor: usize) -> usize {
    items.div_ceil(per_block).clamp(1, stream.device.processors * per_processor)
}
