//! The operands of a product, and what an analysis leaves for it.

use crate::{Array, Base, Buffer, Context, Csr, Op, Result, Scalar, Storage, primitives};

/// The rest of a product. It is computed in the type of `alpha`.
#[derive(Clone, Copy, Debug)]
pub struct Operands<'a> {
    pub alpha: Scalar<'a>,
    pub x: Array<'a>,
    pub beta: Scalar<'a>,
    pub y: Array<'a>,
}

impl Operands<'_> {
    /// Runs a product that reads x and a `matrix` while it writes y: on a copy of y, if they overlap.
    pub fn unaliased(
        self,
        ctx: &Context,
        matrix: &[Array],
        product: &dyn Fn(Operands) -> Result,
    ) -> Result {
        if !self.y.overlaps(self.x) && !matrix.iter().any(|array| self.y.overlaps(*array)) {
            return product(self);
        }
        let y = ctx.temporary(self.y.ty(), self.y.len())?;
        primitives::copy(ctx, self.y, y.array())?;
        product(Operands { y: y.array(), ..self })?;
        primitives::copy(ctx, y.array(), self.y)
    }
}

/// What the caller promises not to change between an analysis and the products.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixed {
    /// rocSPARSE's analysis reads nothing else, so its callers may rewrite columns in place.
    Offsets,
    Pattern,
    PatternAndValues,
}

/// How a prepared CSR matrix is multiplied.
#[derive(Debug)]
pub(crate) enum Method {
    /// On the CPU, from a copy of the pattern.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only AVX2 uses it"))]
    Recoded(Recoded),
    /// On a GPU, by bundles of rows, of which the heaviest has so many entries.
    Bundles(usize),
    /// On a GPU, by shares of the merge path.
    MergePath,
    /// On a GPU, by tiles of a recoded pattern.
    Tiles(Box<Tiles>),
    /// On a GPU, Aᵀ x by the rows of Aᵀ, which needs no atomic additions.
    Transposed(Transposed),
}

/// `cpu/recode.rs` describes the words of each tile.
#[derive(Debug)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only AVX2 uses it"))]
pub(crate) struct Recoded {
    pub starts: Buffer,
    pub words: Buffer,
}

/// `kernels/spmv/codes.hip` describes the arrays.
#[derive(Debug)]
pub(crate) struct Tiles {
    pub rows: RowCodes,
    pub columns: IndexCodes,
    pub values: Option<ValueCodes>,
}

#[derive(Debug)]
pub(crate) struct RowCodes {
    pub m: usize,
    pub filled: usize,
    pub order: Option<Buffer>,
    pub ranks: Buffer,
    pub spans: Buffer,
    pub ends: Buffer,
}

#[derive(Debug)]
pub(crate) struct IndexCodes {
    pub directories: Buffer,
    pub windows: Buffer,
    pub codes: Buffer,
}

#[derive(Debug)]
pub(crate) struct ValueCodes {
    /// The distinct values.
    pub table: Buffer,
    pub codes: Buffer,
}

/// The pattern of Aᵀ, and where each of its entries stands in A.
#[derive(Debug)]
pub(crate) struct Transposed {
    pub offsets: Buffer,
    pub columns: Buffer,
    pub places: Buffer,
    pub heaviest_bundle: usize,
}

impl Transposed {
    /// Aᵀ, whose values are still in A's order.
    pub fn of<'a>(&'a self, a: Csr<'a>) -> Csr<'a> {
        Csr { m: a.n, n: a.m, offsets: self.offsets.array(), columns: self.columns.array(), ..a }
    }
}

/// A block's columns are dealt among this many sums, which are then added in pairs.
/// rocSPARSE's tests expect that order, in rows whose terms nearly cancel.
pub(crate) const COLUMN_SUMS: usize = 8;

/// Some block rows of a matrix, and where they end.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    /// Distinct block rows, in the matrix's base; `None` for all.
    pub mask: Option<Array<'a>>,
    /// Block row r has the blocks from `offsets[r]` to `ends[r]`.
    pub ends: Array<'a>,
}

impl Selection<'_> {
    pub(crate) fn count(&self) -> usize {
        self.mask.unwrap_or(self.ends).len()
    }
}

/// The stored entries of an m by n op(A), padding included. Slot k adds to the row
/// `targets[k * stride]`, and is in the column `sources[k * stride]`. Without those, it is in
/// column `g * height + k % height`, where g is its group by the offsets, or else zero.
#[derive(Clone, Copy)]
pub(crate) struct Slots<'a> {
    pub m: usize,
    pub n: usize,
    pub base: Base,
    pub stride: usize,
    pub height: usize,
    pub targets: Array<'a>,
    pub sources: Option<Array<'a>>,
    pub offsets: Option<Array<'a>>,
    pub values: Array<'a>,
    /// Whether the diagonal is left out.
    pub mirror: bool,
}

impl<'a> Slots<'a> {
    /// `None` if the product gathers.
    pub fn scattered(op: Op, a: Storage<'a>) -> Option<Self> {
        match a {
            Storage::Csr(a) if op.transpose => Some(Self::of_transposed(a)),
            Storage::Csc(a) if !op.transpose => Some(Self::of_transposed(a)),
            Storage::Coo(a) => {
                let a = if op.transpose { a.transposed() } else { a };
                let slots = Self::new((a.m, a.n), a.base, a.rows, a.values.first(a.nnz));
                Some(Self { stride: a.stride, sources: Some(a.columns), ..slots })
            }
            Storage::Ell(a) if op.transpose => {
                Some(Self { height: a.m, ..Self::new((a.n, a.m), a.base, a.columns, a.values) })
            }
            Storage::SlicedEll(a) if op.transpose => {
                let slots = Self::new((a.n, a.m), a.base, a.columns, a.values);
                Some(Self { height: a.height, offsets: Some(a.offsets), ..slots })
            }
            _ => None,
        }
    }

    pub fn of_transposed(a: Csr<'a>) -> Self {
        let slots = Self::new((a.n, a.m), a.base, a.columns, a.values.first(a.nnz()));
        Self { offsets: Some(a.offsets), ..slots }
    }

    fn new((m, n): (usize, usize), base: Base, targets: Array<'a>, values: Array<'a>) -> Self {
        let (sources, offsets) = (None, None);
        Self { m, n, base, stride: 1, height: 1, targets, sources, offsets, values, mirror: false }
    }
}
