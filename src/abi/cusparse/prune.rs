//! Dropping the small entries of a dense or CSR matrix.

use abi::{dense_sizes, report_no_entries, write_empty_offsets};
use engine::convert::prune::{Duplicates, Keep, Selection};
use engine::primitives::stored_entries;

use crate::prelude::*;

/// Counts the entries that `csr2csr_compress` keeps: in each row, and in all. The total follows the
/// pointer mode. Blocks.
#[entry(S, D, C, Z)]
fn cusparseXnnz_compress<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    descr: cusparseMatDescr_t,
    csrValA: *const T,
    csrRowPtrA: *const c_int,
    nnzPerRow: *mut c_int,
    nnzC: *mut c_int,
    tol: T,
) -> Result {
    let (ctx, descr) = (initialized(handle)?.get()?, descr.get()?);
    descr.require_general()?;
    let (m, mut tol, base) = (m.size()?, tolerance(tol)?, descr.base);
    if m == 0 {
        return report_no_entries(ctx, nnzC);
    }
    let (offsets, lengths, total) =
        (csrRowPtrA.offsets(m, usize::MAX, base)?, nnzPerRow.array(m)?, nnzC.scalar(ctx)?);
    let values = csrValA.array(stored_entries(ctx, offsets, base)?)?;
    let a = Csr { m, n: 0, offsets, columns: Array::empty(Type::I32), values, base };
    // SAFETY: only this call gets it, as a scalar.
    let keep = Keep::Above(unsafe { Scalar::local(&mut tol) });
    let kept = Selection::of_values(ctx, a, keep, Duplicates::Apart)?;
    kept.row_lengths(ctx, lengths)?;
    kept.deliver_count(ctx, base, total)
}

/// C = the entries of A whose magnitude is above the real part of `tol`, or NaN. C has room for the
/// total that `nnz_compress` gave; its counts, `nnzPerRow`, are not read. Blocks unless `tol` is zero.
#[entry(S, D, C, Z)]
fn cusparseXcsr2csr_compress<T: Field>(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    descrA: cusparseMatDescr_t,
    csrValA: *const T,
    csrColIndA: *const c_int,
    csrRowPtrA: *const c_int,
    nnzA: c_int,
    _nnzPerRow: *const c_int,
    csrValC: *mut T,
    csrColIndC: *mut c_int,
    csrRowPtrC: *mut c_int,
    tol: T,
) -> Result {
    let (ctx, descr) = (initialized(handle)?.get()?, descrA.get()?);
    descr.require_general()?;
    let (mut tol, base) = (tolerance(tol)?, descr.base);
    let Some(a) = Source::csr(m, n, nnzA, descrA, csrValA, csrRowPtrA, csrColIndA)? else {
        return write_empty_offsets(ctx, csrRowPtrC, m.size()?, base);
    };
    let offsets = csrRowPtrC.array(m.size()? + 1)?;
    // SAFETY: only this call gets it, as a scalar.
    let kept = a.select(ctx, Keep::Above(unsafe { Scalar::local(&mut tol) }), Duplicates::Apart)?;
    if kept.needs_count(ctx)? {
        kept.count(ctx, Type::I32, base)?;
    }
    place(ctx, &kept, csrValC, csrColIndC, base, Some(offsets))?;
    kept.spoil_if_split(ctx, offsets.slice(offsets.len() - 1..offsets.len()))
}

