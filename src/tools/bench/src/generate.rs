//! The generated set. Random numbers depend only on their position, so every machine and thread
//! count gets the same matrices.

use rayon::prelude::*;

use crate::matrix::Matrix;

pub const MATRIX_SEED: u64 = 1;
pub const VECTOR_SEED: u64 = 2;
const PATTERN_SEED: u64 = 3;

pub struct Recipe {
    pub name: &'static str,
    pattern: fn() -> Pattern,
}

pub static SET: [Recipe; 7] = [
    Recipe { name: "5pt", pattern: || stencil([300, 300, 1], Reach::Faces, 1) },
    Recipe { name: "7pt", pattern: || stencil([160; 3], Reach::Faces, 1) },
    Recipe { name: "27pt", pattern: || stencil([100; 3], Reach::Corners, 1) },
    Recipe { name: "fem3", pattern: || stencil([40; 3], Reach::Corners, 3) },
    Recipe { name: "uniform", pattern: || uniform(1 << 20, 16) },
    Recipe { name: "rmat16", pattern: || rmat(16, 16) },
    Recipe { name: "rmat21", pattern: || rmat(21, 16) },
];

pub const BATCH_SYSTEMS: i32 = 4096;
pub static TRIDIAGONAL_BATCH: Recipe =
    Recipe { name: "4096 systems of 128", pattern: || tridiagonal(BATCH_SYSTEMS, 128) };
pub static TRIDIAGONAL: Recipe =
    Recipe { name: "1 system of 2^20", pattern: || tridiagonal(1, 1 << 20) };

pub fn names() -> String {
    SET.each_ref().map(|recipe| recipe.name).join(", ")
}

impl Recipe {
    pub fn build(&self) -> Matrix {
        let Pattern { offsets, columns } = (self.pattern)();
        let values = values(columns.len(), MATRIX_SEED);
        Matrix { name: self.name.into(), cols: offsets.len() - 1, offsets, columns, values }
    }
}

/// `count` values drawn from [0.5, 1.5).
pub fn values(count: usize, seed: u64) -> Vec<f64> {
    (0..count as u64).into_par_iter().map(|index| value(seed, index)).collect()
}

/// One value drawn from [0.5, 1.5).
pub fn value(seed: u64, index: u64) -> f64 {
    0.5 + (random(seed, index) >> 12) as f64 * f64::EPSILON
}

/// Output `index` of the SplitMix64 generator, whose streams lie 2^48 outputs apart.
fn random(seed: u64, index: u64) -> u64 {
    let z = ((seed << 48) + index).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// The structure of a square CSR matrix.
struct Pattern {
    offsets: Vec<i32>,
    columns: Vec<i32>,
}

impl Pattern {
    /// Has `row` append the sorted columns of each of `n` rows.
    fn from_rows(n: i32, row: impl Fn(i32, &mut Vec<i32>) + Sync) -> Self {
        let blocks: Vec<(Vec<i32>, Vec<i32>)> = (0..n)
            .into_par_iter()
            .fold(Default::default, |(mut ends, mut columns): (Vec<_>, Vec<_>), i| {
                row(i, &mut columns);
                ends.push(columns.len() as i32);
                (ends, columns)
            })
            .collect();
        let nnz = blocks.iter().map(|(_, columns)| columns.len()).sum();
        let mut whole = Self { offsets: vec![0], columns: Vec::with_capacity(nnz) };
        for (ends, columns) in blocks {
            let start = whole.columns.len() as i32;
            whole.offsets.extend(ends.iter().map(|end| start + end));
            whole.columns.extend(columns);
        }
        whole
    }
}

/// Which of the 26 neighbours of a grid node it is coupled to.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Faces,
    Corners,
}

fn stencil([nx, ny, nz]: [i32; 3], reach: Reach, unknowns: i32) -> Pattern {
    let steps: Vec<[i32; 3]> = (0..27)
        .map(|k| [k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1])
        .filter(|step| reach == Reach::Corners || step.iter().filter(|&&d| d != 0).count() <= 1)
        .collect();
    Pattern::from_rows(nx * ny * nz * unknowns, |i, columns| {
        let node = i / unknowns;
        let (x, y, z) = (node % nx, node / nx % ny, node / (nx * ny));
        for [dx, dy, dz] in &steps {
            let (x, y, z) = (x + dx, y + dy, z + dz);
            if (0..nx).contains(&x) && (0..ny).contains(&y) && (0..nz).contains(&z) {
                let first = ((z * ny + y) * nx + x) * unknowns;
                columns.extend(first..first + unknowns);
            }
        }
    })
}

