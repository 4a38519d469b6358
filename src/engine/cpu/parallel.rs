//! Splits loops among threads.
//!
//! A `cost` is the rough number of multiply-adds or memory accesses in one item. Work that is too
//! small to repay waking a thread stays on the caller's.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use once_cell::sync::Lazy;
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::Indices;
use crate::Result;

/// The least work that is worth a task.
const GRAIN: usize = 16 * 1024;
/// Several tasks a thread even out those that run late or slowly.
const TASKS_PER_THREAD: usize = 4;
/// How long a caller stays awake for its helpers' last tasks.
const PATIENCE: Duration = Duration::from_micros(500);

/// `OMP_NUM_THREADS`, else the processors that this process may use.
pub fn threads() -> usize {
    static THREADS: Lazy<usize> = Lazy::new(|| {
        let asked = std::env::var("OMP_NUM_THREADS").unwrap_or_default();
        let asked = asked.split(',').next().and_then(|count| count.trim().parse().ok());
        asked.or(std::thread::available_parallelism().ok()).map_or(1, usize::from)
    });
    *THREADS
}

/// The caller's helpers, or `None` if they cannot be started.
fn pool() -> Option<&'static ThreadPool> {
    // A forked child has its parent's pool but none of the threads, so it starts its own.
    static POOL: Mutex<Option<(u32, &ThreadPool)>> = Mutex::new(None);
    let (mut pool, process) = (POOL.lock(), std::process::id());
    if pool.is_none_or(|(owner, _)| owner != process) {
        let builder = ThreadPoolBuilder::new().num_threads(threads() - 1);
        let started = builder.thread_name(|k| format!("rocsparse-{k}")).build().ok()?;
        *pool = Some((process, Box::leak(Box::new(started))));
    }
    pool.map(|(_, pool)| pool)
}

/// How many tasks to cut this much work into.
pub fn tasks_for(work: usize) -> usize {
    if threads() == 1 { 1 } else { (work / GRAIN).clamp(1, threads() * TASKS_PER_THREAD) }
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

/// Runs tasks `0..count`, which start in that order.
pub fn run(count: usize, task: &(dyn Fn(usize) + Sync)) {
    let helpers = count.min(threads()).saturating_sub(1);
    let Some(pool) = (helpers > 0).then(pool).flatten() else {
        return (0..count).for_each(task);
    };
    let (next, finished) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        while let k = next.fetch_add(1, Relaxed)
            && k < count
        {
            task(k);
        }
    };
    let help = || {
        work();
        finished.fetch_add(1, Relaxed);
    };
    pool.in_place_scope(|scope| {
        (0..helpers).for_each(|_| scope.spawn(|_| help()));
        work();
        // The scope would go to sleep at once, and waking takes as long as a small product.
        let start = Instant::now();
        while finished.load(Relaxed) < helpers && start.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
    });
}

/// [`run`], keeping the tasks' results in order.
pub fn map<R: Send + Sync>(count: usize, task: impl Fn(usize) -> R + Sync) -> Vec<R> {
    let results: Vec<_> = (0..count).map(|_| OnceLock::new()).collect();
    run(count, &|k| _ = results[k].set(task(k)));
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Covers `0..len` with ranges.
pub fn for_ranges(len: usize, cost: usize, body: impl Fn(Range<usize>) + Sync) -> Result {
    let tasks = tasks_for(len.saturating_mul(cost)).min(len);
    run(tasks, &|k| body(share(len, tasks, k)));
    Ok(())
}

/// Visits `0..len`.
pub fn for_each(len: usize, cost: usize, body: impl Fn(usize) + Sync) -> Result {
    for_ranges(len, cost, |range| range.for_each(&body))
}

/// Covers the rows that `offsets` delimits with ranges, balanced by entries of the given cost.
pub fn for_rows(offsets: Indices, cost: usize, body: impl Fn(Range<usize>) + Sync) -> Result {
    let m = offsets.len().saturating_sub(1);
    if m > 0 {
        let entries = offsets.get(m).saturating_sub(offsets.get(0));
        let tasks = tasks_for(entries.saturating_add(m).saturating_mul(cost)).min(m);
        run(tasks, &|k| body(share_of_rows(offsets, tasks, k)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Array, Base};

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
    fn results_keep_the_order_of_their_tasks() {
        assert_eq!(map(100, |k| k * k), (0..100).map(|k| k * k).collect::<Vec<_>>());
    }
}
