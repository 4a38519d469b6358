use crate::kernels::sell;
use crate::runtime::gpu::Stream;
use crate::{Array, Result, SlicedEll};

conversions! {
    |a: SlicedEll<'_>| -> sell::SlicedEll {
        let SlicedEll { m, n, height, offsets, columns, values, base, .. } = a;
        argument!(sell::SlicedEll { m, n, height, base, offsets, columns, values })
    }
}

pub fn count_entries(stream: &Stream, a: SlicedEll, counts: Array) -> Result {
    let (i, j) = (a.offsets.ty(), a.columns.ty());
    stream.for_each(a.m, kernel!(sell::count_entries[i, j](a, counts)))
}

pub fn list_entries(stream: &Stream, a: SlicedEll, offsets: Array, slots: Array) -> Result {
    let (i, j) = (a.offsets.ty(), a.columns.ty());
    stream.for_each(a.m, kernel!(sell::list_entries[i, j](a, offsets, slots)))
}
