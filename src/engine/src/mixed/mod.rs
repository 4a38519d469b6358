//! Products whose operands are stored in narrower types than the one that they compute in.
//!
//! GPU kernels widen their inputs as they load them. The CPU engine has loops for few types, and is
//! given wide copies. On both, an output that is updated more than once goes through a wide copy, so
//! that it is rounded only at the end.

pub(crate) mod cpu;
pub(crate) mod gpu;

use crate::operands::{Batched, DenseBatch};
use crate::primitives::values::Converted;
use crate::{
    Array, Backend, Batch, Buffer, Context, Dense, Result, Scalar, Storage, Type, Workspace,
    primitives,
};

/// Whether products of `input`s can be summed in `compute`, and stored as `output`s.
pub(crate) fn goes_together(input: Type, output: Type, compute: Type) -> bool {
    match input {
        Type::I8 => output == compute && matches!(compute, Type::I32 | Type::F32),
        _ => compute == input.wide() && compute.is_sum() && [input, compute].contains(&output),
    }
}

/// Whether a sparse matrix of `a` is widened to multiply dense operands of `dense`.
pub(crate) fn widens(a: Type, dense: Type) -> bool {
    use Type::{C32, C64, F32, F64};
    matches!((a, dense), (F32, F64 | C32) | (F64 | C32, C64))
}

/// Fails unless two inputs and an output go with scalars of this type, which may be narrow too.
pub(crate) fn check_types([a, b]: [Type; 2], c: Type, scalars: Type) -> Result {
    ensure!(
        a == b && goes_together(a, c, scalars.wide()) && (!scalars.is_narrow() || scalars == c),
        NotSupported,
        "{a} times {b} cannot be summed in {scalars} and stored as {c}"
    );
    Ok(())
}

/// C = beta C, where C is not read if beta is zero.
pub fn scale(ctx: &Context, beta: Scalar, c: Batched<Dense>) -> Result {
    if c.first.m == 0 || c.first.n == 0 || beta.is_known_one() {
        return Ok(());
    }
    dispatch!(ctx, scale(beta, c))
}

fn convert(ctx: &Context, from: DenseBatch, to: DenseBatch) -> Result {
    dispatch!(ctx, convert(from.by_lines(), to.by_lines()))
}

fn single(array: Array) -> DenseBatch {
    DenseBatch::of_arrays(array, Batch::SINGLE)
}

/// What [`with_wide_scalars`] may take from the start of the handle's scratch.
pub(crate) const WIDE_SCALARS_BYTES: usize = 512;

/// Runs `work` on the scalars in their wide type. It must leave their part of the scratch alone.
pub(crate) fn with_wide_scalars(
    ctx: &Context,
    scalars: [Scalar; 2],
    work: &dyn Fn([Scalar; 2]) -> Result,
) -> Result {
    let ty = scalars[0].ty().wide();
    match scalars[0] {
        first if !first.ty().is_narrow() => work(scalars),
        Scalar::Host(_) => {
            let (alpha, beta) =
                (Converted::wide(ctx, scalars[0])?, Converted::wide(ctx, scalars[1])?);
            work([alpha.scalar(), beta.scalar()])
        }
        Scalar::Device(_) => ctx.with_scratch(|mut scratch| {
            let wide = [scratch.take(ty, 1), scratch.take(ty, 1)];
            for (from, to) in scalars.iter().zip(wide) {
                primitives::values::convert_values(ctx, from.array(), to)?;
            }
            work(wide.map(Scalar::Device))
        }),
    }
}

/// Whether the back end needs a wide copy of an operand of this type.
pub(crate) fn needs_copy(ctx: &Context, stored: Type, compute: Type) -> bool {
    stored != compute && ctx.backend() == Backend::Cpu
}

/// Runs `work` on the inputs, or on copies of those that writing to `output` could change.
pub(crate) fn apart_from(
    ctx: &Context,
    output: DenseBatch,
    inputs: [DenseBatch; 2],
    work: &dyn Fn([DenseBatch; 2]) -> Result,
) -> Result {
    let overlaps = [0, 1].map(|k| inputs[k].may_overlap(&output));
    if overlaps == [false; 2] {
        return work(inputs);
    }
    let copy = |k: usize| overlaps[k].then(|| WideCopy::of(ctx, inputs[k], inputs[k].ty()));
    let copies = [copy(0).transpose()?, copy(1).transpose()?];
    work([0, 1].map(|k| copies[k].as_ref().map_or(inputs[k], |copy| copy.dense(inputs[k].batch))))
}

