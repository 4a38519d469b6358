//! A stable radix sort.

pub mod cpu;
pub mod gpu;
