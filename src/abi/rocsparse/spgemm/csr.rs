//! C = alpha * A * B + beta * D on CSR arrays.

use super::call::Gemm;
use super::reuse;
use crate::deferred::Matrix;
use crate::prelude::*;

/// Stores the size of the buffer for the steps of C = alpha * A * B + beta * D, where A is m by k.
///
/// A null scalar drops its term, whose matrices are then ignored. `info_C` remembers that for the
/// later steps. Neither matrix may be transposed.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrgemm_buffer_size<T: Field>(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    k: rocsparse_int,
    alpha: *const T,
    descr_A: rocsparse_mat_descr,
    nnz_A: rocsparse_int,
    csr_row_ptr_A: *const rocsparse_int,
    csr_col_ind_A: *const rocsparse_int,
    descr_B: rocsparse_mat_descr,
    nnz_B: rocsparse_int,
    csr_row_ptr_B: *const rocsparse_int,
    csr_col_ind_B: *const rocsparse_int,
    beta: *const T,
    descr_D: rocsparse_mat_descr,
    nnz_D: rocsparse_int,
    csr_row_ptr_D: *const rocsparse_int,
    csr_col_ind_D: *const rocsparse_int,
    info_C: rocsparse_mat_info,
    buffer_size: *mut usize,
) -> Result {
    let a = Matrix::pattern(descr_A, nnz_A, csr_row_ptr_A, csr_col_ind_A);
    let b = Matrix::pattern(descr_B, nnz_B, csr_row_ptr_B, csr_col_ind_B);
    let d = Matrix::pattern(descr_D, nnz_D, csr_row_ptr_D, csr_col_ind_D);
    let call = Gemm::new(handle, [trans_A, trans_B], [m, n, k], [a, b, d], info_C)?;
    call.size_buffer([alpha, beta], buffer_size)
}

/// Stores the row offsets of C, and its number of entries, or fails with `invalid_size` if that is
/// too large for a `rocsparse_int`. The rows of A, B and D may be unsorted. Blocks.
#[entry]
fn rocsparse_csrgemm_nnz(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    k: rocsparse_int,
    descr_A: rocsparse_mat_descr,
    nnz_A: rocsparse_int,
    csr_row_ptr_A: *const rocsparse_int,
    csr_col_ind_A: *const rocsparse_int,
    descr_B: rocsparse_mat_descr,
    nnz_B: rocsparse_int,
    csr_row_ptr_B: *const rocsparse_int,
    csr_col_ind_B: *const rocsparse_int,
    descr_D: rocsparse_mat_descr,
    nnz_D: rocsparse_int,
    csr_row_ptr_D: *const rocsparse_int,
    csr_col_ind_D: *const rocsparse_int,
    descr_C: rocsparse_mat_descr,
    csr_row_ptr_C: *mut rocsparse_int,
    nnz_C: *mut rocsparse_int,
    info_C: rocsparse_mat_info,
    temp_buffer: *mut c_void,
) -> Result {
    let a = Matrix::pattern(descr_A, nnz_A, csr_row_ptr_A, csr_col_ind_A);
    let b = Matrix::pattern(descr_B, nnz_B, csr_row_ptr_B, csr_col_ind_B);
    let d = Matrix::pattern(descr_D, nnz_D, csr_row_ptr_D, csr_col_ind_D);
    let call = Gemm::new(handle, [trans_A, trans_B], [m, n, k], [a, b, d], info_C)?;
    call.count(Matrix::offsets(descr_C, csr_row_ptr_C), nnz_C, temp_buffer)
}

/// C = alpha * A * B + beta * D, given the offsets that `rocsparse_csrgemm_nnz` found.
///
/// C's rows come out sorted, and every run gives the same bits. C may be the same arrays as a
/// sorted D whose pattern contains the product's. A term whose scalar is zero adds its pattern,
/// and its values are not read. It may block.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrgemm<T: Field>(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    k: rocsparse_int,
    alpha: *const T,
    descr_A: rocsparse_mat_descr,
    nnz_A: rocsparse_int,
    csr_val_A: *const T,
    csr_row_ptr_A: *const rocsparse_int,
    csr_col_ind_A: *const rocsparse_int,
    descr_B: rocsparse_mat_descr,
    nnz_B: rocsparse_int,
    csr_val_B: *const T,
    csr_row_ptr_B: *const rocsparse_int,
    csr_col_ind_B: *const rocsparse_int,
    beta: *const T,
    descr_D: rocsparse_mat_descr,
    nnz_D: rocsparse_int,
    csr_val_D: *const T,
    csr_row_ptr_D: *const rocsparse_int,
    csr_col_ind_D: *const rocsparse_int,
    descr_C: rocsparse_mat_descr,
    csr_val_C: *mut T,
    csr_row_ptr_C: *const rocsparse_int,
    csr_col_ind_C: *mut rocsparse_int,
    info_C: rocsparse_mat_info,
    temp_buffer: *mut c_void,
) -> Result {
    let a = Matrix::pattern(descr_A, nnz_A, csr_row_ptr_A, csr_col_ind_A).values(csr_val_A);
    let b = Matrix::pattern(descr_B, nnz_B, csr_row_ptr_B, csr_col_ind_B).values(csr_val_B);
    let d = Matrix::pattern(descr_D, nnz_D, csr_row_ptr_D, csr_col_ind_D).values(csr_val_D);
    let c = Matrix::offsets(descr_C, csr_row_ptr_C).columns(csr_col_ind_C).values(csr_val_C);
    let call = Gemm::new(handle, [trans_A, trans_B], [m, n, k], [a, b, d], info_C)?;
    call.sum(reuse::compute, [alpha, beta], c, temp_buffer)
}

