//! Incomplete LU and Cholesky factorisations.

#[cfg(since = "6.4")]
mod tolerance;

mod bsr;
mod csr;

use engine::factor;
use engine::factor::singular;
use engine::schedule::User;

use crate::prelude::*;
use crate::schedule::may_reuse;

/// A matrix as C gives it, unchecked. CSR has no `blocks`.
struct Matrix<'a, P> {
    descr: Arg<'a, rocsparse_mat_descr>,
    sizes: [Arg<'a, rocsparse_int>; 2],
    values: Arg<'a, P>,
    indices: [Arg<'a, *const rocsparse_int>; 2],
    blocks: Option<(Arg<'a, Enum<rocsparse_direction>>, Arg<'a, rocsparse_int>)>,
}

impl<'a, P: Pointer<Target: Field>> Matrix<'a, P> {
    fn new(
        descr: Arg<'a, rocsparse_mat_descr>,
        sizes: [Arg<'a, rocsparse_int>; 2],
        values: Arg<'a, P>,
        indices: [Arg<'a, *const rocsparse_int>; 2],
        blocks: Option<(Arg<'a, Enum<rocsparse_direction>>, Arg<'a, rocsparse_int>)>,
    ) -> Self {
        Self { descr, sizes, values, indices, blocks }
    }

    /// `None` if it has no rows.
    fn check(&self) -> Result<Option<Storage<'static>>> {
        let Self { sizes: [m, nnz], values, indices, .. } = *self;
        let descr = self.descr.get()?;
        let blocks =
            self.blocks.map(|(dir, size)| dir.decode().map(|dir| (dir, size))).transpose()?;
        descr.require_general_and_sorted()?;
        let (m, nnz) = (m.size()?, nnz.size()?);
        let shape = blocks.map(|(dir, size)| size.at_least(1).map(|n| BlockShape::square(n, dir)));
        let shape = shape.transpose()?;
        (m > 0).then(|| descr.square((m, nnz), shape, values, indices)).transpose()
    }

    fn buffer_size(
        self,
        handle: Arg<rocsparse_handle>,
        info: Arg<rocsparse_mat_info>,
        buffer_size: Arg<*mut usize>,
    ) -> Result {
        let _ = (handle.get()?, info.get()?);
        report_size(buffer_size, self.check()?.map_or(Ok(0), factor::buffer_size)?)
    }

    fn analyse(
        self,
        handle: Arg<rocsparse_handle>,
        (info, user): (Arg<rocsparse_mat_info>, User),
        analysis: Arg<Enum<rocsparse_analysis_policy>>,
        solve: Arg<Enum<rocsparse_solve_policy>>,
        temp_buffer: Arg<*mut c_void>,
    ) -> Result {
        let (ctx, info, _) = (handle.get()?, info.get()?, self.descr.get()?);
        let (reuse, _) = (may_reuse(analysis)?, solve.decode()?);
        let Some(a) = self.check()? else { return Ok(()) };
        require!(temp_buffer);
        factor::analyse(ctx, info, user, a, reuse)?;
        watched(a).map_or(Ok(()), |a| singular::prepare(ctx, info, user, a))
    }

    fn factorise(
        self,
        handle: Arg<rocsparse_handle>,
        (info, user): (Arg<rocsparse_mat_info>, User),
        policy: Arg<Enum<rocsparse_solve_policy>>,
        temp_buffer: Arg<*mut c_void>,
    ) -> Result {
        let (ctx, info, _) = (handle.get()?, info.get()?, self.descr.get()?);
        policy.decode()?;
        let Some(a) = self.check()? else { return Ok(()) };
        let workspace = temp_buffer.required()?.workspace();
        let run = || match user {
            User::Ilu0 | User::BlockIlu0 => factor::ilu0(ctx, info, user, a, workspace),
            _ => factor::ic0(ctx, info, user, a, workspace),
        };
        watched(a).map_or_else(run, |a| singular::watch(ctx, info, user, a, run))
    }
}

/// Release 6 looks for singular pivots in CSR.
fn watched(a: Storage) -> Option<Csr> {
    match a {
        Storage::Csr(a) if release::SINGULAR_PIVOTS => Some(a),
        _ => None,
    }
}

fn numeric_boost<R: Field, T: Field>(
    handle: Arg<rocsparse_handle>,
    info: Arg<rocsparse_mat_info>,
    enable_boost: Arg<c_int>,
    boost_tol: Arg<*const R>,
    boost_val: Arg<*const T>,
) -> Result {
    let (_, info, enable) = (handle.get()?, info.get()?, enable_boost.value() != 0);
    let boost = if enable { Some((boost_tol.array(1)?, boost_val.array(1)?)) } else { None };
    factor::set_boost(info, boost);
    Ok(())
}
