//! Conversions among CSR, BSR and GEBSR.

#![allow(non_snake_case, reason = "the parameters have their C names")]

use abi::reblock::{Conversion, Uncounted, block_shape};
use engine::convert::reblock;

use crate::prelude::*;

/// The first step from CSR to BSR: writes the ceil(m / `block_dim`) + 1 offsets, and the number of
/// blocks, which follows the pointer mode. Blocks.
#[entry]
fn rocsparse_csr2bsr_nnz(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    m: rocsparse_int,
    n: rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    bsr_descr: rocsparse_mat_descr,
    bsr_row_ptr: *mut rocsparse_int,
    bsr_nnz: *mut rocsparse_int,
) -> Result {
    let job = begin(handle, dir, [m, n], [csr_descr, bsr_descr], [block_dim; 2], 1)?;
    job.count_blocks([csr_row_ptr, csr_col_ind], bsr_row_ptr, bsr_nnz)
}

/// Converts CSR to BSR, given the offsets from `rocsparse_csr2bsr_nnz`. Zeros fill the blocks, and
/// pad the matrix to a whole number of them. Rows may be unsorted, and duplicates add. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xcsr2bsr<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    m: rocsparse_int,
    n: rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    bsr_descr: rocsparse_mat_descr,
    bsr_val: *mut T,
    bsr_row_ptr: *mut rocsparse_int,
    bsr_col_ind: *mut rocsparse_int,
) -> Result {
    let job = begin(handle, dir, [m, n], [csr_descr, bsr_descr], [block_dim; 2], 1)?;
    job.make_blocks((csr_val, csr_row_ptr, csr_col_ind), (bsr_val, bsr_row_ptr, bsr_col_ind))
}

/// Sets the diagonal to `value` in the rows from m on, which pad an m by m matrix to whole blocks.
/// This keeps it from being singular. Nothing changes if the last diagonal block is not stored.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrpad_value<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    mb: rocsparse_int,
    nnzb: rocsparse_int,
    block_dim: rocsparse_int,
    value: T,
    bsr_descr: rocsparse_mat_descr,
    bsr_val: *mut T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
) -> Result {
    let (ctx, descr) = (handle.get()?, bsr_descr.get()?);
    let (m, mb, nnzb, size) = (m.size()?, mb.size()?, nnzb.size()?, block_dim.at_least(1)?);
    ensure!(m.div_ceil(size) == mb, InvalidSize, "{m} rows do not make {mb} block rows of {size}");
    if mb == 0 || nnzb == 0 {
        return Ok(());
    }
    // The diagonal of a block is in the same place in both directions.
    let shape = BlockShape::square(size, Order::RowMajor);
    let a = descr.bsr((mb, mb, nnzb), shape, bsr_val, bsr_row_ptr, bsr_col_ind)?;
    let mut value = [value.value()];
    // SAFETY: only this call gets it, as a scalar.
    reblock::pad_diagonal(ctx, a, m, unsafe { Scalar::local(&mut value) })
}

/// The size of the buffer for `rocsparse_csr2gebsr_nnz` and `rocsparse_Xcsr2gebsr`.
#[entry(s, d, c, z)]
fn rocsparse_Xcsr2gebsr_buffer_size<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    m: rocsparse_int,
    n: rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    row_block_dim: rocsparse_int,
    col_block_dim: rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    handle.get()?;
    let (descr, order) = (csr_descr.get()?, dir.decode()?);
    descr.require_sorted()?;
    let (m, n) = (m.size()?, n.size()?);
    let shape = block_shape(row_block_dim, col_block_dim, release::least_block_dim(), order)?;
    if m > 0 && n > 0 && shape.area() > 0 {
        Uncounted::new(descr, (m, n), csr_val, csr_row_ptr, csr_col_ind)?;
    }
    report_size(buffer_size, 0)
}

/// The first step from CSR to GEBSR: writes the ceil(m / `row_block_dim`) + 1 offsets, and the
/// number of blocks, which follows the pointer mode. Blocks.
#[entry]
fn rocsparse_csr2gebsr_nnz(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    m: rocsparse_int,
    n: rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    bsr_descr: rocsparse_mat_descr,
    bsr_row_ptr: *mut rocsparse_int,
    row_block_dim: rocsparse_int,
    col_block_dim: rocsparse_int,
    bsr_nnz_devhost: *mut rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let (dims, least) = ([row_block_dim, col_block_dim], release::least_block_dim());
    let job = begin(handle, dir, [m, n], [csr_descr, bsr_descr], dims, least)?;
    if !job.is_empty() {
        check_buffer(job.shape, temp_buffer)?;
    }
    job.count_blocks([csr_row_ptr, csr_col_ind], bsr_row_ptr, bsr_nnz_devhost)
}

