//! Ends a launch in which no block finishes.

use crate::kernel::Signature;
use crate::report::setting;
use std::sync::Once;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::time::Duration;
use std::{ptr, thread};

static KERNEL: AtomicPtr<Signature> = AtomicPtr::new(ptr::null_mut());
static PROGRESS: AtomicU64 = AtomicU64::new(0);

/// Has a kernel watched for as long as it lives.
pub struct Watch(());

impl Watch {
    pub fn new(kernel: &'static Signature) -> Watch {
        static THREAD: Once = Once::new();
        THREAD.call_once(|| {
            let limit = Duration::from_secs(setting("SIMGPU_TIMEOUT").unwrap_or(60));
            thread::spawn(move || watch(limit));
        });
        let watch = Watch(());
        watch.note_progress();
        KERNEL.store(ptr::from_ref(kernel).cast_mut(), Release);
        watch
    }

    pub fn note_progress(&self) {
        PROGRESS.fetch_add(1, Relaxed);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        KERNEL.store(ptr::null_mut(), Release);
    }
}

/// Processor time, so that neither a busy machine nor a debugger looks like a hang.
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Catches the loops that never sleep.
fn watch(limit: Duration) {
    let (mut seen, mut since) = (0, Duration::ZERO);
    loop {
        thread::sleep(Duration::from_millis(500));
        // SAFETY: only references that live for ever are stored.
        let (kernel, progress) = (unsafe { KERNEL.load(Acquire).as_ref() }, PROGRESS.load(Relaxed));
        if progress != seen {
            (seen, since) = (progress, processor_time());
        } else if let Some(kernel) = kernel.filter(|_| processor_time() - since > limit) {
            let name = &kernel.name;
            fail!("kernel {name}: hang: no block has ended in {limit:?} (SIMGPU_TIMEOUT)");
        }
    }
}
