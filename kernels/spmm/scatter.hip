// C = alpha A B + beta C, entry by entry: for transposed products, and entries in any order.
#include "operands/operands.hip"

// C += alpha A B. Each lane finds one entry, and LANES lanes add it across a tile of C's columns,
// WIDTH neighbouring ones at a time. A WIDTH above 1 needs packed rows.
template <Format FORMAT, class I, class J, class A, class B, class C, class T, int LANES, int WIDTH>
KERNEL(BLOCK) scatter(Scalar<T> scalar, Sparse<FORMAT, I, J, A> matrices, DenseBatch<B> bs,
                      DenseBatch<C> cs, i64 transposed, i64 conjugate_a, i64 conjugate_b,
                      Spans spans, i64 tile_width, i64 members) {
    using Lanes = Group<LANES, true>;
    T alpha = scalar.get();
    if (alpha == T(0)) return;
    i64 n = cs.first.n, tiles = ceil_div(n, tile_width);
    for (i64 member : my_share<WAVE>(spans.count * tiles * members)) {
        i64 span = take_digit(member, spans.count), left = take_digit(member, tiles) * tile_width;
        auto a = matrices.member(member);
        Dense<B> b = bs.member(member);
        Dense<C> c = cs.member(member);
        i64 first = left + Lanes::lane() * WIDTH;
        int steps = int(ceil_div(smaller(left + tile_width, n) - first, LANES * WIDTH));
        i64 in_step = LANES * WIDTH * b.column_stride, out_step = LANES * WIDTH * c.column_stride;

        spans.walk(a, span, [&](i64 k, Entry entry) {
            T value = entry.present ? alpha * conjugate_if(conjugate_a, T(a.values[k])) : T(0);
            J my_target = entry.present ? J(transposed ? entry.column : entry.row) : J(-1);
            J my_source = J(transposed ? entry.row : entry.column);
            for (int from = 0; from < LANES; from++) {
                J target = Lanes::shuffle(my_target, from);
                J source = Lanes::shuffle(my_source, from);
                T factor = Lanes::shuffle(value, from);
                if (target < 0) continue;
                const B* in = &b(source, first);
                C* out = &c(target, first);
#pragma unroll 4
                for (int step = 0; step < steps; step++, in += in_step, out += out_step) {
                    Pack<B, WIDTH> line = load_line<WIDTH>(in);
                    Pack<C, WIDTH> terms;
#pragma unroll
                    for (int w = 0; w < WIDTH; w++)
                        terms.at[w] = C(factor * conjugate_if(conjugate_b, T(line.at[w])));
                    atomic_add(out, terms);
                }
            }
        });
    }
}
