// Deals out the rows of a CSR matrix in one launch that knows only their mean length.
//
// A block takes a chunk of neighbouring rows. If those are about equally long, each of its groups
// of lanes takes whole rows, and otherwise an equal share of the work. A chunk of more entries than
// a piece is left to helpers: blocks that search for the chunks around some multiples of the piece
// size, and take a piece of each. Which lane gets what depends on the pattern alone.
#pragma once
#include "operands/operands.hip"

// The entries of a batch, whose loads are in flight together.
constexpr int DEPTH = 4;
constexpr int MOST_PROBES_EACH = 8;

// An argument that fits in 32 bits. Cut from an i64, it would still be multiplied as one.
struct Small {
    union {
        u32 low;
        u64 word;
    };

    DEVICE operator u32() const { return low; }
};

// The grid is every pass's helpers, then every pass's chunks.
struct Schedule {
    Small chunk_rows, chunks, piece, helpers, probes_each, passes;
    // A row is split only if it is longer than a part, which is a whole number of pieces.
    Small part;
};

struct Task {
    bool helps;
    u32 pass, index;

    DEVICE explicit Task(const Schedule& schedule) {
        u32 helpers = schedule.helpers * schedule.passes;
        helps = blockIdx.x < helpers;
        pass = 0, index = helps ? blockIdx.x : blockIdx.x - helpers;
        if (schedule.passes == 1) return;
        u32 count = helps ? schedule.helpers : schedule.chunks;
        pass = index / count, index %= count;
    }
};

// `count` rows from `top` on, but only their entries from `begin` to `end`, which like offsets
// include the base. That cuts no row but the `split` one, of which it holds part number `part`.
template <class I> struct Rows {
    u32 top;
    int count, split, part;
    I begin, end;
};

// The chunk around entry k, or `chunks` if that is found to be no longer than a piece.
template <class I, class J, class A>
DEVICE u32 find_heavy_chunk(const Csr<I, J, A>& a, const Schedule& schedule, I k) {
    using Whole = Group<WAVE, true>;
    u32 chunk = 0, after = schedule.chunks;
    I begin = 0, end = I(a.nnz + a.base), piece = I(schedule.piece);
    while (after - chunk > 1 && end - begin > piece) {
        u32 step = (after - chunk - 1) / WAVE + 1;
        u32 mine = smaller(chunk + (Whole::lane() + 1) * step, after);
        I probe = load_cached(a.offsets + smaller(mine * schedule.chunk_rows, u32(a.m)));
        int passed = __popcll(Whole::ballot(probe <= k && mine < after));
        I below = Whole::shuffle(probe, larger(passed - 1, 0));
        begin = passed ? below : begin, end = Whole::shuffle(probe, passed);
        chunk += passed * step, after = smaller(chunk + step, after);
    }
    return end - begin > piece ? chunk : schedule.chunks;
}

// The rows of a heavy chunk that begin in piece number `probe`, and for the chunk's first piece
// those before as well. The whole wave calls it.
template <class I, class J, class A>
DEVICE Rows<I> find_piece(const Csr<I, J, A>& a, const Schedule& schedule, u32 probe) {
    using Whole = Group<WAVE, true>;
    if (i64(probe) * schedule.piece >= a.nnz) return {};
    I piece = I(schedule.piece), part = I(schedule.part), k = I(probe) * piece + I(a.base);
    u32 chunk = find_heavy_chunk(a, schedule, k), top = chunk * schedule.chunk_rows;
    if (chunk == schedule.chunks) return {};
    int count = int(smaller<u32>(schedule.chunk_rows, u32(a.m) - top));
    const I* offsets = a.offsets + top;
    I begin = offsets[0], end = offsets[count];
    if (end - begin <= piece || k < begin || k >= end) return {};

    int first = 0, around = -1, last = 0;
#pragma unroll 1
    for (int row = Whole::lane(); row - Whole::lane() < count; row += WAVE) {
        I distance = row < count ? offsets[row] - k : piece;
        first += __popcll(Whole::ballot(distance < 0));
        around += __popcll(Whole::ballot(distance <= 0));
        last += __popcll(Whole::ballot(distance < piece));
    }
    if (k - begin < piece) first = 0;
    if (end - k <= piece) last = count;

    // A split row goes to the pieces that start its parts, and the first takes what comes before.
    u32 pieces = schedule.part / schedule.piece;
    I from = offsets[around], to = offsets[around + 1];
    bool splits = to - from > part && probe % pieces == 0;
    if (splits) first = smaller(first, around);
    bool keeps_last = last == first || (splits && last - 1 == around);
    if (!keeps_last && offsets[last] - offsets[last - 1] > part) last--;
    begin = splits && k - from >= part ? k : offsets[first];
    end = splits && to - k > part ? k + part : offsets[last];
    return {top + first, last - first, splits ? around - first : -1, int(probe / pieces), begin, end};
}

// Entries `from` to `to` of some `Rows`, all in one of them.
struct Run {
    int row, from, to;

    DEVICE int length() const { return to - from; }
};

