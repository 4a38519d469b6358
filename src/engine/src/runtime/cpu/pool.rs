//! The threads that help callers.
//!
//! A product that fits in the caches takes a few microseconds, which is less than waking a thread
//! or queueing a task in a general pool. So helpers stay awake for a while, and each has a fixed
//! number, by which it finds the same data in its cache at the next call.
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
const SPIN_TIME: Duration = Duration::from_micros(300);
/// How often a waiting thread looks before it starts to offer its processor to others.
const SPINS: usize = 256;
const MOST_THREADS: usize = 1024;

/// Null until the first use.
static POOL: AtomicPtr<Pool> = AtomicPtr::new(null_mut());

#[derive(Default)]
pub struct Pool {
    /// Worker 0 is the caller.
    workers: Box<[Worker]>,
    /// Where helpers run, whichever thread starts them.
    processors: Option<Processors>,
    busy: AtomicBool,
    /// Set in a forked child, which has none of the threads and may have other processors.
    inherited: AtomicBool,
    /// The inherited pool that this one replaces, so that leak checkers do not count it as lost.
    _ancestor: Option<&'static Pool>,
    slot: JobSlot,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// What idle helpers watch, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct JobSlot {
    /// Odd while a job is open.
    round: AtomicUsize,
    workers_wanted: AtomicUsize,
    job: AtomicPtr<()>,
    /// The caller's [`rounding::controls`].
    controls: AtomicUsize,
}

#[derive(Default)]
#[repr(align(128))]
pub struct Worker {
    /// Zero when a job opens, and the job's to use.
    pub counter: AtomicUsize,
    working: AtomicBool,
    asleep: AtomicBool,
    started: AtomicBool,
    sleep_lock: Mutex<()>,
    wakeup: Condvar,
}

/// Takes the workers of the job, and its own number.
type Job<'a> = &'a (dyn Fn(&[Worker], usize) + Sync);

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
        let workers = (0..threads).map(|_| Worker::default()).collect();
        let new = Box::into_raw(Box::new(Self {
            workers,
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
        self.workers.len()
    }

    /// A worker whose thread cannot be started is absent until a later job.
    #[cold]
    fn start(&self, k: usize) {
        extern "C" fn main(worker: *mut c_void) -> *mut c_void {
            Pool::get().serve(worker.addr())
        }
        let (mut thread, worker) = (0, ptr::without_provenance_mut(k));
        // SAFETY: `thread` is a valid place, and is used only if the thread exists.
        unsafe {
            if libc::pthread_create(&mut thread, ptr::null(), main, worker) == 0 {
                libc::pthread_setname_np(thread, c"rocsparse".as_ptr());
                self.processors.inspect(|processors| processors.bind(thread));
                libc::pthread_detach(thread);
                self.workers[k].started.store(true, Relaxed);
            }
        }
    }

    /// Runs `job` as worker 0, and on those others of the first `workers` that come in time.
    /// Returns false, having done nothing, if another job has the pool.
    pub fn try_run(&self, workers: usize, job: Job) -> bool {
        if self.busy.swap(true, Acquire) {
            return false;
        }
        let (slot, workers) = (&self.slot, &self.workers[..workers.min(self.workers.len())]);
        for (k, worker) in workers.iter().enumerate() {
            worker.counter.store(0, Relaxed);
            if k > 0 && !worker.started.load(Relaxed) {
                self.start(k);
            }
        }
        slot.job.store(ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        slot.controls.store(rounding::controls(), Relaxed);
        slot.workers_wanted.store(workers.len(), Relaxed);
        slot.round.fetch_add(1, SeqCst);
        self.take_part(job, workers, 0);

        // A helper says that it works before it checks the round, so one of us sees the other.
        slot.round.fetch_add(1, SeqCst);
        for worker in workers {
            while !spin_until(|| !worker.working.load(SeqCst)) {
                thread::sleep(SPIN_TIME / 4);
            }
        }
        let panic = self.panic.lock().unwrap_or_else(PoisonError::into_inner).take();
        self.busy.store(false, Release);
        panic.is_none_or(|payload| panic::resume_unwind(payload))
    }

    fn take_part(&self, job: Job, workers: &[Worker], k: usize) {
        // Each wakes two more, so that no thread makes many system calls.
        for worker in
            workers.iter().skip(2 * k + 1).take(2).filter(|worker| worker.asleep.load(SeqCst))
        {
            drop(worker.sleep_lock.lock());
            worker.wakeup.notify_one();
        }
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| job(workers, k))) {
            self.panic.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(payload);
        }
    }

    fn serve(&self, k: usize) -> ! {
        let (slot, worker) = (&self.slot, &self.workers[k]);
        let mut served = 0;
        loop {
            let mut round = 0;
            let mut is_wanted = || {
                round = slot.round.load(SeqCst);
                round % 2 == 1 && round != served && k < slot.workers_wanted.load(Relaxed)
            };
            if !spin_until(&mut is_wanted) {
                let sleep_lock = worker.sleep_lock.lock().unwrap_or_else(PoisonError::into_inner);
                worker.asleep.store(true, SeqCst);
                if !is_wanted() {
                    drop(worker.wakeup.wait(sleep_lock));
                }
                worker.asleep.store(false, Relaxed);
                continue;
            }
            worker.working.store(true, SeqCst);
            if slot.round.load(SeqCst) == round {
                // SAFETY: the job is open, and its caller does not return while this worker works.
                let job = unsafe { *slot.job.load(Relaxed).cast::<Job>() };
                // SAFETY: they are the controls of the job's caller.
                unsafe { rounding::adopt(slot.controls.load(Relaxed)) };
                self.take_part(job, &self.workers[..slot.workers_wanted.load(Relaxed)], k);
            }
            worker.working.store(false, Release);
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

/// Whether `happened` comes true within [`SPIN_TIME`].
fn spin_until(mut happened: impl FnMut() -> bool) -> bool {
    for _ in 0..SPINS {
        if happened() {
            return true;
        }
        spin_loop();
    }
    let start = Instant::now();
    while !happened() {
        if start.elapsed() > SPIN_TIME {
            return false;
        }
        thread::yield_now();
    }
    true
}
