// To and from blocks.
//
// If every block row is short, a few lanes hold its block columns in registers, and take out the
// least until none is left. If there are few block columns, a wave marks those of a longer block row
// in a bitmap. Otherwise a thread takes one entry and finds its way by binary searches, so the
// work is even whatever the lengths of the rows.
#include "primitives/search.hip"

// Calls visit(k, row) for each of the `unit` items that every entry stands for.
template <class I, class J, class T, class Visit>
DEVICE void for_entries(const Csr<I, J, T>& a, i64 unit, Visit visit) {
    for_entries(a.m, a.offsets, a.base, unit, a.begin(a.m) * unit, visit);
}

// In the arithmetic of the indices, which is several times as fast if they have 32 bits.
template <class I> DEVICE i64 quotient(i64 a, i64 b) { return Unsigned<I>(a) / Unsigned<I>(b); }

// Where the entries of a sorted row reach `column`.
template <class I, class J, class T> DEVICE i64 reach(const Csr<I, J, T>& a, i64 row, i64 column) {
    return partition_point(a.begin(row), a.end(row), [&](i64 k) { return a.column(k) < column; });
}

// A result that its offsets cannot hold is not written. Unless the host will report that,
// they all become -1.
template <class I, class J, class T>
KERNEL(BLOCK) to_csr(Bsr<I, J, T> a, Csr<I, J, T> c, i64 with_values, i64 is_unchecked) {
    i64 area = a.height * a.width;
    if (sizeof(I) == 4 && a.blocks.begin(a.blocks.m) > 0x7ffffffe / area) {
        for (i64 row : my_share(is_unchecked ? c.m + 1 : 0)) c.offsets[row] = -1;
        return;
    }
    for (i64 row : my_share(c.m + 1)) {
        i64 block_row = quotient<J>(row, a.height), i = row - block_row * a.height, first = a.blocks.begin(block_row);
        i64 length = i == 0 ? 0 : (a.blocks.end(block_row) - first) * a.width;
        c.offsets[row] = I(first * area + i * length + c.base);
    }
    // A block row has the same span of values in both formats.
    for_entries(a.blocks, area, [&](i64 place, i64 block_row) {
        i64 first = a.blocks.begin(block_row), within = place - first * area;
        i64 length = (a.blocks.end(block_row) - first) * a.width;
        i64 i = quotient<I>(within, length), across = within - i * length;
        i64 k = quotient<I>(across, a.width), j = across - k * a.width;
        c.columns[place] = J(a.blocks.column(first + k) * a.width + j + c.base);
        if (with_values) c.values[place] = a.blocks.values[a.position(first + k, i, j)];
    });
}

// The entries of a short block row.
constexpr int MOST_KEYS = 16, FEW_LANES = 8, FEW_KEYS = 4;
// Its blocks are found in turn, so more of them would keep the whole device waiting.
constexpr int MOST_BLOCKS = 128;

