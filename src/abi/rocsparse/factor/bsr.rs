//! bsrilu0 and bsric0.

use engine::schedule::User;

use super::{Matrix, csr};
use crate::prelude::*;
use crate::schedule;

/// The size of the buffer that `rocsparse_sbsrilu0` needs.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrilu0_buffer_size<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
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
    let blocks = Some((dir, block_dim));
    let a = Matrix::new(descr, [mb, nnzb], bsr_val, [bsr_row_ptr, bsr_col_ind], blocks);
    a.buffer_size(handle, info, buffer_size)
}

/// As `rocsparse_scsrilu0_analysis`, for bsrilu0.
#[entry(s, d, c, z, user = User::BlockIlu0)]
use analyse as rocsparse_Xbsrilu0_analysis;

/// As `rocsparse_scsrilu0`, for A in BSR. The triangles cut through the diagonal blocks.
#[entry(s, d, c, z, user = User::BlockIlu0)]
use factorise as rocsparse_Xbsrilu0;

/// As `rocsparse_scsrilu0_numeric_boost`, whose setting it shares.
#[entry(s, d, c, z)]
use csr::rocsparse_Xcsrilu0_numeric_boost as rocsparse_Xbsrilu0_numeric_boost;

/// As `rocsparse_sbsrilu0_numeric_boost`, with the tolerance in double precision.
#[entry(s, c)]
use csr::rocsparse_dXcsrilu0_numeric_boost as rocsparse_dXbsrilu0_numeric_boost;

/// As `rocsparse_csrilu0_zero_pivot`, for bsrilu0. The position is a block row.
#[entry(user = User::BlockIlu0)]
use schedule::zero_pivot as rocsparse_bsrilu0_zero_pivot;

/// Frees the analysis of bsrilu0 in `info`. Routines that share it keep it.
#[entry(user = User::BlockIlu0)]
use schedule::clear as rocsparse_bsrilu0_clear;

/// The size of the buffer that `rocsparse_sbsric0` needs.
#[entry(s, d, c, z)]
use rocsparse_Xbsrilu0_buffer_size as rocsparse_Xbsric0_buffer_size;

/// As `rocsparse_scsrilu0_analysis`, for bsric0.
#[entry(s, d, c, z, user = User::BlockIc0)]
use analyse as rocsparse_Xbsric0_analysis;

/// As `rocsparse_scsric0`, for A in BSR. The triangle cuts through the diagonal blocks.
#[entry(s, d, c, z, user = User::BlockIc0)]
use factorise as rocsparse_Xbsric0;

/// As `rocsparse_csrilu0_zero_pivot`, for bsric0. The position is a block row.
#[entry(user = User::BlockIc0)]
use schedule::zero_pivot as rocsparse_bsric0_zero_pivot;

/// Frees the analysis of bsric0 in `info`. Routines that share it keep it.
#[entry(user = User::BlockIc0)]
use schedule::clear as rocsparse_bsric0_clear;

#[template]
fn analyse<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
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
    user: User,
) -> Result {
    let blocks = Some((dir, block_dim));
    let a = Matrix::new(descr, [mb, nnzb], bsr_val, [bsr_row_ptr, bsr_col_ind], blocks);
    a.analyse(handle, (info, user.value()), analysis, solve, temp_buffer)
}

#[template]
fn factorise<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    mb: rocsparse_int,
    nnzb: rocsparse_int,
    descr: rocsparse_mat_descr,
    bsr_val: *mut T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    info: rocsparse_mat_info,
    policy: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
    user: User,
) -> Result {
    let blocks = Some((dir, block_dim));
    let a = Matrix::new(descr, [mb, nnzb], bsr_val, [bsr_row_ptr, bsr_col_ind], blocks);
    a.factorise(handle, (info, user.value()), policy, temp_buffer)
}
