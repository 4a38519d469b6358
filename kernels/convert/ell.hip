// Conversions between ELL and CSR. Neighbouring threads take neighbouring rows.
#include "prelude.hip"

// Raises `longest` to the length of the longest row.
template <class I, class J>
KERNEL(BLOCK) longest_row(i64 m, const I* offsets, J* longest) {
    J length = 0;
    for (i64 row : my_share(m)) length = larger(length, J(offsets[row + 1] - offsets[row]));
    length = Block<BLOCK>::reduce(length, Greatest{});
    if (threadIdx.x == 0) atomic_max(longest, length);
}

// Fills every slot, with `parts` threads to a row.
template <class I, class J, class T>
KERNEL(BLOCK) from_csr(Csr<I, J, T> from, Ell<J, T> to, i64 parts) {
    for (i64 item : my_share(to.m * parts)) {
        i64 row = item % to.m, begin = from.begin(row), length = from.end(row) - begin;
        for (i64 slot : Steps{item / to.m, to.width, parts}) {
            i64 at = to.position(row, slot);
            to.columns[at] = slot < length ? J(from.column(begin + slot) + to.base) : J(-1);
            to.values[at] = slot < length ? from.values[begin + slot] : T(0);
        }
    }
}

// Each row's entries, plus its length in the offsets `extra`, which may be null.
template <class I, class J, int LANES>
KERNEL(BLOCK) count(Ell<J> a, const I* extra, I* counts) {
    using Row = Group<LANES>;
    for (i64 row : my_share<LANES>(a.m)) {
        I entries = 0;
        for (i64 slot : Row::share(0, a.width)) entries += u64(a.column(a.position(row, slot))) < u64(a.n);
        entries = Row::sum(entries);
        if (Row::lane() == 0) counts[row] = entries + (extra ? extra[row + 1] - extra[row] : 0);
    }
}

// Packs each row's entries at the start of its CSR row.
template <class I, class J, class T, int LANES>
KERNEL(BLOCK) to_csr(Ell<J, T> from, Csr<I, J, T> to) {
    using Row = Group<LANES>;
    for (i64 row : my_share<LANES>(from.m)) {
        i64 next = to.begin(row);
        for (i64 first = 0; first < from.width; first += LANES) {
            i64 slot = first + Row::lane(), at = from.position(row, slot);
            i64 column = slot < from.width ? from.column(at) : -1;
            bool present = u64(column) < u64(from.n);
            u64 votes = LANES == 1 ? u64(present) : Row::ballot(present);
            if (present) {
                i64 k = next + Row::rank(votes);
                to.columns[k] = J(column + to.base), to.values[k] = from.values[at];
            }
            next += __popcll(votes);
        }
    }
}
