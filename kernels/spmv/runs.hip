// A block's sums of the runs of one row in its share of COO's entries, which may be in any order.
#pragma once
#include "prelude/eviction.hip"
#include "spmv/operands.hip"

template <class J, class T> struct Run {
    J row;
    T sum;
};

// A wave's way through a list of terms. Its first run and its last may go on elsewhere.
template <class J, class T> struct Runs {
    // The first, in shared memory, and then the last.
    Run<J, T>* edges;
    Run<J, T> open;
    bool is_first = true;

    // Each lane brings neighbouring terms. Calls finish(row, sum) for each inner run that ends.
    template <int N, class Finish> DEVICE void take(const J (&rows)[N], const T (&terms)[N], Finish finish) {
        const J before = row_before(rows);
        auto previous = [&](int u) { return u ? rows[u - 1] : before; };

        T sum = Whole::lane() ? T(0) : open.sum;
        bool restarts = false;
#pragma unroll
        for (int u = 0; u < N; u++) {
            restarts |= rows[u] != previous(u);
            sum = rows[u] != previous(u) ? terms[u] : sum + terms[u];
        }
        const u64 starts = Whole::ballot(restarts);
        const T through = segmented_scan(sum, restarts), inherited = Whole::shuffle_up(through, 1);

        sum = Whole::lane() ? inherited : open.sum;
        const bool ends_first = is_first && restarts && Whole::rank(starts) == 0;
        bool in_first = ends_first;
        T first = sum;
#pragma unroll
        for (int u = 0; u < N; u++) {
            if (in_first) first = sum;
            if (rows[u] != previous(u) && !in_first) finish(previous(u), sum);
            in_first &= rows[u] == previous(u);
            sum = rows[u] != previous(u) ? terms[u] : sum + terms[u];
        }
        if (ends_first) edges[0] = {before, first};
        is_first &= starts == 0;
        open = {Whole::shuffle(rows[N - 1], WAVE - 1), Whole::shuffle(through, WAVE - 1)};
    }

    template <int N> DEVICE J row_before(const J (&rows)[N]) const {
        const J above = Whole::shuffle_up(rows[N - 1], 1);
        return Whole::lane() ? above : open.row;
    }

    DEVICE void end() const {
        if (Whole::lane()) return;
        if (is_first) edges[0] = {open.row, T(0)};
        edges[1] = open;
    }
};

// The edges of a block's waves are a short list of the same kind, which the first wave takes.
template <class J, class T> struct Edges {
    static constexpr int COUNT = 2 * BLOCK / WAVE;
    Run<J, T> of_waves[COUNT], of_block[2];

    DEVICE Runs<J, T> begin(J row) { return {of_waves + threadIdx.x / WAVE * 2, {row, T(0)}}; }

    // The whole block calls it. Tells the first wave, which can then read `of_block`.
    template <class Finish> DEVICE bool join(const Runs<J, T>& own, Finish finish) {
        own.end();
        __syncthreads();
        if (threadIdx.x >= WAVE) return false;
        const Run<J, T> edge = of_waves[smaller(Whole::lane(), COUNT - 1)];
        Runs<J, T> runs{of_block, {of_waves[0].row, T(0)}};
        runs.template take<1>({edge.row}, {Whole::lane() < COUNT ? edge.sum : T(0)}, finish);
        runs.end();
        Whole::sync();
        return true;
    }
};

// How a lane gets its entries of a step: TOGETHER, or so in one PACKED load each, which suits long runs.
// Or a wave's width APART, so that where runs are short, neighbouring lanes add to neighbouring rows.
enum class Fetch { TOGETHER, PACKED, APART };

template <class J, class T, Fetch FETCH> struct Terms {
    Pack<J, IN_FLIGHT> rows;
    T at[IN_FLIGHT];

    template <class Finish> DEVICE void add_to(Runs<J, T>& runs, Finish finish) const {
        if constexpr (FETCH != Fetch::APART) {
            runs.take(rows.at, at, finish);
        } else {
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++) runs.template take<1>({rows.at[u]}, {at[u]}, finish);
        }
    }
};

// A lane's part of a wave's entries from `first` on. Zeros pad the last run of the matrix.
template <class J, class A, int STRIDE, Fetch FETCH> struct Entries {
    static constexpr int GAP = FETCH == Fetch::APART ? WAVE : 1;
    Pack<J, IN_FLIGHT> rows, columns;
    Pack<A, IN_FLIGHT> values;
    // Entry u exists if u * GAP is less.
    int left;

    template <class Load> DEVICE Entries(const Coo<J, A>& a, i64 first, Load load) {
        const i64 k = first + Whole::lane() * (GAP > 1 ? 1 : IN_FLIGHT);
        left = int(smaller<i64>(a.nnz - k, IN_FLIGHT * GAP));
        if (FETCH == Fetch::PACKED && left == IN_FLIGHT) {
            columns = load((const Pack<J, IN_FLIGHT>*)(a.columns + k));
            values = load((const Pack<A, IN_FLIGHT>*)(a.values + k));
            rows = load((const Pack<J, IN_FLIGHT>*)(a.rows + k));
        } else {
#pragma unroll
            for (int u = 0; u < IN_FLIGHT; u++) {
                columns.at[u] = u * GAP < left ? load(a.columns + (k + u * GAP) * STRIDE) : 0;
                values.at[u] = u * GAP < left ? load(a.values + k + u * GAP) : A(0);
                rows.at[u] = load(a.rows + smaller(k + u * GAP, a.nnz - 1) * STRIDE);
            }
        }
    }

    template <class X, class T> DEVICE Terms<J, T, FETCH> times(const Operands<X, T>& v, i64 base) const {
        const X* x = precomputed(v.x - base);
        X operands[IN_FLIGHT];
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) operands[u] = u * GAP < left ? load_cached(x + columns.at[u]) : X(0);
        load_together(operands);
        Terms<J, T, FETCH> terms = {rows};
#pragma unroll
        for (int u = 0; u < IN_FLIGHT; u++) terms.at[u] = T(operands[u]) * v.entry(values.at[u]);
        return terms;
    }
};
