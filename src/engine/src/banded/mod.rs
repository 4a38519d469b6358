//! Solves batches of tridiagonal and pentadiagonal systems, always with partial pivoting.
//!
//! The matrices are left as they are. Nothing allocates on a GPU, so a graph may capture a solve.

pub(crate) mod cpu;
pub(crate) mod gpu;
mod plan;
mod tuning;

pub use self::plan::{Shape, Systems};
use crate::{Backend, Context, Result, Workspace, same_type};

pub fn workspace_size(ctx: &Context, shape: Shape) -> usize {
    match ctx.backend() {
        Backend::Cpu => 0,
        _ => Workspace::measure(|workspace| gpu::Plan::new(workspace, shape)),
    }
}

pub fn solve(ctx: &Context, systems: Systems, workspace: Workspace) -> Result {
    let Systems { reach, diagonals, x, .. } = systems;
    diagonals[..=2 * reach]
        .iter()
        .try_for_each(|diagonal| same_type([diagonal.ty(), x.values.ty()]))?;
    if x.m == 0 || x.n == 0 {
        return Ok(());
    }
    dispatch!(ctx, solve(systems, workspace))
}
