use crate::kernels::level1::rotate::Chains;
use crate::kernels::primitives::alarm;
use crate::primitives::alarm::Alarm;
use crate::primitives::overlap::may_meet;
use crate::runtime::gpu::{BLOCK, Launch, SCRATCH_BYTES, Stream};
use crate::{Array, Buffer, Result, Scalar, SparseVector, Type};

/// For each processor. With fewer entries, atomic updates cost less than a launch that rules out repeats.
const FEWEST_TO_CHECK: usize = 4096;

/// Each block of a rotation reads so many indices sooner than a launch would check them.
const MOST_FOR_ALL_TO_CHECK: usize = 8192;

/// Lends `work` an alarm that is raised unless x's indices ascend, or none if that is not `wanted`.
fn with_disorder(
    stream: &Stream,
    x: SparseVector,
    wanted: bool,
    work: impl FnOnce(alarm::Alarm) -> Result,
) -> Result {
    if !wanted {
        return work(Alarm::absent());
    }
    Alarm::with(stream, |disorder| {
        let (nnz, indices) = (x.nnz(), x.indices);
        let find = kernel!(level1::find_disorder[i: indices.ty()](nnz, indices, disorder));
        stream.for_each(nnz.div_ceil(4), find)?;
        work(disorder.into())
    })
}

/// y has the wide type of x.
pub fn axpyi(stream: &Stream, alpha: Scalar, x: SparseVector, y: Array) -> Result {
    let (i, s, t) = (x.indices.ty(), x.values.ty(), y.ty());
    with_disorder(stream, x, x.nnz() >= FEWEST_TO_CHECK * stream.device.processors, |disorder| {
        stream.for_each(x.nnz(), kernel!(level1::axpyi[i, s, t](scalar: alpha, x, y, disorder)))
    })
}

/// sums = beta y, where x has entries.
pub fn start_sums(stream: &Stream, x: SparseVector, beta: Scalar, y: Array, sums: Array) -> Result {
    let (i, s, t) = (x.indices.ty(), y.ty(), sums.ty());
    stream.for_each(x.nnz(), kernel!(level1::start_sums[i, s, t](x, beta, y, sums)))
}

pub fn scale_narrow(stream: &Stream, beta: Scalar, y: Array) -> Result {
    let len = if beta.is_known_one() { 0 } else { y.len() };
    stream.for_each(len, kernel!(level1::scale_narrow[s: y.ty(), t: beta.ty()](len, beta, y)))
}

/// y = sums, where x has entries.
pub fn round_sums(stream: &Stream, x: SparseVector, sums: Array, y: Array) -> Result {
    let (i, s, t) = (x.indices.ty(), y.ty(), sums.ty());
    stream.for_each(x.nnz(), kernel!(level1::round_sums[i, s, t](x, sums, y)))
}

pub fn dot(stream: &Stream, x: SparseVector, conjugated: bool, y: Array, result: Scalar) -> Result {
    let (i, s, t) = (x.indices.ty(), y.ty(), result.ty());
    // One batch for each thread.
    let blocks = Stream::reduction_blocks(2 * x.nnz());
    stream.with_tickets(|mut scratch, finished| {
        let partials = scratch.take(t, blocks);
        let to = if let Scalar::Device(to) = result { to } else { scratch.take(t, 1) };
        let dot = kernel!(level1::dot[i, s, t](x, conjugated, y, partials, finished, to));
        stream.launch(blocks, BLOCK, dot)?;
        if let Scalar::Host(host) = result { stream.deliver(to, host) } else { Ok(()) }
    })
}

/// Whether an unbounded y may reach one of the arrays.
pub fn may_name(stream: &Stream, _: SparseVector, y: Array, arrays: [Array; 2]) -> Result<bool> {
    Ok(may_meet(Some(stream), &arrays, &[y]))
}

/// Whether an element of y that x names lies in x's own arrays. Blocks.
pub fn names_itself(stream: &Stream, x: SparseVector, y: Array) -> Result<bool> {
    let (i, t) = (x.indices.ty(), y.ty());
    let find =
        |found: Alarm| stream.for_each(x.nnz(), kernel!(level1::find_itself[i, t](x, y, found)));
    Ok(!Alarm::stays_down(stream, find)?)
}

/// x = NaN, where these indices name an element of y that lies in x's own arrays.
pub fn spoil_itself(stream: &Stream, x: SparseVector, indices: Array, y: Array) -> Result {
    let spoil = kernel!(level1::spoil_itself[i: indices.ty(), t: y.ty()](x, indices, y));
    stream.for_each(x.nnz(), spoil)
}

pub fn scatter(stream: &Stream, x: SparseVector, y: Array) -> Result {
    stream.for_each(x.nnz(), kernel!(level1::scatter[i: x.indices.ty(), t: y.ty()](x, y)))
}

/// y = 0, where x has entries.
pub fn clear(stream: &Stream, x: SparseVector, y: Array) -> Result {
    stream.for_each(x.nnz(), kernel!(level1::clear[i: x.indices.ty(), t: y.ty()](x, y)))
}

pub fn rotate(stream: &Stream, cosine: Scalar, sine: Scalar, x: SparseVector, y: Array) -> Result {
    let (i, s, t) = (x.indices.ty(), y.ty(), sine.ty());
    launch_rotation(
        stream,
        x,
        |disorder, chains| kernel!(level1::rotate::rotate[i, s, t](cosine, sine, x, y, disorder, chains)),
    )
}

pub fn rotate_unfused(stream: &Stream, c: Scalar, s: Scalar, x: SparseVector, y: Array) -> Result {
    launch_rotation(stream, x, |disorder, chains| {
        kernel!(level1::rotate::rotate_unfused[i: x.indices.ty(), t: y.ty()](
            cosine: c, sine: s, x, y, disorder, chains, unit: 1.0
        ))
    })
}

/// It allocates if two indices for each entry do not fit in the handle's scratch.
fn launch_rotation(
    stream: &Stream,
    x: SparseVector,
    kernel: impl FnOnce(alarm::Alarm, Chains) -> Launch,
) -> Result {
    let (i, nnz) = (x.indices.ty(), x.nnz());
    let fits = i == Type::I64 || i32::try_from(nnz).is_ok();
    ensure!(fits, InvalidSize, "{nnz} entries are too many for 32-bit indices");
    with_disorder(stream, x, nnz > MOST_FOR_ALL_TO_CHECK, |disorder| {
        let is_large = 2 * x.indices.bytes() > SCRATCH_BYTES;
        let memory = is_large.then(|| Buffer::temporary(stream, i, 2 * nnz)).transpose()?;
        stream.with_tickets(|mut scratch, tickets| {
            let links = memory.as_ref().map_or_else(|| scratch.take(i, 2 * nnz), Buffer::array);
            let (heads, next) = (links.first(nnz), links.slice(nnz..2 * nnz));
            let chains = argument!(level1::rotate::Chains { heads, next, tickets });
            // One batch for each thread.
            stream.launch(Stream::reduction_blocks(2 * nnz), BLOCK, kernel(disorder, chains))
        })
    })
}
