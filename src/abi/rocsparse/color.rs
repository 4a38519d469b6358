//! Graph colouring.

use crate::prelude::*;

/// Colours the rows of a square matrix, so that no entry off the diagonal joins two of one colour.
/// Blocks.
///
/// After the first `fraction_to_color` of the rows, each gets a colour of its own. That argument and
/// `ncolors` are on the host. `reordering`, unless null, receives the zero-based rows in order of colour.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrcolor<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    fraction_to_color: *const T::Real,
    ncolors: *mut rocsparse_int,
    coloring: *mut rocsparse_int,
    reordering: *mut rocsparse_int,
    info: rocsparse_mat_info,
) -> Result {
    let (ctx, descr) = (handle.get()?, descr.get()?);
    descr.require_general_and_sorted()?;
    let (m, nnz) = (m.size()?, nnz.size()?);
    let graph = || {
        let a = descr.csr((m, m, nnz), csr_val, csr_row_ptr, csr_col_ind)?;
        info.required()?;
        Ok((a, fraction_to_color.read()?.into()))
    };
    abi::color(ctx, (m, nnz), graph, [ncolors, coloring, reordering])
}
