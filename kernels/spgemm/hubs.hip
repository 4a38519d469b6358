// The rows with very many entries in A, which would keep one block busy long after all the others.
// The whole device expands their products, sorts them by row and column, and compresses them.
#include "spgemm/expand.hip"

// Their order varies, and has no effect on the result.
struct Hubs {
    i64 count, entries;
    i64* rows;
    // Where each starts among the entries, and where each entry starts among the products.
    i64 *starts, *firsts;
    // The hubs listed so far, times 2^32, and their entries.
    i64* tickets;

    DEVICE i64 of_entry(i64 entry) const {
        return owner_of(entry, 0, count, [&](i64 hub) { return starts[hub]; });
    }
    DEVICE i64 first_product(i64 hub) const { return firsts[hub < count ? starts[hub] : entries]; }
};

template <class I, class J> KERNEL(BLOCK) list(Csr<I, J> a, Bins<J> plan, Hubs hubs) {
    for (i64 row : my_share(plan.m)) {
        if (plan.bins[row] != HUB) continue;
        const i64 ticket = atomic_add(hubs.tickets, (i64(1) << 32) + entries(a, row).len());
        hubs.rows[ticket >> 32] = row;
        hubs.starts[ticket >> 32] = u32(ticket);
    }
}

// Leaves them to the blocks after all.
template <class J> KERNEL(BLOCK) decline(Bins<J> plan) {
    for (i64 row : my_share(plan.m))
        if (plan.bins[row] == HUB) plan.add_long_row(row, true), plan.bins[row] = LISTED;
}

// Stores each entry's number of products in `firsts`.
template <class I, class J> KERNEL(BLOCK) measure(Terms<I, J> terms, Hubs hubs) {
    if (*hubs.tickets != (hubs.count << 32) + hubs.entries) return;
    for (i64 entry : my_share(hubs.entries)) {
        const i64 hub = hubs.of_entry(entry);
        const i64 k = terms.a.begin(hubs.rows[hub]) + entry - hubs.starts[hub];
        hubs.firsts[entry] = row_in_b(terms, k).len();
    }
}

// A key is hub n + column.
template <class I, class J, class K>
KERNEL(BLOCK) expand(Terms<I, J> terms, Hubs hubs, Records<K, I> records) {
    for (i64 group : my_share<TEAM>(ceil_div(records.len, TEAM))) {
        const i64 p = smaller(group * TEAM + Lanes::lane(), records.len - 1);
        const i64 entry = owner_by_team(p, 0, hubs.entries, hubs.firsts);
        const i64 hub = hubs.of_entry(entry);
        const i64 in_a = terms.a.begin(hubs.rows[hub]) + entry - hubs.starts[hub];
        const i64 in_b = row_in_b(terms, in_a).begin + p - hubs.firsts[entry];
        records.keys[p] = K(hub * terms.b.n + terms.b.column(in_b));
        records.in_a[p] = I(in_a);
        if (records.in_b) records.in_b[p] = I(in_b);
    }
}

// Flags the sorted records that start an entry, and multiplies them out unless `products` is null.
template <class I, class J, class K, class T>
KERNEL(BLOCK) multiply(Scalar<T> given_alpha, Terms<I, J, T> terms, Records<K, I> records, i32* heads,
                       T* products) {
    const T alpha = given_alpha.get();
    for (i64 p : my_share(records.len)) {
        heads[p] = p == 0 || records.keys[p] != records.keys[p - 1];
        if (!products) continue;
        products[p] = alpha == T(0) ? T(0) : rounded_product(alpha * terms.a.values[records.in_a[p]],
                                                             terms.b.values[records.in_b[p]]);
    }
}

// While c.nnz is 0, this stores the rows' lengths in c.offsets. After that it clears their values.
template <class I, class J, class T> KERNEL(BLOCK) start_rows(Hubs hubs, const i32* ranks, Csr<I, J, T> c) {
    for (i64 hub : my_share<BLOCK>(hubs.count)) {
        const Range in_c = entries(c, hubs.rows[hub]);
        for (i64 k : Block<BLOCK>::share(in_c.begin, in_c.end)) c.values[k] = T(0);
        if (c.nnz == 0 && threadIdx.x == 0)
            c.offsets[hubs.rows[hub]] = ranks[hubs.first_product(hub + 1)] - ranks[hubs.first_product(hub)];
    }
}

// The products from p on that have its key, added in order. The team loads them for its first lane.
template <class K, class I, class T> DEVICE T sum_together(const Records<K, I>& records, const T* products, i64 p) {
    const K key = records.keys[p];
    const i64 end = partition_point_by<TEAM>(p, records.len, [&](i64 k) { return records.keys[k] == key; });
    auto load = [&](i64 first) { return first + Lanes::lane() < end ? products[first + Lanes::lane()] : T(0); };
    T sum = T(0), next = load(p), after = load(p + TEAM);
    for (; p < end; p += TEAM) {
        const T mine = next;
        next = after, after = load(p + 2 * TEAM);
#pragma unroll
        for (int k = 0; k < TEAM; k++) sum += Lanes::shuffle(mine, k);
    }
    return sum;
}

// Stores the columns if `finds`, and the sums unless `products` is null. `ranks` are the heads' prefix sums.
template <class I, class J, class K, class T>
KERNEL(BLOCK) compress(Hubs hubs, Records<K, I> records, const i32* ranks, const T* products,
                       Csr<I, J, T> c, i64 finds) {
    for (i64 group : my_share<TEAM>(ceil_div(records.len, TEAM))) {
        const i64 p = group * TEAM + Lanes::lane();
        const K key = records.keys[smaller(p, records.len - 1)];
        i64 to = -1;
        if (p < records.len && ranks[p] != ranks[p + 1]) {
            const K hub = key / K(c.n);
            const J column = J(key - hub * K(c.n) + c.base);
            const Range in_c = entries(c, hubs.rows[hub]);
            to = in_c.begin + (finds ? ranks[p] - ranks[hubs.first_product(hub)]
                                     : rank_among(c.columns + in_c.begin, in_c.len(), column));
            if (to >= in_c.end || (!finds && c.columns[to] != column)) to = -1;
            if (to >= 0 && finds) c.columns[to] = column;
        }
        if (!products) continue;
        const bool is_long = to >= 0 && p + TEAM < records.len && records.keys[p + TEAM] == key;
        T sum = T(0);
        for (i64 k = p; to >= 0 && !is_long && k < records.len && records.keys[k] == key; k++) sum += products[k];
        // At most one such entry starts in a group.
        if (const u32 lanes = u32(Lanes::ballot(is_long))) {
            const T together = sum_together(records, products, group * TEAM + __ffs(lanes) - 1);
            if (is_long) sum = together;
        }
        if (to >= 0) c.values[to] = sum;
    }
}
