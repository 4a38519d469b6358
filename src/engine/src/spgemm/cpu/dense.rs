//! Rows of C that are summed by column, in a dense accumulator. Its addresses follow from B's columns
//! alone, so the processor can work on many products at once.

use std::ops::Range;

use super::columns::{RANKED, Table, Terms, plus_product, rank, wrong_length};
use crate::Value;
use crate::runtime::cpu::{Backoff, Index, Row, Rows, Slice};
use crate::spgemm::plan::changed_pattern;

/// The operands of alpha A B + beta D, whose values are all read.
#[derive(Clone, Copy)]
pub struct Accumulator<'a, J, T> {
    pub terms: Terms<'a, J>,
    pub c: Rows<'a, J>,
    pub scalars: [T; 2],
    /// Those of A, B, D and C.
    pub values: [Slice<'a, T>; 4],
    /// One for each column. They are zero between rows.
    pub sums: Slice<'a, T>,
}

/// The lengths of the rows are foreseen after so many more have had that of the row before than not.
const EVEN: usize = 4;
/// The entries of followers that repay the failed guess at their end.
const LEAST_FOLLOWING: usize = 64;

impl<J: Index, T: Value> Accumulator<'_, J, T> {
    /// Folds the terms of row i, with their columns less `shift`, until a step fails.
    #[inline(always)]
    fn fold<S>(
        &self,
        (i, shift): (usize, usize),
        mut state: S,
        step: impl Fn(S, usize, T, T) -> Option<S>,
    ) -> Option<S> {
        let b = self.terms.b.with(self.values[1]);
        for (k, x) in self.terms.a.with(self.values[0]).entries(i, 0) {
            let x = self.scalars[0].times(x);
            for (column, y) in b.entries(k, shift) {
                state = step(state, column, x, y)?;
            }
        }
        if self.terms.d.has_entries() {
            self.fold_addend((i, shift), state, step)
        } else {
            Some(state)
        }
    }

    /// Apart, it leaves the registers to the products.
    #[inline(never)]
    fn fold_addend<S>(
        &self,
        (i, shift): (usize, usize),
        state: S,
        step: impl Fn(S, usize, T, T) -> Option<S>,
    ) -> Option<S> {
        fused!(T, {
            let mut state = state;
            for (column, y) in self.terms.d.with(self.values[2]).entries(i, shift) {
                state = step(state, column, self.scalars[1], y)?;
            }
            Some(state)
        })
    }

    /// Stores the columns and the values of some rows.
    pub fn with_columns(&self, table: &mut Table<J>, mut rows: Range<usize>) {
        let (mut backoff, mut evenness, mut ranks) = (Backoff::default(), 0, [0; _]);
        while !rows.is_empty() {
            let (first, end) = (rows.start, rows.end.min(rows.start + 1 + backoff.take_pause()));
            // Where the rows are alike, so is the order in which their columns first come.
            let last = match evenness >= EVEN {
                true => self.unrelated::<true>(table, first..end, &mut ranks),
                false => self.unrelated::<false>(table, first..end, &mut ranks),
            };
            let is_even = end < rows.end && self.c.row(end).len() == self.c.row(end - 1).len();
            evenness =
                if is_even { (evenness + 1).min(2 * EVEN) } else { evenness.saturating_sub(1) };
            rows.start =
                if is_even { self.followers(end..rows.end, last, table.marks) } else { end };
            let made = || self.c.row(end - 1).len() * (rows.start - end);
            backoff.attempt(|| rows.start > end && made() >= LEAST_FOLLOWING);
        }
    }

    /// Makes rows of any kind, and returns the mark of the last. A column's first term is told from
    /// the others with or without a branch.
    #[inline(never)]
    fn unrelated<const BRANCHES: bool>(
        &self,
        table: &mut Table<J>,
        rows: Range<usize>,
        ranks: &mut [u32; RANKED],
    ) -> u32 {
        let first_mark = table.new_marks(rows.len());
        let (marks, sums, list) = (table.marks, self.sums.part(0..table.marks.len()), table.list);
        fused!(
            T,
            for (i, mark) in rows.clone().zip(first_mark..) {
                let step = {
                    #[inline(always)]
                    move |len: usize, column: usize, x, y| {
                        let is_new = marks.get(column) != mark;
                        sums.set(column, plus_product(sums.get(column), x, y));
                        if BRANCHES && !is_new {
                            return Some(len);
                        }
                        (len < list.len()).then_some(())?;
                        marks.set(column, mark);
                        list.set(len, J::new(column));
                        Some(len + usize::from(is_new))
                    }
                };
                let (len, row) = (self.fold((i, 0), 0, step), self.c.row(i));
                if len != Some(row.len()) {
                    wrong_length(i)
                }
                if row.len() > RANKED {
                    table.store_list(row.len(), i, row);
                    self.store(row, row);
                    continue;
                }
                rank(list, row.len(), ranks);
                let values = self.values[3].part(row.first..row.first + row.len());
                for (column, rank) in list.part(0..row.len()).iter().zip(&*ranks) {
                    row.set_column(*rank as usize, column);
                    values.set(*rank as usize, sums.get(column.number()));
                    sums.set(column.number(), T::ZERO);
                }
            }
        );
        first_mark + (rows.len() - 1) as u32
    }

    /// Stores the values of some rows, given their columns.
    #[inline(never)]
    pub fn values(&self, table: &mut Table<J>, rows: Range<usize>) {
        fused!(
            T,
            for i in rows {
                let (row, mark, marks) = (self.c.row(i), table.new_marks(1), table.marks);
                row.columns().for_each(|column| marks.set(column, mark));
                if self.add_marked((i, 0), mark, marks).is_none() {
                    self.terms.check_columns(i, marks.len());
                    changed_pattern().raise()
                }
                self.store(row, row);
            }
        )
    }

    /// Adds the terms of a row to the sums some columns to their left, while those have the mark.
    #[inline(always)]
    fn add_marked(&self, row: (usize, usize), mark: u32, marks: Slice<u32>) -> Option<()> {
        let sums = self.sums.part(0..marks.len());
        self.fold(
            row,
            (),
            #[inline(always)]
            move |(), column, x, y| {
                (column < marks.len() && marks.get(column) == mark).then_some(())?;
                sums.set(column, plus_product(sums.get(column), x, y));
                Some(())
            },
        )
    }

    /// Makes the first of these rows, for as long as they have the marked columns of the row before
    /// them plus a constant, as most do on a mesh. Returns the first that it leaves undone.
    ///
    /// A guess at the constant is proved if the row is as long, and every product finds a mark.
    #[inline(never)]
    fn followers(&self, rows: Range<usize>, mark: u32, marks: Slice<u32>) -> usize {
        let (leader, known) = (rows.start - 1, self.c.row(rows.start - 1));
        let to_edge = known.len().checked_sub(1).map_or(0, |last| marks.len() - known.column(last));
        for i in rows.clone() {
            let row = self.c.row(i);
            let shift = if row.len() == known.len() { self.terms.shift(leader, i) } else { None };
            let Some(shift) = shift.filter(|shift| *shift < to_edge) else { return i };
            if !self.follows((i, shift), mark, marks) {
                known.columns().for_each(|column| self.sums.set(column, T::ZERO));
                return i;
            }
            row.copy_columns(known, shift);
            self.store(known, row);
        }
        rows.end
    }

    /// On its own, the loop keeps what it needs in registers.
    #[inline(never)]
    fn follows(&self, row: (usize, usize), mark: u32, marks: Slice<u32>) -> bool {
        fused!(T, self.add_marked(row, mark, marks).is_some())
    }

    /// Moves the sums of one row's columns to a row that is as long.
    #[inline(always)]
    fn store(&self, marked: Row<J>, to: Row<J>) {
        let (sums, values) = (self.sums, self.values[3].part(to.first..to.first + marked.len()));
        for (k, column) in marked.columns().enumerate() {
            values.set(k, sums.get(column));
            sums.set(column, T::ZERO);
        }
    }
}
