//! Compiling, arguments and launch shapes.

use crate::harness::*;
use simgpu::api::*;
use std::{env, fs, ptr};

fn bounded() -> Kernel {
    let source = "struct Pair { int* out; long value; };
                  template <int N> __global__ void __launch_bounds__(2 * N) k(Pair p, void*) {
                      atomicAdd(p.out, p.value);
                  }";
    Kernel::named(source, "k<48>")
}

cases! {
    a_launch_may_fill_its_bounds_and_pass_a_dangling_pointer {
        let out = upload(&[0]);
        bounded().run(3, 96, &[out, 2, 0xdead_0000]);
        assert_eq!(download::<i32>(out, 1), [576]);
    }

    too_few_arguments => ["hipModuleLaunchKernel of k<48>: 16 bytes of arguments", "[16, 8]"] {
        bounded().run(1, 1, &[0, 0]);
    }

    too_many_arguments => ["32 bytes of arguments do not match"] {
        bounded().run(1, 1, &[0; 4]);
    }

    exceeding_the_launch_bounds => ["exceeds its __launch_bounds__(96)"] {
        bounded().run(1, 97, &[0; 3]);
    }

    exceeding_a_named_bound => ["exceeds its __launch_bounds__(8)"] {
        let source = "constexpr int N = 8; __global__ void __launch_bounds__(N, 2) k() {}";
        Kernel::new(source).run(1, 9, &[]);
    }

    exceeding_a_named_bound_of_a_template => ["exceeds its __launch_bounds__(8)"] {
        let source = "constexpr int N = 8;
                      template <class> __global__ void __launch_bounds__(N) k() {}";
        Kernel::named(source, "k<int>").run(1, 9, &[]);
    }

    an_empty_grid => ["the launch is empty"] {
        bounded().run(0, 1, &[0; 3]);
    }

    too_large_a_grid => ["reaches 2^32 threads"] {
        bounded().run(1 << 26, 64, &[0; 3]);
    }

    too_much_shared_memory => ["65540 bytes of shared memory"] {
        per_thread(1, 1, "__shared__ int s[16385]; s[t] = 1;");
    }

    other_kernels_shared_memory_does_not_count {
        let source = "#define K(name) __global__ void name(int* x) { __shared__ int s[16384]; \
                                                                     s[*x] = 7; *x = s[3]; }
                      K(j) K(k)";
        let x = upload(&[3]);
        Kernel::new(source).run(1, 1, &[x]);
        assert_eq!(download::<i32>(x, 1), [7]);
    }

    separate_arguments_are_packed_by_alignment {
        let kernel = Kernel::new("__global__ void k(char a, double* x, float b) { *x = a + b; }");
        let (a, out, b) = (3_u8, allocate(8), 0.5_f32);
        let arguments = [&raw const a, (&raw const out).cast(), (&raw const b).cast()];
        kernel.launch_raw(ONE_THREAD, NULL_STREAM, arguments.as_ptr(), ptr::null());
        assert_eq!(download::<f64>(out, 1), [3.5]);
    }

    every_thread_of_a_three_dimensional_grid_runs_once {
        let source = "__global__ void k(int* out) {
            int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
            int t = ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x;
            out[t + threadIdx.x] += 1 + __lane_id();
        }";
        let out = upload(&[0; 24 * 105]);
        Kernel::new(source).launch([[2, 3, 4], [3, 5, 7]], NULL_STREAM, &[out]);
        assert_eq!(download::<i32>(out, 24 * 105), table(24 * 105, |t| 1 + t % 105 % wave()));
    }

    an_error_in_the_source_reaches_the_log {
        let log = compile("\n__global__ void k() { missing(); }", "k").err().unwrap();
        assert!(log.contains("parts/test.hip:2") && log.contains("missing"), "{log}");
    }

    foreign_code_is_refused {
        // SAFETY: the image is longer than any header.
        assert_eq!(unsafe { hipModuleLoadData(Some(&mut ptr::null()), [0; 64].as_ptr()) }, 200);
    }

    programs_are_recorded_once {
        let (root, source) = (tempfile::tempdir().unwrap(), "__global__ void k() {}");
        // SAFETY: this process runs one test.
        unsafe { env::set_var("SIMGPU_RECORD", root.path()) };
        (0..2).for_each(|_| Kernel::new(source).run(1, 1, &[]));
        let folders: Vec<_> = fs::read_dir(&root).unwrap().map(|entry| entry.unwrap()).collect();
        assert_eq!(folders.len(), 1);
        let read = |file| fs::read_to_string(folders[0].path().join(file)).unwrap();
        assert_eq!(read("source.hip"), "#include \"parts/test.hip\"\n");
        assert_eq!(read("headers/parts/test.hip"), source);
        assert_eq!(read("names"), "k\n");
        assert!(read("options").ends_with(&format!("\n-DWAVE={}\n", wave())));
    }
}
