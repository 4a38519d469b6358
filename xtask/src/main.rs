//! Writes the headers under `include/` from the entry points' declarations. With `--check` it
//! changes nothing, and fails if one is out of date.

mod fortran;
mod marks;
#[allow(dead_code, reason = "the libraries' build script reads the rest")]
#[path = "../../src/shells/releases.rs"]
mod releases;
mod removed;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use quote::ToTokens;
use syn::visit_mut::VisitMut;
use syn::{Item, ReturnType, Visibility};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Header {
    name: &'static str,
    summary: &'static str,
    /// What stands before the declarations.
    preamble: &'static str,
    /// Picks the crates' top-level modules.
    takes: fn(&str) -> bool,
}

struct Abi {
    /// Under `include/`.
    folder: &'static str,
    package: &'static str,
    /// The one to declare, of the releases that the package serves.
    release: &'static str,
    status: &'static str,
    /// Edits the declarations of one header.
    adapt: Box<dyn Fn(&mut syn::File)>,
    headers: &'static [Header],
    /// Whether Fortran modules go beside the headers.
    fortran: bool,
}

const ROCSPARSE: &[Header] = &[
    Header {
        name: "rocsparse-types.h",
        summary: "Types and constants.",
        preamble: "#include <stddef.h>\n#include <stdint.h>\n\n#include \"rocsparse-complex-types.h\"",
        takes: |module| module == "types",
    },
    Header {
        name: "rocsparse-auxiliary.h",
        summary: "Handles, descriptors and info objects.",
        preamble: "#include \"rocsparse-export.h\"\n#include \"rocsparse-types.h\"",
        takes: |module| module == "auxiliary",
    },
    Header {
        name: "rocsparse-functions.h",
        summary: "The routines that compute.\n *\n \
        * Arrays are in the device's memory, and scalars where the pointer mode says. Unless its comment\n \
        * says that it blocks, a routine only queues work on the handle's stream. One that refuses an\n \
        * argument changes nothing.",
        preamble: "#include \"rocsparse-export.h\"\n#include \"rocsparse-types.h\"",
        takes: |module| !["types", "auxiliary", "ext"].contains(&module),
    },
    Header {
        name: "rocsparse-ext.h",
        summary: "This library's additions to rocSPARSE.",
        preamble: "#include \"rocsparse-types.h\"",
        takes: |module| module == "ext",
    },
];

/// The hand-written headers that are the same in every release of rocSPARSE.
const COPIED: [&str; 3] = ["rocsparse.h", "rocsparse-complex-types.h", "rocsparse-export.h"];

const CUSPARSE: &[Header] = &[Header {
    name: "cusparse.h",
    summary: "The cuSPARSE interface.",
    preamble: "#include <stddef.h>\n#include <stdint.h>\n#include <stdio.h>\n\n\
    #include \"cusparse-aliases.h\"\n#include \"cusparse-cuda.h\"\n#include \"cusparse-version.h\"",
    takes: |module| module != "cuda",
}];

fn abis() -> impl Iterator<Item = Abi> {
    let rocsparse = releases::RELEASES.iter().map(|release| Abi {
        folder: release.headers,
        package: release.package,
        release: release.name,
        status: "rocsparse_status",
        adapt: Box::new(|file| marks::fit(file, release)),
        headers: ROCSPARSE,
        fortran: true,
    });
    rocsparse.chain([Abi {
        folder: "rocsparse/cusparse",
        package: "cusparse-api",
        release: "",
        status: "cusparseStatus_t",
        adapt: Box::new(removed::guard),
        headers: CUSPARSE,
        fortran: false,
    }])
}

fn main() -> Result<ExitCode> {
    let check = env::args().any(|argument| argument == "--check");
    // At run time, so that a build folder can move between checkouts.
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let include = root.join("include");
    let mut files = Vec::new();
    for (release, name) in
        releases::RELEASES[1..].iter().flat_map(|it| COPIED.map(|name| (it, name)))
    {
        let text = fs::read(include.join("rocsparse").join(name))?;
        files.push((format!("{}/{name}", release.headers), text));
    }
    for abi in abis() {
        let modules = families(expand(&root, &abi)?);
        let mut declared = HashMap::new();
        for header in abi.headers {
            let file = declarations(&abi, header, &modules)?;
            files.push((format!("{}/{}", abi.folder, header.name), render(&root, header, &file)?));
            declared.insert(header.name, file);
        }
        if abi.fortran {
            for (name, text) in fortran::modules(&declared)? {
                files.push((format!("{}/{name}", abi.folder), text));
            }
        }
    }

    let mut outcome = ExitCode::SUCCESS;
    for (path, text) in files {
        if fs::read(include.join(&path)).is_ok_and(|old| old == text) {
            continue;
        }
        if check {
            eprintln!("include/{path} is out of date: run `make headers`");
            outcome = ExitCode::FAILURE;
        } else {
            let file = include.join(path);
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(file, text)?;
        }
    }
    Ok(outcome)
}

