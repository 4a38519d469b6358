//! As much of ELF as loading a code object takes.

use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Shdr, Elf64_Sym};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::slice;

/// The `index`th of the structures that start at `offset`. They hold only integers.
fn entry<T>(file: &[u8], offset: u64, index: usize) -> T {
    let bytes = &file[offset as usize + index * size_of::<T>()..][..size_of::<T>()];
    // SAFETY: there are enough bytes, and any will do.
    unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
}

/// The bytes of an AMD GPU's code object, which ends with its section headers.
///
/// # Safety
/// `code` points to a whole code object of some kind.
pub unsafe fn file<'a>(code: *const u8) -> Option<&'a [u8]> {
    const AMDGPU: u16 = 224;
    // SAFETY: every kind of code object is longer than this header.
    let header = unsafe { code.cast::<Elf64_Ehdr>().read_unaligned() };
    let size = header.e_shoff as usize + usize::from(header.e_shnum) * size_of::<Elf64_Shdr>();
    // SAFETY: the caller's promise.
    (header.e_ident.starts_with(b"\x7fELF") && header.e_machine == AMDGPU)
        .then(|| unsafe { slice::from_raw_parts(code, size) })
}

pub struct Image {
    /// The segments, each at its distance from the others.
    pub bytes: &'static [u8],
    pub functions: BTreeMap<String, &'static [u8]>,
    pub objects: BTreeMap<String, &'static [u8]>,
}

pub fn load(file: &[u8]) -> Image {
    const SYMBOL_TABLE: u32 = 2;
    const OBJECT: u8 = 1;
    const FUNCTION: u8 = 2;
    let header: Elf64_Ehdr = entry(file, 0, 0);

    let mut bytes = Vec::new();
    let segments = (0..header.e_phnum.into()).map(|k| entry::<Elf64_Phdr>(file, header.e_phoff, k));
    for segment in segments.filter(|segment| segment.p_type == libc::PT_LOAD) {
        bytes.resize(segment.p_vaddr as usize, 0);
        bytes.extend(&file[segment.p_offset as usize..][..segment.p_filesz as usize]);
        bytes.resize((segment.p_vaddr + segment.p_memsz) as usize, 0);
    }
    let mut image = Image { bytes: bytes.leak(), functions: [].into(), objects: [].into() };

    let section = |k| entry::<Elf64_Shdr>(file, header.e_shoff, k);
    for table in (0..header.e_shnum.into()).map(section).filter(|s| s.sh_type == SYMBOL_TABLE) {
        let names = &file[section(table.sh_link as usize).sh_offset as usize..];
        for k in 0..table.sh_size as usize / size_of::<Elf64_Sym>() {
            let symbol: Elf64_Sym = entry(file, table.sh_offset, k);
            let symbols = match symbol.st_info & 15 {
                OBJECT => &mut image.objects,
                FUNCTION => &mut image.functions,
                _ => continue,
            };
            let name = CStr::from_bytes_until_nul(&names[symbol.st_name as usize..]);
            let bytes = &image.bytes[symbol.st_value as usize..][..symbol.st_size as usize];
            symbols.insert(name.unwrap_or_default().to_string_lossy().into(), bytes);
        }
    }
    image
}
