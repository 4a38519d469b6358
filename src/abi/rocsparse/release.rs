//! How the releases of rocSPARSE differ.
//!
//! Each library compiles the entry points for its rows of `src/shells/releases.rs`. `cfg(since = "R")`
//! holds if it serves release R or a later one, and `cfg(until = "R")` if it serves one before R. A
//! function, a module or an enum's member that only some releases have says so itself. What differs
//! under one name stands here: a constant if it differs by library, or else a function of the release
//! that the process follows.

#[allow(dead_code, reason = "the build script and the header generator read the rest")]
#[path = "../../shells/releases.rs"]
mod table;

use std::ffi::CString;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use self::table::{RELEASES, Release};
use crate::prelude::*;

/// The row that the process follows, among [`served`].
static FOLLOWED: AtomicUsize = AtomicUsize::new(0);

fn served() -> impl Iterator<Item = &'static Release> {
    RELEASES.iter().filter(|release| release.package == env!("CARGO_PKG_NAME"))
}

fn followed() -> &'static Release {
    served().nth(FOLLOWED.load(Relaxed)).expect("a release names this package")
}

fn follows_since(name: &str) -> bool {
    followed().relations().any(|relation| relation == ("since", name))
}

/// Opens a back end, and follows from then on the release that `ROCSPARSE_ROCM` names, else the one
/// whose HIP runtime is loaded, else the oldest. No call says what its program was built for.
pub fn follow(open: impl FnOnce() -> Result<Context>) -> Result<Context> {
    let wanted = std::env::var("ROCSPARSE_ROCM").unwrap_or_default();
    let named = served().position(|release| release.major() == wanted);
    if let Some(release) = served().nth(named.unwrap_or(0)).filter(|_| cfg!(since = "6.4")) {
        // SAFETY: the table names only HIP runtimes.
        unsafe { prefer_hip_runtime(release.runtime) };
    }
    let ctx = open()?;
    let loaded = || served().position(|release| is_loaded(release.runtime));
    FOLLOWED.store(named.or_else(|| served().nth(1).and_then(|_| loaded())).unwrap_or(0), Relaxed);
    Ok(ctx)
}

fn is_loaded(soname: &str) -> bool {
    let soname = CString::new(soname).unwrap_or_default();
    // SAFETY: nothing is loaded, and only the reference that this takes is given back.
    unsafe {
        let library = libc::dlopen(soname.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        !library.is_null() && libc::dlclose(library) == 0
    }
}

/// rocSPARSE's own version, as major * 100000 + minor * 100 + patch.
pub fn version() -> c_int {
    let [major, minor, patch] = followed().version;
    (major * 100_000 + minor * 100 + patch) as c_int
}

/// roti, and complex magnitudes in csr2csr_compress, round each product, as the tests demand.
pub fn is_unfused() -> bool {
    follows_since("6.4") && !follows_since("7.2")
}

/// spmv takes an algorithm that is for another format, and uses the format's own.
pub fn spmv_falls_back() -> bool {
    follows_since("7.2")
}

/// What `argdescr` calls an argument, which is not always its name in the header.
pub fn reported_name(function: &str, name: &'static str) -> &'static str {
    let is = |routines: &[&str]| routines.iter().any(|routine| function.contains(routine));
    let has_vectors = is(&[
        "bsrmv", "bsrxmv", "bsrsv", "coomv", "csrmv", "csrsv", "csritsv", "ellmv", "gemvi", "hybmv",
    ]) && !is(&["gebsrmv"]);
    let has_matrices = is(&["bsrmm", "csrmm"]) && !is(&["gebsrmm"]);
    let samples = is(&["sddmm"]);
    match name {
        "alpha" if has_vectors => "alpha_device_host",
        "beta" if has_vectors => "beta_device_host",
        "B" if has_matrices => "dense_B",
        "C" if has_matrices => "dense_C",
        "ld" if is(&["2dense", "dense2cs"]) => "lda",
        "csr_row_ptr" if is(&["itilu0"]) => "ptr",
        "csr_col_ind" if is(&["itilu0"]) => "ind",
        "csr_val" if is(&["itilu0"]) => "val",
        "idx_base" if is(&["itilu0"]) => "base",
        "opA" if samples => "trans_A",
        "opB" if samples => "trans_B",
        "A" if samples && follows_since("7.2") => "mat_A",
        "B" if samples && follows_since("7.2") => "mat_B",
        "C" if samples && follows_since("7.2") => "mat_C",
        _ => name,
    }
}

/// bsrxmv with a null mask of size 0 takes every block row.
pub const NULL_MASK_TAKES_ALL: bool = cfg!(since = "6.4");
/// spmm refuses other matrix types.
pub const SPMM_NEEDS_GENERAL: bool = cfg!(until = "6.4");
/// The least order of a pentadiagonal system.
pub const LEAST_PENTADIAGONAL_ROWS: usize = if cfg!(since = "6.4") { 3 } else { 5 };
/// hybmv checks its arguments even for a HYB object that was never filled.
pub const CHECKS_UNFILLED_HYB: bool = cfg!(until = "6.4");
/// `set_pointers` takes null for an array without elements.
pub const EMPTY_ARRAYS_MAY_BECOME_NULL: bool = cfg!(since = "6.4");
/// `create_dnmat_descr` takes too small an `ld`.
pub const ANY_LEADING_DIMENSION: bool = cfg!(until = "6.4");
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
    let (name, is_known) = (stage.name(), AUTO_STAGES || stage.integer() != 0);
    ensure!(is_known, InvalidValue[name], "{name} is 0, which is no {}", E::NAME);
    stage.decode()
}
