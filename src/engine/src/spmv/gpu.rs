mod bsr;
mod coo;
mod csr;
mod ell;
mod operands;

pub use self::bsr::bsr;
pub use self::coo::{coo, list};
pub use self::csr::{analyse, gather, scatter};
pub use self::ell::{ell, gemvi, sliced_ell};
