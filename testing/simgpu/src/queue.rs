//! Streams. Work runs as late as HIP allows: when a call waits for it, on that call's thread.

use crate::capture::{Capture, Graph};
use crate::kernel::Launch;
use crate::memory::{self, is_pageable};
use crate::readback::Guard;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};
use std::{mem, ptr, slice};

pub const NULL_STREAM: usize = 0;
/// A device makes progress unasked; ours does once this much is queued, or held for the queue.
const MAX_TASKS: usize = 4096;
const MAX_HELD_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct Work {
    /// The HIP call that asked for it.
    pub call: &'static str,
    pub action: Action,
}

#[derive(Clone)]
pub enum Action {
    Launch(Launch),
    Copy {
        to: usize,
        from: usize,
        size: usize,
    },
    /// A copy from pageable memory, which HIP reads before the call returns.
    Upload {
        to: usize,
        bytes: Vec<u8>,
    },
    Fill {
        to: usize,
        byte: u8,
        size: usize,
    },
    Free {
        start: usize,
        size: usize,
    },
}

impl Work {
    fn held_bytes(&self) -> usize {
        match &self.action {
            Action::Upload { bytes, .. } => bytes.len(),
            Action::Free { size, .. } => *size,
            _ => 0,
        }
    }

    /// The bytes read and written, where known.
    fn ranges(&self) -> [Option<Range<usize>>; 2] {
        let span = |start: usize, size: usize| Some(start..start.saturating_add(size));
        match self.action {
            Action::Copy { to, from, size } => [span(from, size), span(to, size)],
            Action::Upload { to, ref bytes } => [None, span(to, bytes.len())],
            Action::Fill { to, size, .. } => [None, span(to, size)],
            Action::Launch(_) | Action::Free { .. } => [None, None],
        }
    }

    fn check_bounds(&self) {
        for range in self.ranges().into_iter().flatten() {
            memory::lock().check(self.call, range.start, range.len());
        }
    }

    fn run(&self) {
        // Again, because another stream may have freed the memory since.
        self.check_bounds();
        // The lock is never held over an access, so that a fault can be described.
        let reach = |address| memory::lock().reach(address);
        // SAFETY: ranges in our memory were just checked; the caller vouches for the others.
        unsafe {
            match self.action {
                Action::Launch(ref launch) => {
                    memory::lock().expose(true);
                    launch.kernel.run(launch);
                }
                Action::Copy { to, from, size } => ptr::copy(reach(from), reach(to), size),
                Action::Upload { to, ref bytes } => {
                    reach(to).copy_from(bytes.as_ptr(), bytes.len())
                }
                Action::Fill { to, byte, size } => reach(to).write_bytes(byte, size),
                Action::Free { start, .. } => memory::lock().release(start),
            }
        }
    }
}

struct Task {
    stream: usize,
    /// Whether the stream is ordered with the null stream.
    blocking: bool,
    work: Work,
    guard: Option<Guard>,
}

pub struct Stream {
    blocking: bool,
    pub capture: Option<Capture>,
}

pub struct Queue {
    streams: BTreeMap<usize, Stream>,
    /// Captured graphs and their executable copies alike.
    pub graphs: BTreeMap<usize, Graph>,
    last_handle: usize,
    /// The pending work of all streams, oldest first.
    tasks: Vec<Task>,
    held_bytes: usize,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    streams: BTreeMap::new(),
    graphs: BTreeMap::new(),
    last_handle: 0x5100_0000,
    tasks: Vec::new(),
    held_bytes: 0,
});

/// Whoever holds this lock has the device.
pub fn lock() -> MutexGuard<'static, Queue> {
    QUEUE.lock().expect("a panic ends the process")
}

impl Queue {
    /// Handles are never reused, so a stale one is always noticed.
    pub fn new_handle(&mut self) -> usize {
        self.last_handle += 16;
        self.last_handle
    }

    pub fn create_stream(&mut self, blocking: bool) -> usize {
        let handle = self.new_handle();
        self.streams.insert(handle, Stream { blocking, capture: None });
        handle
    }

    pub fn destroy_stream(&mut self, call: &str, stream: usize) {
        self.forbid_capture_of(call, stream);
        self.drain(Some(stream));
        self.streams.remove(&stream);
    }

    /// `None` for the null stream.
    pub fn stream(&mut self, call: &str, handle: usize) -> Option<&mut Stream> {
        let stream = self.streams.get_mut(&handle);
        if stream.is_none() && handle != NULL_STREAM {
            fail!("{call}: stream {handle:#x} was destroyed, or never created");
        }
        stream
    }

    pub fn capture(&mut self, id: u64) -> Option<&mut Capture> {
        let mut captures = self.streams.values_mut().filter_map(|stream| stream.capture.as_mut());
        captures.find(|capture| capture.id == id)
    }

    /// Whether work on the null stream would have to wait for a stream that is being captured.
    pub fn null_stream_is_entangled(&self) -> bool {
        self.streams.values().any(|stream| stream.blocking && stream.capture.is_some())
    }

