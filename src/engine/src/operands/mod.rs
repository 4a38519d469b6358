//! The operands that SpMM and SDDMM share: batches of matrices, in as few formats as will do.

pub(crate) mod cpu;
pub(crate) mod gpu;
mod overlap;
pub(crate) mod tiers;
pub(crate) mod tuning;
mod views;

pub use self::views::Batched;
pub(crate) use self::views::{DenseBatch, Format, Sparse, check_batches};
