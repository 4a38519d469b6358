//! Symmetric, Hermitian and triangular matrices, of which only one triangle is read.

pub(crate) mod cpu;
pub(crate) mod gpu;
mod plan;

use self::plan::Reading;
use crate::operands::{Batched, DenseBatch};
use crate::primitives::Sorter;
use crate::primitives::overlap::Staged;
use crate::{
    Base, Batch, Buffer, Context, Csr, Dense, Diagonal, MatrixKind, Op, Result, Scalar, Traits,
    Triangle, mixed, primitives, same_type,
};

/// C = alpha op(A) B + beta C, where B may be conjugated. With beta = 0, C is not read.
pub fn multiply(
    ctx: &Context,
    [alpha, beta]: [Scalar; 2],
    (op, a, traits): (Op, Csr, Traits),
    (conjugate_b, b): (bool, Dense),
    c: Dense,
) -> Result {
    let (Csr { m, n, .. }, kind, ty) = (a, traits.kind, alpha.ty());
    same_type([ty, beta.ty(), a.values.ty(), b.values.ty(), c.values.ty()])?;
    ensure!(ty.is_field(), NotSupported, "a {kind:?} matrix cannot hold {ty}");
    ensure!(m == n, InvalidSize, "a {kind:?} matrix cannot be {m} by {n}");
    ensure!((b.m, c.m, b.n) == (m, m, c.n), InvalidSize, "B and C are not both {m} by {}", c.n);
    let output = Batched::single(c);
    if m == 0 || c.n == 0 || alpha.is_known_zero() {
        return mixed::scale(ctx, beta, output);
    }
    let (both, hermitian) = (kind != MatrixKind::Triangular, kind == MatrixKind::Hermitian);
    let reading = Reading {
        upper: traits.triangle == Triangle::Upper,
        unit: traits.diagonal == Diagonal::Unit,
        direct: both || !op.transpose,
        mirrored: both || op.transpose,
        conjugate_direct: op.conjugate != (hermitian && op.transpose),
        conjugate_mirrored: op.conjugate != (hermitian && !op.transpose),
        conjugate_diagonal: op.conjugate,
        conjugate_b,
    };
    let stage = |indices| Staged::new(ctx, indices, &[c.values]);
    let (offsets, columns) = (stage(a.offsets)?, stage(a.columns)?);
    let a = Csr { offsets: offsets.array(), columns: columns.array(), ..a };
    let inputs = [DenseBatch::of_arrays(a.values, Batch::SINGLE), Batched::single(b)];
    mixed::apart_from(ctx, output, inputs, &|[values, b]| {
        mixed::scale(ctx, beta, output)?;
        let a = Csr { values: values.first.values, ..a };
        dispatch!(ctx, add_product(alpha, a, reading, b.first, c))
    })
}

/// The rows of a triangle, by level: a row's is one more than the highest that it depends on.
#[derive(Debug)]
pub struct Levels {
    /// Where each level starts among the rows, and where the last ends, in the matrix's base.
    pub offsets: Buffer,
    /// Ascending within a level, in the matrix's base.
    pub rows: Buffer,
}

impl Levels {
    /// A is square, and its indices are in range. Blocks.
    pub fn find(ctx: &Context, a: Csr, triangle: Triangle) -> Result<Self> {
        let (m, index) = (a.m, a.columns.ty());
        let (depths, rows) = (ctx.temporary(index, m)?, ctx.allocate(index, m)?);
        let (depths, mut count) = (depths.array(), 0);
        if m > 0 {
            dispatch!(ctx, find_depths(a, triangle == Triangle::Upper, depths))?;
            primitives::sequence(ctx, rows.array(), a.base as i64, 1)?;
            let memory = ctx.temporary_for(|space| Sorter::plan(space, m, index, index))?;
            let sorter = Sorter::plan(&mut memory.workspace(), m, index, index);
            sorter.sort(ctx, depths, rows.array(), m)?;
            count = ctx.read_index(depths, m - 1)? as usize;
        }
        let offsets = ctx.allocate(index, count + 1)?;
        primitives::indices_to_offsets(ctx, depths, Base::One, offsets.array(), a.base)?;
        ctx.synchronize().map(|()| Self { offsets, rows })
    }
}
