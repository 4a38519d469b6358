//! Names one instantiation of a kernel template, and finds its source.

use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::{env, fmt, fs, ptr};

use once_cell::sync::Lazy;

use crate::{Result, Type};

const MAX_PARAMETERS: usize = 12;

/// Every file under `kernels/`, by its path there.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// A kernel with its template parameters and its arguments, all by the names that its file gives
/// them: `kernel!(level1::axpyi[i, t: y.ty()](scalar: alpha, x, y))`. Without the arguments it is
/// only the [`Kernel`].
macro_rules! kernel {
    ($($path:ident)::+[$($template:tt)*]) => {
        $crate::kernels::$($path)::+::Template { $($template)* }.kernel()
    };
    ($($path:ident)::+[$($template:tt)*]($($arguments:tt)*)) => {
        $crate::runtime::gpu::Launch::new(
            kernel!($($path)::+[$($template)*]),
            &argument!($($path)::+::Arguments { $($arguments)* }),
        )
    };
}

/// A struct of a kernel file, from whatever converts to its members.
macro_rules! argument {
    ($($path:ident)::+ { $($name:ident $(: $value:expr)?),* $(,)? }) => {
        $crate::kernels::$($path)::+ { $($name: argument!(@ $name $($value)?).into()),* }
    };
    (@ $name:ident) => { $name };
    (@ $name:ident $value:expr) => { $value };
}

/// A kernel template. The build script writes one `static` for each.
#[derive(Debug)]
pub struct Definition {
    pub file: &'static str,
    pub name: &'static str,
    pub parameters: &'static [Parameter],
}

/// What the number of a template parameter stands for.
#[derive(Debug)]
pub enum Parameter {
    Type,
    Number,
    /// A `bool`, or a member of an enum.
    Name(&'static [&'static str]),
}

/// Every launch looks one up, so it is plain words.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    pub definition: &'static Definition,
    numbers: [u32; MAX_PARAMETERS],
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.definition, other.definition) && self.numbers == other.numbers
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (ptr::from_ref(self.definition), self.numbers).hash(state);
    }
}

/// A kernel as text: its file, and its C++ name expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instantiation<'a> {
    pub file: &'a str,
    pub name: &'a str,
}

/// A kernel's file and all that it includes, as (path, text).
pub struct Source {
    pub main: (&'static str, &'static str),
    pub headers: Vec<(&'static str, &'static str)>,
}

impl Kernel {
    #[inline]
    pub fn new<const N: usize>(definition: &'static Definition, given: [usize; N]) -> Self {
        const { assert!(N <= MAX_PARAMETERS) };
        let mut numbers = [0; MAX_PARAMETERS];
        for k in 0..N {
            numbers[k] = given[k].try_into().expect("a template parameter is small");
        }
        Self { definition, numbers }
    }
}

impl Source {
    pub fn of(file: &str) -> Result<Self> {
        let main = find(file)?;
        let mut headers = Vec::new();
        add_includes(main.1, &mut headers)?;
        Ok(Self { main, headers })
    }
}

/// The C++ name expression.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Definition { name, parameters, .. } = self.definition;
        f.write_str(name)?;
        for (k, (parameter, number)) in parameters.iter().zip(self.numbers).enumerate() {
            f.write_str(if k == 0 { "<" } else { ", " })?;
            match parameter {
                Parameter::Type => Type::ALL[number as usize].fmt(f),
                Parameter::Number => number.fmt(f),
                Parameter::Name(names) => names[number as usize].fmt(f),
            }?;
        }
        f.write_str(if parameters.is_empty() { "" } else { ">" })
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
        let kernel = kernel!(level1::dot[t: Type::C64, i: Type::I32, s: Type::C16]);
        assert_eq!(kernel.to_string(), "dot<i32, c16, c64>");
        let source = Source::of(kernel.definition.file).unwrap();
        assert_eq!(source.main.0, "level1/level1.hip");
        assert!(source.headers.iter().any(|(name, _)| *name == "prelude/lanes.hip"));
    }

    #[test]
    fn every_type_is_spelled_as_itself() {
        for t in Type::ALL {
            assert_eq!(kernel!(primitives::map::scale[t]).to_string(), format!("scale<{t}>"));
        }
    }
}
