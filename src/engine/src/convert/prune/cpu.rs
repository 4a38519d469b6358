use std::cmp::Ordering;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use num_complex::ComplexFloat;

use super::plan::{Bound, Duplicates, Marks, Rounding};
use crate::core::number::{Stored, Widen};
use crate::kernels::convert::prune::{DIGITS, MASK_BITS};
use crate::primitives::cpu::{add_element, counts_to_offsets};
use crate::runtime::cpu::{Pattern, parallel};
use crate::{Array, Base, Coo, Csr, Dense, Element, F16, Field, Result, Type, Value};

/// Calls `visit(mask's position, row, first column)` for each mask, in the order of A's memory.
fn for_masks(a: Dense, marks: Marks, visit: &dyn Fn(usize, usize, usize)) -> Result {
    let (width, along_rows) = (marks.width, a.strides().1 == 1);
    // SAFETY: every `visit` in this file writes only its mask, or the places of its bits.
    unsafe { parallel::disjoint() }.for_each(marks.masks.len(), MASK_BITS, |item| {
        let (i, part) =
            if along_rows { (item / width, item % width) } else { (item % a.m, item / a.m) };
        visit(i * width + part, i, part * MASK_BITS);
    })
}

/// The entries that are in the row and column of entry k, and follow it without a gap. `None` if k
/// itself follows such a one.
#[inline(always)]
fn repeats_of(a: Pattern, k: usize, nnz: usize) -> Option<Range<usize>> {
    let is_alike = |l: usize| l < nnz && a.column(l) == a.column(k);
    if !is_alike(k.wrapping_sub(1)) && !is_alike(k + 1) {
        return Some(0..0);
    }
    let last = a.offsets.len().saturating_sub(2);
    let row = a.row(parallel::partition_point(0..last, |i| a.offsets.get(i + 1) <= k));
    (k <= row.start || !is_alike(k - 1))
        .then(|| k + 1..(k + 1..row.end).find(|l| !is_alike(*l)).unwrap_or(row.end))
}

/// Without a pattern, there are no duplicates and no doubts.
pub fn mark_and_rank(
    a: Dense,
    pattern: Option<Csr>,
    duplicates: Duplicates,
    bound: Option<Bound>,
    marks: Marks,
) -> Result {
    let doubts = AtomicBool::new(false);
    // Rows that ascend have no runs to look for.
    let disorder = pattern.map(|a| disorder(a.pattern(), a.values.len())).transpose()?;
    let (descends, repeats) = disorder.unwrap_or_default();
    let runs =
        pattern.filter(|_| repeats).map(|pattern| Runs { pattern, duplicates, doubts: &doubts });
    mark(a, runs, bound, marks)?;
    counts_to_offsets(marks.ranks, Base::Zero, None)?;
    let doubt = i64::from(descends || doubts.into_inner()) << marks.count_bits;
    marks.ranks.typed::<i64>().update(marks.masks.len(), |total| total + doubt);
    Ok(())
}

#[derive(Clone, Copy)]
struct Runs<'a> {
    pattern: Csr<'a>,
    duplicates: Duplicates,
    doubts: &'a AtomicBool,
}

/// Whether any row descends, and whether any has neighbours in one column.
fn disorder(a: Pattern, nnz: usize) -> Result<(bool, bool)> {
    let (m, descends, repeats) =
        (a.offsets.len().saturating_sub(1), AtomicBool::new(false), AtomicBool::new(false));
    // SAFETY: the tasks only read.
    unsafe { parallel::disjoint() }.for_each(m, 1 + nnz / m.max(1), |i| {
        for k in a.row(i).start + 1..a.row(i).end.min(nnz) {
            match a.column(k - 1).cmp(&a.column(k)) {
                Ordering::Less => {}
                Ordering::Equal => repeats.store(true, Relaxed),
                Ordering::Greater => descends.store(true, Relaxed),
            }
        }
    })?;
    Ok((descends.into_inner(), repeats.into_inner()))
}

