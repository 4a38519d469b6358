//! What each vector instruction computes in one lane.
//!
//! Names lack `v_`, and `_clamp` marks that modifier. Where the hardware approximates, as in `rcp`
//! and `sqrt`, these round correctly. A division's quotient comes from its last step alone.

use super::lanewise::{Operation, Value, operation as op, widen};
use std::array;
use std::num::FpCategory;

pub fn find(name: &str) -> Option<Operation> {
    let (stem, suffix) = name.rsplit_once('_')?;
    let by_type = match suffix {
        "u32" => ordered::<u32>(stem),
        "i32" => ordered::<i32>(stem),
        "u64" => compare::<u64>(stem),
        "i64" => compare::<i64>(stem),
        "f32" => single(stem),
        "f64" => double(stem),
        _ => None,
    };
    by_type.or_else(|| integer(name)).or_else(|| bitwise(name)).or_else(|| conversion(name))
}

fn compare<T: Value + PartialOrd + 'static>(stem: &str) -> Option<Operation> {
    // A condition's place is the set of outcomes that it accepts: less, equal, greater, unordered.
    const CONDITIONS: [&str; 16] = [
        "f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq",
        "nlt", "t",
    ];
    let condition = match stem.strip_prefix("cmp_")? {
        "ne" => "lg",
        "tru" => "t",
        other => other,
    };
    let accepted = CONDITIONS.iter().position(|&known| known == condition)?;
    let [less, equal, greater, unordered] = array::from_fn(|k| accepted >> k & 1 == 1);
    op(move |a: T, b: T| {
        let (lt, eq, gt) = (a < b, a == b, a > b);
        lt & less | eq & equal | gt & greater | !(lt | eq | gt) & unordered
    })
}

/// The operations that choose among their operands.
fn choose<T: Value + 'static>(
    stem: &str,
    min: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
    max: impl Fn(T, T) -> T + Copy + Send + Sync + 'static,
) -> Option<Operation> {
    match stem {
        "min" => op(min),
        "max" => op(max),
        "min3" => op(move |a, b, c| min(min(a, b), c)),
        "max3" => op(move |a, b, c| max(max(a, b), c)),
        "med3" => op(move |a, b, c| max(min(a, b), min(max(a, b), c))),
        "minmax" => op(move |a, b, c| max(min(a, b), c)),
        "maxmin" => op(move |a, b, c| min(max(a, b), c)),
        _ => None,
    }
}

fn ordered<T: Value + Ord + 'static>(stem: &str) -> Option<Operation> {
    compare::<T>(stem).or_else(|| choose(stem, T::min, T::max))
}

/// a = fraction * 2^exponent, with the fraction's size in [1/2, 1) if a is finite and not zero.
fn split(a: f64) -> (f64, i32) {
    match a.classify() {
        FpCategory::Normal => {
            let exponent = (a.to_bits() >> 52 & 0x7ff) as i32 - 1022;
            (f64::from_bits(a.to_bits() & !(0x7ff << 52) | 1022 << 52), exponent)
        }
        FpCategory::Subnormal => {
            let (fraction, exponent) = split(a * 2f64.powi(64));
            (fraction, exponent - 64)
        }
        _ => (a, 0),
    }
}

unsafe extern "C" {
    safe fn ldexp(a: f64, exponent: i32) -> f64;
}

macro_rules! floats {
    ($name:ident, $t:ident) => {
        fn $name(stem: &str) -> Option<Operation> {
            // A number beats a NaN, and -0 is less than +0.
            let min = |a: $t, b: $t| {
                if a == b { $t::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }
            };
            let max = |a: $t, b: $t| {
                if a == b { $t::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) }
            };
            match stem {
                "add" => op(|a: $t, b: $t| a + b),
                "sub" => op(|a: $t, b: $t| a - b),
                "mul" => op(|a: $t, b: $t| a * b),
                "fma" | "fmac" | "fmaak" | "fmamk" | "div_fmas" => op($t::mul_add),
                "div_scale" => op(|a: $t, _: $t, _: $t| (a, false)),
                "div_fixup" => op(|_: $t, divisor: $t, dividend: $t| dividend / divisor),
                "rcp" | "rcp_iflag" => op($t::recip),
                "sqrt" => op($t::sqrt),
                "rsq" => op(|a: $t| f64::from(a).sqrt().recip() as $t),
                "exp" => op($t::exp2),
                "log" => op($t::log2),
                "trunc" => op($t::trunc),
                "floor" => op($t::floor),
                "ceil" => op($t::ceil),
                "rndne" => op($t::round_ties_even),
                "ldexp" => op(|a: $t, exponent: i32| ldexp(a.into(), exponent) as $t),
                "frexp_mant" => op(|a: $t| split(a.into()).0 as $t),
                "frexp_exp_i32" => op(|a: $t| split(a.into()).1),
                "cvt_i32" => op(|a: $t| a as i32),
                "cvt_u32" => op(|a: $t| a as u32),
                "cmp_class" => op(|a: $t, classes: u32| {
                    // Two kinds of NaN, and then the numbers from -infinity to +infinity.
                    let size = match a.classify() {
                        FpCategory::Nan => {
                            return classes >> (a.to_bits() >> ($t::MANTISSA_DIGITS - 2) & 1) & 1
                                == 1;
                        }
                        FpCategory::Zero => 0,
                        FpCategory::Subnormal => 1,
                        FpCategory::Normal => 2,
                        FpCategory::Infinite => 3,
                    };
                    classes >> (if a.is_sign_negative() { 5 - size } else { 6 + size }) & 1 == 1
                }),
                _ => compare::<$t>(stem).or_else(|| choose(stem, min, max)),
            }
        }
    };
}
floats!(single, f32);
floats!(double, f64);

