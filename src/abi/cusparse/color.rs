//! Graph colouring.

use crate::prelude::*;

/// Colours the rows of a square matrix, so that no entry off the diagonal joins two of one colour.
/// Blocks.
///
/// After the first `fractionToColor` of the rows, each gets a colour of its own. That argument and
/// `ncolors` are on the host. `reordering`, unless null, receives the zero-based rows in order of colour.
#[entry(S, D, C, Z)]
fn cusparseXcsrcolor<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    nnz: c_int,
    descrA: cusparseMatDescr_t,
    _csrValA: *const T,
    csrRowPtrA: *const c_int,
    csrColIndA: *const c_int,
    fractionToColor: *const T::Real,
    ncolors: *mut c_int,
    coloring: *mut c_int,
    reordering: *mut c_int,
    _info: cusparseColorInfo_t,
) -> Result {
    let (ctx, descr) = (initialized(handle)?.get()?, descrA.get()?);
    descr.require_general()?;
    let (m, nnz) = (m.size()?, nnz.size()?);
    let pattern = || descr.pattern((m, m, nnz), csrRowPtrA, csrColIndA);
    let graph = || Ok((pattern()?, fractionToColor.read()?.into()));
    abi::color(ctx, (m, nnz), graph, [ncolors, coloring, reordering])
}
