//! A sparse matrix times a dense matrix. No product needs preparation, and none is wrong after a stale one.
//!
//! | On a GPU | Method |
//! |---|---|
//! | CSR, BSR, blocked ELL | One launch, row by row. Each row goes by its length to a few lanes, a wave, a block or several blocks: see `kernels/operands/tiers.hip`. |
//! | preprocessed CSR | The same, from a list of who takes which row: see `kernels/operands/work_list.hip`. |
//! | a column-major B | It is first copied by rows, unless a row is as small as one load. |
//! | one column | SpMV. |
//! | COO | A first kernel checks the order and writes row offsets. In a second, sorted entries go the way of CSR, and others are added atomically. |
//! | a B that outgrows the cache | A sample of A's columns says whether to take B one cache line at a time: see `kernels/spmm/locality.hip`. |
//! | a transposed A | Large, wide products transpose CSR and go row by row. Others add atomically, to a row-major copy if C is column-major and not small. |
//! | 16-bit floats | Tensor cores take blocks that are made of tiles, through shared memory, and CSR that is dense enough to expand. |
//!
//! Only atomic additions can round differently from run to run. `ROCSPARSE_DETERMINISTIC` has them
//! replaced by a product with a sorted copy of A.

pub(crate) mod cpu;
pub(crate) mod gpu;

mod copies;
pub mod custom;
mod plan;
mod tuning;

use once_cell::unsync::OnceCell;

use self::copies::Factor;
pub use self::plan::Summation;
use self::plan::{Extras, Needs, Operands, Route};
use crate::mixed::WideCopy;
pub use crate::mixed::scale;
use crate::operands::work_list::WorkList;
use crate::operands::{Batched, DenseBatch, Format, Sparse, check_batches};
use crate::{
    Analyses, Analysis, Backend, Context, Dense, Op, Result, Scalar, Storage, Type, Workspace,
    mixed, same_type, settings, spmv,
};

/// C = alpha op(A) op(B) + beta C, for each member of a batch. With beta = 0, C is not read.
/// C may overlap B or A, at the cost of a temporary copy.
#[derive(Clone, Copy, Debug)]
pub struct Product<'a> {
    pub alpha: Scalar<'a>,
    pub op_a: Op,
    pub a: Batched<Storage<'a>>,
    pub op_b: Op,
    pub b: Batched<Dense<'a>>,
    pub beta: Scalar<'a>,
    pub c: Batched<Dense<'a>>,
    pub summation: Summation,
}

impl<'a> Product<'a> {
    /// Fails unless the types, the format, the batches and the shapes go together.
    pub fn check(&self) -> Result {
        self.check_types()?;
        Self { a: self.factor().outline().unwrap_or(self.a), ..*self }.operands().map(drop)
    }

    /// Checks the product, and returns the bytes that [`Self::run_in`] wants. `info` is A's.
    pub fn buffer_size(&self, ctx: &Context, info: &Analyses) -> Result<usize> {
        if self.factor().outline().is_some() {
            return self.check().map(|()| 0);
        }
        self.check_types()?;
        let bytes = self.operands()?.buffer_size(ctx);
        if bytes > 0 || info.get::<Reported>().is_some() {
            info.set(Reported(bytes));
        }
        Ok(bytes)
    }

    /// Checks the product, and on a GPU lists the rows of CSR by their lengths, in `info`, which is A's.
    /// That blocks, and speeds up products of as many columns. They are right for any later pattern.
    pub fn prepare(&self, ctx: &Context, info: &Analyses) -> Result {
        self.check_types()?;
        let operands @ Operands { a, b, c, .. } = self.operands()?;
        let has_rows = Route::of(ctx, &operands) == Route::Gather
            && ![c.first.m, c.first.n, b.first.m].contains(&0)
            && a.batch.offsets_stride == 0
            && operands.as_spmv().is_none()
            && self.a.require_present("A").is_ok();
        // Dropping the former list would end a capture.
        if ctx.is_capturing()? {
            return Ok(());
        }
        info.remove::<WorkList>();
        let mut extras = Extras::default();
        Workspace::measure(|memory| extras = Extras::plan(memory, ctx, Route::Gather, &operands));
        if has_rows && let Some(list) = gpu::list(ctx, &operands, extras)? {
            info.set(list);
        }
        Ok(())
    }

