fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librocsparse.so.1");
    // Worker threads and thread-local destructors would outlive an unloaded library.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
}
