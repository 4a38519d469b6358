//! Runs kernels, on HIP and on CUDA.

#[macro_use]
mod kernel;

#[macro_use]
pub mod launch;
mod scratch;
mod stream;
mod vendor;

pub use launch::Launch;
pub use scratch::{SCRATCH_BYTES, Scratch, TICKETS};
pub use stream::Stream;
pub use vendor::{
    Device, Function, Lease, Module, Runtime, StreamId, Transfer, Vendor, inventory,
    prefer_hip_runtime,
};

pub use crate::kernels::prelude::BLOCK;
