//! The analysis that triangular solves and incomplete factorisations share.
//!
//! In the lower triangle, row i depends on each row j < i for which it has an entry (i, j); in the
//! upper one, on each such j > i. A [`Schedule`] lets either back end run every row after those it
//! depends on: see `cpu::for_rows`, and `each_row` in `kernels/schedule/schedule.hip`.
//!
//! A routine calls [`analyse`] once, [`find`] before each computation, and [`zero_pivot`] after it.

pub(crate) mod cpu;
pub(crate) mod gpu;

use std::sync::Arc;

use crate::convert::Transposer;
use crate::primitives::Sorter;
use crate::{
    Analyses, Analysis, Array, Backend, Base, Bsr, Buffer, Context, Coo, Csr, Diagonal, Op, Result,
    Scalar, Storage, Traits, Triangle, Type, Workspace, index_type, primitives,
};

/// The routines that keep a schedule in an info object. Each has its own zero pivot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    VectorSolve,
    MatrixSolve,
    Ilu0,
    Ic0,
    BlockVectorSolve,
    BlockMatrixSolve,
    BlockIlu0,
    BlockIc0,
    /// Takes rows in any order, and so is spared the work of finding one.
    IterativeSolve,
}

/// One triangle of a square CSR, BSR or COO matrix, or the transpose of that triangle.
#[derive(Clone, Copy, Debug)]
pub struct Triangular<'a> {
    pub storage: Storage<'a>,
    pub triangle: Triangle,
    pub diagonal: Diagonal,
    pub transposed: bool,
}

/// What must be equal for one schedule to stand in for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Key {
    backend: Backend,
    sizes: [usize; 2],
    types: [Type; 2],
    base: Base,
    blocked: bool,
    triangle: Triangle,
    transposed: bool,
}

impl<'a> Triangular<'a> {
    /// The triangle that `traits` name, transposed if `op` is.
    pub fn new(storage: Storage<'a>, traits: Traits, op: Op) -> Self {
        let Traits { triangle, diagonal, .. } = traits;
        Self { storage, triangle, diagonal, transposed: op.transpose }
    }

    /// The lower triangle with its diagonal, which is what a factorisation sweeps.
    pub fn lower(storage: Storage<'a>) -> Self {
        Self { storage, triangle: Triangle::Lower, diagonal: Diagonal::Stored, transposed: false }
    }

    /// The matrix, or its blocks, as CSR. COO comes without offsets.
    pub(crate) fn as_csr(&self) -> Result<Csr<'a>> {
        let a = match self.storage {
            Storage::Csr(a) | Storage::Bsr(Bsr { blocks: a, .. }) => a,
            Storage::Coo(a) if a.stride == 1 => {
                let ty = if a.nnz < i32::MAX as usize { a.rows.ty() } else { Type::I64 };
                let (m, n, offsets) = (a.m, a.n, Array::empty(ty));
                Csr { m, n, offsets, columns: a.columns, values: a.values, base: a.base }
            }
            _ => fail!(NotSupported, "a triangular matrix must be CSR, BSR or COO"),
        };
        ensure!(a.m == a.n, InvalidSize, "the matrix is {} by {}, not square", a.m, a.n);
        index_type(a.offsets.ty())?;
        index_type(a.columns.ty())?;
        Ok(a)
    }

    fn key(&self, ctx: &Context) -> Result<Key> {
        let a = self.as_csr()?;
        Ok(Key {
            backend: ctx.backend(),
            sizes: [a.m, a.nnz()],
            types: [a.offsets.ty(), a.columns.ty()],
            base: a.base,
            blocked: matches!(self.storage, Storage::Bsr(_)),
            triangle: self.triangle,
            transposed: self.transposed,
        })
    }
}

/// Where each row of a sorted pattern meets the diagonal. Positions are zero-based.
#[derive(Clone, Copy)]
pub(crate) struct Split<'a> {
    /// Whether rows depend on later ones.
    pub upper: bool,
    /// The position at which a row's dependencies end; if `upper`, at which they begin.
    pub edges: Array<'a>,
    /// The position of a row's first diagonal entry, or -1.
    pub diagonals: Array<'a>,
}

