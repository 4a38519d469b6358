//! What compiled code and the simulator share. `device.h` and `assembly.rs` hold the other side.

use crate::kernel::Dim3;
use std::ffi::c_char;

/// Loops nested deeper than this are not told apart.
pub const MAX_DEPTH: usize = 8;

/// Starts a code object. A shared object of `size` bytes follows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    pub magic: [u8; 8],
    pub version: u64,
    pub wave_size: u64,
    pub size: u64,
}

pub const MAGIC: [u8; 8] = *b"simgpu\0\0";

/// `simgpu_state`: what the running lane sees.
#[repr(C)]
pub struct State {
    pub wait: unsafe extern "C" fn(Operation, u64, u32, *const Site) -> u64,
    pub fault: extern "C" fn(usize, usize, bool, usize) -> !,
    /// Byte d is set whenever the lane passes the head of a loop of depth d.
    pub loop_heads: u64,
    pub thread: Dim3,
    pub block: Dim3,
    pub block_size: Dim3,
    pub grid_size: Dim3,
    pub lane: u32,
    pub polls: u32,
    /// Set by atomic operations that are not known to be a spin-wait.
    pub progress: bool,
}

/// What a lane waits for at a site.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
#[allow(dead_code, reason = "compiled kernels construct these")]
pub enum Operation {
    Shuffle,
    Ballot,
    /// Lets the lanes that are behind catch up.
    Converge,
    /// Likewise, before a write that others may be waiting for.
    Publish,
    Sleep,
    Barrier,
}

#[repr(C)]
pub struct Site {
    pub address: usize,
    /// The site's place in the order of execution; see `flow`.
    pub rank: u32,
    /// The ranks of the ends of the loops around it, outermost first, and then zeroes.
    pub loop_ends: [u32; MAX_DEPTH],
}

/// An element of `simgpu_kernels`.
#[repr(C)]
pub struct KernelRecord {
    pub name: *const c_char,
    pub function: usize,
    pub entry: Entry,
    /// The size and alignment of each parameter, and then zeroes.
    pub parameters: *const [usize; 2],
}

/// Runs one thread, given the packed arguments.
pub type Entry = unsafe extern "C" fn(*const u8);

/// An element of `simgpu_shared` (a variable and its bytes), of `simgpu_bounds` (a kernel and its
/// most threads) or of `simgpu_extent` (the shared object and its end, then `simgpu_state`).
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Fact {
    pub address: usize,
    pub value: usize,
    pub name: *const c_char,
}

/// Forbidden bytes on either side of a `__shared__` variable.
pub const SHARED_MARGIN: usize = 1024;
