//! Looks for faults in a matrix of the generic API.

use crate::prelude::*;

/// As `rocsparse_scheck_matrix_csr` and its kin, for a COO, CSR, CSC, BSR or ELL descriptor with the
/// attributes that it has. The first stage stores `buffer_size`. The second stores `data_status`,
/// on the host. Blocks.
#[entry]
fn rocsparse_check_spmat(
    handle: rocsparse_handle,
    mat: rocsparse_const_spmat_descr,
    data_status: *mut rocsparse_data_status,
    stage: Enum<rocsparse_check_spmat_stage>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
) -> Result {
    let ctx = handle.get()?;
    require!(mat, data_status);
    let is_query = stage.decode()? == rocsparse_check_spmat_stage_buffer_size;
    if is_query { buffer_size.required().map(drop) } else { temp_buffer.required().map(drop) }?;

    let SparseMatrix { storage, traits, .. } = *mat.get()?;
    let ((m, n), ty, kind) = (storage.shape(), storage.values().ty(), traits.kind);
    ensure!(ty.is_field(), NotSupported["mat"], "mat holds {ty}");
    if kind != MatrixKind::General {
        let has_types = !matches!(storage, Storage::Bsr(_) | Storage::Ell(_));
        ensure!(
            has_types,
            InvalidValue["mat"],
            "mat is {kind:?}, and in this format must be general"
        );
        ensure!(m == n, InvalidSize["mat"], "mat is {kind:?}, and not square");
    }
    if !is_query {
        storage.require_present("mat")?;
    }
    super::run(ctx, storage, traits, is_query, data_status, temp_buffer, buffer_size)
}
