//! Picks out the entries of a dense or CSR matrix by their values.
//!
//! One pass marks each entry that stays with a bit, and a scan ranks the bits. An entry's rank is
//! its place in the result, and the rank of a row's start is its offset. CSR values are marked as
//! one long dense row, so the work is even whatever the lengths of the rows. Where a GPU marks in the
//! order of the result, it ranks the bits within each tile, and scans only the tiles.
//!
//! Neighbouring duplicates are judged by their sum, where the count is given columns. The same pass
//! notices unsorted rows. Counting then marks a sorted copy, and refuses to drop a part of any sum.

pub(crate) mod cpu;
pub(crate) mod gpu;
mod plan;

use self::plan::{Bound, Marks};
pub use self::plan::{Duplicates, Rounding};
use super::sort::with_sorted;
use crate::kernels::convert::prune::{DIGIT_BITS, DIGITS, MASK_BITS};
use crate::primitives::overlap::{Staged, at_most};
use crate::primitives::stored_entries;
use crate::{
    Array, Base, Buffer, Context, Coo, Csr, Dense, Order, Result, Scalar, Type, index_type,
    primitives, same_type,
};

/// Which entries stay. NaN always does.
#[derive(Clone, Copy, Debug)]
pub enum Keep<'a> {
    /// All but zeros.
    Nonzero,
    /// Those whose magnitude is above this real number.
    Above(Scalar<'a>),
    /// The same, where a complex magnitude is rounded in this way, not to nearest.
    AboveRounded(Scalar<'a>, Rounding),
    /// Those whose magnitude is above the ⌈count · percentage / 100⌉-th smallest, or above the
    /// smallest for 0. Real values only.
    AbovePercentile(f64),
}

/// The entries that stay. It holds temporary memory, 12 bytes for every 32 entries of the source.
pub struct Selection<'a> {
    values: Dense<'a>,
    /// `None` if the source is dense.
    pattern: Option<Csr<'a>>,
    keep: Keep<'a>,
    duplicates: Duplicates,
    tiles: usize,
    /// The ranks, the tiles, and then the masks.
    memory: Buffer,
}

impl<'a> Selection<'a> {
    pub fn of_dense(ctx: &Context, a: Dense<'a>, keep: Keep<'a>) -> Result<Self> {
        Self::new(ctx, a, None, keep, Duplicates::Apart)
    }

    /// The offsets say how many of the values count, so this blocks.
    pub fn of_csr(
        ctx: &Context,
        a: Csr<'a>,
        keep: Keep<'a>,
        duplicates: Duplicates,
    ) -> Result<Self> {
        index_type(a.offsets.ty())?;
        let nnz = stored_entries(ctx, a.offsets, a.base)?;
        ensure!(nnz <= a.values.len(), InvalidValue, "the offsets lead beyond the values");
        let (columns, values) = (at_most(a.columns, nnz), a.values.first(nnz));
        Self::of_values(ctx, Csr { columns, values, ..a }, keep, duplicates)
    }

    /// [`Self::of_csr`] for offsets that span all of the values. It does not block.
    pub fn of_values(
        ctx: &Context,
        a: Csr<'a>,
        keep: Keep<'a>,
        duplicates: Duplicates,
    ) -> Result<Self> {
        index_type(a.offsets.ty()).and(same_type([a.offsets.ty(), a.columns.ty()]))?;
        let nnz = a.values.len();
        ensure!(i32::try_from(nnz).is_ok(), InvalidSize, "{nnz} entries are too many to prune");
        let row = Dense { m: 1, n: nnz, ld: nnz, order: Order::RowMajor, values: a.values };
        Self::new(ctx, row, Some(a), keep, duplicates)
    }

    fn new(
        ctx: &Context,
        a: Dense<'a>,
        pattern: Option<Csr<'a>>,
        keep: Keep<'a>,
        duplicates: Duplicates,
    ) -> Result<Self> {
        let ty = a.values.ty();
        let comparable = matches!(keep, Keep::Nonzero) || ty.is_field() || ty == Type::F16;
        ensure!(comparable, NotSupported, "pruning by magnitude does not take {ty}");
        let search;
        let threshold = match keep {
            Keep::Nonzero => None,
            Keep::Above(threshold) | Keep::AboveRounded(threshold, _) => Some(threshold),
            Keep::AbovePercentile(percentage) => {
                search = percentile(ctx, a, percentage)?;
                Some(Scalar::Device(search.array().cast(ty).first(1)))
            }
        };
        same_type([threshold.map_or(ty.real(), Scalar::ty), ty.real()])?;
        let rounding = if let Keep::AboveRounded(_, it) = keep { it } else { Rounding::Nearest };
        let bound = threshold.map(|threshold| Bound { threshold, rounding });

        let len = a.m.saturating_mul(a.n.div_ceil(MASK_BITS));
        let tiles = ctx.gpu()?.map_or(0, |stream| gpu::tile_ranks(&stream, a, len));
        let memory =
            ctx.temporary(Type::U32, len.saturating_mul(3).saturating_add(2 + 2 * tiles))?;
        let selection = Self { values: a, pattern, keep, duplicates, tiles, memory };
        let runs = pattern.filter(|_| duplicates == Duplicates::Add || selection.may_refuse());
        dispatch!(ctx, mark_and_rank(a, runs, duplicates, bound, selection.marks()))?;
        Ok(selection)
    }

