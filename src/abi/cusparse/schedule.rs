//! What the legacy solves and factorisations share.

use abi::{Object, Pointer};
use engine::schedule::{Triangular, User};
use engine::trisolve::{Conjugate, System};
use engine::{factor, schedule, trisolve};

use crate::prelude::*;

/// The arguments that every phase checks first.
pub struct Phase<'a> {
    pub ctx: &'a Context,
    pub descr: MatDescr,
    pub info: &'a Analyses,
    /// Rows and entries, in blocks if there is a `shape`.
    m: usize,
    nnz: usize,
    shape: Option<BlockShape>,
}

impl<'a> Phase<'a> {
    pub fn new(
        handle: Arg<'a, cusparseHandle_t>,
        [m, nnz]: [Arg<'a, c_int>; 2],
        descr: Arg<'a, cusparseMatDescr_t>,
        info: Arg<'a, *mut impl Object<Inner = Analyses>>,
    ) -> Result<Self> {
        let (ctx, descr, info) = (initialized(handle)?.get()?, *descr.get()?, info.get()?);
        descr.require_general()?;
        Ok(Self { ctx, descr, info, m: m.size()?, nnz: nnz.size()?, shape: None })
    }

    pub fn in_blocks(self, dir: Arg<Enum<cusparseDirection_t>>, size: Arg<c_int>) -> Result<Self> {
        Ok(Self { shape: Some(BlockShape::square(size.at_least(1)?, dir.decode()?)), ..self })
    }

    /// The size of the buffer of the phase that computes. One will do for a factorisation and for
    /// its solves.
    pub fn buffer_size(&self, ty: Type) -> usize {
        factor::buffer_size_for(self.m, self.shape.is_none().then_some(self.nnz), ty)
    }

    /// The analysis for a solve with op(A).
    pub fn analyse(&self, user: User, op: Op, a: Storage, nrhs: usize) -> Result {
        let a = Triangular::new(a, self.descr.traits(), op);
        schedule::analyse_for(self.ctx, self.info, user, a, false, nrhs)
    }

    /// Solves op(A) op(X) = alpha op(B), given op(B) and op(X) without their conjugation.
    pub fn solve(
        &self,
        user: User,
        [op, op_x]: [Op; 2],
        a: Storage,
        alpha: Scalar,
        [b, x]: [Dense; 2],
        buffer: Arg<*mut c_void>,
    ) -> Result {
        let conjugate = Conjugate { a: op.conjugate, b: op_x.conjugate, x: op_x.conjugate };
        let a = Triangular::new(a, self.descr.traits(), op);
        let system = System { a, alpha, b, x, conjugate };
        trisolve::solve(self.ctx, self.info, user, system, buffer.required()?.workspace())
    }

    /// Runs `phase` on the matrix, unless that has no rows.
    pub fn with_matrix<T: Field>(
        &self,
        values: Arg<impl Pointer<Target = T>>,
        indices: [Arg<*const c_int>; 2],
        phase: impl FnOnce(Storage<'static>) -> Result,
    ) -> Result {
        if self.m == 0 {
            return Ok(());
        }
        phase(self.descr.square((self.m, self.nnz), self.shape, values, indices)?)
    }
}

macro_rules! zero_pivot {
    ($name:ident, $Info:ident, $user:ident) => {
        /// Stores the first row or block row, in A's index base, at which the last analysis found no
        /// diagonal entry, or the last computation a missing or zero one, and returns
        /// `CUSPARSE_STATUS_ZERO_PIVOT`. If there is none, it stores -1. Blocks.
        #[entry]
        fn $name(handle: cusparseHandle_t, info: $Info, position: *mut c_int) -> Result {
            let (ctx, info) = (initialized(handle)?.get()?, info.get()?);
            let position = position.scalar(ctx)?;
            schedule::deliver_pivot(ctx, schedule::zero_pivot(ctx, info, User::$user)?, position)
        }
    };
}

zero_pivot!(cusparseXcsrsv2_zeroPivot, csrsv2Info_t, VectorSolve);
zero_pivot!(cusparseXcsrsm2_zeroPivot, csrsm2Info_t, MatrixSolve);
zero_pivot!(cusparseXbsrsv2_zeroPivot, bsrsv2Info_t, BlockVectorSolve);
zero_pivot!(cusparseXbsrsm2_zeroPivot, bsrsm2Info_t, BlockMatrixSolve);
zero_pivot!(cusparseXcsrilu02_zeroPivot, csrilu02Info_t, Ilu0);
zero_pivot!(cusparseXcsric02_zeroPivot, csric02Info_t, Ic0);
zero_pivot!(cusparseXbsrilu02_zeroPivot, bsrilu02Info_t, BlockIlu0);
zero_pivot!(cusparseXbsric02_zeroPivot, bsric02Info_t, BlockIc0);
