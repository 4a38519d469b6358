// y = alpha A x + beta y for small blocks, by even shares of the merge path.
//
// A wave reads WAVE blocks as one run of memory, and then each lane multiplies one of them.
#include "spmv/path.hip"

// The sums of a block row.
template <class T, int N> struct Column {
    T at[N];

    Column() = default;
    DEVICE Column(int zero) {
#pragma unroll
        for (T& sum : at) sum = T(zero);
    }
    DEVICE Column& operator+=(const Column& other) {
#pragma unroll
        for (int i = 0; i < N; i++) at[i] += other.at[i];
        return *this;
    }
    DEVICE Column operator+(Column other) const { return other += *this; }
};

template <class I, class J, class A, class X, class T, int HEIGHT, int WIDTH, bool BY_ROWS, bool LARGE, int THREADS>
struct Terms {
    static constexpr int ALIGNMENT = 1, AREA = HEIGHT * WIDTH;
    // An odd distance between blocks spreads the lanes over the banks of shared memory.
    static constexpr u32 PITCH = AREA | 1;
    const Csr<I, J, A>& a;
    const Operands<X, T>& v;
    J column = 0;
    A value[AREA] = {};
    X operand[WIDTH] = {};

    DEVICE void request(I tile, Extent extent) {
        column = Whole::lane() < extent.to ? load_matrix<LARGE>(a.columns + tile + Whole::lane()) : 0;
    }

    DEVICE void load(I tile, Extent extent) {
        const u32 lane = Whole::lane(), count = extent.to;
        const A* values = precomputed(a.values + i64(tile) * AREA + lane);
#pragma unroll
        for (u32 u = 0; u < AREA; u++) value[u] = u * WAVE + lane < count * AREA ? load_matrix<LARGE>(values + u * WAVE) : A(0);
        const X* x = precomputed(v.x + i64(column - a.base) * WIDTH);
#pragma unroll
        for (int j = 0; j < WIDTH; j++) operand[j] = lane < count ? load_cached(x + j) : X(0);
    }

    DEVICE void multiply(Column<T, HEIGHT> (&terms)[1]) const {
        __shared__ A stages[THREADS / WAVE][PITCH * WAVE];
        A* stage = stages[threadIdx.x / WAVE];
        const u32 lane = Whole::lane();
        Whole::sync();
#pragma unroll
        for (u32 u = 0; u < AREA; u++) stage[u * WAVE + lane + (PITCH - AREA) * ((u * WAVE + lane) / AREA)] = value[u];
        Whole::sync();
        terms[0] = 0;
#pragma unroll
        for (int u = 0; u < AREA; u++) {
            T& sum = terms[0].at[BY_ROWS ? u / WIDTH : u % HEIGHT];
            sum = mul_add(v.entry(stage[lane * PITCH + u]), T(operand[BY_ROWS ? u % WIDTH : u / HEIGHT]), sum);
        }
    }

    DEVICE void store(I row, const Column<T, HEIGHT>& sums) const {
#pragma unroll
        for (int i = 0; i < HEIGHT; i++) v.store(i64(row) * HEIGHT + i, sums.at[i]);
    }
};

// Shared memory leaves room for four blocks of threads.
constexpr int RESIDENT_BLOCKS = 4;

template <class I, class J, class A, class X, class T, int HEIGHT, int WIDTH, bool BY_ROWS, bool LARGE, int THREADS>
RESIDENT_KERNEL(THREADS, RESIDENT_BLOCKS)
multiply(Csr<I, J, A> a, Operands<X, T> v, Shares<I> shares, Pieces<Column<T, HEIGHT>> pieces) {
    sum_rows<THREADS, 1>(Path<I>(a), shares, pieces, Terms<I, J, A, X, T, HEIGHT, WIDTH, BY_ROWS, LARGE, THREADS>{a, v});
}
