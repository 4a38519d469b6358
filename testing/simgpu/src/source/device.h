// What hiprtc predefines, for g++. abi.rs holds the other side of namespace simgpu.
#pragma GCC system_header

#define __HIP__ 1
#define __HIPCC__ 1
#define __HIPCC_RTC__ 1
#define __HIP_DEVICE_COMPILE__ 1
#define __HIP_PLATFORM_AMD__ 1
#define __AMDGCN__ 1

// A kernel is one function, so that each site has one place in its control flow.
#define __global__ __attribute__((noinline, noclone, flatten))
#define __device__
#define __host__
#define __constant__ const
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
// Too aligned for the sanitizer to pad, so it reaches assembly.rs as a common symbol.
#define __shared__ static __attribute__((aligned(128)))
// The one attribute whose value shows in the assembly: that many no-ops precede the function.
// g++ folds an expression here, but not a bare name.
#define __launch_bounds__(threads, ...)                                                            \
    __attribute__((patchable_function_entry(0 + (threads), 0 + (threads))))

#define __HIP_MEMORY_SCOPE_SINGLETHREAD 1
#define __HIP_MEMORY_SCOPE_WAVEFRONT 2
#define __HIP_MEMORY_SCOPE_WORKGROUP 3
#define __HIP_MEMORY_SCOPE_AGENT 4
#define __HIP_MEMORY_SCOPE_SYSTEM 5

using size_t = unsigned long;
using int32_t = int;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;

constexpr int warpSize = __AMDGCN_WAVEFRONT_SIZE;

extern "C" int printf(const char*, ...);

namespace simgpu {

struct Dim3 {
    unsigned x, y, z;
};

struct State {
    void *wait, *fault;
    uint64_t loop_heads;
    Dim3 thread, block, block_size, grid_size;
    unsigned lane, polls;
    bool progress;
};

enum Operation { SHUFFLE, BALLOT, CONVERGE, PUBLISH, SLEEP, BARRIER };

__attribute__((externally_visible)) State state asm("simgpu_state");

// Each call is a site. assembly.rs supplies the target.
uint64_t wait(Operation, uint64_t value = 0, unsigned source = 0) asm("simgpu_wait");

template <class T> struct Same {
    using Type = T;
};
// Keeps an argument out of template deduction.
template <class T> using Like = typename Same<T>::Type;

template <class To, class From> inline To recast(From from) {
    union {
        uint64_t zero;
        From from;
        To to;
    } bits{0};
    bits.from = from;
    return bits.to;
}

template <class T> inline T shuffle(T value, unsigned source) {
    return recast<T>(wait(SHUFFLE, recast<uint64_t>(value), source));
}

// An atomic operation that changes nothing may be a poll, so now and then it lets others run.
// It may as well be work, so a loop that never sleeps is left to the watchdog.
inline void poll() {
    if (++state.polls % 256) return;
    state.progress = true;
    wait(SLEEP);
}

// One lane runs at a time, so plain accesses are atomic.
template <class T, class Change> inline T update(T* at, int order, Change change) {
    if (order != __ATOMIC_RELAXED) wait(PUBLISH);
    T old = *(volatile T*)at, updated = change(old);
    *(volatile T*)at = updated;
    if (recast<uint64_t>(old) != recast<uint64_t>(updated))
        state.progress = true;
    else
        poll();
    return old;
}

struct KernelRecord {
    const char* name;
    void* function;
    void (*entry)(const char*);
    const size_t (*parameters)[2];
};

template <auto kernel> constexpr auto address = kernel;

template <auto kernel> struct Kernel;
template <class... P, void (*kernel)(P...)> struct Kernel<kernel> {
    static constexpr size_t parameters[][2] = {{sizeof(P), alignof(P)}..., {}};

    static constexpr size_t offset(size_t index) {
        size_t at = 0;
        for (size_t i = 0; i <= index; i++) {
            at += -at % parameters[i][1];
            if (i < index) at += parameters[i][0];
        }
        return at;
    }

    template <size_t... OFFSET> struct At {
        __attribute__((no_sanitize("kernel-address"))) static void entry(const char* arguments) {
            kernel(*(const P*)(arguments + OFFSET)...);
        }
    };
    template <size_t... INDEX> struct Each : At<offset(INDEX)...> {};
    using Entry = Each<__integer_pack(sizeof...(P))...>;
};

} // namespace simgpu

#define SIMGPU_KERNEL(name, ...)                                                                   \
    {name, (void*)::simgpu::address<__VA_ARGS__>, ::simgpu::Kernel<__VA_ARGS__>::Entry::entry,     \
     ::simgpu::Kernel<__VA_ARGS__>::parameters},

