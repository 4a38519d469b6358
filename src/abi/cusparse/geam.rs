//! The sum of two sparse matrices: C = alpha A + beta B.

use engine::geam::Formats;
use engine::{geam, primitives};

use crate::prelude::*;

/// Declares a legacy routine that takes all three matrices, with C's arrays const or mutable.
macro_rules! legacy {
    ($(#[$doc:meta])* fn $name:ident($access:tt, $last:ident: $Last:ty) => |$sum:pat_param| $body:expr) => {
        $(#[$doc])*
        #[entry(S, D, C, Z)]
        fn $name<T: Field>(
            handle: cusparseHandle_t,
            m: c_int,
            n: c_int,
            alpha: *const T,
            descrA: cusparseMatDescr_t,
            nnzA: c_int,
            csrSortedValA: *const T,
            csrSortedRowPtrA: *const c_int,
            csrSortedColIndA: *const c_int,
            beta: *const T,
            descrB: cusparseMatDescr_t,
            nnzB: c_int,
            csrSortedValB: *const T,
            csrSortedRowPtrB: *const c_int,
            csrSortedColIndB: *const c_int,
            descrC: cusparseMatDescr_t,
            csrSortedValC: *$access T,
            csrSortedRowPtrC: *$access c_int,
            csrSortedColIndC: *$access c_int,
            $last: $Last,
        ) -> Result {
            let ctx = initialized(handle)?.get()?;
            let sum = || {
                let [da, db, dc] = general([descrA, descrB, descrC])?;
                let (m, n, nnzA, nnzB) = (m.size()?, n.size()?, nnzA.size()?, nnzB.size()?);
                let (alpha, beta) = (alpha.scalar(ctx)?, beta.scalar(ctx)?);
                if m == 0 || n == 0 || nnzA + nnzB == 0 {
                    return Ok(());
                }
                let a = da.csr((m, n, nnzA), csrSortedValA, csrSortedRowPtrA, csrSortedColIndA)?;
                let b = db.csr((m, n, nnzB), csrSortedValB, csrSortedRowPtrB, csrSortedColIndB)?;
                // Only C's offsets know its entries, which are at most those of A and B together.
                let c = dc.csr((m, n, nnzA + nnzB), csrSortedValC, csrSortedRowPtrC, csrSortedColIndC)?;
                let [a, b, c] = [a, b, c].map(Bsr::from);
                geam::add(ctx, alpha, a, beta, b, c)
            };
            let $sum = sum;
            $body
        }
    };
}

legacy! {
    /// Stores the size of the buffer for `cusparseXcsrgeam2Nnz` and the sum, which is zero.
    fn cusparseXcsrgeam2_bufferSizeExt(const, pBufferSizeInBytes: *mut usize)
        => |_| pBufferSizeInBytes.write(0)
}

legacy! {
    /// C = alpha * A + beta * B, given the offsets that `cusparseXcsrgeam2Nnz` found. C may be the
    /// same arrays as a matrix whose pattern contains the other's.
    fn cusparseXcsrgeam2(mut, _pBuffer: *mut c_void) => |sum| sum()
}

/// As `cusparseScsrgeam2`, without the buffer.
#[entry(S, D, C, Z, _pBuffer = null_mut())]
use cusparseXcsrgeam2 as cusparseXcsrgeam;

/// Stores the row offsets of C = A + B, and its number of entries. The rows of A and B may be
/// unsorted, and hold duplicates, which add. Blocks.
#[entry]
fn cusparseXcsrgeam2Nnz(
    handle: cusparseHandle_t,
    m: c_int,
    n: c_int,
    descrA: cusparseMatDescr_t,
    nnzA: c_int,
    csrSortedRowPtrA: *const c_int,
    csrSortedColIndA: *const c_int,
    descrB: cusparseMatDescr_t,
    nnzB: c_int,
    csrSortedRowPtrB: *const c_int,
    csrSortedColIndB: *const c_int,
    descrC: cusparseMatDescr_t,
    csrSortedRowPtrC: *mut c_int,
    nnzTotalDevHostPtr: *mut c_int,
    _workspace: *mut c_void,
) -> Result {
    let ctx = initialized(handle)?.get()?;
    let [da, db, dc] = general([descrA, descrB, descrC])?;
    let (m, n, total) = (m.size()?, n.size()?, nnzTotalDevHostPtr.scalar(ctx)?);
    let a = da.pattern((m, n, nnzA.size()?), csrSortedRowPtrA, csrSortedColIndA)?;
    let b = db.pattern((m, n, nnzB.size()?), csrSortedRowPtrB, csrSortedColIndB)?;
    let offsets = abi::row_offsets(m, csrSortedRowPtrC)?;
    let c = Csr { offsets, columns: Array::empty(Type::I32), base: dc.base, ..a };
    primitives::deliver_integer(ctx, geam::count(ctx, a, b, c)? as i64, total)
}

#[entry(_workspace = null_mut())]
use cusparseXcsrgeam2Nnz as cusparseXcsrgeamNnz;

fn general(descriptors: [Arg<cusparseMatDescr_t>; 3]) -> Result<[MatDescr; 3]> {
    let [a, b, c] = descriptors.map(|descr| descr.get().copied());
    let all = [a?, b?, c?];
    all.iter().try_for_each(MatDescr::require_general).map(|()| all)
}

/// What the count of a generic sum found.
#[derive(Default)]
pub struct Progress {
    /// Whether A and B were left out of the pattern.
    dropped: Option<[bool; 2]>,
}

/// Creates the state that the phases of one sum share.
#[entry]
fn cusparseSpGEAM_createDescr(descr: *mut cusparseSpGEAMDescr_t) -> Result {
    descr.create(Progress::default())
}

/// Destroys that state. Null is allowed.
#[entry]
fn cusparseSpGEAM_destroyDescr(descr: cusparseSpGEAMDescr_t) -> Result {
    descr.destroy_if_present()
}

/// Stores the size of the buffer that the sum needs, which is zero.
#[entry(stage = Stage::BufferSize, _externalBuffer = null_mut())]
use add as cusparseSpGEAM_bufferSize;

/// Stores the offsets of C, and counts its entries, which `cusparseSpMatGetSize` then gives. A
/// matrix whose scalar is zero adds nothing to the pattern. Blocks.
#[entry(stage = Stage::Preprocess, bufferSize = null_mut())]
use add as cusparseSpGEAM_nnz;

/// C = alpha * op(A) + beta * op(B), given C's offsets. Each is in CSR, CSC or COO, and C comes out sorted.
/// COO makes it block.
/// Scalars on the device make it block, unless `cusparseSpGEAM_nnz` found that neither is zero.
#[entry(stage = Stage::Compute, bufferSize = null_mut())]
use add as cusparseSpGEAM;

#[template]
fn add(
    handle: cusparseHandle_t,
    opA: Enum<cusparseOperation_t>,
    opB: Enum<cusparseOperation_t>,
    alpha: *const c_void,
    matA: cusparseSpMatDescr_t,
    beta: *const c_void,
    matB: cusparseSpMatDescr_t,
    matC: Filled<cusparseSpMatDescr_t>,
    computeType: Enum<cudaDataType>,
    alg: Enum<cusparseSpGEAMAlg_t>,
    spgeamDescr: cusparseSpGEAMDescr_t,
    bufferSize: *mut usize,
    _externalBuffer: *mut c_void,
    stage: Stage,
) -> Result {
    let (ctx, progress, ty) = (handle.get()?, spgeamDescr.get_mut()?, computeType.decode()?);
    alg.decode()?;
    let scalars = [alpha.scalar_of(ctx, ty)?, beta.scalar_of(ctx, ty)?];
    let formats =
        Formats::new([operand(opA, matA)?, operand(opB, matB)?], false, unbatched(matC)?)?;
    formats.check_sum(ty)?;
    // It blocks if the scalars are on the device.
    let zeros = || Ok([geam::is_zero(ctx, scalars[0])?, geam::is_zero(ctx, scalars[1])?]);
    match stage.value() {
        Stage::BufferSize => bufferSize.write(0),
        Stage::Preprocess => {
            let dropped = zeros()?;
            let nnz = formats.keeping(dropped.map(|it| !it)).count_sum(ctx)?;
            progress.dropped = Some(dropped);
            // SAFETY: the C contract: the caller allocates this many entries before the sum.
            unsafe { matC.get_mut()?.set_nnz(nnz) };
            Ok(())
        }
        Stage::Compute => {
            formats.result().require_present("matC")?;
            let dropped = progress.dropped.map_or_else(zeros, Ok)?;
            if progress.dropped.is_some() && dropped.contains(&true) && !ctx.is_capturing()? {
                let is_back = dropped.iter().zip(zeros()?).any(|(was, is)| *was && !is);
                ensure!(
                    !is_back,
                    InvalidValue,
                    "C was counted with a zero scalar, which is not zero now"
                );
            }
            formats.keeping(dropped.map(|it| !it)).add(ctx, scalars)
        }
    }
}
