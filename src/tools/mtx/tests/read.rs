//! The reader against hand-computed matrices, broken files and random ones. The examples,
//! which read through `rocsparse-mtx`, are held to the same answers.

mod example;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use matrix_market::{Csr, Values, read};
use num_complex::Complex64;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

// [ 1.5  0  -2 ]
// [ 0    0   0 ]
// [ 0   30   0 ]
const CLEAN: &str =
    "%%MatrixMarket matrix coordinate real general\n% note\n3 3 3\n3 2 3e1\n1 3 -2\n1 1 1.5\n";

/// `xz --check=crc32` of `CLEAN`.
const CLEAN_XZ: &[u8] = include_bytes!("clean.mtx.xz");

fn clean() -> Csr {
    let values = Values::Real(vec![1.5, -2.0, 30.0]);
    Csr { rows: 3, cols: 3, offsets: vec![0, 2, 2, 3], columns: vec![0, 2, 1], values }
}

fn file(rest: &str) -> Vec<u8> {
    format!("%%MatrixMarket matrix {rest}").into_bytes()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(path, bytes) in members {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, path, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let marked = format!("\u{feff}{CLEAN}");
    let variants: Vec<Vec<u8>> = vec![
        CLEAN.into(),
        CLEAN.trim_end().into(),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        format!("\n{}", CLEAN.replace('\n', " \n\n  ")).into(),
        CLEAN.replace(' ', "\t").into(),
        CLEAN.to_uppercase().into(),
        CLEAN.to_lowercase().into(),
        CLEAN.replace("3e1", "+0.3D+02 % thirty\n% more").into(),
        CLEAN.replace("3e1", "0.3+002").into(),
        CLEAN.replace("note", &"long ".repeat(1000)).into(),
        [CLEAN.as_bytes(), b"% caf\xe9"].concat(),
        gzip(&marked),
        marked.clone().into(),
        [gzip(&CLEAN[..20]), gzip(&CLEAN[20..])].concat(),
        CLEAN_XZ.into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        gzip(CLEAN_XZ),
        tar(&[("./a.MTX", CLEAN_XZ), ("._a.MTX", b"attributes"), ("README", b"text")]),
        gzip(tar(&[("a/a_b.mtx", b"a vector"), ("a/a.mtx", CLEAN.as_bytes()), ("a/a_x.mtx", b"")])),
        CLEAN.replace("note", &format!("{:209}ustar", "")).into(),
        file("coordinate real general\n3 3 4\n1 1 1\n3 2 30\n1 3 -2\n1 1 .5\n"),
        file("array real general\n3 3\n1.5\n0\n0\n0\n0\n30\n-2\n0\n0\n"),
    ];
    for variant in variants {
        assert_eq!(read(&variant[..]), Ok(clean()), "{}", variant.escape_ascii());
        assert_eq!(example::read(&variant), Ok(clean()), "{}", variant.escape_ascii());
    }
}

#[test]
fn a_stored_triangle_is_mirrored() {
    let real = |values: &[f64]| Values::Real(values.to_vec());
    let complex = |a: f64, b: f64| Values::Complex([a, b].map(|im| Complex64::new(1.0, im)).into());
    let cases = [
        ("coordinate integer symmetric\n2 2 2\n2 1 7\n2 2 4", vec![1, 0, 1], real(&[7., 7., 4.])),
        ("coordinate unsigned-integer symmetric\n2 2 1\n2 1 7", vec![1, 0], real(&[7., 7.])),
        ("coordinate real symmetric\n2 2 1\n1 2 7", vec![1, 0], real(&[7., 7.])),
        ("coordinate real skew-symmetric\n2 2 1\n2 1 7", vec![1, 0], real(&[-7., 7.])),
        ("coordinate complex symmetric\n2 2 1\n2 1 1 2", vec![1, 0], complex(2., 2.)),
        ("coordinate complex hermitian\n2 2 1\n2 1 1 2", vec![1, 0], complex(-2., 2.)),
        ("coordinate pattern symmetric\n2 2 1\n2 1", vec![1, 0], Values::Pattern),
        ("array real symmetric\n2 2\n1\n2\n3", vec![0, 1, 0, 1], real(&[1., 2., 2., 3.])),
        ("array real skew-symmetric\n2 2\n7", vec![1, 0], real(&[-7., 7.])),
        ("array complex hermitian\n2 2\n0 0\n1 2\n0 0", vec![1, 0], complex(-2., 2.)),
    ];
    for (text, columns, values) in cases {
        let a = read(&file(text)[..]).unwrap();
        assert_eq!(example::read(&file(text)).ok(), example::as_real(a.clone()), "{text}");
        assert_eq!((a.columns, a.values), (columns, values), "{text}");
    }
    let hermitian = file("coordinate complex hermitian\n2 2 1\n2 1 7 0");
    assert_eq!(example::read(&hermitian).unwrap().values, real(&[7., 7.]));
}

#[test]
fn a_broken_file_gets_its_line_and_cause() {
    let general = |rest: &str| file(&format!("coordinate real general\r\n{rest}"));
    let cases = [
        (Vec::new(), 1, "empty"),
        (b"3 3 1\n1 1 1\n".into(), 1, "must begin with %%MatrixMarket"),
        (file("coordinate quaternion general"), 1, "field is \"quaternion\""),
        (file("coordinate real"), 1, "symmetry is missing"),
        (file("array pattern general"), 1, "cannot be a pattern"),
        (general("% only\n"), 2, "before the size line"),
        (general("2 -2 1"), 2, "number of columns is \"-2\""),
        (general("2 2 1\r\n\r\n0 1 1"), 4, "row index is \"0\""),
        (general("2 2 1\n1 3 1"), 3, "from 1 to 2"),
        (general("2 2 1\n1 1"), 3, "value is missing"),
        (general("2 2 1\n1 1 1,5"), 3, "value is \"1,5\""),
        (general("2 2 1\n1 1 1e999"), 3, "overflows"),
        (general("2 2 1\n1 1 1 2"), 3, "unexpected \"2\""),
        (general("2 2 2\n1 1 1\n"), 3, "after 1 of 2 entries"),
        (general("2 2 1\n1 1 1\n2 2 1"), 4, "more entries than the 1"),
        (file("coordinate real symmetric\n2 3 0"), 2, "square"),
        (file("coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1"), 4, "both sides"),
        (file("coordinate real skew-symmetric\n2 2 1\n1 1 1"), 3, "zero diagonal"),
        (general("99999999999999999999 1 1"), 2, "number of rows"),
        (general("2000000000 2000000000 1\n1 1 1"), 2, "not a plausible size"),
        (general("2000000000 2000000000 900000000000\n1 1 1"), 3, "after 1 of 900000000000"),
        (file("array real general\n2000000000 2000000000"), 2, "not a plausible size"),
        (general("1 2000000000 1\n1 1 1"), 2, "not a plausible size"),
        (file("array real general\n0 2000000000"), 2, "not a plausible size"),
        (b"BZh91AY".into(), 1, "bzip2"),
        (gzip(gzip(gzip(CLEAN))), 1, "more than 2 times"),
        (tar(&[("a/a.rb", b"")]), 1, "holds no .mtx file"),
        (tar(&[("a.mtx", CLEAN_XZ), ("b.mtx", CLEAN_XZ)]), 1, r#"both "a.mtx" and "b.mtx""#),
        (tar(&[("a/a.mtx", CLEAN_XZ), ("b/b.mtx", CLEAN_XZ)]), 1, "both"),
        (tar(&[("a.mtx", &general("2 2 1\n1 1"))]), 3, r#"in "a.mtx": the value is missing"#),
    ];
    for (bytes, line, cause) in cases {
        let error = read(&bytes[..]).unwrap_err();
        assert!(error.line == line && error.cause.contains(cause), "{error}; expected {cause}");
        assert!(example::read(&bytes).unwrap_err().contains(&error.to_string()), "{error}");
    }
}

#[test]
fn the_example_says_why_it_cannot_solve_a_sound_matrix() {
    let cases = [
        ("coordinate complex general\n1 1 1\n1 1 1 2", "imaginary part"),
        ("coordinate real general\n1 2 1\n1 1 1", "not square"),
        ("coordinate real general\n1 1 1\n1 1 nan", "not finite"),
        ("coordinate real general\n1 1 0", "too few entries"),
        ("coordinate real general\n0 0 0", "too few entries"),
        ("coordinate real general\n9000000 9000000 1\n1 1 1", "too few entries"),
    ];
    for (text, cause) in cases {
        let error = example::read(&file(text)).unwrap_err();
        assert!(error.contains(cause), "{error}; expected {cause}");
    }
}

#[test]
fn an_xz_header_cannot_ask_for_gigabytes() {
    // The first block's header: its size in words, its filter with a dictionary size, and a CRC.
    let mut bytes = CLEAN_XZ.to_vec();
    let header = &mut bytes[12..][..4 * (usize::from(CLEAN_XZ[12]) + 1)];
    let (fields, checksum) = header.split_last_chunk_mut().unwrap();
    let filter = fields.windows(2).position(|id| id == [0x21, 1]).unwrap();
    fields[filter + 2] = 39;
    let mut crc = flate2::Crc::new();
    crc.update(fields);
    *checksum = crc.sum().to_le_bytes();

    let error = read(&bytes[..]).unwrap_err();
    assert!(error.cause.contains("memory"), "{error}");
}

#[test]
fn an_endless_line_is_refused() {
    assert!(read(io::repeat(b'%')).unwrap_err().cause.contains("longer than"));
}

#[test]
fn a_compressed_file_cut_anywhere_is_refused() {
    for whole in [&gzip(CLEAN)[..], CLEAN_XZ, &gzip(tar(&[("a.mtx", CLEAN.as_bytes())]))] {
        for length in 0..whole.len() {
            assert!(read(&whole[..length]).is_err(), "{length} of {} bytes", whole.len());
        }
    }
}

fn is_sorted_csr(a: &Csr) -> bool {
    a.offsets.len() == a.rows + 1
        && (a.offsets[0], a.offsets[a.rows]) == (0, a.columns.len())
        && a.offsets.windows(2).all(|row| a.columns[row[0]..row[1]].is_sorted_by(|a, b| a < b))
        && a.columns.iter().all(|&col| (col as usize) < a.cols)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn entries_in_any_order_sum_into_their_places(
        entries in prop::collection::vec((0..7usize, 0..5u32, -1e9..1e9f64), 0..60),
        newline in "\n|\r\n|\r|\n\n",
        split: prop::sample::Index,
    ) {
        let mut text = format!("coordinate real general{newline}7 5 {}", entries.len());
        let mut expected = BTreeMap::new();
        for (row, col, value) in entries {
            text += &format!("{newline}{} {} {value:e}", row + 1, col + 1);
            *expected.entry((row, col)).or_insert(0.0) += value;
        }
        let bytes = file(&text);
        let (head, tail) = bytes.split_at(split.index(bytes.len()));

        let a = read(head.chain(tail)).unwrap();

        prop_assert!(is_sorted_csr(&a));
        let rows = (0..7).flat_map(|row| (a.offsets[row]..a.offsets[row + 1]).map(move |_| row));
        prop_assert!(rows.zip(a.columns.iter().copied()).eq(expected.keys().copied()));
        prop_assert_eq!(a.values, Values::Real(expected.into_values().collect()));
    }

    #[test]
    fn a_damaged_file_gives_an_error_or_a_valid_matrix(
        mut bytes in prop::sample::select(vec![
            CLEAN.into(),
            CLEAN_XZ.into(),
            gzip(CLEAN),
            tar(&[("a.mtx", CLEAN.as_bytes())]),
            file("array complex hermitian\n2 2\n1 0\n2 3\n4 0\n"),
        ]),
        damage in prop::collection::vec(
            (any::<prop::sample::Index>(), prop_oneof![any::<u8>(), b'0'..=b'9', Just(b'\n')]),
            1..4,
        ),
    ) {
        for (at, byte) in damage {
            *at.get_mut(&mut bytes) = byte;
        }
        match read(&bytes[..]) {
            Ok(a) => prop_assert!(is_sorted_csr(&a)),
            Err(error) => prop_assert!(error.line >= 1 && !error.cause.is_empty()),
        }
    }
}
