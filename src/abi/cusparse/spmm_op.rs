//! The product of a sparse matrix and a dense matrix, with the caller's operators.

use engine::spmm::custom::{Linked, Product};

use crate::prelude::*;

pub struct Plan {
    call: Call,
    kernel: Linked,
}

/// The descriptors are read at each product, since their arrays may have been replaced.
struct Call {
    handle: Arg<cusparseHandle_t>,
    ops: [Op; 2],
    a: Arg<cusparseConstSpMatDescr_t>,
    b: Arg<cusparseConstDnMatDescr_t>,
    c: Arg<cusparseDnMatDescr_t>,
    compute: Type,
}

impl Call {
    fn product(&self) -> Result<Product<'static>> {
        let (a, b, c) = (self.a.get()?.into(), self.b.get()?.into(), self.c.get()?.into());
        let [op_a, op_b] = self.ops;
        Ok(Product { op_a, a, op_b, b, c, compute: self.compute })
    }
}

/// Compiles a product of an untransposed CSR matrix and a dense one, on the CUDA back end only.
///
/// The three buffers hold the LTO-IR of the device functions `T add_op(T, T)`, `T mul_op(T, T)` and
/// `T epilogue(T sum, T old)`, where T is `computeType`. The handle and the descriptors must outlive
/// the plan's products. The workspace size is zero.
#[entry]
fn cusparseSpMMOp_createPlan(
    handle: cusparseHandle_t,
    plan: *mut cusparseSpMMOpPlan_t,
    opA: Enum<cusparseOperation_t>,
    opB: Enum<cusparseOperation_t>,
    matA: cusparseConstSpMatDescr_t,
    matB: cusparseConstDnMatDescr_t,
    matC: cusparseDnMatDescr_t,
    computeType: Enum<cudaDataType>,
    alg: Enum<cusparseSpMMOpAlg_t>,
    addOperation: *const c_void,
    addOperationSize: usize,
    mulOperation: *const c_void,
    mulOperationSize: usize,
    epilogue: *const c_void,
    epilogueSize: usize,
    workspaceSize: *mut usize,
) -> Result {
    let (ctx, ops) = (handle.get()?, [opA.decode()?, opB.decode()?]);
    let call = Call { handle, ops, a: matA, b: matB, c: matC, compute: computeType.decode()? };
    alg.decode()?;
    require!(plan, workspaceSize);
    let operators = [
        code(addOperation, addOperationSize)?,
        code(mulOperation, mulOperationSize)?,
        code(epilogue, epilogueSize)?,
    ];
    let kernel = call.product()?.link(ctx, operators)?;
    plan.create(Plan { call, kernel })?;
    workspaceSize.write(0)
}

/// C(i, j) = epilogue(sum, C(i, j)), where `sum` joins each mul_op(A(i, k), op(B)(k, j)) with add_op,
/// in the order in which A stores them. For an empty row it is zero.
#[entry]
fn cusparseSpMMOp(plan: cusparseSpMMOpPlan_t, _externalBuffer: *mut c_void) -> Result {
    let Plan { call, kernel } = plan.get()?;
    let product = call.product()?;
    product.a.require_present("matA")?;
    product.b.require_present("matB")?;
    product.c.require_present("matC")?;
    product.run(call.handle.get()?, *kernel)
}

/// Destroys a plan. Null is allowed.
#[entry]
fn cusparseSpMMOp_destroyPlan(plan: cusparseSpMMOpPlan_t) -> Result {
    plan.destroy_if_present()
}

fn code<'a>(buffer: Arg<*const c_void>, size: Arg<usize>) -> Result<&'a [u8]> {
    let start = buffer.required()?.value();
    ensure!(
        (1..=isize::MAX as usize).contains(&size.value()),
        InvalidSize,
        "{} is {size}",
        size.name()
    );
    // SAFETY: the C contract gives that many bytes of host memory, for the length of the call.
    Ok(unsafe { std::slice::from_raw_parts(start.cast(), size.value()) })
}
