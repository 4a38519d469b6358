// C = alpha X Y^T + beta C for a C in CSR, where the rows of X and Y are made of packs.
//
// LANES lanes share a batch of a row's entries, and each takes PACKS packs of every dot product at a
// time. If those are all that there are, they are taken AT_ONCE, and X's stay in registers.
#include "sddmm/sums.hip"
#include "operands/chunks.hip"

template <class I, class J, class X, class C, class T, int LANES, int PACKS, bool AT_ONCE, bool BATCHED>
struct Product {
    Scalar<T> alpha, beta;
    DenseBatch<X> xs, ys;
    Sparse<CSR, I, J, C> cs;
    i64 conjugate_x, conjugate_sum;
    Small x_row_bytes, y_row_bytes;

    static constexpr int GROUPS = BLOCK / LANES, WIDTH = 16 / sizeof(X);
    using Whole = Group<WAVE, true>;
    using Terms = Pack<X, WIDTH>;

    // A group's way through the entries of C.
    struct Cursor {
        // This lane's first terms of X's row, and of Y's row zero as C's columns count.
        const char *x, *y;
        I k;
        Terms kept[PACKS];
    };

    static DEVICE Terms terms(const char* row, int pack) { return load_cached((const Terms*)row + pack); }

    DEVICE void start_row(Cursor& at, u32 member, u32 i) const {
        at.x = (const char*)xs.member(member).values + u64(i) * x_row_bytes + 16 * (threadIdx.x % LANES);
#pragma unroll
        for (int p = 0; AT_ONCE && p < PACKS; p++) at.kept[p] = terms(at.x, p * LANES);
    }

    // Takes the next batch of a run, which may be empty. The whole wave calls it.
    DEVICE void multiply(const Csr<I, J, C>& c, Cursor& at, Run& run) const {
        int left = smaller(run.length(), DEPTH);
        int lane = threadIdx.x % LANES, packs = AT_ONCE ? 0 : int(u32(xs.first.n) / WIDTH);
        T partial[DEPTH] = {};
        if (left > 0) {
            const J* columns = precomputed(c.columns + at.k);
            u32 column[DEPTH] = {};
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                if (d == 0 || d < left) column[d] = u32(load_cached(columns + d));
#pragma unroll 1
            for (int t = 0; AT_ONCE ? t == 0 : t + lane < packs; t += LANES * PACKS) {
                Terms theirs[PACKS * DEPTH] = {};
#pragma unroll
                for (int p = 0; p < PACKS; p++) {
                    if (!AT_ONCE) at.kept[p] = terms(at.x, t + p * LANES);
#pragma unroll
                    for (int d = 0; d < DEPTH; d++)
                        if (d == 0 || d < left)
                            theirs[p * DEPTH + d] = terms(at.y + u64(column[d]) * y_row_bytes, t + p * LANES);
                }
#pragma unroll
                for (int w = 0; w < PACKS * WIDTH; w++) {
                    T factor = conjugate_if(conjugate_x, T(at.kept[w / WIDTH].at[w % WIDTH]));
                    if (w == 0) factor = once_loaded(theirs, factor);
#pragma unroll
                    for (int d = 0; d < DEPTH; d++)
                        partial[d] = mul_add(factor, T(theirs[w / WIDTH * DEPTH + d].at[w % WIDTH]), partial[d]);
                }
            }
        }
        T sum = conjugate_if(conjugate_sum, sum_across<LANES>(partial));
        if (lane < left) update(c.values[at.k + lane], alpha.get(), sum, beta.get());
        at.k += left, run.from += left;
    }

    DEVICE void run(const Schedule& schedule) const {
        Task task(schedule);
        u32 member = BATCHED ? task.pass : 0;
        Csr<I, J, C> c = cs.member(member).csr();
        int group = threadIdx.x / LANES;
        const char* y = precomputed((const char*)ys.member(member).values + 16 * (threadIdx.x % LANES) -
                                    u64(u32(c.base)) * y_row_bytes);

        auto even = [&](const Rows<I>& rows, const int* offsets) {
            Turns<LANES> turns(rows.count);
#pragma unroll 1
            for (int row = group >> turns.slice_bits; Whole::any(row < rows.count); row += GROUPS) {
                Run run = row < rows.count ? turns.slice(offsets, row, group) : Run{};
                Cursor at = {nullptr, y, rows.begin - I(c.base) + run.from};
                start_row(at, member, rows.top + run.row);
#pragma unroll 1
                while (Whole::any(run.length() > 0)) multiply(c, at, run);
            }
        };
        auto uneven = [&](const Rows<I>& rows, const int* offsets) {
            Share<GROUPS> share(offsets, rows.count, group);
            Cursor at = {nullptr, y, rows.begin - I(c.base) + share.run.from};
            if (share.run.length() > 0) start_row(at, member, rows.top + share.run.row);
#pragma unroll 1
            for (; Whole::any(!share.is_over); Whole::rejoin()) {
                multiply(c, at, share.run);
                if (share.run.length() > 0 || share.is_over) continue;
                share.advance();
                if (share.run.length() > 0) start_row(at, member, rows.top + share.run.row);
            }
        };
        for_rows<LANES>(c, schedule, task, even, uneven);
    }
};

template <class I, class J, class X, class C, class T, int LANES, int PACKS, bool AT_ONCE, bool BATCHED>
RESIDENT_KERNEL(BLOCK, (sizeof(I) + sizeof(T) > 8 || sizeof(X) < 4 || BATCHED || !AT_ONCE ? 3 : 4))
sample(Product<I, J, X, C, T, LANES, PACKS, AT_ONCE, BATCHED> product, Schedule schedule) {
    product.run(schedule);
}
