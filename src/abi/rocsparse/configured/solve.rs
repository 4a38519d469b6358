//! sptrsv and sptrsm.

use abi::Systems;
use engine::operands::Batched;
use engine::schedule::User;
use engine::singularity::Pivots;
use engine::{schedule, trisolve};

use super::{Data, Place, Types, check_order, given, lend};
use crate::prelude::*;
use crate::trisolve::generic::systems;

const USER: User = User::MatrixSolve;

#[derive(Default)]
pub struct SolveDescr {
    alg: Option<()>,
    /// Of A and of the right-hand side.
    ops: [Option<Op>; 2],
    types: Types,
    alpha: Option<Place>,
    is_diagonal: bool,
    is_absolute: bool,
    pub pivots: Pivots,
}

impl SolveDescr {
    pub fn for_vectors() -> Self {
        Self { ops: [None, Some(Op::NONE)], ..Self::default() }
    }

    pub fn set(&mut self, input: rocsparse_sptrsm_input, data: Data) -> Result {
        let may_change = [
            rocsparse_sptrsm_input_scalar_alpha,
            rocsparse_sptrsm_input_scalar_datatype,
            rocsparse_sptrsm_input_solve_mode,
            rocsparse_sptrsm_input_diagonal_modifier,
        ];
        let is_allowed = !self.pivots.is_analysed() || may_change.contains(&input);
        ensure!(is_allowed, InvalidValue["input"], "this cannot change after the analysis");
        match input {
            rocsparse_sptrsm_input_alg => {
                self.alg = data.member::<rocsparse_sptrsm_alg>().map(|_| Some(()))?
            }
            rocsparse_sptrsm_input_operation_A => {
                self.ops[0] = Some(data.member::<rocsparse_operation>()?)
            }
            rocsparse_sptrsm_input_operation_X => {
                self.ops[1] = Some(data.member::<rocsparse_operation>()?)
            }
            rocsparse_sptrsm_input_scalar_datatype => {
                self.types.scalar = Some(data.member::<rocsparse_datatype>()?)
            }
            rocsparse_sptrsm_input_compute_datatype => {
                self.types.compute = Some(data.member::<rocsparse_datatype>()?)
            }
            rocsparse_sptrsm_input_scalar_alpha => self.alpha = Some(data.place()?),
            rocsparse_sptrsm_input_solve_mode => {
                self.is_diagonal = data.member::<rocsparse_solve_mode>()?
            }
            rocsparse_sptrsm_input_diagonal_modifier => {
                self.is_absolute = data.member::<rocsparse_diagonal_modifier>()?
            }
            // The descriptor has one analysis, and nothing to share it with.
            rocsparse_sptrsm_input_analysis_policy => {
                _ = data.member::<rocsparse_analysis_policy>()?
            }
        }
        Ok(())
    }

    /// The equation without its alpha, and the size of its buffer.
    fn equation<'a>(
        &self,
        mat: &'a SparseMatrix,
        [b, x]: [Batched<Dense<'a>>; 2],
    ) -> Result<(Systems<'a>, usize)> {
        given(self.alg, "alg")?;
        let ops = [given(self.ops[0], "the operation on A")?, given(self.ops[1], "operation_X")?];
        let ty = self.types.compute()?;
        ensure!(ty.is_field(), NotSupported, "a solve does not take {ty}");
        let (equation, bytes) = systems(mat, ops, Scalar::unread(ty), [b, x])?;
        let counts = [mat.batch.count, b.count(), x.count()];
        let fit = counts.iter().all(|&count| count == 1 || count == x.count());
        ensure!(fit, InvalidValue, "the batches of A, X and Y have {counts:?} members");
        Ok((equation, bytes))
    }

