//! What the C entry points of every ABI share: arguments, enums, opaque objects, and the boundary
//! that no panic crosses.

mod arg;
mod banded;
mod boundary;
mod color;
mod enums;
mod inputs;
mod legacy;
mod loans;
mod object;
pub mod reblock;
pub mod sort;
mod systems;
mod trace;

pub use abi_macros::{entry, forward, template};
pub use arg::{Arg, Pointer};
pub use banded::Bands;
pub use boundary::{guard, last_error};
pub use color::color;
pub use enums::{CEnum, Enum, Stage};
pub use inputs::{describe_pattern, selection};
pub use legacy::{
    Legacy, buffer_for, dense, dense_operand, dense_sizes, report_no_entries, row_offsets,
    write_empty_offsets,
};
pub use loans::Loans;
pub use object::{Filled, Kept, Object};
pub use systems::Systems;
pub use trace::{Call, Traced, TracedScalar};
