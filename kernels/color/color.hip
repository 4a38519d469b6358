// Greedy colouring in one launch. Vertices are ranked in a scrambled order, so that few depend on
// one another in a chain, and each waits for the neighbours that come before it. -1 is no colour.
#include "prelude.hip"

// The first `count` vertices of a pattern. `transpose` has no rows unless it is needed.
template <class I, class J> struct Graph {
    Csr<I, J> a, transpose;
    i64 count, rank_bits;

    // Permutes the numbers of `rank_bits` bits. It is its own inverse, so it also gives a rank's vertex.
    DEVICE u32 rank_of(u32 vertex) const {
        u32 mask = ~0u >> (32 - rank_bits), mixed = vertex * 0x9e3779b1u & mask;
        return (mixed ^ mixed >> (rank_bits + 1) / 2) * 0x0e8b2f51u & mask;
    }
};

template <class I, class J> struct Vertex {
    static constexpr int BATCH = 4;

    u32 rank;
    I begin, own, transposed_begin, degree;

    static DEVICE Vertex of(const Graph<I, J>& g, u32 rank, u32 i) {
        I begin = I(g.a.begin(i)), own = I(g.a.end(i)) - begin;
        if (g.transpose.m == 0) return {rank, begin, own, 0, own};
        I other = I(g.transpose.begin(i));
        return {rank, begin, own, other, own + (I(g.transpose.end(i)) - other)};
    }

    // Shows `take` the colours of neighbours k, k + STEP, ... that come before this vertex, up to the
    // first batch that lacks one. Returns where to go on.
    template <int STEP, class C, class Take>
    DEVICE i64 look(const Graph<I, J>& g, const C* colors, i64 k, Take take) const {
        for (; k < degree; k += BATCH * STEP) {
            u32 others[BATCH];
            C found[BATCH];
#pragma unroll
            for (int u = 0; u < BATCH; u++) {
                i64 n = k + u * STEP;
                const J* at = n < own ? g.a.columns + (begin + n) : g.transpose.columns + (transposed_begin + n - own);
                others[u] = n < degree ? u32(*at - g.a.base) : ~0u;
            }
#pragma unroll
            for (int u = 0; u < BATCH; u++) {
                bool earlier = others[u] < g.count && g.rank_of(others[u]) < rank;
                found[u] = earlier ? load_relaxed(colors + others[u]) : C(-2);
            }
            bool lacking = false;
#pragma unroll
            for (int u = 0; u < BATCH; u++) {
                lacking |= found[u] == -1;
                if (found[u] >= 0) take(found[u]);
            }
            if (lacking) break;
        }
        return k;
    }

    // The least colour that the earlier neighbours lack, found by a whole wave, which waits for them.
    template <class C> DEVICE C free_color(const Graph<I, J>& g, const C* colors) const {
        constexpr int WINDOW = 64 * WAVE;
        __shared__ bool windows[BLOCK / WAVE][WINDOW];
        bool* taken = windows[threadIdx.x / WAVE];
        for (i64 first = 0;; first += WINDOW) {
            int width = int(smaller<i64>(degree - first + 1, WINDOW));
            Wave::sync();
            for (i64 c : Wave::share(0, width)) taken[c] = false;
            Wave::sync();
            auto take = [&](C color) {
                if (u64(color - first) < u64(width)) taken[color - first] = true;
            };
            for (i64 k = Wave::lane(); Wave::any((k = look<WAVE>(g, colors, k, take)) < degree);)
                back_off();
            Wave::sync();
            for (int top = 0; top < width; top += WAVE) {
                int c = top + Wave::lane();
                if (u64 open = Wave::ballot(c < width && !taken[c])) return C(first + top + lowest_bit(open));
            }
        }
    }
};

// What the kernels find. Each starts at zero.
struct Tally {
    i64 tickets, colors, clashes, strays;
};

// A block draws a ticket for the next ranks, so whatever it waits for has started. A group of LANES
// takes a vertex, and never blocks its wave. A vertex with too many neighbours or colours for that
// gets the whole wave, once those before it in the wave are done.
template <class I, class J, class C, int LANES>
KERNEL(BLOCK) color_greedily(Graph<I, J> g, C* colors, Tally* tally) {
    using Team = Group<LANES, true>;
    constexpr int MOST_FOR_A_LANE = 16;
    auto draw = [&] { return atomic_add(&tally->tickets, i64(BLOCK / LANES)); };
    C used = 0;
    for (i64 first; (first = Block<BLOCK>::once(draw)) >> g.rank_bits == 0;) {
        const u32 rank = u32(first) + threadIdx.x / LANES, i = g.rank_of(rank);
        bool pending = rank >> g.rank_bits == 0 && i < g.count;
        const auto vertex = pending ? Vertex<I, J>::of(g, rank, i) : Vertex<I, J>{};
        bool is_long = vertex.degree > MOST_FOR_A_LANE * LANES;
        i64 k = Team::lane();
        u64 taken = 0;
        auto take = [&](C color) { taken |= color < 64 ? 1ull << color : 0; };

        while (u64 waiting = Wave::ballot(pending)) {
            if (pending && !is_long) k = vertex.template look<LANES>(g, colors, k, take);
            bool ready = Team::all(k >= vertex.degree) && !is_long;
            taken = Team::reduce(taken, [](u64 x, u64 y) { return x | y; });
            C color = C(lowest_bit(~taken));
            if (color == 64) ready = false, is_long = true;

            int oldest = lowest_bit(waiting);
            if (Wave::ballot(is_long) >> oldest & 1) {
                C found = Wave::shuffle(vertex, oldest).free_color(g, colors);
                if (Wave::lane() / LANES == oldest / LANES) color = found, ready = true;
            }
            if (!Wave::any(pending && ready)) back_off();
            if (pending && ready) {
                if (Team::lane() == 0) store_relaxed(colors + i, color);
                used = larger(used, C(color + 1)), pending = false;
            }
            Wave::rejoin();
        }
    }
    used = Block<BLOCK>::reduce(used, Greatest{});
    if (threadIdx.x == 0) atomic_max(&tally->colors, i64(used));
}

// Looks for an entry that joins two of the first `count` vertices with one colour. A thread takes
// SPAN entries in a row, so that long rows are shared.
constexpr int SPAN = 8;

template <class I, class J, class C>
KERNEL(BLOCK) find_clashes(Csr<I, J> a, i64 count, const C* colors, Tally* tally) {
    const i64 entries = smaller(a.begin(a.m), a.nnz);
    for (i64 span : my_share(ceil_div(entries, SPAN))) {
        i64 i = 0, end = 0;
        for (i64 k = span * SPAN; k < smaller((span + 1) * SPAN, entries); k++) {
            if (k >= end) {
                bool is_next = end > 0 && a.end(i + 1) > k;
                i = is_next ? i + 1 : partition_point(i, a.m, [&](i64 row) { return a.end(row) <= k; });
                end = a.end(i);
            }
            i64 j = a.column(k);
            if (j < 0 || j >= a.m) store_relaxed(&tally->strays, i64(1));
            else if (j != i && i < count && colors[i] == colors[j]) store_relaxed(&tally->clashes, i64(1));
        }
    }
}
