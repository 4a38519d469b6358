use super::moved;
use crate::prelude::*;

/// Describes a vector of `size` elements, of which `nnz` are stored.
#[entry]
pub fn rocsparse_create_spvec_descr(
    descr: *mut rocsparse_spvec_descr,
    size: i64,
    nnz: i64,
    indices: *mut c_void,
    values: *mut c_void,
    idx_type: Enum<rocsparse_indextype>,
    idx_base: Enum<rocsparse_index_base>,
    data_type: Enum<rocsparse_datatype>,
) -> Result {
    descr.required()?;
    let (index, base, value) = (idx_type.decode()?, idx_base.decode()?, data_type.decode()?);
    let (size, nnz) = (size.size()?, nnz.size()?);
    ensure!(nnz <= size, InvalidSize["nnz"], "nnz is {nnz}, more than the size {size}");
    let view = SparseVector {
        indices: indices.array_of(index, nnz)?,
        values: values.array_of(value, nnz)?,
        base,
    };
    descr.create(SizedSparseVector { size, view })
}

/// Destroys the descriptor, and leaves its arrays alone.
#[entry]
fn rocsparse_destroy_spvec_descr(descr: rocsparse_const_spvec_descr) -> Result {
    descr.destroy()
}

/// Stores everything that the descriptor holds.
#[entry]
pub fn rocsparse_spvec_get(
    descr: rocsparse_spvec_descr,
    size: *mut i64,
    nnz: *mut i64,
    indices: *mut *mut c_void,
    values: *mut *mut c_void,
    idx_type: *mut rocsparse_indextype,
    idx_base: *mut rocsparse_index_base,
    data_type: *mut rocsparse_datatype,
) -> Result {
    let SizedSparseVector { size: len, view: x } = *descr.get()?;
    outputs! {
        size = len as i64,
        nnz = x.nnz() as i64,
        indices = x.indices.address(),
        values = x.values.address(),
        idx_type = CEnum::encode(x.indices.ty())?,
        idx_base = CEnum::encode(x.base)?,
        data_type = CEnum::encode(x.values.ty())?,
    }
}

/// Stores the index base.
#[entry]
fn rocsparse_spvec_get_index_base(
    descr: rocsparse_const_spvec_descr,
    idx_base: *mut rocsparse_index_base,
) -> Result {
    idx_base.write(CEnum::encode(descr.get()?.view.base)?)
}

/// Stores the address of the values.
#[entry]
pub fn rocsparse_spvec_get_values(
    descr: rocsparse_spvec_descr,
    values: *mut *mut c_void,
) -> Result {
    values.write(descr.get()?.view.values.address())
}

/// Points the descriptor at other values.
#[entry]
fn rocsparse_spvec_set_values(descr: rocsparse_spvec_descr, values: *mut c_void) -> Result {
    let x = &mut descr.get_mut()?.view;
    x.values = moved(x.values, values)?;
    Ok(())
}
