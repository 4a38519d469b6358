//! The state of one wave.

use super::exchanges::Observer;
use crate::memory::{JUNK, fill_with_junk};
use std::iter;

/// Scalar registers with names. Writes to `null` land where nothing reads them.
pub const VCC: usize = 106;
pub const DISCARD: usize = 120;
pub const M0: usize = 124;
pub const EXEC: usize = 126;

/// A register's values in 32 lanes. Vector instructions take a wave of 64 in two halves.
pub type Row = [u32; 32];
pub type Register = [Row; 2];

pub struct Wave {
    pub size: usize,
    pub vectors: Vec<Register>,
    pub scalars: [u32; 128],
    pub scc: bool,
    /// The index of the next step.
    pub next: usize,
    /// Each lane's private memory, one after another.
    pub private: Vec<u8>,
    pub observer: Observer,
}

/// The places of the bits that are set.
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Wave {
    pub fn new(size: usize) -> Wave {
        let (vectors, private, observer) = Default::default();
        Wave { size, vectors, scalars: [0; 128], scc: false, next: 0, private, observer }
    }

    /// Fills registers and private memory with junk, and enables the first `threads` lanes.
    pub fn reset(&mut self, threads: usize, registers: usize, private_bytes: usize) {
        self.vectors.clear();
        self.vectors.resize(registers, [[JUNK as u32; 32]; 2]);
        self.scalars.fill(JUNK as u32);
        self.set_scalar(EXEC, true, u64::MAX >> (64 - threads));
        self.private.resize(private_bytes * self.size, 0);
        fill_with_junk(&mut self.private);
    }

    /// One scalar register, or a pair if `wide`.
    #[inline]
    pub fn scalar(&self, register: usize, wide: bool) -> u64 {
        let high = if wide { self.scalars[register + 1] } else { 0 };
        u64::from(high) << 32 | u64::from(self.scalars[register])
    }

    #[inline]
    pub fn set_scalar(&mut self, register: usize, wide: bool, value: u64) {
        self.scalars[register] = value as u32;
        if wide {
            self.scalars[register + 1] = (value >> 32) as u32;
        }
    }

    /// The scalar registers that hold a bit for each lane.
    #[inline]
    pub fn mask(&self, register: usize) -> u64 {
        self.scalar(register, self.size == 64)
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.mask(EXEC)
    }

    #[inline]
    pub fn get(&self, register: usize, lane: usize) -> u32 {
        self.vectors[register].as_flattened()[lane % 64]
    }

    #[inline]
    pub fn set(&mut self, register: usize, lane: usize, value: u32) {
        self.vectors[register].as_flattened_mut()[lane % 64] = value;
    }

    /// One vector register of a lane, or a pair if `wide`.
    #[inline]
    pub fn vector(&self, register: usize, wide: bool, lane: usize) -> u64 {
        let high = if wide { self.get(register + 1, lane) } else { 0 };
        u64::from(high) << 32 | u64::from(self.get(register, lane))
    }
}