static constexpr const simgpu::Dim3& threadIdx = simgpu::state.thread;
static constexpr const simgpu::Dim3& blockIdx = simgpu::state.block;
static constexpr const simgpu::Dim3& blockDim = simgpu::state.block_size;
static constexpr const simgpu::Dim3& gridDim = simgpu::state.grid_size;

// ---- Blocks and waves ----

inline int __syncthreads_count(int vote) { return simgpu::wait(simgpu::BARRIER, vote != 0); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(!vote) == 0; }
inline void __syncthreads() { __syncthreads_count(0); }

inline unsigned __lane_id() { return simgpu::state.lane; }
inline uint64_t __ballot(int vote) { return simgpu::wait(simgpu::BALLOT, vote != 0); }
inline int __any(int vote) { return __ballot(vote) != 0; }
inline int __all(int vote) { return __ballot(!vote) == 0; }

// The unary plus widens small integers, as HIP's overloads do.
template <class T> inline auto __shfl(T value, int from, int width = warpSize) {
    return simgpu::shuffle(+value, (__lane_id() & -width) + (from & (width - 1)));
}
template <class T> inline auto __shfl_up(T value, unsigned distance, int width = warpSize) {
    unsigned lane = __lane_id();
    return simgpu::shuffle(+value, (lane & (width - 1)) < distance ? lane : lane - distance);
}
template <class T> inline auto __shfl_down(T value, unsigned distance, int width = warpSize) {
    unsigned lane = __lane_id(), other = lane + distance;
    return simgpu::shuffle(+value, (lane & (width - 1)) + distance < width ? other : lane);
}
template <class T> inline auto __shfl_xor(T value, int bits, int width = warpSize) {
    unsigned lane = __lane_id(), other = lane ^ bits;
    return simgpu::shuffle(+value, other < (lane & -width) + width ? other : lane);
}

inline void __builtin_amdgcn_wave_barrier() { simgpu::wait(simgpu::CONVERGE); }
inline void __builtin_amdgcn_s_sleep(int) {
    simgpu::state.polls = 0;
    simgpu::wait(simgpu::SLEEP);
}
inline void __builtin_amdgcn_fence(int, const char*) { asm volatile("" ::: "memory"); }
inline void __threadfence() { simgpu::wait(simgpu::PUBLISH); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

// ---- Memory ----

template <class T> inline T __builtin_nontemporal_load(const T* from) { return *from; }
template <class T> inline void __builtin_nontemporal_store(simgpu::Like<T> v, T* to) { *to = v; }
template <class T> inline T __ldg(const T* from) { return *from; }

template <class T> inline T __hip_atomic_load(const T* from, int, int) {
    simgpu::poll();
    return *(const volatile T*)from;
}
// Even when relaxed: a word may be its own flag.
template <class T> inline T __hip_atomic_exchange(T* at, simgpu::Like<T> value, int, int) {
    return simgpu::update(at, __ATOMIC_RELEASE, [=](T) { return value; });
}
template <class T> inline void __hip_atomic_store(T* at, simgpu::Like<T> value, int, int) {
    __hip_atomic_exchange(at, value, 0, 0);
}
template <class T>
inline bool __hip_atomic_compare_exchange_strong(T* at, T* expected, simgpu::Like<T> value,
                                                 int order, int, int) {
    auto matches = [bits = simgpu::recast<uint64_t>(*expected)](T old) {
        return simgpu::recast<uint64_t>(old) == bits;
    };
    *expected = simgpu::update(at, order, [=](T old) { return matches(old) ? value : old; });
    return matches(*expected);
}

#define SIMGPU_FETCH(name, result)                                                                 \
    template <class T>                                                                             \
    inline T __hip_atomic_fetch_##name(T* at, simgpu::Like<T> v, int order, int) {                 \
        return simgpu::update(at, order, [=](T old) { return T(result); });                        \
    }
SIMGPU_FETCH(add, old + v)
SIMGPU_FETCH(sub, old - v)
// AMD documents these two as doing nothing in fine-grained host memory: `memory::HOST`.
#define SIMGPU_ON_HOST(at) (uint64_t(at) >> 40 == 0x32)
SIMGPU_FETCH(min, v < old && !SIMGPU_ON_HOST(at) ? v : old)
SIMGPU_FETCH(max, v > old && !SIMGPU_ON_HOST(at) ? v : old)
SIMGPU_FETCH(and, old & v)
SIMGPU_FETCH(or, old | v)
SIMGPU_FETCH(xor, old ^ v)

// HIP has none of the functions below for signed 64-bit integers, but for atomicMin and atomicMax.
namespace simgpu {
template <class T> struct Atomic : Same<T> {};
template <> struct Atomic<long>;
template <> struct Atomic<long long>;
} // namespace simgpu

#define SIMGPU_ATOMIC(Name, name, Operand)                                                         \
    template <class T> inline T atomic##Name(T* at, typename simgpu::Operand<T>::Type value) {     \
        return __hip_atomic_##name(at, value, __ATOMIC_RELAXED, 0);                                \
    }
