//! Permutations.

use engine::{primitives, reformat};

use crate::prelude::*;

/// `p[k] = k`, for k from 0 to n - 1, where p has indices of 32 or 64 bits.
#[entry]
fn rocsparse_set_identity_permutation(
    handle: rocsparse_handle,
    n: i64,
    p: *mut c_void,
    indextype: Enum<rocsparse_indextype>,
) -> Result {
    let (ctx, n, ty) = (handle.get()?, n.size()?, indextype.decode()?);
    let p = p.array_of(ty, n)?;
    ensure!(ty.is_index(), NotSupported, "indextype has 16 bits");
    ensure!(ty == Type::I64 || n <= 1 << 31, InvalidSize, "n is too large for 32-bit indices");
    primitives::sequence(ctx, p, 0, 1)
}

/// `q[p[k]] = k`, where all of these count from `base`. p and q may not overlap.
#[entry]
fn rocsparse_inverse_permutation(
    handle: rocsparse_handle,
    n: rocsparse_int,
    p: *const rocsparse_int,
    q: *mut rocsparse_int,
    base: Enum<rocsparse_index_base>,
) -> Result {
    let (ctx, n, base) = (handle.get()?, n.size()?, base.decode()?);
    reformat::invert(ctx, p.indices(n, n, base)?, q.array(n)?, base)
}
