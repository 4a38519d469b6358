//! Reading sparse matrix descriptors, and pointing them at other arrays, format by format.

use super::moved;
use crate::prelude::*;

/// Stores everything that a COO descriptor was created with.
#[entry]
pub fn rocsparse_coo_get(
    descr: rocsparse_spmat_descr,
    rows: *mut i64,
    cols: *mut i64,
    nnz: *mut i64,
    coo_row_ind: *mut *mut c_void,
    coo_col_ind: *mut *mut c_void,
    coo_val: *mut *mut c_void,
    idx_type: *mut rocsparse_indextype,
    idx_base: *mut rocsparse_index_base,
    data_type: *mut rocsparse_datatype,
) -> Result {
    outputs! {
        let Storage::Coo(a) = descr.get()?.storage else { return Err(other_format()) };
        rows = a.m as i64,
        cols = a.n as i64,
        nnz = a.nnz as i64,
        coo_row_ind = a.rows.address(),
        coo_col_ind = a.columns.address(),
        coo_val = a.values.address(),
        idx_type = CEnum::encode(a.columns.ty())?,
        idx_base = CEnum::encode(a.base)?,
        data_type = CEnum::encode(a.values.ty())?,
    }
}

/// Stores everything that an interleaved COO descriptor was created with.
#[entry]
pub fn rocsparse_coo_aos_get(
    descr: rocsparse_spmat_descr,
    rows: *mut i64,
    cols: *mut i64,
    nnz: *mut i64,
    coo_ind: *mut *mut c_void,
    coo_val: *mut *mut c_void,
    idx_type: *mut rocsparse_indextype,
    idx_base: *mut rocsparse_index_base,
    data_type: *mut rocsparse_datatype,
) -> Result {
    outputs! {
        let Storage::Coo(a) = descr.get()?.storage else { return Err(other_format()) };
        rows = a.m as i64,
        cols = a.n as i64,
        nnz = a.nnz as i64,
        coo_ind = a.rows.address(),
        coo_val = a.values.address(),
        idx_type = CEnum::encode(a.columns.ty())?,
        idx_base = CEnum::encode(a.base)?,
        data_type = CEnum::encode(a.values.ty())?,
    }
}

/// Stores everything that a CSR descriptor was created with.
#[entry]
pub fn rocsparse_csr_get(
    descr: rocsparse_spmat_descr,
    rows: *mut i64,
    cols: *mut i64,
    nnz: *mut i64,
    csr_row_ptr: *mut *mut c_void,
    csr_col_ind: *mut *mut c_void,
    csr_val: *mut *mut c_void,
    row_ptr_type: *mut rocsparse_indextype,
    col_ind_type: *mut rocsparse_indextype,
    idx_base: *mut rocsparse_index_base,
    data_type: *mut rocsparse_datatype,
) -> Result {
    outputs! {
        let (Storage::Csr(a) | Storage::Bsr(Bsr { blocks: a, .. })) = descr.get()?.storage else {
            return Err(other_format());
        };
        rows = a.m as i64,
        cols = a.n as i64,
        nnz = a.nnz() as i64,
        csr_row_ptr = a.offsets.address(),
        csr_col_ind = a.columns.address(),
        csr_val = a.values.address(),
        row_ptr_type = CEnum::encode(a.offsets.ty())?,
        col_ind_type = CEnum::encode(a.columns.ty())?,
        idx_base = CEnum::encode(a.base)?,
        data_type = CEnum::encode(a.values.ty())?,
    }
}

/// Stores everything that an ELL descriptor was created with.
#[entry]
pub fn rocsparse_ell_get(
    descr: rocsparse_spmat_descr,
    rows: *mut i64,
    cols: *mut i64,
    ell_col_ind: *mut *mut c_void,
    ell_val: *mut *mut c_void,
    ell_width: *mut i64,
    idx_type: *mut rocsparse_indextype,
    idx_base: *mut rocsparse_index_base,
    data_type: *mut rocsparse_datatype,
) -> Result {
    outputs! {
        let Storage::Ell(a) = descr.get()?.storage else { return Err(other_format()) };
        rows = a.m as i64,
        cols = a.n as i64,
        ell_col_ind = a.columns.address(),
        ell_val = a.values.address(),
        ell_width = a.width as i64,
        idx_type = CEnum::encode(a.columns.ty())?,
        idx_base = CEnum::encode(a.base)?,
        data_type = CEnum::encode(a.values.ty())?,
    }
}

/// Stores everything that a blocked ELL descriptor was created with.
#[entry]
pub fn rocsparse_bell_get(
    descr: rocsparse_spmat_descr,
    rows: *mut i64,
    cols: *mut i64,
    ell_block_dir: *mut rocsparse_direction,
    ell_block_dim: *mut i64,
    ell_cols: *mut i64,
    ell_col_ind: *mut *mut c_void,
    ell_val: *mut *mut c_void,
    idx_type: *mut rocsparse_indextype,
    idx_base: *mut rocsparse_index_base,
    data_type: *mut rocsparse_datatype,
) -> Result {
    outputs! {
        let Storage::BlockedEll(a) = descr.get()?.storage else { return Err(other_format()) };
        rows = a.m as i64,
        cols = a.n as i64,
        ell_block_dir = CEnum::encode(a.shape.order)?,
        ell_block_dim = a.shape.height as i64,
        ell_cols = a.width as i64,
        ell_col_ind = a.columns.address(),
        ell_val = a.values.address(),
        idx_type = CEnum::encode(a.columns.ty())?,
        idx_base = CEnum::encode(a.base)?,
        data_type = CEnum::encode(a.values.ty())?,
    }
}

