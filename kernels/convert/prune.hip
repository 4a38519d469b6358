// Picks out entries by their values: see the engine's convert/prune.
#include "prelude.hip"

constexpr int MASK_BITS = 32;

// The masks that a block ranks among themselves, and those whose entries it moves.
constexpr int TILE = 128, PLACED = 64;

DEVICE i64 repeat_flag() { return 1ll << 62; }

// Each row of a matrix has `width` masks, with a bit for each entry that stays. Given `tiles`, the ranks
// count from the tile's start, but for the last, and say whether the mask's entries may have duplicates.
// Above its `count_bits`, a sum over tiles counts the doubts.
struct Marks {
    i64 len, width, count_bits;
    u32* masks;
    i64 *ranks, *tiles;

    // How many bits of the masks before this one are set.
    DEVICE i64 start(i64 at) const { return (ranks[at] + (tiles && at < len ? tiles[at / TILE] : 0)) & ((1ll << count_bits) - 1); }

    // How many of the bits before this one are set.
    DEVICE i64 rank(i64 bit) const {
        i64 at = bit / MASK_BITS;
        u32 before = (1u << bit % MASK_BITS) - 1;
        return start(at) + (before ? __popcll(masks[at] & before) : 0);
    }
};

// A mask's position, its row, and its first column.
struct Spot {
    i64 at, i, first;
};

// The masks follow one another along the rows, or down them.
template <class T> DEVICE Spot spot_of(const Dense<T>& a, i64 width, i64 item, bool along) {
    const i64 slow = item / (along ? width : a.m), fast = item - slow * (along ? width : a.m);
    const i64 i = along ? slow : fast, part = along ? fast : slow;
    return {i * width + part, i, part * MASK_BITS};
}

// A value in one of the four precisions. A large integer rounds, but never to zero.
template <class T> DEVICE f32 comparable(T value) { return f32(value); }
DEVICE f64 comparable(f64 value) { return value; }
DEVICE c32 comparable(c32 z) { return z; }
DEVICE c64 comparable(c64 z) { return z; }
DEVICE c32 comparable(c16 z) { return z; }
DEVICE c32 comparable(cb16 z) { return z; }

// The pattern of a sparse source, whose values are one dense row. If it `adds`, a run of a row's entries
// in one column counts as its first, with their sum. Without `offsets`, nothing is looked for.
template <class I> struct Runs {
    i64 m, base, adds;
    const I *offsets, *columns;

    // Whether entry k of `nnz` has the column of a neighbour. That is rare, and only then are rows sought.
    DEVICE bool may_repeat(i64 k, i64 nnz) const {
        const I own = columns[k], before = columns[larger<i64>(k - 1, 0)], next = columns[smaller(k + 1, nnz - 1)];
        return ((before == own) & (k > 0)) | ((next == own) & (k + 1 < nnz));
    }

    struct Row {
        i64 begin, end;
    };

    DEVICE Row row_of(i64 k, i64 nnz) const {
        const i64 row = partition_point(0, m - 1, [&](i64 i) { return offsets[i + 1] - base <= k; });
        return {larger<i64>(0, offsets[row] - base), smaller<i64>(nnz, offsets[row + 1] - base)};
    }

    // Adds the rest of the run to the value of entry k. Returns the run's length, or 0 if k is not its first.
    template <class S, class T> DEVICE i64 add_up(Dense<S> a, i64 k, T& sum) const {
        const auto row = row_of(k, a.n);
        if (k > row.begin && columns[k - 1] == columns[k]) return 0;
        i64 l = k + 1;
        for (; l < row.end && columns[l] == columns[k]; l++) sum += comparable(a.values[l]);
        return l - k;
    }

    // This thread's part of the descents in a tile, less those at the starts of a share of the rows.
    DEVICE int descents(i64 tile, i64 tiles, i64 nnz, bool& has_repeats) const {
        constexpr int LEN = TILE * MASK_BITS;
        const I* const own = columns + tile * LEN;
        const int last = int(smaller<i64>(nnz - 1 - tile * LEN, LEN));
        int found = 0;
        has_repeats = tile > 0 && own[-1] == own[0];
#pragma unroll 8
        for (int k = threadIdx.x; k < LEN; k += BLOCK) {
            const I column = load_cached(own + smaller(k, last)), next = load_cached(own + smaller(k + 1, last));
            found += column > next, has_repeats |= (column == next) & (k < last);
        }
        for (i64 i : Block<BLOCK>::share(m * tile / tiles, m * (tile + 1) / tiles)) {
            const i64 k = offsets[i] - base;
            if (0 < k && k < smaller<i64>(nnz, offsets[i + 1] - base)) found -= columns[k - 1] > columns[k];
        }
        return found;
    }
};

