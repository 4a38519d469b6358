// C = alpha A B + beta C for CSR and a row-major B, in a fixed order.
//
// A pass is one tile of the columns of one member. LANES lanes share a run of a row of A, and each
// sums WIDTH columns of C in registers. If C is stored BY_COLUMNS, a block's rows are held in shared
// memory and written together.
#include "operands/chunks.hip"

#include "prelude/prefetch.hip"

// The shared memory for rows of a column-major C.
constexpr int HELD_BYTES = 16 << 10;

// Where the helpers of a split row meet. Each part has a tile of sums and a ticket counter.
template <class T> struct Meeting {
    T* sums;
    i32* tickets;
};

template <class I, class J, class A, class C, class T> struct Operands {
    Scalar<T> alpha, beta;
    Sparse<CSR, I, J, A> a;
    DenseBatch<A> b;
    DenseBatch<C> c;
    i64 conjugate_a, conjugate_sum;
    Small b_row_bytes, tiles, parts_each_pass;
};

// One thread's view of a pass.
template <class I, class J, class A, class C, class T, int LANES, int WIDTH, bool BY_COLUMNS>
struct Pass {
    static constexpr int GROUPS = BLOCK / LANES, TILE = LANES * WIDTH;
    static constexpr int FITTING = HELD_BYTES / (TILE * sizeof(T));
    static constexpr int HELD_ROWS = FITTING < BLOCK ? FITTING : BLOCK;
    using Sums = Pack<T, WIDTH>;
    using Lanes = Group<LANES>;
    using Whole = Group<WAVE, true>;
    using Held = T[TILE][HELD_ROWS + 1];

    const Operands<I, J, A, C, T>& all;
    Csr<I, J, A> a;
    Dense<C> c;
    // The tile's first column, and this lane's.
    u32 left, j;
    // This lane's part of row zero of B, as A's columns count.
    const char* b;

    DEVICE Pass(const Operands<I, J, A, C, T>& all, u32 member, u32 tile)
        : all(all), a(all.a.member(member).csr()), c(all.c.member(member)), left(tile * TILE),
          j(left + Lanes::lane() * WIDTH) {
        // Lanes past the edge repeat the first's loads, and store nothing.
        const A* first = all.b.member(member).values + (j < u32(c.n) ? j : left);
        b = precomputed((const char*)first - u64(u32(a.base)) * all.b_row_bytes);
    }

    // The next entries of a run.
    struct Cursor {
        const J* columns;
        const A* values;

        DEVICE void operator+=(int count) { columns += count, values += count; }
    };

    DEVICE Cursor cursor(const Rows<I>& rows, Run run) const {
        I k = rows.begin - I(a.base) + run.from;
        return {precomputed(a.columns + k), precomputed(a.values + k)};
    }

    // Adds the terms of the next `count` entries, from 1 to N. The others are zero times zero.
    template <int N> DEVICE void add(Sums& sums, Cursor at, int count = N) const {
        J column[N] = {};
        A value[N] = {};
        Pack<A, WIDTH> line[N] = {};
#pragma unroll
        for (int d = 0; d < N; d++)
            if (d == 0 || d < count)
                column[d] = load_cached(at.columns + d), value[d] = load_cached(at.values + d);
#pragma unroll
        for (int d = 0; d < N; d++)
            if (d == 0 || d < count)
                line[d] = load_line<WIDTH>((const A*)(b + u64(u32(column[d])) * all.b_row_bytes));
#pragma unroll
        for (int d = 0; d < N; d++) {
            T factor = conjugate_if(all.conjugate_a, T(value[d]));
            if (d == 0) factor = once_loaded(line, factor);
#pragma unroll
            for (int w = 0; w < WIDTH; w++) sums.at[w] = mul_add(T(line[d].at[w]), factor, sums.at[w]);
        }
    }

    static DEVICE void accumulate(Sums& sums, const Sums& more) {
#pragma unroll
        for (int w = 0; w < WIDTH; w++) sums.at[w] += more.at[w];
    }

