//! Reports a block that reads what another wrote in the same launch, with no order between them.
//!
//! The interpreter has no caches, so such a read gives the new value here; on a GPU it may not.
//! By LLVM's memory model, an ordinary write reaches other blocks through a release, and an ordinary
//! read is fresh after an acquire. Only gfx942 spells all of that out in its instructions, so only
//! it is checked. Time stands in for "happens before", which can miss a race but invents none.

use super::reach::Access;
use super::wave::Wave;
use crate::kernel::Dim3;
use crate::{device, memory, shadow};

/// Each 4-byte word of memory has a stamp this far above it: the epoch of its last write.
const STAMPS: usize = 0x0400_0000_0000;
const NEVER: u32 = u32::MAX;

/// Writes of one block that become visible together.
struct Epoch {
    block: Dim3,
    released: u32,
}

pub struct Ledger {
    pub enabled: bool,
    /// The epochs of this launch. Smaller stamps than `first` are from earlier ones.
    epochs: Vec<Epoch>,
    first: u32,
    /// Counts the acquires.
    now: u32,
}

#[derive(Default)]
pub struct Observer {
    /// The stamp of the wave's writes since its last release or barrier.
    writing: Option<u32>,
    acquired: u32,
}

#[derive(Default)]
pub struct Block {
    index: Dim3,
    /// Epochs that a barrier has ended, so that any wave's release covers them.
    unreleased: Vec<u32>,
}

impl Block {
    pub fn new(index: Dim3) -> Block {
        Block { index, unreleased: Vec::new() }
    }

    pub fn barrier(&mut self, waves: &mut [Wave]) {
        let acquired = waves.iter().map(|wave| wave.observer.acquired).max().unwrap_or(0);
        for Wave { observer, .. } in waves {
            self.unreleased.extend(observer.writing.take());
            observer.acquired = acquired;
        }
    }
}

impl Ledger {
    pub fn new() -> Ledger {
        for arena in [memory::DEVICE, memory::HOST] {
            shadow::map_fixed(arena.start + STAMPS..arena.end + STAMPS);
        }
        Ledger { enabled: device::architecture() == "gfx942", epochs: Vec::new(), first: 1, now: 0 }
    }

    pub fn start_launch(&mut self) {
        let first = self.first.checked_add(self.epochs.len() as u32);
        (self.first, self.now) = (first.unwrap_or_else(|| fail!("the stamps have run out")), 0);
        self.epochs.clear();
    }

    pub fn release(&mut self, block: &mut Block, observer: &mut Observer) {
        for stamp in block.unreleased.drain(..).chain(observer.writing.take()) {
            self.epochs[(stamp - self.first) as usize].released = self.now;
        }
    }

    pub fn acquire(&mut self, observer: &mut Observer) {
        self.now += 1;
        observer.acquired = self.now;
    }

    /// The stamp of an epoch with these properties, which is the latest one if that will do.
    fn epoch(&mut self, block: Dim3, released: u32) -> u32 {
        let serves = |last: &Epoch| last.block == block && last.released == released;
        if released == NEVER || !self.epochs.last().is_some_and(serves) {
            self.epochs.push(Epoch { block, released });
        }
        self.first + self.epochs.len() as u32 - 1
    }

    /// Checks and records an access to allocated memory. Parts of words are let be.
    #[inline(always)]
    pub fn note(
        &mut self,
        address: usize,
        access: Access,
        block: &Block,
        observer: &mut Observer,
    ) -> Result<(), String> {
        if !(address | access.size).is_multiple_of(4) {
            return Ok(());
        }
        // SAFETY: every arena has stamps, and only the ledger uses them.
        let stamps = unsafe {
            std::slice::from_raw_parts_mut((address + STAMPS) as *mut u32, access.size / 4)
        };
        if access.reads {
            let horizon = if access.coherent { NEVER } else { observer.acquired };
            for stamp in stamps.iter().filter_map(|stamp| stamp.checked_sub(self.first)) {
                let epoch = &self.epochs[stamp as usize];
                if epoch.block != block.index && epoch.released >= horizon {
                    return Err(unordered(address, epoch));
                }
            }
        }
        if access.writes {
            stamps.fill(if access.coherent {
                self.epoch(block.index, self.now)
            } else {
                *observer.writing.get_or_insert_with(|| self.epoch(block.index, NEVER))
            });
        }
        Ok(())
    }
}

#[cold]
fn unordered(address: usize, epoch: &Epoch) -> String {
    let (writer, place) = (epoch.block, memory::lock().describe(address));
    let lack = if epoch.released == NEVER {
        "that block has not released"
    } else {
        "this one has not acquired"
    };
    format!("a race between blocks: it reads what block {writer} wrote {place}, which {lack}")
}
