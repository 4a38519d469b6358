// Short codes for the columns and values of CSR, in tiles of DEPTH * WAVE entries.
//
// A tile has WAVE windows of columns, and a column's 16 bits are a window and a place in it. One that
// lies in none has the code FAR, and is read from the original array. A value's 8 bits are its place in
// a table of all distinct ones. The codes of a lane's entries, which are WAVE apart, stand together.
#pragma once
#include "spmv/operands.hip"
#include "prelude/reread.hip"

constexpr u32 WINDOW = 65536 / WAVE, FAR = 65535;
constexpr int TABLE = 256;

// Gives out each tile's windows as they are first needed. Adds to `far` the runs of 8 columns, about
// a memory sector, of which any is FAR.
template <class J, int DEPTH> KERNEL(BLOCK) encode_columns(i64 nnz, const J* columns, u16* windows, u16* codes, i64* far) {
    constexpr u32 NONE = ~0u;
    const int lane = Whole::lane();
    i64 sectors = 0;
    for (i64 tile : my_share<WAVE>(ceil_div(nnz, DEPTH * WAVE))) {
        u32 wanted[DEPTH], mine = 0;
        Pack<u16, DEPTH> coded;
#pragma unroll
        for (int u = 0; u < DEPTH; u++) {
            const u64 column = load_streaming(columns + smaller((tile * DEPTH + u) * WAVE + lane, nnz - 1));
            wanted[u] = column / WINDOW < 65536 ? u32(column) : NONE, coded.at[u] = FAR;
        }
#pragma unroll 1
        for (int window = 0; window < WAVE; window++) {
            u32 next = NONE;
#pragma unroll
            for (int u = 0; u < DEPTH; u++) next = wanted[u] == NONE ? next : wanted[u];
            const u64 waiting = Whole::ballot(next != NONE);
            if (!waiting) break;
            next = Whole::shuffle(next, lowest_bit(waiting)) / WINDOW;
            if (lane == window) mine = next;
#pragma unroll
            for (int u = 0; u < DEPTH; u++)
                if (wanted[u] / WINDOW == next) coded.at[u] = u16(window * WINDOW + wanted[u] % WINDOW), wanted[u] = NONE;
            Whole::rejoin();
        }
        windows[tile * WAVE + lane] = u16(mine), ((Pack<u16, DEPTH>*)codes)[tile * WAVE + lane] = coded;
#pragma unroll
        for (int u = 0; u < DEPTH; u++) sectors += Lanes<8>::any(coded.at[u] == FAR) && lane % 8 == 0;
    }
    sectors = Block<BLOCK>::sum(sectors);
    if (threadIdx.x == 0 && sectors) atomic_add(far, sectors);
}

// Values are taken as integers of their size. `table` is a hash table that starts with -1 everywhere,
// of which each block keeps a copy. Sets `overflow` if some value finds no place.
template <class Bits, int DEPTH> KERNEL(BLOCK) encode_values(i64 nnz, const Bits* values, Bits* table, u8* codes, i64* overflow) {
    static_assert(TABLE == BLOCK, "a thread to each place");
    __shared__ Bits known[TABLE];
    known[threadIdx.x] = -1;
    __syncthreads();
    for (i64 item : my_share(ceil_div(nnz, DEPTH * WAVE) * WAVE)) {
#pragma unroll 1
        for (int u = 0; u < DEPTH; u++) {
            const Bits value = values[smaller((item / WAVE * DEPTH + u) * WAVE + item % WAVE, nnz - 1)];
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
            codes[item * DEPTH + u] = u8(place);
        }
    }
}
