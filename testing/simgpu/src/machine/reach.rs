//! The memory that a wave can reach, with every access checked.

use super::exchanges::{self, Ledger};
use super::isa::{Event, Workbench};
use super::wave::{Wave, lanes};
use crate::memory::{self, locate};
use std::ops::Range;

/// Where shared and private memory appear among flat addresses.
pub const SHARED_BASE: u64 = 1 << 48;
pub const PRIVATE_BASE: u64 = 2 << 48;

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Global,
    Shared,
    Private,
    /// Any of those, by address.
    Flat,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub size: usize,
    pub reads: bool,
    pub writes: bool,
    /// Whether it passes the caches that other blocks do not share.
    pub coherent: bool,
}

pub struct Reach<'a> {
    /// Those that this launch has used, and whether it has written to them.
    pub allocations: Vec<(Range<usize>, bool)>,
    /// Host memory that may be read.
    pub constants: [&'a [u8]; 2],
    /// The running block's.
    pub shared: Vec<u8>,
    pub block: exchanges::Block,
    pub ledger: &'a mut Ledger,
    /// Whether anything has happened that could end a spin-wait.
    pub progress: bool,
    pub bench: Workbench,
}

/// Addresses that an access may touch.
struct Region {
    addresses: Range<usize>,
    /// Where this process has the first.
    memory: *mut u8,
    /// The lanes that see it.
    lanes: u64,
    /// Whether other blocks may have written to it, or may come to read this write.
    is_contested: bool,
}

impl Reach<'_> {
    /// Checks the `active` lanes' addresses, and replaces them with where this process finds them.
    #[inline(always)]
    pub fn resolve(
        &mut self,
        wave: &mut Wave,
        addresses: &mut [usize],
        mut active: u64,
        access: Access,
    ) -> Result<(), Event> {
        // Nearly always, the first lane's region serves them all.
        while let Some(first) = lanes(active).next() {
            let region = self.region(wave, first, addresses[first], access)?;
            let (start, room) = (region.addresses.start, region.addresses.len() - access.size);
            let inside = |(lane, address): (usize, &usize)| {
                u64::from(address.wrapping_sub(start) <= room) << lane
            };
            let served =
                active & region.lanes & addresses.iter().enumerate().map(inside).sum::<u64>();
            for lane in lanes(if region.is_contested { served } else { 0 }) {
                let noted =
                    self.ledger.note(addresses[lane], access, &self.block, &mut wave.observer);
                noted.map_err(|cause| Event::fault(lane, cause))?;
            }
            let distance = (region.memory as usize).wrapping_sub(start);
            for lane in lanes(if distance != 0 { served } else { 0 }) {
                addresses[lane] = addresses[lane].wrapping_add(distance);
            }
            active &= !served;
        }
        Ok(())
    }

    /// The region that holds all of one lane's access.
    fn region(
        &mut self,
        wave: &mut Wave,
        lane: usize,
        address: usize,
        access: Access,
    ) -> Result<Region, Event> {
        let holds =
            |range: &Range<usize>| range.contains(&address) && access.size <= range.end - address;
        let out_of_bounds = |place: String| {
            let verb = if access.writes { "write" } else { "read" };
            Event::fault(lane, format!("out of bounds: {verb} of {} bytes, {place}", access.size))
        };
        let base = address >> 32 << 32;
        let (bytes, lanes, name) = match (access.space, base as u64) {
            (Space::Shared, _) | (Space::Flat, SHARED_BASE) => (&mut self.shared[..], !0, "shared"),
            (Space::Private, _) | (Space::Flat, PRIVATE_BASE) => {
                let each = wave.private.len() / wave.size;
                (&mut wave.private[lane * each..][..each], 1 << lane, "private")
            }
            _ => {
                let region = self.global(address, access.writes).filter(|it| holds(&it.addresses));
                return region.ok_or_else(|| out_of_bounds(memory::lock().describe(address)));
            }
        };
        let addresses = base..base + bytes.len();
        if !holds(&addresses) {
            let object = format_args!("the {} bytes of {name} memory", bytes.len());
            return Err(out_of_bounds(locate(address, &addresses, object)));
        }
        Ok(Region { addresses, memory: bytes.as_mut_ptr(), lanes, is_contested: false })
    }

    fn global(&mut self, address: usize, writes: bool) -> Option<Region> {
        let region = |addresses: Range<usize>, is_contested| Region {
            memory: addresses.start as *mut u8,
            addresses,
            lanes: !0,
            is_contested,
        };
        if memory::is_pageable(address) {
            let ranges = self
                .constants
                .map(|bytes| bytes.as_ptr() as usize..bytes.as_ptr() as usize + bytes.len());
            let constant = ranges.into_iter().find(|range| range.contains(&address) && !writes);
            return Some(region(constant?, false));
        }
        let known = self.allocations.iter().position(|(bytes, _)| bytes.contains(&address));
        if known.is_none() {
            self.allocations.push((memory::lock().allocation(address)?, false));
        }
        let index = known.unwrap_or(self.allocations.len() - 1);
        let (bytes, written) = &mut self.allocations[index];
        *written |= writes;
        Some(region(bytes.clone(), *written && self.ledger.enabled))
    }
}
