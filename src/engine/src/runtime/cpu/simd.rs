//! Picks the instruction set at run time. All paths fuse the same multiply-adds, and so give the
//! same bits.

use once_cell::sync::Lazy;

/// Compiles a loop twice, for AVX2 with FMA and for any processor, and runs the better one.
///
/// It goes inside a task. What the loop calls must be inlined to benefit. With `wide:` there is a
/// third copy, for AVX-512.
macro_rules! vectorized {
    (wide: $body:expr) => {
        vectorized!(@run_wide $body)
    };
    ($body:expr) => {
        vectorized!(@run $body)
    };
    (@$run:ident $body:expr) => {
        $crate::runtime::cpu::simd::$run(
            #[inline(always)]
            || $body,
        )
    };
}

/// [`vectorized!`] for a scalar loop that has fused multiply-adds only if its type is complex.
macro_rules! fused {
    ($T:ty, $body:expr) => {{
        #[allow(unused_mut, reason = "only some bodies change what they capture")]
        let mut body = {
            #[inline(always)]
            || $body
        };
        if const { <$T>::TYPE.is_complex() } {
            $crate::runtime::cpu::simd::run(body)
        } else {
            body()
        }
    }};
}

/// `ROCSPARSE_CPU_ISA=portable` turns the fast path off.
pub fn has_avx2() -> bool {
    static FOUND: Lazy<bool> = Lazy::new(|| {
        let allowed = std::env::var_os("ROCSPARSE_CPU_ISA").is_none_or(|isa| isa != "portable");
        allowed
            && cfg_select! {
                           target_arch = "x86_64" => {
                               is_x86_feature_detected!("avx2")
                                   && is_x86_feature_detected!("fma")
                                   && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt")
                           }
                           _ => { false }
                       }
    });
    *FOUND
}

/// Whether AVX-512 gathers beat separate loads. They do from Intel's Sapphire Rapids on, which is
/// also where its 16-bit floats begin; before that microcode slows them, and on AMD they are slow.
#[cfg(target_arch = "x86_64")]
pub fn has_fast_gathers() -> bool {
    has_avx2() && is_x86_feature_detected!("avx512fp16") && is_x86_feature_detected!("avx512vl")
}

/// A word that the compiler must work out in a register of its own, and can then know nothing about.
#[inline(always)]
pub fn opaque(mut word: usize) -> usize {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) word, options(pure, nomem, nostack, preserves_flags));
    }
    word
}

#[inline(always)]
pub fn run<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,fma,bmi1,popcnt")]
        fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the processor has these features.
        return unsafe { with_avx2(body) };
    }
    body()
}

#[inline(always)]
pub fn run_wide<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() && is_x86_feature_detected!("avx512f") {
        #[target_feature(enable = "avx512f")]
        fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the processor has the feature.
        return unsafe { with_avx512(body) };
    }
    run(body)
}
