// The values of C = alpha A B + beta D, given C's sorted pattern. Terms outside it are dropped.
#include "spgemm/products.hip"

// Adds terms to sums in the order of their lanes, which makes every sum round as a serial loop's.
// In each round the lowest lane that wants a sum has it. Sums that share a claim only take longer.
template <int LANES, int CLAIMS> struct Turns {
    using Members = Team<LANES>;
    static constexpr i32 FREE = LANES;

    i32 claims[CLAIMS];

    DEVICE void clear() {
        for (i64 k : Members::share(0, CLAIMS)) claims[k] = FREE;
    }

    // The lanes that are `waiting` call update(), which changes sum `at`.
    template <class Update> DEVICE void take(bool waiting, i64 at, Update update) {
        const i32 lane = Members::lane();
        i32* claim = &claims[u32(at) % CLAIMS];
        do {
            if (waiting) atomic_min(claim, lane);
            Members::sync();
            if (waiting && atomic_cas(claim, lane, FREE) == lane) {
                update();
                waiting = false;
            }
        } while (Members::sync_any(waiting));
    }
};

// A row of at most CAPACITY values is summed in shared memory. With a CAPACITY of 0, a row of any
// length is summed where it belongs.
template <class I, class J, class T, int THREADS, int LANES, int CAPACITY, bool BLOCKS>
KERNEL(THREADS) sum_rows(Scalar<T> given_alpha, Bsr<I, J, T> a, Bsr<I, J, T> b,
                         Scalar<T> given_beta, Bsr<I, J, T> d, Bsr<I, J, T> c, Bin<J> bin) {
    using Members = Team<LANES>;
    constexpr bool STAGED = CAPACITY > 0;
    struct Memory {
        Products<LANES> products;
        T sums[STAGED ? CAPACITY : 1];
        J columns[STAGED ? CAPACITY : 1];
        Turns<LANES, STAGED ? CAPACITY : 4096> turns;
    };
    __shared__ Memory memories[THREADS / LANES];
    Memory& memory = memories[Members::index()];
    memory.turns.clear();

    const T alpha = given_alpha.get(), beta = given_beta.get();
    const i64 size = BLOCKS ? c.height : 1, area = size * size;
    const bool adds_d = d.blocks.nnz != 0 && beta != T(0);
    const bool in_place = adds_d && d.blocks.values == c.blocks.values;

    bin.template for_rows<LANES>([&](i64 row) {
        const Range in_c = entries(c.blocks, row);
        const J len = J(in_c.len());
        T* const result = c.blocks.values + in_c.begin * area;
        T* const sums = STAGED ? memory.sums : result;
        const J* const stored = c.blocks.columns + in_c.begin;
        const J* const columns = STAGED ? memory.columns : stored;

        Members::sync();
        if constexpr (STAGED)
            for (i64 k : Members::share(0, len)) memory.columns[k] = stored[k];
        for (i64 k : Members::share(0, len * area)) sums[k] = in_place ? beta * result[k] : T(0);
        Members::sync();

        // Entry `part` of the block in `column` gains x y. A product of scalars is rounded on its
        // own, so that opposite ones cancel exactly; as a mul_add, no compiler fuses it further.
        auto add = [&](bool present, i64 column, i64 part, T x, T y) {
            const J key = J(column + c.blocks.base), k = rank_among(columns, len, key);
            const i64 at = BLOCKS ? c.position(k, part / size, part % size) : k;
            memory.turns.take(present && k < len && columns[k] == key, at, [&] {
                sums[at] = BLOCKS ? mul_add(x, y, sums[at]) : sums[at] + mul_add(x, y, T(0));
            });
        };

        auto add_product = [&](bool present, i64 in_a, i64 in_b, i64 part) {
            T x = alpha, y = T(0);
            if (present && BLOCKS) {
                for (i64 l = 0; l < size; l++)
                    y = mul_add(a.blocks.values[a.position(in_a, part / size, l)],
                                b.blocks.values[b.position(in_b, l, part % size)], y);
            } else if (present) {
                x = alpha * a.blocks.values[in_a];
                y = b.blocks.values[in_b];
            }
            add(present, present ? b.blocks.column(in_b) : 0, part, x, y);
        };
        if (alpha != T(0)) memory.products.walk(a.blocks, b.blocks, row, area, add_product);

        const Range in_d = adds_d && !in_place ? entries(d.blocks, row) : Range{0, 0};
        for (i64 step = 0; step < in_d.len() * area; step += LANES) {
            const i64 item = step + Members::lane();
            const i64 k = in_d.begin + item / area, part = item % area;
            const i64 at = BLOCKS ? d.position(k, part / size, part % size) : k;
            const bool present = k < in_d.end;
            add(present, present ? d.blocks.column(k) : 0, part, beta,
                present ? d.blocks.values[at] : T(0));
        }

        if constexpr (STAGED)
            for (i64 k : Members::share(0, len * area)) result[k] = sums[k];
    });
}
