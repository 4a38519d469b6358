//! Checks and views that many entry points share.

use abi::Pointer;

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

    /// Fails unless the matrix type is one of these.
    pub fn require_kind(&self, kinds: &[MatrixKind]) -> Result {
        let kind = self.traits.kind;
        ensure!(
            kinds.contains(&kind),
            NotSupported,
            "the matrix type is {kind:?}, not one of {kinds:?}"
        );
        Ok(())
    }

    pub fn require_general(&self) -> Result {
        self.require_kind(&[MatrixKind::General])
    }

    /// Release 5.7 answers `not_implemented` to a descriptor that says "unsorted".
    pub fn require_sorted(&self) -> Result {
        ensure!(
            self.traits.sorting == Sorting::Sorted,
            NotSupported,
            "the storage mode is unsorted"
        );
        Ok(())
    }

    /// A CSR matrix of (m, n, nnz). The offsets may be null without rows, and the rest without entries.
    pub fn csr<T: Element>(
        &self,
        (m, n, nnz): (usize, usize, usize),
        values: Arg<impl Pointer<Target = T>>,
        offsets: Arg<impl Pointer<Target = rocsparse_int>>,
        columns: Arg<impl Pointer<Target = rocsparse_int>>,
    ) -> Result<Csr<'static>> {
        Ok(Csr { values: values.array(nnz)?, ..self.pattern((m, n, nnz), offsets, columns)? })
    }

    /// [`Self::csr`] without values.
    pub fn pattern(
        &self,
        (m, n, nnz): (usize, usize, usize),
        offsets: Arg<impl Pointer<Target = rocsparse_int>>,
        columns: Arg<impl Pointer<Target = rocsparse_int>>,
    ) -> Result<Csr<'static>> {
        let offsets = row_offsets(m, offsets)?;
        Ok(Csr {
            m,
            n,
            offsets,
            columns: columns.array(nnz)?,
            values: Array::empty(Type::U8),
            base: self.base,
        })
    }

    /// A BSR or GEBSR matrix of (mb, nb, nnzb).
    pub fn bsr<T: Element>(
        &self,
        sizes: (usize, usize, usize),
        shape: BlockShape,
        values: Arg<impl Pointer<Target = T>>,
        offsets: Arg<impl Pointer<Target = rocsparse_int>>,
        columns: Arg<impl Pointer<Target = rocsparse_int>>,
    ) -> Result<Bsr<'static>> {
        let values = values.array(sizes.2.saturating_mul(shape.area()))?;
        Ok(Bsr { blocks: Csr { values, ..self.pattern(sizes, offsets, columns)? }, shape })
    }
}

/// The offsets of m rows, which may be null if there are none.
pub fn row_offsets(
    m: usize,
    offsets: Arg<impl Pointer<Target = rocsparse_int>>,
) -> Result<Array<'static>> {
    offsets.array(if m == 0 && offsets.is_null() { 0 } else { m + 1 })
}

/// The buffer for work on `nnz` entries, which may be null if there are none.
pub fn buffer_for(nnz: usize, buffer: Arg<*mut c_void>) -> Result<Workspace<'static>> {
    Ok(if nnz == 0 { buffer } else { buffer.required()? }.workspace())
}

/// A column-major matrix of m by n. It may be null if it is empty.
pub fn dense<T: Element>(
    m: usize,
    n: usize,
    ld: usize,
    values: Arg<impl Pointer<Target = T>>,
) -> Result<Dense<'static>> {
    let order = Order::ColumnMajor;
    Ok(Dense { m, n, ld, order, values: values.array(Dense::extent(m, n, ld, order))? })
}

/// Answers a buffer size query. The size is never zero: that would give the caller a null buffer,
/// which most routines refuse, and some take for another query.
pub fn report_size(buffer_size: Arg<*mut usize>, bytes: usize) -> Result {
    buffer_size.write(bytes.max(4))
}
