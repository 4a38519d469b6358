// Deals out the rows of CSR from a list, which preprocessing made from their lengths.
//
// Each row has a team of a power of two of groups, enough that no slice is much longer than a piece.
// A round is an item for each group of a block. The rounds of the longest rows come first, and the
// rest keep to windows of neighbouring rows, which share a cache. A window is sorted by team and by
// length, so teams are aligned, and the groups of a wave finish together.
//
// The list says only who takes which row. The offsets are read anew, so it is right for any pattern.
#pragma once
#include "operands/jobs.hip"

#include "prelude/shared.hip"

// The rows that are sorted together.
constexpr int WINDOW = 1024;
// Rows of several blocks, rows of one block whose slices are long, and the others.
constexpr int SECTIONS = 3;
constexpr int ITEM_WORDS = 3, PART_BITS = 13, MOST_TURNS = 4;

// A group's job, but for its slice. `begin` is where that began when the list was made.
struct alignas(4) Item {
    static constexpr u32 NO_ROW = ~0u;
    u32 row, begin;
    u32 team_bits : 5, spans_waves : 1, first_part : PART_BITS, last_part : PART_BITS;
};

// A helper takes one of the `rounds`, and a chunk `turns` of them, which are no more than its lanes.
struct WorkList {
    Grid grid;
    Small rounds, turns;
    u32* items;
};

template <int LANES, class I, class J, class A, class Take>
DEVICE void deal(const WorkList& list, const Sparse<CSR, I, J, A>& a, Task task, bool is_ignored,
                 Take take) {
    using Lanes = Group<LANES, true>;
    using Mine = Slice<LANES, I>;
    u32 round = task.helps ? task.index : list.grid.helpers + task.index * list.turns;
    u32 turns = task.helps ? 1 : smaller<u32>(list.turns, list.rounds - round);

    // A lane finds the slice of one turn. Shared memory holds them, to leave the registers to the loads.
    struct alignas(16) Found {
        Item item;
        int count;
    };
    __shared__ Found found[BLOCK / LANES][LANES < MOST_TURNS ? LANES : MOST_TURNS];
    Found* mine = held_shared(found[threadIdx.x / LANES]);
    if (u32(Lanes::lane()) < turns) {
        u32 place = (round + Lanes::lane()) * (BLOCK / LANES) + threadIdx.x / LANES;
        Item item = ((const Item*)list.items)[place];
        Mine slice = {};
        if (item.row != Item::NO_ROW && !is_ignored) {
            I begin = load_cached(a.rows + item.row), length = load_cached(a.rows + item.row + 1) - begin;
            // Groups of few lanes are so many that their entries would push the dense rows out of the cache.
#pragma unroll
            for (int byte = 0; LANES >= 4 && byte <= PREFETCH_BYTES; byte += PREFETCH_BYTES) {
                prefetch((const char*)(a.columns + item.begin) + byte);
                prefetch((const char*)(a.values + item.begin) + byte);
            }
            if (item.last_part > 0) Part{round, item.first_part, item.last_part}.narrow(begin, length);
            slice = Mine::of(begin - I(a.base), int(length), item.team_bits);
        }
        item.begin = u32(slice.first);
        ((Pack<u32, 4>*)mine)[Lanes::lane()] = bit_cast<Pack<u32, 4>>(Found{item, slice.count});
    }
    Lanes::sync();
    u32 turn = 0;
#pragma unroll 1
    do {
        auto [item, count] = bit_cast<Found>(((const Pack<u32, 4>*)mine)[turn]);
        take(Job<LANES, I>{item.row, {I(item.begin), count, int(item.team_bits)}, int(item.team_bits),
                           item.row != Item::NO_ROW, item.spans_waves != 0,
                           {round, item.first_part, item.last_part}});
        Lanes::rejoin();
    } while (++turn < turns);
}

// A block has 2^group_bits groups. A row of up to `whole_row` entries has one of them, and a row of
// more than twice the `spacing` has a block for each multiple of that.
struct Cuts {
    Small group_bits, whole_row, piece, spacing;
};

// How a row is listed: by sections, and in each by falling keys.
struct Listing {
    int section, key, team_bits, items;

    DEVICE Listing() : section(-1), key(-1), team_bits(0), items(0) {}

