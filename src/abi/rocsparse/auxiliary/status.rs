//! Statuses in words.

use std::ffi::CStr;

use crate::prelude::*;

/// The name of the status, as it is spelt in C, or "Unrecognized status code".
#[entry]
fn rocsparse_get_status_name(status: Enum<rocsparse_status>) -> *const c_char {
    status.member_name().unwrap_or(UNKNOWN).as_ptr()
}

/// What the status means, or "Unrecognized status code".
#[entry]
fn rocsparse_get_status_description(status: Enum<rocsparse_status>) -> *const c_char {
    status.decode().map_or(UNKNOWN, meaning).as_ptr()
}

/// The function that failed, and the reason. It lasts as long as the object, and is empty for null.
#[cfg(since = "7.2")]
#[entry]
fn rocsparse_error_get_message(error: rocsparse_error) -> *const c_char {
    error.get().map_or(c"".as_ptr(), |message| message.as_ptr())
}

/// Destroys an error object. Null is allowed.
#[cfg(since = "7.2")]
#[entry]
fn rocsparse_destroy_error(error: rocsparse_error) -> Result {
    error.destroy_if_present()
}

const UNKNOWN: &CStr = c"Unrecognized status code";

fn meaning(status: rocsparse_status) -> &'static CStr {
    match status {
        rocsparse_status_success => c"the call succeeded",
        rocsparse_status_invalid_handle => c"the handle is null",
        rocsparse_status_not_implemented => {
            c"the routine does not take these types, formats or options"
        }
        rocsparse_status_invalid_pointer => c"a pointer that is needed is null",
        rocsparse_status_invalid_size => c"a size is negative, too large, or at odds with another",
        rocsparse_status_memory_error => c"host or device memory ran out",
        rocsparse_status_internal_error => c"the GPU runtime, or the library itself, failed",
        rocsparse_status_invalid_value => c"an enum or an index is out of range",
        rocsparse_status_arch_mismatch => c"no kernel can be built for this GPU",
        rocsparse_status_zero_pivot => c"there is a zero on the diagonal",
        rocsparse_status_not_initialized => {
            c"the back end's runtime, compiler or device is missing"
        }
        rocsparse_status_type_mismatch => c"descriptors that must agree in type do not",
        rocsparse_status_requires_sorted_storage => c"the routine needs sorted rows",
        rocsparse_status_thrown_exception => c"an exception was thrown",
        rocsparse_status_continue => c"nothing stands in the way of the call",
    }
}
