//! What else is in the process.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// The files that are mapped, libraries among them.
pub fn mapped_files() -> BTreeSet<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    maps.lines().filter_map(|line| Some(line[line.find('/')?..].into())).collect()
}
