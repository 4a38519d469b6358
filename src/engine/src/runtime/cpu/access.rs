//! Reading and writing arrays on the host.
//!
//! A caller's arrays may alias, and tasks write disjoint parts of one array, so there are no Rust
//! references to elements. Every access is checked: a bad index gives an error, not a stray write.
//!
//! Accesses are plain, not atomic, since the products' loops must compile to vector instructions.
//! So, like the arrays that they view, these types are neither `Send` nor `Sync`: they reach another
//! thread only under the promise of [`super::parallel::disjoint`].

use std::marker::PhantomData;
use std::ops::Range;

use crate::{Array, Base, Coo, Csr, Element, Scalar, SparseVector, Type};

#[derive(Clone, Copy)]
pub(crate) struct Slice<'a, T> {
    array: Array<'a>,
    element: PhantomData<T>,
}

impl<'a, T: Element> Slice<'a, T> {
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn array(self) -> Array<'a> {
        self.array
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.array.len()
    }

    #[inline(always)]
    pub fn get(self, k: usize) -> T {
        // SAFETY: in bounds, and any bits are a valid `T`.
        unsafe { self.at(k).read_unaligned() }
    }

    #[inline(always)]
    pub fn set(self, k: usize, value: T) {
        // SAFETY: in bounds, and no reference to the element exists.
        unsafe { self.at(k).write_unaligned(value) }
    }

    #[inline(always)]
    pub fn update(self, k: usize, change: impl FnOnce(T) -> T) {
        self.set(k, change(self.get(k)));
    }

    #[inline(always)]
    pub fn fill(self, value: T) {
        (0..self.len()).for_each(|k| self.set(k, value));
    }

    /// `N` elements from element k on.
    #[inline(always)]
    pub fn load<const N: usize>(self, k: usize) -> [T; N] {
        // SAFETY: as for `get`.
        unsafe { self.group::<N>(k).read_unaligned() }
    }

    #[inline(always)]
    pub fn store<const N: usize>(self, k: usize, values: [T; N]) {
        // SAFETY: as for `set`.
        unsafe { self.group::<N>(k).write_unaligned(values) }
    }

    #[inline(always)]
    fn group<const N: usize>(self, k: usize) -> *mut [T; N] {
        if k >= self.len().saturating_sub(N - 1) {
            out_of_bounds(k.max(self.len()), self.len());
        }
        self.address().wrapping_add(k).cast()
    }

    #[inline(always)]
    pub fn iter(self) -> impl Iterator<Item = T> {
        // SAFETY: as for `get`.
        (0..self.len()).map(
            #[inline(always)]
            move |k| unsafe { self.address().add(k).read_unaligned() },
        )
    }

    /// A part of the slice. Looping over all of it needs no further checks.
    #[inline(always)]
    pub fn part(self, range: Range<usize>) -> Self {
        if range.end > self.len() {
            out_of_bounds(range.end, self.len());
        }
        if range.start > range.end {
            descends();
        }
        let start = self.array.address().cast::<T>().wrapping_add(range.start);
        // SAFETY: within `self.array`.
        let array = unsafe { Array::from_raw(start.cast(), range.end - range.start, T::TYPE) };
        Self { array, ..self }
    }

    /// Where it starts, for loops that check their own bounds.
    #[inline(always)]
    pub fn address(self) -> *mut T {
        self.array.address().cast()
    }

    #[inline(always)]
    fn at(self, k: usize) -> *mut T {
        if k >= self.len() {
            out_of_bounds(k, self.len());
        }
        self.array.address().cast::<T>().wrapping_add(k)
    }
}

#[cold]
#[inline(never)]
fn out_of_bounds(k: usize, len: usize) -> ! {
    error!(InvalidValue, "an index or offset leads to element {} of {len}", k.cast_signed()).raise()
}

#[cold]
#[inline(never)]
fn descends() -> ! {
    error!(InvalidValue, "an offset is less than the one before it").raise()
}

/// An index from the caller's arrays, which must be below `limit`.
#[inline(always)]
pub(crate) fn checked(index: usize, limit: usize) -> usize {
    #[cold]
    fn refuse(index: usize, limit: usize) -> ! {
        error!(InvalidValue, "the index {} is not among {limit}", index.cast_signed()).raise()
    }
    if index < limit { index } else { refuse(index, limit) }
}

/// An index or an offset as it is stored, for the loops that `with_index!` compiles for each width.
pub(crate) trait Index: Element + Ord {
    fn new(number: usize) -> Self;
    fn number(self) -> usize;

    #[inline(always)]
    fn plus(self, count: usize) -> Self {
        Self::new(self.number().wrapping_add(count))
    }
}

