//! Runs kernels, on HIP and CUDA alike.

#[macro_use]
mod kernel;

#[macro_use]
pub mod launch;
mod old;
mod scratch;
mod stream;
mod vendor;

pub use kernel::{Kernel, Parameter};
pub use launch::{Argument, Launch, Words};
pub use scratch::{SCRATCH_BYTES, ScratchPool, TICKETS};
pub use stream::{Stream, StreamId};
pub use vendor::{Device, Function, Runtime, Vendor, prefer_hip_runtime, survey};

pub use crate::kernels::prelude::BLOCK;
