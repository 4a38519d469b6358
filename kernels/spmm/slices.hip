// A group of lanes multiplies a slice of a row of A by a tile of the columns of B.
#pragma once
#include "operands/tiers.hip"

// The rows of B whose loads are in flight together.
constexpr int DEPTH = 4;

template <class T, int N> struct Sums {
    T at[N];

    DEVICE void operator+=(const Sums& more) {
#pragma unroll
        for (int s = 0; s < N; s++) at[s] += more.at[s];
    }
};

// A lane's part of every row of B: COUNT packs of WIDTH columns.
template <class A, int WIDTH, int COUNT> struct Lines {
    using Line = Pack<A, WIDTH>;
    const char* row_zero[COUNT];
    u32 row_bytes;

    // Zeros unless the row is wanted.
    DEVICE void load(Line* to, bool wanted, u32 row) const {
#pragma unroll
        for (int p = 0; p < COUNT; p++)
            to[p] = load_or_zeros(wanted, (const Line*)(row_zero[p] + u64(row) * row_bytes));
    }

    template <class T> static DEVICE void add(T* sums, const Line* lines, T factor) {
#pragma unroll
        for (int s = 0; s < COUNT * WIDTH; s++)
            sums[s] = mul_add(T(lines[s / WIDTH].at[s % WIDTH]), factor, sums[s]);
    }
};

template <class T> DEVICE T load_or_zero(bool wanted, const T* from) {
    return load_or_zeros(wanted, (const Pack<T, 1>*)from).at[0];
}

// Adds a slice's entries in order. SHARERS lanes load a batch of them together, one batch ahead, and
// hand them round. Terms past the end are zero times zero. The whole wave calls it.
template <int LANES, class I, class J, class A, class T, int WIDTH, int COUNT>
DEVICE void add_entries(T* sums, const Sparse<CSR, I, J, A>& a, bool conjugate, Slice<LANES, I> slice,
                        const Lines<A, WIDTH, COUNT>& b) {
    constexpr int SHARERS = LANES < DEPTH ? 1 : LANES < 2 * DEPTH ? LANES : 2 * DEPTH;
    constexpr int EACH = DEPTH > SHARERS ? DEPTH / SHARERS : 1, BATCH = EACH * SHARERS;
    using Sharers = Group<SHARERS, true>;
    using Whole = Group<WAVE, true>;
    struct Batch {
        u32 columns[EACH];
        A values[EACH];
    };
    auto load = [&] {
        Batch batch;
#pragma unroll
        for (int e = 0; e < EACH; e++) {
            int place = e * SHARERS + Sharers::lane();
            I k = I(u64(slice.first) + (place << slice.bits));
            batch.columns[e] = u32(load_or_zero(place < slice.count, a.columns + k));
            batch.values[e] = load_or_zero(place < slice.count, a.values + k);
        }
        return batch;
    };
    Batch next = load();
#pragma unroll 1
    for (; Whole::any(slice.count > 0); Whole::rejoin()) {
        Batch batch = next;
        int count = slice.count;
        slice.count -= BATCH, slice.first = I(u64(slice.first) + (BATCH << slice.bits));
        next = load();
        T factors[EACH];
#pragma unroll
        for (int e = 0; e < EACH; e++) factors[e] = conjugate_if(conjugate, T(batch.values[e]));
#pragma unroll
        for (int done = 0; done < BATCH; done += DEPTH) {
            if (done > 0 && !Whole::any(done < count)) break;
            Pack<A, WIDTH> lines[DEPTH * COUNT];
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                b.load(lines + d * COUNT, done + d < count,
                       Sharers::shuffle(batch.columns[d / SHARERS], done + d % SHARERS));
#pragma unroll
            for (int d = 0; d < DEPTH; d++) {
                T factor = Sharers::shuffle(factors[d / SHARERS], done + d % SHARERS);
                b.add(sums, lines + d * COUNT, d == 0 ? once_loaded(lines, factor) : factor);
            }
        }
    }
}

// HEIGHT rows of every block, from `top` on, which share the loads of B. Blocks may overhang B's `rows`.
template <int HEIGHT> struct Strip {
    const BlockShape& shape;
    u32 top, rows;
    // Whether DEPTH neighbouring values of a row are a pack.
    bool has_packs;

    // Adds a slice's blocks in order.
    template <Format FORMAT, int LANES, class I, class J, class A, class T, int WIDTH, int COUNT>
    DEVICE void add(T* sums, const Sparse<FORMAT, I, J, A>& a, u32 row, bool conjugate,
                    Slice<LANES, I> slice, const Lines<A, WIDTH, COUNT>& b) const {
        i64 first = FORMAT == CSR ? 0 : i64(row) * a.slots;
        i64 k = FORMAT == ELL ? row + (slice.first - first) * a.m : slice.first;
        i64 step = (FORMAT == ELL ? a.m : 1) << slice.bits;
        J next = load_or_zero(slice.count > 0, a.columns + k);
#pragma unroll 1
        for (; slice.count > 0; k += step) {
            i64 column = next - a.base;
            next = load_or_zero(--slice.count > 0, a.columns + (k + step));
            if (FORMAT != CSR && u64(column) >= u64(a.n)) continue;
            u32 left = u32(column) * u32(shape.width);
            int width = smaller(int(shape.width), int(rows - left));
            const A* block = block_at(a, shape, first, k);
#pragma unroll 1
            for (int j = 0; j < width; j += DEPTH) {
                Pack<A, WIDTH> lines[DEPTH * COUNT];
                Pack<A, DEPTH> values[HEIGHT];
#pragma unroll
                for (int d = 0; d < DEPTH; d++) b.load(lines + d * COUNT, j + d < width, left + j + d);
                load_values(values, block + j * shape.column_stride, width - j);
#pragma unroll
                for (int s = 0; s < DEPTH * HEIGHT; s++) {
                    T factor = conjugate_if(conjugate, T(values[s % HEIGHT].at[s / HEIGHT]));
                    b.add(sums + s % HEIGHT * COUNT * WIDTH, lines + s / HEIGHT * COUNT,
                          s == 0 ? once_loaded(lines, factor) : factor);
                }
            }
        }
    }

private:
    // Rows past the block's last repeat that one.
    template <class A> DEVICE void load_values(Pack<A, DEPTH> (&values)[HEIGHT], const A* corner,
                                               int count) const {
        auto line = [&](int h) {
            return corner + smaller(top + h, u32(shape.height) - 1) * shape.row_stride;
        };
        if (has_packs) {
#pragma unroll
            for (int h = 0; h < HEIGHT; h++) values[h] = load_cached((const Pack<A, DEPTH>*)line(h));
            return;
        }
#pragma unroll
        for (int s = 0; s < HEIGHT * DEPTH; s++)
            values[s / DEPTH].at[s % DEPTH] =
                load_or_zero(s % DEPTH < count, line(s / DEPTH) + s % DEPTH * shape.column_stride);
    }
};