fn mark(a: Dense, runs: Option<Runs>, bound: Option<Bound>, marks: Marks) -> Result {
    match a.values.ty() {
        Type::I8 | Type::U8 => mark_as(a, runs, bound, marks, |value: u8| f32::from(value)),
        Type::I32 | Type::U32 => mark_as(a, runs, bound, marks, |value: i32| f64::from(value)),
        Type::I64 => mark_as(a, runs, bound, marks, |value: i64| f32::from(value != 0)),
        ty => {
            with_float!(ty, S => mark_as(a, runs, bound, marks, <S as Widen<<S as Stored>::Wide>>::widen))
        }
    }
}

fn unfused_magnitude<T: Field>(z: T) -> T::Real {
    let (a, b) = (z.real_part().magnitude(), z.imaginary_part().magnitude());
    let (large, small) = if a > b { (a, b) } else { (b, a) };
    let ratio = small / large;
    let plain = large * (ratio * ratio + T::Real::ONE).sqrt();
    // Zeros and infinities.
    if plain.is_nan() { z.magnitude() } else { plain }
}

/// |z|, all but always rounded to nearest: the root h is corrected by (a² + b² - h²) / 2h.
fn nearest_magnitude<T: Field>(z: T) -> T::Real {
    let (x, y) = (z.real_part().magnitude(), z.imaginary_part().magnitude());
    let (a, b, fma) = (if x > y { x } else { y }, if x > y { y } else { x }, Value::mul_add);
    if !T::TYPE.is_complex() {
        return x;
    }
    let square = b * b;
    let rough = fma(a, a, square).sqrt();
    let (difference, sum) = (rough - a, rough + a);
    let residual = fma(-difference, sum, square) + fma(b, b, -square);
    let nearest = rough + fma(-difference, a - (sum - rough), residual) / (rough + rough);
    // Squares that overflow or vanish spoil the correction.
    let is_sound =
        nearest.is_finite() && (square * T::Real::from(f32::EPSILON * f32::EPSILON)).is_normal();
    if is_sound { nearest } else { z.magnitude() }
}

/// Integers are only compared with zero, so their sign does not matter.
fn mark_as<S: Element, T: Field>(
    a: Dense,
    runs: Option<Runs>,
    bound: Option<Bound>,
    marks: Marks,
    comparable: impl Fn(S) -> T,
) -> Result {
    let (masks, ranks) = (marks.masks.typed::<u32>(), marks.ranks.typed::<i64>());
    let (values, pattern) = (a.values.bits::<S>(), runs.map(|it| it.pattern.pattern()));
    let rounding = bound.map_or(Rounding::Nearest, |bound| bound.rounding);
    let magnitude = |value: T| match rounding {
        Rounding::Nearest => nearest_magnitude(value),
        Rounding::Fused => value.magnitude(),
        Rounding::Unfused => unfused_magnitude(value),
    };
    let bound = bound.map(|Bound { threshold, .. }| match threshold.ty() {
        Type::F16 => threshold.get::<F16>().to_f32().into(),
        _ => threshold.get::<T::Real>(),
    });
    let stays = |value: T| {
        let is_nan = value.real_part().is_nan() || value.imaginary_part().is_nan();
        bound.map_or(value != T::ZERO, |bound| is_nan || magnitude(value) > bound)
    };
    let is_set = |value: T, k: usize| {
        let Some((runs, pattern)) = runs.zip(pattern) else { return stays(value) };
        let repeats = repeats_of(pattern, k, a.n);
        if runs.duplicates == Duplicates::Add {
            let add = |sum, l| sum + comparable(values.get(l));
            return repeats.is_some_and(|repeats| stays(repeats.fold(value, add)));
        }
        if !stays(value) && value != T::ZERO && !repeats.is_some_and(|it| it.is_empty()) {
            runs.doubts.store(true, Relaxed);
        }
        stays(value)
    };
    for_masks(a, marks, &|at, i, first| {
        let mask = (0..MASK_BITS.min(a.n - first)).fold(0u32, |mask, bit| {
            let value = comparable(values.get(a.position(i, first + bit)));
            mask | u32::from(is_set(value, first + bit)) << bit
        });
        masks.set(at, mask);
        ranks.set(at, mask.count_ones().into());
    })
}

/// How many bits of the masks before this one are set.
fn rank(marks: Marks, at: usize) -> usize {
    marks.count_of(marks.ranks.typed::<i64>().get(at))
}

