use abi::Pointer;

use super::{fits, moved};
use crate::prelude::*;

/// CSR and CSC. `$flip` turns (rows, columns) into the shape of what is stored, and back.
macro_rules! compressed {
    ($Format:ident, $flip:expr; $create:ident, $get:ident, $const_create:ident, $const_get:ident, $set:ident) => {
        /// Describes a matrix in compressed rows (Csr) or columns (Csc). The offsets may be wider
        /// than the indices.
        #[entry]
        fn $create(
            spMatDescr: *mut cusparseSpMatDescr_t,
            rows: i64,
            cols: i64,
            nnz: i64,
            offsets: *mut c_void,
            indices: *mut c_void,
            values: *mut c_void,
            offsetsType: Enum<cusparseIndexType_t>,
            indicesType: Enum<cusparseIndexType_t>,
            idxBase: Enum<cusparseIndexBase_t>,
            valueType: Enum<cudaDataType>,
        ) -> Result {
            let (offset, index) = (offsetsType.decode()?, indicesType.decode()?);
            let (m, n, nnz) = sizes(rows, cols, nnz, offset, index)?;
            let (m, n) = $flip.shape(m, n);
            spMatDescr.create(SparseMatrix::new(Storage::$Format(Csr {
                m,
                n,
                offsets: offsets_of(m, offset, offsets),
                columns: indices.array_or_null(index, nnz),
                values: values.array_or_null(valueType.decode()?, nnz),
                base: idxBase.decode()?,
            })))
        }

        /// Stores everything that a descriptor of this format was created with.
        #[entry]
        fn $get(
            spMatDescr: cusparseSpMatDescr_t,
            rows: *mut i64,
            cols: *mut i64,
            nnz: *mut i64,
            offsets: *mut *mut c_void,
            indices: *mut *mut c_void,
            values: *mut *mut c_void,
            offsetsType: *mut cusparseIndexType_t,
            indicesType: *mut cusparseIndexType_t,
            idxBase: *mut cusparseIndexBase_t,
            valueType: *mut cudaDataType,
        ) -> Result {
            let Storage::$Format(a) = spMatDescr.get()?.storage else { return Err(other_format()) };
            let (m, n) = $flip.shape(a.m, a.n);
            outputs! {
                rows = m as i64,
                cols = n as i64,
                nnz = a.nnz() as i64,
                offsets = a.offsets.address(),
                indices = a.columns.address(),
                values = a.values.address(),
                offsetsType = CEnum::encode(a.offsets.ty())?,
                indicesType = CEnum::encode(a.columns.ty())?,
                idxBase = CEnum::encode(a.base)?,
                valueType = CEnum::encode(a.values.ty())?,
            }
        }

        #[entry(read_only)]
        use $create as $const_create;

        #[entry(read_only)]
        use $get as $const_get;

        /// Points a descriptor of this format at other arrays, and drops its analyses.
        #[entry]
        fn $set(
            spMatDescr: cusparseSpMatDescr_t,
            offsets: *mut c_void,
            indices: *mut c_void,
            values: *mut c_void,
        ) -> Result {
            let matrix = spMatDescr.get_mut()?;
            let Storage::$Format(a) = &mut matrix.storage else { return Err(other_format()) };
            a.offsets = offsets_of(a.m, a.offsets.ty(), offsets);
            (a.columns, a.values) = (moved(a.columns, indices), moved(a.values, values));
            matrix.analyses.clear();
            Ok(())
        }
    };
}

compressed!(Csr, Op::NONE;
    cusparseCreateCsr, cusparseCsrGet, cusparseCreateConstCsr, cusparseConstCsrGet, cusparseCsrSetPointers);
compressed!(Csc, Op::TRANSPOSE;
    cusparseCreateCsc, cusparseCscGet, cusparseCreateConstCsc, cusparseConstCscGet, cusparseCscSetPointers);

/// Describes a COO matrix, sorted by row.
#[entry]
fn cusparseCreateCoo(
    spMatDescr: *mut cusparseSpMatDescr_t,
    rows: i64,
    cols: i64,
    nnz: i64,
    cooRowInd: *mut c_void,
    cooColInd: *mut c_void,
    cooValues: *mut c_void,
    cooIdxType: Enum<cusparseIndexType_t>,
    idxBase: Enum<cusparseIndexBase_t>,
    valueType: Enum<cudaDataType>,
) -> Result {
    let index = cooIdxType.decode()?;
    let (m, n, nnz) = sizes(rows, cols, nnz, index, index)?;
    let [rows, columns] = [cooRowInd, cooColInd].map(|indices| indices.array_or_null(index, nnz));
    let values = cooValues.array_or_null(valueType.decode()?, nnz);
    let a = Coo::new(m, n, rows, columns, values, idxBase.decode()?);
    spMatDescr.create(SparseMatrix::new(Storage::Coo(a)))
}

