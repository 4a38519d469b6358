//! Hints for the processor's caches. None changes a result, and other processors than x86-64 get none.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

/// The bytes that a cache moves at a time.
pub const LINE: usize = 64;

/// Data of more bytes than this will not be in a cache when it is next used.
pub const LARGE: usize = 32 << 20;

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

/// The same, into the second cache, which can wait for more lines at a time.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn prefetch_far<T>(address: *const T) {
    // SAFETY: as above.
    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
}

/// Writes memory without reading it into the cache first. The writes are whole once it is dropped.
pub struct Streamer;

impl Streamer {
    pub const ALIGNMENT: usize = 16;

    /// # Safety
    /// `to` must be valid, aligned to [`Self::ALIGNMENT`], and used no more until the drop.
    #[inline(always)]
    pub unsafe fn write<T: Copy>(&self, to: *mut T, from: &T) {
        const { assert!(size_of::<T>().is_multiple_of(Self::ALIGNMENT)) };
        // SAFETY: the caller's promise.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            for k in 0..size_of::<T>() / Self::ALIGNMENT {
                let part = std::ptr::from_ref(from).cast::<__m128i>().add(k).read_unaligned();
                _mm_stream_si128(to.cast::<__m128i>().add(k), part);
            }
            #[cfg(not(target_arch = "x86_64"))]
            to.write(*from);
        }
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
