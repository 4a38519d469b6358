//! The solves and factorisations that share a `cusparseSolveAnalysisInfo_t`.

use abi::{Pointer, dense};
use engine::solver::Solver;
use engine::trisolve::column;

use super::{agreed, begin, executes};
use crate::prelude::*;

/// Creates an info object without an analysis.
#[entry]
fn cusparseCreateSolveAnalysisInfo(info: *mut cusparseSolveAnalysisInfo_t) -> Result {
    info.create(None)
}

/// Destroys an info object. Null is allowed.
#[entry]
fn cusparseDestroySolveAnalysisInfo(info: cusparseSolveAnalysisInfo_t) -> Result {
    info.destroy_if_present()
}

/// Stores the number of levels of the solve that was analysed: rows of one level depend only on
/// rows of earlier ones. `levelInd` gets the rows, level by level, and `levelPtr` where each level
/// starts and the last ends. Both are device arrays in the matrix's index base, which `info` owns
/// until its next analysis. Blocks.
#[entry]
fn cusparseGetLevelInfo(
    handle: cusparseHandle_t,
    info: cusparseSolveAnalysisInfo_t,
    nlevels: *mut c_int,
    levelPtr: *mut *mut c_int,
    levelInd: *mut *mut c_int,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let levels = analysed(info)?.levels(ctx)?;
    // SAFETY: no operation gets them.
    let (offsets, rows) = unsafe { (levels.offsets.contents(), levels.rows.contents()) };
    outputs! {
        nlevels = offsets.len() as c_int - 1,
        levelPtr = offsets.address().cast(),
        levelInd = rows.address().cast(),
    }
}

/// Finds the order in which to solve with the triangle that `descrA` names, whatever the matrix
/// type. `info` then serves every solve and factorisation with this pattern. Blocks.
#[entry(S, D, C, Z)]
fn cusparseXcsrsv_analysis<T: Field>(
    handle: cusparseHandle_t,
    transA: Enum<cusparseOperation_t>,
    m: c_int,
    nnz: c_int,
    descrA: cusparseMatDescr_t,
    csrValA: *const T,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    info: cusparseSolveAnalysisInfo_t,
) -> Result {
    let ((ctx, descr), m) = (begin(handle, descrA)?, m.size()?);
    let a = descr.csr((m, m, nnz.size()?), csrValA, csrRowPtrA, csrColIndA)?;
    analyse(ctx, (transA.decode()?, a, descr), info)
}

/// The same as `cusparseScsrsv_analysis`.
#[entry(S, D, C, Z)]
use cusparseXcsrsv_analysis as cusparseXcsrsm_analysis;

/// `cusparseScsrsv_analysis` with the types as arguments.
#[entry]
fn cusparseCsrsv_analysisEx(
    handle: cusparseHandle_t,
    transA: Enum<cusparseOperation_t>,
    m: c_int,
    nnz: c_int,
    descrA: cusparseMatDescr_t,
    csrValA: *const c_void,
    csrValAtype: Enum<cudaDataType>,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    info: cusparseSolveAnalysisInfo_t,
    executiontype: Enum<cudaDataType>,
) -> Result {
    let ((ctx, descr), ty) = (begin(handle, descrA)?, csrValAtype.decode()?);
    executes(executiontype, ty)?;
    let a = square(descr, (m.size()?, nnz.size()?), (csrValA, ty), [csrRowPtrA, csrColIndA])?;
    analyse(ctx, (transA.decode()?, a, descr), info)
}

/// Solves op(A) * x = alpha * f, with the triangle and the diagonal that `descrA` names. x may be f.
/// A missing or zero diagonal entry gives Inf or NaN.
#[entry(S, D, C, Z)]
fn cusparseXcsrsv_solve<T: Field>(
    handle: cusparseHandle_t,
    transA: Enum<cusparseOperation_t>,
    m: c_int,
    alpha: *const T,
    descrA: cusparseMatDescr_t,
    csrValA: *const T,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    info: cusparseSolveAnalysisInfo_t,
    f: *const T,
    x: *mut T,
) -> Result {
    let arrays = ((csrValA, T::TYPE), [csrRowPtrA, csrColIndA]);
    let call = Solve::new(handle, transA, m, descrA, arrays, info)?;
    let sides = [f.array(call.a.m)?, x.array(call.a.m)?];
    call.solve(alpha.scalar(call.ctx)?, sides.map(column))
}

/// `cusparseScsrsv_solve` with the types as arguments. 16-bit floats are computed in 32 bits.
#[entry]
fn cusparseCsrsv_solveEx(
    handle: cusparseHandle_t,
    transA: Enum<cusparseOperation_t>,
    m: c_int,
    alpha: *const c_void,
    alphatype: Enum<cudaDataType>,
    descrA: cusparseMatDescr_t,
    csrValA: *const c_void,
    csrValAtype: Enum<cudaDataType>,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    info: cusparseSolveAnalysisInfo_t,
    f: *const c_void,
    ftype: Enum<cudaDataType>,
    x: *mut c_void,
    xtype: Enum<cudaDataType>,
    executiontype: Enum<cudaDataType>,
) -> Result {
    let arrays = ((csrValA, csrValAtype.decode()?), [csrRowPtrA, csrColIndA]);
    let call = Solve::new(handle, transA, m, descrA, arrays, info)?;
    let (scalar, vector) = (alphatype.decode()?, agreed(ftype, xtype)?);
    [call.a.values.ty(), scalar, vector].iter().try_for_each(|ty| executes(executiontype, *ty))?;
    let sides = [f.array_of(vector, call.a.m)?, x.array_of(vector, call.a.m)?];
    call.solve(alpha.scalar_of(call.ctx, scalar)?, sides.map(column))
}

