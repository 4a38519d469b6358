//! csrmv, csrmm and gemmi.

use abi::{dense, dense_operand};
use engine::operands::Batched;
use engine::spmm::{Product, Summation};
use engine::spmv::Operands;
use engine::triangle;
use engine::trisolve::column;

use super::{agreed, begin, executes};
use crate::prelude::*;

/// y = alpha * op(A) * x + beta * y, for A of m by n. With beta = 0, y is not read.
///
/// Of a symmetric, Hermitian or triangular A, only the triangle that `descrA` names is read,
/// without the diagonal if that is unit.
#[entry(S, D, C, Z)]
fn cusparseXcsrmv<T: Field>(
    handle: cusparseHandle_t,
    transA: Enum<cusparseOperation_t>,
    m: c_int,
    n: c_int,
    nnz: c_int,
    alpha: *const T,
    descrA: cusparseMatDescr_t,
    csrValA: *const T,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    let ((ctx, descr), op) = (begin(handle, descrA)?, transA.decode()?);
    let a = descr.csr((m.size()?, n.size()?, nnz.size()?), csrValA, csrRowPtrA, csrColIndA)?;
    multiply_vector(ctx, [alpha, beta], (op, a, descr), x, y)
}

/// The same as `cusparseScsrmv`, which balances its work too.
#[entry(S, D, C, Z)]
use cusparseXcsrmv as cusparseXcsrmv_mp;

/// Stores the size of the buffer that `cusparseCsrmvEx` needs, which is zero.
#[entry(stage = Stage::BufferSize, _buffer = null_mut())]
use typed_csrmv as cusparseCsrmvEx_bufferSize;

/// `cusparseScsrmv` with the types as arguments. A general A may have any that `cusparseSpMM`
/// takes.
#[entry(stage = Stage::Compute, bufferSizeInBytes = null_mut())]
use typed_csrmv as cusparseCsrmvEx;

