//! Triangular solves.

mod bsr;
mod csr;
pub mod generic;

use abi::reblock::block_shape;
use engine::schedule::{Triangular, User};
use engine::trisolve::{Conjugate, System};
use engine::{schedule, trisolve};

use crate::prelude::*;
use crate::schedule::may_reuse;

/// The arguments that every phase of csrsv, csrsm, bsrsv and bsrsm checks first.
struct Solve<'a> {
    ctx: &'a Context,
    descr: MatDescr,
    info: &'a Analyses,
    op: Op,
    user: User,
    shape: Option<BlockShape>,
}

impl<'a> Solve<'a> {
    fn new(
        handle: Arg<'a, rocsparse_handle>,
        descr: Arg<'a, rocsparse_mat_descr>,
        info: Arg<'a, rocsparse_mat_info>,
        trans: Arg<'a, Enum<rocsparse_operation>>,
        user: User,
    ) -> Result<Self> {
        let (ctx, descr, info) = (handle.get()?, *descr.get()?, info.get()?);
        let op = trans.decode()?;
        match user {
            User::VectorSolve if release::CSRSV_TAKES_TRIANGULAR => {
                descr.require_kind(&[MatrixKind::General, MatrixKind::Triangular])?;
            }
            _ => descr.require_general()?,
        }
        descr.require_sorted()?;
        Ok(Self { ctx, descr, info, op, user, shape: None })
    }

    /// For BSR, whose blocks must have at least `least` rows.
    fn in_blocks(
        self,
        dir: Arg<Enum<rocsparse_direction>>,
        size: Arg<rocsparse_int>,
        least: usize,
    ) -> Result<Self> {
        Ok(Self { shape: Some(block_shape(size, size, least, dir.decode()?)?), ..self })
    }

    /// The matrix, or `None` if there is nothing to solve.
    fn matrix<T: Field>(
        &self,
        nrhs: usize,
        [m, nnz]: [Arg<rocsparse_int>; 2],
        values: Arg<*const T>,
        indices: [Arg<*const rocsparse_int>; 2],
    ) -> Result<Option<Storage<'static>>> {
        let (m, nnz) = (m.size()?, nnz.size()?);
        let has_work = m > 0 && nrhs > 0 && self.shape.is_none_or(|shape| shape.area() > 0);
        has_work.then(|| self.descr.square((m, nnz), self.shape, values, indices)).transpose()
    }

    fn analyse(
        &self,
        a: Storage,
        nrhs: usize,
        reuse: bool,
        temp_buffer: Arg<*mut c_void>,
    ) -> Result {
        require!(temp_buffer);
        let a = Triangular::new(a, self.descr.traits, self.op);
        schedule::analyse_for(self.ctx, self.info, self.user, a, reuse, nrhs)
    }

    /// `b` and `x` have been transposed if `op_x` says so.
    fn solve<T: Field>(
        &self,
        a: Storage,
        alpha: Arg<*const T>,
        (b, x): (Dense, Dense),
        op_x: Op,
        temp_buffer: Arg<*mut c_void>,
    ) -> Result {
        let (a, alpha) = (Triangular::new(a, self.descr.traits, self.op), alpha.scalar(self.ctx)?);
        let conjugate = Conjugate { a: self.op.conjugate, b: op_x.conjugate, x: op_x.conjugate };
        let system = System { a, alpha, b, x, conjugate };
        trisolve::solve(self.ctx, self.info, self.user, system, temp_buffer.required()?.workspace())
    }
}

/// Whether an analysis may be shared.
fn policies(
    analysis: Arg<Enum<rocsparse_analysis_policy>>,
    solve: Arg<Enum<rocsparse_solve_policy>>,
) -> Result<bool> {
    let reuse = may_reuse(analysis)?;
    solve.decode().map(|_| reuse)
}

fn report_buffer_size(a: Option<Storage>, buffer_size: Arg<*mut usize>) -> Result {
    // Programs, AMD's tests among them, use one buffer for a factorisation and for its solves.
    report_size(buffer_size, a.map_or(Ok(0), engine::factor::buffer_size)?)
}

/// op(B), without its conjugation: `nrhs` columns as long as those of A.
fn columns<T: Field>(
    a: Storage,
    nrhs: Arg<rocsparse_int>,
    op: Op,
    values: Arg<impl Pointer<Target = T>>,
    ld: Arg<rocsparse_int>,
) -> Result<Dense<'static>> {
    abi::dense_operand(op, (a.shape().0, nrhs.size()?), values, ld)
}
