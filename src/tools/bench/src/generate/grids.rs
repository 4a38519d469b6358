//! Matrices that couple neighbours in space.

use std::f64::consts::PI;

use anyhow::Result;
use rayon::prelude::*;

use crate::matrix::Matrix;
use crate::random::Random;

/// Which of the 26 neighbours of a grid node it is coupled to.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Faces,
    Corners,
}

/// A stencil in two dimensions. The grid is square under seed 1, and oblong under others.
pub fn square(rows: usize, seed: u64, reach: Reach) -> Result<Matrix> {
    let aspect = if seed == 1 { 1.0 } else { 1.2 + Random::new(seed, 0).unit() };
    let width = (rows as f64 * aspect).sqrt().round() as usize;
    stencil([width, rows / width, 1], reach, 1)
}

pub fn cube(rows: usize, reach: Reach, unknowns: usize) -> Result<Matrix> {
    stencil([((rows / unknowns) as f64).cbrt().round() as usize; 3], reach, unknowns)
}

fn stencil(grid: [usize; 3], reach: Reach, unknowns: usize) -> Result<Matrix> {
    Matrix::from_rows([grid.iter().product::<usize>() * unknowns; 2], |i, row| {
        for_neighbours(grid, i / unknowns, reach, |node| row.extend(unknowns_of(node, unknowns)));
    })
}

/// Points scattered in a cube, each joined to those within a radius, and numbered cell by cell.
pub fn mesh(rows: usize, seed: u64, unknowns: usize) -> Result<Matrix> {
    const NEIGHBOURS: f64 = 20.0;
    let count = rows / unknowns;
    let radius = (NEIGHBOURS / (4.0 / 3.0 * PI * count as f64)).cbrt();
    let side = (radius.recip() as usize).max(1);
    let point = |index| {
        let mut random = Random::new(seed, index as u64);
        let place = [(); 3].map(|()| random.unit());
        let [x, y, z] = place.map(|x| (x * side as f64) as usize);
        ((z * side + y) * side + x, place)
    };
    let mut points: Vec<_> = (0..count).into_par_iter().map(point).collect();
    points.par_sort_by_key(|point| point.0);
    let start = |cell| points.partition_point(|point| point.0 < cell);
    let starts: Vec<_> = (0..side.pow(3) + 1).into_par_iter().map(start).collect();

    Matrix::from_rows([count * unknowns; 2], |i, row| {
        let (cell, here) = points[i / unknowns];
        for_neighbours([side; 3], cell, Reach::Corners, |cell| {
            for (other, (_, there)) in (starts[cell]..).zip(&points[starts[cell]..starts[cell + 1]])
            {
                let squares = here.iter().zip(there).map(|(a, b)| (a - b) * (a - b));
                if squares.sum::<f64>() < radius * radius {
                    row.extend(unknowns_of(other, unknowns));
                }
            }
        });
    })
}

fn unknowns_of(node: usize, unknowns: usize) -> impl Iterator<Item = i32> {
    (node * unknowns) as i32..((node + 1) * unknowns) as i32
}

/// Visits `node` and its neighbours, in order.
fn for_neighbours(
    [nx, ny, nz]: [usize; 3],
    node: usize,
    reach: Reach,
    mut visit: impl FnMut(usize),
) {
    let around = |x: usize, n: usize| x.saturating_sub(1)..n.min(x + 2);
    let (x, y, z) = (node % nx, node / nx % ny, node / (nx * ny));
    for k in around(z, nz) {
        for j in around(y, ny) {
            for i in around(x, nx) {
                if reach == Reach::Corners || i.abs_diff(x) + j.abs_diff(y) + k.abs_diff(z) <= 1 {
                    visit((k * ny + j) * nx + i);
                }
            }
        }
    }
}
