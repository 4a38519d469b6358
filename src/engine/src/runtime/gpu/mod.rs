//! The GPU engine, for HIP and CUDA alike: one module per family, each launching the kernels of
//! the file of the same name under `kernels/`.

#[macro_use]
mod kernel;

mod launch;
mod scratch;
mod stream;
mod vendor;

pub use kernel::{Kernel, Parameter};
pub use launch::{Argument, Words};
pub use scratch::{SCRATCH_BYTES, ScratchPool, TICKETS};
pub use stream::{Stream, StreamId};
pub use vendor::{Device, Function, Runtime, Vendor, prefer_hip_runtime, survey};

/// The threads in a block of [`Stream::for_each`], as in `kernels/prelude.hip`.
pub const BLOCK: usize = 256;
