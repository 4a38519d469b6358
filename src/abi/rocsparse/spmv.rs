//! A sparse matrix times a dense vector.

use engine::spmv::{Fixed, Matrix, Operands, Plan};
use engine::{primitives, spmv};

use crate::debug;
use crate::prelude::*;

/// Studies the pattern of a CSR matrix, and keeps in `info` what speeds up `csrmv`. The values and
/// the column indices may change afterwards. Blocks if the matrix is large.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrmv_analysis<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    info: rocsparse_mat_info,
) -> Result {
    let (ctx, descr, info, op) = (handle.get()?, descr.get()?, info.get()?, trans.decode()?);
    let sizes = csr_sizes(descr, m, n, nnz)?;
    if let (0, _, _) | (_, 0, _) | (_, _, 0) = sizes {
        info.remove::<Plan>();
        return Ok(());
    }
    let storage = Storage::Csr(descr.csr(sizes, csr_val, csr_row_ptr, csr_col_ind)?);
    let a = Matrix { storage, kind: descr.traits.kind, analyses: Some(info) };
    spmv::prepare(ctx, op, a, Fixed::Offsets)
}

/// Frees what `csrmv_analysis` kept in `info`.
#[entry]
fn rocsparse_csrmv_clear(handle: rocsparse_handle, info: rocsparse_mat_info) -> Result {
    handle.get()?;
    info.get()?.remove::<Plan>();
    Ok(())
}

/// y = alpha * op(A) * x + beta * y, for an m by n CSR matrix A. With beta = 0, y is not read.
///
/// A may be general, triangular, or symmetric with one triangle stored. `info` may be null; if it
/// holds an analysis, that must be for the same operation and index arrays.
#[entry(s, d, c, z)]
fn rocsparse_Xcsrmv<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    info: rocsparse_mat_info,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    let (ctx, descr, op) = (handle.get()?, descr.get()?, trans.decode()?);
    let sizes = csr_sizes(descr, m, n, nnz)?;
    let Some(v) = operands(ctx, op, sizes, alpha, x, beta, y)? else { return Ok(()) };
    let a = descr.csr(sizes, csr_val, csr_row_ptr, csr_col_ind)?;
    let analyses = info.optional().map(Arg::get).transpose()?;
    if let Some(plan) = analyses.and_then(Analyses::get::<Plan>) {
        plan.check(ctx, op, a)?;
    }
    spmv::multiply(
        ctx,
        op,
        Matrix { storage: Storage::Csr(a), kind: descr.traits.kind, analyses },
        v,
    )
}

/// y = alpha * op(A) * x + beta * y, for a general m by n COO matrix A, whose entries may be in any
/// order. With beta = 0, y is not read.
#[entry(s, d, c, z)]
fn rocsparse_Xcoomv<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    m: rocsparse_int,
    n: rocsparse_int,
    nnz: rocsparse_int,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    coo_val: *const T,
    coo_row_ind: *const rocsparse_int,
    coo_col_ind: *const rocsparse_int,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    let (ctx, descr, op) = (handle.get()?, descr.get()?, trans.decode()?);
    descr.require_general()?;
    let (m, n, nnz) = (m.size()?, n.size()?, nnz.size()?);
    let Some(v) = operands(ctx, op, (m, n, nnz), alpha, x, beta, y)? else { return Ok(()) };
    let (rows, columns) =
        (coo_row_ind.indices(nnz, m, descr.base)?, coo_col_ind.indices(nnz, n, descr.base)?);
    let storage = Storage::Coo(Coo::new(m, n, rows, columns, coo_val.array(nnz)?, descr.base));
    spmv::multiply(ctx, op, Matrix { storage, kind: MatrixKind::General, analyses: None }, v)
}

