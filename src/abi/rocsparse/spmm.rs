//! A sparse matrix times a dense matrix.

use engine::operands::Batched;
use engine::spmm;
use engine::spmm::{Product, Summation};

use crate::prelude::*;

/// C = alpha * op(A) * op(B) + beta * C, for a CSR matrix A of m by k, and C of n columns.
///
/// B and C are column-major. With beta = 0, C is not read. Unless A is transposed, the result has
/// the same bits on every run.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrmm<T: Field>(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    k: rocsparse_int,
    nnz: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    B: *const T,
    ldb: rocsparse_int,
    beta: *const T,
    C: *mut T,
    ldc: rocsparse_int,
) -> Result {
    let (ctx, descr) = (handle.get()?, descr.get()?);
    let (op_a, op_b) = (trans_A.decode()?, trans_B.decode()?);
    descr.require_general_and_sorted()?;
    let (m, n, k, count) = (m.size()?, n.size()?, k.size()?, nnz.size()?);
    if m == 0 || n == 0 || k == 0 {
        return without_terms(ctx, nnz, beta, (op_a.shape(m, k).0, n, C, ldc));
    }
    let a = Storage::Csr(descr.csr((m, k, count), csr_val, csr_row_ptr, csr_col_ind)?);
    multiply(ctx, alpha, (op_a, a), (op_b, B, ldb), beta, (n, C, ldc))
}

/// C = alpha * A * op(B) + beta * C, for a BSR matrix A of mb by kb blocks, and C of n columns.
///
/// It is `rocsparse_Xgebsrmm` with square blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xbsrmm<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    n: rocsparse_int,
    kb: rocsparse_int,
    nnzb: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    block_dim: rocsparse_int,
    B: *const T,
    ldb: rocsparse_int,
    beta: *const T,
    C: *mut T,
    ldc: rocsparse_int,
) -> Result {
    let (ctx, descr, order) = (handle.get()?, descr.get()?, dir.decode()?);
    let op_b = check_blocked(descr, trans_A, trans_B)?;
    let (sizes, n) = ((mb.size()?, kb.size()?, nnzb.size()?), n.size()?);
    let shape = BlockShape::square(block_dim.at_least(1)?, order);
    if sizes.0 == 0 || sizes.1 == 0 || n == 0 {
        return without_terms(ctx, nnzb, beta, (sizes.0 * shape.height, n, C, ldc));
    }
    let a = Storage::Bsr(descr.bsr(sizes, shape, bsr_val, bsr_row_ptr, bsr_col_ind)?);
    multiply(ctx, alpha, (Op::NONE, a), (op_b, B, ldb), beta, (n, C, ldc))
}

/// C = alpha * A * op(B) + beta * C, for a GEBSR matrix A of mb by kb blocks, and C of n columns.
///
/// B and C are column-major. A cannot be transposed, nor B conjugated. With beta = 0, C is not
/// read. The result has the same bits on every run.
#[entry(s, d, c, z)]
fn rocsparse_Xgebsrmm<T: Field>(
    handle: rocsparse_handle,
    dir: Enum<rocsparse_direction>,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    mb: rocsparse_int,
    n: rocsparse_int,
    kb: rocsparse_int,
    nnzb: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    bsr_val: *const T,
    bsr_row_ptr: *const rocsparse_int,
    bsr_col_ind: *const rocsparse_int,
    row_block_dim: rocsparse_int,
    col_block_dim: rocsparse_int,
    B: *const T,
    ldb: rocsparse_int,
    beta: *const T,
    C: *mut T,
    ldc: rocsparse_int,
) -> Result {
    let (ctx, descr, order) = (handle.get()?, descr.get()?, dir.decode()?);
    let op_b = check_blocked(descr, trans_A, trans_B)?;
    let (sizes, n) = ((mb.size()?, kb.size()?, nnzb.size()?), n.size()?);
    let (height, width) = (row_block_dim.at_least(1)?, col_block_dim.at_least(1)?);
    if sizes.0 == 0 || sizes.1 == 0 || n == 0 {
        return without_terms(ctx, nnzb, beta, (sizes.0 * height, n, C, ldc));
    }
    let shape = BlockShape { height, width, order };
    let a = Storage::Bsr(descr.bsr(sizes, shape, bsr_val, bsr_row_ptr, bsr_col_ind)?);
    multiply(ctx, alpha, (Op::NONE, a), (op_b, B, ldb), beta, (n, C, ldc))
}

