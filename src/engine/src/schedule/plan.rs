//! The matrices that are analysed, and what both back ends learn of them.

use crate::kernels::schedule::{self as kernels, COUNTERS};
use crate::{
    Array, Backend, Base, Bsr, Context, Csr, Diagonal, Ell, Op, Result, Storage, Traits, Triangle,
    Type, Workspace, index_type,
};

/// One triangle of a square CSR, BSR, COO or ELL matrix, or the transpose of that triangle.
#[derive(Clone, Copy, Debug)]
pub struct Triangular<'a> {
    pub storage: Storage<'a>,
    pub triangle: Triangle,
    pub diagonal: Diagonal,
    pub transposed: bool,
}

/// What must be equal for one schedule to stand in for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Key {
    pub backend: Backend,
    pub sizes: [usize; 2],
    pub types: [Type; 2],
    pub base: Base,
    /// The size of the blocks of BSR.
    pub block: Option<usize>,
    pub triangle: Triangle,
    pub transposed: bool,
}

impl Key {
    pub fn upper(&self) -> bool {
        (self.triangle == Triangle::Upper) != self.transposed
    }
}

impl<'a> Triangular<'a> {
    /// The triangle that `traits` name, transposed if `op` is. CSC becomes the CSR of its transpose.
    pub fn new(storage: Storage<'a>, traits: Traits, op: Op) -> Self {
        let Traits { triangle, diagonal, .. } = traits;
        let Storage::Csc(transpose) = storage else {
            return Self { storage, triangle, diagonal, transposed: op.transpose };
        };
        let triangle = if triangle == Triangle::Lower { Triangle::Upper } else { Triangle::Lower };
        Self { storage: Storage::Csr(transpose), triangle, diagonal, transposed: !op.transpose }
    }

    /// The lower triangle with its diagonal, which is what a factorisation sweeps.
    pub fn lower(storage: Storage<'a>) -> Self {
        Self { storage, triangle: Triangle::Lower, diagonal: Diagonal::Stored, transposed: false }
    }

    /// The matrix, or its blocks, as CSR. COO and ELL come without offsets, and ELL with its padding.
    pub(crate) fn as_csr(&self) -> Result<Csr<'a>> {
        let a = match self.storage {
            Storage::Csr(a) | Storage::Bsr(Bsr { blocks: a, .. }) => a,
            Storage::Coo(a) if a.stride == 1 => {
                let ty = if a.nnz < i32::MAX as usize { a.rows.ty() } else { Type::I64 };
                let (m, n, offsets) = (a.m, a.n, Array::empty(ty));
                Csr { m, n, offsets, columns: a.columns, values: a.values, base: a.base }
            }
            Storage::Ell(Ell { m, n, columns, values, base, .. }) => {
                let ty = if columns.len() < i32::MAX as usize { columns.ty() } else { Type::I64 };
                Csr { m, n, offsets: Array::empty(ty), columns, values, base }
            }
            _ => fail!(NotSupported, "a triangular matrix must be CSR, BSR, COO or ELL"),
        };
        ensure!(a.m == a.n, InvalidSize, "the matrix is {} by {}, not square", a.m, a.n);
        index_type(a.offsets.ty())?;
        index_type(a.columns.ty())?;
        Ok(a)
    }

    pub(super) fn key(&self, ctx: &Context) -> Result<Key> {
        let a = self.as_csr()?;
        Ok(Key {
            backend: ctx.backend(),
            sizes: [a.m, a.nnz()],
            types: [a.offsets.ty(), a.columns.ty()],
            base: a.base,
            block: if let Storage::Bsr(a) = self.storage { Some(a.shape.height) } else { None },
            triangle: self.triangle,
            transposed: self.transposed,
        })
    }
}

/// Where each row of a sorted pattern meets the diagonal. Positions are zero-based.
#[derive(Clone, Copy)]
pub(crate) struct Split<'a> {
    /// Whether rows depend on later ones.
    pub upper: bool,
    /// The position at which a row's dependencies end; if `upper`, at which they begin.
    pub edges: Array<'a>,
    /// The position of a row's first diagonal entry, or -1.
    pub diagonals: Array<'a>,
}

conversions! {
    |it: Split<'_>| -> kernels::Split {
        argument!(schedule::Split { upper: it.upper, edges: it.edges, diagonals: it.diagonals })
    }
}

/// What a pass over a pattern finds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Statistics {
    /// The offsets do not rise from the base to at most nnz, or a column is below the base.
    pub broken: bool,
    pub unsorted: bool,
    /// A sorted row has a column twice.
    pub duplicates: bool,
    /// COO is not in the order of its rows, and so the other figures mean nothing.
    pub shuffled: bool,
    /// A column lies beyond the last row.
    pub wide: bool,
    /// The last offset.
    pub entries: usize,
    pub dependencies: usize,
    /// The most dependencies of any row.
    pub longest: usize,
    /// The most entries that any row has below the diagonal, or from the diagonal on.
    pub widest: usize,
    /// The rows that depend on the one just before them in the sweep.
    pub chained: usize,
    /// The rows whose nearest dependency is far back. Only a GPU counts them.
    pub remote: usize,
    /// The number of levels, or zero if they were not found.
    pub depth: usize,
    /// The first row without a diagonal entry.
    pub first_missing: Option<usize>,
}

/// What that pass may do besides, since it reads the pattern anyway.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras<'a> {
    /// Checks the row indices of COO, from which the offsets were made.
    pub rows: Option<Array<'a>>,
    /// Copies the pattern to these.
    pub offsets: Option<Array<'a>>,
    pub columns: Option<Array<'a>>,
    /// On a GPU, finds the level of each step, if the pattern is sound and sorted. The rest of the
    /// array is the search's workspace.
    pub levels: Option<Array<'a>>,
}

/// The memory in which the rows of a GPU sweep signal to one another.
#[derive(Clone, Copy)]
pub(crate) struct Signals<'a> {
    /// The next ticket first, and the highest level reached last.
    pub counters: Array<'a>,
    /// At least one value, or one `i32`, for each row.
    pub rows: Array<'a>,
}

impl<'a> Signals<'a> {
    pub fn plan(workspace: &mut Workspace<'a>, m: usize, values: Type) -> Self {
        Self { counters: workspace.take(Type::I64, COUNTERS), rows: workspace.take(values, m) }
    }
}
