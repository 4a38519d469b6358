//! The CPU or a HIP device, through rocsparse-ext.h.

use std::ffi::{c_char, c_int};

use anyhow::{Result, bail};

use super::{Backend, Direction, Memory};
use crate::dylib::{Dylib, Owned, Ptr, c_functions, c_text};

c_functions! {
    struct Calls {
        fn rocsparse_create_handle(handle: *mut Ptr);
        fn rocsparse_ext_get_backend(handle: Ptr, backend: *mut c_int);
        fn rocsparse_ext_get_device_name(handle: Ptr, name: *mut c_char, size: usize);
        fn rocsparse_ext_malloc(handle: Ptr, ptr: *mut Ptr, bytes: usize);
        fn rocsparse_ext_free(handle: Ptr, ptr: Ptr);
        fn rocsparse_ext_memcpy(handle: Ptr, to: Ptr, from: Ptr, bytes: usize, kind: c_int);
        fn rocsparse_ext_synchronize(handle: Ptr);
    }
}

/// The device that our librocsparse chooses.
pub struct Ext {
    calls: Calls,
    handle: Owned,
    backend: Backend,
}

impl Ext {
    pub fn open(dylib: Dylib) -> Result<Self> {
        let calls = Calls::load(dylib)?;
        let mut backend = 0;
        // SAFETY: the outputs are valid, and the handle is paired with its destructor.
        let handle = unsafe {
            let create = |out| calls.rocsparse_create_handle(out);
            let handle = Owned::new(dylib, "rocsparse_destroy_handle", create)?;
            calls.rocsparse_ext_get_backend(handle.ptr(), &raw mut backend)?;
            handle
        };
        let backend = match backend {
            1 => Backend::Cpu,
            2 => Backend::Hip,
            other => bail!("librocsparse chose the unexpected back end {other}"),
        };
        Ok(Self { calls, handle, backend })
    }
}

impl Memory for Ext {
    fn backend(&self) -> Backend {
        self.backend
    }

    fn name(&self) -> Result<String> {
        // SAFETY: the handle is live, and the text has the given length.
        c_text(|text, length| unsafe {
            self.calls.rocsparse_ext_get_device_name(self.handle.ptr(), text, length as usize)
        })
    }

    fn allocate(&self, bytes: usize) -> Result<Ptr> {
        let mut ptr = std::ptr::null_mut();
        // SAFETY: the handle is live, and the output valid.
        unsafe { self.calls.rocsparse_ext_malloc(self.handle.ptr(), &raw mut ptr, bytes)? };
        Ok(ptr)
    }

    unsafe fn free(&self, ptr: Ptr) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.calls.rocsparse_ext_free(self.handle.ptr(), ptr) }
    }

    unsafe fn copy(&self, to: Ptr, from: Ptr, bytes: usize, direction: Direction) -> Result<()> {
        let kind = match direction {
            Direction::ToDevice => 1,
            Direction::ToHost => 2,
            Direction::OnDevice => 3,
        };
        // SAFETY: the caller's contract.
        unsafe { self.calls.rocsparse_ext_memcpy(self.handle.ptr(), to, from, bytes, kind) }
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { self.calls.rocsparse_ext_synchronize(self.handle.ptr()) }
    }
}
