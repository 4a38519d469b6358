//! One fiber for each lane of each resident wave.
//!
//! A lane that stops switches straight to the next, and only the last one to the scheduler. Lanes
//! mostly stop where their neighbours did, so the processor predicts the returns that follow.

use super::abi::{Entry, Operation, Site, State};
use crate::device::{MAX_THREADS, MULTIPROCESSORS};
use crate::kernel::Dim3;
use crate::memory::STACKS;
use crate::shadow::{self, PAGE_SPAN};
use std::arch::naked_asm;
use std::ptr;
use std::sync::Once;

/// Twice the largest frame that compiles. The odd part spreads the stacks over the cache.
const STACK_BYTES: usize = (260 << 10) + 320;

/// What every lane of a launch needs.
#[derive(Clone, Copy)]
pub struct Job {
    pub state: *mut State,
    pub entry: Entry,
    pub arguments: *const u8,
}

/// Lanes that stopped one after another at the same site, having passed the same loop heads.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub site: &'static Site,
    pub operation: Operation,
    pub loop_heads: u64,
    pub lanes: u64,
}

/// The lanes of one wave. Between threads, each fiber rests at the end of `lane_main`'s loop.
pub struct Lanes {
    stack_pointers: [usize; 64],
    pub threads: [Dim3; 64],
    /// What each lane brought to its site.
    pub values: [u64; 64],
    pub sources: [u32; 64],
    /// What each lane will take from it.
    pub replies: [u64; 64],
    pub arrivals: Vec<Arrival>,
}

/// The lanes that are being resumed.
struct Turn {
    job: Job,
    lanes: *mut Lanes,
    waiting: u64,
    descending: bool,
    current: usize,
    scheduler: usize,
}

/// Valid during `Lanes::resume`. Kernels run one at a time, so one thread at most uses it.
static mut TURN: *mut Turn = ptr::null_mut();

impl Lanes {
    /// Fibers on the stacks from number `first` on, which no other `Lanes` may have.
    pub fn new(first: usize, count: usize) -> Lanes {
        static MAP_STACKS: Once = Once::new();
        MAP_STACKS.call_once(|| {
            let bytes = (MULTIPROCESSORS * MAX_THREADS * STACK_BYTES).next_multiple_of(PAGE_SPAN);
            shadow::map_fixed(STACKS.start..STACKS.start + bytes);
            shadow::create(STACKS.start..STACKS.start + bytes);
        });
        let mut stack_pointers = [0; 64];
        for (lane, pointer) in stack_pointers[..count].iter_mut().enumerate() {
            // What `switch` pops: six registers, and where to go. A null caller ends backtraces.
            let frame = [0, 0, 0, 0, 0, 0, lane_main as *const () as usize, 0];
            *pointer = STACKS.start + (first + lane + 1) * STACK_BYTES - size_of_val(&frame);
            // SAFETY: the stack is mapped, and ours.
            unsafe { (*pointer as *mut [usize; 8]).write(frame) };
        }
        Lanes {
            stack_pointers,
            threads: [Dim3::default(); 64],
            values: [0; 64],
            sources: [0; 64],
            replies: [0; 64],
            arrivals: Vec::with_capacity(64),
        }
    }

    /// Runs each lane of `mask` to its next site, which it notes in `arrivals`, or to its end.
    ///
    /// # Safety
    /// No other thread is running lanes, and lanes in the middle of a thread get the same job.
    pub unsafe fn resume(&mut self, job: Job, mask: u64, descending: bool) {
        let mut turn =
            Turn { job, lanes: self, waiting: mask, descending, current: 0, scheduler: 0 };
        let turn = &raw mut turn;
        // SAFETY: the last lane switches back here, so the turn outlives its use.
        unsafe {
            TURN = turn;
            pass_on(turn, &raw mut (*turn).scheduler);
        }
    }
}

/// Saves the caller's place in `save`, and continues the next lane or else the scheduler.
#[inline(always)]
unsafe fn pass_on(turn: *mut Turn, save: *mut usize) {
    // SAFETY: the turn is valid, and each saved stack pointer is used once.
    unsafe {
        let Turn { job, lanes, waiting, descending, scheduler, .. } = *turn;
        let mut next = scheduler;
        if waiting != 0 {
            let lane = if descending { waiting.ilog2() } else { waiting.trailing_zeros() };
            (*job.state).lane = lane;
            let lane = lane as usize % 64;
            (*turn).waiting = waiting ^ 1 << lane;
            (*turn).current = lane;
            (*job.state).thread = (*lanes).threads[lane];
            (*job.state).loop_heads = 0;
            next = (*lanes).stack_pointers[lane];
        }
        switch(save, next);
    }
}

/// `State::wait`: stops the running lane at a site, and returns its reply.
pub unsafe extern "C" fn wait(
    operation: Operation,
    value: u64,
    source: u32,
    site: *const Site,
) -> u64 {
    // SAFETY: only lanes call this, so a turn is under way. Modules are never unloaded.
    unsafe {
        let turn = TURN;
        let (lanes, lane) = ((*turn).lanes, (*turn).current % 64);
        (*lanes).values[lane] = value;
        (*lanes).sources[lane] = source;
        let loop_heads = (*(*turn).job.state).loop_heads;
        let arrivals = &mut (*lanes).arrivals;
        match arrivals.last_mut() {
            Some(last) if ptr::eq(last.site, site) && last.loop_heads == loop_heads => {
                last.lanes |= 1 << lane;
            }
            _ => arrivals.push(Arrival { site: &*site, operation, loop_heads, lanes: 1 << lane }),
        }
        pass_on(turn, &raw mut (*lanes).stack_pointers[lane]);
        (*(*TURN).lanes).replies[lane]
    }
}

extern "C" fn lane_main() -> ! {
    loop {
        // SAFETY: a fiber runs only during a turn. The kernel may outlast it, so it is read anew.
        unsafe {
            let job = (*TURN).job;
            (job.entry)(job.arguments);
            let turn = TURN;
            pass_on(turn, &raw mut (*(*turn).lanes).stack_pointers[(*turn).current % 64]);
        }
    }
}

/// Stores this stack's pointer in `save`, and returns on the stack at `next`.
#[unsafe(naked)]
unsafe extern "C" fn switch(save: *mut usize, next: usize) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        "ret",
    )
}
