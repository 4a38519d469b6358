//! The interpreter, on code from the real hiprtc: results that are known, and planted bugs.

#[macro_use]
#[allow(dead_code, reason = "the other suite uses the rest")]
#[path = "../checks/harness.rs"]
mod harness;

mod arithmetic;
mod bugs;
mod fences;
mod lanes;
mod memory;
