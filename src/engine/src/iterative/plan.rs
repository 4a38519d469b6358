use crate::schedule::Split;
use crate::{Array, Csr, Scalar};

/// An equation as the back ends take it: A is its schedule's pattern.
#[derive(Clone, Copy)]
pub struct Jacobi<'a> {
    pub a: Csr<'a>,
    pub split: Split<'a>,
    pub sources: Option<Array<'a>>,
    pub unit: bool,
    pub conjugate: bool,
    pub alpha: Scalar<'a>,
    pub b: Array<'a>,
}

/// A sorted matrix with every diagonal entry.
#[derive(Clone, Copy)]
pub struct Factorable<'a> {
    pub a: Csr<'a>,
    pub split: Split<'a>,
    /// The most entries of any row below the diagonal.
    pub longest: usize,
}
