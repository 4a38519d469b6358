use crate::Csr;

/// The first `count` vertices of A. A vertex's neighbours are its row of A, and of any `transpose`.
#[derive(Clone, Copy)]
pub struct Graph<'a> {
    pub a: Csr<'a>,
    pub transpose: Option<Csr<'a>>,
    pub count: usize,
}

/// What a colouring of a [`Graph`] came to.
pub struct Outcome {
    pub colors: usize,
    /// An entry joins two vertices of one colour.
    pub clash: bool,
    /// A column lies outside the matrix.
    pub stray: bool,
}
