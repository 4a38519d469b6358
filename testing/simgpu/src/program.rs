//! What hiprtc is asked to compile.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

#[derive(Clone, Default)]
pub struct Program {
    pub source: String,
    /// Include names, with their text.
    pub headers: Vec<(String, String)>,
    pub options: Vec<String>,
    pub names: Vec<String>,
}

pub struct Compiled {
    pub code: Vec<u8>,
    /// The lowered name of each name expression.
    pub symbols: Vec<String>,
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Program {
    /// Writes `source.hip` and `headers/<name>`.
    pub fn write_sources(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder.join("headers"))?;
        for (name, text) in &self.headers {
            if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(io::Error::other(format!("header name {name:?} is not a plain path")));
            }
            let path = folder.join("headers").join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)?;
        }
        fs::write(folder.join("source.hip"), &self.source)
    }

    /// The program's folder under `SIMGPU_RECORD`, if that is set. Programs that differ only in
    /// their names share one.
    pub fn folder(&self) -> Option<PathBuf> {
        let key = hash((&self.source, &self.headers, &self.options));
        Some(Path::new(&env::var_os("SIMGPU_RECORD")?).join(format!("{key:016x}")))
    }

    /// Saves the program in its folder, or adds its names to those that are there.
    pub fn record(&self) -> io::Result<()> {
        let Some(folder) = self.folder() else { return Ok(()) };
        if let Some(root) = folder.parent().filter(|_| !folder.is_dir()) {
            fs::create_dir_all(root)?;
            let draft = tempfile::tempdir_in(root)?;
            self.write_sources(draft.path())?;
            fs::write(draft.path().join("options"), lines(&self.options))?;
            fs::write(draft.path().join("names"), "")?;
            fs::rename(&draft, &folder).or_else(|e| folder.is_dir().then_some(()).ok_or(e))?;
        }
        let known = fs::read_to_string(folder.join("names"))?;
        let new = self.names.iter().filter(|name| known.lines().all(|line| line != *name));
        // One appending write, so that processes can share the file.
        File::options().append(true).open(folder.join("names"))?.write_all(lines(new).as_bytes())
    }
}

fn lines<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    texts.into_iter().flat_map(|line| [line, "\n"]).collect()
}
