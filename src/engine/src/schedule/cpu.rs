//! Runs each row after those that it depends on.
//!
//! Rows are counted in steps: down a lower triangle, up an upper one. A run is a chain of steps
//! that each depend on the one before, such as a grid line of a stencil. Levels are made of whole
//! runs, which keeps the streaming access that levels of single rows would lose.

use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};

use super::{Errands, RowOrder, Split, Survey, Sweep};
use crate::runtime::cpu::{Indices, Pattern, Slice, copy, filled, parallel};
use crate::{Base, Csr, Diagonal, Result};

const LONGEST_RUN: usize = 1024;
/// The least rows plus entries that are worth a task, which is about what a wait between levels costs.
const TASK_WORK: usize = 1024;
/// How long a thread spins before it starts to yield its processor.
const SPINS: usize = 256;

/// A sorted pattern, split at its diagonal.
#[derive(Clone, Copy)]
pub struct SplitPattern<'a> {
    pub pattern: Pattern<'a>,
    pub upper: bool,
    edges: Indices<'a>,
    diagonals: Indices<'a>,
}

impl<'a> SplitPattern<'a> {
    pub fn new(a: Csr<'a>, split: Split<'a>) -> Self {
        Self {
            pattern: a.pattern(),
            upper: split.upper,
            edges: split.edges.indices(Base::Zero),
            diagonals: split.diagonals.indices(Base::Zero),
        }
    }

    /// The positions of the entries through which a row depends on others.
    #[inline(always)]
    pub fn dependencies(&self, row: usize) -> Range<usize> {
        let (offsets, edge) = (self.pattern.offsets, self.edges.get(row));
        if self.upper { edge..offsets.get(row + 1) } else { offsets.get(row)..edge }
    }

    /// The positions of all that a row stores on the diagonal.
    #[inline(always)]
    pub fn diagonal_run(&self, row: usize) -> impl Iterator<Item = usize> {
        let end = self.pattern.offsets.get(row + 1);
        (self.diagonal(row).unwrap_or(end)..end).take_while(move |k| self.pattern.column(*k) == row)
    }

    /// The position of a row's first diagonal entry.
    #[inline(always)]
    pub fn diagonal(&self, row: usize) -> Option<usize> {
        usize::try_from(self.diagonals.get_raw(row)).ok()
    }

    /// Whether a row depends on the one just before it in the sweep.
    fn is_chained(&self, row: usize) -> bool {
        let mut entries = self.dependencies(row);
        let nearest = if self.upper { entries.next() } else { entries.next_back() };
        nearest.is_some_and(|k| self.pattern.column(k).abs_diff(row) == 1)
    }

    /// Whether all indices have 32 bits.
    pub fn is_narrow(&self) -> bool {
        let Self { pattern: Pattern { offsets, columns }, edges, diagonals, .. } = self;
        !offsets.is_wide() && !columns.is_wide() && !edges.is_wide() && !diagonals.is_wide()
    }

    /// For some rows of a narrow pattern: their offsets on the triangle's side as they are stored,
    /// their edges, and their diagonals.
    #[inline(always)]
    pub fn narrow_part(&self, rows: Range<usize>) -> [Slice<'a, i32>; 3] {
        let Range { start, end } = rows;
        let side = usize::from(self.upper);
        [
            self.pattern.offsets.narrow().part(start + side..end + side),
            self.edges.narrow().part(start..end),
            self.diagonals.narrow().part(start..end),
        ]
    }

    /// The row of a step, and the step of a row.
    fn turn(&self, k: usize) -> usize {
        if self.upper { self.edges.len() - 1 - k } else { k }
    }
}

pub fn same_pattern(a: Csr, b: Csr, entries: usize) -> Result<bool> {
    let same = |x: Indices, y: Indices, len| (0..len).all(|k| x.get(k) == y.get(k));
    let (m, a, b) = (a.m, a.pattern(), b.pattern());
    Ok(same(a.offsets, b.offsets, m + 1) && same(a.columns, b.columns, entries))
}

