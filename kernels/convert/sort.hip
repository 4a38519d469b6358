// A stable sort within rows. In a short row, each entry counts those that it has to pass.
//
// If any row is long, a merge sort follows, which cuts the entries into runs with no regard for the
// rows. When two runs merge, only the row that lies across their seam moves, so a long row is
// shared among many blocks.
#include "prelude.hip"

constexpr int PER_THREAD = 4;
constexpr int TILE = PER_THREAD * BLOCK;
constexpr int CHUNK = 256;
constexpr int LONGEST_SHORT = 128;

// The values may be null.
template <class K, class V> struct Pairs {
    K* keys;
    V* values;
};

// It starts at zero.
struct Progress {
    i32 has_long_rows, tickets, finished;
};

// A block sorts the rows that start in its tile.
template <class K, class V>
RESIDENT_KERNEL(BLOCK, 6)
sort_short_rows(i64 len, const K* all_rows, Pairs<K, V> pairs, Progress* progress) {
    constexpr int REACH = TILE + LONGEST_SHORT;
    __shared__ K rows[REACH];
    __shared__ K keys[REACH];
    __shared__ V values[REACH];
    for (i64 tile : my_share<BLOCK>(ceil_div(len, TILE))) {
        const i64 first = tile * TILE;
        const int count = int(smaller<i64>(REACH, len - first));
        const K before = all_rows[larger<i64>(first - 1, 0)];
        const K last = all_rows[first + smaller(count, TILE) - 1];
        auto is_mine = [&](int k) {
            return (tile == 0 || rows[k] != before) && (k < TILE || rows[k] == last);
        };
        __syncthreads();
#pragma unroll
        for (int k = threadIdx.x; k < REACH + int(threadIdx.x); k += BLOCK)
            if (k < count) rows[k] = all_rows[first + k];
#pragma unroll
        for (int k = threadIdx.x; k < REACH + int(threadIdx.x); k += BLOCK) {
            if (k >= count || !is_mine(k)) continue;
            keys[k] = pairs.keys[first + k];
            values[k] = pairs.values ? pairs.values[first + k] : 0;
        }
        __syncthreads();

        bool is_long = false;
        for (int k = threadIdx.x + LONGEST_SHORT; k < count; k += BLOCK)
            is_long |= rows[k] == rows[k - LONGEST_SHORT];
        if (__syncthreads_or(is_long)) {
            if (threadIdx.x == 0) store_relaxed(&progress->has_long_rows, 1);
            continue;
        }
        bool falls = false;
        for (int k = threadIdx.x + 1; k < count; k += BLOCK)
            falls |= is_mine(k) && rows[k] == rows[k - 1] && keys[k] < keys[k - 1];
        if (!__syncthreads_or(falls)) continue;

        for (int k = threadIdx.x; k < count; k += BLOCK) {
            if (!is_mine(k)) continue;
            const K row = rows[k], key = keys[k];
            int place = k;
            for (int l = k - 1; l >= 0 && rows[l] == row; l--) place -= keys[l] > key;
            for (int l = k + 1; l < count && rows[l] == row; l++) place += keys[l] < key;
            pairs.keys[first + place] = key;
            if (pairs.values) pairs.values[first + place] = values[k];
        }
    }
}

// Runs of `width`, a power of two, merge in twos. `rows` holds each entry's row, and is sorted.
template <class K> struct Merge {
    i64 len, width;
    const K* rows;

    DEVICE bool in_first_run(i64 k) const { return (k & width) == 0; }
    DEVICE i64 seam(i64 k) const { return (k & -width) | width; }

    DEVICE bool moves(i64 k) const {
        return k < len && seam(k) < len && rows[k] == rows[in_first_run(k) ? seam(k) : seam(k) - 1];
    }

    // An entry that moves passes those of the other run that are out of order with it.
    DEVICE i64 place(i64 k, const K* keys) const {
        i64 middle = seam(k);
        K row = rows[k], key = keys[k];
        if (in_first_run(k)) {
            auto precedes = [&](i64 other) { return rows[other] == row && keys[other] < key; };
            return k + partition_point(middle, smaller(len, middle + width), precedes) - middle;
        }
        auto precedes = [&](i64 other) { return rows[other] != row || keys[other] <= key; };
        return k + partition_point(middle - width, middle, precedes) - middle;
    }

    // A wave walks its chunk away from the seam, and stops at the first entry that stays.
    template <class Visit> DEVICE void for_moving(i64 share, Visit visit) const {
        constexpr int WAVES = BLOCK / WAVE;
        const i64 own = share * WAVES + threadIdx.x / WAVE;
        for (i64 chunk : Steps{own, ceil_div(len, CHUNK), i64(gridDim.x) * WAVES}) {
            i64 first = chunk * CHUNK;
            for (i64 step : Wave::share(0, CHUNK)) {
                i64 k = in_first_run(first) ? first + CHUNK - 1 - step : first + step;
                if (!moves(k)) break;
                visit(k);
            }
        }
    }
};