macro_rules! index {
    ($($ty:ty),+) => {$(
        impl Index for $ty {
            #[inline(always)]
            fn new(number: usize) -> Self {
                number as Self
            }

            #[inline(always)]
            fn number(self) -> usize {
                self as usize
            }
        }
    )+};
}
index!(i32, i64);

/// Indices or offsets of either width, seen as zero-based.
///
/// The width is a well-predicted branch, not a type parameter, so structural code compiles once.
/// The hottest loops use `with_index!` and a [`Slice`].
#[derive(Clone, Copy)]
pub(crate) struct Indices<'a> {
    array: Array<'a>,
    base: i64,
}

impl<'a> Indices<'a> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.array.len()
    }

    /// An index below the base comes out huge, and so fails the next bounds check.
    #[inline(always)]
    pub fn get(self, k: usize) -> usize {
        self.get_raw(k).wrapping_sub(self.base) as usize
    }

    /// # Safety
    /// k must be below the length.
    #[inline(always)]
    pub unsafe fn get_unchecked(self, k: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { std::hint::assert_unchecked(k < self.len()) };
        self.get(k)
    }

    #[inline(always)]
    pub fn set(self, k: usize, index: usize) {
        self.set_raw(k, (index as i64).wrapping_add(self.base));
    }

    /// As [`Slice::part`].
    #[inline(always)]
    pub fn part(self, range: Range<usize>) -> Self {
        let part = if self.is_wide() {
            self.typed::<i64>().part(range).array
        } else {
            self.typed::<i32>().part(range).array
        };
        Self { array: part, ..self }
    }

    /// Visits them with as many `values`, in a loop for each width.
    #[inline(always)]
    pub fn for_each<T: Element>(self, values: Slice<T>, mut visit: impl FnMut(usize, T)) {
        if self.is_wide() {
            for (index, value) in self.typed::<i64>().iter().zip(values.iter()) {
                visit(index.wrapping_sub(self.base) as usize, value);
            }
        } else {
            for (index, value) in self.typed::<i32>().iter().zip(values.iter()) {
                visit((i64::from(index) - self.base) as usize, value);
            }
        }
    }

    /// The indices as they are stored, and their base, if they have 32 bits.
    #[inline(always)]
    pub fn narrow(self) -> Option<(Slice<'a, i32>, usize)> {
        (!self.is_wide()).then(|| (self.typed(), self.base as usize))
    }

    /// Copies them to the start of `to`, likewise.
    #[inline(always)]
    pub fn copy_to(self, to: &mut [usize]) {
        (0..self.len().min(to.len())).for_each(|k| to[k] = self.get(k));
    }

    /// Stores how far each of the first `N` lies past the first. One that does not fit comes out huge.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn distances<const N: usize>(self, to: &mut [u32; N]) {
        if !self.is_wide() && self.len() >= N {
            let all = self.typed::<i32>().load::<N>(0);
            (0..N).for_each(|k| to[k] = all[k].wrapping_sub(all[0]) as u32);
        } else {
            for (k, to) in to.iter_mut().enumerate().take(self.len()) {
                *to = self.get(k).wrapping_sub(self.get(0)).min(u32::MAX as usize) as u32;
            }
        }
    }

    #[inline(always)]
    pub fn prefetch(self, k: usize) {
        super::cache::prefetch(
            self.array.address().wrapping_byte_add(k << if self.is_wide() { 3 } else { 2 }),
        );
    }

    /// Offsets `k` to `k + 1`.
    #[inline(always)]
    pub fn range(self, k: usize) -> Range<usize> {
        let [start, end] = if self.is_wide() {
            self.typed::<i64>().load(k)
        } else {
            let [start, end] = self.typed::<i32>().load(k);
            [start.into(), end.into()]
        };
        start.wrapping_sub(self.base) as usize..end.wrapping_sub(self.base) as usize
    }

    /// The number as it is stored.
    #[inline(always)]
    pub fn get_raw(self, k: usize) -> i64 {
        if self.is_wide() { self.typed::<i64>().get(k) } else { self.typed::<i32>().get(k).into() }
    }

    #[inline(always)]
    pub fn set_raw(self, k: usize, number: i64) {
        if self.is_wide() {
            self.typed().set(k, number)
        } else {
            self.typed().set(k, number as i32)
        }
    }

    #[inline(always)]
    pub fn is_wide(self) -> bool {
        self.array.ty() == Type::I64
    }

    #[inline(always)]
    fn typed<I>(self) -> Slice<'a, I> {
        Slice { array: self.array, element: PhantomData }
    }
}

/// The structure of a CSR matrix.
#[derive(Clone, Copy)]
pub(crate) struct Pattern<'a> {
    pub offsets: Indices<'a>,
    pub columns: Indices<'a>,
}

