use super::tuning::shape;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Csr, Result, Scalar, Type};

/// Without `lists`, an unsorted row makes the sum of the counts negative.
pub fn count(stream: &Stream, a: Csr, b: Csr, counts: Array, lists: Option<Array>) -> Result {
    let ((lanes, blocks, part_len), i, j) = (shape(stream, a, b, 1), counts.ty(), a.columns.ty());
    stream.launch(
        blocks,
        BLOCK,
        kernel!(geam::count[i, j, lanes, sorts: lists.is_some()](a, b, part_len, counts, lists)),
    )
}

pub fn add(
    stream: &Stream,
    [alpha, beta]: [Scalar; 2],
    [a, b, c]: [Csr; 3],
    area: usize,
) -> Result {
    let (lanes, blocks, part_len) = shape(stream, a, b, area);
    let (i, j, t) = (c.offsets.ty(), c.columns.ty(), c.values.ty());
    let launch = |merges, sorts, has_failed: Option<Array>| {
        let launch = kernel!(geam::add[i, j, t, lanes, blocks: area > 1, merges, sorts](
            given_alpha: alpha, a, given_beta: beta, b, c, part_len, area, has_failed
        ));
        stream.launch(blocks, BLOCK, launch)
    };
    if part_len == 0 {
        return launch(true, true, None);
    }
    stream.with_partials(Type::I32, 1, |has_failed| {
        stream.fill_bytes(has_failed, 0)?;
        launch(true, false, Some(has_failed))?;
        launch(false, true, Some(has_failed))
    })
}

pub fn digest(stream: &Stream, a: Csr) -> Result<[u64; 3]> {
    let mut parts = vec![0i64; 3 * Stream::reduction_blocks(a.m.max(a.nnz()))];
    stream.with_partials(Type::I64, parts.len(), |partials| {
        let (i, j) = (a.offsets.ty(), a.columns.ty());
        let launch = kernel!(geam::digest::digest[i, j](a, parts: partials));
        stream.launch(partials.len() / 3, BLOCK, launch)?;
        stream.read_into(partials, &mut parts)
    })?;
    let sum = |k| parts.iter().skip(k).step_by(3).fold(0i64, |sum, part| sum.wrapping_add(*part));
    Ok(std::array::from_fn(|k| sum(k) as u64))
}
