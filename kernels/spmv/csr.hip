// y = alpha op(A) x + beta y for CSR, in one launch that needs to know only the mean row length.
//
// Each wave takes a bundle of neighbouring rows: the short ones side by side, LANES lanes to each
// and DEPTH entries to a lane at a time, and then the others in turn with all its lanes. A bundle of more entries than a piece is left to
// helpers: waves that each search for the bundle around one multiple of the piece size, and take a
// piece of it. Which lane adds what depends on the pattern alone.
#include "spmv/operands.hip"

enum Mode {
    GATHER,        // y = alpha A x + beta y
    GATHER_PLACED, // the same, where entry k has the value at `places[k]`
    SCATTER,       // y += alpha A^T x
    MIRROR,        // the same, without the diagonal
};

// A row is short if its lanes can take it in this many steps. A bundle of those fits in a piece.
constexpr int SHORT_STEPS = 2;

// The helpers fill the first `blocks` of the grid. Each has a sum and a ticket counter. The other
// blocks take rows, after those of the `earlier` blocks of other launches.
template <class T> struct Helpers {
    i64 blocks, earlier, piece_bits;
    T* sums;
    i32* tickets;

    DEVICE i64 piece() const { return 1ll << piece_bits; }
};

template <class I, class J, class A, class X, class T, int LANES, int DEPTH, Mode MODE, bool ALIGNED, bool LARGE>
struct Product {
    static constexpr bool GATHERS = MODE == GATHER || MODE == GATHER_PLACED;
    static constexpr int BUNDLE = WAVE / LANES;
    // Holds a row or a bundle a little past the last.
    using Row = decltype(J() + 0u);

    const Csr<I, J, A>& a;
    const Operands<X, T>& v;
    const Helpers<T>& helpers;
    const I* places;

