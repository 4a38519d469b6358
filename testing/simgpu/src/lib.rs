//! A simulated GPU: a strict stand-in for libamdhip64 and hiprtc. README.md lists what it checks.
//!
//! `api` decodes HIP calls, `queue` defers their work, and `memory` owns the address space. They
//! know kernels only through [`kernel::Kernel`], which `source` implements with g++ and fibers,
//! and `machine` with the real hiprtc and an interpreter.

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("the simulated GPU runs on x86-64 Linux only");

#[macro_use]
mod report;

pub mod api;
mod capture;
mod device;
mod kernel;
pub mod machine;
mod memory;
mod mode;
mod program;
mod queue;
mod readback;
mod schedule;
mod shadow;
mod source;
mod traps;
mod watchdog;
