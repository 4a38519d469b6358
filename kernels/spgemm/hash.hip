// Rows of up to some hundreds of entries: a team gathers one in a hash table.
#include "spgemm/bins.hip"
#include "spgemm/table.hip"

template <class J> DEVICE void order(J& low, J& high) {
    const J least = smaller(low, high);
    high = larger(low, high);
    low = least;
}

// Sorts a list of at most N keys for each lane, by a bitonic network in registers.
template <int N, class J> DEVICE void sort_in_registers(J* list, int len) {
    const int lane = Lanes::lane();
    J keys[N];
#pragma unroll
    for (int k = 0; k < N; k++)
        keys[k] = k * TEAM + lane < len ? list[k * TEAM + lane] : J(~0ull >> (65 - 8 * sizeof(J)));

    // Key k has the place N lane + k. This compares it with key k ^ bits of the same lane.
    auto within = [&](int bits) {
#pragma unroll
        for (int k = 0; k < N; k++)
            if (k < (k ^ bits)) order(keys[k], keys[k ^ bits]);
    };
    auto across = [&](int lanes, bool keeps_low, int bits) {
        J others[N];
#pragma unroll
        for (int k = 0; k < N; k++) others[k] = Lanes::shuffle_xor(keys[k ^ bits], lanes);
#pragma unroll
        for (int k = 0; k < N; k++)
            keys[k] = keeps_low ? smaller(keys[k], others[k]) : larger(keys[k], others[k]);
    };
#pragma unroll
    for (int run = 1; run < N; run *= 2) {
        within(2 * run - 1);
#pragma unroll
        for (int bit = run / 2; bit > 0; bit /= 2) within(bit);
    }
#pragma unroll
    for (int run = 1; run < TEAM; run *= 2) {
        across(2 * run - 1, (lane & run) == 0, N - 1);
#pragma unroll
        for (int bit = run / 2; bit > 0; bit /= 2) across(bit, (lane & bit) == 0, 0);
#pragma unroll
        for (int bit = N / 2; bit > 0; bit /= 2) within(bit);
    }

    Lanes::sync();
#pragma unroll
    for (int k = 0; k < N; k++) list[N * lane + k] = keys[k];
    Lanes::sync();
}

// Stores the lengths of the rows in bin 1. A row that crowds the table, or looks set to, joins the
// long ones.
template <class I, class J, int THREADS>
RESIDENT_KERNEL(THREADS, 10) count_hashed(Terms<I, J> terms, I* counts, Bins<J> plan) {
    constexpr int SLOTS = 1024, PROBES = 12;
    if (plan.counters->tables[0] == 0) return;
    __shared__ Dealer<I, TEAM, STEPS> dealers[THREADS / TEAM];
    __shared__ Table<J, TEAM, SLOTS> tables[THREADS / TEAM];
    auto& dealer = dealers[Team<TEAM>::index()];
    auto& table = tables[Team<TEAM>::index()];

    for_rows<TEAM>(plan.m, [&](i64 row) { return plan.bins[row] != 0; }, [&](i64 row) {
        table.clear();
        int count = 0;
        auto insert = [&](const Chunk<I, J, void>& chunk) {
            auto play = [&](const Hand<I, STEPS>& hand) {
                int slots[STEPS], least = 0;
                table.insert(Columns<I, J>(hand, chunk), PROBES, slots, count);
#pragma unroll
                for (int slot : slots) least = smaller(least, slot);
                return Lanes::all(least >= 0);
            };
            return Lanes::all(chunk.span.len <= SLOTS / 4) &&
                dealer.deal(chunk.span, [](int) {}, play);
        };
        const bool fits = for_chunks<TEAM>(terms, row, insert);
        count = Lanes::sum(count);
        if (Lanes::lane() != 0) return;
        if (fits)
            counts[row] = count;
        else
            plan.add_long_row(row, entries(terms.a, row).len() > MOST_FOR_LIGHT);
    });
}

// Stores the columns of the rows in bins `lowest` to BIN if `finds`, and with SUMS their values.
template <class I, class J, class T, bool SUMS, int THREADS, int BIN>
RESIDENT_KERNEL(THREADS, BIN < TABLES && sizeof(T) + sizeof(I) <= 12 ? 6 : 3)
fill_hashed(Scalar<T> alpha, Scalar<T> beta, Terms<I, J, T> terms, Csr<I, J, T> c, i64 finds,
            Bins<J> plan, i64 lowest) {
    constexpr int CAPACITY = SMALLEST_TABLE << (BIN - 1), SLOTS = 2 * CAPACITY;
    if (plan.counters->tables[BIN - 1] == 0) return;
    __shared__ struct {
        Table<J, TEAM, SLOTS> table;
        T sums[SUMS ? SLOTS : 1];
        union {
            Products<I, J, T, TEAM> products;
            J list[CAPACITY];
        };
    } memories[THREADS / TEAM];
    auto& memory = memories[Team<TEAM>::index()];
    auto& table = memory.table;
    const int lane = Lanes::lane();
    const T* const scalars = SUMS ? share_scalars(alpha.get(), beta.get()) : nullptr;

    auto wanted = [&](i64 row) { return plan.bins[row] >= lowest && plan.bins[row] <= BIN; };
    for_rows<TEAM>(plan.m, wanted, [&](i64 row) {
        int inserted = 0;
        table.clear();
        if (!finds)
            for (i64 k : Lanes::share(c.begin(row), c.end(row)))
                table.insert(J(c.column(k)), SLOTS, inserted);

        if constexpr (SUMS) {
#pragma unroll
            for (int k = 0; k < SLOTS; k += TEAM) memory.sums[k + lane] = T(0);
            Lanes::sync();
            auto whole = [](const Chunk<I, J, T>& chunk) { return chunk.span; };
            auto add = [&](const Columns<I, J>& hand, const T (&values)[STEPS]) {
                int slots[STEPS];
                table.insert(hand, finds ? SLOTS : 0, slots, inserted);
#pragma unroll
                for (int step = 0; step < STEPS; step++) {
                    if (step > 0 && hand.left <= step * TEAM) break;
                    const T term = memory.products.term(hand, step, values[step]);
                    const Runs runs(hand.has(step), hand.columns[step]);
                    runs.add(memory.sums, hand.has(step) ? slots[step] : -1, term);
                }
            };
            memory.products.walk(scalars, terms, row, whole, add);
        } else {
            for_columns(memory.products.dealer, terms, row, [&](const Columns<I, J>& hand) {
                int slots[STEPS];
                table.insert(hand, SLOTS, slots, inserted);
                return true;
            });
        }

        const Span<I> in_c = span_of(c, row);
        J* const columns = c.columns + in_c.begin;
        int len = int(in_c.len);
        if (finds) {
            len = table.compact(memory.list, len);
            if (BIN == 1 && len <= CAPACITY / 4)
                sort_in_registers<CAPACITY / TEAM / 4>(memory.list, len);
            else if (BIN == 1 && len <= CAPACITY / 2)
                sort_in_registers<CAPACITY / TEAM / 2>(memory.list, len);
            else
                sort_in_registers<CAPACITY / TEAM>(memory.list, len);
        }
        for (int k = lane; k < len; k += TEAM) {
            const J column = finds ? memory.list[k] : J(columns[k] - c.base);
            if (finds) columns[k] = J(column + c.base);
            if constexpr (SUMS)
                c.values[in_c.begin + k] = memory.sums[larger(table.find(column), 0)];
        }
    });
}
