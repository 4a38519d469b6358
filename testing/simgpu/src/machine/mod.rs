//! Runs AMD machine code: the real hiprtc compiles, comgr disassembles, and `isa` turns each line
//! of text into a closure that takes one wave one step, all its lanes at once.

mod block;
mod comgr;
mod elf;
mod exchanges;
mod hiprtc;
mod isa;
mod module;
mod reach;
mod rocm;
mod store;
mod wave;

pub use module::listing;
pub(crate) use {module::load, rocm::version, store::compile};
