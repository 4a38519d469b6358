// C = alpha A + beta B. A team of lanes merges a row a window at a time, in registers. The teams of
// a wave keep in step, and those of a block share a long row. A row that turns out not to ascend
// strictly is made again by unsorted.hip.
#include "geam/unsorted.hip"

#include "prelude/conditional.hip"

// A row that would take a team more windows than this is long.
constexpr int MOST_WINDOWS = 24;

// The rows that start in the block's `part_len` of all the rows and entries together.
template <class Matrix> DEVICE Range rows_of_part(const Matrix& a, const Matrix& b, i64 part_len) {
    __shared__ i64 edges[2];
    if (threadIdx.x < 2 * WAVE) {
        const i64 edge = (blockIdx.x + threadIdx.x / WAVE) * part_len;
        auto is_before = [&](i64 row) {
            return row + entries(a, row).begin + entries(b, row).begin < edge;
        };
        const i64 row = partition_point_by<32>(0, a.m, is_before);
        if (Wave::lane() == 0) edges[threadIdx.x / WAVE] = row;
    }
    __syncthreads();
    return {edges[0], blockIdx.x == gridDim.x - 1 ? a.m : edges[1]};
}

// A lane's entry of one matrix in a window.
template <class J> struct Entry {
    J column;
    // Whether it is merged now, and whether the other matrix has its column.
    bool is_taken, is_paired;
    // How many of the other's entries in the window have lower columns.
    int rank;
};

// What is left to merge of a row of A (side 0) and of B (side 1).
template <class I, class J, int LANES> struct Merge {
    using Members = Group<LANES, true>;
    static constexpr J END = J(~0ull >> (65 - 8 * sizeof(J)));

    Span<I> rest[2];
    // Whether the row goes on after this piece of it.
    bool goes_on[2];
    // Whether this lane has seen a column that is not below the next.
    bool descends;

    DEVICE bool wave_has_more() const { return Wave::any(rest[0].len > 0 || rest[1].len > 0); }

    // The next LANES entries of each side. Those of B get ranks and pairs only with BOTH.
    template <bool BOTH, class Matrix>
    DEVICE void look(const Matrix& a, const Matrix& b, Entry<J> (&entries)[2]) {
        J columns[2] = {}, successors[2] = {END, END}, limit = END;
#pragma unroll
        for (int side = 0; side < 2; side++) {
            const J* const at = (side == 0 ? a : b).columns + position(side);
            load_if(has(side), at, columns[side]);
            load_if(Members::lane() + !goes_on[side] < rest[side].len, at + 1, successors[side]);
        }
#pragma unroll
        for (int side = 0; side < 2; side++) {
            descends |= successors[side] <= columns[side];
            columns[side] = has(side) ? columns[side] - J((side == 0 ? a : b).base) : END;
            // A column beyond a full window may yet have entries before it, and has to wait.
            const J last = Members::shuffle(columns[side], LANES - 1);
            if (rest[side].len > LANES) limit = smaller(limit, last);
        }
#pragma unroll
        for (int side = 0; side < 2; side++) {
            Entry<J>& entry = entries[side];
            entry = {columns[side], has(side) && columns[side] <= limit, false, 0};
            if (side == 1 && !BOTH) break;
#pragma unroll
            for (int bit = LANES / 2; bit > 0; bit /= 2)
                if (Members::shuffle(columns[1 - side], entry.rank + bit - 1) < entry.column)
                    entry.rank += bit;
            const J other = Members::shuffle(columns[1 - side], entry.rank);
            entry.is_paired = entry.is_taken && other == entry.column;
            entry.rank += other < entry.column;
        }
    }

    // Moves past the entries that were taken, and returns how many of C they make.
    DEVICE int advance(const Entry<J> (&entries)[2]) {
        int merged = -__popc(u32(Members::ballot(entries[0].is_paired)));
#pragma unroll
        for (int side = 0; side < 2; side++) {
            const int taken = __popc(u32(Members::ballot(entries[side].is_taken)));
            rest[side] = {I(rest[side].begin + taken), I(rest[side].len - taken)};
            merged += taken;
        }
        return merged;
    }

    template <class Matrix> DEVICE I count(const Matrix& a, const Matrix& b) {
        I len = 0;
        for (Merge merge = *this; merge.wave_has_more(); descends = merge.descends) {
            Entry<J> entries[2];
            merge.template look<false>(a, b, entries);
            len += merge.advance(entries);
        }
        return len;
    }

    DEVICE bool any_descends(bool is_shared) const {
        return is_shared ? __syncthreads_or(descends) : Members::any(descends);
    }

    DEVICE bool has(int side) const { return Members::lane() < rest[side].len; }
    DEVICE i64 position(int side) const { return i64(rest[side].begin) + Members::lane(); }

    // This team's piece of the row, which is cut at columns of its longer side.
    template <class Matrix> DEVICE Merge piece(const Matrix& a, const Matrix& b) const {
        constexpr int TEAMS = BLOCK / LANES;
        const int cut = threadIdx.x / LANES + Members::lane() % 2;
        const bool by_a = rest[0].len >= rest[1].len;
        const i64 k = i64(larger(rest[0].len, rest[1].len)) * (cut % TEAMS) / TEAMS;
        const i64 column = by_a ? a.column(rest[0].begin + k) : b.column(rest[1].begin + k);
        Merge piece = {};
#pragma unroll
        for (int side = 0; side < 2; side++) {
            const Matrix& matrix = side == 0 ? a : b;
            const I len = rest[side].len;
            I edge = rank_among(matrix.columns + rest[side].begin, len, J(column + matrix.base));
            edge = cut == 0 ? 0 : cut == TEAMS ? len : edge;
            const I first = Members::shuffle(edge, 0), last = Members::shuffle(edge, 1);
            piece.rest[side] = {I(rest[side].begin + first), I(last - first)};
            piece.goes_on[side] = last < len;
        }
        return piece;
    }
};

