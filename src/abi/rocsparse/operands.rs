//! Checks and views that many entry points share.

pub use abi::{
    Legacy, buffer_for, dense, dense_sizes, report_no_entries, row_offsets, write_empty_offsets,
};

use crate::prelude::*;

/// What a `rocsparse_dnvec_descr` holds. `values` is the first vector of the batch.
#[derive(Clone, Copy, Debug)]
pub struct DenseVector {
    pub values: Array<'static>,
    pub batch: Batch,
    /// Only a descriptor of one scalar can be.
    pub is_on_host: bool,
}

impl DenseVector {
    /// The descriptor's own batch, or else `count` vectors of `len` elements if it is that long.
    pub fn members(&self, len: usize, count: usize) -> operands::Batched<Array<'static>> {
        match self.batch.count {
            1 => operands::Batched::stacked(self.values, len, count),
            _ => operands::Batched::new(self.values, self.batch),
        }
    }

    /// The vectors as the columns of one matrix, if there are several and they lie apart.
    #[cfg(since = "7.2")]
    pub fn panel(&self) -> Option<Dense<'static>> {
        let Batch { count: n, stride: ld, .. } = self.batch;
        let (m, order) = (self.values.len(), Order::ColumnMajor);
        let (address, len) = (self.values.address(), Dense::extent(m, n, ld, order));
        // SAFETY: whoever set the stride promised a vector at each multiple of it.
        let values = unsafe { Array::from_raw(address, len, self.values.ty()) };
        (n > 1 && ld >= m).then_some(Dense { m, n, ld, order, values })
    }
}

/// The vector or batch of vectors, which must be in the device's memory.
pub fn vectors(descr: Arg<impl Pointer<Target = _rocsparse_dnvec_descr>>) -> Result<DenseVector> {
    let (name, x) = (descr.name(), *descr.get()?);
    ensure!(!x.is_on_host, InvalidValue[name], "{name} is a scalar on the host");
    Ok(x)
}

/// For a routine that takes no batch.
pub fn vector(descr: Arg<impl Pointer<Target = _rocsparse_dnvec_descr>>) -> Result<Array<'static>> {
    let (name, x) = (descr.name(), vectors(descr)?);
    ensure!(x.batch.count == 1, NotSupported[name], "{name} is a batch, which this does not take");
    Ok(x.values)
}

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

    pub fn require_general_and_sorted(&self) -> Result {
        self.require_general().and(self.require_sorted())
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