/// What a pass over a pattern finds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Survey {
    /// The offsets do not rise from the base to at most nnz, or a column is below the base.
    pub broken: bool,
    pub unsorted: bool,
    /// A sorted row has a column twice.
    pub duplicates: bool,
    /// COO is not in the order of its rows, and so the other figures mean nothing.
    pub shuffled: bool,
    /// A column lies beyond the last row.
    pub wide: bool,
    /// The last offset.
    pub entries: usize,
    /// The most dependencies of any row.
    pub longest: usize,
    /// The most entries that any row has below the diagonal, or from the diagonal on.
    pub widest: usize,
    /// The rows that depend on the one just before them in the sweep.
    pub chained: usize,
    /// The first row without a diagonal entry.
    pub first_missing: Option<usize>,
}

/// What a [`Survey`] may do besides, since it reads the pattern anyway.
#[derive(Clone, Copy, Default)]
pub(crate) struct Errands<'a> {
    /// Checks the row indices of COO, from which the offsets were made.
    pub rows: Option<Array<'a>>,
    /// Copies the pattern to these.
    pub offsets: Option<Array<'a>>,
    pub columns: Option<Array<'a>>,
}

/// A sorted pattern that stands in for the caller's, in the caller's base. Sweeps read this one, so
/// whatever the caller does to theirs, a row waits only for rows that come before it.
#[derive(Debug)]
struct OwnPattern {
    key: Key,
    memory: Buffer,
    /// The zero-based position of each entry among the caller's values.
    sources: Option<Buffer>,
}

impl OwnPattern {
    fn new(ctx: &Context, key: Key) -> Result<Self> {
        let memory = ctx.allocate(Type::U8, Workspace::measure(|space| Self::plan(key, space)))?;
        Ok(Self { key, memory, sources: None })
    }