template <class K, class V>
DEVICE void sort_tiles(i64 share, i64 len, const K* all_rows, Pairs<K, V> pairs) {
    __shared__ K rows[TILE];
    __shared__ K keys[TILE];
    __shared__ V values[TILE];
    for (i64 tile : Steps{share, ceil_div(len, TILE), gridDim.x}) {
        i64 first = tile * TILE, count = smaller<i64>(TILE, len - first);
        // Between tiles a thread touches only its own elements, and so needs no barrier.
        for (i64 k : Block<BLOCK>::share(0, count)) {
            rows[k] = all_rows[first + k];
            keys[k] = pairs.keys[first + k];
            values[k] = pairs.values ? pairs.values[first + k] : 0;
        }
        __syncthreads();
        bool falls = false;
        for (i64 k : Block<BLOCK>::share(1, count))
            falls |= rows[k] == rows[k - 1] && keys[k] < keys[k - 1];
        if (!__syncthreads_or(falls)) continue;

        for (int width = 1; width < count; width *= 2) {
            Merge<K> merge{count, width, rows};
            int place[PER_THREAD];
            K key[PER_THREAD];
            V value[PER_THREAD];
#pragma unroll
            for (int i = 0; i < PER_THREAD; i++) {
                int k = i * BLOCK + threadIdx.x;
                place[i] = merge.moves(k) ? int(merge.place(k, keys)) : -1;
                key[i] = place[i] < 0 ? 0 : keys[k];
                value[i] = place[i] < 0 ? 0 : values[k];
            }
            __syncthreads();
#pragma unroll
            for (int i = 0; i < PER_THREAD; i++) {
                if (place[i] < 0) continue;
                keys[place[i]] = key[i];
                values[place[i]] = value[i];
            }
            __syncthreads();
        }
        for (i64 k : Block<BLOCK>::share(0, count)) {
            pairs.keys[first + k] = keys[k];
            if (pairs.values) pairs.values[first + k] = values[k];
        }
    }
}

// The steps are the tiles, and then for each width a merge and a copy back. Each has as many shares
// as there are blocks. They go by ticket, so those that a block waits for are running or done.
template <class K, class V>
KERNEL(BLOCK) sort_long_rows(i64 len, const K* rows, Pairs<K, V> pairs, Pairs<K, V> spare,
                             Progress* progress) {
    if (load_relaxed(&progress->has_long_rows) == 0) return;
    const int shares = gridDim.x, steps = 1 + 2 * (64 - __clzll((len - 1) / TILE));
    for (bool has_worked = false;; has_worked = true) {
        const int ticket = Block<BLOCK>::once([=] {
            if (has_worked) add_release(&progress->finished, 1);
            const int ticket = atomic_add(&progress->tickets, 1), step = ticket / shares;
            if (step < steps) {
                while (load_relaxed(&progress->finished) < step * shares) back_off();
                load_acquire(&progress->finished);
            }
            return ticket;
        });
        const int step = ticket / shares, share = ticket % shares;
        if (step >= steps) return;
        if (step == 0) {
            sort_tiles(share, len, rows, pairs);
            continue;
        }
        const Merge<K> merge{len, i64(TILE) << (step - 1) / 2, rows};
        merge.for_moving(share, [&](i64 k) {
            if (step % 2 == 1) {
                const i64 place = merge.place(k, pairs.keys);
                spare.keys[place] = pairs.keys[k];
                if (pairs.values) spare.values[place] = pairs.values[k];
            } else {
                pairs.keys[k] = spare.keys[k];
                if (pairs.values) pairs.values[k] = spare.values[k];
            }
        });
    }
}

// An order that keeps to the rows, and in each of them strictly ascends by key and then by origin,
// takes every entry once. It is then the stable sort.
template <class K, class V>
KERNEL(BLOCK) try_order(i64 len, const K* rows, const K* keys, const V* order, K* to, i32* fails) {
    for (i64 k : my_share(len)) {
        const bool follows = k > 0 && rows[k - 1] == rows[k];
        const V origin = order[k], before = order[k - follows];
        bool fits = u64(origin) < u64(len) && u64(before) < u64(len);
        if (fits) {
            const K key = to[k] = keys[origin], lower = keys[before];
            fits = rows[origin] == rows[k] && (!follows || lower < key || (lower == key && before < origin));
        }
        if (!fits) store_relaxed(fails, 1);
    }
}
