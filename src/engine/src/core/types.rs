//! Element types, as run-time tags and as Rust types, and the step from one to the other.

use std::fmt;

pub use half::{bf16 as BF16, f16 as F16};
use num_complex::Complex;

pub type C16 = Complex<F16>;
pub type CB16 = Complex<BF16>;
pub type C32 = Complex<f32>;
pub type C64 = Complex<f64>;

/// The type of an index or a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    I8,
    U8,
    U16,
    I32,
    U32,
    I64,
    F32,
    F64,
    C32,
    C64,
    /// The 16-bit floats and their complex pairs are only stored: arithmetic widens them.
    F16,
    BF16,
    C16,
    CB16,
}

impl Type {
    /// In the order of their declaration.
    pub(crate) const ALL: [Self; 14] = {
        use Type::*;
        [I8, U8, U16, I32, U32, I64, F32, F64, C32, C64, F16, BF16, C16, CB16]
    };

    pub const fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::U16 | Self::F16 | Self::BF16 => 2,
            Self::I32 | Self::U32 | Self::F32 | Self::C16 | Self::CB16 => 4,
            Self::I64 | Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    pub const fn is_index(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// Whether this is one of the four precisions.
    pub const fn is_field(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::C32 | Self::C64)
    }

    /// Whether sums can be taken in it: a precision, or an integer that wraps round.
    pub const fn is_sum(self) -> bool {
        self.is_field() || matches!(self, Self::I32 | Self::I64)
    }

    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64 | Self::C16 | Self::CB16)
    }

    /// Whether this is a 16-bit float, or a pair of them.
    pub const fn is_narrow(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::C16 | Self::CB16)
    }

    /// The type in which arithmetic on this one is done.
    pub const fn wide(self) -> Self {
        match self {
            Self::F16 | Self::BF16 => Self::F32,
            Self::C16 | Self::CB16 => Self::C32,
            _ => self,
        }
    }

    /// The type of a magnitude.
    pub const fn real(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            Self::C16 => Self::F16,
            Self::CB16 => Self::BF16,
            _ => self,
        }
    }
}

/// Spells the type as the kernels do.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Plain data with a [`Type`] tag.
///
/// # Safety
/// The type must be `TYPE.size()` bytes without padding, and every bit pattern must be valid.
pub unsafe trait Element:
    Copy + Default + PartialEq + fmt::Debug + Send + Sync + 'static
{
    const TYPE: Type;
}

macro_rules! elements {
    ($($rust:ty => $tag:ident),+) => {$(
        // SAFETY: integers, floats, and `repr(C)` pairs of floats.
        unsafe impl Element for $rust {
            const TYPE: Type = Type::$tag;
        }
    )+};
}
elements!(i8 => I8, u8 => U8, u16 => U16, i32 => I32, u32 => U32, i64 => I64);
elements!(f32 => F32, f64 => F64, C32 => C32, C64 => C64);
elements!(F16 => F16, BF16 => BF16, C16 => C16, CB16 => CB16);

/// Evaluates the body with `T` naming the Rust type of a tag, or fails if it is not listed.
macro_rules! with_type {
    ($tag:expr, [$($variant:ident: $rust:ty),+], $T:ident => $body:expr) => {
        match $tag {
            $($crate::Type::$variant => {
                type $T = $rust;
                $body
            })+
            other => fail!(NotSupported, "this operation does not take {other}"),
        }
    };
}

/// `with_type!` over the four precisions.
macro_rules! with_field {
    ($tag:expr, $T:ident => $body:expr) => {
        with_type!($tag, [F32: f32, F64: f64, C32: $crate::C32, C64: $crate::C64], $T => $body)
    };
}

/// `with_type!` over the types in which products are summed.
macro_rules! with_sum {
    ($tag:expr, $T:ident => $body:expr) => {
        with_type!($tag, [I32: i32, I64: i64, F32: f32, F64: f64, C32: $crate::C32, C64: $crate::C64], $T => $body)
    };
}

/// `with_type!` over the 16-bit floats and their pairs.
macro_rules! with_narrow {
    ($tag:expr, $S:ident => $body:expr) => {
        with_type!(
            $tag,
            [F16: $crate::F16, BF16: $crate::BF16, C16: $crate::C16, CB16: $crate::CB16],
            $S => $body
        )
    };
}

/// [`with_sum!`] and [`with_narrow!`] together.
macro_rules! with_stored {
    ($tag:expr, $S:ident => $body:expr) => {
        if $tag.is_narrow() { with_narrow!($tag, $S => $body) } else { with_sum!($tag, $S => $body) }
    };
}

/// [`with_field!`] and [`with_narrow!`] together.
macro_rules! with_float {
    ($tag:expr, $S:ident => $body:expr) => {
        if $tag.is_narrow() { with_narrow!($tag, $S => $body) } else { with_field!($tag, $S => $body) }
    };
}

/// `with_type!` over the index types.
macro_rules! with_index {
    ($tag:expr, $I:ident => $body:expr) => {
        with_type!($tag, [I32: i32, I64: i64], $I => $body)
    };
}

/// Evaluates the body with `T` some type of the tag's size: enough to move values.
macro_rules! with_bits {
    ($tag:expr, $T:ident => $body:expr) => {{
        use $crate::Type::*;
        let tag = match $tag.size() {
            1 => U8,
            2 => U16,
            4 => I32,
            8 => I64,
            _ => C64,
        };
        with_type!(tag, [U8: u8, U16: u16, I32: i32, I64: i64, C64: $crate::C64], $T => $body)
    }};
}

/// Fails unless all the types are the same.
pub(crate) fn same_type<const N: usize>(types: [Type; N]) -> crate::Result {
    ensure!(
        types.iter().all(|ty| *ty == types[0]),
        NotSupported,
        "the types {types:?} do not go together"
    );
    Ok(())
}

/// Fails unless kernels can index with this type.
pub(crate) fn index_type(ty: Type) -> crate::Result {
    ensure!(ty.is_index(), NotSupported, "indices of type {ty} are not supported");
    Ok(())
}
