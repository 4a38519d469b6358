// Factorises a CSR matrix whose rows are all short, with a group of lanes for each.
//
// A row goes through its lower entries in turn, and its lanes share the entries that the earlier row
// sends. The searches for their columns need no values, and are made several rows ahead.
#include "factor/scalar.hip"

// No row sends more than LANES * PASSES entries, or has more than that on either side.
template <class I, class J, class T, bool LU, int LANES, int PASSES, int THREADS>
RESIDENT_KERNEL(THREADS, sizeof(T) + sizeof(I) + sizeof(J) > 16 ? 1 : PASSES == 1 ? 6 : 4)
factor_short(Schedule<I, J> s, Factors<I, J, T, LU> f) {
    using Team = Group<LANES, true>;
    using Rules = Factors<I, J, T, LU>;
    constexpr int BATCH = 4, HELD = (LU ? 2 : 1) * LANES * PASSES;
    constexpr J BEYOND = J(~0ull >> (65 - 8 * sizeof(J)));
    __shared__ J all_columns[THREADS / LANES][HELD];
    __shared__ T all_values[THREADS / LANES][HELD];
    J* columns = all_columns[threadIdx.x / LANES];
    T* values = all_values[threadIdx.x / LANES];
    const int lane = Team::lane();

    each_turn<LANES, THREADS>(s, [&](i64 i, i64, bool active) {
        auto row = active ? f.extent(s.split, i) : typename Rules::Extent{0, 0, 0, false};
        const int lower = int(row.lower), held = int(LU ? row.count : row.lower);
        T* home = f.a.values + row.begin;
        T rest = !LU && row.has_diagonal ? home[lower] : T(0);
#pragma unroll
        for (int k = lane; k < HELD; k += LANES) {
            columns[k] = k < held ? f.a.columns[row.begin + k] : BEYOND;
            if (k < held) values[k] = home[k];
        }
        Wave::sync();
        int steps = lower;
#pragma unroll
        for (int bits = LANES; bits < WAVE; bits *= 2)
            steps = larger(steps, Wave::shuffle_xor(steps, bits));

        for (int top = 0; top < steps; top += LANES) {
            // Each lane looks after one lower entry.
            const int mine = top + lane;
            const J j = mine < lower ? columns[mine] - J(f.a.base) : 0;
            const auto sent = mine < lower ? f.sent_by(s.split, j) : typename Rules::Sent{0, 0};
            T my_pivot = mine < lower ? unsent<T>() : T(1), my_l = 0;
            const T* pivot_from = precomputed(f.pivots + j);

            for (int first = 0; first < smaller(LANES, steps - top); first += BATCH) {
                const T* from[BATCH];
                J sought[BATCH][PASSES];
                T others[BATCH][PASSES];
                int own[BATCH][PASSES];
#pragma unroll
                for (int b = 0; b < BATCH; b++) {
                    I at = Team::shuffle(sent.from, first + b) + lane;
                    int length = Team::shuffle(int(sent.length), first + b);
                    from[b] = precomputed(f.entries + at);
#pragma unroll
                    for (int p = 0; p < PASSES; p++)
                        sought[b][p] = p * LANES + lane < length ? f.a.columns[at + p * LANES] : -1;
                }
#pragma unroll
                for (int b = 0; b < BATCH; b++) {
#pragma unroll
                    for (int p = 0; p < PASSES; p++) {
                        int at = 0;
#pragma unroll
                        for (int gap = HELD / 2; gap > 0; gap /= 2)
                            if (columns[at + gap] <= sought[b][p]) at += gap;
                        own[b][p] = columns[at] == sought[b][p] ? at : -1;
                        others[b][p] = own[b][p] < 0 ? T(0) : unsent<T>();
                    }
                }
                // Looks again for what step b and the later ones lack. True if those to `last` have all.
                auto look = [&](int b, int last, bool again) {
                    if (again && lane < first + BATCH && !has_arrived(my_pivot))
                        my_pivot = peek(pivot_from);
#pragma unroll
                    for (int c = b; again && c < BATCH; c++) {
#pragma unroll
                        for (int p = 0; p < PASSES; p++)
                            if (!has_arrived(others[c][p])) others[c][p] = peek(from[c] + p * LANES);
                    }
                    bool complete = lane > first + last || has_arrived(my_pivot);
#pragma unroll
                    for (int c = b; c <= last; c++) {
#pragma unroll
                        for (int p = 0; p < PASSES; p++) complete &= has_arrived(others[c][p]);
                    }
                    return Wave::all(complete);
                };
                bool settled = look(0, BATCH - 1, true);
                auto my_divider = Divider<T>::by(has_arrived(my_pivot) ? my_pivot : T(1));

#pragma unroll
                for (int b = 0; b < BATCH; b++) {
                    const int k = top + first + b;
                    if (k >= steps) break;
                    if (!settled && !look(b, b, false)) {
                        while (!look(b, b, true)) back_off();
                        settled = look(b, BATCH - 1, false);
                        my_divider = Divider<T>::by(has_arrived(my_pivot) ? my_pivot : T(1));
                    }
                    auto divide = Team::shuffle(my_divider, first + b);
                    T l = k < lower ? values[k] : T(1);
                    if constexpr (LU) {
                        l = divide(l);
#pragma unroll
                        for (int p = 0; p < PASSES; p++)
                            if (int at = own[b][p]; at >= 0)
                                values[at] = mul_add(-l, others[b][p], values[at]);
                        if (k == mine) my_l = l;
                    } else {
                        T sum = 0;
                        bool any = false;
#pragma unroll
                        for (int p = 0; p < PASSES; p++)
                            if (int at = own[b][p]; at >= 0)
                                sum = mul_add(values[at], conjugate(others[b][p]), sum), any = true;
                        if (Wave::any(any)) l -= Team::sum(sum);
                        l = divide(l);
                        Wave::sync();
                        if (k < lower) rest -= T(real_part(l * conjugate(l)));
                        if (k == mine && k < lower) {
                            send(f.entries + row.begin + k, l);
                            values[k] = my_l = l;
                        }
                    }
                    Wave::sync();
                }
            }
            if (mine < lower) home[mine] = my_l;
        }

        if (active && !row.has_diagonal && lane == 0) send(f.pivots + i, T(0));
        if constexpr (LU) {
            for (int k = lower + lane; k < held; k += LANES) f.finish_upper(s, i, row, k, values[k]);
        } else if (row.has_diagonal && lane == 0) {
            f.finish_root(s, i, row, rest);
        }
    });
}
