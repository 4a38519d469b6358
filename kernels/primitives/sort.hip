// One pass of a stable radix sort (`Sorter` in ops/primitives.rs). Each wave takes a part.
#include "prelude.hip"

constexpr int DIGIT_BITS = 8;
constexpr int DIGITS = 1 << DIGIT_BITS;

template <class K> struct Pass {
    i64 len, shift, parts, part_len;
    const K* keys;
    i64* table;

    DEVICE i64 begin(i64 part) const { return part * part_len; }
    DEVICE i64 end(i64 part) const { return smaller(len, (part + 1) * part_len); }
    DEVICE int digit(K key) const { return key >> shift & (DIGITS - 1); }
};

template <class K>
KERNEL(BLOCK) count_digits(Pass<K> pass) {
    __shared__ u32 all_counts[BLOCK / WAVE][DIGITS];
    u32* counts = all_counts[threadIdx.x / WAVE];
    for (i64 part : my_share<WAVE>(pass.parts)) {
        for (i64 digit : Wave::share(0, DIGITS)) counts[digit] = 0;
        Wave::sync();
        for (i64 k : Wave::share(pass.begin(part), pass.end(part)))
            atomic_add(&counts[pass.digit(pass.keys[k])], 1u);
        Wave::sync();
        for (i64 digit : Wave::share(0, DIGITS)) pass.table[digit * pass.parts + part] = counts[digit];
    }
}

template <class K, class V>
KERNEL(BLOCK) place_by_digit(Pass<K> pass, const V* values, K* to_keys, V* to_values) {
    __shared__ i64 all_places[BLOCK / WAVE][DIGITS];
    i64* next = all_places[threadIdx.x / WAVE];
    for (i64 part : my_share<WAVE>(pass.parts)) {
        for (i64 digit : Wave::share(0, DIGITS)) next[digit] = pass.table[digit * pass.parts + part];
        Wave::sync();
        for (i64 first = pass.begin(part); first < pass.end(part); first += WAVE) {
            i64 k = first + Wave::lane();
            bool present = k < pass.end(part);
            K key = present ? pass.keys[k] : 0;
            int digit = pass.digit(key);

            u64 alike = Wave::ballot(present);
#pragma unroll
            for (int bit = 0; bit < DIGIT_BITS; bit++) {
                u64 ones = Wave::ballot(digit >> bit & 1);
                alike &= digit >> bit & 1 ? ones : ~ones;
            }
            int rank = Wave::rank(alike);
            i64 place = next[digit] + rank;
            Wave::sync();
            if (present) {
                to_keys[place] = key;
                to_values[place] = values[k];
                if (rank == 0) next[digit] += __popcll(alike);
            }
            Wave::sync();
        }
    }
}
