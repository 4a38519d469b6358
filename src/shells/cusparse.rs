//! The source of all three libraries: `libcusparse.so.12`, `.so.11` and `.so.10`.

// Linking the crate exports its entry points.
use cusparse_api as _;

// `cusparse_build.rs` writes what differs: the release, and the entry points to hide.
include!(concat!(env!("OUT_DIR"), "/release.rs"));
