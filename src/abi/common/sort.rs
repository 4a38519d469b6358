//! What both vendors' sorts share.

use std::ffi::c_void;

use engine::convert::sort;
use engine::*;

use crate::{Arg, Pointer, buffer_for};

/// A matrix without rows or columns has no entries, whatever count came with it.
pub fn entries(m: usize, n: usize, nnz: usize) -> usize {
    if m == 0 || n == 0 { 0 } else { nnz }
}

/// `perm` may be null.
pub fn permutation(perm: Arg<*mut i32>, nnz: usize) -> Option<Array<'static>> {
    perm.optional().map(|perm| perm.array_or_empty(Type::I32, nnz))
}

/// Sorts each row by column.
pub fn sort_rows(ctx: &Context, a: Csr, perm: Arg<*mut i32>, buffer: Arg<*mut c_void>) -> Result {
    let workspace = buffer_for(a.nnz(), buffer)?;
    if entries(a.m, a.n, a.nnz()) == 0 {
        return Ok(());
    }
    sort::rows(ctx, a, permutation(perm, a.nnz()), workspace)
}

/// A pattern of (m, n, nnz), in either base.
pub fn coo(
    (m, n, nnz): (Arg<i32>, Arg<i32>, Arg<i32>),
    rows: Arg<impl Pointer<Target = i32>>,
    columns: Arg<impl Pointer<Target = i32>>,
) -> Result<Coo<'static>> {
    let (m, n) = (m.size()?, n.size()?);
    let nnz = entries(m, n, nnz.size()?);
    Ok(Coo::new(m, n, rows.array(nnz)?, columns.array(nnz)?, Array::empty(Type::U8), Base::Zero))
}
