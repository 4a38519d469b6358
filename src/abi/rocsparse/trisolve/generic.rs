//! spsv and spsm.

use engine::operands::Batched;
use engine::schedule::{Triangular, User};
use engine::trisolve::{Conjugate, System};
use engine::{schedule, trisolve};

use super::conjugates;
use crate::prelude::*;
use crate::schedule::Stage;

/// Solves op(A) * y = alpha * x, where A is the triangle of a CSR, CSC or COO matrix that its attributes
/// name. y may be x. The entries may be in any order, and duplicates add.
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
    let stage = Stage::of(stage, buffer_size, temp_buffer)?;
    let [b, x] = [b, x].map(|side| side.members(mat.storage.shape().0, mat.batch.count).columns());
    let equation = Equation { mat, ops: [op, Op::NONE], alpha: alpha.scalar_of(ctx, ty)?, b, x };
    run(ctx, equation, stage, buffer_size, temp_buffer)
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
    let stage = Stage::of(stage, buffer_size, temp_buffer)?;
    let equation = Equation { mat, ops: [op, op_b], alpha: alpha.scalar_of(ctx, ty)?, b, x };
    run(ctx, equation, stage, buffer_size, temp_buffer)
}

/// op(A) X = alpha op(B), as the four generic solves pose it.
#[derive(Clone, Copy)]
pub struct Equation<'a> {
    pub mat: &'a SparseMatrix,
    /// Of A and of B.
    pub ops: [Op; 2],
    pub alpha: Scalar<'a>,
    pub b: Batched<Dense<'a>>,
    pub x: Batched<Dense<'a>>,
}

impl<'a> Equation<'a> {
    /// The system of one member of the batch.
    pub fn system(&self, member: usize) -> Result<System<'a>> {
        let Self { mat, ops: [op, op_b], alpha, .. } = *self;
        let storage = Batched::from(mat).member(member);
        let is_known = matches!(storage, Storage::Csr(_) | Storage::Csc(_) | Storage::Coo(_));
        ensure!(is_known, NotSupported, "a solve does not take this format");
        let a = Triangular::new(storage, mat.traits, op);
        let op_x = if release::SPSM_TRANSPOSES_C { op_b } else { Op::NONE };
        let [b, x] = [(self.b.member(member), op_b), (self.x.member(member), op_x)]
            .map(|(side, op)| if op.transpose { side.transposed() } else { side });
        let conjugate = Conjugate { x: op_x.conjugate, ..conjugates(op, op_b) };
        Ok(System { a, alpha, b, x, conjugate })
    }
}

fn run(
    ctx: &Context,
    equation: Equation,
    stage: Stage,
    buffer_size: Arg<*mut usize>,
    temp_buffer: Arg<*mut c_void>,
) -> Result {
    let (Equation { mat, b, x, .. }, user, system) =
        (equation, User::MatrixSolve, equation.system(0)?);
    let bytes = system.buffer_size()?;
    x.check_result_of(mat, &b)?;
    match stage {
        Stage::BufferSize => report_size(buffer_size, bytes),
        _ if system.x.m == 0 || system.x.n == 0 => Ok(()),
        Stage::Preprocess => {
            require!(temp_buffer);
            mat.for_members(|k, _, info| {
                schedule::analyse_for(ctx, info, user, equation.system(k)?.a, true, system.x.n)
            })
        }
        Stage::Compute => mat.for_results(x.count(), |k, _, info| {
            trisolve::solve(
                ctx,
                info,
                user,
                equation.system(k)?,
                temp_buffer.required()?.workspace(),
            )
        }),
    }
}
