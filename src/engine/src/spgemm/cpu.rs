//! Gustavson's row-by-row product. One walk over a row's products counts its columns, and in the
//! next step another finds them and sums their values. The threads' tables together are no larger
//! than the matrices.

mod columns;
mod dense;
mod reuse;

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use self::columns::{Places, Sizes, Table, Terms};
use self::dense::Accumulator;
use super::plan::{Census, Known, Operands, TermList, changed_pattern};
use crate::runtime::cpu::{Backoff, Index, Row, Rows, Slice, Spare, cache, checked, parallel};
use crate::{Array, Base, Bsr, Csr, Result, Scalar, Type, Value, Workspace, primitives};

/// The work in a row is hard to foresee, so a thread takes many small shares in turn.
const SHARES_PER_THREAD: usize = 16;
/// What aligning one thread's tables can take, however small the matrices.
const PADDING: usize = 1280;

pub fn count_products(a: Csr, b: Csr) -> Result<usize> {
    let (pattern, offsets, parts) =
        (a.pattern(), b.pattern().offsets, parallel::tasks_for(a.nnz()));
    let row_len = |k| offsets.range(checked(pattern.column(k), b.m)).len();
    let sum = |part| parallel::share(a.nnz(), parts, part).map(row_len).sum::<usize>();
    // SAFETY: the tasks only read.
    Ok(unsafe { parallel::disjoint() }.map(parts, sum).iter().sum())
}

/// Stores C's offsets in `counts`, and returns the entries.
pub fn count(p: Operands, counts: Array, _: Workspace) -> Result<(usize, Option<Census>)> {
    with_index!(p.c.blocks.columns.ty(), J => count_as::<J>(&p, counts))?;
    let (base, mut total) = (p.c.blocks.base, [0i64]);
    primitives::cpu::counts_to_offsets(counts, base, Some(Array::of(&mut total)))?;
    Ok((primitives::checked_total(total[0], counts, base)?, None))
}

/// There is no list if it would outweigh the matrices twice over.
pub fn list_terms(p: Operands) -> Result<Option<TermList>> {
    with_index!(p.c.blocks.columns.ty(), J => list_as::<J>(&Operands { c: trimmed(p.c), ..p }))
}

fn list_as<J: Index>(p: &Operands) -> Result<Option<TermList>> {
    let (c, terms) = (p.c.blocks, terms::<J>(p));
    let (in_c, budget) = (Rows::<J>::of(c), bytes(p.a) + bytes(p.b) + bytes(p.c) + PADDING);
    if !reuse::takes(matrices(p)) || largest(c.m, |i| in_c.row(i).len()) > reuse::LONGEST {
        return Ok(None);
    }
    let Some(list) = reuse::reserve(&terms, c.m, 2 * budget)? else { return Ok(None) };
    let (threads, sizes) =
        (threads_for(p, 1), Sizes { n: c.n, has_marks: true, longest: None, sums: 0 });
    let sizes = Sizes { has_marks: affords(sizes.bytes::<J>(), threads, budget, c.n), ..sizes };
    let threads = threads.min(budget / sizes.bytes::<J>().max(1));
    for_rows(c, threads, sizes, &|table, _, rows| {
        reuse::list(&terms, in_c, table, (rows, c.m), &list)
    })?;
    Ok(Some(TermList::Places(list)))
}

