//! Keeps hiprtc's code objects beside the recorded program.
//!
//! hiprtc takes a third of a second to start on a program. So a name that has no code yet is
//! compiled together with others that the record has for the same source and options.

use super::{hiprtc, rocm};
use crate::device;
use crate::program::{Compiled, Program, hash};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::Mutex;

/// The most names in one program.
const BATCH: usize = 32;

/// The name expression of each symbol, for reports.
pub static EXPRESSIONS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// An error's text is the log.
pub fn compile(program: &Program) -> io::Result<Compiled> {
    let compiled = find_or_compile(program)?;
    let pairs = compiled.symbols.iter().cloned().zip(program.names.iter().cloned());
    EXPRESSIONS.lock().expect("a panic ends the process").extend(pairs);
    Ok(compiled)
}

fn find_or_compile(program: &Program) -> io::Result<Compiled> {
    let (Some(record), [name]) = (program.folder(), &program.names[..]) else {
        return hiprtc::compile(program);
    };
    Program { names: Vec::new(), ..program.clone() }.record()?;
    let compiler = rocm::find(rocm::HIPRTC).unwrap_or_default();
    let folder = record.join(compiler.file_name().unwrap_or_default()).join(device::architecture());
    fs::create_dir_all(&folder)?;

    // Each line has a name, its symbol and the file with its code. The lock covers the compiling.
    let mut index =
        File::options().read(true).append(true).create(true).open(folder.join("index"))?;
    index.lock()?;
    let lines = io::read_to_string(&index)?;
    let entries: Vec<Vec<_>> = lines.lines().map(|line| line.split('\t').collect()).collect();
    let entry = |name: &str| entries.iter().find(|entry| entry[0] == name).map(Vec::as_slice);
    if let Some(&[_, symbol, file]) = entry(name) {
        return Ok(Compiled { code: fs::read(folder.join(file))?, symbols: vec![symbol.into()] });
    }

    let recorded = fs::read_to_string(record.join("names"))?;
    let mut batch = program.clone();
    for other in recorded.lines().filter(|other| entry(other).is_none()).map(String::from) {
        if batch.names.len() < BATCH && !batch.names.contains(&other) {
            batch.names.push(other);
        }
    }
    // Another name's error must not pass for this one's.
    let Compiled { code, mut symbols } =
        hiprtc::compile(&batch).or_else(|_| hiprtc::compile(program))?;
    let file = format!("{:016x}.co", hash(&code));
    fs::write(folder.join(&file), &code)?;
    let line = |(name, symbol)| format!("{name}\t{symbol}\t{file}\n");
    index.write_all(batch.names.iter().zip(&symbols).map(line).collect::<String>().as_bytes())?;
    symbols.truncate(1);
    Ok(Compiled { code, symbols })
}