/// A wide copy of a batch, without its gaps.
pub(crate) struct WideCopy<'a> {
    original: DenseBatch<'a>,
    memory: Memory<'a>,
}

enum Memory<'a> {
    Callers(Array<'a>),
    Ours(Buffer),
}

impl<'a> WideCopy<'a> {
    /// The bytes that [`Self::reserve`] takes from a buffer.
    pub fn size(original: DenseBatch, ty: Type) -> usize {
        Workspace::measure(|workspace| workspace.take(ty, Self::len(original)))
    }

    /// Room for the copy in a workspace.
    pub fn plan(workspace: &mut Workspace<'a>, original: DenseBatch<'a>, ty: Type) -> Self {
        Self::new(original, Memory::Callers(workspace.take(ty, Self::len(original))))
    }

    /// Room for the copy: in the buffer if there is one, else in temporary memory.
    pub fn reserve(
        ctx: &Context,
        original: DenseBatch<'a>,
        ty: Type,
        buffer: Option<Workspace<'a>>,
    ) -> Result<Self> {
        Ok(match buffer {
            Some(mut buffer) => Self::plan(&mut buffer, original, ty),
            None => Self::new(original, Memory::Ours(ctx.temporary(ty, Self::len(original))?)),
        })
    }

    fn new(mut original: DenseBatch<'a>, memory: Memory<'a>) -> Self {
        original.batch.count = original.distinct_members();
        Self { original, memory }
    }

    pub fn of(ctx: &Context, original: DenseBatch<'a>, ty: Type) -> Result<Self> {
        let copy = Self::reserve(ctx, original, ty, None)?;
        copy.load(ctx).map(|()| copy)
    }

    pub fn of_array(ctx: &Context, original: Array<'a>, ty: Type) -> Result<Self> {
        Self::of(ctx, single(original), ty)
    }

    pub fn of_values(ctx: &Context, original: Batched<Storage<'a>>, ty: Type) -> Result<Self> {
        Self::of(ctx, DenseBatch::of_arrays(original.first.values(), original.batch), ty)
    }

    pub fn load(&self, ctx: &Context) -> Result {
        convert(ctx, self.original, self.view())
    }

    /// Rounds the copy into the original.
    pub fn store(&self, ctx: &Context) -> Result {
        convert(ctx, self.view(), self.original)
    }

    /// Has `work` do C = ... + beta C on the copy. The original changes only if that succeeds.
    pub fn update(&self, ctx: &Context, beta: Scalar, work: &dyn Fn() -> Result) -> Result {
        if !beta.is_known_zero() {
            self.load(ctx)?;
        }
        work().and_then(|()| self.store(ctx))
    }

    /// The values of the first member.
    pub fn array(&self) -> Array<'_> {
        let (Dense { m, n, .. }, all) = (self.original.first, &self.memory);
        match all {
            Memory::Callers(array) => array.first(m * n),
            Memory::Ours(buffer) => buffer.array().first(m * n),
        }
    }

    /// The copy, in place of the dense batch that it was made from.
    pub fn dense(&self, batch: Batch) -> DenseBatch<'_> {
        let (first, values) = (self.original.first, self.array());
        let stride = if self.original.batch.count > 1 { values.len() } else { 0 };
        Batched {
            first: Dense { ld: first.by_lines().n, values, ..first },
            batch: Batch { stride, ..batch },
        }
    }

    /// The sparse batch that the copy was made from, with these values.
    pub fn sparse<'b>(&'b self, mut original: Batched<Storage<'b>>) -> Batched<Storage<'b>> {
        *original.first.values_mut() = self.array();
        Batched { batch: self.dense(original.batch).batch, ..original }
    }

    fn view(&self) -> DenseBatch<'_> {
        self.dense(self.original.batch)
    }

    fn len(original: DenseBatch) -> usize {
        original
            .first
            .m
            .saturating_mul(original.first.n)
            .saturating_mul(original.distinct_members())
    }
}
