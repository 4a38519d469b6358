// The rounds of a greedy colouring (ops/color.rs). A colour of -1 is none.
#include "prelude.hip"

// One to one.
DEVICE u64 rank_of(i64 vertex) {
    u64 mixed = u64(vertex) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15;
}

// The least colour that the neighbours of vertex i lack, or -1 if one that outranks it has none yet.
// LANES lanes work on it, and each gets the result.
template <int LANES, class I, class J, class C>
DEVICE i64 free_color(const Csr<I, J>& a, const C* colors, i64 i) {
    using Lanes = Group<LANES>;
    constexpr int DEPTH = 4;
    const i64 begin = a.begin(i), end = a.end(i);
    // 64 colours at a time.
    for (i64 first = 0;; first += 64) {
        u64 taken = 0;
        for (i64 start = begin; start < end; start += DEPTH * LANES) {
            bool outranked = false;
#pragma unroll
            for (int u = 0; u < DEPTH; u++) {
                i64 j = a.column(smaller(start + u * LANES + Lanes::lane(), end - 1)), color = colors[j];
                outranked |= (color < 0) & (rank_of(j) > rank_of(i));
                taken |= u64(color - first) < 64 ? 1ull << (color - first) : 0;
            }
            if (LANES == 1 ? outranked : Lanes::any(outranked)) return -1;
        }
        taken = Lanes::reduce(taken, [](u64 x, u64 y) { return x | y; });
        if (~taken) return first + lowest_bit(~taken);
    }
}

// More would have the long rows of a skewed graph wait for one another.
constexpr int SPAN = 8;

// A wave takes SPAN vertices: those of few neighbours a lane each, and then the others in turn.
template <class I, class J, class C>
KERNEL(BLOCK) color_ready(Csr<I, J> a, const C* before, C* after, C* waiting, i64* greatest) {
    for (i64 span : my_share<WAVE>(ceil_div(a.m, SPAN))) {
        i64 i = span * SPAN + Wave::lane(), color = -1;
        bool mine = Wave::lane() < SPAN && i < a.m, blank = mine && before[i] < 0;
        bool is_long = blank && a.end(i) - a.begin(i) > WAVE;
        if (blank && !is_long) color = free_color<1>(a, before, i);
        for (u64 owners = Wave::ballot(is_long); owners; owners &= owners - 1) {
            i64 found = free_color<WAVE>(a, before, span * SPAN + lowest_bit(owners));
            if (Wave::lane() == lowest_bit(owners)) color = found;
        }
        if (mine) waiting[i] = blank && color < 0;
        if (color < 0) continue;
        after[i] = C(color);
        if (color > load_relaxed(greatest)) atomic_max(greatest, color);
    }
}

template <class C>
KERNEL(BLOCK) color_rest(i64 m, const C* places, i64 first, C* colors) {
    for (i64 i : my_share(m))
        if (colors[i] < 0) colors[i] = C(first + places[i]);
}
