//! spsort, which is newer than 7.2.

use engine::convert::sorted;

use super::{Data, check_order, lend};
use crate::prelude::*;

#[derive(Default)]
pub struct SortDescr {
    direction: Option<Order>,
    is_analysed: bool,
}

impl SortDescr {
    pub fn set(&mut self, input: rocsparse_spsort_input, data: Data) -> Result {
        ensure!(!self.is_analysed, InvalidValue["input"], "nothing may change after the analysis");
        match input {
            rocsparse_spsort_input_alg => _ = data.member::<rocsparse_spsort_alg>()?,
            rocsparse_spsort_input_direction => {
                self.direction = Some(data.member::<rocsparse_direction>()?)
            }
        }
        Ok(())
    }
}

/// Stores the size of the buffer for a stage of `rocsparse_spsort`. Newer than 7.2.
#[entry]
fn rocsparse_spsort_buffer_size(
    handle: rocsparse_handle,
    descr: rocsparse_spsort_descr,
    source: rocsparse_const_spmat_descr,
    target: Filled<rocsparse_spmat_descr>,
    stage: Enum<rocsparse_spsort_stage>,
    buffer_size_in_bytes: *mut usize,
    _error: *mut rocsparse_error,
) -> Result {
    handle.get()?;
    require!(descr, source, target);
    let computes = stage.decode()? == rocsparse_spsort_stage_compute;
    require!(buffer_size_in_bytes);
    let bytes = sorted::buffer_size(source.get()?.into(), target.get()?.into())?;
    report_size(buffer_size_in_bytes, if computes { bytes } else { 0 })
}

/// Stores `source` in `target`, with CSR's rows or CSC's columns sorted, or COO in the descriptor's
/// direction. Duplicates keep their order. The two agree in format, sizes, types and base, and may be
/// the same. Newer than 7.2.
///
/// The analysis comes first and only once. If `target` is a batch, `source` has as many members, or
/// one. Each is sorted by itself; if the targets share their offsets, the sources' must be equal.
#[entry]
fn rocsparse_spsort(
    handle: rocsparse_handle,
    descr: rocsparse_spsort_descr,
    source: rocsparse_const_spmat_descr,
    target: Filled<rocsparse_spmat_descr>,
    stage: Enum<rocsparse_spsort_stage>,
    buffer_size_in_bytes: usize,
    temp_buffer: *mut c_void,
    _error: *mut rocsparse_error,
) -> Result {
    let ctx = handle.get()?;
    require!(descr, source, target);
    let computes = stage.decode()? == rocsparse_spsort_stage_compute;
    let (descr, [a, b]) = (descr.get_mut()?, [source.get()?.into(), target.get()?.into()]);
    let bytes = sorted::buffer_size(a, b)?;
    check_order(stage.name(), computes, descr.is_analysed)?;
    let workspace = lend(buffer_size_in_bytes, temp_buffer, if computes { bytes } else { 0 })?;
    descr.is_analysed = true;
    let by = descr.direction.unwrap_or(Order::RowMajor);
    if computes { sorted::copy(ctx, [a, b], by, workspace) } else { Ok(()) }
}
