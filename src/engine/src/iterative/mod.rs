//! Jacobi iterations towards a triangular solve, and towards an incomplete LU factorisation.
//!
//! In a sweep every row is worked out from what the last sweep left in the rows that it depends on.
//! So rows need no order, results repeat bit for bit, and they are exact after at most as many
//! sweeps as the longest chain of dependencies has rows. Norms are largest magnitudes. All block.

pub(crate) mod cpu;
pub(crate) mod gpu;
mod plan;

use self::plan::{Factorable, Jacobi};
use crate::schedule::{Split, Triangular, User};
use crate::trisolve::{Conjugate, System};
use crate::{
    Analyses, Array, Buffer, Context, Csr, Diagonal, Result, Scalar, Storage, Transfer, Type,
    Workspace, primitives, same_type, schedule, trisolve,
};

/// Two arrays that take turns to hold the iterate.
struct Iterates<'a> {
    result: Array<'a>,
    last: Array<'a>,
    next: Array<'a>,
}

impl<'a> Iterates<'a> {
    fn plan<'w: 'a>(workspace: &mut Workspace<'w>, result: Array<'a>, len: usize) -> Self {
        Self { result, last: result, next: workspace.take(result.ty(), len) }
    }

    fn advance(&mut self) {
        std::mem::swap(&mut self.last, &mut self.next);
    }

    fn finish(&self, ctx: &Context) -> Result {
        if self.last.address() != self.result.address() {
            primitives::copy(ctx, self.last, self.result)?;
        }
        ctx.synchronize()
    }
}

/// The word in which a step leaves a norm. It is the library's own, since the caller's buffer may be
/// host memory, where an AMD GPU's atomic maximum does nothing.
struct Norm(Buffer);

impl Norm {
    fn new(ctx: &Context) -> Result<Self> {
        ctx.temporary(Type::F64, 1).map(Self)
    }

    /// Runs a step. Only if its norm is wanted does that wait for the device.
    fn measure(
        &self,
        ctx: &Context,
        wanted: bool,
        step: impl FnOnce(Array) -> Result,
    ) -> Result<Option<f64>> {
        primitives::zero(ctx, self.0.array())?;
        step(self.0.array())?;
        wanted.then(|| ctx.read(self.0.array())).transpose()
    }
}

/// Stores a number in a host array of either real type.
fn store_real(array: Array, k: usize, x: f64) {
    if array.ty() == Type::F32 { array.typed().set(k, x as f32) } else { array.typed().set(k, x) }
}

/// When an iteration ends.
#[derive(Clone, Copy)]
pub struct Stop {
    pub sweeps: usize,
    /// Each of those comes after this many more, which are neither counted nor measured.
    pub free: usize,
    /// Or as soon as the norms are at most this.
    pub tolerance: Option<f64>,
}

/// A x = alpha b, for one triangle of a CSR matrix.
#[derive(Clone, Copy)]
pub struct Equation<'a> {
    pub a: Triangular<'a>,
    pub conjugate: bool,
    pub alpha: Scalar<'a>,
    pub b: Array<'a>,
    /// Holds the first guess.
    pub x: Array<'a>,
}

/// The workspace of [`solve`].
pub fn solve_size(m: usize, values: Type) -> usize {
    Workspace::measure(|workspace| Iterates::plan(workspace, Array::empty(values), m))
}

impl Equation<'_> {
    /// Fails unless the types and shapes fit.
    pub fn check(&self) -> Result {
        let Self { a, alpha, b, x, .. } = *self;
        ensure!(matches!(a.storage, Storage::Csr(_)), NotSupported, "the matrix must be CSR");
        let (b, x) = (trisolve::column(b), trisolve::column(x));
        System { a, alpha, b, x, conjugate: Conjugate::default() }.buffer_size().map(drop)
    }
}

