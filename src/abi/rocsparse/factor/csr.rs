//! csrilu0 and csric0.

use engine::schedule::User;

use super::{Matrix, numeric_boost};
use crate::prelude::*;
use crate::schedule;

/// The size of the buffer that `rocsparse_scsrilu0` needs.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrilu0_buffer_size<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    info: rocsparse_mat_info,
    buffer_size: *mut usize,
) -> Result {
    let a = Matrix::new(descr, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind], None);
    a.buffer_size(handle, info, buffer_size)
}

/// Finds, from the pattern alone, the order in which rows can be factorised, and keeps it in
/// `info`. With the policy `reuse` it shares any analysis of the lower triangle that `info` holds.
/// It refuses unsorted rows and repeated columns. Blocks.
#[entry(s, d, c, z, user = User::Ilu0)]
use analyse as rocsparse_Xcsrilu0_analysis;

/// Overwrites A with L and U such that L * U = A wherever A has an entry. The unit diagonal of L is
/// not stored. It needs the analysis, gives the same bits on every run, and may be captured.
///
/// It succeeds even if a pivot is missing or zero: ask `rocsparse_csrilu0_zero_pivot`.
/// What depends on such a pivot is Inf or NaN.
#[entry(s, d, c, z, user = User::Ilu0)]
use factorise as rocsparse_Xcsrilu0;

/// While enabled, a pivot whose magnitude is at most `boost_tol` is replaced by `boost_val`. Each
/// factorisation reads the two anew, in its pointer mode, so they must stay valid.
#[entry(s, d, c, z)]
pub fn rocsparse_Xcsrilu0_numeric_boost<T: Field>(
    handle: rocsparse_handle,
    info: rocsparse_mat_info,
    enable_boost: c_int,
    boost_tol: *const T::Real,
    boost_val: *const T,
) -> Result {
    numeric_boost(handle, info, enable_boost, boost_tol, boost_val)
}

/// As `rocsparse_scsrilu0_numeric_boost`, with the tolerance in double precision.
#[entry(s, c)]
pub fn rocsparse_dXcsrilu0_numeric_boost<T: Field>(
    handle: rocsparse_handle,
    info: rocsparse_mat_info,
    enable_boost: c_int,
    boost_tol: *const f64,
    boost_val: *const T,
) -> Result {
    numeric_boost(handle, info, enable_boost, boost_tol, boost_val)
}

/// Stores the first row whose pivot the last analysis or factorisation found missing or zero, in
/// the index base, and returns `zero_pivot`; or stores -1. Blocks.
#[entry(user = User::Ilu0)]
use schedule::zero_pivot as rocsparse_csrilu0_zero_pivot;

/// Frees the analysis of csrilu0 in `info`. Routines that share it keep it.
#[entry(user = User::Ilu0)]
use schedule::clear as rocsparse_csrilu0_clear;

/// The size of the buffer that `rocsparse_scsric0` needs.
#[entry(s, d, c, z)]
use rocsparse_Xcsrilu0_buffer_size as rocsparse_Xcsric0_buffer_size;

/// As `rocsparse_scsrilu0_analysis`, for csric0.
#[entry(s, d, c, z, user = User::Ic0)]
use analyse as rocsparse_Xcsric0_analysis;

/// Overwrites the lower triangle of A with L such that L * L^H = A wherever that triangle has an
/// entry. A pivot whose square is negative is NaN, and `rocsparse_csric0_zero_pivot` reports it too.
/// Otherwise as `rocsparse_scsrilu0`.
#[entry(s, d, c, z, user = User::Ic0)]
use factorise as rocsparse_Xcsric0;

/// As `rocsparse_csrilu0_zero_pivot`, for csric0.
#[entry(user = User::Ic0)]
use schedule::zero_pivot as rocsparse_csric0_zero_pivot;

/// Frees the analysis of csric0 in `info`. Routines that share it keep it.
#[entry(user = User::Ic0)]
use schedule::clear as rocsparse_csric0_clear;

#[template]
fn analyse<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    info: rocsparse_mat_info,
    analysis: Enum<rocsparse_analysis_policy>,
    solve: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
    user: User,
) -> Result {
    let a = Matrix::new(descr, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind], None);
    a.analyse(handle, (info, user.value()), analysis, solve, temp_buffer)
}

#[template]
fn factorise<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *mut T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    info: rocsparse_mat_info,
    policy: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
    user: User,
) -> Result {
    if matches!(user.value(), User::Ilu0) && release::returns_early(handle, [m]) {
        return Ok(());
    }
    let a = Matrix::new(descr, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind], None);
    a.factorise(handle, (info, user.value()), policy, temp_buffer)
}
