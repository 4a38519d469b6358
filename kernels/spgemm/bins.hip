// Sorts the rows of C into bins by size, so that each gets a team and a table to match.
#include "spgemm/products.hip"

// A row's size bounds both its values and its entries of A. Until C has offsets (c.nnz is 0), the
// row's products stand in for its length.
template <class I, class J>
KERNEL(BLOCK) classify(Terms<I, J> terms, Csr<I, J> c, i64 area, Limits limits, u8* bins,
                       i64* tallies) {
    __shared__ i32 tally[BINS];
    if (threadIdx.x < BINS) tally[threadIdx.x] = 0;
    __syncthreads();
    for (i64 row : my_share(c.m)) {
        const Range in_a = entries(terms.a, row);
        i64 size = entries(c, row).len() * area;
        if (c.nnz == 0 && in_a.len() <= limits.at[BINS - 2]) {
            size = entries(terms.d, row).len();
            for (i64 k = in_a.begin; k < in_a.end; k++)
                size += terms.b.end(terms.a.column(k)) - terms.b.begin(terms.a.column(k));
        }
        int bin = 0;
#pragma unroll
        for (int k = 0; k < BINS - 1; k++) bin += larger(size, in_a.len()) > limits.at[k];
        bins[row] = u8(bin);
        atomic_add(&tally[bin], 1);
    }
    __syncthreads();
    if (threadIdx.x < BINS) atomic_add(&tallies[threadIdx.x], i64(tally[threadIdx.x]));
}

// Lists the rows bin by bin. Their order within a bin varies, and has no effect on the result.
template <class J>
KERNEL(BLOCK) place(i64 m, const u8* bins, const i64* tallies, i64* cursors, J* rows) {
    __shared__ i32 tally[BINS];
    __shared__ i64 start[BINS];
    const int thread = threadIdx.x;
    for (i64 first = i64(blockIdx.x) * BLOCK; first < m; first += i64(gridDim.x) * BLOCK) {
        const i64 row = first + thread;
        if (thread < BINS) tally[thread] = 0;
        __syncthreads();
        int rank = row < m ? atomic_add(&tally[bins[row]], 1) : 0;
        __syncthreads();
        if (thread < BINS)
            start[thread] =
                rows_before(tallies, thread) + atomic_add(&cursors[thread], i64(tally[thread]));
        __syncthreads();
        if (row < m) rows[start[bins[row]] + rank] = J(row);
    }
}

// Adds to `total` the length of the row of B that each entry of A meets.
template <class I, class J>
KERNEL(BLOCK) count_products(i64 nnz, Csr<I, J> a, Csr<I, J> b, i64* total) {
    i64 mine = 0, all;
    for (i64 k : my_share(nnz)) mine += entries(b, a.column(k)).len();
    Team<BLOCK>::offset(mine, all);
    if (threadIdx.x == 0) atomic_add(total, all);
}
