//! Runs the blocks of a launch: in a scrambled order, a few at a time, on the calling thread.

use crate::device::MULTIPROCESSORS;
use crate::kernel::{Dim3, Launch};
use crate::program::hash;
use crate::report::setting;
use crate::watchdog::Watch;
use std::collections::VecDeque;
use std::sync::LazyLock;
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

/// Why a block gave up the processor.
#[derive(PartialEq)]
pub enum Stop {
    Finished,
    /// Interrupted, so that other blocks see its work half done.
    Preempted,
    Spinning,
}

/// The device's places for a block, of which it has `MULTIPROCESSORS`.
pub trait Slots {
    fn start(&mut self, slot: usize, index: Dim3, random: &mut Random);

    fn run(&mut self, slot: usize) -> Stop;

    /// Whether anything has happened, since the last call, that could end a spin-wait.
    fn take_progress(&mut self) -> bool;

    /// Says where the block spins.
    fn describe_spin(&self, slot: usize) -> String;
}

pub fn run(launch: &Launch, slots: &mut impl Slots) {
    static SEED: LazyLock<Option<u64>> = LazyLock::new(|| setting("SIMGPU_SEED"));
    let signature = launch.kernel.signature();

    // The same launch always gets the same schedule, so a failure recurs when run alone.
    let mut random = Random(hash((*SEED, &signature.name, launch.grid.0)));
    let mut unstarted = scrambled(launch.grid.count(), &mut random);
    let mut vacant: Vec<_> = (0..MULTIPROCESSORS).collect();
    let mut resident = VecDeque::new();
    let (mut admit, mut spins, mut idle) = (false, 0, Idle::default());
    let watch = Watch::new(signature);

    loop {
        let has_room = (admit || resident.is_empty()) && !vacant.is_empty();
        let slot = if has_room && let Some(index) = unstarted.next() {
            let slot = vacant.pop().expect("there is room");
            slots.start(slot, launch.grid.point(index), &mut random);
            spins = 0;
            slot
        } else if let Some(slot) = resident.pop_front() {
            slot
        } else {
            return;
        };

        let stop = slots.run(slot);
        if slots.take_progress() || stop != Stop::Spinning {
            idle = Idle::default();
        }
        spins = if stop == Stop::Spinning { spins + 1 } else { 0 };
        admit = stop == Stop::Preempted || spins > 64;
        if stop == Stop::Finished {
            watch.note_progress();
            vacant.push(slot);
        } else {
            resident.push_back(slot);
        }
        if idle.is_hang() {
            let spins: String = resident.iter().map(|&slot| slots.describe_spin(slot)).collect();
            fail!(
                "kernel {}: hang: every resident block is in a spin-wait that nothing ends; \
                 {} blocks have not started{spins}",
                signature.name,
                unstarted.size_hint().0
            );
        }
    }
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
