use crate::geam::result::check_pattern;
use crate::{Bsr, Csr, Result, Storage};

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
        Ok(Self { a, b, d: addend.unwrap_or(none), c, used_rows: m, known_entries: c.blocks.nnz() })
    }

    /// Promises that at most so many rows have entries in A, D or C, for a smaller workspace.
    pub fn using_rows(self, rows: usize) -> Self {
        Self { used_rows: rows.min(self.c.blocks.m), ..self }
    }

    /// For a routine that is not told C's entries: only so many are taken to overlap an operand.
    pub fn holding(self, entries: usize) -> Self {
        Self { known_entries: entries.min(self.c.blocks.nnz()), ..self }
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
