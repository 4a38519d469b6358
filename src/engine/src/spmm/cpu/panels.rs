//! An untransposed product, row by row, in panels of columns whose sums fill the registers.
//!
//! A panel of a row-major C is stored at once. Other results wait in a tile, which is then stored by
//! columns. An element's terms are always added in the order of A.

use std::array::from_fn;
use std::ops::Range;

use crate::operands::Format;
use crate::runtime::cpu::cache::{self, Streamer};
use crate::runtime::cpu::lanes::{Isa, Splat};
use crate::runtime::cpu::transpose::{Lines, transpose};
use crate::runtime::cpu::{Indices, Slice, checked};
use crate::spmm::plan::Operands;
use crate::{Array, BlockShape, C64, Dense, Order, Value};

/// The bytes of the widest panel: four registers of AVX-512, or sixteen of NEON.
pub const WIDEST: usize = 256;
/// The rows that go through all the panels while they are in the cache.
const TILE_ROWS: usize = 64;
/// The rows of a block that share their reads of B.
const STRIP: usize = 4;
/// How many entries ahead the rows of B are prefetched.
const AHEAD: usize = 16;
/// How many rows ahead the last row of B is, if those are no wider than a cache line.
const ROWS_AHEAD: usize = 32;
/// How many entries ahead A is prefetched.
const A_AHEAD: usize = 256;

/// Which rows of B are asked for ahead of their use.
#[derive(Clone, Copy, PartialEq)]
pub enum Prefetch {
    None,
    /// That of each row's last entry, which in a band is the one that earlier rows have not used.
    Last,
    All,
}

impl Prefetch {
    /// From how many of a sample of the entries lie far from those just before them.
    pub fn choose(Operands { a, b, .. }: &Operands) -> Self {
        const SAMPLES: usize = 64;
        const RECENT: usize = 48;
        const NEAR: usize = 256;
        let Format::Csr(a) = a.member(0) else { return Self::None };
        if b.first.values.bytes() <= cache::OWN || a.nnz() < 4 * SAMPLES * RECENT {
            return Self::None;
        }
        let columns = a.pattern().columns;
        let is_far = |sample: &usize| {
            let k = (a.nnz() - RECENT) / SAMPLES * sample + RECENT;
            (k - RECENT..k)
                .rev()
                .all(|earlier| columns.get(earlier).abs_diff(columns.get(k)) > NEAR)
        };
        if (0..SAMPLES).filter(is_far).count() > SAMPLES / 12 {
            Self::All
        } else if cache::is_streamed(b.first.values.bytes()) {
            Self::Last
        } else {
            Self::None
        }
    }
}

#[repr(align(64))]
struct Tile([C64; TILE_ROWS * WIDEST / size_of::<C64>()]);

impl Tile {
    fn new() -> Self {
        Self([C64::ZERO; _])
    }
}

#[derive(Clone, Copy)]
enum Rows<'a> {
    Offsets(Indices<'a>),
    Slots { m: usize, width: usize },
    Lines { width: usize },
}

/// One member of a batch. A matrix without blocks has blocks of 1 by 1.
#[derive(Clone, Copy)]
pub struct RowProduct<'a, T> {
    alpha: T,
    rows: Rows<'a>,
    columns: Indices<'a>,
    values: Slice<'a, T>,
    shape: BlockShape,
    /// a conj(b) is taken as conj(conj(a) b), so B is never conjugated.
    conjugate_a: bool,
    conjugate_sum: bool,
    /// It may have more columns than C.
    b: Dense<'a>,
    beta: T,
    c: Dense<'a>,
    prefetch: Prefetch,
}

/// Rows that become alpha times their sums, plus beta times themselves.
#[derive(Clone, Copy)]
struct Target<'a, T> {
    values: Slice<'a, T>,
    ld: usize,
    beta: T,
    streamer: Option<&'a Streamer>,
}

/// Some columns of B.
#[derive(Clone, Copy)]
struct Panel<T, const WIDTH: usize, const CONTIGUOUS: bool> {
    first: *const T,
    down: usize,
    across: usize,
}

