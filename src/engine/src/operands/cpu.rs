//! Going through the operands of SpMM and SDDMM on the host.

use std::ops::Range;

use super::views::Format;
use crate::runtime::cpu::parallel::Disjoint;
use crate::runtime::cpu::transpose::{Lines, transpose};
use crate::runtime::cpu::{Slice, cache, checked, parallel};
use crate::{BlockShape, Dense, Element, Order, Result};

/// A dense matrix whose type is known.
#[derive(Clone, Copy)]
pub struct Matrix<'a, T> {
    pub view: Dense<'a>,
    values: Slice<'a, T>,
}

impl<'a, T: Element> Matrix<'a, T> {
    pub fn new(view: Dense<'a>) -> Self {
        Self { view, values: view.values.typed() }
    }

    #[inline(always)]
    pub fn get(&self, i: usize, j: usize) -> T {
        self.values.get(self.view.position(i, j))
    }

    #[inline(always)]
    pub fn set(&self, i: usize, j: usize, value: T) {
        self.values.set(self.view.position(i, j), value);
    }

    /// `len` elements of row i from column j, if the matrix is row-major.
    #[inline(always)]
    pub fn line(&self, i: usize, j: usize, len: usize) -> Slice<'a, T> {
        let start = i * self.view.ld + j;
        self.values.part(start..start + len)
    }
}

pub fn columns_of(a: Dense, columns: Range<usize>) -> Dense {
    let values = a.values.slice(a.position(0, columns.start)..a.values.len());
    Dense { n: columns.len(), values, ..a }
}

/// Copies between matrices of any order, and of few columns. Any further ones of `to` repeat the last.
pub fn copy_rows<'a, T: Element>(from: Dense<'a>, to: Dense<'a>) {
    const ROWS: usize = 64;
    // SAFETY: each item writes its own rows.
    _ = unsafe { parallel::disjoint() }.for_each(to.m.div_ceil(ROWS), ROWS * to.n, |tile| {
        let (first, count) = (tile * ROWS, ROWS.min(to.m - tile * ROWS));
        let column = |a: Dense, j: usize| {
            let (start, step) = (a.position(first, j), a.strides().0);
            let end = (count - 1).saturating_mul(step).saturating_add(start + 1);
            (a.values.typed::<T>().part(start..end).address(), step)
        };
        let lines = |a: Dense<'a>| Lines {
            elements: a.values.typed::<T>().part(a.position(first, 0)..a.values.len()),
            pitch: a.ld,
        };
        let done = if from.order == to.order { 0 } else { from.n.min(to.n) };
        let shape = if from.order == Order::RowMajor { (count, done) } else { (done, count) };
        transpose(lines(from), shape, lines(to));
        for j in done..to.n {
            let ((source, down), (target, step)) = (column(from, j.min(from.n - 1)), column(to, j));
            // The processor cannot follow so many columns at once.
            for (first, step) in [(source, down), (target, step)] {
                if step == 1 {
                    cache::prefetch_all(first.wrapping_add(ROWS), ROWS);
                }
            }
            for i in 0..count {
                // SAFETY: `column` has checked that both reach their last row.
                unsafe {
                    target.add(i * step).write_unaligned(source.add(i * down).read_unaligned())
                }
            }
        }
    });
}

/// A position, a row and a column.
pub type Entry = (usize, usize, usize);

/// The entries at some positions, without the padding.
pub struct Entries<'a> {
    format: Format<'a>,
    positions: Range<usize>,
    /// For CSR, the row of the last entry.
    row: usize,
}

impl<'a> Entries<'a> {
    pub fn new(format: Format<'a>, mut positions: Range<usize>) -> Self {
        let mut row = 0;
        if let Format::Csr(a) = format {
            let offsets = a.pattern().offsets;
            positions = positions.start.max(offsets.get(0))..positions.end.min(offsets.get(a.m));
            row = parallel::partition_point(0..a.m, |i| offsets.get(i + 1) <= positions.start);
        }
        Self { format, positions, row }
    }
}

impl Iterator for Entries<'_> {
    type Item = Entry;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let k = self.positions.next()?;
            match &self.format {
                Format::Csr(a) => {
                    while a.pattern().offsets.get(self.row + 1) <= k {
                        self.row += 1;
                    }
                    return Some((k, self.row, checked(a.pattern().column(k), a.n)));
                }
                Format::Coo(a) => {
                    let (i, j) = a.entry(k);
                    return Some((k, checked(i, a.m), checked(j, a.n)));
                }
                Format::EllRows(_) => unreachable!("only the row by row product takes this format"),
                Format::Ell(a) => {
                    let j = a.columns.indices(a.base).get(k);
                    if j < a.n {
                        return Some((k, k % a.m, j));
                    }
                }
            }
        }
    }
}

/// Visits each number in some blocks, a few at a time. So the formats'
/// loops are compiled once, and the visitor can look ahead.
pub fn for_numbers(blocks: Entries, shape: BlockShape, visit: &dyn Fn(&[Entry])) {
    let (mut numbers, mut len) = ([(0, 0, 0); 256], 0);
    let mut push = |number| {
        numbers[len] = number;
        len += 1;
        if len == numbers.len() {
            visit(&numbers[..std::mem::take(&mut len)]);
        }
    };
    let BlockShape { height, width, .. } = shape;
    match blocks.format {
        Format::Csr(a) if shape.area() == 1 => {
            let (pattern, Range { start: mut k, end }) = (a.pattern(), blocks.positions);
            for row in blocks.row.. {
                if k >= end {
                    break;
                }
                let last = pattern.offsets.get(row + 1).clamp(k, end);
                (k..last).for_each(|k| push((k, row, checked(pattern.column(k), a.n))));
                k = last;
            }
        }
        _ => blocks.for_each(|(k, row, column)| {
            for i in 0..height {
                for j in 0..width {
                    push((shape.position(k, i, j), row * height + i, column * width + j));
                }
            }
        }),
    }
    visit(&numbers[..len]);
}

/// Runs `task(member, parts, part)` over a batch. Each member takes `work`, and is cut into at most
/// `most_parts`.
pub fn for_parts(
    tasks: Disjoint,
    members: usize,
    work: usize,
    most_parts: usize,
    task: &dyn Fn(usize, usize, usize),
) -> Result {
    let parts = parallel::small_tasks_for(work).min(most_parts);
    if parts == 1 {
        return tasks.for_each(members, work, |member| task(member, 1, 0));
    }
    tasks.run_in_place(members * parts, &|k| task(k / parts, parts, k % parts));
    Ok(())
}
