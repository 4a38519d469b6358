use std::ops::RangeInclusive;

use crate::geam::result::{check_pattern, shares_pattern};
use crate::kernels::spgemm::bins::{BINS, LISTED};
use crate::{Array, Base, Bsr, Buffer, Csr, Error, Result, Storage};

/// What an earlier step found out about the same patterns.
#[derive(Clone, Copy)]
pub enum Known<'a> {
    Nothing,
    /// The workspace is as the count left it.
    Bins(Census),
    Terms(&'a TermList),
}

/// The kinds of row on a GPU.
#[derive(Clone, Copy, Default)]
pub struct Census {
    pub(super) has_rows: [bool; BINS],
    /// Those that the count has yet to try in a table. Any of them may stay, or become a long row.
    pub(super) has_unsettled: [bool; BINS],
    /// The multiplications in A B.
    pub products: usize,
    /// If not 0, no row of B is longer, and the bins give each entry of A that many products.
    pub(super) width: usize,
    pub(super) hubs: usize,
    pub(super) hub_chunks: usize,
    /// Known after the count.
    pub(super) hub_products: Option<usize>,
}

impl Census {
    /// After the hubs have joined the long rows.
    pub(super) fn without_hubs(mut self) -> Self {
        (self.hubs, self.has_rows[LISTED]) = (0, true);
        self
    }

    /// Calls `launch(lowest, highest)` for each of these bins that has rows, or for all `at_once`.
    pub(super) fn for_launches(
        &self,
        bins: RangeInclusive<usize>,
        at_once: bool,
        launch: impl Fn(usize, usize) -> Result,
    ) -> Result {
        let (lowest, mut filled) = (*bins.start(), bins.rev().filter(|bin| self.has_rows[*bin]));
        if at_once {
            return filled.next().map_or(Ok(()), |bin| launch(lowest, bin));
        }
        filled.try_for_each(|bin| launch(bin, bin))
    }
}

/// What spares products of the same patterns the search for each term's place.
#[derive(Debug)]
pub enum TermList {
    Tiles(TiledTerms),
    Places(PlacedTerms),
}

/// On the CPU: where each product of A B stands in its row of C, in 16 bits.
#[derive(Debug)]
pub struct PlacedTerms {
    pub(super) places: Buffer,
    /// The first of each strip of rows, and the end.
    pub(super) starts: Buffer,
}

/// The factors of every term of C, on a GPU.
#[derive(Debug)]
pub struct TiledTerms {
    pub(super) memory: Buffer,
    pub(super) tiles: usize,
    /// Whether the terms of any entry lie in several tiles.
    pub(super) has_cut_entries: bool,
    /// See [`Operands::sizes`].
    pub(super) entries: [usize; 4],
    /// Those of A, B and D, and a hash of their indices as they are stored.
    pub(super) bases: [Base; 3],
    pub(super) fingerprint: i64,
}

impl TiledTerms {
    pub(super) fn has_addend(&self) -> bool {
        self.entries[3] > 0
    }

    /// Whether every position lies within these operands. A list without D also serves a D that is C.
    pub(super) fn fits(&self, p: Operands) -> bool {
        let ([a, b, c, _], d) = (p.sizes(), p.d.blocks);
        let adds_itself =
            shares_pattern(d, p.c.blocks) && d.values.address() == p.c.blocks.values.address();
        p.c.shape.area() == 1
            && self.bases == p.bases()
            && (self.entries == p.sizes() || adds_itself && self.entries == [a, b, c, 0])
    }
}

/// Matrices whose shapes fit together. A term that is absent or empty has no entries in any factor.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    pub(crate) a: Bsr<'a>,
    pub(crate) b: Bsr<'a>,
    pub(crate) d: Bsr<'a>,
    pub(crate) c: Bsr<'a>,
    /// See [`Self::using_rows`].
    pub(crate) used_rows: usize,
    /// See [`Self::holding`].
    pub(crate) known_entries: usize,
    pub(crate) known: Known<'a>,
    /// See [`Self::copying_offsets_to`].
    pub(crate) offsets_copy: Option<Array<'a>>,
}

