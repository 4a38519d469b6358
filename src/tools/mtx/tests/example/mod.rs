//! Runs `examples/matrix_market.c`.

use std::fmt::Debug;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::str::FromStr;
use std::sync::Once;

use matrix_market::{Csr, Values};

const PROGRAM: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/print-matrix");

fn build() {
    let mut build = cc::Build::new();
    build
        .target(target_triple::TARGET)
        .host(target_triple::HOST)
        .opt_level(0)
        .cargo_metadata(false);
    let status = (build.get_compiler().to_command())
        .args(["-std=c99", "-I../../../examples", "tests/example/print.c", "-o", PROGRAM])
        .args(["../../../examples/matrix.c", "../../../examples/matrix_market.c", "-lm"])
        .status();
    assert!(status.unwrap().success());
}

fn numbers<T: FromStr<Err: Debug>>(line: Option<&str>) -> Vec<T> {
    line.unwrap().split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// An error is what the example printed. A crash fails the test.
pub fn read(bytes: &[u8]) -> Result<Csr, String> {
    static BUILT: Once = Once::new();
    BUILT.call_once(build);
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let tools = Path::new(env!("CARGO_BIN_EXE_rocsparse-mtx")).parent().unwrap();
    let output = Command::new(PROGRAM).env("PATH", tools).arg(file.path()).output().unwrap();

    if !output.status.success() {
        assert_eq!(output.status.code(), Some(1), "{}", bytes.escape_ascii());
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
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
