// Products whose B is too large for the cache, and whose A may have no locality.
//
// If neighbouring entries of A lie all over B, the cache holds few of the rows that are wanted. It
// holds more of them in passes of one cache line each. But those cost time where A has locality.
#include "spmm/rows.hip"

// The lanes whose packs make a cache line.
constexpr int LINE_LANES = 8;

// One block sets `is_scattered` if, in a few runs of entries, most columns have no other near them.
template <class J> KERNEL(BLOCK) sample_columns(J* columns, i64 nnz, i64 n, i32* is_scattered) {
    constexpr u32 RUNS = 8, RANGES = 8192;
    // For each range of columns, any one of the samples that fall in it. Each run has ranges of its own.
    __shared__ u32 owners[RANGES];
    u32 ranges[RUNS], size = u32(ceil_div(n, RANGES));
#pragma unroll
    for (u32 run = 0; run < RUNS; run++) {
        i64 k = smaller(nnz / (2 * RUNS) * (2 * run + 1) + threadIdx.x, nnz - 1);
        ranges[run] = (u32(columns[k]) / size + run * 613) % RANGES;
    }
#pragma unroll
    for (u32 run = 0; run < RUNS; run++) owners[ranges[run]] = run * BLOCK + threadIdx.x;
    __syncthreads();
    u32 owned = 0;
#pragma unroll
    for (u32 run = 0; run < RUNS; run++) owned += owners[ranges[run]] == run * BLOCK + threadIdx.x;
    owned = Block<BLOCK>::sum(owned);
    if (threadIdx.x == 0) *is_scattered = owned > RUNS * BLOCK / 2;
}

// Takes B by lines or whole, as the sample says. The grid suffices for either.
template <class I, class J, class A, class C, class T, int LANES, int WIDTH, int COUNT>
RESIDENT_KERNEL(BLOCK, (Registers<I, A, T, LANES, WIDTH, COUNT, 0, false>::BLOCKS))
multiply(Operands<CSR, I, J, A, C, T> whole, Tiers whole_tiers, Tiers line_tiers, Small line_parts,
         i32* is_scattered) {
    if (Wave::any(load_cached(is_scattered))) {
        auto by_lines = whole;
        by_lines.tiles = line_tiers.grid.passes, by_lines.parts_each_pass = line_parts;
        if (line_tiers.grid.has_block())
            multiply_rows<LINE_LANES, WIDTH, 1, 0, true, false>(by_lines, line_tiers);
    } else if (whole_tiers.grid.has_block()) {
        multiply_rows<LANES, WIDTH, COUNT, 0, true, false>(whole, whole_tiers);
    }
}
