//! Lets a program hide the parts of `cusparse.h` that cuSPARSE 12 lacks. One that was ported to it
//! may have its own stand-ins under those names.

use syn::{Item, parse_quote};

const TYPES: &[&str] = &[
    "csrgemm2Info",
    "csrsm2Info",
    "csrsv2Info",
    "cusparseAlgMode",
    "cusparseHybMat",
    "cusparseHybPartition",
    "cusparseSideMode",
    "cusparseSolveAnalysisInfo",
];

/// `cbindgen.toml` turns the attribute into a test of `CUSPARSE_HIDE_REMOVED`.
pub fn guard(file: &mut syn::File) {
    let functions: Vec<_> = include_str!("../../docs/porting.tsv")
        .lines()
        .map(|row| Vec::from_iter(row.split('\t')))
        .filter(|row| !row[2].contains("12"))
        .map(|row| row[1])
        .collect();
    let is_old_type = |name: &syn::Ident| TYPES.contains(&name.to_string().trim_end_matches("_t"));
    for item in &mut file.items {
        let attributes = match item {
            Item::Fn(it) if functions.iter().any(|name| it.sig.ident == name) => &mut it.attrs,
            Item::Enum(it) if is_old_type(&it.ident) => &mut it.attrs,
            Item::Struct(it) if is_old_type(&it.ident) => &mut it.attrs,
            Item::Type(it) if is_old_type(&it.ident) => &mut it.attrs,
            _ => continue,
        };
        attributes.push(parse_quote!(#[cfg(not(hide_removed))]));
    }
}
