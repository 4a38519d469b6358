//! The data lines.

use std::cmp::Ordering;

use num_complex::Complex64;

use crate::Error;
use crate::header::{Field, Format, Header, Symmetry};
use crate::lines::{Fields, Lines};

/// One entry of the full matrix, with zero-based indices.
pub struct Entry {
    pub row: u32,
    pub col: u32,
    pub value: Complex64,
}

/// Reads the rest of the file, mirroring a stored triangle.
pub fn read(lines: &mut Lines, header: &Header) -> Result<Vec<Entry>, Error> {
    let promised = header.entries;
    let mut positions = array_positions(header);
    let mut matrix = Unfolded { symmetry: header.symmetry, triangle: None, entries: Vec::new() };
    for count in 0..promised {
        let parsed = lines.parse_data(|line| {
            let entry = parse(line, header, positions.next())?;
            if header.format == Format::Array && entry.value == Complex64::ZERO {
                return Ok(());
            }
            matrix.add(entry)
        })?;
        if parsed.is_none() {
            return Err(lines.error(format!("the file ends after {count} of {promised} entries")));
        }
    }
    lines.parse_data::<()>(|_| Err(format!("more entries than the {promised} declared")))?;
    Ok(matrix.entries)
}

/// Where an array file's values go: down each column of the stored part. Empty for other files.
fn array_positions(header: &Header) -> impl Iterator<Item = (u64, u64)> {
    let cols = if header.format == Format::Array { header.cols } else { 0 };
    (0..cols).flat_map(|col| {
        let first = match header.symmetry {
            Symmetry::General => 0,
            Symmetry::Symmetric | Symmetry::Hermitian => col,
            Symmetry::Skew => col + 1,
        };
        (first..header.rows).map(move |row| (row, col))
    })
}

fn parse(line: &str, header: &Header, position: Option<(u64, u64)>) -> Result<Entry, String> {
    let mut fields = Fields::new(line);
    let (row, col) = match position {
        Some(position) => position,
        None => (
            fields.whole("row index", 1, header.rows)? - 1,
            fields.whole("column index", 1, header.cols)? - 1,
        ),
    };
    let value = match header.field {
        Field::Pattern => Complex64::ONE,
        Field::Real => fields.real("value")?.into(),
        Field::Complex => Complex64::new(fields.real("real part")?, fields.real("imaginary part")?),
    };
    fields.end()?;
    // The header bounds both dimensions by 2^31 - 1.
    Ok(Entry { row: row as u32, col: col as u32, value })
}

/// The entries so far, each with its mirror image.
struct Unfolded {
    symmetry: Symmetry,
    /// The side of the diagonal that the file stores, once an entry has shown it.
    triangle: Option<Ordering>,
    entries: Vec<Entry>,
}

impl Unfolded {
    fn add(&mut self, entry: Entry) -> Result<(), String> {
        let Entry { row, col, value } = entry;
        self.entries.try_reserve(2).map_err(|_| "out of memory")?;
        self.entries.push(entry);
        let mirrored = match self.symmetry {
            Symmetry::General => return Ok(()),
            Symmetry::Skew if row == col && value != Complex64::ZERO => {
                return Err("a skew-symmetric matrix must have a zero diagonal".into());
            }
            _ if row == col => return Ok(()),
            Symmetry::Symmetric => value,
            Symmetry::Skew => -value,
            Symmetry::Hermitian => value.conj(),
        };
        // Mirroring a file that already holds both triangles would silently double them.
        if *self.triangle.get_or_insert(row.cmp(&col)) != row.cmp(&col) {
            return Err("entries on both sides of the diagonal; store one triangle, \
                        or declare the matrix general"
                .into());
        }
        self.entries.push(Entry { row: col, col: row, value: mirrored });
        Ok(())
    }
}
