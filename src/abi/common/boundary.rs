//! Where Rust's errors and panics end.

use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use engine::check::inputs;
use engine::{Error, Result, settings};

#[global_allocator]
static ALLOCATOR: engine::reserve::Allocator = engine::reserve::Allocator;

/// Runs the body of an entry point. A failure or a panic becomes this thread's last error.
pub fn guard(function: &'static str, body: &dyn Fn() -> Result) -> Result {
    let outcome = catch_unwind(AssertUnwindSafe(body));
    if settings::check() {
        // What the call described, and did not come to read.
        inputs::take();
    }
    outcome
        .unwrap_or_else(|payload| Err(Error::from_unwind(payload)))
        .inspect_err(|error| remember(function, error))
}

/// "function: reason", or an empty string. It is valid until this thread's next failure.
pub fn last_error() -> *const c_char {
    // SAFETY: the key exists.
    let text = LAST_ERROR.map(|key| unsafe { libc::pthread_getspecific(key) });
    text.filter(|text| !text.is_null()).map_or(c"".as_ptr(), |text| text.cast())
}

/// Each thread's text: from malloc, or [`NO_ROOM`]. It is not a `thread_local!`, because glibc ends
/// the process if it has no memory to register the destructor of one.
static LAST_ERROR: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: `key` is a valid place, and the library is never unloaded.
    (unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0).then_some(key)
});

static NO_ROOM: &CStr = c"the host is out of memory, and has no room for the reason";

#[cold]
fn remember(function: &str, error: &Error) {
    let Some(key) = *LAST_ERROR else { return };
    let mut text = Vec::new();
    _ = write!(text, "{function}: {error}\0");
    // SAFETY: the copy has room for `text`, and the key holds nothing but what `release` takes.
    unsafe {
        let (old, mut new) = (libc::pthread_getspecific(key), libc::malloc(text.len()));
        if new.is_null() {
            new = NO_ROOM.as_ptr().cast_mut().cast();
        } else {
            new.copy_from_nonoverlapping(text.as_ptr().cast(), text.len());
        }
        release(if libc::pthread_setspecific(key, new) == 0 { old } else { new });
    }
}

/// # Safety
/// `text` must be null, [`NO_ROOM`], or from malloc and in use no more.
unsafe extern "C" fn release(text: *mut c_void) {
    if text.cast_const() != NO_ROOM.as_ptr().cast() {
        // SAFETY: the caller's promise.
        unsafe { libc::free(text) }
    }
}
