// Offsets to and from sorted indices, with even work whatever the lengths of the rows.
#pragma once
#include "primitives/teams.hip"

// The rows of entries first, first + WAVE, ..., all of which lie in rows `low` to `high`.
template <class I, class J, int N>
DEVICE void find_rows(const I* offsets, i64 base, i64 first, J low, J high, J (&rows)[N]) {
    const I entry = I(first + base);
#pragma unroll
    for (J& row : rows) row = low;
    for (J len = high - low + 1; len > 1; len -= len / 2) {
#pragma unroll
        for (int k = 0; k < N; k++)
            if (offsets[rows[k] + len / 2] - k * WAVE <= entry) rows[k] += len / 2;
    }
}

// `find_rows` for a wave that takes the entries from `first` on, in any of rows `low` to `high`.
template <class I, class J, int N>
DEVICE void find_rows_of_wave(const I* offsets, i64 base, i64 first, i64 low, i64 high,
                              J (&rows)[N]) {
    constexpr int LANES = 4;
    const i64 edge = first + Wave::lane() / LANES % 2 * (N * WAVE - 1);
    auto ends_before = [=](i64 row) { return offsets[row + 1] - base <= edge; };
    const J bound = J(partition_point_by<LANES>(low, high, ends_before));
    find_rows(offsets, base, first + Wave::lane(), Wave::shuffle(bound, 0),
              Wave::shuffle(bound, LANES), rows);
}

// The entries that a thread takes.
constexpr int PER_LANE = 8;

template <class I, class J>
KERNEL(BLOCK) offsets_to_indices(i64 m, const I* offsets, i64 from_base, i64 nnz, J* indices,
                                 i64 to_base) {
    for (i64 span : my_share<WAVE>(ceil_div(nnz, PER_LANE * WAVE))) {
        J rows[PER_LANE];
        find_rows_of_wave(offsets, from_base, span * PER_LANE * WAVE, 0, m - 1, rows);
#pragma unroll
        for (int step = 0; step < PER_LANE; step++) {
            const i64 k = (span * PER_LANE + step) * WAVE + Wave::lane();
            if (k < nnz) indices[k] = J(rows[step] + to_base);
        }
    }
}

// One block counts indices that are in no order, and sums the counts.
template <class I, class J>
DEVICE void count_unsorted(i64 nnz, const J* indices, i64 from_base, i64 len, I* offsets, i64 to_base) {
    for (i64 row : Block<BLOCK>::share(0, len)) store_relaxed(&offsets[row], I(0));
    __syncthreads();
    for (i64 k : Block<BLOCK>::share(0, nnz))
        if (u64(indices[k] - from_base) < u64(len)) atomic_add(&offsets[indices[k] - from_base], I(1));
    __syncthreads();
    I before = I(to_base), all;
    for (i64 first = 0; first < len; first += BLOCK, before += all) {
        const i64 row = first + threadIdx.x;
        const I offset = Block<BLOCK>::offset(row < len ? load_relaxed(&offsets[row]) : I(0), all);
        if (row < len) offsets[row] = before + offset;
    }
}

// Each entry writes the offsets of the rows after its predecessor's, up to its own. A whole
// stretch of empty rows is instead found by a search, so that no gap falls to one wave.
// Nothing is done if `needed` points to zero. Given `finished`, a ticket, the last block starts
// afresh if any met a descent.
template <class I, class J>
KERNEL(BLOCK) indices_to_offsets(i64 nnz, const J* indices, i64 from_base, i64 len, I* offsets,
                                 i64 to_base, const i32* needed, i32* finished) {
    constexpr int STRETCH = 4096, SHORT_GAP = 16;
    using Row = Unsigned<J>;
    if (needed && *needed == 0) return;
    // The first row that starts after entry k.
    auto after = [=](i64 k) {
        const Row index = indices[larger<i64>(0, smaller(k, nnz - 1))];
        return k < 0 ? 0 : k >= nnz ? Row(len) : smaller(Row(len), Row(index - Row(from_base) + 1));
    };
    auto fill = [=](i64 first, i64 last, i64 k) {
        for (i64 row : Wave::share(first, last)) offsets[row] = I(k + to_base);
    };

    bool descends = false;
    const i64 stretches = len / STRETCH;
    for (i64 task : my_share<WAVE>(stretches + ceil_div(nnz + 1, PER_LANE * WAVE))) {
        if (task < stretches) {
            const Row first = Row(task * STRETCH);
            const i64 k =
                partition_point_by<WAVE>(0, nnz, [=](i64 k) { return after(k) <= first; });
            if (after(k) - first >= STRETCH) fill(first, first + STRETCH, k);
            continue;
        }
        const i64 start = (task - stretches) * PER_LANE * WAVE;
        Row ends[PER_LANE], carried = after(start - 1);
#pragma unroll
        for (int step = 0; step < PER_LANE; step++)
            ends[step] = after(start + step * WAVE + Wave::lane());
#pragma unroll
        for (int step = 0; step < PER_LANE; step++) {
            const Row last = ends[step], previous = Wave::shuffle_up(last, 1);
            descends |= last < (Wave::lane() == 0 ? carried : previous);
            const Row first = descends ? last : Wave::lane() == 0 ? carried : previous;
            const I offset = I(start + step * WAVE + Wave::lane() + to_base);
            carried = Wave::shuffle(last, WAVE - 1);
            const bool is_long = last - first > SHORT_GAP;
#pragma unroll 1
            for (Row row = is_long ? last : first; row < last; row++) offsets[row] = offset;
#pragma unroll 1
            for (u64 gaps = Wave::ballot(is_long); gaps != 0; gaps &= gaps - 1) {
                const int lane = lowest_bit(gaps);
                const i64 from = Wave::shuffle(first, lane), to = Wave::shuffle(last, lane);
                const i64 head = smaller(to, ceil_div(from, STRETCH) * STRETCH);
                fill(from, head, start + step * WAVE + lane);
                fill(larger(head, to / STRETCH * STRETCH), to, start + step * WAVE + lane);
            }
        }
    }

    if (!finished) return;
    // The low half counts the blocks, and the high half those with a descent.
    const i32 own = 1 + (__syncthreads_or(descends) ? 1 << 16 : 0);
    bool starts_afresh = false;
    if (threadIdx.x == 0) {
        const i32 all = add_release(finished, own) + own;
        if ((all & 0xffff) == i32(gridDim.x)) {
            starts_afresh = all >> 16 != 0 && load_acquire(finished) != 0;
            store_relaxed(finished, 0);
        }
    }
    if (__syncthreads_or(starts_afresh)) count_unsorted(nnz, indices, from_base, len, offsets, to_base);
}
