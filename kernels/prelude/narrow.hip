// The 16-bit floats. They are only stored: a kernel widens them to f32, and rounds once at the end.
#pragma once

struct f16 {
    u16 bits;

    f16() = default;
#if ON_NVIDIA
    DEVICE explicit f16(f32 value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
    DEVICE operator f32() const {
        f32 value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
#else
    DEVICE explicit f16(f32 value) : bits(bit_cast<u16>(_Float16(value))) {}
    DEVICE operator f32() const { return f32(bit_cast<_Float16>(bits)); }
#endif
};

// The upper half of an f32.
struct bf16 {
    u16 bits;

    bf16() = default;
    DEVICE explicit bf16(f32 value) {
        u32 wide = bit_cast<u32>(value);
        // To nearest, and ties to even; a NaN must not round to infinity.
        bits = u16(value != value ? wide >> 16 | 0x40 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16);
    }
    DEVICE operator f32() const { return bit_cast<f32>(u32(bits) << 16); }
};

template <class R> struct NarrowComplex {
    R re, im;

    NarrowComplex() = default;
    DEVICE explicit NarrowComplex(c32 z) : re(z.re), im(z.im) {}
    DEVICE operator c32() const { return {f32(re), f32(im)}; }
};

using c16 = NarrowComplex<f16>;
using cb16 = NarrowComplex<bf16>;
