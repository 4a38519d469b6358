//! Lock step: of the groups into which a wave has split, the one furthest behind runs next.

use super::abi::{Operation, Site};
use super::fiber::{Arrival, Job, Lanes};
use crate::memory::JUNK;
use std::{iter, ptr};

/// Lanes that wait together.
#[derive(Clone, Copy)]
pub struct Group {
    /// The site's rank, or that of a loop's end if the lanes are an iteration ahead.
    rank: u32,
    pub site: &'static Site,
    operation: Operation,
    pub lanes: u64,
}

/// Why a wave gave up the processor.
#[derive(PartialEq)]
pub enum Pause {
    Published,
    Slept,
    /// Every lane has ended or is at a barrier.
    Blocked,
}

pub struct Wave {
    pub lanes: Lanes,
    /// Lanes that may run, and the site at which they were.
    ready: Option<(u64, Option<&'static Site>)>,
    pub groups: Vec<Group>,
    pub at_barrier: Vec<Group>,
    pub last_sleep: Option<Group>,
    descending: bool,
}

fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> {
    iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 64)?;
        mask &= mask - 1;
        Some(lane)
    })
}

/// Where lanes that went `from` one site to another must wait: at the end of the outermost loop
/// that they went round, or else at the site.
fn waiting_rank(from: Option<&Site>, arrival: &Arrival) -> u32 {
    let depth = arrival.loop_heads.trailing_zeros() as usize / 8;
    match (from.and_then(|site| site.loop_ends.get(depth)), arrival.site.loop_ends.get(depth)) {
        (Some(&left), Some(&entered)) if left == entered && left != 0 => left,
        _ => arrival.site.rank,
    }
}

fn join(groups: &mut Vec<Group>, group: Group) {
    match groups.iter_mut().find(|g| g.rank == group.rank && ptr::eq(g.site, group.site)) {
        Some(same) => same.lanes |= group.lanes,
        None => groups.push(group),
    }
}

impl Wave {
    pub fn new(lanes: Lanes) -> Wave {
        let (groups, at_barrier) = (Vec::new(), Vec::new());
        Wave { lanes, ready: None, groups, at_barrier, last_sleep: None, descending: false }
    }

    pub fn start(&mut self, lanes: usize, descending: bool) {
        self.ready = Some((u64::MAX >> (64 - lanes), None));
        self.descending = descending;
        self.last_sleep = None;
    }

    pub fn is_blocked(&self) -> bool {
        self.ready.is_none() && self.groups.is_empty()
    }

    pub fn run(&mut self, job: Job) -> Pause {
        if let Some((lanes, from)) = self.ready.take() {
            self.resume(job, lanes, from);
        }
        while let Some(group) = self.take_hindmost() {
            match group.operation {
                Operation::Shuffle => self.shuffle(group.lanes),
                Operation::Ballot => self.reply(group.lanes, self.votes(group.lanes)),
                Operation::Barrier => {
                    join(&mut self.at_barrier, group);
                    continue;
                }
                Operation::Converge | Operation::Publish | Operation::Sleep => {}
            }
            self.resume(job, group.lanes, Some(group.site));
            match group.operation {
                Operation::Publish => return Pause::Published,
                Operation::Sleep => {
                    self.last_sleep = Some(group);
                    return Pause::Slept;
                }
                _ => {}
            }
        }
        Pause::Blocked
    }

    pub fn barrier_votes(&self) -> u32 {
        self.at_barrier.iter().map(|group| self.votes(group.lanes).count_ones()).sum()
    }

    /// The block has checked that all its lanes are at the same barrier.
    pub fn leave_barrier(&mut self, votes: u32) {
        if let Some(group) = self.at_barrier.pop() {
            self.reply(group.lanes, votes.into());
            self.ready = Some((group.lanes, Some(group.site)));
        }
    }

    fn resume(&mut self, job: Job, lanes: u64, from: Option<&Site>) {
        // SAFETY: kernels run one at a time, and each to its end.
        unsafe { self.lanes.resume(job, lanes, self.descending) };
        for arrival in self.lanes.arrivals.drain(..) {
            let Arrival { site, operation, lanes, .. } = arrival;
            let rank = waiting_rank(from, &arrival);
            join(&mut self.groups, Group { rank, site, operation, lanes });
        }
    }

    fn take_hindmost(&mut self) -> Option<Group> {
        loop {
            let index = (0..self.groups.len()).min_by_key(|&index| self.groups[index].rank)?;
            let Group { rank, site, .. } = self.groups[index];
            if rank == site.rank {
                return Some(self.groups.swap_remove(index));
            }
            // No lane is left in this iteration of the loop, so the next one begins.
            for group in self.groups.iter_mut().filter(|group| group.rank == rank) {
                group.rank = group.site.rank;
            }
        }
    }

    /// A lane that reads from one that is not taking part gets junk.
    fn shuffle(&mut self, lanes: u64) {
        for lane in each_lane(lanes) {
            let source = self.lanes.sources[lane] as usize % 64;
            let takes_part = lanes >> source & 1 == 1;
            self.lanes.replies[lane] = if takes_part { self.lanes.values[source] } else { JUNK };
        }
    }

    fn votes(&self, lanes: u64) -> u64 {
        each_lane(lanes).fold(0, |votes, lane| votes | self.lanes.values[lane] << lane)
    }

    fn reply(&mut self, lanes: u64, reply: u64) {
        each_lane(lanes).for_each(|lane| self.lanes.replies[lane] = reply);
    }
}
