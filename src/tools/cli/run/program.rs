//! Finds out which libraries a program would load.
//!
//! A program that cannot be read or started has none: running it gives the better message.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use elf::ElfStream;
use elf::abi::{DT_SONAME, SHT_DYNAMIC};
use elf::endian::AnyEndian;

/// The most of a script's first line that Linux reads.
const SHEBANG_BYTES: u64 = 256;

pub struct Program(PathBuf);

impl Program {
    /// The file that the shell would run for this name.
    pub fn named(name: &OsStr) -> Self {
        let runs = |path: &PathBuf| {
            fs::metadata(path)
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        };
        let path = env::var_os("PATH").filter(|_| !name.as_encoded_bytes().contains(&b'/'));
        let found =
            path.iter().flat_map(env::split_paths).map(|folder| folder.join(name)).find(runs);
        Self(found.unwrap_or_else(|| name.into()))
    }

    /// The SONAMEs that it needs, directly or through others, whether or not they are installed.
    pub fn linked(&self) -> Vec<String> {
        let listing = output(Command::new("ldd").arg("--").arg(&self.0));
        listing
            .lines()
            .filter_map(|line| line.split_whitespace().next())
            .map(String::from)
            .collect()
    }

    /// For Python, the SONAME of each librocsparse that an installed package brings.
    pub fn bundled(&self) -> Vec<String> {
        let Some(python) = self.python() else { return Vec::new() };
        let path =
            output(Command::new(python).args(["-c", "import sys; print(*sys.path, sep='\\n')"]));
        let packages = path.lines().flat_map(|folder| children(folder.as_ref()));
        // PyTorch keeps its libraries in torch/lib, and auditwheel puts them in NAME.libs.
        let folders = packages.map(|package| match package.extension() {
            Some(extension) if extension == "libs" => package,
            _ => package.join("lib"),
        });
        let files = folders.flat_map(|folder| children(&folder));
        files.filter(|file| name_starts(file, "librocsparse")).filter_map(soname).collect()
    }

    /// The program itself or its script's interpreter, if that is Python.
    fn python(&self) -> Option<PathBuf> {
        let mut line = String::new();
        _ = BufReader::new(File::open(&self.0).ok()?.take(SHEBANG_BYTES)).read_line(&mut line);
        let words = line.strip_prefix("#!").unwrap_or_default().split_whitespace();
        let mut candidates = [self.0.clone()].into_iter().chain(words.map(PathBuf::from));
        candidates.find(|word| name_starts(word, "python"))
    }
}

fn output(command: &mut Command) -> String {
    let done = command.stdin(Stdio::null()).stderr(Stdio::null()).output();
    done.map(|done| String::from_utf8_lossy(&done.stdout).into()).unwrap_or_default()
}

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn name_starts(path: &Path, start: &str) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(start.as_bytes()))
}

fn soname(library: PathBuf) -> Option<String> {
    let mut file = ElfStream::<AnyEndian, _>::open_stream(File::open(library).ok()?).ok()?;
    let entry = file.dynamic().ok()??.iter().find(|entry| entry.d_tag == DT_SONAME)?;
    let sections = file.section_headers();
    let dynamic = sections.iter().find(|section| section.sh_type == SHT_DYNAMIC)?;
    let strings = *sections.get(dynamic.sh_link as usize)?;
    let strings = file.section_data_as_strtab(&strings).ok()?;
    strings.get(entry.d_val().try_into().ok()?).ok().map(String::from)
}