impl Pattern<'_> {
    /// The positions of a row's entries.
    #[inline(always)]
    pub fn row(self, i: usize) -> Range<usize> {
        self.offsets.range(i)
    }

    #[inline(always)]
    pub fn column(self, k: usize) -> usize {
        self.columns.get(k)
    }
}

impl<'a> Array<'a> {
    /// The elements, which must be of type `T`.
    #[inline]
    pub(crate) fn typed<T: Element>(self) -> Slice<'a, T> {
        assert!(self.ty() == T::TYPE, "an array is read as another type");
        Slice { array: self, element: PhantomData }
    }

    /// The elements as any type of their size, for `with_bits!`.
    #[inline]
    pub(crate) fn bits<T: Element>(self) -> Slice<'a, T> {
        assert!(self.ty().size() == size_of::<T>(), "an array is moved by another size");
        Slice { array: self, element: PhantomData }
    }

    #[inline]
    pub(crate) fn indices(self, base: Base) -> Indices<'a> {
        assert!(self.ty().is_index(), "an array of values is read as indices");
        Indices { array: self, base: base as i64 }
    }
}

impl Scalar<'_> {
    /// The value of a scalar that is in host memory, as all are on the CPU.
    #[inline]
    pub(crate) fn get<T: Element>(self) -> T {
        self.array().typed().get(0)
    }
}

impl<'a> SparseVector<'a> {
    pub(crate) fn host<T: Element>(&self) -> (Indices<'a>, Slice<'a, T>) {
        (self.indices.indices(self.base), self.values.typed())
    }
}

impl<'a> Csr<'a> {
    pub(crate) fn pattern(&self) -> Pattern<'a> {
        Pattern {
            offsets: self.offsets.indices(self.base),
            columns: self.columns.indices(self.base),
        }
    }
}

impl Coo<'_> {
    /// The row and column of entry `k`.
    #[inline(always)]
    pub(crate) fn entry(&self, k: usize) -> (usize, usize) {
        let at = k * self.stride;
        (self.rows.indices(self.base).get(at), self.columns.indices(self.base).get(at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::cpu::parallel;
    use crate::{Error, ErrorKind};

    /// A type that could cross threads would have two of these functions, and fail to compile.
    const _: () = {
        trait Confined<Why> {
            fn check() {}
        }
        impl<T> Confined<()> for T {}
        impl<T: Send> Confined<u8> for T {}
        impl<T: Sync> Confined<u16> for T {}
        _ = (Array::check, Slice::<f32>::check, Indices::check);
    };

    #[test]
    fn threads_write_their_own_parts_through_copies_that_alias() {
        let mut numbers = [1i64; 6];
        let all = Array::of(&mut numbers).typed::<i64>();
        // SAFETY: task k touches only elements 2k and 2k + 1.
        unsafe { parallel::disjoint() }.run(3, &|k| {
            all.part(2 * k..2 * k + 2).set(1, k as i64);
            all.update(2 * k, |old| old + all.get(2 * k + 1));
        });
        assert_eq!(numbers, [1, 0, 2, 1, 3, 2]);
    }

    #[test]
    fn elements_need_no_alignment() {
        let mut bytes = [0u8; 17];
        let all = Array::of(&mut bytes);
        for start in 0..2 {
            let wide = all.slice(start..17).cast(Type::I64).indices(Base::One);
            wide.set(1, 1 << 40);
            assert_eq!((wide.len(), wide.get_raw(1)), (2, (1 << 40) + 1));
        }
    }

    #[test]
    fn nothing_outside_a_part_can_be_reached() {
        let mut numbers = [7i32; 4];
        let part = Array::of(&mut numbers).typed::<i32>().part(1..3);
        assert!(std::panic::catch_unwind(|| part.set(2, 0)).is_err());
        assert!(std::panic::catch_unwind(|| part.get(usize::MAX)).is_err());
        assert!(std::panic::catch_unwind(|| part.part(1..3).len()).is_err());
        assert!(std::panic::catch_unwind(|| Array::empty(Type::I32).typed::<i64>().len()).is_err());
        assert_eq!(numbers, [7; 4]);
    }

    #[test]
    fn an_index_below_the_base_is_an_error() {
        let unwound = std::panic::catch_unwind(|| {
            let k = Array::of(&mut [0i32]).indices(Base::One).get(0);
            Array::of(&mut [1.0f32]).typed::<f32>().get(k)
        });
        let error = Error::from_unwind(unwound.unwrap_err());
        assert_eq!(error.kind(), ErrorKind::InvalidValue);
        assert_eq!(error.to_string(), "an index or offset leads to element -1 of 1");
    }
}
