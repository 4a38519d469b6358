//! `librocsparse.so.0`. The shells of later SONAMEs compile this file too, each for its own release.

#![allow(non_camel_case_types, reason = "the types have their C names")]

#[path = "abi/rocsparse/mod.rs"]
mod rocsparse;

use rocsparse::*;
