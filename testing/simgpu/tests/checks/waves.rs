//! What the built-ins compute, also when a wave diverges.

use crate::harness::*;

cases! {
    shuffles_stay_within_their_width {
        let body = "out[t] = __shfl(t, 11, 8) | __shfl_up(t, 3, 8) << 8
                           | int(__shfl_down(double(t), 3, 8)) << 16 | __shfl_xor(t, 9, 8) << 24;";
        let expected = table(100 / 8 * 8, |t| {
            let up = if t % 8 >= 3 { t - 3 } else { t };
            let down = if t % 8 < 5 { t + 3 } else { t };
            // An earlier group may be read, a later one may not.
            let xor = if t & 8 == 0 { t } else { t ^ 9 };
            (t / 8 * 8 + 3) | up << 8 | down << 16 | xor << 24
        });
        assert_eq!(per_thread(1, 96, body), expected);
    }

    a_shuffle_from_a_lane_that_has_ended_gives_junk {
        assert_eq!(per_thread(1, 2, "if (t == 0) out[t] = __shfl(5, 1);"), [0x7ff7_a5a5, 0]);
    }

    a_vote_counts_the_lanes_of_its_branch {
        let body = "out[t] = t % 4 ? __popcll(__ballot(1))
                                   : 100 * __all(t % 4 == 0) + __any(t & 1);";
        let expected = table(128, |t| if t % 4 == 0 { 100 } else { wave() / 4 * 3 });
        assert_eq!(per_thread(1, 128, body), expected);
    }

    groups_with_different_trip_counts_meet_after_their_loop {
        let body = "int sum = 0;
                    for (int i = 0; i < t / 4; i++) sum += __shfl_xor(t, 1, 4);
                    out[t] = sum * 100 + __popcll(__ballot(1));";
        assert_eq!(per_thread(1, 128, body), table(128, |t| t / 4 * (t ^ 1) * 100 + wave()));
    }

    lanes_that_skip_a_branch_wait_before_the_next_iteration {
        let body = "for (int i = 0; i < 2 + blockDim.y; i++) {
                        for (int j = 0; j < 1 + blockDim.y; j++) out[t] += __popcll(__ballot(1));
                        if (t % 3 == i) __builtin_amdgcn_wave_barrier();
                    }";
        assert_eq!(per_thread(1, 64, body), table(64, |_| 6 * wave()));
    }

    a_wave_barrier_orders_the_lanes_of_each_group {
        let body = "__shared__ int s[64];
                    if (t / 8 == 2) return;
                    for (int i = 0; i <= t / 8; i++) {
                        s[t] = t + i;
                        __builtin_amdgcn_wave_barrier();
                        out[t] = s[t ^ 7];
                        __builtin_amdgcn_wave_barrier();
                    }";
        let expected = table(64, |t| if t / 8 == 2 { 0 } else { (t ^ 7) + t / 8 });
        assert_eq!(per_thread(1, 64, body), expected);
    }

    each_block_has_its_own_barrier_and_shared_memory {
        let body = "__shared__ int s[200];
                    if (threadIdx.x >= 200) return;
                    s[threadIdx.x] = t;
                    int count = __syncthreads_count(threadIdx.x % 2);
                    count += __syncthreads_or(threadIdx.x == 199);
                    count += 2 * __syncthreads_and(threadIdx.x);
                    out[t] = s[199 - threadIdx.x] * 1000 + count;";
        let mirror = |t| if t % 256 < 200 { (t + 199 - t % 256 * 2) * 1000 + 101 } else { 0 };
        assert_eq!(per_thread(50, 256, body), table(50 * 256, mirror));
    }

    atomics_return_the_old_value {
        let body = "if (t) return;
                    int x = 5;
                    out[0] = atomicAdd(&x, 2); out[1] = atomicMin(&x, -3);
                    out[2] = atomicMax(&x, 12);
                    out[3] = atomicCAS(&x, 11, 1); out[4] = atomicCAS(&x, 12, 6);
                    out[5] = atomicOr(&x, 9); out[6] = atomicAnd(&x, 10);
                    out[7] = atomicExch(&x, 4); out[8] = x;";
        assert_eq!(per_thread(1, 9, body), [5, 7, -3, 12, 12, 6, 15, 10, 4]);
    }

    bit_and_math_functions_match_hand_computed_values {
        let body = "if (t) return;
                    out[0] = __clz(t); out[1] = __clzll(t + 1); out[2] = __ffsll(1ull << 40);
                    out[3] = __brev(0x16000000 + t); out[4] = __umul64hi(1ull << 63, 10 + t);
                    out[5] = __float_as_int(sqrtf(t + 4)); out[6] = pow(2.0 + t, 10.0);
                    double x = 1 + ldexp(1.0, t - 30);
                    out[7] = ldexp(fma(x, x, -1 - ldexp(1.0, -29)), 60);";
        assert_eq!(per_thread(1, 8, body), [32, 63, 41, 0x68, 5, 0x4000_0000, 1024, 1]);
    }
}
