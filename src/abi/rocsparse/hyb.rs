//! HYB products, conversions and checks.

use engine::convert::ell;
use engine::hyb::Hyb;
use engine::spmv::Operands;

use crate::auxiliary::hyb_mat::HybMat;
use crate::check::describe;
use crate::ell::uncounted;
use crate::prelude::*;

/// Replaces what `hyb` holds with a copy of a CSR matrix: the first entries of each row as ELL, and
/// the rest as COO. Blocks.
///
/// `user_ell_width` counts only with `rocsparse_hyb_partition_user`. A width of more than twice the
/// mean row length, rounded up, is an invalid value.
#[entry(s, d, c, z)]
fn rocsparse_Xcsr2hyb<T: Field>(
    handle: rocsparse_handle,
    m: rocsparse_int,
    n: rocsparse_int,
    descr: rocsparse_mat_descr,
    csr_val: *const T,
    csr_row_ptr: *const rocsparse_int,
    csr_col_ind: *const rocsparse_int,
    hyb: rocsparse_hyb_mat,
    user_ell_width: rocsparse_int,
    partition_type: Enum<rocsparse_hyb_partition>,
) -> Result {
    let (ctx, descr, hyb) = (handle.get()?, descr.get()?, hyb.get_mut()?);
    descr.require_general_and_sorted()?;
    let (partition, m, n) = (partition_type.decode()?, m.size()?, n.size()?);
    if m == 0 || n == 0 {
        *hyb = HybMat::default();
        (hyb.sheet.m, hyb.sheet.n) = (m as rocsparse_int, n as rocsparse_int);
        return Ok(());
    }
    let a = uncounted(ctx, descr, (m, n), csr_val, csr_row_ptr, csr_col_ind)?;
    let nnz = ctx.read_index(a.offsets, m)? - descr.base as i64;
    let Ok(len) = usize::try_from(nnz) else {
        fail!(InvalidValue["csr_row_ptr"], "csr_row_ptr ends at {nnz}")
    };
    let a = Csr { columns: a.columns.first(len), values: a.values.first(len), ..a };

    // The division truncates, so that a matrix without entries may still get one slot to a row.
    let per_row = |entries: i64| (entries - 1) / m as i64 + 1;
    let width = match partition {
        rocsparse_hyb_partition_auto => per_row(nnz),
        rocsparse_hyb_partition_user => user_ell_width.value().into(),
        rocsparse_hyb_partition_max => {
            let mut longest = [0i64];
            // SAFETY: only this call gets it, as a scalar.
            ell::longest_row(ctx, a.offsets, unsafe { Scalar::local(&mut longest) })?;
            longest[0]
        }
    };
    let widest = per_row(2 * nnz);
    ensure!((0..=widest).contains(&width), InvalidValue, "the width is {width}, not 0 to {widest}");
    *hyb = HybMat::new(Hyb::from_csr(ctx, a, width as usize)?, partition_type.integer())?;
    Ok(())
}

/// y = alpha * op(A) * x + beta * y, for a general HYB matrix A. With beta = 0, y is not read.
#[entry(s, d, c, z)]
fn rocsparse_Xhybmv<T: Field>(
    handle: rocsparse_handle,
    trans: Enum<rocsparse_operation>,
    alpha: *const T,
    descr: rocsparse_mat_descr,
    hyb: rocsparse_hyb_mat,
    x: *const T,
    beta: *const T,
    y: *mut T,
) -> Result {
    let (ctx, descr, hyb) = (handle.get()?, descr.get()?, hyb.get()?);
    descr.require_general_and_sorted()?;
    let op = trans.decode()?;
    if is_empty(hyb)? && (!release::CHECKS_UNFILLED_HYB || (hyb.sheet.m, hyb.sheet.n) != (0, 0)) {
        let sizes = (hyb.sheet.m as usize, hyb.sheet.n as usize, 0);
        return crate::spmv::operands(ctx, op, sizes, alpha, x, beta, y).map(drop);
    }
    let (alpha, beta) = (alpha.scalar(ctx)?, beta.scalar(ctx)?);
    if alpha.is_known_zero() && beta.is_known_one() {
        return Ok(());
    }
    require!(x, y);
    let Some(a) = contents::<T>(hyb)? else { return Ok(()) };
    let (m, n) = op.shape(a.shape().0, a.shape().1);
    a.multiply(ctx, op, Operands { alpha, x: x.array(n)?, beta, y: y.array(m)? })
}