impl<T, const WIDTH: usize, const CONTIGUOUS: bool> Panel<T, WIDTH, CONTIGUOUS> {
    /// # Safety
    /// B must have the row.
    #[inline(always)]
    unsafe fn read(&self, row: usize) -> [T; WIDTH] {
        // SAFETY: the caller's promise, and the panel reaches the last of its columns in the last row.
        unsafe {
            match CONTIGUOUS {
                true => self.first.add(row * self.down).cast::<[T; WIDTH]>().read_unaligned(),
                false => from_fn(
                    #[inline(always)]
                    |w| self.first.add(row * self.down + w * self.across).read_unaligned(),
                ),
            }
        }
    }
}

/// Computes some rows of the panel that starts at a column.
type Kernel<'a, T> = fn(RowProduct<'a, T>, Range<usize>, &Edges, usize, Target<T>);

/// The offsets of a tile of CSR, whose entries have been checked. Further ones only serve to prefetch.
struct Edges([usize; TILE_ROWS + 1 + ROWS_AHEAD]);

impl<'a, T: Value> RowProduct<'a, T> {
    pub fn new(operands: &Operands<'a>, member: usize, prefetch: Prefetch) -> Self {
        let a = operands.a.member(member);
        let (rows, columns) = match a {
            Format::Csr(a) => (Rows::Offsets(a.pattern().offsets), a.pattern().columns),
            Format::Ell(a) => (Rows::Slots { m: a.m, width: a.width }, a.columns.indices(a.base)),
            Format::EllRows(a) => (Rows::Lines { width: a.width }, a.columns.indices(a.base)),
            Format::Coo(_) => unreachable!("COO is scattered"),
        };
        Self {
            alpha: operands.alpha.get(),
            rows,
            columns,
            values: a.values().typed(),
            shape: operands.a.shape(),
            conjugate_a: operands.conjugate_a != operands.conjugate_b,
            conjugate_sum: operands.conjugate_b,
            b: operands.b.member(member),
            beta: operands.beta.get(),
            c: operands.c.member(member),
            prefetch,
        }
    }

    /// Computes these rows of blocks.
    pub fn run(self, rows: Range<usize>) {
        let (c, values, height) = (self.c, self.c.values.typed::<T>(), self.shape.height);
        let streams = c.order == Order::RowMajor
            && self.beta == T::ZERO
            && cache::is_streamed(c.values.bytes());
        let streamer = streams.then(Streamer::new).flatten();
        let (mut tile, end) = (None, c.m.min(rows.end * height));
        for first in (rows.start * height..end).step_by(TILE_ROWS) {
            let (rows, mut j) = (first..end.min(first + TILE_ROWS), 0);
            let edges = self.edges(rows.clone());
            while j < c.n {
                // The last panel may go back over columns that are done.
                let (width, kernel) = self.kernel(c.n - j);
                let (left, next) = (j.min(self.b.n - width), c.n.min(j + width));
                if c.order == Order::RowMajor && next - j == width {
                    let values = values.part(c.position(first, j)..values.len());
                    let streamer =
                        streamer.as_ref().filter(|_| width * size_of::<T>() >= cache::LINE);
                    kernel(
                        self,
                        rows.clone(),
                        &edges,
                        j,
                        Target { values, ld: c.ld, beta: self.beta, streamer },
                    );
                } else {
                    let tile = tile.get_or_insert_with(Tile::new);
                    let values = Array::of(&mut tile.0).cast(T::TYPE).typed();
                    kernel(
                        self,
                        rows.clone(),
                        &edges,
                        left,
                        Target { values, ld: width, beta: T::ZERO, streamer: None },
                    );
                    self.store(values.part(j - left..values.len()), width, rows.clone(), j..next);
                }
                j = next;
            }
        }
    }

