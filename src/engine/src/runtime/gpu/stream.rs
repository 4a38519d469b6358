//! Queues work on the caller's stream.

use std::ffi::c_void;

use super::launch::{Argument, Launch, Pointer};
use super::scratch::Scratch;
use super::vendor::mailbox::MOST_WORDS;
use super::vendor::{Device, Function, Lease, StreamId, Transfer};
use crate::kernels::prelude::BLOCK;
use crate::runtime::cpu;
use crate::{Array, Element, Result, Type, Workspace};

/// More blocks than this to a processor gain nothing, since `my_share` loops.
const BLOCKS_PER_PROCESSOR: usize = 1024;

/// In a reduction, enough that a thread's loads outweigh its part in the block's sum.
const ITEMS_PER_THREAD: usize = 8;
/// As many blocks as a large GPU holds at once. Their results must fit in the scratch.
const MOST_PARTIALS: usize = 1024;

const EXCHANGE: &str = "exchange data with the host";

pub struct Stream<'a> {
    pub device: &'static Device,
    pub id: StreamId,
    scratch: &'a Scratch,
}

impl<'a> Stream<'a> {
    pub fn new(device: &'static Device, id: StreamId, scratch: &'a Scratch) -> Self {
        Self { device, id, scratch }
    }

    /// Does at handle creation what should not fail, or allocate, in the middle of a computation.
    pub fn prepare(&self) -> Result {
        self.device.require_kernels()?;
        self.scratch.reserve(self.device)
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
        let blocks = self.blocks_for(threads) as u32;
        self.device.driver.launch(function, blocks, BLOCK as u32, arguments.words(), self.id)
    }

    fn blocks_for(&self, threads: usize) -> usize {
        threads.div_ceil(BLOCK).min(self.device.processors * BLOCKS_PER_PROCESSOR)
    }

    /// Launches exactly this grid, if it is not empty. HIP allows fewer than 2³² threads in all.
    pub fn launch(&self, blocks: usize, threads: usize, launch: Launch) -> Result {
        if blocks == 0 {
            return Ok(());
        }
        let (Ok(blocks), Ok(threads)) = (blocks.try_into(), threads.try_into()) else {
            fail!(InvalidSize, "{} would need {blocks} blocks", launch.kernel)
        };
        let function = self.device.function(&launch.kernel)?;
        self.device.driver.launch(function, blocks, threads, launch.words(), self.id)
    }

    /// Leaves to the first cache what so many `resident` blocks do not need as shared memory.
    pub fn prefer_cache(&self, launch: &Launch, resident: usize) -> Result {
        self.device.prefer_cache(&launch.kernel, resident)
    }

    /// Sets every byte of the array.
    pub fn fill_bytes(&self, array: Array, byte: u8) -> Result {
        if array.is_empty() { Ok(()) } else { self.device.driver.fill(array, byte, self.id) }
    }

    /// Copies all of `from` to the start of `to`. With the host at one end it waits, and so fails
    /// while a graph captures.
    pub fn copy(&self, from: Array, to: Array, transfer: Transfer) -> Result {
        if transfer == Transfer::WithinDevice || from.is_empty() {
            return self.queue_copy(from, to, transfer);
        }
        if transfer == Transfer::ToHost && to.is_local() {
            return self.read_during(from, to, || Ok(()));
        }
        self.refuse_capture(EXCHANGE)?;
        self.queue_copy(from, to, transfer)?;
        self.device.driver.synchronize(self.id)
    }

    /// Waits for the stream, and stores all of `from` at the start of `to`.
    pub fn read_into<T: Element>(&self, from: Array, to: &mut [T]) -> Result {
        self.copy(from, Array::of(to), Transfer::ToHost)
    }

