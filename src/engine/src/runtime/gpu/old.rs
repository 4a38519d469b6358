//! Arguments by position.

use super::{Argument, Words};
use crate::{Array, Base, Bsr, Coo, Csr, Dense, Ell, Scalar, SparseVector};

macro_rules! integer_arguments {
    ($($ty:ty),+) => {$(
        /// An `i64`.
        impl Argument for $ty {
            fn pack(&self, words: &mut Words) {
                words.push(*self as u64);
            }
        }
    )+};
}
integer_arguments!(usize, i64, bool, Base);

/// A pointer.
impl Argument for Array<'_> {
    fn pack(&self, words: &mut Words) {
        words.push(self.address().addr() as u64);
    }
}

/// A pointer that may be null.
impl Argument for Option<Array<'_>> {
    fn pack(&self, words: &mut Words) {
        words.push(self.map_or(0, |array| array.address().addr() as u64));
    }
}

impl Argument for Scalar<'_> {
    fn pack(&self, words: &mut Words) {
        let mut value = [0i64; 2];
        let on_device = match *self {
            Self::Host(array) => {
                crate::runtime::cpu::copy(array.first(1), Array::of(&mut value));
                None
            }
            Self::Device(array) => Some(array),
        };
        (on_device, value[0], value[1]).pack(words);
    }
}

impl Argument for SparseVector<'_> {
    fn pack(&self, words: &mut Words) {
        (self.nnz(), self.base, self.indices, self.values).pack(words);
    }
}

impl Argument for Dense<'_> {
    fn pack(&self, words: &mut Words) {
        (self.m, self.n, self.strides(), self.values).pack(words);
    }
}

impl Argument for Csr<'_> {
    fn pack(&self, words: &mut Words) {
        (self.m, self.n, self.nnz(), self.base, self.offsets, self.columns, self.values)
            .pack(words);
    }
}

impl Argument for Coo<'_> {
    fn pack(&self, words: &mut Words) {
        let Self { m, n, nnz, base, stride, rows, columns, values } = *self;
        (m, n, nnz, base, stride, rows, columns, values).pack(words);
    }
}

impl Argument for Bsr<'_> {
    fn pack(&self, words: &mut Words) {
        (self.blocks, self.shape.height, self.shape.width, self.shape.strides()).pack(words);
    }
}

impl Argument for Ell<'_> {
    fn pack(&self, words: &mut Words) {
        (self.m, self.n, self.width, self.base, self.columns, self.values).pack(words);
    }
}

impl<A: Argument> Argument for &A {
    fn pack(&self, words: &mut Words) {
        (**self).pack(words);
    }
}

macro_rules! tuple_arguments {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case, reason = "each member is named after its type")]
        impl<$first: Argument, $($rest: Argument),*> Argument for ($first, $($rest),*) {
            fn pack(&self, words: &mut Words) {
                let ($first, $($rest),*) = self;
                $first.pack(words);
                $($rest.pack(words);)*
            }
        }
        tuple_arguments!($($rest)*);
    };
}
tuple_arguments!(A B C D E F G H I J K L M N);

impl super::Stream<'_> {
    pub fn old_for_each(
        &self,
        kernel: super::Kernel,
        threads: usize,
        arguments: impl Argument,
    ) -> crate::Result {
        self.for_each(threads, super::Launch::new(kernel, &arguments))
    }

    pub fn old_launch(
        &self,
        kernel: super::Kernel,
        blocks: usize,
        threads: usize,
        arguments: impl Argument,
    ) -> crate::Result {
        self.launch(blocks, threads, super::Launch::new(kernel, &arguments))
    }
}
