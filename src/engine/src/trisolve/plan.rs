//! The equations that are solved.

use crate::schedule::{self, Triangular};
use crate::{Array, Bsr, Dense, Diagonal, Order, Result, Scalar, same_type};

/// A X = alpha B. B and X may overlap; unless they are the same matrix, B is then copied first.
#[derive(Clone, Copy)]
pub struct System<'a> {
    pub a: Triangular<'a>,
    pub alpha: Scalar<'a>,
    pub b: Dense<'a>,
    pub x: Dense<'a>,
    pub conjugate: Conjugate,
}

/// The operands that stand conjugated in the equation.
#[derive(Clone, Copy, Default)]
pub struct Conjugate {
    pub a: bool,
    pub b: bool,
    pub x: bool,
}

/// A [`System`] as the back ends take it: A is the schedule's pattern, in blocks of size 1 if it has
/// none, and X is not conjugated.
#[derive(Clone, Copy)]
pub(crate) struct Reduced<'a> {
    pub a: Bsr<'a>,
    pub alpha: Scalar<'a>,
    pub b: Dense<'a>,
    pub x: Dense<'a>,
    pub upper: bool,
    pub diagonal: Diagonal,
    pub conjugate_a: bool,
    pub conjugate_alpha: bool,
    pub conjugate_b: bool,
    /// Whether a row may store its diagonal entry more than once.
    pub duplicates: bool,
    /// Whether the values come from [`super::pack`].
    pub packed: bool,
}

impl Reduced<'_> {
    /// Whether there is one right-hand side, and no blocks.
    pub fn is_vector(&self) -> bool {
        self.x.n == 1 && self.a.shape.height == 1
    }
}

/// A vector as a matrix of one column.
pub fn column(values: Array) -> Dense {
    Dense { m: values.len(), n: 1, ld: values.len(), order: Order::ColumnMajor, values }
}

impl System<'_> {
    /// Fails unless the types and shapes fit. Returns the workspace that [`super::solve`] needs, which
    /// does not depend on the number of right-hand sides.
    pub fn buffer_size(&self) -> Result<usize> {
        let (a, Self { b, x, .. }) = (self.a.as_csr()?, self);
        let (ty, (m, n)) = (a.values.ty(), self.a.storage.shape());
        same_type([ty, self.alpha.ty(), b.values.ty(), x.values.ty()])?;
        ensure!(ty.is_field(), NotSupported, "this operation does not take {ty}");
        ensure!(
            m == n && (b.m, x.m, b.n) == (m, m, x.n),
            InvalidSize,
            "A is {m} by {n}, the right-hand side {} by {}, and the solution {} by {}",
            b.m,
            b.n,
            x.m,
            x.n
        );
        Ok(schedule::buffer_size(a.m, ty))
    }
}