fn count_as<J: Index>(p: &Operands, counts: Array) -> Result {
    let ([a, b, d, c], counts) = (matrices(p), counts.indices(Base::Zero));
    let (terms, budget) = (terms::<J>(p), bytes(p.a) + bytes(p.b) + bytes(p.d) + PADDING);
    let threads = threads_for(p, 1);
    let mut sizes = Sizes { n: c.n, has_marks: true, longest: None, sums: 0 };
    if !affords(sizes.bytes::<J>(), threads, budget, c.n) {
        let products = largest(c.m, |i| {
            let mut products = 0usize;
            terms.for_parts(i, |row| products = products.saturating_add(row.len()));
            products
        });
        let longest = Some(products.min(c.n).min(b.nnz() + d.nnz()));
        sizes = Sizes { has_marks: false, longest, ..sizes };
    }
    let threads = threads.min(budget / sizes.bytes::<J>().max(1));
    let shifted = Spare::new(Type::U8, if a.nnz() >= b.m && b.nnz() > 2 * b.m { b.m } else { 0 })?;
    let shifted = shifted.array().typed::<u8>();
    // SAFETY: each item writes its own element.
    unsafe { parallel::disjoint() }.for_each(shifted.len(), 4, |k| {
        let row = terms.b.row(k);
        let is_inside = || (0..row.len()).all(|k| row.column(k) < c.n);
        shifted.set(k, u8::from(k > 0 && row.follows(terms.b.row(k - 1), 1) && is_inside()));
    })?;
    for_rows::<J>(if a.nnz() > 0 { a } else { d }, threads, sizes, &|table, _, rows| {
        let (terms, shifted, counts, mut count) = (terms, shifted, counts, 0);
        let mut backoff = Backoff::default();
        for i in rows.clone() {
            if i == rows.start || !backoff.attempt(|| terms.repeat(i, shifted)) {
                count = table.count(&terms, i);
            }
            counts.set(i, count);
        }
    })
}

/// Stores C's columns if asked, and its values if there are scalars.
pub fn fill(p: Operands, columns: bool, scalars: Option<[Scalar; 2]>, _: Workspace) -> Result {
    with_index!(p.c.blocks.columns.ty(), J => match scalars {
        Some(scalars) => with_sum!(p.c.blocks.values.ty(), T => {
            fill_as::<J, T>(&p, columns, Some(scalars.map(Scalar::get)))
        }),
        None if columns => fill_as::<J, f32>(&p, true, None),
        None => Ok(()),
    })
}

fn fill_as<J: Index, T: Value>(p: &Operands, columns: bool, scalars: Option<[T; 2]>) -> Result {
    let p = &Operands { c: trimmed(p.c), ..*p };
    let (c, size, terms) = (p.c.blocks, p.c.shape.height, terms::<J>(p));
    let in_c = Rows::<J>::of(c);
    if let (Known::Terms(TermList::Places(list)), Some([alpha, _]), false) =
        (p.known, scalars, columns)
        && size == 1
        && alpha != T::ZERO
        && reuse::sum::<J, T>(matrices(p), alpha, list)
    {
        return Ok(());
    }
    let longest = largest(c.m, |i| in_c.row(i).len());
    let budget = [p.a, p.b, p.d, p.c].map(bytes).iter().sum::<usize>() + PADDING;
    let threads = threads_for(p, scalars.map_or(1, |_| size.saturating_pow(3)));
    let fits = |sizes: Sizes| affords(sizes.bytes::<J>(), threads, budget, c.n);
    let reads_all = |[alpha, beta]: &[T; 2]| {
        *alpha != T::ZERO && (*beta != T::ZERO || p.d.blocks.nnz() == 0) && size == 1
    };
    let sums = c.n.saturating_mul(size_of::<T>());
    let mut sizes = Sizes { n: c.n, has_marks: true, longest: columns.then_some(longest), sums };
    let dense =
        scalars.filter(|scalars| reads_all(scalars) && c.n <= i32::MAX as usize && fits(sizes));
    if dense.is_none() {
        sizes.sums = scalars.map_or(0, |_| longest * size * size * size_of::<T>());
        sizes.has_marks = fits(sizes);
    }
    let threads = threads.min(budget / sizes.bytes::<J>().max(1));
    if columns {
        cache::populate(c.columns);
        scalars.inspect(|_| cache::populate(c.values));
    }
    for_rows(c, threads, sizes, &|table, sums, rows| {
        let sums = sums.cast(T::TYPE).typed::<T>();
        if let Some(scalars) = dense {
            let values = matrices(p).map(|matrix| matrix.values.typed());
            let sum = Accumulator { terms, c: in_c, scalars, values, sums };
            return if columns { sum.with_columns(table, rows) } else { sum.values(table, rows) };
        }
        if columns {
            rows.clone().for_each(|i| table.store(&terms, i, in_c.row(i)));
        }
        let Some(sum) = scalars.map(|scalars| Sum::new(p, terms, scalars)) else { return };
        for i in rows {
            let row = in_c.row(i);
            let sums = sums.part(0..row.len() * size * size);
            sums.fill(T::ZERO);
            let sums = match sums.len() {
                0 => &mut [],
                // SAFETY: they are aligned, set, and this thread's own. Only an empty part is null.
                len => unsafe { std::slice::from_raw_parts_mut(sums.address(), len) },
            };
            match size {
                1 => fused!(T, sum.entries(i, row, table.places(row), sums)),
                _ => vectorized!(sum.blocks(i, row, table.places(row), sums)),
            }
        }
    })
}

