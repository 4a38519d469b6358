// The shortest rows of C: a thread merges the few rows of B that its row of A meets, with their
// heads in registers. That needs no table and no sort. It marks them DONE, and leaves the
// other rows to the teams.
#include "spgemm/bins.hip"

// Columns are kept as B stores them, and unsigned, so that END is above them all.
template <class I, class J, class T, int LISTS> struct Merger {
    using Column = Unsigned<J>;
    static constexpr Column END = ~Column(0);

    const Column* columns;
    I at[LISTS], lasts[LISTS];
    Column heads[LISTS];
    // Whether the row is short enough, and the rows of B have so far ascended strictly.
    bool is_sound;
    // The next column, or END.
    Column next;

    DEVICE Merger(const Terms<I, J, T>& terms, Span<I> in_a, bool wanted)
        : columns((const Column*)terms.b.columns) {
        const int lists = wanted && in_a.len <= LISTS ? int(in_a.len) : 0;
        J rows[LISTS] = {};
#pragma unroll
        for (int k = 0; k < LISTS; k++)
            load_if(k < lists, terms.a.columns + in_a.begin + k, rows[k]);
#pragma unroll
        for (int k = 0; k < LISTS; k++) {
            const I* offsets = terms.b.offsets + (rows[k] - J(terms.a.base));
            at[k] = lasts[k] = 0;
            load_if(k < lists, offsets, at[k]);
            load_if(k < lists, offsets + 1, lasts[k]);
        }
        i64 products = 0;
#pragma unroll
        for (int k = 0; k < LISTS; k++) {
            products += lasts[k] - at[k];
            at[k] -= I(terms.b.base), lasts[k] -= I(terms.b.base) + 1;
        }
        is_sound = wanted && in_a.len <= LISTS && products <= MOST_PRODUCTS;
#pragma unroll
        for (int k = 0; k < LISTS; k++) {
            heads[k] = END;
            load_if(is_sound && at[k] <= lasts[k], columns + at[k], heads[k]);
        }
        next = least();
    }

    // Moves past the next column, which is not END. For each list it first calls
    // visit(list, whether it has that column, its position in B).
    template <class Visit> DEVICE void advance(Visit visit) {
#pragma unroll
        for (int k = 0; k < LISTS; k++) {
            const bool meets = heads[k] == next;
            visit(k, meets, at[k]);
            heads[k] = meets ? END : heads[k];
            load_if(meets && at[k] < lasts[k], columns + at[k] + 1, heads[k]);
            at[k] += meets;
        }
        const Column column = least();
        is_sound &= column > next;
        next = column;
    }

private:
    DEVICE Column least() const {
        Column column = heads[0];
#pragma unroll
        for (int k = 1; k < LISTS; k++) column = smaller(column, heads[k]);
        return column;
    }
};

// The bin of a row that may be merged, or else 0.
template <class J> DEVICE int short_bin(const Bins<J>& plan, i64 row) {
    const int bin = row < plan.m ? plan.bins[row] % DONE : 0;
    return bin <= LAST_IN_TEAM ? bin : 0;
}

// Every lane of the team must call this.
template <class J> DEVICE void report(const Bins<J>& plan, i64 row, int bin, bool is_done) {
    if (bin > 0) plan.bins[row] = u8(bin + (is_done ? DONE : 0));
    if (Lanes::any(bin > 0 && !is_done) && Lanes::lane() == 0) raise_flag(&plan.counters->census.has_unmerged);
}

// Stores the lengths of the rows that it merges.
template <class I, class J, int THREADS, int LISTS>
KERNEL(THREADS) count_merged(Terms<I, J> terms, I* counts, Bins<J> plan) {
    for (i64 group : my_share<TEAM>(ceil_div(plan.m, TEAM))) {
        const i64 row = group * TEAM + Lanes::lane();
        const Span<I> in_a = row < plan.m ? span_of(terms.a, row) : Span<I>{0, 0};
        const int bin = short_bin(plan, row);
        const bool wanted = bin > 0 && span_of(terms.d, row).len == 0;
        Merger<I, J, void, LISTS> merger(terms, in_a, wanted);
        int count = 0;
        for (; merger.next != merger.END; count++) merger.advance([](int, bool, I) {});
        if (merger.is_sound) counts[row] = count;
        report(plan, row, bin, merger.is_sound);
    }
}

