//! Types, views and errors. It imports nothing else of the engine's.

#[macro_use]
mod error;
#[macro_use]
pub mod number;

mod array;
mod views;
mod workspace;

pub use array::{Array, Scalar};
pub use error::{Error, ErrorKind, Result};
pub use number::{BF16, C16, C32, C64, CB16, Element, F16, Field, Type, Value};
pub(crate) use number::{index_type, same_type};
pub use views::*;
pub use workspace::Workspace;
