// y = alpha op(A) x + beta y for sliced ELL. Neighbouring threads take neighbouring rows, and so slots.
//
// A slice of more than `limit` slots is left to helpers: blocks that each take what such slices hold
// of one piece of the arrays.
#include "primitives/teams.hip"
#include "sell/sell.hip"
#include "spmv/operands.hip"

// The helpers fill the first `blocks` of the grid. Each has a ticket, and two sums for each row of a slice.
template <class T> struct Helpers {
    i64 blocks, piece, limit;
    T* sums;
    i32* tickets;
};

template <class I, class J, class A, class X, class T, bool LARGE> struct Product {
    static constexpr int DEPTH = IN_FLIGHT;
    const SlicedEll<I, J, A>& a;
    const Operands<X, T>& v;

    DEVICE I offset(i64 slice) const { return load_cached(a.offsets + slice) - I(a.base); }

    // The sum over slots k, k + stride, ... below `end`. Columns come a step early, so that the
    // values of padding need not be read.
    DEVICE T walk(i64 k, i64 end, u32 stride) const {
        const J* columns = a.columns + k;
        const A* values = a.values + k;
        J next[DEPTH];
        auto exists = [&](int u) { return u64(u) * stride < u64(larger<i64>(end - k, 0)); };
        auto fetch = [&] {
#pragma unroll
            for (int u = 0; u < DEPTH; u++) next[u] = exists(u) ? load_matrix<LARGE>(columns + u64(u) * stride) : -1;
        };
        T sum = 0;
        fetch();
#pragma unroll 1
        while (k < end) {
            A value[DEPTH];
            X operand[DEPTH];
#pragma unroll
            for (int u = 0; u < DEPTH; u++) {
                const Unsigned<J> column = Unsigned<J>(next[u]) - Unsigned<J>(a.base);
                const bool present = column < Unsigned<J>(a.n);
                value[u] = present ? load_matrix<LARGE>(values + u64(u) * stride) : A(0);
                operand[u] = present ? load_cached(v.x + column) : X(0);
            }
            const i64 step = i64(DEPTH) * stride;
            k += step, columns += step, values += step;
            fetch();
#pragma unroll
            for (int u = 0; u < DEPTH; u++) sum = mul_add(v.entry(value[u]), T(operand[u]), sum);
        }
        return sum;
    }

    // Each of the first `rows` threads gets the total of `parts` threads that are `rows` apart.
    static DEVICE T fold(T sum, u32 rows, u32 parts) {
        __shared__ T partial[BLOCK];
        if (parts == 1) return sum;
        __syncthreads();
        partial[threadIdx.x] = sum;
        __syncthreads();
        for (u32 part = 1; part < parts && threadIdx.x < rows; part++) sum += partial[part * rows + threadIdx.x];
        return sum;
    }

    DEVICE void narrow_rows(i64 block, u32 parts, i64 limit) const {
        const int bits = lowest_bit(BLOCK / parts);
        const u32 rows = 1 << bits, part = threadIdx.x >> bits;
        const Unsigned<J> row = block * rows + (threadIdx.x & (rows - 1)), slice = row / Unsigned<J>(a.height);
        const I begin = row < Unsigned<J>(a.m) ? offset(slice) : 0, end = row < Unsigned<J>(a.m) ? offset(slice + 1) : 0;
        const bool is_mine = row < Unsigned<J>(a.m) && end - begin <= limit;
        const i64 first = begin + i64(part) * a.height + (row - slice * Unsigned<J>(a.height));
        const T sum = fold(walk(first, is_mine ? end : 0, parts * u32(a.height)), rows, parts);
        if (is_mine && part == 0) v.store(row, sum);
    }

    // Every wave looks for the wide slices itself, and finds the same.
    DEVICE void help(const Helpers<T>& helpers) const {
        const i64 from = blockIdx.x * helpers.piece, slices = ceil_div(a.m, a.height);
        auto holding = [&](i64 k, i64 first) {
            return partition_point_by<WAVE>(first, slices, [&](i64 slice) { return offset(slice + 1) <= k; });
        };
        for (i64 first = holding(from, 0); first < slices;) {
            const i64 slice = smaller(first + Whole::lane(), slices);
            const I begin = offset(slice), end = offset(smaller(slice + 1, slices));
            const bool is_wide = begin < from + helpers.piece && end - begin > helpers.limit;
            for (u64 votes = Whole::ballot(is_wide); votes; votes &= votes - 1) {
                const int owner = lowest_bit(votes);
                wide_slice(helpers, first + owner, Whole::shuffle(begin, owner), Whole::shuffle(end, owner));
            }
            const I reached = Whole::shuffle(end, WAVE - 1);
            if (reached >= from + helpers.piece) break;
            first = reached == Whole::shuffle(begin, 0) ? holding(reached, first) : first + WAVE;
        }
    }

    DEVICE void wide_slice(const Helpers<T>& helpers, i64 slice, Unsigned<I> begin, Unsigned<I> end) const {
        const u32 rows = u32(a.height), parts = BLOCK / rows, part = threadIdx.x / rows, i = threadIdx.x % rows;
        const Unsigned<I> piece = helpers.piece;
        const u32 first = begin / piece, last = (end - 1) / piece;
        // Where a helper's part starts: at a slot of the slice's first row.
        auto start = [&](u32 helper) {
            if (helper <= first || helper > last) return i64(helper <= first ? begin : end);
            return smaller<i64>(begin + i64((helper * piece - begin + rows - 1) / rows) * rows, end);
        };
        const i64 from = start(blockIdx.x), to = start(blockIdx.x + 1);
        T sum = fold(walk(from + threadIdx.x, part < parts ? to : 0, parts * rows), rows, parts);
        if (first < last) {
            auto slot = [&](u32 other) { return helpers.sums + (2 * other + (other == first)) * rows + i; };
            if (part == 0) *slot(blockIdx.x) = sum;
            i32* counter = helpers.tickets + first;
            if (u32(Block<BLOCK>::once([&] { return add_ordered(counter, 1); })) != last - first) return;
            sum = 0;
            for (u32 other = first + part; other <= last && part < parts; other += parts) sum += *slot(other);
            sum = fold(sum, rows, parts);
            if (threadIdx.x == 0) store_relaxed(counter, 0);
        }
        if (part == 0 && slice * rows + i < a.m) v.store(slice * rows + i, sum);
    }
};

