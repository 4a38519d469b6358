//! Where Rust's errors and panics end.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use engine::{C32, C64, Error, Result};

use crate::{Arg, CEnum, Enum};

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

/// An argument that a trace can show. Pointers are shown, never followed.
pub trait Traced: fmt::Display {
    fn name(&self) -> &'static str;
}

impl<T> Traced for Arg<T>
where
    Self: fmt::Display,
{
    fn name(&self) -> &'static str {
        self.name
    }
}

macro_rules! displayed {
    ($([$($generics:tt)*] $ty:ty => |$arg:ident| $format:literal, $value:expr;)+) => {$(
        impl<$($generics)*> fmt::Display for Arg<$ty> {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                let $arg = self;
                write!(f, $format, $value)
            }
        }
    )+};
}

displayed! {
    [] i32 => |arg| "{}", arg.value;
    [] i64 => |arg| "{}", arg.value;
    [] usize => |arg| "{}", arg.value;
    [] f32 => |arg| "{}", arg.value;
    [] f64 => |arg| "{}", arg.value;
    [] C32 => |arg| "{}", arg.value;
    [] C64 => |arg| "{}", arg.value;
    [T] *const T => |arg| "{:p}", arg.value;
    [T] *mut T => |arg| "{:p}", arg.value;
    [E: CEnum] Enum<E> => |arg| "{}", arg.integer();
}