fn conversion(name: &str) -> Option<Operation> {
    let byte = |k: u32| op(move |a: u32| f32::from((a >> (8 * k)) as u8));
    match name {
        // The conversions to and from f16 are this one, with a narrow operand.
        "cvt_f32_f32" => op(|a: f32| a),
        "cvt_f32_f64" => op(|a: f64| a as f32),
        "cvt_f32_i32" => op(|a: i32| a as f32),
        "cvt_f32_u32" => op(|a: u32| a as f32),
        "cvt_f64_f32" => op(|a: f32| f64::from(a)),
        "cvt_f64_i32" => op(|a: i32| f64::from(a)),
        "cvt_f64_u32" => op(|a: u32| f64::from(a)),
        "cvt_f32_ubyte0" => byte(0),
        "cvt_f32_ubyte1" => byte(1),
        "cvt_f32_ubyte2" => byte(2),
        "cvt_f32_ubyte3" => byte(3),
        "cvt_pk_u16_u32" => op(|a: u32, b: u32| a.min(0xffff) | b.min(0xffff) << 16),
        "pack_b32_f16" => op(|a: u32, b: u32| a & 0xffff | b << 16),
        "dot2_f32_f16" | "dot2c_f32_f16" | "dot2acc_f32_f16" => op(|a: u32, b: u32, c: f32| {
            widen(a >> 16).mul_add(widen(b >> 16), widen(a).mul_add(widen(b), c))
        }),
        _ => None,
    }
}

