//! The releases of rocSPARSE. The libraries, their build scripts, the header generator and
//! `rocsparse-run` read this.

pub struct Release {
    /// ROCm's, as `since` and `until` spell it.
    pub name: &'static str,
    /// The package that builds its library. Releases with one SONAME share it.
    pub package: &'static str,
    pub soname: &'static str,
    /// The HIP runtime that its programs load.
    pub runtime: &'static str,
    /// rocSPARSE's own version.
    pub version: [u32; 3],
    /// Their folder under `include/`.
    pub headers: &'static str,
}

/// Oldest first.
pub const RELEASES: &[Release] = &[
    Release {
        name: "5.7",
        package: "rocsparse",
        soname: "librocsparse.so.0",
        runtime: "libamdhip64.so.5",
        version: [2, 5, 4],
        headers: "rocsparse",
    },
    Release {
        name: "6.4",
        package: "rocsparse6",
        soname: "librocsparse.so.1",
        runtime: "libamdhip64.so.6",
        version: [3, 4, 0],
        headers: "rocsparse/rocm6/rocsparse",
    },
    Release {
        name: "7.2",
        package: "rocsparse6",
        soname: "librocsparse.so.1",
        runtime: "libamdhip64.so.7",
        version: [4, 2, 0],
        headers: "rocsparse/rocm7/rocsparse",
    },
];

/// The variable in which the header generator names the one release to build for.
pub const ONLY_RELEASE: &str = "ROCSPARSE_ONLY_RELEASE";

impl Release {
    /// As `ROCSPARSE_ROCM` and `rocsparse-run --rocm` name it.
    pub fn major(&self) -> &'static str {
        self.name.split('.').next().unwrap_or_default()
    }

    /// How this release stands to each: it is `since` itself and earlier ones, and `until` later ones.
    pub fn relations(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        RELEASES.iter().map(|other| {
            (if other.version <= self.version { "since" } else { "until" }, other.name)
        })
    }
}
