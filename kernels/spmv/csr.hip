// y = alpha op(A) x + beta y for CSR, by bundles of rows.
#include "prelude/eviction.hip"
#include "spmv/bundles.hip"

enum Mode {
    GATHER,        // y = alpha A x + beta y
    GATHER_PLACED, // the same, where entry k has the value at `places[k]`
    SCATTER,       // y += alpha A^T x
    MIRROR,        // the same, without the diagonal
};

template <class I, class J, class A, class X, class T, int ENTRIES, Mode MODE, bool ALIGNED, bool LARGE> struct Terms {
    static constexpr bool GATHERS = MODE == GATHER || MODE == GATHER_PLACED;
    static constexpr int DEPTH = ENTRIES;
    const Csr<I, J, A>& a;
    const Operands<X, T>& v;
    const I* places;
    const Eviction eviction;

    template <bool WHOLE = false, class E> DEVICE E load(const E* from) const {
        return LARGE ? eviction.load_whole<WHOLE>(from) : load_whole<WHOLE>(from);
    }

    template <int WIDTH, class Row> DEVICE T walk(Row row, I begin, int count) const {
        constexpr int STEP = DEPTH * WIDTH;
        // A few lanes each take neighbouring entries, so that one request fetches the whole row.
        constexpr int GAP = WIDTH <= 4 ? 1 : WIDTH;
        int skip = Lanes<WIDTH>::lane() * (GAP == 1 ? DEPTH : 1), left = count - skip;
        T sum = 0;
        if (left > 0) {
            const X* x = precomputed(v.x - a.base);
            T* y = precomputed(v.y - a.base);
            T factor = GATHERS ? T(0) : v.alpha.get() * T(v.x[row]);

            I k = begin + skip;
            J column[DEPTH];
            A value[DEPTH];
            I place[DEPTH];
            auto present = [&](int u) { return u == 0 || u * GAP < left; };
            auto fetch = [&] {
                const J* columns = precomputed(a.columns + k);
                const A* values = precomputed(a.values + k);
#pragma unroll
                for (int u = 0; u < DEPTH; u++) {
                    column[u] = present(u) ? load(columns + u * GAP) : 0;
                    if constexpr (MODE == GATHER_PLACED)
                        place[u] = present(u) ? load(precomputed(places + k) + u * GAP) : 0;
                    else
                        value[u] = present(u) ? load<ALIGNED>(values + u * GAP) : A(0);
                }
            };
            // With the loop's branch between them, no fetch is scheduled behind a read of x.
            // hiprtc 6.3 makes nested loops of that form, and loses lanes on their way out.
            constexpr bool AHEAD = ON_NVIDIA;
            if (AHEAD) fetch();
#pragma unroll 1
            for (;; AHEAD ? fetch() : void()) {
                if (!AHEAD) fetch();
                X operand[DEPTH];
#pragma unroll
                for (int u = 0; u < DEPTH; u++)
                    if constexpr (MODE == GATHER_PLACED) value[u] = present(u) ? load_whole<ALIGNED>(a.values + place[u]) : A(0);
#pragma unroll
                for (int u = 0; u < DEPTH; u++)
                    operand[u] = GATHERS && present(u) ? load_whole<ALIGNED>(x + column[u]) : X(0);
                load_together(operand);
#pragma unroll
                for (int u = 0; u < DEPTH; u++) {
                    if constexpr (GATHERS)
                        sum = mul_add(v.entry(value[u]), T(operand[u]), sum);
                    else if (present(u) && (MODE == SCATTER || column[u] - a.base != row))
                        atomic_add(y + column[u], v.entry(value[u]) * factor);
                }
                if (left <= STEP) break;
                left -= STEP, k += STEP;
            }
        }
        return GATHERS ? Lanes<WIDTH>::sum(sum) : sum;
    }

    DEVICE void store(i64 row, T sum) const { v.store(row, sum); }
};

// As many as fit without keeping a step's loads out of registers.
template <class I, class T, int DEPTH, Mode MODE>
constexpr int resident_blocks = sizeof(T) > sizeof(Real<T>) ? 4
                                : DEPTH * sizeof(T) > (sizeof(I) > 4 ? 16 : 32) ? 5
                                : sizeof(I) == 4 && MODE < SCATTER && DEPTH == IN_FLIGHT ? 8 : 6;

// The rows of the first `kept` blocks are to stay in the cache.
template <class I, class J, class A, class X, class T, int LANES, int DEPTH, Mode MODE, bool ALIGNED, bool LARGE>
RESIDENT_KERNEL(BLOCK, (resident_blocks<I, T, DEPTH, MODE>))
multiply(Csr<I, J, A> a, Operands<X, T> v, Helpers<T> helpers, const I* places, i64 kept) {
    const Terms<I, J, A, X, T, DEPTH, MODE, ALIGNED, LARGE> terms{a, v, places, Eviction(blockIdx.x - u32(helpers.blocks) < u32(kept))};
    if (!terms.GATHERS && v.alpha.get() == T(0)) return;
    Bundles<LANES, I, J, A, T, decltype(terms)>{a, helpers, terms}.run();
}

// What `measure` counts, in entries.
enum Statistic { HEAVIEST_BUNDLE, IN_LONG_ROWS };

template <class I, class J> KERNEL(BLOCK) measure(Csr<I, J> a, i64 bundle, i64 long_row, i64* statistics) {
    i64 heaviest = 0, in_long_rows = 0;
    for (i64 row : my_share(a.m)) {
        const i64 length = a.end(row) - a.begin(row);
        if (length > long_row) in_long_rows += length;
        if ((row & (bundle - 1)) == 0) heaviest = larger(heaviest, a.begin(smaller(row + bundle, a.m)) - a.begin(row));
    }
    heaviest = Block<BLOCK>::reduce(heaviest, Greatest{}), in_long_rows = Block<BLOCK>::sum(in_long_rows);
    if (threadIdx.x == 0) atomic_max(statistics + HEAVIEST_BUNDLE, heaviest), atomic_add(statistics + IN_LONG_ROWS, in_long_rows);
}

// Counts the entries whose column is over `reach` from that of the one before.
template <class J> KERNEL(BLOCK) count_jumps(i64 nnz, const J* columns, i64 reach, i64* total) {
    i64 jumps = 0;
    for (i64 k : my_share(nnz - 1)) jumps += u64(i64(columns[k + 1]) - columns[k] + reach) > u64(2 * reach);
    jumps = Block<BLOCK>::sum(jumps);
    if (threadIdx.x == 0) atomic_add(total, jumps);
}
