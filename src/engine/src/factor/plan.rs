use crate::Scalar;

/// A pivot whose magnitude is at most `tolerance` is replaced by `value`.
#[derive(Clone, Copy)]
pub struct Boost<'a> {
    /// An `f32` or an `f64`, whatever the matrix holds.
    pub tolerance: Scalar<'a>,
    pub value: Scalar<'a>,
}

/// What the back ends need to know of an LU factorisation, beyond its matrix.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    /// The matrix is CSR. Blocks, even of size 1, round their products before they subtract them.
    pub scalar: bool,
    pub boost: Option<Boost<'a>>,
}
