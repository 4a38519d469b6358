//! The clock: wall time over a drained batch of calls, and the median of up to five batches.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::device::{Backend, Buffer, Device};

const SAMPLES: usize = 5;

#[derive(Clone, Copy)]
pub struct Clock {
    pub device: Device,
    /// The seconds after which a measurement takes no further sample.
    pub budget: f64,
    /// Whether to make each call only once.
    pub only_warms: bool,
    /// Whether the library compiles its kernels on first use.
    pub compiles: bool,
}

impl Clock {
    /// Whether a first call took so long that loading or compiling kernels explains little of it.
    fn suffices(self, first: f64) -> bool {
        self.only_warms || first > self.budget.max(if self.compiles { 5.0 } else { 1.0 })
    }

    /// Whether a call fits in each of the batches that the budget allows.
    pub fn is_brief(self, call: f64) -> bool {
        call <= self.budget / (2 * SAMPLES) as f64
    }

    pub fn await_idle_threads(self) {
        if self.device.backend() == Backend::Cpu && !self.only_warms {
            await_idle_threads();
        }
    }

    /// The seconds that one `call` takes, once warm.
    pub fn per_call(self, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
        // A CPU shares its cores with other programs, so it needs longer to average out.
        let usual: f64 = if self.device.backend() == Backend::Cpu { 0.04 } else { 0.01 };
        let batch_seconds = usual.min(self.budget / (2 * SAMPLES) as f64);
        self.await_idle_threads();
        let mut batch = |calls: u32| self.once(|| (0..calls).try_for_each(|_| call()));

        // The first call may compile a kernel. Finding the batch size completes the warm-up.
        let first = batch(1)?;
        if self.suffices(first) {
            return Ok(first);
        }
        let (mut calls, mut seconds) = (1, batch(1)?);
        while seconds < batch_seconds {
            calls *= 2;
            seconds = batch(calls)?;
        }
        if seconds < self.budget {
            seconds = sample_within(self.budget, || Ok((batch(calls)?, ())))?.0;
        }
        Ok(seconds / f64::from(calls))
    }

    /// For work that needs untimed preparation: the median of the seconds that `sample` reports,
    /// once warm, and the last thing that it made.
    pub fn median<S>(self, mut sample: impl FnMut() -> Result<(f64, S)>) -> Result<(f64, S)> {
        self.await_idle_threads();
        let first = sample()?;
        if self.suffices(first.0) {
            return Ok(first);
        }
        drop(first);
        sample_within(self.budget, sample)
    }

    /// [`Self::median`] of the time to `make` something, without the time to drop it.
    pub fn making<S>(self, make: impl Fn() -> Result<S>) -> Result<(f64, S)> {
        self.median(|| {
            let start = Instant::now();
            make().map(|made| (start.elapsed().as_secs_f64(), made))
        })
    }

    /// The seconds that `call` takes, when each `(operand, original)` is restored beforehand.
    pub fn in_place(
        self,
        resets: &[(&Buffer, &Buffer)],
        mut call: impl FnMut() -> Result<()>,
    ) -> Result<f64> {
        let sample = || {
            resets.iter().try_for_each(|(operand, original)| operand.copy_from(original))?;
            Ok((self.once(&mut call)?, ()))
        };
        Ok(self.median(sample)?.0)
    }

    /// The seconds from an idle device, through `work`, to an idle device.
    pub fn once(self, work: impl FnOnce() -> Result<()>) -> Result<f64> {
        self.device.synchronize()?;
        let start = Instant::now();
        work()?;
        self.device.synchronize()?;
        Ok(start.elapsed().as_secs_f64())
    }
}

/// The median of as many samples as `budget` allows, and what the last one made.
fn sample_within<S>(budget: f64, mut sample: impl FnMut() -> Result<(f64, S)>) -> Result<(f64, S)> {
    let mut times = Vec::new();
    loop {
        let (seconds, made) = sample()?;
        times.push(seconds);
        if times.len() == SAMPLES || times.iter().sum::<f64>() >= budget {
            return Ok((median(times), made));
        }
    }
}

/// The lower one, of an even number.
pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) / 2]
}

/// Waits until this process stops using the CPU.
///
/// A thread pool spins after its last job (MKL's for 200 ms), on the cores that the other
/// library is about to be timed on.
fn await_idle_threads() {
    const NAP: Duration = Duration::from_millis(20);
    const MAX_NAPS: usize = 100;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sampling_stops_at_five_or_when_the_budget_is_spent() {
        let within = |budget| {
            let mut samples = [3.0, 9.0, 1.0, 5.0, 4.0, 7.0].into_iter().zip(1..);
            sample_within(budget, || Ok(samples.next().unwrap())).unwrap()
        };
        assert_eq!([100.0, 12.5, 0.0].map(within), [(4.0, 5), (3.0, 3), (3.0, 1)]);
    }
}
