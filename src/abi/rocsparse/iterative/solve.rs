//! csritsv and spitsv.

use engine::iterative::{Equation, Stop};
use engine::schedule::{Triangular, User};
use engine::{iterative, schedule};

use crate::prelude::*;
use crate::schedule::{self as queries, may_reuse, solve_stage};

const USER: User = User::IterativeSolve;

/// The size of the buffer that `rocsparse_scsritsv_solve` needs.
#[entry(s, d, c, z)]
fn rocsparse_Xcsritsv_buffer_size<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    info: rocsparse_mat_info,
    buffer_size: *mut usize,
) -> Result {
    let (_, descr, _, op) = (handle.get()?, descr.get()?, info.get()?, trans.decode()?);
    let (m, _) = triangle(descr, op, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind])?;
    report_size(buffer_size, iterative::solve_size(m, T::TYPE))
}

/// Finds the triangle that `descr` names, from the pattern alone, and keeps it in `info`. With the
/// policy `reuse` it shares any analysis of that triangle and operation that `info` holds. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xcsritsv_analysis<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    info: rocsparse_mat_info,
    analysis: Enum<rocsparse_analysis_policy>,
    solve: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, descr, info) = (handle.get()?, descr.get()?, info.get()?);
    let (op, reuse, _) = (trans.decode()?, may_reuse(analysis)?, solve.decode()?);
    let (m, a) = triangle(descr, op, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind])?;
    if m == 0 {
        return Ok(());
    }
    require!(temp_buffer);
    schedule::analyse(ctx, info, USER, a, reuse)
}

/// Improves the guess in y towards op(A) * y = alpha * x by Jacobi sweeps. It needs the analysis,
/// and gives the same bits on every run. Blocks.
///
/// It ends after `host_nmaxiter` sweeps or, unless `host_tol` is null, after one that finds no
/// element of alpha * x - op(A) * y above that in magnitude. `host_nmaxiter` receives the number of
/// sweeps, and `host_history`, unless it is null, the largest such magnitude that each found.
/// A missing or zero diagonal entry gives Inf or NaN: ask `rocsparse_csritsv_zero_pivot`.
#[entry(s, d, c, z, host_nfreeiter = 0)]
use improve as rocsparse_Xcsritsv_solve;

#[template]
fn improve<T: Field>(
    handle: rocsparse_handle,
    host_nmaxiter: *mut rocsparse_int,
    host_nfreeiter: rocsparse_int,
    host_tol: *const T::Real,
    host_history: *mut T::Real,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    nnz: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    info: rocsparse_mat_info,
    x: *const T,
    y: *mut T,
    policy: Enum<rocsparse_solve_policy>,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, descr, info) = (handle.get()?, descr.get()?, info.get()?);
    let (op, _) = (trans.decode()?, policy.decode()?);
    let (m, a) = triangle(descr, op, [m, nnz], csr_val, [csr_row_ptr, csr_col_ind])?;
    require!(host_nmaxiter);
    let free = host_nfreeiter.size()?;
    if m == 0 {
        return Ok(());
    }
    let (alpha, b, x) = (alpha.scalar(ctx)?, x.array(m)?, y.array(m)?);
    let equation = Equation { a, conjugate: op.conjugate, alpha, b, x };
    iterate(
        ctx,
        info,
        equation,
        (host_nmaxiter, free),
        [host_tol.cast(), host_history.cast()],
        temp_buffer,
    )
}

/// As `rocsparse_csrsv_zero_pivot`, for csritsv.
#[entry(user = USER)]
use queries::zero_pivot_with_descr as rocsparse_csritsv_zero_pivot;

/// Frees the analyses of csritsv in `info` for the triangle that `descr` names.
#[entry(user = USER)]
use queries::clear_triangle as rocsparse_csritsv_clear;