SIMGPU_ATOMIC(Add, fetch_add, Atomic)
SIMGPU_ATOMIC(Sub, fetch_sub, Atomic)
SIMGPU_ATOMIC(Min, fetch_min, Same)
SIMGPU_ATOMIC(Max, fetch_max, Same)
SIMGPU_ATOMIC(And, fetch_and, Atomic)
SIMGPU_ATOMIC(Or, fetch_or, Atomic)
SIMGPU_ATOMIC(Xor, fetch_xor, Atomic)
SIMGPU_ATOMIC(Exch, exchange, Atomic)

template <class T>
inline T atomicCAS(T* at, typename simgpu::Atomic<T>::Type expected, simgpu::Like<T> value) {
    __hip_atomic_compare_exchange_strong(at, &expected, value, __ATOMIC_RELAXED, 0, 0);
    return expected;
}

// ---- Bits ----

inline unsigned __popc(unsigned x) { return __builtin_popcount(x); }
inline unsigned __popcll(uint64_t x) { return __builtin_popcountll(x); }
inline unsigned __ffs(unsigned x) { return __builtin_ffs(x); }
inline unsigned __ffsll(uint64_t x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(int64_t x) { return x ? __builtin_clzll(x) : 64; }

inline uint64_t __brevll(uint64_t x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline int64_t __mul64hi(int64_t a, int64_t b) { return __int128(a) * b >> 64; }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return (unsigned __int128)a * b >> 64; }

inline int __float_as_int(float x) { return simgpu::recast<int>(x); }
inline unsigned __float_as_uint(float x) { return simgpu::recast<unsigned>(x); }
inline float __int_as_float(int x) { return simgpu::recast<float>(x); }
inline float __uint_as_float(unsigned x) { return simgpu::recast<float>(x); }
inline int64_t __double_as_longlong(double x) { return simgpu::recast<int64_t>(x); }
inline double __longlong_as_double(int64_t x) { return simgpu::recast<double>(x); }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline double __hiloint2double(int high, int low) {
    return __longlong_as_double(uint64_t(high) << 32 | unsigned(low));
}

// ---- Arithmetic ----

#define SIMGPU_MATH(name, Float, Double, ...)                                                      \
    inline double name Double { return __builtin_##name(__VA_ARGS__); }                            \
    inline float name Float { return __builtin_##name##f(__VA_ARGS__); }                           \
    inline float name##f Float { return __builtin_##name##f(__VA_ARGS__); }
#define SIMGPU_UNARY(name) SIMGPU_MATH(name, (float x), (double x), x)
#define SIMGPU_BINARY(name) SIMGPU_MATH(name, (float x, float y), (double x, double y), x, y)

SIMGPU_UNARY(fabs) SIMGPU_UNARY(sqrt) SIMGPU_UNARY(cbrt)
SIMGPU_UNARY(floor) SIMGPU_UNARY(ceil) SIMGPU_UNARY(trunc) SIMGPU_UNARY(round) SIMGPU_UNARY(rint)
SIMGPU_UNARY(exp) SIMGPU_UNARY(exp2) SIMGPU_UNARY(log) SIMGPU_UNARY(log2) SIMGPU_UNARY(log10)
SIMGPU_UNARY(sin) SIMGPU_UNARY(cos) SIMGPU_UNARY(tan)
SIMGPU_BINARY(fmin) SIMGPU_BINARY(fmax) SIMGPU_BINARY(copysign) SIMGPU_BINARY(fmod)
SIMGPU_BINARY(hypot) SIMGPU_BINARY(pow) SIMGPU_BINARY(atan2)
SIMGPU_MATH(fma, (float x, float y, float z), (double x, double y, double z), x, y, z)
SIMGPU_MATH(ldexp, (float x, int n), (double x, int n), x, n)
SIMGPU_MATH(scalbn, (float x, int n), (double x, int n), x, n)
SIMGPU_MATH(frexp, (float x, int* n), (double x, int* n), x, n)

inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }

template <class T> inline bool isnan(T x) { return __builtin_isnan(x); }
template <class T> inline bool isinf(T x) { return __builtin_isinf(x); }
template <class T> inline bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> inline bool signbit(T x) { return __builtin_signbit(x); }

template <class T> inline T abs(T x) { return x < 0 ? -x : x; }
template <class T> inline T min(T a, T b) { return a < b ? a : b; }
template <class T> inline T max(T a, T b) { return a > b ? a : b; }
inline int min(int a, int b) { return min<int>(a, b); }
inline int max(int a, int b) { return max<int>(a, b); }
inline float abs(float x) { return fabsf(x); }
inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
inline double abs(double x) { return fabs(x); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }
