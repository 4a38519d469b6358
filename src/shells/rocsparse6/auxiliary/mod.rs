//! What release 6 added to `rocsparse-auxiliary.h`.

mod conversions;
mod debug;
mod read_only;
mod spmat;
mod status;
