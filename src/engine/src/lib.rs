//! Sparse operations on HIP, CUDA and the CPU. Nothing here knows a C spelling.
//!
//! Each public module is a family of operations, written once for every back end, type and ABI. It
//! takes views whose types are run-time tags, and hands each step to its `cpu` or its `gpu` module.
//!
//! Callers have checked pointers and signs. Operations check what only they know: that types and
//! shapes fit together. Unless its comment says that it blocks, an operation only queues work.

#[macro_use]
mod core;
#[macro_use]
mod runtime;

/// What the files under `kernels/` declare, which the build script reads from them.
#[allow(unused, clippy::all, reason = "generated")]
mod kernels {
    include!(concat!(env!("OUT_DIR"), "/kernels.rs"));
}

pub mod banded;
pub mod check;
pub mod color;
pub mod convert;
pub mod counted;
pub mod elementwise;
pub mod factor;
pub mod geam;
pub mod hyb;
pub mod iterative;
pub mod ldl;
pub mod level1;
pub mod matcopy;
pub mod matvec;
mod mixed;
pub mod operands;
pub mod primitives;
pub mod schedule;
pub mod sddmm;
mod sell;
pub mod singularity;
pub mod solver;
pub mod spgemm;
pub mod spmm;
pub mod spmv;
pub mod triangle;
pub mod trisolve;

pub use self::core::*;
pub use self::runtime::descriptor::*;
pub use self::runtime::gpu::{inventory, prefer_hip_runtime};
pub use self::runtime::{
    Analyses, Analysis, Backend, Buffer, Context, PointerMode, Transfer, reserve, settings,
};
