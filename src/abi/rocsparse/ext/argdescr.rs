//! What AMD's library exports without declaring it.

use std::ffi::CStr;
use std::ptr::null;

use crate::auxiliary::spmat_formats;
use crate::debug::{self, Failure, Record};
use abi::Object;

use crate::prelude::*;

/// What the `void*` of an argument descriptor leads to.
struct Watcher {
    record: Record,
    thread: c_int,
}

impl Object for Watcher {
    type Inner = Self;

    const WHEN_NULL: ErrorKind = ErrorKind::InvalidPointer;
}

/// Creates an argument descriptor, which shows the calling thread's last failure while
/// `rocsparse_enable_debug_arguments` is in force. Its texts are valid until the next.
///
/// Before any failure the status is `success`, the texts are null and the index is -1.
#[entry]
fn rocsparse_argdescr_create(argdescr: *mut *mut c_void) -> Result {
    // SAFETY: it has no conditions. glibc has a function for it only from 2.30 on.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as c_int;
    argdescr.cast::<*mut Watcher>().create(Watcher { record: debug::record(), thread })
}

/// Destroys an argument descriptor. Null is allowed.
#[entry]
fn rocsparse_argdescr_free(argdescr: *mut c_void) -> Result {
    argdescr.cast::<Watcher>().destroy_if_present()
}

/// Stores the status of the failure.
#[entry]
fn rocsparse_argdescr_get_status(argdescr: *const c_void, status: *mut rocsparse_status) -> Result {
    status.write(read(argdescr, |last| Some(last.status))?.unwrap_or(rocsparse_status_success))
}

/// Stores the reason for the failure.
#[entry]
fn rocsparse_argdescr_get_msg(argdescr: *const c_void, msg: *mut *const c_char) -> Result {
    msg.write(text(argdescr, |last| Some(&last.reason))?)
}

/// Stores the name of the function that failed.
#[entry]
fn rocsparse_argdescr_get_function_name(
    argdescr: *const c_void,
    function_name: *mut *const c_char,
) -> Result {
    function_name.write(text(argdescr, |last| Some(&last.function))?)
}

/// Stores -1. AMD's library gives a line of its own source, which means nothing here.
#[entry]
fn rocsparse_argdescr_get_function_line(
    argdescr: *const c_void,
    function_line: *mut c_int,
) -> Result {
    argdescr.required()?;
    function_line.write(-1)
}

/// Stores the name of the argument that was refused, or null if no single one is to blame.
#[entry]
fn rocsparse_argdescr_get_name(argdescr: *const c_void, name: *mut *const c_char) -> Result {
    name.write(text(argdescr, |last| Some(&last.argument.as_ref()?.1))?)
}

/// Stores the position of that argument, from zero, or -1.
#[entry]
fn rocsparse_argdescr_get_index(argdescr: *const c_void, index: *mut c_int) -> Result {
    index.write(read(argdescr, |last| Some(last.argument.as_ref()?.0 as c_int))?.unwrap_or(-1))
}

/// Stores the id of the process.
#[entry]
fn rocsparse_argdescr_get_pid(argdescr: *const c_void, pid: *mut c_int) -> Result {
    argdescr.required()?;
    pid.write(std::process::id() as c_int)
}

/// Stores the id of the thread that created the descriptor.
#[entry]
fn rocsparse_argdescr_get_tid(argdescr: *const c_void, tid: *mut c_int) -> Result {
    tid.write(argdescr.cast::<Watcher>().get()?.thread)
}

fn read<T>(
    argdescr: Arg<*const c_void>,
    part: impl FnOnce(&Failure) -> Option<T>,
) -> Result<Option<T>> {
    Ok(argdescr.cast::<Watcher>().get()?.record.lock().as_ref().and_then(part))
}

fn text(
    argdescr: Arg<*const c_void>,
    part: fn(&Failure) -> Option<&CStr>,
) -> Result<*const c_char> {
    Ok(read(argdescr, |last| part(last).map(CStr::as_ptr))?.unwrap_or(null()))
}

/// `rocsparse_create_csr_descr`, under the name by which hipSPARSE calls it.
#[entry]
use spmat_formats::rocsparse_create_csr_descr as rocsparse_create_csr_descr_SWDEV_453599;
