//! C++ expressions against the same in Rust, on awkward numbers. Each runs once with a case for each
//! lane, and once with a case for each wave, which the compiler gives to the scalar unit.

use crate::harness::*;
use std::fmt::{Debug, Write};

const INTEGERS: [u64; 10] = [
    0,
    1,
    13,
    0x8081,
    0x7fff_ffff,
    0x8000_0000,
    0x1_00ff_7f21,
    1 << 63,
    0x9e37_79b9_7f4a_7c15,
    u64::MAX,
];
const FLOATS: [f64; 10] =
    [0.0, -0.0, 1.0, -2.5, 0.1, 3e-41, 65519.0, -7e8, f64::INFINITY, f64::NAN];

type Case<T> = (&'static str, fn(T, T, T) -> T);

/// `check!(u32, "unsigned", values; |a, b, c| "a + b" => a + b; ...)`.
macro_rules! check {
    ($type:ty, $c:literal, $values:expr; |$x:ident, $y:ident, $z:ident| $($text:literal => $rust:expr;)+) => {{
        #[allow(unused_variables, clippy::unnecessary_cast)]
        let cases: &[Case<$type>] = &[$(($text, |$x, $y, $z| $rust as $type)),+];
        compare($c, &$values.map(|value| value as $type), cases)
    }};
}

fn compare<T: Copy + Debug + Default>(c_type: &str, values: &[T], cases: &[Case<T>]) {
    let n = values.len();
    let inputs: Vec<_> =
        (0..n * n * n).map(|k| [k % n, k / n % n, k / n / n].map(|k| values[k])).collect();
    for (index, blocks, threads) in
        [("threadIdx.x", 1, inputs.len()), ("blockIdx.x", inputs.len(), 1)]
    {
        let mut source = format!(
            "using T = {c_type}; using I = int; using L = long long; using H = _Float16;
             template <class E> using Two = E __attribute__((ext_vector_type(2)));
             template <class To, class From> __device__ To as(From x) {{ return __builtin_bit_cast(To, x); }}
             __global__ void k(const T* __restrict__ in, T* __restrict__ out) {{
                 in += 3 * {index}, out += {} * {index};
                 T a = in[0], b = in[1], c = in[2];",
            cases.len()
        );
        cases.iter().for_each(|(text, _)| write!(source, "*out++ = {text};").unwrap());
        let out = allocate(size_of::<T>() * inputs.len() * cases.len());
        Kernel::new(&(source + "}")).run(blocks, threads, &[upload(&inputs), out]);

        let results = download::<T>(out, inputs.len() * cases.len());
        for (&[a, b, c], results) in inputs.iter().zip(results.chunks(cases.len())) {
            for ((text, function), result) in cases.iter().zip(results) {
                // As text, -0 differs from 0 and all NaNs are equal.
                let (got, expected) = (format!("{result:?}"), format!("{:?}", function(a, b, c)));
                assert_eq!(got, expected, "{text} of {a:?}, {b:?}, {c:?} by {index}");
            }
        }
    }
}

fn halves(a: u32, b: u32, function: fn(u16, u16) -> u16) -> u32 {
    u32::from(function(a as u16, b as u16))
        | u32::from(function((a >> 16) as u16, (b >> 16) as u16)) << 16
}

/// Rounds to the nearest f16.
fn half(a: f32) -> f32 {
    let unit = 2f32.powi((((a.to_bits() >> 23 & 255) as i32 - 127).clamp(-14, 15)) - 10);
    if a.abs() >= 65520.0 { a * f32::INFINITY } else { (a / unit).round_ties_even() * unit }
}

cases! {
    words {
        check!(u32, "unsigned", INTEGERS; |a, b, c|
            "a + b + c" => a.wrapping_add(b).wrapping_add(c);
            "a * b - c" => a.wrapping_mul(b).wrapping_sub(c);
            "a / (b | 1)" => a / (b | 1);
            "I(a) % I(b >> 1 | 1)" => a as i32 % (b >> 1 | 1) as i32;
            "__mulhi(a, b)" => (i64::from(a as i32) * i64::from(b as i32)) >> 32;
            "(a >> 8) * (b >> 8) + c" => (a >> 8).wrapping_mul(b >> 8).wrapping_add(c);
            "(I(a) >> 17) * (I(b) >> 16)" => (a as i32 >> 17) * (b as i32 >> 16);
            "(a << 3) + c" => (a << 3).wrapping_add(c);
            "a << (b & 31) | c" => a << (b & 31) | c;
            "I(a) >> (b & 31)" => a as i32 >> (b & 31);
            "a >> 5 & 127" => a >> 5 & 127;
            "I(a << 4) >> 20" => (a << 4) as i32 >> 20;
            "(a & b) | (~a & c)" => a & b | !a & c;
            "~(a ^ b) ^ (c | ~a)" => !(a ^ b) ^ (c | !a);
            "__builtin_rotateright32(a, b)" => a.rotate_right(b);
            "__builtin_bswap32(a)" => a.swap_bytes();
            "__builtin_bitreverse32(a)" => a.reverse_bits();
            "__popc(a) + b" => a.count_ones().wrapping_add(b);
            "__clz(a)" => a.leading_zeros();
            "__ffs(a)" => if a == 0 { 0 } else { a.trailing_zeros() + 1 };
            "min(min(I(a), I(b)), I(c))" => (a as i32).min(b as i32).min(c as i32);
            "max(min(a, b), c)" => a.min(b).max(c);
            "min(max(I(a), -5), 20)" => (a as i32).clamp(-5, 20);
            "a > b ? a - b : 0" => a.saturating_sub(b);
            "I(a) < I(b) ? c : a <= c ? 7 : b != 300" => if (a as i32) < b as i32 { c } else if a <= c { 7 } else { (b != 300).into() };
            "I(a) >= -300 && b > 0x8000" => a as i32 >= -300 && b > 0x8000;
            "(a >> 24) + (signed char)(b >> 8)" => (a >> 24).wrapping_add((b >> 8) as i8 as u32);
            "(unsigned short)(short(a) * (unsigned char)b + short(c))" => (a as u16).wrapping_mul((b as u8).into()).wrapping_add(c as u16);
            "short(a) < short(b >> 16)" => (a as i16) < (b >> 16) as i16;
            "(unsigned short)a > (unsigned short)c" => a as u16 > c as u16;
            "as<T>(Two<short>{short(a), short(b)})" => a & 0xffff | b << 16;
            "as<T>(Two<short>{short(a >> 16), short(c >> 16)})" => a >> 16 | c & 0xffff_0000;
            "as<T>(as<Two<short>>(a) - as<Two<short>>(b).yx)" => halves(a, b.rotate_left(16), u16::wrapping_sub);
            "as<T>(as<Two<short>>(a) >> (as<Two<short>>(b) & 15))" => halves(a, b, |a, b| (a as i16 >> (b & 15)) as u16);
            "as<T>(__builtin_elementwise_max(as<Two<unsigned short>>(a), as<Two<unsigned short>>(b)))" => halves(a, b, u16::max);
        );
    }

    pairs_of_words {
        check!(u64, "unsigned long long", INTEGERS; |a, b, c|
            "a + b - c" => a.wrapping_add(b).wrapping_sub(c);
            "a * b + c" => a.wrapping_mul(b).wrapping_add(c);
            "L(I(a)) * I(b) + c" => c.wrapping_add_signed(i64::from(a as i32) * i64::from(b as i32));
            "a / (b | 1)" => a / (b | 1);
            "L(a) % L(b >> 1 | 1)" => a as i64 % (b >> 1 | 1) as i64;
            "__umul64hi(a, b)" => (u128::from(a) * u128::from(b)) >> 64;
            "a * 8 + b" => (a << 3).wrapping_add(b);
            "a << (b & 63) ^ c >> (b & 63)" => a << (b & 63) ^ c >> (b & 63);
            "L(a) >> (b & 63)" => a as i64 >> (b & 63);
            "a & 0xfffffff0 | b & -256" => a & 0xffff_fff0 | b & !255;
            "__popcll(a) + 100 * __clzll(b)" => a.count_ones() + 100 * b.leading_zeros();
            "L(a) < L(b) ? c : a >= c ? 0x80000000ll : -7" => if (a as i64) < b as i64 { c } else if a >= c { 1 << 31 } else { !6 };
            "as<T>(double(L(a)))" => (a as i64 as f64).to_bits();
            "as<unsigned>(float(a))" => (a as f32).to_bits();
        );
    }

    single_precision {
        check!(f32, "float", FLOATS; |a, b, c|
            "a - b" => a - b;
            "-fabsf(a) * c" => -a.abs() * c;
            "fmaf(a, -b, c)" => a.mul_add(-b, c);
            "fmaf(a, 123.5f, b)" => a.mul_add(123.5, b);
            "a / b" => a / b;
            "sqrtf(a)" => a.sqrt();
            "fminf(a, 2) + fmaxf(b, 0.5f)" => a.min(2.0) + b.max(0.5);
            "floorf(a)" => a.floor();
            "rintf(a)" => a.round_ties_even();
            "a < b ? c : !(a <= c) ? 2 : b != c" => if a < b { c } else if a > c || a.is_nan() || c.is_nan() { 2.0 } else { u8::from(b != c).into() };
            "__builtin_isnormal(a) + 2 * __builtin_isinf(b)" => u8::from(a.is_normal()) + 2 * u8::from(b.is_infinite());
            "fabsf(a) < 1e9f ? I(a) : 5" => if a.abs() < 1e9 { a as i32 } else { 5 };
            "H(a)" => half(a);
            "fmaf(H(b), H(c), a)" => half(b).mul_add(half(c), a);
            "H(a) * H(c)" => half(half(a) * half(c));
            "({ Two<T> p = Two<T>{a, b} * Two<T>{c, a}; p = -p.yx * p; p.x < 0 ? p.y : 1; })" => Some(-(b * a) * (a * c)).filter(|p| *p < 0.0).unwrap_or(1.0);
        );
    }

    double_precision {
        check!(f64, "double", FLOATS; |a, b, c|
            "a - fabs(b)" => a - b.abs();
            "a * 3" => a * 3.0;
            "fma(a, b, -c)" => a.mul_add(b, -c);
            "a / b" => a / b;
            "sqrt(a)" => a.sqrt();
            "fmax(a, 0.25)" => a.max(0.25);
            "trunc(a)" => a.trunc();
            "float(c)" => c as f32;
            "ldexp(a, -1000)" => a * 2f64.powi(-1000);
            "a >= b ? c : a == c" => if a >= b { c } else { u8::from(a == c).into() };
            "fabs(a) < 1e9 ? L(a) : 5" => if a.abs() < 1e9 { a as i64 } else { 5 };
        );
    }
}
