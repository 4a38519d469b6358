//! y = alpha op(A) x + beta y
//!
//! A product needs no [`prepare`] step, and no workspace unless y is narrow. A graph may capture it.
//!
//! | on a GPU | method, under `kernels/spmv/` | same bits on every run |
//! |---|---|---|
//! | CSR | `csr.hip` on `bundles.hip`: a few lanes to a row, and helpers for heavy bundles of rows | yes |
//! | prepared, larger than the cache | `tiles.hip` on 16-bit codes; if the columns may change, `merge.hip` for skewed rows | yes |
//! | transposed | `scatter.hip`, or if small `csr.hip`, with atomic additions | no |
//! | the same, prepared | `csr.hip` on the transposed pattern, if small or local | then yes |
//! | COO | `coo.hip`: equal shares of entries in any order. If large, it first tries them as sorted | if sorted by row |
//! | BSR | `blocks.hip`, by bundles or if large by the merge path; `bsr.hip` if tiny, masked or of large blocks | yes |
//! | ELL, sliced ELL | `ell.hip`, `sell.hip`: neighbouring threads to neighbouring rows | if untransposed |
//!
//! A prepared product may round otherwise than an unprepared one. The CPU goes by tiles of rows, in
//! which it finds those that repeat or shift their neighbour's columns; its analysis keeps them recoded.

mod cpu;
pub mod epilogue;
mod gpu;
mod plan;
mod repeatable;
mod tuning;

pub use self::plan::{Fixed, Operands, Selection};
use self::plan::{Method, Slots};
use crate::mixed::WideCopy;
use crate::operands::{Batched, DenseBatch};
use crate::runtime::settings;
use crate::{
    Analyses, Analysis, Array, Backend, Base, Batch, Bsr, Context, Csr, Dense, MatrixKind, Op,
    Result, Scalar, SparseMatrix, SparseVector, Storage, Type, Workspace, index_type, mixed,
    primitives, same_type,
};

/// A, as either a generic descriptor or a legacy routine gives it.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    pub storage: Storage<'a>,
    /// A symmetric or Hermitian matrix stores one triangle. A triangular one is multiplied as it is stored.
    pub kind: MatrixKind,
    /// Where [`prepare`] keeps its [`Plan`].
    pub analyses: Option<&'a Analyses>,
}

impl<'a> Matrix<'a> {
    /// A general matrix with no analysis.
    pub fn general(storage: Storage<'a>) -> Self {
        Self { storage, kind: MatrixKind::General, analyses: None }
    }
}

impl<'a> From<&'a SparseMatrix> for Matrix<'a> {
    fn from(a: &'a SparseMatrix) -> Self {
        Self { storage: a.storage, kind: a.traits.kind, analyses: Some(&a.analyses) }
    }
}

/// What [`prepare`] keeps. It holds values only if they are [`Fixed`].
#[derive(Debug)]
pub struct Plan {
    subject: Subject,
    method: Option<Method>,
}

impl Analysis for Plan {}

/// What a plan was made for.
#[derive(Debug, PartialEq)]
struct Subject {
    backend: Backend,
    transpose: bool,
    base: Base,
    sizes: [usize; 3],
    addresses: [usize; 2],
}

impl Subject {
    fn of(ctx: &Context, op: Op, a: Csr) -> Self {
        Self {
            backend: ctx.backend(),
            transpose: op.transpose,
            base: a.base,
            sizes: [a.m, a.n, a.nnz()],
            addresses: [a.offsets, a.columns].map(|array| array.address().addr()),
        }
    }
}

impl Plan {
    /// (m, n, nnz) of the matrix that it was made for.
    pub fn sizes(&self) -> [usize; 3] {
        self.subject.sizes
    }

    /// Fails unless this plan is for that product. [`multiply`] ignores a plan that is not.
    pub fn check(&self, ctx: &Context, op: Op, a: Csr) -> Result {
        let (planned, given) = (&self.subject, Subject::of(ctx, op, a));
        ensure!(
            planned.transpose == given.transpose,
            InvalidValue,
            "the analysis was for another operation"
        );
        ensure!(
            planned.sizes == given.sizes,
            InvalidSize,
            "the analysis was for (m, n, nnz) = {:?}",
            planned.sizes
        );
        ensure!(
            planned.base == given.base,
            InvalidValue,
            "the analysis was for another index base"
        );
        ensure!(*planned == given, InvalidPointer, "the analysis was for other index arrays");
        Ok(())
    }
}

/// Fails unless [`multiply`] takes these types and shapes.
pub fn check(op: Op, a: Matrix, x: Array, y: Array, compute: Type) -> Result {
    check_types(a.storage.values().ty(), x.ty(), y.ty(), compute)?;
    let (rows, columns) = a.storage.indices();
    index_type(rows.ty())?;
    index_type(columns.ty())?;
    ensure!(
        rows.ty().size() >= columns.ty().size(),
        NotSupported,
        "offsets are narrower than indices"
    );

    let (m, n) = a.storage.shape();
    let (m, n) = op.shape(m, n);
    ensure!(x.len() >= n, InvalidSize, "x has {} elements, and op(A) has {n} columns", x.len());
    ensure!(y.len() >= m, InvalidSize, "y has {} elements, and op(A) has {m} rows", y.len());
    Ok(())
}

