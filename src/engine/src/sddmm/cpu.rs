//! The CPU's dot products. A column-major operand is first copied by rows, if they are used often.

use super::plan::Operands;
use crate::operands::cpu::{Entries, Matrix, copy_rows, for_numbers, for_parts};
use crate::operands::{Batched, DenseBatch};
use crate::runtime::cpu::lanes::Isa;
use crate::runtime::cpu::{Slice, Spare, cache, parallel};
use crate::{Dense, Order, Result, Value};

/// The partial sums of a dot product of contiguous rows.
const LANES: usize = 8;
/// A column-major operand is copied if its rows are used this often.
const USES: usize = 2;
/// How many entries ahead the rows of Y are prefetched.
const AHEAD: usize = 8;

pub fn sample(operands: &Operands) -> Result {
    with_sum!(operands.alpha.ty(), T => {
        let (mut for_x, mut for_y) = (None, None);
        let x = by_rows::<T>(operands.x, operands, &mut for_x);
        let y = by_rows::<T>(operands.y, operands, &mut for_y);
        sample_as::<T>(&Operands { x, y, ..*operands })
    })
}

/// The operand, or a row-major copy in `memory` if that pays and can be had.
fn by_rows<'a, T: Value>(
    operand: DenseBatch<'a>,
    Operands { c, .. }: &Operands,
    memory: &'a mut Option<Spare>,
) -> DenseBatch<'a> {
    let Dense { m, n, order, .. } = operand.first;
    if order == Order::ColumnMajor && n >= LANES && operand.count() == 1 && c.numbers() >= USES * m
    {
        *memory = Spare::new(T::TYPE, m * n).ok();
    }
    let Some(memory) = memory else { return operand };
    let copy = Dense { ld: n, order: Order::RowMajor, values: memory.array(), ..operand.first };
    copy_rows::<T>(operand.first, copy);
    Batched::single(copy)
}

fn sample_as<T: Value>(operands: &Operands) -> Result {
    let Operands { alpha, x, y, conjugate_x, conjugate_sum, beta, c } = *operands;
    let (positions, len) = (c.format.positions(), x.first.n);
    let contiguous = len >= LANES && [x.first.order, y.first.order] == [Order::RowMajor; 2];
    let (alpha, beta) = (alpha.get::<T>(), beta.get::<T>());
    let work = c.numbers().saturating_mul(len / 2 + 2);
    // SAFETY: each part writes its own entries of C.
    let tasks = unsafe { parallel::disjoint() };
    for_parts(tasks, c.batch.count, work, positions, &|member, parts, part| {
        let (x, y) = (Matrix::<T>::new(x.member(member)), Matrix::<T>::new(y.member(member)));
        let values = c.member(member).values().typed::<T>();
        let blocks = Entries::new(c.member(member), parallel::share(positions, parts, part));
        let prefetches = y.view.values.bytes() > cache::OWN;
        for_numbers(blocks, c.shape(), &|numbers| {
            vectorized!(|isa| {
                // Copies of their own stay in registers, where no write to C can reach them.
                let (x, y, values, len, alpha, beta) = (x, y, values, len, alpha, beta);
                for (n, &(k, i, j)) in numbers.iter().enumerate() {
                    let sum = if contiguous {
                        if let Some(&(.., j)) = numbers.get(n + AHEAD).filter(|_| prefetches) {
                            cache::prefetch_lines(y.line(j, 0, len).address(), len.min(64));
                        }
                        dot(isa, x.line(i, 0, len), conjugate_x, y.line(j, 0, len))
                    } else {
                        let mut sum = T::ZERO;
                        for t in 0..len {
                            sum = x.get(i, t).conjugate_if(conjugate_x).mul_add(y.get(j, t), sum);
                        }
                        sum
                    };
                    let sum =
                        if alpha == T::ZERO { T::ZERO } else { sum.conjugate_if(conjugate_sum) };
                    values.set(k, T::blend(alpha, sum, beta, || values.get(k)));
                }
            })
        })
    })
}

#[inline(always)]
fn dot<T: Value>(isa: Isa, x: Slice<T>, conjugate: bool, y: Slice<T>) -> T {
    let (mut sums, len) = ([T::ZERO; LANES], x.len());
    let mut add = {
        #[inline(always)]
        |mut x: [T; LANES], y: [T; LANES]| {
            if const { T::TYPE.is_complex() } && conjugate {
                x = x.map(T::conjugate);
            }
            isa.add_products(&mut sums, &x, &y)
        }
    };
    let mut t = 0;
    while t + LANES <= len {
        add(x.load(t), y.load(t));
        t += LANES;
    }
    if t < len {
        add(isa.load_padded(x.part(t..len)), isa.load_padded(y.part(t..len)));
    }
    let [a, b, c, d, e, f, g, h] = sums;
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}
