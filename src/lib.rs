//! `librocsparse.so.0`: the shell that exports rocSPARSE 5.7.1's ABI.

// Linking the crate exports its entry points.
use rocsparse_api as _;
