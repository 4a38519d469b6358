//! How a finding ends the process.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::Write;
use std::{fmt, io, ptr};

const EXIT_STATUS: i32 = 86;

macro_rules! fail {
    ($($message:tt)*) => {
        $crate::report::exit_with(format_args!($($message)*))
    };
}

#[cold]
pub fn exit_with(message: fmt::Arguments) -> ! {
    // SAFETY: a null stream means all streams. What the program printed so far comes first.
    unsafe { libc::fflush(ptr::null_mut()) };
    let mut text = format!("simgpu: {message}\n");
    let backtrace = Backtrace::capture();
    if backtrace.status() == BacktraceStatus::Captured {
        text += &backtrace.to_string();
    }
    let _ = io::stderr().write_all(text.as_bytes());
    // SAFETY: always callable. Exit handlers are skipped because they may call HIP again.
    unsafe { libc::_exit(EXIT_STATUS) }
}

/// The number in an environment variable, if it is set.
pub fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| fail!("{name} must be a number, not {text:?}")))
}
