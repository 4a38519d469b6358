//! A sparse matrix times a dense vector.

use rocsparse_api::spmv::rocsparse_spmv_ex_body;

use crate::prelude::*;

/// As `rocsparse_spmv_ex`, whose place it has taken.
#[entry]
fn rocsparse_spmv(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    alpha: *const c_void,
    mat: rocsparse_const_spmat_descr,
    x: rocsparse_const_dnvec_descr,
    beta: *const c_void,
    y: rocsparse_dnvec_descr,
    compute_type: Enum<rocsparse_datatype>,
    alg: Enum<rocsparse_spmv_alg>,
    stage: Enum<rocsparse_spmv_stage>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
) -> Result {
    rocsparse_spmv_ex_body(
        handle,
        trans,
        alpha,
        mat.cast(),
        x.cast(),
        beta,
        y,
        compute_type,
        alg,
        stage,
        buffer_size,
        temp_buffer,
    )
}