/// `systems` tridiagonal blocks of order `m`.
fn tridiagonal(systems: i32, m: i32) -> Pattern {
    Pattern::from_rows(systems * m, |i, columns| {
        let first = i - i % m;
        columns.extend((i - 1).max(first)..(i + 2).min(first + m));
    })
}

/// `per_row` distinct random columns in each of `n` rows.
fn uniform(n: i32, per_row: usize) -> Pattern {
    Pattern::from_rows(n, |i, columns| {
        let start = columns.len();
        let mut draw = (i as u64) << 16;
        while columns.len() < start + per_row {
            let col = (random(PATTERN_SEED, draw) % n as u64) as i32;
            if !columns[start..].contains(&col) {
                columns.push(col);
            }
            draw += 1;
        }
        columns[start..].sort_unstable();
    })
}

/// An R-MAT graph on 2^`scale` vertices, with duplicate edges merged.
fn rmat(scale: u32, edges_per_vertex: usize) -> Pattern {
    // The quadrants have probabilities 0.57, 0.19, 0.19 and 0.05; a choice takes 16 random bits.
    let limits = [0.57, 0.76, 0.95].map(|p| (p * 65536.0) as u16);
    let edge = |e: usize| {
        let (mut row, mut col, mut bits) = (0, 0, 0);
        for level in 0..u64::from(scale) {
            bits = if level % 4 == 0 {
                random(PATTERN_SEED, e as u64 * 32 + level)
            } else {
                bits >> 16
            };
            let quadrant: u64 = limits.iter().map(|&limit| u64::from(bits as u16 >= limit)).sum();
            (row, col) = (2 * row + quadrant / 2, 2 * col + quadrant % 2);
        }
        row << 32 | col
    };
    let mut edges: Vec<u64> = (0..edges_per_vertex << scale).into_par_iter().map(edge).collect();
    edges.par_sort_unstable();
    edges.dedup();

    let start = |row: u32| edges.partition_point(|&edge| edge >> 32 < u64::from(row)) as i32;
    Pattern {
        offsets: (0..=1 << scale).into_par_iter().map(start).collect(),
        columns: edges.par_iter().map(|&edge| edge as i32).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The rows, once checked to be sorted, distinct and in range.
    fn rows(pattern: &Pattern) -> Vec<&[i32]> {
        let Pattern { offsets, columns } = pattern;
        let rows: Vec<_> =
            offsets.windows(2).map(|row| &columns[row[0] as usize..row[1] as usize]).collect();
        assert_eq!(rows.concat(), *columns);
        assert!(rows.iter().all(|row| row.is_sorted_by(|a, b| a < b)));
        assert!(columns.iter().all(|&col| (col as usize) < rows.len()));
        rows
    }

    #[test]
    fn a_five_point_stencil_couples_grid_neighbours() {
        // 0 1 2
        // 3 4 5
        let expected: [&[i32]; 6] =
            [&[0, 1, 3], &[0, 1, 2, 4], &[1, 2, 5], &[0, 3, 4], &[1, 3, 4, 5], &[2, 4, 5]];
        assert_eq!(rows(&stencil([3, 2, 1], Reach::Faces, 1)), expected);
    }

    #[test]
    fn a_full_stencil_has_a_dense_block_for_each_pair_of_neighbours() {
        let pattern = stencil([5; 3], Reach::Corners, 3);
        assert_eq!(rows(&pattern).len(), 5 * 5 * 5 * 3);
        assert_eq!(pattern.columns.len(), (3 * 5 - 2_usize).pow(3) * 9);
    }

    #[test]
    fn uniform_rows_are_equally_long_on_any_number_of_threads() {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| uniform(101, 16))
        };
        assert!(rows(&on(3)).iter().all(|row| row.len() == 16));
        assert_eq!(on(1).columns, on(3).columns);
    }

    #[test]
    fn rmat_puts_three_quarters_of_its_edges_in_the_upper_half() {
        let pattern = rmat(14, 1);
        let share = rows(&pattern)[..1 << 13].concat().len() as f64 / pattern.columns.len() as f64;
        assert!((0.74..0.78).contains(&share), "{share}");
    }

    #[test]
    fn values_fill_their_range() {
        let values = values(1000, MATRIX_SEED);
        assert!(values.iter().all(|value| (0.5..1.5).contains(value)));
        assert!(values.iter().any(|&v| v < 0.51) && values.iter().any(|&v| v > 1.49));
    }
}
