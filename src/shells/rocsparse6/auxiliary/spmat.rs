//! Reading and resizing sparse matrix descriptors.

use rocsparse_api::auxiliary::spmat::sizes;
use rocsparse_api::auxiliary::spmat_formats::{other_format, rocsparse_csr_get_body};

use crate::prelude::*;

/// Stores everything that a CSC descriptor was created with.
#[entry]
pub fn rocsparse_csc_get(
    descr: rocsparse_spmat_descr,
    rows: *mut i64,
    cols: *mut i64,
    nnz: *mut i64,
    csc_col_ptr: *mut *mut c_void,
    csc_row_ind: *mut *mut c_void,
    csc_val: *mut *mut c_void,
    col_ptr_type: *mut rocsparse_indextype,
    row_ind_type: *mut rocsparse_indextype,
    idx_base: *mut rocsparse_index_base,
    data_type: *mut rocsparse_datatype,
) -> Result {
    require!(
        rows,
        cols,
        nnz,
        csc_col_ptr,
        csc_row_ind,
        csc_val,
        col_ptr_type,
        row_ind_type,
        idx_base,
        data_type
    );
    let Storage::Csc(t) = descr.get()?.storage else { return Err(other_format()) };
    outputs! {
        rows = t.n as i64,
        cols = t.m as i64,
        nnz = t.nnz() as i64,
        csc_col_ptr = t.offsets.address(),
        csc_row_ind = t.columns.address(),
        csc_val = t.values.address(),
        col_ptr_type = CEnum::encode(t.offsets.ty())?,
        row_ind_type = CEnum::encode(t.columns.ty())?,
        idx_base = CEnum::encode(t.base)?,
        data_type = CEnum::encode(t.values.ty())?,
    }
}

/// Stores everything that a BSR descriptor was created with.
#[entry]
pub fn rocsparse_bsr_get(
    descr: rocsparse_spmat_descr,
    brows: *mut i64,
    bcols: *mut i64,
    bnnz: *mut i64,
    bdir: *mut rocsparse_direction,
    bdim: *mut i64,
    bsr_row_ptr: *mut *mut c_void,
    bsr_col_ind: *mut *mut c_void,
    bsr_val: *mut *mut c_void,
    row_ptr_type: *mut rocsparse_indextype,
    col_ind_type: *mut rocsparse_indextype,
    idx_base: *mut rocsparse_index_base,
    data_type: *mut rocsparse_datatype,
) -> Result {
    require!(bdir, bdim);
    let Storage::Bsr(a) = descr.get()?.storage else { return Err(other_format()) };
    rocsparse_csr_get_body(
        descr,
        brows,
        bcols,
        bnnz,
        bsr_row_ptr,
        bsr_col_ind,
        bsr_val,
        row_ptr_type,
        col_ind_type,
        idx_base,
        data_type,
    )?;
    outputs!(bdir = CEnum::encode(a.shape.order)?, bdim = a.shape.height as i64)
}

/// Stores the number of entries; for BSR, of blocks.
#[entry]
fn rocsparse_spmat_get_nnz(descr: rocsparse_const_spmat_descr, nnz: *mut i64) -> Result {
    nnz.write(sizes(descr.get()?.storage).1 as i64)
}

/// Sets the number of entries of a COO, CSR or CSC matrix, or of blocks of a BSR one, and drops
/// its analyses. Before it is used, it must have arrays of that size.
#[entry]
fn rocsparse_spmat_set_nnz(descr: rocsparse_spmat_descr, nnz: i64) -> Result {
    let (matrix, nnz) = (descr.get_mut()?, nnz.size()?);
    let padded = matches!(matrix.storage, Storage::Ell(_) | Storage::BlockedEll(_));
    ensure!(!padded, InvalidValue, "descr is ELL, whose width gives its size");
    // SAFETY: the C contract.
    unsafe { matrix.set_nnz(nnz) };
    Ok(())
}