/// Beside the mixed types of every product, the matrix may be narrower than the vectors.
fn check_types(a: Type, x: Type, y: Type, compute: Type) -> Result {
    let fits = match mixed::widens(a, x) {
        true => [x, y] == [compute; 2],
        false => a == x && mixed::goes_together(a, y, compute),
    };
    ensure!(
        fits,
        NotSupported,
        "a matrix of {a} times a vector of {x} cannot be summed in {compute} and stored as {y}"
    );
    Ok(())
}

fn check_kind(a: Matrix) -> Result {
    if a.kind != MatrixKind::General {
        let ((m, n), kind) = (a.storage.shape(), a.kind);
        let compressed = matches!(a.storage, Storage::Csr(_) | Storage::Csc(_));
        ensure!(m == n || !compressed, InvalidSize, "a {kind:?} matrix cannot be {m} by {n}");
        ensure!(compressed, NotSupported, "SpMV does not take a {kind:?} matrix in this format");
    }
    Ok(())
}

/// Studies the pattern, to speed up products until it changes. Blocks, unless a graph is
/// capturing.
pub fn prepare(ctx: &Context, op: Op, a: Matrix, fixed: Fixed) -> Result {
    check_kind(a)?;
    let (Some((op, csr)), Some(analyses)) = (compressed(op, a.storage), a.analyses) else {
        return Ok(());
    };
    analyses.remove::<Plan>();
    let method = match fixed {
        _ if csr.m == 0 || csr.nnz() == 0 => None,
        _ if gathers(op, a.kind) => dispatch!(ctx, analyse(csr, fixed))?,
        Fixed::Offsets => None,
        _ => gpu::analyse_transpose(ctx, csr)?,
    };
    analyses.set(Plan { subject: Subject::of(ctx, op, csr), method });
    Ok(())
}

/// The bytes that [`multiply_in`] wants, for a wide copy of a narrow y.
pub fn buffer_size(y: Array) -> usize {
    if y.ty().is_narrow() {
        WideCopy::size(DenseBatch::of_arrays(y, Batch::SINGLE), y.ty().wide())
    } else {
        0
    }
}

/// [`multiply_in`] without a buffer.
pub fn multiply(ctx: &Context, op: Op, a: Matrix, v: Operands) -> Result {
    multiply_in(ctx, op, a, v, None)
}

/// y = alpha op(A) x + beta y. If it wants a buffer and has none, it allocates.
pub fn multiply_in(
    ctx: &Context,
    op: Op,
    a: Matrix,
    v: Operands,
    buffer: Option<Workspace>,
) -> Result {
    check(op, a, v.x, v.y, v.alpha.ty())?;
    check_kind(a)?;
    let (m, n) = a.storage.shape();
    let (m, n) = op.shape(m, n);
    let v = Operands { x: v.x.first(n), y: v.y.first(m), ..v };
    let ty = v.alpha.ty();
    let is_trivial = m == 0 || n == 0 || a.storage.values().is_empty() || v.alpha.is_known_zero();
    // A GPU's kernel can round a row's sum itself, if it has all of it.
    let stores_once = || {
        ctx.backend() != Backend::Cpu
            && a.kind == MatrixKind::General
            && Slots::scattered(op, a.storage).is_none()
    };
    if v.y.ty().is_narrow() && (is_trivial || !stores_once()) {
        let y = WideCopy::reserve(ctx, DenseBatch::of_arrays(v.y, Batch::SINGLE), ty, buffer)?;
        return y.update(ctx, v.beta, &|| multiply(ctx, op, a, Operands { y: y.array(), ..v }));
    }
    if v.x.ty().is_narrow() && mixed::needs_copy(ctx, v.x.ty(), ty) {
        let stored = Batched::single(a.storage);
        let (values, x) =
            (WideCopy::of_values(ctx, stored, ty)?, WideCopy::of_array(ctx, v.x, ty)?);
        let a = Matrix { storage: values.sparse(stored).first, ..a };
        return multiply(ctx, op, a, Operands { x: x.array(), ..v });
    }
    if is_trivial {
        return primitives::scale(ctx, v.beta, v.y);
    }
    v.unaliased(ctx, &a.storage.arrays(), &|v| multiply_unaliased(ctx, op, a, v))
}

