// Packs the rows, in the order of levels, into bundles that each fill one wave.
//
// The rows of a bundle have one level and take equally many lanes, so none waits for another.
#pragma once
#include "schedule/schedule.hip"

// The dependencies that a lane takes at a time.
constexpr int TERMS = 4;

// A row's key is its level times this, plus its class. Class c > 0 takes
// 2^(c - 1) lanes. A long row is of class 0, and takes a whole wave.
constexpr int CLASSES = 8;
// With more entries than this on both sides of the diagonal, a row that depends on any is long.
constexpr int LONG_ROW = 128;

DEVICE int lanes_of_class(int c) { return c == 0 ? WAVE : 1 << (c - 1); }

// What a solve needs to know of a row. N holds both offsets and indices.
template <class N> struct alignas(16) Task {
    N row, diagonal, first, count;
};

template <class N> struct alignas(16) Bundle {
    N first, rows, lanes;
    // A row some levels back, or -1. Until it is done, it is not worth looking for any other.
    N gate;
};

template <class N> struct Bundles {
    i64 count;
    Bundle<N>* bundles;
    Task<N>* tasks;
};

template <class I, class J, class N>
KERNEL(BLOCK) classify(Csr<I, J> a, Split<I> split, const J* levels, N* keys, J* rows) {
    for (i64 step : my_share(a.m)) {
        i64 row = split.turn(a.m, step), count = split.dependencies(a, row).count;
        int c = count > WAVE || (count > 0 && a.end(row) - a.begin(row) > LONG_ROW) ? 0 : 1;
        while (c > 0 && lanes_of_class(c) * TERMS < count) c++;
        keys[step] = N(levels[step]) * CLASSES + c;
        rows[step] = J(row);
    }
}

// Besides where the key changes, bundles start at the multiples of the rows that they hold.
template <class N> DEVICE bool starts_bundle(const N* keys, i64 k) {
    int rows = WAVE / lanes_of_class(keys[k] % CLASSES);
    return (k & (rows - 1)) == 0 || keys[k] != keys[k - 1];
}

template <class N> KERNEL(BLOCK) mark_bundles(i64 m, const N* keys, N* starts) {
    for (i64 k : my_share(m)) starts[k] = starts_bundle(keys, k);
}

// `before` counts the bundles that start before each of the sorted rows. Writes their `levels`.
template <class I, class J, class N>
KERNEL(BLOCK) fill_bundles(Csr<I, J> a, Split<I> split, const N* keys, const J* rows,
                           const N* before, J* levels, Bundles<N> out) {
    // A gate lies this many levels back. Many gates to a level keep their polls apart.
    constexpr int GATE_LEVELS = 3, GATES = 32;
    for (i64 k : my_share(a.m)) {
        N row = rows[k], key = keys[k], bundle = before[k];
        Entries entries = split.dependencies(a, row);
        out.tasks[k] = {row, N(split.diagonals[row]), N(entries.first), N(entries.count)};
        levels[k] = J(key / CLASSES);
        if (before[k + 1] == bundle) continue;

        int lanes = lanes_of_class(key % CLASSES);
        i64 end = smaller((k | (WAVE / lanes - 1)) + 1, a.m);
        if (keys[end - 1] != key)
            end = partition_point(k, end, [&](i64 other) { return keys[other] == key; });
        N past_gate = (key / CLASSES - GATE_LEVELS + 1) * CLASSES;
        i64 gates = partition_point(0, k, [&](i64 other) { return keys[other] < past_gate; });
        i64 spread = smaller(i64(GATES), (k - gates) / 8 + 1), gate = gates - 1 - bundle % spread;
        out.bundles[bundle] = {N(k), N(end - k), lanes, gate < 0 ? N(-1) : N(rows[gate])};
    }
}
