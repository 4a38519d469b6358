//! An NVIDIA GPU, through the driver API.

use std::ffi::{c_char, c_int, c_uint};
use std::path::Path;

use anyhow::Result;

use super::{Backend, Direction, Memory};
use crate::dylib::{Dylib, Ptr, c_functions, c_text};

/// `CUdeviceptr`.
type Address = u64;

c_functions! {
    struct Driver {
        fn cuInit(flags: c_uint);
        fn cuDriverGetVersion(version: *mut c_int);
        fn cuDeviceGet(device: *mut c_int, ordinal: c_int);
        fn cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int);
        fn cuDevicePrimaryCtxRetain(context: *mut Ptr, device: c_int);
        fn cuCtxSetCurrent(context: Ptr);
        fn cuCtxSynchronize();
        fn cuMemAlloc_v2(address: *mut Address, bytes: usize);
        fn cuMemFree_v2(address: Address);
        fn cuMemcpyHtoD_v2(to: Address, from: Ptr, bytes: usize);
        fn cuMemcpyDtoH_v2(to: Ptr, from: Address, bytes: usize);
        fn cuMemcpyDtoD_v2(to: Address, from: Address, bytes: usize);
    }
}

/// The first visible GPU. Its primary context, which cuSPARSE uses too, stays current until exit.
pub struct Cuda {
    driver: Driver,
    device: c_int,
}

impl Cuda {
    pub fn open() -> Result<Self> {
        let driver = Driver::load(Dylib::open(Path::new("libcuda.so.1"))?)?;
        let (mut device, mut context) = (0, std::ptr::null_mut());
        // SAFETY: each call takes only what the one before it wrote.
        unsafe {
            driver.cuInit(0)?;
            driver.cuDeviceGet(&raw mut device, 0)?;
            driver.cuDevicePrimaryCtxRetain(&raw mut context, device)?;
            driver.cuCtxSetCurrent(context)?;
        }
        Ok(Self { driver, device })
    }
}

impl Memory for Cuda {
    fn backend(&self) -> Backend {
        Backend::Cuda
    }

    fn name(&self) -> Result<String> {
        let mut version = 0;
        // SAFETY: the outputs are valid, and the text has the given length.
        let name = unsafe {
            self.driver.cuDriverGetVersion(&raw mut version)?;
            c_text(|text, length| self.driver.cuDeviceGetName(text, length, self.device))?
        };
        Ok(format!("{name}, CUDA driver {}.{}", version / 1000, version % 1000 / 10))
    }

    fn allocate(&self, bytes: usize) -> Result<Ptr> {
        let mut address = 0;
        // SAFETY: the output is valid.
        unsafe { self.driver.cuMemAlloc_v2(&raw mut address, bytes)? };
        Ok(address as Ptr)
    }

    unsafe fn free(&self, ptr: Ptr) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.driver.cuMemFree_v2(ptr as Address) }
    }

    unsafe fn copy(&self, to: Ptr, from: Ptr, bytes: usize, direction: Direction) -> Result<()> {
        let driver = &self.driver;
        // SAFETY: the caller's contract.
        unsafe {
            match direction {
                Direction::ToDevice => driver.cuMemcpyHtoD_v2(to as Address, from, bytes),
                Direction::ToHost => driver.cuMemcpyDtoH_v2(to, from as Address, bytes),
                Direction::OnDevice => {
                    driver.cuMemcpyDtoD_v2(to as Address, from as Address, bytes)
                }
            }
        }
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the call has no arguments.
        unsafe { self.driver.cuCtxSynchronize() }
    }
}
