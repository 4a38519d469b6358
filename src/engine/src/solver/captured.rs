//! Triangular solves with the values that a matrix had when it was analysed.

use crate::schedule::{Triangular, User};
use crate::sell::Unsliced;
use crate::trisolve::System;
use crate::{
    Analyses, Array, Backend, Base, Buffer, Context, Diagonal, Result, Storage, Triangle, Type,
    primitives, same_type, schedule, sell, trisolve,
};

const USER: User = User::MatrixSolve;
/// A GPU keeps room for up to this many right-hand sides, to solve them side by side.
const WIDEST_PANEL: usize = 32;

/// An analysis, a copy of the values, and the workspace of a solve.
#[derive(Debug)]
pub struct Captured {
    info: Analyses,
    m: usize,
    /// How many values the caller has, padding included.
    stored: usize,
    unsliced: Option<Unsliced>,
    triangle: Triangle,
    diagonal: Diagonal,
    values: Buffer,
    workspace: Buffer,
    /// The values that the workspace has for each row.
    panel: usize,
}

impl Captured {
    /// `columns` is the likely number of right-hand sides; a solve may have any. Blocks.
    pub fn new(ctx: &Context, a: Triangular, columns: usize) -> Result<Self> {
        let given = a.storage.values();
        let unsliced = match a.storage {
            Storage::SlicedEll(a) => Some(Unsliced::new(ctx, a)?),
            _ => None,
        };
        let rows = by_rows(a, unsliced.as_ref()).as_csr()?.m;
        let entries = unsliced.as_ref().map_or(given, Unsliced::slots).len();
        let has_room = ctx.backend() != Backend::Cpu && columns <= WIDEST_PANEL;
        let panel = if has_room && rows == a.storage.shape().0 { columns.max(1) } else { 1 };
        let captured = Self {
            info: Analyses::default(),
            m: a.storage.shape().0,
            stored: given.len(),
            unsliced,
            triangle: a.triangle,
            diagonal: a.diagonal,
            panel,
            values: ctx.allocate(given.ty(), entries)?,
            workspace: ctx.allocate(Type::U8, schedule::buffer_size(rows * panel, given.ty()))?,
        };
        captured.set_values(ctx, given)?;
        if rows > 0 {
            let a = by_rows(a, captured.unsliced.as_ref());
            schedule::analyse(ctx, &captured.info, USER, a, false)?;
        }
        Ok(captured)
    }

    pub fn ty(&self) -> Type {
        self.values.array().ty()
    }

    /// The number of rows, and of stored values.
    pub fn sizes(&self) -> (usize, usize) {
        (self.m, self.stored)
    }

    /// Replaces all the values, which come in the matrix's own order.
    pub fn set_values(&self, ctx: &Context, values: Array) -> Result {
        same_type([self.ty(), values.ty()])?;
        let to = self.values.array();
        match &self.unsliced {
            _ if to.is_empty() => Ok(()),
            Some(unsliced) => primitives::gather(ctx, values, unsliced.slots(), Base::Zero, to),
            None => primitives::copy(ctx, values, to),
        }
    }

    /// a_ii = diagonal[i]
    pub fn set_diagonal(&self, ctx: &Context, diagonal: Array) -> Result {
        same_type([self.ty(), diagonal.ty()])?;
        let Some(sweep) = schedule::latest(ctx, &self.info, USER)? else { return Ok(()) };
        let a = sweep.schedule.with_values(self.values.array());
        ensure!(a.m == self.m, NotSupported, "the diagonal of blocks cannot be set alone");
        let missing = sweep.structural_pivot(self.diagonal);
        ensure!(missing == schedule::NO_PIVOT, InvalidValue, "row {missing} has no diagonal entry");
        dispatch!(ctx, trisolve::set_diagonal(&sweep, a, diagonal.first(self.m)))
    }

    /// Of `system.a`, only the pattern and the operation count.
    pub fn solve(&self, ctx: &Context, system: System) -> Result {
        check(system)?;
        let sliced = matches!(system.a.storage, Storage::SlicedEll(_));
        ensure!(sliced == self.unsliced.is_some(), InvalidValue, "another format was analysed");
        let mut system = System { a: by_rows(system.a, self.unsliced.as_ref()), ..system };
        let (values, stored) = (self.values.array(), system.a.storage.values_mut());
        same_type([values.ty(), stored.ty()])?;
        let (analysed, given) = (self.stored, stored.len());
        ensure!(analysed == given, InvalidSize, "{analysed} values were analysed, not {given}");
        *stored = values;
        (system.a.triangle, system.a.diagonal) = (self.triangle, self.diagonal);
        trisolve::solve_in(ctx, &self.info, USER, system, self.workspace.workspace(), self.panel)
    }
}

/// Fails unless the format, types and shapes fit. Reads no array.
pub fn check(system: System) -> Result {
    System { a: by_rows(system.a, None), ..system }.buffer_size().map(drop)
}

/// Sliced ELL becomes CSR: with this pattern, or else in outline.
fn by_rows<'a>(a: Triangular<'a>, unsliced: Option<&'a Unsliced>) -> Triangular<'a> {
    let Storage::SlicedEll(slices) = a.storage else { return a };
    let rows = unsliced.map_or(sell::outline(slices), |pattern| pattern.apply(slices));
    Triangular { storage: Storage::Csr(rows), ..a }
}