    fn plan<'a>(key: Key, space: &mut Workspace<'a>) -> (Csr<'a>, Split<'a>) {
        let Key { sizes: [m, nnz], types: [offset, index], base, .. } = key;
        let (offsets, columns) = (space.take(offset, m + 1), space.take(index, nnz));
        let (edges, diagonals) = (space.take(offset, m), space.take(offset, m));
        let a = Csr { m, n: m, offsets, columns, values: Array::empty(Type::U8), base };
        (a, Split { upper: key.upper(), edges, diagonals })
    }

    fn arrays(&self) -> (Csr<'_>, Split<'_>) {
        Self::plan(self.key, &mut self.memory.workspace())
    }

    /// Takes the pattern of a matrix, sorted and transposed as need be.
    fn of(ctx: &Context, matrix: Triangular) -> Result<(Self, Survey)> {
        let (key, given) = (matrix.key(ctx)?, matrix.as_csr()?);
        let mut this = Self::new(ctx, key)?;
        let (own, split) = this.arrays();
        let (mut a, mut errands) = (given, Errands::default());
        errands.columns = Some(own.columns);
        if let Storage::Coo(coo) = matrix.storage {
            errands.rows = Some(coo.rows);
        }
        if a.offsets.is_empty() || a.nnz() == 0 {
            let rows = errands.rows.unwrap_or(Array::empty(a.columns.ty()));
            primitives::indices_to_offsets(ctx, rows, a.base, own.offsets, a.base)?;
            a.offsets = own.offsets;
        } else {
            errands.offsets = Some(own.offsets);
        }
        let mut survey = dispatch!(ctx, survey_with(a, split, errands))?;
        if let Storage::Coo(coo) = matrix.storage
            && survey.shuffled
            && !survey.broken
        {
            this.sort_by_row(ctx, coo)?;
            survey = this.survey(ctx)?;
        }

        let transposes = if key.transposed { 1 } else { 2 * usize::from(survey.unsorted) };
        // Columns past the last row do no harm in the triangle that is ignored.
        let stray = survey.broken || (survey.wide && (key.upper() || transposes > 0));
        ensure!(!stray, InvalidValue, "an offset or an index is out of range");
        if transposes > 0 {
            for _ in 0..transposes {
                this = this.transposed(ctx, survey.entries)?;
            }
            survey = this.survey(ctx)?;
        }
        Ok((this, survey))
    }

    fn survey(&self, ctx: &Context) -> Result<Survey> {
        let (a, split) = self.arrays();
        dispatch!(ctx, survey(a, split))
    }

    fn sort_by_row(&mut self, ctx: &Context, coo: Coo) -> Result {
        let ([offset, index], (own, _)) = (self.key.types, self.arrays());
        let sources = ctx.allocate(offset, coo.nnz)?;
        let memory = ctx.temporary_for(|space| Sorter::plan(space, coo.nnz, index, offset))?;
        let sorter = Sorter::plan(&mut memory.workspace(), coo.nnz, index, offset);
        // The rows are sorted where the columns will stand.
        primitives::convert_indices(ctx, coo.rows, coo.base, own.columns, Base::Zero)?;
        primitives::sequence(ctx, sources.array(), 0, 1)?;
        sorter.sort(ctx, own.columns, sources.array(), coo.m - 1)?;
        primitives::indices_to_offsets(ctx, own.columns, Base::Zero, own.offsets, coo.base)?;
        primitives::gather(ctx, coo.columns, sources.array(), Base::Zero, own.columns)?;
        self.sources = Some(sources);
        Ok(())
    }

    /// The transpose of the first `nnz` entries, whose rows come out sorted.
    fn transposed(&self, ctx: &Context, nnz: usize) -> Result<Self> {
        let (transpose, [offset, index]) = (Self::new(ctx, self.key)?, self.key.types);
        let [a, t] = [self, &transpose].map(|pattern| pattern.arrays().0);
        let [a, t] = [a, t].map(|a| Csr { columns: a.columns.first(nnz), ..a });
        let mut sources = ctx.allocate(offset, nnz)?;
        let memory = ctx.temporary_for(|space| Transposer::plan(space, nnz, offset, index))?;
        let transposer = Transposer::plan(&mut memory.workspace(), nnz, offset, index);
        transposer.pattern(ctx, a, t, sources.array())?;
        if let Some(earlier) = &self.sources {
            let both = ctx.allocate(offset, nnz)?;
            primitives::gather(ctx, earlier.array(), sources.array(), Base::Zero, both.array())?;
            sources = both;
        }
        Ok(Self { sources: Some(sources), ..transpose })
    }
}

/// The order of the rows, as each back end wants it.
#[derive(Debug)]
pub(crate) enum RowOrder {
    Tasks(cpu::Tasks),
    Levels(gpu::Levels),
    Any,
}

/// What the analysis of a [`Triangular`] finds. It holds no values, and never changes.
#[derive(Debug)]
pub struct Schedule {
    key: Key,
    pattern: OwnPattern,
    pub(crate) survey: Survey,
    pub(crate) order: RowOrder,
}

impl Schedule {
    fn new(ctx: &Context, matrix: Triangular, ordered: bool) -> Result<Self> {
        let (pattern, survey) = OwnPattern::of(ctx, matrix)?;
        let (a, split) = pattern.arrays();
        let order = match ctx.start_work()? {
            _ if !ordered => RowOrder::Any,
            None => RowOrder::Tasks(cpu::Tasks::new(a, split)?),
            Some(stream) => RowOrder::Levels(gpu::Levels::new(ctx, &stream, a, split, survey)?),
        };
        Ok(Self { key: pattern.key, pattern, survey, order })
    }

    /// Whether it is known to be that of `a`, which has the same key. Blocks.
    fn fits(&self, ctx: &Context, a: Csr) -> Result<bool> {
        if self.sources().is_some() || a.offsets.is_empty() {
            return Ok(false);
        }
        dispatch!(ctx, same_pattern(a, self.pattern(a), self.survey.entries))
    }

