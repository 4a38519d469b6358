use crate::runtime::cpu::parallel;
use crate::runtime::cpu::parallel::partition_point;
use crate::{Array, Base, Result, Scalar, Value};

pub fn zero(array: Array) -> Result {
    with_bits!(array.ty(), T => {
        let array = array.bits::<T>();
        parallel::for_ranges(array.len(), 1, |range| {
            let part = array.part(range);
            (0..part.len()).for_each(|k| part.set(k, T::default()));
        })
    })
}

pub fn sequence(indices: Array, start: i64, step: i64) -> Result {
    let indices = indices.indices(Base::Zero);
    parallel::for_each(indices.len(), 1, |k| indices.set_raw(k, start + k as i64 * step))
}

pub fn convert_indices(from: Array, from_base: Base, to: Array, to_base: Base) -> Result {
    let (from, to) = (from.indices(from_base), to.indices(to_base));
    parallel::for_each(from.len(), 1, |k| to.set(k, from.get(k)))
}

pub fn scale(beta: Scalar, y: Array) -> Result {
    with_sum!(y.ty(), T => {
        let (beta, y) = (beta.get::<T>(), y.typed::<T>());
        parallel::for_ranges(y.len(), 1, |range| vectorized!({
            let part = y.part(range);
            for k in 0..part.len() {
                part.update(k, |y| y.times(beta));
            }
        }))
    })
}

/// Between f32 and a 16-bit float, in either direction.
pub fn convert_reals(from: Array, to: Array) -> Result {
    let widens = to.ty() == crate::Type::F32;
    let (narrow, wide) = if widens { (from, to.typed::<f32>()) } else { (to, from.typed()) };
    with_type!(narrow.ty(), [F16: crate::F16, BF16: crate::BF16], T => {
        let narrow = narrow.typed::<T>();
        parallel::for_each(from.len(), 1, |k| match widens {
            true => wide.set(k, narrow.get(k).to_f32()),
            false => narrow.set(k, T::from_f32(wide.get(k))),
        })
    })
}

pub fn gather(from: Array, indices: Array, base: Base, to: Array) -> Result {
    with_bits!(to.ty(), T => {
        let (from, indices, to) = (from.bits::<T>(), indices.indices(base), to.bits::<T>());
        parallel::for_each(indices.len(), 1, |k| to.set(k, from.get(indices.get(k))))
    })
}

pub fn scatter(from: Array, indices: Array, base: Base, to: Array) -> Result {
    with_bits!(to.ty(), T => {
        let (from, indices, to) = (from.bits::<T>(), indices.indices(base), to.bits::<T>());
        parallel::for_each(indices.len(), 1, |k| to.set(indices.get(k), from.get(k)))
    })
}

pub fn counts_to_offsets(counts: Array, base: Base, total: Option<Array>) -> Result {
    let (m, offsets) = (counts.len() - 1, counts.indices(base));
    let parts = parallel::tasks_for(m);
    let part = |k| parallel::share(m, parts, k);
    let sums =
        parallel::map(parts, |k| part(k).map(|i| offsets.get_raw(i) as usize).sum::<usize>());
    parallel::run(parts, &|k| {
        let mut offset = sums[..k].iter().sum();
        for i in part(k) {
            let count = offsets.get_raw(i) as usize;
            offsets.set(i, offset);
            offset += count;
        }
    });
    let sum = sums.iter().sum();
    offsets.set(m, sum);
    total.map_or(Ok(()), |total| sequence(total, sum as i64, 0))
}

pub fn offsets_to_indices(
    offsets: Array,
    from_base: Base,
    indices: Array,
    to_base: Base,
) -> Result {
    let (offsets, indices) = (offsets.indices(from_base), indices.indices(to_base));
    parallel::for_ranges(indices.len(), 1, |entries| {
        let last = offsets.len().saturating_sub(2);
        let mut row = partition_point(0..last, |row| offsets.get(row + 1) <= entries.start);
        for k in entries {
            while row < last && offsets.get(row + 1) <= k {
                row += 1;
            }
            indices.set(k, row);
        }
    })
}

pub fn indices_to_offsets(
    indices: Array,
    from_base: Base,
    offsets: Array,
    to_base: Base,
) -> Result {
    let (indices, offsets) = (indices.indices(from_base), offsets.indices(to_base));
    parallel::for_ranges(offsets.len(), 1 + indices.len() / offsets.len().max(1), |rows| {
        let mut k = partition_point(0..indices.len(), |k| indices.get(k) < rows.start);
        for row in rows {
            while k < indices.len() && indices.get(k) < row {
                k += 1;
            }
            offsets.set(row, k);
        }
    })
}