// Calls body(row, merge, whether the block shares the row) with whole waves. A team that has no
// row gets the row -1, and nothing to merge. A `part_len` of 0 is a row for each team.
template <class I, class J, int LANES, class Matrix, class Body>
DEVICE void for_rows(const Matrix& a, const Matrix& b, i64 part_len, Body body) {
    using Row = Merge<I, J, LANES>;
    const i64 own = i64(blockIdx.x) * (BLOCK / LANES);
    const Range rows =
        part_len > 0 ? rows_of_part(a, b, part_len) : Range{own, smaller(a.m, own + BLOCK / LANES)};
    auto whole = [&](i64 row) {
        return row < rows.end ? Row{{span_of(a, row), span_of(b, row)}, {}, false} : Row{};
    };
    auto is_long = [](const Row& row) {
        return larger(row.rest[0].len, row.rest[1].len) > MOST_WINDOWS * LANES;
    };

    bool has_long = false;
    for (i64 first = rows.begin; first < rows.end; first += BLOCK / LANES) {
        const i64 row = first + threadIdx.x / LANES;
        const Row merge = whole(row);
        const bool skips = row >= rows.end || is_long(merge);
        has_long |= is_long(merge);
        body(skips ? -1 : row, skips ? Row{} : merge, false);
    }
    if (!__syncthreads_or(has_long)) return;
    for (i64 first = rows.begin; first < rows.end; first += WAVE) {
        for (u64 all = Wave::ballot(is_long(whole(first + Wave::lane()))); all != 0; all &= all - 1)
            body(first + lowest_bit(all), whole(first + lowest_bit(all)).piece(a, b), true);
    }
}

// With SORTS, `lists` has a place for each entry of A and B. Without, an unsorted row gets a length
// so far below zero that the total is too.
template <class I, class J, int LANES, bool SORTS>
KERNEL(BLOCK) count(Csr<I, J> a, Csr<I, J> b, i64 part_len, I* counts, J* lists) {
    for_rows<I, J, LANES>(a, b, part_len, [&](i64 row, Merge<I, J, LANES> merge, bool is_shared) {
        const bool leads = Group<LANES>::lane() == 0;
        I len = merge.count(a, b);
        if (is_shared) len = Block<BLOCK>::sum(leads ? len : I(0));
        if (merge.any_descends(is_shared)) {
            if constexpr (SORTS) {
                const Range x = entries(a, row), y = entries(b, row);
                J* const list = lists + x.begin + y.begin;
                len = I(is_shared ? list_columns<BLOCK>(a, b, row, list, x.len() + y.len(), 0)
                                  : list_columns<LANES>(a, b, row, list, x.len() + y.len(), 0));
            } else {
                len = I(~(a.nnz + b.nnz));
            }
        }
        if (row >= 0 && (is_shared ? threadIdx.x == 0 : leads)) counts[row] = len;
    });
}