pub fn survey_with(a: Csr, split: Split, errands: Errands) -> Result<Survey> {
    if let Some(rows) = errands.rows.map(|rows| rows.indices(a.base)) {
        let broken = (0..a.nnz()).any(|k| rows.get(k) >= a.m);
        let shuffled = (1..a.nnz()).any(|k| rows.get(k) < rows.get(k - 1));
        if broken || shuffled {
            return Ok(Survey { broken, shuffled, ..Survey::default() });
        }
    }
    for (from, to) in [(a.offsets.first(a.m + 1), errands.offsets), (a.columns, errands.columns)] {
        to.inspect(|to| copy(from, *to));
    }
    survey(a, split)
}

pub fn survey(a: Csr, split: Split) -> Result<Survey> {
    let this = SplitPattern::new(a, split);
    let (pattern, parts) = (this.pattern, parallel::tasks_for(a.m + a.nnz()));
    let surveys = parallel::map(parts, |part| {
        let mut found = Survey::default();
        for row in parallel::share(a.m, parts, part) {
            let entries = pattern.row(row);
            if entries.start > entries.end || entries.end > a.nnz() {
                return Survey { broken: true, ..found };
            }
            let (mut below, mut on, mut previous) = (0, 0, -1);
            for column in entries.clone().map(|k| pattern.column(k)) {
                found.broken |= column.cast_signed() < 0;
                found.wide |= column >= a.m;
                found.unsorted |= column.cast_signed() < previous;
                found.duplicates |= column.cast_signed() == previous;
                below += usize::from(column < row);
                on += usize::from(column == row);
                previous = column.cast_signed();
            }
            let diagonal = entries.start + below;
            this.edges.set(row, if split.upper { diagonal + on } else { diagonal });
            this.diagonals.set_raw(row, if on > 0 { diagonal as i64 } else { -1 });
            found.longest = found.longest.max(this.dependencies(row).len());
            found.widest = found.widest.max(below).max(entries.len() - below);
            found.chained += usize::from(this.is_chained(row));
            found.first_missing = found.first_missing.or((on == 0).then_some(row));
        }
        found
    });
    let ends = Survey {
        broken: pattern.offsets.get(0) != 0,
        entries: pattern.offsets.get(a.m),
        ..Survey::default()
    };
    Ok(surveys.into_iter().fold(ends, |all, part| Survey {
        broken: all.broken || part.broken,
        unsorted: all.unsorted || part.unsorted,
        duplicates: all.duplicates || part.duplicates,
        shuffled: false,
        wide: all.wide || part.wide,
        entries: all.entries,
        longest: all.longest.max(part.longest),
        widest: all.widest.max(part.widest),
        chained: all.chained + part.chained,
        first_missing: all.first_missing.or(part.first_missing),
    }))
}

#[derive(Clone, Debug, Default)]
struct Run {
    steps: Range<usize>,
    level: usize,
    /// Rows plus dependencies.
    work: usize,
}

#[derive(Debug)]
struct Task {
    runs: Range<usize>,
    /// It starts once all tasks before this one have ended.
    after: usize,
}

/// The steps of runs in level order, cut into tasks. Empty if one thread would be as fast.
#[derive(Debug, Default)]
pub struct Tasks {
    runs: Vec<Range<usize>>,
    tasks: Vec<Task>,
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

/// The tasks of one sweep, as its threads share them.
struct Progress<'a> {
    order: &'a Tasks,
    next: AtomicUsize,
    ended: Vec<AtomicBool>,
}

/// One thread's place in a [`Progress`].
struct Worker<'a> {
    progress: &'a Progress<'a>,
    task: Option<usize>,
    /// All tasks before this one are known to have ended.
    known: usize,
}

impl<'a> Worker<'a> {
    fn end_task(&mut self) {
        if let Some(task) = self.task.take() {
            self.progress.ended[task].store(true, Release);
        }
    }

