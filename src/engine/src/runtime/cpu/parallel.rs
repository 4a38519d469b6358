//! Splits loops among threads.
//!
//! A `cost` is the rough number of multiply-adds or memory accesses in one item. Work that is too
//! small to repay waking a thread stays on the caller's.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use super::Indices;
use super::pool::{Pool, Worker};
use crate::Result;

/// The least work that is worth a task.
const GRAIN: usize = 16 * 1024;
/// Several tasks a thread even out those that run late or slowly.
const TASKS_PER_THREAD: usize = 4;

/// `OMP_NUM_THREADS`, else the processors that this process may use.
pub fn threads() -> usize {
    Pool::get().threads()
}

/// How many tasks to cut this much work into.
pub fn tasks_for(work: usize) -> usize {
    let (tasks, threads) = ((work / GRAIN).max(1), threads());
    match tasks / threads {
        _ if threads == 1 => 1,
        0 => tasks,
        each => each.min(TASKS_PER_THREAD) * threads,
    }
}

/// The same for tasks that need no memory of their own, and so may be smaller. Once all threads have
/// work it is cut finer still, since they seldom run at one speed.
pub fn small_tasks_for(work: usize) -> usize {
    let (tasks, threads) = (work / (GRAIN / 4), threads());
    match tasks / threads {
        _ if work < GRAIN || threads == 1 => 1,
        0 => tasks,
        _ => (work / (GRAIN / 8) / threads).min(4 * TASKS_PER_THREAD) * threads,
    }
}

/// Part `k` of `0..len`, cut into `parts` nearly equal ranges.
pub fn share(len: usize, parts: usize, k: usize) -> Range<usize> {
    let edge = |k: usize| k * (len / parts) + k.min(len % parts);
    edge(k)..edge(k + 1)
}

/// Part `k` of the rows that `offsets` delimits, cut so that each has about as many rows plus entries.
pub fn share_of_rows(offsets: Indices, parts: usize, k: usize) -> Range<usize> {
    let m = offsets.len().saturating_sub(1);
    let weight = |row: usize| offsets.get(row).saturating_sub(offsets.get(0)).saturating_add(row);
    let edge = |k: usize| {
        if k == 0 || k == parts {
            return k / parts * m;
        }
        let target = share(weight(m), parts, k).start;
        partition_point(0..m, |row| weight(row) < target)
    };
    edge(k)..edge(k + 1)
}

/// The first of `range` for which `before` is false; it must be true, then false.
pub fn partition_point(range: Range<usize>, before: impl Fn(usize) -> bool) -> usize {
    let Range { mut start, mut end } = range;
    while start < end {
        let middle = start + (end - start) / 2;
        if before(middle) { start = middle + 1 } else { end = middle }
    }
    start
}

/// The promise without which no array reaches another thread.
#[derive(Clone, Copy)]
pub struct Disjoint(());

/// # Safety
/// Of the tasks of any one loop that it runs, none may write what another reads or writes, unless
/// a lock or an atomic orders the two. What they capture besides arrays must be `Sync`.
pub const unsafe fn disjoint() -> Disjoint {
    Disjoint(())
}

impl Disjoint {
    /// Runs tasks `0..count`, which start in that order.
    pub fn run(self, count: usize, task: &dyn Fn(usize)) {
        with_helpers(count, task, |left, workers, _| drain(left, &workers[0], task));
    }

    /// Runs tasks `0..count` in any order. A thread begins with the same ones at every call.
    pub fn run_in_place(self, count: usize, task: &dyn Fn(usize)) {
        with_helpers(count, task, |left, workers, own| {
            for k in (own..workers.len()).chain(0..own) {
                let Range { start, end } = share(left.len(), workers.len(), k);
                drain(left.start + start..left.start + end, &workers[k], task);
            }
        });
    }

