//! What hiprtc is asked to compile.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path};
use std::{env, fs, io};

#[derive(Default, Hash)]
pub struct Program {
    pub source: String,
    /// Include names, with their text.
    pub headers: Vec<(String, String)>,
    pub options: Vec<String>,
    pub names: Vec<String>,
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

    /// Saves the program under `SIMGPU_RECORD`, if that is set.
    pub fn record(&self) -> io::Result<()> {
        let Some(root) = env::var_os("SIMGPU_RECORD") else { return Ok(()) };
        fs::create_dir_all(&root)?;
        let draft = tempfile::tempdir_in(&root)?;
        self.write_sources(draft.path())?;
        for (file, lines) in [("options", &self.options), ("names", &self.names)] {
            let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
            fs::write(draft.path().join(file), text)?;
        }
        let folder = Path::new(&root).join(format!("{:016x}", hash(self)));
        fs::rename(&draft, &folder).or_else(|error| folder.is_dir().then_some(()).ok_or(error))
    }
}