    /// Copies `from` to the host once the work so far is done. The work that `meanwhile` queues must
    /// leave `from` alone, and may still be running afterwards.
    pub fn read_during(
        &self,
        from: Array,
        to: Array,
        meanwhile: impl FnOnce() -> Result,
    ) -> Result {
        self.refuse_capture(EXCHANGE)?;
        let len = from.bytes() / 4;
        let fits = (from.bytes() | from.address().addr()).is_multiple_of(4)
            && (1..=MOST_WORDS).contains(&len);
        let mailbox =
            if fits { self.device.mailboxes().and_then(|all| all.open(len)) } else { None };
        let Some(mailbox) = mailbox else {
            meanwhile()?;
            self.queue_copy(from, to, Transfer::ToHost)?;
            return self.device.driver.synchronize(self.id);
        };
        let post = kernel!(primitives::post::post[threads: MOST_WORDS](
            len, from, stamp: mailbox.stamp(), to: Pointer::to_mapped(mailbox.address())
        ));
        self.launch(1, MOST_WORDS, post)?;
        meanwhile()?;
        if !mailbox.watch() {
            self.device.driver.synchronize(self.id)?;
        }
        cpu::copy(Array::of(&mut mailbox.words()).first(len), to);
        Ok(())
    }

    /// Copies a result to the host, and waits. If the memory is the C caller's own, a graph may
    /// capture that, and then writes there at each launch: NVIDIA's samples rely on it.
    pub fn deliver(&self, from: Array, to: Array) -> Result {
        if to.is_local() || !self.is_capturing()? {
            return self.read_during(from, to, || Ok(()));
        }
        self.queue_copy(from, to, Transfer::ToHost)
    }

    fn queue_copy(&self, from: Array, to: Array, transfer: Transfer) -> Result {
        if from.is_empty() {
            return Ok(());
        }
        self.device.driver.copy(from, to.cast(Type::U8).first(from.bytes()), transfer, self.id)
    }

    /// Where the allocation that holds the array's start begins, if the runtime knows.
    pub fn allocation_of(&self, array: Array) -> Option<usize> {
        self.device.driver.allocation_of(array)
    }

    pub fn is_capturing(&self) -> Result<bool> {
        self.device.driver.is_capturing(self.id)
    }

    /// Fails before the runtime would, which leaves the capture valid and names the cause.
    pub(in crate::runtime) fn refuse_capture(&self, need: &str) -> Result {
        ensure!(
            !self.is_capturing()?,
            NotSupported,
            "the stream is capturing a graph, but this call has to {need}"
        );
        Ok(())
    }

    pub fn synchronize(&self) -> Result {
        self.refuse_capture("wait for the GPU")?;
        self.device.driver.synchronize(self.id)
    }

    /// Memory for the work of one call.
    pub(in crate::runtime) fn lend(&self, bytes: usize) -> Result<(*mut c_void, Lease)> {
        self.scratch.attach(self.device)?;
        self.device.memory.lend(bytes, self.id)
    }

    /// See [`crate::Context::with_scratch`].
    pub fn with_scratch<R>(&self, work: impl FnOnce(Workspace) -> Result<R>) -> Result<R> {
        self.scratch.lend(self.device, self.id, false, |parts| work(Workspace::new(parts.family)))
    }

    /// [`Self::with_scratch`], and [`super::TICKETS`] counters by which blocks learn who finished
    /// last. They are zero, and each kernel must leave them so.
    pub fn with_tickets<R>(&self, work: impl FnOnce(Workspace, Array) -> Result<R>) -> Result<R> {
        self.scratch.lend(self.device, self.id, true, |parts| {
            work(Workspace::new(parts.family), parts.tickets)
        })
    }

    /// Lends memory for one partial result from each block of a two-kernel reduction or scan.
    pub fn with_partials<R>(
        &self,
        ty: Type,
        blocks: usize,
        work: impl FnOnce(Array) -> Result<R>,
    ) -> Result<R> {
        self.scratch
            .lend(self.device, self.id, false, |parts| work(parts.partials.cast(ty).first(blocks)))
    }

    /// How many blocks a two-kernel reduction or scan of `len` items gets. It depends on nothing
    /// else, so that sums round the same way on every GPU of a wave size.
    pub fn reduction_blocks(len: usize) -> usize {
        len.div_ceil(ITEMS_PER_THREAD * BLOCK).clamp(1, MOST_PARTIALS)
    }
}
