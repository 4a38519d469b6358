// The pattern of A B + D. While c.nnz is 0 these kernels store each row's length in c.offsets;
// after that they store its columns, ascending.
#include "spgemm/products.hip"

// Where a row's columns go. It has no room while rows are being counted.
template <class J> struct Output {
    J* columns;
    i64 room, base;

    template <class I> static DEVICE Output of(const Csr<I, J>& c, i64 row) {
        const Range range = entries(c, row);
        return {c.columns + range.begin, range.len(), c.base};
    }

    DEVICE Output after(i64 count) const { return {columns + count, room - count, base}; }

    DEVICE void put(i64 k, i64 column) const {
        if (k < room) columns[k] = J(column + base);
    }
};

// A set of columns in shared memory, by linear probing.
template <class J, int LANES, int SLOTS> struct HashSet {
    using Members = Team<LANES>;
    static constexpr J EMPTY = -1;

    J keys[SLOTS];

    DEVICE void clear() {
        Members::sync();
        for (int slot = Members::lane(); slot < SLOTS; slot += LANES) keys[slot] = EMPTY;
        Members::sync();
    }

    // False if that many probes find no room.
    DEVICE bool insert(i64 column, int probes) {
        const J key = J(column);
        // Fibonacci hashing, which keeps the power-of-two strides of grids apart.
        u32 slot = (u32(key) ^ u32(i64(key) >> 32)) * 0x9e3779b1u / u32((1ull << 32) / SLOTS);
        for (; probes > 0; probes--, slot = (slot + 1) % SLOTS) {
            const J held = atomic_cas(&keys[slot], EMPTY, key);
            if (held == EMPTY || held == key) return true;
        }
        return false;
    }

    // Returns the number of columns, and puts them out in order.
    DEVICE int flush(Output<J> out) {
        Members::sync();
        J held[SLOTS / LANES];
        int mine = 0, count;
#pragma unroll
        for (int k = 0; k < SLOTS / LANES; k++) {
            held[k] = keys[k * LANES + Members::lane()];
            mine += held[k] != EMPTY;
        }
        int at = Members::offset(mine, count);
        if (out.room <= 0) return count;

        Members::sync();
#pragma unroll
        for (int k = 0; k < SLOTS / LANES; k++)
            if (held[k] != EMPTY) keys[at++] = held[k];
        sort(count);
        for (int k = Members::lane(); k < count; k += LANES) out.put(k, keys[k]);
        return count;
    }

    // The bitonic network whose comparisons all point the same way, and so needs no padding.
    DEVICE void sort(int count) {
        Members::sync();
        for (int run = 1; run < count; run *= 2) {
            for (int stride = run; stride > 0; stride /= 2) {
                for (int pair = Members::lane();; pair += LANES) {
                    const int low = 2 * pair - (pair & (stride - 1));
                    const int high = low ^ (stride == run ? 2 * run - 1 : stride);
                    if (low >= count) break;
                    if (high >= count) continue;
                    const J x = keys[low], y = keys[high];
                    keys[low] = smaller(x, y);
                    keys[high] = larger(x, y);
                }
                Members::sync();
            }
        }
    }
};

// A set of the columns in a range of up to BITS, in shared memory.
template <int LANES, int BITS> struct BitSet {
    using Members = Team<LANES>;

    u32 words[BITS / 32];

    DEVICE void clear(Range range) {
        Members::sync();
        for (i64 k : Members::share(0, ceil_div(range.len(), 32))) words[k] = 0;
        Members::sync();
    }

    DEVICE void insert(Range range, i64 column) {
        const u32 bit = u32(column - range.begin);
        atomicOr(&words[bit / 32], 1u << bit % 32);
    }

    // Returns the number of columns, and puts them out in order.
    template <class J> DEVICE int flush(Range range, Output<J> out) {
        Members::sync();
        const int len = int(ceil_div(range.len(), 32));
        int count = 0;
        if (out.room <= 0) {
            for (i64 k : Members::share(0, len)) count += __popc(words[k]);
            return Block<LANES>::sum(count);
        }
        for (int tile = 0; tile < len; tile += LANES) {
            const int k = tile + Members::lane();
            u32 word = k < len ? words[k] : 0;
            int in_tile, at = count + Members::offset(int(__popc(word)), in_tile);
            for (; word != 0; word &= word - 1)
                out.put(at++, range.begin + 32 * k + __ffs(word) - 1);
            count += in_tile;
        }
        return count;
    }
};

