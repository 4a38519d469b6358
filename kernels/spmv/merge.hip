// y = alpha A x + beta y for prepared CSR, by even shares of the merge path.
#include "primitives/teams.hip"
#include "spmv/codes.hip"
#include "spmv/path.hip"

// What a plan has codes for.
enum Coded { NOTHING, COLUMNS, COLUMNS_AND_VALUES };

template <class A> struct Codes {
    const u16* windows;
    const u16* columns;
    const A* table;
    const u8* values;
};

template <class I, class J, class A, class X, class T, int DEPTH, Coded CODED, bool ALIGNED> struct Terms {
    // Tiles start at a multiple of this.
    static constexpr int ALIGNMENT = CODED == NOTHING ? 8 : DEPTH * WAVE;
    const Csr<I, J, A>& a;
    const Codes<A>& codes;
    const Operands<X, T>& v;
    // Of the lane's entries in the requested tile, which are WAVE apart. Codes stay in their words,
    // since taking them apart would wait for them.
    J column[DEPTH] = {};
    u16 window = 0;
    Pack<u32, DEPTH / 2> column_codes = {};
    Pack<u32, DEPTH / 4> value_codes = {};
    // Of those in the loaded tile.
    A value[DEPTH] = {};
    X operand[DEPTH] = {};

    DEVICE void request(I tile, Extent extent) {
        const int lane = Whole::lane();
        if constexpr (CODED == NOTHING) {
            const J* columns = precomputed(a.columns + tile + lane);
#pragma unroll
            for (int u = 0; u < DEPTH; u++) column[u] = extent.has(u * WAVE + lane) ? load_streaming(columns + u * WAVE) : 0;
        } else if (extent.to > 0) {
            const Unsigned<I> slot = Unsigned<I>(tile) / DEPTH + lane;
            window = load_streaming(codes.windows + slot);
            column_codes = load_streaming((const Pack<u32, DEPTH / 2>*)codes.columns + slot);
            if (CODED == COLUMNS_AND_VALUES) value_codes = load_streaming((const Pack<u32, DEPTH / 4>*)codes.values + slot);
        }
    }

    template <class Has> DEVICE void decode(I tile, Has has) {
        auto code = [&](int u) { return u % 2 ? column_codes.at[u / 2] >> 16 : column_codes.at[u / 2] & 0xffff; };
        u32 most = 0;
#pragma unroll
        for (int u = 0; u < DEPTH; u++) {
            column[u] = Whole::shuffle(window * WINDOW, code(u) / WINDOW) | code(u) % WINDOW;
            most = larger(most, code(u));
        }
        if (!Whole::any(most == FAR)) return;
        const J* columns = precomputed(a.columns + tile + Whole::lane());
#pragma unroll
        for (int u = 0; u < DEPTH; u++)
            if (code(u) == FAR && has(u)) column[u] = load_streaming(columns + u * WAVE);
        load_together(column);
    }

    template <class Has> DEVICE void load_where(I tile, Has has) {
        const A* values = precomputed(a.values + tile + Whole::lane());
        const X* x = precomputed(v.x - a.base);
        if constexpr (CODED != NOTHING) decode(tile, has);
#pragma unroll
        for (int u = 0; u < DEPTH; u++) {
            if constexpr (CODED == COLUMNS_AND_VALUES)
                value[u] = has(u) ? load_cached(codes.table + (value_codes.at[u / 4] >> u % 4 * 8 & 0xff)) : A(0);
            else
                value[u] = has(u) ? load_whole<ALIGNED, true>(values + u * WAVE) : A(0);
        }
#pragma unroll
        for (int u = 0; u < DEPTH; u++) operand[u] = has(u) ? load_whole<ALIGNED>(x + column[u]) : X(0);
    }

    DEVICE void multiply(T (&terms)[DEPTH]) const {
#pragma unroll
        for (int u = 0; u < DEPTH; u++) terms[u] = v.entry(value[u]) * T(operand[u]);
    }

    DEVICE void load(I tile, Extent extent) {
        if (extent.to - extent.from == DEPTH * WAVE)
            load_where(tile, [](int) { return true; });
        else
            load_where(tile, [&](int u) { return extent.has(u * WAVE + Whole::lane()); });
    }

    DEVICE void store(I row, T sum) const { v.store(row, sum); }
};

template <class I, class J, class A, class X, class T, int DEPTH, Coded CODED, bool ALIGNED, int THREADS, int RESIDENT>
RESIDENT_KERNEL(THREADS, RESIDENT)
multiply(Csr<I, J, A> a, Codes<A> codes, Operands<X, T> v, Shares<I> shares, Pieces<T> pieces) {
    sum_rows<THREADS, DEPTH>(Path<I>(a), shares, pieces, Terms<I, J, A, X, T, DEPTH, CODED, ALIGNED>{a, codes, v});
}
