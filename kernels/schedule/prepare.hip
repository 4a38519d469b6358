// Analyses a pattern, and resets the signals before a sweep.
#include "schedule/schedule.hip"

// Sets `count` words in each of `lines` lines, which start `stride` words apart.
template <class W>
KERNEL(BLOCK) reset(i64 lines, i64 count, i64 stride, W* signals, i64 word, i64* counters,
                    i64* pivot, i64 structural) {
    for (i64 k : my_share(lines * count))
        signals[lines == 1 ? k : k / count * stride + k % count] = W(word);
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        counters[0] = counters[REACHED] = 0;
        *pivot = structural;
    }
}

// The parts of a `Survey`, each of which starts at zero.
struct Figures {
    i64 broken, descents, wide, entries, longest, widest, chained, rows_from_missing;
};

// Fills in `split`. The rows are sorted if the columns descend only from one row to the next, so
// no thread has to walk a row.
template <class I, class J> KERNEL(BLOCK) survey(Csr<I, J> a, Split<I> split, Figures* figures) {
    i64 entries = smaller(a.begin(a.m), a.nnz), descents = 0;
    i64 longest = 0, widest = 0, chained = 0, rows_from_missing = 0;
    bool broken = a.begin(0) != 0, wide = false;
    Steps mine = my_share(entries);
#pragma unroll 4
    for (i64 k = mine.first; k < entries; k += mine.step) {
        i64 column = a.column(k);
        broken |= column < 0;
        wide |= column >= a.m;
        descents += column < a.column(larger(k - 1, i64(0)));
    }
    for (i64 row : my_share(a.m)) {
        i64 begin = a.begin(row), end = a.end(row);
        if (begin < 0 || begin > end || end > a.nnz) {
            broken = true;
            continue;
        }
        descents -= begin > 0 && begin < end && a.column(begin) < a.column(begin - 1);
        i64 at = partition_point(begin, end, [&](i64 k) { return a.column(k) < row; }), past = at;
        while (past < end && a.column(past) == row) past++;
        split.edges[row] = split.upper ? past : at;
        split.diagonals[row] = past > at ? at : -1;
        longest = larger(longest, split.upper ? end - past : at - begin);
        widest = larger(widest, larger(at - begin, end - at));
        chained += split.upper ? past < end && a.column(past) == row + 1
                               : at > begin && a.column(at - 1) == row - 1;
        if (past == at) rows_from_missing = larger(rows_from_missing, a.m - row);
    }

    auto keep_greatest = [](i64* figure, i64 value) {
        value = Block<BLOCK>::reduce(value, Greatest{});
        if (threadIdx.x == 0) atomic_max(figure, value);
    };
    keep_greatest(&figures->longest, longest);
    keep_greatest(&figures->widest, widest);
    keep_greatest(&figures->rows_from_missing, rows_from_missing);
    descents = Block<BLOCK>::sum(descents), chained = Block<BLOCK>::sum(chained);
    if (threadIdx.x == 0)
        atomic_add(&figures->descents, descents), atomic_add(&figures->chained, chained);
    if (broken) atomic_max(&figures->broken, i64(1));
    if (wide) atomic_max(&figures->wide, i64(1));
    if (blockIdx.x == 0 && threadIdx.x == 0) figures->entries = entries;
}
