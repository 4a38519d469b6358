//! Chooses the method of a CSR product on a GPU. Each other format chooses in its own file.

mod bsr;
mod coo;
mod csr;
mod ell;
mod merge;
mod operands;
mod path;

pub use self::bsr::bsr;
pub use self::coo::{coo, list};
pub use self::ell::{ell, gemvi, sliced_ell};
use super::plan::{Fixed, Method, Operands, Transposed};
use super::tuning::{LEAST_MERGED, is_large};
use crate::convert::Transposer;
use crate::kernels::spmv::csr::Mode;
use crate::runtime::gpu::Stream;
use crate::runtime::settings;
use crate::{Context, Csr, Result, Workspace};

/// y = alpha A x + beta y, or by a [`Method::Transposed`], the same with Aᵀ.
pub fn gather(
    stream: &Stream,
    a: Csr,
    conjugate: bool,
    v: Operands,
    method: Option<&Method>,
) -> Result {
    let (mode, a, heaviest, places) = match method {
        Some(Method::MergePath(plan)) => return merge::gather(stream, a, conjugate, v, plan),
        Some(Method::Transposed(t)) => {
            (Mode::GatherPlaced, t.of(a), t.heaviest_bundle, Some(t.places.array()))
        }
        Some(&Method::Bundles(heaviest)) => (Mode::Gather, a, heaviest, None),
        _ => (Mode::Gather, a, a.nnz(), None),
    };
    csr::multiply(stream, mode, a, (v, conjugate), heaviest, places)
}

/// y += alpha Aᵀ x, which leaves out the diagonal if it is to `mirror` a triangle.
pub fn scatter(stream: &Stream, a: Csr, conjugate: bool, v: Operands, mirror: bool) -> Result {
    if !mirror && a.nnz() >= LEAST_MERGED && a.n < i32::MAX as usize {
        return merge::scatter(stream, a, conjugate, v);
    }
    let mode = if mirror { Mode::Mirror } else { Mode::Scatter };
    csr::multiply(stream, mode, a, (v, conjugate), a.nnz(), None)
}

/// Blocks. There is none for a matrix that stays in the cache, or while a graph is capturing.
pub fn analyse(stream: &Stream, a: Csr, fixed: Fixed) -> Result<Option<Method>> {
    if !is_large(stream, a) || stream.is_capturing()? {
        return Ok(None);
    }
    let [heaviest_bundle, in_long_rows] = csr::measure(stream, a)?;
    let columns = if fixed == Fixed::Offsets { None } else { merge::encode_columns(stream, a)? };
    Ok(Some(if columns.is_some() || in_long_rows > a.nnz() / 8 {
        Method::MergePath(merge::plan(stream, a, fixed, columns)?)
    } else {
        Method::Bundles(heaviest_bundle)
    }))
}

/// Blocks. There is none on the CPU, or while a graph is capturing.
pub fn analyse_transpose(ctx: &Context, a: Csr) -> Result<Option<Method>> {
    let Some(stream) = ctx.start_work()? else { return Ok(None) };
    let (i, j, nnz) = (a.offsets.ty(), a.columns.ty(), a.nnz());
    // The arrays may have room for more entries than the rows hold.
    let offset = |row| ctx.read_index(a.offsets, row).map(|offset| offset - a.base as i64);
    if a.n == 0 || stream.is_capturing()? || (offset(0)?, offset(a.m)?) != (0, nnz as i64) {
        return Ok(None);
    }
    // The values stay in A's order. Reading them in another pays if the caches catch the detours.
    if is_large(&stream, a)
        && !settings::deterministic()
        && merge::encode_columns(&stream, a)?.is_none()
    {
        return Ok(None);
    }
    let (offsets, columns, places) =
        (ctx.allocate(i, a.n + 1)?, ctx.allocate(j, nnz)?, ctx.allocate(i, nnz)?);
    let t = Transposed { offsets, columns, places, heaviest_bundle: nnz };
    let memory =
        ctx.temporary_for(|workspace: &mut Workspace| Transposer::plan(workspace, nnz, i, j))?;
    Transposer::plan(&mut memory.workspace(), nnz, i, j).pattern(
        ctx,
        a,
        t.of(a),
        t.places.array(),
    )?;
    let [heaviest_bundle, _] = csr::measure(&stream, t.of(a))?;
    Ok(Some(Method::Transposed(Transposed { heaviest_bundle, ..t })))
}
