//! Arguments as a trace shows them.

use std::fmt;

use engine::{C32, C64, Context, PointerMode};

use crate::{Arg, CEnum, Enum, Object};

/// One call of an entry point.
pub struct Call<'a> {
    pub function: &'static str,
    /// For one of several precisions: its letter, and the function's name without it.
    pub precision: Option<(&'static str, &'static str)>,
    pub arguments: &'a [&'a dyn Traced],
}

pub trait Traced: fmt::Display {
    fn name(&self) -> &'static str;
}

impl<T> Traced for Arg<'_, T>
where
    Self: fmt::Display,
{
    fn name(&self) -> &'static str {
        self.name
    }
}

macro_rules! displayed {
    ($([$($generics:tt)*] $ty:ty => |$arg:ident| $format:literal, $value:expr;)+) => {$(
        impl<$($generics)*> fmt::Display for Arg<'_, $ty> {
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
    [A, B, C] Option<unsafe extern "C" fn(A, B, C)> => |arg| "{:?}", arg.value;
    [E: CEnum] Enum<E> => |arg| "{}", arg.integer();
}

/// `alpha` or `beta`, and its handle: shown by value if it is on the host.
pub struct TracedScalar<'call, H, T>(pub Arg<'call, *mut H>, pub Arg<'call, *const T>);

impl<H: Object<Inner = Context>, T: Copy + fmt::Display> Traced for TracedScalar<'_, H, T> {
    fn name(&self) -> &'static str {
        self.1.name
    }
}

impl<H: Object<Inner = Context>, T: Copy + fmt::Display> fmt::Display for TracedScalar<'_, H, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self(handle, scalar) = self;
        let on_host = matches!(handle.peek(Context::pointer_mode), Ok(PointerMode::Host));
        match on_host.then(|| scalar.read()) {
            Some(Ok(value)) => value.fmt(f),
            _ => scalar.fmt(f),
        }
    }
}
