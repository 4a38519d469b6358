//! Exchanges between lanes, and control flow under EXEC.

use crate::harness::*;

/// What each thread of two waves gets from an expression in `t`.
#[track_caller]
fn expect(cases: &[(&str, &dyn Fn(usize) -> usize)]) {
    let threads = 2 * wave();
    let store = |(k, (text, _))| format!("out[{k} * {threads} + t] = {text};");
    let body: String = cases.iter().copied().enumerate().map(store).collect();
    let source = format!(
        "#define DPP(control, rows, zero) __builtin_amdgcn_update_dpp(999, t, control, rows, 15, zero)
         __device__ __attribute__((noinline)) int triple(int x) {{ return 3 * x; }}
         __global__ void k(int* out) {{ int t = threadIdx.x; {body} }}"
    );
    let out = allocate(4 * threads * cases.len());
    Kernel::new(&source).run(1, threads, &[out]);
    for (got, (text, expected)) in
        download::<i32>(out, threads * cases.len()).chunks(threads).zip(cases)
    {
        assert_eq!(got, table(threads, expected), "{text}");
    }
}

cases! {
    shuffles_and_votes {
        let w = wave();
        expect(&[
            ("__lane_id()", &|t| t % w),
            ("__shfl(t, 3, 8)", &|t| t / 8 * 8 + 3),
            ("__shfl_xor(t, WAVE / 2)", &|t| t ^ (w / 2)),
            ("__shfl_up(t, 2)", &|t| if t % w < 2 { t } else { t - 2 }),
            ("__popcll(__ballot(t % 4 == 1))", &|_| w / 4),
            ("t % 2 ? __popcll(__ballot(true)) : 0", &|t| t % 2 * w / 2),
            ("t % WAVE > 4 ? __builtin_amdgcn_readfirstlane(t) : 0", &|t| if t % w > 4 { t / w * w + 5 } else { 0 }),
            ("__builtin_amdgcn_readlane(t, 17)", &|t| t / w * w + 17),
            ("__builtin_amdgcn_ds_permute(4 * (t + 1), t)", &|t| t / w * w + (t + w - 1) % w),
            ("__builtin_amdgcn_ds_swizzle(t, 0x101f)", &|t| t ^ 4),
            ("__builtin_amdgcn_ds_swizzle(t, 0x0c3c)", &|t| (t & !3 | 1) ^ 3),
            ("__syncthreads_count(t < 40)", &|_| 40),
        ]);
    }

    data_parallel_primitives {
        expect(&[
            ("DPP(0x1b, 15, false)", &|t| t ^ 3),
            ("DPP(0x103, 15, false)", &|t| if t % 16 < 13 { t + 3 } else { 999 }),
            ("DPP(0x112, 15, true)", &|t| if t % 16 < 2 { 0 } else { t - 2 }),
            ("DPP(0x121, 15, false)", &|t| t / 16 * 16 + (t + 15) % 16),
            ("DPP(0x140, 5, false)", &|t| if t / 16 % 2 == 0 { t ^ 15 } else { 999 }),
            ("DPP(0x141, 15, false)", &|t| t ^ 7),
        ]);
        if wave() == 64 {
            expect(&[
                ("DPP(0x142, 10, false)", &|t| if t / 16 % 2 == 1 { t / 16 * 16 - 1 } else { 999 }),
                ("DPP(0x143, 12, false)", &|t| if t % 64 >= 32 { t / 64 * 64 + 31 } else { 999 }),
                ("DPP(0x138, 15, false)", &|t| if t % 64 == 0 { 999 } else { t - 1 }),
            ]);
        } else {
            expect(&[
                ("DPP(0x165, 15, false)", &|t| t ^ 5),
                ("__builtin_amdgcn_mov_dpp8(t, 034567012)", &|t| t / 8 * 8 + [2, 1, 0, 7, 6, 5, 4, 3][t % 8]),
                ("__builtin_amdgcn_permlanex16(0, t, 0x76543210, 0xfedcba98, false, false)", &|t| t ^ 16),
            ]);
        }
    }

    loops_calls_and_arrays_in_registers {
        let steps = |t: usize| std::iter::successors(Some(t + 1), |&n| (n > 1).then(|| [n / 2, 3 * n + 1][n % 2])).count() - 1;
        expect(&[
            ("({ int s = 0; for (int n = t + 1; n > 1; s++) n = n % 2 ? 3 * n + 1 : n / 2; s; })", &steps),
            ("t % 3 ? triple(t) : 1", &|t| if t % 3 == 0 { 1 } else { 3 * t }),
            (
                "({ using V = int __attribute__((ext_vector_type(32))); V v = t; v[t % 32] = 500; v[t * 3 % 32]; })",
                &|t| if t % 16 == 0 { 500 } else { t },
            ),
        ]);
    }

    every_thread_knows_its_place {
        let source = "__global__ void k(int* out) {
            int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
            int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
            int t = block * blockDim.x * blockDim.y * blockDim.z + thread;
            out[t] += t + gridDim.z;
        }";
        let out = upload(&[0; 24 * 105]);
        Kernel::new(source).launch([[2, 3, 4], [7, 5, 3]], NULL_STREAM, &[out]);
        assert_eq!(download::<i32>(out, 24 * 105), table(24 * 105, |t| t + 4));
    }
}