    /// [`Self::run`], keeping the tasks' results in order.
    pub fn map<R: Send + Sync>(self, count: usize, task: impl Fn(usize) -> R) -> Vec<R> {
        let results: Vec<_> = (0..count).map(|_| OnceLock::new()).collect();
        self.run(count, &|k| _ = results[k].set(task(k)));
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    /// Covers `0..len` with ranges.
    pub fn for_ranges(self, len: usize, cost: usize, body: impl Fn(Range<usize>)) -> Result {
        let tasks = tasks_for(len.saturating_mul(cost)).min(len);
        self.run_in_place(tasks, &|k| body(share(len, tasks, k)));
        Ok(())
    }

    /// Visits `0..len`.
    pub fn for_each(self, len: usize, cost: usize, body: impl Fn(usize)) -> Result {
        self.for_ranges(len, cost, |range| range.for_each(&body))
    }

    /// Covers the rows that `offsets` delimits with ranges, balanced by entries of the given cost.
    pub fn for_rows(self, offsets: Indices, cost: usize, body: impl Fn(Range<usize>)) -> Result {
        let m = offsets.len().saturating_sub(1);
        if m > 0 {
            let entries = offsets.get(m).saturating_sub(offsets.get(0));
            let tasks = small_tasks_for(entries.saturating_add(m).saturating_mul(cost)).min(m);
            self.run_in_place(tasks, &|k| body(share_of_rows(offsets, tasks, k)));
        }
        Ok(())
    }
}

/// Works alone until the pool is free, and then has `job` share out the tasks that are left.
fn with_helpers(count: usize, task: &dyn Fn(usize), job: impl Fn(Range<usize>, &[Worker], usize)) {
    struct Shared<F>(F);
    // SAFETY: only the methods of `Disjoint` come here, and its maker answers for the tasks.
    unsafe impl<F> Sync for Shared<F> {}
    impl<F> Shared<F> {
        fn get(&self) -> &F {
            &self.0
        }
    }

    let shared = Shared(job);
    for k in 0..count {
        let workers = threads().min(count - k);
        if workers > 1 && Pool::get().try_run(workers, &|all, own| shared.get()(k..count, all, own))
        {
            return;
        }
        task(k);
    }
}

/// Runs those of `tasks` that no other thread draws first from this worker's counter.
fn drain(tasks: Range<usize>, worker: &Worker, task: &dyn Fn(usize)) {
    while worker.counter.load(Relaxed) < tasks.len()
        && let Some(k) = tasks.clone().nth(worker.counter.fetch_add(1, Relaxed))
    {
        task(k);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;
    use crate::{Array, Base};

    // SAFETY: these tests' tasks share only atomics.
    const TASKS: Disjoint = unsafe { disjoint() };

    #[test]
    fn shares_tile_the_range() {
        assert_eq!([0, 1, 2].map(|k| share(11, 3, k)), [0..4, 4..8, 8..11]);
    }

    #[test]
    fn a_long_row_gets_a_part_to_itself() {
        let mut offsets = [1, 101, 102, 103, 104];
        let offsets = Array::of(&mut offsets).indices(Base::One);
        assert_eq!([0, 1].map(|k| share_of_rows(offsets, 2, k)), [0..1, 1..4]);
    }

    #[test]
    fn every_task_runs_once_among_rival_and_nested_callers() {
        let visits: Vec<_> = (0..64).map(|_| AtomicUsize::new(0)).collect();
        let visit = |k: usize| _ = visits[k].fetch_add(1, Relaxed);
        let caller = || {
            (0..500).for_each(|_| TASKS.run(8, &|i| TASKS.run_in_place(8, &|j| visit(8 * i + j))))
        };
        std::thread::scope(|scope| {
            scope.spawn(caller);
            scope.spawn(|| (0..500).for_each(|_| TASKS.run_in_place(64, &visit)));
            caller();
        });
        assert!(visits.iter().all(|count| count.load(Relaxed) == 1500));
    }

    #[test]
    fn a_panic_in_any_task_reaches_the_caller_and_frees_the_pool() {
        for bad in 0..16 {
            let fail = |k| _ = (k == bad).then(|| std::panic::resume_unwind(Box::new(k)));
            let payload = std::panic::catch_unwind(|| TASKS.run_in_place(16, &fail)).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&bad));
        }
    }

    #[test]
    fn results_keep_the_order_of_their_tasks() {
        assert_eq!(TASKS.map(100, |k| k * k), (0..100).map(|k| k * k).collect::<Vec<_>>());
    }
}