/// Stores everything that a COO descriptor was created with.
#[entry]
fn cusparseCooGet(
    spMatDescr: cusparseSpMatDescr_t,
    rows: *mut i64,
    cols: *mut i64,
    nnz: *mut i64,
    cooRowInd: *mut *mut c_void,
    cooColInd: *mut *mut c_void,
    cooValues: *mut *mut c_void,
    idxType: *mut cusparseIndexType_t,
    idxBase: *mut cusparseIndexBase_t,
    valueType: *mut cudaDataType,
) -> Result {
    let Storage::Coo(a @ Coo { stride: 1, .. }) = spMatDescr.get()?.storage else {
        return Err(other_format());
    };
    outputs! {
        rows = a.m as i64,
        cols = a.n as i64,
        nnz = a.nnz as i64,
        cooRowInd = a.rows.address(),
        cooColInd = a.columns.address(),
        cooValues = a.values.address(),
        idxType = CEnum::encode(a.rows.ty())?,
        idxBase = CEnum::encode(a.base)?,
        valueType = CEnum::encode(a.values.ty())?,
    }
}

/// Stores the address of the values, in any format.
#[entry]
fn cusparseSpMatGetValues(spMatDescr: cusparseSpMatDescr_t, values: *mut *mut c_void) -> Result {
    values.write(spMatDescr.get()?.storage.values().address())
}

#[entry(read_only)]
use cusparseCreateCoo as cusparseCreateConstCoo;

#[entry(read_only)]
use cusparseCooGet as cusparseConstCooGet;

#[entry(read_only)]
use cusparseSpMatGetValues as cusparseConstSpMatGetValues;

/// Points a COO descriptor at other arrays, and drops its analyses.
#[entry]
fn cusparseCooSetPointers(
    spMatDescr: cusparseSpMatDescr_t,
    cooRows: *mut c_void,
    cooColumns: *mut c_void,
    cooValues: *mut c_void,
) -> Result {
    let matrix = spMatDescr.get_mut()?;
    let Storage::Coo(a @ Coo { stride: 1, .. }) = &mut matrix.storage else {
        return Err(other_format());
    };
    (a.rows, a.columns) = (moved(a.rows, cooRows), moved(a.columns, cooColumns));
    a.values = moved(a.values, cooValues);
    matrix.analyses.clear();
    Ok(())
}

/// Describes a COO matrix, sorted by row, whose `cooInd` holds a row and a column for each entry.
#[entry]
fn cusparseCreateCooAoS(
    spMatDescr: *mut cusparseSpMatDescr_t,
    rows: i64,
    cols: i64,
    nnz: i64,
    cooInd: *mut c_void,
    cooValues: *mut c_void,
    cooIdxType: Enum<cusparseIndexType_t>,
    idxBase: Enum<cusparseIndexBase_t>,
    valueType: Enum<cudaDataType>,
) -> Result {
    let index = cooIdxType.decode()?;
    let (m, n, nnz) = sizes(rows, cols, nnz, index, index)?;
    let values = cooValues.array_or_null(valueType.decode()?, nnz);
    let a = Coo::interleaved(m, n, cooInd.array_or_null(index, 2 * nnz), values, idxBase.decode()?);
    spMatDescr.create(SparseMatrix::new(Storage::Coo(a)))
}

/// Stores everything that `cusparseCreateCooAoS` was given.
#[entry]
fn cusparseCooAoSGet(
    spMatDescr: cusparseSpMatDescr_t,
    rows: *mut i64,
    cols: *mut i64,
    nnz: *mut i64,
    cooInd: *mut *mut c_void,
    cooValues: *mut *mut c_void,
    idxType: *mut cusparseIndexType_t,
    idxBase: *mut cusparseIndexBase_t,
    valueType: *mut cudaDataType,
) -> Result {
    let Storage::Coo(a @ Coo { stride: 2, .. }) = spMatDescr.get()?.storage else {
        return Err(other_format());
    };
    outputs! {
        rows = a.m as i64,
        cols = a.n as i64,
        nnz = a.nnz as i64,
        cooInd = a.rows.address(),
        cooValues = a.values.address(),
        idxType = CEnum::encode(a.rows.ty())?,
        idxBase = CEnum::encode(a.base)?,
        valueType = CEnum::encode(a.values.ty())?,
    }
}

