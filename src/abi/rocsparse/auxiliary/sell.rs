//! The descriptors of sliced ELL matrices.

use super::spmat_formats::sizes;
use super::spmat_parts::other_format;
use crate::prelude::*;

/// Describes a sliced ELL matrix: each `sell_slice_size` rows are an ELL matrix of their own width,
/// stored slot by slot from their offset on.
///
/// The last slice is padded to full height, and an unused slot has the column `idx_base` - 1.
/// `sell_colval_size` counts the slots, and `nnz` those that are used.
#[entry]
pub fn rocsparse_create_sell_descr(
    descr: *mut rocsparse_spmat_descr,
    rows: i64,
    cols: i64,
    nnz: i64,
    sell_slice_size: i64,
    sell_colval_size: i64,
    sell_slice_offsets: *mut c_void,
    sell_col_ind: *mut c_void,
    sell_val: *mut c_void,
    sell_slice_offsets_type: Enum<rocsparse_indextype>,
    sell_col_ind_type: Enum<rocsparse_indextype>,
    idx_base: Enum<rocsparse_index_base>,
    data_type: Enum<rocsparse_datatype>,
) -> Result {
    require!(descr);
    let (offset, index) = (sell_slice_offsets_type.decode()?, sell_col_ind_type.decode()?);
    let (base, value) = (idx_base.decode()?, data_type.decode()?);
    let (m, n, nnz) = sizes(rows, cols, nnz)?;
    let (height, len) = (sell_slice_size.at_least(1)?, sell_colval_size.at_least(nnz)?);
    let fits = height <= m || m == 0;
    ensure!(fits, InvalidSize["sell_slice_size"], "a slice has {height} rows, and the matrix {m}");
    let is_absent = len == 0 && sell_slice_offsets.is_null();
    let offsets =
        sell_slice_offsets.array_of(offset, if is_absent { 0 } else { m.div_ceil(height) + 1 })?;
    let (columns, values) = (sell_col_ind.array_of(index, len)?, sell_val.array_of(value, len)?);
    let a = SlicedEll { m, n, nnz, height, offsets, columns, values, base };
    descr.create(SparseMatrix::new(Storage::SlicedEll(a)))
}

/// Stores everything that a sliced ELL descriptor was created with.
#[entry]
pub fn rocsparse_sell_get(
    descr: rocsparse_spmat_descr,
    rows: *mut i64,
    cols: *mut i64,
    nnz: *mut i64,
    sell_slice_size: *mut i64,
    sell_colval_size: *mut i64,
    sell_slice_offsets: *mut *mut c_void,
    sell_col_ind: *mut *mut c_void,
    sell_val: *mut *mut c_void,
    sell_slice_offsets_type: *mut rocsparse_indextype,
    sell_col_ind_type: *mut rocsparse_indextype,
    idx_base: *mut rocsparse_index_base,
    data_type: *mut rocsparse_datatype,
) -> Result {
    let Storage::SlicedEll(a) = descr.get()?.storage else { return Err(other_format()) };
    outputs! {
        rows = a.m as i64,
        cols = a.n as i64,
        nnz = a.nnz as i64,
        sell_slice_size = a.height as i64,
        sell_colval_size = a.columns.len() as i64,
        sell_slice_offsets = a.offsets.address(),
        sell_col_ind = a.columns.address(),
        sell_val = a.values.address(),
        sell_slice_offsets_type = CEnum::encode(a.offsets.ty())?,
        sell_col_ind_type = CEnum::encode(a.columns.ty())?,
        idx_base = CEnum::encode(a.base)?,
        data_type = CEnum::encode(a.values.ty())?,
    }
}
