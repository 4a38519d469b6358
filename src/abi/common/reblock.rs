//! What both vendors' conversions among CSR, BSR and GEBSR share.

use engine::convert::reblock;
use engine::{primitives, *};

use crate::{Arg, Legacy, Pointer, report_no_entries, write_empty_offsets};

/// A matrix whose call does not say how many entries it has.
pub struct Uncounted {
    /// Its columns and values are both empty, if they were null, or else both unbounded.
    matrix: Csr<'static>,
    columns_name: &'static str,
}

impl Uncounted {
    /// Makes the checks that read nothing.
    pub fn new<T: Element>(
        descr: &impl Legacy,
        (m, n): (usize, usize),
        values: Arg<impl Pointer<Target = T>>,
        offsets: Arg<impl Pointer<Target = i32>>,
        columns: Arg<impl Pointer<Target = i32>>,
    ) -> Result<Self> {
        let mut matrix = descr.csr((m, n, 0), values, offsets, columns)?;
        if !values.is_null() || !columns.is_null() {
            (matrix.values, matrix.columns) = (values.unbounded()?, columns.unbounded()?);
        }
        crate::describe_pattern(matrix, offsets, columns);
        Ok(Self { matrix, columns_name: columns.name() })
    }

    /// Reads the number of entries, each of `area` values. Blocks.
    pub fn count(&self, ctx: &Context, area: usize) -> Result<Csr<'static>> {
        let Csr { offsets, columns, values, base, .. } = self.matrix;
        let nnz = primitives::stored_entries(ctx, offsets, base)?;
        self.require_arrays(nnz)?;
        let values = values.first(nnz.saturating_mul(area));
        Ok(Csr { columns: columns.first(nnz), values, ..self.matrix })
    }

    fn is_null(&self) -> bool {
        self.matrix.columns.is_empty()
    }

    fn require_arrays(&self, nnz: usize) -> Result {
        ensure!(nnz == 0 || !self.is_null(), InvalidPointer, "{} is null", self.columns_name);
        Ok(())
    }
}

/// Blocks whose sides are at least `least`.
pub fn block_shape(
    height: Arg<i32>,
    width: Arg<i32>,
    least: usize,
    order: Order,
) -> Result<BlockShape> {
    Ok(BlockShape { height: height.at_least(least)?, width: width.at_least(least)?, order })
}

/// Values, offsets and columns.
type Input<'a, T> = (Arg<'a, *const T>, Arg<'a, *const i32>, Arg<'a, *const i32>);
type Output<'a, T> = (Arg<'a, *mut T>, Arg<'a, *mut i32>, Arg<'a, *mut i32>);

/// The checked arguments with which every conversion begins.
pub struct Conversion<'a, D> {
    pub ctx: &'a Context,
    pub from: &'a D,
    pub to: &'a D,
    /// A's rows and columns, of blocks if it has them.
    pub m: usize,
    pub n: usize,
    /// A's blocks, or else C's.
    pub shape: BlockShape,
}

