use super::parallel;
use crate::{Array, Result, Scalar, SparseVector, Value};

/// Fixed, so that a sum rounds the same way on any number of threads.
const DOT_CHUNK: usize = 16 * 1024;

pub fn axpyi(alpha: Scalar, x: SparseVector, y: Array) -> Result {
    with_field!(y.ty(), T => {
        let (alpha, (indices, x), y) = (alpha.get::<T>(), x.host::<T>(), y.typed::<T>());
        if alpha == T::ZERO {
            return Ok(());
        }
        parallel::for_ranges(x.len(), 1, |entries| vectorized!(for k in entries {
            y.update(indices.get(k), |y| Value::mul_add(alpha, x.get(k), y));
        }))
    })
}

pub fn dot(x: SparseVector, conjugate: bool, y: Array, result: Scalar) -> Result {
    with_field!(y.ty(), T => {
        let ((indices, x), y) = (x.host::<T>(), y.typed::<T>());
        let partials = parallel::map(x.len().div_ceil(DOT_CHUNK), |chunk| vectorized!({
            let mut sum = T::ZERO;
            for k in chunk * DOT_CHUNK..x.len().min((chunk + 1) * DOT_CHUNK) {
                sum = Value::mul_add(x.get(k).conjugate_if(conjugate), y.get(indices.get(k)), sum);
            }
            sum
        }));
        result.array().typed::<T>().set(0, partials.into_iter().fold(T::ZERO, |a, b| a + b));
    });
    Ok(())
}

pub fn gather_and_zero(y: Array, x: SparseVector) -> Result {
    with_field!(y.ty(), T => {
        let ((indices, x), y) = (x.host::<T>(), y.typed::<T>());
        parallel::for_each(x.len(), 1, |k| {
            let i = indices.get(k);
            x.set(k, y.get(i));
            y.set(i, T::ZERO);
        })
    })
}

pub fn rotate(c: Scalar, s: Scalar, x: SparseVector, y: Array) -> Result {
    with_field!(y.ty(), T => {
        let (c, s, (indices, x), y) = (c.get::<T>(), s.get::<T>(), x.host::<T>(), y.typed::<T>());
        parallel::for_ranges(x.len(), 2, |entries| vectorized!(for k in entries {
            let i = indices.get(k);
            let (a, b) = (x.get(k), y.get(i));
            x.set(k, Value::mul_add(c, a, s.times(b)));
            y.set(i, Value::mul_add(c, b, -s.times(a)));
        }))
    })
}
