// Incomplete LU and Cholesky factorisations of BSR matrices whose blocks are too large for a
// thread. A block of threads takes a row, and shares each of its steps.
#include "factor/blocks.hip"
#include "factor/boost.hip"

// Turns a row, from its diagonal block on, into U, with the unit triangle of L inside that block.
// Returns, in thread 0, whether a pivot is zero.
template <int THREADS, class J, class T, int SIZE>
DEVICE bool factor_diagonal(const Run<J, T, SIZE>& u, const Boost<T>& boost) {
    using Team = Block<THREADS>;
    bool singular = false;
    for (i64 t = 0; t < SIZE; t++) {
        if (threadIdx.x == 0) singular |= (u(0, t, t) = boost(u(0, t, t))) == T(0);
        if (t == SIZE - 1) break;
        __syncthreads();
        for (i64 i : Team::share(t + 1, SIZE)) {
            T l = u(0, i, t) = u(0, i, t) / u(0, t, t);
            for (i64 j = t + 1; j < SIZE; j++) u(0, i, j) = mul_add(-l, u(0, t, j), u(0, i, j));
        }
        __syncthreads();
    }
    for (i64 column : Team::share(SIZE, u.count * SIZE)) {
        i64 k = column / SIZE, j = column % SIZE;
        for (i64 i = 1; i < SIZE; i++) {
            T x = u(k, i, j);
            for (i64 t = 0; t < i; t++) x = mul_add(-u(0, i, t), u(k, t, j), x);
            u(k, i, j) = x;
        }
    }
    return singular;
}

// The Cholesky factor of block k. Returns whether this thread met a pivot that is not positive.
// Columns are divided only in the end, so that a step changes nothing that it reads.
template <int THREADS, class J, class T, int SIZE>
DEVICE bool factor_hermitian(const Run<J, T, SIZE>& row, i64 k) {
    using Team = Block<THREADS>;
    using R = Real<T>;
    auto by_pivot = [&](int j) { return Divider<R>::by(real_part(cholesky_pivot(row(k, j, j)))); };
    auto divided = [](T z, Divider<R> divide) {
        if constexpr (sizeof(T) > sizeof(R)) return T{divide(z.re), divide(z.im)};
        else return divide(z);
    };
    auto for_lower = [](auto visit) {
        for (i64 at : Team::share(0, SIZE * SIZE))
            if (const int i = u32(at) / SIZE, j = u32(at) % SIZE; j <= i) visit(i, j);
        __syncthreads();
    };
    for (int t = 0; t + 1 < SIZE; t++) {
        const Divider<R> divide = by_pivot(t);
        for_lower([&](int i, int j) {
            if (j > t) row(k, i, j) = mul_add(-divided(row(k, i, t), divide), conjugate(divided(row(k, j, t), divide)), row(k, i, j));
        });
    }
    for_lower([&](int i, int j) {
        if (j < i) row(k, i, j) = divided(row(k, i, j), by_pivot(j));
    });
    bool singular = false;
    for (i64 j : Team::share(0, SIZE)) singular |= !(real_part(row(k, j, j) = cholesky_pivot(row(k, j, j))) > 0);
    return singular;
}

// Block k of `row` loses the product of the blocks before it and the adjoint of `other`, whose first
// `matches` are known. If `other` is the row, only the lower triangle changes.
template <class Rows, class J, class T, int SIZE>
DEVICE void subtract_adjoint(const Run<J, T, SIZE>& row, i64 k, const Run<J, T, SIZE>& other,
                             const Match* first) {
    Rows::each_batch(row.part(0, k), other, first, [&](const Match* matches, int count) {
        for (i64 element : Rows::Team::share(0, Rows::AREA)) {
            const i64 i = element / SIZE, j = element % SIZE;
            if (other.values == row.values && j > i) continue;
            T sum = 0;
            for (int n = 0; n < count; n++) {
                const Match at = matches[n];
                if (at.own < 0) continue;
#pragma unroll 8
                for (int t = 0; t < SIZE; t++)
                    sum = mul_add(row(at.own, i, t), conjugate(other(at.other, j, t)), sum);
            }
            row(k, i, j) -= sum;
        }
    });
}

// rest = rest - L upper, where their columns match. Each product is rounded before it is subtracted.
template <class Rows, class J, class T, int SIZE>
DEVICE void subtract_product(const Run<J, T, SIZE>& rest, const Run<J, T, SIZE>& l,
                             const Run<J, T, SIZE>& upper, const Match* first) {
    Rows::each_batch(rest, upper, first, [&](const Match* matches, int count) {
        for (i64 item : Rows::Team::share(0, count * Rows::AREA)) {
            const Match at = matches[item / Rows::AREA];
            if (at.own < 0) continue;
            const i64 i = item % Rows::AREA / SIZE, j = item % SIZE;
            const T before = rest(at.own, i, j);
            T sum = 0;
#pragma unroll 8
            for (int t = 0; t < SIZE; t++) sum = mul_add(-l(0, i, t), upper(at.other, t, j), sum);
            rest(at.own, i, j) = before + sum;
        }
    });
}

// By LU, or else by Cholesky's method. Few THREADS are for wide levels, where more rows at once matter
// more than registers.
template <class I, class J, class T, int SIZE, bool LU, int THREADS>
RESIDENT_KERNEL(THREADS, (THREADS <= 64 ? 1024 : 512) / THREADS)
factor_blocks(RowQueue<I, J> s, Bsr<I, J, T> a, Boost<T> boost) {
    using Rows = BlockElimination<J, T, SIZE, THREADS>;
    const auto all = all_blocks<SIZE>(a);
    auto draw = [&] { return atomic_add(s.counters, i64(1)); };

    for (i64 ticket; (ticket = Block<THREADS>::once(draw)) < s.m;) {
        const i64 i = s.rows[ticket], begin = a.blocks.begin(i), lower = s.split.edges[i] - begin;
        const bool has_diagonal = s.split.diagonals[i] >= 0;
        const auto home = all.part(begin, LU ? a.blocks.end(i) : begin + lower + has_diagonal);
        const auto row = Rows::take(home);
        for (i64 k = 0; k < lower; k++) {
            const i64 j = row.columns[k] - a.blocks.base, diagonal = s.split.diagonals[j];
            const bool has_pivot = diagonal >= 0;
            const auto pivot = has_pivot ? all.part(diagonal, a.blocks.end(j)) : all.part(0, 0);
            const auto other = !has_pivot ? pivot : LU ? pivot.after(0) : all.part(a.blocks.begin(j), diagonal);
            const Match* matches = Rows::match_from(LU ? row.after(k) : row.part(0, k), other, 0);
            if (threadIdx.x == THREADS - 1) s.wait_for(j);
            __syncthreads();
            if (!LU) subtract_adjoint<Rows>(row, k, other, matches);
            const auto l = Rows::template divide_block<!LU>(row, k, pivot);
            if (LU) subtract_product<Rows>(row.after(k), l, other, matches);
        }
        if (has_diagonal && !LU) {
            const auto before = row.part(0, lower);
            const Match* matches = Rows::match_from(before, before, 0);
            __syncthreads();
            subtract_adjoint<Rows>(row, lower, before, matches);
        }
        if (has_diagonal && (LU ? factor_diagonal<THREADS>(row.part(lower, row.count), boost)
                                : factor_hermitian<THREADS>(row, lower)))
            s.report_pivot(i);
        __syncthreads();
        Rows::copy_values(row, home);
        __syncthreads();
        if (threadIdx.x == 0) s.template finish<1>(i);
    }
}
