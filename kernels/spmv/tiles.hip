// y = alpha A x + beta y for a matrix that `codes.hip` has recoded.
//
// Each wave takes a share of consecutive tiles. The last to bring its part of a row finishes that.
#include "prelude/eviction.hip"
#include "spmv/codes.hip"
#include "spmv/segments.hip"

// The values of the first `kept` tiles are to stay in the cache. With codes, they are a table.
template <class A> struct Tiles {
    i64 nnz, count, kept;
    IndexCodes columns;
    const A* values;
    const u8* value_codes;
};

// A lane's codes for one tile. They stay in their words, since taking them apart would wait for them.
template <int DEPTH, bool TABLED> struct Decoder {
    Directory directory;
    Pack<u32, DEPTH / 2> columns;
    Pack<u32, DEPTH / 4> values;
    Windows<DEPTH> windows = {};
    u32 end_bits;

    template <class A> DEVICE void request(const Tiles<A>& a, const Rows& rows, u32 tile, Directory found) {
        const u32 slot = tile * WAVE + Whole::lane();
        directory = found, columns = load_streaming((const Pack<u32, DEPTH / 2>*)a.columns.codes + slot);
        if (directory.count())
            windows = load_streaming((const Windows<DEPTH>*)a.columns.windows +
                                     (directory.start + smaller<u32>(Whole::lane(), directory.count() - 1)));
        end_bits = DEPTH == 16 ? load_streaming((const u16*)rows.ends + slot) : load_streaming(rows.ends + slot * DEPTH / 8);
        if (TABLED) values = load_streaming((const Pack<u32, DEPTH / 4>*)a.value_codes + slot);
    }

    DEVICE u32 ends() const { return DEPTH < 8 ? end_bits >> Whole::lane() * DEPTH % 8 & ((1u << DEPTH) - 1) : end_bits; }

    // Reads x at the columns. `stage` is the wave's shared memory.
    template <bool ALIGNED, class X> DEVICE void gather(const X* x, Windows<DEPTH>* stage, X (&to)[DEPTH]) const {
        auto half = [](const Pack<u32, DEPTH / 2>& words, int u) { return u % 2 ? words.at[u / 2] >> 16 : words.at[u / 2] & 0xffff; };
        u32 index[DEPTH];
        if (Whole::all(directory.count() == 0)) {
#pragma unroll
            for (int u = 0; u < DEPTH; u++) index[u] = directory.start + half(columns, u);
        } else if (Whole::all(directory.bits() == 16)) {
#pragma unroll
            for (int u = 0; u < DEPTH; u++) index[u] = half(windows, u) << 16 | half(columns, u);
        } else {
            Whole::sync();
            stage[Whole::lane()] = windows;
            Whole::sync();
#pragma unroll
            for (int u = 0; u < DEPTH; u++) index[u] = ((const u32*)stage)[half(columns, u) >> directory.bits()] + half(columns, u);
        }
#pragma unroll
        for (int u = 0; u < DEPTH; u++) to[u] = load_whole<ALIGNED>(x + index[u]);
    }

    template <bool ALIGNED, class A> DEVICE void load_values(const Tiles<A>& a, u32 tile, A (&to)[DEPTH]) const {
        const u32 first = tile * DEPTH * WAVE + Whole::lane();
        const Eviction eviction(tile < u32(a.kept));
        if constexpr (TABLED) {
#pragma unroll
            for (int u = 0; u < DEPTH; u++) to[u] = load_cached(a.values + (values.at[u / 4] >> u % 4 * 8 & 0xff));
        } else {
            // What follows the last row's end is never used, so zeros can stand for it.
            const int left = int(a.nnz) - int(first);
            const A* from = precomputed(a.values + first);
#pragma unroll
            for (int u = 0; u < DEPTH; u++) to[u] = u * WAVE < left ? eviction.load_whole<ALIGNED>(from + u * WAVE) : A(0);
        }
    }
};

