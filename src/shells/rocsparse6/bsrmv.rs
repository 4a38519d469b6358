//! A matrix of dense blocks times a dense vector. These took the places of the `_ex` forms.

use rocsparse_api::bsrmv::*;

use crate::prelude::*;

/// As `rocsparse_sbsrmv_ex_analysis`.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrmv_analysis<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    info: rocsparse_mat_info,
) -> Result {
    rocsparse_Xbsrmv_ex_analysis_body(
        handle,
        dir,
        trans,
        mb,
        nb,
        nnzb,
        descr,
        bsr_val,
        bsr_row_ptr,
        bsr_col_ind,
        block_dim,
        info,
    )
}

/// As `rocsparse_bsrmv_ex_clear`.
#[entry]
fn rocsparse_bsrmv_clear(handle: rocsparse_handle, info: rocsparse_mat_info) -> Result {
    rocsparse_bsrmv_ex_clear_body(handle, info)
}

/// As `rocsparse_sbsrmv_ex`.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrmv<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    info: rocsparse_mat_info,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    rocsparse_Xbsrmv_ex_body(
        handle,
        dir,
        trans,
        mb,
        nb,
        nnzb,
        alpha,
        descr,
        bsr_val,
        bsr_row_ptr,
        bsr_col_ind,
        block_dim,
        info,
        x,
        beta,
        y,
    )
}