// Each row's slots are dealt among `parts` threads, a power of two.
template <class I, class J, class A, class X, class T, bool LARGE>
RESIDENT_KERNEL(BLOCK, sizeof(T) + sizeof(J) > 12 ? 3 : 5) gather(SlicedEll<I, J, A> a, Operands<X, T> v, i64 parts, Helpers<T> helpers, i64 earlier) {
    const Product<I, J, A, X, T, LARGE> product{a, v};
    if (blockIdx.x < helpers.blocks)
        product.help(helpers);
    else
        product.narrow_rows(earlier + blockIdx.x - helpers.blocks, u32(parts), helpers.limit);
}

// y += alpha A^T x, with `parts` threads to a row.
template <class I, class J, class A, class X, class T> KERNEL(BLOCK) scatter(SlicedEll<I, J, A> a, Operands<X, T> v, i64 parts) {
    const T alpha = v.alpha.get();
    if (alpha == T(0)) return;
    for (i64 item : my_share(a.m * parts)) {
        const i64 row = item % a.m, slice = row / a.height, first = a.offsets[slice] - a.base + row % a.height;
        const T factor = alpha * T(v.x[row]);
        for (i64 k : Steps{first + item / a.m * a.height, a.offsets[slice + 1] - a.base, parts * a.height}) {
            const i64 column = a.columns[k] - a.base;
            if (u64(column) < u64(a.n)) atomic_add(v.y + column, v.entry(a.values[k]) * factor);
        }
    }
}
