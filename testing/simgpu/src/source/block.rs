//! A resident block: its waves, its barrier and its shared memory.

use super::fiber::{Job, Lanes};
use super::module::Kernel;
use super::wave::{Group, Pause, Wave};
use crate::device::{self, MAX_THREADS};
use crate::kernel::Dim3;
use crate::memory::fill_with_junk;
use crate::schedule::{Random, Stop};
use std::{ptr, slice};

pub struct Block {
    /// Which of the device's places for a block this is.
    slot: usize,
    /// Kept from launch to launch. The first `wave_count` are in use.
    waves: Vec<Wave>,
    wave_count: usize,
    size: Dim3,
    pub index: Dim3,
    /// Waves take turns in the order `first, first + step, ...`, modulo their number.
    first: usize,
    step: usize,
    /// Turns left until the block is preempted.
    fuse: Option<u64>,
    /// Shared memory, while another block runs.
    saved: Vec<u8>,
}

fn shared_variables(kernel: &Kernel) -> impl Iterator<Item = &mut [u8]> {
    // SAFETY: the variables are disjoint, and no lane runs while a block handles them.
    kernel
        .image
        .shared
        .iter()
        .map(|(bytes, _)| unsafe { slice::from_raw_parts_mut(bytes.start as *mut u8, bytes.len()) })
}

impl Block {
    pub fn new(slot: usize) -> Block {
        let (size, index) = Default::default();
        let (waves, saved) = Default::default();
        Block { slot, waves, wave_count: 0, size, index, first: 0, step: 1, fuse: None, saved }
    }

    pub fn start(&mut self, kernel: &Kernel, size: Dim3, index: Dim3, random: &mut Random) {
        let (threads, wave_size) = (size.count() as usize, device::wave_size());
        if size != self.size {
            self.resize(size);
        }
        self.index = index;
        self.first = random.below(self.wave_count as u64) as usize;
        self.step = if random.below(2) == 0 { 1 } else { self.wave_count - 1 };
        self.fuse = (random.below(4) == 0).then(|| random.below(6 * self.wave_count as u64));
        for (number, wave) in self.waves[..self.wave_count].iter_mut().enumerate() {
            wave.start(wave_size.min(threads - number * wave_size), random.below(2) == 0);
        }
        shared_variables(kernel).for_each(fill_with_junk);
    }

    fn resize(&mut self, size: Dim3) {
        let wave_size = device::wave_size();
        self.size = size;
        self.wave_count = (size.count() as usize).div_ceil(wave_size);
        for number in 0..self.wave_count {
            let first = number * wave_size;
            if number == self.waves.len() {
                self.waves.push(Wave::new(Lanes::new(self.slot * MAX_THREADS + first, wave_size)));
            }
            for (lane, thread) in
                self.waves[number].lanes.threads[..wave_size].iter_mut().enumerate()
            {
                *thread = size.point((first + lane) as u64);
            }
        }
    }

    pub fn save_shared(&mut self, kernel: &Kernel) {
        self.saved.clear();
        shared_variables(kernel).for_each(|variable| self.saved.extend_from_slice(variable));
    }

    pub fn restore_shared(&self, kernel: &Kernel) {
        let mut saved = self.saved.as_slice();
        for variable in shared_variables(kernel) {
            variable.copy_from_slice(saved.split_off(..variable.len()).expect("it was saved"));
        }
    }

    pub fn run(&mut self, kernel: &Kernel, job: Job) -> Stop {
        loop {
            let (mut blocked, mut slept) = (true, false);
            for turn in 0..self.wave_count {
                let wave = &mut self.waves[(self.first + turn * self.step) % self.wave_count];
                if wave.is_blocked() {
                    continue;
                }
                match &mut self.fuse {
                    Some(0) => {
                        self.fuse = None;
                        return Stop::Preempted;
                    }
                    Some(turns) => *turns -= 1,
                    None => {}
                }
                slept |= wave.run(job) == Pause::Slept;
                blocked &= wave.is_blocked();
            }
            if blocked && !self.pass_barrier(kernel) {
                return Stop::Finished;
            }
            if slept {
                return Stop::Spinning;
            }
        }
    }

    /// Releases the lanes at the barrier, if there are any. As on AMD's hardware, threads that
    /// have ended are not waited for.
    fn pass_barrier(&mut self, kernel: &Kernel) -> bool {
        let waves = &mut self.waves[..self.wave_count];
        let mut groups =
            waves.iter().flat_map(|wave| wave.at_barrier.iter().map(move |g| (wave, g)));
        let Some((wave, group)) = groups.next() else { return false };
        if let Some((other_wave, other)) = groups.find(|(_, g)| !ptr::eq(g.site, group.site)) {
            fail!(
                "kernel {}, block {}: hang: a barrier can never complete\n  \
                 {}\n  {}",
                kernel.signature.name,
                self.index,
                describe(kernel, wave, group, "waits at one barrier"),
                describe(kernel, other_wave, other, "waits at another"),
            );
        }
        let votes = waves.iter().map(Wave::barrier_votes).sum();
        waves.iter_mut().for_each(|wave| wave.leave_barrier(votes));
        true
    }

    /// Says where one of the block's waves is spinning.
    pub fn describe_spin(&self, kernel: &Kernel) -> String {
        let mut spinning = self.waves[..self.wave_count].iter().filter(|wave| !wave.is_blocked());
        let Some((wave, sleep)) = spinning.find_map(|wave| Some((wave, wave.last_sleep?))) else {
            return String::new();
        };
        let spin = describe(kernel, wave, &sleep, "spins");
        let mut text = format!("\n  in block {}, {spin}", self.index);
        let spin_loop = sleep.site.loop_ends.iter().rfind(|&&end| end != 0);
        let has_left = |g: &&Group| spin_loop.is_some_and(|end| !g.site.loop_ends.contains(end));
        if let Some(held) = wave.groups.iter().find(has_left) {
            let cause = "of the same wave cannot run on until that loop ends";
            text += &format!("\n  {}", describe(kernel, wave, held, cause));
        }
        text
    }
}

fn describe(kernel: &Kernel, wave: &Wave, group: &Group, state: &str) -> String {
    let thread = wave.lanes.threads[group.lanes.trailing_zeros() as usize];
    format!("thread {thread} {state}{}", kernel.image.source_lines(group.site.address))
}
