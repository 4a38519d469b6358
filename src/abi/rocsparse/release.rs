//! How the releases of rocSPARSE differ.
//!
//! Each library compiles the entry points for one row of `src/shells/releases.rs`. `cfg(since = "R")`
//! holds in release R and later ones, and `cfg(until = "R")` in those before R. A function or a module
//! that only some releases have says so itself. What differs under one name stands here.

use crate::prelude::*;

/// rocSPARSE's own version, as major * 100000 + minor * 100 + patch.
pub const VERSION: c_int = match c_int::from_str_radix(env!("ROCSPARSE_VERSION"), 10) {
    Ok(version) => version,
    Err(_) => panic!("the build script gives a number"),
};

/// bsrxmv with a null mask of size 0 takes every block row.
pub const NULL_MASK_TAKES_ALL: bool = cfg!(since = "6.4");
/// spmm and spvv take 8-bit integers.
pub const INTEGER_PRODUCTS: bool = cfg!(since = "6.4");
/// spmm refuses other matrix types.
pub const SPMM_NEEDS_GENERAL: bool = cfg!(until = "6.4");
/// The least order of a pentadiagonal system.
pub const LEAST_PENTADIAGONAL_ROWS: usize = if cfg!(since = "6.4") { 3 } else { 5 };
/// hybmv checks its arguments even for a HYB object that was never filled.
pub const CHECKS_UNFILLED_HYB: bool = cfg!(until = "6.4");
/// spmm takes BSR.
pub const SPMM_TAKES_BSR: bool = cfg!(since = "6.4");
/// roti, and complex magnitudes in csr2csr_compress, round each product, as the tests demand.
pub const UNFUSED: bool = cfg!(since = "6.4");
/// `set_pointers` takes null for an array without elements.
pub const EMPTY_ARRAYS_MAY_BECOME_NULL: bool = cfg!(since = "6.4");
/// `create_dnmat_descr` takes too small an `ld`.
pub const ANY_LEADING_DIMENSION: bool = cfg!(until = "6.4");
/// The HIP runtime to open first, if the process has none.
pub const HIP_RUNTIME: Option<&str> =
    if cfg!(since = "6.4") { Some("libamdhip64.so.6") } else { None };
/// Counting the blocks of gebsr2gebsr refuses descriptors that say "unsorted".
pub const GEBSR2GEBSR_NEEDS_SORTED: bool = cfg!(since = "6.4");
/// Size queries and `check_matrix_*` check arrays that have no elements: offsets must be there, and
/// values and indices both or neither.
pub const CHECKS_EMPTY_ARRAYS: bool = cfg!(until = "6.4");
/// The status for a percentage outside 0 to 100.
pub const BAD_PERCENTAGE: ErrorKind =
    if cfg!(since = "6.4") { ErrorKind::InvalidValue } else { ErrorKind::InvalidSize };
/// csrilu0 and csric0 look for singular pivots.
pub const SINGULAR_PIVOTS: bool = cfg!(since = "6.4");
/// spmv refuses a descriptor that says "unsorted".
pub const SPMV_NEEDS_SORTED: bool = cfg!(until = "6.4");
/// The status for a descriptor that says "unsorted", where that is refused.
pub const UNSORTED: ErrorKind =
    if cfg!(since = "6.4") { ErrorKind::RequiresSorted } else { ErrorKind::NotSupported };
/// sddmm refuses a conjugate transpose.
pub const SDDMM_REFUSES_CONJUGATES: bool = cfg!(since = "6.4");
/// With a transposed B, spsm transposes C too.
pub const SPSM_TRANSPOSES_C: bool = cfg!(until = "6.4");
/// csrsv takes the matrix type "triangular".
pub const CSRSV_TAKES_TRIANGULAR: bool = cfg!(since = "6.4");
/// A block dimension of 0 often means "nothing to do".
pub const ZERO_BLOCK_DIM_IS_EMPTY: bool = cfg!(until = "6.4");
/// Some calls with a size of zero return before they look at their descriptors and options.
pub const RETURNS_BEFORE_CHECKS: bool = cfg!(since = "6.4");
/// A few buffers that go unused may not be null.
pub const NEEDS_UNUSED_BUFFERS: bool = cfg!(until = "6.4");
/// Each enum of stages has `auto`, as zero.
pub const AUTO_STAGES: bool = cfg!(until = "6.4");
/// spmv, spmm and sddmm each have one more algorithm.
pub const MORE_ALGORITHMS: bool = cfg!(since = "6.4");

/// The least block dimension of the routines that [`ZERO_BLOCK_DIM_IS_EMPTY`] is about.
pub fn least_block_dim() -> usize {
    (!ZERO_BLOCK_DIM_IS_EMPTY).into()
}

/// Whether the call is over, by [`RETURNS_BEFORE_CHECKS`].
pub fn returns_early<const N: usize>(
    handle: Arg<rocsparse_handle>,
    sizes: [Arg<rocsparse_int>; N],
) -> bool {
    let least = sizes.map(Arg::value).into_iter().min();
    RETURNS_BEFORE_CHECKS && !handle.is_null() && least == Some(0)
}

/// Checks a buffer that goes unused here.
pub fn unused_buffer(temp_buffer: Arg<*mut c_void>) -> Result {
    if NEEDS_UNUSED_BUFFERS { temp_buffer.required().map(drop) } else { Ok(()) }
}

/// Decodes a stage.
pub fn stage<E: CEnum>(stage: Arg<Enum<E>>) -> Result<E::Meaning> {
    refuse_if(!AUTO_STAGES && stage.integer() == 0, stage)?;
    stage.decode()
}

/// Decodes an enum to which [`MORE_ALGORITHMS`] `added` these members.
pub fn member<E: CEnum>(arg: Arg<Enum<E>>, added: &[E::Meaning]) -> Result<E::Meaning> {
    let meaning = arg.decode()?;
    refuse_if(!MORE_ALGORITHMS && added.contains(&meaning), arg)?;
    Ok(meaning)
}

fn refuse_if<E: CEnum>(unknown: bool, arg: Arg<Enum<E>>) -> Result {
    let (name, integer) = (arg.name(), arg.integer());
    ensure!(!unknown, InvalidValue[name], "{name} is {integer}, which is no {}", E::NAME);
    Ok(())
}
