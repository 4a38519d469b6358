//! What the entry points of solves and factorisations share.

use engine::schedule;
use engine::schedule::User;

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
    schedule::deliver_pivot(ctx, schedule::zero_pivot(ctx, info, user)?, position)
}

/// The body of a `_clear` entry point.
pub fn clear(handle: Arg<rocsparse_handle>, info: Arg<rocsparse_mat_info>, user: User) -> Result {
    handle.get()?;
    schedule::clear(info.get()?, user, None);
    Ok(())
}
