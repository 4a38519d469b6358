//! Jacobi iterations towards a triangular solve, and towards an incomplete LU factorisation.

pub mod ilu0;
pub mod solve;

use crate::prelude::*;

/// A number that is not a size, and may not be negative.
fn count(name: &str, number: rocsparse_int) -> Result<usize> {
    usize::try_from(number).map_err(|_| error!(InvalidValue, "{name} is {number}, below zero"))
}
