use crate::runtime::gpu::{BLOCK, Stream};
use crate::spmv::gpu::CACHE_BYTES;
use crate::spmv::{Operands, panel};
use crate::{Array, Csr, Ell, Result, Scalar};

/// y = alpha A x + beta y
pub fn gather(stream: &Stream, a: Ell, conjugate: bool, v: Operands) -> Result {
    let large = a.columns.bytes() + a.values.bytes() > CACHE_BYTES;
    let kernel = old_kernel!(ell::gather[a.columns.ty(), a.values.ty(), v.x.ty(), v.y.ty(), large]);
    panel::launch(stream, kernel, (a.m, a.n, a.width), ((v, conjugate), a))
}

/// y += alpha Aᵀ x
pub fn scatter(stream: &Stream, a: Ell, conjugate: bool, v: Operands) -> Result {
    let parts = panel::parts(a.m, a.width);
    let kernel = old_kernel!(ell::scatter[a.columns.ty(), a.values.ty(), v.x.ty(), v.y.ty()]);
    stream.old_for_each(kernel, a.m * parts, (a, parts, (v, conjugate)))
}

pub fn longest_row(stream: &Stream, offsets: Array, result: Scalar) -> Result {
    let m = offsets.len() - 1;
    let find = |longest: Array| {
        stream.fill_bytes(longest, 0)?;
        let kernel = old_kernel!(ell::longest_row[offsets.ty(), longest.ty()]);
        stream.old_launch(kernel, Stream::reduction_blocks(m), BLOCK, (m, offsets, longest))
    };
    match result {
        Scalar::Device(to) => find(to),
        Scalar::Host(to) => stream.with_scratch(|mut scratch| {
            let longest = scratch.take(to.ty(), 1);
            find(longest)?;
            stream.deliver(longest, to)
        }),
    }
}

pub fn from_csr(stream: &Stream, from: Csr, to: Ell) -> Result {
    let parts = panel::parts(to.m, to.width);
    let kernel = old_kernel!(ell::from_csr[from.offsets.ty(), to.columns.ty(), to.values.ty()]);
    stream.old_for_each(kernel, to.m * parts, (from, to, parts))
}

/// Each row's entries, plus its length in the offsets `extra`.
pub fn count(stream: &Stream, a: Ell, extra: Option<Array>, counts: Array) -> Result {
    let lanes = lanes(stream, a);
    let kernel = old_kernel!(ell::count[counts.ty(), a.columns.ty(), lanes]);
    stream.old_for_each(kernel, a.m * lanes, (a, extra, counts))
}

pub fn to_csr(stream: &Stream, from: Ell, to: Csr) -> Result {
    let lanes = lanes(stream, from);
    let kernel = old_kernel!(ell::to_csr[to.offsets.ty(), to.columns.ty(), to.values.ty(), lanes]);
    stream.old_for_each(kernel, from.m * lanes, (from, to))
}

/// A thread to a row reads best. Rows that are few and wide get a wave each.
fn lanes(stream: &Stream, a: Ell) -> usize {
    if panel::parts(a.m, a.width) < 8 { 1 } else { stream.device.wave }
}
