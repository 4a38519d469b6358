//! Writes the Rust side of the kernel files, as a module for each. `F/F.hip` is the module `F`.

use std::collections::BTreeSet;

use crate::parse::{Field, File, Item};

fn module_of<'a>(file: &File<'a>) -> Vec<&'a str> {
    let mut names: Vec<_> = file.path.trim_end_matches(".hip").split('/').collect();
    names.dedup();
    names
}

/// The module at `path`, with all that lie below it.
pub fn module(files: &[File], path: &[&str]) -> Result<String, String> {
    let (mut text, mut children) =
        ("use crate::runtime::gpu::launch::*;\n".to_owned(), BTreeSet::new());
    for file in files {
        match module_of(file).strip_prefix(path) {
            Some([]) => text += &Scope { files, file }.declare_all()?,
            Some([child, ..]) => _ = children.insert(*child),
            None => {}
        }
    }
    for child in children {
        text +=
            &format!("pub mod r#{child} {{\n{}}}\n", module(files, &[path, &[child]].concat())?);
    }
    Ok(text)
}

/// What one file can see.
#[derive(Clone, Copy)]
struct Scope<'a> {
    files: &'a [File<'a>],
    file: &'a File<'a>,
}

impl<'a> Scope<'a> {
    /// The item of this name, with its scope and its path in Rust.
    fn find(self, name: &str) -> Option<(&'a Item<'a>, Self, String)> {
        if let Some((_, item)) = self.file.items.iter().find(|(other, _)| *other == name) {
            let path = format!("crate::kernels::r#{}::{name}", module_of(self.file).join("::r#"));
            return Some((item, self, path));
        }
        let included = self.files.iter().filter(|file| self.file.includes.contains(&file.path));
        included.map(|file| Self { file, ..self }).find_map(|scope| scope.find(name))
    }

    /// Only a kernel has to be understood. Other items may be for the device alone.
    fn declare_all(self) -> Result<String, String> {
        let declare = |(name, item): &(&str, Item)| match item {
            Item::Kernel { template, parameters } => self.kernel(name, template, parameters),
            Item::Struct(members) => Ok(self.structure(name, members).unwrap_or_default()),
            Item::Enum(variants) => Ok(enumeration(name, variants)),
            Item::Constant(value) => Ok(self
                .value(value)
                .map_or_else(String::new, |value| format!("pub const {name}: usize = {value};\n"))),
        };
        let text: Result<String, _> = self.file.items.iter().map(declare).collect();
        text.map_err(|reason| format!("kernels/{}: {reason}", self.file.path))
    }

    fn value(self, tokens: &[&str]) -> Option<String> {
        let in_rust = |token: &&str| match self.find(token) {
            Some((Item::Constant(value), scope, path)) => scope.value(value).map(|_| path),
            _ if token.parse::<usize>().is_ok() || "+-*/<()".contains(token) => {
                Some((*token).into())
            }
            _ => None,
        };
        tokens.iter().map(in_rust).collect::<Option<String>>().filter(|text| !text.starts_with('-'))
    }

    fn kernel(
        self,
        name: &str,
        template: &[Field],
        parameters: &[Field],
    ) -> Result<String, String> {
        let [mut fields, mut kinds, mut given] = [const { String::new() }; 3];
        for Field { name: parameter, ty, .. } in template {
            let (ty, kind) = match (*ty, self.find(ty)) {
                ("class", _) => ("crate::Type".into(), "Type".into()),
                ("int", _) => ("usize".into(), "Number".into()),
                ("bool", _) => ("bool".into(), r#"Name(&["false", "true"])"#.into()),
                (_, Some((Item::Enum(variants), _, path))) => {
                    let in_cpp: Vec<_> = variants.iter().map(|it| format!("{ty}::{it}")).collect();
                    (path, format!("Name(&{in_cpp:?})"))
                }
                _ => return Err(format!("{name}: the host cannot give {parameter}, a {ty}")),
            };
            fields += &format!("pub r#{}: {ty}, ", parameter.to_lowercase());
            kinds += &format!("Parameter::{kind}, ");
            let cast = if ty == "usize" { "" } else { " as usize" };
            given += &format!("self.r#{}{cast}, ", parameter.to_lowercase());
        }
        let (path, arguments) = (self.file.path, self.structure("Arguments", parameters));
        Ok(format!(
            "pub mod r#{name} {{ use super::*;
                static DEFINITION: Definition =
                    Definition {{ file: {path:?}, name: {name:?}, parameters: &[{kinds}] }};
                pub struct Template {{ {fields} }}
                impl Template {{
                    pub fn kernel(self) -> Kernel {{ Kernel::new(&DEFINITION, [{given}]) }}
                }}
                {} }}\n",
            arguments.map_err(|reason| format!("{name}: {reason}"))?
        ))
    }

    fn structure(self, name: &str, members: &[Field]) -> Result<String, String> {
        let mut fields = String::new();
        for Field { name, ty, len } in members {
            let ty = match (*ty, self.find(ty)) {
                ("*", _) => "Pointer".into(),
                ("i64" | "u64", _) => "Word".into(),
                ("f64", _) => "f64".into(),
                (_, Some((Item::Struct(inner), scope, path))) => {
                    scope.structure(ty, inner).map(|_| path)?
                }
                _ => return Err(format!("{name} is a {ty}, which is not made of 8-byte words")),
            };
            let ty = match len {
                Some(len) => format!("[{ty}; {}]", self.value(&[len]).ok_or("an unknown length")?),
                None => ty,
            };
            fields += &format!("pub r#{name}: {ty}, ");
        }
        Ok(format!(
            "#[derive(Clone, Copy)] #[repr(C, align(8))] pub struct {name} {{ {fields} }}
            // SAFETY: the build script allows no other members.
            unsafe impl Argument for {name} {{}}\n"
        ))
    }
}

fn enumeration(name: &str, variants: &[&str]) -> String {
    let camel = |variant: &&str| -> String {
        variant.split('_').map(|word| word[..1].to_owned() + &word[1..].to_lowercase()).collect()
    };
    let in_rust: Vec<_> = variants.iter().map(camel).collect();
    format!(
        "#[derive(Clone, Copy, Debug, PartialEq, Eq)] pub enum {name} {{ {} }}
        impl {name} {{ pub const ALL: &[Self] = &[Self::{}]; }}
        impl From<{name}> for Word {{ fn from(it: {name}) -> Self {{ (it as usize).into() }} }}\n",
        in_rust.join(", "),
        in_rust.join(", Self::")
    )
}
