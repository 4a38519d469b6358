// What the incomplete factorisations of CSR matrices share. They work in place, without fill.
//
// Rows send one another their finished numbers, and wait only for those that they use.
#pragma once
#include "factor/elimination.hip"
#include "factor/boost.hip"

// `divided`, with what does not depend on the dividend done beforehand. A product with the rounded
// inverse, corrected by its exact remainder, is the rounded quotient (Markstein).
template <class T> struct Divider {
    T pivot, inverse;

    static DEVICE Divider by(T pivot) {
        if (pivot == T(0) || !has_arrived(pivot)) pivot = 1;
        return {pivot, 1 / (pivot * scale(pivot))};
    }

    DEVICE T operator()(T x) const {
        T up = scale(pivot), rough = (x *= up) * inverse;
        T quotient = mul_add(mul_add(-rough, pivot * up, x), inverse, rough);
        return quotient == quotient ? quotient : rough; // infinities leave no remainder
    }

private:
    // The inverse of a subnormal number could overflow.
    static DEVICE T scale(T pivot) { return magnitude(pivot) < T(0x1p-120) ? T(0x1p60) : T(1); }
};

template <class R> struct Divider<Complex<R>> {
    Complex<R> pivot;

    static DEVICE Divider by(Complex<R> pivot) { return {pivot}; }
    DEVICE Complex<R> operator()(Complex<R> x) const { return divided(x, pivot); }
};

// LU, or else Cholesky. Both arrays start out `unsent`.
template <class I, class J, class T, bool LU> struct Factors {
    Csr<I, J, T> a;
    T* pivots;  // by row; one where the diagonal entry is missing
    T* entries; // by position: U above the diagonal, or L below it
    Boost<T> boost;
    // For LU, that a pivot is boosted and reported only for the rows that divide by it. For
    // Cholesky, that a product has the row's own factor conjugated, not the earlier row's.
    i64 quirk;

    // The entries of a row that take part.
    struct Extent {
        I begin, lower, count;
        bool has_diagonal;
    };
    DEVICE Extent extent(const Split<I>& split, i64 i) const {
        I begin = I(a.begin(i)), lower = split.edges[i] - begin;
        bool has_diagonal = split.diagonals[i] >= 0;
        return {begin, lower, LU ? I(a.end(i) - begin) : lower + has_diagonal, has_diagonal};
    }

    // The entries that row j sends. Without a diagonal entry it is passed over.
    struct Sent {
        I from, length;
    };
    DEVICE Sent sent_by(const Split<I>& split, i64 j) const {
        I diagonal = split.diagonals[j], far = I(LU ? a.end(j) : a.begin(j));
        if (diagonal < 0) return {0, 0};
        return LU ? Sent{diagonal + 1, far - diagonal - 1} : Sent{far, diagonal - far};
    }

    // Sends and stores entry k of row i, which is part of U.
    DEVICE void finish_upper(const Schedule<I, J>& s, i64 i, Extent row, I k, T u) const {
        bool is_pivot = row.has_diagonal && k == row.lower;
        T sent = u;
        if (is_pivot) sent = boost(u);
        send(is_pivot ? pivots + i : entries + row.begin + k, sent);
        if (!quirk) u = sent;
        a.values[row.begin + k] = u;
        if (is_pivot && !quirk && sent == T(0)) s.report_pivot(i);
    }

    // Sends and stores the diagonal entry of L, which is the root of `rest`.
    DEVICE void finish_root(const Schedule<I, J>& s, i64 i, Extent row, T rest) const {
        T pivot = square_root(magnitude(rest));
        send(pivots + i, pivot);
        a.values[row.begin + row.lower] = pivot;
        if (pivot == T(0)) s.report_pivot(i);
    }
};

// Stores the replacements of the pivots by which LU divided. Lanes that meet at one pivot all
// store the same.
template <class I, class J, class T, int LANES>
KERNEL(BLOCK) boost_divisors(Csr<I, J, T> a, Split<I> split, Boost<T> boost) {
    for (i64 i : my_share<LANES>(a.m)) {
        for (i64 k : Group<LANES>::share(a.begin(i), split.edges[i])) {
            i64 diagonal = split.diagonals[a.column(k)];
            if (diagonal < 0) continue;
            T pivot = a.values[diagonal], divisor = boost(pivot);
            if (divisor != pivot) a.values[diagonal] = divisor;
        }
    }
}
