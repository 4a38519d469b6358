//! Loads a code object, and reads from its metadata and descriptors how each kernel starts.

use super::comgr::{self, Node};
use super::elf::{self, Image};
use super::isa::Code;
use super::{block, store};
use crate::device::{self, SHARED_BYTES};
use crate::kernel::{self, Dim3, Launch, Signature};
use crate::memory::fill_with_junk;
use crate::program::hash;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::{Mutex, OnceLock};

/// The size of an HSA dispatch packet.
const PACKET: usize = 64;
/// A kernel that recurses or calls through pointers gets this much more for each lane.
const DYNAMIC_STACK: usize = 16 << 10;

struct Module {
    image: Image,
    /// By symbol. Most of a batch is never asked for, so a kernel is decoded on demand.
    kernels: BTreeMap<String, (Metadata, OnceLock<Kernel>)>,
}

#[derive(Clone)]
struct Metadata {
    parameters: Vec<Range<usize>>,
    /// The arguments that the runtime adds, by kind.
    hidden: Vec<(String, Range<usize>)>,
    max_threads: usize,
    segment_bytes: usize,
}

impl Metadata {
    fn new(kernel: &Node) -> Option<Metadata> {
        let (mut parameters, mut hidden) = (Vec::new(), Vec::new());
        for argument in kernel.list(c".args") {
            let offset = argument.number(c".offset")?;
            let place = offset..offset + argument.number(c".size")?;
            match argument.text(c".value_kind")?.strip_prefix("hidden_") {
                Some(kind) => hidden.push((kind.into(), place)),
                None => parameters.push(place),
            }
        }
        let max_threads = kernel.number(c".max_flat_workgroup_size")?;
        let segment_bytes = kernel.number(c".kernarg_segment_size")?;
        Some(Metadata { parameters, hidden, max_threads, segment_bytes })
    }
}

impl Module {
    fn new(file: &[u8]) -> Option<Module> {
        let root =
            Node::root(file).filter(|root| root.text(c"amdhsa.target") == Some(comgr::isa()))?;
        let kernel =
            |node| Some((Node::text(node, c".name")?, (Metadata::new(node)?, OnceLock::new())));
        let kernels = root.list(c"amdhsa.kernels").iter().map(kernel).collect::<Option<_>>()?;
        Some(Module { image: elf::load(file), kernels })
    }
}

/// # Safety
/// `code` points to a whole code object, of this kind or another.
pub unsafe fn load(code: *const u8) -> io::Result<&'static dyn kernel::Module> {
    // A batch is loaded once for each of its kernels.
    static LOADED: Mutex<BTreeMap<u64, &Module>> = Mutex::new(BTreeMap::new());
    let foreign = || io::Error::other(format!("this is no code object for {}", comgr::isa()));
    // SAFETY: the caller's promise.
    let file = unsafe { elf::file(code) }.ok_or_else(foreign)?;
    let (key, mut loaded) = (hash(file), LOADED.lock().expect("a panic ends the process"));
    if let Some(&module) = loaded.get(&key) {
        return Ok(module);
    }
    let module = Box::leak(Box::new(Module::new(file).ok_or_else(foreign)?));
    Ok(*loaded.entry(key).or_insert(module))
}

/// The instructions of one function of a code object, as text.
pub fn listing(code: &[u8], symbol: &str) -> Vec<String> {
    let lines = comgr::disassemble(elf::load(code).functions[symbol]);
    lines.into_iter().map(|(_, text)| text).collect()
}

impl kernel::Module for Module {
    fn kernel(&self, symbol: &str) -> Option<&dyn kernel::Kernel> {
        let (metadata, kernel) = self.kernels.get(symbol)?;
        Some(kernel.get_or_init(|| {
            let expressions = store::EXPRESSIONS.lock().expect("a panic ends the process");
            let name = expressions.get(symbol).map_or(symbol, String::as_str);
            Kernel::new(self, symbol, name, metadata)
                .unwrap_or_else(|cause| fail!("kernel {name}: {cause}"))
        }))
    }
}

