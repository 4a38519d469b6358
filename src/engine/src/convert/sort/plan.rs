use crate::{Array, Type, Workspace};

/// Keys, and what moves with them if anything does.
#[derive(Clone, Copy)]
pub struct Pairs<'a> {
    pub keys: Array<'a>,
    pub values: Option<Array<'a>>,
}

impl<'a> Pairs<'a> {
    pub fn plan(workspace: &mut Workspace<'a>, len: usize, keys: Type, values: Type) -> Self {
        Self { keys: workspace.take(keys, len), values: Some(workspace.take(values, len)) }
    }
}
