//! Graph capture, and the calls that it forbids.

use crate::queue::Work;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, ThreadId};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Global = 0,
    ThreadLocal = 1,
    Relaxed = 2,
}

impl Mode {
    pub fn decode(value: i32) -> Option<Mode> {
        [Mode::Global, Mode::ThreadLocal, Mode::Relaxed].into_iter().find(|&m| m as i32 == value)
    }
}

thread_local! {
    pub static THREAD_MODE: Cell<Mode> = const { Cell::new(Mode::Global) };
}

#[derive(Clone, Default)]
pub struct Graph {
    pub work: Vec<Work>,
    /// As before HIP 6.3, copies hold them but launches do not.
    pub objects: Vec<Arc<UserObject>>,
}

pub struct UserObject {
    pub destroy: extern "C" fn(usize),
    pub data: usize,
}

impl Drop for UserObject {
    fn drop(&mut self) {
        (self.destroy)(self.data);
    }
}

pub struct Capture {
    /// No two captures have the same.
    pub id: u64,
    pub graph: Graph,
    mode: Mode,
    thread: ThreadId,
}

impl Capture {
    pub fn new(mode: Mode) -> Capture {
        static CAPTURES: AtomicU64 = AtomicU64::new(1);
        let id = CAPTURES.fetch_add(1, Ordering::Relaxed);
        Capture { id, graph: Graph::default(), mode, thread: thread::current().id() }
    }

    /// Whether this capture forbids the calling thread to allocate, free and wait.
    pub fn binds_this_thread(&self) -> bool {
        match (self.mode, THREAD_MODE.get()) {
            (Mode::Relaxed, _) | (_, Mode::Relaxed) => false,
            (Mode::Global, Mode::Global) => true,
            _ => self.thread == thread::current().id(),
        }
    }
}
