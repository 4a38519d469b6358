//! Handles and descriptors: Rust values that C knows only by address.

use engine::{Error, ErrorKind, Result, fail, reserve, settings};

use crate::{Arg, Pointer, inputs};

/// An incomplete C struct that stands for a Rust value. Implemented by [`opaque!`](crate::opaque).
pub trait Object {
    type Inner: 'static;

    /// What a null pointer to it counts as.
    const WHEN_NULL: ErrorKind;
}

impl<P: Pointer<Target: Object>> Arg<P> {
    /// The object, for the length of the call.
    pub fn get<'a>(self) -> Result<&'a <P::Target as Object>::Inner> {
        // SAFETY: the C contract: `create` made it, and nobody is changing or destroying it.
        let object = unsafe { &*self.inner()? };
        if settings::check() {
            inputs::describe_object(self.name, object);
        }
        Ok(object)
    }

    /// The object, to be changed. C may pass one object as two arguments, so copy out what is
    /// needed from the others first.
    pub fn get_mut<'a>(self) -> Result<&'a mut <P::Target as Object>::Inner> {
        // SAFETY: the C contract: `create` made it, and nobody else is using it.
        self.inner().map(|inner| unsafe { &mut *inner })
    }

    pub fn destroy(self) -> Result {
        // SAFETY: the C contract: `create` made it, with the layout of a box, and this is its last use.
        self.inner().map(|inner| drop(unsafe { Box::from_raw(inner) }))
    }

    /// [`Self::destroy`], where null is allowed.
    pub fn destroy_if_present(self) -> Result {
        self.optional().map_or(Ok(()), Self::destroy)
    }

    fn inner(self) -> Result<*mut <P::Target as Object>::Inner> {
        if self.is_null() {
            return Err(Error::new(P::Target::WHEN_NULL, format_args!("{} is null", self.name)));
        }
        Ok(self.value.address().cast())
    }
}

impl<P: Pointer<Target: Object>> Arg<*mut P> {
    /// Moves a value to the heap, and gives the caller its address.
    pub fn create(self, value: <P::Target as Object>::Inner) -> Result {
        let out = self.required()?.cast::<*mut <P::Target as Object>::Inner>();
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
