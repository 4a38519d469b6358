//! Prepared CSR by tiles of its recoded pattern.

use super::operands::{is_aligned, operands};
use crate::runtime::gpu::Stream;
use crate::spmv::plan::{Operands, Tiles};
use crate::spmv::tuning::{Occupancy, Tiling, kept_bytes};
use crate::{Csr, Result};

/// y = alpha A x + beta y
pub fn gather(stream: &Stream, a: Csr, conjugate: bool, v: Operands, plan: &Tiles) -> Result {
    let Tiles { rows, columns, values } = plan;
    let (tabled, value_codes) = (values.is_some(), values.as_ref().map(|it| it.codes.array()));
    let values = values.as_ref().map_or(a.values, |it| it.table.array());
    let tiling @ Tiling { depth, size, count } = Tiling::of(stream, a);
    let kept = kept_bytes(stream, v.x, v.y) / (size * a.values.ty().size());
    let tiles =
        argument!(spmv::tiles::Tiles { nnz: a.nnz(), count, kept, columns, values, value_codes });

    let (x, t) = (v.x.ty(), v.alpha.ty());
    let (aligned, v) = (is_aligned(a.values, v.x), operands(v, conjugate));
    let Occupancy { threads, resident, shares } =
        tiling.occupancy(stream, columns.windows.array().len(), t);
    let step = (count << 32).div_ceil(shares);
    stream.with_tickets(|mut scratch, tickets| {
        let sums = scratch.take(t, 2 * shares);
        let multiply = kernel!(spmv::tiles::multiply
            [a: a.values.ty(), x, t, depth, tabled, aligned, threads, resident]
            (a: tiles, rows, v, shares: argument!(spmv::tiles::Shares { count: shares, step, sums, tickets })));
        stream.prefer_cache(&multiply, resident)?;
        stream.launch(shares.div_ceil(threads / stream.device.wave), threads, multiply)
    })
}
