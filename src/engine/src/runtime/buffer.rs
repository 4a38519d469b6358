//! Memory that the library owns, on any back end.

use std::ffi::c_void;
use std::mem::ManuallyDrop;

use super::gpu::{Device, Stream, StreamId};
use crate::{Array, Result, Type, Workspace};

/// Uninitialised elements, freed on drop.
#[derive(Debug)]
pub struct Buffer {
    array: Array<'static>,
    owner: Owner,
}

#[derive(Clone, Copy, Debug)]
enum Owner {
    Host,
    Device(&'static Device),
    /// Allocated and freed in stream order.
    Pool(&'static Device, StreamId),
}

/// A cache line, so that no vector load from aligned rows straddles two.
const HOST_ALIGNMENT: usize = 64;

impl Buffer {
    pub(crate) fn on_host(ty: Type, len: usize) -> Result<Self> {
        Self::new(ty, len, Owner::Host)
    }

    /// Memory that may outlive the call and its stream.
    pub(crate) fn lasting(stream: &Stream, ty: Type, len: usize) -> Result<Self> {
        Self::new(ty, len, Owner::Device(stream.device))
    }

    /// Memory for the work of one call, which need not have finished when this is dropped.
    pub(crate) fn temporary(stream: &Stream, ty: Type, len: usize) -> Result<Self> {
        if !stream.device.has_pools {
            return Self::lasting(stream, ty, len);
        }
        Self::new(ty, len, Owner::Pool(stream.device, stream.id))
    }

    fn new(ty: Type, len: usize, owner: Owner) -> Result<Self> {
        let Some(bytes) = len.checked_mul(ty.size()) else {
            fail!(OutOfMemory, "{len} elements of {ty} exceed the address space")
        };
        let address = match owner {
            _ if bytes == 0 => std::ptr::null_mut(),
            Owner::Host => {
                let mut address = std::ptr::null_mut();
                // SAFETY: the output is valid, and the alignment a power of two.
                let status =
                    unsafe { libc::posix_memalign(&raw mut address, HOST_ALIGNMENT, bytes) };
                ensure!(status == 0, OutOfMemory, "cannot allocate {bytes} bytes");
                address
            }
            Owner::Device(device) => device.driver().allocate(bytes, None)?,
            Owner::Pool(device, stream) => device.driver().allocate(bytes, Some(stream))?,
        };
        // SAFETY: freshly allocated, and lent out only for as long as `self` lives.
        Ok(Self { array: unsafe { Array::from_raw(address, len, ty) }, owner })
    }

    /// Takes back memory that [`Self::into_raw`] gave away.
    ///
    /// # Safety
    /// `address` must come from a lasting buffer of the same device, or of the host for `None`.
    pub(crate) unsafe fn from_raw(address: *mut c_void, device: Option<&'static Device>) -> Self {
        // SAFETY: no element can be touched.
        let array = unsafe { Array::from_raw(address, 0, Type::U8) };
        Self { array, owner: device.map_or(Owner::Host, Owner::Device) }
    }

    /// Gives the memory away, for [`crate::Context::free`] to release.
    pub fn into_raw(self) -> *mut c_void {
        ManuallyDrop::new(self).array.address()
    }

    pub fn array(&self) -> Array<'_> {
        self.array
    }

    pub fn workspace(&self) -> Workspace<'_> {
        Workspace::new(self.array)
    }

    /// A lasting copy, for callers that have no handle. It waits for the whole device.
    pub fn duplicate(&self) -> Result<Self> {
        let (ty, len) = (self.array.ty(), self.array.len());
        match self.owner {
            Owner::Host => {
                let copy = Self::on_host(ty, len)?;
                crate::runtime::cpu::copy(self.array(), copy.array());
                Ok(copy)
            }
            Owner::Device(device) | Owner::Pool(device, _) => {
                let copy = Self::new(ty, len, Owner::Device(device))?;
                device.driver().copy_when_idle(self.array(), copy.array())?;
                Ok(copy)
            }
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let address = self.array.address();
        if address.is_null() {
            return;
        }
        // SAFETY: `new` got the address from the matching allocator, and no array outlives `self`.
        unsafe {
            match self.owner {
                Owner::Host => libc::free(address),
                Owner::Device(device) => device.driver().free(address, None),
                Owner::Pool(device, stream) => device.driver().free(address, Some(stream)),
            }
        }
    }
}
