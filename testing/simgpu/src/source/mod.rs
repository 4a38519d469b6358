//! Runs kernel source on the CPU: g++ compiles it, and each thread of the grid is a fiber.
//!
//! A lane runs until it reaches a *site*: a shuffle, vote, barrier, fence or sleep. A wave then
//! continues with the lanes that are furthest behind, which is how lock step looks from outside.

mod abi;
mod assembly;
mod block;
mod compile;
mod faults;
mod fiber;
mod flow;
mod grid;
mod module;
mod wave;

pub use compile::{compile, lower, version};
pub use faults::report_if_in_kernel;
pub use module::load;
