// What an analysis keeps of a compressed matrix, in tiles of consecutive entries that a wave takes.
//
// An index becomes 16 bits: one of its tile's windows, and a place in that. A tile whose indices lie
// close has one window. One that needs many has narrow ones, or else lists the upper half of each
// index, so any pattern has codes. A value's 8 bits are its place in a table of all distinct ones.
// One more bit tells whether an entry ends its row.
//
// A tile has DEPTH * WAVE entries. The codes of a lane's, which are WAVE apart, stand together.
#pragma once
#include "spmv/operands.hip"
#include "prelude/reread.hip"

// A window is listed as what turns its codes into indices, when added. A lane reads one group.
template <int DEPTH> using Windows = Pack<u32, DEPTH / 2>;

// A tile's part of the list of windows, in groups, and the bits of a place in one. With no groups,
// `start` is the only window. With all 16 bits, the groups are the upper halves of the lanes' indices.
struct alignas(8) Directory {
    // Whole words, since taking them apart would wait for their load.
    u32 start, shape;

    DEVICE u32 count() const { return shape >> 8; }
    DEVICE u32 bits() const { return shape & 0xff; }
};

struct IndexCodes {
    Directory* directories;
    u32* windows;
    u16* codes;
};

// `filled` rows have entries. Unless that is all of them, `order` lists those and then the others.
// Each tile has the rank of its first row in that order, and the `spans`: that row's first tile and
// its last. Each entry has a bit of `ends`.
struct Rows {
    i64 m, filled;
    u32* order;
    u32* ranks;
    u32* spans;
    u8* ends;

    DEVICE u32 row(u32 rank) const { return order ? load_cached(order + rank) : rank; }
};

// Without `to.codes`, this fills only the directories, and adds their counts to `groups`.
// Indices are below 2^31.
template <class J, int DEPTH>
KERNEL(BLOCK) encode_indices(i64 nnz, const J* indices, i64 base, IndexCodes to, i64* groups) {
    constexpr u32 SIZE = DEPTH * WAVE, SLOTS = 2 * SIZE;
    __shared__ i32 tables[BLOCK / WAVE][SLOTS];
    i32* table = tables[threadIdx.x / WAVE];
    const int lane = Whole::lane();
    for (i64 tile : my_share<WAVE>(ceil_div(nnz, SIZE))) {
        u32 index[DEPTH], slot[DEPTH] = {}, brought = 0;
#pragma unroll
        for (int u = 0; u < DEPTH; u++)
            index[u] = u32(load_streaming(indices + smaller(tile * SIZE + u * WAVE + lane, nnz - 1)) - base);

        auto write = [&](void* all, i64 first, auto code) {
            Pack<u16, DEPTH> codes;
#pragma unroll
            for (int u = 0; u < DEPTH; u++) codes.at[u] = u16(code(u));
            ((Pack<u16, DEPTH>*)all)[first + lane] = codes;
        };
        u32 least = index[0], greatest = index[0];
#pragma unroll
        for (int u = 1; u < DEPTH; u++) least = smaller(least, index[u]), greatest = larger(greatest, index[u]);
        least = Whole::reduce(least, Least{});
        const bool is_close = Whole::all(greatest - least < 65536);

        // The widest windows of which the codes can name enough, unless they outweigh the upper halves.
        u32 bits = is_close ? 16 : to.codes ? to.directories[tile].bits() : 11, count = 0;
        while (bits < 16) {
            Whole::sync();
            for (u32 k = lane; k < SLOTS; k += WAVE) table[k] = -1;
            Whole::sync();
            brought = 0;
#pragma unroll
            for (int u = 0; u < DEPTH; u++) {
                const i32 window = index[u] >> bits;
                for (slot[u] = window * 0x9e3779b1u / (~0u / SLOTS + 1);; slot[u] = (slot[u] + 1) % SLOTS) {
                    i32 held = load_shared(table + slot[u]);
                    if (held == -1) held = atomic_cas(table + slot[u], -1, window);
                    if (held == -1) brought |= 1 << u;
                    if (held == -1 || held == window) break;
                }
            }
            count = Whole::sum(__popcll(brought));
            if (count <= SIZE / 2 && count << bits <= 65536) break;
            bits = count > SIZE / 2 ? 16 : larger<u32>(bits - 2, lowest_bit(2 * 65536 / SIZE));
        }
        if (!to.codes) {
            count = is_close ? 0 : bits == 16 ? WAVE : ceil_div(count, DEPTH / 2);
            if (lane == 0)
                to.directories[tile] = {is_close ? least : u32(atomic_add(groups, i64(count))), count << 8 | bits};
        } else if (is_close) {
            write(to.codes, tile * WAVE, [&](int u) { return index[u] - least; });
        } else if (bits == 16) {
            write(to.codes, tile * WAVE, [&](int u) { return index[u]; });
            write(to.windows, to.directories[tile].start, [&](int u) { return index[u] >> 16; });
        } else {
            u32* windows = to.windows + i64(to.directories[tile].start) * (DEPTH / 2);
            Whole::sync();
            count = 0;
#pragma unroll
            for (int u = 0; u < DEPTH; u++) {
                const u64 votes = Whole::ballot(brought >> u & 1);
                const u32 number = count + Whole::rank(votes);
                if (brought >> u & 1) table[slot[u]] = number, windows[number] = ((index[u] >> bits) - number) << bits;
                count += __popcll(votes);
            }
            Whole::sync();
            write(to.codes, tile * WAVE, [&](int u) { return table[slot[u]] << bits | index[u] % (1u << bits); });
        }
        Whole::rejoin();
    }
}

