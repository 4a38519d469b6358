//! The CPU's order of the rows.
//!
//! Rows are counted in steps: down a lower triangle, up an upper one. A run is a chain of steps
//! that each depend on the one before, such as a grid line of a stencil. Levels are made of whole
//! runs, which keeps the streaming access that levels of single rows would lose.
//! A task waits only for the tasks up to the last that it needs.

use std::ops::Range;

use super::pattern::cpu::SplitPattern;
use super::plan::Split;
use super::tuning::{LONGEST_RUN, TASK_WORK};
use crate::runtime::cpu::{filled, parallel};
use crate::{Csr, Result};

#[derive(Clone, Debug, Default)]
struct Run {
    steps: Range<usize>,
    level: usize,
    /// Rows plus dependencies.
    work: usize,
}

#[derive(Debug)]
pub struct Task {
    pub runs: Range<usize>,
    /// It starts once all tasks before this one have ended.
    pub after: usize,
}

/// The steps of runs in level order, cut into tasks. Empty if one thread would be as fast.
#[derive(Debug, Default)]
pub struct Tasks {
    pub(super) runs: Vec<Range<usize>>,
    pub(super) tasks: Vec<Task>,
}

impl Tasks {
    pub fn new(a: Csr, split: Split) -> Result<Self> {
        if parallel::tasks_for(a.m + a.nnz()) == 1 {
            return Ok(Self::default());
        }
        let (m, a) = (a.m, SplitPattern::new(a, split));
        let mut runs = find_runs(m, a)?;
        runs.sort_unstable_by_key(|run| (run.level, run.steps.start));
        let Some(mut tasks) = cut_into_tasks(&runs)? else { return Ok(Self::default()) };

        // A task seldom needs the whole level before it, and so the levels overlap.
        let mut task_of = filled(0, m)?;
        for (k, task) in tasks.iter_mut().enumerate() {
            for step in runs[task.runs.clone()].iter().flat_map(|run| run.steps.clone()) {
                task_of[step] = k;
                let earlier = a.dependencies(a.turn(step)).map(|k| a.turn(a.pattern.column(k)));
                let others = earlier.map(|step| task_of[step]).filter(|other| *other != k);
                task.after = others.fold(task.after, |after, other| after.max(other + 1));
            }
        }
        let mut steps = filled(0..0, runs.len())?;
        steps.iter_mut().zip(runs).for_each(|(steps, run)| *steps = run.steps);
        Ok(Self { runs: steps, tasks })
    }
}

/// Cuts each level into parts of equal work. `None` if threads would gain too little.
fn cut_into_tasks(runs: &[Run]) -> Result<Option<Vec<Task>>> {
    let (mut tasks, mut next, mut total, mut elapsed) = (Vec::<Task>::new(), 0, 0, 0);
    let mut was_narrow = false;
    for level in runs.chunk_by(|a, b| a.level == b.level) {
        let work: usize = level.iter().map(|run| run.work).sum();
        let parts = (work / TASK_WORK).clamp(1, (2 * parallel::threads()).min(level.len()));
        // Narrow levels in a row need no waits between them.
        let continues = parts == 1 && was_narrow;
        let (share, mut room) = (work.div_ceil(parts), if continues { work } else { 0 });
        ensure!(tasks.try_reserve(parts).is_ok(), OutOfMemory, "cannot allocate a schedule");
        for run in level {
            if room == 0 {
                tasks.push(Task { runs: next..next, after: 0 });
                room = share;
            }
            (next, room) = (next + 1, room.saturating_sub(run.work));
            tasks.last_mut().expect("a task is open").runs.end = next;
        }
        elapsed += work / parts.min(parallel::threads()) + if continues { 0 } else { TASK_WORK };
        (total, was_narrow) = (total + work, parts == 1);
    }
    Ok((3 * elapsed < 2 * total).then_some(tasks))
}

fn find_runs(m: usize, a: SplitPattern) -> Result<Vec<Run>> {
    let (mut runs, mut run_of) = (Vec::<Run>::new(), filled(0, m)?);
    for step in 0..m {
        let entries = a.dependencies(a.turn(step));
        let earlier = entries.clone().map(|k| a.turn(a.pattern.column(k)));
        if !a.is_chained(a.turn(step)) || runs[run_of[step - 1]].steps.len() == LONGEST_RUN {
            ensure!(runs.try_reserve(1).is_ok(), OutOfMemory, "cannot allocate a schedule");
            runs.push(Run { steps: step..step, ..Run::default() });
        }
        let this = runs.len() - 1;
        run_of[step] = this;
        let others = earlier.map(|step| run_of[step]).filter(|run| *run != this);
        let level = others.map(|run| runs[run].level + 1).max().unwrap_or(0);
        let run = &mut runs[this];
        run.steps.end += 1;
        run.level = run.level.max(level);
        run.work += 1 + entries.len();
    }
    Ok(runs)
}
