//! What the descriptors of both vendors' generic APIs hold.

use crate::{
    Analyses, Array, Base, BlockedEll, Bsr, Coo, Csr, Dense, Ell, Result, SlicedEll, SparseVector,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
pub enum MatrixKind {
    #[default]
    General,
    Symmetric,
    Hermitian,
    Triangular,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(i32)]
pub enum Triangle {
    #[default]
    Lower,
    Upper,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
pub enum Diagonal {
    #[default]
    Stored,
    Unit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sorting {
    #[default]
    Sorted,
    Unsorted,
}

/// What the caller says about a matrix, beyond its arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    pub kind: MatrixKind,
    pub triangle: Triangle,
    pub diagonal: Diagonal,
    pub sorting: Sorting,
}

/// A sparse matrix in any format.
#[derive(Clone, Copy, Debug)]
pub enum Storage<'a> {
    Coo(Coo<'a>),
    Csr(Csr<'a>),
    /// Holds the transpose.
    Csc(Csr<'a>),
    Bsr(Bsr<'a>),
    Ell(Ell<'a>),
    BlockedEll(BlockedEll<'a>),
    SlicedEll(SlicedEll<'a>),
}

impl<'a> Storage<'a> {
    /// Rows and columns, in scalars.
    pub fn shape(&self) -> (usize, usize) {
        match *self {
            Self::Coo(Coo { m, n, .. })
            | Self::Csr(Csr { m, n, .. })
            | Self::Csc(Csr { m: n, n: m, .. })
            | Self::Ell(Ell { m, n, .. })
            | Self::SlicedEll(SlicedEll { m, n, .. })
            | Self::BlockedEll(BlockedEll { m, n, .. }) => (m, n),
            Self::Bsr(Bsr { blocks, shape }) => {
                (blocks.m.saturating_mul(shape.height), blocks.n.saturating_mul(shape.width))
            }
        }
    }

    pub fn base(&self) -> Base {
        match self {
            Self::Coo(a) => a.base,
            Self::Csr(a) | Self::Csc(a) | Self::Bsr(Bsr { blocks: a, .. }) => a.base,
            Self::Ell(a) => a.base,
            Self::BlockedEll(a) => a.base,
            Self::SlicedEll(a) => a.base,
        }
    }

    /// The array of offsets, or of row indices, and the array of column indices.
    pub fn indices(&self) -> (Array<'a>, Array<'a>) {
        match self {
            Self::Coo(a) => (a.rows, a.columns),
            Self::Csr(a) | Self::Csc(a) | Self::Bsr(Bsr { blocks: a, .. }) => {
                (a.offsets, a.columns)
            }
            Self::Ell(a) => (a.columns, a.columns),
            Self::BlockedEll(a) => (a.columns, a.columns),
            Self::SlicedEll(a) => (a.offsets, a.columns),
        }
    }

    /// [`Self::indices`], and the values.
    pub fn arrays(&self) -> [Array<'a>; 3] {
        [self.indices().0, self.indices().1, self.values()]
    }

    /// Fails if the matrix has entries, and one of its arrays is null.
    pub fn require_present(&self, what: &str) -> Result {
        let (major, minor) = self.indices();
        ensure!(minor.is_empty() || !major.is_empty(), InvalidPointer, "{what} has null offsets");
        [major, minor, self.values()]
            .iter()
            .try_for_each(|array| array.require_present(what).map(drop))
    }

    /// The matrix without its values.
    pub fn pattern(mut self) -> Self {
        *self.values_mut() = self.values().first(0);
        self
    }

    /// The transpose in the same arrays, if a format can say that.
    pub fn transposed(self) -> Option<Self> {
        match self {
            Self::Coo(a) => Some(Self::Coo(a.transposed())),
            Self::Csr(a) => Some(Self::Csc(a)),
            Self::Csc(a) => Some(Self::Csr(a)),
            _ => None,
        }
    }

    pub fn values(&self) -> Array<'a> {
        let mut copy = *self;
        *copy.values_mut()
    }

    pub fn values_mut(&mut self) -> &mut Array<'a> {
        match self {
            Self::Coo(a) => &mut a.values,
            Self::Csr(a) | Self::Csc(a) | Self::Bsr(Bsr { blocks: a, .. }) => &mut a.values,
            Self::Ell(a) => &mut a.values,
            Self::BlockedEll(a) => &mut a.values,
            Self::SlicedEll(a) => &mut a.values,
        }
    }
}

/// Matrices of one shape at equal distances, counted in elements. A distance of 0 shares an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Batch {
    pub count: usize,
    pub offsets_stride: usize,
    pub indices_stride: usize,
    /// For the values.
    pub stride: usize,
}

impl Batch {
    pub const SINGLE: Self = Self::new(1, 0, 0);

    /// With one `stride` for indices and values alike.
    pub const fn new(count: usize, offsets_stride: usize, stride: usize) -> Self {
        Self { count, offsets_stride, indices_stride: stride, stride }
    }

    /// How many patterns the members have: one, if they share both arrays of indices.
    pub const fn patterns(&self) -> usize {
        if self.offsets_stride == 0 && self.indices_stride == 0 { 1 } else { self.count }
    }
}

/// A sparse matrix descriptor. `storage` views the first matrix of the batch.
#[derive(Debug)]
pub struct SparseMatrix {
    pub storage: Storage<'static>,
    pub traits: Traits,
    pub batch: Batch,
    pub analyses: Analyses,
    /// The matrix was empty when counted as both addend and result of a product. As an addend it
    /// stays so until its columns are stored.
    pub awaits_columns: bool,
    /// cuSPARSE's attributes: the matrix's symmetry, and the only triangle that it stores, if so.
    pub symmetry: (MatrixKind, Option<Triangle>),
}

impl SparseMatrix {
    pub fn new(storage: Storage<'static>) -> Self {
        Self {
            storage,
            traits: Traits::default(),
            batch: Batch::SINGLE,
            analyses: Analyses::default(),
            awaits_columns: false,
            symmetry: (MatrixKind::General, None),
        }
    }

    /// Another descriptor of the same matrices.
    pub fn unanalysed(&self) -> Self {
        Self { analyses: Analyses::default(), ..*self }
    }

    /// Gives a COO, CSR, CSC or BSR matrix the number of entries that a count found. Its arrays
    /// keep their addresses, which may be null until the caller has allocated them.
    ///
    /// # Safety
    /// Before the matrix is used, its arrays must be null or have room for that many entries.
    pub unsafe fn set_nnz(&mut self, nnz: usize) {
        // SAFETY: the caller's promise.
        let resized =
            |array: Array, len| unsafe { Array::from_raw(array.address(), len, array.ty()) };
        let mut area = 1;
        match &mut self.storage {
            Storage::Coo(a) if a.stride == 2 => {
                *a = Coo::interleaved(a.m, a.n, resized(a.rows, 2 * nnz), a.values, a.base);
            }
            Storage::Coo(a) => {
                (a.nnz, a.rows, a.columns) = (nnz, resized(a.rows, nnz), resized(a.columns, nnz));
            }
            Storage::Csr(a) | Storage::Csc(a) => a.columns = resized(a.columns, nnz),
            Storage::Bsr(Bsr { blocks: a, shape }) => {
                (a.columns, area) = (resized(a.columns, nnz), shape.area());
            }
            Storage::Ell(_) | Storage::BlockedEll(_) | Storage::SlicedEll(_) => return,
        }
        *self.storage.values_mut() = resized(self.storage.values(), nnz.saturating_mul(area));
        self.analyses.clear();
    }
}

/// A dense matrix descriptor. `view` is the first matrix of the batch.
#[derive(Clone, Copy, Debug)]
pub struct DenseMatrix {
    pub view: Dense<'static>,
    pub batch: Batch,
}

/// A sparse vector descriptor.
#[derive(Clone, Copy, Debug)]
pub struct SizedSparseVector {
    pub size: usize,
    pub view: SparseVector<'static>,
}
