//! Hints for the caches and the pages. None changes a result, and only x86-64 gets those for the caches.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use super::{Slice, parallel, simd};
use crate::{Array, Buffer, Element, Result, Type};

/// The bytes that a cache moves at a time.
pub const LINE: usize = 64;

/// Data of more bytes than this will not stay in a core's own caches.
pub const OWN: usize = 1 << 20;

/// Data of more bytes than this will not be in a cache when it is next used.
pub const LARGE: usize = 32 << 20;

const LARGE_PAGE: usize = 2 << 20;
/// Whole small pages on any system, and enough of them to repay a call.
const PIECE: usize = 64 << 10;

/// Whether a result of so many bytes leaves the caches before anything can read it, given that its
/// operands are about as large.
pub fn is_streamed(bytes: usize) -> bool {
    bytes > LARGE / 4 + (parallel::threads() << 20)
}

/// Asks for the line at any address, valid or not, for use at once.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has it, and it does not access memory.
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    _ = address;
}

/// The same for `count` elements.
#[inline(always)]
pub fn prefetch_all<T>(first: *const T, count: usize) {
    (0..count * size_of::<T>()).step_by(LINE).for_each(|k| prefetch(first.wrapping_byte_add(k)));
    prefetch(first.wrapping_add(count - 1));
}

/// The same if they start a line, as the rows of most matrices do.
#[inline(always)]
pub fn prefetch_lines<T>(first: *const T, count: usize) {
    (0..(count * size_of::<T>()).div_ceil(LINE))
        .for_each(|k| prefetch(first.wrapping_byte_add(k * LINE)));
}

/// One line, into the second cache, which can wait for more lines at a time.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn prefetch_far<T>(address: *const T) {
    // SAFETY: as above.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
}

/// Memory in large pages, where it is large enough and the system has them.
pub fn allocate(ty: Type, len: usize) -> Result<Buffer> {
    let advise = |buffer: &Buffer| advise(whole(buffer.array(), LARGE_PAGE), libc::MADV_HUGEPAGE);
    Buffer::on_host(ty, len).inspect(advise)
}

/// Has the system supply the pages of an array that is about to be written in full, unless it seems
/// to have them. They come on all threads at once, and large ones at a tenth of the cost.
pub fn populate(array: Array) {
    let (array, mut resident) = (whole(array, PIECE), 0u8);
    let middle = array.address().wrapping_byte_add(array.len() / PIECE / 2 * PIECE);
    // SAFETY: it reports on one page, in one byte.
    let mut ask = || unsafe { libc::mincore(middle, 1, &raw mut resident) };
    if array.is_empty() || ask() != 0 || resident & 1 == 1 {
        return;
    }
    let large = whole(array, LARGE_PAGE);
    advise(large, libc::MADV_HUGEPAGE);
    let before = if large.is_empty() { 0 } else { large.address().addr() - array.address().addr() };
    let pieces = [
        (array.first(before), PIECE),
        (large, LARGE_PAGE),
        (array.slice(before + large.len()..array.len()), PIECE),
    ];
    for (part, size) in pieces {
        // SAFETY: the advice leaves the memory as it is.
        _ = unsafe { parallel::disjoint() }.for_ranges(part.len() / size, size, |units| {
            advise(part.slice(units.start * size..units.end * size), libc::MADV_POPULATE_WRITE);
        });
    }
}

/// The bytes of the aligned units within an array.
fn whole(array: Array, unit: usize) -> Array {
    let skipped = (array.address().addr().wrapping_neg() % unit).min(array.bytes());
    array.cast(Type::U8).slice(skipped..skipped + (array.bytes() - skipped) / unit * unit)
}

/// A system that does not know the advice ignores it.
fn advise(bytes: Array, advice: libc::c_int) {
    if !bytes.is_empty() {
        // SAFETY: neither advice changes what the memory holds.
        unsafe { libc::madvise(bytes.address(), bytes.len(), advice) };
    }
}

/// Writes memory without reading it into the cache first. The writes are whole once it is dropped.
pub struct Streamer(());

impl Streamer {
    /// There is one where the processor has AVX2. The older instructions stall among newer ones.
    pub fn new() -> Option<Self> {
        simd::has_avx2().then(|| Self(()))
    }

    /// [`Slice::store`], past the cache if the place is aligned.
    #[inline(always)]
    pub(crate) fn store<T: Element, const N: usize>(&self, to: Slice<T>, k: usize, values: [T; N]) {
        #[cfg(target_arch = "x86_64")]
        if let to = to.part(k..k.wrapping_add(N)).address().cast::<__m128i>()
            && (to.addr() | size_of_val(&values)).is_multiple_of(size_of::<__m128i>())
        {
            /// # Safety
            /// Both must have `count` elements, and `to` be aligned.
            #[inline]
            #[target_feature(enable = "avx2")]
            unsafe fn stream(from: *const __m128i, count: usize, to: *mut __m128i) {
                // SAFETY: the caller's promise.
                unsafe {
                    if to.cast::<__m256i>().is_aligned() && count.is_multiple_of(2) {
                        for k in 0..count / 2 {
                            let two = from.add(2 * k).cast::<__m256i>().read_unaligned();
                            _mm256_stream_si256(to.add(2 * k).cast(), two);
                        }
                        return;
                    }
                    for k in 0..count {
                        let (to, one) = (to.add(k), from.add(k).read_unaligned());
                        std::arch::asm!("vmovntdq [{}], {}", in(reg) to, in(xmm_reg) one, options(nostack));
                    }
                }
            }
            // Otherwise the caller's sums would be cut to the width of these writes.
            let from = std::hint::black_box(values);
            // SAFETY: the processor has the feature, and the rest is as just seen.
            return unsafe { stream(from.as_ptr().cast(), size_of_val(&from) / 16, to) };
        }
        to.store(k, values)
    }
}

impl Drop for Streamer {
    fn drop(&mut self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has it.
        unsafe {
            _mm_sfence();
        }
    }
}
