use super::product::Product;
use crate::spmv::plan::Operands;
use crate::{Array, Base, Dense, Result};

/// y = alpha A x + beta y, where `v.x` holds the entries at `indices`.
pub fn gemvi(a: Dense, indices: Array, base: Base, v: Operands) -> Result {
    let (indices, (down, _)) = (indices.indices(base), a.strides());
    let stray = (0..indices.len()).find(|k| indices.get(*k) >= a.n);
    if let Some(k) = stray {
        fail!(InvalidValue, "entry {k} of x lies outside the {} columns", a.n)
    }
    with_field!(v.y.ty(), T => {
        let p = Product::<T, T, T>::new(a.values, false, v);
        p.by_tiles(indices.len(), &|first, sums| vectorized!(for k in 0..indices.len() {
            let (start, factor) = (a.position(first, indices.get(k)), p.x.get(k));
            if down == 1 {
                // Contiguous, and checked once, so that it compiles to vector instructions.
                let column = p.values.part(start..start + sums.len());
                for (i, sum) in sums.iter_mut().enumerate() {
                    *sum = p.add_term(column.get(i), factor, *sum);
                }
            } else {
                for (i, sum) in sums.iter_mut().enumerate() {
                    *sum = p.add_term(p.values.get(start + i * down), factor, *sum);
                }
            }
        }))
    })
}
