//! Checks and views that many entry points share.

pub use abi::Legacy;
use abi::Pointer;

use crate::prelude::*;

/// What a `cusparseMatDescr_t` holds, in NVIDIA's documented layout: cuSOLVER may read it directly.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct MatDescr {
    pub kind: MatrixKind,
    pub triangle: Triangle,
    pub diagonal: Diagonal,
    pub base: Base,
}

impl Legacy for MatDescr {
    fn base(&self) -> Base {
        self.base
    }

    fn traits(&self) -> Traits {
        let Self { kind, triangle, diagonal, .. } = *self;
        Traits { kind, triangle, diagonal, sorting: Sorting::Sorted }
    }
}

/// For the legacy routines, a null handle or descriptor is `NOT_INITIALIZED`.
pub fn initialized<P: Pointer>(object: Arg<P>) -> Result<Arg<P>> {
    ensure!(!object.is_null(), Unavailable, "{} is null", object.name());
    Ok(object)
}
