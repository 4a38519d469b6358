use crate::core::number::{Stored, Widen};
use crate::runtime::cpu::parallel;
use crate::{Array, Result, Scalar, SparseVector, Type, Value};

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

/// results = alpha x + beta y, where x has entries.
pub fn combine(alpha: Scalar, x: SparseVector, beta: Scalar, y: Array, results: Array) -> Result {
    with_narrow!(y.ty(), S => {
        let (alpha, beta) = (alpha.get::<<S as Stored>::Wide>(), beta.get());
        let ((indices, x), y, results) = (x.host::<S>(), y.typed::<S>(), results.typed::<S>());
        parallel::for_each(x.len(), 1, |k| {
            let sum = Value::blend(alpha, x.get(k).widen(), beta, || y.get(indices.get(k)).widen());
            results.set(k, S::round(sum));
        })
    })
}

pub fn dot(x: SparseVector, conjugate: bool, y: Array, result: Scalar) -> Result {
    match y.ty() {
        Type::I8 => {
            with_type!(result.ty(), [I32: i32, F32: f32], T => sum::<i8, T>(x, conjugate, y, result))
        }
        ty => with_stored!(ty, S => sum::<S, <S as Stored>::Wide>(x, conjugate, y, result)),
    }
    Ok(())
}

fn sum<S: Widen<T>, T: Value>(x: SparseVector, conjugate: bool, y: Array, result: Scalar) {
    let ((indices, x), y) = (x.host::<S>(), y.typed::<S>());
    let partials = parallel::map(x.len().div_ceil(DOT_CHUNK), |chunk| {
        vectorized!({
            let mut sum = T::ZERO;
            for k in chunk * DOT_CHUNK..x.len().min((chunk + 1) * DOT_CHUNK) {
                sum = x
                    .get(k)
                    .widen()
                    .conjugate_if(conjugate)
                    .mul_add(y.get(indices.get(k)).widen(), sum);
            }
            sum
        })
    });
    result.array().typed::<T>().set(0, partials.into_iter().fold(T::ZERO, |a, b| a + b));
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
    with_stored!(y.ty(), S => turn::<S>(c.get(), s.get(), x, y))
}

fn turn<S: Stored>(c: S::Wide, s: S::Wide, x: SparseVector, y: Array) -> Result {
    let ((indices, x), y) = (x.host::<S>(), y.typed::<S>());
    parallel::for_ranges(x.len(), 2, |entries| {
        vectorized!(for k in entries {
            let i = indices.get(k);
            let (a, b) = (x.get(k).widen(), y.get(i).widen());
            x.set(k, S::round(c.mul_add(a, s.times(b))));
            y.set(i, S::round(c.mul_add(b, -s.times(a))));
        })
    })
}

pub fn rotate_unfused(c: Scalar, s: Scalar, x: SparseVector, y: Array) -> Result {
    with_type!(y.ty(), [F32: f32, F64: f64], T => {
        let (c, s, (indices, x), y) = (c.get::<T>(), s.get::<T>(), x.host::<T>(), y.typed::<T>());
        parallel::for_each(x.len(), 2, |k| {
            let (a, b) = (x.get(k), y.get(indices.get(k)));
            x.set(k, c * a + s * b);
            y.set(indices.get(k), c * b - s * a);
        })
    })
}
