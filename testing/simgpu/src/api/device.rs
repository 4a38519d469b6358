use super::{INVALID_DEVICE, INVALID_VALUE, SUCCESS, Status, answer, refuse};
use crate::device::{self, MAX_THREADS, MEMORY_BYTES, MULTIPROCESSORS, SHARED_BYTES};
use crate::{mode, queue};

#[unsafe(no_mangle)]
pub extern "C" fn hipInit(flags: u32) -> Status {
    if flags == 0 { SUCCESS } else { refuse(INVALID_VALUE) }
}

/// HIP 5.99, which never existed. The patch level changes with the format of compiled code.
#[unsafe(no_mangle)]
pub extern "C" fn hipRuntimeGetVersion(version: Option<&mut i32>) -> Status {
    answer(version, 59_900_000 + (mode::version() % 100_000) as i32)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDeviceCount(count: Option<&mut i32>) -> Status {
    answer(count, 1)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDevice(device: Option<&mut i32>) -> Status {
    answer(device, 0)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipSetDevice(device: i32) -> Status {
    if device == 0 { SUCCESS } else { refuse(INVALID_DEVICE) }
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDeviceProperties(out: Option<&mut [u8; 792]>, device: i32) -> Status {
    properties(out, device, [256, 264, 276, 280, 284, 296, 336, 396])
}

/// Release 6's name, for its own layout.
#[unsafe(no_mangle)]
pub extern "C" fn hipGetDevicePropertiesR0600(out: Option<&mut [u8; 1472]>, device: i32) -> Status {
    properties(out, device, [288, 296, 308, 320, 324, 336, 388, 1160])
}

/// A `hipDeviceProp_t`: the name, and then the fields below at these offsets.
fn properties<const N: usize>(out: Option<&mut [u8; N]>, device: i32, at: [usize; 8]) -> Status {
    if device != 0 {
        return refuse(INVALID_DEVICE);
    }
    let int = |value: usize| (value as i32).to_ne_bytes();
    let fields: [(usize, &[u8]); 9] = [
        (0, b"Simulated GPU"),                      // name
        (at[0], &MEMORY_BYTES.to_ne_bytes()),       // totalGlobalMem
        (at[1], &SHARED_BYTES.to_ne_bytes()),       // sharedMemPerBlock
        (at[2], &int(device::wave_size())),         // warpSize
        (at[3], &int(MAX_THREADS)),                 // maxThreadsPerBlock
        (at[4], &int(MAX_THREADS).repeat(3)),       // maxThreadsDim
        (at[5], &i32::MAX.to_ne_bytes().repeat(3)), // maxGridSize
        (at[6], &int(MULTIPROCESSORS)),             // multiProcessorCount
        (at[7], device::architecture().as_bytes()), // gcnArchName
    ];
    let mut properties = [0; N];
    for (offset, bytes) in fields {
        properties[offset..][..bytes.len()].copy_from_slice(bytes);
    }
    answer(out, properties)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetAttribute(out: Option<&mut i32>, which: i32, device: i32) -> Status {
    let value = match which {
        _ if device != 0 => return refuse(INVALID_DEVICE),
        24 => 1,                   // ManagedMemory
        29 => i32::MAX as usize,   // MaxGridDimX
        56 => MAX_THREADS,         // MaxThreadsPerBlock
        63 => MULTIPROCESSORS,     // MultiprocessorCount
        74 => SHARED_BYTES,        // MaxSharedMemoryPerBlock
        87 => device::wave_size(), // WarpSize
        88 => 1,                   // MemoryPoolsSupported
        _ => return refuse(INVALID_VALUE),
    };
    answer(out, value as i32)
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceTotalMem(out: Option<&mut usize>, device: i32) -> Status {
    if device == 0 { answer(out, MEMORY_BYTES) } else { refuse(INVALID_DEVICE) }
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetLimit(out: Option<&mut usize>, limit: i32) -> Status {
    const HEAP_SIZE: i32 = 2;
    if limit == HEAP_SIZE { answer(out, MEMORY_BYTES) } else { refuse(INVALID_VALUE) }
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSynchronize() -> Status {
    queue::lock().synchronize_device("hipDeviceSynchronize");
    SUCCESS
}

/// Only waits: allocations, streams and modules survive.
#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceReset() -> Status {
    queue::lock().synchronize_device("hipDeviceReset");
    SUCCESS
}
