//! The device memory that a handle keeps for routines that get no buffer and may not allocate.
//!
//! Calls on one stream run in turn and can share it. Calls on two streams can overlap, so each
//! stream has its own.

use std::cell::RefCell;
use std::thread::{self, ThreadId};

use parking_lot::{Mutex, ReentrantMutex};

use super::{Device, Stream, StreamId};
use crate::{Array, Buffer, Result, Type};

/// What a family may take.
pub const SCRATCH_BYTES: usize = 256 * 1024;
/// What follows it is kept for the partial results of scans and reductions, which a family may call.
const PARTIALS_END: usize = SCRATCH_BYTES + 32 * 1024;
/// Last come this many 32-bit counters, which every kernel finds at zero and leaves at zero.
pub const TICKETS: usize = 16 * 1024;
const PLACE_BYTES: usize = PARTIALS_END + TICKETS * size_of::<i32>();

/// Enough that moving a handle to a stream about to be captured seldom needs an allocation.
const STREAMS_PER_BUFFER: usize = 4;

/// On both vendors, the name of a different stream in each thread.
const PER_THREAD_STREAM: StreamId = StreamId(2);

#[derive(Debug, Default)]
pub struct ScratchPool {
    shelves: ReentrantMutex<RefCell<Vec<Shelf>>>,
    /// The addresses of the places whose tickets have been set to zero.
    zeroed: Mutex<Vec<usize>>,
}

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
        self.shelves.lock().borrow_mut().push(Shelf::new(stream)?);
        Ok(())
    }

    /// Lends the family's part and the primitives' part.
    pub(super) fn lend<R>(
        &self,
        stream: &Stream,
        work: impl FnOnce(Array, Array) -> Result<R>,
    ) -> Result<R> {
        self.with_place(stream, |place| {
            work(place.first(SCRATCH_BYTES), place.slice(SCRATCH_BYTES..PARTIALS_END))
        })
    }

    /// Lends the family's part and the tickets, which are zeroed on first use.
    pub(super) fn lend_tickets<R>(
        &self,
        stream: &Stream,
        work: impl FnOnce(Array, Array) -> Result<R>,
    ) -> Result<R> {
        self.with_place(stream, |place| {
            let tickets = place.slice(PARTIALS_END..PLACE_BYTES).cast(Type::I32);
            if !self.zeroed.lock().contains(&place.address().addr()) {
                stream.fill_bytes(tickets, 0)?;
                // A graph may never be launched.
                if !stream.is_capturing()? {
                    self.zeroed.lock().push(place.address().addr());
                }
            }
            work(place.first(SCRATCH_BYTES), tickets)
        })
    }

    /// The lock is held throughout, so that threads cannot interleave their launches on one stream.
    fn with_place<R>(&self, stream: &Stream, work: impl FnOnce(Array) -> Result<R>) -> Result<R> {
        let shelves = self.shelves.lock();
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
        work(unsafe { Array::from_raw(address, PLACE_BYTES, Type::U8) })
    }
}
