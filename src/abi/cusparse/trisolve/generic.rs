//! SpSV and SpSM.

use engine::schedule::Triangular;
use engine::solver::captured::{self, Captured};
use engine::trisolve::{Conjugate, System, column};

use crate::prelude::*;

macro_rules! descriptor {
    ($Descr:ident, $create:ident, $destroy:ident, $update:ident, $Update:ident, $diagonal:ident) => {
        /// Creates a descriptor without an analysis.
        #[entry]
        fn $create(descr: *mut $Descr) -> Result {
            descr.create(None)
        }

        /// Destroys a descriptor. Null is allowed.
        #[entry]
        fn $destroy(descr: $Descr) -> Result {
            descr.destroy_if_present()
        }

        /// Replaces the values that the analysis copied: all of them, from an array laid out as the
        /// matrix's own, or the diagonal, from an array with one element for each row. For that, every
        /// row must store its diagonal entry. The matrix's own values are not touched.
        #[entry]
        fn $update(
            handle: cusparseHandle_t,
            descr: $Descr,
            newValues: *mut c_void,
            updatePart: Enum<$Update>,
        ) -> Result {
            let (ctx, captured) = (handle.get()?, analysed(descr.get()?)?);
            let (ty, (m, stored)) = (captured.ty(), captured.sizes());
            if matches!(updatePart.decode()?, $diagonal) {
                captured.set_diagonal(ctx, newValues.array_of(ty, m)?)
            } else {
                captured.set_values(ctx, newValues.array_of(ty, stored)?)
            }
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

/// The three calls of SpSV take the same arguments but the last.
macro_rules! vector_step {
    ($(#[$doc:meta])* fn $name:ident(..$(, $last:ident: $Last:ty)?) => $step:ident, needs_vectors: $needs:literal) => {
        $(#[$doc])*
        #[entry]
        fn $name(
            handle: cusparseHandle_t,
            opA: Enum<cusparseOperation_t>,
            alpha: *const c_void,
            matA: cusparseConstSpMatDescr_t,
            vecX: cusparseConstDnVecDescr_t,
            vecY: cusparseDnVecDescr_t,
            computeType: Enum<cudaDataType>,
            alg: Enum<cusparseSpSVAlg_t>,
            spsvDescr: cusparseSpSVDescr_t,
            $($last: $Last,)?
        ) -> Result {
            let (ctx, a, op, ty) = (handle.get()?, matA.get()?, opA.decode()?, computeType.decode()?);
            alg.decode()?;
            let absent = Dense { m: a.storage.shape().0, ..column(Array::empty(ty)) };
            let b = if vecX.is_null() && !$needs { absent } else { column(*vecX.get()?) };
            let x = if vecY.is_null() && !$needs { absent } else { column(*vecY.get()?) };
            let system = system(a, [op, Op::NONE], ctx.scalar(alpha.array_or_null(ty, 1)), b, x)?;
            $step(ctx, system, spsvDescr.get_mut()? $(, $last)?)
        }
    };
}

vector_step! {
    /// Stores the size of the buffer that `cusparseSpSV_analysis` needs, which is zero: the descriptor
    /// owns its memory. The vectors may be null.
    fn cusparseSpSV_bufferSize(.., bufferSize: *mut usize) => size, needs_vectors: false
}

vector_step! {
    /// Finds the order in which to solve with the triangle that A's attributes name, and keeps it in
    /// the descriptor with a copy of A's values. A is CSR, CSC, BSR, sliced ELL, or COO. Its
    /// entries may be in any order, and duplicates add. The vectors may be null. Blocks.
    fn cusparseSpSV_analysis(.., externalBuffer: *mut c_void) => analyse, needs_vectors: false
}

vector_step! {
    /// Solves op(A) * y = alpha * x, with the values of the last analysis or update. y may be x.
    /// A missing or zero diagonal entry gives Inf or NaN. Every run gives the same bits.
    fn cusparseSpSV_solve(..) => solve, needs_vectors: true
}

/// And so do those of SpSM.
macro_rules! matrix_step {
    ($(#[$doc:meta])* fn $name:ident(..$(, $last:ident: $Last:ty)?) => $step:ident) => {
        $(#[$doc])*
        #[entry]
        fn $name(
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
            $($last: $Last,)?
        ) -> Result {
            let (ctx, a, b, c) = (handle.get()?, matA.get()?, matB.get()?, matC.get()?);
            let (ops, ty) = ([opA.decode()?, opB.decode()?], computeType.decode()?);
            alg.decode()?;
            ensure!(b.batch.count == 1 && c.batch.count == 1, NotSupported, "matB or matC is a batch");
            let system = system(a, ops, ctx.scalar(alpha.array_or_null(ty, 1)), b.view, c.view)?;
            $step(ctx, system, spsmDescr.get_mut()? $(, $last)?)
        }
    };
}

matrix_step! {
    /// Stores the size of the buffer that `cusparseSpSM_analysis` needs, which is zero: the descriptor
    /// owns its memory.
    fn cusparseSpSM_bufferSize(.., bufferSize: *mut usize) => size
}

matrix_step! {
    /// As `cusparseSpSV_analysis`. It does not look at the values of B or C, and its result serves
    /// any number of right-hand sides.
    fn cusparseSpSM_analysis(.., externalBuffer: *mut c_void) => analyse
}

matrix_step! {
    /// Solves op(A) * C = alpha * op(B). B and C may each have either order, and may overlap.
    /// Otherwise as `cusparseSpSV_solve`.
    fn cusparseSpSM_solve(..) => solve
}

/// Checks types and shapes, and reads no array.
fn system<'a>(
    a: &SparseMatrix,
    [op_a, op_b]: [Op; 2],
    alpha: Scalar<'a>,
    b: Dense<'a>,
    x: Dense<'a>,
) -> Result<System<'a>> {
    ensure!(a.batch.count == 1, NotSupported, "matA is a batch");
    let mut a = Triangular::new(a.storage, a.traits, op_a);
    match a.storage {
        Storage::Csc(transpose) => {
            let lower = a.triangle == Triangle::Lower;
            a.triangle = if lower { Triangle::Upper } else { Triangle::Lower };
            (a.storage, a.transposed) = (Storage::Csr(transpose), !a.transposed);
        }
        Storage::Bsr(Bsr { shape, .. }) => {
            ensure!(shape.height == shape.width, NotSupported, "the blocks are not square");
        }
        _ => (),
    }
    let b = if op_b.transpose { b.transposed() } else { b };
    let conjugate = Conjugate { a: op_a.conjugate, b: op_b.conjugate, x: false };
    let system = System { a, alpha, b, x, conjugate };
    captured::check(system).map(|_| system)
}

fn size(_: &Context, _: System, _: &Option<Captured>, bytes: Arg<*mut usize>) -> Result {
    bytes.write(0)
}

fn analyse(
    ctx: &Context,
    system: System,
    descr: &mut Option<Captured>,
    _buffer: Arg<*mut c_void>,
) -> Result {
    system.a.storage.require_present("matA")?;
    *descr = Some(Captured::new(ctx, system.a, system.x.n)?);
    Ok(())
}

fn solve(ctx: &Context, system: System, descr: &Option<Captured>) -> Result {
    system.a.storage.require_present("matA")?;
    system.alpha.array().require_present("alpha")?;
    system.b.values.require_present("the right-hand side")?;
    system.x.values.require_present("the solution")?;
    analysed(descr)?.solve(ctx, system)
}

fn analysed(descr: &Option<Captured>) -> Result<&Captured> {
    descr.as_ref().ok_or_else(|| error!(InvalidValue, "the analysis must come first"))
}
