//! spsv and spsm.

use abi::Systems;
use engine::operands::Batched;
use engine::schedule::User;
use engine::{schedule, trisolve};

use crate::prelude::*;
use crate::schedule::solve_stage;

/// Solves op(A) * y = alpha * x, where A is the triangle of a CSR, CSC, COO or ELL matrix that its
/// attributes name. y may be x. The entries may be in any order, and duplicates add.
/// If `mat` is a batch, y holds each member's vector after the last. So does x, or else it serves all.
///
/// The preprocess stage blocks, must come before the compute stage, and leaves its result in `mat`.
/// Run it again whenever the pattern changes. A missing or zero diagonal entry gives Inf or NaN.
/// (until 6.4) With `rocsparse_spsv_stage_auto`, a null `temp_buffer` asks for the size, and otherwise a
/// (until 6.4) null `buffer_size` asks for preprocessing.
#[entry]
fn rocsparse_spsv(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    alpha: *const c_void,
    mat: rocsparse_const_spmat_descr,
    x: rocsparse_const_dnvec_descr,
    y: rocsparse_dnvec_descr,
    compute_type: Enum<rocsparse_datatype>,
    alg: Enum<rocsparse_spsv_alg>,
    stage: Enum<rocsparse_spsv_stage>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, mat, b, x) = (handle.get()?, mat.get()?, vectors(x)?, vectors(y)?);
    require!(alpha);
    let (op, ty, _) = (trans.decode()?, compute_type.decode()?, alg.decode()?);
    let stage = solve_stage(stage, buffer_size, temp_buffer)?;
    let [b, x] = [b, x].map(|side| side.members(mat.storage.shape().0, mat.batch.count).columns());
    run(
        ctx,
        systems(mat, [op, Op::NONE], alpha.scalar_of(ctx, ty)?, [b, x])?,
        stage,
        buffer_size,
        temp_buffer,
    )
}

/// (until 6.4) Solves op(A) * op(C) = alpha * op(B), so C has the shape of B.
/// (since 6.4) Solves op(A) * C = alpha * op(B).
/// B and C may each have either order. They may be the same matrix. If C is a batch, A and B each
/// have as many members, or one of them has a single one. Otherwise as `rocsparse_spsv`,
/// whose preprocessing it shares.
#[entry]
fn rocsparse_spsm(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    alpha: *const c_void,
    matA: rocsparse_const_spmat_descr,
    matB: rocsparse_const_dnmat_descr,
    matC: rocsparse_dnmat_descr,
    compute_type: Enum<rocsparse_datatype>,
    alg: Enum<rocsparse_spsm_alg>,
    stage: Enum<rocsparse_spsm_stage>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, mat, b, x) = (handle.get()?, matA.get()?, matB.get()?.into(), matC.get()?.into());
    require!(alpha);
    let (op, op_b) = (trans_A.decode()?, trans_B.decode()?);
    let (ty, _) = (compute_type.decode()?, alg.decode()?);
    let stage = solve_stage(stage, buffer_size, temp_buffer)?;
    run(
        ctx,
        systems(mat, [op, op_b], alpha.scalar_of(ctx, ty)?, [b, x])?,
        stage,
        buffer_size,
        temp_buffer,
    )
}

/// op(A) X = alpha op(B), as the four generic solves pose it, and the size of its buffer.
pub fn systems<'a>(
    a: &'a SparseMatrix,
    [op_a, op_b]: [Op; 2],
    alpha: Scalar<'a>,
    [b, x]: [Batched<Dense<'a>>; 2],
) -> Result<(Systems<'a>, usize)> {
    let is_known =
        matches!(a.storage, Storage::Csr(_) | Storage::Csc(_) | Storage::Coo(_) | Storage::Ell(_));
    ensure!(is_known, NotSupported, "a solve does not take this format");
    let op_x = if release::SPSM_TRANSPOSES_C { op_b } else { Op::NONE };
    let systems = Systems { a, ops: [op_a, op_b, op_x], alpha, b, x };
    Ok((systems, systems.member(0).buffer_size()?))
}

fn run(
    ctx: &Context,
    (systems, bytes): (Systems, usize),
    stage: Stage,
    buffer_size: Arg<*mut usize>,
    temp_buffer: Arg<*mut c_void>,
) -> Result {
    let (Systems { a, b, x, .. }, first, user) = (systems, systems.member(0), User::MatrixSolve);
    x.check_result_of(a, &b)?;
    match stage {
        Stage::BufferSize => report_size(buffer_size, bytes),
        _ if first.x.m == 0 || first.x.n == 0 => Ok(()),
        Stage::Preprocess => {
            require!(temp_buffer);
            a.for_members(|k, _, info| {
                schedule::analyse_for(ctx, info, user, systems.member(k).a, true, first.x.n)
            })
        }
        Stage::Compute => a.for_results(x.count(), |k, _, info| {
            trisolve::solve(ctx, info, user, systems.member(k), temp_buffer.required()?.workspace())
        }),
    }
}
