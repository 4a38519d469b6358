//! SpSV and SpSM.

use abi::Systems;
use engine::operands::Batched;
use engine::solver::captured::{self, Captured};
use engine::trisolve::{System, column};

use crate::prelude::*;

macro_rules! descriptor {
    ($Descr:ident, $create:ident, $destroy:ident, $update:ident, $Update:ident, $diagonal:ident) => {
        /// Creates a descriptor without an analysis.
        #[entry]
        fn $create(descr: *mut $Descr) -> Result {
            descr.create(Vec::new())
        }

        /// Destroys a descriptor. Null is allowed.
        #[entry]
        fn $destroy(descr: $Descr) -> Result {
            descr.destroy_if_present()
        }

        /// Replaces the values that the analysis copied: all of them, from an array laid out as the
        /// matrix's own, or the diagonal, from an array with one element for each row. For that, every
        /// row must store its diagonal entry. The matrix's own values are not touched. A batch's
        /// arrays follow one another without gaps.
        #[entry]
        fn $update(
            handle: cusparseHandle_t,
            descr: $Descr,
            newValues: *mut c_void,
            updatePart: Enum<$Update>,
        ) -> Result {
            let (ctx, members) = (handle.get()?, analysed(descr.get()?)?);
            let (ty, (m, stored)) = (members[0].ty(), members[0].sizes());
            let is_diagonal = matches!(updatePart.decode()?, $diagonal);
            let len = if is_diagonal { m } else { stored };
            let all =
                Batched::stacked(newValues.array_of(ty, len * members.len())?, len, members.len());
            members.iter().enumerate().try_for_each(|(k, captured)| match is_diagonal {
                true => captured.set_diagonal(ctx, all.member(k)),
                false => captured.set_values(ctx, all.member(k)),
            })
        }
    };
}

descriptor!(
    cusparseSpSVDescr_t,
    cusparseSpSV_createDescr,
    cusparseSpSV_destroyDescr,
    cusparseSpSV_updateMatrix,
    cusparseSpSVUpdate_t,
    CUSPARSE_SPSV_UPDATE_DIAGONAL
);
descriptor!(
    cusparseSpSMDescr_t,
    cusparseSpSM_createDescr,
    cusparseSpSM_destroyDescr,
    cusparseSpSM_updateMatrix,
    cusparseSpSMUpdate_t,
    CUSPARSE_SPSM_UPDATE_DIAGONAL
);

/// Stores the size of the buffer that `cusparseSpSV_analysis` needs, which is zero: the descriptor
/// owns its memory. The vectors may be null.
#[entry(stage = Stage::BufferSize, _externalBuffer = null_mut())]
use solve_vector as cusparseSpSV_bufferSize;

/// Finds the order in which to solve with the triangle that A's attributes name, and keeps it in
/// the descriptor with a copy of A's values. A is CSR, CSC, BSR, sliced ELL, or COO. Its
/// entries may be in any order, and duplicates add. The vectors may be null. Blocks.
#[entry(stage = Stage::Preprocess, bufferSize = null_mut())]
use solve_vector as cusparseSpSV_analysis;

/// Solves op(A) * y = alpha * x, with the values of the last analysis or update. y may be x.
/// A missing or zero diagonal entry gives Inf or NaN. Every run gives the same bits.
///
/// If A is a batch, y holds each member's vector after the last. So does x, or else it serves all.
#[entry(stage = Stage::Compute, bufferSize = null_mut(), _externalBuffer = null_mut())]
use solve_vector as cusparseSpSV_solve;

#[template]
fn solve_vector(
    handle: cusparseHandle_t,
    opA: Enum<cusparseOperation_t>,
    alpha: *const c_void,
    matA: cusparseConstSpMatDescr_t,
    vecX: cusparseConstDnVecDescr_t,
    vecY: cusparseDnVecDescr_t,
    computeType: Enum<cudaDataType>,
    alg: Enum<cusparseSpSVAlg_t>,
    spsvDescr: cusparseSpSVDescr_t,
    bufferSize: *mut usize,
    _externalBuffer: *mut c_void,
    stage: Stage,
) -> Result {
    let (ctx, a, op, ty) = (handle.get()?, matA.get()?, opA.decode()?, computeType.decode()?);
    let (m, count, stage, _) = (a.storage.shape().0, a.batch.count, stage.value(), alg.decode()?);
    let absent = Dense { m, ..column(Array::empty(ty)) };
    let vector = |v: Arg<cusparseConstDnVecDescr_t>| match v.is_null() && stage != Stage::Compute {
        true => Ok(Batched::new(absent, Batch::new(count, 0, m))),
        false => v.get().map(|all| Batched::stacked(*all, m, count).columns()),
    };
    let sides = [vector(vecX)?, vector(vecY.read_only())?];
    let systems = checked(a, [op, Op::NONE], ctx.scalar(alpha.array_or_null(ty, 1)), sides)?;
    run(ctx, systems, spsvDescr.get_mut()?, stage, bufferSize)
}

