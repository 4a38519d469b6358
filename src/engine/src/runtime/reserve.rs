//! Keeps a failed host allocation from ending the process.
//!
//! Rust aborts when a `Box`, a `Vec` or `format!` gets no memory, here or in any dependency, and an
//! allocator may not unwind. So [`Allocator`] serves a small request that the system refuses from
//! memory that was set aside at load time, and the call goes on to its usual end. Two rules make
//! that enough:
//!
//! - What grows with a matrix is requested fallibly: a [`crate::Buffer`], `cpu::filled` or
//!   `try_reserve`.
//! - What outlives a call stays out of the reserve ([`try_box`]), or is refused once the reserve
//!   [`is_low`]. So every call finds room there.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

/// The most bytes that a request can count on.
pub const LARGEST: usize = 1 << 20;

/// Each size has a region of its own, so requests of one size cannot starve another.
const BLOCK_BYTES: [usize; 8] =
    [1 << 6, 1 << 8, 1 << 10, 1 << 12, 1 << 14, 1 << 16, 1 << 18, LARGEST];
const REGION_BYTES: usize = 4 << 20;
const ALIGNMENT: usize = align_of::<Memory>();

/// Address space only: a page takes no memory until it is used.
static MEMORY: Memory = Memory(UnsafeCell::new([0; _]));
static REGIONS: [Region; BLOCK_BYTES.len()] = [const { Region::new() }; _];

#[repr(align(4096))]
struct Memory(UnsafeCell<[u8; BLOCK_BYTES.len() * REGION_BYTES]>);

// SAFETY: `Region` gives each block to one owner at a time.
unsafe impl Sync for Memory {}

struct Region {
    /// std's lock, since it never allocates.
    unused: Mutex<Unused>,
    lent_bytes: AtomicUsize,
}

/// Offsets into [`MEMORY`].
struct Unused {
    /// How much of the region has ever been lent.
    touched: usize,
    /// The block that came back last. Each such block holds the link to the one before.
    returned: Option<usize>,
}

fn address(offset: usize) -> *mut u8 {
    MEMORY.0.get().cast::<u8>().wrapping_add(offset)
}

/// Where the block is in the reserve, if it is.
fn offset(block: *mut u8) -> Option<usize> {
    Some(block.addr().wrapping_sub(address(0).addr())).filter(|at| *at < size_of::<Memory>())
}

impl Region {
    const fn new() -> Self {
        let unused = Mutex::new(Unused { touched: 0, returned: None });
        Self { unused, lent_bytes: AtomicUsize::new(0) }
    }
}

#[cold]
fn lend(layout: Layout) -> *mut u8 {
    let fits = |bytes: &usize| *bytes >= layout.size().max(layout.align());
    let Some(k) = BLOCK_BYTES.iter().position(fits).filter(|_| layout.align() <= ALIGNMENT) else {
        return null_mut();
    };
    let mut unused = REGIONS[k].unused.lock().unwrap_or_else(PoisonError::into_inner);
    let block = address(unused.returned.unwrap_or(k * REGION_BYTES + unused.touched));
    match unused.returned {
        // SAFETY: `take_back` wrote the link.
        Some(_) => unused.returned = unsafe { block.cast::<Option<usize>>().read() },
        None if unused.touched < REGION_BYTES => unused.touched += BLOCK_BYTES[k],
        None => return null_mut(),
    }
    REGIONS[k].lent_bytes.fetch_add(BLOCK_BYTES[k], Relaxed);
    block
}

/// # Safety
/// The block at `offset` must come from [`lend`], and be in use no more.
#[cold]
unsafe fn take_back(offset: usize) {
    let k = offset / REGION_BYTES;
    let mut unused = REGIONS[k].unused.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the block is ours again, and even the smallest has the size and alignment of a link.
    unsafe { address(offset).cast::<Option<usize>>().write(unused.returned.replace(offset)) };
    REGIONS[k].lent_bytes.fetch_sub(BLOCK_BYTES[k], Relaxed);
}

/// Whether more than half of some region is lent, so that nothing more may be kept.
pub(crate) fn is_low() -> bool {
    REGIONS.iter().any(|region| region.lent_bytes.load(Relaxed) > REGION_BYTES / 2)
}

/// Makes sure that a list which outlives the call can take another element.
pub(crate) fn for_one_more<T>(list: &mut Vec<T>) -> crate::Result {
    let fits = list.try_reserve(1).is_ok() && !is_low();
    ensure!(fits, OutOfMemory, "the host has no memory left to keep track of the GPU's");
    Ok(())
}

/// `Box::new` for what outlives the call: `None` if the system has no memory for it.
pub fn try_box<T>(value: T) -> Option<Box<T>> {
    const { assert!(size_of::<T>() > 0) };
    // SAFETY: the size is not zero, and a block that is not null is the global allocator's for a `T`.
    unsafe {
        let place = std::alloc::alloc(Layout::new::<T>());
        if offset(place).is_some() {
            std::alloc::dealloc(place, Layout::new::<T>());
            return None;
        }
        let place = std::ptr::NonNull::new(place.cast::<T>())?;
        place.write(value);
        Some(Box::from_raw(place.as_ptr()))
    }
}

/// The system's allocator, with the reserve behind it.
pub struct Allocator;

// SAFETY: a block is the system's, or a part of the reserve that fits its layout and has no other
// owner; its address tells which.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { lend(layout) } else { block }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise, and the block goes back to where it came from.
        unsafe {
            match offset(block) {
                Some(offset) => take_back(offset),
                None => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's promise; a failure leaves the old block as it was.
        unsafe {
            if offset(block).is_none()
                && let resized = System.realloc(block, layout, bytes)
                && !resized.is_null()
            {
                return resized;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(bytes, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, bytes.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_distinct_and_are_lent_again_once_they_come_back() {
        // No more than half, since other tests store analyses meanwhile.
        let (large, small) = (Layout::new::<[u8; 600_000]>(), Layout::new::<u128>());
        let half = [lend(large), lend(large)];
        assert!(!is_low());
        assert_eq!(half[1].addr() - half[0].addr(), 1 << 20);
        assert!(lend(Layout::new::<[u8; (1 << 20) + 1]>()).is_null());

        let block = lend(small).cast::<u128>();
        // SAFETY: each block has the layout that is named, and is freed once.
        unsafe {
            block.write(7);
            let grown = Allocator.realloc(block.cast(), small, 64).cast::<u128>();
            assert_eq!((grown.read(), offset(grown.cast())), (7, None));
            Allocator.dealloc(grown.cast(), Layout::new::<[u128; 4]>());
            half.iter().for_each(|block| Allocator.dealloc(*block, large));
        }
        assert_eq!(lend(small), block.cast());
        assert_eq!([lend(large), lend(large)], [half[1], half[0]]);
    }
}