// The compiler cannot know that `unit` is 1, so it cannot fuse the square into the sum.
template <class T> DEVICE Real<T> unfused_magnitude(T z, Real<T> unit) {
    Real<T> a = magnitude(real_part(z)), b = magnitude(imaginary_part(z));
    Real<T> large = a > b ? a : b, ratio = (a > b ? b : a) / large;
    Real<T> plain = large * square_root(mul_add(unit, ratio * ratio, Real<T>(1)));
    return plain != plain ? magnitude(z) : plain;
}

// |z|, all but always rounded to nearest: the root h is corrected by (a^2 + b^2 - h^2) / 2h.
template <class T> DEVICE Real<T> nearest_magnitude(T z) {
    using R = Real<T>;
    R x = magnitude(real_part(z)), y = magnitude(imaginary_part(z));
    if constexpr (sizeof(T) == sizeof(R)) return x;
    R a = x > y ? x : y, b = x > y ? y : x, square = b * b;
    R rough = square_root(mul_add(a, a, square)), difference = rough - a, sum = rough + a;
    R residual = mul_add(-difference, sum, square) + mul_add(b, b, -square);
    R nearest = rough + mul_add(-difference, a - (sum - rough), residual) / (rough + rough);
    // Squares that overflow or vanish spoil the correction.
    bool is_sound = nearest - nearest == 0 && square >= R(sizeof(R) == 4 ? 0x1p-80 : 0x1p-976);
    return is_sound ? nearest : magnitude(z);
}

// Which values stay. `unfused` is 0 or 1. Without it or `fused`, magnitudes are rounded to nearest.
template <class R> struct Rule {
    i64 by_magnitude;
    Scalar<R> threshold;
    i64 fused;
    f64 unfused;

    // A function of a `comparable` value.
    DEVICE auto judge() const {
        return [bound = comparable(threshold.get()), by_magnitude = by_magnitude, fused = fused, unfused = unfused](auto value) {
            using T = decltype(value);
            auto size = nearest_magnitude(value);
            if constexpr (sizeof(T) > sizeof(Real<T>))
                size = unfused != 0 ? unfused_magnitude(value, Real<T>(unfused)) : fused ? magnitude(value) : size;
            return by_magnitude ? size > bound || value != value : value != T(0);
        };
    }
};

// Sets the masks, and leaves the number of bits of each in `ranks`.
template <class S, class R>
KERNEL(BLOCK) mark_down(Dense<S> a, Rule<R> rule, Marks marks) {
    const auto stays = rule.judge();
    for (i64 item : my_share(marks.len)) {
        const Spot it = spot_of(a, marks.width, item, false);
        u32 mask = 0;
#pragma unroll 8
        for (int bit = 0; bit < MASK_BITS; bit++)
            mask |= u32(stays(comparable(a(it.i, smaller(it.first + bit, a.n - 1)))) && it.first + bit < a.n) << bit;
        marks.masks[it.at] = mask, marks.ranks[it.at] = __popcll(mask);
    }
}