/// Improves x, with the analysis of [`User::IterativeSolve`], and returns the number of sweeps.
///
/// The norm of a sweep, which `history` receives on the host, is that of alpha b - A x before it.
/// A missing or zero diagonal entry gives Inf or NaN, and is recorded for [`schedule::zero_pivot`].
pub fn solve(
    ctx: &Context,
    info: &Analyses,
    equation: Equation,
    stop: Stop,
    history: Option<Array>,
    mut workspace: Workspace,
) -> Result<usize> {
    equation.check()?;
    let Equation { a, conjugate, alpha, b, x } = equation;
    if x.is_empty() {
        return Ok(0);
    }
    let sweep = schedule::find(ctx, info, User::IterativeSolve, a)?;
    ensure!(b.address() != x.address(), InvalidValue, "an iterative solve cannot work in place");
    let (split, sources) = (sweep.schedule.split(), sweep.schedule.sources());
    let (pattern, unit) = (sweep.schedule.pattern(a.as_csr()?), a.diagonal == Diagonal::Unit);
    let jacobi = Jacobi { a: pattern, split, sources, unit, conjugate, alpha, b };
    let (mut x, norm) = (Iterates::plan(&mut workspace, x, x.len()), Norm::new(ctx)?);

    primitives::fill(ctx, sweep.pivot(), sweep.structural_pivot(a.diagonal))?;
    let (mut count, mut converged) = (0, false);
    while count < stop.sweeps && !converged {
        for _ in 0..stop.free {
            norm.measure(ctx, false, |norm| {
                dispatch!(ctx, relax(jacobi, x.last, x.next, sweep.pivot(), norm))
            })?;
            x.advance();
        }
        let residual =
            norm.measure(ctx, stop.tolerance.is_some() || history.is_some(), |norm| {
                dispatch!(ctx, relax(jacobi, x.last, x.next, sweep.pivot(), norm))
            })?;
        x.advance();
        if let Some((history, residual)) = history.zip(residual) {
            store_real(history, count, residual);
        }
        converged = residual.zip(stop.tolerance).is_some_and(|(norm, limit)| norm <= limit);
        count += 1;
    }
    x.finish(ctx).map(|()| count)
}

/// What stands first in the buffer of an iterative factorisation, which has no info object.
#[derive(Clone, Copy)]
struct Header {
    sizes: [usize; 2],
    longest: usize,
    /// The sweeps whose norms fit after the header, and those that are there.
    capacity: usize,
    recorded: usize,
}

impl Header {
    const WORDS: usize = 6;
    /// Tells a header from junk.
    const MARK: i64 = i64::from_le_bytes(*b"iter ilu");

    fn plan<'a>(workspace: &mut Workspace<'a>) -> Array<'a> {
        workspace.take(Type::I64, Self::WORDS)
    }

    fn write(self, ctx: &Context, place: Array) -> Result {
        let Self { sizes: [m, nnz], longest, capacity, recorded } = self;
        let mut words =
            [Self::MARK as usize, m, nnz, longest, capacity, recorded].map(|k| k as i64);
        ctx.copy(Array::of(&mut words), place, Transfer::ToDevice)
    }

    fn read(ctx: &Context, place: Array) -> Result<Self> {
        let mut words = [0i64; Self::WORDS];
        ctx.copy(place, Array::of(&mut words), Transfer::ToHost)?;
        ensure!(words[0] == Self::MARK, InvalidValue, "the buffer has not been preprocessed");
        let [_, m, nnz, longest, capacity, recorded] = words.map(|word| word as usize);
        Ok(Self { sizes: [m, nnz], longest, capacity, recorded })
    }
}

/// What follows the header.
struct Body<'a> {
    /// The two norms of each sweep.
    history: Array<'a>,
    split: Split<'a>,
    factors: Iterates<'a>,
}

