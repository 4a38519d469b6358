//! Scalar arithmetic. Operands are extended as their type says, so each operation is written once.

use super::syntax::{Line, Place, type_of};
use super::{Decoded, step};
use crate::machine::wave::{EXEC, Wave};

/// A scalar operand, or one lane's view of a vector register.
#[derive(Clone, Copy)]
pub enum Source {
    Scalar(usize, bool),
    Vector(usize, bool),
    Constant(u64),
    Scc,
}

impl Source {
    /// A register has its own width; a constant has 64 bits if `wide`.
    pub fn new(place: Place, wide: bool) -> Option<Source> {
        Some(match place {
            Place::Scalar(first, count) => Source::Scalar(first, count == 2),
            Place::Vector(first, count) => Source::Vector(first, count == 2),
            Place::Scc => Source::Scc,
            _ => Source::Constant(place.constant(wide)?),
        })
    }

    #[inline(always)]
    pub fn read(self, wave: &Wave, lane: usize) -> u64 {
        match self {
            Source::Scalar(register, wide) => wave.scalar(register, wide),
            Source::Vector(register, wide) => wave.vector(register, wide, lane),
            Source::Constant(bits) => bits,
            Source::Scc => wave.scc.into(),
        }
    }
}

#[derive(Clone, Copy)]
struct Inputs {
    a: i128,
    b: i128,
    /// What the destination holds.
    old: i128,
    scc: bool,
    /// The width of the operands' type.
    bits: u32,
}

impl Inputs {
    fn shift(self) -> u32 {
        self.b as u32 & (self.bits - 1)
    }

    fn bit(self) -> i128 {
        1 << (self.a as u32 & (self.bits - 1))
    }

    /// Counts from the top to the first bit that differs from the sign; -1 if none does.
    fn leading(self) -> i128 {
        let differing = self.a ^ self.a >> 127;
        if differing == 0 { -1 } else { (differing.leading_zeros() + self.bits - 128).into() }
    }
}

/// What SCC says afterwards.
#[derive(Clone, Copy)]
enum Scc {
    Kept,
    NonZero,
    /// The exact result does not fit the type: a carry, a borrow or an overflow.
    Overflow,
    /// The result is not the second operand.
    First,
}

/// The low `width` bits, extended.
fn extend(value: i128, width: u32, signed: bool) -> i128 {
    match width {
        0 => 0,
        _ if signed => value << (128 - width) >> (128 - width),
        _ => value & ((1 << width) - 1),
    }
}

type Function = fn(Inputs) -> i128;

fn operation(stem: &str, signed: bool) -> Option<(Function, Scc)> {
    use Scc::*;
    fn field(x: Inputs, signed: bool) -> i128 {
        extend(x.a >> x.shift(), x.b as u32 >> 16 & 127, signed)
    }
    Some(match stem {
        "mov" | "movk" | "sext" => (|x| x.a, Kept),
        "cmov" | "cmovk" => (|x| if x.scc { x.a } else { x.old }, Kept),
        "cselect" => (|x| if x.scc { x.a } else { x.b }, Kept),
        "add" | "addk" => (|x| x.a + x.b, Overflow),
        "sub" => (|x| x.a - x.b, Overflow),
        "addc" => (|x| x.a + x.b + i128::from(x.scc), Overflow),
        "subb" => (|x| x.a - x.b - i128::from(x.scc), Overflow),
        "lshl1_add" => (|x| 2 * x.a + x.b, Overflow),
        "lshl2_add" => (|x| 4 * x.a + x.b, Overflow),
        "lshl3_add" => (|x| 8 * x.a + x.b, Overflow),
        "lshl4_add" => (|x| 16 * x.a + x.b, Overflow),
        "mul" | "mulk" => (|x| x.a * x.b, Kept),
        "mul_hi" => (|x| (x.a * x.b) >> 32, Kept),
        "min" => (|x| x.a.min(x.b), First),
        "max" => (|x| x.a.max(x.b), First),
        "abs" => (|x| x.a.abs(), NonZero),
        "absdiff" => (|x| extend(x.a - x.b, 32, true).abs(), NonZero),
        "not" => (|x| !x.a, NonZero),
        "and" => (|x| x.a & x.b, NonZero),
        "or" => (|x| x.a | x.b, NonZero),
        "xor" => (|x| x.a ^ x.b, NonZero),
        "nand" => (|x| !(x.a & x.b), NonZero),
        "nor" => (|x| !(x.a | x.b), NonZero),
        "xnor" => (|x| !(x.a ^ x.b), NonZero),
        "andn1" | "and_not0" => (|x| !x.a & x.b, NonZero),
        "andn2" | "and_not1" => (|x| x.a & !x.b, NonZero),
        "orn1" | "or_not0" => (|x| !x.a | x.b, NonZero),
        "orn2" | "or_not1" => (|x| x.a | !x.b, NonZero),
        "lshl" => (|x| x.a << x.shift(), NonZero),
        "lshr" | "ashr" => (|x| x.a >> x.shift(), NonZero),
        "bfe" if signed => (|x| field(x, true), NonZero),
        "bfe" => (|x| field(x, false), NonZero),
        "bfm" => (|x| (x.bit() - 1) << x.shift(), Kept),
        "bitset0" => (|x| x.old & !x.bit(), Kept),
        "bitset1" => (|x| x.old | x.bit(), Kept),
        "brev" => (|x| x.a.reverse_bits() >> (128 - x.bits), Kept),
        "bcnt0" => (|x| (x.bits - x.a.count_ones()).into(), NonZero),
        "bcnt1" => (|x| x.a.count_ones().into(), NonZero),
        "ff1" | "ctz" => (|x| if x.a == 0 { -1 } else { x.a.trailing_zeros().into() }, Kept),
        "flbit" | "clz" | "cls" => (Inputs::leading, Kept),
        "pack_ll" => (|x| x.a & 0xffff | x.b << 16, Kept),
        "pack_lh" => (|x| x.a & 0xffff | x.b >> 16 << 16, Kept),
        "pack_hl" => (|x| x.a >> 16 | x.b << 16, Kept),
        "pack_hh" => (|x| x.a >> 16 | x.b >> 16 << 16, Kept),
        _ => return None,
    })
}

