use crate::{MatrixKind, Sorting, Traits, Triangle};

/// From the mildest up, since one bad number often brings milder faults with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Duplicate,
    /// Rows descend, or columns do in sorted storage.
    Disorder,
    /// An entry lies outside the triangle that is said to be stored.
    Triangle,
    Nan,
    Infinity,
    /// An index is out of range.
    Index,
    /// An offset is negative, or below the one before.
    Offsets,
}

/// What the entries must obey.
#[derive(Clone, Copy)]
pub struct Rules {
    pub sorted: bool,
    pub triangle: Option<Triangle>,
}

impl From<Traits> for Rules {
    fn from(traits: Traits) -> Self {
        let triangle = (traits.kind != MatrixKind::General).then_some(traits.triangle);
        Self { sorted: traits.sorting == Sorting::Sorted, triangle }
    }
}

/// What a search holds the numbers to.
#[derive(Clone, Copy)]
pub struct Limits {
    pub least: i64,
    pub most: i64,
    pub ascending: bool,
    pub stride: usize,
}
