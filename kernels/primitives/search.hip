// Offsets to and from sorted indices. One binary search for each output keeps the work even,
// whatever the lengths of the rows, and neighbours' searches meet in the cache.
#include "prelude.hip"

template <class I, class J>
KERNEL(BLOCK) offsets_to_indices(i64 m, const I* offsets, i64 from_base, i64 nnz, J* indices,
                                 i64 to_base) {
    for (i64 k : my_share(nnz)) {
        auto ends_before = [=](i64 row) { return offsets[row + 1] - from_base <= k; };
        indices[k] = J(partition_point(0, m - 1, ends_before) + to_base);
    }
}

template <class I, class J>
KERNEL(BLOCK) indices_to_offsets(i64 nnz, const J* indices, i64 from_base, i64 len, I* offsets,
                                 i64 to_base) {
    for (i64 row : my_share(len)) {
        auto is_above = [=](i64 k) { return indices[k] - from_base < row; };
        offsets[row] = I(partition_point(0, nnz, is_above) + to_base);
    }
}