/// Converts CSR to GEBSR, given the offsets from `rocsparse_csr2gebsr_nnz`. Zeros fill the blocks,
/// and pad the matrix to a whole number of them. Rows may be unsorted, and duplicates add. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xcsr2gebsr<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    m: rocsparse_int,
    n: rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    bsr_descr: rocsparse_mat_descr,
    bsr_val: *mut T,
    bsr_row_ptr: *mut rocsparse_int,
    bsr_col_ind: *mut rocsparse_int,
    row_block_dim: rocsparse_int,
    col_block_dim: rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let (dims, least) = ([row_block_dim, col_block_dim], release::least_block_dim());
    let job = begin(handle, dir, [m, n], [csr_descr, bsr_descr], dims, least)?;
    if !job.is_empty() {
        check_buffer(job.shape, temp_buffer)?;
    }
    job.make_blocks((csr_val, csr_row_ptr, csr_col_ind), (bsr_val, bsr_row_ptr, bsr_col_ind))
}

/// Converts BSR to CSR. Every element of a block becomes an entry, even a zero. A result too
/// large for 32-bit offsets is refused, and it blocks if the sizes allow one. In a graph such a
/// result gets -1 for every offset.
#[entry(s, d, c, z)]
fn rocsparse_Xbsr2csr<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    bsr_descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_val: *mut T,
    csr_row_ptr: *mut rocsparse_int,
    csr_col_ind: *mut rocsparse_int,
) -> Result {
    let job = begin(handle, dir, [mb, nb], [bsr_descr, csr_descr], [block_dim; 2], 1)?;
    job.expand_blocks((bsr_val, bsr_row_ptr, bsr_col_ind), (csr_val, csr_row_ptr, csr_col_ind))
}

/// Converts GEBSR to CSR. Every element of a block becomes an entry, even a zero. A result too
/// large for 32-bit offsets is refused, and it blocks if the sizes allow one. In a graph such a
/// result gets -1 for every offset.
#[entry(s, d, c, z)]
fn rocsparse_Xgebsr2csr<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    bsr_descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    row_block_dim: rocsparse_int,
    col_block_dim: rocsparse_int,
    csr_descr: rocsparse_mat_descr,
    csr_val: *mut T,
    csr_row_ptr: *mut rocsparse_int,
    csr_col_ind: *mut rocsparse_int,
) -> Result {
    let dims = [row_block_dim, col_block_dim];
    let job = begin(handle, dir, [mb, nb], [bsr_descr, csr_descr], dims, 1)?;
    job.expand_blocks((bsr_val, bsr_row_ptr, bsr_col_ind), (csr_val, csr_row_ptr, csr_col_ind))
}

/// The size of the buffer for `rocsparse_gebsr2gebsr_nnz` and `rocsparse_Xgebsr2gebsr`.
#[entry(s, d, c, z)]
fn rocsparse_Xgebsr2gebsr_buffer_size<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    descr_A: rocsparse_mat_descr,
    bsr_val_A: *const T,
    bsr_row_ptr_A: *const rocsparse_int,
    bsr_col_ind_A: *const rocsparse_int,
    row_block_dim_A: rocsparse_int,
    col_block_dim_A: rocsparse_int,
    row_block_dim_C: rocsparse_int,
    col_block_dim_C: rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    handle.get()?;
    let (descr, order) = (descr_A.get()?, dir.decode()?);
    descr.require_sorted()?;
    let sizes = (mb.size()?, nb.size()?, nnzb.size()?);
    let shape = block_shape(row_block_dim_A, col_block_dim_A, 1, order)?;
    block_shape(row_block_dim_C, col_block_dim_C, 1, order)?;
    descr.bsr(sizes, shape, bsr_val_A, bsr_row_ptr_A, bsr_col_ind_A)?;
    require!(buffer_size);
    descr.require_general()?;
    report_size(buffer_size, 0)
}

