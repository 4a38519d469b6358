//! The blocks of a launch. They take turns at the module's one copy of the shared variables.

use super::block::Block;
use super::faults::Running;
use super::fiber::Job;
use super::module::Kernel;
use crate::device::MULTIPROCESSORS;
use crate::kernel::{Dim3, Launch};
use crate::schedule::{self, Random, Slots, Stop};
use std::mem;
use std::sync::{LazyLock, Mutex};

struct Grid<'a> {
    kernel: &'a Kernel,
    job: Job,
    size: Dim3,
    blocks: &'a mut [Block],
    just_started: bool,
}

impl Slots for Grid<'_> {
    fn start(&mut self, slot: usize, index: Dim3, random: &mut Random) {
        self.blocks[slot].start(self.kernel, self.size, index, random);
        self.just_started = true;
    }

    fn run(&mut self, slot: usize) -> Stop {
        let block = &mut self.blocks[slot];
        if !mem::take(&mut self.just_started) {
            block.restore_shared(self.kernel);
        }
        // SAFETY: no lane is running, and the lock keeps other launches out.
        unsafe { (*self.job.state).block = block.index };
        let stop = block.run(self.kernel, self.job);
        if stop != Stop::Finished {
            block.save_shared(self.kernel);
        }
        stop
    }

    fn take_progress(&mut self) -> bool {
        // SAFETY: as in `run`.
        unsafe { mem::take(&mut (*self.job.state).progress) }
    }

    fn describe_spin(&self, slot: usize) -> String {
        self.blocks[slot].describe_spin(self.kernel)
    }
}

pub fn run(kernel: &Kernel, launch: &Launch) {
    static BLOCKS: LazyLock<Mutex<Vec<Block>>> =
        LazyLock::new(|| Mutex::new((0..MULTIPROCESSORS).map(Block::new).collect()));
    let blocks = &mut BLOCKS.lock().expect("a panic ends the process");

    let state = kernel.image.state();
    let arguments = aligned(&launch.arguments);
    let job = Job { state, entry: kernel.entry, arguments: arguments.as_ptr().cast() };
    // SAFETY: no lane is running, and the lock keeps other launches out.
    unsafe {
        ((*state).block_size, (*state).grid_size, (*state).polls) = (launch.block, launch.grid, 0)
    };
    let _running = Running::new(kernel);
    schedule::run(
        launch,
        &mut Grid { kernel, job, size: launch.block, blocks, just_started: false },
    );
}

fn aligned(bytes: &[u8]) -> Vec<u128> {
    let word = |chunk: &[u8]| chunk.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte));
    bytes.chunks(16).map(word).collect()
}
