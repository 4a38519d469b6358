//! HYB: the first entries of each row as ELL, and the tails of the rows as COO.

pub(crate) mod cpu;
pub(crate) mod gpu;

use crate::check::{self, Fault};
use crate::convert::ell;
use crate::spmv::{Matrix, Operands};
use crate::{
    Array, Base, Buffer, Context, Coo, Csr, Ell, Op, Result, Scalar, Storage, Traits, Type,
    Workspace, index_type, primitives, same_type, spmv,
};

/// Unlike other matrices, it owns its arrays, values included.
#[derive(Debug)]
pub struct Hyb {
    m: usize,
    n: usize,
    nnz: usize,
    width: usize,
    base: Base,
    ell_columns: Buffer,
    ell_values: Buffer,
    coo_rows: Buffer,
    coo_columns: Buffer,
    coo_values: Buffer,
}

impl Hyb {
    /// Copies A, with `width` slots to a row. Blocks.
    pub fn from_csr(ctx: &Context, a: Csr, width: usize) -> Result<Self> {
        let (Csr { m, n, base, .. }, index, value) = (a, a.columns.ty(), a.values.ty());
        index_type(a.offsets.ty())?;
        let tails = ctx.temporary(a.offsets.ty(), m + 1)?;
        let tails = tails.array();
        dispatch!(ctx, count_tails(a.offsets.first(m + 1), width, tails))?;
        let rest = primitives::counts_to_offsets_and_total(ctx, tails, Base::Zero)?;

        let slots = m.saturating_mul(width);
        let hyb = Self {
            m,
            n,
            nnz: a.nnz(),
            width,
            base,
            ell_columns: ctx.allocate(index, slots)?,
            ell_values: ctx.allocate(value, slots)?,
            coo_rows: ctx.allocate(index, rest)?,
            coo_columns: ctx.allocate(index, rest)?,
            coo_values: ctx.allocate(value, rest)?,
        };
        ell::from_csr(ctx, a, hyb.ell())?;
        if rest > 0 {
            primitives::offsets_to_indices(ctx, tails, Base::Zero, hyb.coo().rows, base)?;
            dispatch!(ctx, move_tails(a, hyb.coo(), tails, true))?;
        }
        Ok(hyb)
    }

    /// The entries of both parts, without padding.
    pub fn nnz(&self) -> usize {
        self.nnz
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.m, self.n)
    }

    pub fn ty(&self) -> Type {
        self.ell().values.ty()
    }

    /// The bytes of workspace that [`Self::check`] takes.
    pub fn check_size(&self, traits: Traits) -> usize {
        check::coo_workspace(self.coo(), traits)
    }

    /// # Safety
    /// As for [`Buffer::contents`].
    pub unsafe fn parts(&self) -> (Ell<'_>, Coo<'_>) {
        (self.ell(), self.coo())
    }

    fn ell(&self) -> Ell<'_> {
        let Self { m, n, width, base, .. } = *self;
        Ell {
            m,
            n,
            width,
            columns: self.ell_columns.array(),
            values: self.ell_values.array(),
            base,
        }
    }

    /// Sorted by row.
    fn coo(&self) -> Coo<'_> {
        let (rows, columns) = (self.coo_rows.array(), self.coo_columns.array());
        Coo::new(self.m, self.n, rows, columns, self.coo_values.array(), self.base)
    }

    /// A copy, which waits for the whole device.
    pub fn duplicate(&self) -> Result<Self> {
        Ok(Self {
            ell_columns: self.ell_columns.duplicate()?,
            ell_values: self.ell_values.duplicate()?,
            coo_rows: self.coo_rows.duplicate()?,
            coo_columns: self.coo_columns.duplicate()?,
            coo_values: self.coo_values.duplicate()?,
            ..*self
        })
    }

    /// y = alpha op(A) x + beta y
    pub fn multiply(&self, ctx: &Context, op: Op, v: Operands) -> Result {
        v.unaliased(ctx, &[], &|v| {
            spmv::multiply(ctx, op, Matrix::general(Storage::Ell(self.ell())), v)?;
            let v = Operands { beta: Scalar::one(v.beta.ty()), ..v };
            spmv::multiply(ctx, op, Matrix::general(Storage::Coo(self.coo())), v)
        })
    }

    /// The gravest fault, if the indices count from `base`. Blocks.
    pub fn check(
        &self,
        ctx: &Context,
        base: Base,
        traits: Traits,
        workspace: Workspace,
    ) -> Result<Option<Fault>> {
        let in_ell = check::ell(ctx, Ell { base, ..self.ell() }, traits)?;
        let fault = in_ell.max(check::coo(ctx, Coo { base, ..self.coo() }, traits, workspace)?);
        if fault > Some(Fault::Duplicate) || base != self.base {
            return Ok(fault);
        }
        // Whole rows show what lies between the parts.
        let (nnz, Ell { m, n, columns, values, .. }) = (self.nnz, self.ell());
        let (offsets, columns) =
            (ctx.temporary(Type::I64, m + 1)?, ctx.temporary(columns.ty(), nnz)?);
        let values = ctx.temporary(values.ty(), nnz)?;
        let a = Csr {
            m,
            n,
            offsets: offsets.array(),
            columns: columns.array(),
            values: values.array(),
            base,
        };
        self.to_csr(ctx, a, ctx.temporary_for(|it| self.plan_to_csr(it, Type::I64))?.workspace())?;
        check::csr_without_workspace(ctx, a, traits)
    }

    /// The room that [`Self::to_csr`] needs, for offsets of this type.
    pub fn plan_to_csr<'a>(
        &self,
        workspace: &mut Workspace<'a>,
        offsets: Type,
    ) -> Option<Array<'a>> {
        (self.coo().nnz > 0).then(|| workspace.take(offsets, self.m + 1))
    }

    /// Fills all three arrays of `to`. A graph may capture it.
    pub fn to_csr(&self, ctx: &Context, to: Csr, mut workspace: Workspace) -> Result {
        let (ell, coo, offsets) = (self.ell(), self.coo(), to.offsets.first(self.m + 1));
        index_type(offsets.ty())?;
        same_type([to.columns.ty(), ell.columns.ty()])?;
        same_type([to.values.ty(), ell.values.ty()])?;

        let tails = self.plan_to_csr(&mut workspace, offsets.ty());
        if let Some(tails) = tails {
            primitives::indices_to_offsets(ctx, coo.rows, coo.base, tails, Base::Zero)?;
        }
        dispatch!(ctx, ell::count(ell, tails, offsets))?;
        primitives::counts_to_offsets(ctx, offsets, to.base)?;
        ell::to_csr(ctx, ell, to)?;
        tails.map_or(Ok(()), |tails| dispatch!(ctx, move_tails(to, coo, tails, false)))
    }
}