fn multiply_unaliased(ctx: &Context, op: Op, a: Matrix, v: Operands) -> Result {
    if let Some((op, csr)) = compressed(op, a.storage) {
        return multiply_csr(ctx, op, csr, a, v);
    }
    if must_repeat(ctx)
        && let Some(slots) = Slots::scattered(op, a.storage)
    {
        return slots.multiply(ctx, op.conjugate, v);
    }
    let scale_if_scattered =
        || if op.transpose { primitives::scale(ctx, v.beta, v.y) } else { Ok(()) };
    match a.storage {
        Storage::Coo(a) => dispatch!(ctx, coo(a, op, v)),
        Storage::Ell(a) => scale_if_scattered().and_then(|()| dispatch!(ctx, ell(a, op, v))),
        Storage::SlicedEll(a) => {
            scale_if_scattered().and_then(|()| dispatch!(ctx, sliced_ell(a, op, v)))
        }
        Storage::Bsr(a) => {
            check_block_op(op)?;
            let all = Selection { mask: None, ends: a.blocks.offsets.slice(1..a.blocks.m + 1) };
            dispatch!(ctx, bsr(a, all, op.conjugate, v))
        }
        _ => fail!(NotSupported, "SpMV does not take this format"),
    }
}

/// Whether atomic sums are ruled out. The CPU has none.
fn must_repeat(ctx: &Context) -> bool {
    settings::deterministic() && ctx.backend() != Backend::Cpu
}

/// Whether the product takes each stored row's dot product with x.
fn gathers(op: Op, kind: MatrixKind) -> bool {
    !op.transpose || is_mirrored(kind)
}

/// Whether each entry off the diagonal stands for two.
fn is_mirrored(kind: MatrixKind) -> bool {
    matches!(kind, MatrixKind::Symmetric | MatrixKind::Hermitian)
}

/// CSR as it is, and CSC as the CSR of the transpose.
fn compressed(op: Op, a: Storage) -> Option<(Op, Csr)> {
    match a {
        Storage::Csr(csr) => Some((op, csr)),
        Storage::Csc(csr) => Some((op.of_transpose(), csr)),
        _ => None,
    }
}

fn multiply_csr(ctx: &Context, op: Op, csr: Csr, a: Matrix, v: Operands) -> Result {
    let plan = a.analyses.and_then(Analyses::get::<Plan>);
    let plan = plan.filter(|plan| plan.subject == Subject::of(ctx, op, csr));
    // The kind may have changed since the analysis.
    let fits = |method: &&Method| matches!(method, Method::Transposed(_)) != gathers(op, a.kind);
    let method = plan.as_ref().and_then(|plan| plan.method.as_ref()).filter(fits);
    let (mirror, is_hermitian) = (is_mirrored(a.kind), a.kind == MatrixKind::Hermitian);
    // A Hermitian matrix's transpose is its conjugate, as is each entry's mirror image.
    let conjugate = op.conjugate != (is_hermitian && op.transpose);
    let conjugate_scattered = conjugate != is_hermitian;
    let mut rest = v;
    if gathers(op, a.kind) || method.is_some() {
        dispatch!(ctx, gather(csr, conjugate, v, method))?;
        if !mirror {
            return Ok(());
        }
        rest.beta = Scalar::one(v.beta.ty());
    }
    if must_repeat(ctx) {
        return Slots { mirror, ..Slots::of_transposed(csr) }.multiply(
            ctx,
            conjugate_scattered,
            rest,
        );
    }
    primitives::scale(ctx, rest.beta, v.y)?;
    dispatch!(ctx, scatter(csr, conjugate_scattered, v, mirror))
}

/// Fails unless blocks can be multiplied under this operation.
pub fn check_block_op(op: Op) -> Result {
    ensure!(!op.transpose, NotSupported, "a matrix of blocks cannot be multiplied transposed");
    Ok(())
}

/// Updates the chosen block rows of y, and leaves the others. A needs only `m` offsets.
pub fn multiply_selected(ctx: &Context, a: Bsr, chosen: Selection, v: Operands) -> Result {
    check(Op::NONE, Matrix::general(Storage::Bsr(a)), v.x, v.y, v.alpha.ty())?;
    same_type([a.blocks.offsets.ty(), chosen.ends.ty()])?;
    same_type([a.blocks.columns.ty(), chosen.mask.unwrap_or(a.blocks.columns).ty()])?;
    if chosen.count() == 0 || a.shape.area() == 0 {
        return Ok(());
    }
    let mask = chosen.mask.unwrap_or(chosen.ends);
    let read = [a.blocks.offsets, a.blocks.columns, a.blocks.values, chosen.ends, mask];
    v.unaliased(ctx, &read, &|v| dispatch!(ctx, bsr(a, chosen, false, v)))
}

/// y = alpha A x + beta y, for a dense A and a sparse x.
pub fn gemvi(
    ctx: &Context,
    alpha: Scalar,
    a: Dense,
    x: SparseVector,
    beta: Scalar,
    y: Array,
) -> Result {
    index_type(x.indices.ty())?;
    same_type([alpha.ty(), a.values.ty(), x.values.ty(), beta.ty(), y.ty()])?;
    ensure!(y.ty().is_field(), NotSupported, "this operation does not take {}", y.ty());
    let y = y.first(a.m);
    if x.nnz() == 0 || alpha.is_known_zero() {
        return primitives::scale(ctx, beta, y);
    }
    let v = Operands { alpha, x: x.values, beta, y };
    v.unaliased(ctx, &[a.values, x.indices], &|v| dispatch!(ctx, gemvi(a, x.indices, x.base, v)))
}