// Stores the columns of the rows that it merges if `finds`, or else checks them, and with SUMS
// stores their values. What it stores for a row that it then gives up is replaced later.
template <class I, class J, class T, bool SUMS, int THREADS, int LISTS>
RESIDENT_KERNEL(THREADS, LISTS * (sizeof(I) + sizeof(T)) <= 96 ? 4 : 2)
fill_merged(Scalar<T> given_alpha, Scalar<T> given_beta, Terms<I, J, T> terms, Csr<I, J, T> c,
            i64 finds, Bins<J> plan) {
    // A piece of each row passes through here, so that neighbouring lanes store neighbours.
    constexpr int PIECE = sizeof(J) + sizeof(T) <= 16 ? 16 : 8;
    __shared__ J all_columns[THREADS / TEAM][TEAM][PIECE + 1];
    __shared__ T all_sums[SUMS ? THREADS / TEAM : 1][TEAM][PIECE + 1];
    auto& columns = all_columns[Team<TEAM>::index()];
    auto& sums = all_sums[SUMS ? Team<TEAM>::index() : 0];

    const int lane = Lanes::lane();
    const T alpha = SUMS ? given_alpha.get() : T(0);
    const bool reads = SUMS && alpha != T(0), needs_d = finds || (SUMS && given_beta.get() != T(0));
    for (i64 group : my_share<TEAM>(ceil_div(plan.m, TEAM))) {
        const i64 row = group * TEAM + lane;
        const Span<I> none = {0, 0}, in_c = row < plan.m ? span_of(c, row) : none;
        const Span<I> in_a = row < plan.m ? span_of(terms.a, row) : none;
        const int bin = short_bin(plan, row);
        const bool wanted = bin > 0 && in_c.len <= MOST_PRODUCTS &&
                            !(needs_d && span_of(terms.d, row).len > 0);
        Merger<I, J, T, LISTS> merger(terms, in_a, wanted);
        T factors[LISTS], values[LISTS];
#pragma unroll
        for (int k = 0; k < LISTS; k++) {
            factors[k] = values[k] = T(0);
            const bool is_needed = reads && merger.is_sound && k < in_a.len;
            load_if(is_needed, terms.a.values + in_a.begin + k, factors[k]);
        }
#pragma unroll
        for (T& factor : factors) factor = alpha * factor;

        const int len = merger.is_sound ? int(in_c.len) : 0;
        int merged = 0;
        bool differs = false;
        for (int done = 0; Lanes::any(done < len); done += PIECE) {
#pragma unroll 1
            for (; merged < smaller(done + PIECE, len) && merger.next != merger.END; merged++) {
                columns[lane][merged - done] = J(merger.next - terms.b.base + c.base);
                bool meets[LISTS];
                merger.advance([&](int k, bool has_column, I at) {
                    meets[k] = has_column;
                    if (SUMS) load_if(reads && has_column, terms.b.values + at, values[k]);
                });
                T sum = T(0);
#pragma unroll
                for (int k = 0; k < LISTS; k++)
                    if (meets[k]) sum += rounded_product(factors[k], values[k]);
                if (SUMS) sums[lane][merged - done] = sum;
            }
            Lanes::sync();
#pragma unroll
            for (int step = 0; step < PIECE; step++) {
                const int owner = step * (TEAM / PIECE) + lane / PIECE, k = lane % PIECE;
                const i64 at = i64(Lanes::shuffle(in_c.begin, owner)) + (done + k);
                if (done + k >= Lanes::shuffle(merged, owner)) continue;
                if (finds)
                    c.columns[at] = columns[owner][k];
                else
                    differs |= c.columns[at] != columns[owner][k];
                if (SUMS) c.values[at] = sums[owner][k];
            }
            Lanes::sync();
        }

        const bool is_done = !Lanes::any(differs) && merger.is_sound && merged == len &&
                             merger.next == merger.END;
        report(plan, row, bin, is_done);
    }
}