/// Offsets from `base`, or lengths if there is none.
pub fn delimit(marks: Marks, pattern: Option<Csr>, to: Array, base: Option<Base>) -> Result {
    let masks = marks.masks.typed::<u32>();
    let offsets = pattern.map(|a| a.pattern().offsets);
    let start = |i: usize| {
        let bit = offsets.map_or(i * marks.width * MASK_BITS, |offsets| offsets.get(i));
        let (at, before) = (bit / MASK_BITS, (1 << (bit % MASK_BITS)) - 1);
        rank(marks, at)
            + if before == 0 { 0 } else { (masks.get(at) & before).count_ones() as usize }
    };
    let to = to.indices(base.unwrap_or_default());
    // SAFETY: each item writes its own element.
    unsafe { parallel::disjoint() }.for_each(to.len(), 4, |i| {
        to.set(i, if base.is_some() { start(i) } else { start(i + 1).wrapping_sub(start(i)) });
    })
}

pub fn place(
    a: Dense,
    marks: Marks,
    pattern: Option<Csr>,
    duplicates: Duplicates,
    c: Coo,
    offsets: Option<Array>,
) -> Result {
    let masks = marks.masks.typed::<u32>();
    let (rows, columns) = (c.rows.indices(c.base), c.columns.indices(c.base));
    let pattern = pattern.map(|a| a.pattern());
    let runs = pattern.filter(|_| duplicates == Duplicates::Add);
    with_bits!(c.values.ty(), T => {
        let (from, to) = (a.values.bits::<T>(), c.values.bits::<T>());
        for_masks(a, marks, &|at, i, first| {
            let mut mask = masks.get(at);
            for k in rank(marks, at)..rank(marks, at + 1).min(c.nnz) {
                let j = first + mask.trailing_zeros() as usize;
                mask &= mask - 1;
                to.set(k, from.get(a.position(i, j)));
                for repeat in runs.and_then(|it| repeats_of(it, j, a.n)).unwrap_or(0..0) {
                    add_element(a.values, repeat, c.values, k);
                }
                columns.set(k * c.stride, pattern.map_or(j, |pattern| pattern.column(j)));
                if rows.len() > 0 {
                    rows.set(k * c.stride, i);
                }
            }
        })
    })?;
    offsets.map_or(Ok(()), |offsets| delimit(marks, None, offsets, Some(c.base)))
}

/// One pass of the radix selection that `kernels/convert/prune.hip` describes. A is row-major.
pub fn settle_digit(a: Dense, rank: usize, shift: usize, search: Array) -> Result {
    with_type!(a.values.ty(), [F16: u16, F32: i32, F64: i64], I => settle::<I>(a, rank, shift, search))
}

/// As integers of type `I`, real numbers lose their sign to a mask.
fn settle<I: Element + Into<i64>>(a: Dense, rank: usize, shift: usize, search: Array) -> Result {
    let unsigned = i64::MAX >> (64 - 8 * size_of::<I>());
    let (values, search) = (a.values.bits::<I>(), search.indices(Base::Zero));
    let (bits, mut below, len) = (search.get(0), search.get(1), a.m * a.n);

    let tasks = parallel::tasks_for(len);
    // SAFETY: the tasks only read.
    let counts = unsafe { parallel::disjoint() }.map(tasks, |task| {
        let (mut counts, share) = (vec![0usize; DIGITS], parallel::share(len, tasks, task));
        for i in share.start / a.n..share.end.div_ceil(a.n) {
            for j in share.start.saturating_sub(i * a.n)..a.n.min(share.end - i * a.n) {
                let magnitude = (values.get(a.position(i, j)).into() & unsigned) as usize;
                if let Some(count) = counts.get_mut((magnitude ^ bits) >> shift) {
                    *count += 1;
                }
            }
        }
        counts
    });
    for digit in 0..DIGITS {
        let count: usize = counts.iter().map(|counts| counts[digit]).sum();
        if rank < below + count {
            search.set(0, bits | digit << shift);
            search.set(1, below);
            break;
        }
        below += count;
    }
    Ok(())
}