    /// Whether [`Self::count`] could find that a part of a sum of duplicates is dropped.
    fn may_refuse(&self) -> bool {
        let drops_nonzeros = match self.keep {
            Keep::Nonzero => false,
            Keep::Above(threshold) | Keep::AboveRounded(threshold, _) => !threshold.is_known_zero(),
            Keep::AbovePercentile(_) => true,
        };
        drops_nonzeros && self.pattern.is_some_and(|a| !a.columns.is_empty())
    }

    /// How many entries stay, and whether there are doubts. It blocks.
    fn total(&self, ctx: &Context) -> Result<(usize, bool)> {
        let marks = self.marks();
        let total = ctx.read_index(marks.ranks, marks.masks.len())?;
        Ok((marks.count_of(total), total >> marks.count_bits != 0))
    }

    fn marks(&self) -> Marks<'_> {
        let width = self.values.n.div_ceil(MASK_BITS);
        let (words, ranks) = (self.memory.array(), self.values.m * width + 1);
        let end = 2 * (ranks + self.tiles);
        let numbers = words.first(end).cast(Type::I64);
        Marks {
            width,
            count_bits: if self.pattern.is_some() { 32 } else { 62 },
            masks: words.slice(end..words.len()),
            ranks: numbers.first(ranks),
            tiles: (self.tiles > 0).then(|| numbers.slice(ranks..numbers.len())),
        }
    }

    fn rows(&self) -> usize {
        self.pattern.map_or(self.values.m, |a| a.m)
    }

    /// How many entries stay. It blocks, and fails if offsets of this type and base cannot hold that.
    pub fn count(&self, ctx: &Context, offset: Type, base: Base) -> Result<usize> {
        let (nnz, has_doubts) = self.total(ctx)?;
        if let Some(a) = self.pattern.filter(|_| has_doubts && self.may_refuse()) {
            let splits_sum = with_sorted(ctx, a, |sorted| {
                Ok(Selection::of_values(ctx, sorted, self.keep, Duplicates::Apart)?.total(ctx)?.1)
            })?;
            ensure!(
                !splits_sum,
                InvalidValue,
                "a row holds a column twice, and only a part of that sum would be judged: add them up"
            );
        }
        let fits = offset == Type::I64 || i32::try_from(nnz + base as usize).is_ok();
        ensure!(fits, InvalidSize, "{nnz} entries are too many for 32-bit offsets");
        Ok(nnz)
    }

    /// Whether [`Self::count`] has to be heard before anything is stored. A graph cannot wait for it.
    pub fn needs_count(&self, ctx: &Context) -> Result<bool> {
        Ok(self.candidates() >= i32::MAX as usize || self.may_refuse() && !ctx.is_capturing()?)
    }

    /// What a graph does in place of that count's refusal: it sets this 32-bit number to -1.
    pub fn spoil_if_split(&self, ctx: &Context, number: Array) -> Result {
        match (ctx.gpu()?, self.pattern) {
            (Some(stream), Some(a)) if self.may_refuse() && ctx.is_capturing()? => {
                gpu::spoil_if_split(&stream, self.values, a, self.duplicates, self.marks(), number)
            }
            _ => Ok(()),
        }
    }

    /// Hands the caller [`Self::count`]. It blocks only if the result is on the host, or is needed.
    pub fn deliver_count(&self, ctx: &Context, base: Base, result: Scalar) -> Result {
        let (ranks, end) = (self.marks().ranks, self.marks().masks.len());
        match result {
            Scalar::Device(to) if !self.needs_count(ctx)? => {
                // Its low half.
                primitives::copy(ctx, ranks.slice(end..end + 1).cast(Type::I32).first(1), to)?;
                self.spoil_if_split(ctx, to)
            }
            _ => {
                primitives::deliver_integer(ctx, self.count(ctx, result.ty(), base)? as i64, result)
            }
        }
    }

    /// How many entries the source has.
    pub fn candidates(&self) -> usize {
        self.values.m.saturating_mul(self.values.n)
    }

    /// Stores how many entries stay in each row.
    pub fn row_lengths(&self, ctx: &Context, lengths: Array) -> Result {
        self.delimit(ctx, lengths.first(self.rows()), None)
    }

    /// Stores the m + 1 offsets of the result.
    pub fn offsets(&self, ctx: &Context, offsets: Array, base: Base) -> Result {
        self.delimit(ctx, offsets.first(self.rows() + 1), Some(base))
    }

    /// Queues `store` before `count` waits, unless that might refuse what `store` would write.
    pub fn store_and_count<R>(
        &self,
        store: impl FnOnce() -> Result,
        count: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        if self.candidates() < i32::MAX as usize && !self.may_refuse() {
            return store().and_then(|()| count());
        }
        count().and_then(|counted| store().map(|()| counted))
    }

    fn delimit(&self, ctx: &Context, to: Array, base: Option<Base>) -> Result {
        index_type(to.ty())?;
        let pattern = self.pattern.filter(|a| !a.offsets.is_empty());
        let offsets =
            Staged::new(ctx, pattern.map_or(Array::empty(Type::I32), |a| a.offsets), &[to])?;
        let pattern = pattern.map(|a| Csr { offsets: offsets.array(), ..a });
        dispatch!(ctx, delimit(self.marks(), pattern, to, base))
    }

    /// Stores the columns and values, as many as there is room for, and the offsets if given. They
    /// may replace the source's, and all memory for that is got before anything is written.
    pub fn place(
        &self,
        ctx: &Context,
        columns: Array,
        values: Array,
        base: Base,
        offsets: Option<Array>,
    ) -> Result {
        let (m, n, rows) = (self.rows(), self.values.n, Array::empty(columns.ty()));
        let c = Coo { m, n, nnz: columns.len(), stride: 1, rows, columns, values, base };
        self.place_coo(ctx, c, offsets.map(|offsets| offsets.first(m + 1)))
    }

    /// [`Self::place`], with the rows of a dense source too.
    pub(crate) fn place_coo(&self, ctx: &Context, c: Coo, offsets: Option<Array>) -> Result {
        index_type(c.columns.ty())?;
        same_type([self.values.values.ty(), c.values.ty()])?;
        let stage =
            |array| Staged::new(ctx, array, &[offsets.unwrap_or(c.rows), c.columns, c.values]);
        let values = stage(self.values.values)?;
        let columns = stage(self.pattern.map_or(Array::empty(Type::I32), |a| a.columns))?;
        let read = self
            .pattern
            .filter(|_| offsets.is_some() || self.duplicates == Duplicates::Add)
            .map(|a| a.offsets);
        let starts = stage(read.unwrap_or(Array::empty(Type::I32)))?;
        let pattern =
            self.pattern.map(|a| Csr { offsets: starts.array(), columns: columns.array(), ..a });
        let a = Dense { values: values.array(), ..self.values };
        // A dense source's offsets can be written with its entries.
        let together = offsets.filter(|_| pattern.is_none() && self.candidates() > 0);
        dispatch!(ctx, place(a, self.marks(), pattern, self.duplicates, c, together))?;
        match offsets {
            Some(to) if together.is_none() => {
                dispatch!(ctx, delimit(self.marks(), pattern, to, Some(c.base)))
            }
            _ => Ok(()),
        }
    }
}

/// The state of a radix selection, which starts with the magnitude that it found.
fn percentile(ctx: &Context, a: Dense, percentage: f64) -> Result<Buffer> {
    let (ty, len) = (a.values.ty(), a.m.saturating_mul(a.n));
    // The precision decides the rank where the product is nearly whole.
    let share = match ty {
        Type::F16 | Type::F32 => f64::from(len as f32 * (percentage as f32 / 100.0)),
        Type::F64 => len as f64 * (percentage / 100.0),
        _ => fail!(NotSupported, "pruning by percentage does not take {ty}"),
    };
    let search = ctx.temporary(Type::I64, 2 + DIGITS)?;
    primitives::zero(ctx, search.array())?;
    if len > 0 {
        let rank = (share.ceil() as usize).clamp(1, len) - 1;
        for shift in (0..8 * ty.size() - 1).step_by(DIGIT_BITS).rev() {
            dispatch!(ctx, settle_digit(a.by_lines(), rank, shift, search.array()))?;
        }
    }
    Ok(search)
}
