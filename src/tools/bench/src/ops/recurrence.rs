//! Checks solves and factorisations without a peer.
//!
//! Each element is computed again from the result's own earlier elements. If all agree, the result
//! is right by induction, and the check needs no sweep in order.

use anyhow::Result;

use crate::check::Reference;
use crate::device::Buffer;
use crate::matrix::Matrix;
use crate::operand::Sparse;
use crate::params::{Format, Layout, Params, Triangle};
use crate::value::{Type, Value};

/// An array on the host.
struct Values(Type, Vec<u8>);

impl Values {
    fn read(ty: Type, array: &Buffer) -> Result<Self> {
        Ok(Self(ty, array.read(0..array.bytes())?))
    }

    fn at(&self, k: usize) -> Value {
        self.0.decode(&self.1[k * self.0.bytes()..][..self.0.bytes()])
    }
}

/// A pattern whose entries are square blocks, stored by rows. `i` and `j` count single elements.
#[derive(Clone, Copy)]
struct Blocks<'a> {
    pattern: &'a Matrix,
    side: usize,
}

impl<'a> Blocks<'a> {
    fn of(pattern: &'a Matrix, a: &Sparse) -> Self {
        Self { pattern, side: if a.format == Format::Bsr { a.block } else { 1 } }
    }

    /// Where the value of row `i` and column `j` is.
    fn place(self, i: usize, j: usize) -> Option<usize> {
        let side = self.side;
        Some((self.pattern.find(i / side, j / side)? * side + i % side) * side + j % side)
    }

    /// The row and the column of a value.
    fn position(self, place: usize) -> [usize; 2] {
        let (Self { pattern, side }, block) = (self, place / self.side / self.side);
        let row = pattern.offsets.partition_point(|&start| start as usize <= block) - 1;
        [row * side + place / side % side, pattern.columns[block] as usize * side + place % side]
    }

    fn columns(self, i: usize) -> impl Iterator<Item = usize> + 'a {
        let blocks = self.pattern.columns_of(i / self.side).iter().map(|&j| j as usize);
        blocks.flat_map(move |j| j * self.side..(j + 1) * self.side)
    }
}

/// ILU0: f_ij = (a_ij − Σ f_ik f_kj) / (f_jj if j < i), over k < min(i, j).
/// IC0: f_ij = (a_ij − Σ f_ik conj(f_jk)) / f_jj, which is a root on the diagonal.
pub fn factor<'a>(
    pattern: &'a Matrix,
    a: &Sparse,
    result: Vec<u8>,
    is_cholesky: bool,
) -> Result<Reference<'a>> {
    let (blocks, f) = (Blocks::of(pattern, a), Values(a.ty, result));
    let a = Values::read(a.ty, &a.values)?;
    let transposed = (!is_cholesky).then(|| pattern.transposed());
    Ok(Box::new(move |place| {
        let [i, j] = blocks.position(place);
        let f = |i, j| blocks.place(i, j).map_or(Value::ZERO, |place| f.at(place));
        let upper = |k| if is_cholesky { f(j, k).conj() } else { f(k, j) };
        // Either factor's line will do, and a hub's would be slow.
        let lines = [
            (blocks, i),
            (Blocks { pattern: transposed.as_ref().unwrap_or(pattern), ..blocks }, j),
        ];
        let [left, right] = lines.map(|(lines, k)| lines.pattern.row(k / lines.side).len());
        let (shorter, line) = lines[usize::from(right < left)];
        let earlier = shorter.columns(line).take_while(|&k| k < i.min(j));
        let rest = a.at(place) - earlier.map(|k| f(i, k) * upper(k)).sum::<Value>();
        match (j < i, is_cholesky) {
            (true, _) => rest / f(j, j),
            (false, false) => rest,
            (false, true) if i == j => rest.re.sqrt().into(),
            // Above the diagonal of a block, nothing changes.
            (false, true) => a.at(place),
        }
    }))
}

/// x_i = (b_i − Σ t_ij x_j) / t_ii, over the other entries of that row of the triangle T.
pub fn solve<'a>(
    pattern: &'a Matrix,
    a: &Sparse,
    b: &Buffer,
    result: Vec<u8>,
    p: Params,
) -> Result<Reference<'a>> {
    let (blocks, transposed) = (Blocks::of(pattern, a), p.transpose.then(|| pattern.transposed()));
    let (a, b, x) = (Values::read(p.ty, &a.values)?, Values::read(p.ty, b)?, Values(p.ty, result));
    let is_lower = (p.triangle == Triangle::Lower) != p.transpose;
    let (m, by_rows) = (pattern.rows() * blocks.side, p.layout == Layout::Row);
    Ok(Box::new(move |place| {
        let (i, stride) = if by_rows { (place / p.n, p.n) } else { (place % m, 1) };
        let t = |j| if p.transpose { blocks.place(j, i) } else { blocks.place(i, j) };
        let t = |j| t(j).map_or(Value::ZERO, |place| a.at(place));
        let rows = Blocks { pattern: transposed.as_ref().unwrap_or(pattern), ..blocks };
        let others = rows.columns(i).filter(|&j| j != i && (j < i) == is_lower);
        let others = others.filter(|_| p.triangle != Triangle::Diagonal);
        let sum: Value = others.map(|j| t(j) * x.at(place - i * stride + j * stride)).sum();
        (b.at(place) - sum) / t(i)
    }))
}
