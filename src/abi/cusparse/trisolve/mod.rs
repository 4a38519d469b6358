//! Triangular solves.

mod bsr;
mod generic;
