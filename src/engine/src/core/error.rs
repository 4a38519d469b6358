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
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    #[cold]
    #[inline(never)]
    pub fn new(kind: ErrorKind, reason: fmt::Arguments) -> Self {
        Self(Box::new((kind, reason.to_string())))
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.0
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
        f.write_str(&self.0.1)
    }
}

impl std::error::Error for Error {}

/// An [`Error`] of the named kind, with a formatted reason.
#[macro_export]
macro_rules! error {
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
