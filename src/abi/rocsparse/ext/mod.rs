//! Our additions to rocSPARSE. This becomes `rocsparse-ext.h`.

#[cfg(since = "6.4")]
mod argdescr;

use abi::c_enum;

use crate::auxiliary::handle::{create_handle, write_text};
use crate::prelude::*;

c_enum! {
    /// Where a handle computes. On the CPU, "device" pointers are host pointers.
    rocsparse_ext_backend, enum rocsparse_ext_backend_ => Option<Backend> {
        /// What `rocsparse_create_handle` would choose.
        rocsparse_ext_backend_auto = 0 => None,
        rocsparse_ext_backend_cpu = 1 => Some(Backend::Cpu),
        rocsparse_ext_backend_hip = 2 => Some(Backend::Hip),
        rocsparse_ext_backend_cuda = 3 => Some(Backend::Cuda),
    }
}

c_enum! {
    /// The direction of a copy.
    rocsparse_ext_copy_kind, enum rocsparse_ext_copy_kind_ => Transfer {
        rocsparse_ext_host_to_device = 1 => Transfer::ToDevice,
        rocsparse_ext_device_to_host = 2 => Transfer::ToHost,
        rocsparse_ext_device_to_device = 3 => Transfer::WithinDevice,
    }
}

/// Creates a handle on the given back end, whatever `ROCSPARSE_BACKEND` says.
///
/// Returns `rocsparse_status_not_initialized` if its runtime, its compiler or a device is missing.
#[entry]
fn rocsparse_ext_create_handle(
    handle: *mut rocsparse_handle,
    backend: Enum<rocsparse_ext_backend>,
) -> Result {
    create_handle(handle, backend.decode()?)
}

/// Stores the handle's back end, which is never `auto`.
#[entry]
fn rocsparse_ext_get_backend(
    handle: rocsparse_handle,
    backend: *mut rocsparse_ext_backend,
) -> Result {
    backend.write(CEnum::encode(Some(handle.get()?.backend()))?)
}

/// "auto", "cpu", "hip", "cuda" or "unknown".
#[entry]
fn rocsparse_ext_backend_name(backend: Enum<rocsparse_ext_backend>) -> *const c_char {
    let name = match backend.decode() {
        Ok(None) => c"auto",
        Ok(Some(Backend::Cpu)) => c"cpu",
        Ok(Some(Backend::Hip)) => c"hip",
        Ok(Some(Backend::Cuda)) => c"cuda",
        Err(_) => c"unknown",
    };
    name.as_ptr()
}

/// Stores a description of the handle's device, cut to `size` bytes with its terminator.
#[entry]
fn rocsparse_ext_get_device_name(
    handle: rocsparse_handle,
    name: *mut c_char,
    size: usize,
) -> Result {
    write_text(name, size.value(), &handle.get()?.device_name()?)
}

/// Allocates memory on the handle's device. Zero bytes give a null pointer.
#[entry]
fn rocsparse_ext_malloc(handle: rocsparse_handle, ptr: *mut *mut c_void, bytes: usize) -> Result {
    let (ctx, ptr) = (handle.get()?, ptr.required()?);
    ptr.write(ctx.allocate_raw(bytes.value())?)
}

/// Frees what `rocsparse_ext_malloc` gave on the same back end, once the device is done with it.
#[entry]
fn rocsparse_ext_free(handle: rocsparse_handle, ptr: *mut c_void) -> Result {
    // SAFETY: the C contract.
    unsafe { handle.get()?.free(ptr.value()) }
}

/// Copies after the work on the handle's stream, and blocks.
#[entry]
fn rocsparse_ext_memcpy(
    handle: rocsparse_handle,
    dst: *mut c_void,
    src: *const c_void,
    bytes: usize,
    kind: Enum<rocsparse_ext_copy_kind>,
) -> Result {
    let (ctx, transfer, bytes) = (handle.get()?, kind.decode()?, bytes.value());
    ctx.copy(src.array_of(Type::U8, bytes)?, dst.array_of(Type::U8, bytes)?, transfer)?;
    ctx.synchronize()
}

/// Waits for the work on the handle's stream.
#[entry]
fn rocsparse_ext_synchronize(handle: rocsparse_handle) -> Result {
    handle.get()?.synchronize()
}

/// "function: reason" for this thread's last failed call, or an empty string.
///
/// The text is valid until the thread's next failure.
#[entry]
fn rocsparse_ext_last_error() -> *const c_char {
    abi::last_error()
}
