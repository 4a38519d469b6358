use crate::operands::DenseBatch;
use crate::runtime::cpu::parallel;
use crate::{Dense, Element, Result, Scalar, Value};

/// In a tile of this order, either matrix uses its cache lines whole.
const TILE: usize = 32;

pub fn copy(x: DenseBatch, y: DenseBatch) -> Result {
    with_bits!(y.ty(), T => map(x, y, |element: T| element))
}

pub fn scale(alpha: Scalar, x: DenseBatch, y: DenseBatch) -> Result {
    with_field!(y.ty(), T => {
        let alpha = alpha.get::<T>();
        map(x, y, |element| if alpha == T::ZERO { T::ZERO } else { alpha.times(element) })
    })
}

fn map<T: Element>(x: DenseBatch, y: DenseBatch, change: impl Fn(T) -> T) -> Result {
    let Dense { m, n, .. } = y.first;
    let (down, across) = (m.div_ceil(TILE), n.div_ceil(TILE));
    let (tiles, cost) = (y.count() * down * across, m.min(TILE) * n.min(TILE));
    // SAFETY: each item writes its own tile, and X is Y or apart from it.
    unsafe { parallel::disjoint() }.for_each(tiles, cost, |tile| {
        let [x, y] = [x, y].map(|side| side.member(tile / across / down));
        let (from, to) = (x.values.bits::<T>(), y.values.bits::<T>());
        let (top, left) = (tile / across % down * TILE, tile % across * TILE);
        for i in top..m.min(top + TILE) {
            for j in left..n.min(left + TILE) {
                to.set(y.position(i, j), change(from.get(x.position(i, j))));
            }
        }
    })
}
