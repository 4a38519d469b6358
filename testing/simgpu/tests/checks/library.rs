//! The shared object, as a loader sees it.

use std::process::Command;

#[test]
fn the_library_has_the_soname_and_versions_of_hip_5() {
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/simgpu");
    let build = concat!(env!("CARGO_MANIFEST_DIR"), "/build");
    assert!(Command::new(build).arg(folder).status().unwrap().success());
    let library = format!("{folder}/libamdhip64.so.5");
    let listing = Command::new("readelf").args(["-dW", "--dyn-syms", &library]).output().unwrap();
    let listing = String::from_utf8(listing.stdout).unwrap();
    for expected in [
        "[libamdhip64.so.5]",
        "hipMalloc@@hip_4.2",
        "hiprtcCompileProgram@@hip_4.2",
        "hipGraphLaunch@@hip_4.3",
        "hipMallocAsync@@hip_5.1",
    ] {
        assert!(listing.contains(expected), "no {expected} in:\n{listing}");
    }
}
