//! The sum of two sparse matrices.

use engine::{geam, primitives};

use crate::deferred::{Matrix, block_shape};
use crate::prelude::*;

/// Stores the row offsets of C = A + B, and its number of entries. The rows of A and B may be
/// unsorted, and hold duplicates, which add. Blocks.
#[entry]
fn rocsparse_csrgeam_nnz(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    descr_A: rocsparse_mat_descr,
    nnz_A: rocsparse_int,
    csr_row_ptr_A: *const rocsparse_int,
    csr_col_ind_A: *const rocsparse_int,
    descr_B: rocsparse_mat_descr,
    nnz_B: rocsparse_int,
    csr_row_ptr_B: *const rocsparse_int,
    csr_col_ind_B: *const rocsparse_int,
    descr_C: rocsparse_mat_descr,
    csr_row_ptr_C: *mut rocsparse_int,
    nnz_C: *mut rocsparse_int,
) -> Result {
    let a = Matrix::pattern(descr_A, nnz_A, csr_row_ptr_A, csr_col_ind_A);
    let b = Matrix::pattern(descr_B, nnz_B, csr_row_ptr_B, csr_col_ind_B);
    let c = Matrix::offsets(descr_C, csr_row_ptr_C);
    count(handle.get()?, [m, n], [a, b, c], nnz_C)
}

/// C = alpha * A + beta * B, given the offsets that `rocsparse_csrgeam_nnz` found.
///
/// C's rows come out sorted. C may be the same arrays as a matrix whose pattern contains the
/// other's. A matrix whose scalar is zero adds its pattern, and its values are not read.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrgeam<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    alpha: *const T,
    descr_A: rocsparse_mat_descr,
    nnz_A: rocsparse_int,
    csr_val_A: *const T,
    csr_row_ptr_A: *const rocsparse_int,
    csr_col_ind_A: *const rocsparse_int,
    beta: *const T,
    descr_B: rocsparse_mat_descr,
    nnz_B: rocsparse_int,
    csr_val_B: *const T,
    csr_row_ptr_B: *const rocsparse_int,
    csr_col_ind_B: *const rocsparse_int,
    descr_C: rocsparse_mat_descr,
    csr_val_C: *mut T,
    csr_row_ptr_C: *const rocsparse_int,
    csr_col_ind_C: *mut rocsparse_int,
) -> Result {
    let a = Matrix::pattern(descr_A, nnz_A, csr_row_ptr_A, csr_col_ind_A).values(csr_val_A);
    let b = Matrix::pattern(descr_B, nnz_B, csr_row_ptr_B, csr_col_ind_B).values(csr_val_B);
    let c = Matrix::offsets(descr_C, csr_row_ptr_C).columns(csr_col_ind_C).values(csr_val_C);
    add(handle.get()?, [m, n], BlockShape::SCALAR, [alpha, beta], [a, b, c])
}

/// As `rocsparse_csrgeam_nnz`, for the blocks of BSR matrices.
#[entry]
fn rocsparse_bsrgeam_nnzb(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    block_dim: rocsparse_int,
    descr_A: rocsparse_mat_descr,
    nnzb_A: rocsparse_int,
    bsr_row_ptr_A: *const rocsparse_int,
    bsr_col_ind_A: *const rocsparse_int,
    descr_B: rocsparse_mat_descr,
    nnzb_B: rocsparse_int,
    bsr_row_ptr_B: *const rocsparse_int,
    bsr_col_ind_B: *const rocsparse_int,
    descr_C: rocsparse_mat_descr,
    bsr_row_ptr_C: *mut rocsparse_int,
    nnzb_C: *mut rocsparse_int,
) -> Result {
    let ctx = handle.get()?;
    block_shape(dir, block_dim)?;
    let a = Matrix::pattern(descr_A, nnzb_A, bsr_row_ptr_A, bsr_col_ind_A);
    let b = Matrix::pattern(descr_B, nnzb_B, bsr_row_ptr_B, bsr_col_ind_B);
    let c = Matrix::offsets(descr_C, bsr_row_ptr_C);
    count(ctx, [mb, nb], [a, b, c], nnzb_C)
}

/// As `rocsparse_scsrgeam`, for BSR matrices, given the offsets that `rocsparse_bsrgeam_nnzb` found.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrgeam<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    block_dim: rocsparse_int,
    alpha: *const T,
    descr_A: rocsparse_mat_descr,
    nnzb_A: rocsparse_int,
    bsr_val_A: *const T,
    bsr_row_ptr_A: *const rocsparse_int,
    bsr_col_ind_A: *const rocsparse_int,
    beta: *const T,
    descr_B: rocsparse_mat_descr,
    nnzb_B: rocsparse_int,
    bsr_val_B: *const T,
    bsr_row_ptr_B: *const rocsparse_int,
    bsr_col_ind_B: *const rocsparse_int,
    descr_C: rocsparse_mat_descr,
    bsr_val_C: *mut T,
    bsr_row_ptr_C: *const rocsparse_int,
    bsr_col_ind_C: *mut rocsparse_int,
) -> Result {
    let (ctx, shape) = (handle.get()?, block_shape(dir, block_dim)?);
    let a = Matrix::pattern(descr_A, nnzb_A, bsr_row_ptr_A, bsr_col_ind_A).values(bsr_val_A);
    let b = Matrix::pattern(descr_B, nnzb_B, bsr_row_ptr_B, bsr_col_ind_B).values(bsr_val_B);
    let c = Matrix::offsets(descr_C, bsr_row_ptr_C).columns(bsr_col_ind_C).values(bsr_val_C);
    add(ctx, [mb, nb], shape, [alpha, beta], [a, b, c])
}

fn count(
    ctx: &Context,
    sizes: [Arg<rocsparse_int>; 2],
    matrices: [Matrix; 3],
    nnz: Arg<*mut rocsparse_int>,
) -> Result {
    let [a, b] = operands(sizes, BlockShape::SCALAR, matrices)?;
    let (nnz, c) = (nnz.scalar(ctx)?, matrices[2].result(ctx, a.blocks.m, a.blocks.n, a.shape)?);
    primitives::deliver_integer(ctx, geam::count(ctx, a.blocks, b.blocks, c.blocks)? as i64, nnz)
}

fn add<T: Field>(
    ctx: &Context,
    sizes: [Arg<rocsparse_int>; 2],
    shape: BlockShape,
    [alpha, beta]: [Arg<*const T>; 2],
    matrices: [Matrix; 3],
) -> Result {
    let [a, b] = operands(sizes, shape, matrices)?;
    let (alpha, beta) = (alpha.scalar(ctx)?, beta.scalar(ctx)?);
    if a.blocks.nnz() == 0 && b.blocks.nnz() == 0 {
        return Ok(());
    }
    geam::add(ctx, alpha, a, beta, b, matrices[2].result(ctx, a.blocks.m, a.blocks.n, shape)?)
}

/// A and B, after checking the descriptors of all three matrices.
fn operands(
    [m, n]: [Arg<rocsparse_int>; 2],
    shape: BlockShape,
    [a, b, c]: [Matrix; 3],
) -> Result<[Bsr<'static>; 2]> {
    for descr in [a.descr.get()?, b.descr.get()?, c.descr.get()?] {
        descr.require_general_and_sorted()?;
    }
    let (m, n) = (m.size()?, n.size()?);
    a.nnz().and(b.nnz())?;
    Ok([a.operand(m, n, shape)?, b.operand(m, n, shape)?])
}
