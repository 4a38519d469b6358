//! The memory that operands live in.

mod cuda;
mod ext;

use std::hint::black_box;

use anyhow::Result;
use rayon::prelude::*;

use crate::cli::Backend;
use crate::dylib::Ptr;
use crate::matrix::Matrix;
use crate::real::{Precision, Real};
use crate::timing;
pub use cuda::Cuda;
pub use ext::Ext;

#[derive(Clone, Copy)]
pub enum Direction {
    ToDevice,
    ToHost,
    OnDevice,
}

pub trait Device {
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
pub struct Buffer<'a> {
    device: &'a dyn Device,
    ptr: Ptr,
    bytes: usize,
}

impl<'a> Buffer<'a> {
    pub fn new(device: &'a dyn Device, bytes: usize) -> Result<Self> {
        // CUDA refuses an empty allocation, and some calls a null workspace.
        Ok(Self { device, ptr: device.allocate(bytes.max(1))?, bytes })
    }

    pub fn upload<T: Copy>(device: &'a dyn Device, data: &[T]) -> Result<Self> {
        let buffer = Self::new(device, size_of_val(data))?;
        let from = data.as_ptr().cast_mut().cast();
        // SAFETY: the buffer was made to the size of `data`, which is only read.
        unsafe { device.copy(buffer.ptr, from, buffer.bytes, Direction::ToDevice)? };
        Ok(buffer)
    }

    pub fn download<T: Real>(&self) -> Result<Vec<T>> {
        let mut data = vec![T::nearest(0.0); self.bytes / size_of::<T>()];
        let bytes = size_of_val(&data[..]);
        // SAFETY: both sides have `bytes` bytes, and any bits are a valid real.
        unsafe { self.device.copy(data.as_mut_ptr().cast(), self.ptr, bytes, Direction::ToHost)? };
        Ok(data)
    }

    pub fn ptr(&self) -> Ptr {
        self.ptr
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: the buffer owns its allocation. A failure here repeats an earlier one.
        let _ = unsafe { self.device.free(self.ptr) };
    }
}

#[derive(Clone, Copy)]
pub enum Format {
    Csr,
    Coo,
}

/// A sparse matrix on a device, zero-based, with 32-bit indices.
pub struct Sparse<'a> {
    pub format: Format,
    pub precision: Precision,
    pub rows: i32,
    pub cols: i32,
    pub nnz: i32,
    arrays: [Buffer<'a>; 3],
}

impl<'a> Sparse<'a> {
    pub fn upload<T: Real>(device: &'a dyn Device, a: &Matrix, format: Format) -> Result<Self> {
        let rows = match format {
            Format::Csr => Buffer::upload(device, &a.offsets)?,
            Format::Coo => Buffer::upload(device, &a.row_indices())?,
        };
        let columns = Buffer::upload(device, &a.columns)?;
        let values = Buffer::upload(device, &T::nearest_all(&a.values))?;
        Ok(Self {
            format,
            precision: T::PRECISION,
            rows: a.rows().try_into()?,
            cols: a.cols.try_into()?,
            nnz: a.nnz().try_into()?,
            arrays: [rows, columns, values],
        })
    }

    /// The row offsets or indices, the column indices and the values.
    pub fn arrays(&self) -> [Ptr; 3] {
        self.arrays.each_ref().map(Buffer::ptr)
    }

    pub fn bytes(&self) -> usize {
        self.arrays.iter().map(Buffer::bytes).sum()
    }
}

/// Bytes read plus bytes written in a second, by a copy that is too large for any cache.
pub fn copy_bandwidth(device: &dyn Device) -> Result<f64> {
    const BYTES: usize = 512 << 20;
    const CHUNK: usize = 1 << 20;
    let source = vec![0x5a_u8; BYTES];
    let seconds = if device.backend() == Backend::Cpu {
        // One thread cannot fill the memory bus.
        let mut target = vec![0; BYTES];
        timing::per_call(device, || {
            let pairs = target.par_chunks_mut(CHUNK).zip(source.par_chunks(CHUNK));
            pairs.for_each(|(to, from)| black_box(to).copy_from_slice(from));
            Ok(())
        })?
    } else {
        let (to, from) = (Buffer::new(device, BYTES)?, Buffer::upload(device, &source)?);
        // SAFETY: both buffers have `BYTES` bytes on the device.
        let copy = || unsafe { device.copy(to.ptr, from.ptr, BYTES, Direction::OnDevice) };
        timing::per_call(device, copy)?
    };
    Ok(2.0 * BYTES as f64 / seconds)
}