    pub(crate) fn split(&self) -> Split<'_> {
        self.pattern.arrays().1
    }

    /// The sorted pattern that was analysed, with the values of `a`.
    pub(crate) fn pattern<'a>(&'a self, a: Csr<'a>) -> Csr<'a> {
        self.with_values(a.values)
    }

    pub(crate) fn with_values<'a>(&'a self, values: Array<'a>) -> Csr<'a> {
        Csr { values, ..self.pattern.arrays().0 }
    }

    /// Where each entry of [`Self::pattern`] has its value. `None` if that is its own position, as
    /// it is unless the matrix is transposed or has unsorted rows.
    pub(crate) fn sources(&self) -> Option<Array<'_>> {
        self.pattern.sources.as_ref().map(Buffer::array)
    }
}

impl Key {
    fn upper(&self) -> bool {
        (self.triangle == Triangle::Upper) != self.transposed
    }
}

/// A schedule, as one [`User`] holds it.
#[derive(Clone, Debug)]
pub struct Sweep {
    user: User,
    pub(crate) schedule: Arc<Schedule>,
    /// One `i64`: the first zero-based row with a zero pivot, or [`NO_PIVOT`].
    pivot: Arc<Buffer>,
}

const COUNTERS: usize = 32;

pub(crate) const NO_PIVOT: i64 = i64::MAX;

impl Sweep {
    pub(crate) fn pivot(&self) -> Array<'_> {
        self.pivot.array()
    }

    /// What the pivot is before any value has been seen.
    pub(crate) fn structural_pivot(&self, diagonal: Diagonal) -> i64 {
        let missing = self.schedule.survey.first_missing.filter(|_| diagonal == Diagonal::Stored);
        missing.map_or(NO_PIVOT, |row| row as i64)
    }
}

/// All the sweeps of an info object. Those of one user share a pivot.
#[derive(Debug)]
struct Sweeps(Vec<Sweep>);

impl Sweeps {
    fn of(info: &Analyses) -> Vec<Sweep> {
        info.get::<Self>().map_or_else(Vec::new, |sweeps| sweeps.0.clone())
    }

    fn those(all: Option<&Self>, keep: impl Fn(&Sweep) -> bool) -> impl Iterator<Item = Sweep> {
        all.into_iter().flat_map(|all| &all.0).filter(move |sweep| keep(sweep)).cloned()
    }
}

impl Analysis for Sweeps {
    fn duplicate(&self) -> Result<Option<Arc<dyn Analysis>>> {
        let mut copies: Vec<Sweep> = Vec::new();
        for sweep in &self.0 {
            let pivot = match copies.iter().find(|copy| copy.user == sweep.user) {
                Some(copy) => copy.pivot.clone(),
                None => Arc::new(sweep.pivot.duplicate()?),
            };
            copies.push(Sweep { pivot, ..sweep.clone() });
        }
        Ok(Some(Arc::new(Self(copies))))
    }
}

/// The memory in which the rows of a GPU sweep signal to one another.
#[derive(Clone, Copy)]
pub(crate) struct Signals<'a> {
    /// The next ticket first, and the highest level reached last, as in `kernels/schedule/schedule.hip`.
    pub counters: Array<'a>,
    /// At least one value, or one `i32`, for each row.
    pub rows: Array<'a>,
}

impl<'a> Signals<'a> {
    pub fn plan(workspace: &mut Workspace<'a>, m: usize, values: Type) -> Self {
        Self { counters: workspace.take(Type::I64, COUNTERS), rows: workspace.take(values, m) }
    }
}

/// The workspace of one sweep over m rows or block rows. Analysis needs none.
pub fn buffer_size(m: usize, values: Type) -> usize {
    Workspace::measure(|workspace| Signals::plan(workspace, m, values))
}

