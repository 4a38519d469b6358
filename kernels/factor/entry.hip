// The arithmetic of an incomplete factorisation, on entries that one thread holds in registers.
#pragma once
#include "factor/elimination.hip"
#include "factor/boost.hip"
#include "prelude/divider.hip"

// A block of BSR, or with a SIZE of 0 a number of CSR.
template <class T, int SIZE> struct Entry {
    static constexpr int N = SIZE ? SIZE : 1;
    T at[N][N];

    template <class Visit> static DEVICE void each(Visit visit) {
#pragma unroll
        for (int k = 0; k < N * N; k++) visit(k / N, k % N);
    }
    template <class Element> static DEVICE Entry of(Element element) {
        Entry made;
        each([&](int i, int j) { made.at[i][j] = element(i, j); });
        return made;
    }
    static DEVICE Entry all(T x) {
        return of([=](int, int) { return x; });
    }

    DEVICE Entry adjoint() const {
        return of([&](int i, int j) { return conjugate(at[j][i]); });
    }
    DEVICE Entry operator+(const Entry& other) const {
        return of([&](int i, int j) { return at[i][j] + other.at[i][j]; });
    }

    // This less L U. A product of blocks is summed on its own first.
    DEVICE Entry less(const Entry& l, const Entry& u) const {
        return of([&](int i, int j) {
            T sum = SIZE ? T(0) : at[i][j];
#pragma unroll
            for (int t = 0; t < N; t++) sum = mul_add(-l.at[i][t], u.at[t][j], sum);
            return SIZE ? at[i][j] + sum : sum;
        });
    }

    // This, divided from the left by the unit lower triangle of `l`.
    DEVICE Entry under(const Entry& l) const {
        Entry x = *this;
        each([&](int i, int j) {
#pragma unroll
            for (int t = 0; t < N; t++)
                if (t < i) x.at[i][j] = mul_add(-l.at[i][t], x.at[t][j], x.at[i][j]);
        });
        return x;
    }

    // Becomes L and U. Returns whether a pivot is zero.
    DEVICE bool factor_lu(const Boost<T>& boost) {
        bool broken = false;
#pragma unroll
        for (int t = 0; t < N; t++) {
            broken |= (at[t][t] = boost(at[t][t])) == T(0);
            auto divide = Divider<T>::by(at[t][t]);
#pragma unroll
            for (int i = t + 1; i < N; i++) {
                at[i][t] = divide(at[i][t]);
#pragma unroll
                for (int j = t + 1; j < N; j++) at[i][j] = mul_add(-at[i][t], at[t][j], at[i][j]);
            }
        }
        return broken;
    }

    // The lower triangle becomes L. Returns whether a pivot is not positive.
    DEVICE bool factor_cholesky() {
        bool broken = false;
#pragma unroll
        for (int t = 0; t < N; t++) {
            broken |= !(real_part(at[t][t] = cholesky_pivot(at[t][t])) > 0);
            auto divide = Divider<T>::by(at[t][t]);
#pragma unroll
            for (int i = t + 1; i < N; i++) {
                at[i][t] = divide(at[i][t]);
#pragma unroll
                for (int j = t + 1; j <= i; j++) at[i][j] = mul_add(-at[i][t], conjugate(at[j][t]), at[i][j]);
            }
        }
        return broken;
    }
};

template <class T, int SIZE> DEVICE bool has_arrived(const Entry<T, SIZE>& x) {
    bool arrived = true;
    x.each([&](int i, int j) { arrived &= has_arrived(x.at[i][j]); });
    return arrived;
}
template <class T, int SIZE> DEVICE Entry<T, SIZE> peek(const Entry<T, SIZE>* from) {
    return Entry<T, SIZE>::of([=](int i, int j) { return peek(&from->at[i][j]); });
}
template <class T, int SIZE> DEVICE void send(Entry<T, SIZE>* to, const Entry<T, SIZE>& x) {
    x.each([&](int i, int j) { send(&to->at[i][j], x.at[i][j]); });
}

// Divides from the right by the upper triangle of a pivot.
template <class T, int SIZE> struct Pivot {
    using E = Entry<T, SIZE>;
    Divider<T> by_diagonal[E::N];

    // Dividing by the NaN of a pivot that has yet to arrive would be slow.
    static DEVICE Pivot of(const E& u) {
        Pivot pivot;
#pragma unroll
        for (int t = 0; t < E::N; t++)
            pivot.by_diagonal[t] = Divider<T>::by(has_arrived(u.at[t][t]) ? u.at[t][t] : T(1));
        return pivot;
    }

    DEVICE E divide(E x, const E& u) const {
        E::each([&](int i, int j) {
#pragma unroll
            for (int t = 0; t < E::N; t++)
                if (t < j) x.at[i][j] = mul_add(-x.at[i][t], u.at[t][j], x.at[i][j]);
            x.at[i][j] = by_diagonal[j](x.at[i][j]);
        });
        return x;
    }
};

template <class T, int SIZE> DEVICE Entry<T, SIZE> operator/(const Entry<T, SIZE>& x, const Entry<T, SIZE>& u) {
    return Pivot<T, SIZE>::of(u).divide(x, u);
}

// The matrix that is factorised in place: by LU, or else by Cholesky's method, for which U is the
// adjoint of L. Rows send one another their part of U, and wait only for the entries that they use.
template <class I, class J, class T, int SIZE, bool LU> struct Factors {
    using E = Entry<T, SIZE>;

    Csr<I, J, E> a;
    i64 column_major;
    E* sent; // by position; they start out `unsent`
    Boost<T> boost;

    DEVICE E load(i64 k) const { return oriented(a.values[k]); }
    DEVICE void store(i64 k, const E& x) const { a.values[k] = oriented(x); }

    // Factorises what is left of a diagonal entry. Returns whether that broke down.
    DEVICE bool factor(E& diagonal) const { return LU ? diagonal.factor_lu(boost) : diagonal.factor_cholesky(); }

    DEVICE void store_diagonal(i64 k, const E& x) const {
        E::each([&](int i, int j) {
            if (LU || j <= i) a.values[k].at[column_major ? j : i][column_major ? i : j] = x.at[i][j];
        });
    }

private:
    DEVICE E oriented(E x) const {
        E::each([&](int i, int j) {
            T below = x.at[i][j], above = x.at[j][i];
            if (j < i && column_major) x.at[i][j] = above, x.at[j][i] = below;
        });
        return x;
    }
};
