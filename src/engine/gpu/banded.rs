use super::{Argument, Stream, Words};
use crate::ops::banded::{Shape, Systems};
use crate::{Array, Result, Type, Workspace};

/// With this many interleaved systems, a thread for each fills the GPU, and reads in order.
const ENOUGH_TO_SWEEP: usize = 2048;
/// Systems this short leave most of a block idle.
const TOO_SHORT_TO_MERGE: usize = 16;
/// The numbers in a `Link` of `kernels/banded.hip`.
const LINK: usize = 10;

/// The arrays that the method for a shape needs.
pub enum Plan<'a> {
    /// A thread eliminates down each system, keeping the entries right of each pivot.
    Sweep { upper: Array<'a> },
    /// Blocks merge the links of each system, and then the blocks' results, until one is left.
    Merge { threads: usize, levels: Vec<Level<'a>> },
}

/// `len` links for each system, and the pairs of unknowns at their ends. The first level has no
/// arrays: its links are rows of the matrix, and its unknowns are x.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    len: usize,
    links: Option<Array<'a>>,
    pairs: Option<Array<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(workspace: &mut Workspace<'a>, shape: Shape) -> Self {
        let Shape { reach, m, count, interleaved, .. } = shape;
        let mut take =
            |each: usize| workspace.take(working_type(shape), each.saturating_mul(count));
        if reach > 1 || m <= TOO_SHORT_TO_MERGE || (interleaved && count >= ENOUGH_TO_SWEEP) {
            return Self::Sweep { upper: take(2 * reach * m) };
        }
        let mut len = m.div_ceil(2);
        let threads = if len <= 64 { 64 } else { 256 };
        let mut levels = vec![Level { len, links: None, pairs: None }];
        while len > threads {
            len = len.div_ceil(threads);
            levels.push(Level {
                len,
                links: Some(take(LINK * len)),
                pairs: Some(take(2 * (len + 1))),
            });
        }
        Self::Merge { threads, levels }
    }
}

/// One matrix is solved in double precision, which leaves x all but correctly rounded. Batches of
/// matrices, whose speed depends on arithmetic, keep their own.
fn working_type(shape: Shape) -> Type {
    match shape.ty {
        Type::F32 if shape.shared => Type::F64,
        Type::C32 if shape.shared => Type::C64,
        ty => ty,
    }
}

pub fn solve(stream: &Stream, systems: Systems, mut workspace: Workspace) -> Result {
    let shape @ Shape { ty, count, .. } = systems.shape();
    let work = working_type(shape);
    let (threads, levels) = match Plan::new(&mut workspace, shape) {
        Plan::Sweep { upper } => {
            return stream.for_each(
                kernel!(banded::sweep[ty, work, shape.reach]),
                count,
                (systems, upper),
            );
        }
        Plan::Merge { threads, levels } => (threads, levels),
    };
    let launch = |kernel, level: Level, above: Option<Array>| {
        let blocks = (count * level.len.div_ceil(threads)).min(1 << 20);
        stream.launch(
            kernel,
            blocks,
            threads,
            (systems, level.len, level.links, level.pairs, above),
        )
    };
    for pair in levels.windows(2) {
        launch(kernel!(banded::merge_tiles[ty, work, threads, false]), pair[0], pair[1].links)?;
    }
    for (k, level) in levels.iter().enumerate().rev() {
        let ends = levels.get(k + 1).and_then(|above| above.pairs);
        launch(kernel!(banded::merge_tiles[ty, work, threads, true]), *level, ends)?;
    }
    Ok(())
}

impl Argument for Systems<'_> {
    fn pack(&self, words: &mut Words) {
        (self.x, self.shared).pack(words);
        self.diagonals.iter().for_each(|diagonal| diagonal.pack(words));
    }
}
