//! Many products of the same patterns, from a list of where each term stands in its row of C.
//!
//! The sums go straight to C, in the order of the other methods. A place is only a hint: each is
//! checked against the column that C has there.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::columns::{Table, Terms, plus_product};
use crate::runtime::cpu::{Index, Rows, Slice, cache, parallel};
use crate::spgemm::plan::PlacedTerms;
use crate::{Base, Buffer, Csr, Result, Type, Value, primitives};

/// The rows that have one start in the list.
const STRIP: usize = 16;
/// The longest row of C that has places.
pub const LONGEST: usize = u16::MAX as usize;

/// The strips that start among these rows.
fn strips(rows: Range<usize>) -> Range<usize> {
    rows.start.div_ceil(STRIP)..rows.end.div_ceil(STRIP)
}

fn rows_of(strip: usize, m: usize) -> Range<usize> {
    strip * STRIP..m.min((strip + 1) * STRIP)
}

/// Whether [`sum`] has a loop for these A, B, D and C. It compares columns as they are stored.
pub fn takes([a, b, d, c]: [Csr; 4]) -> bool {
    let is_plain = |it: &Csr| it.nnz() > 0 && it.offsets.ty() == it.columns.ty();
    d.nnz() == 0 && b.base == c.base && [a, b, c].iter().all(is_plain)
}

/// A list without its places, unless it would take more than so many bytes.
pub fn reserve<J: Index>(terms: &Terms<J>, m: usize, most: usize) -> Result<Option<PlacedTerms>> {
    let starts = Buffer::on_host(Type::I64, m.div_ceil(STRIP) + 1)?;
    let counts = starts.array().indices(Base::Zero);
    // SAFETY: each item writes its own count.
    unsafe { parallel::disjoint() }.for_each(m.div_ceil(STRIP), 8 * STRIP, |strip| {
        let mut products = 0;
        rows_of(strip, m).for_each(|i| terms.for_parts(i, |row| products += row.len()));
        counts.set(strip, products)
    })?;
    primitives::cpu::counts_to_offsets(starts.array(), Base::Zero, None)?;
    let len = counts.get(m.div_ceil(STRIP));
    let places = (len <= most / size_of::<u16>()).then(|| cache::allocate(Type::U16, len));
    Ok(places.transpose()?.map(|places| PlacedTerms { places, starts }))
}

/// Stores the places of the strips that start among these rows.
pub fn list<J: Index>(
    terms: &Terms<J>,
    c: Rows<J>,
    table: &mut Table<J>,
    (rows, m): (Range<usize>, usize),
    list: &PlacedTerms,
) {
    let (starts, all) =
        (list.starts.array().indices(Base::Zero), list.places.array().typed::<u16>());
    for strip in strips(rows) {
        let (places, mut done) = (all.part(starts.range(strip)), 0);
        for i in rows_of(strip, m) {
            let in_c = table.places(c.row(i));
            terms.for_parts(i, |row| {
                for column in row.columns() {
                    places.set(done, in_c.find(column) as u16);
                    done += 1;
                }
            });
        }
    }
}

/// C = alpha A B. Says whether the list suits the patterns; if not, C's values are spoiled.
pub fn sum<J: Index, T: Value>(all: [Csr; 4], alpha: T, list: &PlacedTerms) -> bool {
    let ([a, b, _, c @ Csr { m, .. }], starts) = (all, list.starts.array().indices(Base::Zero));
    if !takes(all) || starts.len() != m.div_ceil(STRIP) + 1 {
        return false;
    }
    let ([a, b, c], all) = ([a, b, c].map(Matrix::<J, T>::of), list.places.array().typed());
    let suits = AtomicBool::new(true);
    // SAFETY: each strip writes its own rows of C.
    _ = unsafe { parallel::disjoint() }.for_rows(starts, 2, |strips| {
        let rows = strips.start * STRIP..m.min(strips.end * STRIP);
        let places = all.part(starts.get(strips.start)..starts.get(strips.end));
        if sum_rows([a, b, c], alpha, rows, places).is_none() {
            suits.store(false, Relaxed);
        }
    });
    suits.into_inner()
}

