// y += alpha A^T x for CSR, by even shares of the merge path.
//
// Atomic additions to global memory set the pace, most of all those to one address. So a block has
// SLOTS sums in shared memory. Each goes to the first column that asks for it, which is likely to be
// a popular one or one near the block's rows, and is added to y once at the end.
#include "spmv/path.hip"
#include "prelude/reread.hip"

// Many, so that they meet the same columns.
constexpr int THREADS = 512;

// Columns must fit in 31 bits.
template <class T, int SLOTS> struct Sums {
    static constexpr i32 VACANT = -1;
    i32 owners[SLOTS];
    T sums[SLOTS];

    DEVICE void add(T* y, i32 column, T term) {
        const u32 slot = u32(column) % SLOTS;
        i32 owner = load_shared(owners + slot);
        if (owner == VACANT) owner = atomic_cas(owners + slot, VACANT, column);
        if (owner == VACANT || owner == column)
            atomic_add(sums + slot, term);
        else
            atomic_add(y + column, term);
    }
};

// Calls add(column, term) for each entry of a wave's share.
template <int DEPTH, class I, class J, class A, class X, class T, class Add>
DEVICE void each_term(const Csr<I, J, A>& a, const Operands<X, T>& v, Point<I> from, Point<I> to, Add add) {
    constexpr int TILE = DEPTH * WAVE;
    // The marks tell where rows start in the tile, and the terms hold those rows' factors in order.
    __shared__ Stage<T, DEPTH> stages[THREADS / WAVE];
    Stage<T, DEPTH>& stage = stages[threadIdx.x / WAVE];
    const Path<I> path(a);
    const int lane = Whole::lane();
    I row = from.row;
#pragma unroll 1
    for (I tile = from.entry & -8;; tile += TILE) {
        const Extent extent = Extent::of(from, to, tile, TILE);
        const J* columns = precomputed(a.columns + tile + lane);
        const A* values = precomputed(a.values + tile + lane);
        J column[DEPTH];
        A value[DEPTH];
#pragma unroll
        for (int u = 0; u < DEPTH; u++) {
            const bool has = extent.has(u * WAVE + lane);
            column[u] = has ? load_streaming(columns + u * WAVE) : -1;
            value[u] = has ? load_streaming(values + u * WAVE) : A(0);
        }
        Whole::sync();
        stage.marks[lane] = {};
        Whole::sync();
#pragma unroll 1
        for (int count = 0, done = WAVE; done == WAVE; row += done) {
            const bool exists = lane <= to.row - row && lane < path.m - row;
            const I begin = exists ? larger<I>(path.offset(row + lane) - tile, extent.from) : TILE;
            const I end = exists ? path.offset(row + lane + 1) - tile : TILE + 1;
            const T x = exists ? T(load_cached(v.x + row + lane)) : T(0);
            const bool present = begin < smaller<I>(end, extent.to);
            const u64 votes = Whole::ballot(present);
            if (present) stage.mark(int(begin)), stage.terms[count + Whole::rank(votes)] = v.alpha.get() * x;
            count += __popcll(votes), done = __popcll(Whole::ballot(end <= TILE));
        }
        Whole::sync();
        int earlier = 0;
#pragma unroll
        for (int u = 0; u < DEPTH; u++) {
            const bool starts = stage.is_marked(u * WAVE + lane);
            const u64 votes = Whole::ballot(starts);
            if (column[u] >= 0) add(i32(column[u]), v.entry(value[u]) * stage.terms[earlier + Whole::rank(votes) - !starts]);
            earlier += __popcll(votes);
        }
        Whole::rejoin();
        if (to.entry - tile <= TILE) break;
    }
}

template <class I, class J, class A, class X, class T, int DEPTH, int SLOTS, int RESIDENT>
RESIDENT_KERNEL(THREADS, RESIDENT) multiply(Csr<I, J, A> a, Operands<X, T> v, Shares<I> shares) {
    __shared__ Sums<T, SLOTS> kept;
    if (v.alpha.get() == T(0)) return;
    for (int slot = threadIdx.x; slot < SLOTS; slot += THREADS) kept.owners[slot] = kept.VACANT, kept.sums[slot] = T(0);
    __syncthreads();
    T* y = precomputed(v.y - a.base);
    Point<I> from, to;
    if (Path<I>(a).template my_share<THREADS>(shares, from, to))
        each_term<DEPTH>(a, v, from, to, [&](i32 column, T term) { kept.add(y, column, term); });
    __syncthreads();
    for (int slot = threadIdx.x; slot < SLOTS; slot += THREADS)
        if (kept.owners[slot] != kept.VACANT) atomic_add(y + kept.owners[slot], kept.sums[slot]);
}
