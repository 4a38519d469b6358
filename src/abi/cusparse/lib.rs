//! cuSPARSE's entry points, one module per family, over the engine.
//!
//! Each library in `shells/` exports its own release's share of them. The doc comments become the
//! comments of `cusparse.h`.

#![allow(non_camel_case_types, non_snake_case, reason = "types and parameters have their C names")]

mod types;

mod auxiliary;
mod boundary;
mod cuda;
mod logger;
mod operands;
mod product;

mod banded;
mod bsrmv;
mod color;
mod convert;
mod dense;
mod factor;
mod geam;
mod gemvi;
mod level1;
mod prune;
mod reblock;
mod reformat;
mod schedule;
mod sddmm;
mod sort;
mod spgemm;
mod spmm;
mod spmm_op;
mod spmv;
mod spmv_generic;
mod spmv_op;
mod trisolve;

mod removed;

/// What every family's module needs.
mod prelude {
    pub use std::ffi::{c_char, c_int, c_void};
    pub use std::ptr::null_mut;

    pub use abi::{Arg, CEnum, Enum, Filled, Stage, entry, outputs, require, template};
    pub use engine::*;

    pub use crate::boundary::{Status, boundary};
    pub use crate::cuda::*;
    pub use crate::operands::*;
    pub use crate::types::*;
}
