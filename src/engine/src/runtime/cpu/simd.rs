//! Picks the instruction set at run time. All paths fuse the same multiply-adds, and so give the
//! same bits.

use once_cell::sync::Lazy;

use super::lanes::Isa;

/// Compiles a loop twice, for AVX2 with FMA and for any processor, and runs the better one.
///
/// It goes inside a task. What the loop calls must be inlined to benefit. As a closure the loop gets
/// an [`Isa`]. With `wide:` there is a third copy, for AVX-512, if that type fills its registers.
macro_rules! vectorized {
    (wide: $Lanes:ty, |$isa:pat_param| $body:expr) => {
        $crate::runtime::cpu::simd::run::<$Lanes, _>(
            #[inline(always)]
            |$isa| $body,
        )
    };
    (|$isa:pat_param| $body:expr) => {
        vectorized!(wide: (), |$isa| $body)
    };
    ($body:expr) => {
        vectorized!(|_| $body)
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
        if const { <$T>::TYPE.is_complex() } { vectorized!(body()) } else { body() }
    }};
}

/// `ROCSPARSE_CPU_ISA=portable` turns the fast path off.
pub fn has_avx2() -> bool {
    static FOUND: Lazy<bool> = Lazy::new(|| {
        let allowed = std::env::var_os("ROCSPARSE_CPU_ISA").is_none_or(|isa| isa != "portable");
        #[cfg(target_arch = "x86_64")]
        let has_features = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("popcnt");
        #[cfg(not(target_arch = "x86_64"))]
        let has_features = false;
        allowed && has_features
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
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn opaque(mut word: usize) -> usize {
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) word, options(pure, nomem, nostack, preserves_flags));
    }
    word
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(clippy::extra_unused_type_parameters))]
pub fn run<Lanes, R>(body: impl FnOnce(Isa) -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,fma,bmi1,popcnt")]
        fn with_avx2<R>(body: impl FnOnce(Isa) -> R) -> R {
            // SAFETY: this function has the features.
            body(unsafe { Isa::with_registers(32) })
        }
        #[target_feature(enable = "avx512f")]
        fn with_avx512<R>(body: impl FnOnce(Isa) -> R) -> R {
            // SAFETY: as above.
            body(unsafe { Isa::with_registers(64) })
        }
        if const { size_of::<Lanes>() >= 64 } && is_x86_feature_detected!("avx512f") {
            // SAFETY: the processor has the feature.
            return unsafe { with_avx512(body) };
        }
        // SAFETY: the processor has these features.
        return unsafe { with_avx2(body) };
    }
    body(Isa::PORTABLE)
}
