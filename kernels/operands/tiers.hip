// Deals out the rows of a matrix by their lengths, in one launch that knows only their mean.
//
// - Most blocks have a chunk of neighbouring rows, whose teams of lanes take the usual ones in turns.
// - A longer row goes to a whole wave. Each looks for those among rows that lie far apart, since long
//   rows come in clusters.
// - The first blocks are helpers, so that the longest rows start first. Scanners look likewise for
//   rows that need a whole block. Probers search for the row around each multiple of a spacing, and
//   if it is too long for one block they take a part of it.
//
// Which lane gets what depends on the pattern alone.
#pragma once
#include "operands/jobs.hip"

// The chunks that share out their longer rows: about as many as run at once, and so share a cache.
constexpr int REGION = 1024;
// One for each wave of a prober, at either wave size.
constexpr int PROBES_EACH = 4;

// The first of the helpers are probers.
struct Tiers {
    Grid grid;
    Small probers, chunk_rows;
    // A team is 2^team_bits groups of lanes, and a scanner reads runs of 2^run_bits rows.
    Small team_bits, run_bits;
    // The most entries of a row that a group, a team and a wave take. A block takes twice the spacing.
    Small whole_row, team_row, wave_row, spacing;
};

// The entries of ELL count row after row, as those of CSR do.
template <Format FORMAT, class I, class J, class A, int LANES> struct TierDealer {
    using Whole = Group<WAVE, true>;
    using Mine = Slice<LANES, I>;
    static constexpr u32 WAVES = BLOCK / WAVE;

    const Sparse<FORMAT, I, J, A>& a;
    const Tiers& tiers;
    // Whether the rows count as empty, so that nothing of A is read.
    bool is_ignored;

    DEVICE I begin(u32 row) const {
        return FORMAT == CSR ? load_cached(a.rows + row) - I(a.base) : I(row) * I(a.slots);
    }

    template <class Take> DEVICE void take_chunk(u32 chunk, Take take) const {
        u32 m = u32(a.m), top = chunk * tiers.chunk_rows;
        u32 bottom = smaller(top + tiers.chunk_rows, m);
        u32 first = chunk / REGION * REGION, place = Whole::lane() * WAVES + threadIdx.x / WAVE;
        u32 far = first * tiers.chunk_rows + place * smaller<u32>(tiers.grid.chunks - first, REGION) +
            chunk % REGION;
        I from = 0, to = 0;
        if (place < tiers.chunk_rows && far < m && !is_ignored) from = begin(far), to = begin(far + 1);

        int bits = tiers.team_bits;
        u32 teams = BLOCK / LANES >> bits;
        bool spans_waves = LANES << bits > WAVE;
        if (FORMAT == CSR && tiers.chunk_rows > teams && !is_ignored) prefetch_entries(top, bottom);
#pragma unroll 1
        for (; top < bottom; top += teams) {
            u32 i = top + (threadIdx.x / LANES >> bits);
            I start = 0, length = 0;
            if (i < bottom && !is_ignored) start = begin(i), length = begin(i + 1) - start;
            bool is_taken = i < bottom && length <= I(tiers.team_row);
            Mine slice = Mine::unless_short(start, is_taken ? int(length) : 0, bits, tiers.whole_row);
            take(Job<LANES, I>{i, slice, bits, is_taken, spans_waves});
            Whole::rejoin();
        }

        bool is_longer = to - from > I(tiers.team_row) && to - from <= I(tiers.wave_row);
#pragma unroll 1
        for (u64 rest = Whole::ballot(is_longer); rest != 0; rest &= rest - 1) {
            int owner = lowest_bit(rest), length = Whole::shuffle(int(to - from), owner);
            Mine slice = Mine::of(Whole::shuffle(from, owner), length, log_2(WAVE / LANES));
            take(Job<LANES, I>{Whole::shuffle(far, owner), slice, log_2(WAVE / LANES), true});
            Whole::rejoin();
        }
    }

    // Half of the block asks for the first columns, and half for the first values, if any.
    DEVICE void prefetch_entries(u32 top, u32 bottom) const {
        I start = begin(top);
        bool values = threadIdx.x >= BLOCK / 2;
        u32 byte = threadIdx.x % (BLOCK / 2) * PREFETCH_BYTES;
        if ((a.values || !values) && byte < u32(begin(bottom) - start) * u32(values ? sizeof(A) : sizeof(J)))
            prefetch((values ? (const char*)(a.values + start) : (const char*)(a.columns + start)) +
                     byte);
    }

    // The last of 0..m that begins at or before an entry, or else 0. The whole wave calls it.
    DEVICE u32 row_around(I entry) const {
        u32 row = 0;
#pragma unroll 1
        for (u32 left = u32(a.m); left > 0;) {
            u32 step = left / WAVE + 1, ahead = (Whole::lane() + 1) * step;
            u32 passed = __popcll(Whole::ballot(ahead <= left && begin(row + ahead) <= entry)) * step;
            row += passed, left = smaller(left - passed, step - 1);
        }
        return row;
    }

    template <class Take> DEVICE void help(u32 helper, Take take) const {
        __shared__ u64 have_found[WAVES];
        __shared__ u32 found[BLOCK];
        u32 m = u32(a.m), wave = threadIdx.x / WAVE, scanners = tiers.grid.helpers - tiers.probers;
        I spacing = I(tiers.spacing);
        bool probes = helper < tiers.probers;
        auto probe = [&](u32 finder) { return helper + finder * tiers.probers; };
#pragma unroll 1
        for (u32 top = 0; top < (probes ? 1 : m); top += scanners * BLOCK) {
            u32 row, run = threadIdx.x >> tiers.run_bits;
            bool is_mine;
            if (probes) {
                i64 entry = u64(probe(wave)) * tiers.spacing;
                row = Whole::any(wave < PROBES_EACH && entry < a.positions) ? row_around(I(entry)) : m;
                is_mine = row < m && Whole::lane() == 0 && begin(row) <= entry &&
                    begin(row + 1) - begin(row) > 2 * spacing;
            } else {
                row = top + threadIdx.x +
                    ((run * (scanners - 1) + helper - tiers.probers) << tiers.run_bits);
                I length = row < m ? begin(row + 1) - begin(row) : 0;
                is_mine = length > I(tiers.wave_row) && length <= 2 * spacing;
            }
            if (!Whole::any(__syncthreads_or(is_mine))) continue;
            u64 votes = Whole::ballot(is_mine);
            if (Whole::lane() == 0) have_found[wave] = votes;
            found[threadIdx.x] = row;
            __syncthreads();
#pragma unroll 1
            for (u32 finder = 0; finder < WAVES; finder++) {
#pragma unroll 1
                for (u64 rest = have_found[finder]; Whole::any(rest != 0); rest &= rest - 1) {
                    row = found[finder * WAVE + lowest_bit(rest)];
                    I from = begin(row), length = begin(row + 1) - from;
                    Part part = {};
                    if (probes) {
                        // The row has an equal part for each probe that it holds.
                        part = {probe(finder), from == 0 ? 0 : u32((from - 1) / spacing) + 1,
                                u32((from + length - 1) / spacing)};
                        part.narrow(from, length);
                    }
                    constexpr int BITS = log_2(BLOCK / LANES);
                    take(Job<LANES, I>{row, Mine::of(from, int(length), BITS), BITS, true, true, part});
                    Whole::rejoin();
                }
            }
        }
    }
};

template <int LANES, Format FORMAT, class I, class J, class A, class Take>
DEVICE void deal(const Tiers& tiers, const Sparse<FORMAT, I, J, A>& a, Task task, bool is_ignored,
                 Take take) {
    TierDealer<FORMAT, I, J, A, LANES> dealer = {a, tiers, is_ignored};
    if (!task.helps)
        dealer.take_chunk(task.index, take);
    else if (!is_ignored)
        dealer.help(task.index, take);
}
