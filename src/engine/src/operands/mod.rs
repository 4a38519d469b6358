//! The operands that SpMM and SDDMM share: batches of matrices, in as few formats as will do.

pub(crate) mod chunks;
pub(crate) mod cpu;
pub(crate) mod gpu;
mod overlap;
mod views;

pub use self::views::Batched;
pub(crate) use self::views::{DenseBatch, Format, Sparse, check_batches};
