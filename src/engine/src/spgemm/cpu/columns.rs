//! The columns of one row of C: which they are, and where each stands in the row.

#[cfg(target_arch = "x86_64")]
use crate::runtime::cpu::simd;
use crate::runtime::cpu::{Index, Row, Rows, Slice, checked, parallel};
use crate::spgemm::plan::changed_pattern;
use crate::{Array, Type, Value, Workspace};

/// Up to this length a row is sorted by comparing all pairs, which takes no branch.
pub const RANKED: usize = 96;
/// The columns that find their ranks together.
const LANES: usize = 16;

/// The patterns of A, B and D.
#[derive(Clone, Copy)]
pub struct Terms<'a, J> {
    pub a: Rows<'a, J>,
    pub b: Rows<'a, J>,
    pub d: Rows<'a, J>,
}

impl<'a, J: Index> Terms<'a, J> {
    /// The rows of B and D that make up row i of C.
    #[inline(always)]
    pub fn for_parts(&self, i: usize, mut visit: impl FnMut(Row<'a, J>)) {
        let (in_a, b) = (self.a.row(i), self.b);
        for column in in_a.columns() {
            visit(b.row(column));
        }
        if self.d.has_entries() {
            visit(self.d.row(i));
        }
    }

    /// Raises an error unless the columns of row i are among n.
    #[cold]
    pub fn check_columns(&self, i: usize, n: usize) {
        self.for_parts(i, |row| row.columns().for_each(|column| _ = checked(column, n)));
    }

    /// Whether row i is as long as the one before, because it has the same parts, or those parts
    /// moved right by a column. `shifted` says which rows of B are the one before them moved so.
    #[inline(always)]
    pub fn repeat(&self, i: usize, shifted: Slice<u8>) -> bool {
        let ((a, old_a), (d, old_d)) =
            ((self.a.row(i), self.a.row(i - 1)), (self.d.row(i), self.d.row(i - 1)));
        let is_shifted = |k| k < shifted.len() && shifted.get(k) > 0;
        a.follows(old_a, 0) && d.follows(old_d, 0)
            || a.follows(old_a, 1) && d.len() + old_d.len() == 0 && a.columns().all(is_shifted)
    }

    /// A guess at how far the columns of row i lie to the right of the leader's. There is none if
    /// the row has a part of D, or its row of A does not look like the leader's.
    #[inline(always)]
    pub fn shift(&self, leader: usize, i: usize) -> Option<usize> {
        let (old, new) = (self.a.row(leader), self.a.row(i));
        (new.len() == old.len() && new.len() > 0 && self.d.row(i).len() == 0).then_some(())?;
        let step = |k: usize| new.column(k).wrapping_sub(old.column(k));
        (step(0) == step(new.len() - 1)).then_some(())?;
        let (old, new) = (self.b.row(old.column(0)), self.b.row(new.column(0)));
        (old.len() > 0 && new.len() > 0).then(|| new.column(0).checked_sub(old.column(0)))?
    }
}

/// One thread's tables.
pub struct Table<'a, J> {
    n: usize,
    /// A mark for each column, or none if those would take too much memory. Rows are then sorted
    /// to be rid of duplicates, and searched.
    pub marks: Slice<'a, u32>,
    /// The marks below this are those of earlier rows.
    epoch: u32,
    pub list: Slice<'a, J>,
    /// A bit for each column, and then one for each word of those. They are clear between rows.
    bits: Slice<'a, i64>,
}

/// The sizes of a [`Table`].
#[derive(Clone, Copy)]
pub struct Sizes {
    pub n: usize,
    pub has_marks: bool,
    /// The most columns that are to be listed, if any are.
    pub longest: Option<usize>,
    /// The bytes of the caller's sums.
    pub sums: usize,
}

