//! Handles and descriptors: Rust values that C knows only by address.

use engine::{Error, ErrorKind, Result, error, fail, reserve};

use crate::loans::{Access, Loan};
use crate::{Arg, Pointer, inputs};

/// An incomplete C struct that stands for a Rust value. Implemented by [`opaque!`](crate::opaque).
pub trait Object {
    type Inner: 'static;

    /// What a null pointer to it counts as.
    const WHEN_NULL: ErrorKind;
}

/// The type of a descriptor whose structure the call writes, so that `ROCSPARSE_CHECK` leaves it
/// alone. `#[entry]` passes that on to its [`Arg`].
pub type Filled<P> = P;

/// An object that one call was given for later ones to use.
#[derive(Clone, Copy)]
pub struct Kept<P>(&'static str, P);

type Inner<P> = <<P as Pointer>::Target as Object>::Inner;

impl<'call, P: Pointer<Target: Object>> Arg<'call, P> {
    /// The object, for the rest of the call.
    pub fn get(self) -> Result<&'call Inner<P>> {
        self.borrow(Access::Shared).map(|(object, _)| object)
    }

    /// Copies something out of the object, which may then still be changed.
    pub fn peek<R>(self, read: impl FnOnce(&Inner<P>) -> R) -> Result<R> {
        let (object, loan) = self.borrow(Access::Brief)?;
        let part = read(object);
        loan.set(None);
        Ok(part)
    }

    /// The object, to be changed. It is refused if the call has borrowed it already: C may pass one
    /// object as two arguments.
    pub fn get_mut(self) -> Result<&'call mut Inner<P>> {
        // SAFETY: the C contract: `create` made it, and no other thread is using it. The loan keeps
        // the rest of this call away.
        self.lend(Access::Exclusive).map(|(inner, _)| unsafe { &mut *inner })
    }

    /// # Safety
    /// The C caller must promise that the object outlives every call that recalls it.
    pub unsafe fn keep(self) -> Kept<P> {
        Kept(self.name, self.value)
    }

    /// A kept object, as one more argument of this call.
    pub fn recall<Q>(self, Kept(name, value): Kept<Q>) -> Arg<'call, Q> {
        Arg { name, value, is_filled: false, loans: self.loans }
    }

    pub fn destroy(self) -> Result {
        // SAFETY: the C contract: `create` made it as a box, and the loan shows that nothing uses it.
        self.lend(Access::Exclusive).map(|(inner, _)| drop(unsafe { Box::from_raw(inner) }))
    }

    /// [`Self::destroy`], where null is allowed.
    pub fn destroy_if_present(self) -> Result {
        self.optional().map_or(Ok(()), Self::destroy)
    }

    fn borrow(self, access: Access) -> Result<(&'call Inner<P>, &'call Loan)> {
        let (inner, loan) = self.lend(access)?;
        // SAFETY: the C contract: `create` made it, and no other thread is changing or destroying it.
        // The loan keeps this call from doing so.
        let object = unsafe { &*inner };
        if !self.is_filled {
            inputs::describe_object(self.name, object);
        }
        Ok((object, loan))
    }

    fn lend(self, access: Access) -> Result<(*mut Inner<P>, &'call Loan)> {
        let (name, inner) = (self.name, self.value.address().cast::<Inner<P>>());
        if inner.is_null() {
            return Err(
                Error::new(P::Target::WHEN_NULL, format_args!("{name} is null")).about(name)
            );
        }
        let loan = self.loans.add(inner.addr(), access);
        let conflict =
            || error!(InvalidValue[name], "{name} is the same object as another argument");
        Ok((inner, loan.ok_or_else(conflict)?))
    }
}

impl<P: Pointer<Target: Object>> Arg<'_, *mut P> {
    /// Moves a value to the heap, and gives the caller its address.
    pub fn create(self, value: Inner<P>) -> Result {
        let out = self.required()?.cast::<*mut Inner<P>>();
        let Some(object) = reserve::try_box(value) else {
            fail!(OutOfMemory, "cannot allocate {}", self.name)
        };
        out.write(Box::into_raw(object))
    }
}

/// Declares `typedef struct tag* name;`, standing for a Rust type.
#[macro_export]
macro_rules! opaque {
    ($(#[$doc:meta])* $name:ident, struct $tag:ident => $inner:ty) => {
        $crate::opaque!($(#[$doc])* $name, struct $tag => $inner, null is InvalidPointer);
    };
    ($(#[$doc:meta])* $name:ident, struct $tag:ident => $inner:ty, null is $kind:ident) => {
        pub struct $tag;
        $(#[$doc])*
        pub type $name = *mut $tag;

        impl $crate::Object for $tag {
            type Inner = $inner;

            const WHEN_NULL: ::engine::ErrorKind = ::engine::ErrorKind::$kind;
        }
    };
}
