use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use super::Round;
use crate::runtime::cpu::parallel;
use crate::{Array, Base, Csr, Result};

/// One to one, and as in `kernels/color/color.hip`.
fn rank(vertex: usize) -> u64 {
    let mixed = (vertex as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

pub fn color_ready(a: Csr, round: Round) -> Result {
    let [before, after, waiting, greatest] =
        [round.before, round.after, round.waiting, round.greatest]
            .map(|array| array.indices(Base::Zero));
    let (a, most) = (a.pattern(), AtomicI64::new(greatest.get_raw(0)));
    parallel::for_rows(a.offsets, 1, |rows| {
        for i in rows {
            let neighbours = || a.row(i).map(|k| a.column(k));
            let blank = before.get_raw(i) < 0;
            let waits = blank && neighbours().any(|j| before.get_raw(j) < 0 && rank(j) > rank(i));
            waiting.set(i, waits.into());
            if blank && !waits {
                let color = least_missing(|| neighbours().map(|j| before.get_raw(j)));
                after.set_raw(i, color);
                most.fetch_max(color, Relaxed);
            }
        }
    })?;
    greatest.set_raw(0, most.into_inner());
    Ok(())
}

/// Tries 64 colours at a time.
fn least_missing<I: Iterator<Item = i64>>(colors: impl Fn() -> I) -> i64 {
    let mut first = 0;
    loop {
        let near = colors().map(|color| color - first).filter(|bit| (0..64).contains(bit));
        let taken = near.fold(0u64, |taken, bit| taken | 1 << bit);
        if taken != u64::MAX {
            return first + i64::from(taken.trailing_ones());
        }
        first += 64;
    }
}

pub fn color_rest(places: Array, first: usize, colors: Array) -> Result {
    let (places, colors) = (places.indices(Base::Zero), colors.indices(Base::Zero));
    parallel::for_each(colors.len(), 1, |i| {
        if colors.get_raw(i) < 0 {
            colors.set(i, first + places.get(i));
        }
    })
}