#[template]
fn typed_csrmv(
    handle: cusparseHandle_t,
    alg: Enum<cusparseAlgMode_t>,
    transA: Enum<cusparseOperation_t>,
    m: c_int,
    n: c_int,
    nnz: c_int,
    alpha: *const c_void,
    alphatype: Enum<cudaDataType>,
    descrA: cusparseMatDescr_t,
    csrValA: *const c_void,
    csrValAtype: Enum<cudaDataType>,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    x: *const c_void,
    xtype: Enum<cudaDataType>,
    beta: *const c_void,
    betatype: Enum<cudaDataType>,
    y: *mut c_void,
    ytype: Enum<cudaDataType>,
    executiontype: Enum<cudaDataType>,
    bufferSizeInBytes: *mut usize,
    _buffer: *mut c_void,
    stage: Stage,
) -> Result {
    let ((ctx, descr), op, _) = (begin(handle, descrA)?, transA.decode()?, alg.decode()?);
    let sizes @ (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    let (input, output) = (agreed(csrValAtype, xtype)?, ytype.decode()?);
    let scalars = agreed(alphatype, betatype)?;
    executes(executiontype, scalars)?;
    if stage.value() == Stage::BufferSize {
        return bufferSizeInBytes.write(0);
    }
    let a = descr.pattern(sizes, csrRowPtrA, csrColIndA)?;
    let a = Csr { values: csrValA.array_of(input, nnz)?, ..a };
    let (m, n) = op.shape(m, n);
    let (x, y) = (column(x.array_of(input, n)?), column(y.array_of(output, m)?));
    let scalars = [alpha.scalar_of(ctx, scalars)?, beta.scalar_of(ctx, scalars)?];
    multiply(ctx, scalars, (op, a, descr), (false, x), y)
}

/// C = alpha * op(A) * B + beta * C, for A of m by k, and column-major B and C of n columns.
/// Otherwise as `cusparseScsrmv`.
#[entry(S, D, C, Z, transB = Enum::new(CUSPARSE_OPERATION_NON_TRANSPOSE))]
use cusparseXcsrmm2 as cusparseXcsrmm;

/// As `cusparseScsrmm`, with op(B) for B.
#[entry(S, D, C, Z)]
fn cusparseXcsrmm2<T: Field>(
    handle: cusparseHandle_t,
    transA: Enum<cusparseOperation_t>,
    transB: Enum<cusparseOperation_t>,
    m: c_int,
    n: c_int,
    k: c_int,
    nnz: c_int,
    alpha: *const T,
    descrA: cusparseMatDescr_t,
    csrValA: *const T,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    B: *const T,
    ldb: c_int,
    beta: *const T,
    C: *mut T,
    ldc: c_int,
) -> Result {
    let ((ctx, descr), op, op_b) = (begin(handle, descrA)?, transA.decode()?, transB.decode()?);
    let a = descr.csr((m.size()?, k.size()?, nnz.size()?), csrValA, csrRowPtrA, csrColIndA)?;
    let ((m, k), n) = (op.shape(a.m, a.n), n.size()?);
    let (b, c) = (dense_operand(op_b, (k, n), B, ldb)?, dense(m, n, ldc.at_least(m)?, C)?);
    let scalars = [alpha.scalar(ctx)?, beta.scalar(ctx)?];
    multiply(ctx, scalars, (op, a, descr), (op_b.conjugate, b), c)
}

/// C = alpha * A * B + beta * C, for column-major A of m by k and C of m by n, and a zero-based CSC
/// matrix B. With beta = 0, C is not read.
#[entry(S, D, C, Z)]
fn cusparseXgemmi<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    k: c_int,
    nnz: c_int,
    alpha: *const T,
    A: *const T,
    lda: c_int,
    cscValB: *const T,
    cscColPtrB: *const c_int,
    cscRowIndB: *const c_int,
    beta: *const T,
    C: *mut T,
    ldc: c_int,
) -> Result {
    let (ctx, descr) = (initialized(handle)?.get()?, MatDescr::default());
    let (m, n, k) = (m.size()?, n.size()?, k.size()?);
    let (a, c) = (dense(m, k, lda.at_least(m)?, A)?, dense(m, n, ldc.at_least(m)?, C)?);
    // Cᵀ = Bᵀ Aᵀ, and B's arrays are those of Bᵀ in CSR.
    let b = descr.csr((n, k, nnz.size()?), cscValB, cscColPtrB, cscRowIndB)?;
    let scalars = [alpha.scalar(ctx)?, beta.scalar(ctx)?];
    multiply(ctx, scalars, (Op::NONE, b, descr), (false, a.transposed()), c.transposed())
}

pub fn multiply_vector<T: Field>(
    ctx: &Context,
    [alpha, beta]: [Arg<*const T>; 2],
    matrix @ (op, a, _): (Op, Csr, MatDescr),
    x: Arg<*const T>,
    y: Arg<*mut T>,
) -> Result {
    let (m, n) = op.shape(a.m, a.n);
    let (x, y) = (x.array(n)?, y.array(m)?);
    let v = Operands { alpha: alpha.scalar(ctx)?, x, beta: beta.scalar(ctx)?, y };
    v.unaliased(ctx, &[a.offsets, a.columns, a.values], &|v| {
        multiply(ctx, [v.alpha, v.beta], matrix, (false, column(v.x)), column(v.y))
    })
}

/// C = alpha op(A) B + beta C, where B may be conjugated.
fn multiply(
    ctx: &Context,
    scalars @ [alpha, beta]: [Scalar; 2],
    (op, a, descr): (Op, Csr, MatDescr),
    (conjugate, b): (bool, Dense),
    c: Dense,
) -> Result {
    if descr.kind != MatrixKind::General {
        return triangle::multiply(ctx, scalars, (op, a, descr.traits()), (conjugate, b), c);
    }
    let (a, b, c) = (Batched::single(Storage::Csr(a)), Batched::single(b), Batched::single(c));
    let (op_b, summation) = (Op { transpose: false, conjugate }, Summation::Repeatable);
    Product { alpha, op_a: op, a, op_b, b, beta, c, summation }.run(ctx)
}
