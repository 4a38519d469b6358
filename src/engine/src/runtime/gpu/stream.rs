//! Queues work on the caller's stream.

use super::launch::{Argument, Launch, Words};
use super::{BLOCK, Device, Function, ScratchPool};
use crate::{Array, Result, Transfer, Type, Workspace};

/// More blocks than this to a processor gain nothing, since `my_share` loops.
const BLOCKS_PER_PROCESSOR: usize = 1024;

/// A `hipStream_t` or a `CUstream`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct StreamId(pub usize);

pub struct Stream<'a> {
    pub device: &'static Device,
    pub id: StreamId,
    scratch: &'a ScratchPool,
}

impl<'a> Stream<'a> {
    pub fn new(device: &'static Device, id: StreamId, scratch: &'a ScratchPool) -> Self {
        Self { device, id, scratch }
    }

    /// Does at handle creation what should not fail, or allocate, in the middle of a computation.
    pub fn prepare(&self) -> Result {
        self.device.compiler()?;
        self.scratch.reserve(self)
    }

    /// Launches a `KERNEL(BLOCK)` that loops over `my_share` of some items. `threads` is the number
    /// of items times the lanes for each.
    pub fn for_each(&self, threads: usize, launch: Launch) -> Result {
        self.launch(self.blocks_for(threads), BLOCK, launch)
    }

    /// [`Self::for_each`] for a kernel that is loaded already.
    pub fn for_each_of(
        &self,
        function: Function,
        threads: usize,
        arguments: impl Argument,
    ) -> Result {
        if threads == 0 {
            return Ok(());
        }
        let (blocks, words) = (self.blocks_for(threads) as u32, Words::of(&arguments));
        self.device.driver().launch(function, blocks, BLOCK as u32, words.as_slice(), self.id)
    }

    fn blocks_for(&self, threads: usize) -> usize {
        threads.div_ceil(BLOCK).min(self.device.processors * BLOCKS_PER_PROCESSOR)
    }

    /// Launches exactly this grid, if it is not empty. HIP allows fewer than 2³² threads in all.
    pub fn launch(
        &self,
        blocks: usize,
        threads: usize,
        Launch { kernel, words }: Launch,
    ) -> Result {
        if blocks == 0 {
            return Ok(());
        }
        let (Ok(blocks), Ok(threads)) = (blocks.try_into(), threads.try_into()) else {
            fail!(InvalidSize, "{kernel} would need {blocks} blocks")
        };
        let function = self.device.function(&kernel)?;
        self.device.driver().launch(function, blocks, threads, words.as_slice(), self.id)
    }

    /// Sets every byte of the array.
    pub fn fill_bytes(&self, array: Array, byte: u8) -> Result {
        if array.is_empty() { Ok(()) } else { self.device.driver().fill(array, byte, self.id) }
    }

    /// Copies all of `from` to the start of `to`.
    ///
    /// With the host at one end it waits, unless a graph is capturing: NVIDIA's samples capture
    /// calls whose result goes to the host.
    pub fn copy(&self, from: Array, to: Array, transfer: Transfer) -> Result {
        if from.is_empty() {
            return Ok(());
        }
        let driver = self.device.driver();
        driver.copy(from, to.cast(Type::U8).first(from.bytes()), transfer, self.id)?;
        if transfer != Transfer::WithinDevice && !driver.is_capturing(self.id)? {
            self.synchronize()?;
        }
        Ok(())
    }

    pub fn is_capturing(&self) -> Result<bool> {
        self.device.driver().is_capturing(self.id)
    }

    pub fn synchronize(&self) -> Result {
        self.device.driver().synchronize(self.id)
    }

    /// See [`crate::Context::with_scratch`].
    pub fn with_scratch<R>(&self, work: impl FnOnce(Workspace) -> Result<R>) -> Result<R> {
        self.scratch.lend(self, |scratch, _| work(Workspace::new(scratch)))
    }

    /// [`Self::with_scratch`], and [`super::TICKETS`] counters by which blocks learn who finished
    /// last. They are zero, and each kernel must leave them so.
    pub fn with_tickets<R>(&self, work: impl FnOnce(Workspace, Array) -> Result<R>) -> Result<R> {
        self.scratch.lend_tickets(self, |scratch, tickets| work(Workspace::new(scratch), tickets))
    }

    /// Lends room for one partial result from each block of a two-kernel reduction or scan.
    pub fn with_partials<R>(
        &self,
        ty: Type,
        blocks: usize,
        work: impl FnOnce(Array) -> Result<R>,
    ) -> Result<R> {
        self.scratch.lend(self, |_, partials| work(partials.cast(ty).first(blocks)))
    }

    /// How many blocks a two-kernel reduction or scan of `len` items gets. It depends on nothing
    /// else, so that sums round the same way on every GPU of a wave size.
    pub fn reduction_blocks(len: usize) -> usize {
        len.div_ceil(8 * BLOCK).clamp(1, 1024)
    }
}
