// Division by one number many times, with what does not depend on the dividend done beforehand.
#pragma once
#include "prelude.hip"

// A product with the rounded inverse, corrected by its exact remainder, is the rounded quotient
// (Markstein). A zero divisor gives Inf or NaN.
template <class T> struct Divider {
    T divisor, inverse;

    static DEVICE Divider by(T divisor) { return {divisor, 1 / (divisor * scale(divisor))}; }

    DEVICE T operator()(T x) const {
        T up = scale(divisor), rough = (x *= up) * inverse;
        T quotient = mul_add(mul_add(-rough, divisor * up, x), inverse, rough);
        return quotient == quotient ? quotient : rough; // infinities leave no remainder
    }

    // With one rounding more.
    DEVICE T roughly(T x) const { return x * scale(divisor) * inverse; }

private:
    // The inverse of a subnormal number could overflow.
    static DEVICE T scale(T divisor) { return magnitude(divisor) < T(0x1p-120) ? T(0x1p60) : T(1); }
};

// Smith's method. One of the two weights is 1, and the other the ratio of the divisor's parts.
template <class R> struct Divider<Complex<R>> {
    Complex<R> weights;
    Divider<R> by_norm;

    static DEVICE Divider by(Complex<R> z) {
        bool flat = magnitude(z.re) >= magnitude(z.im);
        R large = flat ? z.re : z.im, small = flat ? z.im : z.re, ratio = small / large;
        return {{flat ? R(1) : ratio, flat ? ratio : R(1)}, Divider<R>::by(mul_add(small, ratio, large))};
    }

    DEVICE Complex<R> operator()(Complex<R> x) const {
        x *= conjugate(weights);
        return {by_norm(x.re), by_norm(x.im)};
    }

    DEVICE Complex<R> roughly(Complex<R> x) const {
        x *= conjugate(weights);
        return {by_norm.roughly(x.re), by_norm.roughly(x.im)};
    }
};
