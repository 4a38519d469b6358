use crate::{Diagonal, Triangle};

/// The entries to keep. A unit diagonal is left out.
#[derive(Clone, Copy)]
pub struct Part {
    pub triangle: Triangle,
    pub diagonal: Diagonal,
}

impl Part {
    /// (sign, least): entry (i, j) stays if sign (i - j) is at least `least`.
    pub(crate) fn rule(self) -> (i64, i64) {
        let sign = if self.triangle == Triangle::Lower { 1 } else { -1 };
        (sign, (self.diagonal == Diagonal::Unit).into())
    }
}
