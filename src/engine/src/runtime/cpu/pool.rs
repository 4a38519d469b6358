//! The threads that help callers.
//!
//! A product that fits in the caches takes a few microseconds, which is less than waking a thread
//! or queueing a task in a general pool. So helpers stay awake for a while, and each has a fixed
//! seat, by which it finds the same data in its cache at the next call.
//!
//! They are plain POSIX threads that sleep on std's locks. std's threads and parking_lot's locks
//! abort the process if memory runs out at their first use.

use std::any::Any;
use std::ffi::c_void;
use std::hint::spin_loop;
use std::num::NonZero;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::{self, null_mut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::affinity::Processors;
use super::rounding;

/// How long an idle helper stays awake.
const PATIENCE: Duration = Duration::from_micros(300);
/// How often a waiting thread looks before it starts to offer its processor to others.
const SPINS: usize = 256;
const MOST_THREADS: usize = 1024;

/// Null until the first use.
static POOL: AtomicPtr<Pool> = AtomicPtr::new(null_mut());

#[derive(Default)]
pub struct Pool {
    /// Seat 0 is the caller's.
    seats: Box<[Seat]>,
    /// Where helpers run, whichever thread starts them.
    processors: Option<Processors>,
    busy: AtomicBool,
    /// Set in a forked child, which has none of the threads and may have other processors.
    inherited: AtomicBool,
    /// The inherited pool that this one replaces, so that leak checkers do not count it as lost.
    _ancestor: Option<&'static Pool>,
    board: Board,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// What idle helpers watch, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Board {
    /// Odd while a job is open.
    round: AtomicUsize,
    seats_wanted: AtomicUsize,
    job: AtomicPtr<()>,
    /// The caller's [`rounding::controls`].
    controls: AtomicUsize,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Seat {
    /// Zero when a job opens, and the job's to use.
    pub counter: AtomicUsize,
    working: AtomicBool,
    asleep: AtomicBool,
    started: AtomicBool,
    bed: Mutex<()>,
    bell: Condvar,
}

/// Takes the seats of the job, and the number of its own.
type Job<'a> = &'a (dyn Fn(&[Seat], usize) + Sync);

impl Pool {
    /// The pool of this process.
    pub fn get() -> &'static Self {
        match Self::latest() {
            Some(pool) if !pool.inherited.load(Relaxed) => pool,
            ancestor => Self::share_new(ancestor),
        }
    }

    fn latest() -> Option<&'static Self> {
        // SAFETY: a pool that was shared is never freed.
        unsafe { POOL.load(Acquire).as_ref() }
    }

    #[cold]
    fn share_new(ancestor: Option<&'static Self>) -> &'static Self {
        extern "C" fn disown() {
            Pool::latest().inspect(|pool| pool.inherited.store(true, Relaxed));
        }
        // SAFETY: the library is never unloaded, and the handler only stores a flag.
        let survives_fork = unsafe { libc::pthread_atfork(None, None, Some(disown)) } == 0;
        let processors = Processors::of_the_job();
        let threads = if survives_fork { wanted_threads(processors) } else { 1 };
        let seats = (0..threads).map(|_| Seat::default()).collect();
        let new = Box::into_raw(Box::new(Self {
            seats,
            processors,
            _ancestor: ancestor,
            ..Self::default()
        }));
        let old = ancestor.map_or(null_mut(), |pool| ptr::from_ref(pool).cast_mut());
        let pool = POOL.compare_exchange(old, new, SeqCst, SeqCst).err().unwrap_or(new);
        // SAFETY: `new` is either shared and never freed, or was never shared.
        unsafe {
            if pool != new {
                drop(Box::from_raw(new));
            }
            &*pool
        }
    }

    pub fn threads(&self) -> usize {
        self.seats.len()
    }

    /// A seat whose thread cannot be started stays empty until a later job.
    #[cold]
    fn start(&self, k: usize) {
        extern "C" fn main(seat: *mut c_void) -> *mut c_void {
            Pool::get().serve(seat.addr())
        }
        let (mut thread, seat) = (0, ptr::without_provenance_mut(k));
        // SAFETY: `thread` is a valid place, and is used only if the thread exists.
        unsafe {
            if libc::pthread_create(&mut thread, ptr::null(), main, seat) == 0 {
                libc::pthread_setname_np(thread, c"rocsparse".as_ptr());
                self.processors.inspect(|processors| processors.bind(thread));
                libc::pthread_detach(thread);
                self.seats[k].started.store(true, Relaxed);
            }
        }
    }

    /// Runs `job` in seat 0, and in those others of the first `seats` whose helpers come in time.
    /// Returns false, having done nothing, if another job has the pool.
    pub fn try_run(&self, seats: usize, job: Job) -> bool {
        if self.busy.swap(true, Acquire) {
            return false;
        }
        let (board, seats) = (&self.board, &self.seats[..seats.min(self.seats.len())]);
        for (k, seat) in seats.iter().enumerate() {
            seat.counter.store(0, Relaxed);
            if k > 0 && !seat.started.load(Relaxed) {
                self.start(k);
            }
        }
        board.job.store(ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        board.controls.store(rounding::controls(), Relaxed);
        board.seats_wanted.store(seats.len(), Relaxed);
        board.round.fetch_add(1, SeqCst);
        self.take_part(job, seats, 0);

        // A helper says that it works before it checks the round, so one of us sees the other.
        board.round.fetch_add(1, SeqCst);
        for seat in seats {
            while !soon(|| !seat.working.load(SeqCst)) {
                thread::sleep(PATIENCE / 4);
            }
        }
        let panic = self.panic.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.busy.store(false, Release);
        panic.is_none_or(|payload| panic::resume_unwind(payload))
    }

    fn take_part(&self, job: Job, seats: &[Seat], k: usize) {
        // Each wakes two more, so that no thread makes many system calls.
        for seat in seats.iter().skip(2 * k + 1).take(2).filter(|seat| seat.asleep.load(SeqCst)) {
            drop(seat.bed.lock());
            seat.bell.notify_one();
        }
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| job(seats, k))) {
            self.panic.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(payload);
        }
    }

    fn serve(&self, k: usize) -> ! {
        let (board, seat) = (&self.board, &self.seats[k]);
        let mut served = 0;
        loop {
            let mut round = 0;
            let mut is_wanted = || {
                round = board.round.load(SeqCst);
                round % 2 == 1 && round != served && k < board.seats_wanted.load(Relaxed)
            };
            if !soon(&mut is_wanted) {
                let bed = seat.bed.lock().unwrap_or_else(PoisonError::into_inner);
                seat.asleep.store(true, SeqCst);
                if !is_wanted() {
                    drop(seat.bell.wait(bed));
                }
                seat.asleep.store(false, Relaxed);
                continue;
            }
            seat.working.store(true, SeqCst);
            if board.round.load(SeqCst) == round {
                // SAFETY: the job is open, and its caller does not return while this seat works.
                let job = unsafe { *board.job.load(Relaxed).cast::<Job>() };
                // SAFETY: they are the controls of the job's caller.
                unsafe { rounding::adopt(board.controls.load(Relaxed)) };
                self.take_part(job, &self.seats[..board.seats_wanted.load(Relaxed)], k);
            }
            seat.working.store(false, Release);
            served = round;
        }
    }
}

fn wanted_threads(processors: Option<Processors>) -> usize {
    let asked = std::env::var("OMP_NUM_THREADS").unwrap_or_default();
    let asked = asked.split(',').next().and_then(|count| count.trim().parse().ok());
    let count = asked.or_else(|| processors?.parallelism());
    let count = count.or_else(|| thread::available_parallelism().ok());
    count.map_or(1, NonZero::get).min(MOST_THREADS)
}

/// Whether `happened` comes true within [`PATIENCE`].
fn soon(mut happened: impl FnMut() -> bool) -> bool {
    for _ in 0..SPINS {
        if happened() {
            return true;
        }
        spin_loop();
    }
    let start = Instant::now();
    while !happened() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        thread::yield_now();
    }
    true
}
