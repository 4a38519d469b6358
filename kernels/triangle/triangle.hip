// Products with a matrix that is given by one triangle, and the levels of a triangle.
#include "prelude.hip"

constexpr int ROW_LANES = 8;

struct Reading {
    i64 upper, unit, direct, mirrored, conjugate_direct, conjugate_mirrored, conjugate_diagonal;
    i64 conjugate_b;
};

// C += alpha op(A) B. A group takes one stored row, against one column of B.
template <class I, class J, class T>
KERNEL(BLOCK) add_product(Scalar<T> scalar, Csr<I, J, T> a, Reading r, Dense<T> b, Dense<T> c) {
    using Row = Group<ROW_LANES>;
    T alpha = scalar.get();
    if (alpha == T(0)) return;
    for (i64 item : my_share<ROW_LANES>(c.m * c.n)) {
        i64 i = item % c.m, column = item / c.m;
        T own = conjugate_if(r.conjugate_b, b(i, column));
        T sum = r.unit && Row::lane() == 0 ? own : T(0);
        for (i64 k : a.nnz == 0 ? Row::share(0, 0) : Row::share(a.begin(i), a.end(i))) {
            i64 j = a.column(k);
            if (j == i && !r.unit)
                sum = mul_add(conjugate_if(r.conjugate_diagonal, a.values[k]), own, sum);
            if (r.upper ? j <= i : j >= i) continue;
            T value = a.values[k];
            if (r.direct)
                sum = mul_add(conjugate_if(r.conjugate_direct, value),
                              conjugate_if(r.conjugate_b, b(j, column)), sum);
            if (r.mirrored)
                atomic_add(&c(j, column), conjugate_if(r.conjugate_mirrored, value) * (alpha * own));
        }
        sum = Row::sum(sum);
        if (Row::lane() == 0) atomic_add(&c(i, column), alpha * sum);
    }
}

template <class T>
KERNEL(BLOCK) conjugate_all(i64 len, T* values) {
    for (i64 k : my_share(len)) values[k] = conjugate(values[k]);
}

// `depths` start at zero, and become each row's level plus one. Waves draw rows in the order of a
// solve, so a row waits only for rows that other waves have already started.
template <class I, class J>
KERNEL(BLOCK) find_depths(Csr<I, J> a, i64 upper, J* depths, i64* tickets) {
    while (true) {
        i64 turn = Wave::shuffle(Wave::lane() == 0 ? atomic_add(tickets, i64(1)) : 0, 0);
        if (turn >= a.m) return;
        i64 i = upper ? a.m - 1 - turn : turn;
        J deepest = 0;
        for (i64 k : Wave::share(a.begin(i), a.end(i))) {
            i64 j = a.column(k);
            if (upper ? j <= i : j >= i) continue;
            J depth;
            while ((depth = load_relaxed(depths + j)) == 0) back_off();
            deepest = larger(deepest, depth);
        }
        deepest = Wave::reduce(deepest, Greatest{});
        if (Wave::lane() == 0) store_relaxed(depths + i, J(deepest + 1));
        // Keeps a compiler from joining this branch to the next draw, which would split the wave.
        Wave::sync();
    }
}
