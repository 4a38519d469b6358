//! The memory that operands live in.

mod cuda;
mod ext;

use std::hint::black_box;

use anyhow::Result;
use rayon::prelude::*;

use crate::cli::Backend;
use crate::dylib::Ptr;
use crate::generate::{self, MATRIX_SEED};
use crate::matrix::Matrix;
use crate::real::{Element, Precision, Real};
use crate::timing::Clock;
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

    /// `count` elements that repeat `period`, which is uploaded once and doubled on the device.
    pub fn repeat<T: Copy>(device: &'a dyn Device, period: &[T], count: usize) -> Result<Self> {
        assert!(!period.is_empty());
        let buffer = Self::new(device, count * size_of::<T>())?;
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

    /// `count` values from [0.5, 1.5). They repeat with a prime period, so few are uploaded.
    pub fn positive<T: Real>(device: &'a dyn Device, count: usize, seed: u64) -> Result<Self> {
        const PERIOD: usize = 100_003;
        Self::repeat(device, &T::nearest_all(&generate::values(PERIOD, seed)), count)
    }

    /// Room for a result of `count` elements.
    pub fn junk<T: Element>(device: &'a dyn Device, count: usize) -> Result<Self> {
        Self::repeat(device, &[T::JUNK; 1024], count)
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

    /// Fills `data` with the elements from `start` on.
    pub fn read<T: Element>(&self, start: usize, data: &mut [T]) -> Result<()> {
        let (offset, bytes) = (start * size_of::<T>(), size_of_val(data));
        assert!(offset + bytes <= self.bytes);
        let from = self.ptr.wrapping_byte_add(offset);
        // SAFETY: both sides have `bytes` bytes, and any bits are a valid element.
        unsafe { self.device.copy(data.as_mut_ptr().cast(), from, bytes, Direction::ToHost) }
    }

    pub fn download<T: Element>(&self) -> Result<Vec<T>> {
        let mut data = vec![T::JUNK; self.bytes / size_of::<T>()];
        self.read(0, &mut data)?;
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
        Self::new::<T>(a, format, Buffer::upload(device, &T::nearest_all(&a.values))?)
    }

    /// The CSR pattern of `a`, with values from [0.5, 1.5) in place of its own.
    pub fn positive<T: Real>(device: &'a dyn Device, a: &Matrix) -> Result<Self> {
        Self::new::<T>(a, Format::Csr, Buffer::positive::<T>(device, a.nnz(), MATRIX_SEED)?)
    }

    /// The CSR pattern of `a`, with room for values.
    pub fn pattern<T: Real>(device: &'a dyn Device, a: &Matrix) -> Result<Self> {
        Self::new::<T>(a, Format::Csr, Buffer::junk::<T>(device, a.nnz())?)
    }

    /// Room for the row offsets of a CSR result, whose entries are yet to be counted.
    pub fn empty<T: Real>(device: &'a dyn Device, rows: i32, cols: i32) -> Result<Self> {
        let offsets = Buffer::repeat(device, &[0_i32; 1024], usize::try_from(rows)? + 1)?;
        let arrays = [offsets, Buffer::new(device, 0)?, Buffer::new(device, 0)?];
        Ok(Self { format: Format::Csr, precision: T::PRECISION, rows, cols, nnz: 0, arrays })
    }

    /// Room for entries that nothing has touched, as a caller's `malloc` would give.
    pub fn reserve_entries<T: Real>(&mut self, nnz: i32) -> Result<()> {
        let ([offsets, columns, values], len) = (&mut self.arrays, usize::try_from(nnz)?);
        *columns = Buffer::new(offsets.device, len * size_of::<i32>())?;
        *values = Buffer::new(offsets.device, len * size_of::<T>())?;
        self.nnz = nnz;
        Ok(())
    }

    pub fn allocate_entries<T: Real>(&mut self, nnz: i32) -> Result<()> {
        let [offsets, columns, values] = &mut self.arrays;
        *columns = Buffer::junk::<i32>(offsets.device, nnz.try_into()?)?;
        *values = Buffer::junk::<T>(offsets.device, nnz.try_into()?)?;
        self.nnz = nnz;
        Ok(())
    }

    fn new<T: Real>(a: &Matrix, format: Format, values: Buffer<'a>) -> Result<Self> {
        let device = values.device;
        let rows = match format {
            Format::Csr => Buffer::upload(device, &a.offsets)?,
            Format::Coo => Buffer::upload(device, &a.row_indices())?,
        };
        let columns = Buffer::upload(device, &a.columns)?;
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

    pub fn into_arrays(self) -> [Buffer<'a>; 3] {
        self.arrays
    }

    pub fn values(&self) -> &Buffer<'a> {
        &self.arrays[2]
    }

    pub fn bytes(&self) -> usize {
        self.arrays.iter().map(Buffer::bytes).sum()
    }
}

/// Bytes read plus bytes written in a second, by a copy that is too large for any cache.
pub fn copy_bandwidth(clock: Clock) -> Result<f64> {
    const BYTES: usize = 512 << 20;
    const CHUNK: usize = 1 << 20;
    let device = clock.device;
    let seconds = if device.backend() == Backend::Cpu {
        // One thread cannot fill the memory bus.
        let (mut target, source) = (vec![0; BYTES], vec![0x5a_u8; BYTES]);
        clock.per_call(|| {
            let pairs = target.par_chunks_mut(CHUNK).zip(source.par_chunks(CHUNK));
            pairs.for_each(|(to, from)| black_box(to).copy_from_slice(from));
            Ok(())
        })?
    } else {
        let from = Buffer::positive::<f64>(device, BYTES / size_of::<f64>(), MATRIX_SEED)?;
        let to = Buffer::new(device, BYTES)?;
        clock.per_call(|| to.copy_from(&from))?
    };
    Ok(2.0 * BYTES as f64 / seconds)
}
