//! Row-major copies of column-major operands on a GPU, whose products read and add whole rows.

use super::gpu;
use crate::operands::gpu::PACK_BYTES;
use crate::operands::{Batched, DenseBatch};
use crate::runtime::gpu::Stream;
use crate::{Buffer, Dense, Order, Result, Type, Workspace};

/// Memory for X in rows of whole packs, which may have further columns. Members that share their
/// values share a copy.
pub fn plan<'a>(workspace: &mut Workspace<'a>, x: DenseBatch) -> DenseBatch<'a> {
    let (Dense { m, n, .. }, mut batch) = (x.first, x.batch);
    let n = n.next_multiple_of(n.next_power_of_two().min(PACK_BYTES / x.ty().size()));
    let len = m.saturating_mul(n);
    let values = workspace.take(x.ty(), len.saturating_mul(x.distinct_members()));
    batch.stride = if x.distinct_members() > 1 { len } else { 0 };
    Batched { first: Dense { m, n, ld: n, order: Order::RowMajor, values }, batch }
}

/// Temporary memory for such a copy.
pub struct RowMajor<'a> {
    original: DenseBatch<'a>,
    memory: Buffer,
}

impl<'a> RowMajor<'a> {
    /// There is none if the original has contiguous rows, or if memory is short.
    pub fn reserve(stream: &Stream, original: DenseBatch<'a>) -> Option<Self> {
        (original.first.order == Order::ColumnMajor).then_some(())?;
        let bytes = Workspace::measure(|workspace| plan(workspace, original));
        Some(Self { original, memory: Buffer::temporary(stream, Type::U8, bytes).ok()? })
    }

    /// The copy with its further columns, which [`Self::load`] fills with zeros.
    pub fn padded(&self) -> DenseBatch<'_> {
        plan(&mut self.memory.workspace(), self.original)
    }

    pub fn load(&self, stream: &Stream) -> Result {
        gpu::copy_by_rows(stream, self.original, self.padded(), self.original.distinct_members())
    }

    pub fn clear(&self, stream: &Stream) -> Result {
        stream.fill_bytes(self.memory.array(), 0)
    }

    pub fn store(&self, stream: &Stream) -> Result {
        let copy = self.padded().with_columns(self.original.first.n);
        gpu::copy(stream, copy.transposed(), self.original.transposed())
    }
}
