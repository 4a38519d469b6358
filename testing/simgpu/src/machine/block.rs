//! Resident blocks. Their waves take turns, each until it ends, sleeps or reaches a barrier.

use super::exchanges::{self, Ledger};
use super::isa::{Event, Workbench};
use super::module::Kernel;
use super::reach::Reach;
use super::wave::Wave;
use crate::device::{self, MULTIPROCESSORS};
use crate::kernel::{Dim3, Launch};
use crate::memory::fill_with_junk;
use crate::schedule::{self, Random, Slots, Stop};
use std::sync::Mutex;
use std::{array, mem};

/// A wave that has taken this many steps lets the others run: it may be polling without a sleep.
/// Each link of a chain of such waits costs all of them a whole turn.
const TURN_STEPS: usize = 2_000;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    AtBarrier,
    Ended,
}

#[derive(Default)]
struct Block {
    index: Dim3,
    /// Kept from launch to launch; those in use have a state.
    waves: Vec<Wave>,
    states: Vec<State>,
    /// The order in which waves take turns.
    order: Vec<usize>,
    /// Turns left until the block is preempted.
    fuse: Option<u64>,
    shared: Vec<u8>,
    exchanges: exchanges::Block,
}

struct Grid<'a> {
    kernel: &'a Kernel,
    dispatch: &'a [u8],
    /// Each thread's first vector register: its coordinates, in ten bits each.
    threads: Vec<u32>,
    blocks: &'a mut [Block],
    reach: Reach<'a>,
}

pub fn run(kernel: &Kernel, launch: &Launch) {
    static DEVICE: Mutex<Option<([Block; MULTIPROCESSORS], Ledger)>> = Mutex::new(None);
    let mut device = DEVICE.lock().expect("a panic ends the process");
    let (blocks, ledger) =
        device.get_or_insert_with(|| (array::from_fn(|_| Block::default()), Ledger::new()));
    ledger.start_launch();

    let dispatch = &kernel.dispatch(launch);
    let pack = |Dim3([x, y, z])| x | y << 10 | z << 20;
    let threads =
        (0..launch.block.count()).map(|thread| pack(launch.block.point(thread))).collect();
    let reach = Reach {
        allocations: Vec::new(),
        constants: [dispatch, kernel.image],
        shared: Vec::new(),
        ledger,
        block: exchanges::Block::default(),
        progress: false,
        bench: Workbench::default(),
    };
    schedule::run(launch, &mut Grid { kernel, dispatch, threads, blocks, reach });
}

impl Slots for Grid<'_> {
    fn start(&mut self, slot: usize, index: Dim3, random: &mut Random) {
        let (block, kernel, size) = (&mut self.blocks[slot], self.kernel, device::wave_size());
        let count = self.threads.len().div_ceil(size);
        block.index = index;
        block.waves.resize_with(count.max(block.waves.len()), || Wave::new(size));
        for (wave, threads) in block.waves.iter_mut().zip(self.threads.chunks(size)) {
            wave.reset(threads.len(), kernel.code.registers, kernel.private_bytes);
            wave.vectors[0].as_flattened_mut()[..threads.len()].copy_from_slice(threads);
            kernel.start_scalars(&mut wave.scalars, self.dispatch, index);
            (wave.next, wave.observer) = (kernel.code.entry, Default::default());
        }
        block.states = vec![State::Running; count];
        block.order.clear();
        for wave in 0..count {
            block.order.insert(random.below(wave as u64 + 1) as usize, wave);
        }
        block.fuse = (random.below(4) == 0).then(|| random.below(6 * count as u64));
        block.shared.resize(kernel.shared_bytes, 0);
        fill_with_junk(&mut block.shared);
        block.exchanges = exchanges::Block::new(index);
    }

    fn run(&mut self, slot: usize) -> Stop {
        let (block, reach) = (&mut self.blocks[slot], &mut self.reach);
        block.swap_with(reach);
        let stop = block.run(self.kernel, reach);
        block.swap_with(reach);
        stop
    }

    fn take_progress(&mut self) -> bool {
        mem::take(&mut self.reach.progress)
    }

    fn describe_spin(&self, slot: usize) -> String {
        let block = &self.blocks[slot];
        let Some(number) = block.states.iter().position(|&state| state == State::Running) else {
            return String::new();
        };
        let wave = &block.waves[number];
        format!(
            "\n  in block {}, wave {number} spins with the lanes {:#x}, and its others cannot run on{}",
            block.index,
            wave.exec(),
            self.kernel.code.describe(wave.next - 1)
        )
    }
}

impl Block {
    /// Lends instructions what belongs to this block, or takes it back.
    fn swap_with(&mut self, reach: &mut Reach) {
        mem::swap(&mut self.shared, &mut reach.shared);
        mem::swap(&mut self.exchanges, &mut reach.block);
    }

    fn run(&mut self, kernel: &Kernel, reach: &mut Reach) -> Stop {
        loop {
            let mut stop = None;
            for turn in 0..self.order.len() {
                let number = self.order[turn];
                if self.states[number] != State::Running {
                    continue;
                }
                if self.fuse.take_if(|turns| *turns == 0).is_some() {
                    return Stop::Preempted;
                }
                self.fuse = self.fuse.map(|turns| turns - 1);

                let wave = &mut self.waves[number];
                let event = kernel.code.run(wave, reach, TURN_STEPS);
                reach.progress |= !matches!(event, Some(Event::Sleep));
                match event {
                    None => stop = Some(Stop::Preempted),
                    Some(Event::Sleep) => stop = stop.or(Some(Stop::Spinning)),
                    Some(Event::Yield) => {}
                    Some(Event::Barrier) => self.states[number] = State::AtBarrier,
                    Some(Event::End) => self.states[number] = State::Ended,
                    Some(Event::Fault(fault)) => fail!(
                        "kernel {}, block {}, thread {}: {}{}",
                        kernel.signature.name,
                        self.index,
                        number * wave.size + fault.lane,
                        fault.cause,
                        kernel.code.describe(wave.next - 1)
                    ),
                }
            }
            if let Some(stop) = stop {
                return stop;
            }
            if !self.states.contains(&State::Running) && !self.pass_barrier(reach) {
                return Stop::Finished;
            }
        }
    }

    /// Releases the waves at the barrier, if there are any. Those that have ended are not awaited.
    fn pass_barrier(&mut self, reach: &mut Reach) -> bool {
        let waiting = self.states.iter_mut().filter(|state| **state == State::AtBarrier);
        let released = waiting.map(|state| *state = State::Running).count();
        reach.block.barrier(&mut self.waves[..self.states.len()]);
        released > 0
    }
}
