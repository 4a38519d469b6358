//! Bytes to numbered lines, and lines to fields.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Error;

/// Bounds what a file without line breaks can make us hold.
const MAX_LINE_BYTES: usize = 1 << 20;

/// The lines of a file, ended by LF, CRLF or CR.
pub struct Lines<'a> {
    text: BufReader<Box<dyn Read + 'a>>,
    line: Vec<u8>,
    number: u64,
    after_cr: bool,
}

impl<'a> Lines<'a> {
    pub fn new(bytes: impl Read + 'a) -> Self {
        let text = Box::new(DecodeReaderBytesBuilder::new().build(bytes));
        Self { text: BufReader::new(text), line: Vec::new(), number: 0, after_cr: false }
    }

    /// An error at the line read last.
    pub fn error(&self, cause: impl Into<String>) -> Error {
        Error { line: self.number.max(1), cause: cause.into() }
    }

    /// Parses the next line that is not blank; `None` at the end of the file.
    pub fn parse_any<T>(
        &mut self,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        self.parse_first(|line| !line.is_empty(), parse)
    }

    /// Parses the next line that is neither blank nor a comment; `None` at the end of the file.
    pub fn parse_data<T>(
        &mut self,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        self.parse_first(|line| !line.is_empty() && !line.starts_with('%'), parse)
    }

    fn parse_first<T>(
        &mut self,
        wanted: impl Fn(&str) -> bool,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        while self.advance().map_err(|cause| Error { line: self.number + 1, cause })? {
            self.number += 1;
            // Lossy, because comments come in any encoding.
            let line = String::from_utf8_lossy(&self.line);
            let line = line.trim();
            if wanted(line) {
                return parse(line).map(Some).map_err(|cause| self.error(cause));
            }
        }
        Ok(None)
    }

    /// Moves to the next line, if there is one.
    fn advance(&mut self) -> Result<bool, String> {
        self.line.clear();
        loop {
            let chunk = self.text.fill_buf().map_err(unreadable)?;
            if chunk.is_empty() {
                return Ok(!self.line.is_empty());
            }
            if std::mem::take(&mut self.after_cr) && chunk[0] == b'\n' {
                self.text.consume(1);
                continue;
            }
            let end = chunk.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let length = end.unwrap_or(chunk.len());
            if self.line.len() + length > MAX_LINE_BYTES {
                return Err(format!("the line is longer than {MAX_LINE_BYTES} bytes"));
            }
            self.line.extend_from_slice(&chunk[..length]);
            if end.is_some() {
                self.after_cr = chunk[length] == b'\r';
                self.text.consume(length + 1);
                return Ok(true);
            }
            self.text.consume(length);
        }
    }
}

pub fn unreadable(error: io::Error) -> String {
    format!("cannot read the file: {error}")
}

/// The fields of one line. Each method names what it expects, for the error message.
pub struct Fields<'a>(std::str::SplitWhitespace<'a>);

impl<'a> Fields<'a> {
    pub fn new(line: &'a str) -> Self {
        Self(line.split_whitespace())
    }

    fn next(&mut self, what: &str) -> Result<&'a str, String> {
        self.0.next().ok_or_else(|| format!("the {what} is missing"))
    }

    /// One of `choices`, in any letter case.
    pub fn keyword<T: Copy>(&mut self, what: &str, choices: &[(&str, T)]) -> Result<T, String> {
        let word = self.next(what)?;
        let found = choices.iter().find(|(name, _)| word.eq_ignore_ascii_case(name));
        found.map(|&(_, choice)| choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            format!("the {what} is {}; expected {}", quote(word), names.join(" or "))
        })
    }

    /// A whole number in `low..=high`.
    pub fn whole(&mut self, what: &str, low: u64, high: u64) -> Result<u64, String> {
        let word = self.next(what)?;
        word.parse().ok().filter(|n| (low..=high).contains(n)).ok_or_else(|| {
            format!("the {what} is {}; expected a whole number from {low} to {high}", quote(word))
        })
    }

    /// A real number, perhaps as Fortran writes it.
    pub fn real(&mut self, what: &str) -> Result<f64, String> {
        let word = self.next(what)?;
        match word.parse::<f64>().or_else(|_| from_fortran(word).parse()) {
            Ok(value) if value.is_infinite() && word.contains(|c: char| c.is_ascii_digit()) => {
                Err(format!("the {what} {} overflows double precision", quote(word)))
            }
            Ok(value) => Ok(value),
            Err(_) => Err(format!("the {what} is {}; expected a number like -1.5e3", quote(word))),
        }
    }

    /// Refuses anything further but a comment.
    pub fn end(mut self) -> Result<(), String> {
        match self.0.next() {
            Some(word) if !word.starts_with('%') => {
                Err(format!("unexpected {} after the last field", quote(word)))
            }
            _ => Ok(()),
        }
    }
}

/// Fortran marks an exponent with `D`, and one of three digits with nothing, as in `0.5-100`.
fn from_fortran(word: &str) -> String {
    match word.split_at_checked(word.len().saturating_sub(4)) {
        Some((mantissa, exponent))
            if exponent.starts_with(['+', '-'])
                && mantissa.contains('.')
                && !mantissa.contains(char::is_alphabetic) =>
        {
            format!("{mantissa}e{exponent}")
        }
        _ => word.replace(['d', 'D'], "e"),
    }
}

/// The start of `word`, safe to print.
fn quote(word: &str) -> String {
    format!("{:?}", word.chars().take(40).collect::<String>())
}
