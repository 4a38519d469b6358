//! A matrix of dense blocks times a dense vector.

use abi::reblock::block_shape;
use engine::spmv;
use engine::spmv::Matrix;

use crate::prelude::*;
use crate::spmv::operands;

/// Checks the arguments of `bsrmv_ex`, which needs no analysis. It keeps nothing in `info`.
/// (since 7.2) AMD's library dropped this in ROCm 7.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrmv_ex_analysis<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    info: rocsparse_mat_info,
) -> Result {
    let (_, descr, _) = (handle.get()?, descr.get()?, info.get()?);
    let order = block_order(descr, dir, trans)?;
    let layout = Layout::new(descr, order, [mb, nb, nnzb, block_dim, block_dim])?;
    if !layout.is_empty() {
        descr.bsr(layout.sizes, layout.shape, bsr_val, bsr_row_ptr, bsr_col_ind)?;
    }
    Ok(())
}

/// Checks its arguments: `bsrmv_ex_analysis` leaves nothing to free.
/// (since 7.2) AMD's library dropped this in ROCm 7.
#[entry]
fn rocsparse_bsrmv_ex_clear(handle: rocsparse_handle, info: rocsparse_mat_info) -> Result {
    handle.get()?;
    info.get().map(drop)
}

/// y = alpha * A * x + beta * y, for a general BSR matrix A of mb by nb blocks. With beta = 0, y is
/// not read. `trans` must be `rocsparse_operation_none`, and `info` may be null.
/// (since 7.2) AMD's library dropped this in ROCm 7.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrmv_ex<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    _info: rocsparse_mat_info,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    let (ctx, descr) = (handle.get()?, descr.get()?);
    let order = block_order(descr, dir, trans)?;
    let layout = Layout::new(descr, order, [mb, nb, nnzb, block_dim, block_dim])?;
    layout.multiply(ctx, bsr_val, [bsr_row_ptr, bsr_col_ind], [alpha, x, beta], y)
}

/// y = alpha * A * x + beta * y, for a general matrix A of mb by nb rectangular blocks. With
/// beta = 0, y is not read. `trans` must be `rocsparse_operation_none`.
#[entry(s, d, c, z)]
fn rocsparse_Xgebsrmv<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    row_block_dim: rocsparse_int,
    col_block_dim: rocsparse_int,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    let (ctx, descr) = (handle.get()?, descr.get()?);
    let order = block_order(descr, dir, trans)?;
    descr.require_sorted()?;
    let layout = Layout::new(descr, order, [mb, nb, nnzb, row_block_dim, col_block_dim])?;
    layout.multiply(ctx, bsr_val, [bsr_row_ptr, bsr_col_ind], [alpha, x, beta], y)
}

/// `bsrmv` on the distinct block rows in `bsr_mask_ptr`; the rest of y is left as it is. Block row i
/// has the blocks from `bsr_row_ptr[i]` up to `bsr_end_ptr[i]`. `block_dim` must not be 1.
/// (since 6.4) A null mask of size 0 stands for every block row.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrxmv<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans: Enum<rocsparse_operation>,
    size_of_mask: rocsparse_int,
    mb: rocsparse_int,
    nb: rocsparse_int,
    nnzb: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_mask_ptr: *const rocsparse_int,
    bsr_row_ptr: *const rocsparse_int,
    bsr_end_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    let (ctx, descr) = (handle.get()?, descr.get()?);
    let order = block_order(descr, dir, trans)?;
    descr.require_sorted()?;
    ensure!(block_dim.value() != 1, NotSupported["block_dim"], "block_dim is 1");
    let layout = Layout::new(descr, order, [mb, nb, nnzb, block_dim, block_dim])?;
    let count = size_of_mask.size()?;
    let (m, n) = layout.scalar_shape();
    let takes_all = release::NULL_MASK_TAKES_ALL && count == 0 && bsr_mask_ptr.is_null();
    // Without columns there is only y to scale, and the original lets that be null.
    if m == 0 || (count == 0 && !takes_all) || (n == 0 && y.is_null()) {
        return Ok(());
    }
    let (alpha, beta) = (alpha.scalar(ctx)?, beta.scalar(ctx)?);
    if alpha.is_known_zero() && beta.is_known_one() {
        return Ok(());
    }
    let mut a = descr.bsr(layout.sizes, layout.shape, bsr_val, bsr_row_ptr, bsr_col_ind)?;
    let arrays = [bsr_row_ptr, bsr_end_ptr, bsr_col_ind];
    let mut chosen = abi::selection(&mut a.blocks, (count, bsr_mask_ptr), arrays)?;
    chosen.mask.take_if(|_| takes_all);
    let v = spmv::Operands { alpha, x: x.array(n)?, beta, y: y.array(m)? };
    spmv::multiply_selected(ctx, a, chosen, v)
}

