//! bsrsv and bsrsm.

use engine::schedule::User;
use engine::trisolve::column;

use super::{Solve, columns, policies, report_buffer_size};
use crate::prelude::*;
use crate::schedule;

/// The size of the buffer that `rocsparse_sbsrsv_solve` needs.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrsv_buffer_size<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nnzb: rocsparse_int,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    info: rocsparse_mat_info,
    buffer_size: *mut usize,
) -> Result {
    let call = Solve::new(handle, descr, info, trans, User::BlockVectorSolve)?;
    let call = call.in_blocks(dir, block_dim, release::least_block_dim())?;
    let a = call.matrix(1, [mb, nnzb], bsr_val, [bsr_row_ptr, bsr_col_ind])?;
    report_buffer_size(a, buffer_size)
}

/// As `rocsparse_scsrsv_analysis`, for bsrsv.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrsv_analysis<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nnzb: rocsparse_int,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    info: rocsparse_mat_info,
    analysis: Enum<rocsparse_analysis_policy>,
    solve: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
) -> Result {
    let call = Solve::new(handle, descr, info, trans, User::BlockVectorSolve)?;
    let reuse = policies(analysis, solve)?;
    refuse_adjoint(call.op)?;
    let call = call.in_blocks(dir, block_dim, release::least_block_dim())?;
    let a = call.matrix(1, [mb, nnzb], bsr_val, [bsr_row_ptr, bsr_col_ind])?;
    let Some(a) = a else { return Ok(()) };
    call.analyse(a, 1, reuse, temp_buffer)
}

/// As `rocsparse_scsrsv_solve`, for A in BSR. The triangle cuts through the diagonal blocks. The
/// conjugate transpose is not implemented.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrsv_solve<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nnzb: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    info: rocsparse_mat_info,
    x: *const T,
    y: *mut T,
    policy: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
) -> Result {
    let call = Solve::new(handle, descr, info, trans, User::BlockVectorSolve)?;
    policy.decode()?;
    refuse_adjoint(call.op)?;
    let call = call.in_blocks(dir, block_dim, release::least_block_dim())?;
    let a = call.matrix(1, [mb, nnzb], bsr_val, [bsr_row_ptr, bsr_col_ind])?;
    let Some(a) = a else { return Ok(()) };
    let (m, _) = a.shape();
    call.solve(a, alpha, (column(x.array(m)?), column(y.array(m)?)), Op::NONE, temp_buffer)
}

/// As `rocsparse_csrsv_zero_pivot`, for bsrsv. The position is a block row.
#[entry(user = User::BlockVectorSolve)]
use schedule::zero_pivot as rocsparse_bsrsv_zero_pivot;

/// Frees the analyses of bsrsv in `info`. Routines that share one keep it.
#[entry(user = User::BlockVectorSolve)]
use schedule::clear as rocsparse_bsrsv_clear;

/// The size of the buffer that `rocsparse_sbsrsm_solve` needs. It does not depend on `nrhs`.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrsm_buffer_size<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans_A: Enum<rocsparse_operation>,
    trans_X: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nrhs: rocsparse_int,
    nnzb: rocsparse_int,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    info: rocsparse_mat_info,
    buffer_size: *mut usize,
) -> Result {
    if release::returns_early(handle, [mb, nrhs]) {
        dir.decode().and(trans_A.decode()).and(trans_X.decode())?;
        return report_size(buffer_size, 0);
    }
    let call = Solve::new(handle, descr, info, trans_A, User::BlockMatrixSolve)?;
    trans_X.decode()?;
    let call = call.in_blocks(dir, block_dim, 1)?;
    let a = call.matrix(nrhs.size()?, [mb, nnzb], bsr_val, [bsr_row_ptr, bsr_col_ind])?;
    report_buffer_size(a, buffer_size)
}

/// As `rocsparse_scsrsv_analysis`, for bsrsm. The result serves any number of right-hand sides.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrsm_analysis<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans_A: Enum<rocsparse_operation>,
    trans_X: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nrhs: rocsparse_int,
    nnzb: rocsparse_int,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    info: rocsparse_mat_info,
    analysis: Enum<rocsparse_analysis_policy>,
    solve: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
) -> Result {
    if release::returns_early(handle, [mb, nrhs]) {
        dir.decode().and(trans_A.decode()).and(trans_X.decode())?;
        return Ok(());
    }
    let call = Solve::new(handle, descr, info, trans_A, User::BlockMatrixSolve)?;
    let (_, reuse) = (trans_X.decode()?, policies(analysis, solve)?);
    let call = call.in_blocks(dir, block_dim, 1)?;
    let a = call.matrix(nrhs.size()?, [mb, nnzb], bsr_val, [bsr_row_ptr, bsr_col_ind])?;
    let Some(a) = a else { return Ok(()) };
    call.analyse(a, nrhs.size()?, reuse, temp_buffer)
}

/// Solves op(A) * op(X) = alpha * op(B), for A in BSR. B and X are column-major, and may be the same
/// matrix. op(B) has `nrhs` columns. Otherwise as `rocsparse_scsrsv_solve`.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrsm_solve<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans_A: Enum<rocsparse_operation>,
    trans_X: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nrhs: rocsparse_int,
    nnzb: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    info: rocsparse_mat_info,
    B: *const T,
    ldb: rocsparse_int,
    X: *mut T,
    ldx: rocsparse_int,
    policy: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
) -> Result {
    if release::returns_early(handle, [mb, nrhs]) {
        dir.decode().and(trans_A.decode()).and(trans_X.decode())?;
        return Ok(());
    }
    let call = Solve::new(handle, descr, info, trans_A, User::BlockMatrixSolve)?;
    let (op_x, _) = (trans_X.decode()?, policy.decode()?);
    let call = call.in_blocks(dir, block_dim, 1)?;
    let a = call.matrix(nrhs.size()?, [mb, nnzb], bsr_val, [bsr_row_ptr, bsr_col_ind])?;
    let Some(a) = a else { return Ok(()) };
    let sides = (columns(a, nrhs, op_x, B, ldb)?, columns(a, nrhs, op_x, X, ldx)?);
    call.solve(a, alpha, sides, op_x, temp_buffer)
}

/// As `rocsparse_csrsv_zero_pivot`, for bsrsm. The position is a block row.
#[entry(user = User::BlockMatrixSolve)]
use schedule::zero_pivot as rocsparse_bsrsm_zero_pivot;

/// Frees the analyses of bsrsm in `info`. Routines that share one keep it.
#[entry(user = User::BlockMatrixSolve)]
use schedule::clear as rocsparse_bsrsm_clear;

fn refuse_adjoint(op: Op) -> Result {
    ensure!(!op.conjugate, NotSupported, "bsrsv does not take the conjugate transpose");
    Ok(())
}
