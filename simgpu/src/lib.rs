//! A simulated GPU: a strict stand-in for libamdhip64 and hiprtc. README.md lists what it checks.
//!
//! `api` decodes HIP calls, `queue` defers their work, and `memory` owns the address space. They
//! know kernels only through [`kernel::Kernel`], which `source` implements with g++ and fibers.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("the simulated GPU runs on x86-64 Linux only");

#[macro_use]
mod report;

pub mod api;
mod capture;
mod device;
mod kernel;
mod memory;
mod program;
mod queue;
mod readback;
mod shadow;
mod source;
mod traps;
