//! Solves with the diagonal alone.

pub(super) mod cpu;
pub(super) mod gpu;
