//! A thread's floating-point controls: its rounding mode, and whether it flushes tiny numbers.
//!
//! Helpers take the caller's for each job, or a result would depend on which thread ran which task.

cfg_select! {
    target_arch = "x86_64" => {
        /// MXCSR, without the flags of past exceptions.
        pub fn controls() -> usize {
            let mut register = 0u32;
            // SAFETY: it writes four bytes to a valid place.
            unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut register, options(nostack)) };
            register as usize & !0x3f
        }

        unsafe fn set(controls: usize) {
            // SAFETY: it reads the low four bytes of a valid place.
            unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const controls, options(nostack)) }
        }
    }
    target_arch = "aarch64" => {
        pub fn controls() -> usize {
            let register;
            // SAFETY: it only reads a register.
            unsafe { std::arch::asm!("mrs {}, fpcr", out(reg) register, options(nostack)) };
            register
        }

        unsafe fn set(controls: usize) {
            // SAFETY: the caller's promise.
            unsafe { std::arch::asm!("msr fpcr, {}", in(reg) controls, options(nostack)) }
        }
    }
    _ => {
        unsafe extern "C" {
            safe fn fegetround() -> i32;
            fn fesetround(mode: i32) -> i32;
        }

        pub fn controls() -> usize {
            fegetround() as usize
        }

        unsafe fn set(controls: usize) {
            // SAFETY: the caller's promise.
            unsafe { fesetround(controls as i32) };
        }
    }
}

/// # Safety
/// `wanted` must come from [`controls`], on a thread whose work this one is about to share.
pub unsafe fn adopt(wanted: usize) {
    if controls() != wanted {
        // SAFETY: the caller's promise: the same code already runs under these controls.
        unsafe { set(wanted) }
    }
}
