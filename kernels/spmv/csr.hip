// y = alpha op(A) x + beta y for CSR, in one launch that needs to know only the mean row length.
//
// A short row goes to a group of LANES, and a medium one to the whole of that group's wave. A long
// one, of more entries than a piece, is left to helpers: waves that each search for the row around
// one multiple of the piece size. Which lane adds what depends on the pattern alone.
#include "spmv/operands.hip"
#include "spmv/twins.hip"

enum Mode {
    GATHER,          // y = alpha A x + beta y
    GATHER_BY_TWINS, // the same, reading each short row's columns from its twin
    SCATTER,         // y += alpha A^T x
    MIRROR,          // the same, without the diagonal
};

// A row is short if its group can take it in this many steps.
constexpr int SHORT_STEPS = 4;

// The helpers fill the first `blocks` of the grid. Each has a sum and a ticket counter.
template <class T> struct Helpers {
    i64 blocks, piece_bits;
    T* sums;
    i32* tickets;

    DEVICE i64 piece() const { return 1ll << piece_bits; }
};

template <class I, class J, class A, class X, class T, int MODE, bool LARGE> struct Product {
    static constexpr bool GATHERS = MODE == GATHER || MODE == GATHER_BY_TWINS;
    using Whole = Lanes<WAVE>;

    const Csr<I, J, A>& a;
    const Operands<X, T>& v;
    const Helpers<T>& helpers;

    // LANES lanes take `count` entries of a row from `begin` on, and each gets their sum.
    template <int LANES, bool OWN_COLUMNS = true>
    DEVICE T walk(i64 row, I begin, int count, Twin<I> twin) const {
        constexpr int STEP = IN_FLIGHT * LANES;
        int lane = Lanes<LANES>::lane();
        const J* columns = a.columns + twin.begin + lane;
        const A* values = a.values + begin + lane;
        const X* x = precomputed(v.x + (twin.shift - a.base));
        T* y = precomputed(v.y - a.base);
        T sum = 0, factor = GATHERS ? T(0) : v.alpha.get() * T(v.x[row]);

        int left = count - lane;
        J column[IN_FLIGHT];
        A value[IN_FLIGHT];
        auto fetch = [&] {
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++) {
                column[u] = u * LANES < left ? load_matrix<LARGE && OWN_COLUMNS>(columns + u * LANES) : 0;
                value[u] = u * LANES < left ? load_matrix<LARGE>(values + u * LANES) : A(0);
            }
        };
        // With the loop's branch between them, no fetch is scheduled behind a read of x.
#pragma unroll 1
        for (fetch();; fetch()) {
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++) {
                bool present = u * LANES < left;
                if constexpr (GATHERS)
                    sum = mul_add(v.entry(value[u]), present ? T(load_cached(x + column[u])) : T(0), sum);
                else if (present && (MODE == SCATTER || column[u] - a.base != row))
                    atomic_add(y + column[u], v.entry(value[u]) * factor);
            }
            if (left <= STEP) break;
            left -= STEP, columns += STEP, values += STEP;
        }
        return GATHERS ? Lanes<LANES>::sum(sum) : sum;
    }

    // One block's rows, except for the long ones.
    template <int LANES> DEVICE void rows(i64 block, const Twin<I>* twins) const {
        i64 wanted = block * (BLOCK / LANES) + threadIdx.x / LANES;
        J row = smaller(wanted, a.m - 1);
        I stored = load_cached(a.offsets + row), length = load_cached(a.offsets + row + 1) - stored;
        I begin = stored - I(a.base);
        Twin<I> twin = MODE == GATHER_BY_TWINS ? twins[row] : Twin<I>{begin, 0};

        bool mine = wanted < a.m && length <= helpers.piece(), leads = Lanes<LANES>::lane() == 0;
        int count = mine ? int(length) : 0;
        bool medium = LANES < WAVE && count > SHORT_STEPS * IN_FLIGHT * LANES;
        T sum = walk<LANES, MODE != GATHER_BY_TWINS>(row, begin, medium ? 0 : count, twin);

        if constexpr (LANES < WAVE) {
            for (u64 waiting = Whole::ballot(medium && leads); waiting; waiting &= waiting - 1) {
                int owner = first_vote(waiting);
                I from = Whole::shuffle(begin, owner);
                T total = walk<WAVE>(Whole::shuffle(row, owner), from, Whole::shuffle(count, owner), {from, 0});
                if (Whole::lane() == owner) sum = total;
            }
        }
        if (GATHERS && mine && leads) v.store(row, sum);
    }

    // If entry `helper * piece` is in a long row, takes that row from there to the next multiple of
    // the piece. The row's first helper also takes what comes before.
    DEVICE void help(i64 helper) const {
        i64 piece = helpers.piece(), k = helper << helpers.piece_bits;
        if (k >= a.nnz) return;

        // Rows `row` to `after` hold entries `begin` to `end`, and k among them.
        J row = 0, after = a.m;
        I begin = 0, end = a.nnz;
        while (after - row > 1 && end - begin > piece) {
            J step = (after - row - 1) / WAVE + 1;
            I probe = a.begin(smaller<i64>(row + (Whole::lane() + 1ll) * step, after));
            int passed = __popcll(Whole::ballot(probe <= k));
            I below = Whole::shuffle(probe, larger(passed - 1, 0));
            begin = passed ? below : begin, end = Whole::shuffle(probe, passed);
            row += passed * step, after = row + smaller<J>(step, after - row);
        }
        if (end - begin <= piece) return;

        i64 first = (begin + piece - 1) >> helpers.piece_bits, last = (end - 1) >> helpers.piece_bits;
        I from = helper == first ? begin : I(k);
        T sum = walk<WAVE>(row, from, int(smaller<i64>(end, k + piece) - from), {from, 0});
        if (GATHERS && (first == last || collect(helper, first, last, sum)) && Whole::lane() == 0)
            v.store(row, sum);
    }

    // Tells the last to finish of helpers first..=last, which gets their total. Nobody waits.
    DEVICE bool collect(int helper, int first, int last, T& sum) const {
        i32 ticket = 0;
        if (Whole::lane() == 0) {
            helpers.sums[helper] = sum;
            ticket = add_ordered(helpers.tickets + first, 1);
        }
        Whole::sync();
        if (Whole::shuffle(ticket, 0) != last - first) return false;

        sum = 0;
        for (int other = first + Whole::lane(); other <= last; other += WAVE) sum += helpers.sums[other];
        sum = Whole::sum(sum);
        if (Whole::lane() == 0) helpers.tickets[first] = 0;
        return true;
    }
};

template <class I, class J, class A, class X, class T, int LANES, int MODE, bool LARGE>
RESIDENT_KERNEL(BLOCK, sizeof(I) + sizeof(T) <= 12 ? 6 : 4)
multiply(Csr<I, J, A> a, Operands<X, T> v, Helpers<T> helpers, const Twin<I>* twins) {
    Product<I, J, A, X, T, MODE, LARGE> product{a, v, helpers};
    if (!product.GATHERS && v.alpha.get() == T(0)) return;
    if (blockIdx.x < u32(helpers.blocks))
        product.help(wave_index());
    else
        product.template rows<LANES>(blockIdx.x - u32(helpers.blocks), twins);
}