impl Sizes {
    /// The lengths of the marks, the list and the bits.
    fn lens(self) -> [usize; 3] {
        let Self { n, has_marks, longest, .. } = self;
        match (has_marks, longest) {
            (true, None) => [n, 0, 0],
            (true, Some(len)) => [n, len + LANES, n.div_ceil(64) + n.div_ceil(64 * 64)],
            // The slack sets how often duplicates must be thrown out.
            (false, len) => [0, len.map_or(0, |len| len + len / 2 + 1), 0],
        }
    }

    /// The marks, the list, the bits and the sums.
    fn carve<'a, J: Index>(self, memory: &mut Workspace<'a>) -> [Array<'a>; 4] {
        let [marks, list, bits] = self.lens();
        let wanted =
            [(Type::U32, marks), (J::TYPE, list), (Type::I64, bits), (Type::U8, self.sums)];
        wanted.map(|(ty, len)| memory.take(ty, len))
    }

    pub fn bytes<J: Index>(self) -> usize {
        Workspace::measure(|memory| self.carve::<J>(memory))
    }
}

impl<'a, J: Index> Table<'a, J> {
    /// A table in memory of [`Sizes::bytes`] that is its own, and the sums.
    pub fn new(sizes: Sizes, memory: Array<'a>) -> (Self, Array<'a>) {
        let [marks, list, bits, sums] = sizes.carve::<J>(&mut Workspace::new(memory));
        let (marks, list, bits) = (marks.typed(), list.typed(), bits.typed());
        marks.fill(0);
        bits.fill(0);
        sums.typed::<u8>().fill(0);
        if sizes.has_marks {
            list.fill(J::default());
        }
        (Self { n: sizes.n, marks, epoch: 1, list, bits }, sums)
    }

    /// The first of `count` marks that no column has.
    #[inline(always)]
    pub fn new_marks(&mut self, count: usize) -> u32 {
        if count >= (u32::MAX - self.epoch) as usize {
            self.marks.fill(0);
            self.epoch = 1;
        }
        self.epoch += count as u32;
        self.epoch - count as u32
    }

    /// The length of row i.
    #[inline(always)]
    pub fn count(&mut self, terms: &Terms<J>, i: usize) -> usize {
        if !self.has_marks() {
            return self.list_by_sorting(terms, i);
        }
        let (mark, marks, mut count) = (self.new_marks(1), self.marks, 0);
        terms.for_parts(
            i,
            #[inline(always)]
            |row| {
                for column in row.columns() {
                    count += usize::from(marks.get(checked(column, marks.len())) != mark);
                    marks.set(column, mark);
                }
            },
        );
        count
    }

    /// Stores the columns of row i, ascending.
    #[inline(never)]
    pub fn store(&mut self, terms: &Terms<J>, i: usize, to: Row<J>) {
        let len =
            if self.has_marks() { self.list(terms, i) } else { self.list_by_sorting(terms, i) };
        self.store_list(len, i, to)
    }

    #[inline(always)]
    pub fn has_marks(&self) -> bool {
        self.marks.len() > 0
    }

    /// Stores the first `len` of the list as row i, ascending.
    #[inline(never)]
    pub fn store_list(&mut self, len: usize, i: usize, to: Row<J>) {
        if len != to.len() {
            wrong_length(i)
        }
        let (list, mut ranks) = (self.list.part(0..len), [0; _]);
        if self.has_marks() && len <= RANKED {
            rank(self.list, len, &mut ranks);
            return list
                .iter()
                .zip(ranks)
                .for_each(|(column, k)| to.set_column(k as usize, column));
        }
        if self.has_marks() {
            vectorized!(self.sort(len));
        }
        list.iter().enumerate().for_each(|(k, column)| to.set_column(k, column));
    }

