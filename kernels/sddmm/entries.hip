// C = alpha X Y^T + beta C where the sparse C has entries, for every format and layout.
#include "sddmm/sums.hip"
#include "operands/operands.hip"

// Each lane finds one entry. LANES lanes then work on their LANES entries at once, each taking
// WIDTH neighbouring terms of every dot product at a time. A WIDTH above 1 needs packed rows.
template <Format FORMAT, class I, class J, class X, class Y, class C, class T, int LANES, int WIDTH,
          bool BLOCKED>
RESIDENT_KERNEL(BLOCK, 2)
sample(Scalar<T> alpha, DenseBatch<X> xs, DenseBatch<Y> ys, Scalar<T> beta,
       Sparse<FORMAT, I, J, C> cs, BlockShape shape, i64 conjugate_x, i64 conjugate_sum,
       Spans spans, i64 members) {
    using Lanes = Group<LANES, true>;
    for (i64 member : my_share<WAVE>(spans.count * members)) {
        i64 span = take_digit(member, spans.count);
        auto c = cs.member(member);
        Dense<X> x = xs.member(member);
        Dense<Y> y = ys.member(member);

        auto visit = [&](i64 k, Entry entry) {
            // A lane without an entry stands for (0, 0), and drops its result.
            J rows[LANES], columns[LANES];
#pragma unroll
            for (int e = 0; e < LANES; e++) {
                rows[e] = Lanes::shuffle(J(entry.row), e);
                columns[e] = Lanes::shuffle(J(entry.column), e);
            }

            T partial[LANES] = {};
#pragma unroll LANES == 1 ? 4 : 1
            for (i64 t = Lanes::lane() * WIDTH; t < x.n; t += LANES * WIDTH) {
                Column<X> x_terms(x, t);
                Column<Y> y_terms(y, t);
                Pack<Y, WIDTH> right[LANES];
#pragma unroll
                for (int e = 0; e < LANES; e++) right[e] = y_terms.template load<WIDTH>(columns[e]);
#pragma unroll
                for (int e = 0; e < LANES; e++) {
                    // Mostly the same row, but testing for that makes the loads above wait in turn.
                    Pack<X, WIDTH> left = x_terms.template load<WIDTH>(rows[e]);
#pragma unroll
                    for (int w = 0; w < WIDTH; w++) {
                        T factor = conjugate_if(conjugate_x, T(left.at[w]));
                        partial[e] = mul_add(factor, T(right[e].at[w]), partial[e]);
                    }
                }
            }

            T sum = conjugate_if(conjugate_sum, sum_across<LANES>(partial));
            if (entry.present) update(c.values[k], alpha.get(), sum, beta.get());
        };
        if constexpr (BLOCKED)
            spans.walk(Unblocked<decltype(c)>{c, shape}, span, visit);
        else
            spans.walk(c, span, visit);
    }
}
