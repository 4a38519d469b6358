// A stable sort within rows.
//
// Rows are cut into pieces, and a block sorts those that start in its tile, in shared memory: an
// entry counts those that it passes in a short run, and runs then merge in twos. A second kernel
// merges the pieces of long rows, eight runs at a time. In every merge an entry finds its own place,
// by a binary search of each other run.
#include "primitives/search.hip"
#include "primitives/alarm.hip"

#include "prelude/conditional.hip"

constexpr int PER_THREAD = 4;
// The most entries of a piece, and those of a tile.
constexpr int PIECE = PER_THREAD * BLOCK;
constexpr int SHORT_RUN = 32, WAY_BITS = 3;

// The values may be null.
template <class K, class V> struct Pairs {
    K* keys;
    V* values;
};

// The rows are given by their offsets, or else by each entry's `index`, which ascends.
template <class I> struct Rows {
    i64 m, nnz, base;
    const I *offsets, *index;

    // A number that bounds `around`. The whole wave must call it.
    DEVICE i64 locate(i64 k) const {
        if (!offsets) return 0;
        return partition_point_by<WAVE>(0, m - 1, [&](i64 row) { return offsets[row + 1] - base <= k; });
    }

    // The row of entry k, which lies between entries that `locate` put at `low` and `high`.
    DEVICE Range around(i64 k, i64 low, i64 high) const {
        if (offsets) {
            const I* row = offsets + low;
            for (I len = I(high - low + 1); len > 1; len -= len / 2) row += row[len / 2] <= I(k + base) ? len / 2 : 0;
            // Offsets that leave entries out must not lead outside the arrays.
            return {smaller(k, larger<i64>(0, row[0] - base)), larger(k + 1, smaller(nnz, row[1] - base))};
        }
        const I own = index[k];
        i64 back = 4, on = 4;
        while (k - back > 0 && index[k - back] == own) back *= 4;
        while (k + on < nnz && index[k + on] == own) on *= 4;
        return {partition_point(larger<i64>(0, k - back), k, [&](i64 l) { return index[l] != own; }),
                partition_point(k + 1, smaller(nnz, k + on), [&](i64 l) { return index[l] == own; })};
    }
};

// A piece of a long row.
struct Piece {
    i64 first;
    Range row;
};
constexpr int PIECE_WORDS = 3;
static_assert(sizeof(Piece) == PIECE_WORDS * sizeof(i64), "the host makes room by words");

// It starts at zero.
struct Progress {
    i32 pieces, levels, tickets, finished;
};
constexpr int PROGRESS_WORDS = 4;
static_assert(sizeof(Progress) == PROGRESS_WORDS * sizeof(i32), "likewise");

// The merges of a row. They go back and forth between its own place and the spare one, and end in its own.
DEVICE int levels_of(Range row) {
    return row.len() <= PIECE ? 0 : (64 - __clzll((row.len() - 1) / PIECE) + WAY_BITS - 1) / WAY_BITS;
}

// A tile's pieces reach up to a piece beyond it.
constexpr int SLOTS = 2 * PER_THREAD;

// Calls visit(n, k) for this thread's n'th slot k, of the first `count`.
template <class Visit> DEVICE void each_slot(int count, Visit visit) {
#pragma unroll
    for (int n = 0; n < SLOTS; n++)
        if (const int k = n * BLOCK + threadIdx.x; k < count) visit(n, k);
}

