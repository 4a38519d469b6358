//! Hands a program to the real hiprtc.

use super::rocm::{HIPRTC, functions};
use crate::program::{Compiled, Program};
use std::ffi::{CStr, CString, c_char};
use std::{io, ptr};

type Handle = usize;
type Text = *const c_char;

functions! {
    HIPRTC;
    hiprtcCreateProgram(out: &mut Handle, source: Text, name: Text, count: i32, headers: *const Text, names: *const Text);
    hiprtcAddNameExpression(program: Handle, name: Text);
    hiprtcCompileProgram(program: Handle, count: i32, options: *const Text);
    hiprtcGetLoweredName(program: Handle, name: Text, out: &mut Text);
    hiprtcGetCodeSize(program: Handle, out: &mut usize);
    hiprtcGetCode(program: Handle, out: *mut u8);
    hiprtcGetProgramLogSize(program: Handle, out: &mut usize);
    hiprtcGetProgramLog(program: Handle, out: *mut u8);
    hiprtcDestroyProgram(program: &mut Handle);
}

/// An error's text is the log.
pub fn compile(program: &Program) -> io::Result<Compiled> {
    let mut kept = Vec::new();
    let mut c = |text: &String| {
        kept.push(CString::new(text.as_str()).expect("it came from a C string"));
        kept[kept.len() - 1].as_ptr()
    };
    let (paths, headers): (Vec<_>, Vec<_>) =
        program.headers.iter().map(|(path, text)| (c(path), c(text))).unzip();
    let options: Vec<_> = program.options.iter().map(&mut c).collect();
    let names: Vec<_> = program.names.iter().map(&mut c).collect();
    let (source, file, count) = (c(&program.source), c"source.hip".as_ptr(), paths.len() as i32);

    let (mut handle, mut size) = (0, 0);
    // SAFETY: the strings outlive the program, and each buffer has the size that hiprtc states.
    unsafe {
        if hiprtcCreateProgram(&mut handle, source, file, count, headers.as_ptr(), paths.as_ptr())
            != 0
        {
            return Err(io::Error::other("hiprtc refuses the program"));
        }
        let compiles = names.iter().all(|&name| hiprtcAddNameExpression(handle, name) == 0)
            && hiprtcCompileProgram(handle, options.len() as i32, options.as_ptr()) == 0;
        let lower = |&name: &Text| {
            let mut symbol = ptr::null();
            hiprtcGetLoweredName(handle, name, &mut symbol);
            (!symbol.is_null()).then(|| CStr::from_ptr(symbol).to_string_lossy().into_owned())
        };
        let result = if compiles && let Some(symbols) = names.iter().map(lower).collect() {
            hiprtcGetCodeSize(handle, &mut size);
            let mut code = vec![0; size];
            hiprtcGetCode(handle, code.as_mut_ptr());
            Ok(Compiled { code, symbols })
        } else {
            hiprtcGetProgramLogSize(handle, &mut size);
            let mut log = vec![0; size + 1];
            hiprtcGetProgramLog(handle, log.as_mut_ptr());
            Err(io::Error::other(String::from_utf8_lossy(&log).trim_end_matches('\0')))
        };
        hiprtcDestroyProgram(&mut handle);
        result
    }
}