impl<'a> Operands<'a> {
    /// Steps that do not compute values need none, and [`count`] needs only the offsets of C.
    pub fn new(product: Option<[Bsr<'a>; 2]>, addend: Option<Bsr<'a>>, c: Bsr<'a>) -> Result<Self> {
        let (Csr { m, n, columns, .. }, size) = (c.blocks, c.shape.height);
        let check = |name: &str, a: Bsr, shape| {
            let fits = size > 0 && (a.shape.height, a.shape.width) == (size, size);
            ensure!(fits, InvalidSize, "the blocks of {name} are empty, or not {size} by {size}");
            check_pattern(name, a.blocks, shape, c.blocks)
        };
        check("C", c, (m, n))?;
        if let Some([a, b]) = product {
            check("A", a, (m, a.blocks.n))?;
            check("B", b, (a.blocks.n, n))?;
        }
        addend.map_or(Ok(()), |d| check("D", d, (m, n)))?;

        let none = Bsr { blocks: Csr { columns: columns.first(0), ..c.blocks }, ..c };
        let product = product.filter(|factors| factors.iter().all(|a| a.blocks.nnz() > 0));
        let [a, b] = product.unwrap_or([none; 2]);
        Ok(Self {
            a,
            b,
            d: addend.unwrap_or(none),
            c,
            used_rows: m,
            known_entries: c.blocks.nnz(),
            known: Known::Nothing,
            offsets_copy: None,
        })
    }

    /// Promises that at most so many rows have entries in A, D or C, for a smaller workspace.
    pub fn using_rows(self, rows: usize) -> Self {
        Self { used_rows: rows.min(self.c.blocks.m), ..self }
    }

    /// For a routine that is not told C's entries: only so many are taken to overlap an operand.
    pub fn holding(self, entries: usize) -> Self {
        Self { known_entries: entries.min(self.c.blocks.nnz()), ..self }
    }

    /// Promises that the patterns are those that this is known of. If they are not, the step
    /// does not wait to say so, and gives NaN.
    pub fn knowing(self, known: Known<'a>) -> Self {
        Self { known, ..self }
    }

    /// Has [`update`] end by copying C's offsets there, unless that is empty. It may be a factor's.
    pub fn copying_offsets_to(self, to: Array<'a>) -> Self {
        Self { offsets_copy: (!to.is_empty()).then_some(to), ..self }
    }

    /// Those of the offsets and the columns of A, B, C and D. An absent D has C's.
    pub fn pattern_addresses(&self) -> [[usize; 2]; 4] {
        let addresses = |a: Bsr| [a.blocks.offsets, a.blocks.columns].map(|x| x.address().addr());
        [self.a, self.b, self.c, self.d].map(addresses)
    }

    /// The entries of A, B, C and D.
    pub(super) fn sizes(&self) -> [usize; 4] {
        [self.a, self.b, self.c, self.d].map(|a| a.blocks.nnz())
    }

    /// Those of A, B and D. An absent D has C's.
    pub(super) fn bases(&self) -> [Base; 3] {
        [self.a, self.b, self.d].map(|a| a.blocks.base)
    }

    /// The entries of A, B and D together. If there are none, [`count`] needs no workspace.
    pub fn entries(&self) -> usize {
        [self.a, self.b, self.d].iter().map(|a| a.blocks.nnz()).fold(0, usize::saturating_add)
    }

    /// Fails if an array that a step needs is null, as it may be in a descriptor.
    pub fn require_present(&self, of_c: bool, values: bool) -> Result {
        let all = [("A", self.a), ("B", self.b), ("D", self.d), ("C", self.c)];
        all[..3 + usize::from(of_c)].iter().try_for_each(|&(name, Bsr { blocks, .. })| {
            let len = if values && blocks.nnz() > 0 { blocks.values.len() } else { 0 };
            Storage::Csr(Csr { values: blocks.values.first(len), ..blocks }).require_present(name)
        })
    }
}

/// What a step fails with if a row does not fit the offsets or the columns that C has.
pub(super) fn changed_pattern() -> Error {
    error!(
        InvalidValue,
        "C lacks the pattern of the result: has an operand changed since the count?"
    )
}