/// y = alpha * op(mat) * x + beta * y, computed in `compute_type`, which must be the type of y.
/// With beta = 0, y is not read.
///
/// If `mat` is a batch, y holds each member's vector after the last. So does x, or else it serves all.
/// (since 7.2) The vectors may be batches themselves.
///
/// The buffer is never used. The preprocess stage is optional, and may block. The values
/// and the indices, but not the offsets, may change after it.
/// (until 6.4) The automatic stage only stores `buffer_size` if `temp_buffer` is null, and otherwise
/// (until 6.4) computes.
/// (since 7.2) AMD's library dropped this in ROCm 7.
#[entry]
fn rocsparse_spmv_ex(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    alpha: *const c_void,
    mat: rocsparse_spmat_descr,
    x: rocsparse_dnvec_descr,
    beta: *const c_void,
    y: rocsparse_dnvec_descr,
    compute_type: Enum<rocsparse_datatype>,
    alg: Enum<rocsparse_spmv_alg>,
    stage: Enum<rocsparse_spmv_stage>,
    buffer_size: *mut usize,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, a, x, y) = (handle.get()?, mat.get()?, vectors(x)?, vectors(y)?);
    require!(alpha, beta);
    let (op, ty, alg) = (trans.decode()?, compute_type.decode()?, alg.decode()?);
    let stage = release::stage(stage)?;
    if temp_buffer.is_null() {
        require!(buffer_size);
    }
    let product = Product { ctx, op, a, x, y, alg, analyses: Some(&a.analyses) };
    product.check(ty)?;
    if !product.suits() {
        ensure!(release::spmv_falls_back(), InvalidValue, "{alg:?} is not for this format");
        debug::warn(format_args!("{alg:?} is not for this format, so its default is used"));
    }
    if stage == rocsparse_spmv_stage_buffer_size
        || stage == rocsparse_spmv_stage_auto && temp_buffer.is_null()
    {
        return report_size(buffer_size, 0);
    }
    let by_rows = matches!(a.storage, Storage::Csr(_) | Storage::Csc(_) | Storage::Ell(_));
    if by_rows && release::SPMV_NEEDS_SORTED {
        MatDescr { base: a.storage.base(), traits: a.traits }.require_sorted()?;
    }
    match stage {
        rocsparse_spmv_stage_preprocess => product.prepare(),
        _ => product.multiply(alpha.scalar_of(ctx, ty)?, beta.scalar_of(ctx, ty)?, None),
    }
}

/// y = alpha * op(mat) * x + beta * y, computed in `compute_type`. With beta = 0, y is not read.
///
/// If `mat` is a batch, y holds each member's vector after the last. So does x, or else it serves all.
/// (since 7.2) The vectors may be batches themselves.
///
/// The buffer is never used. The preprocess stage is optional, and may block. The values and the
/// indices, but not the offsets, may change after it.
/// (since 7.2) An algorithm for another format is replaced. `mat` and x may hold 16-bit floats, and y
/// (since 7.2) those or `f32_r`, if `compute_type` is `f32_r`.
#[cfg(since = "6.4")]
#[entry(read_only(mat, x))]
use rocsparse_spmv_ex as rocsparse_spmv;

/// `rocsparse_spmv_ex` with `rocsparse_spmv_stage_auto`.
#[cfg(until = "6.4")]
#[entry(stage = Enum::new(rocsparse_spmv_stage_auto))]
use rocsparse_spmv_ex as rocsparse_spmv;

/// What `rocsparse_spmv` and `rocsparse_v2_spmv` both do.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub ctx: &'a Context,
    pub op: Op,
    pub a: &'a SparseMatrix,
    pub x: DenseVector,
    pub y: DenseVector,
    pub alg: rocsparse_spmv_alg,
    /// Where the plan is kept.
    pub analyses: Option<&'a Analyses>,
}

impl<'a> Product<'a> {
    /// Fails unless it can be computed in this type. Returns the bytes that it wants.
    pub fn check(&self, compute: Type) -> Result<usize> {
        let product = self.with([Scalar::unread(compute); 2]);
        product.check().map(|()| product.buffer_size())
    }

