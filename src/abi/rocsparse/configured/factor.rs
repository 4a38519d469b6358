//! spilu0, spic0 and spildlt0, which are newer than 7.2.

use engine::operands::Batched;
use engine::primitives::overlap::require_apart;
use engine::schedule::{Triangular, User};
use engine::singularity::Pivots;
use engine::{factor, ldl, primitives};

use super::{Data, Place, check_order, given, lend};
use crate::prelude::*;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Factors {
    #[default]
    Lu,
    Cholesky,
    Ldl,
}

#[derive(Default)]
pub struct FactorDescr {
    factors: Factors,
    compute: Option<Type>,
    boosts: bool,
    boost_tolerance: Option<Scalar<'static>>,
    /// With whether it is on the host.
    boost_value: Option<(Place, bool)>,
    tolerance: f64,
    /// Where the members' copies of D go.
    diagonal: Option<Array<'static>>,
    pub pivots: Pivots,
}

impl FactorDescr {
    pub fn new(factors: Factors) -> Self {
        Self { factors, ..Self::default() }
    }

    /// No `input` means the place for D. The original's tests take a wrong size for an invalid value.
    pub fn set(
        &mut self,
        ctx: &Context,
        input: Option<rocsparse_spilu0_input>,
        data: Data,
    ) -> Result {
        let result = match input {
            Some(input) => self.set_common(ctx, input, data),
            None => data.array().map(|array| self.diagonal = array),
        };
        result.map_err(|reason| match reason.kind() {
            ErrorKind::InvalidSize => error!(InvalidValue[data.size.name()], "{reason}"),
            _ => reason,
        })
    }

    fn set_common(&mut self, ctx: &Context, input: rocsparse_spilu0_input, data: Data) -> Result {
        let settled = [
            rocsparse_spilu0_input_alg,
            rocsparse_spilu0_input_analysis_policy,
            rocsparse_spilu0_input_compute_datatype,
        ];
        let is_late = self.pivots.is_analysed() && settled.contains(&input);
        ensure!(!is_late, InvalidValue, "this cannot change after the analysis");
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
                ensure!(
                    !boosts || self.factors == Factors::Lu,
                    NotSupported,
                    "only spilu0 replaces pivots"
                );
                self.boosts = boosts;
            }
            rocsparse_spilu0_input_boost_tolerance => {
                let ty = if data.size.value() == 4 { Type::F32 } else { Type::F64 };
                self.boost_tolerance = Some(ctx.scalar(data.number(&[8, 4])?.of(ty)));
            }
            rocsparse_spilu0_input_boost_value => {
                let is_on_host = ctx.pointer_mode() == PointerMode::Host;
                self.boost_value = Some((data.number(&[8, 4, 16])?, is_on_host));
            }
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
        let [from, to] = [a, p].map(|x| {
            Batched::new(x.storage.values(), Batch::new(count, 0, x.batch.stride)).columns()
        });
        to.check_apart(&from)?;
        if self.factors == Factors::Ldl {
            ldl::buffer_size(a.storage)
        } else {
            factor::buffer_size(a.storage)
        }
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
        let user = match (a.storage, self.factors == Factors::Cholesky) {
            (Storage::Csr(_), false) => User::Ilu0,
            (Storage::Csr(_), true) => User::Ic0,
            (_, false) => User::BlockIlu0,
            (_, true) => User::BlockIc0,
        };
        if !computes {
            return self.pivots.analyse(ctx, user, a.batch.patterns(), count, |k, info| {
                match self.factors {
                    _ if !has_rows => {}
                    Factors::Ldl => ldl::analyse(ctx, info, sources.member(k))?,
                    _ => factor::analyse(ctx, info, user, sources.member(k), false)?,
                }
                Ok(Triangular::lower(sources.member(k)))
            });
        }
        let boost = match (self.boosts, self.boost_tolerance, self.boost_value) {
            (false, ..) => None,
            (true, Some(tolerance), Some((value, is_on_host))) => {
                Some([tolerance, elementwise::scalar_at(ctx, value.of(ty), is_on_host)])
            }
            _ => fail!(InvalidPointer, "boost_tolerance and boost_value have not both been set"),
        };
        let m = a.storage.shape().0;
        let diagonals = self.diagonal.map(|all| all.cast(ty.real()).first(m.saturating_mul(count)));
        for x in (0..count).flat_map(|k| [sources.member(k), targets.member(k)]) {
            require_apart(&[x.indices().0, x.indices().1, x.values()], diagonals.as_slice())?;
        }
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
            match self.factors {
                Factors::Lu => factor::boosted_ilu0(ctx, info, user, factors, boost, workspace)?,
                Factors::Cholesky => factor::ic0(ctx, info, user, factors, workspace)?,
                Factors::Ldl => {
                    let diagonal = diagonals.map(|all| all.slice(k * m..(k + 1) * m));
                    *factors.values_mut() =
                        ldl::factorise(ctx, info, factors, diagonal, workspace)?;
                }
            }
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

factorisation! {
    /// As `rocsparse_spilu0`, for A = L * D * L^H, where A is the Hermitian matrix whose lower triangle a
    /// CSR matrix holds. That triangle of P gets L without its unit diagonal, and the real D, which may
    /// have either sign. The upper one is A's. A row's entries may be in any order. Newer than 7.2.
    rocsparse_spildlt0, rocsparse_spildlt0_buffer_size,
    spildlt0_descr: rocsparse_spildlt0_descr,
    spildlt0_stage: rocsparse_spildlt0_stage = rocsparse_spildlt0_stage_compute
}
