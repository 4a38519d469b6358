// C's values from a list of its terms, in the order of its entries. The list is cut into tiles, one
// for a team, whose work is the same whatever the rows look like.
#include "geam/ordering.hip"
#include "spgemm/expand.hip"
#include "spgemm/fingerprint.hip"
#include "spgemm/network.hip"

#include "prelude/packs.hip"

constexpr int TILE = ITEMS * TEAM;
constexpr int HEADER_BYTES = 32, MOST_BITS = 48;

// A term is its position in A and then that in B, both counted from the tile's least. A position
// beyond B's entries is one in D.
struct alignas(16) Header {
    i64 entry, in_a, in_b;
    // The tiles before this one that have terms of its first entry, if that ends here.
    u32 earlier;
    u16 len;
    u8 bits_of_b;
    bool is_wide;
};
static_assert(sizeof(Header) == HEADER_BYTES, "as the host allocates it");

struct Tiles {
    i64 count;
    Header* headers;
    // The low 32 bits of the terms, and the other 16, which are read only in a wide tile.
    Pack<u32, ITEMS / 2>* lows;
    Pack<u16, ITEMS>* highs;
    // A bit for each term that ends an entry.
    u8* ends;
};

// What `pack` tells the host. It starts at zero.
struct Findings {
    i64 has_cut_entries, is_unfit, fingerprint;
};

template <class I, class J> KERNEL(BLOCK) take_fingerprint(Terms<I, J> terms, Findings* findings) {
    add_fingerprint(terms, &findings->fingerprint);
}

// Stores each entry's number of products.
template <class I, class J> KERNEL(BLOCK) measure(Terms<I, J> terms, i64* firsts) {
    const i64 begin = terms.a.begin(0), end = terms.a.begin(terms.a.m);
    for (i64 k : my_share(terms.a.nnz)) firsts[k] = k >= begin && k < end ? row_in_b(terms, k).len() : 0;
}

// Cuts the rows into batches of about `len` terms. Stores the first row and the first term of each,
// and then the ends.
template <class I, class J>
KERNEL(BLOCK) cut(Terms<I, J> terms, const i64* firsts, i64 len, i64 batches, i64* edges) {
    auto first_term = [&](i64 row) { return firsts[terms.a.begin(row)] + (terms.d.nnz > 0 ? terms.d.begin(row) : 0); };
    for (i64 k : my_share(batches + 1)) {
        const i64 row = partition_point(0, terms.a.m, [&](i64 row) { return k == batches || first_term(row) < k * len; });
        edges[2 * k] = row, edges[2 * k + 1] = first_term(row);
    }
}

// A key is a position in C, counted from the batch's first. The terms of D come last.
template <class I, class J>
KERNEL(BLOCK) expand(Terms<I, J> terms, Csr<I, J> c, const i64* firsts, i64 first_row, i64 last_row,
                     Records<i32, I> records, Findings* findings) {
    const auto &a = terms.a, &b = terms.b, &d = terms.d;
    const i64 begin = a.begin(first_row), end = a.begin(last_row), products = firsts[end] - firsts[begin];
    for (i64 p : my_share(records.len)) {
        i64 row, in_a, in_b, column;
        if (p < products) {
            in_a = owner_of(firsts[begin] + p, begin, end, [&](i64 k) { return firsts[k]; });
            row = owner_of(in_a, first_row, last_row, [&](i64 row) { return a.begin(row); });
            in_b = row_in_b(terms, in_a).begin + firsts[begin] + p - firsts[in_a];
            column = b.column(in_b);
        } else {
            const i64 in_d = d.begin(first_row) + p - products;
            row = owner_of(in_d, first_row, last_row, [&](i64 row) { return d.begin(row); });
            in_a = a.begin(row), in_b = b.nnz + in_d, column = d.column(in_d);
        }
        const Range in_c = entries(c, row);
        const i64 at = in_c.begin + rank_among(c.columns + in_c.begin, in_c.len(), J(column + c.base));
        const i64 key = at - c.begin(first_row);
        if (at >= in_c.end || c.column(at) != column || key >= records.len) raise_flag(&findings->is_unfit);
        records.keys[p] = i32(larger<i64>(0, smaller(key, records.len - 1)));
        records.in_a[p] = I(in_a), records.in_b[p] = I(in_b);
    }
}

