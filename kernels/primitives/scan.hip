// Sums and prefix sums in two launches, so that no block waits for another. Block b owns the
// `part_len` items from b * part_len on.
#include "prelude.hip"

template <class T, class Total>
KERNEL(BLOCK) sum_parts(i64 len, i64 part_len, const T* items, Total* sums) {
    i64 first = blockIdx.x * part_len;
    Total sum = 0;
    for (i64 k : Block<BLOCK>::share(first, smaller(len, first + part_len))) sum += items[k];
    sum = Block<BLOCK>::sum(sum);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// Turns m counts into m + 1 offsets, given the sums of all parts but the last, whose place
// receives the total.
template <class I>
KERNEL(BLOCK) scan_parts(i64 m, i64 part_len, I* counts, i64 base, i64* sums) {
    constexpr int RUN = 4;
    i64 before = 0;
    for (i64 part : Block<BLOCK>::share(0, blockIdx.x)) before += sums[part];
    before = Block<BLOCK>::sum(before);

    i64 last = smaller(m, (blockIdx.x + 1) * part_len);
    for (i64 tile = blockIdx.x * part_len; tile < last; tile += RUN * BLOCK) {
        i64 first = tile + RUN * threadIdx.x, mine = 0, all;
        I run[RUN];
#pragma unroll
        for (int k = 0; k < RUN; k++) mine += run[k] = first + k < last ? counts[first + k] : 0;
        i64 offset = base + before + Block<BLOCK>::offset(mine, all);
#pragma unroll
        for (int k = 0; k < RUN; offset += run[k++])
            if (first + k < last) counts[first + k] = I(offset);
        before += all;
    }
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) {
        counts[m] = I(base + before);
        sums[blockIdx.x] = before;
    }
}
