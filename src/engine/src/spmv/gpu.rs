//! Chooses the method of a CSR product on a GPU. Each other format chooses in its own file.

mod bsr;
mod codes;
mod coo;
mod csr;
mod ell;
mod merge;
mod operands;
mod path;
mod tiles;

pub use self::bsr::bsr;
pub use self::coo::{coo, list};
pub use self::ell::{ell, gemvi, sliced_ell};
use super::plan::{Fixed, Method, Operands, Transposed};
use super::tuning::{LEAST_MERGED, cached_columns, is_large, is_local};
use crate::convert::Transposer;
use crate::kernels::spmv::csr::Mode;
use crate::runtime::gpu::Stream;
use crate::runtime::settings;
use crate::{Context, Csr, Result, Type, Workspace};

/// y = alpha A x + beta y, or by a [`Method::Transposed`], the same with Aᵀ.
pub fn gather(
    stream: &Stream,
    a: Csr,
    conjugate: bool,
    v: Operands,
    method: Option<&Method>,
) -> Result {
    let (mode, a, heaviest, places) = match method {
        Some(Method::MergePath) => return merge::gather(stream, a, conjugate, v),
        // Its registers leave bundles too few loads in flight.
        None if a.values.ty() == Type::C32 && is_large(stream, a) => {
            return merge::gather(stream, a, conjugate, v);
        }
        Some(Method::Tiles(plan)) => return tiles::gather(stream, a, conjugate, v, plan),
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
    if fixed != Fixed::Offsets
        && is_filled(stream, a)?
        && let Some(tiles) = codes::encode(stream, a, fixed)?
    {
        return Ok(Some(Method::Tiles(tiles)));
    }
    let [heaviest_bundle, in_long_rows] = csr::measure(stream, a)?;
    let is_skewed = in_long_rows > a.nnz() / 8;
    Ok(Some(if is_skewed { Method::MergePath } else { Method::Bundles(heaviest_bundle) }))
}

/// Whether the rows hold all entries: the arrays may be longer. Blocks.
fn is_filled(stream: &Stream, a: Csr) -> Result<bool> {
    let offset = |row: usize| -> Result<i64> {
        let (from, mut narrow, mut wide) = (a.offsets.slice(row..row + 1), [0i32], [0i64]);
        match from.ty() {
            Type::I32 => stream.read_into(from, &mut narrow).map(|()| narrow[0].into()),
            _ => stream.read_into(from, &mut wide).map(|()| wide[0]),
        }
    };
    Ok([offset(0)?, offset(a.m)?] == [0, a.nnz()].map(|k| k as i64 + a.base as i64))
}

/// Blocks. There is none on the CPU, or while a graph is capturing.
pub fn analyse_transpose(ctx: &Context, a: Csr) -> Result<Option<Method>> {
    let Some(stream) = ctx.start_work()? else { return Ok(None) };
    let (i, j, nnz) = (a.offsets.ty(), a.columns.ty(), a.nnz());
    if a.n == 0 || stream.is_capturing()? || !is_filled(&stream, a)? {
        return Ok(None);
    }
    // The values stay in A's order. Reading them in another pays if the caches catch the detours.
    let (large, must_repeat) = (is_large(&stream, a), settings::deterministic());
    if large
        && !must_repeat
        && !is_local(a, csr::count_jumps(&stream, a, cached_columns(&stream, a))?)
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