    pub fn prepare(&self) -> Result {
        // Callers choose this algorithm to avoid the cost of an analysis.
        if self.alg == rocsparse_spmv_alg_csr_stream {
            return Ok(());
        }
        self.with([Scalar::unread(self.y.values.ty()); 2]).prepare(self.ctx, Fixed::Offsets)
    }

    pub fn multiply(&self, alpha: Scalar, beta: Scalar, buffer: Option<Workspace>) -> Result {
        self.with([alpha, beta]).run(self.ctx, buffer)
    }

    /// Whether the algorithm is one of the format's. Those all run the same code.
    pub fn suits(&self) -> bool {
        let algorithms: &[_] = match self.a.storage {
            Storage::Coo(_) => &[rocsparse_spmv_alg_coo, rocsparse_spmv_alg_coo_atomic],
            Storage::Csr(_) | Storage::Csc(_) => &[
                rocsparse_spmv_alg_csr_adaptive,
                rocsparse_spmv_alg_csr_stream,
                #[cfg(since = "6.4")]
                rocsparse_spmv_alg_csr_lrb,
                #[cfg(since = "7.2")]
                rocsparse_spmv_alg_csr_nnzsplit,
            ],
            Storage::Ell(_) => &[rocsparse_spmv_alg_ell],
            Storage::Bsr(_) => &[rocsparse_spmv_alg_bsr],
            #[cfg(since = "7.2")]
            Storage::SlicedEll(_) => &[rocsparse_spmv_alg_sell],
            _ => &[],
        };
        self.alg == rocsparse_spmv_alg_default || algorithms.contains(&self.alg)
    }

    fn with(&self, [alpha, beta]: [Scalar<'a>; 2]) -> matvec::Product<'a> {
        let Self { op, a, analyses, .. } = *self;
        let ((m, n), count) = (op.shape(a.storage.shape().0, a.storage.shape().1), a.batch.count);
        let (x, y) = (self.x.members(n, count), self.y.members(m, count));
        matvec::Product { alpha, op, a, analyses, x, beta, y }
    }
}

/// The (m, n, nnz) of a CSR matrix that `csrmv` takes.
fn csr_sizes(
    descr: &MatDescr,
    m: Arg<rocsparse_int>,
    n: Arg<rocsparse_int>,
    nnz: Arg<rocsparse_int>,
) -> Result<(usize, usize, usize)> {
    let kind = descr.traits.kind;
    descr.require_kind(&[MatrixKind::General, MatrixKind::Symmetric, MatrixKind::Triangular])?;
    ensure!(
        kind == MatrixKind::General || m.value() == n.value(),
        InvalidSize,
        "a {kind:?} matrix must be square"
    );
    descr.require_sorted()?;
    Ok((m.size()?, n.size()?, nnz.size()?))
}

/// The operands of a legacy product, or `None` if it needs no matrix and is now done.
pub fn operands<T: Field>(
    ctx: &Context,
    op: Op,
    (m, n, nnz): (usize, usize, usize),
    alpha: Arg<*const T>,
    x: Arg<*const T>,
    beta: Arg<*const T>,
    y: Arg<*mut T>,
) -> Result<Option<Operands<'static>>> {
    let (m, n) = op.shape(m, n);
    if m == 0 || n == 0 || nnz == 0 {
        if m > 0 && !y.is_null() {
            primitives::scale(ctx, beta.scalar(ctx)?, y.array(m)?)?;
        }
        return Ok(None);
    }
    let (alpha, beta) = (alpha.scalar(ctx)?, beta.scalar(ctx)?);
    if alpha.is_known_zero() && beta.is_known_one() {
        return Ok(None);
    }
    Ok(Some(Operands { alpha, x: x.array(n)?, beta, y: y.array(m)? }))
}