// Shares begin `step` tiles apart, in units of 2^-32, and have at least one. Each has two `sums`, and
// a ticket that is as wide as a sum if two can pair up in it.
template <class T> struct Shares {
    i64 count, step;
    T* sums;
    i32* tickets;

    DEVICE u32 first_tile(u32 share) const { return u32(share * step >> 32); }
    DEVICE int around(u32 tile) const { return int((u64(tile) << 32 | ~0u) / u64(step)); }

    // Shares first..=last each bring a part of a row, on their first lane. Tells the one that gets all.
    DEVICE bool join(int own, int first, int last, T& sum) const {
        if (first == last) return true;
        i32* const ticket = tickets + first * (CAN_PAIR<T> ? sizeof(T) / sizeof(i32) : 1);
        if constexpr (CAN_PAIR<T>)
            if (last - first == 1) return Whole::lane() == 0 && pair_up((T*)ticket, sum);
        auto slot = [&](int other) { return sums + 2 * other + (other == first); };
        return collect(ticket, slot, own, first, last, sum);
    }
};

template <class A, class X, class T, int DEPTH, bool TABLED, bool ALIGNED, int THREADS, int RESIDENT>
RESIDENT_KERNEL(THREADS, RESIDENT) multiply(Tiles<A> a, Rows rows, Operands<X, T> v, Shares<T> shares) {
    __shared__ union {
        Windows<DEPTH> windows[WAVE];
        typename Segments<T, DEPTH>::Stage terms;
    } stages[THREADS / WAVE];
    const u32 lane = Whole::lane(), wave = wave_in_block(), share = blockIdx.x * (THREADS / WAVE) + wave;
    auto& stage = stages[wave];
    if (share >= u32(shares.count)) return;
    u32 tile = shares.first_tile(share);
    const u32 last = shares.first_tile(share + 1) - 1;

    auto look_up = [&](u32 later) { return load_cached((const Pack<Directory, 1>*)a.columns.directories + smaller(later, last)).at[0]; };
    u32 rank = load_cached(rows.ranks + tile);
    // Four lanes hold the first and the last share of the row that is open at either end of this one.
    const u32 border = lane & 2 ? last + 1 : tile;
    const u32 spanned = border < u32(a.count) ? load_cached(rows.spans + 2 * border + lane % 2) : border;
    Directory next = look_up(tile + 1);
    Decoder<DEPTH, TABLED> decoder;
    A values[DEPTH];
    if (!TABLED) decoder.template load_values<ALIGNED>(a, tile, values);
    decoder.request(a, rows, tile, look_up(tile));
    const int party = shares.around(spanned);
    auto join = [&](int end, T sum) {
        if (shares.join(share, Whole::shuffle(party, end), Whole::shuffle(party, end + 1), sum) && lane == 0)
            v.store(rows.row(rank), sum);
    };
    for (u32 k = rows.filled + share * WAVE + lane; k < rows.m; k += shares.count * WAVE) v.store(rows.order[k], T(0));

    Segments<T, DEPTH> segments{stage.terms};
    bool has_head = true;
#pragma unroll 1
    for (;; tile++) {
        X operands[DEPTH];
        if (TABLED) decoder.template load_values<ALIGNED>(a, tile, values);
        decoder.template gather<ALIGNED>(v.x, stage.windows, operands);
        const u32 ends = decoder.ends();
        // A step early, so that the next values and their part of x arrive together.
        decoder.request(a, rows, smaller(tile + 1, last), next), next = look_up(tile + 2);

        T terms[DEPTH];
#pragma unroll
        for (int u = 0; u < DEPTH; u++) terms[u] = v.entry(values[u]) * T(operands[u]);
        if (!TABLED && tile != last) decoder.template load_values<ALIGNED>(a, tile + 1, values);
        const u32 ended = segments.add(terms, ends);
#pragma unroll 1
        for (u32 k = lane + has_head; k < ended; k += WAVE) v.store(rows.row(rank + k), stage.terms.at[k]);
        if (Whole::all(has_head && ended > 0)) join(0, stage.terms.at[0]), has_head = false;
        rank += ended;
        Whole::rejoin();
        if (tile == last) break;
    }
    if (Whole::shuffle(party, 2) <= int(share)) join(2, segments.rest());
}
