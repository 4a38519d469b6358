//! The CPU's products. `panels` has the loops that go row by row.
//!
//! A column-major B is first copied by rows, a panel at a time, unless it is read too seldom to repay
//! that. COO that is sorted by row gets offsets. Other products add entry by entry.

mod panels;

use std::ops::Range;

use self::panels::{Prefetch, RowProduct, WIDEST};
use super::plan::{Extras, Operands};
use crate::operands::cpu::{Entries, Matrix, columns_of, copy_rows, for_parts};
use crate::operands::{Batched, Format, Sparse};
use crate::primitives::cpu::{ascends, indices_to_offsets};
use crate::runtime::cpu::lanes::{Isa, Splat};
use crate::runtime::cpu::scatter::{Bins, Shares};
use crate::runtime::cpu::{Slice, Spare, parallel};
use crate::{Csr, Dense, Order, Result, Scalar, Type, Value, mixed};

/// A column-major B is copied if its rows are used this often.
const USES: usize = 2;
/// The columns of a column-major matrix that are added to together.
const STRIDED_COLUMNS: usize = 8;
/// Those of a row-major one.
const LANES: usize = 16;

pub fn gather(operands: &Operands, _: Extras) -> Result {
    let Operands { a, beta, c, .. } = *operands;
    if let Format::Coo(_) = a.format {
        return as_csr(operands)
            .unwrap_or_else(|| mixed::cpu::scale(beta, c).and_then(|()| by_entries(operands)));
    }
    with_sum!(beta.ty(), T => by_copies::<T>(operands).unwrap_or_else(|| by_rows::<T>(operands)))
}

/// C = alpha op(A) op(B) + beta C, entry by entry.
pub fn scatter(operands: &Operands) -> Result {
    if !operands.beta.is_known_one() {
        mixed::cpu::scale(operands.beta, operands.c)?;
    }
    let sum = Operands { beta: Scalar::one(operands.alpha.ty()), ..*operands };
    as_csr(&sum).unwrap_or_else(|| by_entries(operands))
}

/// `None` unless A is COO that is sorted by row.
fn as_csr(operands: &Operands) -> Option<Result> {
    let (Format::Coo(a), 1) = (operands.a.format, operands.a.batch.count) else { return None };
    let (rows, columns) = (a.rows.first(a.nnz), a.columns.first(a.nnz));
    let row = |k| rows.indices(a.base).get(k);
    // SAFETY: the key only reads.
    let is_sorted = || ascends(unsafe { parallel::disjoint() }, a.nnz, |k| (row(k), k));
    (!operands.a.transposed && a.stride == 1 && row(a.nnz - 1) < a.m && is_sorted())
        .then_some(())?;
    let offsets = Spare::new(Type::I64, a.m + 1).ok()?;
    let csr =
        Csr { m: a.m, n: a.n, offsets: offsets.array(), columns, values: a.values, base: a.base };
    let product = Operands { a: Sparse { format: Format::Csr(csr), ..operands.a }, ..*operands };
    let found = indices_to_offsets(rows, a.base, csr.offsets, a.base);
    Some(found.and_then(|()| gather(&product, Extras::default())))
}

fn work(Operands { a, c, .. }: &Operands) -> usize {
    (a.format.values().len() + c.first.m).saturating_mul(c.first.n.div_ceil(4))
}

fn by_rows<T: Value>(operands: &Operands) -> Result {
    let (members, rows) = (operands.c.batch.count, operands.a.format.rows());
    let prefetch = Prefetch::choose(operands);
    // SAFETY: each part writes its own rows of C.
    let tasks = unsafe { parallel::disjoint() };
    for_parts(tasks, members, work(operands), rows, &|member, parts, part| {
        let rows = match operands.a.member(member) {
            Format::Csr(a) => parallel::share_of_rows(a.pattern().offsets, parts, part),
            _ => parallel::share(rows, parts, part),
        };
        RowProduct::<T>::new(operands, member, prefetch).run(rows)
    })
}

