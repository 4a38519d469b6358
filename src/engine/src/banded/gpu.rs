use super::plan::{Shape, Systems};
use super::tuning::{ENOUGH_TO_SWEEP, MERGED_ABREAST, TOO_SHORT_TO_MERGE, links_per_thread};
use crate::kernels::banded::{self, LINK_WIDTH};
use crate::runtime::gpu::launch::Pointer;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Result, Type, Workspace};

/// The arrays that the method for a shape needs.
pub enum Plan<'a> {
    /// A thread eliminates down each system, keeping the entries right of each pivot.
    Sweep { upper: Array<'a> },
    /// Blocks merge the links of each system, and then the blocks' results, until one is left.
    Merge { levels: Vec<Level<'a>> },
}

/// `len` links for each system, and the pairs of unknowns at their ends. The first level has no
/// arrays: its links are rows of the matrix, and its unknowns are x. Nor has the last, of one link.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    len: usize,
    /// The threads that merge a tile of links into one.
    team: usize,
    links: Option<Array<'a>>,
    pairs: Option<Array<'a>>,
}

impl<'a> Plan<'a> {
    pub fn new(workspace: &mut Workspace<'a>, shape: Shape) -> Self {
        let Shape { reach, m, count, interleaved, .. } = shape;
        let mut take =
            |each: usize| workspace.take(working_type(shape), each.saturating_mul(count));
        if reach > 1
            || m <= TOO_SHORT_TO_MERGE
            || (interleaved && m > MERGED_ABREAST && count >= ENOUGH_TO_SWEEP)
        {
            return Self::Sweep { upper: take(2 * reach * m) };
        }
        let each = links_per_thread(working_type(shape));
        let level = |len: usize| Level {
            len,
            team: len.div_ceil(each).next_power_of_two().min(BLOCK),
            links: None,
            pairs: None,
        };
        let mut len = m.div_ceil(2);
        let mut levels = vec![level(len)];
        while len > each * BLOCK {
            len = len.div_ceil(each * BLOCK);
            let (links, pairs) = (Some(take(2 * LINK_WIDTH * len)), Some(take(2 * (len + 1))));
            levels.push(Level { links, pairs, ..level(len) });
        }
        levels.push(level(1));
        Self::Merge { levels }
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
    let shape @ Shape { ty: s, reach, count, .. } = systems.shape();
    let t = working_type(shape);
    let levels = match Plan::new(&mut workspace, shape) {
        Plan::Sweep { upper } => {
            return stream.for_each(count, kernel!(banded::sweep[s, t, reach](s: systems, upper)));
        }
        Plan::Merge { levels } => levels,
    };
    let launch = |solve: bool, pair: &[Level]| {
        let (level, above) = (pair[0], pair[1]);
        let (each, first) = (links_per_thread(t), level.links.is_none());
        let merge =
            kernel!(banded::merge_tiles[s, t, each, first, solve](s: systems, level, above));
        stream.for_each(count * above.len * level.team, merge)
    };
    levels[..levels.len() - 1].windows(2).try_for_each(|pair| launch(false, pair))?;
    levels.windows(2).rev().try_for_each(|pair| launch(true, pair))
}

conversions! {
    |level: Level<'_>| -> banded::Level {
        let Level { len, team, links, pairs } = level;
        argument!(banded::Level { len, team_bits: team.ilog2() as usize, links, pairs })
    }
    |systems: Systems<'_>| -> banded::Systems {
        let Systems { x, shared, diagonals, .. } = systems;
        argument!(banded::Systems { x, shared, diagonals: diagonals.map(Pointer::from) })
    }
}