    /// The runs of another task, once it may start.
    #[inline(never)]
    fn next_task(&mut self) -> Option<&'a [Range<usize>]> {
        self.end_task();
        let Progress { order, next, ended } = self.progress;
        let k = next.fetch_add(1, Relaxed);
        let (task, mut spins) = (order.tasks.get(k)?, 0);
        while self.known < task.after {
            if ended[self.known].load(Acquire) {
                self.known += 1;
            } else if spins < SPINS {
                spins += 1;
                std::hint::spin_loop();
            } else {
                std::thread::yield_now();
            }
        }
        self.task = Some(k);
        Some(&order.runs[task.runs.clone()])
    }
}

/// A task ends even if it unwinds, so that nobody waits for ever.
impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.end_task();
    }
}

/// The rows that one thread takes in turn. Asking for a row says that the one before is done.
pub struct Rows<'a> {
    runs: std::slice::Iter<'a, Range<usize>>,
    steps: Range<usize>,
    worker: Option<&'a mut dyn FnMut() -> Option<&'a [Range<usize>]>>,
    /// The row of step 0, in an upper triangle.
    last: Option<usize>,
}

impl Rows<'_> {
    /// Every row, for a caller that has other work to give the other threads.
    pub fn all(sweep: &Sweep) -> Self {
        let split = sweep.schedule.split();
        let m = split.edges.len();
        let last = split.upper.then(|| m.saturating_sub(1));
        Self { steps: 0..m, runs: [].iter(), worker: None, last }
    }

    /// The next neighbouring rows. In an upper triangle they are to be taken from the last up.
    #[inline(always)]
    pub fn next_run(&mut self) -> Option<Range<usize>> {
        self.refill()?;
        let Range { start, end } = std::mem::take(&mut self.steps);
        Some(self.last.map_or(start..end, |last| last + 1 - end..last + 1 - start))
    }

    #[inline(always)]
    fn refill(&mut self) -> Option<()> {
        while self.steps.is_empty() {
            match self.runs.next() {
                Some(steps) => self.steps = steps.clone(),
                None => self.runs = self.worker.as_mut()?()?.iter(),
            }
        }
        Some(())
    }
}

impl Iterator for Rows<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        self.refill()?;
        self.steps.next().map(|step| self.last.map_or(step, |last| last - step))
    }
}

/// Covers the rows with calls of `body`, one for each thread. When it comes to a row, the rows that
/// this one depends on are done, and what was written for them can be read.
pub fn for_rows(sweep: &Sweep, body: &(dyn Fn(Rows) + Sync)) {
    let RowOrder::Tasks(order) = &sweep.schedule.order else {
        unreachable!("a schedule is found only by its own back end")
    };
    let mut ended = Vec::new();
    if order.tasks.is_empty() || ended.try_reserve_exact(order.tasks.len()).is_err() {
        return body(Rows::all(sweep));
    }
    ended.resize_with(order.tasks.len(), AtomicBool::default);
    let progress = Progress { order, next: AtomicUsize::new(0), ended };
    parallel::run(parallel::threads(), &|_| {
        if progress.next.load(Relaxed) < order.tasks.len() {
            let mut worker = Worker { progress: &progress, task: None, known: 0 };
            let mut next_task = || worker.next_task();
            body(Rows { steps: 0..0, worker: Some(&mut next_task), ..Rows::all(sweep) });
        }
    });
}

/// The first zero pivot of a computation.
pub struct Pivot(AtomicI64);

impl Pivot {
    /// Runs a computation, and makes what it reports the sweep's zero pivot.
    pub fn record(sweep: &Sweep, diagonal: Diagonal, compute: impl FnOnce(&Self)) -> Result {
        let pivot = Self(sweep.structural_pivot(diagonal).into());
        compute(&pivot);
        sweep.pivot().typed().set(0, pivot.0.into_inner());
        Ok(())
    }

    #[cold]
    pub fn report(&self, row: usize) {
        self.0.fetch_min(row as i64, Relaxed);
    }
}