    /// [`Self::run_in`] without a buffer.
    pub fn run(&self, ctx: &Context) -> Result {
        if self.factor().outline().is_some() {
            return self.run_on_copies(ctx);
        }
        self.check_types()?;
        let operands = self.operands()?;
        if self.overwrites_pattern() {
            return self.staged(ctx, &|product| product.run(ctx));
        }
        operands.run(ctx, None, None)
    }

    /// Needs no preparation. Without a buffer it takes temporary memory, or as little as will do if
    /// that fails. It does the same unless the last query on A asked for enough, since callers of these
    /// interfaces reuse buffers that they take to be empty.
    pub fn run_in(&self, ctx: &Context, buffer: Option<Workspace>, info: &Analyses) -> Result {
        if self.factor().outline().is_some() || self.overwrites_pattern() {
            return self.run(ctx);
        }
        self.check_types()?;
        let operands = self.operands()?;
        let fits = |_: &Workspace| {
            Route::of(ctx, &operands) == Route::Scatter
                || info.get::<Reported>().is_some_and(|size| size.0 >= operands.buffer_size(ctx))
        };
        // A graph may outlive the descriptor, and so its list.
        let list = info.get::<WorkList>().filter(|_| matches!(ctx.is_capturing(), Ok(false)));
        operands.run(ctx, buffer.filter(fits), list.as_deref())
    }

    fn factor(&self) -> Factor<'a> {
        Factor { op: self.op_a, a: self.a, dense: self.b.ty() }
    }

    fn run_on_copies(&self, ctx: &Context) -> Result {
        self.check()?;
        // A later member's operands must outlast an earlier one's result.
        let values = DenseBatch::of_arrays(self.a.first.values(), self.a.batch);
        let is_apart =
            self.a.count() == 1 || !self.c.may_overlap(&self.b) && !self.c.may_overlap(&values);
        ensure!(is_apart, InvalidValue, "C overlaps a batch of operands");
        if self.a.count() == 1 || self.c.first.m == 0 || self.c.first.n == 0 {
            return self.run_members(ctx);
        }
        // A later member may find no memory for its copy, and C must then be as it was.
        self.staged(ctx, &|product| product.run_members(ctx))
    }

    fn overwrites_pattern(&self) -> bool {
        self.a.arrays()[..2].iter().any(|indices| self.c.may_overlap(indices))
    }

    /// Has `run` work on a copy of C, which is stored if it succeeds.
    fn staged(&self, ctx: &Context, run: &dyn Fn(&Product) -> Result) -> Result {
        let staged = WideCopy::reserve(ctx, self.c, self.c.ty(), None)?;
        let product = Product { c: staged.dense(self.c.batch), ..*self };
        staged.update(ctx, self.beta, &|| run(&product))
    }

    fn run_members(&self, ctx: &Context) -> Result {
        (0..self.a.count()).try_for_each(|member| {
            let part = |all: DenseBatch<'a>| {
                if self.a.count() == 1 { all } else { Batched::single(all.member(member)) }
            };
            self.factor().with_copy(ctx, member, &|op_a, a| {
                Product { op_a, a: Batched::single(a), b: part(self.b), c: part(self.c), ..*self }
                    .run(ctx)
            })
        })
    }

    /// The part of [`Self::check`] that does not look at shapes.
    pub fn check_types(&self) -> Result {
        let (a, b) = (self.a.first.values().ty(), self.b.ty());
        let inputs = [if mixed::widens(a, b) { b } else { a }, b];
        same_type([self.alpha.ty(), self.beta.ty()])?;
        mixed::check_types(inputs, self.c.first.values.ty(), self.alpha.ty())
    }

    /// Fails unless the format, the batches and the shapes go together.
    fn operands(&self) -> Result<Operands<'a>> {
        let Self { alpha, op_a, op_b, beta, c, summation, .. } = *self;
        let (mut a, b) = (Sparse::new(self.a)?, self.b.oriented(op_b));
        a.transposed ^= op_a.transpose;
        if let Format::Ell(_) = a.format {
            // Only the code for blocks knows about padding.
            a.blocks = Some(a.shape());
        }
        ensure!(
            a.blocks.is_none() || !a.transposed,
            NotSupported,
            "this format cannot be transposed"
        );

        check_batches([a.batch, b.batch], c.batch)?;
        let (rows, columns) = self.a.first.shape();
        let ((m, k), n) = (op_a.shape(rows, columns), c.first.n);
        b.check("op(B)", (k, n))?;
        c.check("C", (m, n))?;
        let is_apart = c.batch.count == 1 || c.batch.stride > 0 || m == 0 || n == 0;
        ensure!(is_apart, InvalidValue, "the members of C overlap");
        let (conjugate_a, conjugate_b) = (op_a.conjugate, op_b.conjugate);
        Ok(Operands { alpha, a, conjugate_a, b, conjugate_b, beta, c, summation })
    }
}

