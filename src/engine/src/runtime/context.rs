//! A handle's state: its back end, its stream and its pointer mode.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

use super::gpu::{Runtime, Scratch, Stream, StreamId, Transfer, Vendor};
use super::settings;
use super::{cpu, gpu};
use crate::{Array, Buffer, Element, Result, Scalar, Type, Workspace};

/// Calls `cpu::step(arguments)` or `gpu::step(&stream, arguments)`, of the family at hand or of the
/// one that is named first.
macro_rules! dispatch {
    ($ctx:expr, $step:ident $arguments:tt) => {
        dispatch!($ctx, self::$step $arguments)
    };
    ($ctx:expr, $family:ident::$step:ident($($argument:expr),* $(,)?)) => {
        match $ctx.start_work()? {
            None => $family::cpu::$step($($argument),*),
            Some(stream) => $family::gpu::$step(&stream, $($argument),*),
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Cpu,
    Hip,
    Cuda,
}

impl Backend {
    /// The back end that `ROCSPARSE_BACKEND` names, else the first of `gpus` that has a device,
    /// else the CPU.
    pub fn choose(gpus: &[Self]) -> Result<Self> {
        let forced = std::env::var_os("ROCSPARSE_BACKEND").unwrap_or_default();
        match forced.to_string_lossy().to_ascii_lowercase().as_str() {
            "cpu" => Ok(Self::Cpu),
            "hip" => Ok(Self::Hip),
            "cuda" => Ok(Self::Cuda),
            "" => Ok(gpus.iter().copied().find(|gpu| gpu.runtime().is_ok()).unwrap_or(Self::Cpu)),
            other => fail!(InvalidValue, "ROCSPARSE_BACKEND is '{other}', not hip, cuda or cpu"),
        }
    }

    fn runtime(self) -> Result<Option<&'static Runtime>> {
        match self {
            Self::Cpu => Ok(None),
            Self::Hip => Runtime::get(Vendor::Amd).map(Some),
            Self::Cuda => Runtime::get(Vendor::Nvidia).map(Some),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointerMode {
    Host,
    Device,
}

type Validation = fn(&Context) -> Result;

thread_local! {
    static VALIDATION: Cell<Option<Validation>> = const { Cell::new(None) };
}

/// Threads may share one.
pub struct Context {
    backend: Backend,
    runtime: Option<&'static Runtime>,
    stream: AtomicPtr<c_void>,
    scalars_on_device: AtomicBool,
    scratch: Scratch,
}

impl Drop for Context {
    fn drop(&mut self) {
        cpu::Spare::release();
    }
}

impl Context {
    /// Launches nothing and waits for nothing.
    pub fn new(backend: Backend) -> Result<Self> {
        let ctx = Self {
            backend,
            runtime: backend.runtime()?,
            stream: AtomicPtr::default(),
            scalars_on_device: AtomicBool::new(false),
            scratch: Scratch::default(),
        };
        if let Some(stream) = ctx.gpu()? {
            stream.prepare()?;
        }
        Ok(ctx)
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    pub fn device_name(&self) -> Result<String> {
        Ok(self.gpu()?.map_or_else(cpu::name, |stream| stream.device.name.clone()))
    }

    pub fn stream(&self) -> *mut c_void {
        self.stream.load(Relaxed)
    }

    /// The CPU back end only remembers the stream: its work is done when a call returns.
    ///
    /// # Safety
    /// On a GPU it must be a stream of that runtime, alive during every call until it is replaced.
    pub unsafe fn set_stream(&self, stream: *mut c_void) {
        self.stream.store(stream, Relaxed);
    }

    pub fn pointer_mode(&self) -> PointerMode {
        if self.scalars_on_device.load(Relaxed) { PointerMode::Device } else { PointerMode::Host }
    }

    pub fn set_pointer_mode(&self, mode: PointerMode) {
        self.scalars_on_device.store(mode == PointerMode::Device, Relaxed);
    }

    /// The caller's one-element array, as the pointer mode would have it.
    pub fn scalar<'a>(&self, array: Array<'a>) -> Scalar<'a> {
        match (self.backend, self.pointer_mode()) {
            (Backend::Cpu, _) | (_, PointerMode::Host) => Scalar::Host(array),
            (_, PointerMode::Device) => Scalar::Device(array),
        }
    }

    /// The handle's stream on the caller's current device; `None` on the CPU.
    pub(crate) fn gpu(&self) -> Result<Option<Stream<'_>>> {
        let Some(runtime) = self.runtime else { return Ok(None) };
        let id = StreamId(self.stream().expose_provenance());
        Ok(Some(Stream::new(runtime.current_device()?, id, &self.scratch)))
    }

    /// Has this thread's next [`Self::start_work`] call `validate`.
    pub(crate) fn before_next_step(validate: Validation) {
        VALIDATION.set(Some(validate));
    }

    /// [`Self::gpu`] for a step that reads the call's inputs, which `ROCSPARSE_CHECK` validates first.
    pub(crate) fn start_work(&self) -> Result<Option<Stream<'_>>> {
        if settings::check()
            && let Some(validate) = VALIDATION.take()
        {
            validate(self)?;
        }
        self.gpu()
    }

    /// Memory that may outlive the call. Not for routines that a graph may capture.
    pub fn allocate(&self, ty: Type, len: usize) -> Result<Buffer> {
        match self.gpu()? {
            None => Buffer::on_host(ty, len),
            Some(stream) => Buffer::lasting(&stream, ty, len),
        }
    }

    /// Memory for the work of this call, to be dropped before it returns.
    pub fn temporary(&self, ty: Type, len: usize) -> Result<Buffer> {
        match self.gpu()? {
            None => Buffer::on_host(ty, len),
            Some(stream) => Buffer::temporary(&stream, ty, len),
        }
    }

    /// [`Self::temporary`] memory of the size that `plan` takes.
    pub fn temporary_for<'a, P>(
        &self,
        plan: impl FnOnce(&mut Workspace<'a>) -> P,
    ) -> Result<Buffer> {
        self.temporary(Type::U8, Workspace::measure(plan))
    }

    /// Lends `work` the [`gpu::SCRATCH_BYTES`] that the handle keeps for its stream: for routines
    /// that get no buffer and may not allocate. A nested call lends the same bytes.
    pub(crate) fn with_scratch<R>(&self, work: impl FnOnce(Workspace) -> Result<R>) -> Result<R> {
        match self.gpu()? {
            None => work(Buffer::on_host(Type::U8, gpu::SCRATCH_BYTES)?.workspace()),
            Some(stream) => stream.with_scratch(work),
        }
    }

    /// Memory for the caller, who gives it back through [`Self::free`].
    pub fn allocate_raw(&self, bytes: usize) -> Result<*mut c_void> {
        let buffer = match self.gpu()? {
            None => Buffer::on_host(Type::U8, bytes),
            Some(stream) => Buffer::plain(stream.device, Type::U8, bytes),
        };
        buffer.map(Buffer::into_raw)
    }

    /// # Safety
    /// `address` must be null, or come from [`Self::allocate_raw`] on this back end and be in use no more.
    pub unsafe fn free(&self, address: *mut c_void) -> Result {
        let device = self.gpu()?.map(|stream| stream.device);
        // SAFETY: the caller's promise.
        drop(unsafe { Buffer::from_raw(address, device) });
        Ok(())
    }

    /// Copies all of `from` to the start of `to`, in stream order. If either is on the host it
    /// waits, and so fails while a graph captures.
    pub fn copy(&self, from: Array, to: Array, transfer: Transfer) -> Result {
        match self.gpu()? {
            None => cpu::copy(from, to),
            Some(stream) => stream.copy(from, to, transfer)?,
        }
        Ok(())
    }

    /// Waits for the stream, and stores all of `from` at the start of `to`.
    pub fn read_into<T: Element>(&self, from: Array, to: &mut [T]) -> Result {
        self.copy(from, Array::of(to), Transfer::ToHost)
    }

    /// Stores all of `from` at the start of `to`, in stream order, and waits.
    pub fn write_from<T: Element>(&self, from: &[T], to: Array) -> Result {
        // SAFETY: the slice is borrowed for the call, and a copy only reads its source.
        let from = unsafe { Array::from_raw(from.as_ptr().cast_mut().cast(), from.len(), T::TYPE) };
        self.copy(from, to, Transfer::ToDevice)
    }

    /// Waits for the stream, and returns the first element of `from`.
    pub fn read<T: Element>(&self, from: Array) -> Result<T> {
        let mut value = [T::default()];
        self.read_into(from.first(1), &mut value)?;
        Ok(value[0])
    }

    /// Waits for the stream, and returns element `k` of an index array of either width.
    pub fn read_index(&self, from: Array, k: usize) -> Result<i64> {
        let element = from.slice(k..k + 1);
        if from.ty() == Type::I32 {
            self.read::<i32>(element).map(i64::from)
        } else {
            self.read(element)
        }
    }

    /// Hands the first element of `from` to the caller, in either pointer mode.
    pub fn deliver(&self, from: Array, result: Scalar) -> Result {
        match (result, self.gpu()?) {
            (Scalar::Host(to), Some(stream)) => stream.deliver(from.first(1), to),
            _ => self.copy(from.first(1), result.array(), Transfer::WithinDevice),
        }
    }

    /// Whether a graph is capturing the stream, so that nothing can be read back.
    pub fn is_capturing(&self) -> Result<bool> {
        self.gpu()?.map_or(Ok(false), |stream| stream.is_capturing())
    }

    pub fn synchronize(&self) -> Result {
        self.gpu()?.map_or(Ok(()), |stream| stream.synchronize())
    }
}
