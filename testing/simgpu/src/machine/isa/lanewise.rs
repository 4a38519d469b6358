//! Applies a function of one lane to a whole wave, in loops that the compiler vectorises.

use crate::machine::wave::{EXEC, Row, Wave};
use std::arch::x86_64::*;
use std::array;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    Float,
    Pair,
    Double,
    /// A lane's bit of a scalar mask.
    Bit,
}

impl Kind {
    pub fn is_wide(self) -> bool {
        matches!(self, Kind::Pair | Kind::Double)
    }
}

/// A type of operand.
pub trait Value: Copy {
    const KIND: Kind;
    fn from_word(bits: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! values {
    ($($type:ty: $kind:ident, $from:expr, $to:expr;)+) => {$(
        impl Value for $type {
            const KIND: Kind = Kind::$kind;
            #[inline(always)]
            fn from_word(bits: u64) -> Self {
                $from(bits as _)
            }
            #[inline(always)]
            fn to_word(self) -> u64 {
                $to(self) as u64
            }
        }
    )+};
}

values! {
    u32: Word, u32::from_le, u32::to_le;
    i32: Word, i32::from_le, i32::cast_unsigned;
    u64: Pair, u64::from_le, u64::to_le;
    i64: Pair, i64::from_le, i64::cast_unsigned;
    f32: Float, f32::from_bits, f32::to_bits;
    f64: Double, f64::from_bits, f64::to_bits;
    bool: Bit, |bits: u32| bits != 0, u8::from;
}

/// What an operation gives: a value for a vector register, a bit for a mask, or both.
pub trait Answer {
    const VALUE: Option<Kind>;
    const BIT: bool;
    fn split(self) -> (u64, bool);
}

impl<T: Value> Answer for T {
    const VALUE: Option<Kind> = if Self::BIT { None } else { Some(T::KIND) };
    const BIT: bool = matches!(T::KIND, Kind::Bit);
    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.to_word(), self.to_word() != 0)
    }
}

impl<T: Value> Answer for (T, bool) {
    const VALUE: Option<Kind> = Some(T::KIND);
    const BIT: bool = true;
    #[inline(always)]
    fn split(self) -> (u64, bool) {
        (self.0.to_word(), self.1)
    }
}

/// A closure of one to three [`Value`]s. `Parameters` only tells those cases apart.
pub trait Function<Parameters>: Send + Sync + 'static {
    const PARAMETERS: &[Kind];
    type Answer: Answer;
    fn call(&self, arguments: [u64; 3]) -> Self::Answer;
}

macro_rules! functions {
    ($($($type:ident $index:literal)+;)+) => {$(
        impl<$($type: Value,)+ R: Answer, F> Function<($($type,)+)> for F
        where
            F: Fn($($type),+) -> R + Send + Sync + 'static,
        {
            const PARAMETERS: &[Kind] = &[$($type::KIND),+];
            type Answer = R;
            #[inline(always)]
            fn call(&self, arguments: [u64; 3]) -> R {
                self($($type::from_word(arguments[$index])),+)
            }
        }
    )+};
}
functions!(A 0; A 0 B 1; A 0 B 1 C 2;);

/// The low and high words of each argument.
type Arguments<'a> = [[&'a Row; 2]; 3];
type Rows = Box<dyn Fn(&Arguments, &mut [Row; 2]) -> u32 + Send + Sync>;

pub struct Operation {
    pub parameters: &'static [Kind],
    pub value: Option<Kind>,
    pub gives_bit: bool,
    /// Stores 32 lanes' values, and returns their bits.
    rows: Rows,
}

pub fn operation<P, F: Function<P>>(function: F) -> Option<Operation> {
    #[target_feature(enable = "avx2,fma")]
    fn rows<P, F: Function<P>>(function: &F, from: Arguments, [low, high]: &mut [Row; 2]) -> u32 {
        let mut bits = 0;
        for lane in 0..32 {
            let read = |k: usize| u64::from(from[k][1][lane]) << 32 | u64::from(from[k][0][lane]);
            let (value, bit) = function.call([read(0), read(1), read(2)]).split();
            if let Some(kind) = F::Answer::VALUE {
                low[lane] = value as u32;
                if kind.is_wide() {
                    high[lane] = (value >> 32) as u32;
                }
            }
            bits |= u32::from(F::Answer::BIT && bit) << lane;
        }
        bits
    }
    Some(Operation {
        parameters: F::PARAMETERS,
        value: F::Answer::VALUE,
        gives_bit: F::Answer::BIT,
        // SAFETY: `Code::new` has checked for those features.
        rows: Box::new(move |from, to| unsafe { rows(&function, *from, to) }),
    })
}

pub fn widen(half: u32) -> f32 {
    // SAFETY: every processor with AVX2 has F16C.
    unsafe { _mm_cvtss_f32(_mm_cvtph_ps(_mm_cvtsi32_si128(half as i32))) }
}

pub fn narrow(value: f32) -> u32 {
    // SAFETY: as in `widen`.
    unsafe {
        _mm_cvtsi128_si32(_mm_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(_mm_set_ss(value))) as u32
    }
}

/// Some bits of a word.
#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub shift: u32,
    pub width: u32,
    /// Whether the bits above it copy its sign.
    pub signed: bool,
}

impl Field {
    pub const WORD: Field = Field { shift: 0, width: 32, signed: false };

    pub fn half(high: bool, signed: bool) -> Field {
        Field { shift: if high { 16 } else { 0 }, width: 16, signed }
    }

    #[inline(always)]
    pub fn extract(self, word: u32) -> u32 {
        let (top, rest) = (word << (32 - self.width - self.shift), 32 - self.width);
        if self.signed { (top as i32 >> rest) as u32 } else { top >> rest }
    }

