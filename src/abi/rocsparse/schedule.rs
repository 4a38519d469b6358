//! What the entry points of solves and factorisations share.

use engine::schedule;
use engine::schedule::User;

use crate::prelude::*;

/// Decodes the stage of a generic solve. `auto` is the one that a null argument suggests.
pub fn solve_stage(
    stage: Arg<Enum<impl CEnum<Meaning = Option<Stage>>>>,
    buffer_size: Arg<*mut usize>,
    temp_buffer: Arg<*mut c_void>,
) -> Result<Stage> {
    Ok(match release::stage(stage)? {
        Some(stage) => stage,
        None if temp_buffer.is_null() => Stage::BufferSize,
        None if buffer_size.is_null() => Stage::Preprocess,
        None => Stage::Compute,
    })
}

/// Whether the policy lets an analysis be shared.
pub fn may_reuse(analysis: Arg<Enum<rocsparse_analysis_policy>>) -> Result<bool> {
    Ok(matches!(analysis.decode()?, rocsparse_analysis_policy_reuse))
}

#[template]
pub fn zero_pivot(
    handle: rocsparse_handle,
    info: rocsparse_mat_info,
    position: *mut rocsparse_int,
    user: User,
) -> Result {
    let (ctx, info) = (handle.get()?, info.get()?);
    let position = position.scalar(ctx)?;
    schedule::deliver_pivot(ctx, schedule::zero_pivot(ctx, info, user.value())?, position)
}

#[template]
pub fn zero_pivot_with_descr(
    handle: rocsparse_handle,
    _descr: rocsparse_mat_descr,
    info: rocsparse_mat_info,
    position: *mut rocsparse_int,
    user: User,
) -> Result {
    zero_pivot_body(handle, info, position, user)
}

#[template]
pub fn clear(handle: rocsparse_handle, info: rocsparse_mat_info, user: User) -> Result {
    handle.get()?;
    schedule::clear(info.get()?, user.value(), None);
    Ok(())
}

#[template]
pub fn clear_triangle(
    handle: rocsparse_handle,
    descr: rocsparse_mat_descr,
    info: rocsparse_mat_info,
    user: User,
) -> Result {
    let (_, descr, info) = (handle.get()?, descr.get()?, info.get()?);
    schedule::clear(info, user.value(), Some(descr.traits.triangle));
    Ok(())
}
