use super::parallel;
use crate::ops::sort::Pairs;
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
            sorted.extend(run.map(|k| (keys.get_raw(k), values.map_or(0, |v| v.get_raw(k)))));
            sorted.sort_by_key(|(key, _)| *key);
            for (k, (key, value)) in (start..).zip(&sorted) {
                keys.set_raw(k, *key);
                if let Some(values) = values {
                    values.set_raw(k, *value);
                }
            }
        }
    })
}