template <class I, class K, class V>
RESIDENT_KERNEL(BLOCK, sizeof(I) + sizeof(K) == 8 ? 4 : 2)
sort_pieces(Rows<I> rows, Pairs<K, V> pairs, Pairs<K, V> spare, Piece* list, Progress* progress) {
    __shared__ K keys[SLOTS * BLOCK];
    __shared__ V values[SLOTS * BLOCK];
    __shared__ i64 edges[2], bounds[2];
    for (i64 tile : my_share<BLOCK>(ceil_div(rows.nnz, PIECE))) {
        __syncthreads();
        if (const int side = threadIdx.x / WAVE; side < 2) {
            const i64 k = smaller((tile + side) * PIECE, rows.nnz - 1), bound = rows.locate(k);
            const Range row = rows.around(k, bound, bound);
            const i64 next = smaller(row.end, row.begin + ceil_div(k - row.begin, PIECE) * PIECE);
            if (Wave::lane() == 0) edges[side] = (tile + side) * PIECE < rows.nnz ? next : rows.nnz, bounds[side] = bound;
        }
        __syncthreads();
        const i64 first = edges[0];
        const int count = int(edges[1] - first);

        K key[SLOTS] = {};
        V value[SLOTS] = {};
#pragma unroll
        for (int n = 0; n < SLOTS; n++) {
            const int k = n * BLOCK + threadIdx.x;
            load_if(k < count, pairs.keys + first + k, key[n]);
            load_if(k < count && pairs.values, pairs.values + first + k, value[n]);
        }
        // Of each slot's piece: where it begins, and in the high half its length.
        int pieces[SLOTS], longest = 0, to_spare = 0;
        each_slot(count, [&](int n, int k) {
            const Range row = rows.around(first + k, bounds[0], bounds[1]);
            const int begin = larger(0, k - int((first + k - row.begin) & (PIECE - 1)));
            const int len = int(smaller<i64>(smaller(PIECE, count - begin), row.end - first - begin));
            pieces[n] = begin | len << 16, longest = larger(longest, len);
            if (const int levels = levels_of(row)) {
                to_spare |= levels % 2 << n;
                if (k == begin) list[atomic_add(&progress->pieces, 1)] = {first + k, row}, atomic_max(&progress->levels, levels);
            }
        });
        each_slot(count, [&](int n, int k) { keys[k] = key[n], values[k] = value[n]; });
        __syncthreads();
        bool falls = false;
        each_slot(count, [&](int n, int k) { falls |= k > (pieces[n] & 0xffff) && key[n] < keys[k - 1]; });
        falls = __syncthreads_or(falls);

        for (int width = SHORT_RUN, goes_on = falls; goes_on; width *= 2) {
            int places[SLOTS];
            each_slot(count, [&](int n, int k) {
                const int begin = pieces[n] & 0xffff, len = pieces[n] >> 16;
                const int start = begin + ((k - begin) & -width), end = smaller(start + width, begin + len);
                const int middle = smaller(start + width / 2, end);
                const K own = key[n];
                int place = start;
                if (width == SHORT_RUN) {
                    for (int l = start; l < end; l++) place += l < k ? keys[l] <= own : keys[l] < own;
                } else {
                    // Equal keys of the first run come first.
                    const bool is_first = k < middle;
                    const K* const other = keys + (is_first ? middle : start);
                    int passed = 0;
                    for (int left = is_first ? end - middle : middle - start; left > 0; left /= 2) {
                        const K probe = other[passed + left / 2];
                        passed += (is_first ? probe < own : probe <= own) ? left - left / 2 : 0;
                    }
                    place = k + passed - (is_first ? 0 : middle - start);
                }
                places[n] = place;
            });
            __syncthreads();
            each_slot(count, [&](int n, int) { keys[places[n]] = key[n], values[places[n]] = value[n]; });
            goes_on = __syncthreads_or(longest > width);
            each_slot(count, [&](int n, int k) { key[n] = keys[k], value[n] = values[k]; });
        }
        each_slot(count, [&](int n, int k) {
            if (!falls && !(to_spare >> n & 1)) return;
            (to_spare >> n & 1 ? spare.keys : pairs.keys)[first + k] = key[n];
            if (pairs.values) (to_spare >> n & 1 ? spare.values : pairs.values)[first + k] = value[n];
        });
    }
}

// Where entry k of `len` goes, when runs of `width` merge.
template <class Len, class K> DEVICE Len merged_place(const K* keys, Len len, Len width, Len k) {
    constexpr int WAYS = 1 << WAY_BITS;
    const Len run = k / width, start = run / WAYS * WAYS * width;
    const K own = keys[k];
    const int own_way = int(run % WAYS);
    Len ends[WAYS], places[WAYS];
#pragma unroll
    for (int way = 0; way < WAYS; way++) {
        places[way] = Len(smaller<i64>(len, start + i64(way) * width));
        ends[way] = way == own_way ? places[way] : smaller<Len>(len, places[way] + width);
    }
    Len place = start + k % width;
    for (Len step = width; step > 0; step /= 2) {
        K probes[WAYS] = {};
#pragma unroll
        for (int way = 0; way < WAYS; way++) load_if(ends[way] - places[way] >= step, keys + places[way] + step - 1, probes[way]);
#pragma unroll
        for (int way = 0; way < WAYS; way++)
            if (ends[way] - places[way] >= step && (way < own_way ? probes[way] <= own : probes[way] < own))
                places[way] += step, place += step;
    }
    return place;
}

