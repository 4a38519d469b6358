//! Reports what goes wrong inside a running kernel.

use super::abi::SHARED_MARGIN;
use super::compile::{run, tool};
use super::module::Kernel;
use crate::memory::{self, STACKS, locate};
use crate::report::setting;
use crate::shadow;
use std::path::Path;
use std::sync::Once;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::time::Duration;
use std::{ptr, thread};

static KERNEL: AtomicPtr<Kernel> = AtomicPtr::new(ptr::null_mut());
static PROGRESS: AtomicU64 = AtomicU64::new(0);

/// Names the running kernel for as long as it lives.
pub struct Running(());

impl Running {
    pub fn new(kernel: &Kernel) -> Running {
        static WATCHDOG: Once = Once::new();
        WATCHDOG.call_once(|| {
            let limit = Duration::from_secs(setting("SIMGPU_TIMEOUT").unwrap_or(60));
            thread::spawn(move || watch(limit));
        });
        let running = Running(());
        running.note_progress();
        KERNEL.store(ptr::from_ref(kernel).cast_mut(), Release);
        running
    }

    pub fn note_progress(&self) {
        PROGRESS.fetch_add(1, Relaxed);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        KERNEL.store(ptr::null_mut(), Release);
    }
}

fn running_kernel() -> Option<&'static Kernel> {
    // SAFETY: modules are never unloaded.
    unsafe { KERNEL.load(Acquire).as_ref() }
}

/// Processor time, so that neither a busy machine nor a debugger looks like a hang.
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Catches the loops that never reach a site.
fn watch(limit: Duration) {
    let (mut seen, mut since) = (0, Duration::ZERO);
    loop {
        thread::sleep(Duration::from_millis(500));
        let (kernel, progress) = (running_kernel(), PROGRESS.load(Relaxed));
        if progress != seen {
            (seen, since) = (progress, processor_time());
        } else if let Some(kernel) = kernel.filter(|_| processor_time() - since > limit) {
            let name = &kernel.signature.name;
            fail!("kernel {name}: hang: no block has ended in {limit:?} (SIMGPU_TIMEOUT)");
        }
    }
}

fn report(kernel: &Kernel, cause: &str, instruction: usize) -> ! {
    // SAFETY: the lane that owns the state has stopped here for good.
    let state = unsafe { &*kernel.image.state() };
    fail!(
        "kernel {}, block {}, thread {}: {cause}{}",
        kernel.signature.name,
        state.block,
        state.thread,
        kernel.image.source_lines(instruction)
    )
}

fn describe(kernel: &Kernel, address: usize) -> String {
    let shared = kernel.image.shared.iter().find(|(bytes, _)| {
        (bytes.start - SHARED_MARGIN..bytes.end + SHARED_MARGIN).contains(&address)
    });
    if let Some((bytes, mangled)) = shared {
        let name = run(tool("c++filt", Path::new("/")).arg(mangled)).unwrap_or_default();
        let name = name.trim().rsplit("::").next().unwrap_or_default();
        locate(address, bytes, format!("the {} bytes of __shared__ {name}", bytes.len()))
    } else if STACKS.contains(&address) {
        "outside a local variable".into()
    } else {
        memory::lock().describe(address)
    }
}

/// `State::fault`.
pub extern "C" fn failed_check(address: usize, size: usize, write: bool, instruction: usize) -> ! {
    let kernel = running_kernel().expect("only kernels call this");
    let access = if write { "write" } else { "read" };
    let place = describe(kernel, address);
    report(kernel, &format!("out of bounds: {access} of {size} bytes, {place}"), instruction)
}

/// Reports a signal if its handler, the caller, is on a lane's stack.
pub fn report_if_in_kernel(signal: i32, address: usize, instruction: usize) {
    let on_fiber = STACKS.contains(&(&raw const signal as usize));
    let Some(kernel) = running_kernel().filter(|_| on_fiber) else { return };
    let cause = match (signal, shadow::subject(address)) {
        (libc::SIGFPE, _) => "integer division by zero, or its overflow".into(),
        (libc::SIGILL, _) => "trap".into(),
        (_, Some(subject)) => format!("out of bounds: access {}", describe(kernel, subject)),
        (_, None) => {
            "out of bounds: access through a wild pointer, or a write to a constant".into()
        }
    };
    report(kernel, &cause, instruction)
}
