//! Creating sparse matrix descriptors, format by format.

use crate::prelude::*;

/// Describes a COO matrix, sorted by row.
#[entry]
pub fn rocsparse_create_coo_descr(
    descr: *mut rocsparse_spmat_descr,
    rows: i64,
    cols: i64,
    nnz: i64,
    coo_row_ind: *mut c_void,
    coo_col_ind: *mut c_void,
    coo_val: *mut c_void,
    idx_type: Enum<rocsparse_indextype>,
    idx_base: Enum<rocsparse_index_base>,
    data_type: Enum<rocsparse_datatype>,
) -> Result {
    descr.required()?;
    let (index, base, value) = (idx_type.decode()?, idx_base.decode()?, data_type.decode()?);
    let (m, n, nnz) = sizes(rows, cols, nnz)?;
    let (rows, columns) = (coo_row_ind.array_of(index, nnz)?, coo_col_ind.array_of(index, nnz)?);
    let a = Coo::new(m, n, rows, columns, coo_val.array_of(value, nnz)?, base);
    descr.create(SparseMatrix::new(Storage::Coo(a)))
}

/// Describes a COO matrix, sorted by row, whose `coo_ind` holds (row, column) pairs.
#[entry]
fn rocsparse_create_coo_aos_descr(
    descr: *mut rocsparse_spmat_descr,
    rows: i64,
    cols: i64,
    nnz: i64,
    coo_ind: *mut c_void,
    coo_val: *mut c_void,
    idx_type: Enum<rocsparse_indextype>,
    idx_base: Enum<rocsparse_index_base>,
    data_type: Enum<rocsparse_datatype>,
) -> Result {
    descr.required()?;
    let (index, base, value) = (idx_type.decode()?, idx_base.decode()?, data_type.decode()?);
    let (m, n, nnz) = sizes(rows, cols, nnz)?;
    let a = Coo::interleaved(
        m,
        n,
        coo_ind.array_of(index, 2 * nnz)?,
        coo_val.array_of(value, nnz)?,
        base,
    );
    descr.create(SparseMatrix::new(Storage::Coo(a)))
}

/// Describes a CSR matrix. Without entries, all three arrays may be null.
#[entry]
pub fn rocsparse_create_csr_descr(
    descr: *mut rocsparse_spmat_descr,
    rows: i64,
    cols: i64,
    nnz: i64,
    csr_row_ptr: *mut c_void,
    csr_col_ind: *mut c_void,
    csr_val: *mut c_void,
    row_ptr_type: Enum<rocsparse_indextype>,
    col_ind_type: Enum<rocsparse_indextype>,
    idx_base: Enum<rocsparse_index_base>,
    data_type: Enum<rocsparse_datatype>,
) -> Result {
    descr.required()?;
    let types = [row_ptr_type.decode()?, col_ind_type.decode()?, data_type.decode()?];
    let base = idx_base.decode()?;
    let a =
        compressed(sizes(rows, cols, nnz)?, 1, [csr_row_ptr, csr_col_ind, csr_val], types, base)?;
    descr.create(SparseMatrix::new(Storage::Csr(a)))
}

/// Describes a CSC matrix. Without entries, all three arrays may be null.
#[entry]
pub fn rocsparse_create_csc_descr(
    descr: *mut rocsparse_spmat_descr,
    rows: i64,
    cols: i64,
    nnz: i64,
    csc_col_ptr: *mut c_void,
    csc_row_ind: *mut c_void,
    csc_val: *mut c_void,
    col_ptr_type: Enum<rocsparse_indextype>,
    row_ind_type: Enum<rocsparse_indextype>,
    idx_base: Enum<rocsparse_index_base>,
    data_type: Enum<rocsparse_datatype>,
) -> Result {
    descr.required()?;
    let types = [col_ptr_type.decode()?, row_ind_type.decode()?, data_type.decode()?];
    let base = idx_base.decode()?;
    let a =
        compressed(sizes(cols, rows, nnz)?, 1, [csc_col_ptr, csc_row_ind, csc_val], types, base)?;
    descr.create(SparseMatrix::new(Storage::Csc(a)))
}