/// A kernel descriptor, as LLVM's "User Guide for AMDGPU Backend" lays it out.
struct Descriptor(&'static [u8]);

impl Descriptor {
    const SHARED_BYTES: Range<usize> = 0..32;
    const PRIVATE_BYTES: Range<usize> = 32..64;
    const FLOAT_MODE: Range<usize> = 396..404;
    const USER_REGISTERS: Range<usize> = 417..422;
    /// A bit each for x, y and z.
    const BLOCK_INDICES: Range<usize> = 423..426;
    const BLOCK_INFO: Range<usize> = 426..427;
    /// A bit each for the private segment's buffer, the packet, the queue, the arguments, the
    /// dispatch's number, the flat scratch address and the private segment's size.
    const USER_VALUES: Range<usize> = 448..455;
    const WAVE_32: Range<usize> = 458..459;
    const DYNAMIC_STACK: Range<usize> = 459..460;
    const PRELOADED_ARGUMENTS: Range<usize> = 464..471;

    fn get(&self, bits: Range<usize>) -> usize {
        bits.rfold(0, |value, bit| value << 1 | usize::from(self.0[bit / 8] >> (bit % 8) & 1))
    }
}

pub struct Kernel {
    pub signature: Signature,
    pub code: Code,
    pub image: &'static [u8],
    pub shared_bytes: usize,
    pub private_bytes: usize,
    metadata: Metadata,
    descriptor: Descriptor,
}

impl Kernel {
    fn new(
        module: &Module,
        symbol: &str,
        name: &str,
        metadata: &Metadata,
    ) -> Result<Kernel, String> {
        const NEAREST_WITH_DENORMALS: usize = 0xf0;
        let Image { bytes: image, functions, objects } = &module.image;
        let descriptor = Descriptor(objects[&format!("{symbol}.kd")]);
        if descriptor.get(Descriptor::FLOAT_MODE) != NEAREST_WITH_DENORMALS
            || 64 >> descriptor.get(Descriptor::WAVE_32) != device::wave_size()
            || descriptor.get(Descriptor::BLOCK_INFO) != 0
            || descriptor.get(Descriptor::PRELOADED_ARGUMENTS) != 0
        {
            return Err(format!("its descriptor is not simulated: {:02x?}", descriptor.0));
        }
        let shared_bytes = descriptor.get(Descriptor::SHARED_BYTES);
        if shared_bytes > SHARED_BYTES {
            return Err(format!(
                "{shared_bytes} bytes of shared memory; the limit is {SHARED_BYTES}"
            ));
        }
        let private_bytes = descriptor.get(Descriptor::PRIVATE_BYTES)
            + descriptor.get(Descriptor::DYNAMIC_STACK) * DYNAMIC_STACK;

        // The kernel, and every function that it might call.
        let wanted = |name: &String| name == symbol || !module.kernels.contains_key(name);
        let parts = functions.iter().filter(|(name, _)| wanted(name));
        let lines = parts.flat_map(|(_, code)| comgr::disassemble(code)).collect();
        let code = Code::new(lines, functions[symbol].as_ptr() as u64)?;

        let Metadata { parameters, max_threads, .. } = metadata.clone();
        let signature = Signature { name: name.into(), parameters, max_threads: Some(max_threads) };
        let metadata = metadata.clone();
        Ok(Kernel { signature, code, image, shared_bytes, private_bytes, metadata, descriptor })
    }

    /// What the runtime puts in memory for a launch: the dispatch packet, and then the arguments.
    pub fn dispatch(&self, launch: &Launch) -> Vec<u8> {
        // Scalar loads are widened, to as much as 64 bytes.
        let mut bytes = vec![0; PACKET + self.metadata.segment_bytes.next_multiple_of(64)];
        let (packet, arguments) = bytes.split_at_mut(PACKET);
        let (Dim3(blocks), Dim3(threads)) = (launch.grid, launch.block);
        for axis in 0..3 {
            packet[4 + 2 * axis..][..2].copy_from_slice(&threads[axis].to_le_bytes()[..2]);
            packet[12 + 4 * axis..][..4]
                .copy_from_slice(&(blocks[axis] * threads[axis]).to_le_bytes());
        }
        fill_with_junk(arguments);
        for place in &self.metadata.parameters {
            arguments[place.clone()].copy_from_slice(&launch.arguments[place.clone()]);
        }
        for (kind, place) in &self.metadata.hidden {
            let axis = |name: &str| "xyz".find(name).unwrap_or(0);
            let value = match kind.rsplit_once('_') {
                Some(("block_count", name)) => blocks[axis(name)],
                Some(("group_size", name)) => threads[axis(name)],
                Some(("grid", "dims")) => 3,
                // There are no offsets or remainders, and a null pointer is reported if it is used.
                _ => 0,
            };
            arguments[place.clone()]
                .copy_from_slice(&u64::from(value).to_le_bytes()[..place.len()]);
        }
        bytes
    }

    /// Sets the scalar registers that a wave of `block` starts with.
    pub fn start_scalars(&self, scalars: &mut [u32], dispatch: &[u8], block: Dim3) {
        let (packet, arguments) = (dispatch.as_ptr() as u64, dispatch[PACKET..].as_ptr() as u64);
        let private = self.private_bytes as u64;
        let values = [(4, 0), (2, packet), (2, 0), (2, arguments), (2, 0), (2, 0), (1, private)];
        let (enabled, mut next) = (self.descriptor.get(Descriptor::USER_VALUES), 0);
        for (_, (count, value)) in (0..).zip(values).filter(|(bit, _)| enabled >> bit & 1 == 1) {
            scalars[next..][..count]
                .copy_from_slice(&[value as u32, (value >> 32) as u32, 0, 0][..count]);
            next += count;
        }
        let axes = self.descriptor.get(Descriptor::BLOCK_INDICES);
        let indices = (0..3).filter(|axis| axes >> axis & 1 == 1).map(|axis| block.0[axis]);
        let rest = &mut scalars[self.descriptor.get(Descriptor::USER_REGISTERS)..];
        rest.iter_mut().zip(indices).for_each(|(register, index)| *register = index);
    }
}

impl kernel::Kernel for Kernel {
    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn run(&self, launch: &Launch) {
        block::run(self, launch);
    }
}