/// C = alpha * A * transpose(B) + beta * C, for a dense A of m by k and a CSR matrix B of n by k.
///
/// A and C are column-major. `trans_A` must be none, and `trans_B` transpose. With beta = 0, C is
/// not read. Each element's terms are added in the order in which B stores them.
#[entry(s, d, c, z)]
fn rocsparse_Xgemmi<T: Field>(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    k: rocsparse_int,
    nnz: rocsparse_int,
    alpha: *const T,
    A: *const T,
    lda: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    beta: *const T,
    C: *mut T,
    ldc: rocsparse_int,
) -> Result {
    if release::returns_early(handle, [m, n]) {
        trans_A.decode().and(trans_B.decode()).and(k.size()).and(nnz.size())?;
        return Ok(());
    }
    let (ctx, descr) = (handle.get()?, descr.get()?);
    ensure!(
        (trans_A.decode()?, trans_B.decode()?) == (Op::NONE, Op::TRANSPOSE),
        NotSupported["trans_A"],
        "trans_A must be none, and trans_B transpose"
    );
    descr.require_general()?;
    let (m, n, k, nnz) = (m.size()?, n.size()?, k.size()?, nnz.size()?);
    if m == 0 || n == 0 {
        return Ok(());
    }
    require!(beta, C);
    if k > 0 {
        require!(alpha, A);
    }
    let sparse = (k > 0 && nnz > 0)
        .then(|| descr.csr((n, k, nnz), csr_val, csr_row_ptr, csr_col_ind))
        .transpose()?;

    // Cᵀ = alpha B Aᵀ + beta Cᵀ
    let b = Batched::single(dense(m, k, lda.at_least(m)?, A)?.transposed());
    let c = Batched::single(dense(m, n, ldc.at_least(m)?, C)?.transposed());
    let beta = beta.scalar(ctx)?;
    let Some(a) = sparse.map(Storage::Csr) else { return spmm::scale(ctx, beta, c) };
    let (alpha, a, summation) = (alpha.scalar(ctx)?, Batched::single(a), Summation::Sequential);
    Product { alpha, op_a: Op::NONE, a, op_b: Op::NONE, b, beta, c, summation }.run(ctx)
}

/// C = alpha * op(A) * op(B) + beta * C, for A in any format but ELL and COO AoS.
/// (since 6.4) A is its stored entries, whatever its matrix type says.
/// A real A may multiply complex matrices. A and B may hold 8-bit integers, if C and `compute_type`
/// are `i32_r` or `f32_r`.
/// (since 7.2) They may hold 16-bit floats, and C those or `f32_r`, if `compute_type` is `f32_r`.
///
/// B and C may each have either order. With beta = 0, C is not read. If C is a batch, A and B
/// each have as many members, or one of them has a single one. The buffer may be null, at
/// the cost of temporary memory. The preprocess stage is optional. On a GPU it waits for the stream,
/// and keeps an order for the rows of CSR. Products stay right if the pattern then changes.
///
/// COO may be in any order. Every algorithm gives the same bits on every run, except for unsorted
/// COO, transposed CSR or COO, and untransposed CSC, which do so under `ROCSPARSE_DETERMINISTIC`.
#[entry]
fn rocsparse_spmm(
    handle: rocsparse_handle,
    trans_A: Enum<rocsparse_operation>,
    trans_B: Enum<rocsparse_operation>,
    alpha: *const c_void,
    mat_A: rocsparse_const_spmat_descr,
    mat_B: rocsparse_const_dnmat_descr,
    beta: *const c_void,
    mat_C: rocsparse_dnmat_descr,
    compute_type: Enum<rocsparse_datatype>,
    alg: Enum<rocsparse_spmm_alg>,
    stage: Enum<rocsparse_spmm_stage>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
) -> Result {
    let ctx = handle.get()?;
    require!(mat_A, mat_B, mat_C, alpha, beta);
    let (op_a, op_b, ty) = (trans_A.decode()?, trans_B.decode()?, compute_type.decode()?);
    let alg = alg.decode()?;
    let (stage, a) = (release::stage(stage)?, mat_A.get()?);
    let product = Product {
        alpha: alpha.scalar_of(ctx, ty)?,
        op_a,
        a: a.into(),
        op_b,
        b: mat_B.get()?.into(),
        beta: beta.scalar_of(ctx, ty)?,
        c: mat_C.get()?.into(),
        summation: summation(a, alg)?,
    };
    product.check_types()?;
    if release::SPMM_NEEDS_GENERAL {
        MatDescr { traits: a.traits, ..MatDescr::default() }.require_general()?;
    }
    // Shapes that do not fit are refused by the stage that computes.
    let report = || report_size(buffer_size, product.buffer_size(ctx, &a.analyses).unwrap_or(0));
    match stage {
        rocsparse_spmm_stage_buffer_size => report(),
        rocsparse_spmm_stage_auto if temp_buffer.is_null() => report(),
        rocsparse_spmm_stage_preprocess if product.check().is_err() => Ok(()),
        rocsparse_spmm_stage_preprocess => product.prepare(ctx, &a.analyses),
        rocsparse_spmm_stage_auto | rocsparse_spmm_stage_compute => {
            product.run_in(ctx, temp_buffer.optional().map(Arg::workspace), &a.analyses)
        }
    }
}

