// The values of C = alpha A B + beta D for BSR matrices, given C's sorted pattern.
#include "geam/ordering.hip"
#include "spgemm/bins.hip"

// Takes the rows of more than `least` values. Those of up to CAPACITY are summed in shared memory.
// With a CAPACITY of 0, a row of any length is summed where it belongs.
template <class I, class J, class T, int SIZE, int THREADS, int LANES, int CAPACITY>
KERNEL(THREADS) sum_blocks(Scalar<T> given_alpha, Bsr<I, J, T> a, Bsr<I, J, T> b,
                           Scalar<T> given_beta, Bsr<I, J, T> d, Bsr<I, J, T> c, i64 least, Bins<J> plan) {
    using Members = Team<LANES>;
    constexpr bool STAGED = CAPACITY > 0;
    __shared__ struct {
        Dealer<i64, LANES, 1> dealer;
        i64 in_a[LANES];
        T sums[STAGED ? CAPACITY : 1];
        J columns[STAGED ? CAPACITY / 4 : 1];
        Turns<LANES, STAGED ? CAPACITY : 4096> turns;
    } memories[THREADS / LANES];
    auto& memory = memories[Members::index()];
    memory.turns.clear();

    const T alpha = given_alpha.get(), beta = given_beta.get();
    constexpr u32 size = SIZE;
    constexpr i64 area = size * size;
    a.height = a.width = b.height = b.width = c.height = c.width = d.height = d.width = SIZE;
    const bool adds_d = d.blocks.nnz != 0 && beta != T(0);
    const bool in_place = adds_d && d.blocks.values == c.blocks.values;

    bool has_changed = false;
    auto wanted = [&](i64 row) {
        const i64 values = entries(c.blocks, row).len() * area;
        return values > least && (!STAGED || values <= CAPACITY);
    };
    for_rows<LANES>(c.blocks.m, wanted, [&](i64 row) {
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

        // Entry `part` of the block in `column` gains x y.
        auto add = [&](bool present, i64 column, u32 part, T x, T y) {
            const J key = J(column + c.blocks.base), k = rank_among(columns, len, key);
            const i64 at = c.position(k, part / size, part % size);
            const bool has_place = k < len && columns[k] == key;
            has_changed |= present && !has_place;
            memory.turns.take(present && has_place, at, [&] { sums[at] = mul_add(x, y, sums[at]); });
        };

        const Range in_a = alpha != T(0) ? entries(a.blocks, row) : Range{0, 0};
        for (i64 first = in_a.begin; first < in_a.end; first += LANES) {
            const i64 mine = first + Members::lane();
            const Range in_b =
                mine < in_a.end ? entries(b.blocks, a.blocks.column(mine)) : Range{0, 0};
            const Span<i64> values = {in_b.begin * area, in_b.len() * area};
            auto enlist = [&](int source) { memory.in_a[source] = mine; };
            memory.dealer.deal(values, enlist, [&](const Hand<i64, 1>& hand) {
                const i64 x = memory.in_a[hand.sources[0]], y = u64(hand.items[0]) / area;
                const u32 part = u32(hand.items[0] - y * area);
                T dot = T(0);
#pragma unroll 4
                for (u32 l = 0; l < size; l++)
                    dot = mul_add(a.blocks.values[a.position(x, part / size, l)],
                                  b.blocks.values[b.position(y, l, part % size)], dot);
                add(hand.has(0), b.blocks.column(y), part, alpha, dot);
                return true;
            });
        }

        const Range in_d = adds_d && !in_place ? entries(d.blocks, row) : Range{0, 0};
        for (i64 step = 0; step < in_d.len() * area; step += LANES) {
            const i64 item = step + Members::lane();
            const i64 k = in_d.begin + item / area;
            const u32 part = u32(item % area);
            const i64 at = d.position(k, part / size, part % size);
            const bool present = k < in_d.end;
            add(present, present ? d.blocks.column(k) : 0, part, beta,
                present ? d.blocks.values[at] : T(0));
        }

        if constexpr (STAGED)
            for (i64 k : Members::share(0, len * area)) result[k] = sums[k];
    });
    plan.report_change_if(has_changed);
}
