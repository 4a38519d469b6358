//! hiprtc.

use super::text;
use crate::mode;
use crate::program::{Compiled, Program};
use std::ffi::{CString, c_char};

/// A `hiprtcResult`.
pub type RtcStatus = i32;

const SUCCESS: RtcStatus = 0;
const INVALID_INPUT: RtcStatus = 3;
const INVALID_PROGRAM: RtcStatus = 4;
const COMPILATION: RtcStatus = 6;
const NAME_EXPRESSION_NOT_VALID: RtcStatus = 10;

#[derive(Default)]
pub struct ProgramHandle {
    program: Program,
    lowered_names: Vec<CString>,
    code: Vec<u8>,
    /// With its terminating zero.
    log: Vec<u8>,
}

fn answer<T>(out: Option<&mut T>, value: Option<T>) -> RtcStatus {
    let Some(out) = out else { return INVALID_INPUT };
    let Some(value) = value else { return INVALID_PROGRAM };
    *out = value;
    SUCCESS
}

unsafe fn copy_out(out: *mut u8, bytes: Option<&[u8]>) -> RtcStatus {
    let Some(bytes) = bytes else { return INVALID_PROGRAM };
    if out.is_null() {
        return INVALID_INPUT;
    }
    // SAFETY: the caller has asked for the size.
    unsafe { out.copy_from(bytes.as_ptr(), bytes.len()) };
    SUCCESS
}

unsafe fn texts(strings: *const *const c_char, count: i32) -> Vec<String> {
    // SAFETY: the caller passes `count` C strings.
    (0..count).map(|index| unsafe { text(*strings.add(index as usize)) }).collect()
}

/// A major version that never existed. The minor one changes with the format of compiled code.
#[unsafe(no_mangle)]
pub extern "C" fn hiprtcVersion(major: Option<&mut i32>, minor: Option<&mut i32>) -> RtcStatus {
    answer(major, Some(599)).max(answer(minor, Some((mode::version() >> 34) as i32)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hiprtcGetErrorString(status: RtcStatus) -> *const c_char {
    let name = match status {
        SUCCESS => c"HIPRTC_SUCCESS",
        INVALID_INPUT => c"HIPRTC_ERROR_INVALID_INPUT",
        INVALID_PROGRAM => c"HIPRTC_ERROR_INVALID_PROGRAM",
        COMPILATION => c"HIPRTC_ERROR_COMPILATION",
        NAME_EXPRESSION_NOT_VALID => c"HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
        _ => c"HIPRTC_ERROR_INTERNAL_ERROR",
    };
    name.as_ptr()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiprtcCreateProgram(
    out: Option<&mut *mut ProgramHandle>,
    source: *const c_char,
    _name: *const c_char,
    header_count: i32,
    headers: *const *const c_char,
    header_names: *const *const c_char,
) -> RtcStatus {
    if source.is_null() || header_count > 0 && (headers.is_null() || header_names.is_null()) {
        return INVALID_INPUT;
    }
    // SAFETY: the caller's contract.
    let (source, names, headers) =
        unsafe { (text(source), texts(header_names, header_count), texts(headers, header_count)) };
    let headers = names.into_iter().zip(headers).collect();
    let program = Program { source, headers, ..Program::default() };
    let handle = ProgramHandle { program, log: vec![0], ..ProgramHandle::default() };
    answer(out, Some(Box::into_raw(Box::new(handle))))
}

#[unsafe(no_mangle)]
pub extern "C" fn hiprtcDestroyProgram(
    handle: Option<&mut Option<Box<ProgramHandle>>>,
) -> RtcStatus {
    handle.and_then(Option::take).map_or(INVALID_PROGRAM, |_| SUCCESS)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiprtcAddNameExpression(
    handle: Option<&mut ProgramHandle>,
    name: *const c_char,
) -> RtcStatus {
    let Some(handle) = handle else { return INVALID_PROGRAM };
    if name.is_null() {
        return INVALID_INPUT;
    }
    // SAFETY: the caller passes a C string.
    handle.program.names.push(unsafe { text(name) });
    SUCCESS
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiprtcCompileProgram(
    handle: Option<&mut ProgramHandle>,
    option_count: i32,
    options: *const *const c_char,
) -> RtcStatus {
    let Some(handle) = handle else { return INVALID_PROGRAM };
    if option_count > 0 && options.is_null() {
        return INVALID_INPUT;
    }
    // SAFETY: the caller's contract.
    handle.program.options = unsafe { texts(options, option_count) };
    match mode::compile(&handle.program) {
        Ok(Compiled { code, symbols }) => {
            let c_string = |symbol| CString::new(symbol).expect("it came from a C string");
            handle.lowered_names = symbols.into_iter().map(c_string).collect();
            handle.code = code;
            SUCCESS
        }
        Err(log) => {
            handle.log = format!("{log}\0").into_bytes();
            COMPILATION
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiprtcGetLoweredName(
    handle: Option<&ProgramHandle>,
    name: *const c_char,
    out: Option<&mut *const c_char>,
) -> RtcStatus {
    let Some(handle) = handle else { return INVALID_PROGRAM };
    if name.is_null() {
        return INVALID_INPUT;
    }
    // SAFETY: the caller passes a C string.
    let name = unsafe { text(name) };
    match handle.program.names.iter().zip(&handle.lowered_names).find(|pair| *pair.0 == name) {
        Some((_, lowered)) => answer(out, Some(lowered.as_ptr())),
        None => NAME_EXPRESSION_NOT_VALID,
    }
}

macro_rules! product {
    ($field:ident, $get_size:ident, $get:ident) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $get_size(
            handle: Option<&ProgramHandle>,
            out: Option<&mut usize>,
        ) -> RtcStatus {
            answer(out, handle.map(|handle| handle.$field.len()))
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $get(handle: Option<&ProgramHandle>, out: *mut u8) -> RtcStatus {
            // SAFETY: the caller's contract.
            unsafe { copy_out(out, handle.map(|handle| handle.$field.as_slice())) }
        }
    };
}

product!(code, hiprtcGetCodeSize, hiprtcGetCode);
product!(log, hiprtcGetProgramLogSize, hiprtcGetProgramLog);