// Makes the tiles of a batch from its sorted records. Each starts at a multiple of `stride`, or as much
// later as the tile before has room for, if an entry starts there.
template <class I, class J>
KERNEL(BLOCK) pack(Records<i32, I> records, Csr<I, J> c, i64 first_row, i64 last_row, Tiles tiles,
                   i64 stride, Findings* findings) {
    const int lane = Lanes::lane();
    const i32* const keys = records.keys;
    const i64 first_entry = c.begin(first_row), entries = c.begin(last_row) - first_entry;
    auto key_at = [&](i64 p) { return p < 0 ? -1 : p < records.len ? keys[p] : entries; };
    auto edge = [&](i64 tile) {
        int least = TILE;
        for (int ahead = lane; ahead <= TILE - stride; ahead += TEAM) {
            const i64 p = tile * stride + ahead;
            if (p >= records.len || key_at(p - 1) != key_at(p)) least = smaller(least, ahead);
        }
        return smaller(tile * stride + Lanes::reduce(least, Least{}) % TILE, records.len);
    };
    for (i64 tile : my_share<TEAM>(tiles.count)) {
        const i64 begin = edge(tile), end = edge(tile + 1);
        i64 in_a[ITEMS], in_b[ITEMS];
        u32 ends = 0;
        bool skips = key_at(0) != 0;
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const i64 mine = begin + ITEMS * lane + k, p = smaller(mine, end - 1);
            in_a[k] = records.in_a[p], in_b[k] = records.in_b[p];
            ends |= u32(mine < end && key_at(p + 1) != keys[p]) << k;
            skips |= u64(key_at(p + 1) - keys[p]) > 1;
        }
        // Counts them from their least, and gives the bits that they then take.
        auto rebase = [](i64(&positions)[ITEMS], i64& least) {
            i64 most = 0;
            least = positions[0];
#pragma unroll
            for (i64 position : positions) least = smaller(least, position);
            least = Lanes::reduce(least, Least{});
#pragma unroll
            for (i64& position : positions) most |= position -= least;
            return 64 - __clzll(Lanes::reduce(most, Greatest{}));
        };
        Header header = {first_entry + key_at(begin), 0, 0, 0, u16(end - begin), 0, false};
        header.bits_of_b = u8(rebase(in_b, header.in_b));
        const int bits = header.bits_of_b + rebase(in_a, header.in_a);
        header.is_wide = bits > 32 || header.bits_of_b > 31;
        if (bits > MOST_BITS || skips) raise_flag(&findings->is_unfit);
        if (Lanes::any(ends != 0) && key_at(begin - 1) == keys[begin]) {
            header.earlier = u32(tile - rank_among(keys, begin, keys[begin]) / stride);
            raise_flag(&findings->has_cut_entries);
        }

        Pack<u32, ITEMS / 2> lows[2];
        Pack<u16, ITEMS> highs;
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const u64 term = u64(in_a[k]) << header.bits_of_b | in_b[k];
            lows[k / (ITEMS / 2)].at[k % (ITEMS / 2)] = u32(term), highs.at[k] = u16(term >> 32);
        }
        tiles.lows[2 * tile * TEAM + lane] = lows[0], tiles.lows[(2 * tile + 1) * TEAM + lane] = lows[1];
        if (header.is_wide) tiles.highs[tile * TEAM + lane] = highs;
        tiles.ends[tile * TEAM + lane] = u8(ends);
        if (lane == 0) tiles.headers[tile] = header;
    }
}

