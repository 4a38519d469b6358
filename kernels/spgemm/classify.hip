// Puts each row in a bin by its number of products.
#include "spgemm/bins.hip"

#include "prelude/conditional.hip"

// The products of each lane's row, or at least 2^20. The team reads the rows' entries together, and
// adds the exact number to `total`.
template <class I, class J>
DEVICE int products_of(const Terms<I, J>& terms, Span<I> rest, i64& total) {
    constexpr int WINDOW = ITEMS * TEAM, MANY = 1 << 20;
    __shared__ int all_sums[BLOCK / TEAM][WINDOW + 1];
    int* const sums = all_sums[Team<TEAM>::index()];
    const int lane = Lanes::lane();
    const I end = Lanes::reduce(rest.len > 0 ? I(rest.begin + rest.len) : I(0), Greatest{});
    int products = 0;
    for (u32 rows; (rows = u32(Lanes::ballot(rest.len > 0))) != 0; Lanes::rejoin()) {
        const I first = Lanes::shuffle(rest.begin, __ffs(rows) - 1);
        const int left = int(smaller<I>(end - first, WINDOW));
        J columns[ITEMS] = {};
        I begins[ITEMS] = {}, ends[ITEMS] = {};
#pragma unroll
        for (int k = 0; k < ITEMS; k++)
            load_if(k * TEAM + lane < left, terms.a.columns + first + k * TEAM + lane, columns[k]);
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            const I* offsets = terms.b.offsets + (columns[k] - J(terms.a.base));
            load_if(k * TEAM + lane < left, offsets, begins[k]);
            load_if(k * TEAM + lane < left, offsets + 1, ends[k]);
        }
        int before = sums[0] = 0;
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            if (k * TEAM >= left) break;
            total += ends[k] - begins[k];
            const int through = before + Lanes::scan(int(smaller<I>(ends[k] - begins[k], MANY)));
            sums[k * TEAM + lane + 1] = through;
            before = Lanes::shuffle(through, TEAM - 1);
        }
        Lanes::sync();
        if (rest.len > 0 && Unsigned<I>(rest.begin - first) < left) {
            const int from = int(rest.begin - first), len = int(smaller<I>(rest.len, left - from));
            products = smaller(products + sums[from + len] - sums[from], MANY);
            rest = {I(rest.begin + len), I(rest.len - len)};
        }
        Lanes::sync();
    }
    return products;
}

// A team takes `batch` rows at a time. While c.nnz is 0, rows are being counted into c.offsets.
template <class I, class J>
KERNEL(BLOCK) classify(Terms<I, J> terms, Csr<I, J> c, Bins<J> plan, i64 batch, i64 last_sorted,
                       i64 lists, i64 hub_len) {
    __shared__ bool has_rows[BINS];
    if (threadIdx.x < BINS) has_rows[threadIdx.x] = false;
    __syncthreads();
    Census& census = plan.counters->census;
    i64 total = 0;
    int short_rows = 0, mergeable_rows = 0;
    for (i64 group : my_share<TEAM>(ceil_div(plan.m, batch))) {
        const i64 row = group * batch + Lanes::lane();
        const bool has_row = Lanes::lane() < batch && row < plan.m;
        const Span<I> none = {0, 0}, in_a = has_row ? span_of(terms.a, row) : none;
        const I in_d = has_row ? span_of(terms.d, row).len : 0;
        const I in_c = has_row ? span_of(c, row).len : 0;
        const bool is_long = in_a.len > MOST_FOR_TEAM;
        const i64 products = products_of(terms, is_long ? none : in_a, total) + i64(in_d);
        if (!has_row) continue;

        const i64 work = larger<i64>(larger<i64>(products, in_a.len), 1);
        int bin = 65 - __clzll((work - 1) / ITEMS);
        const bool suits_bitmap = bin == LAST_SORTED && c.n <= FEW_COLUMNS && in_a.len <= FEW_FOR_BITMAP;
        if (bin > last_sorted || is_long || suits_bitmap) bin = products > HEAVY_PRODUCTS ? UNCOUNTED_HEAVY : UNCOUNTED;
        if (c.nnz == 0 ? products == 0 && !is_long : in_c <= 0) {
            bin = 0;
            if (c.nnz == 0) c.offsets[row] = 0;
        } else if (in_a.len > hub_len) {
            bin = HUB;
            atomic_add(&census.hubs, i64(1));
            atomic_add(&census.hub_entries, i64(in_a.len));
        } else if (bin <= LAST_IN_TEAM) {
            short_rows++;
            mergeable_rows += in_a.len <= lists && products <= MOST_PRODUCTS && in_d == 0;
        } else if (c.nnz > 0 || is_long) {
            bin = plan.settle(row, bin, in_a.len, in_c);
        }
        plan.bins[row] = u8(bin);
        has_rows[bin] = true;
    }
    total = Block<BLOCK>::sum(total);
    const i64 rows = Block<BLOCK>::sum(i64(short_rows) << 32 | mergeable_rows);
    if (threadIdx.x < BINS && has_rows[threadIdx.x]) raise_flag(&census.has_rows[threadIdx.x]);
    if (threadIdx.x != 0) return;
    atomic_add(&census.products, total);
    atomic_add(&census.short_rows, rows >> 32);
    atomic_add(&census.mergeable_rows, i64(u32(rows)));
}
