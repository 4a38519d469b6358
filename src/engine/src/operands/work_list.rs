//! The host's side of `kernels/operands/work_list.hip`.

use super::tiers::Work;
use super::tuning::*;
use crate::kernels::operands::work_list::{self, ITEM_WORDS, MOST_TURNS, SECTIONS, WINDOW};
use crate::runtime::cpu::filled;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Analysis, Base, Buffer, Context, Csr, Result, Type, primitives};

/// Which lanes take which rows. It is right for any matrix of its size, and fast for its own.
#[derive(Debug)]
pub(crate) struct WorkList {
    rows: usize,
    lanes: usize,
    items: Buffer,
    /// The rounds of rows that are cut into parts, of those and the other long rows, and of all.
    pub parts: usize,
    helpers: usize,
    rounds: usize,
}

impl Analysis for WorkList {}

impl WorkList {
    /// Blocks. There is none if it would outweigh A.
    pub fn of(ctx: &Context, stream: &Stream, a: Csr, work: &Work) -> Result<Option<Self>> {
        let (Work { lanes, passes, whole_row, .. }, nnz) = (*work, a.nnz());
        if !(a.m + a.m / 2..MOST_LISTED_ENTRIES).contains(&nnz) {
            return Ok(None);
        }
        let groups = BLOCK / lanes;
        let piece =
            piece(lanes, nnz.saturating_mul(lanes).saturating_mul(passes) / THREADS, nnz / a.m);
        let spacing = match most_probes(nnz).min(work.most_parts) {
            0 => nnz,
            most => nnz.div_ceil(most).max(groups * piece),
        };
        let group_bits = groups.ilog2() as usize;
        let windows = a.m.div_ceil(WINDOW);
        let offsets = ctx.temporary(Type::I32, SECTIONS * windows + 1)?;
        let list = |items: Option<&Buffer>| {
            let cuts =
                argument!(operands::work_list::Cuts { group_bits, whole_row, piece, spacing });
            let (i, j) = (a.offsets.ty(), a.columns.ty());
            let list = kernel!(operands::work_list::list_rows[i, j](
                a, cuts, lanes, rounds: offsets.array(), items: items.map(Buffer::array)
            ));
            stream.launch(windows, BLOCK, list)
        };
        list(None)?;
        primitives::counts_to_offsets(ctx, offsets.array(), Base::Zero)?;
        let mut ends = filled(0i32, SECTIONS * windows + 1)?;
        ctx.read_into(offsets.array(), &mut ends)?;
        let [parts, helpers, rounds] = [1, 2, 3].map(|section| ends[section * windows] as usize);
        // Only offsets that fall, or that are yet to be written, can give more.
        let is_sound = ends.is_sorted()
            && parts.saturating_mul(spacing) <= nnz
            && rounds.saturating_mul(groups) < MOST_LISTED_ENTRIES;
        if !is_sound {
            return Ok(None);
        }
        // Products do without a list if there is no memory for one.
        let Ok(items) = ctx.allocate(Type::I32, rounds * groups * ITEM_WORDS) else {
            return Ok(None);
        };
        list(Some(&items))?;
        // The products may come on other streams.
        ctx.synchronize()?;
        Ok(Some(Self { rows: a.m, lanes, items, parts, helpers, rounds }))
    }

    /// The kernel's argument and its blocks, if the list was made for work of this shape.
    pub fn schedule(&self, a: Csr, work: &Work) -> Option<(work_list::WorkList, usize)> {
        let (&Self { lanes, helpers, rounds, .. }, passes) = (self, work.passes);
        let mean = a.nnz().div_ceil(a.m);
        let turns = listed_turns(rounds.saturating_mul(passes), mean)
            .min(lanes)
            .min(work.most_turns)
            .min(MOST_TURNS);
        let chunks = (rounds - helpers).div_ceil(turns);
        let blocks = (helpers + chunks).saturating_mul(passes);
        let suits = (self.rows, lanes) == (a.m, work.lanes)
            && self.parts <= work.most_parts
            && a.nnz() < MOST_LISTED_ENTRIES
            && blocks < (1 << 32) / BLOCK;
        let grid = argument!(operands::jobs::Grid { passes, helpers, chunks });
        let items = self.items.array();
        suits.then(|| {
            (argument!(operands::work_list::WorkList { grid, rounds, turns, items }), blocks)
        })
    }
}
