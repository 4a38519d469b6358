//! Device, pinned and managed memory.
//!
//! Device pointers lead nowhere while the host runs: the pages are parked at another address, and
//! one `mremap` moves their page tables into place for as long as kernels run.

use crate::device::MEMORY_BYTES;
use crate::{shadow, traps};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::{fmt, io, slice};

const ARENA_BYTES: usize = 64 << 30;
pub const DEVICE: Range<usize> = arena_at(0x3000_0000_0000);
const PARKED: Range<usize> = arena_at(0x3100_0000_0000);
pub const HOST: Range<usize> = arena_at(0x3200_0000_0000);
pub const STACKS: Range<usize> = arena_at(0x3300_0000_0000);

/// The least forbidden space on either side of an allocation.
const MARGIN: usize = 1024;
/// Larger allocations get junk only at their ends, and give their pages back when freed.
const LARGE: usize = 64 << 20;
/// A NaN as `f32` and as `f64`, and far out of range as an index.
pub const JUNK: u64 = 0x7ff7_a5a5_7ff7_a5a5;

const fn arena_at(start: usize) -> Range<usize> {
    start..start + ARENA_BYTES
}

pub fn fill_with_junk(bytes: &mut [u8]) {
    let (words, rest) = bytes.as_chunks_mut();
    words.fill(JUNK.to_le_bytes());
    rest.copy_from_slice(&JUNK.to_le_bytes()[..rest.len()]);
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Device,
    Pinned,
    Managed,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Live,
    /// Freed by the host, but still in use by queued work.
    Retired,
    Freed,
}

struct Allocation {
    bytes: Range<usize>,
    kind: Kind,
    life: Life,
}

impl fmt::Display for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let life = if self.life == Life::Freed { "freed " } else { "" };
        let kind = match self.kind {
            Kind::Device => "device",
            Kind::Pinned => "pinned",
            Kind::Managed => "managed",
        };
        write!(f, "a {life}{kind} allocation of {} bytes", self.bytes.len())
    }
}

/// Says where `address` lies relative to `object`, which occupies `bytes`.
pub fn locate(address: usize, bytes: &Range<usize>, object: impl fmt::Display) -> String {
    if address < bytes.start {
        format!("{} bytes before {object}", bytes.start - address)
    } else if address >= bytes.end {
        format!("{} bytes past the end of {object}", address - bytes.end)
    } else {
        format!("at byte {} of {object}", address - bytes.start)
    }
}

/// Hands out slots whose sizes are powers of two.
struct Arena {
    unused: Range<usize>,
    /// The shadow map exists below this address.
    mapped: usize,
    /// Freed slots by the logarithm of their size, oldest first.
    freed: [VecDeque<usize>; 40],
}

impl Arena {
    fn new(addresses: Range<usize>, pages: Range<usize>) -> Arena {
        shadow::map_fixed(pages.clone());
        // SAFETY: advice on pages that are ours.
        unsafe { libc::madvise(pages.start as _, pages.len(), libc::MADV_HUGEPAGE) };
        Arena { mapped: addresses.start, unused: addresses, freed: [const { VecDeque::new() }; 40] }
    }

    fn slot_size(bytes: usize) -> usize {
        (bytes + 2 * MARGIN).next_power_of_two()
    }

    fn take(&mut self, bytes: usize) -> Option<usize> {
        let size = Arena::slot_size(bytes);
        let freed = &mut self.freed[size.ilog2() as usize];
        // A few slots rest before they are reused, so that a use after free finds them forbidden.
        if freed.len() > ((4 << 20) / size).min(16) {
            return freed.pop_front();
        }
        if size > self.unused.len() {
            return None;
        }
        let slot = self.unused.start;
        self.unused.start += size;
        if self.unused.start > self.mapped {
            let fresh = self.mapped..self.unused.start.next_multiple_of(1 << 20);
            self.mapped = fresh.end;
            shadow::create(fresh.clone());
            shadow::forbid(fresh);
        }
        Some(slot)
    }

    fn give_back(&mut self, slot: usize, bytes: usize) {
        self.freed[Arena::slot_size(bytes).ilog2() as usize].push_back(slot);
    }
}

pub struct Memory {
    device: Arena,
    host: Arena,
    /// The latest allocation in each slot, by the slot's address.
    slots: BTreeMap<usize, Allocation>,
    device_bytes: usize,
    exposed: bool,
}

pub fn lock() -> MutexGuard<'static, Memory> {
    static MEMORY: LazyLock<Mutex<Memory>> = LazyLock::new(|| {
        traps::install();
        Mutex::new(Memory {
            device: Arena::new(DEVICE, PARKED),
            host: Arena::new(HOST, HOST),
            slots: BTreeMap::new(),
            device_bytes: 0,
            exposed: false,
        })
    });
    MEMORY.lock().expect("a panic ends the process")
}

