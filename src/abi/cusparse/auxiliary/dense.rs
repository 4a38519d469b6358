use super::moved;
use crate::prelude::*;

/// Describes a dense vector.
#[entry]
fn cusparseCreateDnVec(
    dnVecDescr: *mut cusparseDnVecDescr_t,
    size: i64,
    values: *mut c_void,
    valueType: Enum<cudaDataType>,
) -> Result {
    dnVecDescr.create(values.array_or_null(valueType.decode()?, size.size()?))
}

/// Stores everything that the descriptor holds.
#[entry]
fn cusparseDnVecGet(
    dnVecDescr: cusparseDnVecDescr_t,
    size: *mut i64,
    values: *mut *mut c_void,
    valueType: *mut cudaDataType,
) -> Result {
    let x = dnVecDescr.get()?;
    outputs!(size = x.len() as i64, values = x.address(), valueType = CEnum::encode(x.ty())?)
}

/// Stores the address of the values.
#[entry]
fn cusparseDnVecGetValues(dnVecDescr: cusparseDnVecDescr_t, values: *mut *mut c_void) -> Result {
    values.write(dnVecDescr.get()?.address())
}

#[entry(read_only)]
use cusparseCreateDnVec as cusparseCreateConstDnVec;

#[entry(read_only)]
use cusparseDnVecGet as cusparseConstDnVecGet;

#[entry(read_only)]
use cusparseDnVecGetValues as cusparseConstDnVecGetValues;

/// Destroys the descriptor, and leaves its array alone. Null is allowed.
#[entry]
fn cusparseDestroyDnVec(dnVecDescr: cusparseConstDnVecDescr_t) -> Result {
    dnVecDescr.destroy_if_present()
}

/// Points the descriptor at other values.
#[entry]
fn cusparseDnVecSetValues(dnVecDescr: cusparseDnVecDescr_t, values: *mut c_void) -> Result {
    let x = dnVecDescr.get_mut()?;
    *x = moved(*x, values);
    Ok(())
}

/// Describes a dense matrix, whose rows or columns start `ld` elements apart.
#[entry]
fn cusparseCreateDnMat(
    dnMatDescr: *mut cusparseDnMatDescr_t,
    rows: i64,
    cols: i64,
    ld: i64,
    values: *mut c_void,
    valueType: Enum<cudaDataType>,
    order: Enum<cusparseOrder_t>,
) -> Result {
    let (m, n, order) = (rows.size()?, cols.size()?, order.decode()?);
    let ld = ld.at_least(if order == Order::RowMajor { n } else { m })?;
    let values = values.array_or_null(valueType.decode()?, Dense::extent(m, n, ld, order));
    let view = Dense { m, n, ld, order, values };
    dnMatDescr.create(DenseMatrix { view, batch: Batch::SINGLE })
}

/// Stores everything that the descriptor was created with.
#[entry]
fn cusparseDnMatGet(
    dnMatDescr: cusparseDnMatDescr_t,
    rows: *mut i64,
    cols: *mut i64,
    ld: *mut i64,
    values: *mut *mut c_void,
    valueType: *mut cudaDataType,
    order: *mut cusparseOrder_t,
) -> Result {
    let a = dnMatDescr.get()?.view;
    outputs! {
        rows = a.m as i64,
        cols = a.n as i64,
        ld = a.ld as i64,
        values = a.values.address(),
        valueType = CEnum::encode(a.values.ty())?,
        order = CEnum::encode(a.order)?,
    }
}

/// Stores the address of the values.
#[entry]
fn cusparseDnMatGetValues(dnMatDescr: cusparseDnMatDescr_t, values: *mut *mut c_void) -> Result {
    values.write(dnMatDescr.get()?.view.values.address())
}

#[entry(read_only)]
use cusparseCreateDnMat as cusparseCreateConstDnMat;

#[entry(read_only)]
use cusparseDnMatGet as cusparseConstDnMatGet;

#[entry(read_only)]
use cusparseDnMatGetValues as cusparseConstDnMatGetValues;

/// Destroys the descriptor, and leaves its array alone. Null is allowed.
#[entry]
fn cusparseDestroyDnMat(dnMatDescr: cusparseConstDnMatDescr_t) -> Result {
    dnMatDescr.destroy_if_present()
}

/// Points the descriptor at other values.
#[entry]
fn cusparseDnMatSetValues(dnMatDescr: cusparseDnMatDescr_t, values: *mut c_void) -> Result {
    let a = &mut dnMatDescr.get_mut()?.view;
    a.values = moved(a.values, values);
    Ok(())
}

/// Makes the descriptor stand for `batchCount` matrices, `batchStride` elements apart. A stride of
/// 0 repeats one matrix.
#[entry]
fn cusparseDnMatSetStridedBatch(
    dnMatDescr: cusparseDnMatDescr_t,
    batchCount: c_int,
    batchStride: i64,
) -> Result {
    let DenseMatrix { view, batch } = dnMatDescr.get_mut()?;
    let (count, stride) = (batchCount.at_least(1)?, batchStride.size()?);
    let apart = count == 1 || stride == 0 || stride >= view.values.len();
    ensure!(apart, InvalidSize, "batchStride is {stride}, so the matrices overlap");
    *batch = Batch::new(count, 0, stride);
    Ok(())
}

/// Stores the number of matrices in the batch, and the elements from one to the next.
#[entry]
fn cusparseDnMatGetStridedBatch(
    dnMatDescr: cusparseConstDnMatDescr_t,
    batchCount: *mut c_int,
    batchStride: *mut i64,
) -> Result {
    let batch = dnMatDescr.get()?.batch;
    outputs!(batchCount = batch.count as c_int, batchStride = batch.stride as i64)
}
