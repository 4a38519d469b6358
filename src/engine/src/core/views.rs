//! Vectors and matrices as borrowed arrays plus their shape. Making one costs nothing.
//!
//! CSC is the [`Csr`] of the transpose, BSR is a [`Bsr`] with square blocks, and COO with
//! interleaved indices is a [`Coo`] of stride 2. `runtime/gpu/launch.rs` converts them to the
//! kernels' views.

use crate::Array;

/// What the first row or column is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
pub enum Base {
    #[default]
    Zero = 0,
    One = 1,
}

/// op(A).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Op {
    pub transpose: bool,
    pub conjugate: bool,
}

impl Op {
    pub const NONE: Self = Self { transpose: false, conjugate: false };
    pub const TRANSPOSE: Self = Self { transpose: true, conjugate: false };
    pub const ADJOINT: Self = Self { transpose: true, conjugate: true };

    /// The operation on Aᵀ that gives op(A).
    pub const fn of_transpose(self) -> Self {
        Self { transpose: !self.transpose, ..self }
    }

    /// The shape of op(A), for A of m by n.
    pub const fn shape(self, m: usize, n: usize) -> (usize, usize) {
        if self.transpose { (n, m) } else { (m, n) }
    }
}

/// How a dense matrix, or a dense block, is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    RowMajor,
    ColumnMajor,
}

impl Order {
    pub const fn transposed(self) -> Self {
        match self {
            Self::RowMajor => Self::ColumnMajor,
            Self::ColumnMajor => Self::RowMajor,
        }
    }

    /// The distances to the next row and to the next column.
    pub const fn strides(self, ld: usize) -> (usize, usize) {
        match self {
            Self::RowMajor => (ld, 1),
            Self::ColumnMajor => (1, ld),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SparseVector<'a> {
    pub indices: Array<'a>,
    pub values: Array<'a>,
    pub base: Base,
}

impl SparseVector<'_> {
    pub const fn nnz(&self) -> usize {
        self.indices.len()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Dense<'a> {
    pub m: usize,
    pub n: usize,
    pub ld: usize,
    pub order: Order,
    pub values: Array<'a>,
}

impl Dense<'_> {
    /// The elements from the first entry of such a matrix to its last.
    pub const fn extent(m: usize, n: usize, ld: usize, order: Order) -> usize {
        if m == 0 || n == 0 {
            return 0;
        }
        let (down, across) = order.strides(ld);
        (m - 1)
            .saturating_mul(down)
            .saturating_add((n - 1).saturating_mul(across))
            .saturating_add(1)
    }

    pub const fn strides(&self) -> (usize, usize) {
        self.order.strides(self.ld)
    }

    /// Where entry (i, j) stands among the values.
    #[inline(always)]
    pub const fn position(&self, i: usize, j: usize) -> usize {
        let (down, across) = self.strides();
        i * down + j * across
    }

    pub const fn transposed(self) -> Self {
        Self { m: self.n, n: self.m, order: self.order.transposed(), ..self }
    }

    /// Whichever of the matrix and its transpose is row-major.
    pub const fn by_lines(self) -> Self {
        if matches!(self.order, Order::RowMajor) { self } else { self.transposed() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Csr<'a> {
    pub m: usize,
    pub n: usize,
    /// m + 1 of them; callers may leave them out of a matrix with no entries.
    pub offsets: Array<'a>,
    pub columns: Array<'a>,
    pub values: Array<'a>,
    pub base: Base,
}

impl Csr<'_> {
    pub const fn nnz(&self) -> usize {
        self.columns.len()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Coo<'a> {
    pub m: usize,
    pub n: usize,
    pub nnz: usize,
    /// Entry k has its indices at `k * stride`.
    pub stride: usize,
    pub rows: Array<'a>,
    pub columns: Array<'a>,
    pub values: Array<'a>,
    pub base: Base,
}

impl<'a> Coo<'a> {
    /// With row and column indices in separate arrays.
    pub fn new(
        m: usize,
        n: usize,
        rows: Array<'a>,
        columns: Array<'a>,
        values: Array<'a>,
        base: Base,
    ) -> Self {
        Self { m, n, nnz: rows.len(), stride: 1, rows, columns, values, base }
    }

    /// With (row, column) pairs in one array.
    pub fn interleaved(
        m: usize,
        n: usize,
        pairs: Array<'a>,
        values: Array<'a>,
        base: Base,
    ) -> Self {
        let columns = pairs.slice(pairs.len().min(1)..pairs.len());
        Self { m, n, nnz: pairs.len() / 2, stride: 2, rows: pairs, columns, values, base }
    }

    pub const fn transposed(self) -> Self {
        Self { m: self.n, n: self.m, rows: self.columns, columns: self.rows, ..self }
    }
}

/// The shape and layout of the dense blocks of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockShape {
    pub height: usize,
    pub width: usize,
    pub order: Order,
}

impl BlockShape {
    /// With these blocks, BSR is CSR.
    pub const SCALAR: Self = Self::square(1, Order::RowMajor);

    pub const fn square(size: usize, order: Order) -> Self {
        Self { height: size, width: size, order }
    }

    pub const fn area(&self) -> usize {
        self.height.saturating_mul(self.width)
    }

    /// How many block rows and block columns cover a matrix of m by n.
    pub const fn covering(&self, m: usize, n: usize) -> (usize, usize) {
        (m.div_ceil(self.height), n.div_ceil(self.width))
    }

    pub const fn strides(&self) -> (usize, usize) {
        match self.order {
            Order::RowMajor => (self.width, 1),
            Order::ColumnMajor => (1, self.height),
        }
    }

    /// Where entry (i, j) of block k stands among the values.
    #[inline(always)]
    pub const fn position(&self, k: usize, i: usize, j: usize) -> usize {
        let (down, across) = self.strides();
        k * self.height * self.width + i * down + j * across
    }
}

/// A CSR matrix whose entries are dense blocks.
#[derive(Clone, Copy, Debug)]
pub struct Bsr<'a> {
    /// Counted in blocks; its values hold `shape.area()` numbers for each.
    pub blocks: Csr<'a>,
    pub shape: BlockShape,
}

impl<'a> From<Csr<'a>> for Bsr<'a> {
    fn from(blocks: Csr<'a>) -> Self {
        Self { blocks, shape: BlockShape::SCALAR }
    }
}

