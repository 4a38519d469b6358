// Analyses a pattern, and resets the signals before a sweep.
#include "schedule.hip"

template <class W>
KERNEL(BLOCK) reset(i64 count, W* signals, i64 word, i64* counters, i64* pivot, i64 structural) {
    for (i64 k : my_share(count)) signals[k] = W(word);
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        counters[0] = counters[1] = 0;
        *pivot = structural;
    }
}

// The parts of a `Survey`, each of which starts at zero.
struct Figures {
    i64 broken, descents, wide, entries, longest, rows_from_missing;
};

// Fills in `split`. The rows are sorted if the columns descend only from one row to the next, so
// no thread has to walk a row.
template <class I, class J> KERNEL(BLOCK) survey(Csr<I, J> a, Split<I> split, Figures* figures) {
    i64 entries = smaller(a.begin(a.m), a.nnz), descents = 0, longest = 0, rows_from_missing = 0;
    bool broken = a.begin(0) != 0, wide = false;
    for (i64 k : my_share(entries)) {
        broken |= a.column(k) < 0;
        wide |= a.column(k) >= a.m;
        descents += k > 0 && a.column(k) < a.column(k - 1);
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
        if (past == at) rows_from_missing = larger(rows_from_missing, a.m - row);
    }

    auto keep_greatest = [](i64* figure, i64 value) {
        value = Block<BLOCK>::reduce(value, Greatest{});
        if (threadIdx.x == 0) atomic_max(figure, value);
    };
    keep_greatest(&figures->longest, longest);
    keep_greatest(&figures->rows_from_missing, rows_from_missing);
    descents = Block<BLOCK>::sum(descents);
    if (threadIdx.x == 0) atomic_add(&figures->descents, descents);
    if (broken) atomic_max(&figures->broken, i64(1));
    if (wide) atomic_max(&figures->wide, i64(1));
    if (blockIdx.x == 0 && threadIdx.x == 0) figures->entries = entries;
}

// What a row has learnt of the rows that it depends on.
template <class J> struct Depth {
    J level;    // one more than the highest so far
    u64 inside; // the lanes of this wave that hold some of them
};

// levels[row], which start at -1, with a thread for each row in natural order. A wave goes round in
// step: each lane takes in what other waves have published so far, without waiting, and then the
// lanes settle among themselves all that they can.
template <class I, class J>
KERNEL(BLOCK) find_levels(Csr<I, J> a, Split<I> split, J* levels, i64* counters) {
    constexpr int BATCH = 4;
    __shared__ J settled[BLOCK];
    int lane = Wave::lane();
    J* of_lane = settled + (threadIdx.x - lane);
    auto turn = [&](i64 k) { return split.upper ? a.m - 1 - k : k; };
    auto draw = [&] { return atomic_add(counters, i64(BLOCK)); };
    J deepest = 0;

    for (i64 first; (first = for_whole_block(draw)) < a.m;) {
        i64 step = first + threadIdx.x, row = turn(step);
        bool pending = step < a.m;
        Entries rest = pending ? split.dependencies(a, row) : Entries{0, 0, split.upper ? -1 : 1};
        Depth<J> mine = {0, 0};
        u64 done = 0;

        // False if that row's level is not known yet. Looking again does no harm.
        auto look = [&](i64 column, Depth<J>& depth) {
            i64 holder = turn(column) - (step - lane);
            if (holder >= 0) {
                depth.inside |= 1ull << holder;
                return true;
            }
            J level = load_relaxed(levels + column);
            depth.level = larger(depth.level, J(level + 1));
            return level >= 0;
        };

        while (true) {
            // The whole wave helps with long rows.
            for (u64 owners = Wave::ballot(rest.count >= WAVE); owners; owners &= owners - 1) {
                int owner = lowest_bit(owners);
                Entries theirs = Wave::shuffle(rest, owner);
                Depth<J> depth = {0, 0};
                while (theirs.count >= WAVE && Wave::all(look(a.column(theirs[lane]), depth)))
                    theirs.skip(WAVE);
                J level = Wave::reduce(depth.level, Greatest{});
                u64 inside = Wave::reduce(depth.inside, [](u64 x, u64 y) { return x | y; });
                if (lane == owner) {
                    rest = theirs;
                    mine = {larger(mine.level, level), mine.inside | inside};
                }
            }
            while (rest.count > 0 && rest.count < WAVE) {
                i64 count = smaller(rest.count, i64(BATCH)), columns[BATCH];
                bool known = true;
#pragma unroll
                for (int n = 0; n < BATCH; n++) columns[n] = n < count ? a.column(rest[n]) : 0;
#pragma unroll
                for (int n = 0; n < BATCH; n++) known &= n >= count || look(columns[n], mine);
                if (!known) break;
                rest.skip(count);
            }
            while (u64 ready = Wave::ballot(pending && rest.count == 0 && !(mine.inside & ~done))) {
                if (ready >> lane & 1) {
                    for (u64 lanes = mine.inside; lanes; lanes &= lanes - 1)
                        mine.level = larger(mine.level, J(of_lane[lowest_bit(lanes)] + 1));
                    of_lane[lane] = mine.level;
                    store_relaxed(levels + row, mine.level);
                    pending = false;
                }
                done |= ready;
                Wave::sync();
            }
            if (!Wave::any(pending)) break;
            back_off();
        }
        deepest = larger(deepest, mine.level);
    }
    deepest = Block<BLOCK>::reduce(deepest, Greatest{});
    if (threadIdx.x == 0) atomic_max(counters + 1, i64(deepest));
}
