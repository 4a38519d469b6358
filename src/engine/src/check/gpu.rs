use super::inputs::Limits;
use super::{Fault, Rules};
use crate::runtime::gpu::{Argument, Kernel, Stream, Words};
use crate::{Array, Coo, Ell, Result, Transfer, Triangle, Type};

impl Argument for Rules {
    fn pack(&self, words: &mut Words) {
        let only = |triangle| self.triangle == Some(triangle);
        (self.sorted, only(Triangle::Lower), only(Triangle::Upper)).pack(words);
    }
}

fn search(
    stream: &Stream,
    kernel: Kernel,
    count: usize,
    arguments: impl Argument,
) -> Result<Option<Fault>> {
    let mut number = [0i32];
    stream.with_partials(Type::I32, 1, |worst| {
        stream.fill_bytes(worst, 0)?;
        stream.old_for_each(kernel, count, (arguments, worst))?;
        stream.copy(worst, Array::of(&mut number), Transfer::ToHost)
    })?;
    Ok(Fault::numbered(number[0]))
}

pub fn offsets(stream: &Stream, from: Array, to: Array) -> Result<Option<Fault>> {
    search(stream, old_kernel!(check::offsets[from.ty()]), from.len(), (from.len(), from, to))
}

pub fn values(stream: &Stream, values: Array) -> Result<Option<Fault>> {
    search(stream, old_kernel!(check::values[values.ty()]), values.len(), (values.len(), values))
}

pub fn entries(stream: &Stream, a: Coo, rules: Rules) -> Result<Option<Fault>> {
    search(stream, old_kernel!(check::entries[a.columns.ty()]), a.nnz, (a, rules))
}

pub fn slots(stream: &Stream, a: Ell, rules: Rules) -> Result<Option<Fault>> {
    search(
        stream,
        old_kernel!(check::slots[a.columns.ty(), a.values.ty()]),
        a.m * a.width,
        (a, rules),
    )
}

/// The first k for which number `k * stride` breaks the limits.
pub fn first_outside(stream: &Stream, numbers: Array, limits: Limits) -> Result<Option<usize>> {
    let Limits { least, most, ascending, stride } = limits;
    let (count, mut remaining) = (numbers.len().div_ceil(stride), [0i64]);
    stream.with_partials(Type::I64, 1, |found| {
        stream.fill_bytes(found, 0)?;
        let arguments = (count, numbers, (least, most, ascending, stride), found);
        stream.old_for_each(old_kernel!(check::first_outside[numbers.ty()]), count, arguments)?;
        stream.copy(found, Array::of(&mut remaining), Transfer::ToHost)
    })?;
    Ok((remaining[0] > 0).then(|| count - remaining[0] as usize))
}