// LANES lanes count a block row's blocks or, if they FILL, write them. That fails if they are too
// many, and to write them its rows must strictly ascend.
template <bool FILL, int LANES, int KEYS, class I, class J, class S>
DEVICE bool convert_block_row(const Csr<I, J, S>& a, const Bsr<I, J, S>& c, i64 block_row, Range span) {
    using Lanes = Group<LANES>;
    using Key = Unsigned<J>;
    constexpr Key NONE = ~Key(0);
    Key keys[KEYS];
    int slots[KEYS] = {}, count = 0;
#pragma unroll
    for (int n = 0; n < KEYS; n++) {
        const i64 k = span.begin + n * LANES + Lanes::lane();
        keys[n] = k < span.end ? Key(a.column(k)) : 0;
    }
    const i64 first = FILL ? c.blocks.begin(block_row) : 0, blocks = FILL ? c.blocks.end(block_row) - first : 0;
#pragma unroll
    for (int n = 0; n < KEYS; n++) keys[n] = n * LANES + Lanes::lane() < span.len() ? keys[n] / Key(c.width) : NONE;
    for (;; count++) {
        Key least = NONE;
#pragma unroll
        for (Key key : keys) least = smaller(least, key);
        least = Lanes::reduce(least, Least{});
        if (least == NONE) break;
        if (count == MOST_BLOCKS) return false;
#pragma unroll
        for (int n = 0; n < KEYS; n++)
            if (keys[n] == least) keys[n] = NONE, slots[n] = count;
        if (count < blocks && Lanes::lane() == 0) c.blocks.columns[first + count] = J(least + c.blocks.base);
        Lanes::rejoin();
    }
    if constexpr (!FILL) {
        if (Lanes::lane() == 0) c.blocks.offsets[block_row] = count;
        return true;
    } else {
        const i64 area = c.height * c.width, top = block_row * c.height;
        for (i64 at : Lanes::share(first * area, (first + blocks) * area)) c.blocks.values[at] = S();
        Lanes::sync();
        bool ascends = true;
        i64 row = top;
#pragma unroll
        for (int n = 0; n < KEYS; n++) {
            const i64 k = span.begin + n * LANES + Lanes::lane();
            if (k >= span.end || slots[n] >= blocks) continue;
            const S value = a.values[k];
            while (a.end(row) <= k) row++;
            ascends &= k == a.begin(row) || a.columns[k - 1] < a.columns[k];
            c.blocks.values[c.position(first + slots[n], row - top, Key(a.column(k)) % Key(c.width))] = value;
        }
        return ascends;
    }
}

// A longer block row would keep the whole device waiting for its wave.
constexpr int MOST_MARKED = 16384;
constexpr int BITMAP_WORDS = 256, BITMAP_BITS = 32 * BITMAP_WORDS;

// `convert_block_row` by a wave, for any number of blocks, if C's block columns fit the bitmap.
template <bool FILL, class I, class J, class S>
DEVICE bool convert_by_bitmap(const Csr<I, J, S>& a, const Bsr<I, J, S>& c, i64 block_row, Range span) {
    constexpr int BATCH = 4;
    __shared__ u32 bitmaps[BLOCK / WAVE][BITMAP_WORDS];
    __shared__ u16 ranks_of_waves[BLOCK / WAVE][BITMAP_WORDS];
    u32* const bitmap = bitmaps[threadIdx.x / WAVE];
    u16* const ranks = ranks_of_waves[threadIdx.x / WAVE];
    const int words = int(ceil_div(c.blocks.n, 32));
    const u32 width = u32(c.width);
    auto column_of = [&](i64 k) { return u32(smaller<Unsigned<J>>(a.column(smaller(k, span.end - 1)), a.n - 1)); };

    Wave::sync();
    for (i64 word : Wave::share(0, words)) bitmap[word] = 0;
    Wave::sync();
    for (i64 k = span.begin + Wave::lane(); k < span.end; k += 2 * BATCH * WAVE) {
        u32 columns[2 * BATCH];
#pragma unroll
        for (int n = 0; n < 2 * BATCH; n++) columns[n] = column_of(k + n * WAVE);
#pragma unroll
        for (u32 column : columns) atomicOr(&bitmap[column / width / 32], 1u << column / width % 32);
    }
    Wave::sync();
    const i64 first = FILL ? c.blocks.begin(block_row) : 0, blocks = FILL ? c.blocks.end(block_row) - first : 0;
    int count = 0;
    for (int word = Wave::lane(); word - Wave::lane() < words; word += WAVE) {
        u32 bits = word < words ? bitmap[word] : 0;
        const int through = Wave::scan(__popcll(bits));
        int slot = count + through - __popcll(bits);
        count += Wave::shuffle(through, WAVE - 1);
        ranks[word] = u16(slot);
        for (; bits != 0 && slot < blocks; bits &= bits - 1)
            c.blocks.columns[first + slot++] = J(32 * word + lowest_bit(bits) + c.blocks.base);
        Wave::rejoin();
    }
    if constexpr (!FILL) {
        if (Wave::lane() == 0) c.blocks.offsets[block_row] = count;
        return true;
    } else {
        const i64 area = c.height * c.width, top = block_row * c.height;
        for (i64 at : Wave::share(first * area, (first + blocks) * area)) c.blocks.values[at] = S();
        Wave::sync();
        bool ascends = true;
        i64 row = top, begin = span.begin, end = a.end(top);
        for (i64 start = span.begin + Wave::lane(); start < span.end; start += BATCH * WAVE) {
            u32 columns[BATCH], before[BATCH];
            S values[BATCH];
#pragma unroll
            for (int n = 0; n < BATCH; n++) {
                const i64 k = smaller(start + n * WAVE, span.end - 1);
                columns[n] = column_of(k), before[n] = column_of(larger(k - 1, span.begin)), values[n] = load_cached(a.values + k);
            }
#pragma unroll
            for (int n = 0; n < BATCH; n++) {
                const i64 k = start + n * WAVE;
                const u32 block = columns[n] / width;
                const int slot = ranks[block / 32] + __popcll(bitmap[block / 32] & ((1u << block % 32) - 1));
                if (k >= span.end || slot >= blocks) continue;
                while (end <= k) begin = end, end = a.end(++row);
                ascends &= k == begin || before[n] < columns[n];
                c.blocks.values[c.position(first + slot, row - top, columns[n] - block * width)] = values[n];
            }
        }
        return ascends;
    }
}

