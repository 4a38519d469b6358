//! What the one device says about itself.

use crate::report::setting;
use std::sync::LazyLock;

pub const MULTIPROCESSORS: usize = 4;
pub const MAX_THREADS: usize = 1024;
pub const SHARED_BYTES: usize = 64 << 10;
pub const MEMORY_BYTES: usize = 8 << 30;

pub fn wave_size() -> usize {
    static SIZE: LazyLock<usize> = LazyLock::new(|| match setting("SIMGPU_WAVE") {
        None | Some(64) => 64,
        Some(32) => 32,
        Some(other) => fail!("SIMGPU_WAVE must be 32 or 64, not {other}"),
    });
    *SIZE
}

pub fn architecture() -> &'static str {
    if wave_size() == 32 { "gfx1100" } else { "gfx942" }
}
