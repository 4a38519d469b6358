use super::Reading;
use crate::runtime::gpu::{Argument, BLOCK, Stream, Words};
use crate::{Array, Csr, Dense, Result, Scalar, Type};

/// As in `kernels/triangle/triangle.hip`.
const ROW_LANES: usize = 8;

impl Argument for Reading {
    fn pack(&self, words: &mut Words) {
        (self.upper, self.unit, self.direct, self.mirrored).pack(words);
        (self.conjugate_direct, self.conjugate_mirrored).pack(words);
        (self.conjugate_diagonal, self.conjugate_b).pack(words);
    }
}

pub fn add_product(
    stream: &Stream,
    alpha: Scalar,
    a: Csr,
    reading: Reading,
    b: Dense,
    c: Dense,
) -> Result {
    let kernel = old_kernel!(triangle::add_product[a.offsets.ty(), a.columns.ty(), alpha.ty()]);
    stream.old_for_each(kernel, c.m * c.n * ROW_LANES, (alpha, a, reading, b, c))
}

pub fn conjugate_all(stream: &Stream, values: Array) -> Result {
    let kernel = old_kernel!(triangle::conjugate_all[values.ty()]);
    stream.old_for_each(kernel, values.len(), (values.len(), values))
}

pub fn find_depths(stream: &Stream, a: Csr, upper: bool, depths: Array) -> Result {
    let kernel = old_kernel!(triangle::find_depths[a.offsets.ty(), a.columns.ty()]);
    stream.fill_bytes(depths, 0)?;
    stream.with_partials(Type::I64, 1, |tickets| {
        stream.fill_bytes(tickets, 0)?;
        let blocks = a.m.div_ceil(BLOCK).min(stream.device.processors);
        stream.old_launch(kernel, blocks, BLOCK, (a, upper, depths, tickets))
    })
}
