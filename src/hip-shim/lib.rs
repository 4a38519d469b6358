//! The stand-ins are written in C, and `build.rs` makes them.