    // WIDTH lanes take `count` entries of a row from `begin` on, and each gets their sum.
    template <int WIDTH>
    DEVICE T walk(Row row, I begin, int count) const {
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
                    column[u] = present(u) ? load_matrix<LARGE>(columns + u * GAP) : 0;
                    if constexpr (MODE == GATHER_PLACED)
                        place[u] = present(u) ? load_matrix<LARGE>(precomputed(places + k) + u * GAP) : 0;
                    else
                        value[u] = present(u) ? load_whole<ALIGNED, LARGE>(values + u * GAP) : A(0);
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

    DEVICE I offset(Row row) const { return load_cached(a.offsets + row) - I(a.base); }
    DEVICE I bundle_offset(Row bundle) const { return offset(smaller<Row>(bundle * BUNDLE, a.m)); }

    // The rows of a bundle. A helper takes those that begin in from..=to and fit in a piece.
    template <bool HELPING> DEVICE void rows(Row bundle, I from = 0, I to = 0) const {
        Row row = bundle * BUNDLE + Whole::lane() / LANES;
        bool mine = row < Row(a.m), leads = Lanes<LANES>::lane() == 0;
        I begin = 0, length = 0;
        if (mine) begin = offset(row), length = offset(row + 1) - begin;
        if (HELPING && (begin < from || begin > to || length > helpers.piece()))
            mine = false, length = 0;

        int limit = SHORT_STEPS * DEPTH * LANES;
        u64 waiting = Whole::ballot(length > limit && leads);
        if (waiting) {
            if (!HELPING && bundle_offset(bundle + 1) - bundle_offset(bundle) > helpers.piece())
                return;
            // Each row that waits costs the wave a step, which its own lanes could use as well.
            limit += __popcll(waiting) * DEPTH * LANES;
            waiting = Whole::ballot(length > limit && leads);
            mine = mine && length <= limit;
        }
        T sum = walk<LANES>(row, begin, mine ? int(length) : 0);
        if (GATHERS && mine && leads) v.store(row, sum);

        for (; waiting; waiting &= waiting - 1) {
            int owner = lowest_bit(waiting);
            I start = Whole::shuffle(begin, owner);
            row = bundle * BUNDLE + owner / LANES;
            sum = walk<WAVE>(row, start, Whole::shuffle(int(length), owner));
            if (GATHERS && Whole::lane() == 0) v.store(row, sum);
        }
    }

    // If entry `helper * piece` is in a heavy bundle, takes that from there to the next multiple of
    // the piece. The bundle's first helper also takes what comes before.
    DEVICE void help(int helper) const {
        i64 piece = helpers.piece(), k = i64(helper) << helpers.piece_bits;
        if (k >= a.nnz) return;

        // Bundles `bundle` to `after` hold entries `begin` to `end`, and k among them.
        Row bundle = 0, after = ceil_div(a.m, BUNDLE);
        I begin = 0, end;
        do {
            Row step = (after - bundle - 1) / WAVE + 1;
            I probe = bundle_offset(smaller(bundle + (Whole::lane() + 1) * step, after));
            int passed = __popcll(Whole::ballot(probe <= k));
            // The arrays may have room for more entries than the rows hold.
            if (passed == WAVE) return;
            I below = Whole::shuffle(probe, larger(passed - 1, 0));
            begin = passed ? below : begin, end = Whole::shuffle(probe, passed);
            bundle += passed * step, after = smaller(bundle + step, after);
        } while (after - bundle > 1 && end - begin > piece);
        if (end - begin <= piece) return;

        I from = k - begin < piece ? begin : I(k), to = end - k <= piece ? end : I(k + piece - 1);
        rows<true>(bundle, from, to);
        Row next = smaller<Row>(bundle * BUNDLE + Whole::lane() / LANES + 1, a.m);
        long_row(helper, bundle * BUNDLE + lowest_bit(Whole::ballot(offset(next) > k)) / LANES);
    }

    // The helper's part of the row that holds its entry, if that row does not fit in a piece.
    DEVICE void long_row(int helper, Row row) const {
        I begin = offset(row), end = offset(row + 1), k = I(helper) << helpers.piece_bits;
        if (end - begin <= helpers.piece()) return;
        int first = (begin + helpers.piece() - 1) >> helpers.piece_bits;
        int last = (end - 1) >> helpers.piece_bits;
        I from = helper == first ? begin : k, to = helper == last ? end : I(k + helpers.piece());
        T sum = walk<WAVE>(row, from, int(to - from));
        if (!GATHERS) return;
        auto slot = [&](int other) { return helpers.sums + other; };
        bool has_total = first == last || collect(helpers.tickets + first, slot, helper, first, last, sum);
        if (has_total && Whole::lane() == 0) v.store(row, sum);
    }
};

// As many as fit without keeping a step's loads out of registers.
template <class I, class T, int DEPTH, Mode MODE>
constexpr int resident_blocks = sizeof(T) > sizeof(Real<T>) ? 4
                                : sizeof(I) > 4 || DEPTH * sizeof(T) > 32 ? 5
                                : MODE < SCATTER && DEPTH == IN_FLIGHT ? 8 : 6;

template <class I, class J, class A, class X, class T, int LANES, int DEPTH, Mode MODE, bool ALIGNED, bool LARGE>
RESIDENT_KERNEL(BLOCK, (resident_blocks<I, T, DEPTH, MODE>))
multiply(Csr<I, J, A> a, Operands<X, T> v, Helpers<T> helpers, const I* places) {
    Product<I, J, A, X, T, LANES, DEPTH, MODE, ALIGNED, LARGE> product{a, v, helpers, places};
    if (!product.GATHERS && v.alpha.get() == T(0)) return;
    if (blockIdx.x < u32(helpers.blocks))
        product.help(int(wave_index(blockIdx.x)));
    else
        product.template rows<false>(wave_index(blockIdx.x + u32(helpers.earlier - helpers.blocks)));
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
