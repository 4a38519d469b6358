// The symbolic phase: lists the terms of each row of a pattern that has every diagonal entry.
#include "factor/terms.hip"
#include "schedule/schedule.hip"

// The lanes that share a row's steps.
constexpr int LISTING_LANES = 8;

// Calls `visit(own, offset)` for each term of one step of row i.
template <bool LU, class Visit>
DEVICE void each_term(const Csr<i32, i32>& a, const Split<i32>& split, i64 i, int step, Visit visit) {
    const i32 begin = i32(a.begin(i)), j = i32(a.column(begin + step)), diagonal = split.diagonals[j];
    const i32 own_end = LU ? i32(a.end(i)) : begin + step, other_end = LU ? i32(a.end(j)) : diagonal;
    i32 own = LU ? begin + step + 1 : begin, other = LU ? diagonal + 1 : i32(a.begin(j));
    while (own < own_end && other < other_end) {
        i32 x = a.columns[own], y = a.columns[other];
        if (x == y) visit(own - begin, LU ? other - diagonal : diagonal - other);
        own += x <= y, other += y <= x;
    }
    if (!LU) visit(step, 0);
}

template <bool LU>
KERNEL(BLOCK) count_terms(Csr<i32, i32> a, Split<i32> split, const i32* rows, i64* lengths) {
    using Team = Group<LISTING_LANES>;
    for (i64 slot : my_share<LISTING_LANES>(a.m)) {
        const i32 i = rows[slot], lower = split.edges[i] - i32(a.begin(i));
        int terms = 0;
        for (i64 step : Team::share(0, lower)) each_term<LU>(a, split, i, int(step), [&](int, int) { terms++; });
        terms = Team::sum(terms);
        if (Team::lane() == 0) lengths[slot] = lower + terms;
    }
}

// `levels` go by row.
template <bool LU>
KERNEL(BLOCK) list_terms(Csr<i32, i32> a, Split<i32> split, const i32* rows, const i32* levels,
                         const i64* starts, RowTask* tasks, i32* lists) {
    using Team = Group<LISTING_LANES>;
    constexpr int URGENT_LEVELS = 2;
    for (i64 slot : my_share<LISTING_LANES>(a.m)) {
        const i32 i = rows[slot], begin = i32(a.begin(i)), lower = split.edges[i] - begin, level = levels[i];
        i32* pivots = lists + starts[slot];
        Term* terms = reinterpret_cast<Term*>(pivots + lower);
        int listed = 0;
        for (int top = 0; top < lower; top += LISTING_LANES) {
            int step = top + Team::lane(), count = 0;
            if (step < lower) each_term<LU>(a, split, i, step, [&](int, int) { count++; });
            int through = Team::scan(count), at = listed + through - count;
            listed += Team::shuffle(through, LISTING_LANES - 1);
            if (step < lower) {
                i64 j = a.column(begin + step);
                bool urgent = level - levels[j] <= URGENT_LEVELS;
                pivots[step] = split.diagonals[j];
                auto list = [&](int own, int offset) { terms[at++] = Term::of(step, own, offset, urgent); };
                each_term<LU>(a, split, i, step, list);
            }
        }
        i32 count = LU ? i32(a.end(i)) - begin : lower + 1;
        if (Team::lane() == 0) tasks[slot] = {i, level, begin, lower, count, listed, starts[slot]};
    }
}
