//! What the back ends' sorts share.

use crate::Array;

/// Keys, and the indices that move with them.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    pub keys: Array<'a>,
    pub values: Array<'a>,
    pub extras: Option<Array<'a>>,
}

impl Records<'_> {
    /// The first `len` records, with extras only if asked.
    pub fn first(self, len: usize, extras: bool) -> Self {
        let extras = self.extras.filter(|_| extras).map(|extras| extras.first(len));
        Self { keys: self.keys.first(len), values: self.values.first(len), extras }
    }
}
