//! The device memory that a handle keeps for routines that get no buffer and may not allocate.
//!
//! Calls on one stream run in turn and can share a block. Calls on two streams can overlap, so each
//! stream has its own. A graph can be replayed on any stream at any time, and after the handle is
//! gone, so each capture gets a block that the graph owns.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr;

use parking_lot::{Mutex, ReentrantMutex};

use super::vendor::{Allocation, Device, Event, StreamId};
use crate::runtime::reserve;
use crate::{Array, Result, Type};

/// What a family may take.
pub const SCRATCH_BYTES: usize = 256 * 1024;
/// What follows it is kept for the partial results of scans and reductions, which a family may call.
const PARTIALS_END: usize = SCRATCH_BYTES + 32 * 1024;
/// Last come this many 32-bit counters, which every kernel finds at zero and leaves at zero.
pub const TICKETS: usize = 16 * 1024;
const BLOCK_BYTES: usize = PARTIALS_END + TICKETS * size_of::<i32>();

/// We are not told when a stream is destroyed, so beyond this many the one that was used longest
/// ago loses its block. It is twice the streams of one priority that PyTorch cycles through.
const MOST_STREAMS: usize = 64;

pub(super) struct Parts<'a> {
    pub family: Array<'a>,
    pub partials: Array<'a>,
    pub tickets: Array<'a>,
}

struct Block {
    /// The number of the stream or of the capture.
    user: u64,
    parts: Parts<'static>,
    /// Whether that user's work has set the tickets to zero.
    zeroed: bool,
}

impl Block {
    /// # Safety
    /// [`BLOCK_BYTES`] at `address` must last as long as `user` can queue work.
    unsafe fn new(user: u64, address: *mut c_void) -> Self {
        // SAFETY: the caller's promise.
        let all = unsafe { Array::from_raw(address, BLOCK_BYTES, Type::U8) };
        let (family, partials) = (all.first(SCRATCH_BYTES), all.slice(SCRATCH_BYTES..PARTIALS_END));
        let tickets = all.slice(PARTIALS_END..BLOCK_BYTES).cast(Type::I32);
        Self { user, parts: Parts { family, partials, tickets }, zeroed: false }
    }
}

/// What is kept for the streams that have had one address.
struct Slot {
    device: &'static Device,
    stream: StreamId,
    thread: Option<libc::pthread_t>,
    direct: Option<(Block, Allocation)>,
    captured: Option<Block>,
    /// Follows the last use of `direct`, where streams have no numbers.
    last_use: Option<Event>,
}

impl Slot {
    fn retire(&mut self) {
        if let Some((_, memory)) = self.direct.take() {
            self.device.memory.retire(memory);
        }
    }
}

#[derive(Default)]
struct Slots {
    /// The latest to be used is last.
    all: Vec<Slot>,
    /// Allocated with the handle, for its first stream.
    spare: Option<(&'static Device, Allocation)>,
}

#[derive(Default)]
pub struct Scratch {
    slots: ReentrantMutex<RefCell<Slots>>,
    /// Those whose memory counts this handle.
    devices: Mutex<Vec<&'static Device>>,
}

impl Scratch {
    pub(super) fn reserve(&self, device: &'static Device) -> Result {
        self.attach(device)?;
        self.slots.lock().borrow_mut().spare = Some((device, device.memory.allocate(BLOCK_BYTES)?));
        Ok(())
    }

    /// Has the device keep its idle memory for as long as this handle lives.
    pub(super) fn attach(&self, device: &'static Device) -> Result {
        let mut devices = self.devices.lock();
        if !devices.iter().any(|known| ptr::eq(*known, device)) {
            reserve::for_one_more(&mut devices)?;
            devices.push(device);
            device.memory.attach();
        }
        Ok(())
    }

    /// The lock is held throughout, so that threads cannot interleave their launches on one stream.
    pub(super) fn lend<R>(
        &self,
        device: &'static Device,
        stream: StreamId,
        needs_tickets: bool,
        work: impl FnOnce(Parts) -> Result<R>,
    ) -> Result<R> {
        let slots = self.slots.lock();
        let (parts, has_event) =
            self.begin(&mut slots.borrow_mut(), device, stream, needs_tickets)?;
        let result = work(parts);
        if has_event {
            let mut slots = slots.borrow_mut();
            let slot = self.slot(&mut slots.all, device, stream)?;
            slot.last_use.iter().try_for_each(|event| event.record(stream))?;
        }
        result
    }

    /// The stream's block, and whether its event has to be recorded afterwards.
    fn begin(
        &self,
        Slots { all, spare }: &mut Slots,
        device: &'static Device,
        stream: StreamId,
        needs_tickets: bool,
    ) -> Result<(Parts<'_>, bool)> {
        let capture = device.memory.capture(stream)?;
        let slot = self.slot(all, device, stream)?;
        let event = slot.last_use.as_ref().filter(|_| capture.is_none());
        let has_event = event.map(|event| event.precede(stream)).transpose()?.is_some();

        let block = if let Some(capture) = capture {
            match slot.captured.take().filter(|block| block.user == capture.id) {
                Some(block) => slot.captured.insert(block),
                None => {
                    let address = device.memory.lend_to_graph(BLOCK_BYTES, stream, capture)?;
                    // SAFETY: it is never taken back, so it lasts as long as the graph.
                    slot.captured.insert(unsafe { Block::new(capture.id, address) })
                }
            }
        } else {
            let number = device.driver.stream_number(stream)?;
            if slot.direct.as_ref().is_some_and(|(block, _)| block.user != number) {
                slot.retire();
            }
            match &mut slot.direct {
                Some((block, _)) => block,
                vacant => {
                    let memory = match spare.take_if(|(owner, _)| ptr::eq(*owner, device)) {
                        Some((_, memory)) => memory,
                        None => device.memory.allocate(BLOCK_BYTES)?,
                    };
                    // SAFETY: the two are dropped together, and freeing waits for queued work.
                    &mut vacant.insert((unsafe { Block::new(number, memory.address()) }, memory)).0
                }
            }
        };
        if needs_tickets && !block.zeroed {
            device.driver.fill(block.parts.tickets, 0, stream)?;
            block.zeroed = true;
        }
        Ok((Parts { ..block.parts }, has_event))
    }

    fn slot<'a>(
        &self,
        all: &'a mut Vec<Slot>,
        device: &'static Device,
        stream: StreamId,
    ) -> Result<&'a mut Slot> {
        // SAFETY: it has no preconditions.
        let thread = (stream == StreamId::PER_THREAD).then(|| unsafe { libc::pthread_self() });
        let is_it = |slot: &Slot| {
            slot.stream == stream && slot.thread == thread && ptr::eq(slot.device, device)
        };
        match all.iter().rposition(is_it) {
            Some(k) if k + 1 == all.len() => {}
            Some(k) => all[k..].rotate_left(1),
            None => {
                self.attach(device)?;
                if all.len() == MOST_STREAMS {
                    all.remove(0).retire();
                }
                reserve::for_one_more(all)?;
                let last_use = device.driver.event_for(stream)?;
                all.push(Slot { device, stream, thread, direct: None, captured: None, last_use });
            }
        }
        let last = all.len() - 1;
        Ok(&mut all[last])
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.slots.get_mut().take();
        self.devices.get_mut().iter().for_each(|device| device.memory.detach());
    }
}
