//! The generated matrices: kinds, each made from a size and a seed.

mod graphs;
mod grids;
mod models;

use anyhow::{Context, Result, bail, ensure};

use crate::matrix::Matrix;
use graphs::{citations, clusters, rmat, social, uniform, web};
use grids::{Reach, cube, mesh, square};
use models::{circuit, programme, pruned, queues, ratings, rays, saddle};

/// Beyond this, the densest kinds would have over 2^31 entries.
const MOST_ROWS: usize = 1 << 25;

pub struct Kind {
    pub name: &'static str,
    /// The name that stands for it and its like.
    pub set: &'static str,
    /// About how many rows it has, unless told.
    size: usize,
    make: fn(usize, u64) -> Result<Matrix>,
}

const fn kind(
    name: &'static str,
    set: &'static str,
    size: usize,
    make: fn(usize, u64) -> Result<Matrix>,
) -> Kind {
    Kind { name, set, size, make }
}

pub static KINDS: &[Kind] = &[
    kind("stencil", "large", 1_700_000, |n, seed| square(n, seed, Reach::Corners)),
    kind("mesh", "large", 1_000_000, |n, seed| mesh(n, seed, 1)),
    kind("mesh3", "large", 450_000, |n, seed| mesh(n, seed, 3)),
    kind("social", "large", 1_800_000, social),
    kind("web", "large", 1_800_000, web),
    kind("circuit", "large", 3_000_000, circuit),
    kind("lp", "large", 400_000, programme),
    kind("pruned", "large", 11_008, |n, seed| pruned([n, n * 4096 / 11_008], 0.15, seed)),
    kind("saddle", "large", 1_500_000, saddle),
    kind("ratings", "large", 400_000, ratings),
    kind("clusters", "large", 900_000, clusters),
    kind("queues", "large", 2_000_000, queues),
    kind("small-social", "small", 50_000, social),
    kind("small-web", "small", 12_000, web),
    kind("small-mesh", "small", 30_000, |n, seed| mesh(n, seed, 1)),
    kind("small-circuit", "small", 8_000, circuit),
    kind("small-pruned", "small", 768, |n, seed| pruned([n, 4 * n], 0.1, seed)),
    kind("small-tall", "small", 24_000, |n, seed| pruned([n, 384], 0.06, seed)),
    kind("tiny", "small", 300, |n, seed| square(n, seed, Reach::Corners)),
    kind("small-saddle", "small", 20_000, saddle),
    kind("small-ratings", "small", 9_000, ratings),
    kind("small-clusters", "small", 10_000, clusters),
    kind("small-queues", "small", 25_000, queues),
    kind("citations", "other", 1_200_000, citations),
    kind("rays", "other", 60_000, rays),
    kind("small-citations", "other", 20_000, citations),
    kind("small-rays", "other", 4_000, rays),
    kind("5pt", "all", 300 * 300, |n, _| square(n, 1, Reach::Faces)),
    kind("7pt", "all", 160 * 160 * 160, |n, _| cube(n, Reach::Faces, 1)),
    kind("27pt", "all", 100 * 100 * 100, |n, _| cube(n, Reach::Corners, 1)),
    kind("fem3", "all", 3 * 40 * 40 * 40, |n, _| cube(n, Reach::Corners, 3)),
    kind("uniform", "all", 1 << 20, uniform),
    kind("rmat16", "all", 1 << 16, rmat),
    kind("rmat21", "all", 1 << 21, rmat),
];

/// One matrix of a kind.
pub struct Recipe {
    pub name: String,
    kind: &'static Kind,
    size: usize,
    seed: u64,
}

impl Recipe {
    /// The matrices of `KIND:size=N,seed=S` or of a set, if `text` names one.
    pub fn parse(text: &str, seed: u64) -> Result<Vec<Self>> {
        let (name, settings) = text.split_at(text.find(':').unwrap_or(text.len()));
        let recipe = |kind: &'static Kind| {
            let name = format!("{}{settings}", kind.name);
            let mut recipe = Self { name, kind, size: kind.size, seed };
            for setting in settings.split([':', ',']).skip(1) {
                match setting.split_once('=') {
                    Some(("size", size)) => recipe.size = size.parse()?,
                    Some(("seed", seed)) => recipe.seed = seed.parse()?,
                    _ => bail!("a matrix takes size=N and seed=N, not \"{setting}\""),
                }
            }
            ensure!((16..=MOST_ROWS).contains(&recipe.size), "a size is from 16 to {MOST_ROWS}");
            Ok(recipe)
        };
        let named = KINDS.iter().filter(|kind| [kind.name, kind.set].contains(&name));
        named.map(recipe).collect::<Result<_>>().with_context(|| text.to_owned())
    }

    pub fn build(&self) -> Result<Matrix> {
        (self.kind.make)(self.size, self.seed).with_context(|| self.name.clone())
    }
}

/// Each set, with its kinds.
pub fn names() -> String {
    let set = |kinds: &[Kind]| {
        let names: Vec<_> = kinds.iter().map(|kind| kind.name).collect();
        format!("{} ({})", kinds[0].set, names.join(", "))
    };
    KINDS.chunk_by(|a, b| a.set == b.set).map(set).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(text: &str) -> Matrix {
        Recipe::parse(text, 1).unwrap()[0].build().unwrap()
    }

    #[test]
    fn every_kind_is_sorted_in_range_and_the_same_on_any_number_of_threads() {
        let pools = [1, 3].map(|n| rayon::ThreadPoolBuilder::new().num_threads(n).build().unwrap());
        for (kind, size) in KINDS.iter().flat_map(|kind| [(kind.name, 16), (kind.name, 500)]) {
            let text = format!("{kind}:size={size}");
            let [a, again] = pools.each_ref().map(|pool| pool.install(|| build(&text)));
            assert!(a.nnz() > 0 && a.offsets[a.rows()] as usize == a.nnz(), "{text}");
            assert!((0..a.rows()).all(|i| a.columns_of(i).is_sorted_by(|x, y| x < y)), "{text}");
            assert!(a.columns.iter().all(|&j| (j as usize) < a.cols), "{text}");
            assert_eq!((a.offsets, a.columns), (again.offsets, again.columns), "{text}");
        }
    }

    #[test]
    fn another_seed_gives_another_matrix() {
        for kind in KINDS.iter().filter(|kind| kind.set != "all") {
            let [a, b] = [1, 2].map(|seed| build(&format!("{}:size=500,seed={seed}", kind.name)));
            assert_ne!(a.columns, b.columns, "{}", kind.name);
        }
    }

    #[test]
    fn stencils_and_meshes_couple_neighbours_both_ways() {
        let grid = build("5pt:size=16");
        assert_eq!([0, 5].map(|i| grid.columns_of(i)), [&[0, 1, 4][..], &[1, 4, 5, 6, 9]]);
        assert_eq!(build("fem3:size=375").nnz(), (3 * 5 - 2_usize).pow(3) * 9);
        assert!(["mesh3:size=900", "saddle:size=900"].map(build).iter().all(Matrix::is_symmetric));
    }

    #[test]
    fn graphs_and_circuits_have_hubs() {
        for kind in ["social", "web", "circuit", "rmat16"] {
            let a = build(&format!("{kind}:size=8192"));
            let least = 10 * a.nnz() / a.rows();
            assert!(a.longest_row().0 > least && a.longest_column().0 > least, "{kind}");
        }
    }

    #[test]
    fn bad_settings_are_refused() {
        for text in ["mesh:size=0", "mesh:size=x", "mesh:rows=100", "mesh:"] {
            assert!(Recipe::parse(text, 1).is_err(), "{text}");
        }
    }
}
