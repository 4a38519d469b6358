//! Types, views and errors. It imports nothing else of the engine's.

#[macro_use]
mod error;
#[macro_use]
mod types;

mod array;
pub mod number;
mod views;
mod workspace;

pub use array::{Array, Scalar};
pub use error::{Error, ErrorKind, Result};
pub use number::{Field, Value};
pub use types::{BF16, C16, C32, C64, CB16, Element, F16, Type};
pub(crate) use types::{index_type, same_type};
pub use views::*;
pub use workspace::Workspace;
