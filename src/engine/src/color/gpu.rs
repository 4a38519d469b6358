use super::Round;
use crate::runtime::gpu::Stream;
use crate::{Array, Csr, Result};

/// As in `kernels/color/color.hip`.
const SPAN: usize = 8;

pub fn color_ready(stream: &Stream, a: Csr, round: Round) -> Result {
    let Round { before, after, waiting, greatest } = round;
    let kernel = old_kernel!(color::color_ready[a.offsets.ty(), a.columns.ty(), after.ty()]);
    stream.old_for_each(
        kernel,
        a.m.div_ceil(SPAN) * stream.device.wave,
        (a, before, after, waiting, greatest),
    )
}

pub fn color_rest(stream: &Stream, places: Array, first: usize, colors: Array) -> Result {
    stream.old_for_each(
        old_kernel!(color::color_rest[colors.ty()]),
        colors.len(),
        (colors.len(), places, first, colors),
    )
}