    fn edges(&self, rows: Range<usize>) -> Edges {
        let mut edges = [0; _];
        if let Rows::Offsets(offsets) = self.rows
            && self.shape.area() == 1
        {
            vectorized!({
                offsets.part(rows.start..offsets.len()).copy_to(&mut edges);
                let own = edges[..=rows.len()].iter().copied();
                let (first, last) = own.fold((!0, 0), |(a, b), edge| (edge.min(a), edge.max(b)));
                self.values.part(first..last);
                self.columns.part(first..last);
            })
        }
        Edges(edges)
    }

    /// The width and the loop for the next of so many columns.
    fn kernel(&self, columns: usize) -> (usize, Kernel<'a, T>) {
        /// The first of these widths that is wanted, and of at least 16 bytes and at most so many.
        /// Three of the smallest registers would gain nothing.
        macro_rules! widest {
            ($loop:ident, $contiguous:literal, $bytes:expr, [$($width:literal),+]) => {$(
                if const { let bytes = $width * size_of::<T>(); bytes >= 16 && bytes <= $bytes && bytes != 48 }
                    && 2 * columns > $width && self.b.n >= $width
                {
                    return ($width, Self::$loop::<$width, $contiguous>);
                }
            )+};
        }
        let is_plain = matches!(self.rows, Rows::Offsets(_)) && self.shape.area() == 1;
        match (is_plain, self.b.order) {
            (true, Order::RowMajor) => {
                widest!(entries, true, WIDEST, [64, 48, 32, 24, 16, 12, 8, 4, 2]);
            }
            (true, Order::ColumnMajor) => {
                widest!(entries, false, 64, [8, 4]);
            }
            (false, Order::RowMajor) => {
                widest!(blocks, true, WIDEST / 2, [64, 32, 16, 8, 4, 2]);
            }
            (false, Order::ColumnMajor) => {}
        }
        (1, if is_plain { Self::entries::<1, false> } else { Self::blocks::<1, false> })
    }

    /// Moves rows of `ld` sums to a part of C.
    fn store(&self, sums: Slice<T>, ld: usize, rows: Range<usize>, columns: Range<usize>) {
        let (c, values, beta) = (self.c, self.c.values.typed::<T>(), self.beta);
        let (by_rows, corner) = (c.order == Order::RowMajor, c.position(rows.start, columns.start));
        if !by_rows && beta == T::ZERO {
            let to = Lines { elements: values.part(corner..values.len()), pitch: c.ld };
            return transpose(Lines { elements: sums, pitch: ld }, (rows.len(), columns.len()), to);
        }
        let ((lines, pitch), (len, step)) = match by_rows {
            true => ((rows.len(), ld), (columns.len(), 1)),
            false => ((columns.len(), 1), (rows.len(), ld)),
        };
        vectorized!(for line in 0..lines {
            let to = values.part(corner + line * c.ld..corner + line * c.ld + len);
            if !by_rows {
                cache::prefetch_all(to.address().wrapping_add(len), len);
            }
            for k in 0..len {
                let sum = sums.get(line * pitch + k * step);
                to.set(k, if beta == T::ZERO { sum } else { beta.mul_add(to.get(k), sum) });
            }
        })
    }

    /// `WIDTH` columns of B from column j on.
    #[inline(always)]
    fn panel<const WIDTH: usize, const CONTIGUOUS: bool>(
        &self,
        j: usize,
    ) -> Panel<T, WIDTH, CONTIGUOUS> {
        let (Dense { m, values, .. }, (down, across)) = (self.b, self.b.strides());
        let last =
            (m - 1).saturating_mul(down).saturating_add((j + WIDTH - 1).saturating_mul(across));
        let first = values.typed::<T>().part(j * across..last.saturating_add(1)).address();
        Panel { first, down, across }
    }

