//! Between dense matrices and CSR, CSC or COO.

use engine::convert::dense::Nonzeros;
use engine::convert::prune::{Keep, Selection};
use engine::convert::{batch, dense};
use engine::primitives;
use engine::primitives::stored_entries;

use crate::prelude::*;

/// Counts the nonzeros of a column-major A: in each row or each column, and in all. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xnnz<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    m: rocsparse_int,
    n: rocsparse_int,
    descr: rocsparse_mat_descr,
    A: *const T,
    ld: rocsparse_int,
    nnz_per_row_columns: *mut rocsparse_int,
    nnz_total_dev_host_ptr: *mut rocsparse_int,
) -> Result {
    let (ctx, by_rows) = (handle.get()?, dir.decode()? == Order::RowMajor);
    let (m, n, ld) = dense_sizes(m, n, ld)?;
    let len = if by_rows { m } else { n };
    if m == 0 || n == 0 {
        primitives::zero(ctx, nnz_per_row_columns.array_or_empty(Type::I32, len))?;
        return report_no_entries(ctx, nnz_total_dev_host_ptr);
    }
    let (descr, a) = (descr.get()?, dense(m, n, ld, A)?);
    let (lengths, total) = (nnz_per_row_columns.array(len)?, nnz_total_dev_host_ptr.scalar(ctx)?);
    descr.require_general_and_sorted()?;
    let nonzeros =
        Selection::of_dense(ctx, if by_rows { a } else { a.transposed() }, Keep::Nonzero)?;
    let nnz = nonzeros.count(ctx, Type::I32, Base::Zero)?;
    nonzeros.row_lengths(ctx, lengths)?;
    primitives::deliver_integer(ctx, nnz as i64, total)
}

/// Stores the nonzeros of a column-major A as CSR. The arrays have room for the total that the
/// `nnz` routine gave; its counts, `nnz_per_rows`, are not read. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xdense2csr<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    descr: rocsparse_mat_descr,
    A: *const T,
    ld: rocsparse_int,
    nnz_per_rows: *const rocsparse_int,
    csr_val: *mut T,
    csr_row_ptr: *mut rocsparse_int,
    csr_col_ind: *mut rocsparse_int,
) -> Result {
    let (ctx, sizes, descr) = (handle.get()?, dense_sizes(m, n, ld)?, descr.get()?);
    let b = (csr_val, csr_row_ptr, csr_col_ind);
    to_compressed(ctx, Order::RowMajor, sizes, descr, A, nnz_per_rows, b)
}

/// Stores the nonzeros of a column-major A as CSC. The arrays have room for the total that the
/// `nnz` routine gave; its counts, `nnz_per_columns`, are not read. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xdense2csc<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    descr: rocsparse_mat_descr,
    A: *const T,
    ld: rocsparse_int,
    nnz_per_columns: *const rocsparse_int,
    csc_val: *mut T,
    csc_col_ptr: *mut rocsparse_int,
    csc_row_ind: *mut rocsparse_int,
) -> Result {
    let (ctx, sizes, descr) = (handle.get()?, dense_sizes(m, n, ld)?, descr.get()?);
    let b = (csc_val, csc_col_ptr, csc_row_ind);
    to_compressed(ctx, Order::ColumnMajor, sizes, descr, A, nnz_per_columns, b)
}

/// Stores the nonzeros of a column-major A as COO, row by row. The arrays have room for the total
/// that the `nnz` routine gave; its counts, `nnz_per_rows`, are not read. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xdense2coo<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    descr: rocsparse_mat_descr,
    A: *const T,
    ld: rocsparse_int,
    nnz_per_rows: *const rocsparse_int,
    coo_val: *mut T,
    coo_row_ind: *mut rocsparse_int,
    coo_col_ind: *mut rocsparse_int,
) -> Result {
    let (ctx, descr) = (handle.get()?, descr.get()?);
    descr.require_sorted()?;
    let (m, n, ld) = dense_sizes(m, n, ld)?;
    if m == 0 || n == 0 {
        return Ok(());
    }
    require!(A, nnz_per_rows);
    both_or_neither(coo_val, coo_row_ind).and(both_or_neither(coo_val, coo_col_ind))?;
    descr.require_general()?;
    store_nonzeros(ctx, dense(m, n, ld, A)?, |nnz| {
        let (rows, columns) = (coo_row_ind.array(nnz)?, coo_col_ind.array(nnz)?);
        Ok(Storage::Coo(Coo::new(m, n, rows, columns, coo_val.array(nnz)?, descr.base)))
    })
}