/// Describes a BSR matrix of `mb` by `nb` square blocks, of which `nnzb` are stored.
#[entry]
pub fn rocsparse_create_bsr_descr(
    descr: *mut rocsparse_spmat_descr,
    mb: i64,
    nb: i64,
    nnzb: i64,
    block_dir: Enum<rocsparse_direction>,
    block_dim: i64,
    bsr_row_ptr: *mut c_void,
    bsr_col_ind: *mut c_void,
    bsr_val: *mut c_void,
    row_ptr_type: Enum<rocsparse_indextype>,
    col_ind_type: Enum<rocsparse_indextype>,
    idx_base: Enum<rocsparse_index_base>,
    data_type: Enum<rocsparse_datatype>,
) -> Result {
    descr.required()?;
    let types = [row_ptr_type.decode()?, col_ind_type.decode()?, data_type.decode()?];
    let base = idx_base.decode()?;
    let shape = BlockShape {
        order: block_dir.decode()?,
        height: block_dim.at_least(release::least_block_dim())?,
        width: block_dim.size()?,
    };
    let blocks = compressed(
        sizes(mb, nb, nnzb)?,
        shape.area(),
        [bsr_row_ptr, bsr_col_ind, bsr_val],
        types,
        base,
    )?;
    descr.create(SparseMatrix::new(Storage::Bsr(Bsr { blocks, shape })))
}

/// Describes an ELL matrix: `ell_width` slots for each row, stored slot by slot.
/// An unused slot has the column -1.
#[entry]
fn rocsparse_create_ell_descr(
    descr: *mut rocsparse_spmat_descr,
    rows: i64,
    cols: i64,
    ell_col_ind: *mut c_void,
    ell_val: *mut c_void,
    ell_width: i64,
    idx_type: Enum<rocsparse_indextype>,
    idx_base: Enum<rocsparse_index_base>,
    data_type: Enum<rocsparse_datatype>,
) -> Result {
    descr.required()?;
    let (index, base, value) = (idx_type.decode()?, idx_base.decode()?, data_type.decode()?);
    let (m, n, width) = (rows.size()?, cols.size()?, ell_width.size()?);
    ensure!(
        width <= n,
        InvalidSize["ell_width"],
        "ell_width is {width}, more than the {n} columns"
    );
    let len = m.saturating_mul(width);
    let (columns, values) = (ell_col_ind.array_of(index, len)?, ell_val.array_of(value, len)?);
    descr.create(SparseMatrix::new(Storage::Ell(Ell { m, n, width, columns, values, base })))
}

/// Describes a blocked ELL matrix, whose entries are square blocks.
///
/// `rows`, `cols` and `ell_cols` count numbers, so each row of blocks has `ell_cols / ell_block_dim`
/// slots. Indices and blocks are stored slot by slot, and an unused slot has the column -1.
#[entry]
pub fn rocsparse_create_bell_descr(
    descr: *mut rocsparse_spmat_descr,
    rows: i64,
    cols: i64,
    ell_block_dir: Enum<rocsparse_direction>,
    ell_block_dim: i64,
    ell_cols: i64,
    ell_col_ind: *mut c_void,
    ell_val: *mut c_void,
    idx_type: Enum<rocsparse_indextype>,
    idx_base: Enum<rocsparse_index_base>,
    data_type: Enum<rocsparse_datatype>,
) -> Result {
    descr.required()?;
    let (index, base, value) = (idx_type.decode()?, idx_base.decode()?, data_type.decode()?);
    let order = ell_block_dir.decode()?;
    let (m, n, width) = (rows.size()?, cols.size()?, ell_cols.size()?);
    let shape = BlockShape::square(ell_block_dim.at_least(1)?, order);
    ensure!(width <= n, InvalidSize["ell_cols"], "ell_cols is {width}, more than the {n} columns");
    let blocks = m.div_ceil(shape.height).saturating_mul(width / shape.width);
    let columns = ell_col_ind.array_of(index, blocks)?;
    let values = ell_val.array_of(value, blocks.saturating_mul(shape.area()))?;
    let a = BlockedEll { m, n, width, shape, by_rows: false, columns, values, base };
    descr.create(SparseMatrix::new(Storage::BlockedEll(a)))
}

/// Offsets, indices and values, with `area` values to an index.
fn compressed(
    (m, n, nnz): (usize, usize, usize),
    area: usize,
    [offsets, columns, values]: [Arg<*mut c_void>; 3],
    [offset, index, value]: [Type; 3],
    base: Base,
) -> Result<Csr<'static>> {
    let offsets =
        offsets.array_of(offset, if nnz == 0 && offsets.is_null() { 0 } else { m + 1 })?;
    let (columns, values) =
        (columns.array_of(index, nnz)?, values.array_of(value, nnz.saturating_mul(area))?);
    Ok(Csr { m, n, offsets, columns, values, base })
}

/// The rows, columns and entries of a sparse matrix descriptor.
pub fn sizes(m: Arg<i64>, n: Arg<i64>, nnz: Arg<i64>) -> Result<(usize, usize, usize)> {
    let (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    ensure!(nnz <= m.saturating_mul(n), InvalidSize, "{nnz} entries are too many for {m} by {n}");
    Ok((m, n, nnz))
}