// Calls visit(column) for each product of a row and each of its entries in D.
template <class I, class J, int LANES, class Visit>
DEVICE void for_columns(Products<LANES>& products, const Terms<I, J>& terms, i64 row, Visit visit) {
    products.walk(terms.a, terms.b, row, 1, [&](bool present, i64, i64 in_b, i64) {
        if (present) visit(terms.b.column(in_b));
    });
    const Range in_d = entries(terms.d, row);
    for (i64 k : Team<LANES>::share(in_d.begin, in_d.end)) visit(terms.d.column(k));
}

// Rows of at most CAPACITY columns.
template <class I, class J, int THREADS, int LANES, int CAPACITY>
KERNEL(THREADS) short_rows(Terms<I, J> terms, Csr<I, J> c, Bin<J> bin) {
    constexpr int SLOTS = 2 * CAPACITY;
    __shared__ Products<LANES> products[THREADS / LANES];
    __shared__ HashSet<J, LANES, SLOTS> sets[THREADS / LANES];
    const int team = Team<LANES>::index();

    bin.template for_rows<LANES>([&](i64 row) {
        auto& set = sets[team];
        set.clear();
        for_columns(products[team], terms, row, [&](i64 column) { set.insert(column, SLOTS); });
        const int count = set.flush(Output<J>::of(c, row));
        if (c.nnz == 0 && Team<LANES>::lane() == 0) c.offsets[row] = count;
    });
}

// Rows of any length, in one pass over their products for each range of columns. A range narrow
// enough goes into a bitmap. A wider one is hashed, and narrowed if it overflows the table. So a
// row takes about min(its span / BITS, its length / SLOTS) passes, and only shared memory.
template <class I, class J, int THREADS>
KERNEL(THREADS) long_rows(Terms<I, J> terms, Csr<I, J> c, Bin<J> bin) {
    constexpr int BYTES = 32 * 1024, BITS = 8 * BYTES, SLOTS = BYTES / sizeof(J), PROBES = 128;
    union Sets {
        HashSet<J, THREADS, SLOTS> hashed;
        BitSet<THREADS, BITS> bits;
    };
    __shared__ Products<THREADS> products;
    __shared__ Sets sets;

    bin.template for_rows<THREADS>([&](i64 row) {
        const auto out = Output<J>::of(c, row);
        i64 count = 0, first = 0, width = c.n / larger(ceil_div(out.room, SLOTS / 2), i64(1));
        while (first < c.n) {
            const bool by_bits = smaller(width, c.n - first) <= BITS;
            const Range range = {first, first + smaller(c.n - first, larger(width, i64(BITS)))};
            by_bits ? sets.bits.clear(range) : sets.hashed.clear();

            i64 next = c.n;
            bool overflows = false;
            for_columns(products, terms, row, [&](i64 column) {
                if (column < range.begin || overflows) return;
                if (column >= range.end)
                    next = smaller(next, column);
                else if (by_bits)
                    sets.bits.insert(range, column);
                else
                    overflows = !sets.hashed.insert(column, PROBES);
            });
            if (Team<THREADS>::sync_any(overflows)) {
                width = range.len() / 4;
                continue;
            }

            const auto rest = out.after(count);
            const int found = by_bits ? sets.bits.flush(range, rest) : sets.hashed.flush(rest);
            if (found < SLOTS / 8) width = 2 * smaller(range.len(), c.n / 2);
            count += found;
            first = Block<THREADS>::reduce(next, Least{});
        }
        if (c.nnz == 0 && threadIdx.x == 0) c.offsets[row] = I(count);
    });
}
