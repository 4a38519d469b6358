//! Views over the arguments of both vendors' legacy routines, whose indices have 32 bits.

use std::ffi::c_void;

use engine::*;

use crate::{Arg, Pointer, describe_pattern};

/// A vendor's matrix descriptor.
pub trait Legacy {
    fn base(&self) -> Base;
    fn traits(&self) -> Traits;

    /// Fails unless the matrix type is one of these.
    fn require_kind(&self, kinds: &[MatrixKind]) -> Result {
        let kind = self.traits().kind;
        ensure!(
            kinds.contains(&kind),
            WrongKind,
            "the matrix type is {kind:?}, not one of {kinds:?}"
        );
        Ok(())
    }

    fn require_general(&self) -> Result {
        self.require_kind(&[MatrixKind::General])
    }

    /// A CSR matrix of (m, n, nnz). The offsets may be null without rows, and the rest without entries.
    fn csr<T: Element>(
        &self,
        (m, n, nnz): (usize, usize, usize),
        values: Arg<impl Pointer<Target = T>>,
        offsets: Arg<impl Pointer<Target = i32>>,
        columns: Arg<impl Pointer<Target = i32>>,
    ) -> Result<Csr<'static>> {
        Ok(Csr { values: values.array(nnz)?, ..self.pattern((m, n, nnz), offsets, columns)? })
    }

    /// [`Self::csr`] without values.
    fn pattern(
        &self,
        (m, n, nnz): (usize, usize, usize),
        offsets: Arg<impl Pointer<Target = i32>>,
        columns: Arg<impl Pointer<Target = i32>>,
    ) -> Result<Csr<'static>> {
        let a = Csr {
            m,
            n,
            offsets: row_offsets(m, offsets)?,
            columns: columns.array(nnz)?,
            values: Array::empty(Type::U8),
            base: self.base(),
        };
        describe_pattern(a, offsets, columns);
        Ok(a)
    }

    /// A BSR or GEBSR matrix of (mb, nb, nnzb).
    fn bsr<T: Element>(
        &self,
        sizes: (usize, usize, usize),
        shape: BlockShape,
        values: Arg<impl Pointer<Target = T>>,
        offsets: Arg<impl Pointer<Target = i32>>,
        columns: Arg<impl Pointer<Target = i32>>,
    ) -> Result<Bsr<'static>> {
        let values = values.array(sizes.2.saturating_mul(shape.area()))?;
        Ok(Bsr { blocks: Csr { values, ..self.pattern(sizes, offsets, columns)? }, shape })
    }

    /// A CSR matrix of m by m, or with a `shape`, one of blocks.
    fn square<T: Element>(
        &self,
        (m, nnz): (usize, usize),
        shape: Option<BlockShape>,
        values: Arg<impl Pointer<Target = T>>,
        [offsets, columns]: [Arg<*const i32>; 2],
    ) -> Result<Storage<'static>> {
        match shape {
            None => self.csr((m, m, nnz), values, offsets, columns).map(Storage::Csr),
            Some(shape) => self.bsr((m, m, nnz), shape, values, offsets, columns).map(Storage::Bsr),
        }
    }
}

/// The offsets of m rows, which may be null if there are none.
pub fn row_offsets(m: usize, offsets: Arg<impl Pointer<Target = i32>>) -> Result<Array<'static>> {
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

/// op(B) without its conjugation, which is m by n, for a column-major B.
pub fn dense_operand<T: Element>(
    op: Op,
    (m, n): (usize, usize),
    values: Arg<impl Pointer<Target = T>>,
    ld: Arg<i32>,
) -> Result<Dense<'static>> {
    let (m, n) = op.shape(m, n);
    let stored = dense(m, n, ld.at_least(m)?, values)?;
    Ok(if op.transpose { stored.transposed() } else { stored })
}

/// At a quick return: the offsets of m empty rows, if the caller gave a place for them.
pub fn write_empty_offsets(ctx: &Context, offsets: Arg<*mut i32>, m: usize, base: Base) -> Result {
    engine::primitives::fill(ctx, offsets.array_or_empty(Type::I32, m + 1), base as i64)
}

/// At a quick return: a count of zero, if the caller gave a place for it.
pub fn report_no_entries(ctx: &Context, total: Arg<*mut i32>) -> Result {
    total
        .optional()
        .map_or(Ok(()), |total| engine::primitives::deliver_integer(ctx, 0, total.scalar(ctx)?))
}

/// The sizes of a column-major matrix.
pub fn dense_sizes(m: Arg<i32>, n: Arg<i32>, ld: Arg<i32>) -> Result<(usize, usize, usize)> {
    Ok((m.size()?, n.size()?, ld.at_least(m.size()?)?))
}

/// For each field of a matrix descriptor: a setter, and a getter that answers for a null descriptor
/// as for a new one. `present` refuses null with the vendor's status.
#[macro_export]
macro_rules! settings {
    ($descr:ident: $Descr:ty, $present:path; $($what:literal: $ty:ident = $($field:ident).+, $set:ident, $get:ident;)+) => {$(
        #[doc = concat!(" Sets the ", $what, ".")]
        #[entry]
        fn $set($descr: $Descr, value: Enum<$ty>) -> Result {
            let descr = $present($descr)?.get_mut()?;
            descr.$($field).+ = value.decode()?;
            Ok(())
        }

        #[doc = concat!(" The ", $what, ", or its default if `", stringify!($descr), "` is null.")]
        #[entry]
        fn $get($descr: $Descr) -> $ty {
            $descr.get().and_then(|descr| CEnum::encode(descr.$($field).+)).unwrap_or($ty::MEMBERS[0].1)
        }
    )+};
}
