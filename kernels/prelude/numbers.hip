// Number types, and arithmetic that rounds as the CPU engine's does (engine/number.rs).
#pragma once

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

DEVICE f32 mul_add(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
DEVICE f64 mul_add(f64 a, f64 b, f64 c) { return fma(a, b, c); }
DEVICE i32 mul_add(i32 a, i32 b, i32 c) { return i32(u32(a) * u32(b) + u32(c)); }
DEVICE i64 mul_add(i64 a, i64 b, i64 c) { return i64(u64(a) * u64(b) + u64(c)); }
DEVICE f32 magnitude(f32 a) { return fabsf(a); }
DEVICE f64 magnitude(f64 a) { return fabs(a); }
DEVICE f32 square_root(f32 a) { return sqrtf(a); }
DEVICE f64 square_root(f64 a) { return sqrt(a); }

template <class T> DEVICE T smaller(T a, T b) { return b < a ? b : a; }
template <class T> DEVICE T larger(T a, T b) { return a < b ? b : a; }
template <class T> DEVICE T conjugate(T a) { return a; }
template <class T> DEVICE T real_part(T a) { return a; }
template <class T> DEVICE T imaginary_part(T) { return T(0); }

DEVICE i64 ceil_div(i64 a, i64 b) { return (a + b - 1) / b; }

// Aligned only to R, as C's complex types are.
template <class R> struct Complex {
    R re, im;

    Complex() = default;
    DEVICE Complex(R re, R im = 0) : re(re), im(im) {}
    template <class S> DEVICE explicit Complex(Complex<S> z) : re(R(z.re)), im(R(z.im)) {}

    DEVICE Complex operator-() const { return {-re, -im}; }
    DEVICE Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
    DEVICE Complex operator-(Complex z) const { return {re - z.re, im - z.im}; }
    DEVICE Complex operator*(Complex z) const {
        return {mul_add(re, z.re, -im * z.im), mul_add(im, z.re, re * z.im)};
    }
    // Smith's method: |z|^2 would overflow or vanish long before the quotient does.
    DEVICE Complex operator/(Complex z) const {
        if (magnitude(z.re) >= magnitude(z.im)) {
            R ratio = z.im / z.re, scale = mul_add(z.im, ratio, z.re);
            return {mul_add(im, ratio, re) / scale, mul_add(-re, ratio, im) / scale};
        }
        R ratio = z.re / z.im, scale = mul_add(z.re, ratio, z.im);
        return {mul_add(re, ratio, im) / scale, mul_add(im, ratio, -re) / scale};
    }
    DEVICE Complex& operator+=(Complex z) { return *this = *this + z; }
    DEVICE Complex& operator-=(Complex z) { return *this = *this - z; }
    DEVICE Complex& operator*=(Complex z) { return *this = *this * z; }
    DEVICE bool operator==(Complex z) const { return re == z.re && im == z.im; }
    DEVICE bool operator!=(Complex z) const { return !(*this == z); }
};

using c32 = Complex<f32>;
using c64 = Complex<f64>;

template <class R> DEVICE Complex<R> conjugate(Complex<R> z) { return {z.re, -z.im}; }
template <class R> DEVICE R real_part(Complex<R> z) { return z.re; }
template <class R> DEVICE R imaginary_part(Complex<R> z) { return z.im; }

template <class R> DEVICE Complex<R> mul_add(Complex<R> a, Complex<R> b, Complex<R> c) {
    return {mul_add(-a.im, b.im, mul_add(a.re, b.re, c.re)),
            mul_add(a.re, b.im, mul_add(a.im, b.re, c.im))};
}

template <class R> DEVICE R magnitude(Complex<R> z) {
    R a = magnitude(z.re), b = magnitude(z.im);
    R large = larger(a, b), small = smaller(a, b);
    if (a == 0 || b == 0 || a != a || b != b) return a + b;
    R ratio = small == large ? R(1) : small / large;
    return large * square_root(mul_add(ratio, ratio, R(1)));
}

template <class T> DEVICE T conjugate_if(bool wanted, T a) { return wanted ? conjugate(a) : a; }

// alpha * product + beta * y, where y is not read if beta is zero: it may hold NaN.
template <class T> DEVICE T blend(T alpha, T product, T beta, const T* y) {
    return beta == T(0) ? alpha * product : mul_add(beta, *y, alpha * product);
}

template <class T> struct RealOf {
    using Type = T;
};
template <class R> struct RealOf<Complex<R>> {
    using Type = R;
};
template <class T> using Real = typename RealOf<T>::Type;

template <class To, class From> DEVICE To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From), "a cast between sizes");
    To to;
#if ON_NVIDIA
    memcpy(&to, &from, sizeof(To));
#else
    __builtin_memcpy(&to, &from, sizeof(To));
#endif
    return to;
}

// What a kernel stores for a result that does not exist.
template <class T> DEVICE T not_a_number() { return T(bit_cast<f32>(0x7fc00000)); }
