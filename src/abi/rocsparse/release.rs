//! Which release of rocSPARSE this library follows.
//!
//! This crate is compiled once and linked into both libraries. Each shell defines a hidden symbol
//! with [`follow!`](crate::follow), so the choice is fixed at link time: it holds before any
//! constructor has run, and another library in the process cannot interpose it.

use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Release {
    /// 5.7.1, as `librocsparse.so.0`.
    Five,
    /// 6.4.3, as `librocsparse.so.1`.
    Six,
}

/// Makes the library follow this [`Release`]. Each shell says it once.
#[macro_export]
macro_rules! follow {
    ($release:ident) => {
        ::core::arch::global_asm!(
            ".pushsection .rodata",
            ".globl FOLLOWED_RELEASE",
            ".hidden FOLLOWED_RELEASE",
            "FOLLOWED_RELEASE: .byte {}",
            ".popsection",
            const $crate::release::Release::$release as u8,
        );
    };
}

// SAFETY: `follow!` defines it, as one constant byte that holds a `Release`.
unsafe extern "C" {
    safe static FOLLOWED_RELEASE: Release;
}

impl Release {
    pub fn followed() -> Self {
        FOLLOWED_RELEASE
    }

    /// Whether this is the release that the library follows.
    pub fn applies(self) -> bool {
        self == Self::followed()
    }

    /// rocSPARSE's own version, as major * 100000 + minor * 100 + patch.
    pub fn version(self) -> c_int {
        match self {
            Self::Five => 200_504,
            Self::Six => 300_400,
        }
    }
}

/// The least block dimension, for the routines to which release 5 let zero mean "nothing to do".
pub fn least_block_dim() -> usize {
    Release::Six.applies().into()
}

/// Whether the call is over: release 6 answers some with a size of zero before it looks at their
/// descriptors and options.
pub fn returns_early<const N: usize>(
    handle: Arg<rocsparse_handle>,
    sizes: [Arg<rocsparse_int>; N],
) -> bool {
    let least = sizes.map(Arg::value).into_iter().min();
    Release::Six.applies() && !handle.is_null() && least == Some(0)
}

/// Checks a buffer that goes unused here, and that only release 5 insists on.
pub fn unused_buffer(temp_buffer: Arg<*mut c_void>) -> Result {
    if Release::Five.applies() { temp_buffer.required().map(drop) } else { Ok(()) }
}

/// Decodes a stage. Release 6 dropped `auto`, which is zero in every such enum.
pub fn stage<E: CEnum>(stage: Arg<Enum<E>>) -> Result<E::Meaning> {
    refuse_if(Release::Six.applies() && stage.integer() == 0, stage)?;
    stage.decode()
}

/// Decodes an enum to which release 6 `added` these members.
pub fn member<E: CEnum>(arg: Arg<Enum<E>>, added: &[E::Meaning]) -> Result<E::Meaning> {
    let meaning = arg.decode()?;
    refuse_if(Release::Five.applies() && added.contains(&meaning), arg)?;
    Ok(meaning)
}

fn refuse_if<E: CEnum>(unknown: bool, arg: Arg<Enum<E>>) -> Result {
    let (name, integer) = (arg.name(), arg.integer());
    ensure!(!unknown, InvalidValue, "{name} is {integer}, which is no {}", E::NAME);
    Ok(())
}
