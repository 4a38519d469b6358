use std::ffi::CStr;

use crate::prelude::*;

// SAFETY: each shell defines it, with this type.
unsafe extern "Rust" {
    /// The cuSPARSE release that this library follows.
    #[link_name = "cusparse_release"]
    pub safe static RELEASE: [c_int; 3];
}

/// Creates a handle: on the back end that `ROCSPARSE_BACKEND` names, else on CUDA if it has a
/// device, else on HIP if it has one, else on the CPU.
#[entry]
fn cusparseCreate(handle: *mut cusparseHandle_t) -> Result {
    handle.required()?.create(Context::new(Backend::choose(&[Backend::Cuda, Backend::Hip])?)?)
}

/// Destroys a handle. Null is allowed.
#[entry]
fn cusparseDestroy(handle: cusparseHandle_t) -> Result {
    handle.destroy_if_present()
}

/// Stores the cuSPARSE version that this library follows, as major * 1000 + minor * 100 + patch.
#[entry]
fn cusparseGetVersion(handle: cusparseHandle_t, version: *mut c_int) -> Result {
    handle.get()?;
    version.write(RELEASE[0] * 1000 + RELEASE[1] * 100 + RELEASE[2])
}

/// Stores one part of that version.
#[entry]
fn cusparseGetProperty(property: Enum<libraryPropertyType>, value: *mut c_int) -> Result {
    value.write(RELEASE[property.decode()? as usize])
}

/// The name of a status's constant.
#[entry]
fn cusparseGetErrorName(status: Enum<cusparseStatus_t>) -> *const c_char {
    status.member_name().unwrap_or(UNKNOWN).as_ptr()
}

/// A status in a few words.
#[entry]
fn cusparseGetErrorString(status: Enum<cusparseStatus_t>) -> *const c_char {
    status.decode().map_or(UNKNOWN, meaning).as_ptr()
}

/// Sets the stream on which later calls queue their work. The CPU back end has no queue.
#[entry]
fn cusparseSetStream(handle: cusparseHandle_t, streamId: cudaStream_t) -> Result {
    // SAFETY: the C contract.
    unsafe { handle.get()?.set_stream(streamId.value().cast()) };
    Ok(())
}

/// Stores the handle's stream, which is null at first.
#[entry]
fn cusparseGetStream(handle: cusparseHandle_t, streamId: *mut cudaStream_t) -> Result {
    streamId.write(handle.get()?.stream().cast())
}

/// Says where the scalar arguments and results of later calls are.
#[entry]
fn cusparseSetPointerMode(handle: cusparseHandle_t, mode: Enum<cusparsePointerMode_t>) -> Result {
    handle.get()?.set_pointer_mode(mode.decode()?);
    Ok(())
}

/// Stores the handle's pointer mode, which is `HOST` at first.
#[entry]
fn cusparseGetPointerMode(handle: cusparseHandle_t, mode: *mut cusparsePointerMode_t) -> Result {
    mode.write(CEnum::encode(handle.get()?.pointer_mode())?)
}

const UNKNOWN: &CStr = c"unrecognized error code";

/// Programs match on these texts, so they are the ones that NVIDIA's library returns.
fn meaning(status: cusparseStatus_t) -> &'static CStr {
    match status {
        CUSPARSE_STATUS_SUCCESS => c"success",
        CUSPARSE_STATUS_NOT_INITIALIZED => c"initialization error",
        CUSPARSE_STATUS_ALLOC_FAILED => c"out of memory",
        CUSPARSE_STATUS_INVALID_VALUE => c"invalid value",
        CUSPARSE_STATUS_ARCH_MISMATCH => c"architecture mismatch",
        CUSPARSE_STATUS_MAPPING_ERROR => c"texture memory mapping error",
        CUSPARSE_STATUS_EXECUTION_FAILED => c"kernel launch failure",
        CUSPARSE_STATUS_INTERNAL_ERROR => c"internal error",
        CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED => c"matrix type not supported",
        CUSPARSE_STATUS_ZERO_PIVOT => c"zero pivot",
        CUSPARSE_STATUS_NOT_SUPPORTED => c"operation not supported",
        CUSPARSE_STATUS_INSUFFICIENT_RESOURCES => c"insufficient resources",
    }
}