/// One whose offsets have the type of its columns.
#[derive(Clone, Copy)]
struct Matrix<'a, J, T> {
    offsets: Slice<'a, J>,
    columns: Slice<'a, J>,
    values: Slice<'a, T>,
    base: usize,
}

impl<'a, J: Index, T: Value> Matrix<'a, J, T> {
    fn of(a: Csr<'a>) -> Self {
        Self {
            offsets: a.offsets.typed().part(0..a.m + 1),
            columns: a.columns.typed(),
            values: a.values.typed(),
            base: a.base as usize,
        }
    }

    #[inline(always)]
    fn entries(&self, row: usize) -> Range<usize> {
        let [start, end] = self.offsets.load(row).map(|at| at.number().wrapping_sub(self.base));
        start..end
    }

    /// The columns as they are stored, and the values.
    #[inline(always)]
    fn row(&self, row: usize) -> (Slice<'a, J>, Slice<'a, T>) {
        let entries = self.entries(row);
        (self.columns.part(entries.clone()), self.values.part(0..self.columns.len()).part(entries))
    }
}

/// On its own, the loop keeps what it needs in registers.
#[inline(never)]
fn sum_rows<J: Index, T: Value>(
    [a, b, c]: [Matrix<J, T>; 3],
    alpha: T,
    rows: Range<usize>,
    places: Slice<u16>,
) -> Option<()> {
    fused!(T, {
        let (b, mut places) = (Matrix { values: b.values.part(0..b.columns.len()), ..b }, places);
        for i in rows.clone() {
            if i % STRIP == 0 {
                let last = rows.end.min(i + STRIP) - 1;
                c.values.part(c.entries(i).start..c.entries(last).end).fill(T::ZERO);
            }
            let ((in_a, xs), (in_c, sums)) = (a.row(i), c.row(i));
            for (k, x) in in_a.iter().zip(xs.iter()) {
                let (x, (in_b, ys)) = (alpha.times(x), b.row(k.number().wrapping_sub(a.base)));
                (in_b.len() <= places.len()).then_some(())?;
                for l in 0..in_b.len() {
                    let place = usize::from(places.get(l));
                    (place < in_c.len() && in_c.get(place) == in_b.get(l)).then_some(())?;
                    sums.set(place, plus_product(sums.get(place), x, ys.get(l)));
                }
                places = places.part(in_b.len()..places.len());
            }
        }
        Some(())
    })
}

#[cfg(test)]
mod tests {
    use super::super::{list_terms, matrices};
    use super::*;
    use crate::spgemm::plan::{Operands, TermList};
    use crate::{Array, BlockShape, Bsr, Order};

    #[test]
    fn a_list_serves_only_the_order_of_entries_that_it_was_made_for() {
        // The square of [1 2; 3 4].
        let (mut offsets, mut columns, mut of_c) = ([1, 3, 5], [2, 1, 1, 2], [1, 2, 1, 2]);
        let (mut values, mut sums) = ([2.0, 1.0, 3.0, 4.0], [f64::NAN; 4]);
        let (offsets, columns) = (Array::of(&mut offsets), Array::of(&mut columns));
        let a =
            Csr { m: 2, n: 2, offsets, columns, values: Array::of(&mut values), base: Base::One };
        let c = Csr { columns: Array::of(&mut of_c), values: Array::of(&mut sums), ..a };
        let bsr = |blocks| Bsr { blocks, shape: BlockShape::square(1, Order::RowMajor) };
        let p = Operands::new(Some([bsr(a); 2]), None, bsr(c)).unwrap();
        let Some(TermList::Places(list)) = list_terms(p).unwrap() else {
            panic!("there is no list")
        };

        assert!(sum::<i32, f64>(matrices(&p), 2.0, &list));
        assert_eq!(c.values.typed::<f64>().load(0), [14.0, 20.0, 30.0, 44.0]);
        columns.typed::<i32>().store(0, [1, 2]);
        assert!(!sum::<i32, f64>(matrices(&p), 2.0, &list));
    }
}
