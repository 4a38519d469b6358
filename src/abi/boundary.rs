//! Where Rust's errors and panics end.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use engine::{Error, Result};

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an entry point. A failure or a panic becomes this thread's last error.
pub fn guard(function: &str, body: &dyn Fn() -> Result) -> Result {
    let result = catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|payload| Err(Error::from_unwind(payload)));
    if let Err(error) = &result {
        let text = CString::new(format!("{function}: {error}")).unwrap_or_default();
        // A thread that is exiting has nowhere to keep it.
        _ = LAST_ERROR.try_with(|last| last.replace(text));
    }
    result
}

/// "function: reason", or an empty string. It is valid until this thread's next failure.
pub fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
