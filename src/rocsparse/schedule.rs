//! What the entry points of solves and factorisations share.

use engine::ops::primitives;
use engine::ops::schedule::{self, User};

use crate::prelude::*;

/// Whether the policy lets an analysis be shared.
pub fn may_reuse(analysis: Arg<Enum<rocsparse_analysis_policy>>) -> Result<bool> {
    Ok(matches!(analysis.decode()?, rocsparse_analysis_policy_reuse))
}

/// The body of a `_zero_pivot` entry point.
pub fn zero_pivot(
    handle: Arg<rocsparse_handle>,
    info: Arg<rocsparse_mat_info>,
    user: User,
    position: Arg<*mut rocsparse_int>,
) -> Result {
    let (ctx, info) = (handle.get()?, info.get()?);
    let position = position.scalar(ctx)?;
    deliver_pivot(ctx, schedule::zero_pivot(ctx, info, user)?, position)
}

/// Stores the row, or -1, in either pointer mode. A row gives the status `zero_pivot`.
pub fn deliver_pivot(ctx: &Context, row: Option<i64>, position: Scalar) -> Result {
    primitives::deliver_integer(ctx, row.unwrap_or(-1), position)?;
    ctx.synchronize()?;
    row.map_or(Ok(()), |row| Err(error!(ZeroPivot, "the pivot of row {row} is missing or zero")))
}

/// The body of a `_clear` entry point.
pub fn clear(handle: Arg<rocsparse_handle>, info: Arg<rocsparse_mat_info>, user: User) -> Result {
    handle.get()?;
    schedule::clear(info.get()?, user, None);
    Ok(())
}
