//! rocSPARSE's entry points, one module per family.
//!
//! Each is a flat list of checks and quick returns, in the original's order, and then one call to
//! the engine. The doc comments become the headers' comments.
//!
//! It is compiled once for each library, as [`release`] explains.

pub mod auxiliary;
pub mod boundary;
#[cfg_attr(until = "6.4", expect(dead_code, reason = "no function shows or sets the switches"))]
pub mod debug;
pub mod deferred;
pub mod ext;
pub mod layers;
pub mod operands;
pub mod release;
pub mod roctx;
pub mod schedule;
pub mod types;

pub mod banded;
pub mod bsrmv;
pub mod check;
pub mod color;
pub mod convert;
pub mod dense;
pub mod ell;
pub mod factor;
pub mod geam;
pub mod gemvi;
pub mod hyb;
pub mod iterative;
pub mod level1;
pub mod prune;
pub mod reblock;
pub mod sddmm;
pub mod sort;
pub mod spgemm;
pub mod spmm;
pub mod spmv;
pub mod trisolve;

#[cfg(since = "6.4")]
pub mod extract;
#[cfg(since = "6.4")]
pub mod reformat;

#[cfg(since = "7.2")]
pub mod configured;
#[cfg(since = "7.2")]
pub mod matcopy;
#[cfg(since = "7.2")]
pub mod scale;

/// What every family's module needs.
pub mod prelude {
    pub use std::ffi::{c_char, c_int, c_void};
    pub use std::ptr::null_mut;

    pub use abi::{Arg, CEnum, Enum, Filled, Pointer, Stage, entry, outputs, require, template};
    pub use engine::*;

    pub use super::release;
    #[cfg(since = "7.2")]
    pub use crate::boundary::reporting;
    pub use crate::boundary::{Status, boundary};
    pub use crate::operands::*;
    pub use crate::types::*;
}
