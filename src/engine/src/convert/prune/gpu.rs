use super::{Bound, Marks};
use crate::runtime::gpu::{Argument, BLOCK, Stream, Words};
use crate::{Array, Base, Coo, Csr, Dense, Result, Scalar};

impl Argument for Marks<'_> {
    fn pack(&self, words: &mut Words) {
        (self.width, self.masks, self.ranks).pack(words);
    }
}

/// The lanes for a mask: several if its entries are neighbours in memory.
fn lanes(a: Dense) -> usize {
    if a.strides().1 == 1 { 8 } else { 1 }
}

pub fn mark(stream: &Stream, a: Dense, bound: Option<Bound>, marks: Marks) -> Result {
    let ty = a.values.ty();
    let Bound { threshold, floor, fused } =
        bound.unwrap_or(Bound { threshold: Scalar::zero(ty.real()), floor: 0.0, fused: true });
    let arguments = (a, bound.is_some(), threshold, floor, f64::from(!fused), marks);
    let kernel = old_kernel!(convert::prune::mark[ty, ty.real(), lanes(a)]);
    stream.old_for_each(kernel, marks.masks.len() * lanes(a), arguments)
}

/// Offsets from `base`, or lengths if there is none.
pub fn delimit(
    stream: &Stream,
    marks: Marks,
    pattern: Option<Csr>,
    to: Array,
    base: Option<Base>,
) -> Result {
    let (offsets, from_base) = pattern.map(|a| (a.offsets, a.base)).unzip();
    let from = (offsets, from_base.unwrap_or_default());
    let arguments = (marks, from, base.is_none(), to.len(), to, base.unwrap_or_default());
    let kernel = old_kernel!(convert::prune::delimit[offsets.unwrap_or(to).ty(), to.ty()]);
    stream.old_for_each(kernel, to.len(), arguments)
}

pub fn place(stream: &Stream, a: Dense, marks: Marks, pattern: Option<Csr>, c: Coo) -> Result {
    let (columns, base) = pattern.map(|a| (a.columns, a.base)).unzip();
    let (from, to) = (columns.unwrap_or(c.columns).ty(), c.columns.ty());
    let kernel = old_kernel!(convert::prune::place[from, to, c.values.ty(), lanes(a)]);
    let arguments = (a, marks, columns, base.unwrap_or_default(), c);
    stream.old_for_each(kernel, marks.masks.len() * lanes(a), arguments)
}

pub fn settle_digit(stream: &Stream, a: Dense, rank: usize, shift: usize, search: Array) -> Result {
    let blocks = Stream::reduction_blocks(a.m * a.n);
    stream.old_launch(
        old_kernel!(convert::prune::count_digits[a.values.ty()]),
        blocks,
        BLOCK,
        (a, shift, search),
    )?;
    stream.old_launch(
        old_kernel!(convert::prune::choose_digit[BLOCK]),
        1,
        BLOCK,
        (rank, shift, search),
    )
}
