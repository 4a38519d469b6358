//! Reads Matrix Market files into sorted CSR.
//!
//! Every format, field and symmetry is read, plain, compressed with gzip or xz, or in a tar
//! archive, in any letter case, with any line ending, a byte-order mark, blank lines and Fortran
//! exponents. Memory use follows what a file holds, never what its header claims.
//!
//! ```
//! let file = "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 -1D0\n";
//! let a = matrix_market::read(file.as_bytes())?;
//! assert_eq!(a.offsets, [0, 2, 3]);
//! assert_eq!(a.columns, [0, 1, 0]);
//! assert_eq!(a.values, matrix_market::Values::Real(vec![4.0, -1.0, -1.0]));
//! # Ok::<(), matrix_market::Error>(())
//! ```

#![forbid(unsafe_code)]

mod csr;
mod entries;
mod header;
mod lines;
mod unpack;

use std::fmt;
use std::io::Read;

pub use csr::{Csr, Values};
pub use unpack::name_of;

/// Reads one matrix.
///
/// A stored triangle is mirrored and duplicates are summed. Zeros are kept where a coordinate
/// file lists them, and dropped from an array file.
///
/// An archive must hold one Matrix Market file, or else `NAME/NAME.mtx` beside others, as those of
/// the SuiteSparse Matrix Collection do.
pub fn read(source: impl Read) -> Result<Csr, Error> {
    unpack::read(source, &parse)
}

fn parse(bytes: &mut dyn Read) -> Result<Csr, Error> {
    let mut lines = lines::Lines::new(bytes);
    let header = header::Header::read(&mut lines)?;
    let entries = entries::read(&mut lines, &header)?;
    Ok(Csr::assemble(&header, entries))
}

/// Why a file could not be read, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The line of the decompressed text, counted from 1.
    pub line: u64,
    /// What is wrong with it.
    pub cause: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for Error {}
