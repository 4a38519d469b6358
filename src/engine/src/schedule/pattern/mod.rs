//! Checks a pattern, and keeps a sorted copy of it.

pub(super) mod cpu;
pub(super) mod gpu;

use super::plan::{Extras, Key, Split, Statistics, Triangular};
use crate::convert::{Transposer, ell};
use crate::primitives::Sorter;
use crate::{
    Array, Base, Buffer, Context, Coo, Csr, Ell, Result, Scalar, Storage, Type, Workspace,
    primitives,
};

/// Fills in `split`. Blocks.
pub(crate) fn inspect(ctx: &Context, a: Csr, split: Split) -> Result<Statistics> {
    dispatch!(ctx, inspect(a, split, Extras::default()))
}

/// Whether the offsets and the first `entries` columns are equal. Blocks.
pub(super) fn is_same(ctx: &Context, a: Csr, b: Csr, entries: usize) -> Result<bool> {
    dispatch!(ctx, is_same(a, b, entries))
}

/// Stores the pattern of A without its padding, and returns the slot of each entry. Blocks.
fn unpad(ctx: &Context, a: Ell, to: Csr) -> Result<Buffer> {
    let (ty, len) = (to.offsets.ty(), a.columns.len());
    let (numbers, slots) = (ctx.temporary(ty, len)?, ctx.allocate(ty, len)?);
    primitives::sequence(ctx, numbers.array(), 0, 1)?;
    ell::csr_offsets(ctx, a, to.offsets, a.base, Scalar::Host(Array::of(&mut [0i64])))?;
    ell::to_csr(ctx, Ell { values: numbers.array(), ..a }, Csr { values: slots.array(), ..to })?;
    Ok(slots)
}

/// A sorted pattern that stands in for the caller's, in the caller's base. Sweeps read this one, so
/// whatever the caller does to theirs, a row waits only for rows that come before it.
#[derive(Debug)]
pub(super) struct OwnPattern {
    pub key: Key,
    /// The length of [`Self::levels`].
    searched: usize,
    memory: Buffer,
    /// The zero-based position of each entry among the caller's values.
    pub sources: Option<Buffer>,
}

struct Parts<'a> {
    a: Csr<'a>,
    split: Split<'a>,
    levels: Array<'a>,
    spare: Array<'a>,
}

impl OwnPattern {
    fn new(ctx: &Context, key: Key, searched: usize) -> Result<Self> {
        let bytes = Workspace::measure(|space| Self::plan(key, searched, space));
        Ok(Self { key, searched, memory: ctx.allocate(Type::U8, bytes)?, sources: None })
    }

