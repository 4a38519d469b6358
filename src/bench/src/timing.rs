//! The clock: wall time over a drained batch of calls, and the median of five batches.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::cli::Backend;
use crate::device::Device;

const BATCHES: usize = 5;

/// The seconds that one `call` takes, once warm.
pub fn per_call(device: &dyn Device, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    // A CPU shares its cores with other programs, so it needs longer to average out.
    let batch_seconds = if device.backend() == Backend::Cpu { 0.04 } else { 0.01 };
    await_idle_threads(device);
    let mut batch = |calls: u32| once(device, || (0..calls).try_for_each(|_| call()));

    // The first call may compile a kernel. Finding the batch size completes the warm-up.
    batch(1)?;
    let mut calls = 1;
    while batch(calls)? < batch_seconds {
        calls *= 2;
    }

    let mut seconds = (0..BATCHES).map(|_| batch(calls)).collect::<Result<Vec<_>>>()?;
    seconds.sort_by(f64::total_cmp);
    Ok(seconds[BATCHES / 2] / f64::from(calls))
}

/// The seconds from an idle device, through `work`, to an idle device.
pub fn once(device: &dyn Device, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    device.synchronize()?;
    let start = Instant::now();
    work()?;
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64())
}

/// Waits until this process stops using the CPU.
///
/// A thread pool spins after its last job (MKL's for 200 ms), on the cores that the other
/// library is about to be timed on.
pub fn await_idle_threads(device: &dyn Device) {
    const NAP: Duration = Duration::from_millis(20);
    const MAX_NAPS: usize = 100;
    if device.backend() != Backend::Cpu {
        return;
    }
    let is_idle = |_| {
        let before = process_cpu_time();
        thread::sleep(NAP);
        process_cpu_time() - before < NAP / 20
    };
    if !(0..MAX_NAPS).any(is_idle) {
        eprintln!("warning: idle threads keep spinning and may skew times; see OMP_WAIT_POLICY");
    }
}

fn process_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the output is valid.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
