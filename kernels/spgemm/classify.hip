// Puts each row in a bin by its number of products.
#include "spgemm/merge.hip"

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

// Whether threads should merge a team's rows. That takes as long as the longest, so they must be alike.
DEVICE bool suits_merging(i64 products, int rows, i64 least) {
    const int own = int(smaller<i64>(products, MOST_PRODUCTS + 1)), most = Lanes::reduce(own, Greatest{});
    return most >= least && most <= MOST_PRODUCTS && 2 * Lanes::sum(own) >= most * rows;
}

// A team takes `batch` rows at a time. While c.nnz is 0, rows are being counted into c.offsets, and
// this counts those that it can merge. Unless `width` is 0, no row of B may be longer, or this gives up.
template <class I, class J, int LISTS>
RESIDENT_KERNEL(BLOCK, 4)
classify(Terms<I, J> terms, Csr<I, J> c, Bins<J> plan, i64 batch, i64 last_sorted, i64 least_merged,
         i64 hub_len, i64 width) {
    __shared__ bool flags[2 * BINS];
    if (threadIdx.x < 2 * BINS) flags[threadIdx.x] = false;
    Census& census = plan.counters->census;
    bool is_too_wide = false;
#pragma unroll 4
    for (i64 row : my_share(width > 0 ? terms.b.m : 0)) is_too_wide |= terms.b.offsets[row + 1] - terms.b.offsets[row] > width;
    if (__syncthreads_or(is_too_wide)) {
        if (threadIdx.x == 0) raise_flag(&census.is_too_wide);
        return;
    }
    i64 total = 0;
    for (i64 first_row : batches_of_team(plan.m, batch)) {
        const i64 row = first_row + Lanes::lane();
        const bool has_row = Lanes::lane() < batch && row < plan.m;
        const Span<I> none = {0, 0}, in_a = has_row ? span_of(terms.a, row) : none;
        const I in_d = has_row ? span_of(terms.d, row).len : 0;
        const I in_c = has_row ? span_of(c, row).len : 0;
        const bool is_long = in_a.len > MOST_FOR_TEAM;
        i64 products;
        bool merges = false;
        if (width > 0 && terms.b.nnz == width * terms.b.m) {
            total += products = is_long ? 0 : width * in_a.len;
        } else if (Lanes::all(in_a.len <= LISTS && in_d == 0)) {
            Merger<I, J, void, LISTS> merger(terms, in_a);
            total += products = merger.products;
            merges = suits_merging(products, int(smaller(batch, plan.m - first_row)), least_merged);
            if (merges && c.nnz == 0) {
                const int count = merger.count();
                merges = merger.is_sound;
                if (has_row) c.offsets[row] = count;
            }
        } else {
            products = products_of(terms, is_long ? none : in_a, total) + i64(in_d);
        }
        if (!has_row) continue;

        const i64 work = larger<i64>(larger<i64>(products, larger<i64>(in_a.len * larger<i64>(width, 1), in_c)), 1);
        int bin = 65 - __clzll((work - 1) / ITEMS);
        const bool may_hash = bin == SHORT && width == 0 && suits_table(bin, in_a.len);
        if (bin <= smaller<i64>(SHORT, last_sorted) && !may_hash) {
            plan.bins[row] = u8(IN_LANES + ceil_div(work, ITEMS) + (merges ? DONE : 0));
            flags[merges ? MERGED : SHORT] = true;
            continue;
        }
        const bool suits_bitmap = bin == LAST_SORTED && c.n <= FEW_COLUMNS && in_a.len <= FEW_FOR_BITMAP;
        if (bin > last_sorted || is_long || suits_bitmap) bin = products > HEAVY_PRODUCTS ? UNCOUNTED_HEAVY : UNCOUNTED;
        const bool is_unsettled = c.nnz == 0 && suits_table(bin, in_a.len);
        if (in_a.len > hub_len && (c.nnz == 0 || in_c > 0)) {
            bin = HUB;
            if (c.nnz == 0) c.offsets[row] = 0;
            atomic_add(&census.hubs, i64(1));
            atomic_add(&census.hub_chunks, ceil_div(in_a.len, BLOCK));
        } else if (!is_unsettled) {
            bin = plan.settle(row, bin, in_a.len, c.nnz > 0 ? in_c : LARGEST_TABLE + 1);
        }
        if (is_unsettled)
            plan.bins[row] = u8(bin);
        else
            plan.set_bin(row, bin);
        flags[bin + (is_unsettled ? BINS : 0)] = true;
    }
    total = Block<BLOCK>::sum(total);
    const int bin = threadIdx.x % BINS;
    if (threadIdx.x < 2 * BINS && flags[threadIdx.x])
        raise_flag(threadIdx.x < BINS ? &census.has_rows[bin] : &census.has_unsettled[bin]);
    if (threadIdx.x == 0) atomic_add(&census.products, total);
}
