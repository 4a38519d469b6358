// What the matrix-vector products of every format share.
#pragma once
#include "prelude.hip"

#include "prelude/packs.hip"

// All of y = alpha op(A) x + beta y but A, and whether op conjugates.
template <class X, class T> struct Operands {
    Scalar<T> alpha, beta;
    const X* x;
    T* y;
    // If `narrow`, y has the 16-bit type of x instead.
    i64 conjugated, narrow;

    template <class A> DEVICE T entry(A value) const { return conjugate_if(conjugated, T(value)); }

    // Finishes a row, given all of its sum. A zero alpha hides NaN in either pointer mode.
    DEVICE void store(i64 row, T sum) const {
        T factor = alpha.get();
        if (factor == T(0)) sum = T(0);
        if constexpr (2 * sizeof(X) == sizeof(T)) {
            if (narrow) {
                const T old = beta.get() == T(0) ? T(0) : T(((X*)y)[row]);
                ((X*)y)[row] = X(blend(factor, sum, beta.get(), &old));
                return;
            }
        }
        y[row] = blend(factor, sum, beta.get(), y + row);
    }
};

// Reads the matrix. One that is larger than the cache must not push x out of it, and one that
// fits should stay there for the next product.
template <bool LARGE, class T> DEVICE T load_matrix(const T* from) {
    return LARGE ? load_streaming(from) : load_cached(from);
}

// The same, in one request if a complex number is known to be ALIGNED to its size.
template <bool ALIGNED, bool STREAMING = false, class T> DEVICE T load_whole(const T* from) {
    if constexpr (ALIGNED)
        return load_matrix<STREAMING>((const Pack<T, 1>*)from).at[0];
    else
        return load_matrix<STREAMING>(from);
}

// The entries that a lane asks for before it waits for any.
constexpr int IN_FLIGHT = 4;

// With the wave whole, as it is at every exchange in these kernels.
template <int LANES> using Lanes = Group<LANES, true>;
using Whole = Lanes<WAVE>;

// The number of this wave, were it in that block of BLOCK threads.
DEVICE i64 wave_index(u32 block) { return i64(block) * (BLOCK / WAVE) + threadIdx.x / WAVE; }

// The shuffle tells the compiler that the lanes agree.
DEVICE u32 wave_in_block() { return Whole::shuffle(threadIdx.x / WAVE, 0); }

// Waves first..=last each bring a `sum` to their `slot`. Tells the last to come, which gets the
// total and puts the `counter` back to zero. Nobody waits.
template <class T, class Slot>
DEVICE bool collect(i32* counter, Slot slot, int own, int first, int last, T& sum) {
    i32 ticket = 0;
    if (Whole::lane() == 0) {
        *slot(own) = sum;
        ticket = add_release(counter, 1);
    }
    if (Whole::shuffle(ticket, 0) != last - first) return false;

    load_acquire(counter);
    sum = 0;
    for (int other = first + Whole::lane(); other <= last; other += WAVE) sum += *slot(other);
    sum = Whole::sum(sum);
    if (Whole::lane() == 0) store_relaxed(counter, 0);
    return true;
}

template <class T> constexpr bool CAN_PAIR = false;
template <> constexpr bool CAN_PAIR<f32> = true;
template <> constexpr bool CAN_PAIR<f64> = true;

// The same for two lanes, in one trip to memory and with no fence: the first to come leaves its sum in
// the `ticket`. Zero stands for a signalling NaN there, which no arithmetic gives.
template <class T> DEVICE bool pair_up(T* ticket, T& sum) {
    auto exchange = [&](auto none) {
        using Bits = decltype(none);
        const Bits other = atomic_cas((Bits*)ticket, Bits(0), bit_cast<Bits>(sum) ^ none);
        if (other) sum += bit_cast<T>(other ^ none), store_relaxed((Bits*)ticket, Bits(0));
        return other != 0;
    };
    if constexpr (sizeof(T) == 4)
        return exchange(i32(0x7f800001));
    else
        return exchange(i64(0x7ff0000000000001));
}

// The inclusive prefix sum, begun afresh at each lane that `restarts`.
template <class T> DEVICE T segmented_scan(T value, bool restarts) {
    const u64 starts = Whole::ballot(restarts) | 1;
    const int later = WAVE - 1 - Whole::lane();
    const int reach = WAVE == 32 ? __clz(u32(starts) << later) : __clzll(starts << later);
#pragma unroll
    for (int distance = 1; distance < WAVE; distance *= 2) {
        if (distance > 1 && !Whole::any(distance <= reach)) break;
        T before = Whole::shuffle_up(value, distance);
        if (distance <= reach) value += before;
    }
    return value;
}
