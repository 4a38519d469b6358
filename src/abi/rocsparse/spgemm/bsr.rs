//! C = alpha * A * B + beta * D on BSR arrays.

use super::call::Gemm;
use super::reuse;
use crate::deferred::{Matrix, block_shape};
use crate::prelude::*;

/// As `rocsparse_scsrgemm_buffer_size`, for BSR matrices.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrgemm_buffer_size<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    kb: rocsparse_int,
    block_dim: rocsparse_int,
    alpha: *const T,
    descr_A: rocsparse_mat_descr,
    nnzb_A: rocsparse_int,
    bsr_row_ptr_A: *const rocsparse_int,
    bsr_col_ind_A: *const rocsparse_int,
    descr_B: rocsparse_mat_descr,
    nnzb_B: rocsparse_int,
    bsr_row_ptr_B: *const rocsparse_int,
    bsr_col_ind_B: *const rocsparse_int,
    beta: *const T,
    descr_D: rocsparse_mat_descr,
    nnzb_D: rocsparse_int,
    bsr_row_ptr_D: *const rocsparse_int,
    bsr_col_ind_D: *const rocsparse_int,
    info_C: rocsparse_mat_info,
    buffer_size: *mut usize,
) -> Result {
    let a = Matrix::pattern(descr_A, nnzb_A, bsr_row_ptr_A, bsr_col_ind_A);
    let b = Matrix::pattern(descr_B, nnzb_B, bsr_row_ptr_B, bsr_col_ind_B);
    let d = Matrix::pattern(descr_D, nnzb_D, bsr_row_ptr_D, bsr_col_ind_D);
    let call = Gemm::new(handle, [trans_A, trans_B], [mb, nb, kb], [a, b, d], info_C)?;
    let call = call.with_blocks(block_shape(dir, block_dim)?);
    call.size_buffer([alpha, beta], buffer_size)
}

/// As `rocsparse_csrgemm_nnz`, for the blocks of BSR matrices.
#[entry]
fn rocsparse_bsrgemm_nnzb(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    kb: rocsparse_int,
    block_dim: rocsparse_int,
    descr_A: rocsparse_mat_descr,
    nnzb_A: rocsparse_int,
    bsr_row_ptr_A: *const rocsparse_int,
    bsr_col_ind_A: *const rocsparse_int,
    descr_B: rocsparse_mat_descr,
    nnzb_B: rocsparse_int,
    bsr_row_ptr_B: *const rocsparse_int,
    bsr_col_ind_B: *const rocsparse_int,
    descr_D: rocsparse_mat_descr,
    nnzb_D: rocsparse_int,
    bsr_row_ptr_D: *const rocsparse_int,
    bsr_col_ind_D: *const rocsparse_int,
    descr_C: rocsparse_mat_descr,
    bsr_row_ptr_C: *mut rocsparse_int,
    nnzb_C: *mut rocsparse_int,
    info_C: rocsparse_mat_info,
    temp_buffer: *mut c_void,
) -> Result {
    let a = Matrix::pattern(descr_A, nnzb_A, bsr_row_ptr_A, bsr_col_ind_A);
    let b = Matrix::pattern(descr_B, nnzb_B, bsr_row_ptr_B, bsr_col_ind_B);
    let d = Matrix::pattern(descr_D, nnzb_D, bsr_row_ptr_D, bsr_col_ind_D);
    let call = Gemm::new(handle, [trans_A, trans_B], [mb, nb, kb], [a, b, d], info_C)?;
    let call = call.with_blocks(block_shape(dir, block_dim)?);
    call.count(Matrix::offsets(descr_C, bsr_row_ptr_C), nnzb_C, temp_buffer)
}

/// As `rocsparse_scsrgemm`, for BSR matrices, given the offsets that `rocsparse_bsrgemm_nnzb` found.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrgemm<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    kb: rocsparse_int,
    block_dim: rocsparse_int,
    alpha: *const T,
    descr_A: rocsparse_mat_descr,
    nnzb_A: rocsparse_int,
    bsr_val_A: *const T,
    bsr_row_ptr_A: *const rocsparse_int,
    bsr_col_ind_A: *const rocsparse_int,
    descr_B: rocsparse_mat_descr,
    nnzb_B: rocsparse_int,
    bsr_val_B: *const T,
    bsr_row_ptr_B: *const rocsparse_int,
    bsr_col_ind_B: *const rocsparse_int,
    beta: *const T,
    descr_D: rocsparse_mat_descr,
    nnzb_D: rocsparse_int,
    bsr_val_D: *const T,
    bsr_row_ptr_D: *const rocsparse_int,
    bsr_col_ind_D: *const rocsparse_int,
    descr_C: rocsparse_mat_descr,
    bsr_val_C: *mut T,
    bsr_row_ptr_C: *const rocsparse_int,
    bsr_col_ind_C: *mut rocsparse_int,
    info_C: rocsparse_mat_info,
    temp_buffer: *mut c_void,
) -> Result {
    let a = Matrix::pattern(descr_A, nnzb_A, bsr_row_ptr_A, bsr_col_ind_A).values(bsr_val_A);
    let b = Matrix::pattern(descr_B, nnzb_B, bsr_row_ptr_B, bsr_col_ind_B).values(bsr_val_B);
    let d = Matrix::pattern(descr_D, nnzb_D, bsr_row_ptr_D, bsr_col_ind_D).values(bsr_val_D);
    let c = Matrix::offsets(descr_C, bsr_row_ptr_C).columns(bsr_col_ind_C).values(bsr_val_C);
    let call = Gemm::new(handle, [trans_A, trans_B], [mb, nb, kb], [a, b, d], info_C)?;
    let call = call.with_blocks(block_shape(dir, block_dim)?);
    call.sum(reuse::compute, [alpha, beta], c, temp_buffer)
}
