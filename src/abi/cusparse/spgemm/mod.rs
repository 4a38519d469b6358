//! The product of two sparse matrices: C = alpha A B + beta C.
//!
//! Both of NVIDIA's sequences come down to a count, which leaves C's offsets in a buffer because C
//! may have no arrays yet, and a fill that works straight in C. So the buffers take a few bytes a
//! row. A null buffer asks for its size, which therefore is never zero.

mod product;

use engine::geam::Formats;
use engine::spgemm::{self, Operands};

pub use self::product::Progress;
use self::product::{Product, UNUSED, offered};
use crate::prelude::*;

/// Declares a phase, with scalars and their type or without. Its own arguments come last.
macro_rules! phase {
    ($(#[$doc:meta])* fn $name:ident($([$alpha:ident, $beta:ident, $ty:ident],)? .. $(, $more:ident: $More:ty)*)
        => |$product:ident $(, $scalars:pat_param)?| $body:expr) => {
        $(#[$doc])*
        #[entry]
        fn $name(
            handle: cusparseHandle_t,
            opA: Enum<cusparseOperation_t>,
            opB: Enum<cusparseOperation_t>,
            $($alpha: *const c_void,)?
            matA: cusparseConstSpMatDescr_t,
            matB: cusparseConstSpMatDescr_t,
            $($beta: *const c_void,)?
            matC: Filled<cusparseSpMatDescr_t>,
            $($ty: Enum<cudaDataType>,)?
            alg: Enum<cusparseSpGEMMAlg_t>,
            spgemmDescr: cusparseSpGEMMDescr_t,
            $($more: $More,)*
        ) -> Result {
            let (ctx, progress) = (handle.get()?, spgemmDescr.get_mut()?);
            let factors = [operand(opA, matA)?, operand(opB, matB)?];
            let c_is_factor = [matA, matB].iter().any(|x| x.value().addr() == matC.value().addr());
            let formats = Formats::new(factors, true, unbatched(matC)?)?;
            let (factors, c) = (formats.outlines().map(Bsr::from), formats.outline_of_result().into());
            let $product = Product { handle, ctx, formats, factors, c, matC, c_is_factor, progress };
            alg.decode()?;
            $product.operands($product.c.blocks)?;
            $(let $scalars = $product.scalars([$alpha, $beta], $ty.decode()?)?;)?
            $body
        }
    };
}

/// Creates the state that the phases of one product share.
#[entry]
fn cusparseSpGEMM_createDescr(descr: *mut cusparseSpGEMMDescr_t) -> Result {
    descr.create(Progress::default())
}

/// Destroys that state. Null is allowed.
#[entry]
fn cusparseSpGEMM_destroyDescr(descr: cusparseSpGEMMDescr_t) -> Result {
    descr.destroy_if_present()
}

phase! {
    /// Starts C = alpha * op(A) * op(B) + beta * C, for matrices in CSR, CSC or COO. The factors' entries
    /// may be unsorted. In each phase, a null buffer asks for its size.
    fn cusparseSpGEMM_workEstimation(
        [alpha, beta, computeType], .., bufferSize1: *mut usize, externalBuffer1: *mut c_void
    ) => |product, _| product.estimate(bufferSize1, externalBuffer1)
}

/// Stores the number of multiplications in A * B, after the work estimation. Before the entries of
/// C have been counted, this reads A and B on that phase's handle, and blocks.
#[entry]
fn cusparseSpGEMM_getNumProducts(
    spgemmDescr: cusparseSpGEMMDescr_t,
    num_prods: *mut i64,
) -> Result {
    let Progress { estimated, products, .. } = *spgemmDescr.get()?;
    require!(num_prods);
    let count = |(handle, formats): (_, Formats<2>)| {
        let ctx = spgemmDescr.recall::<cusparseHandle_t>(handle).get()?;
        let rows = formats.by_rows(ctx, false)?;
        let p = Operands::new(Some(rows.operands().map(Bsr::from)), None, rows.result().into())?;
        spgemm::count_products(ctx, p)
    };
    num_prods.write(estimated.map_or(Ok(products), count)? as i64)
}

phase! {
    /// Stores the size of the buffer for `cusparseSpGEMM_compute`, which is a few bytes a row,
    /// whatever the algorithm and the fraction.
    fn cusparseSpGEMM_estimateMemory(
        [alpha, beta, computeType], .., _chunk_fraction: f32, bufferSize3: *mut usize,
        externalBuffer3: *mut c_void, bufferSize2: *mut usize
    ) => |product, _| {
        let asks_only_for_3 = offered(UNUSED, bufferSize3, externalBuffer3)?.is_none() && bufferSize2.is_null();
        if asks_only_for_3 { Ok(()) } else { bufferSize2.write(product.size_to_count()) }
    }
}

phase! {
    /// Counts the entries of C, which `cusparseSpMatGetSize` then gives. C needs no arrays yet. The
    /// buffer must stay as it is until the copy has run. If C has entries and beta is not zero, they
    /// must be in the sorted pattern of the product, or this fails with `INVALID_VALUE`. Blocks.
    fn cusparseSpGEMM_compute(
        [alpha, beta, computeType], .., bufferSize2: *mut usize, externalBuffer2: *mut c_void
    ) => |product, [_, beta]| product.count(Some(beta), bufferSize2, externalBuffer2)
}

phase! {
    /// Stores C, with sorted rows, from A and B as they are now. Unless beta is zero, C must already
    /// hold values in the pattern of the product: another pattern gives `INVALID_VALUE`. 16-bit floats
    /// are summed in single precision. It may block.
    fn cusparseSpGEMM_copy([alpha, beta, computeType], ..) => |product, scalars| {
        product.by_rows(true, true, |product| product.copy(scalars))
    }
}

phase! {
    /// As `cusparseSpGEMM_workEstimation`, for many products of the same patterns.
    fn cusparseSpGEMMreuse_workEstimation(.., bufferSize1: *mut usize, externalBuffer1: *mut c_void)
        => |product| product.estimate(bufferSize1, externalBuffer1)
}

phase! {
    /// Counts the entries of C, as `cusparseSpGEMM_compute` does. Buffer 4 must stay as it is until
    /// the last product has run; the others are not used. Blocks.
    fn cusparseSpGEMMreuse_nnz(
        .., bufferSize2: *mut usize, externalBuffer2: *mut c_void, bufferSize3: *mut usize,
        externalBuffer3: *mut c_void, bufferSize4: *mut usize, externalBuffer4: *mut c_void
    ) => |product| {
        require!(bufferSize2, bufferSize3, bufferSize4);
        offered(UNUSED, bufferSize2, externalBuffer2)?;
        offered(UNUSED, bufferSize3, externalBuffer3)?;
        product.count(None, bufferSize4, externalBuffer4)
    }
}

phase! {
    /// Stores the offsets and the sorted columns of C. No values are touched. On a GPU the
    /// descriptor keeps a list of the products, of 7 bytes each, unless memory is short. Blocks.
    fn cusparseSpGEMMreuse_copy(.., bufferSize5: *mut usize, externalBuffer5: *mut c_void) => |product| {
        if offered(UNUSED, bufferSize5, externalBuffer5)?.is_none() {
            return Ok(());
        }
        product.by_rows(false, true, |product| product.store_pattern())
    }
}

phase! {
    /// C = alpha * A * B + beta * C, in the pattern that `cusparseSpGEMMreuse_copy` stored. Values
    /// that belong to another pattern give `INVALID_VALUE`, unless beta is zero. It may block.
    fn cusparseSpGEMMreuse_compute([alpha, beta, computeType], ..) => |product, scalars| {
        product.by_rows(true, true, |product| product.recompute(scalars))
    }
}
