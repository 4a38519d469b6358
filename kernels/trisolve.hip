// Triangular solves. A row is x_i = (alpha b_i - the sum of a_ij x_j) * (1 / a_ii).
#include "schedule.hip"

// op(A) X = alpha B, as in ops/trisolve.rs.
template <class I, class J, class T> struct System {
    Bsr<I, J, T> a;
    Scalar<T> alpha;
    Dense<T> b, x;
    i64 unit, conjugate_a, conjugate_alpha, conjugate_b;

    DEVICE T right_side(i64 i, i64 j) const {
        return conjugate_if(conjugate_alpha, alpha.get()) * conjugate_if(conjugate_b, b(i, j));
    }

    DEVICE T value(i64 position) const {
        return conjugate_if(conjugate_a, a.blocks.values[position]);
    }
};

// sum / pivot, where a unit, missing or zero pivot counts as one.
template <class T> struct Divisor {
    bool zero, divides;
    T inverse;

    DEVICE Divisor(bool unit, T pivot)
        : zero(!unit && pivot == T(0)), divides(!unit && !zero),
          inverse(T(1) / (divides ? pivot : T(1))) {}

    DEVICE T operator()(T sum) const { return divides ? sum * inverse : sum; }
};

// One right-hand side, and no blocks. LANES covers the longest row unless it is a whole wave.
template <class I, class J, class T, int LANES>
KERNEL(BLOCK) solve_vector(Schedule<I, J> s, System<I, J, T> system) {
    constexpr int BATCH = 4;
    const Csr<I, J, T>& a = system.a.blocks;
    T* solved = (T*)s.signals;
    int lane = Group<LANES>::lane();

    each_row_prepared<LANES>(s, [&](i64 row, i64) {
        Entries entries = s.split.dependencies(a, row);
        i64 diagonal = system.unit || lane != 0 ? -1 : i64(s.split.diagonals[row]);
        Divisor<T> divide(system.unit, diagonal < 0 ? T(0) : system.value(s.source(diagonal)));
        T start = lane == 0 ? system.right_side(row, 0) : T(0);
        bool busy = lane < entries.count;
        const T* first = busy ? solved + a.column(entries[lane]) : nullptr;
        T factor = busy ? -system.value(s.source(entries[lane])) : T(0);

        return [=, &s, &system, &a] {
            T sum = busy ? mul_add(factor, receive(first, peek(first)), start) : start;
            for (i64 n = lane + LANES; LANES == WAVE && n < entries.count; n += BATCH * LANES) {
                const T* from[BATCH];
                T factors[BATCH], seen[BATCH];
#pragma unroll
                for (int t = 0; t < BATCH; t++) {
                    i64 k = entries[n + t * LANES < entries.count ? n + t * LANES : n];
                    from[t] = solved + a.column(k);
                    factors[t] = -system.value(s.source(k));
                }
#pragma unroll
                for (int t = 0; t < BATCH; t++) seen[t] = peek(from[t]);
#pragma unroll
                for (int t = 0; t < BATCH; t++)
                    if (n + t * LANES < entries.count)
                        sum = mul_add(factors[t], receive(from[t], seen[t]), sum);
            }
            // Neighbours first, so that the sum does not depend on how many lanes are idle.
#pragma unroll
            for (int bits = 1; bits < LANES; bits *= 2) sum += Group<LANES>::shuffle_xor(sum, bits);
            if (lane == 0) {
                sum = divide(sum);
                send(solved + row, sum);
                system.x(row, 0) = sum;
                if (divide.zero) s.report_pivot(row);
            }
        };
    });
}

// A group takes COLUMNS right-hand sides of one block row, ROWS rows at a time; ROWS is 1 only for
// blocks of size 1. SHARES lanes share each sum over the other blocks.
template <class I, class J, class T, int SHARES, int ROWS, int COLUMNS>
KERNEL(BLOCK) solve_matrix(Schedule<I, J> s, System<I, J, T> system) {
    constexpr int LANES = SHARES * ROWS * COLUMNS;
    // Dependencies are awaited this many at a time, so that a long row starts on the early ones.
    constexpr int BATCH = 64;
    using Team = Group<LANES>;
    const Bsr<I, J, T>& a = system.a;
    const Dense<T>& x = system.x;
    const i64 size = ROWS == 1 ? 1 : a.height;
    int lane = Team::lane(), my_row = lane / COLUMNS % ROWS, share = lane / (COLUMNS * ROWS);

    // Within a block too, an upper triangle is solved from the bottom up.
    auto turn = [&](i64 step) { return s.split.upper ? size - 1 - step : step; };
    auto value = [&](i64 block, i64 i, i64 j) {
        return system.value(ROWS == 1 ? block : a.position(block, i, j));
    };

    each_row_prepared<LANES>(s, [&](i64 row, i64 part) {
        Entries entries = s.split.dependencies(a.blocks, row);
        i64 diagonal = s.split.diagonals[row], column = part * COLUMNS + lane % COLUMNS;
        if (diagonal >= 0) diagonal = s.source(diagonal);

        return [=, &s, &system, &a, &x] {
            for (i64 top = 0; top < size; top += ROWS) {
                bool busy = column < x.n && top + my_row < size, owner = busy && share == 0;
                i64 i = turn(top + my_row), own = row * size;
                bool stored = owner && diagonal >= 0;
                Divisor<T> divide(system.unit, stored ? value(diagonal, i, i) : T(0));
                T sum = owner ? system.right_side(own + i, column) : T(0);

                // Takes away the first `steps` columns of a block, times the rows of X from `from`.
                auto subtract = [&](i64 block, i64 from, i64 steps) {
                    for (i64 step = 0; step < steps; step++) {
                        i64 j = turn(step);
                        sum = mul_add(-value(block, i, j), x(from + j, column), sum);
                    }
                };
                for (i64 first = 0; first < entries.count; first += BATCH) {
                    i64 last = smaller(first + BATCH, entries.count);
                    if (top == 0) {
                        for (i64 n : Team::share(first, last))
                            s.wait_for(a.blocks.column(entries[n]));
                        Team::sync();
                    }
                    if (!busy) continue;
#pragma unroll 4
                    for (i64 n = first + share; n < last; n += SHARES)
                        subtract(s.source(entries[n]), a.blocks.column(entries[n]) * size, size);
                }
#pragma unroll
                for (int bits = ROWS * COLUMNS; bits < LANES; bits *= 2)
                    sum += Team::shuffle_xor(sum, bits);

                if (stored) subtract(diagonal, own, top);
                for (int step = 0; step + 1 < ROWS && top + step + 1 < size; step++) {
                    T known = Team::shuffle(divide(sum), step * COLUMNS + lane % COLUMNS);
                    if (stored && my_row > step)
                        sum = mul_add(-value(diagonal, i, turn(top + step)), known, sum);
                }
                if (owner) x(own + i, column) = divide(sum);
                if (owner && divide.zero) s.report_pivot(row);
                if (top + ROWS < size) Team::sync();
            }
            s.template finish<LANES>(row);
        };
    });
}

// Row i's diagonal entry becomes from[i]. It is entry places[i] of the pattern, unless that is -1.
template <class I, class T>
KERNEL(BLOCK) set_diagonal(i64 m, const T* from, const I* places, const I* sources, T* values) {
    for (i64 i : my_share(m)) {
        i64 k = places[i];
        if (k >= 0) values[sources ? sources[k] : k] = from[i];
    }
}