/// `None` unless B is column-major, and a copy pays and can be had.
fn by_copies<T: Value>(operands: &Operands) -> Option<Result> {
    let Operands { a, b, c, .. } = *operands;
    let (Dense { m: k, n, .. }, uses) = (b.first, a.format.values().len() / b.first.m);
    let is_batch_of_small = c.batch.count > 1 && parallel::tasks_for(work(operands)) == 1;
    (b.first.order == Order::ColumnMajor && n > 1 && !is_batch_of_small && uses >= USES)
        .then_some(())?;
    let widest = n.next_power_of_two().min(WIDEST / size_of::<T>());
    let memory = Spare::new(T::TYPE, k.checked_mul(widest)?).ok()?;
    let panel = |member, j: usize| {
        let [from, to] = [b, c].map(|all| columns_of(all.member(member), j..n.min(j + widest)));
        let ld = from.n.next_power_of_two();
        let copy = Dense { n: ld, ld, order: Order::RowMajor, values: memory.array(), ..from };
        copy_rows::<T>(from, copy);
        let a = Sparse { format: a.member(member), batch: crate::Batch::SINGLE, ..a };
        by_rows::<T>(&Operands { a, b: Batched::single(copy), c: Batched::single(to), ..*operands })
    };
    let member = |member| (0..n).step_by(widest).try_for_each(|j| panel(member, j));
    Some((0..c.batch.count).try_for_each(member))
}

fn by_entries(operands: &Operands) -> Result {
    let (members, n, work) = (operands.c.batch.count, operands.c.first.n, work(operands));
    let contiguous = [operands.b.first.order, operands.c.first.order] == [Order::RowMajor; 2];
    let step = if contiguous { n } else { STRIDED_COLUMNS };
    with_sum!(operands.alpha.ty(), T => {
        let add = |member| for j in (0..n).step_by(step) {
            add_entries::<T>(operands, member, j..n.min(j + step))
        };
        if parallel::tasks_for(work) > 1 {
            (0..members).for_each(add);
            return Ok(());
        }
        // SAFETY: each item writes its own member of C.
        unsafe { parallel::disjoint() }.for_each(members, work, add)
    })
}

/// Adds to some columns of C. A stray is a row of C, a row of B, and its factor.
fn add_entries<T: Value>(operands: &Operands, member: usize, columns: Range<usize>) {
    let Operands { alpha, a, conjugate_a, conjugate_b, .. } = *operands;
    let [b, c] = [operands.b, operands.c]
        .map(|all| Matrix::<T>::new(columns_of(all.member(member), columns.clone())));
    let (alpha, format) = (alpha.get::<T>(), a.member(member));
    let (values, positions) = (format.values().typed::<T>(), format.positions());
    let oriented = |(k, i, j)| if a.transposed { (k, j, i) } else { (k, i, j) };
    let target = |k| Entries::new(format, k..k + 1).next().map_or(0, |entry| oriented(entry).1);
    let sort = |entries, _, home: Range<usize>, bins: &mut Bins<_>| {
        vectorized!(wide: [T; LANES], |isa| for (k, target, source) in
            Entries::new(format, entries).map(oriented)
        {
            let term = (target, source, alpha.times(values.get(k).conjugate_if(conjugate_a)));
            if home.contains(&target) {
                add_row(isa, term, b, conjugate_b, c)
            } else {
                bins.push(target, term)
            }
        })
    };
    let add = |strays: &[_]| {
        vectorized!(wide: [T; LANES], |isa| for term in strays {
            add_row(isa, *term, b, conjugate_b, c)
        })
    };
    let shares = Shares::new(positions, columns.len().div_ceil(4), c.view.m, &target);
    // SAFETY: a task adds only to the rows of its home, or of its bin.
    shares.run(unsafe { parallel::disjoint() }, &sort, &add);
}

#[inline(always)]
fn add_row<T: Value>(
    isa: Isa,
    (target, source, factor): (usize, usize, T),
    b: Matrix<T>,
    conjugate: bool,
    c: Matrix<T>,
) {
    let (n, mut done) = (c.view.n, 0);
    if [b.view.order, c.view.order] == [Order::RowMajor; 2] && !conjugate {
        let lines = [b.line(source, 0, n), c.line(target, 0, n)];
        done = add_lanes::<T, LANES>(isa, factor, lines, done);
        done = add_lanes::<T, 4>(isa, factor, lines, done);
    }
    for j in done..n {
        c.set(
            target,
            j,
            b.get(source, j).conjugate_if(conjugate).mul_add(factor, c.get(target, j)),
        );
    }
}

/// to += factor from, `N` at a time from element k on. Returns how far it came.
#[inline(always)]
fn add_lanes<T: Value, const N: usize>(
    isa: Isa,
    factor: T,
    [from, to]: [Slice<T>; 2],
    mut k: usize,
) -> usize {
    while k + N <= to.len() {
        let mut sums = to.load::<N>(k);
        isa.add_products(&mut sums, &from.load(k), &Splat(factor));
        to.store(k, sums);
        k += N;
    }
    k
}