// Sets the masks and their ranks within a tile, and leaves the number of bits of each tile in `tiles`.
// A doubt is a descent within a row, or a nonzero entry that is dropped from a run which is not added up.
template <class S, class R, class I>
RESIDENT_KERNEL(BLOCK, sizeof(S) > 8 ? 4 : 5) mark_tiles(Dense<S> a, Runs<I> runs, Rule<R> rule, Marks marks) {
    using Lanes = Group<MASK_BITS, true>;
    constexpr int GROUPS = BLOCK / MASK_BITS, BATCH = sizeof(S) > 8 ? 4 : 8;
    __shared__ i64 starts[TILE];
    __shared__ int lasts[TILE];
    __shared__ u32 masks[TILE];
    const auto stays = rule.judge();
    const int own = threadIdx.x, lane = Lanes::lane();
    const i64 tiles = ceil_div(marks.len, TILE);
    for (i64 tile : my_share<BLOCK>(tiles)) {
        const i64 first = tile * TILE;
        const int len = int(smaller<i64>(TILE, marks.len - first));
        if (own < TILE) {
            const Spot it = spot_of(a, marks.width, first + smaller(own, len - 1), true);
            starts[own] = &a(it.i, it.first) - a.values, lasts[own] = int(smaller<i64>(a.n - it.first, MASK_BITS)) - 1;
        }
        __syncthreads();
#pragma unroll 1
        for (int top = own / MASK_BITS * BATCH; top < TILE; top += GROUPS * BATCH) {
            S values[BATCH];
#pragma unroll
            for (int n = 0; n < BATCH; n++)
                values[n] = load_cached(a.values + starts[top + n] + smaller(lane, lasts[top + n]) * a.column_stride);
            load_together(values);
#pragma unroll
            for (int n = 0; n < BATCH; n++) {
                const u32 mask = u32(Lanes::ballot(stays(comparable(values[n])) & (lane <= lasts[top + n])));
                if (lane == 0) masks[top + n] = mask;
            }
        }
        bool has_repeats = false;
        i64 doubts = runs.offsets ? runs.descents(tile, tiles, a.n, has_repeats) : 0;
        has_repeats = __syncthreads_or(has_repeats);
        for (int n = own / MASK_BITS; has_repeats && n < TILE; n += GROUPS) {
            const i64 k = (first + n) * MASK_BITS + lane;
            bool is_set = masks[n] >> lane & 1;
            if (k < a.n && runs.may_repeat(k, a.n)) {
                auto sum = comparable(a.values[k]);
                const bool is_lost = !is_set && sum != decltype(sum)(0);
                const i64 run = runs.add_up(a, k, sum);
                doubts += !runs.adds && is_lost && run != 1;
                is_set = runs.adds ? run > 0 && stays(sum) : is_set;
            }
            const u32 mask = u32(Lanes::ballot(is_set));
            Lanes::sync();
            if (lane == 0) masks[n] = mask;
        }
        if (has_repeats) __syncthreads();
        const u32 mask = own < len ? masks[own] : 0;
        i64 in_tile;
        const u32 rank = u32(Block<BLOCK>::offset(i64(__popcll(mask) + (u64(doubts) << marks.count_bits)), in_tile));
        if (own < len) marks.masks[first + own] = mask, marks.ranks[first + own] = rank | (has_repeats && runs.adds ? repeat_flag() : 0);
        if (own == 0) marks.tiles[tile] = in_tile;
    }
}

// Stores -1 if a part of a sum of duplicates is dropped. It searches the rows only if there are doubts.
template <class S, class I>
KERNEL(BLOCK) spoil_if_split(Dense<S> a, Runs<I> runs, Marks marks, i32* result) {
    if (marks.ranks[marks.len] >> marks.count_bits == 0) return;
    for (i64 k : my_share(a.n)) {
        auto sum = comparable(a.values[k]);
        if (marks.masks[k / MASK_BITS] >> k % MASK_BITS & 1) continue;
        const i64 run = runs.adds ? runs.add_up(a, k, sum) : 1;
        if (run == 0 || sum == decltype(sum)(0)) continue;
        const auto row = runs.row_of(k, a.n);
        for (i64 l = row.begin; l < row.end; l++)
            if (runs.columns[l] == runs.columns[k] && (l < k || l >= k + run)) store_relaxed(result, -1);
    }
}

// The result's offsets, or else the lengths of its rows. A dense source has no `offsets`.
template <class From, class To>
KERNEL(BLOCK) delimit(Marks marks, const From* offsets, i64 from_base, i64 lengths, i64 len, To* to,
                      i64 to_base) {
    auto start = [=](i64 i) {
        return marks.rank(offsets ? offsets[i] - from_base : i * marks.width * MASK_BITS);
    };
    for (i64 i : my_share(len)) to[i] = To(lengths ? start(i + 1) - start(i) : start(i) + to_base);
}

