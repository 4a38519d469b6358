//! rocSPARSE's entry points, one module per family.
//!
//! Each is a flat list of checks and quick returns, in the original's order, and then one call to
//! `engine::ops`. The doc comments become the headers' comments.
//!
//! Both releases' libraries link this crate: see [`release`]. What only one of them exports is in
//! its shell, which calls what is public here.

#![allow(non_camel_case_types, reason = "the types have their C names")]

pub mod auxiliary;
mod boundary;
pub mod debug;
mod deferred;
mod ext;
mod layers;
mod operands;
pub mod release;
mod schedule;
mod types;

mod banded;
pub mod bsrmv;
pub mod check;
mod color;
mod convert;
mod dense;
mod ell;
pub mod factor;
mod geam;
mod gemvi;
mod hyb;
pub mod iterative;
mod level1;
mod prune;
mod reblock;
mod sddmm;
mod sort;
mod spgemm;
pub mod spmm;
pub mod spmv;
mod trisolve;

/// What every family's module needs.
pub mod prelude {
    pub use std::ffi::{c_char, c_int, c_void};

    pub use abi::{Arg, CEnum, Enum, Pointer, entry, outputs, require};
    pub use engine::*;

    pub use crate::boundary::{Status, boundary};
    pub use crate::operands::*;
    pub use crate::release::{self, Release};
    pub use crate::types::*;
}
