//! The error of an operation that does not apply.

use std::error::Error;
use std::fmt;

#[derive(Debug)]
pub struct Skip(pub String);

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Skip {}

pub fn require(condition: bool, otherwise: &str) -> Result<(), Skip> {
    if condition { Ok(()) } else { Err(Skip(otherwise.into())) }
}