// Stores the entries that end in each tile, and carries what it has of the next. With ADDS some terms
// are D's. Without, beta is C's own scalar. If the patterns are no longer those listed, all of C is NaN.
template <class I, class J, class T, bool ADDS, int THREADS>
RESIDENT_KERNEL(THREADS, sizeof(T) <= 8 ? 8 : 4)
sum(Scalar<T> given_alpha, Scalar<T> given_beta, Terms<I, J, T> terms, Tiles tiles, T* carries, T* c,
    i64 entries, i64 fingerprint, Tally* tally) {
    add_fingerprint(terms, &tally->fingerprint);
    __shared__ T all_sums[THREADS / TEAM][TILE + TILE / 8];
    T* const sums = all_sums[Team<TEAM>::index()];
    const int lane = Lanes::lane();
    const T alpha = given_alpha.get(), beta = given_beta.get();
    for (i64 tile : my_share<TEAM>(tiles.count)) {
        const Header header = tiles.headers[tile];
        const Pack<u32, ITEMS / 2> lows[2] = {load_streaming(tiles.lows + 2 * tile * TEAM + lane),
                                              load_streaming(tiles.lows + (2 * tile + 1) * TEAM + lane)};
        const u32 ends = tiles.ends[tile * TEAM + lane];
        Pack<u16, ITEMS> highs = {};
        if (header.is_wide) highs = load_streaming(tiles.highs + tile * TEAM + lane);

        const T *const a = terms.a.values + header.in_a, *const b = terms.b.values + header.in_b;
        T x[ITEMS], y[ITEMS];
        u32 of_d = 0;
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const u64 term = u64(highs.at[k]) << 32 | lows[k / (ITEMS / 2)].at[k % (ITEMS / 2)];
            const Unsigned<I> in_a = term >> header.bits_of_b, in_b = term & ((1ull << header.bits_of_b) - 1);
            const i64 in_d = ADDS ? header.in_b + i64(in_b) - terms.b.nnz : -1;
            const bool reads = ITEMS * lane + k < header.len && (in_d >= 0 ? beta : alpha) != T(0);
            of_d |= u32(in_d >= 0 && reads) << k;
            x[k] = y[k] = T(0);
            load_if(reads && in_d < 0, a + in_a, x[k]);
            load_if(reads, in_d >= 0 ? terms.d.values + in_d : b + in_b, y[k]);
        }
        T rest = T(0);
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            x[k] = ITEMS * lane + k < header.len ? rounded_product(of_d >> k & 1 ? beta : alpha * x[k], y[k]) : T(0);
            rest = ends >> k & 1 ? T(0) : rest + x[k];
        }

        // Each lane hands on the sum of the terms since the last end.
        const u32 enders = u32(Lanes::ballot(ends != 0)) << (TEAM - 1 - lane);
        const int reach = smaller(int(__clz(enders)), lane);
        for (int distance = 1; Lanes::any(distance <= reach); distance *= 2, Lanes::rejoin()) {
            const T before = Lanes::shuffle_up(rest, distance);
            if (distance <= reach) rest = before + rest;
        }
        if (carries && lane == TEAM - 1) carries[tile] = rest;
        T running = Lanes::shuffle_up(rest, 1);
        if (lane == 0) running = T(0);
        int count, at = Team<TEAM>::offset(int(__popc(ends)), count);
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            running += x[k];
            if (ends >> k & 1) sums[padded(at++)] = running, running = T(0);
        }
        Lanes::sync();
        T* const to = c + header.entry;
        for (int k = lane; k < count; k += TEAM)
            to[k] = !ADDS && beta != T(0) ? sums[padded(k)] + rounded_product(beta, to[k]) : sums[padded(k)];
        Lanes::sync();
    }
    if (tally->differs_from(fingerprint))
        for (i64 k : Block<THREADS>::share(0, entries)) c[k] = not_a_number<T>();
}

template <class T> KERNEL(BLOCK) add_carries(Tiles tiles, const T* carries, T* c) {
    for (i64 tile : my_share(tiles.count)) {
        const i64 earlier = tiles.headers[tile].earlier;
        if (earlier == 0) continue;
        T sum = T(0);
#pragma unroll 8
        for (i64 k = tile - earlier; k < tile; k++) sum += carries[k];
        c[tiles.headers[tile].entry] += sum;
    }
}
