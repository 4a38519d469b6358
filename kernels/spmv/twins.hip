// Finds rows whose columns are those of another row plus a constant, as in stencils and among the
// unknowns of a finite-element node. Reading the twin's columns instead hits the cache.
#include "prelude.hip"

// Entry j of a row is in column `column(begin + j) + shift`.
template <class I> struct alignas(2 * sizeof(I)) Twin {
    I begin, shift;
};

struct Census {
    i64 heaviest_bundle, borrowed_columns;
};

// Hashes the shape of each row of up to `limit` entries to one of m slots, which it notes in
// `twins`. A slot keeps any one of its rows: the product's bits do not depend on which.
template <class I, class J, int LANES>
KERNEL(BLOCK) enter(Csr<I, J> a, i64 limit, J* slots, Twin<I>* twins) {
    using Row = Group<LANES>;
    for (i64 row : my_share<LANES>(a.m)) {
        i64 begin = a.begin(row), end = a.end(row);
        if (end - begin > limit || begin == end) continue;

        u64 hash = 0;
        for (i64 k : Row::share(begin, end)) {
            u64 place = u64(a.column(k) - a.column(begin)) << 20 ^ u64(k - begin);
            u64 mixed = place * 0x9e3779b97f4a7c15ull;
            hash += (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9ull;
        }
        i64 slot = (Row::sum(hash) >> 16) % u64(a.m);
        if (Row::lane() != 0) continue;
        twins[row].begin = I(slot);
        if (load_relaxed(slots + slot) < 0) store_relaxed(slots + slot, J(row));
    }
}

// Compares each row with the one in its slot. A row that differs is its own twin.
template <class I, class J, int LANES>
KERNEL(BLOCK) compare(Csr<I, J> a, i64 limit, const J* slots, Twin<I>* twins, Census* census) {
    using Row = Group<LANES>;
    i64 heaviest = 0, borrowed = 0;
    for (i64 row : my_share<LANES>(a.m)) {
        i64 begin = a.begin(row), length = a.end(row) - begin;
        i64 other = length > limit || length == 0 ? row : slots[twins[row].begin];
        i64 from = a.begin(other), shift = 0;
        bool same = other != row && a.end(other) - from == length;
        if (same) {
            shift = a.column(begin) - a.column(from);
            for (i64 j : Row::share(0, length))
                same &= a.column(begin + j) == a.column(from + j) + shift;
        }
        same = Row::all(same);
        if (Row::lane() != 0) continue;
        twins[row] = same ? Twin<I>{I(from), I(shift)} : Twin<I>{I(begin), 0};
        borrowed += same ? length : 0;
        if (row % (WAVE / LANES) == 0)
            heaviest = larger(heaviest, a.begin(smaller(row + WAVE / LANES, a.m)) - begin);
    }
    heaviest = Block<BLOCK>::reduce(heaviest, Greatest{}), borrowed = Block<BLOCK>::sum(borrowed);
    if (threadIdx.x != 0) return;
    atomic_max(&census->heaviest_bundle, heaviest);
    atomic_add(&census->borrowed_columns, borrowed);
}
