use crate::{Array, Dense, Type};

/// How many systems there are, and of what kind: all that the workspace depends on.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The diagonals on each side of the main one: 1 or 2.
    pub reach: usize,
    pub m: usize,
    pub count: usize,
    /// Whether neighbours in memory belong to neighbouring systems, rather than to one.
    pub interleaved: bool,
    /// Whether they all have one matrix.
    pub shared: bool,
    pub ty: Type,
}

/// A x = b for each column of `x`, which holds b on entry.
#[derive(Clone, Copy, Debug)]
pub struct Systems<'a> {
    pub reach: usize,
    /// From the lowest up; the unused ones are empty. Each is laid out as `x` is, or is one column
    /// if `shared`. Elements that would fall outside the matrix are not read.
    pub diagonals: [Array<'a>; 5],
    pub shared: bool,
    pub x: Dense<'a>,
}

impl Systems<'_> {
    pub fn shape(&self) -> Shape {
        let Dense { m, n: count, order, values, .. } = self.x;
        let interleaved = order == crate::Order::RowMajor;
        Shape { reach: self.reach, m, count, interleaved, shared: self.shared, ty: values.ty() }
    }
}
