//! A product with a vector that is analysed once, and may end in the caller's function.

use std::ffi::CStr;
use std::sync::Arc;

use engine::spmv::epilogue::Epilogue;
use engine::spmv::{Fixed, Operands};

use crate::prelude::*;
use crate::spmm_op;
use crate::spmv_generic::Update;

/// A copy of the matrix's descriptor, so that the caller's may be destroyed or analysed otherwise.
pub struct Analysed {
    op: Op,
    a: SparseMatrix,
    compute: Type,
}

pub struct Plan {
    analysed: Arc<Analysed>,
    epilogue: Option<Epilogue>,
}

impl Analysed {
    fn new(
        op: Arg<Enum<cusparseOperation_t>>,
        a: Arg<cusparseConstSpMatDescr_t>,
        (x, y, z): (Array, Array, Array),
        compute: Arg<Enum<cudaDataType>>,
        alg: Arg<Enum<cusparseSpMVOpAlg_t>>,
    ) -> Result<Self> {
        let (op, a, compute, _) = (op.decode()?, a.get()?, compute.decode()?, alg.decode()?);
        let a = a.unanalysed();
        ensure!(!z.ty().is_narrow(), NotSupported, "vecZ cannot hold {}", z.ty());
        let unread = Scalar::unread(compute);
        Update::new(op, &a, Operands { alpha: unread, x, beta: unread, y }, z)?;
        Ok(Self { op, a, compute })
    }
}

/// Stores the size of the buffer that `cusparseSpMVOp_createDescr` needs, which is zero. The vectors'
/// arrays are not read.
#[entry]
fn cusparseSpMVOp_bufferSize(
    handle: cusparseHandle_t,
    opA: Enum<cusparseOperation_t>,
    matA: cusparseConstSpMatDescr_t,
    vecX: cusparseConstDnVecDescr_t,
    vecY: cusparseDnVecDescr_t,
    vecZ: cusparseDnVecDescr_t,
    computeType: Enum<cudaDataType>,
    alg: Enum<cusparseSpMVOpAlg_t>,
    bufferSize: *mut usize,
) -> Result {
    handle.get()?;
    Analysed::new(opA, matA, (*vecX.get()?, *vecY.get()?, *vecZ.get()?), computeType, alg)?;
    bufferSize.write(0)
}

/// Studies the pattern of A for `cusparseSpMVOp`, and may block. A's arrays must outlive the products.
/// Its indices may not change afterwards, nor under `CUSPARSE_SPMVOP_ALG2` its values. The vectors'
/// arrays are not read.
#[entry]
fn cusparseSpMVOp_createDescr(
    handle: cusparseHandle_t,
    desc: *mut cusparseSpMVOpDescr_t,
    opA: Enum<cusparseOperation_t>,
    matA: cusparseConstSpMatDescr_t,
    vecX: cusparseConstDnVecDescr_t,
    vecY: cusparseDnVecDescr_t,
    vecZ: cusparseDnVecDescr_t,
    computeType: Enum<cudaDataType>,
    alg: Enum<cusparseSpMVOpAlg_t>,
    _buffer: *mut c_void,
) -> Result {
    let (ctx, vectors) = (handle.get()?, (*vecX.get()?, *vecY.get()?, *vecZ.get()?));
    let analysed = Analysed::new(opA, matA, vectors, computeType, alg)?;
    require!(desc);
    analysed.a.storage.require_present("matA")?;
    let fixed = if alg.decode()? == CUSPARSE_SPMVOP_ALG2 {
        Fixed::PatternAndValues
    } else {
        Fixed::Pattern
    };
    spmv::prepare(ctx, analysed.op, (&analysed.a).into(), fixed)?;
    #[expect(clippy::arc_with_non_send_sync, reason = "C may destroy its plans on any thread")]
    desc.create(Arc::new(analysed))
}

/// Destroys a descriptor. Null is allowed, and its plans stay usable.
#[entry]
fn cusparseSpMVOp_destroyDescr(desc: cusparseSpMVOpDescr_t) -> Result {
    desc.destroy_if_present()
}

/// Makes a plan for `cusparseSpMVOp`. With a `codeSize` of zero it has no epilogue.
///
/// Otherwise `code` holds the LTO-IR of the device function `T spmvop_epilogue(int row, T value)`, where
/// T is the compute type, `float` or `double`. That needs the CUDA back end.
#[entry]
fn cusparseSpMVOp_createPlan(
    handle: cusparseHandle_t,
    desc: cusparseSpMVOpDescr_t,
    plan: *mut cusparseSpMVOpPlan_t,
    code: *const c_void,
    codeSize: usize,
) -> Result {
    let (ctx, analysed) = (handle.get()?, desc.get()?.clone());
    require!(plan);
    let (m, n) = analysed.a.storage.shape();
    let rows = analysed.op.shape(m, n).0 * analysed.a.batch.count;
    let link = || Epilogue::link(ctx, analysed.compute, rows, spmm_op::code(code, codeSize)?);
    let epilogue = (codeSize.value() > 0).then(link).transpose()?;
    plan.create(Plan { analysed, epilogue })
}

/// Destroys a plan. Null is allowed.
#[entry]
fn cusparseSpMVOp_destroyPlan(plan: cusparseSpMVOpPlan_t) -> Result {
    plan.destroy_if_present()
}

/// Copies `data_size` bytes from the host to the `__constant__` or `__device__` variable of this name
/// in the plan's epilogue, in stream order. Each plan has its own variables. It blocks.
#[entry]
fn cusparseSpMVOp_setGlobalUserData(
    handle: cusparseHandle_t,
    plan: cusparseSpMVOpPlan_t,
    global_data_name: *const c_char,
    input_data: *mut c_void,
    data_size: usize,
) -> Result {
    let (ctx, plan, name) = (handle.get()?, plan.get()?, global_data_name.required()?);
    let data = input_data.array_of(Type::U8, data_size.value())?;
    let Some(epilogue) = &plan.epilogue else { fail!(InvalidValue, "plan has no epilogue") };
    // SAFETY: the C contract gives a string, for the length of the call.
    epilogue.set(ctx, unsafe { CStr::from_ptr(name.value()) }, data)
}

/// z(i) = spmvop_epilogue(i, alpha * (op(A) * x)(i) + beta * y(i)), where z may be y. With beta = 0, y
/// is not read.
#[entry]
fn cusparseSpMVOp(
    handle: cusparseHandle_t,
    plan: cusparseSpMVOpPlan_t,
    alpha: *const c_void,
    beta: *const c_void,
    vecX: cusparseConstDnVecDescr_t,
    vecY: cusparseConstDnVecDescr_t,
    vecZ: cusparseDnVecDescr_t,
) -> Result {
    let (ctx, Plan { analysed, epilogue }) = (handle.get()?, plan.get()?);
    let (Analysed { op, a, compute }, x, y, z) =
        (&**analysed, *vecX.get()?, *vecY.get()?, *vecZ.get()?);
    let (alpha, beta) = (alpha.scalar_of(ctx, *compute)?, beta.scalar_of(ctx, *compute)?);
    ensure!(z.ty() == *compute, NotSupported, "vecZ cannot hold {}", z.ty());
    Update::new(*op, a, Operands { alpha, x, beta, y }, z)?.run(ctx)?;
    epilogue.as_ref().map_or(Ok(()), |epilogue| epilogue.apply(ctx, z))
}
