use std::ops::Range;

use super::product::{AHEAD, Product, with_product};
use crate::core::number::Widen;
use crate::runtime::cpu::lanes::{Isa, Splat};
use crate::runtime::cpu::{Indices, Slice, cache, parallel};
use crate::spmv::plan::{COLUMN_SUMS, Operands, Selection};
use crate::{BlockShape, Bsr, C32, C64, Element, Order, Result, Type, Value};

/// The rows of a block that are summed together.
const STRIP: usize = 4;

/// y = alpha A x + beta y, in the chosen block rows.
pub fn bsr(a: Bsr, chosen: Selection, conjugate: bool, v: Operands) -> Result {
    let (blocks, area) = (a.blocks, a.shape.area());
    let offsets = blocks.pattern().offsets;
    // SAFETY: the chosen block rows are distinct, and each writes its own part of y.
    let tasks = unsafe { parallel::disjoint() };
    with_product!(blocks.values, conjugate, v, p => {
        let work = |ranks| p.block_rows(a, chosen, ranks);
        if chosen.mask.is_none() && offsets.len() == chosen.count() + 1 {
            tasks.for_rows(offsets, area, work)
        } else {
            let cost = area.saturating_mul(1 + blocks.nnz() / blocks.m.max(1));
            tasks.for_ranges(chosen.count(), cost, work)
        }
    })
}

