//! Handles and descriptors.
//!
//! A descriptor may hold null arrays, to be set later: routines check them when they need them.

mod handle;

mod any_format;
mod blocked;
mod dense;
mod legacy;
mod spmat;
mod spvec;

use abi::Pointer;
pub use handle::RELEASE;

use crate::prelude::*;

/// `array` at a new address.
fn moved(array: Array, address: Arg<impl Pointer>) -> Array<'static> {
    address.array_or_null(array.ty(), array.len())
}

/// Fails unless an index of this type can count that far.
fn fits(ty: Type, what: &str, size: usize) -> Result {
    ensure!(
        ty == Type::I64 || i32::try_from(size).is_ok(),
        InvalidSize,
        "{size} {what} are too many for {ty}"
    );
    Ok(())
}
