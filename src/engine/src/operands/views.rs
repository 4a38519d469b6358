//! Batches of dense and sparse matrices.

use crate::{
    Array, Batch, BlockShape, Bsr, Coo, Csr, Dense, DenseMatrix, Ell, Op, Order, Result,
    SparseMatrix, Storage, Type, index_type,
};

/// The first matrix of a batch, and where the others are.
#[derive(Clone, Copy, Debug)]
pub struct Batched<M> {
    pub(crate) first: M,
    pub(crate) batch: Batch,
}

impl<M> Batched<M> {
    pub fn single(matrix: M) -> Self {
        Self { first: matrix, batch: Batch::SINGLE }
    }

    /// A batch of one serves every member of the result, so its strides become zero.
    pub fn new(first: M, batch: Batch) -> Self {
        Self { first, batch: if batch.count == 1 { Batch::SINGLE } else { batch } }
    }

    pub fn count(&self) -> usize {
        self.batch.count
    }
}

impl From<&DenseMatrix> for Batched<Dense<'static>> {
    fn from(descriptor: &DenseMatrix) -> Self {
        Self::new(descriptor.view, descriptor.batch)
    }
}

impl From<&SparseMatrix> for Batched<Storage<'static>> {
    fn from(descriptor: &SparseMatrix) -> Self {
        Self::new(descriptor.storage, descriptor.batch)
    }
}

impl Batched<Dense<'_>> {
    /// Fails if the matrices have elements, and their array is null.
    pub fn require_present(&self, what: &str) -> Result {
        self.first.values.require_present(what).map(drop)
    }
}

impl Batched<Storage<'_>> {
    /// Fails if the matrices have entries, and one of their arrays is null.
    pub fn require_present(&self, what: &str) -> Result {
        self.first.require_present(what)
    }
}

impl Batched<Dense<'_>> {
    /// Fails unless the two inputs give this batch of results, whose members lie apart.
    pub fn check_result_of(&self, a: &SparseMatrix, b: &Self) -> Result {
        ensure!(
            a.batch.count == 1 || self.count() > 1,
            NotSupported,
            "A is a batch, and the result is not"
        );
        check_batches([a.batch, b.batch], self.batch)?;
        self.check_apart(b)
    }

    /// Fails if a member of this result may overlap another, or another's operand.
    pub fn check_apart(&self, b: &Self) -> Result {
        let is_apart = self.count() == 1 || self.batch.stride > 0 || self.first.values.is_empty();
        ensure!(is_apart, InvalidValue, "the members of the result overlap");
        let key = |it: &Self| (it.first.values.address(), it.batch);
        let is_safe = self.count() == 1 || key(self) == key(b) || !self.may_overlap(b);
        ensure!(is_safe, InvalidValue, "one member of the result overlaps another's operand");
        Ok(())
    }
}

/// Fails unless each input has one member or as many as the output, and one of them has as many.
pub(crate) fn check_batches(inputs: [Batch; 2], output: Batch) -> Result {
    let ([a, b], c) = (inputs.map(|batch| batch.count), output.count);
    ensure!(
        a.max(b) == c && (a == b || a.min(b) == 1),
        InvalidValue,
        "batches of {a} and {b} matrices do not give a batch of {c}"
    );
    Ok(())
}

pub(crate) type DenseBatch<'a> = Batched<Dense<'a>>;

impl<'a> DenseBatch<'a> {
    pub(crate) fn ty(&self) -> Type {
        self.first.values.ty()
    }

    pub(crate) fn transposed(self) -> Self {
        Self { first: self.first.transposed(), ..self }
    }

    /// op(matrix), but for the conjugation.
    pub(crate) fn oriented(self, op: Op) -> Self {
        if op.transpose { self.transposed() } else { self }
    }

    /// The matrix or its transpose, whichever is row-major.
    pub(crate) fn by_lines(self) -> Self {
        if self.first.order == Order::RowMajor { self } else { self.transposed() }
    }

    /// The same matrices, where one contiguous column counts as rows of one element.
    pub(crate) fn thin_as_rows(mut self) -> Self {
        if self.first.n == 1 && self.first.order == Order::ColumnMajor {
            (self.first.order, self.first.ld) = (Order::RowMajor, 1);
        }
        self
    }

    /// How many members have values of their own.
    pub(crate) fn distinct_members(&self) -> usize {
        if self.batch.stride == 0 { 1 } else { self.batch.count }
    }

    /// The first `n` columns.
    pub(crate) fn with_columns(self, n: usize) -> Self {
        Self { first: Dense { n, ..self.first }, ..self }
    }

    /// Fails unless the matrix is m by n, and its lines do not overlap.
    pub(crate) fn check(&self, name: &str, (m, n): (usize, usize)) -> Result {
        let Dense { m: rows, n: columns, ld, .. } = self.first;
        ensure!(
            (rows, columns) == (m, n),
            InvalidSize,
            "{name} is {rows} by {columns}, and must be {m} by {n}"
        );
        let line = self.by_lines().first.n;
        ensure!(
            ld >= line || m == 0 || n == 0,
            InvalidSize,
            "{name} has the leading dimension {ld}, and needs at least {line}"
        );
        Ok(())
    }

