// C = alpha A B + beta C, row by row and in a fixed order.
//
// A pass is one tile of the columns of one member, and if A has blocks, one strip of HEIGHT of their
// rows. Without blocks HEIGHT is zero. A group of LANES lanes takes a slice of a row of A, and each
// lane sums COUNT packs of WIDTH columns. C is PACKED if its rows are made of such packs.
#pragma once
#include "operands/tiers.hip"
#include "operands/work_list.hip"
#include "spmm/slices.hip"

template <Format FORMAT, class I, class J, class A, class C, class T> struct Operands {
    Scalar<T> alpha, beta;
    Sparse<FORMAT, I, J, A> a;
    BlockShape shape;
    DenseBatch<A> b;
    DenseBatch<C> c;
    // Whether the host holds both scalars, and beta is zero.
    Small overwrites;
    Small conjugate_a, conjugate_sum, blocks_have_packs;
    Small b_row_bytes, c_row_bytes, tiles, strips;
    // Where the parts of long rows meet: each has a tile of sums, and a counter.
    Small parts_each_pass;
    T* parts;
    i32* tickets;
};

// One thread's view of a pass.
template <Format FORMAT, class I, class J, class A, class C, class T, int LANES, int WIDTH, int COUNT,
          int HEIGHT, bool PACKED, int IN_FLIGHT>
struct Pass {
    static constexpr int ROWS = HEIGHT > 0 ? HEIGHT : 1;
    using Mine = Sums<T, ROWS * COUNT * WIDTH>;
    using Whole = Group<WAVE, true>;

    const Operands<FORMAT, I, J, A, C, T>& all;
    Sparse<FORMAT, I, J, A> a;
    // The strip's first row in a block, and the tile's first column.
    u32 member, top, left;
    Lines<A, LANES, WIDTH, COUNT> b;

    DEVICE Pass(const Operands<FORMAT, I, J, A, C, T>& all, u32 member, u32 tile, u32 strip)
        : all(all), a(all.a.member(member)), member(member), top(strip * HEIGHT),
          left(tile * LANES * COUNT * WIDTH) {
        u32 n = u32(all.c.first.n), first = smaller(column(), (n - 1) / WIDTH * WIDTH);
        b = {precomputed((const char*)&all.b.member(member)(HEIGHT > 0 ? 0 : -a.base, first)),
             all.b_row_bytes, int(n - column()), all.b.first.column_stride * sizeof(A)};
    }

    // This lane's first.
    DEVICE u32 column() const { return left + threadIdx.x % LANES * WIDTH; }

    DEVICE Mine sum(u32 row, Slice<LANES, I> slice) const {
        Mine sums = {};
        if constexpr (HEIGHT == 0) {
            add_entries<IN_FLIGHT>(sums.at, a, all.conjugate_a, slice, b);
        } else {
            Strip<HEIGHT> strip = {all.shape, top, u32(all.b.first.m), all.blocks_have_packs != 0};
            strip.add(sums.at, a, row, all.conjugate_a, slice, b);
        }
        return sums;
    }

    DEVICE void store(const Mine& sums, u32 row) const {
        C* c = all.c.member(member).values + (PACKED ? column() : column() * all.c.first.column_stride);
#pragma unroll
        for (int h = 0; h < ROWS; h++) {
            u32 i = HEIGHT > 0 ? row * u32(all.shape.height) + top + h : row;
            if (HEIGHT > 0 && (top + h >= u32(all.shape.height) || i >= u32(all.c.first.m))) break;
            const T* mine = sums.at + h * COUNT * WIDTH;
            C* line = (C*)((char*)c + u64(i) * all.c_row_bytes);
            if (all.overwrites)
                store_row(mine, line, all.alpha.on_host, T(0));
            else
                store_row(mine, line, all.alpha.get(), all.beta.get());
        }
    }

    DEVICE void store_row(const T* sums, C* line, T alpha, T beta) const {
        auto finish = [&](C& y, int s) {
            T product = alpha * conjugate_if(all.conjugate_sum, sums[s]);
            y = C(beta == T(0) ? product : mul_add(beta, T(y), product));
        };
#pragma unroll
        for (int p = 0; p < COUNT; p++) {
            int inside = b.inside - p * LANES * WIDTH;
            if constexpr (PACKED) {
                if (inside <= 0) break;
                using Stored = Pack<C, WIDTH>;
                Stored pack = {};
                // A lone complex number has only the alignment of its parts.
                if (beta != T(0))
                    pack = WIDTH == 1 ? Stored{{line[p * LANES]}} : ((Stored*)line)[p * LANES];
#pragma unroll
                for (int w = 0; w < WIDTH; w++) finish(pack.at[w], p * WIDTH + w);
                if constexpr (WIDTH == 1)
                    line[p * LANES] = pack.at[0];
                else
                    store_streaming((Stored*)line + p * LANES, pack);
            } else {
#pragma unroll
                for (int w = 0; w < WIDTH; w++)
                    if (w < inside)
                        finish(line[(p * LANES * WIDTH + w) * all.c.first.column_stride], p * WIDTH + w);
            }
        }
    }

    // The votes also tell NVIDIA's compiler that the wave stays together.
    DEVICE void take(const Job<LANES, I>& job, u32 pass) const {
        Mine sums = sum(job.row, job.slice);
        bool stores = job.is_taken;
        if (Whole::any(job.team_bits > 0 || job.spans_waves)) stores = join(sums, job, pass);
        if (stores) store(sums, job.row);
    }

