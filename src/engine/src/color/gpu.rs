use super::plan::{Graph, Outcome};
use super::tuning;
use crate::kernels::color::SPAN;
use crate::primitives::bits_of;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Csr, Result, Transfer, Type};

pub fn color_greedily(stream: &Stream, graph: Graph, colors: Array) -> Result<Outcome> {
    let Graph { a, transpose, count } = graph;
    let (i, j, c) = (a.offsets.ty(), a.columns.ty(), colors.ty());
    let rank_bits = bits_of(count.saturating_sub(1)).max(1);
    ensure!(rank_bits < 32, InvalidSize, "{count} vertices are too many to colour");
    let entries = a.nnz() + transpose.map_or(0, |t| t.nnz());
    let lanes = tuning::lanes(stream.device, entries / a.m);
    let transpose = transpose.unwrap_or(Csr { m: 0, ..a });
    let g = argument!(color::Graph { a, transpose, count, rank_bits });
    let blocks = (lanes << rank_bits).div_ceil(BLOCK).min(8 * stream.device.processors);

    let mut found = [0i64; 4];
    stream.fill_bytes(colors, 0xff)?;
    stream.with_partials(Type::I64, found.len(), |tally| {
        stream.fill_bytes(tally, 0)?;
        stream.launch(
            blocks,
            BLOCK,
            kernel!(color::color_greedily[i, j, c, lanes](g, colors, tally)),
        )?;
        let check = kernel!(color::find_clashes[i, j, c](a, count, colors, tally));
        stream.for_each(a.nnz().div_ceil(SPAN), check)?;
        stream.copy(tally, Array::of(&mut found), Transfer::ToHost)
    })?;
    let [_tickets, colors, clashes, strays] = found;
    Ok(Outcome { colors: colors as usize, clash: clashes != 0, stray: strays != 0 })
}