/// Points a COO descriptor at other arrays, none of them null.
#[entry]
fn rocsparse_coo_set_pointers(
    descr: rocsparse_spmat_descr,
    coo_row_ind: *mut c_void,
    coo_col_ind: *mut c_void,
    coo_val: *mut c_void,
) -> Result {
    repoint(descr, |storage| {
        let Storage::Coo(a @ Coo { stride: 1, .. }) = storage else { return Err(other_format()) };
        (a.rows, a.columns, a.values) = (
            moved(a.rows, coo_row_ind)?,
            moved(a.columns, coo_col_ind)?,
            moved(a.values, coo_val)?,
        );
        Ok(())
    })
}

/// Points an interleaved COO descriptor at other arrays, none of them null.
#[entry]
fn rocsparse_coo_aos_set_pointers(
    descr: rocsparse_spmat_descr,
    coo_ind: *mut c_void,
    coo_val: *mut c_void,
) -> Result {
    repoint(descr, |storage| {
        let Storage::Coo(a @ Coo { stride: 2, .. }) = storage else { return Err(other_format()) };
        *a = Coo::interleaved(a.m, a.n, moved(a.rows, coo_ind)?, moved(a.values, coo_val)?, a.base);
        Ok(())
    })
}

/// Points a CSR descriptor at other arrays.
/// (until 6.4) None may be null.
/// (since 6.4) Only an array without elements may be null.
#[entry]
fn rocsparse_csr_set_pointers(
    descr: rocsparse_spmat_descr,
    csr_row_ptr: *mut c_void,
    csr_col_ind: *mut c_void,
    csr_val: *mut c_void,
) -> Result {
    repoint_compressed(descr, [csr_row_ptr, csr_col_ind, csr_val])
}

/// Points a CSC descriptor at other arrays.
/// (until 6.4) None may be null.
/// (since 6.4) Only an array without elements may be null.
#[entry]
fn rocsparse_csc_set_pointers(
    descr: rocsparse_spmat_descr,
    csc_col_ptr: *mut c_void,
    csc_row_ind: *mut c_void,
    csc_val: *mut c_void,
) -> Result {
    repoint_compressed(descr, [csc_col_ptr, csc_row_ind, csc_val])
}

/// Points a BSR descriptor at other arrays.
/// (until 6.4) None may be null.
/// (since 6.4) Only an array without elements may be null.
#[entry]
fn rocsparse_bsr_set_pointers(
    descr: rocsparse_spmat_descr,
    bsr_row_ptr: *mut c_void,
    bsr_col_ind: *mut c_void,
    bsr_val: *mut c_void,
) -> Result {
    repoint_compressed(descr, [bsr_row_ptr, bsr_col_ind, bsr_val])
}

/// Points an ELL descriptor at other arrays, none of them null.
#[entry]
fn rocsparse_ell_set_pointers(
    descr: rocsparse_spmat_descr,
    ell_col_ind: *mut c_void,
    ell_val: *mut c_void,
) -> Result {
    repoint(descr, |storage| {
        let Storage::Ell(a) = storage else { return Err(other_format()) };
        (a.columns, a.values) = (moved(a.columns, ell_col_ind)?, moved(a.values, ell_val)?);
        Ok(())
    })
}

/// Points a blocked ELL descriptor at other arrays, none of them null. Newer than 7.2.
#[cfg(since = "7.2")]
#[entry]
fn rocsparse_bell_set_pointers(
    descr: rocsparse_spmat_descr,
    bell_col_ind: *mut c_void,
    bell_val: *mut c_void,
) -> Result {
    repoint(descr, |storage| {
        let Storage::BlockedEll(a) = storage else { return Err(other_format()) };
        (a.columns, a.values) = (moved(a.columns, bell_col_ind)?, moved(a.values, bell_val)?);
        Ok(())
    })
}

/// Stores everything that a CSC descriptor was created with.
#[cfg(since = "6.4")]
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
    outputs! {
        let Storage::Csc(t) = descr.get()?.storage else { return Err(other_format()) };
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
#[cfg(since = "6.4")]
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

pub fn other_format() -> Error {
    error!(InvalidValue["descr"], "descr has another format")
}

/// New index arrays may hold a new pattern, so the analyses of the old one go.
fn repoint(
    descr: Arg<rocsparse_spmat_descr>,
    change: impl FnOnce(&mut Storage<'static>) -> Result,
) -> Result {
    let matrix = descr.get_mut()?;
    change(&mut matrix.storage)?;
    matrix.analyses.clear();
    Ok(())
}

fn repoint_compressed(
    descr: Arg<rocsparse_spmat_descr>,
    [offsets, columns, values]: [Arg<*mut c_void>; 3],
) -> Result {
    repoint(descr, |storage| {
        let (Storage::Csr(a) | Storage::Csc(a) | Storage::Bsr(Bsr { blocks: a, .. })) = storage
        else {
            return Err(other_format());
        };
        let offsets = offsets.array_of(a.offsets.ty(), a.m + 1)?;
        let moved = |old: Array, new: Arg<*mut c_void>| {
            if release::EMPTY_ARRAYS_MAY_BECOME_NULL {
                new.array_of(old.ty(), old.len())
            } else {
                moved(old, new)
            }
        };
        *a = Csr {
            offsets,
            columns: moved(a.columns, columns)?,
            values: moved(a.values, values)?,
            ..*a
        };
        Ok(())
    })
}