/// Destroys the descriptor and its analyses, and leaves its arrays alone. Null is allowed.
#[entry]
fn cusparseDestroySpMat(spMatDescr: cusparseConstSpMatDescr_t) -> Result {
    spMatDescr.destroy_if_present()
}

/// Stores the format.
#[entry]
fn cusparseSpMatGetFormat(
    spMatDescr: cusparseConstSpMatDescr_t,
    format: *mut cusparseFormat_t,
) -> Result {
    format.write(format_of(spMatDescr.get()?.storage)?)
}

pub(super) fn format_of(storage: Storage) -> Result<cusparseFormat_t> {
    Ok(match storage {
        Storage::Csr(_) => CUSPARSE_FORMAT_CSR,
        Storage::Csc(_) => CUSPARSE_FORMAT_CSC,
        Storage::Coo(Coo { stride: 1, .. }) => CUSPARSE_FORMAT_COO,
        Storage::Coo(_) => CUSPARSE_FORMAT_COO_AOS,
        Storage::Bsr(_) => CUSPARSE_FORMAT_BSR,
        Storage::BlockedEll(_) => CUSPARSE_FORMAT_BLOCKED_ELL,
        Storage::SlicedEll(_) => CUSPARSE_FORMAT_SLICED_ELLPACK,
        Storage::Ell(_) => return Err(other_format()),
    })
}

/// Stores the index base.
#[entry]
fn cusparseSpMatGetIndexBase(
    spMatDescr: cusparseConstSpMatDescr_t,
    idxBase: *mut cusparseIndexBase_t,
) -> Result {
    idxBase.write(CEnum::encode(spMatDescr.get()?.storage.base())?)
}

/// Points the descriptor at other values. Its analyses stay valid.
#[entry]
fn cusparseSpMatSetValues(spMatDescr: cusparseSpMatDescr_t, values: *mut c_void) -> Result {
    let array = spMatDescr.get_mut()?.storage.values_mut();
    *array = moved(*array, values);
    Ok(())
}

/// Stores the numbers of rows, columns and entries. All three count numbers, not blocks.
#[entry]
fn cusparseSpMatGetSize(
    spMatDescr: cusparseConstSpMatDescr_t,
    rows: *mut i64,
    cols: *mut i64,
    nnz: *mut i64,
) -> Result {
    let a = spMatDescr.get()?.storage;
    let entries = if let Storage::SlicedEll(a) = a { a.nnz } else { a.values().len() };
    outputs!(rows = a.shape().0 as i64, cols = a.shape().1 as i64, nnz = entries as i64)
}

/// Stores the number of matrices in the batch.
#[entry]
fn cusparseSpMatGetStridedBatch(
    spMatDescr: cusparseConstSpMatDescr_t,
    batchCount: *mut c_int,
) -> Result {
    batchCount.write(spMatDescr.get()?.batch.count as c_int)
}

/// Makes a COO, CSR or CSC descriptor stand for `batchCount` matrices, whose indices and
/// values follow one another without gaps. They share their offsets.
#[entry]
fn cusparseSpMatSetStridedBatch(spMatDescr: cusparseSpMatDescr_t, batchCount: c_int) -> Result {
    let SparseMatrix { storage, batch, .. } = spMatDescr.get_mut()?;
    let plain = matches!(storage, Storage::Coo(_) | Storage::Csr(_) | Storage::Csc(_));
    ensure!(plain, NotSupported, "spMatDescr is not COO, CSR or CSC");
    *batch = Batch::new(batchCount.at_least(1)?, 0, storage.values().len());
    Ok(())
}

#[entry]
use cusparseSpMatGetStridedBatch as cusparseSpMatGetNumBatches;

#[entry]
use cusparseSpMatSetStridedBatch as cusparseSpMatSetNumBatches;

/// Makes a COO descriptor stand for `batchCount` matrices, `batchStride` entries apart.
#[entry]
fn cusparseCooSetStridedBatch(
    spMatDescr: cusparseSpMatDescr_t,
    batchCount: c_int,
    batchStride: i64,
) -> Result {
    let SparseMatrix { storage: Storage::Coo(_), batch, .. } = spMatDescr.get_mut()? else {
        return Err(other_format());
    };
    *batch = Batch::new(batchCount.at_least(1)?, 0, batchStride.size()?);
    Ok(())
}