// A wave takes `batch` block rows, at most one for every FEW_LANES. Where one fails, it raises the
// alarm and stores a count that makes the total negative. So do all that come later.
template <bool FILL, class I, class J, class S>
KERNEL(BLOCK) short_block_rows(Csr<I, J, S> a, Bsr<I, J, S> c, i64 batch, Alarm failed) {
    for (i64 task : my_share<WAVE>(ceil_div(c.blocks.m, batch))) {
        const i64 top = task * batch, count = smaller(batch, c.blocks.m - top), own = Wave::lane() / FEW_LANES;
        auto start = [&](i64 k) { return a.begin(smaller(a.m, (top + smaller(k, count)) * c.height)); };
        const Range mine{start(own), start(own + 1)};
        bool done = true;
        const bool is_futile = Wave::any(failed.is_raised());
        if (is_futile) {
            if (!FILL && Wave::lane() < count) c.blocks.offsets[top + Wave::lane()] = I(-1 - a.begin(a.m));
        } else if (Wave::all(mine.len() <= FEW_LANES * FEW_KEYS)) {
            if (own < count) done = convert_block_row<FILL, FEW_LANES, FEW_KEYS>(a, c, top + own, mine);
        } else {
            for (int k = 0; k < count; k++) {
                const Range span = Wave::shuffle(mine, k * FEW_LANES);
                bool fits = false;
                if (span.len() <= 2 * WAVE)
                    fits = convert_block_row<FILL, WAVE, 2>(a, c, top + k, span);
                else if (c.blocks.n <= BITMAP_BITS && a.n < 1ll << 31 && span.len() <= MOST_MARKED)
                    fits = convert_by_bitmap<FILL>(a, c, top + k, span);
                else if (span.len() <= 6 * WAVE)
                    fits = convert_block_row<FILL, WAVE, 6>(a, c, top + k, span);
                else if (span.len() <= MOST_KEYS * WAVE)
                    fits = convert_block_row<FILL, WAVE, MOST_KEYS>(a, c, top + k, span);
                if (!FILL && !fits && Wave::lane() == 0) c.blocks.offsets[top + k] = I(-1 - a.begin(a.m));
                done &= fits;
                Wave::rejoin();
            }
        }
        failed.raise_if(!done);
    }
}

