//! Runs the blocks of a launch: in a scrambled order, a few at a time, on the calling thread.

use super::block::{Block, Stop};
use super::faults::Running;
use super::fiber::Job;
use super::module::Kernel;
use crate::device::MULTIPROCESSORS;
use crate::kernel::Launch;
use crate::program::hash;
use crate::report::setting;
use std::collections::VecDeque;
use std::mem;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

/// A hang is this many turns, and then this much time, without progress.
const IDLE_TURNS: u32 = 1000;
const IDLE_TIME: Duration = Duration::from_secs(1);

/// The SplitMix64 generator.
pub struct Random(u64);

impl Random {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(mixed) * u128::from(limit)) >> 64) as u64
    }
}

/// Each of `0..count` once, never starting with 0 if there is a choice.
fn scrambled(count: u64, random: &mut Random) -> impl Iterator<Item = u64> + use<> {
    fn gcd(a: u64, b: u64) -> u64 {
        if b == 0 { a } else { gcd(b, a % b) }
    }
    let stride = (1 + random.below(count)..).find(|&stride| gcd(stride, count) == 1).unwrap_or(1);
    (1..=count).map(move |step| (u128::from(step) * u128::from(stride) % u128::from(count)) as u64)
}

pub fn run(kernel: &Kernel, launch: &Launch) {
    static SEED: LazyLock<Option<u64>> = LazyLock::new(|| setting("SIMGPU_SEED"));
    static VACANT: LazyLock<Mutex<Vec<Block>>> =
        LazyLock::new(|| Mutex::new((0..MULTIPROCESSORS).map(Block::new).collect()));
    let mut vacant = VACANT.lock().expect("a panic ends the process");

    // The same launch always gets the same schedule, so a failure recurs when run alone.
    let mut random = Random(hash((*SEED, &kernel.signature.name, launch.grid.0)));
    let mut unstarted = scrambled(launch.grid.count(), &mut random);
    let mut resident = VecDeque::<Block>::new();
    let (mut admit, mut spins, mut idle) = (false, 0, Idle::default());

    let state = kernel.image.state();
    let arguments = aligned(&launch.arguments);
    let job = Job { state, entry: kernel.entry, arguments: arguments.as_ptr().cast() };
    // SAFETY: here and below, no lane is running, and the lock keeps other launches out.
    unsafe {
        ((*state).block_size, (*state).grid_size, (*state).polls) = (launch.block, launch.grid, 0)
    };
    let running = Running::new(kernel);

    loop {
        let has_room = (admit || resident.is_empty()) && !vacant.is_empty();
        let mut block = if has_room && let Some(index) = unstarted.next() {
            let mut block = vacant.pop().expect("there is room");
            block.start(kernel, launch.block, launch.grid.point(index), &mut random);
            spins = 0;
            block
        } else if let Some(block) = resident.pop_front() {
            block.restore_shared(kernel);
            block
        } else {
            return;
        };

        // SAFETY: as above.
        unsafe { (*state).block = block.index };
        let stop = block.run(kernel, job);
        // SAFETY: as above.
        if unsafe { mem::take(&mut (*state).progress) } || stop != Stop::Spinning {
            idle = Idle::default();
        }
        spins = if stop == Stop::Spinning { spins + 1 } else { 0 };
        admit = stop == Stop::Preempted || spins > 64;
        if stop == Stop::Finished {
            running.note_progress();
            vacant.push(block);
        } else {
            block.save_shared(kernel);
            resident.push_back(block);
        }
        if idle.is_hang() {
            report_hang(kernel, &resident, unstarted.size_hint().0);
        }
    }
}

fn aligned(bytes: &[u8]) -> Vec<u128> {
    let word = |chunk: &[u8]| chunk.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte));
    bytes.chunks(16).map(word).collect()
}

#[derive(Default)]
struct Idle {
    turns: u32,
    since: Option<Instant>,
}

impl Idle {
    fn is_hang(&mut self) -> bool {
        self.turns += 1;
        self.turns > IDLE_TURNS && self.since.get_or_insert_with(Instant::now).elapsed() > IDLE_TIME
    }
}

fn report_hang(kernel: &Kernel, resident: &VecDeque<Block>, unstarted: usize) -> ! {
    let spins: String = resident.iter().map(|block| block.describe_spin(kernel)).collect();
    fail!(
        "kernel {}: hang: every resident block is in a spin-wait that nothing ends; \
         {unstarted} blocks have not started{spins}",
        kernel.signature.name
    )
}