    #[inline(always)]
    fn finish<const WIDTH: usize>(&self, isa: Isa, mut sums: [T; WIDTH], to: Target<T>, i: usize) {
        if const { T::TYPE.is_complex() } {
            for sum in &mut sums {
                *sum = self.alpha.times(sum.conjugate_if(self.conjugate_sum));
            }
            if to.beta != T::ZERO {
                let old = to.values.load::<WIDTH>(i * to.ld);
                for w in 0..WIDTH {
                    sums[w] = to.beta.mul_add(old[w], sums[w]);
                }
            }
        } else {
            // Adding this zero changes nothing.
            let terms = std::mem::replace(&mut sums, [-T::ZERO; WIDTH]);
            isa.add_products(&mut sums, &terms, &Splat(self.alpha));
            if to.beta != T::ZERO {
                isa.add_products(&mut sums, &to.values.load(i * to.ld), &Splat(to.beta));
            }
        }
        match to.streamer {
            Some(streamer) => streamer.store(to.values, i * to.ld, sums),
            None => to.values.store(i * to.ld, sums),
        }
    }

    /// The [`Kernel`] of CSR. Rows are short, so all that can be is settled before the first.
    fn entries<const WIDTH: usize, const CONTIGUOUS: bool>(
        self,
        rows: Range<usize>,
        Edges(edges): &Edges,
        j: usize,
        to: Target<T>,
    ) {
        let len = self.columns.len().min(self.values.len());
        let is_plain = self.alpha == T::ONE && to.beta == T::ZERO && !self.conjugate_sum;
        let target = to.values.part(0..(rows.len() - 1) * to.ld + WIDTH).address();
        let direct = (is_plain && to.streamer.is_none()).then_some(target);
        vectorized!(wide: [T; WIDTH], |isa| {
            // Copies of their own stay in registers, where no write to C can reach them.
            let (this, to, direct) = (self, to, direct);
            let (panel, values) = (this.panel::<WIDTH, CONTIGUOUS>(j), this.values.address());
            let ask = {
                #[inline(always)]
                |k: usize| {
                    // SAFETY: there are so many.
                    let column = unsafe { this.columns.get_unchecked(k.min(len - 1)) };
                    cache::prefetch_lines(
                        panel.first.wrapping_add(column.wrapping_mul(panel.down)),
                        WIDTH,
                    );
                }
            };
            let add_term = {
                #[inline(always)]
                |sums: &mut [T; WIDTH], k: usize, column: usize| {
                    // SAFETY: the tile's entries are checked, and so is the column.
                    let (line, value) = unsafe { (panel.read(checked(column, this.b.m)), values.add(k).read_unaligned()) };
                    isa.add_products(sums, &line, &Splat(value.conjugate_if(this.conjugate_a)))
                }
            };
            let add = {
                #[inline(always)]
                // SAFETY: the tile's entries are checked.
                |sums: &mut [T; WIDTH], k: usize| add_term(sums, k, unsafe { this.columns.get_unchecked(k) })
            };
            // Narrow rows have no time for the tests of the loop below.
            if const { CONTIGUOUS && size_of::<[T; WIDTH]>() <= cache::LINE }
                && let (Some((columns, base)), Some(target)) = (this.columns.narrow(), direct)
                && this.prefetch == Prefetch::None
            {
                for i in 0..rows.len().min(TILE_ROWS) {
                    let mut sums = [T::ZERO; WIDTH];
                    cache::prefetch(values.wrapping_add(edges[i] + A_AHEAD));
                    // SAFETY: the tile's entries are checked, and the target reaches its last row's end.
                    unsafe {
                        for k in edges[i]..edges[i + 1] {
                            let column = columns.address().add(k).read_unaligned() as usize;
                            add_term(&mut sums, k, column.wrapping_sub(base));
                        }
                        target.add(i * to.ld).cast::<[T; WIDTH]>().write_unaligned(sums)
                    }
                }
                return;
            }
            for i in 0..rows.len().min(TILE_ROWS) {
                let (mut sums, entries) = ([T::ZERO; WIDTH], edges[i]..edges[i + 1]);
                if CONTIGUOUS && this.prefetch == Prefetch::Last {
                    let ahead = ROWS_AHEAD / size_of::<[T; WIDTH]>().div_ceil(cache::LINE);
                    ask(edges[i + ahead].wrapping_sub(1));
                    cache::prefetch(values.wrapping_add(entries.start + A_AHEAD));
                }
                // The usual cases have loops without tests.
                if this.prefetch != Prefetch::All && !this.columns.is_wide() {
                    for k in entries {
                        add(&mut sums, k);
                    }
                } else if CONTIGUOUS && !this.columns.is_wide() {
                    for k in entries {
                        ask(k + AHEAD);
                        add(&mut sums, k);
                    }
                } else {
                    for k in entries {
                        if CONTIGUOUS && this.prefetch == Prefetch::All {
                            ask(k + AHEAD);
                        }
                        add(&mut sums, k);
                    }
                }
                match direct {
                    // SAFETY: it reaches the end of the last row.
                    Some(first) => unsafe {
                        first.add(i * to.ld).cast::<[T; WIDTH]>().write_unaligned(sums)
                    },
                    None => this.finish(isa, sums, to, i),
                }
            }
        })
    }