    // Adds up a team's slices: within waves by pairs, and then wave after wave. Says who has the total.
    DEVICE bool join(Mine& sums, const Job<LANES, I>& job, u32 pass) const {
        __shared__ Mine partial[BLOCK / WAVE][LANES];
        int team = LANES << job.team_bits, wave = threadIdx.x / WAVE;
#pragma unroll 1
        for (int apart = LANES; apart < WAVE && Whole::any(apart < team); apart *= 2) {
            Mine other = Whole::shuffle_xor(sums, apart);
            if (apart < team) sums += other;
            Whole::rejoin();
        }
        bool is_first = job.is_taken && (threadIdx.x & (team - 1)) < LANES;
        if (Whole::any(job.spans_waves)) {
            __syncthreads(); // the previous row's sums may still be being read
            if (Whole::lane() < LANES) partial[wave][Whole::lane()] = sums;
            __syncthreads();
#pragma unroll 2
            for (int other = 1; is_first && other < team / WAVE; other++)
                sums += partial[wave + other][Whole::lane()];
            if (Whole::any(is_first && job.part.first != job.part.last))
                is_first &= meet(sums, job.part, pass * all.parts_each_pass);
        }
        return is_first;
    }

    // The last part of a row to finish adds up all of them, and says so. Nobody waits. The
    // first wave calls it.
    DEVICE bool meet(Mine& sums, Part part, u32 zero) const {
        Mine* parts = (Mine*)all.parts + (zero * LANES + threadIdx.x % LANES);
        i32 *counter = all.tickets + (zero + part.first), others = part.last - part.first;
        if (threadIdx.x < LANES) parts[part.mine * LANES] = sums;
        Whole::sync();
        bool is_last = threadIdx.x == 0 && add_release(counter, 1) == others && load_acquire(counter) > 0;
        Whole::sync();
        if (!Whole::any(is_last)) return false;

        sums = {};
#pragma unroll 4
        for (u32 other = part.first; other <= part.last; other++) sums += parts[other * LANES];
        if (is_last) store_relaxed(counter, 0);
        return true;
    }
};

// How a thread's registers are spent: on rows of B in flight, or on more BLOCKS for a processor. The
// inner loops must not spill.
template <class I, class A, class T, int LANES, int WIDTH, int COUNT, int HEIGHT, bool LISTED>
struct Registers {
    static constexpr int BYTES = sizeof(A) * WIDTH * COUNT;
    static constexpr bool IS_SINGLE = sizeof(T) == 4 && sizeof(A) == 4;
    static constexpr int IN_FLIGHT = BYTES > 32 ? DEPTH / 2 : DEPTH;
    static constexpr int BLOCKS = HEIGHT > 0   ? 3 - (sizeof(T) > 4)
                                  : BYTES > 32 ? 3
                                  : BYTES > 16 ? 3 + IS_SINGLE
                                  : LANES < 4  ? 4 - (LISTED && sizeof(T) > 4)
                                               : 4 + (sizeof(T) == 4 && WIDTH <= 4);
};

template <int LANES, int WIDTH, int COUNT, int HEIGHT, bool PACKED, bool BATCHED, Format FORMAT,
          class I, class J, class A, class C, class T, class Dealer>
DEVICE void multiply_rows(const Operands<FORMAT, I, J, A, C, T>& operands, const Dealer& dealer) {
    constexpr int IN_FLIGHT = Registers<I, A, T, LANES, WIDTH, COUNT, HEIGHT, false>::IN_FLIGHT;
    Task task(dealer.grid);
    u32 rest = HEIGHT > 0 ? task.pass / operands.strips : task.pass;
    u32 strip = task.pass - rest * operands.strips;
    u32 member = BATCHED ? rest / operands.tiles : 0, tile = rest - member * operands.tiles;
    Pass<FORMAT, I, J, A, C, T, LANES, WIDTH, COUNT, HEIGHT, PACKED, IN_FLIGHT> pass(operands, member, tile,
                                                                                     strip);
    deal<LANES>(dealer, pass.a, task, operands.alpha.get() == T(0),
                [&](const Job<LANES, I>& job) { pass.take(job, task.pass); });
}

template <Format FORMAT, class I, class J, class A, class C, class T, int LANES, int WIDTH, int COUNT,
          int HEIGHT, bool PACKED, bool BATCHED>
RESIDENT_KERNEL(BLOCK, (Registers<I, A, T, LANES, WIDTH, COUNT, HEIGHT, false>::BLOCKS))
by_tiers(Operands<FORMAT, I, J, A, C, T> operands, Tiers tiers) {
    multiply_rows<LANES, WIDTH, COUNT, HEIGHT, PACKED, BATCHED>(operands, tiers);
}

template <class I, class J, class A, class C, class T, int LANES, int WIDTH, int COUNT, bool PACKED,
          bool BATCHED>
RESIDENT_KERNEL(BLOCK, (Registers<I, A, T, LANES, WIDTH, COUNT, 0, true>::BLOCKS))
by_list(Operands<CSR, I, J, A, C, T> operands, WorkList list) {
    multiply_rows<LANES, WIDTH, COUNT, 0, PACKED, BATCHED>(operands, list);
}
