// Runs each row of a triangle after the rows that it depends on, in one launch.
//
// Blocks draw tickets, and a ticket stands for the next rows in an order in which dependencies come
// first. So whatever a row waits for is in a block that has started, and the earliest unfinished
// row can always go on.
#pragma once
#include "prelude.hip"

// `count` positions from `first`, in steps of 1 or -1.
struct Entries {
    i64 first, count, step;

    DEVICE i64 operator[](i64 n) const { return first + n * step; }
    DEVICE void skip(i64 n) { first += n * step, count -= n; }
};

// Where each row of a sorted pattern meets the diagonal, as in ops/schedule.rs.
template <class I> struct Split {
    i64 upper;
    I* edges;
    I* diagonals; // -1 where there is none

    // The entries through which a row depends on others. The nearest, likely the last to be done,
    // comes last.
    template <class Matrix> DEVICE Entries dependencies(const Matrix& a, i64 row) const {
        i64 edge = edges[row], far = upper ? a.end(row) : a.begin(row);
        return upper ? Entries{far - 1, far - edge, -1} : Entries{far, edge - far, 1};
    }
};

template <class I, class J> struct Schedule {
    Split<I> split;
    const I* sources;
    i64 m, parts;
    const J* rows;
    const J* levels;
    i64* counters; // the next ticket, and the highest level reached
    void* signals;
    i64* pivot;

    // Where entry k has its value.
    DEVICE i64 source(i64 k) const { return sources ? sources[k] : k; }

    DEVICE void report_pivot(i64 row) const { atomic_min(pivot, row); }

    // Signal::Count. Every lane of a group calls this after its last write for a row.
    template <int LANES> DEVICE void finish(i64 row) const {
        Group<LANES>::sync();
        if (Group<LANES>::lane() != 0) return;
        if (parts == 1)
            store_release((i32*)signals + row, 1);
        else
            add_ordered((i32*)signals + row, 1);
    }

    // Signal::Count. Afterwards this lane may read what was written for `row`, and after a
    // `Group::sync` so may the rest of its group.
    DEVICE void wait_for(i64 row) const {
        while (load_acquire((const i32*)signals + row) < parts) back_off();
    }
};

// Signal::Value. A number is its own flag, which saves a fence and a second trip to memory. Until it
// is sent all its bits are set: a NaN, and so one that is sent as another.
template <class R> struct Bits {
    using Type = i64;
};
template <> struct Bits<f32> {
    using Type = i32;
};

template <class R> DEVICE bool has_arrived(R value) {
    return bit_cast<typename Bits<R>::Type>(value) != -1;
}
template <class R> DEVICE R peek(const R* from) { return load_relaxed(from); }
template <class R> DEVICE void send(R* to, R value) {
    store_relaxed(to, has_arrived(value) ? value : bit_cast<R>(typename Bits<R>::Type(-2)));
}

template <class R> DEVICE bool has_arrived(Complex<R> z) {
    return has_arrived(z.re) && has_arrived(z.im);
}
template <class R> DEVICE Complex<R> peek(const Complex<R>* from) {
    return {peek(&from->re), peek(&from->im)};
}
template <class R> DEVICE void send(Complex<R>* to, Complex<R> z) {
    send(&to->re, z.re);
    send(&to->im, z.im);
}

// `seen` is what a `peek` gave.
template <class T> DEVICE T receive(const T* from, T seen) {
    for (; !has_arrived(seen); seen = peek(from)) back_off();
    return seen;
}

DEVICE int lowest_bit(u64 bits) { return __popcll((bits - 1) & ~bits); }

// Once all its threads are here, the first calls `draw`, and they all get the result.
template <class Draw> DEVICE i64 for_whole_block(Draw draw) {
    __shared__ i64 drawn;
    __syncthreads();
    if (threadIdx.x == 0) drawn = draw();
    __syncthreads();
    return drawn;
}

// A block that is more levels ahead than this waits on one word, so that polls of many words, by
// threads that cannot go on yet, do not hold up those that can.
constexpr int LEVELS_AHEAD = 8;

// Gives each part of each row to a group of LANES. `prepare(row, part)` may load what depends on no
// other row, but must neither wait nor write. It returns the work on the row, which may wait for
// the rows that this one depends on, and must signal. Every thread of the block makes this call.
template <int LANES, class I, class J, class Prepare>
DEVICE void each_row_prepared(const Schedule<I, J>& s, Prepare prepare) {
    constexpr int GROUPS = BLOCK / LANES;
    i64 items = s.m * s.parts, *reached = s.counters + 1;
    auto slot_of = [&](i64 item) {
        item = smaller(item, items - 1);
        return s.parts == 1 ? item : item / s.parts;
    };
    for (i64 first = -1;;) {
        first = for_whole_block([&] {
            if (first >= 0) atomic_max(reached, i64(s.levels[slot_of(first + GROUPS - 1)]));
            i64 next = atomic_add(s.counters, i64(GROUPS));
            i64 needed = next < items ? s.levels[slot_of(next)] - LEVELS_AHEAD : 0;
            while (needed > 0 && load_relaxed(reached) < needed) back_off();
            return next;
        });
        if (first >= items) return;

        i64 item = first + threadIdx.x / LANES, slot = slot_of(item);
        bool pending = item < items;
        J level = s.levels[slot];
        auto work = prepare(i64(s.rows[slot]), pending ? item - slot * s.parts : 0);
        // A wave takes its levels in turn, so no lane waits for another of the same wave.
        while (u64 waiting = Wave::ballot(pending)) {
            if (level == Wave::shuffle(level, lowest_bit(waiting)) && pending) {
                work();
                pending = false;
            }
            Wave::sync();
        }
    }
}

// `each_row_prepared` with nothing to prepare: it calls `work(row, part)`.
template <int LANES, class I, class J, class Work>
DEVICE void each_row(const Schedule<I, J>& s, Work work) {
    each_row_prepared<LANES>(s, [&](i64 row, i64 part) { return [=] { work(row, part); }; });
}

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
