//! Recodes CSR for `tiles.rs`. Every function blocks, so products may follow on any stream.

use super::csr::count;
use crate::kernels::spmv::codes::TABLE;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spmv::plan::{Fixed, IndexCodes, RowCodes, Tiles, ValueCodes};
use crate::spmv::tuning::Tiling;
use crate::{Array, Base, Buffer, Csr, Result, Type, kernels, primitives};

conversions! {
    |it: &IndexCodes| -> kernels::spmv::codes::IndexCodes {
        let [directories, windows, codes] = [&it.directories, &it.windows, &it.codes].map(Buffer::array);
        argument!(spmv::codes::IndexCodes { directories, windows, codes })
    }
    |it: &RowCodes| -> kernels::spmv::codes::Rows {
        let order = it.order.as_ref().map(Buffer::array);
        let [ranks, spans, ends] = [&it.ranks, &it.spans, &it.ends].map(Buffer::array);
        argument!(spmv::codes::Rows { m: it.m, filled: it.filled, order, ranks, spans, ends })
    }
}

/// Makes the arrays of one plan. A step gives `None` if memory is short, or if the plan would take
/// more than the matrix does.
struct Encoder<'a> {
    stream: &'a Stream<'a>,
    a: Csr<'a>,
    tiling: Tiling,
    bytes_left: usize,
}

/// The value of a step, or else the end of the function.
macro_rules! or_none {
    ($step:expr) => {
        match $step {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

pub fn encode(stream: &Stream, a: Csr, fixed: Fixed) -> Result<Option<Box<Tiles>>> {
    let mut encoder = or_none!(Encoder::new(stream, a));
    let (columns, rows) = (or_none!(encoder.columns()?), or_none!(encoder.rows()?));
    let values = if fixed == Fixed::PatternAndValues { encoder.values()? } else { None };
    stream.synchronize().map(|()| Some(Box::new(Tiles { rows, columns, values })))
}

impl<'a> Encoder<'a> {
    /// The kernels count in 31 bits.
    fn new(stream: &'a Stream<'a>, a: Csr<'a>) -> Option<Self> {
        let bytes_left = [a.offsets, a.columns, a.values].iter().map(|array| array.bytes()).sum();
        let fits = a.m.max(a.n).max(a.nnz()) < i32::MAX as usize;
        fits.then(|| Self { stream, a, tiling: Tiling::of(stream, a), bytes_left })
    }

    fn allocate(&mut self, ty: Type, len: usize) -> Option<Buffer> {
        self.bytes_left = self.bytes_left.checked_sub(len * ty.size())?;
        Buffer::lasting(self.stream, ty, len).ok()
    }

    fn rows(&mut self) -> Result<Option<RowCodes>> {
        let Self { stream, a, tiling: Tiling { depth, size, count: tiles }, .. } = *self;
        let (i, j, m) = (a.offsets.ty(), a.columns.ty(), a.m);
        let ranks = or_none!(Buffer::temporary(stream, Type::I32, m + 1).ok());
        stream.for_each(m, kernel!(spmv::codes::find_filled[i, j](a, counts: ranks.array())))?;
        let [filled] =
            count(stream, |total| primitives::gpu::scan(stream, ranks.array(), Base::Zero, total))?;
        let order = if filled < m { Some(or_none!(self.allocate(Type::I32, m))) } else { None };
        let first_ranks = or_none!(self.allocate(Type::I32, tiles));
        let spans = or_none!(self.allocate(Type::I32, 2 * tiles));
        let ends = or_none!(self.allocate(Type::U8, tiles * size / 8));
        stream.fill_bytes(ends.array(), 0)?;
        let rows = RowCodes { m, filled, order, ranks: first_ranks, spans, ends };
        let kernel =
            kernel!(spmv::codes::encode_rows[i, j, depth](a, ranks: ranks.array(), rows: &rows));
        stream.for_each(m, kernel).map(|()| Some(rows))
    }

    fn columns(&mut self) -> Result<Option<IndexCodes>> {
        let Self { stream, a, tiling: Tiling { depth, size, count: tiles }, .. } = *self;
        let directories = or_none!(self.allocate(Type::I64, tiles));
        let pass = |windows: Option<Array>, codes: Option<Array>, groups: Option<Array>| {
            let to = argument!(spmv::codes::IndexCodes {
                directories: directories.array(),
                windows,
                codes
            });
            let kernel = kernel!(spmv::codes::encode_indices[j: a.columns.ty(), depth]
                (nnz: a.nnz(), indices: a.columns, base: a.base, to, groups));
            stream.for_each(tiles * stream.device.wave, kernel)
        };
        let [groups] = count(stream, |groups| pass(None, None, Some(groups)))?;
        let windows = or_none!(self.allocate(Type::I32, groups * depth / 2));
        let codes = or_none!(self.allocate(Type::U8, 2 * tiles * size));
        pass(Some(windows.array()), Some(codes.array()), None)?;
        Ok(Some(IndexCodes { directories, windows, codes }))
    }

    /// There is none unless A is real and has few distinct values, as a stencil or a graph does.
    fn values(&mut self) -> Result<Option<ValueCodes>> {
        let Self { stream, a, tiling: Tiling { depth, size, count: tiles }, .. } = *self;
        let bits = match a.values.ty() {
            Type::F32 => Type::I32,
            Type::F64 => Type::I64,
            _ => return Ok(None),
        };
        let table = or_none!(self.allocate(bits, TABLE));
        let codes = or_none!(self.allocate(Type::U8, tiles * size));
        stream.fill_bytes(table.array(), 0xff)?;
        let [overflow] = count(stream, |overflow| {
            let kernel = kernel!(spmv::codes::encode_values[bits, depth]
                (nnz: a.nnz(), values: a.values, table: table.array(), codes: codes.array(), overflow));
            stream.launch(Stream::reduction_blocks(a.nnz()), BLOCK, kernel)
        })?;
        Ok((overflow == 0).then_some(ValueCodes { table, codes }))
    }
}
