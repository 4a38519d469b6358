//! Conversions among dense, CSR, CSC, COO, ELL and block matrices, and
//! of a matrix to a part or another order of itself.

pub mod batch;
pub mod dense;
pub mod ell;
pub mod extract;
pub mod owned;
pub mod prune;
pub mod reblock;
pub mod reformat;
pub mod repeated;
pub mod sort;
pub mod sorted;
mod transposition;

pub use transposition::*;
