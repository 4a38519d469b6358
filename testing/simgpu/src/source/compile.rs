//! From a program to a code object: g++, `assembly::rewrite`, and g++ again.

use super::abi::{Header, MAGIC};
use super::assembly;
use crate::program::{Program, hash};
use crate::shadow;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{fs, io, mem};

const DEVICE_HEADER: &str = include_str!("device.h");

const COMPILE_FLAGS: &str = concat!(
    "-S -x c++ -std=c++17 -nostdinc -iquote headers -Iheaders -include device.h -fPIC ",
    // Some releases of addr2line misread the file names of DWARF 5.
    "-gdwarf-4 -g1 ",
    "-fvisibility=hidden -fno-exceptions -fno-rtti -fno-threadsafe-statics ",
    "-fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables ",
    "-Werror=return-type -Werror=frame-larger-than=131072 -Wno-attributes -fmax-errors=5 ",
    // Like the real compiler, contract a * b + c.
    "-O1 -fexpensive-optimizations -ffp-contract=fast -fno-math-errno -fwrapv ",
    // No site may be duplicated, and every jump must name its target.
    "-fno-thread-jumps -fno-tree-ch -fno-jump-tables -fno-reorder-blocks ",
    // Kernels that were not asked for vanish, and their shared memory with them.
    "-fwhole-program ",
    // Other lanes change shared memory during any call, and it does not start as zeroes.
    "-fno-ipa-reference -fno-ipa-reference-addressable ",
    "-fsanitize=kernel-address -fno-sanitize-recover=all --param=asan-globals=1 ",
    "--param=asan-stack=1 --param=asan-instrumentation-with-call-threshold=1000000000",
);

const LINK_FLAGS: &str = "-shared -nostdlib -fno-use-linker-plugin -lm -lc -lgcc \
                          -Wl,--as-needed,-z,defs,-z,noseparate-code,-z,norelro";

fn instruction_set() -> &'static str {
    use std::arch::is_x86_feature_detected as has;
    if has!("avx2") && has!("fma") && has!("bmi2") { "-march=x86-64-v3" } else { "-march=x86-64" }
}

/// Changes with anything that goes into a code object.
pub fn version() -> u64 {
    static VERSION: LazyLock<u64> = LazyLock::new(|| {
        hash([
            DEVICE_HEADER,
            include_str!("abi.rs"),
            include_str!("assembly.rs"),
            include_str!("compile.rs"),
            include_str!("flow.rs"),
            instruction_set(),
            &shadow::OFFSET.to_string(),
        ])
    });
    *VERSION
}

/// The name under which a module holds the kernel of a name expression.
pub fn lower(expression: &str) -> String {
    expression.split_whitespace().collect()
}

/// The code object, or an error whose text is the log.
pub fn compile(program: &Program) -> io::Result<Vec<u8>> {
    let wave_size = wave_size(&program.options)?;
    let folder = tempfile::Builder::new().prefix("simgpu").tempdir()?;
    let folder = folder.path();
    program.write_sources(folder)?;
    fs::write(folder.join("device.h"), DEVICE_HEADER)?;
    fs::write(folder.join("names.hip"), kernel_table(&program.names))?;

    let macros = program.options.iter().filter(|o| o.starts_with("-D") || o.starts_with("-U"));
    let assembly = run(tool("g++", folder)
        .args(COMPILE_FLAGS.split(' '))
        .arg(instruction_set())
        .arg(format!("-fasan-shadow-offset={:#x}", shadow::OFFSET))
        .arg(format!("-fdebug-prefix-map={}=.", folder.display()))
        .arg(format!("-D__AMDGCN_WAVEFRONT_SIZE={wave_size}"))
        .args(macros)
        .args(["names.hip", "-o", "-"]))?;
    fs::write(folder.join("code.s"), assembly::rewrite(&assembly))?;
    run(tool("g++", folder).args(["code.s", "-o", "code.so"]).args(LINK_FLAGS.split(' ')))?;

    let object = fs::read(folder.join("code.so"))?;
    let header = Header { magic: MAGIC, version: version(), wave_size, size: object.len() as u64 };
    // SAFETY: a header has no padding.
    let header: [u8; size_of::<Header>()] = unsafe { mem::transmute(header) };
    Ok([&header[..], &object].concat())
}

fn wave_size(options: &[String]) -> io::Result<u64> {
    let target = options.iter().find_map(|option| {
        option.strip_prefix("--offload-arch=").or(option.strip_prefix("--gpu-architecture="))
    });
    match target {
        Some(target) if target.starts_with("gfx9") => Ok(64),
        Some(target) if target.starts_with("gfx1") => Ok(32),
        _ => Err(io::Error::other("no option names a known target, as --offload-arch=gfx942 does")),
    }
}

fn kernel_table(expressions: &[String]) -> String {
    let record = |name: &String| format!("SIMGPU_KERNEL({:?}, {name})\n", lower(name));
    let records: String = expressions.iter().map(record).collect();
    format!(
        "#include \"source.hip\"\n\
         extern \"C\" __attribute__((externally_visible, visibility(\"default\")))\n\
         const simgpu::KernelRecord simgpu_kernels[] = {{\n{records}{{}}}};\n"
    )
}

/// A program of this system, spared the loader settings that were meant for our host.
pub fn tool(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(name);
    command.current_dir(folder).stdin(Stdio::null());
    command.env_remove("LD_LIBRARY_PATH").env_remove("LD_PRELOAD");
    command
}

/// The command's output, or its complaints as an error.
pub fn run(command: &mut Command) -> io::Result<String> {
    let name = command.get_program().display().to_string();
    let output = command
        .output()
        .map_err(|error| io::Error::other(format!("cannot run {name}: {error}")))?;
    if !output.status.success() {
        let complaints = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("{complaints}{name}: {}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