/// The operations whose only result is SCC.
fn comparison(stem: &str) -> Option<Function> {
    Some(match stem.trim_start_matches("cmpk_").trim_start_matches("cmp_") {
        "eq" => |x| (x.a == x.b).into(),
        "lg" => |x| (x.a != x.b).into(),
        "lt" => |x| (x.a < x.b).into(),
        "le" => |x| (x.a <= x.b).into(),
        "gt" => |x| (x.a > x.b).into(),
        "ge" => |x| (x.a >= x.b).into(),
        "bitcmp0" => |x| !x.a >> x.shift() & 1,
        "bitcmp1" => |x| x.a >> x.shift() & 1,
        _ => return None,
    })
}

pub fn decode(line: &mut Line) -> Decoded {
    let words: Vec<_> = line.name.strip_prefix("s_")?.split('_').collect();
    let (stem, types) = words.split_at(words.iter().position(|word| type_of(word).is_some())?);
    let (letter, bits) = type_of(types[if stem[0] == "pack" { 0 } else { types.len() - 1 }])?;
    let (name, signed) = (stem.join("_"), letter == 'i');
    let name = name.trim_end_matches("_saveexec");
    let saves_exec = stem.last() == Some(&"saveexec");

    let mut places = line.places().filter(|places| places.iter().all(|p| p.vector().is_none()))?;
    let (function, scc) = match comparison(name) {
        Some(function) => {
            places.insert(0, Place::Nothing);
            (function, Scc::NonZero)
        }
        None => operation(name, signed).filter(|_| letter != 'f')?,
    };
    if matches!(stem[0], "movk" | "cmovk" | "addk" | "mulk" | "cmpk") {
        let constant = places.last_mut()?;
        *constant = Place::Integer(extend(constant.constant(false)?.into(), 16, signed) as i64);
    }
    let (to, a, b) = match places[..] {
        [to, a] if saves_exec => (to, a, Place::Scalar(EXEC, bits as usize / 32)),
        [to, a] if matches!(name, "addk" | "mulk") => (to, to, a),
        [to, a] => (to, a, Place::Nothing),
        [to, a, b] => (to, a, b),
        _ => return None,
    };
    let ((to, wide), a, b) =
        (to.scalar()?, Source::new(a, bits == 64)?, Source::new(b, bits == 64)?);
    let result_bits = if wide || places[0] == Place::Nothing { bits } else { 32 };

    step(move |wave, _| {
        let read = |source: Source| extend(source.read(wave, 0).into(), bits, signed);
        let old = wave.scalar(to, wide).into();
        let inputs = Inputs { a: read(a), b: read(b), old, scc: wave.scc, bits };
        let result = function(inputs);
        wave.scc = match scc {
            Scc::Kept => wave.scc,
            Scc::NonZero => extend(result, result_bits, false) != 0,
            Scc::Overflow => extend(result, bits, signed) != result,
            Scc::First => result != inputs.b,
        };
        wave.set_scalar(to, wide, if saves_exec { inputs.b } else { result } as u64);
        if saves_exec {
            wave.set_scalar(EXEC, bits == 64, result as u64);
        }
        Ok(())
    })
}