    // Adds up the slices of a row, and tells the first's group.
    template <int SPAN = 2 * LANES> static DEVICE bool add_slices(Sums& sums, int slice_bits) {
        if constexpr (SPAN <= 32) {
            accumulate(sums, Group<SPAN>::shuffle_xor(sums, SPAN / 2));
            if (slice_bits > 1) return add_slices<2 * SPAN>(sums, slice_bits - 1);
        }
        return threadIdx.x % SPAN < LANES;
    }

    DEVICE void store(Sums sums, u32 i) const {
        if (j >= u32(c.n)) return;
        T alpha = all.alpha.get(), beta = all.beta.get();
#pragma unroll
        for (T& sum : sums.at) sum = conjugate_if(all.conjugate_sum, sum);
        if constexpr (BY_COLUMNS || WIDTH == 1) {
#pragma unroll
            for (int w = 0; w < WIDTH; w++)
                if (j + w < u32(c.n)) update(c(i, j + w), alpha, sums.at[w], beta);
        } else {
            auto* to = (Pack<C, WIDTH>*)(c.values + (u64(i) * u32(c.row_stride) + j));
            Pack<C, WIDTH> pack;
            if (beta == T(0) && alpha != T(0)) {
#pragma unroll
                for (int w = 0; w < WIDTH; w++) pack.at[w] = C(alpha * sums.at[w]);
            } else {
                pack = beta == T(0) ? Pack<C, WIDTH>{} : *to;
#pragma unroll
                for (int w = 0; w < WIDTH; w++) update(pack.at[w], alpha, sums.at[w], beta);
            }
            store_streaming(to, pack);
        }
    }

    static DEVICE Held& held() {
        __shared__ Held sums;
        return sums;
    }

    DEVICE void deliver(const Sums& sums, const Rows<I>& rows, int row) const {
        if constexpr (BY_COLUMNS) {
#pragma unroll
            for (int w = 0; w < WIDTH; w++) held()[Lanes::lane() * WIDTH + w][row] = sums.at[w];
        } else {
            store(sums, rows.top + row);
        }
    }

    // The whole block calls it, once its rows are delivered.
    DEVICE void write_held(const Rows<I>& rows) const {
        if constexpr (BY_COLUMNS) {
            constexpr int WAVES = BLOCK / WAVE;
            __syncthreads();
            T alpha = all.alpha.get(), beta = all.beta.get();
            int width = int(smaller(u32(TILE), u32(c.n) - left)), wave = threadIdx.x / WAVE;
#pragma unroll 1
            for (int row = Wave::lane(); row < rows.count; row += WAVE) {
                if (row == rows.split) continue;
                C* y = c.values + (rows.top + row) + (left + wave) * c.column_stride;
#pragma unroll
                for (int w = 0; w < TILE; w += WAVES, y += WAVES * c.column_stride)
                    if (wave + w < width)
                        update(*y, alpha, conjugate_if(all.conjugate_sum, held()[wave + w][row]), beta);
            }
        }
    }

    // Half of the block asks for the first columns, and half for the first values.
    DEVICE void prefetch_entries(const Rows<I>& rows, int count) const {
        Cursor at = cursor(rows, {});
        bool values = threadIdx.x >= BLOCK / 2;
        u32 byte = threadIdx.x % (BLOCK / 2) * PREFETCH_BYTES;
        if (byte < u32(count) * u32(values ? sizeof(A) : sizeof(J)))
            prefetch((values ? (const char*)at.values : (const char*)at.columns) + byte);
    }

    DEVICE void take_in_turns(const Rows<I>& rows, const int* offsets) const {
        // With fewer lanes, enough rows are in flight to hide the waits for their entries.
        if (LANES >= 16) prefetch_entries(rows, offsets[rows.count]);
        Turns<LANES> turns(rows.count);
        int group = threadIdx.x / LANES;
#pragma unroll 1
        for (int row = group >> turns.slice_bits; row < rows.count; row += GROUPS) {
            Run run = {row, offsets[row], offsets[row + 1]};
            if (turns.slice_bits) run = turns.slice(offsets, row, group);
            Cursor at = cursor(rows, run);
            int count = run.length();
            Sums sums = {};
#pragma unroll 1
            for (; count >= DEPTH; count -= DEPTH, at += DEPTH) add<DEPTH>(sums, at);
            if (count > 0) add<DEPTH - 1>(sums, at, count);
            if (turns.slice_bits && !add_slices(sums, turns.slice_bits)) break;
            deliver(sums, rows, row);
        }
        write_held(rows);
    }

