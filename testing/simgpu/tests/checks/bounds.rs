//! Who may touch which memory.

use crate::harness::*;
use simgpu::api::*;

/// Copies `from[i]` to `to[j]`.
fn copy_element(to: usize, j: isize, from: usize, i: isize) {
    let source = "template <class T>\n\
                  __global__ void copy(T* to, long j, const T* from, long i) {\n\
                      to[j] = from[i];\n\
                  }";
    Kernel::named(source, "copy<int>").run(1, 1, &[to, j as usize, from, i as usize]);
}

fn read(address: usize) -> i32 {
    // SAFETY: valid in the correct programs; in the others the fault is the point.
    unsafe { (address as *const i32).read_volatile() }
}

cases! {
    the_first_and_last_elements_are_in_bounds {
        let (to, from) = (upload(&[1, 2, 3]), upload(&[4, 5, 6, 7, 8]));
        copy_element(to, 2, from, 0);
        copy_element(to, 0, from, 4);
        assert_eq!(download::<i32>(to, 3), [8, 2, 4]);
    }

    writing_one_past_the_end => [
        "kernel copy<int>", "write of 4 bytes, 0 bytes past the end of a device allocation of 12",
        "at parts/test.hip:3"
    ] {
        copy_element(allocate(12), 3, allocate(20), 0);
    }

    reading_one_before_the_start => ["read of 4 bytes, 4 bytes before a device allocation of 20"] {
        copy_element(allocate(12), 0, allocate(20), -1);
    }

    a_kernel_reading_host_memory => ["kernel copy<int>", "host memory"] {
        copy_element(allocate(4), 0, Box::into_raw(Box::new(1)) as usize, 0);
    }

    a_kernel_reading_through_null => ["kernel copy<int>", "null pointer"] {
        copy_element(allocate(4), 0, 0, 1);
    }

    a_kernel_reading_freed_memory => ["a freed device allocation of 8 bytes"] {
        let freed = allocate(8);
        ok(hipFreeAsync(freed, NULL_STREAM));
        copy_element(allocate(8), 0, freed, 0);
    }

    overrunning_shared_memory => ["0 bytes past the end of the 128 bytes of __shared__ tile"] {
        per_thread(1, 33, "__shared__ int tile[32], next[32]; next[0] = 0; tile[t] = t;");
    }

    overrunning_the_shared_memory_of_a_template => ["4 bytes before the 8 bytes of __shared__ s"] {
        let source = "template <class T> __device__ inline T* get() { __shared__ T s[2]; return s; }
                      template <class T> __global__ void k(T* x) { *x = get<T>()[*x]; }";
        Kernel::named(source, "k<int>").run(1, 1, &[upload(&[-1])]);
    }

    overrunning_a_local_array => ["outside a local variable"] {
        per_thread(1, 5, "int a[4] = {}; a[t] = 1; out[t] = a[t / 2];");
    }

    dividing_by_zero => ["thread (2, 0, 0): integer division by zero"] {
        per_thread(1, 3, "out[t] = 7 / (t - 2);");
    }

    constants_and_local_arrays_are_reachable {
        let body = "static const int primes[] = {2, 3, 5}; int a[3] = {};
                    a[t] = primes[t]; __syncthreads(); out[t] = a[0] + a[1] + a[2];";
        assert_eq!(per_thread(1, 3, body), [2, 3, 5]);
    }

    the_host_reading_device_memory => ["the host read device memory, at byte 4 of a device"] {
        let device = upload(&[1, 2]);
        copy_element(device, 0, device, 1);
        read(device + 4);
    }

    the_host_writing_device_memory => ["the host wrote device memory"] {
        // SAFETY: none; the fault is the point.
        unsafe { (allocate(4) as *mut i32).write_volatile(1) };
    }

    both_sides_reach_pinned_and_managed_memory {
        let pinned = get(|out| hipHostMalloc(out, 4, 0));
        let managed = get(|out| hipMallocManaged(out, 4, 1));
        ok(hipMemset(pinned, 1, 4));
        copy_element(managed, 0, pinned, 0);
        assert_eq!(read(managed), 0x0101_0101);
    }

    a_copy_past_the_end => ["hipMemcpy: out of bounds: 12 bytes"] {
        download::<i32>(allocate(8), 3);
    }

    a_copy_from_the_wrong_side => ["hipMemcpyDtoDAsync: the source is not on the device"] {
        let host = [0_u8; 4];
        // SAFETY: both have four bytes.
        unsafe { hipMemcpyDtoDAsync(allocate(4), host.as_ptr() as usize, 4, NULL_STREAM) };
    }

    fresh_memory_holds_junk {
        assert!(download::<f64>(allocate(24), 3).iter().all(|x| x.is_nan()));
        let body = "__shared__ float s; out[t] = isnan(s); s = 0;";
        assert_eq!(per_thread(9, 1, body), [1; 9]);
    }

    only_live_allocations_can_be_freed {
        let device = allocate(64);
        assert_eq!([4, device + 8, device, device].map(|start| hipFree(start)), [1, 1, 0, 1]);
        assert_eq!(hipMalloc(Some(&mut 0), 9 << 30), 2);
        assert_eq!([hipGetLastError(), hipGetLastError()], [2, 0]);
    }
}
