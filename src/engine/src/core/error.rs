//! Why an operation failed. Each ABI maps the kind to its own status and keeps the reason.

use std::any::Any;
use std::fmt;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    InvalidHandle,
    InvalidPointer,
    InvalidSize,
    InvalidValue,
    TypeMismatch,
    NotSupported,
    /// The routine does not take this [`crate::MatrixKind`].
    WrongKind,
    RequiresSorted,
    ZeroPivot,
    /// A GPU runtime, its compiler or a device is missing.
    Unavailable,
    /// The compiler cannot build for this GPU.
    UnknownDevice,
    OutOfMemory,
    /// The caller says that its buffer is smaller than the size that was reported.
    ShortBuffer,
    /// The GPU runtime refused a call.
    Runtime,
    Internal,
}

/// Boxed, so that a successful [`Result`] costs one register.
#[derive(Clone, Debug)]
pub struct Error(Box<Cause>);

#[derive(Clone, Debug)]
struct Cause {
    kind: ErrorKind,
    reason: String,
    argument: Option<&'static str>,
}

impl Error {
    #[cold]
    #[inline(never)]
    pub fn new(kind: ErrorKind, reason: fmt::Arguments) -> Self {
        Self(Box::new(Cause { kind, reason: reason.to_string(), argument: None }))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Blames the C argument of this name.
    pub fn about(mut self, argument: &'static str) -> Self {
        self.0.argument = Some(argument);
        self
    }

    pub fn argument(&self) -> Option<&'static str> {
        self.0.argument
    }

    /// Unwinds to the ABI boundary, silently. For inner loops, where a `Result` would cost speed.
    pub(crate) fn raise(self) -> ! {
        std::panic::resume_unwind(Box::new(self))
    }

    /// Recovers a raised error, or describes a panic.
    pub fn from_unwind(payload: Box<dyn Any + Send>) -> Self {
        payload.downcast::<Self>().map_or_else(
            |payload| {
                let text = payload.downcast_ref::<String>().map(String::as_str);
                let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic");
                Self::new(ErrorKind::Internal, format_args!("internal error: {text}"))
            },
            |error| *error,
        )
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.reason)
    }
}

impl std::error::Error for Error {}

/// An [`Error`] of the named kind, with a formatted reason. `Kind["name"]` blames an argument.
#[macro_export]
macro_rules! error {
    ($kind:ident[$argument:expr], $($reason:tt)+) => {
        $crate::error!($kind, $($reason)+).about($argument)
    };
    ($kind:ident, $($reason:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format_args!($($reason)+))
    };
}

/// Returns an [`Error`].
#[macro_export]
macro_rules! fail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        let true = ($condition) else { $crate::fail!($($error)+) };
    };
}