    /// Lists the columns of row i as they come, and returns their number.
    #[inline(always)]
    fn list(&mut self, terms: &Terms<J>, i: usize) -> usize {
        let (mark, marks, list, mut len) = (self.new_marks(1), self.marks, self.list, 0);
        terms.for_parts(
            i,
            #[inline(always)]
            |row| {
                for column in row.columns() {
                    if marks.get(checked(column, marks.len())) != mark {
                        if len == list.len() {
                            wrong_length(i)
                        }
                        marks.set(column, mark);
                        list.set(len, J::new(column));
                        len += 1;
                    }
                }
            },
        );
        len
    }

    /// The same, ascending, without marks.
    #[inline(never)]
    fn list_by_sorting(&mut self, terms: &Terms<J>, i: usize) -> usize {
        let (n, list, mut len) = (self.n, self.list, 0);
        terms.for_parts(i, |row| {
            for k in 0..row.len() {
                if len == list.len() {
                    len = self.sort_distinct(len);
                }
                if len == list.len() {
                    wrong_length(i)
                }
                list.set(len, J::new(checked(row.column(k), n)));
                len += 1;
            }
        });
        self.sort_distinct(len)
    }

    /// Sorts the first `len` of the list, moves one of each column to the front, and returns how many
    /// those are.
    #[inline(never)]
    fn sort_distinct(&mut self, len: usize) -> usize {
        if len == 0 {
            return 0;
        }
        // SAFETY: the list is aligned and the table's own, and these elements are set.
        let list = unsafe { std::slice::from_raw_parts_mut(self.list.part(0..len).address(), len) };
        list.sort_unstable();
        let mut len = 1;
        for k in 1..list.len() {
            list[len] = list[k];
            len += usize::from(list[k] != list[len - 1]);
        }
        len
    }

    /// Sorts the list, through the bits unless they would lie far apart.
    #[inline(always)]
    fn sort(&mut self, len: usize) {
        /// The bits of a word that are taken with no branch, whether it has them or not.
        const AT_ONCE: usize = 4;
        let (list, words) = (self.list, self.n.div_ceil(64));
        let (bits, summary) = (self.bits.part(0..words), self.bits.part(words..self.bits.len()));
        let (low, high) =
            list.part(0..len).iter().fold((list.get(0), list.get(0)), |(low, high), column| {
                (low.min(column), high.max(column))
            });
        let groups = low.number() >> 12..(high.number() >> 12) + 1;
        if groups.len() > 16 * len {
            self.sort_distinct(len);
            return;
        }
        // A row with more columns than words is quicker to look at each word.
        let is_dense = 64 * groups.len() <= 2 * len;
        for column in list.part(0..len).iter().map(Index::number) {
            bits.update(column >> 6, |word| word | 1 << (column % 64));
            if !is_dense {
                summary.update(column >> 12, |word| word | 1 << ((column >> 6) % 64));
            }
        }
        let mut len = 0;
        for group in groups {
            let mut filled = summary.get(group) as u64;
            summary.set(group, 0);
            if is_dense {
                let words = bits.part(64 * group..words.min(64 * group + 64)).iter();
                filled =
                    words.enumerate().fold(0, |all, (k, word)| all | u64::from(word != 0) << k);
            }
            while filled != 0 {
                let at = 64 * group + filled.trailing_zeros() as usize;
                let (mut word, mut k) = (bits.get(at) as u64, len);
                bits.set(at, 0);
                (len, filled) = (len + word.count_ones() as usize, filled & (filled - 1));
                while k < len {
                    let to = list.part(k..k + AT_ONCE);
                    for k in 0..AT_ONCE {
                        to.set(k, J::new(64 * at + word.trailing_zeros() as usize));
                        word &= word.wrapping_sub(1);
                    }
                    k += AT_ONCE;
                }
            }
        }
    }

    /// Prepares to find columns in this sorted row of C.
    #[inline(always)]
    pub fn places<'b>(&'b mut self, row: Row<'b, J>) -> Places<'b, J> {
        let (first, marks) =
            (if self.has_marks() { self.new_marks(row.len()) } else { 0 }, self.marks);
        if first > 0 {
            row.columns()
                .zip(first..)
                .for_each(|(column, mark)| marks.set(checked(column, marks.len()), mark));
        }
        Places { n: self.n, marks, first, row }
    }
}

