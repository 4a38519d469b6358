//! A prepared product's own copy of the pattern, which needs no checks, and from which the loops can
//! foresee their branches.
//!
//! Each tile of [`ROWS`] rows is a [`Head`], its [`Group`]s, and their columns in whole steps. Either
//! the groups are its families in order, or they are its rows that have entries, by length. A tile
//! that has no words is taken from the matrix.

use super::product::STEP;
use super::tile::{Columns, Family, ROWS, Tile};
use crate::runtime::cpu::{Slice, cache, parallel};
use crate::spmv::plan::Recoded;
use crate::{Base, Csr, Result, Type, primitives};

/// The least length at which rows with the same columns gain by sharing x.
const LEAST_SAME: usize = 12;
/// A task takes whole tiles, so there must be this many for each.
const TILES_PER_TASK: usize = 2;

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Head {
    /// The tile's first entry.
    pub first: usize,
    pub groups: u32,
    pub has_families: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Group {
    /// The length of its rows, above a byte with the family or the row.
    tag: u32,
    /// Its first entry, counted from the tile's.
    pub start: u32,
}

impl Group {
    #[inline(always)]
    pub fn length(self) -> usize {
        (self.tag >> 8) as usize
    }

    #[inline(always)]
    pub fn row(self) -> usize {
        self.tag as usize % ROWS
    }

    #[inline(always)]
    pub fn family(self) -> Family {
        match usize::from(self.tag as u8) {
            count @ ..=ROWS => Family::Same(count),
            count => Family::Shifted(count - ROWS),
        }
    }

    /// How many columns it stores.
    #[inline(always)]
    pub fn words(self) -> usize {
        self.length().max(1).next_multiple_of(STEP)
    }
}

/// `None` if the rows are too few to share out by tiles.
///
/// # Safety
/// As for [`Columns::of`].
pub unsafe fn recode(a: Csr) -> Result<Option<Recoded>> {
    let tiles = a.m.div_ceil(ROWS);
    let tasks = parallel::tasks_for(a.nnz()).min(parallel::threads());
    // SAFETY: the caller's promise.
    let Some(columns) = unsafe { Columns::of(a) }.filter(|_| tiles >= TILES_PER_TASK * tasks)
    else {
        return Ok(None);
    };
    let starts = cache::allocate(Type::I64, tiles + 1)?;
    let (offsets, cost) = (starts.array().indices(Base::Zero), ROWS + a.nnz() / tiles);
    // SAFETY: each item writes its own element, and then its own words.
    let tasks = unsafe { parallel::disjoint() };
    // SAFETY: the caller's promise.
    tasks.for_each(tiles, cost, |k| offsets.set(k, unsafe { encode(a, columns, k, None) }))?;
    primitives::cpu::counts_to_offsets(starts.array(), Base::Zero, None)?;
    // A gather loads eight columns at a time.
    let words = cache::allocate(Type::U32, offsets.get(tiles) + STEP)?;
    tasks.for_each(tiles, cost, |k| {
        let to = words.array().typed().part(offsets.range(k));
        // SAFETY: likewise.
        _ = (to.len() > 0).then(|| unsafe { encode(a, columns, k, Some(to)) });
    })?;
    Ok(Some(Recoded { starts, words }))
}

/// Returns the words of tile k, and stores them if asked.
///
/// # Safety
/// The processor must have the features.
#[target_feature(enable = "avx2,bmi1")]
unsafe fn encode(a: Csr, columns: Columns, k: usize, to: Option<Slice<u32>>) -> usize {
    let (rows, mut tile) = (k * ROWS..a.m.min((k + 1) * ROWS), Tile::new(columns));
    if tile.load(a.pattern().offsets, rows.clone()).is_none()
        || tile.count < rows.len()
        || tile.entries().len() >= 1 << 24
        // An empty row among families stores the column that follows it.
        || !columns.are_below::<4>(tile.entries().start..tile.entries().end + 1, a.n)
    {
        return 0;
    }
    let (has_families, even) = (tile.suggests_families(LEAST_SAME), tile.even());
    let (mut groups, mut count, mut i) = ([Group::default(); ROWS], 0, 0);
    while i < tile.count {
        let family = if has_families { tile.family(i, even) } else { Family::Same(1) };
        let (row, byte) = match family {
            _ if !has_families => (tile.row_within(i), i),
            Family::Same(rows) => (tile.row_within(i), rows),
            Family::Shifted(rows) => (tile.row_within(i), ROWS + rows),
        };
        if has_families || !row.is_empty() {
            groups[count] = Group { tag: (row.len() << 8 | byte) as u32, start: row.start as u32 };
            count += 1;
        }
        i += family.rows();
    }
    let groups = &mut groups[..count];
    let before = (size_of::<Head>() + size_of_val(groups)) / size_of::<u32>();
    let Some(to) = to else {
        return before + groups.iter().map(|group| group.words()).sum::<usize>();
    };

    if !has_families {
        groups.sort_unstable_by_key(|group| group.words() << 8 | group.row());
    }
    let first = tile.entries().start;
    to.store(0, [first as u32, (first >> 32) as u32, count as u32, has_families.into()]);
    let (stored, mut at) = (a.columns.bits::<u32>(), before);
    for (k, group) in groups.iter().enumerate() {
        to.store(before - 2 * (count - k), [group.tag, group.start]);
        let start = first + group.start as usize;
        let (from, to) =
            (stored.part(start..start + group.length().max(1)), to.part(at..at + group.words()));
        from.iter().enumerate().for_each(|(k, column)| to.set(k, column));
        to.part(from.len()..to.len()).fill(from.get(0));
        at += group.words();
    }
    at
}