    /// The word that has `value` in this field, and outside it whatever of `old` is to be kept.
    #[inline(always)]
    pub fn insert(self, value: u32, old: Option<u32>) -> u32 {
        let mask = u32::MAX >> (32 - self.width) << self.shift;
        let placed = Field { shift: 0, ..self }.extract(value) << self.shift;
        old.map_or(placed, |old| old & !mask | placed & mask)
    }
}

#[derive(Clone, Copy)]
pub enum Origin {
    Vector(usize),
    Scalar(usize),
    Mask(usize),
    Constant(u64),
}

/// An operand, and what is done to it on the way in, in this order.
#[derive(Clone, Copy)]
pub struct Input {
    pub origin: Origin,
    pub wide: bool,
    pub field: Field,
    /// Whether it is an f16 that the operation takes as an f32.
    pub widen: bool,
    /// Bits of the top word to clear, and then to flip.
    pub clear: u32,
    pub flip: u32,
}

impl Input {
    #[inline(always)]
    fn fetch<'a>(&self, wave: &'a Wave, half: usize, spare: &'a mut [Row; 2]) -> [&'a Row; 2] {
        let top = usize::from(self.wide);
        let is_plain = self.field.width == 32 && self.clear | self.flip == 0;
        match self.origin {
            Origin::Vector(first) => {
                let rows = [&wave.vectors[first][half], &wave.vectors[first + top][half]];
                if is_plain {
                    return rows;
                }
                (spare[0], spare[1]) = (*rows[0], *rows[1]);
            }
            Origin::Scalar(first) => {
                (0..=top).for_each(|k| spare[k] = [wave.scalars[first + k]; 32])
            }
            Origin::Constant(bits) => {
                (0..=top).for_each(|k| spare[k] = [(bits >> (32 * k)) as u32; 32])
            }
            Origin::Mask(first) => {
                let bits = wave.scalars[first + half];
                spare[0] = array::from_fn(|lane| bits & 1 << lane);
            }
        }
        if !is_plain {
            let (row, Input { field, clear, flip, .. }) = (&mut spare[top], *self);
            row.iter_mut().for_each(|word| *word = field.extract(*word));
            if self.widen {
                row.iter_mut().for_each(|word| *word = widen(*word).to_bits());
            }
            row.iter_mut().for_each(|word| *word = *word & !clear ^ flip);
        }
        [&spare[0], &spare[1]]
    }
}

/// A vector destination, and what is done to the value on the way there.
#[derive(Clone, Copy)]
pub struct Output {
    pub register: usize,
    pub wide: bool,
    /// Whether it is an f16 that the operation gives as an f32.
    pub narrow: bool,
    pub field: Field,
    /// Whether the bits outside the field keep their values.
    pub keep: bool,
}

/// Room for one instruction's operands and results.
#[derive(Default)]
#[repr(align(32))]
pub struct Workbench {
    inputs: [[Row; 2]; 3],
    /// For each of two operations that issue together.
    values: [[Row; 2]; 2],
}

/// An operation with its operands.
pub struct Lanewise {
    pub operation: Operation,
    pub inputs: Vec<Input>,
    pub output: Option<Output>,
    /// The scalar register that gets the bits; inactive lanes give zeroes.
    pub mask: Option<usize>,
    /// Whether EXEC gets them too.
    pub sets_exec: bool,
}

/// Runs operations that all read before any writes, in the lanes of `exec`.
#[inline(always)]
pub fn run<const N: usize>(
    parts: &[Lanewise; N],
    wave: &mut Wave,
    bench: &mut Workbench,
    exec: u64,
) {
    // SAFETY: `Code::new` has checked for the features.
    unsafe { run_parts(parts, wave, bench, exec) }
}

#[target_feature(enable = "avx2,fma,f16c")]
fn run_parts<const N: usize>(
    parts: &[Lanewise; N],
    wave: &mut Wave,
    bench: &mut Workbench,
    exec: u64,
) {
    let mut bits = 0;
    for (half, active) in [(0, exec as u32), (1, (exec >> 32) as u32)] {
        if active == 0 {
            continue;
        }
        for (part, values) in parts.iter().zip(&mut bench.values) {
            let mut arguments = [[&[0; 32]; 2]; 3];
            for ((input, spare), argument) in
                part.inputs.iter().zip(&mut bench.inputs).zip(&mut arguments)
            {
                *argument = input.fetch(wave, half, spare);
            }
            bits |= u64::from((part.operation.rows)(&arguments, values) & active) << (32 * half);
        }
        for (part, values) in parts.iter().zip(&mut bench.values) {
            if let Some(output) = &part.output {
                output.store(wave, half, active, values);
            }
        }
    }
    for register in [parts[0].mask, parts[0].sets_exec.then_some(EXEC)].into_iter().flatten() {
        wave.set_scalar(register, wave.size == 64, bits);
    }
}

impl Output {
    #[inline(always)]
    fn store(&self, wave: &mut Wave, half: usize, active: u32, values: &mut [Row; 2]) {
        if self.field.width != 32 {
            for (value, &old) in values[0].iter_mut().zip(&wave.vectors[self.register][half]) {
                let bits = if self.narrow { narrow(f32::from_bits(*value)) } else { *value };
                *value = self.field.insert(bits, self.keep.then_some(old));
            }
        }
        for (k, new) in values[..=usize::from(self.wide)].iter().enumerate() {
            let row = &mut wave.vectors[self.register + k][half];
            if active == u32::MAX {
                *row = *new;
            } else {
                for (lane, (old, new)) in row.iter_mut().zip(new).enumerate() {
                    let chosen = if active & 1 << lane != 0 { u32::MAX } else { 0 };
                    *old ^= (*old ^ new) & chosen;
                }
            }
        }
    }
}
