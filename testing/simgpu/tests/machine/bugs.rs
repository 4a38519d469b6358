//! Planted bugs, beside the correct programs that they come from.

use crate::harness::*;

/// Item `i` waits for item `i - 1`, and stores its own depth.
fn chain(blocks: usize, threads: usize, item: &str) -> Vec<i32> {
    let body = format!(
        "int i = {item}, depth = 0;
         while (i && !(depth = __hip_atomic_load(out + i - 1, __ATOMIC_ACQUIRE, 4)))
             __builtin_amdgcn_s_sleep(1);
         __hip_atomic_store(out + i, depth + 1, __ATOMIC_RELAXED, 4);"
    );
    per_thread(blocks, threads, &body)
}

/// Each lane's rank among the odd lanes of its wave, by a ballot that is kept in this type.
fn ranks_are_right(ballot: &str) -> bool {
    let body = format!(
        "{ballot} odd = __ballot(t % 2); out[t] = __popcll(odd & ((1ull << t % WAVE) - 1));"
    );
    per_thread(1, 128, &body) == table(128, |t| t % wave() / 2)
}

cases! {
    waves_may_wait_for_one_another {
        assert_eq!(chain(1, 8 * wave(), "t / WAVE")[..8], [1, 2, 3, 4, 5, 6, 7, 8]);
    }

    lanes_of_one_wave_waiting_for_one_another => ["kernel k: hang", "spins with the lanes 0x2,", "s_sleep"] {
        chain(1, 2, "t");
    }

    relying_on_the_order_of_blocks => ["kernel k: hang", "blocks have not started"] {
        chain(200, 1, "t");
    }

    an_endless_loop => ["kernel k: hang: no block has ended"] {
        per_thread(1, 1, "while (!*(volatile int*)out) {}");
    }

    a_32_bit_ballot_goes_wrong_in_waves_of_64 {
        assert!(ranks_are_right("unsigned long long"));
        assert_eq!(ranks_are_right("unsigned"), wave() == 32);
    }

    arguments_are_laid_out_as_the_metadata_says {
        let source = "struct S { char c; double d; };
                      __global__ void k(short a, int b, S s, long* out) { *out = a + b + s.c + s.d; }";
        let out = allocate(8);
        Kernel::new(source).run(1, 1, &[20 << 32 | 0xffff_0001, 0x7703, 400_f64.to_bits() as usize, out]);
        assert_eq!(download::<i64>(out, 1), [424]);
    }

    words_for_a_kernel_that_takes_ints => ["24 bytes of arguments do not match", "[4, 4, 8]"] {
        let source = "__global__ void k(int m, int n, int* out) { *out = m * n; }";
        Kernel::new(source).run(1, 1, &[2, 3, allocate(4)]);
    }

    more_threads_than_the_metadata_allows => ["__launch_bounds__(64)"] {
        Kernel::new("__global__ void __launch_bounds__(64) k() {}").run(1, 65, &[]);
    }

    an_unknown_opcode_even_where_nothing_reaches_it => ["unknown instruction", "v_sin_f32"] {
        per_thread(1, 1, "if (out[t]) out[t] = __builtin_amdgcn_sinf(t);");
    }

    an_unknown_modifier => ["unknown instruction", "mul:2"] {
        per_thread(1, 1, r#"asm("v_add_f32 %0, 1.0, 1.0 mul:2" : "=v"(out[t]));"#);
    }

    a_global_overrun => ["thread 69: out of bounds: write of 4 bytes, 0 bytes past the end", "global_store"] {
        per_thread(1, 70, "out[t + 1] = t;");
    }

    a_shared_overrun => ["thread 63: out of bounds: read", "256 bytes of shared memory"] {
        per_thread(1, 64, "__shared__ int s[64]; s[t] = t; __syncthreads(); out[t] = s[t + 1];");
    }

    a_private_overrun => ["out of bounds: read", "private memory"] {
        per_thread(1, 1, "volatile int local[8] = {}; out[t] = local[out[t] + 100];");
    }

    a_trap => ["thread 2: trap"] {
        per_thread(1, 4, "if (t == 2) __builtin_trap();");
    }
}
