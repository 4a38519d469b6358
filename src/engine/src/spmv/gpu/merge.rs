//! CSR by shares of the merge path, whose work is even whatever the lengths of the rows.

use super::csr::count;
use super::operands::{is_aligned, operands};
use super::path::Shares;
use crate::kernels::spmv::codes::TABLE;
use crate::kernels::spmv::merge::Coded;
use crate::kernels::spmv::scatter::THREADS;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spmv::plan::{Codes, Fixed, MergePath, Operands};
use crate::spmv::tuning::{SCATTER_STEPS, Tiling, even_share, is_local};
use crate::{Buffer, Csr, Result, Type};

/// Fit for any type of sum, so that an analysis need not know it.
fn shares<'a>(a: Csr, share: usize) -> Shares<'a> {
    Shares::new(a, share, Type::C64.size())
}

/// y = alpha A x + beta y
pub fn gather(stream: &Stream, a: Csr, conjugate: bool, v: Operands, plan: &MergePath) -> Result {
    let coded = match (&plan.columns, &plan.values) {
        (None, _) => Coded::Nothing,
        (_, None) => Coded::Columns,
        _ => Coded::ColumnsAndValues,
    };
    let [(windows, columns), (table, values)] = [&plan.columns, &plan.values]
        .map(|coded| coded.as_ref().map(|it| (it.table.array(), it.codes.array())).unzip());
    let codes = argument!(spmv::merge::Codes { windows, columns, table, values });
    let mut shares = shares(a, plan.share);
    shares.borders = plan.borders.as_ref().map(Buffer::array);

    let (i, j, x, t) = (a.offsets.ty(), a.columns.ty(), v.x.ty(), v.alpha.ty());
    let (aligned, v) = (is_aligned(a.values, v.x), operands(v, conjugate));
    let Tiling { depth, threads, resident } = Tiling::of(a, plan.columns.is_some());
    shares.launch(stream, threads, |pieces| {
        kernel!(spmv::merge::multiply[i, j, a: a.values.ty(), x, t, depth, coded, aligned, threads, resident]
            (a, codes, v, shares, pieces))
    })
}

/// y += alpha Aᵀ x, where A's columns fit in 31 bits.
pub fn scatter(stream: &Stream, a: Csr, conjugate: bool, v: Operands) -> Result {
    let (i, j, x, t) = (a.offsets.ty(), a.columns.ty(), v.x.ty(), v.y.ty());
    // A block's tiles and its sums each take 16 KiB.
    let (depth, slots) = ((32 / t.size()).min(4), 16384 / t.size());
    let resident = if i.size() > 4 || t.size() > 8 { 2 } else { 3 };
    // Longer shares meet more columns than there are slots, and shorter ones meet each less often.
    let share = even_share(stream, a, resident * THREADS, SCATTER_STEPS * stream.device.wave);
    let (shares, v) =
        (Shares::new(a, share.max(3 * stream.device.wave), 0), operands(v, conjugate));
    shares.launch(stream, THREADS, |_| {
        kernel!(spmv::scatter::multiply[i, j, a: a.values.ty(), x, t, depth, slots, resident](a, v, shares))
    })
}

/// Blocks.
pub fn plan(stream: &Stream, a: Csr, fixed: Fixed, columns: Option<Codes>) -> Result<MergePath> {
    let share = Tiling::of(a, columns.is_some()).share(stream, a, columns.is_some());
    let keeps_values = fixed == Fixed::PatternAndValues && columns.is_some();
    let values = if keeps_values { encode_values(stream, a)? } else { None };
    let borders =
        (fixed != Fixed::Offsets).then(|| shares(a, share).find_borders(stream, a)).transpose()?;
    // Products may follow on any stream.
    stream.synchronize().map(|()| MergePath { share, borders, columns, values })
}

/// A's entries, rounded up to whole tiles.
fn padded(stream: &Stream, a: Csr) -> usize {
    a.nnz().next_multiple_of(Tiling::of(a, true).depth * stream.device.wave)
}

/// Blocks. There are none if too many columns lie far from the others, or memory is short.
pub fn encode_columns(stream: &Stream, a: Csr) -> Result<Option<Codes>> {
    let (depth, len) = (Tiling::of(a, true).depth, padded(stream, a));
    let [Ok(table), Ok(codes)] =
        [len / depth, len].map(|len| Buffer::lasting(stream, Type::U8, 2 * len))
    else {
        return Ok(None);
    };
    let [far_sectors] = count(stream, |far| {
        let kernel = kernel!(spmv::codes::encode_columns[j: a.columns.ty(), depth]
            (nnz: a.nnz(), columns: a.columns, windows: table.array(), codes: codes.array(), far));
        stream.launch(Stream::reduction_blocks(len), BLOCK, kernel)
    })?;
    Ok(is_local(a, far_sectors).then_some(Codes { table, codes }))
}

/// Blocks. There are none unless A is real and has few distinct values, as a stencil or a graph does.
fn encode_values(stream: &Stream, a: Csr) -> Result<Option<Codes>> {
    let bits = match a.values.ty() {
        Type::F32 => Type::I32,
        Type::F64 => Type::I64,
        _ => return Ok(None),
    };
    let (depth, len) = (Tiling::of(a, true).depth, padded(stream, a));
    let (Ok(table), Ok(codes)) =
        (Buffer::lasting(stream, bits, TABLE), Buffer::lasting(stream, Type::U8, len))
    else {
        return Ok(None);
    };
    stream.fill_bytes(table.array(), 0xff)?;
    let [overflow] = count(stream, |overflow| {
        let kernel = kernel!(spmv::codes::encode_values[bits, depth]
            (nnz: a.nnz(), values: a.values, table: table.array(), codes: codes.array(), overflow));
        stream.launch(Stream::reduction_blocks(len), BLOCK, kernel)
    })?;
    Ok((overflow == 0).then_some(Codes { table, codes }))
}
