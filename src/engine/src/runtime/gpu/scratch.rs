//! The device memory that a handle keeps for routines that get no buffer and may not allocate.
//!
//! Calls on one stream run in turn and can share a place. Calls on two streams can overlap, so each
//! stream has its own. A graph can be replayed on any stream at any time, so each capture has its
//! own too.

use std::cell::RefCell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::{Mutex, ReentrantMutex};

use super::{Device, Stream, StreamId};
use crate::runtime::reserve;
use crate::{Array, Buffer, Result, Type};

/// What a family may take.
pub const SCRATCH_BYTES: usize = 256 * 1024;
/// What follows it is kept for the partial results of scans and reductions, which a family may call.
const PARTIALS_END: usize = SCRATCH_BYTES + 32 * 1024;
/// Last come this many 32-bit counters, which every kernel finds at zero and leaves at zero.
pub const TICKETS: usize = 16 * 1024;
const PLACE_BYTES: usize = PARTIALS_END + TICKETS * size_of::<i32>();

/// Enough that a new stream or capture seldom needs an allocation.
const PLACES_PER_BUFFER: usize = 4;

/// On both vendors, the name of a different stream in each thread.
const PER_THREAD_STREAM: StreamId = StreamId(2);

/// Work that runs in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct User {
    pool: usize,
    stream: StreamId,
    thread: Option<libc::pid_t>,
    capture: Option<u64>,
}

#[derive(Debug)]
struct Place {
    device: &'static Device,
    memory: Array<'static>,
    user: Option<User>,
    /// Whether this user's work has set the tickets to zero.
    zeroed: bool,
}

#[derive(Debug, Default)]
struct Shelf {
    places: Vec<Place>,
    buffers: Vec<Buffer>,
}

impl Shelf {
    fn grow(&mut self, stream: &Stream) -> Result {
        let allocate = || Buffer::lasting(stream, Type::U8, PLACES_PER_BUFFER * PLACE_BYTES);
        let buffer = stream.device.driver().outside_capture(allocate)?;
        let has_room = self.places.try_reserve(PLACES_PER_BUFFER).is_ok() && !reserve::is_low();
        ensure!(has_room, OutOfMemory, "cannot allocate scratch for another stream or graph");
        self.places.extend((0..PLACES_PER_BUFFER).map(|k| {
            let address = buffer.array().address().wrapping_byte_add(k * PLACE_BYTES);
            // SAFETY: the buffer is freed only with the shelf, and so with this place.
            let memory = unsafe { Array::from_raw(address, PLACE_BYTES, Type::U8) };
            Place { device: stream.device, memory, user: None, zeroed: false }
        }));
        self.buffers.push(buffer);
        Ok(())
    }

    fn find(&self, device: &Device, user: Option<User>) -> Option<usize> {
        self.places.iter().position(|place| ptr::eq(place.device, device) && place.user == user)
    }

    /// The user's place. A new one is given only if `claim` succeeds for it.
    fn place(
        &mut self,
        stream: &Stream,
        user: User,
        claim: impl FnOnce(usize) -> Result,
    ) -> Result<&mut Place> {
        if let Some(k) = self.find(stream.device, Some(user)) {
            return Ok(&mut self.places[k]);
        }
        let vacant = self.find(stream.device, None);
        let k = vacant.unwrap_or(self.places.len());
        if vacant.is_none() {
            self.grow(stream)?;
        }
        claim(k)?;
        let place = &mut self.places[k];
        (place.user, place.zeroed) = (Some(user), false);
        Ok(place)
    }
}

/// The places of graphs whose end the runtime reports. They outlive the handle that captured them,
/// and go to later graphs.
struct Leases {
    shelf: Shelf,
    /// Each place that is lent, and the flag that its graph raises when it is gone.
    lent: Vec<(usize, Box<AtomicBool>)>,
}

static LEASES: Mutex<Leases> = Mutex::new(Leases {
    shelf: Shelf { places: Vec::new(), buffers: Vec::new() },
    lent: Vec::new(),
});

impl Leases {
    fn place(&mut self, stream: &Stream, user: User) -> Result<&mut Place> {
        extern "C" fn end(ended: *mut std::ffi::c_void) {
            // SAFETY: the flag is freed only after it is raised.
            unsafe { AtomicBool::from_ptr(ended.cast()) }.store(true, Release);
        }
        for (k, _) in self.lent.extract_if(.., |(_, ended)| ended.load(Acquire)) {
            self.shelf.places[k].user = None;
        }
        self.shelf.place(stream, user, |k| {
            let ended = Box::new(AtomicBool::new(false));
            let flag = ended.as_ptr().cast();
            self.lent.push((k, ended));
            // SAFETY: `end` takes this flag, on any thread.
            let asked = unsafe { stream.device.at_end_of_graph(stream.id, end, flag) };
            asked.inspect_err(|_| drop(self.lent.pop()))
        })
    }
}

#[derive(Debug)]
pub struct ScratchPool {
    /// Tells this pool's captures from those of other handles.
    serial: usize,
    shelf: ReentrantMutex<RefCell<Shelf>>,
}

impl Default for ScratchPool {
    fn default() -> Self {
        static POOLS: AtomicUsize = AtomicUsize::new(0);
        Self { serial: POOLS.fetch_add(1, Relaxed), shelf: ReentrantMutex::default() }
    }
}

impl ScratchPool {
    pub(super) fn reserve(&self, stream: &Stream) -> Result {
        self.shelf.lock().borrow_mut().grow(stream)
    }

    /// Lends the family's part and the primitives' part.
    pub(super) fn lend<R>(
        &self,
        stream: &Stream,
        work: impl FnOnce(Array, Array) -> Result<R>,
    ) -> Result<R> {
        self.with_place(stream, false, |place| {
            work(place.first(SCRATCH_BYTES), place.slice(SCRATCH_BYTES..PARTIALS_END))
        })
    }

    /// Lends the family's part and the tickets, which are zeroed on first use.
    pub(super) fn lend_tickets<R>(
        &self,
        stream: &Stream,
        work: impl FnOnce(Array, Array) -> Result<R>,
    ) -> Result<R> {
        self.with_place(stream, true, |place| work(place.first(SCRATCH_BYTES), tickets(place)))
    }

    /// The lock is held throughout, so that threads cannot interleave their launches on one stream.
    fn with_place<R>(
        &self,
        stream: &Stream,
        zeroed: bool,
        work: impl FnOnce(Array) -> Result<R>,
    ) -> Result<R> {
        let shelf = self.shelf.lock();
        let memory = self.memory(&mut shelf.borrow_mut(), stream, zeroed)?;
        work(memory)
    }

    fn memory(&self, shelf: &mut Shelf, stream: &Stream, zeroed: bool) -> Result<Array<'_>> {
        // SAFETY: gettid has no preconditions.
        let thread = (stream.id == PER_THREAD_STREAM).then(|| unsafe { libc::gettid() });
        let capture = stream.device.driver().capture(stream.id)?;
        let user = User { pool: self.serial, stream: stream.id, thread, capture };

        let is_leased = capture.is_some() && stream.device.reports_end_of_graphs();
        let mut leases = is_leased.then(|| LEASES.lock());
        let place = match &mut leases {
            Some(leases) => leases.place(stream, user)?,
            None => shelf.place(stream, user, |_| Ok(()))?,
        };
        if zeroed && !place.zeroed {
            stream.fill_bytes(tickets(place.memory), 0)?;
            place.zeroed = true;
        }
        Ok(place.memory)
    }
}

fn tickets(place: Array) -> Array {
    place.slice(PARTIALS_END..PLACE_BYTES).cast(Type::I32)
}
