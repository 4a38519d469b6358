//! How fast the simulator compiles, launches and allocates, in processor time.

#[allow(dead_code, unused_macros, reason = "the tests use the rest")]
#[path = "../tests/checks/harness.rs"]
mod harness;

use harness::*;
use simgpu::api::*;

/// Processor seconds for one call of `work`, child processes included.
fn seconds(repeats: u32, mut work: impl FnMut()) -> f64 {
    let now = || -> f64 {
        let used = |who| {
            // SAFETY: zeroes are a valid `rusage`, which the call overwrites.
            let usage = unsafe {
                let mut usage = std::mem::zeroed();
                libc::getrusage(who, &mut usage);
                usage
            };
            [usage.ru_utime, usage.ru_stime].map(|t| t.tv_sec as f64 + t.tv_usec as f64 * 1e-6)
        };
        [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].into_iter().flat_map(used).sum()
    };
    work();
    let start = now();
    (0..repeats).for_each(|_| work());
    (now() - start) / f64::from(repeats)
}

fn kernel(body: &str) -> Kernel {
    Kernel::new(&format!(
        "__global__ void k(float* x) {{
            int t = blockIdx.x * blockDim.x + threadIdx.x; float v = x[t]; {body} x[t] = v;
        }}"
    ))
}

fn main() {
    const THREADS: usize = 1 << 22;
    let x = upload(&vec![0_f32; THREADS]);
    let reduction = "for (int d = WAVE / 2; d; d /= 2) v += __shfl_xor(v, d);";
    let exchange = "__shared__ float s[256]; s[t % 256] = v; __syncthreads(); v = s[~t & 255];";

    println!("compile and load: {:.0} ms", 1e3 * seconds(10, || _ = kernel(reduction)));
    for (name, body) in [("no sites", "v++;"), ("barrier", exchange), ("reduction", reduction)] {
        let kernel = kernel(body);
        let time = seconds(3, || kernel.run(THREADS / 256, 256, &[x]));
        println!("{name}: {:.0} M threads/s", THREADS as f64 / time / 1e6);
    }
    let small = kernel("v++;");
    println!(
        "launch 256 threads and wait: {:.1} us",
        1e6 * seconds(9999, || small.run(1, 256, &[x]))
    );
    println!(
        "allocate and free 4 KiB: {:.2} us",
        1e6 * seconds(99999, || ok(hipFree(allocate(4096))))
    );
}
