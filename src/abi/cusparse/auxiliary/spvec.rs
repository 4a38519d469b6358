use super::{fits, moved};
use crate::prelude::*;

/// Describes a vector of `size` elements, of which `nnz` are stored.
#[entry]
fn cusparseCreateSpVec(
    spVecDescr: *mut cusparseSpVecDescr_t,
    size: i64,
    nnz: i64,
    indices: *mut c_void,
    values: *mut c_void,
    idxType: Enum<cusparseIndexType_t>,
    idxBase: Enum<cusparseIndexBase_t>,
    valueType: Enum<cudaDataType>,
) -> Result {
    let (size, nnz, index) = (size.size()?, nnz.size()?, idxType.decode()?);
    ensure!(nnz <= size, InvalidSize, "nnz is {nnz}, more than the size {size}");
    fits(index, "elements", size)?;
    let view = SparseVector {
        indices: indices.array_or_null(index, nnz),
        values: values.array_or_null(valueType.decode()?, nnz),
        base: idxBase.decode()?,
    };
    spVecDescr.create(SizedSparseVector { size, view })
}

/// Stores everything that the descriptor holds.
#[entry]
fn cusparseSpVecGet(
    spVecDescr: cusparseSpVecDescr_t,
    size: *mut i64,
    nnz: *mut i64,
    indices: *mut *mut c_void,
    values: *mut *mut c_void,
    idxType: *mut cusparseIndexType_t,
    idxBase: *mut cusparseIndexBase_t,
    valueType: *mut cudaDataType,
) -> Result {
    let SizedSparseVector { size: len, view: x } = *spVecDescr.get()?;
    outputs! {
        size = len as i64,
        nnz = x.nnz() as i64,
        indices = x.indices.address(),
        values = x.values.address(),
        idxType = CEnum::encode(x.indices.ty())?,
        idxBase = CEnum::encode(x.base)?,
        valueType = CEnum::encode(x.values.ty())?,
    }
}

/// Stores the address of the values.
#[entry]
fn cusparseSpVecGetValues(spVecDescr: cusparseSpVecDescr_t, values: *mut *mut c_void) -> Result {
    values.write(spVecDescr.get()?.view.values.address())
}

#[entry(read_only)]
use cusparseCreateSpVec as cusparseCreateConstSpVec;

#[entry(read_only)]
use cusparseSpVecGet as cusparseConstSpVecGet;

#[entry(read_only)]
use cusparseSpVecGetValues as cusparseConstSpVecGetValues;

/// Destroys the descriptor, and leaves its arrays alone. Null is allowed.
#[entry]
fn cusparseDestroySpVec(spVecDescr: cusparseConstSpVecDescr_t) -> Result {
    spVecDescr.destroy_if_present()
}

/// Stores the index base.
#[entry]
fn cusparseSpVecGetIndexBase(
    spVecDescr: cusparseConstSpVecDescr_t,
    idxBase: *mut cusparseIndexBase_t,
) -> Result {
    idxBase.write(CEnum::encode(spVecDescr.get()?.view.base)?)
}

/// Points the descriptor at other values.
#[entry]
fn cusparseSpVecSetValues(spVecDescr: cusparseSpVecDescr_t, values: *mut c_void) -> Result {
    let x = &mut spVecDescr.get_mut()?.view;
    x.values = moved(x.values, values);
    Ok(())
}
