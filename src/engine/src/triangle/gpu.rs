use super::plan::Reading;
use crate::kernels::triangle::ROW_LANES;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{Array, Csr, Dense, Result, Scalar, Type};

pub fn add_product(
    stream: &Stream,
    alpha: Scalar,
    a: Csr,
    r: Reading,
    b: Dense,
    c: Dense,
) -> Result {
    let Reading { upper, unit, direct, mirrored, conjugate_b, .. } = r;
    let Reading { conjugate_direct, conjugate_mirrored, conjugate_diagonal, .. } = r;
    let r = argument!(triangle::Reading {
        upper,
        unit,
        direct,
        mirrored,
        conjugate_direct,
        conjugate_mirrored,
        conjugate_diagonal,
        conjugate_b
    });
    let (i, j, t) = (a.offsets.ty(), a.columns.ty(), alpha.ty());
    let add = kernel!(triangle::add_product[i, j, t](scalar: alpha, a, r, b, c));
    stream.for_each(c.m * c.n * ROW_LANES, add)
}

pub fn conjugate_all(stream: &Stream, values: Array) -> Result {
    let len = values.len();
    stream.for_each(len, kernel!(triangle::conjugate_all[t: values.ty()](len, values)))
}

pub fn find_depths(stream: &Stream, a: Csr, upper: bool, depths: Array) -> Result {
    let (i, j) = (a.offsets.ty(), a.columns.ty());
    stream.fill_bytes(depths, 0)?;
    stream.with_partials(Type::I64, 1, |tickets| {
        stream.fill_bytes(tickets, 0)?;
        let blocks = a.m.div_ceil(BLOCK).min(stream.device.processors);
        stream.launch(
            blocks,
            BLOCK,
            kernel!(triangle::find_depths[i, j](a, upper, depths, tickets)),
        )
    })
}