/// Another name for `rocsparse_spmm`.
#[cfg(until = "6.4")]
#[entry]
use rocsparse_spmm as rocsparse_spmm_ex;

/// Fails unless the algorithm is one for this format.
fn summation(a: &SparseMatrix, alg: rocsparse_spmm_alg) -> Result<Summation> {
    let algorithms: &[_] = match a.storage {
        Storage::Csr(_) | Storage::Csc(_) => &[
            rocsparse_spmm_alg_csr,
            rocsparse_spmm_alg_csr_row_split,
            rocsparse_spmm_alg_csr_merge,
            #[cfg(since = "6.4")]
            rocsparse_spmm_alg_csr_merge_path,
        ],
        Storage::Coo(Coo { stride: 1, .. }) => &[
            rocsparse_spmm_alg_coo_segmented,
            rocsparse_spmm_alg_coo_atomic,
            rocsparse_spmm_alg_coo_segmented_atomic,
        ],
        Storage::BlockedEll(_) => &[rocsparse_spmm_alg_bell],
        Storage::Bsr(_) => &[rocsparse_spmm_alg_bsr],
        Storage::SlicedEll(_) => &[],
        _ => fail!(NotSupported["mat_A"], "mat_A has a format that this product does not take"),
    };
    ensure!(
        alg == rocsparse_spmm_alg_default || algorithms.contains(&alg),
        InvalidValue,
        "{alg:?} is not for the format of mat_A"
    );
    Ok(match (a.storage, a.traits.sorting) {
        (Storage::Coo(_), Sorting::Unsorted) => Summation::Unordered,
        _ => Summation::Repeatable,
    })
}

/// What the blocked routines check before their sizes. Returns op(B).
fn check_blocked(
    descr: &MatDescr,
    trans_a: Arg<Enum<rocsparse_operation>>,
    trans_b: Arg<Enum<rocsparse_operation>>,
) -> Result<Op> {
    let (op_a, op_b) = (trans_a.decode()?, trans_b.decode()?);
    ensure!(op_a == Op::NONE, NotSupported["trans_A"], "trans_A must be none");
    ensure!(!op_b.conjugate, NotSupported["trans_B"], "trans_B must be none or transpose");
    descr.require_general_and_sorted()?;
    Ok(op_b)
}

/// The quick return when a dimension is zero, for a C of m by n. It reads neither A nor B.
/// As in the original, a caller who has no C may pass null.
fn without_terms<T: Element>(
    ctx: &Context,
    nnz: Arg<rocsparse_int>,
    beta: Arg<*const T>,
    (m, n, c, ldc): (usize, usize, Arg<*mut T>, Arg<rocsparse_int>),
) -> Result {
    if m == 0 || n == 0 || c.is_null() {
        return Ok(());
    }
    let count = nnz.size()?;
    ensure!(count == 0, InvalidSize[nnz.name()], "A has a dimension of 0, but {count} entries");
    spmm::scale(ctx, beta.scalar(ctx)?, Batched::single(dense(m, n, ldc.at_least(m)?, c)?))
}

/// The rest of a routine whose B and C are column-major arrays, where C has n columns.
fn multiply<T: Element>(
    ctx: &Context,
    alpha: Arg<*const T>,
    (op_a, a): (Op, Storage),
    (op_b, b, ldb): (Op, Arg<*const T>, Arg<rocsparse_int>),
    beta: Arg<*const T>,
    (n, c, ldc): (usize, Arg<*mut T>, Arg<rocsparse_int>),
) -> Result {
    require!(b, c);
    let (alpha, beta) = (alpha.scalar(ctx)?, beta.scalar(ctx)?);
    ldb.size().and(ldc.size())?;
    let (m, k) = op_a.shape(a.shape().0, a.shape().1);
    let (rows, columns) = op_b.shape(k, n);
    let b = Batched::single(dense(rows, columns, ldb.at_least(rows)?, b)?);
    let c = Batched::single(dense(m, n, ldc.at_least(m)?, c)?);
    let (a, summation) = (Batched::single(a), Summation::Repeatable);
    Product { alpha, op_a, a, op_b, b, beta, c, summation }.run(ctx)
}
