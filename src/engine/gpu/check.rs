use super::{Argument, Kernel, Stream, Words};
use crate::ops::check::{Fault, Rules};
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
        stream.for_each(kernel, count, (arguments, worst))?;
        stream.copy(worst, Array::of(&mut number), Transfer::ToHost)
    })?;
    Ok(Fault::numbered(number[0]))
}

pub fn offsets(stream: &Stream, from: Array, to: Array) -> Result<Option<Fault>> {
    search(stream, kernel!(check::offsets[from.ty()]), from.len(), (from.len(), from, to))
}

pub fn values(stream: &Stream, values: Array) -> Result<Option<Fault>> {
    search(stream, kernel!(check::values[values.ty()]), values.len(), (values.len(), values))
}

pub fn entries(stream: &Stream, a: Coo, rules: Rules) -> Result<Option<Fault>> {
    search(stream, kernel!(check::entries[a.columns.ty()]), a.nnz, (a, rules))
}

pub fn slots(stream: &Stream, a: Ell, rules: Rules) -> Result<Option<Fault>> {
    search(stream, kernel!(check::slots[a.columns.ty(), a.values.ty()]), a.m * a.width, (a, rules))
}
