use super::plan::Pairs;
use crate::runtime::cpu::{parallel, push};
use crate::{Array, Base, Result};

/// The rough number of comparisons for each entry.
const COST: usize = 4;

/// Sorts the pairs within each run of equal `rows`. A task takes the runs that start in its range.
pub fn within_rows(rows: Array, pairs: Pairs, _spare: Pairs) -> Result {
    let (rows, keys) = (rows.indices(Base::Zero), pairs.keys.indices(Base::Zero));
    let values = pairs.values.map(|values| values.indices(Base::Zero));
    parallel::for_ranges(rows.len(), COST, |range| {
        let mut sorted = Vec::new();
        for start in range.filter(|k| *k == 0 || rows.get(*k) != rows.get(k - 1)) {
            let run = (start..rows.len()).take_while(|k| rows.get(*k) == rows.get(start));
            if run.clone().is_sorted_by_key(|k| keys.get_raw(k)) {
                continue;
            }
            sorted.clear();
            for k in run {
                push(&mut sorted, (keys.get_raw(k), k, values.map_or(0, |v| v.get_raw(k))));
            }
            // Positions break ties, since the stable sort aborts when memory runs out.
            sorted.sort_unstable_by_key(|&(key, k, _)| (key, k));
            for (k, (key, _, value)) in (start..).zip(&sorted) {
                keys.set_raw(k, *key);
                if let Some(values) = values {
                    values.set_raw(k, *value);
                }
            }
        }
    })
}

/// Stores the keys in this order, and finds whether that is the stable sort within rows.
pub fn try_order(rows: Array, keys: Array, order: Array, to: Array) -> Result<bool> {
    let [rows, keys, order, to] = [rows, keys, order, to].map(|array| array.indices(Base::Zero));
    let (len, tasks) = (rows.len(), parallel::tasks_for(rows.len()));
    let rank = |k: usize| {
        let origin = order.get(k);
        (origin < len && rows.get(origin) == rows.get(k)).then(|| (keys.get_raw(origin), origin))
    };
    let fits = |k: usize| {
        let Some(own) = rank(k) else { return false };
        to.set_raw(k, own.0);
        k == 0 || rows.get(k - 1) != rows.get(k) || rank(k - 1) < Some(own)
    };
    Ok(!parallel::map(tasks, |task| parallel::share(len, tasks, task).all(fits)).contains(&false))
}
