//! Switches in the environment, each read once.

use std::env;

use once_cell::sync::Lazy;

/// `ROCSPARSE_DETERMINISTIC`: every operation gives the same bits on every run.
pub fn deterministic() -> bool {
    static ON: Lazy<bool> = Lazy::new(|| is_on("ROCSPARSE_DETERMINISTIC"));
    *ON
}

/// `ROCSPARSE_CHECK`: each call validates the index arrays that it reads.
#[inline]
pub fn check() -> bool {
    static ON: Lazy<bool> = Lazy::new(|| is_on("ROCSPARSE_CHECK"));
    *ON
}

fn is_on(name: &str) -> bool {
    env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0")
}