// Each block has one leader: the first of its entries, in the order of A.
template <class I, class J>
DEVICE bool is_leader(const Csr<I, J>& a, const Bsr<I, J>& c, i64 row, i64 k, Alarm unsorted) {
    i64 left = quotient<J>(a.column(k), c.width) * c.width, top = quotient<I>(row, c.height) * c.height;
    if (k > a.begin(row) && a.column(k - 1) >= left) {
        unsorted.raise_if(a.column(k - 1) > a.column(k));
        return false;
    }
    for (i64 above = row - 1; above >= top; above--) {
        i64 other = reach(a, above, left);
        if (other < a.end(above) && a.column(other) < left + c.width) return false;
    }
    return true;
}

template <class I, class J>
KERNEL(BLOCK) count_blocks(Csr<I, J> a, Bsr<I, J> c, Alarm unsorted) {
    for_entries(a, 1, [&](i64 k, i64 row) {
        if (is_leader(a, c, row, k, unsorted)) atomic_add(&c.blocks.offsets[quotient<I>(row, c.height)], I(1));
    });
}

template <class I, class J>
KERNEL(BLOCK) mark_leaders(Csr<I, J> a, Bsr<I, J> c, I* marks, Alarm unsorted) {
    for_entries(a, 1, [&](i64 k, i64 row) { marks[k] = is_leader(a, c, row, k, unsorted); });
}

// `leaders[k]` of them stand before entry k. A block's place in its block row is the number of
// leaders to its left. Here and below, the last test keeps unsorted rows from straying.
template <class I, class J>
KERNEL(BLOCK) place_columns(Csr<I, J> a, Bsr<I, J> c, const I* leaders) {
    for_entries(a, 1, [&](i64 k, i64 own_row) {
        if (leaders[k] == leaders[k + 1]) return;
        i64 block_row = quotient<I>(own_row, c.height), block_column = quotient<J>(a.column(k), c.width);
        i64 top = block_row * c.height, place = c.blocks.begin(block_row);
        for (i64 row = top; row < smaller(a.m, top + c.height); row++)
            place += leaders[row == own_row ? k : reach(a, row, block_column * c.width)] - leaders[a.begin(row)];
        if (place < c.blocks.end(block_row)) c.blocks.columns[place] = J(block_column + c.blocks.base);
    });
}

// The first of a row's entries in one column sums them all, as T.
template <class I, class J, class S, class T>
KERNEL(BLOCK) place_values(Csr<I, J, S> a, Bsr<I, J, S> c) {
    for_entries(a, 1, [&](i64 k, i64 row) {
        i64 column = a.column(k), block_row = quotient<I>(row, c.height), block_column = quotient<J>(column, c.width);
        if (k > a.begin(row) && a.column(k - 1) == column) return;
        S sum = a.values[k];
        i64 next = k + 1;
        auto repeats = [&] { return next < a.end(row) && a.column(next) == column; };
        if (repeats()) {
            T wide = T(sum);
            while (repeats()) wide += T(a.values[next++]);
            sum = S(wide);
        }
        i64 block = reach(c.blocks, block_row, block_column);
        if (block < c.blocks.end(block_row))
            c.blocks.values[c.position(block, row - block_row * c.height, column - block_column * c.width)] = sum;
    });
}

// If the block is stored more than once, the first gets the value and the others get zeros.
template <class I, class J, class T>
KERNEL(BLOCK) pad_diagonal(Bsr<I, J, T> a, i64 first, Scalar<T> value) {
    i64 last = a.blocks.m - 1, begin = a.blocks.begin(last);
    for (i64 k : my_share(a.blocks.end(last) - begin)) {
        if (a.blocks.column(begin + k) != last) continue;
        i64 before = k - 1;
        while (before >= 0 && a.blocks.column(begin + before) != last) before--;
        for (i64 i = first; i < a.height; i++)
            a.blocks.values[a.position(begin + k, i, i)] = before < 0 ? value.get() : T(0);
    }
}
