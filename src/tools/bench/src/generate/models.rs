//! Matrices shaped like those of circuits, optimisation problems and machine learning.

use anyhow::Result;

use crate::matrix::Matrix;
use crate::random::Random;

/// Rows of 1 to 8 entries, mostly near the diagonal, and a few nets that reach one node in 30.
pub fn circuit(n: usize, seed: u64) -> Result<Matrix> {
    const NETS: u64 = 6;
    const ONE_IN: usize = 30;
    let nets: Vec<_> = (0..NETS).map(|net| Random::new(!seed, net).below(n)).collect();
    let reach = 100.min(n / 2);
    Matrix::from_rows([n; 2], |i, row| {
        let mut random = Random::new(seed, i as u64);
        row.push(i as i32);
        for _ in 0..random.below(7) {
            let span = if random.below(10) == 0 { n / 2 } else { reach };
            row.push(((i + n - span + random.below(2 * span)) % n) as i32);
        }
        row.extend(nets.get(random.below(ONE_IN)).map(|&net| net as i32));
        if nets.contains(&i) {
            row.extend((0..n / ONE_IN).map(|_| random.below(n) as i32));
        }
    })
}

/// Wide, with runs of neighbouring columns, strided rows, and long linking rows at the end.
pub fn programme(m: usize, seed: u64) -> Result<Matrix> {
    let (n, linking) = (4 * m, m.div_ceil(10_000));
    Matrix::from_rows([m, n], |i, row| {
        let mut random = Random::new(seed, i as u64);
        if i >= m - linking {
            row.extend((0..m / 10).map(|_| random.below(n) as i32));
        } else if i < m * 2 / 3 {
            let first = 6 * i + random.below(16);
            row.extend((first..first + 4 + random.below(40)).map(|j| (j % n) as i32));
        } else {
            let (count, stride) = (4 + random.below(28), n.isqrt() + 1);
            row.extend((0..count).map(|k| ((3 * i + k * stride) % n) as i32));
        }
    })
}

/// Weights kept at random, with a density that varies from row to row around `density`.
pub fn pruned([m, n]: [usize; 2], density: f64, seed: u64) -> Result<Matrix> {
    Matrix::from_rows([m, n], |i, row| {
        let mut random = Random::new(seed, i as u64);
        let density = density * (0.5 + (random.unit() + random.unit()) / 2.0);
        row.extend((0..n as i32).filter(|_| random.unit() < density));
    })
}

/// The saddle point [H Bᵀ; B 0]. H has dense diagonal blocks of 1 to 24 rows, and each constraint
/// ties a run of unknowns to a few far apart.
pub fn saddle(n: usize, seed: u64) -> Result<Matrix> {
    const GROUP: usize = 24;
    let (unknowns, constraints) = (n - n / 3, n / 3);
    let b = Matrix::from_rows([constraints, unknowns], |i, row| {
        let mut random = Random::new(seed, i as u64);
        let run = 2 * i..2 * i + 2 + random.below(9);
        let far = (1..=random.below(4)).map(|k| 2 * i + k * unknowns / 5);
        row.extend(run.chain(far).map(|j| (j % unknowns) as i32));
    })?;
    let transposed = b.transposed();
    Matrix::from_rows([n; 2], |i, row| {
        if i >= unknowns {
            return row.extend(b.columns_of(i - unknowns));
        }
        let (group, side) =
            (i - i % GROUP, 1 + Random::new(!seed, (i / GROUP) as u64).below(GROUP));
        let first = i - (i - group) % side;
        row.extend(first as i32..(first + side).min(group + GROUP).min(unknowns) as i32);
        row.extend(transposed.columns_of(i).iter().map(|j| j + unknowns as i32));
    })
}

/// Users by items: tall, with a fifth of the rows empty, and the popular items first.
pub fn ratings(users: usize, seed: u64) -> Result<Matrix> {
    let items = users.div_ceil(12);
    Matrix::from_rows([users, items], |i, row| {
        let mut random = Random::new(seed, i as u64);
        let count = if random.below(5) == 0 { 0 } else { 400_f64.powf(random.unit()) as usize };
        row.extend((0..count).map(|_| (random.unit().powi(4) * items as f64) as i32));
    })
}

/// The Markov chain of four queues in a row: a job arrives, moves on or leaves, and one state in 50
/// can fail back to the empty one.
pub fn queues(n: usize, seed: u64) -> Result<Matrix> {
    let side = n.isqrt().isqrt() + Random::new(!seed, 0).below(3);
    let strides = [0, 1, 2, 3].map(|k| side.pow(k));
    Matrix::from_rows([n; 2], |i, row| {
        let length = |k: usize| if k < 3 { i / strides[k] % side } else { i / strides[k] };
        let moves = (0..3).filter(|&k| length(k) > 0).map(|k| i - strides[k] + strides[k + 1]);
        let arrives = (length(0) + 1 < side).then_some(i + 1);
        let fails = (Random::new(seed, i as u64).below(50) == 0).then_some(0);
        let others = [Some(i), arrives, i.checked_sub(strides[3]), fails].into_iter().flatten();
        row.extend(moves.chain(others).filter(|&j| j < n).map(|j| j as i32));
    })
}

/// Tomography: each row is a ray, with the pixels of a square image that it crosses. Parallel rays
/// follow one another, and those past the image's corners are empty.
pub fn rays(m: usize, seed: u64) -> Result<Matrix> {
    let (side, start) = (m.isqrt(), Random::new(!seed, 0).unit());
    let (detectors, half) = (side * 3 / 2, side as f64 / 2.0);
    Matrix::from_rows([m, side * side], |i, row| {
        let turn = ((i / detectors) as f64 + start) / m.div_ceil(detectors) as f64;
        let (sin, cos) = (turn * std::f64::consts::PI).sin_cos();
        let across = (i % detectors) as f64 - 1.5 * half;
        for along in (0..2 * detectors).map(|step| step as f64 / 2.0 - 1.5 * half) {
            let [x, y] = [half + across * cos - along * sin, half + across * sin + along * cos];
            if [x, y].iter().all(|at| (0.0..side as f64).contains(at)) {
                row.push((y as usize * side + x as usize) as i32);
            }
        }
    })
}
