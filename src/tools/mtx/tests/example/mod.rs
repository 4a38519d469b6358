//! Runs `examples/matrix_market.c`.

use std::fmt::Debug;
use std::io::Write;
use std::process::Command;
use std::str::FromStr;
use std::sync::Once;

use matrix_market::{Csr, Error, Values};

const PROGRAM: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/print-matrix");

fn build() {
    let status = Command::new(std::env::var("CC").unwrap_or("cc".into()))
        .args(["-std=c99", "-I../../../examples", "tests/example/print.c", "-o", PROGRAM])
        .args(["../../../examples/matrix.c", "../../../examples/matrix_market.c", "-lm"])
        .status();
    assert!(status.unwrap().success());
}

fn numbers<T: FromStr<Err: Debug>>(line: Option<&str>) -> Vec<T> {
    line.unwrap().split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// An error that names no line has line 0. A crash fails the test.
pub fn read(bytes: &[u8]) -> Result<Csr, Error> {
    static BUILT: Once = Once::new();
    BUILT.call_once(build);
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let output = Command::new(PROGRAM).arg(file.path()).output().unwrap();

    if !output.status.success() {
        assert_eq!(output.status.code(), Some(1), "{}", bytes.escape_ascii());
        let cause = String::from_utf8_lossy(&output.stderr).into_owned();
        let line = cause.split(": ").find_map(|part| part.strip_prefix("line ")?.parse().ok());
        return Err(Error { line: line.unwrap_or(0), cause });
    }
    let text = String::from_utf8(output.stdout).unwrap();
    let mut lines = text.lines();
    let (offsets, columns) = (numbers::<usize>(lines.next()), numbers(lines.next()));
    let n = offsets.len() - 1;
    Ok(Csr { rows: n, cols: n, offsets, columns, values: Values::Real(numbers(lines.next())) })
}

/// The matrix as the example holds it, which it cannot if there is an imaginary part.
pub fn as_real(a: Csr) -> Option<Csr> {
    let values = match a.values {
        Values::Real(values) => values,
        Values::Pattern => vec![1.0; a.columns.len()],
        Values::Complex(values) => {
            values.iter().map(|z| (z.im == 0.0).then_some(z.re)).collect::<Option<_>>()?
        }
    };
    Some(Csr { values: Values::Real(values), ..a })
}
