use crate::kernels::convert::sort::{PIECE, PIECE_WORDS};
use crate::{Array, Csr, Type, Workspace};

/// Keys, and what moves with them if anything does.
#[derive(Clone, Copy)]
pub struct Pairs<'a> {
    pub keys: Array<'a>,
    pub values: Option<Array<'a>>,
}

/// Where the rows start and end.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    Compressed(Csr<'a>),
    /// Each entry's row. They ascend.
    Listed(Array<'a>),
}

/// What a GPU needs to merge the pieces of long rows.
#[derive(Clone, Copy)]
pub struct Merger<'a> {
    pub spare: Pairs<'a>,
    pub list: Array<'a>,
}

impl<'a> Merger<'a> {
    pub fn plan(workspace: &mut Workspace<'a>, len: usize, keys: Type, values: Type) -> Self {
        let spare =
            Pairs { keys: workspace.take(keys, len), values: Some(workspace.take(values, len)) };
        // A long row's last piece may be a single entry.
        Self { spare, list: workspace.take(Type::I64, 2 * (len / PIECE) * PIECE_WORDS) }
    }
}
