//! A finished analysis, and one routine's hold on it.

use std::sync::Arc;

use super::levels::Levels;
use super::pattern::{self, OwnPattern};
use super::plan::{Key, Split, Statistics, Triangular};
use super::tasks::Tasks;
use crate::{Array, Buffer, Context, Csr, Diagonal, Result};

/// The routines that keep a schedule in an info object. Each has its own zero pivot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    VectorSolve,
    MatrixSolve,
    Ilu0,
    Ic0,
    BlockVectorSolve,
    BlockMatrixSolve,
    BlockIlu0,
    BlockIc0,
    /// Takes rows in any order, and so is spared the work of finding one.
    IterativeSolve,
}

/// The order of the rows, as each back end wants it.
#[derive(Debug)]
pub(crate) enum RowOrder {
    Tasks(Tasks),
    Levels(Levels),
    Any,
}

/// What the analysis of a [`Triangular`] finds. It holds no values, and never changes.
#[derive(Debug)]
pub struct Schedule {
    pub(super) key: Key,
    pattern: OwnPattern,
    pub(crate) statistics: Statistics,
    pub(crate) order: RowOrder,
}

impl Schedule {
    pub(super) fn new(ctx: &Context, matrix: Triangular, ordered: bool) -> Result<Self> {
        let (pattern, statistics) = OwnPattern::of(ctx, matrix)?;
        let (a, split) = pattern.arrays();
        let order = match ctx.start_work()? {
            _ if !ordered => RowOrder::Any,
            None => RowOrder::Tasks(Tasks::new(a, split)?),
            Some(stream) => RowOrder::Levels(Levels::new(ctx, &stream, a, split, statistics)?),
        };
        Ok(Self { key: pattern.key, pattern, statistics, order })
    }

    /// Whether it is known to be that of `a`, which has the same key. Blocks.
    pub(super) fn fits(&self, ctx: &Context, a: Csr) -> Result<bool> {
        if self.sources().is_some() || a.offsets.is_empty() {
            return Ok(false);
        }
        pattern::is_same(ctx, a, self.pattern(a), self.statistics.entries)
    }

    pub(crate) fn rows(&self) -> usize {
        self.key.sizes[0]
    }

    pub(crate) fn split(&self) -> Split<'_> {
        self.pattern.arrays().1
    }

    /// The sorted pattern that was analysed, with the values of `a`.
    pub(crate) fn pattern<'a>(&'a self, a: Csr<'a>) -> Csr<'a> {
        self.with_values(a.values)
    }

    pub(crate) fn with_values<'a>(&'a self, values: Array<'a>) -> Csr<'a> {
        Csr { values, ..self.pattern.arrays().0 }
    }

    /// Where each entry of [`Self::pattern`] has its value. `None` if that is its own position, as
    /// it is unless the matrix is transposed or has unsorted rows.
    pub(crate) fn sources(&self) -> Option<Array<'_>> {
        self.pattern.sources.as_ref().map(Buffer::array)
    }
}

/// A schedule, as one [`User`] holds it.
#[derive(Clone, Debug)]
pub struct Sweep {
    pub(super) user: User,
    pub(crate) schedule: Arc<Schedule>,
    /// One `i64`: the first zero-based row with a zero pivot, or [`NO_PIVOT`].
    pub(super) pivot: Arc<Buffer>,
}

pub(crate) const NO_PIVOT: i64 = i64::MAX;

impl Sweep {
    pub(crate) fn pivot(&self) -> Array<'_> {
        self.pivot.array()
    }

    /// What the pivot is before any value has been seen.
    pub(crate) fn structural_pivot(&self, diagonal: Diagonal) -> i64 {
        let missing =
            self.schedule.statistics.first_missing.filter(|_| diagonal == Diagonal::Stored);
        missing.map_or(NO_PIVOT, |row| row as i64)
    }
}