    fn run(
        &mut self,
        ctx: &Context,
        mat: &SparseMatrix,
        sides: [Batched<Dense>; 2],
        (stage, computes): (&'static str, bool),
        (size, buffer): (Arg<usize>, Arg<*mut c_void>),
    ) -> Result {
        check_order(stage, computes, self.pivots.is_analysed())?;
        let (equation, bytes) = self.equation(mat, sides)?;
        equation.x.check_apart(&equation.b)?;
        if !computes {
            let (patterns, count) = (mat.batch.patterns(), equation.x.count());
            return self.pivots.analyse(ctx, USER, patterns, count, |k, info| {
                let system = equation.member(k);
                if system.x.m > 0 {
                    schedule::analyse_for(ctx, info, USER, system.a, false, system.x.n)?;
                }
                Ok(system.a)
            });
        }
        let alpha = self.types.convert(ctx, self.alpha, "scalar_alpha")?;
        let equation = Systems { alpha: alpha.scalar(), ..equation };
        self.pivots.compute(ctx, equation.x.count(), |k, info| {
            let (system, workspace) = (equation.member(k), lend(size, buffer, bytes)?);
            if self.is_diagonal {
                trisolve::solve_diagonal(ctx, info, USER, system, self.is_absolute)?;
            } else {
                trisolve::solve(ctx, info, USER, system, workspace)?;
            }
            Ok(None)
        })
    }
}

fn columns(a: &SparseMatrix, vectors: [DenseVector; 2]) -> [Batched<Dense<'static>>; 2] {
    vectors.map(|it| it.members(a.storage.shape().0, a.batch.count).columns())
}

/// Stores the size of the buffer for a stage of `rocsparse_sptrsv`. It is the same for both.
#[entry]
fn rocsparse_sptrsv_buffer_size(
    handle: rocsparse_handle,
    sptrsv_descr: rocsparse_sptrsv_descr,
    A: rocsparse_const_spmat_descr,
    x: rocsparse_const_dnvec_descr,
    y: rocsparse_const_dnvec_descr,
    sptrsv_stage: Enum<rocsparse_sptrsv_stage>,
    buffer_size_in_bytes: *mut usize,
    _p_error: *mut rocsparse_error,
) -> Result {
    handle.get()?;
    require!(sptrsv_descr, A, x, y);
    sptrsv_stage.decode()?;
    require!(buffer_size_in_bytes);
    let sides = columns(A.get()?, [vectors(x)?, vectors(y)?]);
    report_size(buffer_size_in_bytes, sptrsv_descr.get()?.equation(A.get()?, sides)?.1)
}

/// Solves op(A) * y = alpha * x, as `rocsparse_spsv` does.
///
/// The descriptor must have its algorithm, operation and two types, and for a computation alpha. The
/// analysis comes first and only once, and blocks. It then serves any matrix of that pattern.
///
/// If y is a batch, A and x each have as many members, or one. Those of A have the pattern of the first,
/// unless they have offsets of their own. Batches are newer than 7.2.
#[entry]
fn rocsparse_sptrsv(
    handle: rocsparse_handle,
    sptrsv_descr: rocsparse_sptrsv_descr,
    A: rocsparse_const_spmat_descr,
    x: rocsparse_const_dnvec_descr,
    y: rocsparse_dnvec_descr,
    sptrsv_stage: Enum<rocsparse_sptrsv_stage>,
    buffer_size_in_bytes: usize,
    buffer: *mut c_void,
    _p_error: *mut rocsparse_error,
) -> Result {
    let ctx = handle.get()?;
    require!(sptrsv_descr, A, x, y);
    let stage = (sptrsv_stage.name(), sptrsv_stage.decode()? == rocsparse_sptrsv_stage_compute);
    lend(buffer_size_in_bytes, buffer, 0)?;
    let (descr, a) = (sptrsv_descr.get_mut()?, &A.sharing_pattern()?);
    let sides = [vectors(x)?, vectors(y)?];
    // Vectors that share their matrix are the columns of one system, with one first pivot.
    let count = sides[1].batch.count;
    let panels =
        sides.map(|side| side.panel().filter(|_| a.batch.count == 1 && side.batch.count == count));
    let (sides, copies) = match panels {
        [Some(b), Some(x)] => ([b, x].map(Batched::single), count),
        _ => (columns(a, sides), 1),
    };
    descr.run(ctx, a, sides, stage, (buffer_size_in_bytes, buffer))?;
    descr.pivots.repeat(copies);
    Ok(())
}

/// Stores the size of the buffer for a stage of `rocsparse_sptrsm`. It is the same for both.
#[entry]
fn rocsparse_sptrsm_buffer_size(
    handle: rocsparse_handle,
    sptrsm_descr: rocsparse_sptrsm_descr,
    A: rocsparse_const_spmat_descr,
    X: rocsparse_const_dnmat_descr,
    Y: rocsparse_const_dnmat_descr,
    sptrsm_stage: Enum<rocsparse_sptrsm_stage>,
    buffer_size_in_bytes: *mut usize,
    _p_error: *mut rocsparse_error,
) -> Result {
    handle.get()?;
    require!(sptrsm_descr, A, X, Y);
    sptrsm_stage.decode()?;
    require!(buffer_size_in_bytes);
    let sides = [X.get()?.into(), Y.get()?.into()];
    report_size(buffer_size_in_bytes, sptrsm_descr.get()?.equation(A.get()?, sides)?.1)
}

/// Solves op(A) * Y = alpha * op(X), as `rocsparse_spsm` does. Otherwise as `rocsparse_sptrsv`.
#[entry]
fn rocsparse_sptrsm(
    handle: rocsparse_handle,
    sptrsm_descr: rocsparse_sptrsm_descr,
    A: rocsparse_const_spmat_descr,
    X: rocsparse_const_dnmat_descr,
    Y: rocsparse_dnmat_descr,
    sptrsm_stage: Enum<rocsparse_sptrsm_stage>,
    buffer_size_in_bytes: usize,
    buffer: *mut c_void,
    _p_error: *mut rocsparse_error,
) -> Result {
    let ctx = handle.get()?;
    require!(sptrsm_descr, A, X, Y);
    let stage = (sptrsm_stage.name(), sptrsm_stage.decode()? == rocsparse_sptrsm_stage_compute);
    lend(buffer_size_in_bytes, buffer, 0)?;
    let sides = [X.get()?.into(), Y.get()?.into()];
    let a = &A.sharing_pattern()?;
    sptrsm_descr.get_mut()?.run(ctx, a, sides, stage, (buffer_size_in_bytes, buffer))
}