template <class I, class J> KERNEL(BLOCK) find_filled(Csr<I, J> a, i32* counts) {
    for (i64 row : my_share(a.m)) counts[row] = a.begin(row) < a.end(row);
}

// `ranks` counts the filled rows before each, and `rows.ends` starts as zeros.
template <class I, class J, int DEPTH> KERNEL(BLOCK) encode_rows(Csr<I, J> a, const i32* ranks, Rows rows) {
    constexpr u32 SIZE = DEPTH * WAVE;
    for (i64 row : my_share(a.m)) {
        const u32 begin = a.begin(row), end = a.end(row), rank = ranks[row];
        if (rows.order) rows.order[begin < end ? rank : rows.filled + row - rank] = row;
        if (begin >= end || end > a.nnz) continue;
        atomic_add((u32*)rows.ends + (end - 1) / 32, 1u << (end - 1) % 32);
        for (u32 tile = ceil_div(begin, SIZE); tile * SIZE < end; tile++)
            rows.ranks[tile] = rank, rows.spans[2 * tile] = begin / SIZE, rows.spans[2 * tile + 1] = (end - 1) / SIZE;
    }
}

constexpr int TABLE = 256;

// Values are taken as integers of their size. `table` is a hash table that starts with -1 everywhere,
// of which each block keeps a copy. Sets `overflow` if some value finds no place.
template <class Bits, int DEPTH>
KERNEL(BLOCK) encode_values(i64 nnz, const Bits* values, Bits* table, u8* codes, i64* overflow) {
    constexpr u32 SIZE = DEPTH * WAVE;
    static_assert(TABLE == BLOCK, "a thread to each place");
    __shared__ Bits known[TABLE];
    known[threadIdx.x] = -1;
    __syncthreads();
    for (i64 k : my_share(ceil_div(nnz, SIZE) * SIZE)) {
        const Bits value = values[smaller(k, nnz - 1)];
        u32 place = u32(u64(value) * 0x9e3779b97f4a7c15ull >> 56), probes = 0;
        for (; probes < TABLE; probes++, place = (place + 1) % TABLE) {
            Bits held = load_shared(known + place);
            if (held == -1) {
                held = atomic_cas(table + place, Bits(-1), value);
                held = held == -1 ? value : held;
                store_shared(known + place, held);
            }
            if (held == value) break;
        }
        if (probes == TABLE || value == -1) return store_relaxed(overflow, i64(1));
        codes[k - k % SIZE + k % WAVE * DEPTH + k % SIZE / WAVE] = u8(place);
    }
}