/// The answer to the last query for a buffer's size.
#[derive(Debug)]
struct Reported(usize);

impl Analysis for Reported {}

impl<'a> Operands<'a> {
    fn buffer_size(&self, ctx: &Context) -> usize {
        self.bytes(ctx, Route::of(ctx, self))
    }

    fn bytes(&self, ctx: &Context, route: Route) -> usize {
        Workspace::measure(|workspace| {
            (Needs::plan(workspace, route, self), Extras::plan(workspace, ctx, route, self))
        })
    }

    fn run(&self, ctx: &Context, buffer: Option<Workspace>, list: Option<&WorkList>) -> Result {
        let Self { alpha, ref a, b, beta, c, .. } = *self;
        if [c.first.m, c.first.n, b.first.m].contains(&0)
            || a.format.values().is_empty()
            || alpha.is_known_zero()
        {
            return mixed::with_wide_scalars(ctx, [alpha, beta], &|[_, beta]| scale(ctx, beta, c));
        }
        if c.first.n == 1
            && let Some((op, a, v)) = self.as_spmv()
        {
            return spmv::multiply(ctx, op, a, v);
        }
        let values = DenseBatch::of_arrays(a.format.values(), a.batch);
        mixed::apart_from(ctx, c, [values, b], &|[values, b]| {
            let apart = Operands { a: a.with_values(values), b, ..*self };
            apart.run_apart(ctx, Route::of(ctx, self), buffer, list)
        })
    }

    /// The product of CSR and one contiguous column, which has kernels of its own.
    fn as_spmv(&self) -> Option<(Op, spmv::Matrix<'a>, spmv::Operands<'a>)> {
        let Self { alpha, a, beta, c, .. } = *self;
        let (Format::Csr(csr), None) = (a.format, a.blocks) else { return None };
        let [x, y] = [self.b, c].map(|column| column.thin_as_rows().first);
        let op = Op { transpose: a.transposed, conjugate: self.conjugate_a };
        let matrix = spmv::Matrix::general(Storage::Csr(csr));
        let suits = [y.n, x.ld, y.ld, c.batch.count] == [1; 4]
            && alpha.ty().is_field()
            && [x.values.ty(), y.values.ty()] == [alpha.ty(); 2]
            && self.summation == Summation::Repeatable
            && !self.conjugate_b
            && (op.transpose || !op.conjugate)
            && spmv::check(op, matrix, x.values, y.values, alpha.ty()).is_ok();
        suits.then_some((op, matrix, spmv::Operands { alpha, x: x.values, beta, y: y.values }))
    }