    /// The [`Kernel`] of blocks, and of formats with padding.
    fn blocks<const WIDTH: usize, const CONTIGUOUS: bool>(
        self,
        rows: Range<usize>,
        _: &Edges,
        j: usize,
        to: Target<T>,
    ) {
        vectorized!(wide: [T; WIDTH], |isa| {
            let (this, to, mut first) = (self, to, rows.start);
            let (panel, BlockShape { height, .. }) =
                (this.panel::<WIDTH, CONTIGUOUS>(j), this.shape);
            while first < rows.end {
                let (row, i) = (first / height, first % height);
                let count = STRIP.min(height - i).min(rows.end - first);
                if count == 1 {
                    let [sums] = this.strip(isa, row, i..i + 1, panel);
                    this.finish(isa, sums, to, first - rows.start);
                } else {
                    let sums: [_; STRIP] = this.strip(isa, row, i..i + count, panel);
                    for (h, sums) in sums.into_iter().enumerate() {
                        if h < count {
                            this.finish(isa, sums, to, first + h - rows.start);
                        }
                    }
                }
                first += count;
            }
        })
    }

    /// The sums of some lines of a row of blocks. If they are fewer than `HEIGHT`, the last repeats.
    #[inline(always)]
    fn strip<const HEIGHT: usize, const WIDTH: usize, const CONTIGUOUS: bool>(
        &self,
        isa: Isa,
        row: usize,
        lines: Range<usize>,
        panel: Panel<T, WIDTH, CONTIGUOUS>,
    ) -> [[T; WIDTH]; HEIGHT] {
        let (BlockShape { height, width, .. }, inner) = (self.shape, self.b.m);
        let (mut origin, mut pitch, (mut down, mut across)) =
            (0, height * width, self.shape.strides());
        let (Range { start: mut k, end }, step) = match self.rows {
            Rows::Offsets(offsets) => (offsets.range(row), 1),
            Rows::Slots { m, width: slots } => (row..m * slots, m),
            Rows::Lines { width: slots } => {
                (origin, pitch, down, across) =
                    (row * (height - 1) * slots * width, width, slots * width, 1);
                (row * slots..(row + 1) * slots, 1)
            }
        };
        let starts: [_; HEIGHT] = from_fn(|h| origin + (lines.start + h).min(lines.end - 1) * down);
        let mut sums = [[T::ZERO; WIDTH]; HEIGHT];
        while k < end {
            let left = self.columns.get(k).saturating_mul(width);
            if left < inner || matches!(self.rows, Rows::Offsets(_)) {
                // The last blocks may overhang the matrix.
                let count = width.min(inner - checked(left, inner));
                let reach = starts[HEIGHT - 1] + (count - 1) * across + 1;
                let block = self.values.part(k.saturating_mul(pitch)..self.values.len());
                let block = block.part(0..reach).address();
                for t in 0..count {
                    // SAFETY: B has `inner` rows, and the block reaches its last line's last number.
                    unsafe {
                        let line = panel.read(left + t);
                        for h in 0..HEIGHT {
                            let value = block.add(starts[h] + t * across).read_unaligned();
                            let factor = Splat(value.conjugate_if(self.conjugate_a));
                            isa.add_products(&mut sums[h], &line, &factor);
                        }
                    }
                }
            }
            k += step;
        }
        sums
    }
}
