//! Sliced ELL as CSR, for the operations that have no code of their own for it.

pub(crate) mod cpu;
pub(crate) mod gpu;

use crate::{Array, Base, Buffer, Context, Csr, Result, SlicedEll, primitives};

/// The pattern of a sliced ELL matrix, row by row and without padding.
#[derive(Debug)]
pub(crate) struct Unsliced {
    offsets: Buffer,
    columns: Buffer,
    /// The zero-based slot of each entry.
    slots: Buffer,
}

impl Unsliced {
    /// Blocks.
    pub fn new(ctx: &Context, a: SlicedEll) -> Result<Self> {
        let offsets = ctx.allocate(a.offsets.ty(), a.m + 1)?;
        primitives::zero(ctx, offsets.array())?;
        if !a.columns.is_empty() {
            dispatch!(ctx, count_entries(a, offsets.array()))?;
        }
        let nnz = primitives::counts_to_offsets_and_total(ctx, offsets.array(), a.base)?;
        let (columns, slots) =
            (ctx.allocate(a.columns.ty(), nnz)?, ctx.allocate(a.offsets.ty(), nnz)?);
        if nnz > 0 {
            dispatch!(ctx, list_entries(a, offsets.array(), slots.array()))?;
            primitives::gather(ctx, a.columns, slots.array(), Base::Zero, columns.array())?;
        }
        Ok(Self { offsets, columns, slots })
    }

    pub fn slots(&self) -> Array<'_> {
        self.slots.array()
    }

    /// `a` with this pattern. Its values stay as they are, in slices.
    pub fn apply<'a>(&'a self, a: SlicedEll<'a>) -> Csr<'a> {
        Csr { offsets: self.offsets.array(), columns: self.columns.array(), ..outline(a) }
    }
}

/// A CSR view with the shape and types of `a`, whose arrays must not be read.
pub(crate) fn outline(a: SlicedEll) -> Csr {
    let SlicedEll { m, n, offsets, columns, values, base, .. } = a;
    Csr { m, n, offsets, columns, values, base }
}
