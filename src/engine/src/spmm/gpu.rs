pub mod custom;
mod passes;
mod rows;
mod scatter;
mod tiles;

pub use self::scatter::scatter;
use super::plan::{Extras, Operands, Reordering, SortedCopy, parts_bytes};
use crate::mixed::WIDE_SCALARS_BYTES;
use crate::operands::gpu::{parameters, spans};
use crate::operands::work_list::WorkList;
use crate::operands::{Batched, Format, Sparse};
use crate::runtime::gpu::{BLOCK, Stream};
use crate::{
    Base, Context, Coo, Csr, Result, Scalar, Storage, Type, Workspace, convert, matcopy, primitives,
};

/// C = alpha A B + beta C, for an untransposed A.
pub fn gather(stream: &Stream, operands: &Operands, extras: Extras) -> Result {
    if let Some(to) = extras.b {
        matcopy::gpu::copy_by_rows(stream, operands.b, to, to.distinct_members())?;
    }
    let by_rows = &by_rows(operands, extras);
    match operands.a.format {
        Format::Coo(a) => coo(stream, a, by_rows, extras),
        _ => tiles::multiply(stream, by_rows)
            .or_else(|| rows::multiply(stream, by_rows, extras, None))
            .unwrap_or_else(|| by_elements(stream, by_rows)),
    }
}

/// The list by which [`gather`] can deal out the rows. `extras` need have no memory.
pub fn list(ctx: &Context, operands: &Operands, extras: Extras) -> Result<Option<WorkList>> {
    rows::list(ctx, &by_rows(operands, extras), parts_bytes(operands))
}

/// The operands as the kernels take them.
fn by_rows<'a>(operands: &Operands<'a>, extras: Extras<'a>) -> Operands<'a> {
    let b = extras.b.unwrap_or(operands.b.thin_as_rows());
    Operands { b, c: operands.c.thin_as_rows(), ..*operands }
}

/// C = alpha A B + beta C for COO. A first kernel finds whether its rows are in order, and hands
/// alpha to the method that suits. The other gets zero.
fn coo(stream: &Stream, coo: Coo, operands: &Operands, extras: Extras) -> Result {
    let Operands { alpha, a, .. } = *operands;
    stream.with_tickets(|mut scratch, tickets| {
        scratch.take(Type::U8, WIDE_SCALARS_BYTES);
        let (alphas, counters) = (scratch.take(alpha.ty(), 2), scratch.take(Type::I32, 2));
        let (patterns, offsets) = (a.patterns(), extras.offsets.expect("COO's route has offsets"));
        let checkers = coo.nnz.div_ceil(4 * BLOCK).min(4 * stream.device.processors);
        let check = kernel!(spmm::coo::check_order[
            j: coo.rows.ty(), a: coo.values.ty(), t: alpha.ty()
        ](matrices: a, patterns, checkers, offsets, alpha, alphas, counters, ticket: tickets));
        stream.for_each(checkers * BLOCK + offsets.len(), check)?;

        let [sorted, unsorted] = [0, 1].map(|k| alphas.slice(k..k + 1));
        let (Coo { m, n, columns, values, base, .. }, mut rows) = (coo, a);
        rows.format =
            Format::Csr(Csr { m, n, offsets: offsets.first(m + 1), columns, values, base });
        rows.batch.offsets_stride = if patterns > 1 { m + 1 } else { 0 };
        let as_csr = &Operands { alpha: Scalar::Device(sorted), a: rows, ..*operands };
        let disorder = argument!(spmm::coo::Disorder { alpha: unsorted, counters, rows: coo.rows });
        match tiles::multiply(stream, as_csr) {
            Some(result) => result?,
            None => match rows::multiply(stream, as_csr, extras, Some(disorder)) {
                Some(result) => return result,
                None => by_elements(stream, as_csr)?,
            },
        }
        // Few blocks, so that a launch with a zero alpha is soon over.
        let most_threads = 8 * stream.device.processors * BLOCK;
        let unsorted = Operands { alpha: Scalar::Device(unsorted), ..*operands };
        scatter::add(stream, &unsorted, most_threads)
    })
}

/// One member of op(A) in CSR, where the entries of a row keep their stored order.
pub fn reorder<'a>(
    ctx: &Context,
    plan: Reordering<'a>,
    a: &Sparse,
    member: usize,
) -> Result<Sparse<'a>> {
    let stream = ctx.start_work()?.expect("only a GPU reorders");
    let copy = match (plan, a.member(member)) {
        (Reordering::Sort(copy), _) => sort(ctx, &stream, copy, a, member)?,
        (Reordering::Transpose { padded, t, memory }, Format::Csr(a)) => {
            let (offsets, columns) = (padded.offsets, padded.columns);
            let (i, j) = (offsets.ty(), columns.ty());
            let pad = kernel!(spmm::prepare::pad_pattern[i, j](a, offsets, columns));
            stream.for_each(a.nnz().max(a.m).div_ceil(4), pad)?;
            convert::transpose(ctx, Csr { values: a.values, ..padded }, t, Workspace::new(memory))?;
            Csr { m: a.n, n: a.m, offsets: t.offsets.first(a.n + 1), ..t }
        }
        (Reordering::Transpose { .. }, _) => unreachable!("only CSR is transposed"),
    };
    Sparse::new(Batched::single(Storage::Csr(copy)))
}

fn sort<'a>(
    ctx: &Context,
    stream: &Stream,
    SortedCopy { a: copy, columns, order, sorter }: SortedCopy<'a>,
    a: &Sparse,
    member: usize,
) -> Result<Csr<'a>> {
    let rows = copy.columns;
    let ((format, i, j, ty), (threads, spans)) = (parameters(a), spans(stream, a, 1));
    let list = kernel!(spmm::prepare::list_entries[format, i, j, a: ty](
        matrices: *a, member, transposed: a.transposed, m: copy.m, spans, rows, columns,
        positions: order
    ));
    stream.for_each(threads, list)?;
    sorter.sort(ctx, rows, order, copy.m)?;
    primitives::indices_to_offsets(ctx, rows, Base::Zero, copy.offsets, Base::Zero)?;
    primitives::gather(ctx, columns, order, Base::Zero, copy.columns)?;
    primitives::gather(ctx, a.member(member).values(), order, Base::Zero, copy.values)?;
    Ok(copy)
}

fn by_elements(stream: &Stream, operands: &Operands) -> Result {
    let Operands { alpha, a, conjugate_a, b, conjugate_b, beta, c, .. } = *operands;
    let ((format, i, j, a_type), members) = (parameters(&a), c.batch.count);
    let t = alpha.ty();
    let multiply = kernel!(spmm::elements::multiply[format, i, j, a: a_type, c: c.ty(), t](
        alpha, beta, matrices: a, shape: a, bs: b, cs: c, conjugate_a, conjugate_b, members
    ));
    stream.for_each((c.first.m * c.first.n).saturating_mul(members), multiply)
}