/// The size of the buffer for `hyb2csr`.
#[entry]
fn rocsparse_hyb2csr_buffer_size(
    handle: rocsparse_handle,
    descr: rocsparse_mat_descr,
    hyb: rocsparse_hyb_mat,
    csr_row_ptr: *const rocsparse_int,
    buffer_size: *mut usize,
) -> Result {
    let (_, descr, hyb) = (handle.get()?, descr.get()?, hyb.get()?);
    descr.require_general_and_sorted()?;
    if !is_empty(hyb)? {
        require!(csr_row_ptr);
    }
    let bytes = |a: &Hyb| Workspace::measure(|space| a.plan_to_csr(space, Type::I32));
    report_size(buffer_size, hyb.matrix.as_ref().map_or(0, bytes))
}

/// Converts HYB to CSR, in the index base of `descr`.
#[entry(s, d, c, z)]
fn rocsparse_Xhyb2csr<T: Field>(
    handle: rocsparse_handle,
    descr: rocsparse_mat_descr,
    hyb: rocsparse_hyb_mat,
    csr_val: *mut T,
    csr_row_ptr: *mut rocsparse_int,
    csr_col_ind: *mut rocsparse_int,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, descr, hyb) = (handle.get()?, descr.get()?, hyb.get()?);
    descr.require_general_and_sorted()?;
    if is_empty(hyb)? {
        return write_empty_offsets(ctx, csr_row_ptr, hyb.sheet.m as usize, descr.base);
    }
    require!(csr_row_ptr, temp_buffer);
    let a = contents::<T>(hyb)?;
    if a.is_none_or(|a| a.nnz() > 0) {
        require!(csr_val, csr_col_ind);
    }
    let Some(a) = a else { return Ok(()) };
    let to = descr.csr((a.shape().0, a.shape().1, a.nnz()), csr_val, csr_row_ptr, csr_col_ind)?;
    a.to_csr(ctx, to, temp_buffer.workspace())
}

/// The size of the buffer for `check_matrix_hyb`.
#[entry]
fn rocsparse_check_matrix_hyb_buffer_size(
    handle: rocsparse_handle,
    hyb: rocsparse_hyb_mat,
    idx_base: Enum<rocsparse_index_base>,
    matrix_type: Enum<rocsparse_matrix_type>,
    uplo: Enum<rocsparse_fill_mode>,
    storage: Enum<rocsparse_storage_mode>,
    buffer_size: *mut usize,
) -> Result {
    let (_, hyb, _) = (handle.get()?, hyb.get()?, buffer_size.required()?);
    let descr = general(describe(idx_base, matrix_type, uplo, storage)?)?;
    let bytes = |a: &Hyb| a.check_size(descr.traits);
    report_size(buffer_size, hyb.matrix.as_ref().map_or(0, bytes))
}

/// `check_matrix_ell` and `check_matrix_coo` on the two parts of a HYB matrix, whose type must be
/// general, and `check_matrix_csr` on its whole rows. Blocks.
#[entry]
fn rocsparse_check_matrix_hyb(
    handle: rocsparse_handle,
    hyb: rocsparse_hyb_mat,
    idx_base: Enum<rocsparse_index_base>,
    matrix_type: Enum<rocsparse_matrix_type>,
    uplo: Enum<rocsparse_fill_mode>,
    storage: Enum<rocsparse_storage_mode>,
    data_status: *mut rocsparse_data_status,
    temp_buffer: *mut c_void,
) -> Result {
    let (ctx, hyb) = (handle.get()?, hyb.get()?);
    let MatDescr { base, traits } = general(describe(idx_base, matrix_type, uplo, storage)?)?;
    require!(data_status);
    let Some(a) = &hyb.matrix else { return data_status.write(rocsparse_data_status_success) };
    let workspace = temp_buffer.required()?.workspace();
    data_status.write(CEnum::encode(a.check(ctx, base, traits, workspace)?)?)
}

fn general(descr: MatDescr) -> Result<MatDescr> {
    let kind = descr.traits.kind;
    ensure!(
        kind == MatrixKind::General,
        InvalidValue["matrix_type"],
        "matrix_type is {kind:?}, not general"
    );
    Ok(descr)
}

fn is_empty(hyb: &HybMat) -> Result<bool> {
    let (m, n) = (hyb.sheet.m, hyb.sheet.n);
    ensure!(m >= 0 && n >= 0, InvalidSize["hyb"], "hyb is {m} by {n}");
    Ok(m == 0 || n == 0)
}

/// The matrix, if there is one, which must be of this precision.
fn contents<T: Field>(hyb: &HybMat) -> Result<Option<&Hyb>> {
    let held = hyb.matrix.as_ref().map_or(T::TYPE, Hyb::ty);
    ensure!(held == T::TYPE, TypeMismatch["hyb"], "hyb holds {held}, not {}", T::TYPE);
    Ok(hyb.matrix.as_ref())
}