/// As `rocsparse_scsritsv_solve`, for a CSR descriptor, which keeps the analysis. The tolerance and
/// the history have the real type of `compute_type`. Blocks.
///
/// A computation analyses the matrix if that has not been done.
/// (until 6.4) In the stage `auto`, a null `temp_buffer` asks for its size, and a null `buffer_size` for
/// (until 6.4) the analysis.
#[entry]
fn rocsparse_spitsv(
    handle: rocsparse_handle,
    host_nmaxiter: *mut rocsparse_int,
    host_tol: *const c_void,
    host_history: *mut c_void,
    trans: Enum<rocsparse_operation>,
    alpha: *const c_void,
    mat: rocsparse_spmat_descr,
    x: rocsparse_dnvec_descr,
    y: rocsparse_dnvec_descr,
    compute_type: Enum<rocsparse_datatype>,
    alg: Enum<rocsparse_spitsv_alg>,
    stage: Enum<rocsparse_spitsv_stage>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, mat, b, x) = (handle.get()?, mat.get()?, vector(x)?, vector(y)?);
    require!(host_nmaxiter, alpha);
    let (op, ty, _) = (trans.decode()?, compute_type.decode()?, alg.decode()?);
    let stage = solve_stage(stage, buffer_size, temp_buffer)?;
    let (a, alpha) = (Triangular::new(mat.storage, mat.traits, op), alpha.scalar_of(ctx, ty)?);
    let equation = Equation { a, conjugate: op.conjugate, alpha, b, x };
    equation.check()?;
    if stage == Stage::BufferSize {
        return report_size(buffer_size, iterative::solve_size(x.len(), ty));
    }
    if x.is_empty() {
        return Ok(());
    }
    let preprocess = stage == Stage::Preprocess;
    schedule::analyse(ctx, &mat.analyses, USER, a, !preprocess)?;
    if preprocess {
        return Ok(());
    }
    iterate(
        ctx,
        &mat.analyses,
        equation,
        (host_nmaxiter, 0),
        [host_tol.cast(), host_history],
        temp_buffer,
    )
}

/// As `rocsparse_scsritsv_solve`, with `host_nfreeiter` more sweeps before each one that it counts
/// and measures. Only that one waits for the device. Blocks.
#[cfg(since = "6.4")]
#[entry(s, d, c, z)]
use improve as rocsparse_Xcsritsv_solve_ex;

/// The order of the matrix, and the triangle of it that `descr` names.
fn triangle<T: Field>(
    descr: &MatDescr,
    op: Op,
    [m, nnz]: [Arg<rocsparse_int>; 2],
    values: Arg<*const T>,
    [offsets, columns]: [Arg<*const rocsparse_int>; 2],
) -> Result<(usize, Triangular<'static>)> {
    descr.require_kind(&[MatrixKind::General, MatrixKind::Triangular])?;
    descr.require_sorted()?;
    let (m, nnz) = (m.size()?, nnz.size()?);
    let a = descr.csr((m, m, nnz), values, offsets, columns)?;
    Ok((m, Triangular::new(Storage::Csr(a), descr.traits, op)))
}

fn iterate(
    ctx: &Context,
    info: &Analyses,
    equation: Equation,
    (host_nmaxiter, free): (Arg<*mut rocsparse_int>, usize),
    [host_tol, host_history]: [Arg<*mut c_void>; 2],
    temp_buffer: Arg<*mut c_void>,
) -> Result {
    let (workspace, real) = (temp_buffer.required()?.workspace(), equation.x.ty().real());
    schedule::find(ctx, info, USER, equation.a)?;
    let sweeps = super::count(host_nmaxiter.name(), host_nmaxiter.read()?)?;
    let tolerance = match host_tol.optional() {
        Some(tol) if real == Type::F32 => Some(tol.cast::<f32>().read()?.into()),
        Some(tol) => Some(tol.cast::<f64>().read()?),
        None => None,
    };
    let history = host_history.optional().map(|history| history.array_or_empty(real, sweeps));
    let stop = Stop { sweeps, free, tolerance };
    host_nmaxiter.write(iterative::solve(ctx, info, equation, stop, history, workspace)? as _)
}
