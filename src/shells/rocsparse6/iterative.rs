//! The Jacobi iterations, with fewer looks at the norms.

use rocsparse_api::iterative::{ilu0, solve};

use crate::prelude::*;

/// As `rocsparse_scsritilu0_compute`, with `nfreeiter` more sweeps before each one that it counts
/// and measures. Only that one waits for the device. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xcsritilu0_compute_ex<T: Field>(
    handle: rocsparse_handle,
    alg: Enum<rocsparse_itilu0_alg>,
    option: rocsparse_int,
    nmaxiter: *mut rocsparse_int,
    nfreeiter: rocsparse_int,
    tol: T::Real,
    m: rocsparse_int,
    nnz: rocsparse_int,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    csr_val: *const T,
    ilu0: *mut T,
    idx_base: Enum<rocsparse_index_base>,
    buffer_size: usize,
    buffer: *mut c_void,
) -> Result {
    ilu0::compute(
        handle,
        alg,
        option,
        nmaxiter,
        nfreeiter.size(),
        tol,
        m,
        nnz,
        csr_row_ptr,
        csr_col_ind,
        csr_val,
        ilu0,
        idx_base,
        buffer_size,
        buffer,
    )
}

/// As `rocsparse_scsritsv_solve`, with `host_nfreeiter` more sweeps before each one that it counts
/// and measures. Only that one waits for the device. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xcsritsv_solve_ex<T: Field>(
    handle: rocsparse_handle,
    host_nmaxiter: *mut rocsparse_int,
    host_nfreeiter: rocsparse_int,
    host_tol: *const T::Real,
    host_history: *mut T::Real,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    nnz: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    info: rocsparse_mat_info,
    x: *const T,
    y: *mut T,
    policy: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
) -> Result {
    solve::improve(
        handle,
        host_nmaxiter,
        host_nfreeiter.size(),
        host_tol,
        host_history,
        trans,
        m,
        nnz,
        alpha,
        descr,
        csr_val,
        csr_row_ptr,
        csr_col_ind,
        info,
        x,
        y,
        policy,
        temp_buffer,
    )
}