impl<A: Widen<T>, X: Widen<T>, T: Value> Product<'_, A, X, T> {
    fn block_rows(self, a: Bsr, chosen: Selection, ranks: Range<usize>) {
        let (base, BlockShape { height, width, .. }) = (a.blocks.base, a.shape);
        let (begins, ends) = (a.blocks.offsets.indices(base), chosen.ends.indices(base));
        let mask = chosen.mask.map(|mask| mask.indices(base));
        let row_of = {
            #[inline(always)]
            move |rank| {
                let row = mask.map_or(rank, |mask| mask.get(rank));
                let (begin, end) = (begins.get(row), ends.get(row));
                // A zero alpha hides NaN.
                (row, begin..if self.alpha == T::ZERO { begin } else { end.max(begin) })
            }
        };
        if const { size_of::<A>() == size_of::<T>() } && height == width {
            match height {
                2 => return self.small_blocks::<2, 4>(a, ranks, row_of),
                3 => return self.small_blocks::<3, 9>(a, ranks, row_of),
                4 => return self.small_blocks::<4, 16>(a, ranks, row_of),
                5 => return self.small_blocks::<5, 25>(a, ranks, row_of),
                _ => {}
            }
            // Larger ones have too many sums for the registers.
            if const { matches!(T::TYPE, Type::F32 | Type::F64) } && height == 6 {
                return self.small_blocks::<6, 36>(a, ranks, row_of);
            }
            if const { matches!(T::TYPE, Type::F32) } && height == 8 {
                return self.small_blocks::<8, 64>(a, ranks, row_of);
            }
        }
        vectorized!(|isa| for rank in ranks {
            let (row, blocks) = row_of(rank);
            let store = |i: usize, sums| {
                if i < height {
                    self.store(row * height + i, self.total(sums));
                }
            };
            if a.shape.order == Order::RowMajor {
                for first in (0..height).step_by(STRIP) {
                    let sums = self.along_rows(isa, a, blocks.clone(), first);
                    (first..).zip(sums).for_each(|(i, sums)| store(i, sums));
                }
            } else {
                for first in (0..height).step_by(STRIP) {
                    let sums = self.down_columns(isa, a, blocks.clone(), first);
                    (0..STRIP).for_each(|i| store(first + i, sums.map(|column| column[i])));
                }
            }
        })
    }

    /// Square blocks with a sum in a register for each of their numbers, in the order of those.
    fn small_blocks<const SIDE: usize, const AREA: usize>(
        self,
        a: Bsr,
        ranks: Range<usize>,
        row_of: impl Fn(usize) -> (usize, Range<usize>),
    ) {
        vectorized!(|isa| {
            // Copies of their own stay in registers, where no write to y can reach them.
            let (p, columns, row_of) = (self, a.blocks.pattern().columns, row_of);
            for rank in ranks {
                let (row, blocks) = row_of(rank);
                let values = p.values.part(blocks.start * AREA..blocks.end.saturating_mul(AREA));
                let totals = match a.shape.order {
                    Order::RowMajor => {
                        p.totals::<SIDE, AREA, true>(isa, columns.part(blocks), values)
                    }
                    _ => p.totals::<SIDE, AREA, false>(isa, columns.part(blocks), values),
                };
                let y = p.y.part(row * SIDE..(row + 1) * SIDE);
                for (i, total) in totals.into_iter().enumerate() {
                    Self { y, ..p }.store(i, total);
                }
            }
        })
    }

    #[inline(always)]
    fn totals<const SIDE: usize, const AREA: usize, const BY_ROWS: bool>(
        &self,
        isa: Isa,
        columns: Indices,
        values: Slice<A>,
    ) -> [T; SIDE] {
        let place = |i: usize, j: usize| if BY_ROWS { i * SIDE + j } else { j * SIDE + i };
        let mut sums = [T::ZERO; AREA];
        for k in 0..columns.len() {
            let x = self.factors(self.x.load::<SIDE>(columns.get(k).saturating_mul(SIDE)));
            let ahead = values.address().wrapping_add(k * AREA).wrapping_byte_add(AHEAD);
            cache::prefetch_lines(ahead, AREA);
            let mut factors = [T::ZERO; AREA];
            for i in 0..SIDE {
                for j in 0..SIDE {
                    factors[place(i, j)] = x[j];
                }
            }
            isa.add_products(&mut sums, &widened(values.load(k * AREA)), &factors);
        }
        let mut totals = [T::ZERO; SIDE];
        for (i, total) in totals.iter_mut().enumerate() {
            // Adding this zero changes nothing, so it costs nothing.
            let mut row = [-T::ZERO; COLUMN_SUMS];
            for j in 0..SIDE {
                row[j] = sums[place(i, j)];
            }
            *total = self.total(row);
        }
        totals
    }

    /// The sums of a strip of row-major blocks, by row. Past the blocks' height the last row repeats.
    #[inline(always)]
    fn along_rows(
        self,
        isa: Isa,
        a: Bsr,
        blocks: Range<usize>,
        first: usize,
    ) -> [[T; COLUMN_SUMS]; STRIP] {
        let BlockShape { height, width, .. } = a.shape;
        let mut sums = [[T::ZERO; COLUMN_SUMS]; STRIP];
        for k in blocks {
            let (block, x) = self.block(a, k);
            for j in (0..width).step_by(COLUMN_SUMS) {
                let x = self.factors(isa.load_padded(x.part(j..width)));
                for (i, sums) in sums.iter_mut().enumerate() {
                    let start = (first + i).min(height - 1) * width;
                    let line = block.part(start..start + width).part(j..width);
                    cache::prefetch(line.address().wrapping_byte_add(AHEAD));
                    isa.add_products(sums, &widened(isa.load_padded(line)), &x);
                }
            }
        }
        sums
    }

    /// The same for column-major blocks, by column.
    #[inline(always)]
    fn down_columns(
        self,
        isa: Isa,
        a: Bsr,
        blocks: Range<usize>,
        first: usize,
    ) -> [[T; STRIP]; COLUMN_SUMS] {
        let BlockShape { height, width, .. } = a.shape;
        let (mut sums, count) = ([[T::ZERO; STRIP]; COLUMN_SUMS], STRIP.min(height - first));
        for k in blocks {
            let (block, x) = self.block(a, k);
            for left in (0..width).step_by(COLUMN_SUMS) {
                for (c, sums) in sums.iter_mut().enumerate() {
                    if left + c < width {
                        let start = (left + c) * height + first;
                        let (line, [x]) =
                            (block.part(start..start + count), self.factors([x.get(left + c)]));
                        cache::prefetch(line.address().wrapping_byte_add(AHEAD));
                        isa.add_products(sums, &widened(isa.load_padded(line)), &Splat(x));
                    }
                }
            }
        }
        sums
    }

    /// Block k, and the part of x that it multiplies.
    #[inline(always)]
    fn block(&self, a: Bsr, k: usize) -> (Slice<'_, A>, Slice<'_, X>) {
        let (area, width) = (a.shape.area(), a.shape.width);
        let start = a.blocks.pattern().column(k).saturating_mul(width);
        let x = self.x.part(start..start.saturating_add(width));
        (self.values.part(k * area..(k + 1) * area), x)
    }

    /// conj(a) x is taken as conj(a conj(x)), since x has fewer numbers.
    #[inline(always)]
    fn factors<const N: usize>(&self, x: [X; N]) -> [T; N] {
        let mut factors: [T; N] = widened(x);
        if const { T::TYPE.is_complex() } && self.conjugate {
            factors = factors.map(T::conjugate);
        }
        factors
    }

    #[inline(always)]
    fn total(&self, [a, b, c, d, e, f, g, h]: [T; COLUMN_SUMS]) -> T {
        (((a + b) + (c + d)) + ((e + f) + (g + h))).conjugate_if(self.conjugate)
    }
}

#[inline(always)]
fn widened<A: Widen<T>, T: Value, const N: usize>(numbers: [A; N]) -> [T; N] {
    let mut wide = [T::ZERO; N];
    for k in 0..N {
        wide[k] = numbers[k].widen();
    }
    wide
}