// Moves the marked entries to c, whose rows may be null. A dense source may be given the result's
// `offsets` to write. A block lists its masks' bits, so that it has work only for entries that stay.
template <class From, class To, class T, class I>
KERNEL(BLOCK) place(Dense<T> a, Marks marks, Runs<From> runs, Coo<To, T> c, I* offsets) {
    constexpr int LANES = BLOCK / PLACED, BITS = MASK_BITS / LANES, BATCH = 2;
    // `shift` leads from a place in the list to one in c.
    struct Source {
        i64 i, first, shift;
        bool may_repeat;
    };
    __shared__ Source sources[PLACED];
    __shared__ u16 list[PLACED * MASK_BITS];
    const int own = threadIdx.x;
    for (i64 part : my_share<BLOCK>(ceil_div(marks.len, PLACED))) {
        const i64 item = part * PLACED + own / LANES;
        const Spot it = spot_of(a, marks.width, smaller(item, marks.len - 1), a.column_stride == 1);
        const u32 mask = item < marks.len ? marks.masks[it.at] : 0;
        const i64 start = marks.start(it.at);
        const bool may_repeat = marks.ranks[it.at] & repeat_flag();
        u32 bits = mask >> own % LANES * BITS & ((1 << BITS) - 1);
        int count, listed = Block<BLOCK>::offset(int(__popcll(bits)), count);
        if (own % LANES == 0) {
            sources[own / LANES] = {it.i, it.first, start - listed, may_repeat};
            if (offsets && item < marks.len && it.first + MASK_BITS >= a.n) offsets[it.i + 1] = I(start + __popcll(mask) + c.base);
            if (offsets && item == 0) offsets[0] = I(c.base);
        }
        for (; bits != 0; bits &= bits - 1) list[listed++] = u16(own * BITS + lowest_bit(bits));
        __syncthreads();
        for (int top = own; top < count; top += BATCH * BLOCK) {
            T values[BATCH];
            To columns[BATCH];
#pragma unroll
            for (int n = 0; n < BATCH; n++) {
                const int bit = list[smaller(top + n * BLOCK, count - 1)];
                const i64 j = sources[bit / MASK_BITS].first + bit % MASK_BITS;
                values[n] = load_cached(&a(sources[bit / MASK_BITS].i, j));
                columns[n] = runs.columns ? To(load_cached(runs.columns + j) - runs.base) : To(j);
            }
#pragma unroll
            for (int n = 0; n < BATCH; n++) {
                if (top + n * BLOCK >= count) break;
                const int bit = list[top + n * BLOCK];
                const Source& from = sources[bit / MASK_BITS];
                const i64 k = from.shift + top + n * BLOCK, j = from.first + bit % MASK_BITS;
                if (k >= c.nnz) continue;
                c.values[k] = values[n], c.columns[k * c.stride] = columns[n] + To(c.base);
                if (c.rows) c.rows[k * c.stride] = To(from.i + c.base);
                if (!from.may_repeat || !runs.may_repeat(j, a.n)) continue;
                auto sum = comparable(values[n]);
                runs.add_up(a, j, sum);
                c.values[k] = T(sum);
            }
        }
    }
}

// A radix selection. Magnitudes are ordered as their bits are, so each pass settles one digit of
// the wanted one, from the top down.
constexpr int DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS;

// All zero before the first pass.
struct Search {
    u64 bits;
    // How many magnitudes are known to be smaller.
    i64 below;
    i64 counts[DIGITS];
};

DEVICE u64 magnitude_bits(f16 value) { return value.bits & 0x7fff; }
DEVICE u64 magnitude_bits(f32 value) { return bit_cast<u32>(value) << 1 >> 1; }
DEVICE u64 magnitude_bits(f64 value) { return bit_cast<u64>(value) << 1 >> 1; }

// Counts the digits at `shift` of the magnitudes that agree with what is settled.
template <class T>
KERNEL(BLOCK) count_digits(Dense<T> a, i64 shift, Search* search) {
    __shared__ u32 counts[DIGITS];
    for (i64 digit : Block<BLOCK>::share(0, DIGITS)) counts[digit] = 0;
    __syncthreads();
    u64 settled = search->bits >> shift;
    for (i64 k : my_share(a.m * a.n)) {
        u64 digit = magnitude_bits(a(k / a.n, k % a.n)) >> shift ^ settled;
        if (digit < DIGITS) atomic_add(&counts[digit], 1u);
    }
    __syncthreads();
    for (i64 digit : Block<BLOCK>::share(0, DIGITS))
        if (counts[digit]) atomic_add(&search->counts[digit], i64(counts[digit]));
}

// One block settles the digit, and clears the counts.
template <int THREADS>
KERNEL(THREADS) choose_digit(i64 rank, i64 shift, Search* search) {
    constexpr int RUN = DIGITS / THREADS;
    i64* counts = search->counts + RUN * threadIdx.x;
    // Read before the scan's barriers, after which one thread changes it.
    i64 below = search->below, mine = 0, all;
    for (int k = 0; k < RUN; k++) mine += counts[k];
    below += Block<THREADS>::offset(mine, all);
    for (int k = 0; k < RUN; k++) {
        if (below <= rank && rank < below + counts[k]) {
            search->bits |= u64(RUN * threadIdx.x + k) << shift;
            search->below = below;
        }
        below += counts[k];
        counts[k] = 0;
    }
}