/// The three calls of a pruning, which differ from the others' in their source and their cut.
macro_rules! pruning {
    (
        $(#[$doc:meta])*
        fn [$size:ident, $count:ident, $fill:ident]:
        $source:ident($($a:ident: $A:ty),+), $cut:ident: $Cut:ty $(, $info:ident)?
    ) => {
        /// Stores the size of the buffer for this pruning, which is zero.
        #[entry(S, D, H)]
        #[allow(unused_variables, reason = "the size depends on nothing")]
        fn $size<T: Element>(
            handle: cusparseHandle_t,
            m: c_int,
            n: c_int,
            $($a: $A,)+
            $cut: $Cut,
            descrC: cusparseMatDescr_t,
            csrValC: *const T,
            csrRowPtrC: *const c_int,
            csrColIndC: *const c_int,
            $($info: pruneInfo_t,)?
            pBufferSizeInBytes: *mut usize,
        ) -> Result {
            initialized(handle)?;
            pBufferSizeInBytes.write(0)
        }

        /// The first step of this pruning: stores C's offsets and its number of entries. That
        /// follows the pointer mode; on the host, it blocks.
        #[entry(S, D, H)]
        fn $count<T: Element>(
            handle: cusparseHandle_t,
            m: c_int,
            n: c_int,
            $($a: $A,)+
            $cut: $Cut,
            descrC: cusparseMatDescr_t,
            csrRowPtrC: *mut c_int,
            nnzTotalDevHostPtr: *mut c_int,
            $($info: pruneInfo_t,)?
            _pBuffer: *mut c_void,
        ) -> Result {
            let (ctx, base) = (initialized(handle)?.get()?, descrC.get()?.base);
            let Some(a) = Source::$source(m, n, $($a),+)? else {
                write_empty_offsets(ctx, csrRowPtrC, m.size()?, base)?;
                return report_no_entries(ctx, nnzTotalDevHostPtr);
            };
            let (offsets, total) = (csrRowPtrC.array(m.size()? + 1)?, nnzTotalDevHostPtr.scalar(ctx)?);
            let kept = a.select(ctx, $cut.keep(ctx)?, Duplicates::Add)?;
            kept.store_and_count(|| kept.offsets(ctx, offsets, base), || kept.deliver_count(ctx, base, total))
        }

        $(#[$doc])*
        ///
        /// C has room for the total that the first step gave for the same arguments.
        #[entry(S, D, H)]
        fn $fill<T: Element>(
            handle: cusparseHandle_t,
            m: c_int,
            n: c_int,
            $($a: $A,)+
            $cut: $Cut,
            descrC: cusparseMatDescr_t,
            csrValC: *mut T,
            _csrRowPtrC: *const c_int,
            csrColIndC: *mut c_int,
            $($info: pruneInfo_t,)?
            _pBuffer: *mut c_void,
        ) -> Result {
            let (ctx, base) = (initialized(handle)?.get()?, descrC.get()?.base);
            let Some(a) = Source::$source(m, n, $($a),+)? else { return Ok(()) };
            place(ctx, &a.select(ctx, $cut.keep(ctx)?, Duplicates::Add)?, csrValC, csrColIndC, base, None)
        }
    };
}

pruning! {
    /// Stores, as CSR, the entries of a column-major A whose magnitude is above `threshold`, or NaN.
    fn [cusparseXpruneDense2csr_bufferSizeExt, cusparseXpruneDense2csrNnz, cusparseXpruneDense2csr]:
    dense(A: *const T, lda: c_int), threshold: *const T
}

pruning! {
    /// `pruneDense2csr`, where the threshold is the magnitude that stands at ceil(m * n *
    /// percentage / 100) in ascending order, counting from 1; for 0, the smallest.
    fn [
        cusparseXpruneDense2csrByPercentage_bufferSizeExt,
        cusparseXpruneDense2csrNnzByPercentage,
        cusparseXpruneDense2csrByPercentage
    ]:
    dense(A: *const T, lda: c_int), percentage: f32, _info
}

pruning! {
    /// C = the entries of A whose magnitude is above `threshold`, or NaN. Duplicates add first.
    fn [cusparseXpruneCsr2csr_bufferSizeExt, cusparseXpruneCsr2csrNnz, cusparseXpruneCsr2csr]:
    csr(
        nnzA: c_int,
        descrA: cusparseMatDescr_t,
        csrValA: *const T,
        csrRowPtrA: *const c_int,
        csrColIndA: *const c_int
    ),
    threshold: *const T
}

pruning! {
    /// `pruneCsr2csr`, where the threshold is the magnitude that stands at ceil(nnzA * percentage /
    /// 100) in ascending order, counting from 1; for 0, the smallest.
    fn [
        cusparseXpruneCsr2csrByPercentage_bufferSizeExt,
        cusparseXpruneCsr2csrNnzByPercentage,
        cusparseXpruneCsr2csrByPercentage
    ]:
    csr(
        nnzA: c_int,
        descrA: cusparseMatDescr_t,
        csrValA: *const T,
        csrRowPtrA: *const c_int,
        csrColIndA: *const c_int
    ),
    percentage: f32, _info
}

/// An argument that says which entries stay.
trait Cut {
    fn keep(self, ctx: &Context) -> Result<Keep<'static>>;
}

/// A threshold.
impl<T: Element> Cut for Arg<'_, *const T> {
    fn keep(self, ctx: &Context) -> Result<Keep<'static>> {
        self.scalar(ctx).map(Keep::Above)
    }
}

