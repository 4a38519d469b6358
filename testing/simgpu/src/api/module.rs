//! Loading and launching. Modules stay loaded until the process ends.

use super::{INVALID_IMAGE, INVALID_VALUE, NOT_FOUND, SUCCESS, Status, answer, refuse, text};
use crate::kernel::{Dim3, Kernel, Launch, Module, Signature};
use crate::mode;
use crate::queue::{self, Action, Work};
use std::ffi::c_char;
use std::slice;

pub struct ModuleHandle(&'static dyn Module);
pub struct FunctionHandle(&'static dyn Kernel);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLoadData(
    out: Option<&mut *const ModuleHandle>,
    image: *const u8,
) -> Status {
    if image.is_null() {
        return refuse(INVALID_VALUE);
    }
    // SAFETY: the caller passes a whole code object.
    match unsafe { mode::load(image) } {
        Ok(module) => answer(out, Box::into_raw(Box::new(ModuleHandle(module)))),
        Err(error) => {
            eprintln!("simgpu: hipModuleLoadData: {error}");
            refuse(INVALID_IMAGE)
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleGetFunction(
    out: Option<&mut *const FunctionHandle>,
    module: Option<&ModuleHandle>,
    name: *const c_char,
) -> Status {
    let Some(module) = module.filter(|_| !name.is_null()) else { return refuse(INVALID_VALUE) };
    // SAFETY: the caller passes a C string.
    let name = unsafe { text(name) };
    let Some(kernel) = module.0.kernel(&name) else {
        eprintln!("simgpu: hipModuleGetFunction: no name expression was lowered to {name:?}");
        return refuse(NOT_FOUND);
    };
    answer(out, Box::into_raw(Box::new(FunctionHandle(kernel))))
}

/// Packs `kernelParams`, which points to each argument in turn.
unsafe fn pack(signature: &Signature, arguments: *const *const u8) -> Vec<u8> {
    let mut packed = vec![0; signature.argument_bytes()];
    for (index, place) in signature.parameters.iter().enumerate() {
        // SAFETY: the caller passes one argument for each parameter.
        let argument = unsafe { slice::from_raw_parts(*arguments.add(index), place.len()) };
        packed[place.clone()].copy_from_slice(argument);
    }
    packed
}

/// Copies the buffer that `extra` describes. Like HIP, accepts only this order of its entries.
unsafe fn unwrap(extra: *const usize) -> Result<Vec<u8>, String> {
    const BUFFER_POINTER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    const END: usize = 3;
    // SAFETY: each entry is read only once those before it have shown that it exists.
    unsafe {
        if *extra != BUFFER_POINTER || *extra.add(2) != BUFFER_SIZE || *extra.add(4) != END {
            return Err("`extra` is not {BUFFER_POINTER, buffer, BUFFER_SIZE, &size, END}".into());
        }
        Ok(match *(*extra.add(3) as *const usize) {
            0 => Vec::new(),
            size => slice::from_raw_parts(*extra.add(1) as *const u8, size).to_vec(),
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLaunchKernel(
    function: Option<&FunctionHandle>,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    stream: usize,
    arguments: *const *const u8,
    extra: *const usize,
) -> Status {
    let call = "hipModuleLaunchKernel";
    let Some(&FunctionHandle(kernel)) = function else { return refuse(INVALID_VALUE) };
    let (grid, block) = (Dim3([grid_x, grid_y, grid_z]), Dim3([block_x, block_y, block_z]));
    let arguments = match (arguments.is_null(), extra.is_null()) {
        _ if dynamic_shared_bytes > 0 => Err("dynamic shared memory is not simulated".into()),
        // SAFETY: the caller's contract.
        (false, true) => Ok(unsafe { pack(kernel.signature(), arguments) }),
        // SAFETY: the caller's contract.
        (true, false) => unsafe { unwrap(extra) },
        (true, true) => Ok(Vec::new()),
        (false, false) => Err("both `kernelParams` and `extra` are given".into()),
    };
    let launch = arguments
        .map(|arguments| Launch { kernel, grid, block, arguments })
        .and_then(|launch| launch.check().map(|()| launch))
        .unwrap_or_else(|cause| fail!("{call} of {}: {cause}", kernel.signature().name));
    // SAFETY: the launch owns its arguments.
    unsafe { queue::lock().submit(stream, Work { call, action: Action::Launch(launch) }) };
    SUCCESS
}
