//! What the C entry points of every ABI share: arguments, enums, opaque objects, and the boundary
//! that no panic crosses.

mod arg;
mod boundary;
mod enums;
mod object;

pub use abi_macros::entry;
pub use arg::{Arg, Pointer};
pub use boundary::{Traced, guard, last_error};
pub use enums::{CEnum, Enum};
pub use object::Object;