// Each level has as many shares as there are blocks. They go by ticket, so those that a block waits
// for are running or done.
template <class I, class K, class V>
KERNEL(BLOCK) merge_pieces(Pairs<K, V> pairs, Pairs<K, V> spare, const Piece* list, Progress* progress) {
    const int levels = load_relaxed(&progress->levels), parts = load_relaxed(&progress->pieces) * PER_THREAD;
    const int shares = smaller(int(gridDim.x), parts);
    if (int(blockIdx.x) >= shares) return;
    for (bool has_worked = false;; has_worked = true) {
        const int ticket = Block<BLOCK>::once([=] {
            if (has_worked) add_release(&progress->finished, 1);
            const int ticket = atomic_add(&progress->tickets, 1), level = ticket / shares;
            if (level < levels) {
                while (load_relaxed(&progress->finished) < level * shares) back_off();
                load_acquire(&progress->finished);
            }
            return ticket;
        });
        const int level = ticket / shares;
        if (level >= levels) return;
        for (int part = ticket % shares; part < parts; part += shares) {
            const Piece piece = list[part / PER_THREAD];
            const i64 k = piece.first + part % PER_THREAD * BLOCK + threadIdx.x, begin = piece.row.begin;
            const int left = levels_of(piece.row) - level;
            if (left <= 0 || k >= piece.row.end) continue;
            const K* const keys = left % 2 ? spare.keys : pairs.keys;
            const i64 width = i64(PIECE) << level * WAY_BITS;
            const i64 place = begin + merged_place<Unsigned<I>>(keys + begin, piece.row.len(), width, k - begin);
            (left % 2 ? pairs.keys : spare.keys)[place] = keys[k];
            if (pairs.values) (left % 2 ? pairs.values : spare.values)[place] = (left % 2 ? spare.values : pairs.values)[k];
        }
    }
}

// Gathers A's entries in an order. If that keeps to the rows, and in each of them strictly ascends
// by column and then by origin, it takes every entry once, and is the stable sort.
template <class I, class J, class T>
KERNEL(BLOCK) try_order(Csr<I, J, T> a, const I* order, Csr<I, J, T> to, Alarm fails) {
    for (i64 span : my_share<WAVE>(ceil_div(a.nnz, PER_THREAD * WAVE))) {
        const i64 first = span * PER_THREAD * WAVE;
        auto entry = [&](int step) { return smaller(first + step * WAVE + Wave::lane(), a.nnz - 1); };
        auto origin = [&](i64 k) { return I(smaller<Unsigned<I>>(order[k], a.nnz - 1)); };
        I origins[PER_THREAD], before[PER_THREAD];
        J columns[PER_THREAD], lower[PER_THREAD], rows[PER_THREAD];
        T values[PER_THREAD];
#pragma unroll
        for (int step = 0; step < PER_THREAD; step++)
            origins[step] = origin(entry(step)), before[step] = origin(larger<i64>(entry(step) - 1, 0));
#pragma unroll
        for (int step = 0; step < PER_THREAD; step++) {
            columns[step] = a.columns[origins[step]], lower[step] = a.columns[before[step]];
            values[step] = load_cached(a.values + origins[step]);
        }
        find_rows_of_wave(a.offsets, a.base, first, 0, a.m - 1, rows);
        bool fits = true;
#pragma unroll
        for (int step = 0; step < PER_THREAD; step++) {
            const i64 k = first + step * WAVE + Wave::lane(), begin = a.begin(rows[step]), end = a.end(rows[step]);
            if (k >= a.nnz) continue;
            to.columns[k] = columns[step], to.values[k] = values[step];
            fits &= begin <= origins[step] && origins[step] < end && order[k] == origins[step];
            fits &= k == begin || lower[step] < columns[step] ||
                    (lower[step] == columns[step] && before[step] < origins[step]);
        }
        fails.raise_if(!fits);
    }
}

// Entry k goes to `places[k]`, or else to k. Nothing does if there is an alarm, and it is raised.
template <class I, class J, class T>
KERNEL(BLOCK) move_entries(Csr<I, J, T> a, const I* places, Csr<I, J, T> to, Alarm fails) {
    if (fails.word && fails.is_raised()) return;
    for (i64 span : my_share<WAVE>(ceil_div(a.nnz, PER_THREAD * WAVE))) {
        i64 targets[PER_THREAD];
        J columns[PER_THREAD];
        T values[PER_THREAD];
        const i64 first = span * PER_THREAD * WAVE + Wave::lane();
#pragma unroll
        for (int step = 0; step < PER_THREAD; step++) {
            const i64 k = smaller(first + step * WAVE, a.nnz - 1);
            targets[step] = places ? places[k] : k, columns[step] = a.columns[k], values[step] = load_cached(a.values + k);
        }
#pragma unroll
        for (int step = 0; step < PER_THREAD; step++)
            if (first + step * WAVE < a.nnz)
                to.columns[targets[step]] = columns[step], to.values[targets[step]] = values[step];
    }
}
