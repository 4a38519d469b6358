fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Clients import each symbol at the version `libcusparse.so.12`. `--default-symver` gives them
    // the SONAME as their version, and only the BFD linker has it.
    for argument in ["-fuse-ld=bfd", "-Wl,-soname,libcusparse.so.12,--default-symver,-z,nodelete"] {
        println!("cargo::rustc-cdylib-link-arg={argument}");
    }
}
