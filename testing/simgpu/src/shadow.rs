//! The map of the bytes that a kernel may touch, in AddressSanitizer's encoding.
//!
//! The byte at `OFFSET + address / 8` is 0 if eight bytes are allowed, k if the first k are, and
//! negative if none is. Most of the map does not exist, so a look-up for host memory faults.

use std::ops::Range;
use std::{io, ptr};

pub const OFFSET: usize = 0x1000_0000_0000;
/// One page of the map covers this many bytes.
pub const PAGE_SPAN: usize = 8 * 4096;
const FORBIDDEN: u8 = 0xfa;

/// Maps zeroed pages at exactly `range`, which must be vacant.
pub fn map_fixed(range: Range<usize>) {
    use libc::{MAP_ANONYMOUS, MAP_FIXED_NOREPLACE, MAP_NORESERVE, MAP_PRIVATE};
    let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: MAP_FIXED_NOREPLACE never disturbs an existing mapping.
    let start = unsafe { libc::mmap(range.start as _, range.len(), access, flags, -1, 0) };
    if start as usize != range.start {
        fail!("cannot map {range:#x?}: {}", io::Error::last_os_error());
    }
}

fn entry(address: usize) -> usize {
    OFFSET + address / 8
}

/// The address whose look-up read `fault`, if that lies in the map.
pub fn subject(fault: usize) -> Option<usize> {
    (OFFSET..2 * OFFSET).contains(&fault).then(|| (fault - OFFSET) * 8)
}

/// Creates the map for whole multiples of `PAGE_SPAN`, and allows them.
pub fn create(range: Range<usize>) {
    map_fixed(entry(range.start)..entry(range.end));
}

/// Allows `range`, which starts at a multiple of eight and whose map was created.
pub fn allow(range: Range<usize>) {
    let (whole, rest) = (range.len() / 8, range.len() % 8);
    fill(range.start, whole, 0);
    fill(range.end - rest, rest.min(1), rest as u8);
}

/// Forbids `range`, which starts at a multiple of eight and whose map was created.
pub fn forbid(range: Range<usize>) {
    fill(range.start, range.len().div_ceil(8), FORBIDDEN);
}

fn fill(address: usize, entries: usize, value: u8) {
    // SAFETY: nothing but the map lives at these addresses.
    unsafe { ptr::write_bytes(entry(address) as *mut u8, value, entries) };
}
