//! A product of dense matrices, sampled where a sparse matrix has entries.

use engine::sddmm::Product;

use crate::prelude::*;

/// Stores the size of the buffer for `rocsparse_sddmm`, which is zero.
/// (since 6.4) For the dense algorithm it is a few bytes.
#[entry(stage = Stage::BufferSize, temp_buffer = null_mut())]
use sample as rocsparse_sddmm_buffer_size;

/// Only checks its arguments: `rocsparse_sddmm` needs no preparation.
#[entry(stage = Stage::Preprocess, buffer_size = null_mut())]
use sample as rocsparse_sddmm_preprocess;

/// C = alpha * op(A) * op(B) + beta * C, where the sparse C has entries.
///
/// C is CSR, CSC, COO in either layout, or ELL. With beta = 0 its values are not read. If C is
/// a batch, A and B each have as many members, or one of them has a single one. The buffer is
/// not used, and the result has the same bits on every run.
/// (since 6.4) Neither operation may be the conjugate transpose.
/// (since 7.2) A and B may hold 16-bit floats, and C those or `f32_r`. Sums are in `f32_r`.
#[entry(stage = Stage::Compute, buffer_size = null_mut())]
use sample as rocsparse_sddmm;

#[template]
fn sample(
    handle: rocsparse_handle,
    opA: Enum<rocsparse_operation>,
    opB: Enum<rocsparse_operation>,
    alpha: *const c_void,
    A: rocsparse_const_dnmat_descr,
    B: rocsparse_const_dnmat_descr,
    beta: *const c_void,
    C: rocsparse_spmat_descr,
    compute_type: Enum<rocsparse_datatype>,
    alg: Enum<rocsparse_sddmm_alg>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
    stage: Stage,
) -> Result {
    let (ctx, op_a, op_b) = (handle.get()?, opA.decode()?, opB.decode()?);
    let (ty, alg, stage) = (compute_type.decode()?, alg.decode()?, stage.value());
    require!(A, B, C);
    if stage == Stage::BufferSize {
        require!(buffer_size);
    }
    let (alpha, beta) = (alpha.scalar_of(ctx, ty)?, beta.scalar_of(ctx, ty)?);
    let refused = release::SDDMM_REFUSES_CONJUGATES && (op_a.conjugate || op_b.conjugate);
    ensure!(!refused, NotSupported["opA"], "opA or opB is the conjugate transpose");
    let (a, b, c) = (A.get()?.into(), B.get()?.into(), C.get()?.into());
    let product = Product { alpha, op_a, a, op_b, b, beta, c };
    // No buffer is used, but the dense algorithm of the original insists on one.
    let bytes = if alg == rocsparse_sddmm_alg_default { 0 } else { 4 };
    if stage == Stage::Compute && bytes > 0 {
        require!(temp_buffer);
    }
    product.check_types()?;
    match stage {
        Stage::BufferSize => buffer_size.write(bytes),
        Stage::Preprocess => Ok(()),
        Stage::Compute => product.run(ctx),
    }
}