    /// Arrays of one length as matrices of one row.
    pub(crate) fn of_arrays(values: Array<'a>, batch: Batch) -> Self {
        let n = values.len();
        Self { first: Dense { m: 1, n, ld: n, order: Order::RowMajor, values }, batch }
    }

    pub fn member(&self, index: usize) -> Dense<'a> {
        let distance = index.min(self.batch.count - 1) * self.batch.stride;
        Dense { values: shifted(self.first.values, distance), ..self.first }
    }
}

/// How the entries, or the blocks, of a sparse matrix are stored.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Format<'a> {
    Csr(Csr<'a>),
    Coo(Coo<'a>),
    Ell(Ell<'a>),
    /// Blocks, laid out as [`crate::BlockedEll::by_rows`] says.
    EllRows(Ell<'a>),
}

impl<'a> Format<'a> {
    /// In blocks, if it has them.
    pub fn rows(&self) -> usize {
        let (Self::Csr(Csr { m, .. })
        | Self::Coo(Coo { m, .. })
        | Self::Ell(Ell { m, .. })
        | Self::EllRows(Ell { m, .. })) = self;
        *m
    }

    /// The entries or blocks that are stored, padding included.
    pub fn positions(&self) -> usize {
        match self {
            Self::Csr(a) => a.nnz(),
            Self::Coo(a) => a.nnz,
            Self::Ell(a) | Self::EllRows(a) => a.m * a.width,
        }
    }

    pub fn values(&self) -> Array<'a> {
        match self {
            Self::Csr(a) => a.values,
            Self::Coo(a) => a.values,
            Self::Ell(a) | Self::EllRows(a) => a.values,
        }
    }
}

/// A batch of sparse matrices as the back ends take it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sparse<'a> {
    pub format: Format<'a>,
    /// `None` if the entries are single numbers.
    pub blocks: Option<BlockShape>,
    /// Whether `format` holds the transpose of the matrix that is meant.
    pub transposed: bool,
    pub batch: Batch,
}

impl<'a> Sparse<'a> {
    pub(crate) fn new(Batched { first, batch }: Batched<Storage<'a>>) -> Result<Self> {
        let (offsets, indices) = first.indices();
        index_type(offsets.ty())?;
        index_type(indices.ty())?;
        let (format, blocks) = match first {
            Storage::Csr(a) | Storage::Csc(a) => (Format::Csr(a), None),
            Storage::Coo(a) => (Format::Coo(a), None),
            Storage::Ell(a) => (Format::Ell(a), None),
            Storage::Bsr(Bsr { blocks, shape }) => {
                (Format::Csr(blocks), (shape.area() != 1).then_some(shape))
            }
            Storage::BlockedEll(a) if a.by_rows => (Format::EllRows(a.blocks()), Some(a.shape)),
            Storage::BlockedEll(a) => (Format::Ell(a.blocks()), Some(a.shape)),
            Storage::SlicedEll(_) => fail!(NotSupported, "this operation does not take sliced ELL"),
        };
        Ok(Self { format, blocks, transposed: matches!(first, Storage::Csc(_)), batch })
    }

    pub fn shape(&self) -> BlockShape {
        self.blocks.unwrap_or(BlockShape::square(1, Order::RowMajor))
    }

    /// The distances to the next row and to the next column of a block.
    pub fn block_strides(&self) -> (usize, usize) {
        match self.format {
            Format::EllRows(a) => (a.width * self.shape().width, 1),
            _ => self.shape().strides(),
        }
    }

    /// The numbers that are stored, padding included.
    pub fn numbers(&self) -> usize {
        self.format.positions() * self.shape().area()
    }

    /// How many members have indices of their own.
    pub fn patterns(&self) -> usize {
        if self.batch.indices_stride == 0 { 1 } else { self.batch.count }
    }

    /// The same entries with these values.
    pub fn with_values(mut self, values: DenseBatch<'a>) -> Self {
        let (Format::Csr(Csr { values: old, .. })
        | Format::Coo(Coo { values: old, .. })
        | Format::Ell(Ell { values: old, .. })
        | Format::EllRows(Ell { values: old, .. })) = &mut self.format;
        (*old, self.batch) = (values.first.values, values.batch);
        self
    }

    pub fn member(&self, index: usize) -> Format<'a> {
        let (entries, values) = (index * self.batch.indices_stride, index * self.batch.stride);
        let mut member = self.format;
        match &mut member {
            Format::Csr(a) => {
                a.offsets = shifted(a.offsets, index * self.batch.offsets_stride);
                (a.columns, a.values) = (shifted(a.columns, entries), shifted(a.values, values));
            }
            Format::Coo(a) => {
                [a.rows, a.columns] = [a.rows, a.columns].map(|x| shifted(x, entries * a.stride));
                a.values = shifted(a.values, values);
            }
            Format::Ell(a) | Format::EllRows(a) => {
                (a.columns, a.values) = (shifted(a.columns, entries), shifted(a.values, values));
            }
        }
        member
    }
}

/// The array of the same length that starts `distance` elements later.
pub(super) fn shifted(array: Array, distance: usize) -> Array {
    let address = array.address().wrapping_byte_add(distance * array.ty().size());
    // SAFETY: a distance is a descriptor's stride times a member's number, and whoever set that
    // stride promised a matrix there.
    unsafe { Array::from_raw(address, array.len(), array.ty()) }
}
