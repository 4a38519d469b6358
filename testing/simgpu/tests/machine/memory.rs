//! Each address space, at each width.

use crate::harness::*;

cases! {
    shared_private_and_constant_memory_directly_and_through_flat_pointers {
        let body = "static const int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
                    __shared__ int ints[100];
                    __shared__ signed char bytes[100];
                    __shared__ double doubles[200];
                    int local[300];
                    for (int k = 0; k < 300; k++) local[k] = k * t + out[t];
                    ints[t] = t, bytes[t] = -t, doubles[t] = t, doubles[t + 100] = 2 * t;
                    __syncthreads();
                    int* volatile flat = t % 2 ? ints : local;
                    out[t] = flat[99 - t] + bytes[99 - t] + local[2 * t] + primes[t % 8]
                             + int(doubles[99 - t] + doubles[199 - t]);";
        let flat = |t: usize| (99 - t) * if t % 2 == 1 { 1 } else { t };
        let expected = |t| flat(t) + 2 * (99 - t) + 2 * t * t + [2, 3, 5, 7, 11, 13, 17, 19][t % 8];
        assert_eq!(per_thread(1, 100, body), table(100, expected));
    }

    narrow_loads_extend_and_narrow_stores_spare_their_neighbours {
        let source = "__global__ void k(const signed char* in, int* out) {
            int t = threadIdx.x;
            using Shorts = short __attribute__((ext_vector_type(2)));
            auto shorts = (const short*)in;
            out[t] = in[t + 1], out[t + 1] = (unsigned char)in[t + 2], out[t + 2] = shorts[t + 3];
            ((Shorts*)out)[t + 3] = Shorts{shorts[t + 2], shorts[t]};
            ((char*)out)[t + 17] = 0x11, ((short*)out)[t + 9] = ((const int*)in)[t + 1] >> 16;
        }";
        let (input, out) = (upload(&[0x8382_8180_u32, 0x8786_8584]), upload(&[0xaa_u32; 5]));
        Kernel::new(source).run(1, 1, &[input, out]);
        assert_eq!(download::<u32>(out, 5), [0xffff_ff81, 0x82, 0xffff_8786, 0x8180_8584, 0x8786_11aa]);
    }

    atomic_operations_in_global_and_shared_memory {
        let source = "using U = unsigned long long;
            __device__ __forceinline__ void all(U* to, int t) {
                atomicAdd(to, U(t) << 28);
                atomicMin((int*)(to + 1), 50 - t);
                atomicMax(to + 2, U(t) << 57);
                atomicOr((unsigned*)(to + 3), 1u << t % 20);
                atomicAdd((float*)(to + 4), 0.5f);
                atomicAdd((double*)(to + 5), 0.25);
                if (atomicCAS((int*)(to + 6), 0, 7) == 0) atomicAdd(to + 7, U(1));
                atomicAdd(to + 8, atomicExch(to + 9, U(3)));
            }
            __global__ void k(U* global, U* copy) {
                __shared__ U shared[10];
                int t = threadIdx.x;
                if (t < 10) shared[t] = 0;
                __syncthreads();
                all(global, t), all(shared, t);
                __syncthreads();
                if (t < 10) copy[t] = shared[t];
            }";
        let (global, copy) = (upload(&[0_u64; 10]), allocate(80));
        Kernel::new(source).run(1, 100, &[global, copy]);
        let (least, single) = (u64::from(-49_i32 as u32), 50_f32.to_bits().into());
        let expected = [4950 << 28, least, 99 << 57, 0xf_ffff, single, 25_f64.to_bits(), 7, 1, 297, 3];
        assert_eq!([global, copy].map(|out| download::<u64>(out, 10)), [expected; 2]);
    }
}
