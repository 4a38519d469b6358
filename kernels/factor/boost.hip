// The replacement of small pivots.
#pragma once
#include "prelude.hip"

// The tolerance is an f32 if `narrow`.
template <class T> struct Boost {
    i64 enabled, narrow;
    Scalar<f64> tolerance;
    Scalar<T> value;

    DEVICE T operator()(T pivot) const {
        if (!enabled) return pivot;
        f64 limit = narrow ? bit_cast<Scalar<f32>>(tolerance).get() : tolerance.get();
        return magnitude(pivot) <= limit ? value.get() : pivot;
    }
};
