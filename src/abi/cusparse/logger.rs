//! The log that `CUSPARSE_LOG_LEVEL`, `CUSPARSE_LOG_MASK`, `CUSPARSE_LOG_FILE` and the functions here
//! control. Of NVIDIA's five levels it uses two: errors, and the trace of calls.

use std::env;
use std::ffi::{CStr, CString};
use std::io::{Write, stderr};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};

use abi::Call;
use libc::FILE;
use once_cell::sync::Lazy;
use parking_lot::Mutex;

use crate::prelude::*;

/// Receives each line of the log, beside the file.
pub type cusparseLoggerCallback_t = Option<
    unsafe extern "C" fn(logLevel: c_int, functionName: *const c_char, message: *const c_char),
>;

const ERROR: (c_int, &str) = (1, "Error");
const API: (c_int, &str) = (5, "Api");

/// Tells whose code ran, when NVIDIA's library is in the process too.
const NAME: &str = "rocsparse-rs";

static LOGGER: Lazy<Logger> = Lazy::new(Logger::from_environment);

struct Logger {
    /// Bit k - 1 turns level k on.
    mask: AtomicI32,
    disabled: AtomicBool,
    file: Mutex<File>,
    callback: Mutex<cusparseLoggerCallback_t>,
}

enum File {
    Nowhere,
    Stdout,
    Callers(*mut FILE),
    Ours(std::fs::File),
}

// SAFETY: C streams may be used from any thread.
unsafe impl Send for File {}

impl File {
    /// `%i` stands for the process.
    fn create(path: &str) -> Result<Self> {
        let path = path.replace("%i", &std::process::id().to_string());
        let file = std::fs::File::create(&path);
        file.map(Self::Ours).map_err(|cause| error!(InvalidValue, "cannot create {path}: {cause}"))
    }

    /// A log that cannot be written must not fail the call.
    fn write(&mut self, line: &str) {
        match self {
            Self::Nowhere => {}
            Self::Stdout => _ = std::io::stdout().write_all(line.as_bytes()),
            Self::Ours(file) => _ = file.write_all(line.as_bytes()),
            // SAFETY: the C contract keeps the stream open while it is the log.
            Self::Callers(stream) => unsafe {
                libc::fwrite(line.as_ptr().cast(), 1, line.len(), *stream);
                libc::fflush(*stream);
            },
        }
    }
}

impl Logger {
    fn from_environment() -> Self {
        let number = |name| env::var(name).ok()?.trim().parse::<c_int>().ok();
        let level = number("CUSPARSE_LOG_LEVEL").map(|level| mask_of(level.clamp(0, API.0)));
        let file = env::var("CUSPARSE_LOG_FILE").ok().and_then(|path| File::create(&path).ok());
        Self {
            mask: level.or(number("CUSPARSE_LOG_MASK")).unwrap_or(0).into(),
            disabled: false.into(),
            file: file.unwrap_or(File::Stdout).into(),
            callback: None.into(),
        }
    }

    fn log(&self, (level, label): (c_int, &str), function: &str, message: impl FnOnce() -> String) {
        if self.mask.load(Relaxed) & (1 << (level - 1)) == 0 || self.disabled.load(Relaxed) {
            return;
        }
        let (message, process) = (message(), std::process::id());
        // Copied out of its lock, since the callback may call us.
        let callback = *self.callback.lock();
        if let (Some(callback), Ok(function), Ok(message)) =
            (callback, CString::new(function), CString::new(&*message))
        {
            // SAFETY: the C contract.
            unsafe { callback(level, function.as_ptr(), message.as_ptr()) };
        }
        let line =
            format!("[{}][CUSPARSE][{process}][{label}][{function}] {message}\n", local_time());
        self.file.lock().write(&line);
    }
}

fn mask_of(level: c_int) -> c_int {
    (1 << level) - 1
}

fn local_time() -> String {
    let mut text = [0u8; 32];
    // SAFETY: zeros are a valid `tm`, every pointer is a valid place, and the buffer has that size.
    let len = unsafe {
        let mut parts = std::mem::zeroed();
        libc::localtime_r(&libc::time(null_mut()), &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c"%F %T".as_ptr(), &parts)
    };
    String::from_utf8_lossy(&text[..len]).into()
}

pub fn call(call: &Call) {
    LOGGER.log(API, call.function, || {
        let arguments =
            call.arguments.iter().map(|argument| format!(", {}={argument}", argument.name()));
        format!("library={NAME}{}", arguments.collect::<String>())
    });
}

/// The reason also goes to standard error, as NVIDIA's do: cuSPARSE has no call that returns it.
pub fn failure(function: &str, error: &Error) {
    _ = stderr().write_all(format!("{function}: {error}\n").as_bytes());
    LOGGER.log(ERROR, function, || error.to_string());
}

/// Sets the function that receives each line of the log, or with null, removes it.
#[entry]
fn cusparseLoggerSetCallback(callback: cusparseLoggerCallback_t) -> Result {
    *LOGGER.callback.lock() = callback.value();
    Ok(())
}

/// Logs to an open stream, or with null, to none.
#[entry]
fn cusparseLoggerSetFile(file: *mut FILE) -> Result {
    *LOGGER.file.lock() = file.optional().map_or(File::Nowhere, |file| File::Callers(file.value()));
    Ok(())
}

/// Logs to a new file, in whose name `%i` stands for the process; or with null, to none.
#[entry]
fn cusparseLoggerOpenFile(logFile: *const c_char) -> Result {
    // SAFETY: the C contract.
    let path =
        logFile.optional().map(|path| unsafe { CStr::from_ptr(path.value()) }.to_string_lossy());
    *LOGGER.file.lock() = path.map_or(Ok(File::Nowhere), |path| File::create(&path))?;
    Ok(())
}

/// Logs levels 1 to `level`: 0 is nothing, 1 is errors, and 5 adds every call.
#[entry]
fn cusparseLoggerSetLevel(level: c_int) -> Result {
    ensure!((0..=API.0).contains(&level.value()), InvalidValue, "level is {level}, not 0 to 5");
    LOGGER.mask.store(mask_of(level.value()), Relaxed);
    Ok(())
}

/// Logs level k if bit k - 1 is set.
#[entry]
fn cusparseLoggerSetMask(mask: c_int) -> Result {
    LOGGER.mask.store(mask.value(), Relaxed);
    Ok(())
}

/// Turns the log off for the rest of the process.
#[entry]
fn cusparseLoggerForceDisable() -> Result {
    LOGGER.disabled.store(true, Relaxed);
    Ok(())
}
