//! Reports what goes wrong inside a running kernel.

use super::abi::SHARED_MARGIN;
use super::compile::{run, tool};
use super::module::Kernel;
use crate::memory::{self, STACKS, locate};
use crate::shadow;
use std::path::Path;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

static KERNEL: AtomicPtr<Kernel> = AtomicPtr::new(ptr::null_mut());

/// Names the running kernel for as long as it lives.
pub struct Running(());

impl Running {
    pub fn new(kernel: &Kernel) -> Running {
        KERNEL.store(ptr::from_ref(kernel).cast_mut(), Release);
        Running(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        KERNEL.store(ptr::null_mut(), Release);
    }
}

fn running_kernel() -> Option<&'static Kernel> {
    // SAFETY: modules are never unloaded.
    unsafe { KERNEL.load(Acquire).as_ref() }
}

fn report(kernel: &Kernel, cause: &str, instruction: usize) -> ! {
    // SAFETY: the lane that owns the state has stopped here for good.
    let state = unsafe { &*kernel.image.state() };
    fail!(
        "kernel {}, block {}, thread {}: {cause}{}",
        kernel.signature.name,
        state.block,
        state.thread,
        kernel.image.source_lines(instruction)
    )
}

fn describe(kernel: &Kernel, address: usize) -> String {
    let shared = kernel.image.shared.iter().find(|(bytes, _)| {
        (bytes.start - SHARED_MARGIN..bytes.end + SHARED_MARGIN).contains(&address)
    });
    if let Some((bytes, mangled)) = shared {
        let name = run(tool("c++filt", Path::new("/")).arg(mangled)).unwrap_or_default();
        let name = name.trim().rsplit("::").next().unwrap_or_default();
        locate(address, bytes, format!("the {} bytes of __shared__ {name}", bytes.len()))
    } else if STACKS.contains(&address) {
        "outside a local variable".into()
    } else {
        memory::lock().describe(address)
    }
}

/// `State::fault`.
pub extern "C" fn failed_check(address: usize, size: usize, write: bool, instruction: usize) -> ! {
    let kernel = running_kernel().expect("only kernels call this");
    let access = if write { "write" } else { "read" };
    let place = describe(kernel, address);
    report(kernel, &format!("out of bounds: {access} of {size} bytes, {place}"), instruction)
}

/// Reports a signal if its handler, the caller, is on a lane's stack.
pub fn report_if_in_kernel(signal: i32, address: usize, instruction: usize) {
    let on_fiber = STACKS.contains(&(&raw const signal as usize));
    let Some(kernel) = running_kernel().filter(|_| on_fiber) else { return };
    let cause = match (signal, shadow::subject(address)) {
        (libc::SIGFPE, _) => "integer division by zero, or its overflow".into(),
        (libc::SIGILL, _) => "trap".into(),
        (_, Some(subject)) => format!("out of bounds: access {}", describe(kernel, subject)),
        (_, None) => {
            "out of bounds: access through a wild pointer, or a write to a constant".into()
        }
    };
    report(kernel, &cause, instruction)
}
