//! spilu0 and spic0, which are newer than 7.2.

use engine::operands::Batched;
use engine::schedule::{Triangular, User};
use engine::singularity::Pivots;
use engine::{factor, primitives};

use super::{Data, Place, check_order, given, lend};
use crate::prelude::*;

#[derive(Default)]
pub struct FactorDescr {
    is_cholesky: bool,
    compute: Option<Type>,
    boosts: bool,
    /// The tolerance and the value.
    boost: [Option<Place>; 2],
    tolerance: f64,
    pub pivots: Pivots,
}

impl FactorDescr {
    pub fn cholesky() -> Self {
        Self { is_cholesky: true, ..Self::default() }
    }

    pub fn set(&mut self, ctx: &Context, input: rocsparse_spilu0_input, data: Data) -> Result {
        match input {
            rocsparse_spilu0_input_alg => _ = data.member::<rocsparse_spilu0_alg>()?,
            rocsparse_spilu0_input_analysis_policy => {
                _ = data.member::<rocsparse_analysis_policy>()?
            }
            rocsparse_spilu0_input_compute_datatype => {
                self.compute = Some(data.member::<rocsparse_datatype>()?)
            }
            rocsparse_spilu0_input_boost_enable => {
                let boosts = data.value::<i32>()? != 0;
                ensure!(!boosts || !self.is_cholesky, NotSupported, "only spilu0 replaces pivots");
                self.boosts = boosts;
            }
            rocsparse_spilu0_input_boost_tolerance => self.boost[0] = Some(data.place()?),
            rocsparse_spilu0_input_boost_value => self.boost[1] = Some(data.place()?),
            rocsparse_spilu0_input_singularity_tolerance => {
                let tolerance: f64 =
                    elementwise::read(ctx, ctx.scalar(data.place()?.of(Type::F64)))?;
                ensure!(
                    tolerance >= 0.0,
                    InvalidValue,
                    "the tolerance is {tolerance}, and must be at least 0"
                );
                self.tolerance = tolerance;
            }
        }
        Ok(())
    }

    /// The size of the buffer.
    fn check(&self, a: &SparseMatrix, p: &SparseMatrix) -> Result<usize> {
        let (ty, held) = (given(self.compute, "compute_datatype")?, a.storage.values().ty());
        ensure!(
            ty.is_field() && held == ty,
            NotSupported["A"],
            "A holds {held}, and the arithmetic {ty}"
        );
        let outline = |x: &SparseMatrix| {
            let (blocks, shape) = match x.storage {
                Storage::Csr(blocks) => (blocks, None),
                Storage::Bsr(Bsr { blocks, shape }) => (blocks, Some(shape)),
                _ => fail!(NotSupported, "a factorisation takes CSR or BSR"),
            };
            let descr = MatDescr { base: blocks.base, traits: x.traits };
            descr.require_general_and_sorted()?;
            let Csr { m, n, offsets, columns, values, base } = blocks;
            Ok((m, n, base, shape, offsets.ty(), columns.ty(), values.ty(), values.len()))
        };
        ensure!(
            outline(a)? == outline(p)?,
            NotSupported["P"],
            "P differs from A in format, sizes or types"
        );
        let (count, len) = (p.batch.count, p.storage.values().len());
        ensure!(
            a.batch.count == count,
            InvalidValue["P"],
            "the batches of A and P differ in length"
        );
        ensure!(count == 1 || p.batch.stride >= len, InvalidValue["P"], "the members of P overlap");
        p.storage.require_present("P")?;
        factor::buffer_size(a.storage)
    }

