//! The workspace, which says what kind each row is of.

use crate::kernels::spgemm::bins::{self, BINS, FIRST_HASHED, LAST_IN_TEAM, LISTED};
use crate::kernels::spgemm::products::{self, TEAM};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spgemm::plan::{Census, Operands};
use crate::spgemm::tuning;
use crate::{Array, Csr, Result, Type, Workspace};

const CENSUS_WORDS: usize = size_of::<bins::Census>() / 8;

#[derive(Clone, Copy)]
pub struct Bins<'a> {
    pub(super) counters: Array<'a>,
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

    pub(super) fn of(p: Operands, mut workspace: Workspace<'a>) -> Self {
        Self::new(&mut workspace, p.c.blocks.m, p.used_rows, p.c.blocks.columns.ty())
    }

    /// Blocks. A captured graph cannot ask which bins have rows, and so takes it that all do.
    pub(super) fn classify(self, stream: &Stream, p: Operands, c: Csr) -> Result<Census> {
        let (i, j, can_ask) = (c.offsets.ty(), c.columns.ty(), !stream.is_capturing()?);
        let (batch, last_sorted) =
            (tuning::batch(stream, c.m, p.a.blocks.nnz()), tuning::last_sorted(p.c.blocks));
        stream.fill_bytes(self.counters, 0)?;
        let hub_len =
            if can_ask && p.d.blocks.nnz() == 0 { tuning::hub_len(stream, p) } else { i64::MAX };
        let launch = kernel!(spgemm::classify::classify[i, j](
            terms: p, c, plan: self, batch, last_sorted, lists: tuning::lists(p), hub_len
        ));
        stream.launch(
            c.m.div_ceil(batch * BLOCK / TEAM).min(16 * stream.device.processors),
            BLOCK,
            launch,
        )?;
        if !can_ask {
            let has_rows = |bin| bin <= last_sorted || (FIRST_HASHED..=LISTED).contains(&bin);
            return Ok(Census { has_rows: std::array::from_fn(has_rows), ..Census::default() });
        }
        self.read(stream, false).map(|(census, _)| census)
    }

    /// The census's last word.
    pub(super) fn entries_of_c(self) -> Array<'a> {
        self.counters.slice(CENSUS_WORDS - 1..CENSUS_WORDS)
    }

    /// The census and C's entries, before the count or after it.
    pub(super) fn read(self, stream: &Stream, is_counted: bool) -> Result<(Census, i64)> {
        let mut words = [0i64; CENSUS_WORDS];
        stream.read_into(self.counters.first(CENSUS_WORDS), &mut words)?;
        let [
            flags @ ..,
            products,
            short_rows,
            mergeable_rows,
            hubs,
            hub_entries,
            has_unmerged,
            nnz,
        ] = words.map(|word| word as usize);
        let has_rows = std::array::from_fn(|bin| {
            let has_moved = is_counted && (LAST_IN_TEAM + 1..FIRST_HASHED).contains(&bin);
            flags[bin] != 0 && !has_moved || flags[BINS + bin] != 0
        });
        let merged_all = is_counted && has_unmerged == 0;
        Ok((
            Census {
                has_rows,
                products,
                short_rows,
                mergeable_rows,
                hubs,
                hub_entries,
                merged_all,
            },
            nnz as i64,
        ))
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