    DEVICE Listing(const Cuts& cuts, u32 length) {
        u32 pieces = length <= cuts.whole_row ? 1 : (length - 1) / cuts.piece + 1;
        team_bits = smaller<int>(64 - __clzll(pieces - 1), cuts.group_bits);
        u32 parts = length / 2 > cuts.spacing ? length / cuts.spacing : 1;
        section = parts > 1 ? 0 : pieces > 2u << cuts.group_bits ? 1 : 2;
        u32 batches = (length + (8 << team_bits) - 1) >> (team_bits + 3);
        key = section < 2 ? 0 : team_bits * 32 + smaller<u32>(batches, 31);
        items = parts << team_bits;
    }
};

// A block takes a window. Without `items` it counts the rounds of each section. With them, `rounds` has
// been made into offsets, section after section, and it writes its part of the list.
template <class I, class J>
KERNEL(BLOCK) list_rows(Csr<I, J> a, Cuts cuts, i64 lanes, i32* rounds, u32* items) {
    using All = Block<BLOCK>;
    constexpr int EACH = WINDOW / BLOCK;
    int groups = 1 << cuts.group_bits;
    u32 top = blockIdx.x * WINDOW + threadIdx.x * EACH;
    Listing rows[EACH];
#pragma unroll
    for (int r = 0; r < EACH; r++)
        if (top + r < a.m)
            rows[r] = Listing(cuts, u32(smaller<u64>(a.end(top + r) - a.begin(top + r), a.nnz)));

#pragma unroll 1
    for (int section = 0; section < SECTIONS; section++) {
        i32& mine = rounds[section * gridDim.x + blockIdx.x];
        // The sum, or the greatest, of what the rows of the section give.
        auto of_rows = [&](auto op, int none, auto give) {
#pragma unroll
            for (int r = 0; r < EACH; r++)
                if (rows[r].section == section) none = op(none, give(rows[r]));
            return none;
        };
        if (!items) {
            int total = All::sum(of_rows(Sum{}, 0, [](Listing row) { return row.items; }));
            if (threadIdx.x == 0) mine = (total + groups - 1) / groups;
            continue;
        }

        // The items up to `shared_end` are in rounds that have a team of more than a wave.
        int done = mine * groups, end = (&mine)[1] * groups, shared_end = done;
        for (int key = 1 << 30; done < end;) {
            auto if_less = [&](Listing row) { return row.key < key ? row.key : -1; };
            key = All::reduce(of_rows(Greatest{}, -1, if_less), Greatest{});
            if (key < 0) break;
            auto items_of = [&](Listing row) { return row.key == key ? row.items : 0; };
            int total, place = done + All::offset(of_rows(Sum{}, 0, items_of), total);
            int team_bits = section < 2 ? cuts.group_bits : key / 32;
            done += total;
            if (lanes << team_bits > WAVE) shared_end = (done + groups - 1) / groups * groups;

            // The item at `index` of a row's `count`, which begin at `first`.
            auto write = [&](u32 row, int first, int count, int index) {
                u32 begin = u32(a.begin(row)), length = u32(a.end(row)) - begin;
                Part part = {};
                if (section == 0) {
                    u32 round = first / groups;
                    part = {round + index / groups, round, round + count / groups - 1};
                    part.narrow(begin, length);
                }
                begin += index & ((1 << team_bits) - 1);
                bool spans_waves = first + index < shared_end;
                ((Item*)items)[first + index] =
                    {row, begin, u32(team_bits), spans_waves, part.first, part.last};
            };
#pragma unroll
            for (int r = 0; r < EACH; r++) {
                int count = rows[r].section == section ? items_of(rows[r]) : 0;
                // The whole wave writes the items of a large team.
                if (count <= 4)
                    for (int index = 0; index < count; index++) write(top + r, place, count, index);
#pragma unroll 1
                for (u64 rest = Wave::ballot(count > 4); rest != 0; rest &= rest - 1) {
                    int owner = lowest_bit(rest), theirs = Wave::shuffle(count, owner);
                    int first = Wave::shuffle(place, owner);
                    u32 row = Wave::shuffle(top + r, owner);
                    for (i64 index : Wave::share(0, theirs)) write(row, first, theirs, int(index));
                    Wave::rejoin();
                }
                place += count;
            }
        }
        for (i64 place : All::share(done, end))
            ((Item*)items)[place] = {Item::NO_ROW, 0, 0, place < shared_end};
    }
}
