//! rocSPARSE's entry points, one module per family.
//!
//! Each is a flat list of checks and quick returns, in the original's order, and then one call to
//! `engine::ops`. The doc comments become the headers' comments.

#![allow(non_camel_case_types, reason = "the types have their C names")]

mod auxiliary;
mod boundary;
mod deferred;
mod ext;
mod layers;
mod operands;
mod schedule;
mod types;

mod banded;
mod bsrmv;
mod check;
mod color;
mod convert;
mod dense;
mod ell;
mod factor;
mod geam;
mod gemvi;
mod hyb;
mod iterative;
mod level1;
mod prune;
mod reblock;
mod sddmm;
mod sort;
mod spgemm;
mod spmm;
mod spmv;
mod trisolve;

/// What every family's module needs.
mod prelude {
    pub use std::ffi::{c_char, c_int, c_void};

    pub use abi::{Arg, CEnum, Enum, entry, outputs, require};
    pub use engine::*;

    pub use crate::boundary::{Status, boundary};
    pub use crate::operands::*;
    pub use crate::types::*;
}