/// Makes a CSR descriptor stand for `batchCount` matrices. A stride of 0 shares its arrays.
#[entry]
fn cusparseCsrSetStridedBatch(
    spMatDescr: cusparseSpMatDescr_t,
    batchCount: c_int,
    offsetsBatchStride: i64,
    columnsValuesBatchStride: i64,
) -> Result {
    let SparseMatrix { storage: Storage::Csr(_), batch, .. } = spMatDescr.get_mut()? else {
        return Err(other_format());
    };
    let (offsets_stride, stride) = (offsetsBatchStride.size()?, columnsValuesBatchStride.size()?);
    *batch = Batch::new(batchCount.at_least(1)?, offsets_stride, stride);
    Ok(())
}

/// Stores an attribute in `data`, whose size must be that of the attribute's enum.
#[entry]
fn cusparseSpMatGetAttribute(
    spMatDescr: cusparseConstSpMatDescr_t,
    attribute: Enum<cusparseSpMatAttribute_t>,
    data: *mut c_void,
    dataSize: usize,
) -> Result {
    let SparseMatrix { traits, symmetry: (kind, half), .. } = *spMatDescr.get()?;
    dataSize.size_of_enum()?;
    match attribute.decode()? {
        CUSPARSE_SPMAT_FILL_MODE => data.cast().write(cusparseFillMode_t::encode(traits.triangle)?),
        CUSPARSE_SPMAT_DIAG_TYPE => data.cast().write(cusparseDiagType_t::encode(traits.diagonal)?),
        CUSPARSE_SPMAT_STORAGE => data.cast().write(cusparseSpMatStorage_t::encode(half)?),
        CUSPARSE_SPMAT_SYMMETRY_TYPE => data.cast().write(cusparseSymmetryType_t::encode(kind)?),
    }
}

/// Sets an attribute from `data`, whose size must be that of the attribute's enum.
#[entry]
fn cusparseSpMatSetAttribute(
    spMatDescr: cusparseSpMatDescr_t,
    attribute: Enum<cusparseSpMatAttribute_t>,
    data: *mut c_void,
    dataSize: usize,
) -> Result {
    let SparseMatrix { storage, traits, symmetry, .. } = spMatDescr.get_mut()?;
    dataSize.size_of_enum()?;
    match attribute.decode()? {
        CUSPARSE_SPMAT_FILL_MODE => {
            traits.triangle = data.cast::<cusparseFillMode_t>().read_enum()?
        }
        CUSPARSE_SPMAT_DIAG_TYPE => {
            traits.diagonal = data.cast::<cusparseDiagType_t>().read_enum()?
        }
        CUSPARSE_SPMAT_STORAGE => symmetry.1 = data.cast::<cusparseSpMatStorage_t>().read_enum()?,
        CUSPARSE_SPMAT_SYMMETRY_TYPE => {
            let (kind, (m, n)) =
                (data.cast::<cusparseSymmetryType_t>().read_enum()?, storage.shape());
            ensure!(
                kind == MatrixKind::General || m == n,
                InvalidValue,
                "a {kind:?} matrix cannot be {m} by {n}"
            );
            symmetry.0 = kind;
        }
    }
    // Stored in full, it is as any other.
    traits.kind = if symmetry.1.is_some() { symmetry.0 } else { MatrixKind::General };
    Ok(())
}

/// Rows, columns and entries, which offsets and indices of these types must be able to count.
pub(super) fn sizes(
    m: Arg<i64>,
    n: Arg<i64>,
    nnz: Arg<i64>,
    offset: Type,
    index: Type,
) -> Result<(usize, usize, usize)> {
    let (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    // Duplicates add, so there may be more entries than places.
    ensure!(nnz == 0 || m.min(n) > 0, InvalidSize, "nnz is {nnz}, in a matrix of {m} by {n}");
    ensure!(
        offset.size() >= index.size(),
        NotSupported,
        "the offsets are narrower than the indices"
    );
    fits(index, "rows or columns", m.max(n))?;
    fits(offset, "entries", nnz)?;
    Ok((m, n, nnz))
}

pub(super) fn offsets_of(m: usize, ty: Type, offsets: Arg<impl Pointer>) -> Array<'static> {
    offsets.array_or_empty(ty, m + 1)
}

pub(super) fn other_format() -> Error {
    error!(InvalidValue, "spMatDescr has another format")
}
