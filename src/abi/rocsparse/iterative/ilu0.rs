//! csritilu0.

use std::io::Write;

use engine::iterative;
use engine::iterative::{Norms, Stop};

use super::count;
use crate::prelude::*;

/// The size of the buffer for the iterative ILU0 of this pattern. `option` is a sum of
/// `rocsparse_itilu0_option`s, and `nmaxiter` is the most sweeps that the history will hold.
/// A matrix with rows and no entries gives `zero_pivot`.
#[entry]
fn rocsparse_csritilu0_buffer_size(
    handle: rocsparse_handle,
    alg: Enum<rocsparse_itilu0_alg>,
    option: rocsparse_int,
    nmaxiter: rocsparse_int,
    m: rocsparse_int,
    nnz: rocsparse_int,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    idx_base: Enum<rocsparse_index_base>,
    datatype: Enum<rocsparse_datatype>,
    buffer_size: *mut usize,
) -> Result {
    handle.get()?;
    let (capacity, ty) =
        (Options::new(alg, option)?.history_capacity(nmaxiter)?, datatype.decode()?);
    let a = pattern([m, nnz], [csr_row_ptr, csr_col_ind], idx_base, buffer_size.required())?;
    report_size(buffer_size, iterative::factor_size(a, ty, capacity)?)
}

/// Analyses the pattern into `buffer`, which must stay as it is for `rocsparse_scsritilu0_compute`.
/// It refuses unsorted rows and repeated columns, and a missing diagonal entry gives `zero_pivot`.
/// Blocks.
#[entry]
fn rocsparse_csritilu0_preprocess(
    handle: rocsparse_handle,
    alg: Enum<rocsparse_itilu0_alg>,
    option: rocsparse_int,
    nmaxiter: rocsparse_int,
    m: rocsparse_int,
    nnz: rocsparse_int,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    idx_base: Enum<rocsparse_index_base>,
    datatype: Enum<rocsparse_datatype>,
    buffer_size: usize,
    buffer: *mut c_void,
) -> Result {
    let (ctx, buffer) = (handle.get()?, buffer.array_of(Type::U8, buffer_size.value()));
    let (capacity, ty) =
        (Options::new(alg, option)?.history_capacity(nmaxiter)?, datatype.decode()?);
    let a = pattern([m, nnz], [csr_row_ptr, csr_col_ind], idx_base, buffer.clone())?;
    if a.m == 0 {
        return Ok(());
    }
    iterative::preprocess(ctx, a, ty, capacity, Workspace::new(buffer?))
}

/// Improves the guess in `ilu0` towards the factors that `rocsparse_scsrilu0` gives. Rows of it
/// whose pivot is zero or not finite start from those of A. Every `alg` runs the same sweeps, which
/// give the same bits on every run. Blocks.
///
/// It ends after `nmaxiter` sweeps, and stores their number there. With the option
/// `stopping_criteria` it ends sooner, once the norms that `option` asks for, or else that of the
/// correction, are at most `tol`. A norm is a largest magnitude, over the largest in A. If a pivot
/// of the result is zero or not finite, the status is `zero_pivot`.
#[entry(s, d, c, z, nfreeiter = 0)]
use compute as rocsparse_Xcsritilu0_compute;

