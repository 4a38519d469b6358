//! C = alpha * A * B + beta * D on descriptors.

use engine::spgemm;
use engine::spgemm::Operands;

use super::{require_untransposed, reuse};
use crate::prelude::*;

/// C = alpha * A * B + beta * D, where all four are CSR or all are BSR, and none is transposed.
///
/// A null scalar drops its term. The `buffer_size` stage comes first. Then `nnz` stores C's offsets
/// and gives the descriptor its number of entries, after which the caller points it at arrays of
/// that size. Then comes `compute`, or `symbolic` and any number of `numeric`.
/// (until 6.4) With `auto`, a null `temp_buffer` means `buffer_size`, a C without entries means `nnz`,
/// (until 6.4) and anything else `compute`.
///
/// The rows of A, B and D may be unsorted. C's come out sorted, and every run gives the same bits.
/// On a GPU `symbolic` leaves C a list of the products, of 7 bytes each, unless memory is short.
/// C may be a sorted D whose pattern contains the product's. Every stage but the first may block.
#[entry]
fn rocsparse_spgemm(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    alpha: *const c_void,
    A: rocsparse_const_spmat_descr,
    B: rocsparse_const_spmat_descr,
    beta: *const c_void,
    D: rocsparse_const_spmat_descr,
    C: Filled<rocsparse_spmat_descr>,
    compute_type: Enum<rocsparse_datatype>,
    alg: Enum<rocsparse_spgemm_alg>,
    stage: Enum<rocsparse_spgemm_stage>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
) -> Result {
    let ctx = handle.get()?;
    require!(A, B, D, C);
    let (ops, ty) = ([trans_A.decode()?, trans_B.decode()?], compute_type.decode()?);
    let (_, stage) = (alg.decode()?, release::stage(stage)?);
    let scalars = [alpha, beta].map(|scalar| scalar.scalar_of(ctx, ty).ok());
    ensure!(
        !alpha.is_null() || !beta.is_null(),
        InvalidPointer["alpha"],
        "alpha and beta are both null"
    );
    ensure!(
        !buffer_size.is_null() || !temp_buffer.is_null(),
        InvalidPointer["buffer_size"],
        "buffer_size and temp_buffer are both null"
    );

    let (result, awaits_columns) = C.peek(|c| (c.storage, c.awaits_columns))?;
    let [a, b, d, c] = [A.cast(), B.cast(), D.cast(), C].map(|matrix| blocks(matrix, result, ty));
    let (a, b, d, c) = (a?, b?, d?, c?);
    if !alpha.is_null() {
        require_untransposed(ops)?;
    }
    // hipSPARSE passes C as D in every stage, even before it has columns.
    let adds_nothing = D.value() == C.value() && (c.blocks.nnz() == 0 || awaits_columns);
    let addend = (!beta.is_null() && !adds_nothing).then_some(d);
    let p = Operands::new(scalars[0].map(|_| [a, b]), addend, c)?;

    let stage = match stage {
        rocsparse_spgemm_stage_auto if temp_buffer.is_null() => rocsparse_spgemm_stage_buffer_size,
        rocsparse_spgemm_stage_auto if c.blocks.nnz() == 0 => rocsparse_spgemm_stage_nnz,
        stage => stage,
    };
    if stage == rocsparse_spgemm_stage_buffer_size {
        return report_size(
            buffer_size,
            spgemm::workspace_size(ctx, c.blocks.m, c.blocks.m, c.blocks.columns.ty()),
        );
    }
    let workspace = buffer_for(p.entries(), temp_buffer)?;
    let matrix = C.get_mut()?;
    match stage {
        rocsparse_spgemm_stage_nnz => {
            let nnz = spgemm::count(ctx, p, workspace)?;
            // SAFETY: the C contract: the caller allocates this many entries before the next stage.
            unsafe { matrix.set_nnz(nnz) };
        }
        rocsparse_spgemm_stage_symbolic => reuse::symbolic(ctx, &matrix.analyses, p, workspace)?,
        rocsparse_spgemm_stage_numeric => {
            reuse::numeric(ctx, &matrix.analyses, scalars, p, workspace)?
        }
        _ => reuse::compute(ctx, &matrix.analyses, scalars, p, workspace)?,
    }
    matrix.awaits_columns = stage == rocsparse_spgemm_stage_nnz && adds_nothing && !beta.is_null();
    Ok(())
}

/// A matrix, which must have the format and index types of the result, and values of type `ty`.
fn blocks(matrix: Arg<rocsparse_spmat_descr>, result: Storage, ty: Type) -> Result<Bsr<'static>> {
    let (name, (storage, traits)) = (matrix.name(), matrix.peek(|it| (it.storage, it.traits))?);
    let a = match (storage, result) {
        (Storage::Csr(a), Storage::Csr(_)) => Bsr { blocks: a, shape: BlockShape::SCALAR },
        (Storage::Bsr(a), Storage::Bsr(_)) => a,
        _ => fail!(NotSupported, "{name} and C are not both CSR or both BSR"),
    };
    MatDescr { base: a.blocks.base, traits }.require_general()?;
    ensure!(
        ty.is_field() && a.blocks.values.ty() == ty,
        NotSupported,
        "{name} holds {}, and compute_type is {ty}",
        a.blocks.values.ty()
    );
    let types = |(offsets, columns): (Array, Array)| (offsets.ty(), columns.ty());
    ensure!(
        types(storage.indices()) == types(result.indices()),
        TypeMismatch,
        "{name} and C have different index types"
    );
    Ok(a)
}