impl<'a> Body<'a> {
    fn plan_history<'w: 'a>(workspace: &mut Workspace<'w>, capacity: usize) -> Array<'a> {
        workspace.take(Type::F64, capacity.saturating_mul(2))
    }

    fn plan<'w: 'a>(
        workspace: &mut Workspace<'w>,
        a: Csr,
        factors: Array<'a>,
        capacity: usize,
    ) -> Self {
        let history = Self::plan_history(workspace, capacity);
        let [edges, diagonals] = [(); 2].map(|()| workspace.take(a.offsets.ty(), a.m));
        let split = Split { upper: false, edges, diagonals };
        Self { history, split, factors: Iterates::plan(workspace, factors, a.nnz()) }
    }
}

/// The buffer for factorising this pattern in this type, and for the norms of `capacity` sweeps.
pub fn factor_size(a: Csr, values: Type, capacity: usize) -> Result<usize> {
    Triangular::lower(Storage::Csr(a)).as_csr()?;
    ensure!(values.is_field(), NotSupported, "this operation does not take {values}");
    Ok(Workspace::measure(|workspace| {
        (Header::plan(workspace), Body::plan(workspace, a, Array::empty(values), capacity))
    }))
}

/// Prepares a buffer of [`factor_size`] for [`factorise`]. Fails if a diagonal entry is missing.
pub fn preprocess(
    ctx: &Context,
    a: Csr,
    values: Type,
    capacity: usize,
    mut buffer: Workspace,
) -> Result {
    factor_size(a, values, capacity)?;
    let place = Header::plan(&mut buffer);
    let Body { split, .. } = Body::plan(&mut buffer, a, Array::empty(values), capacity);
    primitives::zero(ctx, place)?;
    let statistics = schedule::inspect(ctx, a, split)?;
    ensure!(!statistics.broken, InvalidValue, "an offset or a column index is out of range");
    ensure!(!statistics.unsorted, RequiresSorted, "a row's columns are not sorted");
    ensure!(!statistics.duplicates, InvalidValue, "a row holds a column twice");
    if let Some(row) = statistics.first_missing {
        fail!(ZeroPivot, "row {} has no diagonal entry", row + a.base as usize);
    }
    Header { sizes: [a.m, a.nnz()], longest: statistics.longest, capacity, recorded: 0 }
        .write(ctx, place)
}

/// Something for each norm of a sweep. Both are relative to the largest entry of A.
#[derive(Clone, Copy, Default)]
pub struct Norms<T> {
    /// Of the change in the factors.
    pub correction: T,
    /// Of A - L U on the pattern, after the sweep.
    pub residual: T,
}

/// How [`factorise`] ended.
pub struct Outcome {
    pub sweeps: usize,
    /// The first row, in the matrix's base, whose pivot is zero or not finite.
    pub breakdown: Option<usize>,
}

/// Improves `factors` towards the incomplete LU factors of A. Its rows without a usable pivot, such
/// as rows of zeros, start from those of A.
///
/// The tolerance applies to the `wanted` norms, or with none to the correction. A sweep that
/// changes nothing meets any tolerance. `observe` sees each sweep's number and norms.
pub fn factorise(
    ctx: &Context,
    (a, factors): (Csr, Array),
    stop: Stop,
    wanted: Norms<bool>,
    observe: &dyn Fn(usize, Norms<Option<f64>>),
    mut buffer: Workspace,
) -> Result<Outcome> {
    same_type([a.values.ty(), factors.ty()])?;
    let distinct = a.values.address() != factors.address();
    ensure!(distinct, InvalidValue, "an iterative factorisation cannot work in place");
    let place = Header::plan(&mut buffer);
    let header = Header::read(ctx, place)?;
    ensure!(header.sizes == [a.m, a.nnz()], InvalidValue, "the buffer is of another matrix");
    let Body { history, split, factors: mut x } =
        Body::plan(&mut buffer, a, factors, header.capacity);
    let f = Factorable { a, split, longest: header.longest };

    let norm = Norm::new(ctx)?;
    let largest = norm.measure(ctx, true, |norm| dispatch!(ctx, start(f, x.last, norm)))?;
    let relative = |norm: f64| largest.filter(|scale| *scale > 0.0).map_or(norm, |s| norm / s);
    let (mut sweeps, mut converged, mut record) = (0, false, Vec::new());
    while sweeps < stop.sweeps && !converged {
        for _ in 0..stop.free {
            norm.measure(ctx, false, |norm| dispatch!(ctx, refine(f, x.last, x.next, norm)))?;
            x.advance();
        }
        let correction =
            norm.measure(ctx, wanted.correction || stop.tolerance.is_some(), |norm| {
                dispatch!(ctx, refine(f, x.last, x.next, norm))
            })?;
        x.advance();
        let residual = |norm: Array| dispatch!(ctx, residual(f, x.last, x.next, norm));
        let residual = if wanted.residual { norm.measure(ctx, true, residual)? } else { None };
        let (change, residual) = (correction.map(relative), residual.map(relative));
        let norms = Norms { correction: change.filter(|_| wanted.correction), residual };

        observe(sweeps, norms);
        if sweeps < header.capacity {
            ensure!(record.try_reserve(2).is_ok(), OutOfMemory, "cannot allocate the history");
            record.extend([norms.correction, residual].map(Option::unwrap_or_default));
        }
        let judged = [change.filter(|_| wanted.correction || !wanted.residual), residual];
        let meets = |limit| judged.into_iter().flatten().all(|norm| norm <= limit);
        converged = stop.tolerance.is_some_and(|limit| correction == Some(0.0) || meets(limit));
        sweeps += 1;
    }

    ctx.copy(Array::of(&mut record), history, Transfer::ToDevice)?;
    Header { recorded: record.len() / 2, ..header }.write(ctx, place)?;
    let step = |count: Array| dispatch!(ctx, rows_from_breakdown(f, x.last, count));
    let rows = norm.measure(ctx, true, step)?.filter(|rows| *rows > 0.0);
    let breakdown = rows.map(|rows| a.m - rows as usize + a.base as usize);
    x.finish(ctx).map(|()| Outcome { sweeps, breakdown })
}

/// Returns how many sweeps the last [`factorise`] recorded. `norms`, on the host, receives as
/// many corrections and then as many residuals, with zero for those that were not wanted.
pub fn history(ctx: &Context, norms: Array, mut buffer: Workspace) -> Result<usize> {
    let Header { capacity, recorded, .. } = Header::read(ctx, Header::plan(&mut buffer))?;
    let history = Body::plan_history(&mut buffer, capacity).first(recorded.saturating_mul(2));
    let mut record = crate::runtime::cpu::filled(0.0, history.len())?;
    ctx.copy(history, Array::of(&mut record), Transfer::ToHost)?;
    for (k, norm) in record.into_iter().enumerate() {
        store_real(norms, k % 2 * recorded + k / 2, norm);
    }
    Ok(recorded)
}