/// Checks the arguments of `bsrmv`, which needs no analysis. It keeps nothing in `info`.
#[cfg(since = "6.4")]
#[entry(s, d, c, z)]
use rocsparse_Xbsrmv_ex_analysis as rocsparse_Xbsrmv_analysis;

/// Checks its arguments: `bsrmv_analysis` leaves nothing to free.
#[cfg(since = "6.4")]
#[entry]
use rocsparse_bsrmv_ex_clear as rocsparse_bsrmv_clear;

/// y = alpha * A * x + beta * y: `rocsparse_sgebsrmv` with square blocks. `info` may be null.
#[cfg(since = "6.4")]
#[entry(s, d, c, z)]
use rocsparse_Xbsrmv_ex as rocsparse_Xbsrmv;

/// `bsrmv_ex` without `info`.
#[cfg(until = "6.4")]
#[entry(s, d, c, z, _info = null_mut())]
use rocsparse_Xbsrmv_ex as rocsparse_Xbsrmv;

/// The checks that come before those of the sizes.
fn block_order(
    descr: &MatDescr,
    dir: Arg<Enum<rocsparse_direction>>,
    trans: Arg<Enum<rocsparse_operation>>,
) -> Result<Order> {
    let order = dir.decode()?;
    spmv::check_block_op(trans.decode()?)?;
    descr.require_general()?;
    Ok(order)
}

/// All of a matrix but its arrays.
struct Layout {
    descr: MatDescr,
    /// (mb, nb, nnzb)
    sizes: (usize, usize, usize),
    shape: BlockShape,
}

impl Layout {
    fn new(
        descr: &MatDescr,
        order: Order,
        [mb, nb, nnzb, height, width]: [Arg<rocsparse_int>; 5],
    ) -> Result<Self> {
        let sizes = (mb.size()?, nb.size()?, nnzb.size()?);
        let shape = block_shape(height, width, release::least_block_dim(), order)?;
        Ok(Self { descr: *descr, sizes, shape })
    }

    fn scalar_shape(&self) -> (usize, usize) {
        (self.sizes.0 * self.shape.height, self.sizes.1 * self.shape.width)
    }

    fn is_empty(&self) -> bool {
        matches!(self.scalar_shape(), (0, _) | (_, 0))
    }

    fn multiply<T: Field>(
        &self,
        ctx: &Context,
        values: Arg<*const T>,
        [offsets, columns]: [Arg<*const rocsparse_int>; 2],
        [alpha, x, beta]: [Arg<*const T>; 3],
        y: Arg<*mut T>,
    ) -> Result {
        let (m, n) = self.scalar_shape();
        let Some(v) = operands(ctx, Op::NONE, (m, n, self.sizes.2), alpha, x, beta, y)? else {
            return Ok(());
        };
        let a = self.descr.bsr(self.sizes, self.shape, values, offsets, columns)?;
        spmv::multiply(ctx, Op::NONE, Matrix::general(Storage::Bsr(a)), v)
    }
}
