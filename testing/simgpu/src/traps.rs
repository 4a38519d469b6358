//! Turns processor faults into reports, and passes on those that are not ours.

use crate::{memory, queue, source};
use libc::{c_int, c_void, sigaction, siginfo_t, ucontext_t};
use std::sync::OnceLock;
use std::{mem, ptr};

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL];
static EARLIER: OnceLock<[sigaction; 4]> = OnceLock::new();

pub fn install() {
    // SAFETY: zeroes are a valid `sigaction`, and both callbacks have the signatures asked for.
    EARLIER.get_or_init(|| unsafe {
        libc::atexit(queue::check_at_exit);
        let mut action: sigaction = mem::zeroed();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO;
        SIGNALS.map(|signal| {
            let mut earlier = mem::zeroed();
            libc::sigaction(signal, &action, &mut earlier);
            earlier
        })
    });
}

extern "C" fn on_fault(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes both to a handler installed with SA_SIGINFO.
    let (info, context) = unsafe { (&*info, &*context.cast::<ucontext_t>()) };
    // SAFETY: these four signals all carry an address.
    let address = unsafe { info.si_addr() } as usize;
    let registers = &context.uc_mcontext.gregs;

    source::report_if_in_kernel(signal, address, registers[libc::REG_RIP as usize] as usize);
    if signal == libc::SIGSEGV && memory::DEVICE.contains(&address) {
        let verb = if registers[libc::REG_ERR as usize] & 2 == 0 { "read" } else { "wrote" };
        let place = memory::lock().describe(address);
        fail!("the host {verb} device memory, {place} (RUST_BACKTRACE=1 shows where)");
    }
    queue::check_early_reads();

    for (&ours, earlier) in SIGNALS.iter().zip(EARLIER.wait()) {
        // SAFETY: restores what `sigaction` gave us. The fault recurs when we return.
        unsafe { libc::sigaction(ours, earlier, ptr::null_mut()) };
    }
    if info.si_code <= 0 {
        // SAFETY: always callable. A signal that was sent, not caused, would not recur.
        unsafe { libc::raise(signal) };
    }
}