/// Writes a CSR matrix out in full, to the column-major A.
#[entry(s, d, c, z)]
fn rocsparse_Xcsr2dense<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    A: *mut T,
    ld: rocsparse_int,
) -> Result {
    let (ctx, descr) = (handle.get()?, descr.get()?);
    descr.require_sorted()?;
    let a = (csr_val, csr_row_ptr, csr_col_ind);
    from_compressed(ctx, Order::RowMajor, dense_sizes(m, n, ld)?, descr, a, A)
}

/// Writes a CSC matrix out in full, to the column-major A.
#[entry(s, d, c, z)]
fn rocsparse_Xcsc2dense<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    descr: rocsparse_mat_descr,
    csc_val: *const T,
    csc_col_ptr: *const rocsparse_int,
    csc_row_ind: *const rocsparse_int,
    A: *mut T,
    ld: rocsparse_int,
) -> Result {
    let (ctx, descr) = (handle.get()?, descr.get()?);
    descr.require_sorted()?;
    let a = (csc_val, csc_col_ptr, csc_row_ind);
    from_compressed(ctx, Order::ColumnMajor, dense_sizes(m, n, ld)?, descr, a, A)
}

/// Writes a COO matrix out in full, to the column-major A. Its entries may come in any order, and
/// duplicates add.
#[entry(s, d, c, z)]
fn rocsparse_Xcoo2dense<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    coo_val: *const T,
    coo_row_ind: *const rocsparse_int,
    coo_col_ind: *const rocsparse_int,
    A: *mut T,
    ld: rocsparse_int,
) -> Result {
    if release::returns_early(handle, [m, n]) {
        dense_sizes(m, n, ld)?;
        return Ok(());
    }
    let (ctx, base) = (handle.get()?, descr.get()?.base);
    let ((m, n, ld), nnz) = (dense_sizes(m, n, ld)?, nnz.size()?);
    if m == 0 || n == 0 {
        return Ok(());
    }
    both_or_neither(coo_val, coo_row_ind).and(both_or_neither(coo_val, coo_col_ind))?;
    let (rows, columns) = (coo_row_ind.indices(nnz, m, base)?, coo_col_ind.indices(nnz, n, base)?);
    let a = Coo::new(m, n, rows, columns, coo_val.array(nnz)?, base);
    dense::from_sparse(ctx, Storage::Coo(a), dense(m, n, ld, A)?)
}

/// B = A, for A in CSR, CSC or COO. Its entries may be unsorted, and duplicates add.
///
/// With a null `temp_buffer` it only stores the size of the buffer in `buffer_size`.
#[entry]
fn rocsparse_sparse_to_dense(
    handle: rocsparse_handle,
    mat_A: rocsparse_const_spmat_descr,
    mat_B: rocsparse_dnmat_descr,
    alg: Enum<rocsparse_sparse_to_dense_alg>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, a, b) = (handle.get()?, mat_A.get()?.into(), mat_B.get()?.into());
    alg.decode()?;
    if temp_buffer.is_null() {
        buffer_size.required()?;
        batch::check(a, b)?;
        return report_size(buffer_size, 0);
    }
    a.require_present("mat_A")?;
    batch::from_sparse(ctx, a, b)
}

