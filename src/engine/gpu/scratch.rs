//! The device memory that a handle keeps for routines that get no buffer and may not allocate.
//!
//! Calls on one stream run in turn and can share it. Calls on two streams can overlap, so each
//! stream has its own.

use std::cell::RefCell;
use std::thread::{self, ThreadId};

use parking_lot::ReentrantMutex;

use super::{Device, Stream, StreamId};
use crate::{Array, Buffer, Result, Type};

/// What a family may take.
pub const SCRATCH_BYTES: usize = 256 * 1024;
/// What follows it is kept for the partial results of scans and reductions, which a family may call.
const PLACE_BYTES: usize = SCRATCH_BYTES + 32 * 1024;

/// Enough that moving a handle to a stream about to be captured seldom needs an allocation.
const STREAMS_PER_BUFFER: usize = 4;

/// On both vendors, the name of a different stream in each thread.
const PER_THREAD_STREAM: StreamId = StreamId(2);

#[derive(Debug, Default)]
pub struct ScratchPool(ReentrantMutex<RefCell<Vec<Shelf>>>);

#[derive(Debug)]
struct Shelf {
    device: &'static Device,
    memory: Buffer,
    users: Vec<(StreamId, Option<ThreadId>)>,
}

impl Shelf {
    fn new(stream: &Stream) -> Result<Self> {
        let bytes = STREAMS_PER_BUFFER * PLACE_BYTES;
        let allocate = || Buffer::lasting(stream, Type::U8, bytes);
        let memory = stream.device.driver().outside_capture(allocate)?;
        Ok(Self { device: stream.device, memory, users: Vec::new() })
    }

    /// The place of this stream, which is given one if there is room.
    fn place(&mut self, stream: &Stream) -> Option<usize> {
        if !std::ptr::eq(self.device, stream.device) {
            return None;
        }
        let user = (stream.id, (stream.id == PER_THREAD_STREAM).then(|| thread::current().id()));
        if !self.users.contains(&user) && self.users.len() < STREAMS_PER_BUFFER {
            self.users.push(user);
        }
        self.users.iter().position(|known| *known == user)
    }
}

impl ScratchPool {
    pub(super) fn reserve(&self, stream: &Stream) -> Result {
        self.0.lock().borrow_mut().push(Shelf::new(stream)?);
        Ok(())
    }

    /// Lends the family's part and the primitives' part. The lock is held throughout, so that
    /// threads cannot interleave their launches on one stream.
    pub(super) fn lend<R>(
        &self,
        stream: &Stream,
        work: impl FnOnce(Array, Array) -> Result<R>,
    ) -> Result<R> {
        let shelves = self.0.lock();
        let address = loop {
            let find = |shelf: &mut Shelf| {
                let start = shelf.place(stream)? * PLACE_BYTES;
                Some(shelf.memory.array().address().wrapping_byte_add(start))
            };
            if let Some(address) = shelves.borrow_mut().iter_mut().find_map(find) {
                break address;
            }
            self.reserve(stream)?;
        };
        // SAFETY: shelves are freed only with the pool.
        let memory = unsafe { Array::from_raw(address, PLACE_BYTES, Type::U8) };
        work(memory.first(SCRATCH_BYTES), memory.slice(SCRATCH_BYTES..PLACE_BYTES))
    }
}
