//! Handles, descriptors and info objects. This becomes `rocsparse-auxiliary.h`.

pub mod handle;
pub mod hyb_mat;
mod info;
mod mat_descr;

pub mod dense;
pub mod spmat;
pub mod spmat_formats;
pub mod spmat_parts;
pub mod spvec;

#[cfg(since = "6.4")]
mod conversions;
#[cfg(since = "6.4")]
mod debug;
#[cfg(since = "6.4")]
mod read_only;
#[cfg(since = "6.4")]
mod status;

#[cfg(since = "7.2")]
mod routines;
#[cfg(since = "7.2")]
mod sell;

use crate::prelude::*;

/// The original refuses to copy an object onto itself.
pub fn distinct<P: Pointer>(dest: Arg<P>, src: Arg<P>) -> Result {
    let same = dest.required()?.value().address() == src.required()?.value().address();
    ensure!(!same, InvalidPointer["dest"], "dest and src are the same object");
    Ok(())
}

/// `array` at a new address, which must not be null.
fn moved(array: Array, address: Arg<*mut c_void>) -> Result<Array<'static>> {
    address.required()?.array_of(array.ty(), array.len())
}

/// Unlike other sizes, a bad batch count or stride is an invalid value.
fn batch_number(number: Arg<impl Into<i64>>, least: usize) -> Result<usize> {
    let name = number.name();
    number.at_least(least).map_err(|reason| error!(InvalidValue[name], "{reason}"))
}
