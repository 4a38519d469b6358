//! Conversions that need only the primitives: among dense, CSR, CSC, COO and block matrices, and
//! of a matrix to a part or another order of itself.

pub mod dense;
pub mod extract;
pub mod owned;
pub mod prune;
pub mod reblock;
pub mod sort;
mod transposition;

pub use transposition::*;
