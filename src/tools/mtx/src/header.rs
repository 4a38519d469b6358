//! The banner and the size line.

use crate::Error;
use crate::lines::{Fields, Lines};

/// Indices fit a signed 32-bit integer.
const MAX_DIMENSION: u64 = i32::MAX as u64;
const MAX_ENTRIES: u64 = 1 << 40;

/// Offsets and vectors take memory that no line of the file pays for, so a file may have this many
/// rows and columns, and `ORDER_PER_ENTRY` more for each entry that it holds.
const FREE_ORDER: u64 = 1 << 24;
const ORDER_PER_ENTRY: u64 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Coordinate,
    Array,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Real,
    Complex,
    Pattern,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

pub struct Header {
    pub format: Format,
    pub field: Field,
    pub symmetry: Symmetry,
    pub rows: u64,
    pub cols: u64,
    /// The number of data lines that follow.
    pub entries: u64,
}

impl Header {
    pub fn read(lines: &mut Lines) -> Result<Self, Error> {
        let banner = lines.parse_any(banner)?.ok_or_else(|| lines.error("the file is empty"))?;
        lines
            .parse_data(|line| sizes(line, banner))?
            .ok_or_else(|| lines.error("the file ends before the size line"))
    }
}

type Banner = (Format, Field, Symmetry);

fn banner(line: &str) -> Result<Banner, String> {
    let mut fields = Fields::new(line.trim_start_matches('%'));
    fields
        .keyword("banner", &[("MatrixMarket", ())])
        .map_err(|_| "not a Matrix Market file: it must begin with %%MatrixMarket")?;
    fields.keyword("object", &[("matrix", ())])?;
    let format = fields
        .keyword("format", &[("coordinate", Format::Coordinate), ("array", Format::Array)])?;
    let field = fields.keyword(
        "field",
        &[
            ("real", Field::Real),
            ("double", Field::Real),
            ("integer", Field::Real),
            ("unsigned-integer", Field::Real),
            ("complex", Field::Complex),
            ("pattern", Field::Pattern),
        ],
    )?;
    let symmetry = fields.keyword(
        "symmetry",
        &[
            ("general", Symmetry::General),
            ("symmetric", Symmetry::Symmetric),
            ("skew-symmetric", Symmetry::Skew),
            ("hermitian", Symmetry::Hermitian),
        ],
    )?;
    fields.end()?;
    match (format, field, symmetry) {
        (Format::Array, Field::Pattern, _) => Err("an array cannot be a pattern".into()),
        (_, Field::Pattern, Symmetry::Skew) => Err("a pattern cannot be skew-symmetric".into()),
        banner => Ok(banner),
    }
}

fn sizes(line: &str, (format, field, symmetry): Banner) -> Result<Header, String> {
    let mut fields = Fields::new(line);
    let rows = fields.whole("number of rows", 0, MAX_DIMENSION)?;
    let cols = fields.whole("number of columns", 0, MAX_DIMENSION)?;
    let entries = match (format, symmetry) {
        (Format::Coordinate, _) => fields.whole("number of entries", 0, MAX_ENTRIES)?,
        (Format::Array, Symmetry::General) => rows * cols,
        (Format::Array, Symmetry::Skew) => rows * rows.saturating_sub(1) / 2,
        (Format::Array, _) => rows * (rows + 1) / 2,
    };
    fields.end()?;
    if symmetry != Symmetry::General && rows != cols {
        return Err(format!("a matrix with a symmetry must be square, not {rows} x {cols}"));
    }
    if entries > MAX_ENTRIES || rows.max(cols) > FREE_ORDER + ORDER_PER_ENTRY * entries {
        return Err(format!("{rows} x {cols} with {entries} entries is not a plausible size"));
    }
    Ok(Header { format, field, symmetry, rows, cols, entries })
}