/// B = the nonzeros of A, for B in CSR, CSC or COO. It takes three calls.
///
/// 1. With a null `temp_buffer` it stores the size of the buffer in `buffer_size`.
/// 2. With a null `buffer_size` it sets B's number of entries, and its offsets. This blocks.
/// 3. With both, once B points at arrays of that size, it fills them.
///
/// In a batch B gets the most entries of any member. In COO all must have equally many.
#[entry]
fn rocsparse_dense_to_sparse(
    handle: rocsparse_handle,
    mat_A: rocsparse_const_dnmat_descr,
    mat_B: Filled<rocsparse_spmat_descr>,
    alg: Enum<rocsparse_dense_to_sparse_alg>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, a, matrix) = (handle.get()?, *mat_A.get()?, mat_B.get_mut()?);
    alg.decode()?;
    ensure!(
        !(buffer_size.is_null() && temp_buffer.is_null()),
        InvalidPointer["buffer_size"],
        "buffer_size and temp_buffer are both null"
    );
    let (from, to, a, b) = ((&a).into(), (&*matrix).into(), a.view, matrix.storage);
    batch::check(to, from)?;
    // The original leaves each row's count in the buffer, and callers read them there.
    let lines = if let Storage::Csc(_) = b { a.n } else { a.m };
    let plan = |workspace: &mut Workspace<'static>| workspace.take(b.indices().0.ty(), lines);
    if temp_buffer.is_null() {
        return report_size(buffer_size, Workspace::measure(plan));
    }
    if !buffer_size.is_null() {
        b.require_present("mat_B")?;
        return batch::store(ctx, from, to);
    }
    let nnz =
        batch::analyse(ctx, from, to, |it| it.lengths(ctx, plan(&mut temp_buffer.workspace())))?;
    // SAFETY: the C contract: the caller now points B at arrays of this size.
    unsafe { matrix.set_nnz(nnz) };
    Ok(())
}

/// Values, offsets and indices.
type Arrays<'a, V, I> = (Arg<'a, V>, Arg<'a, I>, Arg<'a, I>);

/// CSR if it goes by rows, else CSC.
fn compressed(
    by: Order,
    (m, n, nnz): (usize, usize, usize),
    descr: &MatDescr,
    (values, offsets, indices): Arrays<
        impl Pointer<Target: Element>,
        impl Pointer<Target = rocsparse_int>,
    >,
) -> Result<Storage<'static>> {
    match by {
        Order::RowMajor => descr.csr((m, n, nnz), values, offsets, indices).map(Storage::Csr),
        Order::ColumnMajor => descr.csr((n, m, nnz), values, offsets, indices).map(Storage::Csc),
    }
}

fn to_compressed<T: Field>(
    ctx: &Context,
    by: Order,
    (m, n, ld): (usize, usize, usize),
    descr: &MatDescr,
    a: Arg<*const T>,
    counts: Arg<*const rocsparse_int>,
    b @ (values, offsets, indices): Arrays<*mut T, *mut rocsparse_int>,
) -> Result {
    if m == 0 || n == 0 {
        return write_empty_offsets(
            ctx,
            offsets,
            if by == Order::RowMajor { m } else { n },
            descr.base,
        );
    }
    require!(a, counts, offsets);
    both_or_neither(values, indices)?;
    descr.require_general_and_sorted()?;
    store_nonzeros(ctx, dense(m, n, ld, a)?, |nnz| compressed(by, (m, n, nnz), descr, b))
}

/// `b` gives the caller's arrays as a matrix of so many entries.
fn store_nonzeros(
    ctx: &Context,
    a: Dense,
    b: impl Fn(usize) -> Result<Storage<'static>>,
) -> Result {
    let nonzeros = Nonzeros::find(ctx, a, b(0)?)?;
    nonzeros.store(ctx, b(nonzeros.count(ctx, b(0)?)?)?)
}

fn from_compressed<T: Field>(
    ctx: &Context,
    by: Order,
    (m, n, ld): (usize, usize, usize),
    descr: &MatDescr,
    a @ (values, offsets, indices): Arrays<*const T, *const rocsparse_int>,
    b: Arg<*mut T>,
) -> Result {
    if m == 0 || n == 0 {
        return Ok(());
    }
    require!(b, offsets);
    both_or_neither(values, indices)?;
    descr.require_general()?;
    // The call does not say how many entries there are. A limit will do, and saves a wait.
    let nnz = if values.is_null() {
        stored_entries(ctx, compressed(by, (m, n, 0), descr, a)?.indices().0, descr.base)?
    } else {
        rocsparse_int::MAX as usize
    };
    dense::from_sparse(ctx, compressed(by, (m, n, nnz), descr, a)?, dense(m, n, ld, b)?)
}