/// A percentage.
impl Cut for Arg<'_, f32> {
    fn keep(self, _: &Context) -> Result<Keep<'static>> {
        let p = self.value();
        ensure!((0.0..=100.0).contains(&p), InvalidValue, "percentage is {p}, outside 0 to 100");
        Ok(Keep::AbovePercentile(p.into()))
    }
}

/// A matrix with entries. The constructors give `None` for one without.
enum Source {
    Dense(Dense<'static>),
    Csr(Csr<'static>),
}

impl Source {
    fn dense<T: Element>(
        m: Arg<c_int>,
        n: Arg<c_int>,
        values: Arg<*const T>,
        ld: Arg<c_int>,
    ) -> Result<Option<Self>> {
        let (m, n, ld) = dense_sizes(m, n, ld)?;
        (m > 0 && n > 0).then(|| abi::dense(m, n, ld, values).map(Self::Dense)).transpose()
    }

    fn csr<T: Element>(
        m: Arg<c_int>,
        n: Arg<c_int>,
        nnz: Arg<c_int>,
        descr: Arg<cusparseMatDescr_t>,
        values: Arg<*const T>,
        offsets: Arg<*const c_int>,
        columns: Arg<*const c_int>,
    ) -> Result<Option<Self>> {
        let (descr, sizes @ (m, n, nnz)) = (descr.get()?, (m.size()?, n.size()?, nnz.size()?));
        let matrix = || descr.csr(sizes, values, offsets, columns).map(Self::Csr);
        (m > 0 && n > 0 && nnz > 0).then(matrix).transpose()
    }

    fn select<'a>(
        self,
        ctx: &Context,
        keep: Keep<'a>,
        duplicates: Duplicates,
    ) -> Result<Selection<'a>> {
        match self {
            Self::Dense(a) => Selection::of_dense(ctx, a, keep),
            Self::Csr(a) => Selection::of_values(ctx, a, keep, duplicates),
        }
    }
}

/// Reads nothing back, so that a graph can capture it, unless null arrays have to be justified.
fn place<T: Element>(
    ctx: &Context,
    kept: &Selection,
    values: Arg<*mut T>,
    columns: Arg<*mut c_int>,
    base: Base,
    offsets: Option<Array>,
) -> Result {
    let most = if values.is_null() || columns.is_null() {
        kept.count(ctx, Type::I32, base)?
    } else {
        kept.candidates()
    };
    kept.place(ctx, columns.array(most)?, values.array(most)?, base, offsets)
}

/// The real part of `tol`, as an array of one.
fn tolerance<T: Field>(tol: Arg<T>) -> Result<[T::Real; 1]> {
    let real = tol.value().real_part();
    if real.into() < 0f64 {
        fail!(InvalidValue, "tol is {real:?}, which is negative")
    } else {
        Ok([real])
    }
}