/// Whether `address` is ordinary host memory, which kernels cannot reach.
pub fn is_pageable(address: usize) -> bool {
    !DEVICE.contains(&address) && !HOST.contains(&address)
}

impl Memory {
    pub fn available(&self) -> usize {
        MEMORY_BYTES - self.device_bytes
    }

    pub fn allocate(&mut self, size: usize, kind: Kind) -> Option<usize> {
        let on_device = kind == Kind::Device;
        if size > if on_device { self.available() } else { MEMORY_BYTES } {
            return None;
        }
        let slot = self.arena(kind).take(size)?;
        let bytes = slot + MARGIN..slot + MARGIN + size;
        self.device_bytes += if on_device { size } else { 0 };
        shadow::allow(bytes.clone());
        // SAFETY: the slot is mapped, and nobody else has it yet.
        let contents = unsafe { slice::from_raw_parts_mut(self.reach(bytes.start), size) };
        if kind == Kind::Pinned {
            contents.fill(0);
        } else if size <= LARGE {
            fill_with_junk(contents);
        } else {
            fill_with_junk(&mut contents[..LARGE / 2]);
            fill_with_junk(&mut contents[(size - LARGE / 2) & !7..]);
        }
        self.slots.insert(slot, Allocation { bytes, kind, life: Life::Live });
        Some(slot + MARGIN)
    }

    /// The first half of freeing. Gives the size, or `None` if no live allocation starts here.
    pub fn retire(&mut self, start: usize) -> Option<usize> {
        let allocation = self.slots.get_mut(&start.checked_sub(MARGIN)?)?;
        (allocation.life == Life::Live).then(|| {
            allocation.life = Life::Retired;
            allocation.bytes.len()
        })
    }

    /// The second half of freeing, once earlier work is done.
    pub fn release(&mut self, start: usize) {
        let slot = start - MARGIN;
        let allocation = self.slots.get_mut(&slot).expect("it was retired");
        allocation.life = Life::Freed;
        let (size, kind) = (allocation.bytes.len(), allocation.kind);
        shadow::forbid(start..start + size);
        self.device_bytes -= if kind == Kind::Device { size } else { 0 };
        if size > LARGE {
            // SAFETY: a slot starts on a page, and holds nothing else.
            unsafe { libc::madvise(self.reach(slot).cast(), MARGIN + size, libc::MADV_DONTNEED) };
        }
        self.arena(kind).give_back(slot, size);
    }

    /// Reports a range that starts in our memory but does not lie within one allocation.
    pub fn check(&self, call: &str, start: usize, size: usize) {
        let holds = |allocation: &Allocation| {
            allocation.life != Life::Freed
                && allocation.bytes.contains(&start)
                && size <= allocation.bytes.end - start
        };
        if !is_pageable(start) && !self.nearest(start).is_some_and(holds) {
            fail!("{call}: out of bounds: {size} bytes, starting {}", self.describe(start));
        }
    }

    pub fn describe(&self, address: usize) -> String {
        match self.nearest(address) {
            _ if address < 1 << 16 => format!("at {address:#x}, through a null pointer"),
            Some(allocation) if !is_pageable(address) => {
                locate(address, &allocation.bytes, allocation)
            }
            _ => format!("at {address:#x}, which is host memory or a wild pointer"),
        }
    }

    /// The bytes of the allocation that has `address`, unless it is freed.
    pub fn allocation(&self, address: usize) -> Option<Range<usize>> {
        let allocation = self.nearest(address).filter(|it| it.life != Life::Freed)?;
        allocation.bytes.contains(&address).then(|| allocation.bytes.clone())
    }

    /// Where the simulator itself finds `address` at present.
    pub fn reach(&self, address: usize) -> *mut u8 {
        let parked = DEVICE.contains(&address) && !self.exposed;
        (if parked { address - DEVICE.start + PARKED.start } else { address }) as *mut u8
    }

    /// Makes device pointers valid, or invalid again.
    pub fn expose(&mut self, exposed: bool) {
        if exposed == self.exposed {
            return;
        }
        self.exposed = exposed;
        let (from, to) = if exposed { (PARKED, DEVICE) } else { (DEVICE, PARKED) };
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: both ranges are ours, far from any address that the system hands out.
        let moved = unsafe { libc::mremap(from.start as _, from.len(), to.len(), flags, to.start) };
        if moved == libc::MAP_FAILED {
            fail!("cannot move device memory: {}", io::Error::last_os_error());
        }
    }

    fn arena(&mut self, kind: Kind) -> &mut Arena {
        if kind == Kind::Device { &mut self.device } else { &mut self.host }
    }

    fn nearest(&self, address: usize) -> Option<&Allocation> {
        self.slots.range(..=address).next_back().map(|(_, allocation)| allocation)
    }
}