    fn plan<'a>(key: Key, searched: usize, space: &mut Workspace<'a>) -> Parts<'a> {
        let Key { sizes: [m, nnz], types: [offset, index], base, .. } = key;
        let (offsets, columns) = (space.take(offset, m + 1), space.take(index, nnz));
        let (edges, diagonals) = (space.take(offset, m), space.take(offset, m));
        let a = Csr { m, n: m, offsets, columns, values: Array::empty(Type::U8), base };
        let split = Split { upper: key.upper(), edges, diagonals };
        Parts { a, split, levels: space.take(index, searched), spare: space.take(Type::I64, 1) }
    }

    fn parts(&self) -> Parts<'_> {
        Self::plan(self.key, self.searched, &mut self.memory.workspace())
    }

    pub fn arrays(&self) -> (Csr<'_>, Split<'_>) {
        let Parts { a, split, .. } = self.parts();
        (a, split)
    }

    /// See [`Extras::levels`].
    pub fn levels(&self) -> Option<Array<'_>> {
        (self.searched > 0).then(|| self.parts().levels)
    }

    /// An `i64` for any use, since an allocation costs as much as a small launch or two.
    pub fn spare_word(&self) -> Array<'_> {
        self.parts().spare
    }

    /// Takes the pattern of a matrix, sorted and transposed as need be. A GPU may find its levels too.
    pub fn of(ctx: &Context, matrix: Triangular, with_levels: bool) -> Result<(Self, Statistics)> {
        let (key, given) = (matrix.key(ctx)?, matrix.as_csr()?);
        let wave = ctx.gpu()?.filter(|_| with_levels).map(|stream| stream.device.wave);
        let searched = wave.map_or(0, |wave| given.m + gpu::ranges(key.sizes, wave).0 + 1);
        let mut this = Self::new(ctx, key, searched)?;
        let (own, split) = this.arrays();
        let (mut a, mut extras) = (given, Extras::default());
        extras.columns = Some(own.columns);
        extras.levels = this.levels().filter(|_| !key.transposed);
        if let Storage::Coo(coo) = matrix.storage {
            extras.rows = Some(coo.rows);
        }
        let mut slots = None;
        if let Storage::Ell(padded) = matrix.storage
            && a.nnz() > 0
        {
            slots = Some(unpad(ctx, padded, own)?);
            (a, extras.columns) = (own, None);
        } else if a.offsets.is_empty() || a.nnz() == 0 {
            let rows = extras.rows.unwrap_or(Array::empty(a.columns.ty()));
            primitives::indices_to_offsets(ctx, rows, a.base, own.offsets, a.base)?;
            a.offsets = own.offsets;
        } else {
            extras.offsets = Some(own.offsets);
        }
        let mut statistics = dispatch!(ctx, inspect(a, split, extras))?;
        this.sources = slots;
        if let Storage::Coo(coo) = matrix.storage
            && statistics.shuffled
            && !statistics.broken
        {
            this.sort_by_row(ctx, coo)?;
            statistics = this.statistics(ctx)?;
        }

        let transposes = if key.transposed { 1 } else { 2 * usize::from(statistics.unsorted) };
        // Columns past the last row do no harm in the triangle that is ignored.
        let stray = statistics.broken || (statistics.wide && (key.upper() || transposes > 0));
        ensure!(!stray, InvalidValue, "an offset or an index is out of range");
        if transposes > 0 {
            for _ in 0..transposes {
                this = this.transposed(ctx, statistics.entries)?;
            }
            statistics = this.statistics(ctx)?;
        }
        Ok((this, statistics))
    }

    fn statistics(&self, ctx: &Context) -> Result<Statistics> {
        let (a, split) = self.arrays();
        dispatch!(ctx, inspect(a, split, Extras { levels: self.levels(), ..Extras::default() }))
    }

    fn sort_by_row(&mut self, ctx: &Context, coo: Coo) -> Result {
        let ([offset, index], (own, _)) = (self.key.types, self.arrays());
        let sources = ctx.allocate(offset, coo.nnz)?;
        let memory = ctx.temporary_for(|space| Sorter::plan(space, coo.nnz, index, offset))?;
        let sorter = Sorter::plan(&mut memory.workspace(), coo.nnz, index, offset);
        // The rows are sorted where the columns will stand.
        primitives::convert_indices(ctx, coo.rows, coo.base, own.columns, Base::Zero)?;
        primitives::sequence(ctx, sources.array(), 0, 1)?;
        sorter.sort(ctx, own.columns, sources.array(), coo.m - 1)?;
        primitives::indices_to_offsets(ctx, own.columns, Base::Zero, own.offsets, coo.base)?;
        primitives::gather(ctx, coo.columns, sources.array(), Base::Zero, own.columns)?;
        self.sources = Some(sources);
        Ok(())
    }

    /// The transpose of the first `nnz` entries, whose rows come out sorted.
    fn transposed(&self, ctx: &Context, nnz: usize) -> Result<Self> {
        let (transpose, [offset, index]) =
            (Self::new(ctx, self.key, self.searched)?, self.key.types);
        let [a, t] = [self, &transpose].map(|pattern| pattern.arrays().0);
        let [a, t] = [a, t].map(|a| Csr { columns: a.columns.first(nnz), ..a });
        let mut sources = ctx.allocate(offset, nnz)?;
        let memory = ctx.temporary_for(|space| Transposer::plan(space, nnz, offset, index))?;
        let transposer = Transposer::plan(&mut memory.workspace(), nnz, offset, index);
        transposer.pattern(ctx, a, t, sources.array())?;
        if let Some(earlier) = &self.sources {
            let both = ctx.allocate(offset, nnz)?;
            primitives::gather(ctx, earlier.array(), sources.array(), Base::Zero, both.array())?;
            sources = both;
        }
        Ok(Self { sources: Some(sources), ..transpose })
    }
}
