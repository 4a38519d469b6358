//! A sparse vector against a dense vector, whose length the calls do not state.

use abi::Pointer;
use engine::level1;

use crate::prelude::*;

/// y = y + alpha * x
#[entry(S, D, C, Z)]
fn cusparseXaxpyi<T: Field>(
    handle: cusparseHandle_t,
    nnz: c_int,
    alpha: *const T,
    xVal: *const T,
    xInd: *const c_int,
    y: *mut T,
    idxBase: Enum<cusparseIndexBase_t>,
) -> Result {
    let (ctx, x, y) = operands(handle, nnz, xVal, xInd, y, idxBase)?;
    if x.nnz() == 0 { Ok(()) } else { level1::axpyi(ctx, alpha.scalar(ctx)?, x, y) }
}

macro_rules! dot {
    ($doc:literal, $name:ident, $conjugate:literal, $($precision:ident),+) => {
        #[doc = $doc]
        #[entry($($precision),+)]
        fn $name<T: Field>(
            handle: cusparseHandle_t,
            nnz: c_int,
            xVal: *const T,
            xInd: *const c_int,
            y: *const T,
            resultDevHostPtr: *mut T,
            idxBase: Enum<cusparseIndexBase_t>,
        ) -> Result {
            let (ctx, x, y) = operands(handle, nnz, xVal, xInd, y, idxBase)?;
            level1::dot(ctx, x, $conjugate, y, resultDevHostPtr.scalar(ctx)?)
        }
    };
}

dot!(" result = the sum of x[i] * y[i]. On the host, it blocks.", cusparseXdoti, false, S, D, C, Z);
dot!(" result = the sum of conj(x[i]) * y[i]. On the host, it blocks.", cusparseXdotci, true, C, Z);

/// x = y, where x has entries.
#[entry(S, D, C, Z)]
fn cusparseXgthr<T: Field>(
    handle: cusparseHandle_t,
    nnz: c_int,
    y: *const T,
    xVal: *mut T,
    xInd: *const c_int,
    idxBase: Enum<cusparseIndexBase_t>,
) -> Result {
    let (ctx, x, y) = operands(handle, nnz, xVal, xInd, y, idxBase)?;
    level1::gather(ctx, y, x)
}

/// x = y, and then y = 0, where x has entries.
#[entry(S, D, C, Z)]
fn cusparseXgthrz<T: Field>(
    handle: cusparseHandle_t,
    nnz: c_int,
    y: *mut T,
    xVal: *mut T,
    xInd: *const c_int,
    idxBase: Enum<cusparseIndexBase_t>,
) -> Result {
    let (ctx, x, y) = operands(handle, nnz, xVal, xInd, y, idxBase)?;
    level1::gather_and_zero(ctx, y, x)
}

/// y = x, where x has entries.
#[entry(S, D, C, Z)]
fn cusparseXsctr<T: Field>(
    handle: cusparseHandle_t,
    nnz: c_int,
    xVal: *const T,
    xInd: *const c_int,
    y: *mut T,
    idxBase: Enum<cusparseIndexBase_t>,
) -> Result {
    let (ctx, x, y) = operands(handle, nnz, xVal, xInd, y, idxBase)?;
    level1::scatter(ctx, x, y)
}

/// (x, y) = (c * x + s * y, c * y - s * x), where x has entries.
#[entry(S, D)]
fn cusparseXroti<T: Field>(
    handle: cusparseHandle_t,
    nnz: c_int,
    xVal: *mut T,
    xInd: *const c_int,
    y: *mut T,
    c: *const T,
    s: *const T,
    idxBase: Enum<cusparseIndexBase_t>,
) -> Result {
    let (ctx, x, y) = operands(handle, nnz, xVal, xInd, y, idxBase)?;
    if x.nnz() == 0 { Ok(()) } else { level1::rotate(ctx, c.scalar(ctx)?, s.scalar(ctx)?, x, y) }
}

/// Without entries, the arrays may be null.
fn operands<'a, T: Field>(
    handle: Arg<'a, cusparseHandle_t>,
    nnz: Arg<'a, c_int>,
    values: Arg<'a, impl Pointer<Target = T>>,
    indices: Arg<'a, *const c_int>,
    y: Arg<'a, impl Pointer<Target = T>>,
    base: Arg<'a, Enum<cusparseIndexBase_t>>,
) -> Result<(&'a Context, SparseVector<'static>, Array<'static>)> {
    let (ctx, base, nnz) = (initialized(handle)?.get()?, base.decode()?, nnz.size()?);
    let indices = indices.indices(nnz, usize::MAX, base)?;
    let x = SparseVector { indices, values: values.array(nnz)?, base };
    Ok((ctx, x, if nnz == 0 { Array::empty(T::TYPE) } else { y.unbounded()? }))
}