/// Stores the sorted columns of C, given the offsets that `rocsparse_csrgemm_nnz` found.
///
/// On a GPU `info_C` keeps a list of the products, of 7 bytes each, unless memory is short. Blocks.
#[entry]
fn rocsparse_csrgemm_symbolic(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    k: rocsparse_int,
    descr_A: rocsparse_mat_descr,
    nnz_A: rocsparse_int,
    csr_row_ptr_A: *const rocsparse_int,
    csr_col_ind_A: *const rocsparse_int,
    descr_B: rocsparse_mat_descr,
    nnz_B: rocsparse_int,
    csr_row_ptr_B: *const rocsparse_int,
    csr_col_ind_B: *const rocsparse_int,
    descr_D: rocsparse_mat_descr,
    nnz_D: rocsparse_int,
    csr_row_ptr_D: *const rocsparse_int,
    csr_col_ind_D: *const rocsparse_int,
    descr_C: rocsparse_mat_descr,
    nnz_C: rocsparse_int,
    csr_row_ptr_C: *const rocsparse_int,
    csr_col_ind_C: *mut rocsparse_int,
    info_C: rocsparse_mat_info,
    temp_buffer: *mut c_void,
) -> Result {
    let a = Matrix::pattern(descr_A, nnz_A, csr_row_ptr_A, csr_col_ind_A);
    let b = Matrix::pattern(descr_B, nnz_B, csr_row_ptr_B, csr_col_ind_B);
    let d = Matrix::pattern(descr_D, nnz_D, csr_row_ptr_D, csr_col_ind_D);
    let c = Matrix::pattern(descr_C, nnz_C, csr_row_ptr_C, csr_col_ind_C);
    let call = Gemm::new(handle, [trans_A, trans_B], [m, n, k], [a, b, d], info_C)?;
    call.symbolic(c, temp_buffer)
}

/// Stores the values of C = alpha * A * B + beta * D, given the columns that
/// `rocsparse_csrgemm_symbolic` found. It can be repeated with other values in the same patterns.
/// It may block.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrgemm_numeric<T: Field>(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    k: rocsparse_int,
    alpha: *const T,
    descr_A: rocsparse_mat_descr,
    nnz_A: rocsparse_int,
    csr_val_A: *const T,
    csr_row_ptr_A: *const rocsparse_int,
    csr_col_ind_A: *const rocsparse_int,
    descr_B: rocsparse_mat_descr,
    nnz_B: rocsparse_int,
    csr_val_B: *const T,
    csr_row_ptr_B: *const rocsparse_int,
    csr_col_ind_B: *const rocsparse_int,
    beta: *const T,
    descr_D: rocsparse_mat_descr,
    nnz_D: rocsparse_int,
    csr_val_D: *const T,
    csr_row_ptr_D: *const rocsparse_int,
    csr_col_ind_D: *const rocsparse_int,
    descr_C: rocsparse_mat_descr,
    nnz_C: rocsparse_int,
    csr_val_C: *mut T,
    csr_row_ptr_C: *const rocsparse_int,
    csr_col_ind_C: *const rocsparse_int,
    info_C: rocsparse_mat_info,
    temp_buffer: *mut c_void,
) -> Result {
    let a = Matrix::pattern(descr_A, nnz_A, csr_row_ptr_A, csr_col_ind_A).values(csr_val_A);
    let b = Matrix::pattern(descr_B, nnz_B, csr_row_ptr_B, csr_col_ind_B).values(csr_val_B);
    let d = Matrix::pattern(descr_D, nnz_D, csr_row_ptr_D, csr_col_ind_D).values(csr_val_D);
    let c = Matrix::pattern(descr_C, nnz_C, csr_row_ptr_C, csr_col_ind_C).values(csr_val_C);
    let call = Gemm::new(handle, [trans_A, trans_B], [m, n, k], [a, b, d], info_C)?;
    call.sum(reuse::numeric, [alpha, beta], c, temp_buffer)
}