/// The first step to another block size: writes C's offsets, and its number of blocks, which
/// follows the pointer mode. Blocks.
#[entry]
fn rocsparse_gebsr2gebsr_nnz(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    descr_A: rocsparse_mat_descr,
    bsr_row_ptr_A: *const rocsparse_int,
    bsr_col_ind_A: *const rocsparse_int,
    row_block_dim_A: rocsparse_int,
    col_block_dim_A: rocsparse_int,
    descr_C: rocsparse_mat_descr,
    bsr_row_ptr_C: *mut rocsparse_int,
    row_block_dim_C: rocsparse_int,
    col_block_dim_C: rocsparse_int,
    nnz_total_dev_host_ptr: *mut rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, from, to, order) = (handle.get()?, descr_A.get()?, descr_C.get()?, dir.decode()?);
    if release::GEBSR2GEBSR_NEEDS_SORTED {
        from.require_sorted().and(to.require_sorted())?;
    }
    let (m, n, nnzb) = (mb.size()?, nb.size()?, nnzb.size()?);
    let shape = block_shape(row_block_dim_A, col_block_dim_A, 1, order)?;
    let to_shape = block_shape(row_block_dim_C, col_block_dim_C, 1, order)?;
    let (job, buffer) =
        (Conversion { ctx, from, to, m, n, shape }, check_buffer(to_shape, temp_buffer));
    let a = (nnzb, bsr_row_ptr_A, bsr_col_ind_A);
    job.count_reblocked(a, (to_shape, bsr_row_ptr_C), nnz_total_dev_host_ptr, buffer)
}

/// Converts GEBSR to another block size, given the offsets from `rocsparse_gebsr2gebsr_nnz`. C has
/// a block wherever it overlaps one of A's, and `dir` holds for both. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xgebsr2gebsr<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    descr_A: rocsparse_mat_descr,
    bsr_val_A: *const T,
    bsr_row_ptr_A: *const rocsparse_int,
    bsr_col_ind_A: *const rocsparse_int,
    row_block_dim_A: rocsparse_int,
    col_block_dim_A: rocsparse_int,
    descr_C: rocsparse_mat_descr,
    bsr_val_C: *mut T,
    bsr_row_ptr_C: *mut rocsparse_int,
    bsr_col_ind_C: *mut rocsparse_int,
    row_block_dim_C: rocsparse_int,
    col_block_dim_C: rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, from, to, order) = (handle.get()?, descr_A.get()?, descr_C.get()?, dir.decode()?);
    from.require_sorted().and(to.require_sorted())?;
    let (m, n, nnzb) = (mb.size()?, nb.size()?, nnzb.size()?);
    let shape = block_shape(row_block_dim_A, col_block_dim_A, 1, order)?;
    let to_shape = block_shape(row_block_dim_C, col_block_dim_C, 1, order)?;
    let (job, buffer) =
        (Conversion { ctx, from, to, m, n, shape }, check_buffer(to_shape, temp_buffer));
    let a = (nnzb, (bsr_val_A, bsr_row_ptr_A, bsr_col_ind_A));
    job.reblock(a, (to_shape, (bsr_val_C, bsr_row_ptr_C, bsr_col_ind_C)), buffer)
}

/// The checks with which most of these routines begin. A block's sides must be at least `least`.
fn begin<'a>(
    handle: Arg<'a, rocsparse_handle>,
    dir: Arg<'a, Enum<rocsparse_direction>>,
    [m, n]: [Arg<'a, rocsparse_int>; 2],
    [from, to]: [Arg<'a, rocsparse_mat_descr>; 2],
    [height, width]: [Arg<'a, rocsparse_int>; 2],
    least: usize,
) -> Result<Conversion<'a, MatDescr>> {
    let (ctx, from, to, order) = (handle.get()?, from.get()?, to.get()?, dir.decode()?);
    from.require_sorted().and(to.require_sorted())?;
    let (m, n, shape) = (m.size()?, n.size()?, block_shape(height, width, least, order)?);
    Ok(Conversion { ctx, from, to, m, n, shape })
}

/// No buffer is used, but release 6 insists on one where it would need it: for tall blocks.
fn check_buffer(result: BlockShape, temp_buffer: Arg<*mut c_void>) -> Result {
    if result.height > 32 {
        require!(temp_buffer);
    }
    release::unused_buffer(temp_buffer)
}
