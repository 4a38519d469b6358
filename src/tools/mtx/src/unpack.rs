//! Compressed files and archives. Each is told by its first bytes, since file names lie.

use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;

use crate::lines::unreadable;
use crate::{Csr, Error};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
const TAR_MAGIC: &[u8] = b"ustar";
const TAR_MAGIC_AT: usize = 257;

/// What is not read, but can be named.
const OTHER_FORMATS: [(&[u8], &str); 5] = [
    (b"BZh", "compressed with bzip2: unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd: unpack it first"),
    (b"PK\x03\x04", "a zip archive: unpack it first"),
    (b"7z\xbc\xaf", "a 7z archive: unpack it first"),
    (b"MATLAB ", "a MATLAB file: take the Matrix Market form instead"),
];

/// Bounds the dictionary that an xz header can ask for. `xz -9` needs a quarter of it.
const MAX_XZ_KIB: u32 = 256 << 10;

/// Layers of compression: a browser may add one to the file's own.
const MAX_LAYERS: usize = 2;

type Parse<'a> = &'a dyn Fn(&mut dyn Read) -> Result<Csr, Error>;

/// Has `parse` read the text of the matrix in `source`.
pub fn read(source: impl Read, parse: Parse) -> Result<Csr, Error> {
    match decompress(source)? {
        (start, bytes) if is_tar(&start) => read_archive(bytes, parse),
        (_, mut bytes) => parse(&mut bytes),
    }
}

/// The plain bytes, after a copy of their start.
fn decompress<'a>(source: impl Read + 'a) -> Result<(Vec<u8>, Box<dyn Read + 'a>), Error> {
    let mut bytes: Box<dyn Read> = Box::new(source);
    for _ in 0..=MAX_LAYERS {
        let mut start = Vec::new();
        bytes.by_ref().take(512).read_to_end(&mut start).map_err(failed)?;
        let whole = BufReader::new(Cursor::new(start.clone()).chain(bytes));
        let other = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic));
        bytes = if start.starts_with(GZIP_MAGIC) {
            Box::new(MultiGzDecoder::new(whole))
        } else if start.starts_with(XZ_MAGIC) {
            Box::new(XzReader::new_mem_limit(whole, true, MAX_XZ_KIB))
        } else if let Some((_, format)) = other.filter(|_| !is_tar(&start)) {
            return Err(refused(format!("the file is {format}")));
        } else {
            return Ok((start, Box::new(whole)));
        };
    }
    Err(refused(format!("the file is compressed more than {MAX_LAYERS} times")))
}

fn is_tar(start: &[u8]) -> bool {
    // The zeros that end a member's name tell it from a comment with the same word.
    start.get(TAR_MAGIC_AT..).is_some_and(|rest| rest.starts_with(TAR_MAGIC)) && start.contains(&0)
}

/// A stream cannot go back, so the first matrix is read in case it is the only one.
fn read_archive(bytes: impl Read, parse: Parse) -> Result<Csr, Error> {
    let mut archive = tar::Archive::new(bytes);
    let (mut found, mut principal, mut chosen) = (Vec::new(), Vec::new(), None);
    for member in archive.entries().map_err(failed)? {
        let member = member.map_err(failed)?;
        let path = member.path().map_err(failed)?.into_owned();
        let Some(name) = matrix_name(&path).filter(|_| member.header().entry_type().is_file())
        else {
            continue;
        };
        let is_principal = path.parent().and_then(Path::file_name) == Some(name.as_ref());
        if found.is_empty() || is_principal && principal.is_empty() {
            let matrix = decompress(member).and_then(|(_, mut bytes)| parse(&mut bytes));
            let named = |e: Error| Error { cause: format!("in {path:?}: {}", e.cause), ..e };
            chosen = Some(matrix.map_err(named));
        }
        principal.extend(is_principal.then(|| path.clone()));
        found.push(path);
    }
    // The checksum of a compressed archive comes last.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(failed)?;

    let candidates: &[PathBuf] = if principal.is_empty() { &found } else { &principal };
    if let [first, second, ..] = candidates {
        let cause = format!("the archive holds both {first:?} and {second:?}: unpack one");
        return Err(refused(cause));
    }
    chosen.unwrap_or_else(|| Err(refused("the archive holds no .mtx file".into())))
}

/// The name of a file without its ending, if that is the ending of a matrix or an archive.
pub fn name_of(path: &Path) -> Option<String> {
    stem(path, &[".tar", ".tar.gz", ".tgz", ".tar.xz"]).or_else(|| matrix_name(path))
}

fn matrix_name(path: &Path) -> Option<String> {
    stem(path, &[".mtx", ".mtx.gz", ".mtx.xz"])
}

/// macOS adds a `._NAME` beside each file, which holds only its attributes.
fn stem(path: &Path, endings: &[&str]) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    let lower = name.to_ascii_lowercase();
    let stem = endings.iter().find_map(|end| lower.strip_suffix(end))?;
    (!name.starts_with("._")).then(|| name[..stem.len()].to_owned())
}

fn refused(cause: String) -> Error {
    Error { line: 1, cause }
}

fn failed(error: io::Error) -> Error {
    refused(unreadable(error))
}
