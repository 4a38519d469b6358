//! Checks and views that many entry points share.

pub use abi::{
    Legacy, buffer_for, dense, dense_sizes, report_no_entries, row_offsets, write_empty_offsets,
};

use crate::prelude::*;

/// What a `rocsparse_mat_descr` holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct MatDescr {
    pub base: Base,
    pub traits: Traits,
}

impl MatDescr {
    /// For routines that take an index base in place of a descriptor.
    pub fn with_base(base: Base) -> Self {
        Self { base, ..Self::default() }
    }

    /// Fails if the descriptor says "unsorted", with the status that the release has for it.
    pub fn require_sorted(&self) -> Result {
        match self.traits.sorting {
            Sorting::Sorted => Ok(()),
            _ => Err(Error::new(release::UNSORTED, format_args!("the storage mode is unsorted"))),
        }
    }
}

impl Legacy for MatDescr {
    fn base(&self) -> Base {
        self.base
    }

    fn traits(&self) -> Traits {
        self.traits
    }
}

/// Fails if just one is null. Where a call does not say how many entries there are, both may be.
pub fn both_or_neither(values: Arg<impl Pointer>, indices: Arg<impl Pointer>) -> Result {
    if values.is_null() != indices.is_null() {
        require!(values, indices);
    }
    Ok(())
}

/// Answers a buffer size query. The size is never zero: that would give the caller a null buffer,
/// which most routines refuse, and some take for another query.
pub fn report_size(buffer_size: Arg<*mut usize>, bytes: usize) -> Result {
    buffer_size.write(bytes.max(4))
}
