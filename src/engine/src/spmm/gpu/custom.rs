use crate::runtime::gpu::{Function, Stream};
use crate::{Csr, Dense, Result, Type};

pub fn link(
    stream: &Stream,
    a: Csr,
    c: Dense,
    compute: Type,
    operators: &[&[u8]],
) -> Result<Function> {
    let (i, j) = (a.offsets.ty(), a.columns.ty());
    let kernel =
        kernel!(spmm::custom::multiply[i, j, a: a.values.ty(), c: c.values.ty(), t: compute]);
    stream.device.linked_function(&kernel, operators)
}

pub fn multiply(
    stream: &Stream,
    function: Function,
    a: Csr,
    (b, conjugate_b): (Dense, bool),
    c: Dense,
) -> Result {
    let arguments = argument!(spmm::custom::multiply::Arguments { a, b, conjugate_b, c });
    stream.for_each_of(function, c.m * c.n, arguments)
}