#[template]
fn compute<T: Field>(
    handle: rocsparse_handle,
    alg: Enum<rocsparse_itilu0_alg>,
    option: rocsparse_int,
    nmaxiter: *mut rocsparse_int,
    nfreeiter: rocsparse_int,
    tol: T::Real,
    m: rocsparse_int,
    nnz: rocsparse_int,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    csr_val: *const T,
    ilu0: *mut T,
    idx_base: Enum<rocsparse_index_base>,
    buffer_size: usize,
    buffer: *mut c_void,
) -> Result {
    let (ctx, buffer) = (handle.get()?, buffer.array_of(Type::U8, buffer_size.value()));
    let (options, tol): (_, f64) = (Options::new(alg, option)?, tol.value().into());
    ensure!(tol >= 0.0, InvalidValue["tol"], "tol is {tol}, and must be at least 0");
    let free = nfreeiter.size()?;
    let pointers = nmaxiter.required().and(buffer.clone());
    let a = pattern([m, nnz], [csr_row_ptr, csr_col_ind], idx_base, pointers)?;
    let (a, factors) = (Csr { values: csr_val.array(a.nnz())?, ..a }, ilu0.array(a.nnz())?);
    if a.m == 0 {
        return nmaxiter.write(0);
    }

    let stop = Stop {
        sweeps: count(nmaxiter.name(), nmaxiter.read()?)?,
        free,
        tolerance: options.has(rocsparse_itilu0_option_stopping_criteria).then_some(tol),
    };
    let wanted = Norms {
        correction: options.has(rocsparse_itilu0_option_compute_nrm_correction),
        residual: options.has(rocsparse_itilu0_option_compute_nrm_residual),
    };
    let observe = if options.has(rocsparse_itilu0_option_verbose) { print } else { |_, _| () };
    let buffer = Workspace::new(buffer?);
    let outcome = iterative::factorise(ctx, (a, factors), stop, wanted, &observe, buffer)?;
    nmaxiter.write(outcome.sweeps as _)?;
    let breakdown = |row| error!(ZeroPivot, "the pivot of row {row} is zero or not finite");
    outcome.breakdown.map(breakdown).map_or(Ok(()), Err)
}

/// Stores in `niter` how many sweeps the last computation recorded, which is none unless the option
/// `convergence_history` was preprocessed. `data`, on the host, receives that many norms of the
/// correction and then as many of the residual, with zero for those not asked for. Blocks.
#[entry(s, d, c, z)]
fn rocsparse_Xcsritilu0_history<T: Field>(
    handle: rocsparse_handle,
    alg: Enum<rocsparse_itilu0_alg>,
    niter: *mut rocsparse_int,
    data: *mut T::Real,
    buffer_size: usize,
    buffer: *mut c_void,
) -> Result {
    let (ctx, _) = (handle.get()?, alg.decode()?);
    require!(niter);
    let (norms, buffer) = (data.unbounded()?, buffer.array_of(Type::U8, buffer_size.value())?);
    niter.write(iterative::history(ctx, norms, Workspace::new(buffer))? as _)
}

/// As `rocsparse_scsritilu0_compute`, with `nfreeiter` more sweeps before each one that it counts
/// and measures. Only that one waits for the device. Blocks.
#[cfg(since = "6.4")]
#[entry(s, d, c, z)]
use compute as rocsparse_Xcsritilu0_compute_ex;

#[derive(Clone, Copy)]
struct Options(usize);

impl Options {
    fn new(alg: Arg<Enum<rocsparse_itilu0_alg>>, option: Arg<rocsparse_int>) -> Result<Self> {
        alg.decode()?;
        count(option.name(), option.value()).map(Self)
    }

    fn has(self, option: rocsparse_itilu0_option) -> bool {
        self.0 & option as usize != 0
    }

    fn history_capacity(self, nmaxiter: Arg<rocsparse_int>) -> Result<usize> {
        let sweeps = count(nmaxiter.name(), nmaxiter.value())?;
        Ok(if self.has(rocsparse_itilu0_option_convergence_history) { sweeps } else { 0 })
    }
}

/// `pointers` is the check of other arguments that comes between the sizes and the arrays.
fn pattern<P>(
    [m, nnz]: [Arg<rocsparse_int>; 2],
    [offsets, columns]: [Arg<*const rocsparse_int>; 2],
    idx_base: Arg<Enum<rocsparse_index_base>>,
    pointers: Result<P>,
) -> Result<Csr<'static>> {
    let (base, m, nnz) = (idx_base.decode()?, m.size()?, nnz.size()?);
    pointers?;
    ensure!(m == 0 || nnz > 0, ZeroPivot, "the matrix has no entries");
    MatDescr::with_base(base).pattern((m, m, nnz), offsets, columns)
}

fn print(sweep: usize, norms: Norms<Option<f64>>) {
    let show =
        |name, norm: Option<f64>| norm.map_or(String::new(), |x| format!(", {name} {x:.3e}"));
    let (correction, residual) =
        (show("correction", norms.correction), show("residual", norms.residual));
    // A closed standard output is no reason to fail.
    let _ = writeln!(std::io::stdout(), "csritilu0: sweep {}{correction}{residual}", sweep + 1);
}