/// C with no more entries than its offsets give it. A legacy routine is not told how many it has,
/// and leaves its arrays unbounded.
fn trimmed(c: Bsr) -> Bsr {
    let Csr { m, columns, values, .. } = c.blocks;
    let nnz = c.blocks.pattern().offsets.get(m).min(columns.len());
    let values = values.first(values.len().min(nnz.saturating_mul(c.shape.area())));
    Bsr { blocks: Csr { columns: columns.first(nnz), values, ..c.blocks }, ..c }
}

fn matrices<'a>(p: &Operands<'a>) -> [Csr<'a>; 4] {
    [p.a, p.b, p.d, p.c].map(|matrix| matrix.blocks)
}

fn terms<'a, J: Index>(p: &Operands<'a>) -> Terms<'a, J> {
    let [a, b, d, _] = matrices(p).map(Rows::of);
    Terms { a, b, d }
}

/// A lower bound on a matrix's size, for a step that may not know its values' type. It leaves out
/// the offsets, which answer for a copy of C's in the caller's buffer.
fn bytes(a: Bsr) -> usize {
    let values = a.blocks.values.bytes().max(a.blocks.nnz().saturating_mul(size_of::<f32>()));
    if a.blocks.nnz() == 0 { 0 } else { a.blocks.columns.bytes() + values }
}

/// The threads that the work deserves, where one product has the given cost.
fn threads_for(p: &Operands, cost: usize) -> usize {
    let [a, b, d, c] = matrices(p);
    let products = a.nnz().saturating_mul(b.nnz().div_ceil(b.m.max(1)));
    let work = products.saturating_add(d.nnz() + c.nnz() + c.m).saturating_mul(cost);
    parallel::tasks_for(work).min(parallel::threads()).min(c.m)
}

/// Whether a mark for each of n columns is worth having. It is, even on a third of the threads.
fn affords(bytes: usize, threads: usize, budget: usize, n: usize) -> bool {
    n <= i32::MAX as usize && bytes.saturating_mul(threads.div_ceil(3)) <= budget
}

/// The largest of the m rows' sizes.
fn largest(m: usize, size: impl Fn(usize) -> usize) -> usize {
    let parts = parallel::tasks_for(m);
    let of_part = |part| parallel::share(m, parts, part).map(&size).max();
    // SAFETY: the tasks only read.
    unsafe { parallel::disjoint() }.map(parts, of_part).into_iter().flatten().max().unwrap_or(0)
}

/// Work on some rows, with a thread's table and sums.
type Body<'a, J> = &'a dyn Fn(&mut Table<J>, Array, Range<usize>);

/// Covers the rows, balanced by their entries in `guide`, with at least one thread.
fn for_rows<J: Index>(guide: Csr, threads: usize, sizes: Sizes, body: Body<J>) -> Result {
    let (threads, each) = (threads.max(1), sizes.bytes::<J>());
    let memory = Spare::new(Type::U8, each.saturating_mul(threads))?;
    let shares = if threads > 1 { threads * SHARES_PER_THREAD } else { 1 };
    let (offsets, next) = (guide.pattern().offsets, AtomicUsize::new(0));
    // SAFETY: every `body` in this file writes only its rows of C, and its own memory.
    unsafe { parallel::disjoint() }.run_in_place(threads, &|thread| {
        let mut own = None;
        while let share = next.fetch_add(1, Relaxed)
            && share < shares
        {
            let memory = memory.array().slice(thread * each..(thread + 1) * each);
            let (table, sums) = own.get_or_insert_with(|| Table::new(sizes, memory));
            body(table, *sums, parallel::share_of_rows(offsets, shares, share));
        }
    });
    Ok(())
}