/// Gives `user` a schedule of `a`, and records a missing diagonal entry as its zero pivot. With
/// `reuse`, it takes one that `info` has, if that is of this very pattern. Blocks.
pub fn analyse(ctx: &Context, info: &Analyses, user: User, a: Triangular, reuse: bool) -> Result {
    let (key, sweeps) = (a.key(ctx)?, Sweeps::of(info));
    let ordered = user != User::IterativeSolve;
    let serves = |s: &Schedule| s.key == key && !(ordered && matches!(s.order, RowOrder::Any));
    let schedule = match sweeps.iter().rfind(|sweep| reuse && serves(&sweep.schedule)) {
        Some(sweep) if sweep.schedule.fits(ctx, a.as_csr()?)? => sweep.schedule.clone(),
        _ => Arc::new(Schedule::new(ctx, a, ordered)?),
    };
    let is_here = |sweep: &Sweep| sweep.schedule.key.backend == key.backend;
    let pivot = match sweeps.iter().find(|sweep| sweep.user == user && is_here(sweep)) {
        Some(sweep) => sweep.pivot.clone(),
        None => Arc::new(ctx.allocate(Type::I64, 1)?),
    };
    let sweep = Sweep { user, schedule, pivot };
    primitives::fill(ctx, sweep.pivot(), sweep.structural_pivot(a.diagonal))?;
    // The caller may solve on another stream next.
    ctx.synchronize()?;

    let place = |user, key: Key| (user, key.triangle, key.transposed);
    let stays = |old: &Sweep| is_here(old) && place(old.user, old.schedule.key) != place(user, key);
    info.update(|now| Sweeps(Sweeps::those(now, stays).chain([sweep]).collect()));
    Ok(())
}

/// What [`analyse`] left for this user and such a matrix.
pub fn find(ctx: &Context, info: &Analyses, user: User, a: Triangular) -> Result<Sweep> {
    let key = a.key(ctx)?;
    let found = Sweeps::of(info).into_iter().find(|s| s.user == user && s.schedule.key == key);
    found.ok_or_else(|| {
        error!(InvalidPointer, "there is no analysis of this matrix, triangle and operation")
    })
}

/// Drops the user's schedules of one triangle, or of both. Others that share them keep them.
pub fn clear(info: &Analyses, user: User, triangle: Option<Triangle>) {
    let stays =
        |s: &Sweep| s.user != user || triangle.is_some_and(|t| t != s.schedule.key.triangle);
    info.update(|now| Sweeps(Sweeps::those(now, stays).collect()));
}

/// What the user's last [`analyse`] left.
pub(crate) fn latest(ctx: &Context, info: &Analyses, user: User) -> Result<Option<Sweep>> {
    let sweep = Sweeps::of(info).into_iter().rfind(|sweep| sweep.user == user);
    let backend = sweep.as_ref().map_or(ctx.backend(), |sweep| sweep.schedule.key.backend);
    ensure!(backend == ctx.backend(), InvalidValue, "the analysis was made on {backend:?}");
    Ok(sweep)
}

/// The first row, in the matrix's base, at which the user's last analysis or computation met a
/// missing or zero diagonal entry. Blocks.
pub fn zero_pivot(ctx: &Context, info: &Analyses, user: User) -> Result<Option<i64>> {
    let Some(sweep) = latest(ctx, info, user)? else { return Ok(None) };
    let row: i64 = ctx.read(sweep.pivot())?;
    Ok((row != NO_PIVOT).then(|| row + sweep.schedule.key.base as i64))
}

/// Stores the row, or -1, in either pointer mode. A row is also reported as an error. Blocks.
pub fn deliver_pivot(ctx: &Context, row: Option<i64>, position: Scalar) -> Result {
    primitives::deliver_integer(ctx, row.unwrap_or(-1), position)?;
    ctx.synchronize()?;
    row.map_or(Ok(()), |row| Err(error!(ZeroPivot, "the pivot of row {row} is missing or zero")))
}
