//! A dense matrix times a sparse vector.

use engine::{primitives, spmv};

use crate::prelude::*;

/// The size of the buffer for `gemvi`. It is the same for all arguments.
#[entry(s, d, c, z)]
fn rocsparse_Xgemvi_buffer_size<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    // The original checks none of these, and its callers pass negative sizes.
    let _ = (T::TYPE, handle, trans, m, n, nnz);
    report_size(buffer_size, 0)
}

/// y = alpha * A * x + beta * y, for a column-major m by n matrix A and a sparse vector x. With
/// beta = 0, y is not read. `trans` must be `rocsparse_operation_none`.
#[entry(s, d, c, z)]
fn rocsparse_Xgemvi<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    alpha: *const T,
    A: *const T,
    lda: rocsparse_int,
    nnz: rocsparse_int,
    x_val: *const T,
    x_ind: *const rocsparse_int,
    beta: *const T,
    y: *mut T,
    idx_base: Enum<rocsparse_index_base>,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, op, base) = (handle.get()?, trans.decode()?, idx_base.decode()?);
    let (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    ensure!(nnz <= n, InvalidSize["nnz"], "nnz is {nnz}, more than the {n} columns");
    let lda = lda.at_least(op.shape(m, n).0)?;
    if m == 0 {
        return Ok(());
    }
    let (beta, y) = (beta.scalar(ctx)?, y.array(m)?);
    if nnz > 0 {
        require!(alpha, A, x_val, x_ind);
        release::unused_buffer(temp_buffer)?;
    }
    ensure!(!op.transpose, NotSupported["A"], "A cannot be transposed");
    if nnz == 0 {
        return primitives::scale(ctx, beta, y);
    }
    let x = SparseVector { indices: x_ind.indices(nnz, n, base)?, values: x_val.array(nnz)?, base };
    spmv::gemvi(ctx, alpha.scalar(ctx)?, dense(m, n, lda, A)?, x, beta, y)
}
