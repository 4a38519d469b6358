// C = alpha X Y^T + beta C for a C in CSR, where the rows of X and Y are made of packs of WIDTH.
//
// A group of LANES lanes takes a slice of a row, DEPTH entries at a time, and each lane COUNT packs of
// every dot product at a time. If those are all that there are, they are taken AT_ONCE, and X's stay
// in registers. If the rows are STRIDED, WIDTH is 1.
#include "operands/tiers.hip"
#include "sddmm/sums.hip"

#include "prelude/dots.hip"

template <class I, class J, class X, class C, class T> struct Operands {
    Scalar<T> alpha, beta;
    DenseBatch<X> xs, ys;
    Sparse<CSR, I, J, C> cs;
    i64 conjugate_x, conjugate_sum;
    Small x_row_bytes, y_row_bytes, packs;
};

// As many as fit without spilling registers in the inner loops.
template <class I, class X, class T, int WIDTH>
constexpr int resident_blocks = sizeof(X) * WIDTH < 16 && sizeof(T) <= 8 ? 5
                                : sizeof(I) + sizeof(T) > 8              ? 3
                                                                         : 4;

template <class I, class J, class X, class C, class T, int LANES, int WIDTH, int COUNT, bool AT_ONCE,
          bool BATCHED, bool STRIDED>
RESIDENT_KERNEL(BLOCK, (resident_blocks<I, X, T, WIDTH>))
sample(Operands<I, J, X, C, T> all, Tiers tiers) {
    // Widened halves take twice the registers.
    constexpr bool BY_QUADS = HAS_QUAD_DOT<X, T, WIDTH> && LANES >= 4;
    constexpr int MOST = sizeof(X) < sizeof(T) && WIDTH > 4 && !BY_QUADS ? 2 : 4;
    constexpr int DEPTH = LANES < MOST ? LANES : MOST;
    using Lanes = Group<LANES, true>;
    using Whole = Group<WAVE, true>;
    using Terms = Pack<X, WIDTH>;
    Task task(tiers.grid);
    u32 member = BATCHED ? task.pass : 0, lane = Lanes::lane();
    auto c = all.cs.member(member);
    auto step = [](const DenseBatch<X>& of, u32 packs) { return STRIDED ? packs * of.first.column_stride : packs; };
    const char* x = (const char*)(all.xs.member(member).values + step(all.xs, lane) * WIDTH);
    const char* y = precomputed((const char*)&all.ys.member(member)(-c.base, lane * WIDTH));

    // The lanes load the columns of LANES entries together, and each ends up with the sum of its own.
    auto take = [&](u32 row, Slice<LANES, I> slice) {
        const X* terms = (const X*)(x + u64(row) * all.x_row_bytes);
        Terms kept[COUNT] = {};
        auto keep = [&](u32 t) {
#pragma unroll
            for (int p = 0; p < COUNT; p++)
                kept[p] = load_or_zeros(slice.count > 0 && t + p * LANES + lane < all.packs,
                                        (const Terms*)terms + step(all.xs, t + p * LANES));
        };
        I k = I(u64(slice.first) + (lane << slice.bits));
        u32 next = int(lane) < slice.count ? load_cached((const u32*)(c.columns + k)) : u32(c.base);
        if (AT_ONCE) keep(0);
#pragma unroll 1
        for (; Whole::any(slice.count > 0); slice.count -= LANES, Whole::rejoin()) {
            u32 column = next;
            k = I(u64(k) + (LANES << slice.bits));
            if (int(lane) + LANES < slice.count)
                next = load_cached((const u32*)(c.columns + k));
            T mine = 0;
#pragma unroll 1
            for (int done = 0; done == 0 || (done < LANES && Whole::any(done < slice.count));
                 done += DEPTH) {
                const X* lines[DEPTH];
#pragma unroll
                for (int d = 0; d < DEPTH; d++)
                    lines[d] = (const X*)(y + u64(Lanes::shuffle(column, done + d)) * all.y_row_bytes);
                T partial[DEPTH] = {};
#pragma unroll 1
                for (u32 t = 0; AT_ONCE ? t == 0 : t < all.packs; t += LANES * COUNT) {
                    if (!AT_ONCE) keep(t);
                    Terms theirs[COUNT * DEPTH];
#pragma unroll
                    for (int l = 0; l < COUNT * DEPTH; l++) {
                        u32 pack = t + l / DEPTH * LANES;
                        bool is_inside = (AT_ONCE && l / DEPTH < COUNT - 1) || pack + lane < all.packs;
                        // Tensor cores leave so little else to do that an idle load costs less than its zeros.
                        theirs[l] = load_or_zeros((BY_QUADS || l % DEPTH < slice.count - done) && is_inside,
                                                  (const Terms*)lines[l % DEPTH] + step(all.ys, pack));
                    }
                    if constexpr (BY_QUADS) {
                        kept[0] = once_loaded(theirs, kept[0]);
#pragma unroll
                        for (int d = 0; d < DEPTH; d += 2)
                            add_quad_dots(partial + d, kept, theirs + d, DEPTH);
                    }
#pragma unroll
                    for (int w = 0; !BY_QUADS && w < COUNT * WIDTH; w++) {
                        T factor = conjugate_if(all.conjugate_x, T(kept[w / WIDTH].at[w % WIDTH]));
                        if (w == 0) factor = once_loaded(theirs, factor);
#pragma unroll
                        for (int d = 0; d < DEPTH; d++)
                            partial[d] = mul_add(factor,
                                T(theirs[w / WIDTH * DEPTH + d].at[w % WIDTH]), partial[d]);
                    }
                }
                T sum = sum_across<LANES>(partial);
                if (int(lane) >= done) mine = sum;
                Whole::rejoin();
            }
            if (int(lane) < slice.count)
                update(c.values[I(u64(k) - (LANES << slice.bits))], all.alpha.get(),
                       conjugate_if(all.conjugate_sum, mine), all.beta.get());
        }
    };
    // Values that are only written need not be prefetched.
    auto read = c;
    if (all.beta.get() == T(0)) read.values = nullptr;
    deal<LANES>(tiers, read, task, false, [&](const Job<LANES, I>& job) { take(job.row, job.slice); });
}