/// The crate with its macros expanded, since those write most of its declarations.
fn expand(root: &Path, Abi { package, release, .. }: &Abi) -> Result<syn::File> {
    let output = Command::new(env::var("CARGO")?)
        .current_dir(root)
        .args([
            "rustc",
            "--quiet",
            "--profile=check",
            "--package",
            package,
            "--",
            "-Zunpretty=expanded",
        ])
        // This unlocks the option. It also makes cargo rebuild, hence a build folder apart.
        .env("RUSTC_BOOTSTRAP", "1")
        .env(releases::ONLY_RELEASE, release)
        .env("CARGO_TARGET_DIR", root.join("target/headers"))
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err(format!("cannot expand {package}").into());
    }
    Ok(syn::parse_file(&String::from_utf8(output.stdout)?)?)
}

/// The crate's top-level items; in librocsparse, those of the module that holds its entry points.
fn families(file: syn::File) -> Vec<Item> {
    let open = |item| match item {
        Item::Mod(module) if module.ident == "rocsparse" => module.content.unwrap_or_default().1,
        item => vec![item],
    };
    file.items.into_iter().flat_map(open).collect()
}

fn declarations(abi: &Abi, header: &Header, modules: &[Item]) -> Result<syn::File> {
    let mut items = Vec::new();
    for item in modules {
        if matches!(item, Item::Mod(module) if (header.takes)(&module.ident.to_string())) {
            collect(item, &mut items);
        }
    }
    let mut file = syn::File { shebang: None, attrs: Vec::new(), items };
    Declarations { status: syn::parse_str(abi.status)? }.visit_file_mut(&mut file);
    (abi.adapt)(&mut file);
    Ok(file)
}

fn render(root: &Path, header: &Header, file: &syn::File) -> Result<Vec<u8>> {
    let source = tempfile::Builder::new().prefix("header").suffix(".rs").tempfile()?;
    fs::write(&source, file.to_token_stream().to_string())?;

    let mut config = cbindgen::Config::from_file(root.join("cbindgen.toml"))?;
    config.header = Some(format!(
        "/* {}\n *\n * Generated by `make headers`: do not edit.\n */",
        header.summary
    ));
    config.include_guard = Some(header.name.to_uppercase().replace(['-', '.'], "_"));
    config.after_includes = Some(format!("\n{}", header.preamble));
    // Types that no function of this header uses would be left out.
    config.export.include = file.items.iter().filter_map(type_name).collect();

    let mut text = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src(&source).generate()?.write(&mut text);
    Ok(text)
}

/// The exported functions, and the types that have C names.
fn collect(item: &Item, items: &mut Vec<Item>) {
    let is_c_name =
        |name: String| name.starts_with(|first: char| first == '_' || first.is_lowercase());
    match item {
        Item::Mod(module) => {
            module.content.iter().flat_map(|(_, inner)| inner).for_each(|item| collect(item, items))
        }
        Item::Fn(function)
            if function.sig.abi.is_some() && matches!(function.vis, Visibility::Public(_)) =>
        {
            items.push(item.clone());
        }
        _ if type_name(item).is_some_and(is_c_name) => items.push(item.clone()),
        _ => {}
    }
}

fn type_name(item: &Item) -> Option<String> {
    match item {
        Item::Enum(item) => Some(item.ident.to_string()),
        Item::Struct(item) => Some(item.ident.to_string()),
        Item::Union(item) => Some(item.ident.to_string()),
        Item::Type(item) => Some(item.ident.to_string()),
        _ => None,
    }
}

/// Drops the functions' bodies, and gives `Status` its C name.
struct Declarations {
    status: syn::Type,
}

impl VisitMut for Declarations {
    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        function.block.stmts.clear();
        if let ReturnType::Type(_, ty) = &mut function.sig.output
            && ty.to_token_stream().to_string() == "Status"
        {
            **ty = self.status.clone();
        }
    }
}
