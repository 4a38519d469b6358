//! Rows are binned by size, and each bin has kernels whose teams and tables fit its rows. All the
//! tables are in shared memory, so the workspace holds only the list of rows.

use super::{Argument, Stream, Words};
use crate::ops::spgemm::Operands;
use crate::{Array, Csr, Result, Scalar, Transfer, Type, Workspace};

/// The teams of one bin.
#[derive(Clone, Copy)]
struct Shape {
    threads: usize,
    lanes: usize,
    /// The most values that a row may have, or 0 for any number.
    capacity: usize,
}

/// As in `kernels/spgemm/products.hip`.
const BINS: usize = 5;

const SHAPES: [Shape; BINS] = [
    Shape { threads: 128, lanes: 8, capacity: 32 },
    Shape { threads: 128, lanes: 16, capacity: 128 },
    Shape { threads: 128, lanes: 32, capacity: 256 },
    Shape { threads: 128, lanes: 128, capacity: 1024 },
    Shape { threads: 256, lanes: 256, capacity: 0 },
];

/// Blocks loop over their bin, so more than this to a processor gain nothing.
const BLOCKS_PER_PROCESSOR: usize = 256;

pub struct Plan<'a> {
    /// For each bin its number of rows, and then how many of them are listed so far.
    counters: Array<'a>,
    bin_of_row: Array<'a>,
    rows: Array<'a>,
}

impl<'a> Plan<'a> {
    pub fn new(workspace: &mut Workspace<'a>, m: usize, index: Type) -> Self {
        Self {
            counters: workspace.take(Type::I64, 2 * BINS),
            bin_of_row: workspace.take(Type::U8, m),
            rows: workspace.take(index, m),
        }
    }
}

/// The kernels' `Terms`.
impl Argument for Operands<'_> {
    fn pack(&self, words: &mut Words) {
        (self.a.blocks, self.b.blocks, self.d.blocks).pack(words);
    }
}

pub fn count_products(stream: &Stream, a: Csr, b: Csr, mut workspace: Workspace) -> Result<usize> {
    let total = Plan::new(&mut workspace, 0, a.columns.ty()).counters.first(1);
    stream.fill_bytes(total, 0)?;
    let kernel = kernel!(spgemm::bins::count_products[a.offsets.ty(), a.columns.ty()]);
    stream.for_each(kernel, a.nnz(), (a.nnz(), a, b, total))?;
    let mut host = [0i64];
    stream.copy(total, Array::of(&mut host), Transfer::ToHost)?;
    Ok(host[0] as usize)
}

/// Stores each row's length in `counts`.
pub fn count(stream: &Stream, p: Operands, counts: Array, workspace: Workspace) -> Result {
    let c = Csr { offsets: counts, columns: p.c.blocks.columns.first(0), ..p.c.blocks };
    bin_rows(stream, p, c, 1, workspace)?.try_for_each(|bin| bin.find_pattern(stream, p, c))
}

/// Stores C's columns if asked, and its values if there are scalars.
pub fn fill(
    stream: &Stream,
    p: Operands,
    columns: bool,
    scalars: Option<[Scalar; 2]>,
    workspace: Workspace,
) -> Result {
    let area = if scalars.is_some() { p.c.shape.area() } else { 1 };
    for bin in bin_rows(stream, p, p.c.blocks, area, workspace)? {
        if columns {
            bin.find_pattern(stream, p, p.c.blocks)?;
        }
        if let Some(scalars) = scalars {
            bin.sum_values(stream, p, scalars)?;
        }
    }
    Ok(())
}

/// The bins that have rows, longest rows first. A captured graph cannot ask which those are, and so
/// launches them all.
fn bin_rows<'a>(
    stream: &Stream,
    p: Operands,
    c: Csr,
    area: usize,
    mut workspace: Workspace<'a>,
) -> Result<impl Iterator<Item = Bin<'a>> + use<'a>> {
    let Plan { counters, bin_of_row, rows } = Plan::new(&mut workspace, c.m, c.columns.ty());
    let (tallies, cursors) = (counters.first(BINS), counters.slice(BINS..2 * BINS));
    let [first, second, third, fourth, _] = SHAPES.map(|shape| shape.capacity);

    stream.fill_bytes(counters, 0)?;
    let kernel = kernel!(spgemm::bins::classify[c.offsets.ty(), c.columns.ty()]);
    let limits = (first, second, third, fourth);
    stream.for_each(kernel, c.m, (p, c, area, limits, bin_of_row, tallies))?;

    let mut sizes = [c.m as i64; BINS];
    if !stream.is_capturing()? {
        stream.copy(tallies, Array::of(&mut sizes), Transfer::ToHost)?;
    }
    let rows = (sizes.iter().filter(|size| **size > 0).count() > 1).then_some(rows);
    if let Some(rows) = rows {
        let kernel = kernel!(spgemm::bins::place[rows.ty()]);
        stream.for_each(kernel, c.m, (c.m, bin_of_row, tallies, cursors, rows))?;
    }
    let bin = move |index| Bin { index, most_rows: sizes[index] as usize, tallies, rows };
    Ok((0..BINS).rev().map(bin).filter(|bin| bin.most_rows > 0))
}

struct Bin<'a> {
    index: usize,
    most_rows: usize,
    tallies: Array<'a>,
    /// `None` if this bin has every row.
    rows: Option<Array<'a>>,
}

impl Argument for Bin<'_> {
    fn pack(&self, words: &mut Words) {
        (self.index, self.tallies, self.rows).pack(words);
    }
}

impl Bin<'_> {
    fn find_pattern(&self, stream: &Stream, p: Operands, c: Csr) -> Result {
        let (i, j, Shape { threads, lanes, capacity }) =
            (c.offsets.ty(), c.columns.ty(), SHAPES[self.index]);
        let kernel = match capacity {
            0 => kernel!(spgemm::pattern::long_rows[i, j, threads]),
            _ => kernel!(spgemm::pattern::short_rows[i, j, threads, lanes, capacity]),
        };
        stream.launch(kernel, self.blocks(stream), threads, (p, c, self))
    }

    fn sum_values(&self, stream: &Stream, p: Operands, [alpha, beta]: [Scalar; 2]) -> Result {
        let (c, Shape { threads, lanes, capacity }) = (p.c.blocks, SHAPES[self.index]);
        let (i, j, t, blocks) =
            (c.offsets.ty(), c.columns.ty(), c.values.ty(), p.c.shape.area() > 1);
        let kernel = kernel!(spgemm::values::sum_rows[i, j, t, threads, lanes, capacity, blocks]);
        stream.launch(kernel, self.blocks(stream), threads, (alpha, p.a, p.b, beta, p.d, p.c, self))
    }

    fn blocks(&self, stream: &Stream) -> usize {
        let Shape { threads, lanes, .. } = SHAPES[self.index];
        self.most_rows
            .div_ceil(threads / lanes)
            .min(stream.device.processors * BLOCKS_PER_PROCESSOR)
    }
}