    fn run(
        &mut self,
        ctx: &Context,
        [a, p]: [&SparseMatrix; 2],
        (stage, computes): (&'static str, bool),
        (size, buffer): (Arg<usize>, Arg<*mut c_void>),
    ) -> Result {
        check_order(stage, computes, self.pivots.is_analysed())?;
        let (bytes, count, ty) = (self.check(a, p)?, p.batch.count, a.storage.values().ty());
        let (sources, targets, has_rows) =
            (Batched::from(a), Batched::from(p), a.storage.shape().0 > 0);
        let user = match (a.storage, self.is_cholesky) {
            (Storage::Csr(_), false) => User::Ilu0,
            (Storage::Csr(_), true) => User::Ic0,
            (_, false) => User::BlockIlu0,
            (_, true) => User::BlockIc0,
        };
        if !computes {
            return self.pivots.analyse(ctx, user, a.batch.patterns(), count, |k, info| {
                if has_rows {
                    factor::analyse(ctx, info, user, sources.member(k), false)?;
                }
                Ok(Triangular::lower(sources.member(k)))
            });
        }
        let boost = match (self.boosts, self.boost) {
            (false, _) => None,
            (true, [Some(tolerance), Some(value)]) => Some((tolerance.of(Type::F64), value.of(ty))),
            _ => fail!(InvalidPointer, "boost_tolerance and boost_value have not both been set"),
        };
        let factorise = if self.is_cholesky { factor::ic0 } else { factor::ilu0 };
        self.pivots.compute(ctx, count, |k, info| {
            let (workspace, mut factors) = (lend(size, buffer, bytes)?, sources.member(k));
            let (from, to) = (factors.values(), targets.member(k).values());
            if !has_rows {
                return Ok(None);
            }
            if from.address() != to.address() {
                ensure!(
                    !from.overlaps(to),
                    InvalidValue["P"],
                    "the values of P overlap those of A"
                );
                primitives::copy(ctx, from, to)?;
            }
            *factors.values_mut() = to;
            factor::set_boost(info, boost);
            factorise(ctx, info, user, factors, workspace)?;
            Ok((self.tolerance > 0.0).then_some((factors, self.tolerance)))
        })
    }
}

macro_rules! factorisation {
    (
        $(#[$doc:meta])* $name:ident, $size:ident,
        $descr:ident: $descr_type:ty, $stage:ident: $stage_type:ty = $compute:ident
    ) => {
        #[doc = concat!(" Stores the size of the buffer for either stage of `", stringify!($name), "`. Newer than 7.2.")]
        #[entry]
        fn $size(
            handle: rocsparse_handle,
            $descr: $descr_type,
            A: rocsparse_const_spmat_descr,
            P: rocsparse_const_spmat_descr,
            $stage: Enum<$stage_type>,
            p_buffer_size_in_bytes: *mut usize,
            _p_error: *mut rocsparse_error,
        ) -> Result {
            handle.get()?;
            require!($descr, A, P);
            $stage.decode()?;
            require!(p_buffer_size_in_bytes);
            report_size(p_buffer_size_in_bytes, $descr.get()?.check(A.get()?, P.get()?)?)
        }

        $(#[$doc])*
        #[entry]
        fn $name(
            handle: rocsparse_handle,
            $descr: $descr_type,
            A: rocsparse_const_spmat_descr,
            P: rocsparse_spmat_descr,
            $stage: Enum<$stage_type>,
            buffer_size_in_bytes: usize,
            buffer: *mut c_void,
            _p_error: *mut rocsparse_error,
        ) -> Result {
            let ctx = handle.get()?;
            require!($descr, A, P);
            let stage = ($stage.name(), $stage.decode()? == $compute);
            lend(buffer_size_in_bytes, buffer, 0)?;
            let both = [&A.sharing_pattern()?, &P.sharing_pattern()?];
            $descr.get_mut()?.run(ctx, both, stage, (buffer_size_in_bytes, buffer))
        }
    };
}

factorisation! {
    /// Stores in P the incomplete LU factors of a CSR or BSR matrix A, as `rocsparse_scsrilu0` and
    /// `rocsparse_sbsrilu0` compute them. P is A, or has its pattern. Newer than 7.2.
    ///
    /// The descriptor must have its compute type. The analysis comes first and only once, and blocks.
    /// It then serves any matrix of that pattern. The members of a batch have the pattern of the first,
    /// unless they have offsets of their own.
    rocsparse_spilu0, rocsparse_spilu0_buffer_size,
    spilu0_descr: rocsparse_spilu0_descr,
    spilu0_stage: rocsparse_spilu0_stage = rocsparse_spilu0_stage_compute
}

factorisation! {
    /// As `rocsparse_spilu0`, for the incomplete Cholesky factor of `rocsparse_scsric0` and
    /// `rocsparse_sbsric0`. Newer than 7.2.
    rocsparse_spic0, rocsparse_spic0_buffer_size,
    spic0_descr: rocsparse_spic0_descr,
    spic0_stage: rocsparse_spic0_stage = rocsparse_spic0_stage_compute
}
