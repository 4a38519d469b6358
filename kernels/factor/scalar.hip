// What the incomplete factorisations of CSR matrices share. They work in place, without fill.
//
// Rows send one another their finished numbers, and wait only for those that they use.
#pragma once
#include "factor/elimination.hip"
#include "factor/boost.hip"
#include "prelude/divider.hip"

// LU, or else Cholesky. Both arrays start out `unsent`.
template <class I, class J, class T, bool LU> struct Factors {
    Csr<I, J, T> a;
    T* pivots;  // by row; zero where the diagonal entry is missing
    T* entries; // by position: U above the diagonal, or L below it
    Boost<T> boost;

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
        if (is_pivot) u = boost(u);
        send(is_pivot ? pivots + i : entries + row.begin + k, u);
        a.values[row.begin + k] = u;
        if (is_pivot && u == T(0)) s.report_pivot(i);
    }

    // Sends and stores the diagonal entry of L, which is the root of `rest`.
    DEVICE void finish_root(const Schedule<I, J>& s, i64 i, Extent row, T rest) const {
        T pivot = cholesky_pivot(rest);
        send(pivots + i, pivot);
        a.values[row.begin + row.lower] = pivot;
        if (!(real_part(pivot) > 0)) s.report_pivot(i);
    }
};
