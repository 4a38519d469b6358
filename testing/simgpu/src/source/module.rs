//! Loads a code object into this process.

use super::abi::{Entry, Fact, Header, KernelRecord, MAGIC, SHARED_MARGIN, State};
use super::compile::{run, tool, version};
use super::{faults, fiber, grid};
use crate::device::{self, SHARED_BYTES};
use crate::kernel::{self, Launch, Signature};
use crate::shadow::{self, PAGE_SPAN};
use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_void};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::slice;
use std::sync::Mutex;
use tempfile::NamedTempFile;

/// What a module's kernels have in common.
pub struct Image {
    /// Kept for its line tables.
    object: Vec<u8>,
    pub addresses: Range<usize>,
    state: usize,
    /// The `__shared__` variables, with their mangled names.
    pub shared: Vec<(Range<usize>, String)>,
}

pub struct Kernel {
    pub signature: Signature,
    pub entry: Entry,
    pub image: &'static Image,
}

struct Module(Vec<Kernel>);

impl kernel::Module for Module {
    fn kernel(&self, lowered_name: &str) -> Option<&dyn kernel::Kernel> {
        self.0.iter().find(|kernel| kernel.signature.name == lowered_name).map(|kernel| kernel as _)
    }
}

impl kernel::Kernel for Kernel {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn run(&self, launch: &Launch) {
        grid::run(self, launch);
    }
}

/// # Safety
/// `code` points to a whole code object, of ours or of another kind.
pub unsafe fn load(code: *const u8) -> io::Result<&'static dyn kernel::Module> {
    // SAFETY: every kind of code object is longer than our header.
    let header = unsafe { code.cast::<Header>().read_unaligned() };
    if header.magic != MAGIC || header.version != version() {
        return Err(io::Error::other("this simulator did not compile the code"));
    }
    if header.wave_size != device::wave_size() as u64 {
        return Err(io::Error::other(format!("the code is for waves of {}", header.wave_size)));
    }
    // SAFETY: the header is ours, so the shared object follows and has the tables of `abi`.
    unsafe {
        let object = slice::from_raw_parts(code.add(size_of::<Header>()), header.size as usize);
        let library = Library::open(object)?;
        let image: &Image = Box::leak(Box::new(Image::new(&library, object)));
        let records = elements(library.symbol(c"simgpu_kernels"));
        let bounds = library.facts(c"simgpu_bounds");
        let kernels: Vec<_> = records.iter().map(|r| Kernel::new(r, bounds, image)).collect();

        // With several kernels, which of them uses a variable is not known.
        let shared: usize = image.shared.iter().map(|(bytes, _)| bytes.len()).sum();
        if shared > SHARED_BYTES * kernels.len().max(1) {
            let name = kernels.first().map_or("", |kernel| &kernel.signature.name);
            fail!("kernel {name} has {shared} bytes of shared memory; the limit is {SHARED_BYTES}");
        }
        Ok(Box::leak(Box::new(Module(kernels))))
    }
}

/// The elements of a table, up to the one whose first word is zero.
unsafe fn elements<T>(table: *const T) -> &'static [T] {
    // SAFETY: the caller passes a table that has such an element.
    unsafe {
        let count = (0..).take_while(|&index| *table.add(index).cast::<usize>() != 0).count();
        slice::from_raw_parts(table, count)
    }
}

unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the caller passes a C string.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}

fn as_file(object: &[u8]) -> io::Result<NamedTempFile> {
    // The loader knows libraries by their paths, so a name must never come up twice.
    let mut file = tempfile::Builder::new().prefix("simgpu").rand_bytes(16).tempfile()?;
    file.write_all(object)?;
    Ok(file)
}

struct Library(*mut c_void);

impl Library {
    unsafe fn open(object: &[u8]) -> io::Result<Library> {
        let file = as_file(object)?;
        let path = CString::new(file.path().as_os_str().as_bytes())?;
        // SAFETY: the caller passes an object that `compile` made.
        unsafe {
            let handle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            if handle.is_null() {
                Err(io::Error::other(text(libc::dlerror())))
            } else {
                Ok(Library(handle))
            }
        }
    }

    fn symbol<T>(&self, name: &CStr) -> *const T {
        // SAFETY: the library is never closed.
        unsafe { libc::dlsym(self.0, name.as_ptr()).cast() }
    }

    unsafe fn facts(&self, table: &CStr) -> &'static [Fact] {
        // SAFETY: the caller names a table of facts.
        unsafe { elements(self.symbol(table)) }
    }
}

impl Kernel {
    unsafe fn new(record: &KernelRecord, bounds: &[Fact], image: &'static Image) -> Kernel {
        // SAFETY: the record is as `device.h` makes it.
        let (name, layouts) = unsafe { (text(record.name), elements(record.parameters)) };
        let mut end = 0_usize;
        let place = |&[size, alignment]: &[usize; 2]| {
            end = end.next_multiple_of(alignment) + size;
            end - size..end
        };
        let parameters = layouts.iter().map(place).collect();
        let bound = bounds.iter().find(|fact| fact.address == record.function);
        let signature = Signature { name, parameters, max_threads: bound.map(|fact| fact.value) };
        Kernel { signature, entry: record.entry, image }
    }
}

impl Image {
    unsafe fn new(library: &Library, object: &[u8]) -> Image {
        // SAFETY: the tables are as `assembly` makes them, and no kernel uses the state yet.
        let image = unsafe {
            let extent = library.facts(c"simgpu_extent");
            let state = extent[1].address as *mut State;
            (&raw mut (*state).wait).write(fiber::wait);
            (&raw mut (*state).fault).write(faults::failed_check);
            let variable = |fact: &Fact| (fact.address..fact.address + fact.value, text(fact.name));
            Image {
                object: object.to_vec(),
                addresses: extent[0].address..extent[0].value,
                state: state as usize,
                shared: library.facts(c"simgpu_shared").iter().map(variable).collect(),
            }
        };
        image.allow_access();
        image
    }

    /// Lets kernels read their constants and use their variables.
    fn allow_access(&self) {
        static MAPPED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
        let mut mapped = MAPPED.lock().expect("a panic ends the process");
        for page in self.addresses.start / PAGE_SPAN..self.addresses.end.div_ceil(PAGE_SPAN) {
            if mapped.insert(page) {
                let span = page * PAGE_SPAN..(page + 1) * PAGE_SPAN;
                shadow::create(span.clone());
                shadow::forbid(span);
            }
        }
        shadow::allow(self.addresses.clone());
        for (bytes, _) in &self.shared {
            shadow::forbid(bytes.start - SHARED_MARGIN..bytes.end + SHARED_MARGIN);
            shadow::allow(bytes.clone());
        }
    }

    pub fn state(&self) -> *mut State {
        self.state as *mut State
    }

    /// The source lines of an instruction, innermost first, each on a line of its own.
    pub fn source_lines(&self, address: usize) -> String {
        let look_up = || {
            let file = as_file(&self.object)?;
            let offset = format!("{:#x}", address.wrapping_sub(self.addresses.start));
            run(tool("addr2line", Path::new("/")).arg("-ie").arg(file.path()).arg(offset))
        };
        let lines = look_up().unwrap_or_default();
        let lines = lines.lines().filter_map(|line| line.split(' ').next());
        lines
            .map(|line| line.trim_start_matches("./").trim_start_matches("headers/"))
            .filter(|line| !line.starts_with("device.h") && !line.starts_with('?'))
            .flat_map(|line| ["\n    at ", line])
            .collect()
    }
}