/// `width` slots for each row, stored slot by slot. Padding has a column outside the matrix.
#[derive(Clone, Copy, Debug)]
pub struct Ell<'a> {
    pub m: usize,
    pub n: usize,
    pub width: usize,
    pub columns: Array<'a>,
    pub values: Array<'a>,
    pub base: Base,
}

impl Ell<'_> {
    #[inline(always)]
    pub const fn position(&self, row: usize, slot: usize) -> usize {
        slot * self.m + row
    }
}

/// An ELL matrix whose entries are square blocks. Its sizes count numbers, not blocks, as
/// the caller's do.
#[derive(Clone, Copy, Debug)]
pub struct BlockedEll<'a> {
    pub m: usize,
    pub n: usize,
    pub width: usize,
    pub shape: BlockShape,
    /// The columns and the values are each one row-major array, in which a block's rows are `width`
    /// apart. Otherwise they go slot by slot, and each block is stored whole.
    pub by_rows: bool,
    pub columns: Array<'a>,
    pub values: Array<'a>,
    pub base: Base,
}

impl<'a> BlockedEll<'a> {
    /// The matrix counted in blocks. The last row and column of blocks may overhang it, but a slot
    /// holds a whole block.
    pub const fn blocks(&self) -> Ell<'a> {
        let (Self { columns, values, base, .. }, size) = (*self, self.shape.height);
        let (m, n) = (self.m.div_ceil(size), self.n.div_ceil(size));
        Ell { m, n, width: self.width / size, columns, values, base }
    }
}

/// Slices of `height` rows, each an [`Ell`] matrix of its own width. The last is padded to full height.
#[derive(Clone, Copy, Debug)]
pub struct SlicedEll<'a> {
    pub m: usize,
    pub n: usize,
    /// The entries that are not padding.
    pub nnz: usize,
    pub height: usize,
    /// Where each slice starts, and where the last ends.
    pub offsets: Array<'a>,
    pub columns: Array<'a>,
    pub values: Array<'a>,
    pub base: Base,
}
