//! Random graphs.

use anyhow::Result;
use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::random::Random;

const MEAN_DEGREE: usize = 16;

/// Power-law degrees and popularity, with the vertices in scrambled order.
pub fn social(n: usize, seed: u64) -> Result<Matrix> {
    power_law(n, seed, 0.0)
}

/// The same, but four edges in five stay near the diagonal.
pub fn web(n: usize, seed: u64) -> Result<Matrix> {
    power_law(n, seed, 0.8)
}

fn power_law(n: usize, seed: u64, local_share: f64) -> Result<Matrix> {
    /// A prime above any size, so that multiplying by it permutes the vertices.
    const SCRAMBLE: usize = 2_654_435_761;
    /// The degree of a vertex is its quantile to the power of minus this.
    const SKEW: f64 = 0.6;
    let shift = Random::new(seed, u64::MAX).below(n);
    Matrix::from_rows([n; 2], |i, row| {
        let mut random = Random::new(seed, i as u64);
        let degree = MEAN_DEGREE as f64 * (1.0 - SKEW) * (1.0 - random.unit()).powf(-SKEW);
        let degree = (degree.round() as usize).min(n / 8);
        let reach = (4 * degree).max(512).min(n / 2);
        for _ in 0..degree {
            let column = if random.unit() < local_share {
                i + n - reach + random.below(reach) + random.below(reach)
            } else {
                // u^2.5 gives the vertex of rank r a popularity of r^-SKEW.
                let u = random.unit();
                (u * u * u.sqrt() * n as f64) as usize * SCRAMBLE + shift
            };
            row.push((column % n) as i32);
        }
    })
}

/// Nearest neighbours of points that are ordered by cluster. Clusters have 16 to 4,096 points, the
/// first of which are the most popular, and one neighbour in twenty lies in another.
pub fn clusters(n: usize, seed: u64) -> Result<Matrix> {
    const LARGEST: usize = 4096;
    Matrix::from_rows([n; 2], |i, row| {
        let mut random = Random::new(seed, i as u64);
        let size = LARGEST >> Random::new(!seed, (i / LARGEST) as u64).below(9);
        let first = i - i % size;
        for _ in 0..12 + random.below(24) {
            let near = first + (random.unit().powi(2) * size.min(n - first) as f64) as usize;
            row.push(if random.below(20) == 0 { random.below(n) } else { near } as i32);
        }
    })
}

/// Papers in order of date. Each cites up to 40 earlier ones, mostly recent or classic, and is cited
/// by a few that appeared just after it.
pub fn citations(n: usize, seed: u64) -> Result<Matrix> {
    Matrix::from_rows([n; 2], |i, row| {
        let mut random = Random::new(seed, i as u64);
        for _ in 0..(40.0 * random.unit().powi(2)) as usize {
            let age = (random.unit().powi(5) * i as f64) as usize;
            row.push(if random.below(4) == 0 { age } else { i - age } as i32);
        }
        row.extend((0..random.below(3)).map(|_| (i + random.below(2000)).min(n - 1) as i32));
    })
}

/// Equally many distinct random columns in each row.
pub fn uniform(n: usize, seed: u64) -> Result<Matrix> {
    Matrix::from_rows([n; 2], |i, row| {
        let mut random = Random::new(seed, i as u64);
        while row.len() < MEAN_DEGREE {
            let column = random.below(n) as i32;
            if !row.contains(&column) {
                row.push(column);
            }
        }
    })
}

/// An R-MAT graph on a power of two of vertices, with duplicate edges merged.
pub fn rmat(n: usize, seed: u64) -> Result<Matrix> {
    // The quadrants have probabilities 0.57, 0.19, 0.19 and 0.05; a choice takes 16 random bits.
    let (scale, limits) = (n.ilog2(), [0.57, 0.76, 0.95].map(|p| (p * 65536.0) as u16));
    let edge = |e: usize| {
        let (mut random, [mut row, mut col, mut bits]) = (Random::new(seed, e as u64), [0; 3]);
        for level in 0..scale {
            bits = if level % 4 == 0 { random.bits() } else { bits >> 16 };
            let quadrant: u64 = limits.iter().map(|&limit| u64::from(bits as u16 >= limit)).sum();
            (row, col) = (2 * row + quadrant / 2, 2 * col + quadrant % 2);
        }
        row << 32 | col
    };
    let edges = (0..MEAN_DEGREE << scale).into_par_iter().map(edge).collect();
    Ok(Matrix::from_keys([1 << scale; 2], edges))
}
