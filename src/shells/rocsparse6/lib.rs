//! `librocsparse.so.1`: the shell that exports rocSPARSE 6.4.3's ABI.
//!
//! Linking `rocsparse_api` exports the entry points that both releases have. Those that are new,
//! or whose arguments changed, are here, in modules that are named as the shared ones are.

#![allow(non_camel_case_types, reason = "the types have their C names")]

rocsparse_api::follow!(Six);

mod auxiliary;
mod ext;
mod types;

mod bsrmv;
mod check;
mod convert;
mod extract;
mod factor;
mod iterative;
mod reformat;
mod spmv;

/// What every family's module needs.
mod prelude {
    pub use rocsparse_api::prelude::*;

    pub use crate::types::*;
}