/// Sums a row by its places, where it has blocks or a zero scalar, or is too wide for [`Accumulator`].
///
/// It does so apart from C, which may be D, and then stores it. A zero scalar's values are not read.
#[derive(Clone, Copy)]
struct Sum<'a, J, T> {
    p: &'a Operands<'a>,
    terms: Terms<'a, J>,
    alpha: T,
    beta: T,
    /// Those of A, B, D and C.
    values: [Slice<'a, T>; 4],
}

impl<'a, J: Index, T: Value> Sum<'a, J, T> {
    fn new(p: &'a Operands, terms: Terms<'a, J>, [alpha, beta]: [T; 2]) -> Self {
        Self { p, terms, alpha, beta, values: matrices(p).map(|matrix| matrix.values.typed()) }
    }

    /// The values of row i. The sums start at zero.
    #[inline(always)]
    fn entries(&self, i: usize, in_c: Row<J>, places: Places<J>, sums: &mut [T]) {
        let Self { terms: Terms { a, b, d }, alpha, beta, values, .. } = *self;
        if alpha != T::ZERO {
            for (k, x) in a.row(i).entries(values[0]) {
                places.add(alpha.times(x), b.row(k), values[1], sums);
            }
        }
        if beta != T::ZERO && d.row(i).len() > 0 {
            places.add(beta, d.row(i), values[2], sums);
        }
        let result = values[3].part(in_c.first..in_c.first + sums.len());
        sums.iter().enumerate().for_each(|(k, sum)| result.set(k, *sum));
    }

    /// The same for blocks, whose sums are row-major.
    #[inline(always)]
    fn blocks(&self, i: usize, in_c: Row<J>, places: Places<J>, sums: &mut [T]) {
        let (Terms { a, b, d }, [a_values, b_values, d_values, c_values]) =
            (self.terms, self.values);
        let (p, size, area) = (self.p, self.p.c.shape.height, self.p.c.shape.area());
        let block = |k: usize| k * area..(k + 1) * area;
        let sums_of = |column| match places.find(column) {
            k if k < in_c.len() => block(k),
            _ => changed_pattern().raise(),
        };
        let at = |matrix: &Bsr, k, part| matrix.shape.position(k, part / size, part % size);
        let (in_a, in_d) = (a.row(i), d.row(i));
        for k in (0..in_a.len()).filter(|_| self.alpha != T::ZERO) {
            let x = (a_values.part(block(in_a.first + k)), p.a.shape.strides());
            let in_b = b.row(in_a.column(k));
            for l in 0..in_b.len() {
                let range = sums_of(in_b.column(l));
                let y = (b_values.part(block(in_b.first + l)), p.b.shape.strides());
                add_block_product(size, self.alpha, x, y, &mut sums[range]);
            }
        }
        for k in (0..in_d.len()).filter(|_| self.beta != T::ZERO) {
            let range = sums_of(in_d.column(k));
            for (part, sum) in sums[range].iter_mut().enumerate() {
                *sum =
                    Value::mul_add(self.beta, d_values.get(at(&p.d, in_d.first + k, part)), *sum);
            }
        }
        for (k, block) in (in_c.first..).zip(sums.chunks_exact(area)) {
            block.iter().enumerate().for_each(|(part, sum)| c_values.set(at(&p.c, k, part), *sum));
        }
    }
}

/// A block's values, and the distances to its next row and its next column.
type Block<'a, T> = (Slice<'a, T>, (usize, usize));

/// sums += alpha x y, where `sums` is row-major.
#[inline(always)]
fn add_block_product<T: Value>(size: usize, alpha: T, x: Block<T>, y: Block<T>, sums: &mut [T]) {
    let entry = |(values, (down, across)): Block<T>, i, j| values.get(i * down + j * across);
    for (i, row) in sums.chunks_exact_mut(size).enumerate() {
        for (j, sum) in row.iter_mut().enumerate() {
            let mut dot = T::ZERO;
            for l in 0..size {
                dot = Value::mul_add(entry(x, i, l), entry(y, l, j), dot);
            }
            *sum = Value::mul_add(alpha, dot, *sum);
        }
    }
}
