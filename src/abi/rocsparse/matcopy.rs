//! Copies, multiples and transposes of dense matrices, which are newer than 7.2.

use engine::matcopy::{self, Factors};
use engine::operands::Batched;

use crate::prelude::*;

fn factors(alpha: Arg<rocsparse_const_dnvec_descr>) -> Result<Option<Factors<'static>>> {
    let Some(alpha) = alpha.optional() else { return Ok(None) };
    let DenseVector { values, batch, is_on_host } = *alpha.get()?;
    Ok(Some(Factors { numbers: Batched::new(values, batch), are_on_host: is_on_host }))
}

/// Y = alpha * X. Each has either order, and they may overlap. Newer than 7.2.
///
/// `alpha` is a vector of one element, or comes from `rocsparse_dnvec_descr_create_scalar`. If it is
/// zero, so is Y, whatever X holds. If it is null, matrices of any one type are copied as they are.
/// If Y is a batch, X and `alpha` each have as many members, or one.
#[entry]
fn rocsparse_dnmat_copy_data(
    handle: rocsparse_handle,
    alpha: rocsparse_const_dnvec_descr,
    X: rocsparse_const_dnmat_descr,
    Y: rocsparse_dnmat_descr,
    _p_error: *mut rocsparse_error,
) -> Result {
    let (ctx, x, y) = (handle.get()?, X.get()?, Y.get()?);
    matcopy::copy(ctx, factors(alpha)?, x.into(), y.into())
}

/// Y = alpha * X^T, without conjugation. Otherwise as `rocsparse_dnmat_copy_data`. Newer than 7.2.
#[entry]
fn rocsparse_dnmat_transpose(
    handle: rocsparse_handle,
    alpha: rocsparse_const_dnvec_descr,
    X: rocsparse_const_dnmat_descr,
    Y: rocsparse_dnmat_descr,
    _p_error: *mut rocsparse_error,
) -> Result {
    let (ctx, x, y) = (handle.get()?, X.get()?, Y.get()?);
    matcopy::copy(ctx, factors(alpha)?, Batched::new(x.view.transposed(), x.batch), y.into())
}
