//! Transposes a small dense matrix.

use super::{Slice, cache};
use crate::Element;

/// The side of the squares that are turned in registers.
const SIDE: usize = 4;

/// Lines of elements that start `pitch` apart.
#[derive(Clone, Copy)]
pub struct Lines<'a, T> {
    pub elements: Slice<'a, T>,
    pub pitch: usize,
}

impl<T: Element> Lines<'_, T> {
    /// Where the first starts, if there are so many of this length.
    #[inline(always)]
    fn address(self, count: usize, len: usize) -> *mut T {
        self.elements.part(0..(count - 1).saturating_mul(self.pitch).saturating_add(len)).address()
    }
}

/// Element k of line i of `from`, which has `count` lines of `len`, becomes element i of line k of
/// `to`. It prefetches what follows the longer lines, since the processor cannot follow so many.
#[inline(never)]
pub fn transpose<T: Element>(from: Lines<T>, (count, len): (usize, usize), to: Lines<T>) {
    if count == 0 || len == 0 {
        return;
    }
    let (source, target) = (from.address(count, len), to.address(len, count));
    let (down, across) = (from.pitch, to.pitch);
    // A few of the long lines are gone through at a time.
    let reads_long = len >= count;
    let (long, short) = if reads_long { (len, count) } else { (count, len) };
    let (source_steps, target_steps) =
        if reads_long { ([down, 1], [1, across]) } else { ([1, down], [across, 1]) };
    let place = |first: *mut T, steps: [usize; 2], line: usize, k: usize| {
        first.wrapping_add(line * steps[0] + k * steps[1])
    };
    let (far, pitch) = if reads_long { (source, down) } else { (target, across) };
    for line in (0..short.div_ceil(SIDE)).map(|group| SIDE * group) {
        let (lines, mut k) = (SIDE.min(short - line), 0);
        while lines == SIDE && k + SIDE <= long {
            for line in line..line + SIDE {
                cache::prefetch(far.wrapping_add(line * pitch + k + long));
            }
            let (from, to) =
                (place(source, source_steps, line, k), place(target, target_steps, line, k));
            // SAFETY: the square is within both.
            unsafe { square(from, down, to, across) };
            k += SIDE;
        }
        for line in line..line + lines {
            for k in k..long {
                let (from, to) =
                    (place(source, source_steps, line, k), place(target, target_steps, line, k));
                // SAFETY: the element is within both.
                unsafe { to.write_unaligned(from.read_unaligned()) };
            }
        }
    }
}

/// # Safety
/// Both must have [`SIDE`] lines of as many elements.
#[inline(always)]
unsafe fn square<T: Element>(from: *const T, down: usize, to: *mut T, across: usize) {
    // SAFETY: the caller's promise, and every x86-64 processor has these instructions.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::*;
            let load =
                |i: usize, k: usize| from.add(i * down + k).cast::<__m128>().read_unaligned();
            let store =
                |k: usize, i: usize, x| to.add(k * across + i).cast::<__m128>().write_unaligned(x);
            if size_of::<T>() == 4 {
                let [mut a, mut b, mut c, mut d] = [load(0, 0), load(1, 0), load(2, 0), load(3, 0)];
                _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
                return [a, b, c, d].into_iter().enumerate().for_each(|(k, x)| store(k, 0, x));
            }
            if size_of::<T>() == 8 {
                for k in [0, 2] {
                    let [a, b, c, d] = [load(0, k), load(1, k), load(2, k), load(3, k)];
                    store(k, 0, _mm_movelh_ps(a, b));
                    store(k, 2, _mm_movelh_ps(c, d));
                    store(k + 1, 0, _mm_movehl_ps(b, a));
                    store(k + 1, 2, _mm_movehl_ps(d, c));
                }
                return;
            }
        }
        for k in 0..SIDE {
            for i in 0..SIDE {
                to.add(k * across + i).write_unaligned(from.add(i * down + k).read_unaligned());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Array, C64};

    fn check<T: Element>(number: impl Fn(usize) -> T) {
        for (count, len) in [(1, 1), (4, 4), (3, 9), (9, 3), (6, 13), (13, 6)] {
            let mut from: Vec<_> = (0..15 * count).map(|k| number(k + 1)).collect();
            let mut to = vec![number(0); 14 * len];
            let source = Lines { elements: Array::of(&mut from).typed::<T>(), pitch: 15 };
            transpose(
                source,
                (count, len),
                Lines { elements: Array::of(&mut to).typed(), pitch: 14 },
            );
            for (at, element) in to.into_iter().enumerate() {
                let (k, i) = (at / 14, at % 14);
                assert_eq!(element, number(if i < count { 15 * i + k + 1 } else { 0 }));
            }
        }
    }

    #[test]
    fn every_element_moves_and_the_gaps_stay() {
        check(|k| k as f32);
        check(|k| k as i64);
        check(|k| C64::new(k as f64, 1.0));
    }
}
