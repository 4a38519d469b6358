// Division by a pivot, with the slow part done before the dividend is known.
#pragma once
#include "prelude.hip"

// A zero pivot gives Inf or NaN. With `unit` the pivot is not looked at.
template <class T> struct Divisor {
    using R = Real<T>;
    // Beyond this, or below its inverse, 1 / pivot could overflow or lose digits.
    static constexpr R LIMIT = R(sizeof(R) == 4 ? 0x1p100 : 0x1p900);

    T factor; // the inverse of an ordinary pivot, and else the pivot
    bool unit, ordinary;

    static DEVICE bool is_ordinary(T z) { return (size(z) >= 1 / LIMIT) & (size(z) <= LIMIT); }

    DEVICE Divisor(bool unit, T pivot)
        : unit(unit), ordinary(!unit && is_ordinary(pivot)) {
        T inverse = T(1) / (ordinary ? pivot : T(1));
        factor = ordinary ? inverse : pivot;
    }

    DEVICE bool is_zero() const { return !unit && factor == T(0); }

    DEVICE T operator()(T sum) const {
        if (!ordinary && !unit) return quotient(sum, factor);
        return unit ? sum : sum * factor;
    }

private:
    static DEVICE R size(T z) { return magnitude(real_part(z)) + magnitude(imaginary_part(z)); }

    static DEVICE R quotient(R a, R b) { return a / b; }
    // The steps of a complex division must stay in range too.
    static DEVICE Complex<R> quotient(Complex<R> a, Complex<R> b) {
        R scale = size(b) < 1 ? R(0x1p64) : R(0x1p-64);
        return Complex<R>(a.re * scale, a.im * scale) / Complex<R>(b.re * scale, b.im * scale);
    }
};
