//! Names one instantiation of a kernel template, and finds its source.

use std::path::PathBuf;
use std::{env, fmt, fs};

use once_cell::sync::Lazy;

use crate::{Result, Type};

const MAX_PARAMETERS: usize = 12;

/// Every file under `kernels/`, by its path there.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/kernels.rs"));

/// `kernel!(level1::axpyi[i, t])` is `axpyi<I, T>` of `kernels/level1.hip`. The parameters are
/// [`Type`]s, `usize`s and `bool`s.
macro_rules! kernel {
    ($($path:ident)::+[$($parameter:expr),* $(,)?]) => {
        $crate::runtime::gpu::Kernel::new(
            concat!($("/", stringify!($path)),+),
            [$($crate::runtime::gpu::Parameter::from($parameter)),*],
        )
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Parameter {
    Type(Type),
    Number(u32),
    Flag(bool),
}

impl From<Type> for Parameter {
    fn from(ty: Type) -> Self {
        Self::Type(ty)
    }
}

impl From<usize> for Parameter {
    fn from(number: usize) -> Self {
        Self::Number(number.try_into().expect("a template parameter is small"))
    }
}

impl From<bool> for Parameter {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// `/file/name`.
    path: &'static str,
    parameters: [Option<Parameter>; MAX_PARAMETERS],
}

/// A kernel's file and all that it includes, as (path, text).
pub struct Source {
    pub main: (&'static str, &'static str),
    pub headers: Vec<(&'static str, &'static str)>,
}

impl Kernel {
    #[inline]
    pub fn new<const N: usize>(path: &'static str, given: [Parameter; N]) -> Self {
        const { assert!(N <= MAX_PARAMETERS) };
        Self { path, parameters: std::array::from_fn(|k| given.get(k).copied()) }
    }

    fn file_and_name(&self) -> (&'static str, &'static str) {
        self.path.trim_start_matches('/').rsplit_once('/').unwrap_or_default()
    }

    pub fn source(&self) -> Result<Source> {
        let main = find(&format!("{}.hip", self.file_and_name().0))?;
        let mut headers = Vec::new();
        add_includes(main.1, &mut headers)?;
        Ok(Source { main, headers })
    }
}

/// The C++ name expression.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.file_and_name().1)?;
        for (k, parameter) in self.parameters.iter().flatten().enumerate() {
            f.write_str(if k == 0 { "<" } else { ", " })?;
            match parameter {
                Parameter::Type(ty) => ty.fmt(f),
                Parameter::Number(number) => number.fmt(f),
                Parameter::Flag(flag) => flag.fmt(f),
            }?;
        }
        f.write_str(if self.parameters[0].is_some() { ">" } else { "" })
    }
}

/// A dev build prefers the copies in `ROCSPARSE_KERNEL_DIR`, so that a kernel can be edited and
/// tried without a rebuild.
fn files() -> &'static [(&'static str, &'static str)] {
    static EDITED: Lazy<Option<Vec<(&str, &str)>>> = Lazy::new(|| {
        let dir = PathBuf::from(env::var_os("ROCSPARSE_KERNEL_DIR")?);
        let read = |name| fs::read_to_string(dir.join(name)).ok().map(|text| &*text.leak());
        Some(FILES.iter().map(|&(name, text)| (name, read(name).unwrap_or(text))).collect())
    });
    if cfg!(debug_assertions) { EDITED.as_deref().unwrap_or(FILES) } else { FILES }
}

fn find(path: &str) -> Result<(&'static str, &'static str)> {
    let file = files().iter().find(|(name, _)| *name == path);
    file.copied().ok_or_else(|| error!(Internal, "there is no kernels/{path}"))
}

fn add_includes(text: &str, headers: &mut Vec<(&'static str, &'static str)>) -> Result {
    for line in text.lines().filter_map(|line| line.strip_prefix("#include \"")) {
        let header = find(line.split('"').next().unwrap_or_default())?;
        if headers.iter().all(|(name, _)| *name != header.0) {
            headers.push(header);
            add_includes(header.1, headers)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_spelled_as_cpp_and_brings_its_includes() {
        let kernel = kernel!(level1::dot[Type::I32, Type::C64, 8, true]);
        assert_eq!(kernel.to_string(), "dot<i32, c64, 8, true>");
        let source = kernel.source().unwrap();
        assert_eq!(source.main.0, "level1.hip");
        assert!(source.headers.iter().any(|(name, _)| *name == "prelude/lanes.hip"));
    }
}