    fn run_apart(
        &self,
        ctx: &Context,
        route: Route,
        buffer: Option<Workspace>,
        list: Option<&WorkList>,
    ) -> Result {
        let Self { ref a, b, c, .. } = *self;
        let (temporary, mut has_extras) = (OnceCell::new(), true);
        let mut workspace = match buffer {
            Some(buffer) => buffer,
            None => {
                let memory = ctx.temporary(Type::U8, self.bytes(ctx, route)).or_else(|_| {
                    has_extras = false;
                    ctx.temporary_for(|memory| Needs::plan(memory, route, self))
                });
                match memory {
                    Err(_) if route == Route::Reorder && !settings::deterministic() => {
                        return self.run_apart(ctx, Route::Scatter, None, None);
                    }
                    memory => temporary.get_or_try_init(|| memory)?.workspace(),
                }
            }
        };
        let Needs { ref wide_c, offsets, ref reordering } =
            Needs::plan(&mut workspace, route, self);
        let extras = has_extras.then(|| Extras::plan(&mut workspace, ctx, route, self));
        let extras = Extras {
            offsets,
            list: list.filter(|_| route == Route::Gather),
            ..extras.unwrap_or_default()
        };

        let &Some(reordering) = reordering else {
            return self.widen(ctx, route, wide_c.as_ref(), extras);
        };
        let alone = |all: DenseBatch<'a>, member| Batched::single(all.member(member));
        (0..a.batch.count).try_for_each(|member| {
            let mut product = Operands { a: gpu::reorder(ctx, reordering, a, member)?, ..*self };
            let mut extras = extras;
            if a.batch.count > 1 {
                (product.b, product.c) = (alone(b, member), alone(c, member));
                extras.b = extras.b.map(|copy| Batched::single(copy.first));
            }
            product.widen(ctx, Route::Gather, None, extras)
        })
    }

    /// Replaces the scalars by wide ones, and other operands by wide copies where they have to be.
    fn widen(
        &self,
        ctx: &Context,
        route: Route,
        wide_c: Option<&WideCopy>,
        extras: Extras,
    ) -> Result {
        if wide_c.is_none() && !self.alpha.ty().is_narrow() && ctx.backend() != Backend::Cpu {
            return self.multiply(ctx, route, extras);
        }
        mixed::with_wide_scalars(ctx, [self.alpha, self.beta], &|[alpha, beta]| {
            let (mut product, ty) = (Operands { alpha, beta, ..*self }, alpha.ty());
            let Self { a, b, c, .. } = *self;
            let inputs = mixed::needs_copy(ctx, b.first.values.ty(), ty).then(|| {
                let values = DenseBatch::of_arrays(a.format.values(), a.batch);
                Result::Ok((WideCopy::of(ctx, values, ty)?, WideCopy::of(ctx, b, ty)?))
            });
            let inputs = inputs.transpose()?;
            if let Some((wide_a, wide_b)) = &inputs {
                product.a = a.with_values(wide_a.dense(a.batch));
                product.b = wide_b.dense(b.batch);
            }
            let copies = wide_c.is_none() && mixed::needs_copy(ctx, c.first.values.ty(), ty);
            let temporary = copies.then(|| WideCopy::reserve(ctx, c, ty, None)).transpose()?;
            let Some(wide_c) = wide_c.or(temporary.as_ref()) else {
                return product.multiply(ctx, route, extras);
            };
            product.c = wide_c.dense(c.batch);
            wide_c.update(ctx, beta, &|| product.multiply(ctx, route, extras))
        })
    }

    fn multiply(&self, ctx: &Context, route: Route, extras: Extras) -> Result {
        match route {
            Route::Scatter => dispatch!(ctx, scatter(self)),
            _ => dispatch!(ctx, gather(self, extras)),
        }
    }
}
