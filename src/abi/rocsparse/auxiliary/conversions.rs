//! The descriptors of `rocsparse_sparse_to_sparse` and `rocsparse_extract`.

use crate::extract::Extraction;
use crate::prelude::*;

/// Creates the descriptor of a conversion. It keeps nothing of the two matrices.
#[entry]
fn rocsparse_create_sparse_to_sparse_descr(
    descr: *mut rocsparse_sparse_to_sparse_descr,
    source: rocsparse_const_spmat_descr,
    target: Filled<rocsparse_spmat_descr>,
    alg: Enum<rocsparse_sparse_to_sparse_alg>,
) -> Result {
    require!(descr, source, target);
    descr.create(alg.decode()?)
}

/// Only checks its argument: here a conversion may always use temporary memory.
#[entry]
fn rocsparse_sparse_to_sparse_permissive(descr: rocsparse_sparse_to_sparse_descr) -> Result {
    descr.required().map(drop)
}

/// Destroys the descriptor. Null is allowed.
#[entry]
fn rocsparse_destroy_sparse_to_sparse_descr(descr: rocsparse_sparse_to_sparse_descr) -> Result {
    descr.destroy_if_present()
}

/// Creates the descriptor of an extraction from `source` to `target`, which must both be CSR or
/// both CSC, and have the same shape and types.
#[entry]
fn rocsparse_create_extract_descr(
    descr: *mut rocsparse_extract_descr,
    source: rocsparse_const_spmat_descr,
    target: Filled<rocsparse_spmat_descr>,
    alg: Enum<rocsparse_extract_alg>,
) -> Result {
    require!(descr, source, target);
    alg.decode()?;
    crate::extract::operands(source.get()?, target.get()?)?;
    descr.create(Extraction::default())
}

/// Destroys the descriptor. Null is allowed.
#[entry]
fn rocsparse_destroy_extract_descr(descr: rocsparse_extract_descr) -> Result {
    descr.destroy_if_present()
}