impl<D: Legacy> Conversion<'_, D> {
    pub fn is_empty(&self) -> bool {
        self.m == 0 || self.n == 0 || self.shape.area() == 0
    }

    /// The first step from CSR to blocks. Blocks.
    pub fn count_blocks(
        &self,
        [offsets, columns]: [Arg<*const i32>; 2],
        to_offsets: Arg<*mut i32>,
        total: Arg<*mut i32>,
    ) -> Result {
        let Self { ctx, from, m, n, shape, .. } = *self;
        if self.is_empty() {
            let mb = if shape.area() == 0 { 0 } else { m.div_ceil(shape.height) };
            return self.count_nothing(mb, to_offsets, total);
        }
        let c = self.offsets_only(shape.covering(m, n), shape, to_offsets)?;
        let (total, mut a) = (total.scalar(ctx)?, from.pattern((m, n, 0), offsets, columns)?);
        a.columns = match columns.is_null() {
            true => columns.array(primitives::stored_entries(ctx, a.offsets, a.base)?)?,
            false => columns.unbounded()?,
        };
        crate::describe_pattern(a, offsets, columns);
        primitives::deliver_integer(ctx, reblock::count_from_csr(ctx, a, c)? as i64, total)
    }

    /// The second step from CSR to blocks. Blocks.
    pub fn make_blocks<T: Element>(&self, a: Input<T>, c: Output<T>) -> Result {
        let Self { ctx, from, to, m, n, shape } = *self;
        if self.is_empty() {
            return Ok(());
        }
        let a = Uncounted::new(from, (m, n), a.0, a.1, a.2)?;
        let c = Uncounted::new(to, shape.covering(m, n), c.0, c.1, c.2)?;
        if a.is_null() || c.is_null() {
            c.require_arrays(a.count(ctx, 1)?.nnz())?;
            return c.count(ctx, shape.area()).map(drop);
        }
        reblock::from_csr(ctx, a.matrix, Bsr { blocks: c.matrix, shape })
    }

    /// From blocks to CSR. A graph can capture it, unless null arrays have to be justified.
    pub fn expand_blocks<T: Element>(&self, a: Input<T>, c: Output<T>) -> Result {
        let Self { ctx, from, to, m: mb, n: nb, shape } = *self;
        let (m, n) = self.scalar_shape();
        if self.is_empty() {
            return write_empty_offsets(ctx, c.1, m, to.base());
        }
        let a = Uncounted::new(from, (mb, nb), a.0, a.1, a.2)?;
        let c = Uncounted::new(to, (m, n), c.0, c.1, c.2)?;
        self.require_general()?;
        if a.is_null() || c.is_null() {
            c.require_arrays(a.count(ctx, shape.area())?.nnz())?;
        }
        reblock::to_csr(ctx, Bsr { blocks: a.matrix, shape }, c.matrix)
    }

    /// The first step from `nnzb` blocks to those of another shape. `buffer` is the check of an
    /// argument that comes after the arrays. Blocks.
    pub fn count_reblocked(
        &self,
        (nnzb, offsets, columns): (usize, Arg<*const i32>, Arg<*const i32>),
        (to_shape, to_offsets): (BlockShape, Arg<*mut i32>),
        total: Arg<*mut i32>,
        buffer: Result,
    ) -> Result {
        let Self { ctx, from, m: mb, n: nb, shape, .. } = *self;
        let (m, n) = self.scalar_shape();
        if self.is_empty() || nnzb == 0 {
            return self.count_nothing(to_shape.covering(m, n).0, to_offsets, total);
        }
        let a = Bsr { blocks: from.pattern((mb, nb, nnzb), offsets, columns)?, shape };
        let c = self.offsets_only(to_shape.covering(m, n), to_shape, to_offsets)?;
        let total = total.scalar(ctx)?;
        buffer.and(self.require_general())?;
        primitives::deliver_integer(ctx, reblock::count_from_bsr(ctx, a, c)? as i64, total)
    }

    /// The second step of that. Blocks.
    pub fn reblock<T: Element>(
        &self,
        (nnzb, a): (usize, Input<T>),
        (to_shape, c): (BlockShape, Output<T>),
        buffer: Result,
    ) -> Result {
        let Self { ctx, from, to, m: mb, n: nb, shape } = *self;
        let (m, n) = self.scalar_shape();
        if self.is_empty() {
            return Ok(());
        }
        let a = from.bsr((mb, nb, nnzb), shape, a.0, a.1, a.2)?;
        let c = Uncounted::new(to, to_shape.covering(m, n), c.0, c.1, c.2)?;
        buffer.and(self.require_general())?;
        reblock::from_bsr(ctx, a, Bsr { blocks: c.count(ctx, to_shape.area())?, shape: to_shape })
    }

    fn require_general(&self) -> Result {
        self.from.require_general().and(self.to.require_general())
    }

    /// The rows and columns of an A that has blocks.
    fn scalar_shape(&self) -> (usize, usize) {
        (self.m * self.shape.height, self.n * self.shape.width)
    }

    /// The result of a first step.
    fn offsets_only(
        &self,
        (mb, nb): (usize, usize),
        shape: BlockShape,
        offsets: Arg<*mut i32>,
    ) -> Result<Bsr<'static>> {
        // Without entries, any pointer serves for the columns.
        Ok(Bsr { blocks: self.to.pattern((mb, nb, 0), offsets, offsets)?, shape })
    }

    /// A first step for an empty matrix, where either result may be null.
    fn count_nothing(&self, mb: usize, offsets: Arg<*mut i32>, total: Arg<*mut i32>) -> Result {
        write_empty_offsets(self.ctx, offsets, mb, self.to.base())?;
        report_no_entries(self.ctx, total)
    }
}
