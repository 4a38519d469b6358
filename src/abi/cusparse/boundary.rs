//! The one way out of every entry point.

use abi::Call;
use engine::{ErrorKind, Result};

use crate::logger;
use crate::types::*;

pub type Status = cusparseStatus_t;

pub fn boundary(call: &Call, body: &dyn Fn() -> Result) -> Status {
    let outcome = abi::guard(call.function, &|| {
        logger::call(call);
        body()
    });
    let Err(error) = outcome else { return CUSPARSE_STATUS_SUCCESS };
    // A pivot is an answer to the query, not a complaint.
    if error.kind() != ErrorKind::ZeroPivot {
        logger::failure(call.function, &error);
    }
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
        ErrorKind::WrongKind => CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED,
        ErrorKind::ZeroPivot => CUSPARSE_STATUS_ZERO_PIVOT,
        ErrorKind::Unavailable => CUSPARSE_STATUS_NOT_INITIALIZED,
        ErrorKind::UnknownDevice => CUSPARSE_STATUS_ARCH_MISMATCH,
        ErrorKind::OutOfMemory => CUSPARSE_STATUS_ALLOC_FAILED,
        ErrorKind::ShortBuffer => CUSPARSE_STATUS_INSUFFICIENT_RESOURCES,
        ErrorKind::Runtime => CUSPARSE_STATUS_EXECUTION_FAILED,
        ErrorKind::Internal => CUSPARSE_STATUS_INTERNAL_ERROR,
    }
}
