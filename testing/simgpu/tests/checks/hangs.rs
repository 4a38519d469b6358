//! Waiting, and waiting for ever.

use crate::harness::*;

/// Item `i` waits until item `i - 1` has stored its depth in `out`, and then stores its own.
fn chain(blocks: usize, threads: usize, choose_item: &str) -> Vec<i32> {
    let source = format!(
        "__global__ void k(int* out, int* tickets) {{
            int i; {choose_item}
            int depth = 0;
            while (i && !(depth = __hip_atomic_load(out + i - 1, __ATOMIC_ACQUIRE, 4)))
                __builtin_amdgcn_s_sleep(1);
            __hip_atomic_store(out + i, depth + 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
        }}"
    );
    let out = upload(&[0; 200]);
    Kernel::new(&source).run(blocks, threads, &[out, upload(&[0])]);
    download(out, 200)
}

cases! {
    waves_may_wait_for_waves_with_earlier_tickets {
        let by_ticket = "__shared__ int ticket;
                         if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
                         __syncthreads();
                         i = ticket * 4 + threadIdx.x / WAVE;";
        assert_eq!(chain(50, 4 * wave(), by_ticket), table(200, |i| i + 1));
    }

    relying_on_the_order_of_blocks => ["kernel k: hang", "spins", "parts/test.hip:5"] {
        chain(200, 1, "i = blockIdx.x;");
    }

    a_lane_waiting_for_its_own_wave => ["hang", "of the same wave cannot run on"] {
        chain(1, 2, "i = threadIdx.x;");
    }

    lanes_may_take_turns_inside_a_loop_that_all_of_them_stay_in {
        let body = "for (bool done = false; __any(!done);) {
                        int depth = t ? __hip_atomic_load(out + t - 1, __ATOMIC_ACQUIRE, 4) : 0;
                        if (!done && (depth || !t)) {
                            __hip_atomic_store(out + t, depth + 1, __ATOMIC_RELEASE, 4);
                            done = true;
                        } else {
                            __builtin_amdgcn_s_sleep(1);
                        }
                    }";
        assert_eq!(per_thread(1, 128, body), table(128, |t| t + 1));
    }

    resident_blocks_may_wait_for_one_another_without_sleeping {
        let body = "atomicAdd(out, 1); while (atomicAdd(out, 0) < 4) {}";
        assert_eq!(per_thread(4, 1, body), [4, 0, 0, 0]);
    }

    some_blocks_see_others_half_done {
        let body = "int others = atomicAdd(out, 1); __threadfence(); atomicSub(out, 1);
                    __threadfence(); atomicMax(out + 1, others);
                    atomicAdd(out, 1); __threadfence(); __threadfence(); atomicSub(out, 1);";
        assert!(per_thread(200, 1, body)[1] > 0);
    }

    threads_at_different_barriers => ["a barrier can never complete", "waits at another"] {
        per_thread(1, 128, "if (t < 70) __syncthreads(); out[t] = 1; __syncthreads();");
    }

    spinning_on_a_thread_that_is_behind_a_barrier => ["hang", "thread (0, 0, 0) spins"] {
        let body = "while (t == 0 && !atomicAdd(out, 0)) __builtin_amdgcn_s_sleep(1);
                    __syncthreads();
                    atomicAdd(out, 1);";
        per_thread(1, 128, body);
    }

    an_endless_loop => ["kernel k: hang: no block has ended"] {
        per_thread(1, 1, "while (!*(volatile int*)out) {}");
    }
}
