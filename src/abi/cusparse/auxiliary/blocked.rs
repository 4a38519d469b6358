//! The descriptors of the formats that group entries in blocks or slices.

use super::fits;
use super::spmat::{offsets_of, other_format, sizes};
use crate::prelude::*;

/// Describes a CSR matrix of dense blocks, each stored whole in `order`. The first three
/// sizes count blocks, which need not be square.
#[entry]
fn cusparseCreateBsr(
    spMatDescr: *mut cusparseSpMatDescr_t,
    brows: i64,
    bcols: i64,
    bnnz: i64,
    rowBlockSize: i64,
    colBlockSize: i64,
    bsrRowOffsets: *mut c_void,
    bsrColInd: *mut c_void,
    bsrValues: *mut c_void,
    bsrRowOffsetsType: Enum<cusparseIndexType_t>,
    bsrColIndType: Enum<cusparseIndexType_t>,
    idxBase: Enum<cusparseIndexBase_t>,
    valueType: Enum<cudaDataType>,
    order: Enum<cusparseOrder_t>,
) -> Result {
    let (offset, index) = (bsrRowOffsetsType.decode()?, bsrColIndType.decode()?);
    let (m, n, nnz) = sizes(brows, bcols, bnnz, offset, index)?;
    let (height, width) = (rowBlockSize.at_least(1)?, colBlockSize.at_least(1)?);
    fits(index, "rows or columns", m.saturating_mul(height).max(n.saturating_mul(width)))?;
    let shape = BlockShape { height, width, order: order.decode()? };
    let numbers = nnz.saturating_mul(shape.area());
    let blocks = Csr {
        m,
        n,
        offsets: offsets_of(m, offset, bsrRowOffsets),
        columns: bsrColInd.array_or_null(index, nnz),
        values: bsrValues.array_or_null(valueType.decode()?, numbers),
        base: idxBase.decode()?,
    };
    spMatDescr.create(SparseMatrix::new(Storage::Bsr(Bsr { blocks, shape })))
}

/// Describes a matrix with equally many square blocks in each row of blocks. The values are
/// a row-major array of `rows` by `ellCols`. The block columns are row-major too, and -1
/// marks a block as absent.
#[entry]
fn cusparseCreateBlockedEll(
    spMatDescr: *mut cusparseSpMatDescr_t,
    rows: i64,
    cols: i64,
    ellBlockSize: i64,
    ellCols: i64,
    ellColInd: *mut c_void,
    ellValue: *mut c_void,
    ellIdxType: Enum<cusparseIndexType_t>,
    idxBase: Enum<cusparseIndexBase_t>,
    valueType: Enum<cudaDataType>,
) -> Result {
    let (m, n) = (rows.size()?, cols.size()?);
    let (size, width) = (ellBlockSize.at_least(1)?, ellCols.size()?);
    ensure!(
        [m, n, width].iter().all(|len| len.is_multiple_of(size)),
        InvalidSize,
        "rows, cols and ellCols are not all multiples of the block size {size}"
    );
    ensure!(width <= n, InvalidSize, "ellCols is {width}, more than the {n} columns");
    let index = ellIdxType.decode()?;
    fits(index, "rows or columns", m.max(n))?;
    spMatDescr.create(SparseMatrix::new(Storage::BlockedEll(BlockedEll {
        m,
        n,
        width,
        shape: BlockShape::square(size, Order::RowMajor),
        by_rows: true,
        columns: ellColInd.array_or_null(index, (m / size).saturating_mul(width / size)),
        values: ellValue.array_or_null(valueType.decode()?, m.saturating_mul(width)),
        base: idxBase.decode()?,
    })))
}

/// Stores everything that a blocked ELL descriptor was created with.
#[entry]
fn cusparseBlockedEllGet(
    spMatDescr: cusparseSpMatDescr_t,
    rows: *mut i64,
    cols: *mut i64,
    ellBlockSize: *mut i64,
    ellCols: *mut i64,
    ellColInd: *mut *mut c_void,
    ellValue: *mut *mut c_void,
    ellIdxType: *mut cusparseIndexType_t,
    idxBase: *mut cusparseIndexBase_t,
    valueType: *mut cudaDataType,
) -> Result {
    let Storage::BlockedEll(a) = spMatDescr.get()?.storage else {
        return Err(other_format());
    };
    outputs! {
        rows = a.m as i64,
        cols = a.n as i64,
        ellBlockSize = a.shape.width as i64,
        ellCols = a.width as i64,
        ellColInd = a.columns.address(),
        ellValue = a.values.address(),
        ellIdxType = CEnum::encode(a.columns.ty())?,
        idxBase = CEnum::encode(a.base)?,
        valueType = CEnum::encode(a.values.ty())?,
    }
}

/// Describes a matrix in slices of `sliceSize` rows. Each slice is column-major, and padded
/// with the column -1 to its longest row. `sellValuesSize` counts the padding too.
#[entry]
fn cusparseCreateSlicedEll(
    spMatDescr: *mut cusparseSpMatDescr_t,
    rows: i64,
    cols: i64,
    nnz: i64,
    sellValuesSize: i64,
    sliceSize: i64,
    sellSliceOffsets: *mut c_void,
    sellColInd: *mut c_void,
    sellValues: *mut c_void,
    sellSliceOffsetsType: Enum<cusparseIndexType_t>,
    sellColIndType: Enum<cusparseIndexType_t>,
    idxBase: Enum<cusparseIndexBase_t>,
    valueType: Enum<cudaDataType>,
) -> Result {
    let (offset, index) = (sellSliceOffsetsType.decode()?, sellColIndType.decode()?);
    let (m, n, nnz) = sizes(rows, cols, nnz, offset, index)?;
    let (len, height) = (sellValuesSize.at_least(nnz)?, sliceSize.at_least(1)?);
    fits(offset, "values", len)?;
    spMatDescr.create(SparseMatrix::new(Storage::SlicedEll(SlicedEll {
        m,
        n,
        nnz,
        height,
        offsets: offsets_of(m.div_ceil(height), offset, sellSliceOffsets),
        columns: sellColInd.array_or_null(index, len),
        values: sellValues.array_or_null(valueType.decode()?, len),
        base: idxBase.decode()?,
    })))
}

#[entry(read_only)]
use cusparseCreateBsr as cusparseCreateConstBsr;

#[entry(read_only)]
use cusparseCreateBlockedEll as cusparseCreateConstBlockedEll;

#[entry(read_only)]
use cusparseBlockedEllGet as cusparseConstBlockedEllGet;

#[entry(read_only)]
use cusparseCreateSlicedEll as cusparseCreateConstSlicedEll;

/// Makes a BSR descriptor stand for `batchCount` matrices. The strides count elements, and one of 0
/// shares its array.
#[entry]
fn cusparseBsrSetStridedBatch(
    spMatDescr: cusparseSpMatDescr_t,
    batchCount: c_int,
    offsetsBatchStride: i64,
    columnsBatchStride: i64,
    valuesBatchStride: i64,
) -> Result {
    let SparseMatrix { storage: Storage::Bsr(a), batch, .. } = spMatDescr.get_mut()? else {
        return Err(other_format());
    };
    let (count, stride) = (batchCount.at_least(1)?, valuesBatchStride.size()?);
    let apart = count == 1 || stride == 0 || stride >= a.blocks.values.len();
    ensure!(apart, InvalidSize, "valuesBatchStride is {stride}, so the matrices overlap");
    let (offsets_stride, indices_stride) = (offsetsBatchStride.size()?, columnsBatchStride.size()?);
    *batch = Batch { count, offsets_stride, indices_stride, stride };
    Ok(())
}
