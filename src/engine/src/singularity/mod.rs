//! The analyses of a batch of solves or factorisations, and the first bad pivot of each member.
//!
//! Members that share an analysis share its one pivot, so that is copied aside after each but the
//! last. A single system pays nothing.

use crate::elementwise::collect;
use crate::factor::singular;
use crate::schedule::{self, NO_PIVOT, Triangular, User};
use crate::{Analyses, Array, Bsr, Buffer, Context, Diagonal, Result, Storage, Type, primitives};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Singularity {
    None,
    Missing,
    Zero,
    Small,
}

#[derive(Debug, Default)]
pub struct Pivots(Option<Analysed>);

#[derive(Debug)]
struct Analysed {
    user: User,
    /// One for all members, or one for each.
    patterns: Vec<Pattern>,
    /// For each member, its first zero pivot; and then for each, its first small one.
    rows: Buffer,
    /// Whether the second half of `rows` is of the last computation.
    has_small: bool,
    /// How many of the caller's members each one here stands for.
    copies: usize,
}

#[derive(Debug, Default)]
struct Pattern {
    info: Analyses,
    /// The first row that lacks its pivot, or [`NO_PIVOT`].
    missing: i64,
    /// The same without regard to a unit diagonal, which a solve with the diagonal alone ignores.
    absent: i64,
    base: i64,
}

impl Pivots {
    pub fn is_analysed(&self) -> bool {
        self.0.is_some()
    }

    /// `analyse(k, info)` analyses pattern k for the user, unless it has no rows, and returns it. Blocks.
    pub fn analyse<'a>(
        &mut self,
        ctx: &Context,
        user: User,
        patterns: usize,
        members: usize,
        analyse: impl Fn(usize, &Analyses) -> Result<Triangular<'a>>,
    ) -> Result {
        let mut patterns = collect((0..patterns).map(|_| Pattern::default()))?;
        for (k, Pattern { info, missing, absent, base }) in patterns.iter_mut().enumerate() {
            let a = analyse(k, info)?;
            let sweep = schedule::latest(ctx, info, user)?;
            let first =
                |diagonal| sweep.as_ref().map_or(NO_PIVOT, |it| it.structural_pivot(diagonal));
            [*missing, *absent] = [a.diagonal, Diagonal::Stored].map(first);
            *base = a.storage.base() as i64;
        }
        self.0 = Some(Analysed {
            user,
            patterns,
            rows: unset(ctx, members)?,
            has_small: false,
            copies: 1,
        });
        Ok(())
    }

    /// `work(k, info)` solves or factorises member k. If it returns factors and a tolerance, they are
    /// searched for a pivot of at most that magnitude. It blocks if the batch has changed its length.
    pub fn compute<'a>(
        &mut self,
        ctx: &Context,
        members: usize,
        work: impl Fn(usize, &Analyses) -> Result<Option<(Storage<'a>, f64)>>,
    ) -> Result {
        let Some(this) = &mut self.0 else { fail!(InvalidValue, "there is no analysis") };
        let count = this.patterns.len();
        ensure!(
            count == 1 || count == members,
            InvalidValue,
            "the analysis was of {count} patterns"
        );
        if this.rows.array().len() != 2 * members {
            this.rows = unset(ctx, members)?;
        }
        for k in 0..members {
            let (info, rows) = (&this.patterns[k.min(count - 1)].info, this.rows.array());
            let factors = work(k, info)?;
            this.has_small = factors.is_some();
            if k + 1 == members && factors.is_none() {
                break;
            }
            let Some(sweep) = schedule::latest(ctx, info, this.user)? else { continue };
            primitives::copy(ctx, sweep.pivot(), rows.slice(k..k + 1))?;
            if let Some((factors, tolerance)) = factors {
                let row = rows.slice(members + k..members + k + 1);
                find_small(ctx, factors, sweep.schedule.split().diagonals, tolerance, row)?;
            }
        }
        Ok(())
    }

    /// Has [`Self::read`] give each member this many times.
    pub fn repeat(&mut self, copies: usize) {
        self.0.iter_mut().for_each(|this| this.copies = copies);
    }

    /// For each member, what is wrong with its first bad pivot, and its row in the matrix's base or -1.
    /// Before any analysis there is one member, and nothing wrong. Blocks.
    pub fn read(&self, ctx: &Context) -> Result<Vec<(Singularity, i64)>> {
        let Some(Analysed { user, patterns, rows, has_small, copies }) = &self.0 else {
            return Ok(vec![(Singularity::None, -1)]);
        };
        let (members, last) = (rows.array().len() / 2, &patterns[patterns.len() - 1]);
        let mut found = collect((0..2 * members).map(|_| NO_PIVOT))?;
        ctx.read_into(rows.array(), &mut found)?;
        if let Some(sweep) = schedule::latest(ctx, &last.info, *user)? {
            found[members - 1] = ctx.read(sweep.pivot())?;
        }
        collect((0..members * copies).map(|k| k / copies).map(|k| {
            let Pattern { missing, absent, base, .. } = *patterns.get(k).unwrap_or(last);
            let small = if *has_small { found[members + k] } else { NO_PIVOT };
            let kinds = [
                (Singularity::Missing, if found[k] == absent { absent } else { missing }),
                (Singularity::Zero, found[k]),
                (Singularity::Small, small),
            ];
            let first = kinds.into_iter().filter(|it| it.1 != NO_PIVOT).min_by_key(|it| it.1);
            first.map_or((Singularity::None, -1), |(kind, row)| (kind, row + base))
        }))
    }
}

fn unset(ctx: &Context, members: usize) -> Result<Buffer> {
    let rows = ctx.allocate(Type::I64, 2 * members)?;
    primitives::fill(ctx, rows.array(), NO_PIVOT)?;
    ctx.synchronize().map(|()| rows)
}

/// Stores the first row, or row of blocks, with a pivot of at most this magnitude.
fn find_small(
    ctx: &Context,
    factors: Storage,
    diagonals: Array,
    tolerance: f64,
    row: Array,
) -> Result {
    let block = if let Storage::Bsr(Bsr { shape, .. }) = factors { shape.height } else { 1 };
    primitives::fill(ctx, row, NO_PIVOT)?;
    dispatch!(ctx, singular::search(factors.values(), diagonals, block, tolerance, row))
}