/// Stores the size of the buffer that `cusparseSpSM_analysis` needs, which is zero: the descriptor
/// owns its memory.
#[entry(stage = Stage::BufferSize, _externalBuffer = null_mut())]
use solve_matrix as cusparseSpSM_bufferSize;

/// As `cusparseSpSV_analysis`. It does not look at the values of B or C, and its result serves
/// any number of right-hand sides.
#[entry(stage = Stage::Preprocess, bufferSize = null_mut())]
use solve_matrix as cusparseSpSM_analysis;

/// Solves op(A) * C = alpha * op(B). B and C may each have either order, and may overlap.
/// If C is a batch, A and B each have as many members, or one of them has a single one.
/// Otherwise as `cusparseSpSV_solve`.
#[entry(stage = Stage::Compute, bufferSize = null_mut(), _externalBuffer = null_mut())]
use solve_matrix as cusparseSpSM_solve;

#[template]
fn solve_matrix(
    handle: cusparseHandle_t,
    opA: Enum<cusparseOperation_t>,
    opB: Enum<cusparseOperation_t>,
    alpha: *const c_void,
    matA: cusparseConstSpMatDescr_t,
    matB: cusparseConstDnMatDescr_t,
    matC: cusparseDnMatDescr_t,
    computeType: Enum<cudaDataType>,
    alg: Enum<cusparseSpSMAlg_t>,
    spsmDescr: cusparseSpSMDescr_t,
    bufferSize: *mut usize,
    _externalBuffer: *mut c_void,
    stage: Stage,
) -> Result {
    let (ctx, a, sides) = (handle.get()?, matA.get()?, [matB.get()?.into(), matC.get()?.into()]);
    let (ops, ty, _) = ([opA.decode()?, opB.decode()?], computeType.decode()?, alg.decode()?);
    let systems = checked(a, ops, ctx.scalar(alpha.array_or_null(ty, 1)), sides)?;
    run(ctx, systems, spsmDescr.get_mut()?, stage.value(), bufferSize)
}

/// A batch of systems, whose types and shapes fit. It reads no array.
fn checked<'a>(
    a: &'a SparseMatrix,
    [op_a, op_b]: [Op; 2],
    alpha: Scalar<'a>,
    [b, x]: [Batched<Dense<'a>>; 2],
) -> Result<Systems<'a>> {
    if let Storage::Bsr(Bsr { shape, .. }) = a.storage {
        ensure!(shape.height == shape.width, NotSupported, "the blocks are not square");
    }
    x.check_result_of(a, &b)?;
    let systems = Systems { a, ops: [op_a, op_b, Op::NONE], alpha, b, x };
    captured::check(systems.member(0)).map(|()| systems)
}

fn run(
    ctx: &Context,
    systems: Systems,
    descr: &mut Vec<Captured>,
    stage: Stage,
    size: Arg<*mut usize>,
) -> Result {
    match stage {
        Stage::BufferSize => size.write(0),
        Stage::Preprocess => analyse(ctx, systems).map(|members| *descr = members),
        Stage::Compute => solve(ctx, systems, descr),
    }
}

fn analyse(ctx: &Context, systems: Systems) -> Result<Vec<Captured>> {
    systems.a.storage.require_present("matA")?;
    let (mut members, count) = (Vec::new(), systems.a.batch.count);
    ensure!(members.try_reserve_exact(count).is_ok(), OutOfMemory, "cannot keep {count} analyses");
    for System { a, x, .. } in (0..count).map(|k| systems.member(k)) {
        members.push(Captured::new(ctx, a, x.n)?);
    }
    Ok(members)
}

fn solve(ctx: &Context, systems: Systems, descr: &[Captured]) -> Result {
    systems.a.storage.require_present("matA")?;
    systems.alpha.array().require_present("alpha")?;
    systems.b.require_present("the right-hand side")?;
    systems.x.require_present("the solution")?;
    let (members, count) = (analysed(descr)?, systems.a.batch.count);
    ensure!(
        members.len() == count,
        InvalidValue,
        "a batch of {} was analysed, not of {count}",
        members.len()
    );
    (0..systems.x.count()).try_for_each(|k| members[k % count].solve(ctx, systems.member(k)))
}

fn analysed(descr: &[Captured]) -> Result<&[Captured]> {
    ensure!(!descr.is_empty(), InvalidValue, "the analysis must come first");
    Ok(descr)
}