fn integer(name: &str) -> Option<Operation> {
    let u24 = |a: u32| u64::from(a & 0xff_ffff);
    let i24 = |a: i32| i64::from(a << 8 >> 8);
    let dot4 = |signed: bool| {
        let byte = move |a: u32| if signed { i32::from(a as i8) } else { i32::from(a as u8) };
        op(move |a: u32, b: u32, c: i32| {
            c.wrapping_add([0, 8, 16, 24].map(|k| byte(a >> k) * byte(b >> k)).iter().sum())
        })
    };
    match name {
        "add_u32" | "add_i32" => op(u32::wrapping_add),
        "sub_u32" | "sub_i32" => op(u32::wrapping_sub),
        "add_u32_clamp" => op(u32::saturating_add),
        "sub_u32_clamp" => op(u32::saturating_sub),
        "add_i32_clamp" => op(i32::saturating_add),
        "sub_i32_clamp" => op(i32::saturating_sub),
        "add_u16_clamp" => op(|a: u32, b: u32| u32::from((a as u16).saturating_add(b as u16))),
        "sub_u16_clamp" => op(|a: u32, b: u32| u32::from((a as u16).saturating_sub(b as u16))),
        "add_i16_clamp" => op(|a: i32, b: i32| i32::from((a as i16).saturating_add(b as i16))),
        "sub_i16_clamp" => op(|a: i32, b: i32| i32::from((a as i16).saturating_sub(b as i16))),
        "add_co_u32" => op(|a: u32, b: u32| (a.wrapping_add(b), a > !b)),
        "sub_co_u32" => op(|a: u32, b: u32| (a.wrapping_sub(b), a < b)),
        "addc_co_u32" | "add_co_ci_u32" => op(|a: u32, b: u32, carry: bool| {
            (a.wrapping_add(b).wrapping_add(carry.into()), (a > !b) | (a == !b) & carry)
        }),
        "subb_co_u32" | "sub_co_ci_u32" => op(|a: u32, b: u32, borrow: bool| {
            (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | (a == b) & borrow)
        }),
        "add3_u32" => op(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => op(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "sad_u32" => op(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        "add_lshl_u32" => op(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_shl(c)),
        "lshl_add_u32" => op(|a: u32, b: u32, c: u32| a.wrapping_shl(b).wrapping_add(c)),
        "lshl_add_u64" => op(|a: u64, b: u32, c: u64| (a << (b & 7)).wrapping_add(c)),
        "mul_lo_u32" => op(u32::wrapping_mul),
        "mul_hi_u32" => op(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "mul_hi_i32" => op(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "mul_u32_u24" => op(move |a, b| (u24(a) * u24(b)) as u32),
        "mul_i32_i24" => op(move |a, b| (i24(a) * i24(b)) as i32),
        "mul_hi_u32_u24" => op(move |a, b| ((u24(a) * u24(b)) >> 32) as u32),
        "mul_hi_i32_i24" => op(move |a, b| ((i24(a) * i24(b)) >> 32) as i32),
        "mad_u32_u24" => op(move |a, b, c: u32| c.wrapping_add((u24(a) * u24(b)) as u32)),
        "mad_i32_i24" => op(move |a, b, c: i32| c.wrapping_add((i24(a) * i24(b)) as i32)),
        "mad_u16" | "mad_i16" | "mad_legacy_u16" | "mad_legacy_i16" => {
            op(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c))
        }
        "mad_u32_u16" => op(|a: u32, b: u32, c: u32| c.wrapping_add((a & 0xffff) * (b & 0xffff))),
        "mad_i32_i16" => {
            op(|a: i32, b: i32, c: i32| c.wrapping_add((a << 16 >> 16) * (b << 16 >> 16)))
        }
        "mad_u64_u32" => op(|a: u32, b: u32, c: u64| {
            let product = u64::from(a) * u64::from(b);
            (product.wrapping_add(c), product > !c)
        }),
        "mad_i64_i32" => op(|a: i32, b: i32, c: i64| {
            let sum = i128::from(i64::from(a) * i64::from(b)) + i128::from(c);
            (sum as i64, sum < 0)
        }),
        "dot4_i32_i8" | "dot4c_i32_i8" => dot4(true),
        "dot4_u32_u8" => dot4(false),
        _ => None,
    }
}

fn bitwise(name: &str) -> Option<Operation> {
    let ones = |width: u32| (1 << (width & 31)) - 1_u32;
    let join = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
    let count = |zeros: u32| if zeros == 32 { u32::MAX } else { zeros };
    match name {
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => op(|a: u32| a),
        "mov_b64" => op(|a: u64| a),
        "cndmask_b32" => op(|a: u32, b: u32, second: bool| if second { b } else { a }),
        "not_b32" => op(|a: u32| !a),
        "and_b32" => op(|a: u32, b: u32| a & b),
        "or_b32" => op(|a: u32, b: u32| a | b),
        "xor_b32" => op(|a: u32, b: u32| a ^ b),
        "xnor_b32" => op(|a: u32, b: u32| !(a ^ b)),
        "or3_b32" => op(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => op(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => op(|a: u32, b: u32, c: u32| a & b | c),
        "lshl_or_b32" => op(|a: u32, b: u32, c: u32| a.wrapping_shl(b) | c),
        "lshlrev_b16" => op(|by: u32, a: u32| a << (by & 15)),
        "lshrrev_b16" => op(|by: u32, a: u32| (a & 0xffff) >> (by & 15)),
        "ashrrev_i16" => op(|by: u32, a: i32| a << 16 >> 16 >> (by & 15)),
        "lshlrev_b32" => op(|by: u32, a: u32| a.wrapping_shl(by)),
        "lshrrev_b32" => op(|by: u32, a: u32| a.wrapping_shr(by)),
        "ashrrev_i32" => op(|by: u32, a: i32| a.wrapping_shr(by)),
        "lshlrev_b64" => op(|by: u32, a: u64| a.wrapping_shl(by)),
        "lshrrev_b64" => op(|by: u32, a: u64| a.wrapping_shr(by)),
        "ashrrev_i64" => op(|by: u32, a: i64| a.wrapping_shr(by)),
        "alignbit_b32" => op(move |a, b, by: u32| (join(a, b) >> (by & 31)) as u32),
        "alignbyte_b32" => op(move |a, b, by: u32| (join(a, b) >> (8 * (by & 3))) as u32),
        "bfe_u32" => op(move |a: u32, at: u32, width| a.wrapping_shr(at) & ones(width)),
        "bfe_i32" => op(|a: i32, at: u32, width: u32| match 32 - (width & 31) {
            32 => 0,
            rest => a.wrapping_shr(at) << rest >> rest,
        }),
        "bfi_b32" => op(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "bfm_b32" => op(move |width, at: u32| ones(width).wrapping_shl(at)),
        "bfrev_b32" => op(u32::reverse_bits),
        "bcnt_u32_b32" => op(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "ffbh_u32" | "clz_i32_u32" => op(move |a: u32| count(a.leading_zeros())),
        "ffbh_i32" | "cls_i32" => op(move |a: i32| count((a ^ a >> 31).leading_zeros())),
        "ffbl_b32" | "ctz_i32_b32" => op(move |a: u32| count(a.trailing_zeros())),
        "perm_b32" => op(move |a, b, selectors: u32| {
            let bytes = join(a, b).to_le_bytes();
            u32::from_le_bytes(selectors.to_le_bytes().map(|selector| {
                match usize::from(selector) {
                    k @ 0..8 => bytes[k],
                    k @ 8..12 => (bytes[2 * k - 15] as i8 >> 7) as u8,
                    12 => 0,
                    _ => 0xff,
                }
            }))
        }),
        _ => None,
    }
}