/// Solves op(A) * X = alpha * B, for column-major B and X of n columns. Otherwise as
/// `cusparseScsrsv_solve`.
#[entry(S, D, C, Z)]
fn cusparseXcsrsm_solve<T: Field>(
    handle: cusparseHandle_t,
    transA: Enum<cusparseOperation_t>,
    m: c_int,
    n: c_int,
    alpha: *const T,
    descrA: cusparseMatDescr_t,
    csrValA: *const T,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    info: cusparseSolveAnalysisInfo_t,
    B: *const T,
    ldb: c_int,
    X: *mut T,
    ldx: c_int,
) -> Result {
    let arrays = ((csrValA, T::TYPE), [csrRowPtrA, csrColIndA]);
    let call = Solve::new(handle, transA, m, descrA, arrays, info)?;
    let (m, n) = (call.a.m, n.size()?);
    let sides = [dense(m, n, ldb.at_least(m)?, B)?, dense(m, n, ldx.at_least(m)?, X)?];
    call.solve(alpha.scalar(call.ctx)?, sides)
}

/// Replaces A, whose rows are sorted, by F, where op(F) holds L and U, whose product equals op(A)
/// on its pattern. L's unit diagonal is not stored. What depends on a missing or zero pivot is Inf
/// or NaN.
#[entry(S, D, C, Z, is_cholesky = false)]
use factorise as cusparseXcsrilu0;

/// Replaces the triangle that `descrA` names, of a Hermitian A with sorted rows, by L or by L^H,
/// where L * L^H equals A on that pattern. Every `trans` gives the same values. A pivot whose square
/// is negative is NaN.
#[entry(S, D, C, Z, is_cholesky = true)]
use factorise as cusparseXcsric0;

#[template]
fn factorise<T: Field>(
    handle: cusparseHandle_t,
    trans: Enum<cusparseOperation_t>,
    m: c_int,
    descrA: cusparseMatDescr_t,
    csrValM: *mut T,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    info: cusparseSolveAnalysisInfo_t,
    is_cholesky: bool,
) -> Result {
    let arrays = ((csrValM, T::TYPE), [csrRowPtrA, csrColIndA]);
    let Solve { ctx, solver, op, a, descr } = Solve::new(handle, trans, m, descrA, arrays, info)?;
    if is_cholesky.value() { solver.ic0(ctx, descr.triangle, a) } else { solver.ilu0(ctx, op, a) }
}

/// `cusparseScsrilu0` with the types as arguments. 16-bit floats are computed in 32 bits.
#[entry]
fn cusparseCsrilu0Ex(
    handle: cusparseHandle_t,
    trans: Enum<cusparseOperation_t>,
    m: c_int,
    descrA: cusparseMatDescr_t,
    csrValM: *mut c_void,
    csrValMtype: Enum<cudaDataType>,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    info: cusparseSolveAnalysisInfo_t,
    executiontype: Enum<cudaDataType>,
) -> Result {
    let arrays = ((csrValM, csrValMtype.decode()?), [csrRowPtrA, csrColIndA]);
    let call = Solve::new(handle, trans, m, descrA, arrays, info)?;
    executes(executiontype, call.a.values.ty())?;
    call.solver.ilu0(call.ctx, call.op, call.a)
}

/// The checked arguments of a call that follows an analysis.
struct Solve<'a> {
    ctx: &'a Context,
    solver: &'a Solver,
    op: Op,
    a: Csr<'static>,
    descr: MatDescr,
}

impl<'a> Solve<'a> {
    fn new(
        handle: Arg<'a, cusparseHandle_t>,
        trans: Arg<'a, Enum<cusparseOperation_t>>,
        m: Arg<'a, c_int>,
        descr: Arg<'a, cusparseMatDescr_t>,
        (values, indices): ((Arg<'a, impl Pointer>, Type), [Arg<'a, *const c_int>; 2]),
        info: Arg<'a, cusparseSolveAnalysisInfo_t>,
    ) -> Result<Self> {
        let ((ctx, descr), op) = (begin(handle, descr)?, trans.decode()?);
        let solver = analysed_rows(info, m.size()?)?;
        Ok(Self { ctx, solver, op, a: square(descr, solver.sizes(), values, indices)?, descr })
    }

    fn solve(&self, alpha: Scalar, sides: [Dense; 2]) -> Result {
        self.solver.solve(self.ctx, (self.op, self.a, self.descr.traits()), alpha, sides)
    }
}

fn square(
    descr: MatDescr,
    (m, nnz): (usize, usize),
    (values, ty): (Arg<impl Pointer>, Type),
    [offsets, columns]: [Arg<*const c_int>; 2],
) -> Result<Csr<'static>> {
    Ok(Csr { values: values.array_of(ty, nnz)?, ..descr.pattern((m, m, nnz), offsets, columns)? })
}

pub fn analyse(
    ctx: &Context,
    (op, a, descr): (Op, Csr, MatDescr),
    info: Arg<cusparseSolveAnalysisInfo_t>,
) -> Result {
    let info = info.get_mut()?;
    *info = Some(Solver::new(ctx, op, a, descr.traits())?);
    Ok(())
}

fn analysed<'a>(info: Arg<'a, cusparseSolveAnalysisInfo_t>) -> Result<&'a Solver> {
    info.get()?.as_ref().ok_or_else(|| error!(InvalidValue, "the analysis must come first"))
}

/// The analysis, which must be of m rows.
pub fn analysed_rows<'a>(
    info: Arg<'a, cusparseSolveAnalysisInfo_t>,
    m: usize,
) -> Result<&'a Solver> {
    let solver = analysed(info)?;
    ensure!(solver.sizes().0 == m, InvalidSize, "{} rows were analysed, not {m}", solver.sizes().0);
    Ok(solver)
}
