//! Builds each stand-in as `hip-KIND/SONAME` beside the libraries. Cargo's own rules cannot give one
//! package several shared objects, or their symbols HIP's versions.

#[allow(dead_code, reason = "the libraries read the rest")]
#[path = "../shells/releases.rs"]
mod releases;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=.");
    // OUT_DIR is PROFILE/build/PACKAGE/out.
    let profile = PathBuf::from(env::var("OUT_DIR")?).join("../../..");
    let compiler = cc::Build::new().std("c99").opt_level(2).warnings(false).try_get_compiler()?;
    let flags = ["CPPFLAGS", "LDFLAGS"].map(|name| {
        println!("cargo::rerun-if-env-changed={name}");
        env::var(name).unwrap_or_default()
    });
    for kind in ["host", "cuda"] {
        let folder = profile.join(format!("hip-{kind}"));
        fs::create_dir_all(&folder)?;
        for soname in releases::RELEASES.iter().map(|release| release.runtime) {
            let status = compiler
                .to_command()
                .args(flags.iter().flat_map(|flags| flags.split_whitespace()))
                .args([
                    "-shared",
                    &format!("{kind}.c"),
                    "device.c",
                    "everyday.c",
                    "-ldl",
                    "-lpthread",
                ])
                .arg(format!("-Wl,-Bsymbolic,-soname,{soname},--version-script=symbols.map"))
                .arg("-o")
                .arg(folder.join(soname))
                .status()?;
            if !status.success() {
                return Err(format!("cannot build hip-{kind}/{soname}").into());
            }
        }
    }
    Ok(())
}
