//! Makes a shell the library of the cuSPARSE release that its package's version names.

use std::collections::HashSet;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let major = env!("CARGO_PKG_VERSION_MAJOR");
    // Clients import each symbol at a version that is the SONAME. `--default-symver` gives them
    // that, and only the BFD linker has it.
    println!("cargo::rustc-cdylib-link-arg=-fuse-ld=bfd");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcusparse.so.{major},--default-symver");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");

    // rustc exports every entry point, but one hidden mention of a symbol hides it in the whole
    // library. The linker then drops the code that only such symbols reach.
    let (all, own) = (exports("12")?, exports(major)?);
    let own: HashSet<_> = own.lines().collect();
    let hidden: Vec<_> = all.lines().filter(|name| !own.contains(name)).collect();
    let source = format!(
        "#[unsafe(export_name = \"cusparse_release\")]
        static RELEASE: [std::ffi::c_int; 3] = [{}];
        std::arch::global_asm!(\".hidden {}\");",
        env!("CARGO_PKG_VERSION").replace('.', ", "),
        [&["cusparse_release"], &hidden[..]].concat().join(", ")
    );
    fs::write(env::var("OUT_DIR").map_err(io::Error::other)? + "/release.rs", source)
}

fn exports(major: &str) -> io::Result<String> {
    let path = format!("../symbols/libcusparse.so.{major}");
    println!("cargo::rerun-if-changed={path}");
    fs::read_to_string(path)
}
