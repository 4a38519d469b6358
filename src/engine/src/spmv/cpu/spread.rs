//! The transposed CSR product for real values and 32-bit columns, by tiles of rows.
//!
//! A row's last step goes on into the next row and adds minus zero there, which changes nothing and
//! saves a mispredicted branch. Each element gets its terms in the order of the portable loop.

use std::arch::x86_64::*;
use std::ops::Range;

use super::avx2::takes;
use super::product::{STEP, Sink};
use super::tile::{Columns, ROWS, Tile};
use super::vec4::Vec4;
use crate::runtime::cpu::{Slice, cache};
use crate::{Array, Csr, Type, Value};

/// How many entries ahead the matrix is prefetched.
const AHEAD: usize = 512;
/// The lengths of a tile are foreseen if more rows than this have that of the next.
const MOSTLY: u32 = 48;

/// Adds alpha xᵢ times row i to y, from `row` on, for rows that lie among `entries`. Returns the
/// first that it leaves undone.
#[inline(always)]
pub fn spread<T: Value>(
    a: Csr,
    alpha: T,
    x: Array,
    row: usize,
    entries: Range<usize>,
    sink: &mut Sink<T>,
) -> usize {
    if !takes(a) || a.values.ty() != T::TYPE {
        return row;
    }
    let (alpha, sink) = (&raw const alpha, std::ptr::from_mut(sink));
    // SAFETY: the processor has the features, and each cast is to the type that the tag names.
    unsafe {
        match T::TYPE {
            Type::F32 => spread_as::<__m128>(a, *alpha.cast(), x, row, entries, &mut *sink.cast()),
            _ => spread_as::<__m256d>(a, *alpha.cast(), x, row, entries, &mut *sink.cast()),
        }
    }
}

/// # Safety
/// [`takes`] must hold, for values of this type.
#[target_feature(enable = "avx2,fma,bmi1")]
unsafe fn spread_as<V: Vec4>(
    a: Csr,
    alpha: V::Real,
    x: Array,
    mut row: usize,
    entries: Range<usize>,
    sink: &mut Sink<V::Real>,
) -> usize {
    // SAFETY: the caller's promise.
    let Some(columns) = (unsafe { Columns::of(a) }) else { return row };
    let mut tile = Tile::new(Columns { usable: columns.usable.min(entries.end), ..columns });
    let (offsets, values) = (a.pattern().offsets, a.values.typed::<V::Real>());
    let is_large = a.columns.bytes() + a.values.bytes() > cache::LARGE;
    let mut factors = [V::Real::ZERO; ROWS];
    while row < a.m
        && tile.load(offsets, row..a.m).is_some()
        && tile.entries().start >= entries.start
    {
        let x = x.typed::<V::Real>().part(row..row + tile.count);
        factors.iter_mut().zip(x.iter()).for_each(|(factor, x)| *factor = alpha.times(x));
        match (is_large, tile.even().count_ones() > MOSTLY) {
            (true, _) => add_rows::<V, true, false>(&tile, values, &factors, sink),
            (_, true) => add_rows::<V, false, true>(&tile, values, &factors, sink),
            _ => add_rows::<V, false, false>(&tile, values, &factors, sink),
        }
        row += tile.count;
    }
    row
}

/// Adds the rows of a tile. If they are `EVEN` their ends are foreseen, and need no overrun.
#[inline(never)]
#[target_feature(enable = "avx2,fma,bmi1")]
fn add_rows<V: Vec4, const LARGE: bool, const EVEN: bool>(
    tile: &Tile,
    values: Slice<V::Real>,
    factors: &[V::Real; ROWS],
    sink: &mut Sink<V::Real>,
) {
    let (first, mut rows) = (tile.entries().start, tile.filled);
    let (columns, values) = (tile.columns.skip(first), values.address().wrapping_add(first));
    let (y, origin) = (sink.y.address(), sink.first + columns.base as usize);
    // No stored column leads further, and one below the origin must not wrap round to within it.
    let len = sink.y.len().min((i32::MAX as usize).saturating_sub(origin));
    let mut add = {
        #[inline(always)]
        |k: usize, of_a: V, of_x: V, count: usize| {
            // SAFETY: the processor has the features, k is in the tile, and the places are checked.
            unsafe {
                let places = columns.four(k, origin as u32);
                let (of_a, of_x) = (of_a.to_array(), of_x.to_array());
                for lane in 0..STEP {
                    if EVEN && lane >= count {
                        return;
                    }
                    if places[lane] >= len {
                        let rest = (k + lane..k + count, of_x[0]);
                        return add_rest(columns, values, rest, sink);
                    }
                    let y = y.add(places[lane]);
                    y.write_unaligned(of_a[lane].mul_add(of_x[lane], y.read_unaligned()));
                }
            }
        }
    };
    while rows != 0 {
        let i = rows.trailing_zeros() as usize;
        let Range { start: mut k, end } = tile.row_within(i);
        // SAFETY: the processor has the features, and the tile's rows may be overrun.
        unsafe {
            let factor = V::splat(factors[i]);
            while k + STEP < end {
                if LARGE {
                    cache::prefetch_far(columns.address.wrapping_add(k + 2 * AHEAD));
                    cache::prefetch_far(values.wrapping_add(k + AHEAD));
                }
                add(k, V::load(values.add(k)), factor, STEP);
                k += STEP;
            }
            let (mut last, mut factor) = (V::load(values.add(k)), factor);
            if !EVEN {
                last = last.first_lanes(end - k, V::splat(-V::Real::ZERO));
                factor = factor.first_lanes(end - k, V::splat(V::Real::ZERO));
            }
            add(k, last, factor, end - k);
        }
        rows &= rows - 1;
    }
}

/// Finishes a step that has met a stray.
///
/// # Safety
/// There must be a column and a value for each of the entries.
#[cold]
#[inline(never)]
unsafe fn add_rest<T: Value>(
    Columns { address, base, .. }: Columns,
    values: *const T,
    (entries, factor): (Range<usize>, T),
    sink: &mut Sink<T>,
) {
    vectorized!(|isa| for k in entries {
        // SAFETY: the caller's promise.
        let (column, value) = unsafe {
            (address.add(k).cast::<i32>().read_unaligned(), values.add(k).read_unaligned())
        };
        sink.add_product(isa, (column as usize).wrapping_sub(base as usize), value, factor);
    })
}
