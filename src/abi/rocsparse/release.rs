//! How the releases of rocSPARSE differ.
//!
//! Each library compiles the entry points for one row of `src/shells/releases.rs`. `cfg(since = "R")`
//! holds in release R and later ones, and `cfg(until = "R")` in those before R. A function or a module
//! that only some releases have says so itself. What differs under one name stands here.

use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    Five,
    Six,
}

impl Release {
    pub fn followed() -> Self {
        if cfg!(since = "6.4") { Self::Six } else { Self::Five }
    }

    pub fn applies(self) -> bool {
        self == Self::followed()
    }
}

/// rocSPARSE's own version, as major * 100000 + minor * 100 + patch.
pub const VERSION: c_int = match c_int::from_str_radix(env!("ROCSPARSE_VERSION"), 10) {
    Ok(version) => version,
    Err(_) => panic!("the build script gives a number"),
};

/// The least order of a pentadiagonal system.
pub const LEAST_PENTADIAGONAL_ROWS: usize = if cfg!(since = "6.4") { 3 } else { 5 };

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
    ensure!(!unknown, InvalidValue[name], "{name} is {integer}, which is no {}", E::NAME);
    Ok(())
}
