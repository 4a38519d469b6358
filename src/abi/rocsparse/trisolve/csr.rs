//! csrsv and csrsm.

use engine::schedule::User;
use engine::trisolve::column;

use super::{Solve, columns, policies, report_buffer_size};
use crate::prelude::*;
use crate::schedule;

/// The size of the buffer that `rocsparse_scsrsv_solve` needs.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrsv_buffer_size<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    info: rocsparse_mat_info,
    buffer_size: *mut usize,
) -> Result {
    let call = Solve::new(handle, descr, info, trans, User::VectorSolve)?;
    report_buffer_size(call.matrix(1, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind])?, buffer_size)
}

/// Finds the order in which to solve with one triangle of A, or with its transpose. Blocks.
///
/// `info` keeps the result for each triangle and operation, and it holds while the pattern does. With
/// `rocsparse_analysis_policy_reuse`, one that another routine left in `info` is shared, if it is of
/// the same pattern.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrsv_analysis<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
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
) -> Result {
    let call = Solve::new(handle, descr, info, trans, User::VectorSolve)?;
    let reuse = policies(analysis, solve)?;
    let a = call.matrix(1, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind])?;
    let Some(a) = a else { return Ok(()) };
    call.analyse(a, 1, reuse, temp_buffer)
}

/// Solves op(A) * y = alpha * x, where A is the triangle that `descr` names. y may be x.
///
/// The analysis must come first. A missing or zero diagonal entry gives Inf or NaN, and
/// `rocsparse_csrsv_zero_pivot` reports it. Every run gives the same bits.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrsv_solve<T: Field>(
    handle: rocsparse_handle,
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
    let call = Solve::new(handle, descr, info, trans, User::VectorSolve)?;
    policy.decode()?;
    let a = call.matrix(1, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind])?;
    let Some(a) = a else { return Ok(()) };
    let (m, _) = a.shape();
    call.solve(a, alpha, (column(x.array(m)?), column(y.array(m)?)), Op::NONE, temp_buffer)
}

/// Stores the first row, in A's index base, at which the last analysis found no diagonal entry, or the
/// last solve a missing or zero one, and returns `rocsparse_status_zero_pivot`. If there is none, it
/// stores -1. Blocks.
#[entry(user = User::VectorSolve)]
use schedule::zero_pivot_with_descr as rocsparse_csrsv_zero_pivot;

/// Frees the analyses of csrsv for the triangle that `descr` names. Routines that share one keep it.
#[entry(user = User::VectorSolve)]
use schedule::clear_triangle as rocsparse_csrsv_clear;

/// The size of the buffer that `rocsparse_scsrsm_solve` needs. It does not depend on `nrhs`.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrsm_buffer_size<T: Field>(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    m: rocsparse_int,
    nrhs: rocsparse_int,
    nnz: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    B: *const T,
    ldb: rocsparse_int,
    info: rocsparse_mat_info,
    policy: Enum<rocsparse_solve_policy>,
    buffer_size: *mut usize,
) -> Result {
    if release::returns_early(handle, [m, nrhs]) {
        trans_A.decode().and(trans_B.decode()).and(nnz.size())?;
        return report_size(buffer_size, 0);
    }
    let call = Solve::new(handle, descr, info, trans_A, User::MatrixSolve)?;
    let (op_b, _) = (trans_B.decode()?, policy.decode()?);
    let a = call.matrix(nrhs.size()?, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind])?;
    if let Some(a) = a {
        columns(a, nrhs, op_b, B, ldb)?;
        require!(alpha);
    }
    report_buffer_size(a, buffer_size)
}

/// As `rocsparse_scsrsv_analysis`, for csrsm. The result serves any number of right-hand sides.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrsm_analysis<T: Field>(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    m: rocsparse_int,
    nrhs: rocsparse_int,
    nnz: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    B: *const T,
    ldb: rocsparse_int,
    info: rocsparse_mat_info,
    analysis: Enum<rocsparse_analysis_policy>,
    solve: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
) -> Result {
    if release::returns_early(handle, [m, nrhs]) {
        trans_A.decode().and(trans_B.decode()).and(nnz.size())?;
        return Ok(());
    }
    let call = Solve::new(handle, descr, info, trans_A, User::MatrixSolve)?;
    let (op_b, reuse) = (trans_B.decode()?, policies(analysis, solve)?);
    let a = call.matrix(nrhs.size()?, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind])?;
    let Some(a) = a else { return Ok(()) };
    columns(a, nrhs, op_b, B, ldb)?;
    require!(alpha);
    call.analyse(a, nrhs.size()?, reuse, temp_buffer)
}

/// Solves op(A) * op(X) = alpha * op(B), and stores X in place of the column-major B. op(B) has `nrhs`
/// columns. Otherwise as `rocsparse_scsrsv_solve`.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrsm_solve<T: Field>(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    m: rocsparse_int,
    nrhs: rocsparse_int,
    nnz: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    B: *mut T,
    ldb: rocsparse_int,
    info: rocsparse_mat_info,
    policy: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
) -> Result {
    if release::returns_early(handle, [m, nrhs]) {
        trans_A.decode().and(trans_B.decode()).and(nnz.size())?;
        return Ok(());
    }
    let call = Solve::new(handle, descr, info, trans_A, User::MatrixSolve)?;
    let (op_b, _) = (trans_B.decode()?, policy.decode()?);
    let a = call.matrix(nrhs.size()?, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind])?;
    let Some(a) = a else { return Ok(()) };
    let b = columns(a, nrhs, op_b, B, ldb)?;
    call.solve(a, alpha, (b, b), op_b, temp_buffer)
}

/// As `rocsparse_csrsv_zero_pivot`, for csrsm.
#[entry(user = User::MatrixSolve)]
use schedule::zero_pivot as rocsparse_csrsm_zero_pivot;

/// Frees the analyses of csrsm in `info`. Routines that share one keep it.
#[entry(user = User::MatrixSolve)]
use schedule::clear as rocsparse_csrsm_clear;
