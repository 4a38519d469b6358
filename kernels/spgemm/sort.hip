// Rows of up to some thousands of products: expand, sort and compress, on the chip. A lane holds
// ITEMS products, and a row has as many lanes as that takes, so a team makes several short rows at once.
#include "spgemm/bins.hip"
#include "spgemm/network.hip"
#include "spgemm/table.hip"

template <class I> struct Row {
    Span<I> in_a, in_d, in_c;
};

// With SUMS, a key is a column and then the product's number in its row, which makes the sort
// stable. It lives in shared memory. Each group of `width` lanes has a row, or an empty one.
template <class I, class J, class Key, class T, bool SUMS, int LANES> struct RowSorter {
    using Members = Team<LANES>;
    static constexpr int CAPACITY = ITEMS * LANES, SLOTS = CAPACITY + CAPACITY / 8;
    // Across a block, sorting costs several times as much as hashing.
    static constexpr bool COUNTS_BY_TABLE = !SUMS && LANES > TEAM;
    static constexpr Key NONE = ~Key(0);

    union {
        // Where in B a product is, for those that start a row of B or a lane, or else -1.
        I positions[SLOTS];
        Key keys[SLOTS];
        Table<J, LANES, COUNTS_BY_TABLE ? 2 * CAPACITY : CAPACITY / 2> table;
    };
    // At first the factors that go with the positions.
    T terms[SUMS ? SLOTS : 1];
    // The first key of each entry of C.
    u16 starts[CAPACITY];

    DEVICE void make(const Terms<I, J, T>& operands, T alpha, T beta, const Csr<I, J, T>& c,
                     const Row<I>& row, int width, bool finds, I* count) {
        const int lane = Members::lane(), own = padded(ITEMS * lane), in_row = lane & (width - 1);
        const int bits = SUMS ? __ffs(ITEMS * width) - 1 : 0;
        Key mine[ITEMS];
        expand(operands, alpha, beta, row, width, bits, mine);
        if constexpr (COUNTS_BY_TABLE) {
            if (c.nnz == 0) {
                int inserted = 0;
                table.clear();
#pragma unroll
                for (Key key : mine)
                    if (key != NONE) table.insert(J(key), 2 * CAPACITY, inserted);
                inserted = Block<LANES>::sum(inserted);
                if (lane == 0) *count = inserted;
                return;
            }
        }
        sort_in_registers(mine, width, [&](int lanes, int flip, Key(&others)[ITEMS]) {
            if constexpr (LANES > TEAM) {
                publish(mine);
#pragma unroll
                for (int k = 0; k < ITEMS; k++) others[k] = keys[padded(ITEMS * (lane ^ lanes)) + (k ^ flip)];
            }
        });
        publish(mine);
        if (SUMS && !finds) {
            const int first = ITEMS * (lane - in_row);
            for (I k = in_row; k < row.in_c.len; k += width) {
                const Key column = Key(c.column(row.in_c.begin + k));
                int p = first;
                for (int step = ITEMS * width / 2; step > 0; step /= 2)
                    if (keys[padded(p + step - 1)] >> bits < column) p += step;
                c.values[row.in_c.begin + k] = sum_from(p, column, bits);
            }
            return;
        }

        u32 heads = 0;
        Key previous = in_row > 0 ? keys[own - 2] : NONE;
#pragma unroll
        for (int k = 0; k < ITEMS; previous = mine[k++])
            heads |= u32(mine[k] != NONE && mine[k] >> bits != previous >> bits) << k;
        const Scan entries = scan(__popc(heads), width);
        if (!SUMS && c.nnz == 0) {
            if (count && in_row == 0) *count = entries.in_row;
            return;
        }
        int at = entries.before;
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            if (heads >> k & 1) starts[at++] = u16(ITEMS * lane + k);
        Members::sync();
        const I own_shift = row.in_c.begin - entries.before_row;
        const int own_end = entries.before_row + int(smaller<I>(entries.in_row, row.in_c.len));
        for (int first = 0; first < entries.all; first += LANES) {
            const int entry = first + lane, p = starts[smaller(entry, entries.all - 1)];
            const I to = entry + of_lane(own_shift, p / ITEMS);
            if (entry < of_lane(own_end, p / ITEMS)) {
                const Key column = keys[padded(p)] >> bits;
                c.columns[to] = J(column + c.base);
                if constexpr (SUMS) c.values[to] = sum_from(p, column, bits);
            }
            Lanes::rejoin();
        }
    }

private:
    // The sums over the earlier lanes, the earlier rows, this row, and all the rows.
    struct Scan {
        int before, before_row, in_row, all;
    };

    // A block has one row, so there every lane holds the same.
    template <class V> static DEVICE V of_lane(V value, int lane) {
        return LANES > TEAM ? value : Lanes::shuffle(value, lane);
    }

    static DEVICE Scan scan(int value, int width) {
        int all;
        const int before = Members::offset(value, all), lane = Members::lane();
        if (LANES > TEAM) return {before, 0, all, all};
        const int before_row = Lanes::shuffle(before, lane & -width);
        return {before, before_row, Lanes::shuffle(before + value, lane | (width - 1)) - before_row, all};
    }

    DEVICE void publish(const Key (&mine)[ITEMS]) {
        Members::sync();
#pragma unroll
        for (int k = 0; k < ITEMS; k++) keys[padded(ITEMS * Members::lane()) + k] = mine[k];
        Members::sync();
    }

    // The terms of a column, in the order of a serial loop.
    DEVICE T sum_from(int p, Key column, int bits) const {
        const int mask = (1 << bits) - 1, first = p & ~mask;
        T sum = T(0);
        for (Key key; p <= first + mask && (key = keys[padded(p)]) >> bits == column; p++)
            sum += terms[padded(first + (int(key) & mask))];
        return sum;
    }

    // Marks where the rows of B start, and returns the number of products.
    DEVICE int mark(const Terms<I, J, T>& operands, T alpha, Span<I> in_a, int width) {
        constexpr int AT_ONCE = 4;
        const auto &a = operands.a, &b = operands.b;
        const int in_row = Members::lane() & (width - 1), first = ITEMS * (Members::lane() - in_row);
        const int capacity = ITEMS * width;
        int products = 0;
        for (I done = 0; LANES > TEAM ? done < in_a.len : Lanes::any(done < in_a.len); done += AT_ONCE * width) {
            const I mine = done + AT_ONCE * in_row;
            J columns[AT_ONCE] = {};
            I begins[AT_ONCE] = {}, ends[AT_ONCE] = {};
            T factors[AT_ONCE];
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++) {
                load_if(mine + k < in_a.len, a.columns + in_a.begin + mine + k, columns[k]);
                factors[k] = T(0);
                if (SUMS) load_if(mine + k < in_a.len && alpha != T(0), a.values + in_a.begin + mine + k, factors[k]);
            }
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++) {
                load_if(mine + k < in_a.len, b.offsets + (columns[k] - J(a.base)), begins[k]);
                load_if(mine + k < in_a.len, b.offsets + (columns[k] - J(a.base)) + 1, ends[k]);
            }
            // A row outgrows its bin only if a pattern has changed since the count.
            int lens[AT_ONCE], sum = 0;
#pragma unroll
            for (int k = 0; k < AT_ONCE; k++) sum += lens[k] = int(smaller<Unsigned<I>>(ends[k] - begins[k], capacity));
            const Scan sums = scan(sum, width);
            int p = products + sums.before - sums.before_row;
#pragma unroll
            for (int k = 0; k < AT_ONCE; p += lens[k++]) {
#pragma unroll 1
                for (int q = p; q < smaller(p + lens[k], capacity); q = (q | (ITEMS - 1)) + 1) {
                    positions[padded(first + q)] = begins[k] - I(b.base) + (q - p);
                    if (SUMS) terms[padded(first + q)] = factors[k];
                }
            }
            products = smaller(products + sums.in_row, capacity);
            Lanes::rejoin();
        }
        return products;
    }

    // Gives the lane its keys, and stores their terms. A zero scalar's values are not read.
    DEVICE void expand(const Terms<I, J, T>& operands, T alpha, T beta, const Row<I>& row, int width,
                       int bits, Key (&mine)[ITEMS]) {
        const auto &b = operands.b, &d = operands.d;
        const int own = padded(ITEMS * Members::lane()), first = ITEMS * (Members::lane() & (width - 1));
        Members::sync();
#pragma unroll
        for (int k = 0; k < ITEMS; k++) positions[own + k] = -1;
        Members::sync();
        const int products = mark(operands, alpha, row.in_a, width) - first;
        Members::sync();

        J columns[ITEMS] = {};
        T values[ITEMS], factor = T(0);
        I position = 0;
        u32 heads = 0;
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const I marked = positions[own + k];
            position = marked >= 0 ? marked : position + 1;
            heads |= u32(marked >= 0) << k;
            load_if(k < products, b.columns + position, columns[k]);
            values[k] = T(0);
            if (SUMS) load_if(k < products && alpha != T(0), b.values + position, values[k]);
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            mine[k] = k < products ? Key(columns[k] - J(b.base)) << bits | (SUMS ? first + k : 0) : NONE;
            if (SUMS && heads >> k & 1) factor = alpha * terms[own + k];
            if (SUMS) terms[own + k] = rounded_product(factor, values[k]);
        }
        if (row.in_d.len <= 0) return;
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            if (k < products || k - products >= row.in_d.len) continue;
            position = row.in_d.begin + (k - products);
            mine[k] = Key(d.column(position)) << bits | (SUMS ? first + k : 0);
            if (SUMS) terms[own + k] = beta != T(0) ? rounded_product(beta, d.values[position]) : T(0);
        }
    }
};

