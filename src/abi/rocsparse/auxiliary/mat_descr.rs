use super::distinct;
use crate::prelude::*;

/// Creates a descriptor that says: zero-based, general, lower, non-unit and sorted.
#[entry]
fn rocsparse_create_mat_descr(descr: *mut rocsparse_mat_descr) -> Result {
    descr.create(MatDescr::default())
}

/// Gives `dest` the settings of `src`.
#[entry]
fn rocsparse_copy_mat_descr(dest: rocsparse_mat_descr, src: rocsparse_mat_descr) -> Result {
    distinct(dest, src)?;
    *dest.get_mut()? = *src.get()?;
    Ok(())
}

/// Destroys a descriptor. Null is allowed.
#[entry]
fn rocsparse_destroy_mat_descr(descr: rocsparse_mat_descr) -> Result {
    descr.destroy_if_present()
}

abi::settings! {
    descr: rocsparse_mat_descr, Arg::required;
    "index base": rocsparse_index_base = base, rocsparse_set_mat_index_base, rocsparse_get_mat_index_base;
    "matrix type": rocsparse_matrix_type = traits.kind, rocsparse_set_mat_type, rocsparse_get_mat_type;
    "fill mode": rocsparse_fill_mode = traits.triangle, rocsparse_set_mat_fill_mode, rocsparse_get_mat_fill_mode;
    "diagonal type": rocsparse_diag_type = traits.diagonal, rocsparse_set_mat_diag_type, rocsparse_get_mat_diag_type;
    "storage mode": rocsparse_storage_mode = traits.sorting, rocsparse_set_mat_storage_mode, rocsparse_get_mat_storage_mode;
}
