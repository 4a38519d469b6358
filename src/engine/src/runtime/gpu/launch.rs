//! Packs a kernel's arguments.
//!
//! Every argument is made of 8-byte words, so the layout is the same for every compiler and there
//! is no integer width to get wrong. The build script takes their order from the kernel's source.

use std::mem::MaybeUninit;
use std::{ptr, slice};

pub use super::kernel::{Definition, Kernel, Parameter};
use crate::kernels::prelude::views;
use crate::runtime::cpu;
use crate::{Array, Base, Bsr, Coo, Csr, Dense, Ell, Scalar, SparseVector};

const MAX_WORDS: usize = 96;

/// What `kernel!` gives.
pub struct Launch {
    pub kernel: Kernel,
    /// The first `len` are written.
    words: [MaybeUninit<u64>; MAX_WORDS],
    len: usize,
}

impl Launch {
    #[inline]
    pub fn new<A: Argument>(kernel: Kernel, arguments: &A) -> Self {
        const { assert!(size_of::<A>() <= size_of::<[u64; MAX_WORDS]>()) };
        let given = arguments.words();
        let mut launch =
            Self { kernel, words: [const { MaybeUninit::uninit() }; MAX_WORDS], len: given.len() };
        launch.words[..given.len()].write_copy_of_slice(given);
        launch
    }

    pub fn words(&self) -> &[u64] {
        // SAFETY: `new` wrote them.
        unsafe { self.words[..self.len].assume_init_ref() }
    }
}

/// A struct of a kernel file, which has the kernel's own layout.
///
/// # Safety
/// It is `repr(C)`, and made only of [`Word`]s, [`Pointer`]s, `f64`s, and arrays and structs of those.
pub unsafe trait Argument: Sized {
    fn words(&self) -> &[u64] {
        // SAFETY: by the trait's contract it is aligned words, with no padding.
        unsafe { slice::from_raw_parts(ptr::from_ref(self).cast(), size_of::<Self>() / 8) }
    }
}

/// An `i64`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Word(u64);

/// `None` converts to a null one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pointer(Word);

impl Pointer {
    /// To host memory that the device can reach.
    pub(super) fn to_mapped(address: usize) -> Self {
        Self(address.into())
    }
}

/// `conversions! { |x: A| -> B { ... } }` implements `From<A>` for `B`.
macro_rules! conversions {
    ($(|$it:tt: $from:ty| -> $to:ty $body:block)+) => {$(
        impl From<$from> for $to {
            #[inline]
            fn from($it: $from) -> Self $body
        }
    )+};
}

conversions! {
    |number: usize| -> Word { Self(number as u64) }
    |number: i64| -> Word { Self(number as u64) }
    |number: i32| -> Word { Self(number as u64) }
    |flag: bool| -> Word { Self(flag.into()) }
    |base: Base| -> Word { Self(base as u64) }
    |array: Array<'_>| -> Pointer { Self(array.address().addr().into()) }
    |array: Option<Array<'_>>| -> Pointer { array.map_or(Self(Word(0)), Self::from) }

    |scalar: Scalar<'_>| -> views::Scalar {
        let (mut value, mut on_device) = ([0i64; 2], None);
        match scalar {
            Scalar::Host(array) => cpu::copy(array.first(1), Array::of(&mut value)),
            Scalar::Device(array) => on_device = Some(array),
        }
        argument!(prelude::views::Scalar { on_device, words: value.map(Word::from) })
    }
    |x: SparseVector<'_>| -> views::SparseVector {
        let SparseVector { indices, values, base } = x;
        argument!(prelude::views::SparseVector { nnz: x.nnz(), base, indices, values })
    }
    |a: Dense<'_>| -> views::Dense {
        let (Dense { m, n, values, .. }, (row_stride, column_stride)) = (a, a.strides());
        argument!(prelude::views::Dense { m, n, row_stride, column_stride, values })
    }
    |a: Csr<'_>| -> views::Csr {
        let Csr { m, n, offsets, columns, values, base } = a;
        argument!(prelude::views::Csr { m, n, nnz: a.nnz(), base, offsets, columns, values })
    }
    |a: Coo<'_>| -> views::Coo {
        let Coo { m, n, nnz, base, stride, rows, columns, values } = a;
        argument!(prelude::views::Coo { m, n, nnz, base, stride, rows, columns, values })
    }
    |a: Bsr<'_>| -> views::Bsr {
        let (Bsr { blocks, shape }, (row_stride, column_stride)) = (a, a.shape.strides());
        let (height, width) = (shape.height, shape.width);
        argument!(prelude::views::Bsr { blocks, height, width, row_stride, column_stride })
    }
    |a: Ell<'_>| -> views::Ell {
        let Ell { m, n, width, columns, values, base } = a;
        argument!(prelude::views::Ell { m, n, width, base, columns, values })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Type::F64;

    #[test]
    fn arguments_are_packed_in_the_kernels_order_and_a_host_scalar_by_value() {
        let launch =
            kernel!(primitives::map::scale[t: F64](y: None, scalar: Scalar::of(&1.5), len: 7));
        assert_eq!(launch.words(), [7, 0, 1.5f64.to_bits(), 0, 0]);
    }
}