    // `split(sums)` gets this block's part of the split row.
    template <class Split>
    DEVICE void take_in_shares(const Rows<I>& rows, const int* offsets, Split split) const {
        // A share's head is the first row that it ends, which may have begun in earlier ones' tails.
        __shared__ Sums heads[BLOCK], tails[BLOCK];
        int group = threadIdx.x / LANES, head = -1;
        Share<GROUPS> share(offsets, rows.count, group);
        Run& run = share.run;
        Cursor at = cursor(rows, run);
        Sums sums = {};
#pragma unroll 1
        for (; Whole::any(!share.is_over); Whole::rejoin()) {
#pragma unroll 1
            for (; Whole::all(run.length() > DEPTH); run.from += DEPTH, at += DEPTH)
                add<DEPTH>(sums, at);
            int count = smaller(run.length(), DEPTH), row = run.row;
            if (count > 0) add<DEPTH>(sums, at, count);
            run.from += count, at += count;
            if (run.length() == 0 && !share.is_over && share.advance()) {
                if (head < 0)
                    heads[threadIdx.x] = sums, head = row;
                else
                    deliver(sums, rows, row);
                sums = {};
            }
        }
        tails[threadIdx.x] = sums;
        __syncthreads();

        if (head >= 0) {
            int first = share.start(offsets, head) / share.size(offsets, rows.count);
            sums = heads[threadIdx.x];
#pragma unroll 4
            for (int other = first; other < group; other++)
                accumulate(sums, tails[other * LANES + Lanes::lane()]);
            // A split row is the block's first or longer than a share, and so is always a head.
            if (head == rows.split)
                split(sums);
            else
                deliver(sums, rows, head);
        }
        write_held(rows);
    }

    // The last part of a split row to finish adds up all of them. Nobody waits.
    DEVICE void meet(Sums sums, const Rows<I>& rows, const Meeting<T>& meeting, u32 pass,
                     I part) const {
        u32 i = rows.top + rows.split, zero = pass * all.parts_each_pass;
        I from = I(a.begin(i)), to = I(a.end(i));
        int first = from == 0 ? 0 : int((from - 1) / part) + 1, last = int((to - 1) / part);
        Sums* parts = (Sums*)meeting.sums + (zero * LANES + Lanes::lane());
        i32* counter = meeting.tickets + (zero + first);

        parts[rows.part * LANES] = sums;
        Lanes::sync();
        i32 ticket = Lanes::lane() == 0 ? add_ordered(counter, 1) : 0;
        Lanes::sync();
        if (Lanes::shuffle(ticket, 0) != last - first) return;

        sums = {};
#pragma unroll 4
        for (int other = first; other <= last; other++) accumulate(sums, parts[other * LANES]);
        if (Lanes::lane() == 0) *counter = 0;
        store(sums, i);
    }
};

// As many as fit without spilling registers.
template <class I, class T, int WIDTH, bool BATCHED>
constexpr int resident_blocks = sizeof(T) > 4 ? 3 : 5 - (sizeof(I) > 4 || WIDTH > 4) - BATCHED;

template <class I, class J, class A, class C, class T, int LANES, int WIDTH, bool BY_COLUMNS,
          bool BATCHED>
RESIDENT_KERNEL(BLOCK, (resident_blocks<I, T, WIDTH, BATCHED>))
multiply(Operands<I, J, A, C, T> operands, Schedule schedule, Meeting<T> meeting) {
    Task task(schedule);
    u32 member = BATCHED ? task.pass / operands.tiles : 0, tile = task.pass - member * operands.tiles;
    Pass<I, J, A, C, T, LANES, WIDTH, BY_COLUMNS> pass(operands, member, tile);
    auto even = [&](const Rows<I>& rows, const int* offsets) { pass.take_in_turns(rows, offsets); };
    auto uneven = [&](const Rows<I>& rows, const int* offsets) {
        pass.take_in_shares(rows, offsets, [&](Pack<T, WIDTH> sums) {
            pass.meet(sums, rows, meeting, task.pass, I(schedule.part));
        });
    };
    for_rows<LANES>(pass.a, schedule, task, even, uneven);
}