    /// Reports `call` if `stream` is being captured.
    pub fn forbid_capture_of(&mut self, call: &str, stream: usize) {
        match self.stream(call, stream).map(|stream| stream.capture.is_some()) {
            Some(true) => fail!("{call} on a stream during graph capture"),
            None if self.null_stream_is_entangled() => {
                fail!("{call} uses the null stream during graph capture")
            }
            _ => {}
        }
    }

    /// Reports `call` if any capture forbids this thread to allocate, free and wait.
    pub fn forbid_capture(&self, call: &str) {
        let mut captures = self.streams.values().filter_map(|stream| stream.capture.as_ref());
        if captures.any(Capture::binds_this_thread) {
            fail!("{call} during graph capture");
        }
    }

    /// # Safety
    /// Host memory that `work` names is valid for as long as HIP requires.
    pub unsafe fn submit(&mut self, stream: usize, mut work: Work) {
        work.check_bounds();
        let blocking = match self.stream(work.call, stream) {
            Some(Stream { capture: Some(capture), .. }) => return capture.graph.work.push(work),
            other => other.is_none_or(|stream| stream.blocking),
        };
        self.forbid_capture_of(work.call, stream);

        // Our own access to the destination of an earlier copy must not pass for the host's.
        let ranges = work.ranges();
        let mut on_host = ranges.iter().flatten().filter(|r| !memory::DEVICE.contains(&r.start));
        if on_host.any(|range| self.guards().any(|(_, guard)| guard.overlaps(range))) {
            self.drain(Some(stream));
        }

        let mut guard = None;
        if let Action::Copy { to, from, size } = work.action {
            if is_pageable(from) {
                // SAFETY: the caller vouches for the source.
                let bytes = unsafe { slice::from_raw_parts(from as *const u8, size) }.to_vec();
                work.action = Action::Upload { to, bytes };
            } else if memory::DEVICE.contains(&from) && !memory::DEVICE.contains(&to) {
                // SAFETY: the caller vouches for the destination.
                guard = Some(unsafe { Guard::new(to..to + size) });
            }
        }
        self.held_bytes += work.held_bytes();
        self.tasks.push(Task { stream, blocking, work, guard });
        if self.tasks.len() > MAX_TASKS || self.held_bytes > MAX_HELD_BYTES {
            self.drain(None);
        }
    }

    /// Waits for the null stream, and then does `work`.
    ///
    /// # Safety
    /// Host memory that `work` names is valid.
    pub unsafe fn run_now(&mut self, work: Work) {
        self.synchronize(work.call, NULL_STREAM);
        work.run();
    }

    pub fn synchronize(&mut self, call: &str, stream: usize) {
        self.forbid_capture_of(call, stream);
        self.forbid_capture(call);
        self.drain(Some(stream));
    }

    pub fn synchronize_device(&mut self, call: &str) {
        self.forbid_capture(call);
        self.drain(None);
    }

    /// Runs what `stream`, or the whole device, has to wait for, and nothing else.
    fn drain(&mut self, stream: Option<usize>) {
        let due = stream.map_or_else(|| vec![true; self.tasks.len()], |stream| self.due(stream));
        let mut due = due.into_iter();
        let (mut tasks, later): (Vec<_>, _) =
            mem::take(&mut self.tasks).into_iter().partition(|_| due.next() == Some(true));
        self.tasks = later;
        for task in &mut tasks {
            if let Some(guard) = task.guard.take() {
                guard.check(task.work.call);
            }
        }
        for task in tasks {
            task.work.run();
            self.held_bytes -= task.work.held_bytes();
        }
        memory::lock().expose(false);
    }

    /// Which tasks precede the end of `stream`. The null stream follows the earlier work of every
    /// blocking stream, and they follow its earlier work.
    fn due(&self, stream: usize) -> Vec<bool> {
        let blocking = self.streams.get(&stream).is_none_or(|stream| stream.blocking);
        let mut behind_null = stream == NULL_STREAM;
        let mut due = vec![false; self.tasks.len()];
        for (task, due) in self.tasks.iter().zip(&mut due).rev() {
            behind_null |= blocking && task.stream == NULL_STREAM;
            *due = task.stream == stream || behind_null && task.blocking;
        }
        due
    }

    fn guards(&self) -> impl Iterator<Item = (&'static str, &Guard)> {
        self.tasks.iter().filter_map(|task| Some((task.work.call, task.guard.as_ref()?)))
    }
}

/// Reports a result that was used too early, which may be why the program is crashing.
pub fn check_early_reads() {
    if let Ok(queue) = QUEUE.try_lock() {
        queue.guards().for_each(|(call, guard)| guard.check(call));
    }
}

pub extern "C" fn check_at_exit() {
    if let Ok(queue) = QUEUE.try_lock()
        && let Some((call, guard)) = queue.guards().next()
    {
        guard.report(call, "the program ended before the stream was synchronised");
    }
}
