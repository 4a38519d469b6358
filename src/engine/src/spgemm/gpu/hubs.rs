//! The rows with very many entries in A: see `kernels/spgemm/hubs.hip`.

use super::bins::Bins;
use super::expansion::Expansion;
use crate::primitives::gpu::counts_to_offsets;
use crate::runtime::gpu::{BLOCK, Stream};
use crate::spgemm::plan::{Census, Operands};
use crate::spgemm::tuning::affords_hubs;
use crate::{Array, Base, Buffer, Csr, ErrorKind, Result, Scalar, Type, Workspace};

/// C, whether its columns are to be stored, and alpha if its values are.
type Output<'a> = (Csr<'a>, bool, Option<Scalar<'a>>);

/// Returns their products, or nothing if that takes more memory than there is or than the matrices justify. The hubs are
/// then in the list of long rows. Blocks.
pub fn make(
    stream: &Stream,
    p: Operands,
    output: Output,
    plan: Bins,
    census: &Census,
) -> Result<Option<usize>> {
    match sort(stream, p, output, plan, census) {
        Err(error) if error.kind() != ErrorKind::OutOfMemory => return Err(error),
        Ok(Some(products)) => return Ok(Some(products)),
        _ => {}
    }
    let j = p.c.blocks.columns.ty();
    stream.for_each(p.c.blocks.m, kernel!(spgemm::hubs::decline[j](plan))).map(|()| None)
}

fn sort(
    stream: &Stream,
    p: Operands,
    (c, finds, alpha): Output,
    plan: Bins,
    census: &Census,
) -> Result<Option<usize>> {
    let (count, entries) = (census.hubs, census.hub_entries);
    let (i, j, t) = (c.offsets.ty(), c.columns.ty(), alpha.map_or(Type::F32, Scalar::ty));
    let keys = count.saturating_mul(c.n);
    if i32::try_from(entries).is_err() || i64::try_from(keys).is_err() {
        return Ok(None);
    }
    let lists = Buffer::temporary(stream, Type::I64, 2 * count + entries + 2)?;
    let (part, end) = (|range| lists.array().slice(range), lists.array().len());
    let [rows, starts, firsts, tickets] =
        [0..count, count..2 * count, 2 * count..end - 1, end - 1..end].map(part);
    let hubs = argument!(spgemm::hubs::Hubs { count, entries, rows, starts, firsts, tickets });
    stream.fill_bytes(tickets, 0)?;
    stream.for_each(c.m, kernel!(spgemm::hubs::list[i, j](a: p.a.blocks, plan, hubs)))?;
    stream.for_each(entries, kernel!(spgemm::hubs::measure[i, j](terms: p, hubs)))?;
    counts_to_offsets(stream, firsts, Base::Zero, None)?;
    let mut totals = [0i64; 2];
    stream.read_into(part(end - 2..end), &mut totals)?;
    let [len, listed] = totals.map(|total| total as usize);
    ensure!(
        listed == (count << 32) + entries,
        InvalidValue,
        "the rows of A have changed since the count"
    );

    let sums = alpha.is_some();
    let k = if i32::try_from(keys).is_ok() { Type::I32 } else { Type::I64 };
    let bytes = Workspace::measure(|workspace| carve(workspace, len, [k, i, t], sums));
    if len >= i32::MAX as usize || !affords_hubs(p, bytes + lists.array().bytes()) {
        return Ok(None);
    }
    let memory = Buffer::temporary(stream, Type::U8, bytes)?;
    let (expansion, ranks, products) = carve(&mut memory.workspace(), len, [k, i, t], sums);
    stream.for_each(
        len,
        kernel!(spgemm::hubs::expand[i, j, k](terms: p, hubs, records: expansion.records)),
    )?;
    let (records, given_alpha) =
        (expansion.sorted(stream, keys - 1)?, alpha.unwrap_or(Scalar::zero(t)));
    let launch = kernel!(spgemm::hubs::multiply[i, j, k, t](given_alpha, terms: p, records, heads: ranks, products));
    stream.for_each(len, launch)?;
    counts_to_offsets(stream, ranks, Base::Zero, None)?;
    if c.nnz() == 0 || !finds {
        stream
            .for_each(count * BLOCK, kernel!(spgemm::hubs::start_rows[i, j, t](hubs, ranks, c)))?;
    }
    if c.nnz() > 0 {
        stream.for_each(
            len,
            kernel!(spgemm::hubs::compress[i, j, k, t](hubs, records, ranks, products, c, finds)),
        )?;
    }
    Ok(Some(len))
}

/// The records, the ranks of their keys, and their products.
fn carve<'a>(
    workspace: &mut Workspace<'a>,
    len: usize,
    [key, position, value]: [Type; 3],
    sums: bool,
) -> (Expansion<'a>, Array<'a>, Option<Array<'a>>) {
    let expansion = Expansion::plan(workspace, len, [key, position], sums);
    (expansion, workspace.take(Type::I32, len + 1), sums.then(|| workspace.take(value, len)))
}
