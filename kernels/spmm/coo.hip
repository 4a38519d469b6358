// C = alpha A B + beta C for COO, in two launches. The first finds whether the rows are in order, and
// writes their offsets. The second goes row by row if they are, and else adds atomically.
#include "spmm/rows.hip"

// Sets `alphas` to (alpha, 0) if every pattern's rows are in order, and otherwise to (0, alpha).
// The blocks after the `checkers` write row offsets. Whatever the order, those never fall.
template <class J, class A, class T>
KERNEL(BLOCK) check_order(Sparse<COO, J, J, A> matrices, i64 patterns, i64 checkers, J* offsets,
                          Scalar<T> alpha, T* alphas, i32* counters, i32* ticket) {
    constexpr i32 DISORDER = 1 << 16; // more than the blocks that the ticket counts
    i64 m = matrices.m, nnz = matrices.positions, me = i64(blockIdx.x) * BLOCK + threadIdx.x;
    if (blockIdx.x >= checkers) {
        for (i64 item : Steps{me - checkers * BLOCK, (m + 1) * patterns,
                              (gridDim.x - checkers) * BLOCK}) {
            i64 member = item, row = take_digit(member, m + 1);
            auto a = matrices.member(member);
            J first = 0, stored = J(row + a.base);
            // By quarters, whose loads are in flight together.
            for (J step = J(1ull << ((63 - __clzll(nnz)) & ~1)); step > 0; step /= 4) {
                J passed = 0, left = J(nnz) - first;
#pragma unroll
                for (u32 k = 1; k < 4; k++) {
                    bool is_inside = u64(step) * k <= u64(left);
                    J probe = load_or_zero(is_inside, a.rows + first + (u64(step) * k - 1));
                    passed += is_inside & (probe < stored);
                }
                first += passed * step;
            }
            offsets[item] = first + J(a.base);
        }
        return;
    }
    bool falls = false;
    for (i64 member = 0; member < patterns; member++) {
        auto a = matrices.member(member);
#pragma unroll 4
        for (i64 k : Steps{me + 1, nnz, checkers * BLOCK}) falls |= a.row_at(k - 1) > a.row_at(k);
    }
    i32 report = __syncthreads_or(falls) ? DISORDER + 1 : 1;
    if (threadIdx.x > 0) return;
    i32 all = add_ordered(ticket, report) + report;
    if (all % DISORDER != checkers) return;
    alphas[all >= DISORDER] = alpha.get(), alphas[all < DISORDER] = T(0), *ticket = 0;
    counters[0] = counters[1] = 0;
}

// What `check_order` left for entries that are out of order, and their rows.
template <class J, class T> struct Disorder {
    T* alpha;
    // The chunks of C that blocks have taken to scale, and those that are done.
    i32* counters;
    J* rows;
};

// Adds the entry at position k to its row of C, across the pass's tile.
template <class J, class A, class T, int LANES, int WIDTH, int COUNT, bool PACKED>
DEVICE void add_entry(const Pass<CSR, J, J, A, T, T, LANES, WIDTH, COUNT, 0, PACKED, DEPTH>& pass, T alpha,
                      u32 row, i64 k) {
    Pack<A, WIDTH> lines[COUNT];
    pass.b.load(lines, true, u32(pass.a.columns[k]));
    T sums[COUNT * WIDTH] = {};
    pass.b.add(sums, lines, conjugate_if(pass.all.conjugate_a, T(pass.a.values[k])));
    Dense<T> c = pass.all.c.member(pass.member);
#pragma unroll
    for (int p = 0; p < COUNT; p++) {
        int left = p * LANES * WIDTH;
        T* to = &c(row, pass.column() + left);
        Pack<T, WIDTH> terms;
#pragma unroll
        for (int w = 0; w < WIDTH; w++) {
            terms.at[w] = alpha * conjugate_if(pass.all.conjugate_sum, sums[p * WIDTH + w]);
            if (!PACKED && left + w < pass.b.inside) atomic_add(to + w * c.column_stride, terms.at[w]);
        }
        if (PACKED && left < pass.b.inside) atomic_add(to, terms);
    }
}

template <int LANES, int WIDTH, int COUNT, bool PACKED, bool BATCHED, class J, class A, class T>
DEVICE void add_entries_atomically(const Operands<CSR, J, J, A, T, T>& operands, const Tiers& tiers,
                                   const Disorder<J, T>& disorder, T alpha) {
    auto view = [&](u32 pass) {
        u32 member = BATCHED ? pass / operands.tiles : 0;
        return Pass<CSR, J, J, A, T, T, LANES, WIDTH, COUNT, 0, PACKED, DEPTH>(
            operands, member, pass - member * operands.tiles, 0);
    };
    // The blocks that are running scale C between them, so none waits for one that has not started.
    i32 chunks = tiers.grid.chunks, all = chunks * tiers.grid.passes, *counters = disorder.counters;
    auto next = [&] { return load_relaxed(counters) < all ? atomic_add(counters, 1) : all; };
    for (i32 chunk; (chunk = Block<BLOCK>::once(next)) < all;) {
        auto pass = view(chunk / chunks);
        u32 top = chunk % chunks * tiers.chunk_rows, bottom = smaller(top + tiers.chunk_rows, u32(pass.a.m));
#pragma unroll 1
        for (u32 row = top + threadIdx.x / LANES; row < bottom; row += BLOCK / LANES) pass.store({}, row);
        __syncthreads();
        if (threadIdx.x == 0) add_ordered(counters + 1, 1);
    }
    if (threadIdx.x == 0)
        while (load_acquire(counters + 1) < all) back_off();
    __syncthreads();

#pragma unroll 1
    for (u32 number = 0; number < tiers.grid.passes; number++) {
        auto pass = view(number);
        const J* rows = disorder.rows + pass.member * pass.a.columns_stride;
#pragma unroll 1
        for (i64 k : my_share<LANES>(pass.a.positions)) add_entry(pass, alpha, u32(rows[k] - pass.a.base), k);
    }
}

template <class J, class A, class T, int LANES, int WIDTH, int COUNT, bool PACKED, bool BATCHED>
RESIDENT_KERNEL(BLOCK, (Registers<J, A, T, LANES, WIDTH, COUNT, 0, false>::BLOCKS))
multiply(Operands<CSR, J, J, A, T, T> operands, Tiers tiers, Disorder<J, T> disorder) {
    T alpha = load_cached(disorder.alpha);
    if (Wave::any(alpha == T(0)))
        return multiply_rows<LANES, WIDTH, COUNT, 0, PACKED, BATCHED>(operands, tiers);

    // Held in registers for this rare case, the arguments would push AMD's scalars into scratch memory.
    __shared__ Pack<u64, 2> held[(sizeof(operands) + 15) / 16];
    auto* copy = (Operands<CSR, J, J, A, T, T>*)held;
    if (threadIdx.x == 0) *copy = operands;
    __syncthreads();
    add_entries_atomically<LANES, WIDTH, COUNT, PACKED, BATCHED>(*copy, tiers, disorder, alpha);
}
