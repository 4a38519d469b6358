//! The one way out of every entry point.

use std::io::{Write, stderr};

use abi::Call;
use engine::{ErrorKind, Result};

use crate::types::*;

pub type Status = cusparseStatus_t;

pub fn boundary(&Call { function, .. }: &Call, body: &dyn Fn() -> Result) -> Status {
    let Err(error) = abi::guard(function, body) else { return CUSPARSE_STATUS_SUCCESS };
    // NVIDIA's library prints its reasons too: cuSPARSE has no call that returns one.
    _ = stderr().write_all(format!("{function}: {error}\n").as_bytes());
    status(error.kind())
}

fn status(kind: ErrorKind) -> Status {
    match kind {
        ErrorKind::InvalidHandle
        | ErrorKind::InvalidPointer
        | ErrorKind::InvalidSize
        | ErrorKind::InvalidValue => CUSPARSE_STATUS_INVALID_VALUE,
        ErrorKind::TypeMismatch | ErrorKind::NotSupported | ErrorKind::RequiresSorted => {
            CUSPARSE_STATUS_NOT_SUPPORTED
        }
        ErrorKind::ZeroPivot => CUSPARSE_STATUS_ZERO_PIVOT,
        ErrorKind::Unavailable => CUSPARSE_STATUS_NOT_INITIALIZED,
        ErrorKind::UnknownDevice => CUSPARSE_STATUS_ARCH_MISMATCH,
        ErrorKind::OutOfMemory => CUSPARSE_STATUS_ALLOC_FAILED,
        ErrorKind::Runtime => CUSPARSE_STATUS_EXECUTION_FAILED,
        ErrorKind::Internal => CUSPARSE_STATUS_INTERNAL_ERROR,
    }
}
