//! Guards the destination of a copy to the host until the copy has run.

use crate::memory::{self, JUNK};
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::os::fd::FromRawFd;
use std::slice;

pub struct Guard {
    bytes: Range<usize>,
    watchpoint: Option<Watchpoint>,
}

impl Guard {
    /// # Safety
    /// `bytes` is the destination of a copy that the caller has asked for.
    pub unsafe fn new(bytes: Range<usize>) -> Guard {
        // Earlier kernels may still need what pinned memory holds.
        if memory::is_pageable(bytes.start) {
            // SAFETY: the copy is entitled to write here.
            memory::fill_with_junk(unsafe {
                slice::from_raw_parts_mut(bytes.start as *mut u8, bytes.len())
            });
        }
        Guard { watchpoint: Watchpoint::new(bytes.start), bytes }
    }

    pub fn overlaps(&self, other: &Range<usize>) -> bool {
        self.bytes.start < other.end && other.start < self.bytes.end
    }

    pub fn check(&self, call: &str) {
        if self.watchpoint.as_ref().is_some_and(Watchpoint::was_hit) || self.was_overwritten() {
            self.report(call, "the host used the result before the stream was synchronised");
        }
    }

    pub fn report(&self, call: &str, cause: &str) -> ! {
        fail!("{call} of {} bytes to {:#x}: {cause}", self.bytes.len(), self.bytes.start)
    }

    fn was_overwritten(&self) -> bool {
        // SAFETY: the destination of a pending copy must stay valid.
        let held =
            unsafe { slice::from_raw_parts(self.bytes.start as *const u8, self.bytes.len()) };
        memory::is_pageable(self.bytes.start)
            && !held.chunks(8).all(|word| JUNK.to_le_bytes().starts_with(word))
    }
}

/// A hardware counter of this thread's accesses to one byte.
struct Watchpoint(File);

impl Watchpoint {
    /// `None` if the system forbids it, or the processor's four are taken.
    fn new(address: usize) -> Option<Watchpoint> {
        /// The first published extension of `perf_event_attr`.
        #[derive(Default)]
        #[repr(C)]
        struct Attributes {
            kind: u32,
            size: u32,
            sampling: [u64; 4],
            flags: u64,
            wakeup: u32,
            accesses: u32,
            address: usize,
            length: u64,
        }
        const BREAKPOINT: u32 = 5;
        const USER_CODE_ONLY: u64 = 0b11 << 5;
        const READS_AND_WRITES: u32 = 3;
        const CLOSE_ON_EXEC: u64 = 8;

        let attributes = Attributes {
            kind: BREAKPOINT,
            size: size_of::<Attributes>() as u32,
            flags: USER_CODE_ONLY,
            accesses: READS_AND_WRITES,
            address,
            length: 1,
            ..Attributes::default()
        };
        // SAFETY: the attributes state their own size, and the new descriptor is ours alone.
        unsafe {
            let fd =
                libc::syscall(libc::SYS_perf_event_open, &attributes, 0, -1, -1, CLOSE_ON_EXEC);
            (fd >= 0).then(|| Watchpoint(File::from_raw_fd(fd as i32)))
        }
    }

    fn was_hit(&self) -> bool {
        let mut count = [0; 8];
        (&self.0).read_exact(&mut count).is_ok() && count != [0; 8]
    }
}