// A value of C is written only after its terms have been read, so C may be A or B.
//
// Sorting takes registers that would slow the merge of a large sum. So without SORTS a row that needs
// it only raises `has_failed`, and a second launch, without MERGES, then makes such rows.
template <class I, class J, class T, int LANES, bool BLOCKS, bool MERGES, bool SORTS>
KERNEL(BLOCK) add(Scalar<T> given_alpha, Csr<I, J, T> a, Scalar<T> given_beta, Csr<I, J, T> b,
                  Csr<I, J, T> c, i64 part_len, i64 area, i32* has_failed) {
    if (!MERGES && *has_failed == 0) return;
    using Members = Group<LANES, true>;
    const T alpha = given_alpha.get(), beta = given_beta.get();
    const bool reads_a = alpha != T(0), reads_b = beta != T(0);
    const int lane = Members::lane();
    auto sum = [&](bool has_a, T x, bool has_b, T y) {
        const T scaled = has_a ? alpha * x : T(0);
        return has_b && reads_b ? mul_add(beta, y, scaled) : scaled;
    };

    for_rows<I, J, LANES>(a, b, part_len, [&](i64 row, Merge<I, J, LANES> merge, bool is_shared) {
        Span<I> in_c = row >= 0 ? span_of(c, row) : Span<I>{0, 0};
        // A merge that fails would have spoilt an operand that is C.
        const bool counts_first = !MERGES || is_shared || c.columns == a.columns || c.columns == b.columns;
        bool fails = false;
        if (counts_first) {
            I len = merge.count(a, b), all = len, before = 0;
            if (is_shared) before = Block<BLOCK>::offset(lane == LANES - 1 ? len : I(0), all);
            fails = merge.any_descends(is_shared) || all != in_c.len;
            if (fails) merge = {};
            in_c = {I(in_c.begin + before), I(in_c.len - before)};
        }
        while (MERGES && merge.wave_has_more()) {
            T x = T(0), y = T(0);
            load_if(!BLOCKS && reads_a && merge.has(0), a.values + merge.position(0), x);
            load_if(!BLOCKS && reads_b && merge.has(1), b.values + merge.position(1), y);
            Entry<J> entries[2];
            merge.template look<true>(a, b, entries);
            const T partner = Members::shuffle(y, entries[0].rank % LANES);

            // A's entries take their partners along, and then come those of B that have none.
#pragma unroll
            for (int side = 0; side < 2; side++) {
                const Entry<J>& entry = entries[side];
                int place = lane + entry.rank - Members::rank(Members::ballot(entry.is_paired));
                if (!entry.is_taken || (side == 1 && entry.is_paired) || place >= in_c.len)
                    place = -1;
                if (place >= 0) c.columns[in_c.begin + place] = J(entry.column + c.base);
                if constexpr (BLOCKS) {
                    const int in_b = side == 1 ? lane : entry.is_paired ? entry.rank : -1;
                    const i64 items = __popcll(Members::ballot(entry.is_taken)) * area;
                    for (i64 item = lane; Wave::any(item < items); item += LANES, Wave::rejoin()) {
                        const int k = int(item / area) % LANES;
                        const i64 within = item % area, to = Members::shuffle(place, k);
                        const i64 from_b = Members::shuffle(in_b, k);
                        if (item >= items || to < 0) continue;
                        if (side == 0 && reads_a) x = a.values[merge.rest[0].begin * area + item];
                        if (from_b >= 0 && reads_b)
                            y = b.values[(merge.rest[1].begin + from_b) * area + within];
                        c.values[(in_c.begin + to) * area + within] =
                            sum(side == 0, x, from_b >= 0, y);
                    }
                } else if (place >= 0) {
                    c.values[in_c.begin + place] =
                        side == 0 ? sum(true, x, entry.is_paired, partner) : sum(false, x, true, y);
                }
            }
            const int merged = merge.advance(entries);
            in_c = {I(in_c.begin + merged), I(in_c.len - merged)};
        }
        if (!counts_first) fails = merge.any_descends(false) || in_c.len != 0;
        if constexpr (SORTS) {
            if (fails && is_shared) add_unsorted<BLOCK>(alpha, a, beta, b, c, row, BLOCKS ? area : 1);
            if (fails && !is_shared) add_unsorted<LANES>(alpha, a, beta, b, c, row, BLOCKS ? area : 1);
        } else if (fails && lane == 0) {
            store_relaxed(has_failed, 1);
        }
    });
}
