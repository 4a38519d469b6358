// Work distribution, and exchanges among the lanes of a wave or the threads of a block.
#pragma once

// first, first + step, ... below last, for a range-based `for`.
struct Steps {
    i64 first, last, step;

    DEVICE Steps begin() const { return *this; }
    DEVICE i64 end() const { return last; }
    DEVICE i64 operator*() const { return first; }
    DEVICE void operator++() { first += step; }
    DEVICE bool operator!=(i64 limit) const { return first < limit; }
};

// The items of 0..count that fall to this thread's group of LANES, whatever the grid's size.
template <int LANES = 1> DEVICE Steps my_share(i64 count) {
    i64 thread = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    return {thread / LANES, count, i64(gridDim.x) * blockDim.x / LANES};
}

struct Sum {
    template <class T> DEVICE T operator()(T a, T b) const { return a + b; }
};
struct Least {
    template <class T> DEVICE T operator()(T a, T b) const { return smaller(a, b); }
};
struct Greatest {
    template <class T> DEVICE T operator()(T a, T b) const { return larger(a, b); }
};

// The place of the lowest set bit, or 64 if there is none.
DEVICE int lowest_bit(u64 bits) { return __popcll(~bits & (bits - 1)); }

// LANES neighbouring lanes of one wave. Every lane of the group must make each call. If the whole
// wave does too, say TOGETHER: NVIDIA then needs no lane mask at run time.
template <int LANES, bool TOGETHER = false> struct Group {
    static_assert(LANES <= WAVE && (LANES & (LANES - 1)) == 0, "a power of two within a wave");

    static DEVICE int lane() { return threadIdx.x % LANES; }

    // This lane's part of first..last.
    static DEVICE Steps share(i64 first, i64 last) { return {first + lane(), last, LANES}; }

    // `value` as lane `from` holds it.
    template <class T> static DEVICE T shuffle(T value, int from) {
        return by_words(value, [=](int word) {
#if ON_NVIDIA
            return __shfl_sync(members(), word, from, LANES);
#else
            return __shfl(word, from, LANES);
#endif
        });
    }

    // `value` as lane `lane() ^ bits` holds it.
    template <class T> static DEVICE T shuffle_xor(T value, int bits) {
        return by_words(value, [=](int word) {
#if ON_NVIDIA
            return __shfl_xor_sync(members(), word, bits, LANES);
#else
            return __shfl_xor(word, bits, LANES);
#endif
        });
    }

    // `value` as lane `lane() - distance` holds it; the first lanes keep their own.
    template <class T> static DEVICE T shuffle_up(T value, int distance) {
        return by_words(value, [=](int word) {
#if ON_NVIDIA
            return __shfl_up_sync(members(), word, distance, LANES);
#else
            return __shfl_up(word, distance, LANES);
#endif
        });
    }

    // Bit i is lane i's `vote`.
    static DEVICE u64 ballot(bool vote) {
#if ON_NVIDIA
        u64 votes = __ballot_sync(members(), vote);
#else
        u64 votes = __ballot(vote);
#endif
        return votes >> first_lane() & EVERY_LANE;
    }

    static DEVICE bool any(bool vote) { return ballot(vote) != 0; }
    static DEVICE bool all(bool vote) { return ballot(!vote) == 0; }

    // Ends each turn of a loop that a vote controls, if lanes part at the end of its body. AMD's
    // compiler would give each way a loop of its own, and lose lanes there: see docs/amd.md.
    static DEVICE void rejoin() {
#if !ON_NVIDIA
        __builtin_amdgcn_wave_barrier();
#endif
    }

    // How many of the lanes before this one are set in a ballot.
    static DEVICE int rank(u64 votes) { return __popcll(votes & ((1ull << lane()) - 1)); }

    // Every lane gets the same bits.
    template <class T, class Op> static DEVICE T reduce(T value, Op op) {
#pragma unroll
        for (int bits = LANES / 2; bits > 0; bits /= 2) value = op(value, shuffle_xor(value, bits));
        return value;
    }

    template <class T> static DEVICE T sum(T value) { return reduce(value, Sum{}); }

    // The inclusive prefix sum.
    template <class T> static DEVICE T scan(T value) {
#pragma unroll
        for (int distance = 1; distance < LANES; distance *= 2) {
            T before = shuffle_up(value, distance);
            if (lane() >= distance) value = before + value;
        }
        return value;
    }

    // Makes the lanes' earlier writes visible to one another.
    static DEVICE void sync() {
#if ON_NVIDIA
        __syncwarp(members());
#else
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
        __builtin_amdgcn_wave_barrier();
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#endif
    }

private:
    static constexpr u64 EVERY_LANE = ~0ull >> (64 - LANES);

    static DEVICE int first_lane() { return threadIdx.x % WAVE / LANES * LANES; }
    static DEVICE u32 members() { return TOGETHER ? ~0u : u32(EVERY_LANE << first_lane()); }

    template <class T, class Move> static DEVICE T by_words(T value, Move move) {
        if constexpr (LANES == 1) {
            return value;
        } else if constexpr (sizeof(T) < 4) {
            return T(move(value));
        } else {
            struct Words {
                int at[sizeof(T) / 4];
            };
            Words words = bit_cast<Words>(value);
#pragma unroll
            for (int& word : words.at) word = move(word);
            return bit_cast<T>(words);
        }
    }
};

using Wave = Group<WAVE>;

// All THREADS threads of a block. Every one of them must make each call.
template <int THREADS> struct Block {
    static_assert(THREADS % WAVE == 0, "whole waves");
    static constexpr int WAVES = THREADS / WAVE;

    // This thread's part of first..last.
    static DEVICE Steps share(i64 first, i64 last) { return {first + threadIdx.x, last, THREADS}; }

    // Every thread gets the same bits.
    template <class T, class Op> static DEVICE T reduce(T value, Op op) {
        const T* partial = publish(Wave::reduce(value, op));
        value = partial[0];
        for (int wave = 1; wave < WAVES; wave++) value = op(value, partial[wave]);
        return value;
    }

    template <class T> static DEVICE T sum(T value) { return reduce(value, Sum{}); }

    // Once all threads are here, the first calls `work`, and they all get the result.
    template <class Work> static DEVICE auto once(Work work) {
        __shared__ decltype(work()) result;
        __syncthreads();
        if (threadIdx.x == 0) result = work();
        __syncthreads();
        return result;
    }

    // The exclusive prefix sum of integers, and their total.
    template <class T> static DEVICE T offset(T value, T& total) {
        T through = Wave::scan(value), before = through - value;
        const T* partial = publish(through);
        total = 0;
        for (int wave = 0; wave < WAVES; wave++) {
            if (wave < int(threadIdx.x / WAVE)) before += partial[wave];
            total += partial[wave];
        }
        return before;
    }

private:
    // Shows every thread what the last lane of each wave holds.
    template <class T> static DEVICE const T* publish(T value) {
        __shared__ T partial[WAVES];
        __syncthreads(); // an earlier call may still be reading
        if (Wave::lane() == WAVE - 1) partial[threadIdx.x / WAVE] = value;
        __syncthreads();
        return partial;
    }
};