#[derive(Clone, Copy)]
pub struct Places<'a, J> {
    n: usize,
    marks: Slice<'a, u32>,
    first: u32,
    row: Row<'a, J>,
}

impl<J: Index> Places<'_, J> {
    /// Adds x times a row of B or D to the sums at its places.
    #[inline(always)]
    pub fn add<T: Value>(&self, x: T, row: Row<J>, values: Slice<T>, sums: &mut [T]) {
        for (column, y) in row.entries(values) {
            let Some(sum) = sums.get_mut(self.find(column)) else { changed_pattern().raise() };
            *sum = plus_product(*sum, x, y);
        }
    }

    /// Where a column stands in the row. One that is not there is past its end.
    #[inline(always)]
    pub fn find(&self, column: usize) -> usize {
        match column < self.marks.len() {
            true => self.marks.get(column).wrapping_sub(self.first) as usize,
            false => Self::search(self.row, self.n, column),
        }
    }

    #[cold]
    fn search(row: Row<J>, n: usize, column: usize) -> usize {
        let column = checked(column, n);
        let k = parallel::partition_point(0..row.len(), |k| row.column(k) < column);
        if k < row.len() && row.column(k) == column { k } else { row.len() }
    }
}

/// A product is rounded on its own, so that opposite ones cancel exactly.
#[inline(always)]
pub fn plus_product<T: Value>(sum: T, x: T, y: T) -> T {
    sum + if const { T::TYPE.is_complex() } { Value::mul_add(x, y, T::ZERO) } else { x.times(y) }
}

/// Counts for each of the first `len` of a list how many are less. It has [`LANES`] of slack.
#[inline(always)]
pub fn rank<J: Index>(list: Slice<J>, len: usize, ranks: &mut [u32; RANKED]) {
    #[cfg(target_arch = "x86_64")]
    if J::TYPE == Type::I32 && simd::has_avx2() {
        // SAFETY: the processor has the feature, and the part has the slack.
        return unsafe { rank_by_avx2(list.part(0..len + LANES).address().cast(), len, ranks) };
    }
    let list = list.part(0..len);
    for (rank, column) in ranks.iter_mut().zip(list.iter()) {
        *rank = list.iter().map(|other| u32::from(other < column)).sum();
    }
}

/// Compilers make vectors of the wrong loop here.
///
/// # Safety
/// The list must be aligned, and have `len` elements and [`LANES`] of slack.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn rank_by_avx2(list: *mut i32, len: usize, ranks: &mut [u32; RANKED]) {
    use std::arch::x86_64::*;
    const STEP: usize = LANES / 2;
    // SAFETY: the caller's promise.
    unsafe {
        _mm256_storeu_si256(list.add(len).cast(), _mm256_set1_epi32(i32::MAX));
        for (chunk, to) in
            ranks.as_chunks_mut::<LANES>().0[..len.div_ceil(LANES)].iter_mut().enumerate()
        {
            let columns = list.add(LANES * chunk).cast::<[__m256i; 2]>().read_unaligned();
            let mut counts = [_mm256_setzero_si256(); 2];
            for step in 0..len.div_ceil(STEP) {
                for k in 0..STEP {
                    let other = _mm256_set1_epi32(*list.add(STEP * step + k));
                    for (count, columns) in counts.iter_mut().zip(columns) {
                        *count = _mm256_sub_epi32(*count, _mm256_cmpgt_epi32(columns, other));
                    }
                }
            }
            to.as_mut_ptr().cast::<[__m256i; 2]>().write_unaligned(counts);
        }
    }
}

#[cold]
pub fn wrong_length(i: usize) -> ! {
    error!(InvalidValue, "the offsets of C do not give row {i} the length that it needs").raise()
}
