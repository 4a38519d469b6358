//! The memory that operands live in.

mod cuda;
mod ext;

use std::cell::Cell;
use std::ops::Range;

use anyhow::Result;
use clap::ValueEnum;

use crate::call::{Arg, Args};
use crate::dylib::Ptr;
use crate::value::{JUNK, Series, Type};
pub use cuda::Cuda;
pub use ext::Ext;

/// Where the operands live and the products run.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Backend {
    Cuda,
    Hip,
    Cpu,
}

impl Backend {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cuda => "cuda",
            Self::Hip => "hip",
            Self::Cpu => "cpu",
        }
    }
}

#[derive(Clone, Copy)]
pub enum Direction {
    ToDevice,
    ToHost,
    OnDevice,
}

pub type Device = &'static dyn Memory;

pub trait Memory {
    fn backend(&self) -> Backend;

    fn name(&self) -> Result<String>;

    fn allocate(&self, bytes: usize) -> Result<Ptr>;

    /// # Safety
    /// `ptr` must come from `allocate`, and is not used again.
    unsafe fn free(&self, ptr: Ptr) -> Result<()>;

    /// Copies in the order of the default stream. Host memory is free again on return.
    ///
    /// # Safety
    /// Both pointers must have `bytes` bytes, in the memory that `direction` says.
    unsafe fn copy(&self, to: Ptr, from: Ptr, bytes: usize, direction: Direction) -> Result<()>;

    /// Waits for all work on the default stream.
    fn synchronize(&self) -> Result<()>;
}

/// An allocation on a device.
pub struct Buffer {
    device: Device,
    ptr: Ptr,
    bytes: usize,
    size_argument: Box<Cell<usize>>,
}

impl Buffer {
    pub fn new(device: Device, bytes: usize) -> Result<Self> {
        // CUDA refuses an empty allocation, and some calls a null workspace.
        Ok(Self {
            device,
            ptr: device.allocate(bytes.max(1))?,
            bytes,
            size_argument: Box::new(bytes.into()),
        })
    }

    pub fn upload<T: Copy>(device: Device, data: &[T]) -> Result<Self> {
        let buffer = Self::new(device, size_of_val(data))?;
        let from = data.as_ptr().cast_mut().cast();
        // SAFETY: the buffer was made to the size of `data`, which is only read.
        unsafe { device.copy(buffer.ptr, from, buffer.bytes, Direction::ToDevice)? };
        Ok(buffer)
    }

    /// `bytes` that repeat `period`, which is uploaded once and doubled on the device.
    pub fn repeat(device: Device, period: &[u8], bytes: usize) -> Result<Self> {
        assert!(!period.is_empty());
        let buffer = Self::new(device, bytes)?;
        let mut filled = size_of_val(period).min(buffer.bytes);
        // SAFETY: each copy stays within the buffer, and its two ranges do not overlap.
        unsafe {
            device.copy(buffer.ptr, period.as_ptr() as Ptr, filled, Direction::ToDevice)?;
            while filled < buffer.bytes {
                let (to, bytes) = (buffer.ptr.wrapping_byte_add(filled), buffer.bytes - filled);
                device.copy(to, buffer.ptr, filled.min(bytes), Direction::OnDevice)?;
                filled *= 2;
            }
        }
        Ok(buffer)
    }

    pub fn series(device: Device, ty: Type, count: usize, series: Series) -> Result<Self> {
        let period = ty.array(count.clamp(1, Series::PERIOD), |k| series.at(k));
        Self::repeat(device, &period, count * ty.bytes())
    }

    /// Room for a result of `count` elements.
    pub fn junk(device: Device, ty: Type, count: usize) -> Result<Self> {
        Self::repeat(device, &ty.array(4096, |_| JUNK), count * ty.bytes())
    }

    pub fn duplicate(&self) -> Result<Self> {
        let copy = Self::new(self.device, self.bytes)?;
        copy.copy_from(self)?;
        Ok(copy)
    }

    pub fn copy_from(&self, other: &Buffer) -> Result<()> {
        assert_eq!(self.bytes, other.bytes);
        // SAFETY: both buffers have this size.
        unsafe { self.device.copy(self.ptr, other.ptr, self.bytes, Direction::OnDevice) }
    }

    pub fn read(&self, range: Range<usize>) -> Result<Vec<u8>> {
        assert!(range.end <= self.bytes);
        let (from, mut data) = (self.ptr.wrapping_byte_add(range.start), vec![0_u8; range.len()]);
        // SAFETY: both sides have this many bytes.
        unsafe { self.device.copy(data.as_mut_ptr().cast(), from, data.len(), Direction::ToHost)? };
        Ok(data)
    }

    pub fn device(&self) -> Device {
        self.device
    }

    /// Where its size stands, for the routines that take that by address.
    pub fn size_argument(&self) -> *mut usize {
        self.size_argument.as_ptr()
    }

    pub fn ptr(&self) -> Ptr {
        self.ptr
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the buffer owns its allocation. A failure here repeats an earlier one.
        let _ = unsafe { self.device.free(self.ptr) };
    }
}

impl Arg for Buffer {
    fn append_to(&self, args: &mut Args) {
        self.ptr.append_to(args);
    }
}