// How rows of about one length go to the groups: in turns, or if they are few, each in slices to
// neighbouring groups. Those are within 32 lanes, so that sums round alike at both wave sizes.
template <int LANES> struct Turns {
    static constexpr int GROUPS = BLOCK / LANES;
    int slice_bits = 0;

    DEVICE explicit Turns(int rows) {
#pragma unroll
        for (int slices = 2; slices * LANES <= 32; slices *= 2) slice_bits += rows * slices <= GROUPS;
    }

    // Whether a row would take its groups several times as long as their share of all the entries.
    DEVICE bool is_outlier(int length, int rows, u32 entries) const {
        int turns = u32(rows + GROUPS - 1) / GROUPS;
        return ((length >> slice_bits) - 3 * DEPTH) * turns > int(3 * entries / GROUPS);
    }

    // A group's part of a row, in whole batches.
    DEVICE Run slice(const int* offsets, int row, int group) const {
        int from = offsets[row], to = offsets[row + 1];
        int size = (int(u32(larger(to - from - 1, 0) >> slice_bits) / DEPTH) + 1) * DEPTH;
        from = smaller(from + (group & ((1 << slice_bits) - 1)) * size, to);
        return {row, from, smaller(from + size, to)};
    }
};

// A group's equal share of the work on some rows, where starting a row costs as much as ROW_COST
// entries. It is taken a batch at a time, so that a wave's groups keep in step.
template <int GROUPS> struct Share {
    static constexpr int ROW_COST = 3;
    const int* offsets;
    int limit;
    Run run;
    bool is_over;

    static DEVICE int start(const int* offsets, int row) { return offsets[row] + ROW_COST * row; }
    static DEVICE int size(const int* offsets, int rows) {
        return u32(start(offsets, rows) + GROUPS - 1) / GROUPS;
    }

    DEVICE Share(const int* offsets, int rows, int group) : offsets(offsets) {
        int each = size(offsets, rows), total = start(offsets, rows), row = 0;
        int from = smaller(group * each, total);
        for (int after = rows + 1; after - row > 1;) {
            int middle = (row + after) / 2;
            if (start(offsets, middle) <= from)
                row = middle;
            else
                after = middle;
        }
        limit = smaller(from + each, total), is_over = from == limit;
        run.row = row, run.from = smaller(from - ROW_COST * row, offsets[smaller(row + 1, rows)]);
        run.to = is_over ? run.from : end();
    }

    // For a run that is done. Goes on to the next, and says whether the row was this share's to end.
    DEVICE bool advance() {
        bool ends_row = start(offsets, run.row + 1) <= limit;
        run.row++;
        is_over = !ends_row || run.from + ROW_COST * run.row == limit;
        if (!is_over) run.to = end();
        return ends_row;
    }

private:
    DEVICE int end() const { return smaller(offsets[run.row + 1], limit - ROW_COST * run.row); }
};

// The whole block calls `even(rows, offsets)` or `uneven(rows, offsets)` for each set of rows that
// falls to it. Those offsets count from `rows.begin`.
template <int LANES, class I, class J, class A, class Even, class Uneven>
DEVICE void for_rows(const Csr<I, J, A>& a, const Schedule& schedule, Task task, Even even,
                     Uneven uneven) {
    __shared__ Rows<I> found[MOST_PROBES_EACH];
    __shared__ int offsets[BLOCK + 1];
    int me = threadIdx.x;
    if (task.helps) {
#pragma unroll 1
        for (u32 k = threadIdx.x / WAVE; k < schedule.probes_each; k += BLOCK / WAVE) {
            Rows<I> rows = find_piece(a, schedule, task.index + k * schedule.helpers);
            if (Wave::lane() == 0) found[k] = rows;
        }
        __syncthreads();
    } else {
        u32 top = task.index * schedule.chunk_rows;
        int count = int(smaller<u32>(schedule.chunk_rows, u32(a.m) - top));
        const I* all = a.offsets + top;
        I begin = load_cached(all), end = load_cached(all + count), from = 0, to = 0;
        if (me < count) from = load_cached(all + me), to = load_cached(all + me + 1);
        if (end - begin > I(schedule.piece)) return;
        if (me < count) offsets[me + 1] = int(to - begin);
        Rows<I> rows = {top, count, -1, 0, begin, end};
        if (me == 0) offsets[0] = 0, found[0] = rows;
        if (!__syncthreads_or(Turns<LANES>(count).is_outlier(int(to - from), count, end - begin)))
            return even(rows, offsets);
    }
#pragma unroll 1
    for (u32 k = 0; k < (task.helps ? schedule.probes_each : 1u); k++) {
        const Rows<I>& rows = found[k];
        if (rows.count == 0) continue;
        if (task.helps) {
            __syncthreads(); // the previous piece may still be being read
            if (me < rows.count)
                offsets[me + 1] = int(smaller(a.offsets[rows.top + me + 1], rows.end) - rows.begin);
            if (me == 0) offsets[0] = 0;
            __syncthreads();
        }
        uneven(rows, offsets);
    }
}
