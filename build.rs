//! Makes a package the librocsparse of the release that names it.

#[allow(dead_code, reason = "the header generator reads the rest")]
#[path = "src/shells/releases.rs"]
mod releases;

fn main() {
    let is_ours = |release: &&releases::Release| release.package == env!("CARGO_PKG_NAME");
    let release = releases::RELEASES.iter().find(is_ours).expect("a release names this package");
    for (relation, name) in release.relations() {
        println!("cargo::rustc-check-cfg=cfg(since, until, values({name:?}))");
        println!("cargo::rustc-cfg={relation}={name:?}");
    }
    let [major, minor, patch] = release.version;
    println!("cargo::rustc-env=ROCSPARSE_VERSION={}", major * 100_000 + minor * 100 + patch);
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{}", release.soname);
    // Worker threads and thread-local destructors would outlive an unloaded library.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
