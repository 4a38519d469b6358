//! A product with a vector whose result has an array of its own, and whose options stand in a descriptor.

use engine::matvec;
use engine::matvec::Product;
use engine::spmv::{Fixed, Operands};

use crate::prelude::*;

pub struct Options {
    op: Op,
    alg: cusparseSpMVAlg_t,
    /// Only kept for the caller: no product uses it.
    buffer: *mut c_void,
}

/// Creates the options of `cusparseSpMVGeneric`: untransposed, the default algorithm, and no buffer.
#[entry]
fn cusparseSpMV_createDescr(descr: *mut cusparseSpMVDescr_t) -> Result {
    descr.create(Options { op: Op::NONE, alg: CUSPARSE_SPMV_ALG_DEFAULT, buffer: null_mut() })
}

/// Destroys them. Null is allowed.
#[entry]
fn cusparseSpMV_destroyDescr(descr: cusparseSpMVDescr_t) -> Result {
    descr.destroy_if_present()
}

/// Sets an option from `data`, which has exactly the option's size.
#[entry]
fn cusparseSpMVDescrSetParam(
    descr: cusparseSpMVDescr_t,
    param: Enum<cusparseApiParam_t>,
    data: *mut c_void,
    dataSize: usize,
) -> Result {
    let options = descr.get_mut()?;
    match sized(param, dataSize)? {
        CUSPARSE_PARAM_OP => options.op = data.cast::<cusparseOperation_t>().read_enum()?,
        CUSPARSE_PARAM_ALG => options.alg = data.cast::<cusparseSpMVAlg_t>().read_enum()?,
        CUSPARSE_PARAM_BUFFER => options.buffer = data.cast().read()?,
    }
    Ok(())
}

/// Stores an option in `data`, which has exactly the option's size.
#[entry]
fn cusparseSpMVDescrGetParam(
    descr: cusparseSpMVDescr_t,
    param: Enum<cusparseApiParam_t>,
    data: *mut c_void,
    dataSize: usize,
) -> Result {
    let options = descr.get()?;
    match sized(param, dataSize)? {
        CUSPARSE_PARAM_OP => data.cast().write(cusparseOperation_t::encode(options.op)?),
        CUSPARSE_PARAM_ALG => data.cast().write(options.alg),
        CUSPARSE_PARAM_BUFFER => data.cast().write(options.buffer),
    }
}

fn sized(param: Arg<Enum<cusparseApiParam_t>>, size: Arg<usize>) -> Result<cusparseApiParam_t> {
    let (param, size) = (param.decode()?, size.value());
    let wanted =
        if param == CUSPARSE_PARAM_BUFFER { size_of::<usize>() } else { size_of::<c_int>() };
    ensure!(size == wanted, InvalidSize, "dataSize is {size}, and {param:?} has {wanted} bytes");
    Ok(param)
}

/// z = alpha op(A) x + beta y, checked.
pub struct Update<'a> {
    product: Product<'a>,
    v: Operands<'a>,
    z: Array<'a>,
}

impl<'a> Update<'a> {
    pub fn new(op: Op, a: &'a SparseMatrix, v: Operands<'a>, z: Array<'a>) -> Result<Self> {
        let ([y_len, z_len], [y_type, z_type]) = ([v.y.len(), z.len()], [v.y.ty(), z.ty()]);
        ensure!(y_len == z_len, InvalidSize, "vecY has {y_len} elements, and vecZ {z_len}");
        ensure!(y_type == z_type, NotSupported, "vecY holds {y_type}, and vecZ {z_type}");
        Ok(Self { product: crate::spmv::product(op, a, Operands { y: z, ..v })?, v, z })
    }

    pub fn run(&self, ctx: &Context) -> Result {
        let Self { product: Product { op, a, .. }, v, z } = *self;
        a.storage.require_present("matA")?;
        v.x.require_present("vecX").and(z.require_present("vecZ"))?;
        if !v.beta.is_known_zero() {
            v.y.require_present("vecY")?;
        }
        matvec::multiply_into(ctx, op, a, v, z)
    }
}

/// Stores the size of the buffer that `cusparseSpMVGeneric` needs, which is zero.
#[entry(stage = Stage::BufferSize)]
use multiply as cusparseSpMVGeneric_bufferSize;

/// As `cusparseSpMV_preprocess`.
#[entry(stage = Stage::Preprocess, bufferSize = null_mut())]
use multiply as cusparseSpMVGeneric_preprocess;

/// z = alpha * op(A) * x + beta * y, where z may be y. Otherwise as `cusparseSpMV`.
#[entry(stage = Stage::Compute, bufferSize = null_mut())]
use multiply as cusparseSpMVGeneric;

#[template]
fn multiply(
    handle: cusparseHandle_t,
    alpha: *const c_void,
    matA: cusparseConstSpMatDescr_t,
    vecX: cusparseConstDnVecDescr_t,
    beta: *const c_void,
    vecY: cusparseConstDnVecDescr_t,
    vecZ: cusparseDnVecDescr_t,
    computeType: Enum<cudaDataType>,
    descr: cusparseSpMVDescr_t,
    bufferSize: *mut usize,
    stage: Stage,
) -> Result {
    let (ctx, op, ty) = (handle.get()?, descr.get()?.op, computeType.decode()?);
    let (alpha, beta) = (alpha.scalar_of(ctx, ty)?, beta.scalar_of(ctx, ty)?);
    let (v, a) = (Operands { alpha, x: *vecX.get()?, beta, y: *vecY.get()? }, matA.get()?);
    let update = Update::new(op, a, v, *vecZ.get()?)?;
    match stage.value() {
        Stage::BufferSize => bufferSize.write(0),
        Stage::Preprocess => {
            a.storage.require_present("matA")?;
            update.product.prepare(ctx, Fixed::Pattern)
        }
        Stage::Compute => update.run(ctx),
    }
}
