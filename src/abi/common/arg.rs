//! An argument from C, and the checks that turn it into something that the engine takes.

use std::ffi::c_void;

use engine::{Array, Context, Element, Result, Scalar, Type, Workspace, ensure, error};

use crate::Loans;

/// An argument and its name, for the reason of a refusal. It lasts as long as its call.
#[derive(Clone, Copy)]
pub struct Arg<'call, T> {
    pub(crate) name: &'static str,
    pub(crate) value: T,
    /// The call writes the structure of this descriptor: see [`crate::Filled`].
    pub(crate) is_filled: bool,
    pub(crate) loans: &'call Loans,
}

impl<'call, T> Arg<'call, T> {
    /// The one unsafe step of an entry point. All arguments of a call share one `loans`.
    ///
    /// # Safety
    /// `value` must be what the function's documentation asks of a C caller. The code that receives
    /// it may ask it only for what that documentation promises: elements of the stated type, no more
    /// than the other arguments say, and for as long as the caller must keep them.
    #[inline(always)]
    pub unsafe fn new(name: &'static str, value: T, is_filled: bool, loans: &'call Loans) -> Self {
        Self { name, value, is_filled, loans }
    }

    /// The same argument in another form.
    pub(crate) fn with<U>(&self, value: U) -> Arg<'call, U> {
        Arg { name: self.name, value, is_filled: self.is_filled, loans: self.loans }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The argument as it came.
    pub fn value(self) -> T {
        self.value
    }
}

impl<T: Into<i64>> Arg<'_, T> {
    /// A size or a count.
    pub fn size(self) -> Result<usize> {
        self.at_least(0)
    }

    /// A size with a lower limit, such as a block dimension or a leading dimension.
    pub fn at_least(self, least: usize) -> Result<usize> {
        let (name, value) = (self.name, self.value.into());
        let size = usize::try_from(value).ok().filter(|size| *size >= least);
        size.ok_or_else(|| {
            error!(InvalidSize[name], "{name} is {value}, and must be at least {least}")
        })
    }
}

/// `*const T` and `*mut T`.
pub trait Pointer: Copy {
    type Target;

    const IS_CONST: bool;

    fn address(self) -> *mut Self::Target;
}

impl<T> Pointer for *const T {
    type Target = T;

    const IS_CONST: bool = true;

    fn address(self) -> *mut T {
        self.cast_mut()
    }
}

impl<T> Pointer for *mut T {
    type Target = T;

    const IS_CONST: bool = false;

    fn address(self) -> *mut T {
        self
    }
}

impl<'call, P: Pointer> Arg<'call, P> {
    pub fn is_null(self) -> bool {
        self.value.address().is_null()
    }

    /// Fails if the pointer is null.
    pub fn required(self) -> Result<Self> {
        ensure!(!self.is_null(), InvalidPointer[self.name], "{} is null", self.name);
        Ok(self)
    }

    /// `None` if the pointer is null.
    pub fn optional(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }

    /// An array whose type is given elsewhere. It may be null only if it is empty.
    pub fn array_of(self, ty: Type, len: usize) -> Result<Array<'static>> {
        if len > 0 {
            self.required()?;
        }
        Ok(self.array_or_null(ty, len))
    }

    /// For a descriptor that may get its array later. See [`Array::require_present`].
    pub fn array_or_null(self, ty: Type, len: usize) -> Array<'static> {
        // SAFETY: the C contract.
        unsafe { Array::from_raw(self.value.address().cast::<c_void>(), len, ty) }
    }

    /// [`Self::array_of`], where null gives an empty array.
    pub fn array_or_empty(self, ty: Type, len: usize) -> Array<'static> {
        self.array_of(ty, len).unwrap_or(Array::empty(ty))
    }

    /// A scalar whose type is given elsewhere, in the handle's pointer mode. It is not read yet.
    pub fn scalar_of(self, ctx: &Context, ty: Type) -> Result<Scalar<'static>> {
        Ok(ctx.scalar(self.array_of(ty, 1)?))
    }

    /// A buffer of the size that its query reported. If it is null, nothing can be taken from it.
    pub fn workspace(self) -> Workspace<'static> {
        Workspace::new(self.array_or_empty(Type::U8, isize::MAX as usize))
    }

    /// One value in host memory.
    pub fn read(self) -> Result<P::Target>
    where
        P::Target: Copy,
    {
        // SAFETY: the C contract.
        Ok(unsafe { self.required()?.value.address().read_unaligned() })
    }

    /// Element k of an array in host memory, as an argument of the same name.
    pub fn element(self, k: usize) -> Result<Arg<'call, P::Target>>
    where
        P::Target: Copy,
    {
        let element = self.required()?.with(self.value.address().wrapping_add(k)).read()?;
        Ok(self.with(element))
    }

    /// The same pointer, for a `void*` whose target the other arguments name.
    pub fn cast<T>(self) -> Arg<'call, *mut T> {
        self.with(self.value.address().cast())
    }
}

impl<P: Pointer<Target: Element>> Arg<'_, P> {
    /// An array, which may be null only if it is empty.
    pub fn array(self, len: usize) -> Result<Array<'static>> {
        self.array_of(P::Target::TYPE, len).inspect(|array| self.expect_description(*array))
    }

    /// An array whose length the call does not state.
    pub fn unbounded(self) -> Result<Array<'static>> {
        self.array(isize::MAX as usize / size_of::<P::Target>())
    }

    /// A scalar, in or out, in the handle's pointer mode. It is not read yet.
    pub fn scalar(self, ctx: &Context) -> Result<Scalar<'static>> {
        self.scalar_of(ctx, P::Target::TYPE)
    }
}

impl<T> Arg<'_, *mut T> {
    /// Stores a result in host memory.
    pub fn write(self, value: T) -> Result {
        // SAFETY: the C contract.
        unsafe { self.required()?.value.write_unaligned(value) };
        Ok(())
    }
}

/// Fails if any of the pointers is null.
#[macro_export]
macro_rules! require {
    ($($pointer:ident),+ $(,)?) => {
        $($pointer.required()?;)+
    };
}

/// Stores several results in host memory: all of them, or none if a pointer is null. A statement
/// may come first, and runs after the pointers are checked.
#[macro_export]
macro_rules! outputs {
    ($($out:ident = $value:expr),+ $(,)?) => {{
        $crate::require!($($out),+);
        $($out.write($value)?;)+
        Ok(())
    }};
    ($first:stmt; $($out:ident = $value:expr),+ $(,)?) => {{
        $crate::require!($($out),+);
        $first
        $crate::outputs!($($out = $value),+)
    }};
}
