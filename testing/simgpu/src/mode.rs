//! Chooses what compiles and runs kernels: `machine` if there is a real hiprtc, else `source`.

use crate::kernel::Module;
use crate::program::{Compiled, Program};
use crate::{machine, source};
use std::io;

/// Changes with anything that goes into a code object.
pub fn version() -> u64 {
    machine::version().unwrap_or_else(source::version)
}

/// An error's text is the log.
pub fn compile(program: &Program) -> io::Result<Compiled> {
    let compiled = if machine::version().is_some() {
        machine::compile(program)?
    } else {
        let symbols = program.names.iter().map(|name| source::lower(name)).collect();
        Compiled { code: source::compile(program)?, symbols }
    };
    program.record().unwrap_or_else(|error| fail!("SIMGPU_RECORD: {error}"));
    Ok(compiled)
}

/// # Safety
/// `code` points to a whole code object, of either kind.
pub unsafe fn load(code: *const u8) -> io::Result<&'static dyn Module> {
    // SAFETY: the caller's promise.
    unsafe { if machine::version().is_some() { machine::load(code) } else { source::load(code) } }
}
