// A stable sort within rows.
//
// Rows are cut into pieces, and a block sorts those that start in its share of the entries, a window
// at a time, in shared memory. An entry counts those that it passes in a short run. Runs then merge
// in twos, where a thread searches for the start of its part of the result, and walks on from there.
// A second kernel merges the pieces of long rows, eight runs at a time: an entry finds its own place,
// by a binary search of each other run.
#include "primitives/search.hip"

#include "prelude/conditional.hip"

constexpr int PER_THREAD = 4;
// The most entries of a piece.
constexpr int PIECE = PER_THREAD * BLOCK;
// A thread's part of a window, which holds two pieces. It is odd, so that parts start in different banks.
constexpr int SLOTS = 2 * PER_THREAD + 1, WINDOW = SLOTS * BLOCK;
constexpr int SHORT_RUN = 16, WAY_BITS = 3;

// The values may be null.
template <class K, class V> struct Pairs {
    K* keys;
    V* values;
};

// The rows are given by their offsets, or else by each entry's `index`, which ascends.
template <class I> struct Rows {
    i64 m, nnz, base;
    const I *offsets, *index;

    // The row of entry k, if there are offsets. The whole wave must call it.
    DEVICE i64 locate(i64 k) const {
        if (!offsets) return 0;
        return partition_point_by<WAVE>(0, m - 1, [&](i64 row) { return offsets[row + 1] - base <= k; });
    }

    // The entries of the row in which entry k was located.
    DEVICE Range around(i64 k, i64 row) const {
        if (offsets) return {offsets[row] - base, offsets[row + 1] - base};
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
    // What `inspect` found.
    i32 rows_fall, columns_fall, columns_fall_in_a_row;
    i32 pieces, levels, tickets, finished;
};
constexpr int PROGRESS_WORDS = 7;
static_assert(sizeof(Progress) == PROGRESS_WORDS * sizeof(i32), "likewise");

// The merges of a row. They go back and forth between its own place and the spare one, and end in its own.
DEVICE int levels_of(Range row) {
    return row.len() <= PIECE ? 0 : (64 - __clzll((row.len() - 1) / PIECE) + WAY_BITS - 1) / WAY_BITS;
}

// Looks at the order of a COO matrix, and copies it if given arrays for that.
template <class I>
KERNEL(BLOCK) inspect(Coo<I> a, const I* extras, Coo<I> copy, I* copied_extras, Progress* progress) {
    bool rows_fall = false, columns_fall = false, both = false;
    for (i64 span : my_share<WAVE>(ceil_div(a.nnz, PER_THREAD * WAVE))) {
        const i64 first = span * PER_THREAD * WAVE + Wave::lane();
        I rows[PER_THREAD], columns[PER_THREAD], others[PER_THREAD] = {};
#pragma unroll
        for (int step = 0; step < PER_THREAD; step++) {
            const i64 k = smaller(first + step * WAVE, a.nnz - 1), before = larger<i64>(k - 1, 0);
            rows[step] = a.rows[k], columns[step] = a.columns[k];
            load_if(copied_extras != nullptr, extras + k, others[step]);
            const I above = a.rows[before];
            const bool falls = columns[step] < a.columns[before];
            rows_fall |= rows[step] < above, columns_fall |= falls, both |= falls && rows[step] == above;
        }
#pragma unroll
        for (int step = 0; step < PER_THREAD; step++) {
            const i64 k = first + step * WAVE;
            if (copy.rows && k < a.nnz) copy.rows[k] = rows[step], copy.columns[k] = columns[step];
            if (copied_extras && k < a.nnz) copied_extras[k] = others[step];
        }
    }
    auto report = [](bool found, i32* flag) {
        if (__syncthreads_or(found) && threadIdx.x == 0) store_relaxed(flag, 1);
    };
    report(rows_fall, &progress->rows_fall), report(columns_fall, &progress->columns_fall);
    report(both, &progress->columns_fall_in_a_row);
}

// Whether the key at l comes before `own`, which is at k.
template <class K> DEVICE bool precedes(K key, int l, K own, int k) {
    if constexpr (sizeof(K) == 4) return i64(u64(key) << 32 | u32(l)) < i64(u64(own) << 32 | u32(k));
    return l < k ? key <= own : key < own;
}

// Calls visit(n, k) for this thread's n'th slot k, of the first `count`.
template <class Visit> DEVICE void each_slot(int count, Visit visit) {
#pragma unroll
    for (int n = 0; n < SLOTS; n++)
        if (const int k = n * BLOCK + threadIdx.x; k < count) visit(n, k);
}

// A word that says where a piece begins in its window, how long it is, and whether it goes to the spare arrays.
DEVICE int begin_of(int piece) { return piece & 0xffff; }
DEVICE int len_of(int piece) { return piece >> 17; }
constexpr int TO_SPARE = 1 << 16;

// The `count` entries from `first` on, in shared memory. A piece starts at the first.
template <class K, class V> struct Window {
    i64 first;
    int count;
    K* keys;
    V* values;
    int* pieces;

    // The word of the piece that begins at k. If told to, it lists a long row's piece that the window holds whole.
    DEVICE int piece_at(int k, Range row, bool lists, Piece* list, Progress* progress) const {
        const int len = int(smaller<i64>(PIECE, row.end - first - k)), levels = levels_of(row);
        if (lists && levels > 0 && k + len <= count)
            list[atomic_add(&progress->pieces, 1)] = {first + k, row}, atomic_max(&progress->levels, levels);
        return k | len << 17 | levels % 2 * TO_SPARE;
    }

    // Gives every entry its piece, by a search of the index.
    template <class I> DEVICE void assign_entries(const Rows<I>& rows, Piece* list, Progress* progress) const {
        for (int k = threadIdx.x; k < count; k += BLOCK) {
            const Range row = rows.around(first + k, 0);
            const int rank = int(first + k - row.begin) & (PIECE - 1);
            pieces[k] = piece_at(k - rank, row, rank == 0, list, progress);
        }
    }

    // The same, with a lane for each of rows `low` to `high`. The row of the last goes to `last_row`.
    template <class I>
    DEVICE void assign_rows(const Rows<I>& rows, i64 low, i64 high, i64* last_row, Piece* list, Progress* progress) const {
        const I start = I(first + rows.base);
        for (i64 top = low + threadIdx.x / WAVE * WAVE; top <= high; top += BLOCK) {
            const i64 row = top + Wave::lane();
            const I begin = rows.offsets[smaller(row, high + 1)] - start, end = rows.offsets[smaller(row + 1, high + 1)] - start;
            const bool is_short = begin >= 0 && end - begin <= WAVE;
            if (is_short && begin < count)
                for (int k = int(begin); k < smaller(int(end), count); k++) pieces[k] = int(begin) | int(end - begin) << 17;
            if (begin < count && count <= end) *last_row = row;
            for (u64 others = Wave::ballot(!is_short && begin < count && end > 0); others != 0; others &= others - 1) {
                const i64 from = Wave::shuffle(begin, lowest_bit(others)), to = Wave::shuffle(end, lowest_bit(others));
                for (int at = int(larger<i64>(from, 0)), stop = int(smaller<i64>(to, count)); at < stop; at += PIECE) {
                    const int piece = piece_at(at, {first + from, first + to}, Wave::lane() == 0, list, progress);
                    for (int k = at + Wave::lane(); k < smaller(stop, at + PIECE); k += WAVE) pieces[k] = piece;
                }
                Wave::rejoin();
            }
            const I reached = Wave::shuffle(end, WAVE - 1);
            if (reached >= count) break;
            if (reached == Wave::shuffle(begin, 0)) {
                auto is_empty = [&](i64 row) { return rows.offsets[row + 1] - start <= reached; };
                top += larger<i64>(partition_point_by<WAVE>(top, high, is_empty) - top - WAVE, 0) / BLOCK * BLOCK;
            }
        }
    }

    // The run of at most `width` entries that holds entry k.
    DEVICE Span<int> run_of(int k, int width) const {
        const int begin = smaller(k, begin_of(pieces[k])), start = begin + ((k - begin) & -width);
        return {start, smaller(width, larger(k + 1, smaller(count, begin + len_of(pieces[k]))) - start)};
    }

    // Merges the halves of every run of `width`, and says whether any thread's piece is longer still.
    DEVICE bool merge(int width, int longest) const {
        const int own = threadIdx.x * SLOTS;
        K merged[SLOTS];
        V moved[SLOTS];
        // The next entry of each half, and where they end.
        int a = 0, middle = 0, b = 0, end = 0;
        auto enter = [&](int k) {
            const Span<int> run = run_of(k, width);
            a = run.begin, end = a + run.len, b = middle = smaller(a + width / 2, end);
        };
        if (own < count) {
            enter(own);
            // So many come before this thread's part. Equal keys of the first half come first.
            const int before = own - a;
            int low = larger(0, before - (end - middle));
            for (int high = smaller(before, middle - a); low < high;) {
                const int probe = (low + high) / 2;
                if (keys[a + probe] <= keys[b + before - probe - 1]) low = probe + 1;
                else high = probe;
            }
            a += low, b += before - low;
        }
#pragma unroll
        for (int n = 0; n < SLOTS; n++) {
            if (own + n >= count) break;
            if (own + n == end) enter(end);
            const K left = keys[smaller(a, end - 1)], right = keys[smaller(b, end - 1)];
            const bool takes_left = a < middle && (b >= end || left <= right);
            merged[n] = takes_left ? left : right, moved[n] = values[takes_left ? a : smaller(b, end - 1)];
            a += takes_left, b += !takes_left;
        }
        __syncthreads();
#pragma unroll
        for (int n = 0; n < SLOTS; n++)
            if (own + n < count) keys[own + n] = merged[n], values[own + n] = moved[n];
        return __syncthreads_or(longest > width);
    }
};

template <class I, class K, class V>
RESIDENT_KERNEL(BLOCK, sizeof(I) + sizeof(K) == 8 ? 4 : 2)
sort_pieces(Rows<I> rows, i64 share, Pairs<K, V> pairs, Pairs<K, V> spare, Piece* list, Progress* progress) {
    // A stable sort by row keeps columns that ascend throughout in order.
    if (!rows.offsets && !(progress->rows_fall ? progress->columns_fall : progress->columns_fall_in_a_row)) return;
    __shared__ K keys[WINDOW];
    __shared__ V values[WINDOW];
    __shared__ int pieces[WINDOW];
    __shared__ i64 edges[2], bounds[2], last_row;
    if (const int side = threadIdx.x / WAVE; side < 2) {
        const i64 k = smaller((blockIdx.x + side) * share, rows.nnz), bound = rows.locate(k);
        // Entries that the offsets leave out stay as they are.
        const Range row = rows.offsets || k < rows.nnz ? rows.around(k, bound) : Range{k, k};
        const i64 next = smaller(row.end, row.begin + ceil_div(larger<i64>(k - row.begin, 0), PIECE) * PIECE);
        if (Wave::lane() == 0) edges[side] = larger<i64>(0, smaller(next, rows.nnz)), bounds[side] = bound;
    }
    __syncthreads();
    i64 low = bounds[0];
    for (Window<K, V> window{edges[0], 0, keys, values, pieces}; window.first < edges[1]; window.first += window.count) {
        const i64 first = window.first;
        int& count = window.count = int(smaller<i64>(edges[1] - first, WINDOW));
        K key[SLOTS] = {};
#pragma unroll
        for (int n = 0; n < SLOTS; n++) load_if(int(n * BLOCK + threadIdx.x) < count, pairs.keys + first + n * BLOCK + threadIdx.x, key[n]);
        if (rows.offsets)
            window.assign_rows(rows, low, bounds[1], &last_row, list, progress);
        else
            window.assign_entries(rows, list, progress);
        each_slot(count, [&](int n, int k) { keys[k] = key[n]; });
        __syncthreads();
        if (rows.offsets) low = larger(low, last_row);
        // A piece that the window cuts is left to the next.
        if (const int last = pieces[count - 1]; count == WINDOW && begin_of(last) + len_of(last) > count)
            count = larger(PIECE, smaller(count, begin_of(last)));
        int longest = 0;
        bool moves = false;
        each_slot(count, [&](int n, int k) {
            longest = larger(longest, len_of(pieces[k]));
            moves |= (pieces[k] & TO_SPARE) || (k > begin_of(pieces[k]) && key[n] < keys[k - 1]);
        });
        if (!__syncthreads_or(moves)) continue;

        V value[SLOTS] = {};
        int places[SLOTS];
#pragma unroll
        for (int n = 0; n < SLOTS; n++)
            load_if(int(n * BLOCK + threadIdx.x) < count && pairs.values, pairs.values + first + n * BLOCK + threadIdx.x, value[n]);
        each_slot(count, [&](int n, int k) {
            const Span<int> run = window.run_of(k, SHORT_RUN);
            places[n] = run.begin;
            for (int l = run.begin; l < run.begin + run.len; l++) places[n] += precedes(keys[l], l, key[n], k);
        });
        __syncthreads();
        each_slot(count, [&](int n, int) { keys[places[n]] = key[n], values[places[n]] = value[n]; });
        for (int width = SHORT_RUN, goes_on = __syncthreads_or(longest > width); goes_on;)
            goes_on = window.merge(width *= 2, smaller(longest, PIECE));
        each_slot(count, [&](int, int k) {
            const bool to_spare = pieces[k] & TO_SPARE;
            (to_spare ? spare.keys : pairs.keys)[first + k] = keys[k];
            if (pairs.values) (to_spare ? spare.values : pairs.values)[first + k] = values[k];
        });
        __syncthreads();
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
    bool fits = true;
    for_entries(a.m, a.offsets, a.base, 1, a.nnz, [&](i64 k, i64 row) {
        auto bounded = [&](I origin) { return I(smaller<Unsigned<I>>(origin, a.nnz - 1)); };
        const I origin = order[k], before = order[larger<i64>(k - 1, 0)], begin = I(a.begin(row)), end = I(a.end(row));
        const J column = a.columns[bounded(origin)], lower = a.columns[bounded(before)];
        to.values[k] = a.values[bounded(origin)], to.columns[k] = column;
        fits &= (begin <= origin) & (origin < end) & ((k == begin) | (lower < column) | ((lower == column) & (before < origin)));
    });
    fails.raise_if(!fits);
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