template <class I, class J, class T>
DEVICE Row<I> row_of(const Terms<I, J, T>& terms, const Csr<I, J, T>& c, i64 row) {
    return {span_of(terms.a, row), span_of(terms.d, row), span_of(c, row)};
}

// The bins up to LAST_IN_TEAM. A team takes `batch` rows, and makes the longest first. While c.nnz is
// 0 it stores their lengths in c.offsets; after that their columns if `finds`, and with SUMS their values.
template <class I, class J, class K, class T, bool SUMS, int THREADS>
RESIDENT_KERNEL(THREADS, sizeof(I) + sizeof(K) + sizeof(T) <= 16 ? 7 : 4)
sort_in_teams(Scalar<T> alpha, Scalar<T> beta, Terms<I, J, T> terms, Csr<I, J, T> c, i64 finds,
              Bins<J> plan, i64 batch, i64 follows_merge) {
    if (follows_merge && plan.counters->census.has_unmerged == 0) return;
    __shared__ RowSorter<I, J, Unsigned<K>, T, SUMS, TEAM> sorters[THREADS / TEAM];
    __shared__ u8 all_picks[THREADS / TEAM][TEAM];
    u8* const picks = all_picks[Team<TEAM>::index()];
    const int lane = Lanes::lane();
    for (i64 group : my_share<TEAM>(ceil_div(plan.m, batch))) {
        const i64 first = group * batch;
        const bool has_row = lane < batch && first + lane < plan.m;
        int bin = has_row ? plan.bins[first + lane] : 0;
        if (bin > LAST_IN_TEAM) bin = 0;
        for (int top; (top = Lanes::reduce(bin, Greatest{})) > 0; Lanes::rejoin()) {
            const u64 longest = Lanes::ballot(bin == top), others = Lanes::ballot(bin > 0 && bin < top);
            const int rank = bin == top ? Lanes::rank(longest) : __popcll(longest) + Lanes::rank(others);
            if (bin > 0 && rank < TEAM >> (top - 1)) picks[rank] = u8(lane), bin = 0;
            Lanes::sync();
            const int pick = lane >> (top - 1);
            const bool is_busy = pick < __popcll(longest | others);
            const i64 row = first + (is_busy ? picks[pick] : 0);
            sorters[Team<TEAM>::index()].make(terms, alpha.get(), beta.get(), c,
                                              is_busy ? row_of(terms, c, row) : Row<I>{},
                                              1 << (top - 1), finds, is_busy ? c.offsets + row : nullptr);
        }
    }
}

// The same for the bins from `lowest` to BIN, with a block for each row.
template <class I, class J, class K, class T, bool SUMS, int BIN>
RESIDENT_KERNEL(1 << (BIN - 1), (sizeof(I) + sizeof(K) + sizeof(T) <= 16 ? 768 : 512) >> (BIN - 1))
sort_in_blocks(Scalar<T> alpha, Scalar<T> beta, Terms<I, J, T> terms, Csr<I, J, T> c, i64 finds,
               Bins<J> plan, i64 lowest) {
    constexpr int LANES = 1 << (BIN - 1);
    __shared__ RowSorter<I, J, Unsigned<K>, T, SUMS, LANES> sorter;
    auto wanted = [&](i64 row) {
        const int bin = c.nnz == 0 ? plan.bins[row] : plan.bins[row] % DONE;
        return bin >= lowest && bin <= BIN;
    };
    for_rows<LANES>(plan.m, wanted, [&](i64 row) {
        sorter.make(terms, alpha.get(), beta.get(), c, row_of(terms, c, row), LANES, finds, c.offsets + row);
    });
}
