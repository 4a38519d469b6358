//! The logs that `ROCSPARSE_LAYER` turns on.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use abi::Call;
use engine::Error;
use parking_lot::Mutex;

use crate::types::*;

/// Every call, as `function,argument,...`.
static TRACE: Layer = Layer::new(rocsparse_layer_mode_log_trace, "ROCSPARSE_LOG_TRACE_PATH");
/// Every call that has a precision, as a benchmark's options.
static BENCH: Layer = Layer::new(rocsparse_layer_mode_log_bench, "ROCSPARSE_LOG_BENCH_PATH");
/// Every failure, with its reason.
static DEBUG: Layer = Layer::new(rocsparse_layer_mode_log_debug, "ROCSPARSE_LOG_DEBUG_PATH");

struct Layer {
    bit: rocsparse_layer_mode,
    path_variable: &'static str,
    on: AtomicBool,
    /// `None` is standard error.
    file: Mutex<Option<(PathBuf, File)>>,
}

impl Layer {
    const fn new(bit: rocsparse_layer_mode, path_variable: &'static str) -> Self {
        Self { bit, path_variable, on: AtomicBool::new(false), file: Mutex::new(None) }
    }

    fn configure(&self, mask: u32) {
        let on = mask & self.bit as u32 != 0;
        let path = env::var_os(self.path_variable).filter(|_| on).map(PathBuf::from);
        let mut file = self.file.lock();
        // A second handle goes on with the first one's file.
        if file.as_ref().map(|(open, _)| open) != path.as_ref() {
            *file = path.and_then(|path| File::create(&path).ok().map(|file| (path, file)));
        }
        self.on.store(on, Relaxed);
    }

    fn is_on(&self) -> bool {
        self.on.load(Relaxed)
    }

    /// A log that cannot be written must not fail the call.
    fn write(&self, line: String) {
        let line = line + "\n";
        _ = match &mut *self.file.lock() {
            Some((_, file)) => file.write_all(line.as_bytes()),
            None => io::stderr().write_all(line.as_bytes()),
        };
    }
}

/// Reads the variables, as creating a handle does.
pub fn configure() {
    let mask = env::var("ROCSPARSE_LAYER").ok().and_then(|mask| mask.trim().parse().ok());
    for layer in [&TRACE, &BENCH, &DEBUG] {
        layer.configure(mask.unwrap_or(0));
    }
}

pub fn call(call: &Call) {
    let shown = call.arguments.iter().filter(|argument| argument.name() != "handle");
    if TRACE.is_on() {
        let values = shown.clone().map(|argument| format!(",{argument}"));
        TRACE.write(call.function.to_owned() + &values.collect::<String>());
    }
    if let (true, Some((letter, routine))) = (BENCH.is_on(), call.precision) {
        let options = shown.map(|argument| format!(" --{} {argument}", argument.name()));
        let options: String = options.filter(|option| !option.contains(" 0x")).collect();
        let routine = routine.trim_start_matches("rocsparse_");
        BENCH.write(format!("-f {routine} -r {letter}{options}"));
    }
}

pub fn failure(function: &str, error: &Error) {
    if DEBUG.is_on() {
        DEBUG.write(format!("{function}: {error}"));
    }
}
