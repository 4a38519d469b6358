use super::plan::{Fault, Limits, Rules};
use crate::kernels::check;
use crate::runtime::gpu::{Launch, Stream};
use crate::{Array, Coo, Ell, Result, Transfer, Triangle, Type};

conversions! {
    |rules: Rules| -> check::Rules {
        let [lower, upper] = [Triangle::Lower, Triangle::Upper].map(|it| rules.triangle == Some(it));
        argument!(check::Rules { sorted: rules.sorted, lower, upper })
    }
}

fn search(
    stream: &Stream,
    count: usize,
    launch: impl Fn(Array) -> Launch,
) -> Result<Option<Fault>> {
    let mut number = [0i32];
    stream.with_partials(Type::I32, 1, |worst| {
        stream.fill_bytes(worst, 0)?;
        stream.for_each(count, launch(worst))?;
        stream.read_into(worst, &mut number)
    })?;
    Ok(match check::Fault::ALL[number[0] as usize] {
        check::Fault::None => None,
        check::Fault::Duplicate => Some(Fault::Duplicate),
        check::Fault::Disorder => Some(Fault::Disorder),
        check::Fault::Triangle => Some(Fault::Triangle),
        check::Fault::NotANumber => Some(Fault::Nan),
        check::Fault::Infinite => Some(Fault::Infinity),
        check::Fault::Index => Some(Fault::Index),
        check::Fault::Offsets => Some(Fault::Offsets),
    })
}

pub fn offsets(stream: &Stream, from: Array, to: Array) -> Result<Option<Fault>> {
    let len = from.len();
    search(stream, len, |worst| kernel!(check::offsets[i: from.ty()](len, from, to, worst)))
}

pub fn values(stream: &Stream, numbers: Array) -> Result<Option<Fault>> {
    let len = numbers.len();
    search(stream, len, |worst| kernel!(check::values[t: numbers.ty()](len, numbers, worst)))
}

pub fn entries(stream: &Stream, a: Coo, rules: Rules) -> Result<Option<Fault>> {
    search(stream, a.nnz, |worst| kernel!(check::entries[j: a.columns.ty()](a, rules, worst)))
}

pub fn slots(stream: &Stream, a: Ell, rules: Rules) -> Result<Option<Fault>> {
    let (j, t) = (a.columns.ty(), a.values.ty());
    search(stream, a.m * a.width, |worst| kernel!(check::slots[j, t](a, rules, worst)))
}

/// The first k for which number `k * stride` breaks the limits.
pub fn first_outside(stream: &Stream, numbers: Array, limits: Limits) -> Result<Option<usize>> {
    let Limits { least, most, ascending, stride } = limits;
    let (count, mut remaining) = (numbers.len().div_ceil(stride), [0i64]);
    stream.with_partials(Type::I64, 1, |found| {
        stream.fill_bytes(found, 0)?;
        let limits = argument!(check::Limits { least, most, ascending, stride });
        let search = kernel!(check::first_outside[i: numbers.ty()](count, numbers, limits, remaining: found));
        stream.for_each(count, search)?;
        stream.copy(found, Array::of(&mut remaining), Transfer::ToHost)
    })?;
    Ok((remaining[0] > 0).then(|| count - remaining[0] as usize))
}
