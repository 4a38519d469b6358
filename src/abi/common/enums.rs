//! C enums, which may hold any integer.

use std::ffi::CStr;
use std::mem::MaybeUninit;

use engine::{Result, ensure, error};

use crate::Arg;

/// An enum parameter. As a plain Rust enum, a stray value would be undefined behaviour, and the
/// compiler would drop the check for it.
pub type Enum<E> = MaybeUninit<E>;

/// The step of a generic routine, whether an argument names it or each has a function.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    BufferSize,
    Preprocess,
    Compute,
}

/// Implemented by [`c_enum!`](crate::c_enum).
pub trait CEnum: Copy + 'static {
    /// What the engine calls it, or the enum itself.
    type Meaning: Copy + PartialEq;

    const NAME: &'static str;
    const MEMBERS: &'static [(i32, Self, Self::Meaning)];
    /// Their names, in the same order, each with a terminator.
    const NAMES: &'static [&'static str];

    /// The member with this meaning.
    fn encode(meaning: Self::Meaning) -> Result<Self> {
        let member = Self::MEMBERS.iter().find(|member| member.2 == meaning);
        member
            .map(|member| member.1)
            .ok_or_else(|| error!(NotSupported, "{} has no such member", Self::NAME))
    }
}

impl<E: CEnum> Arg<'_, Enum<E>> {
    pub fn integer(self) -> i32 {
        const { assert!(size_of::<E>() == size_of::<i32>()) };
        // SAFETY: C passed an initialised `int`.
        unsafe { self.value.as_ptr().cast::<i32>().read() }
    }

    /// What C calls the member, if it is one.
    pub fn member_name(self) -> Option<&'static CStr> {
        let k = E::MEMBERS.iter().position(|member| member.0 == self.integer())?;
        CStr::from_bytes_with_nul(E::NAMES[k].as_bytes()).ok()
    }

    pub fn decode(self) -> Result<E::Meaning> {
        let (name, integer) = (self.name, self.integer());
        let member = E::MEMBERS.iter().find(|member| member.0 == integer);
        member.map(|member| member.2).ok_or_else(|| {
            error!(InvalidValue[name], "{name} is {integer}, which is no {}", E::NAME)
        })
    }
}

impl<E: CEnum> Arg<'_, *mut E> {
    /// Decodes an enum in host memory.
    pub fn read_enum(self) -> Result<E::Meaning> {
        self.with(self.cast::<Enum<E>>().read()?).decode()
    }
}

impl Arg<'_, usize> {
    /// Fails unless this is the size of an enum.
    pub fn size_of_enum(self) -> Result {
        let Self { name, value, .. } = self;
        ensure!(
            value == size_of::<i32>(),
            InvalidSize[name],
            "{name} is {value}, not the size of an enum"
        );
        Ok(())
    }
}

/// Declares a C enum: its type name, its tag if that differs, and what each member means to the
/// engine. The members are brought into scope, as they are in C.
#[macro_export]
macro_rules! c_enum {
    ($(#[$doc:meta])* $name:ident $(, enum $tag:ident)? => $meaning:ty {
        $($(#[$member_doc:meta])* $member:ident = $integer:literal => $means:expr,)+
    }) => {
        $crate::c_enum!(@declare $(#[$doc])* $name $($tag)? {
            $($(#[$member_doc])* $member = $integer,)+
        });

        impl $crate::CEnum for $name {
            type Meaning = $meaning;

            const NAME: &'static str = stringify!($name);
            #[allow(unused_doc_comments, reason = "a member's `cfg` comes with its comment")]
            const MEMBERS: &'static [(i32, Self, $meaning)] =
                &[$($(#[$member_doc])* ($integer, $member, $means)),+];
            #[allow(unused_doc_comments, reason = "likewise")]
            const NAMES: &'static [&'static str] =
                &[$($(#[$member_doc])* concat!(stringify!($member), "\0")),+];
        }
    };
    ($(#[$doc:meta])* $name:ident $(, enum $tag:ident)? {
        $($(#[$member_doc:meta])* $member:ident = $integer:literal,)+
    }) => {
        $crate::c_enum!($(#[$doc])* $name $(, enum $tag)? => $name {
            $($(#[$member_doc])* $member = $integer => $member,)+
        });
    };
    (@declare $(#[$doc:meta])* $name:ident $tag:ident { $($members:tt)+ }) => {
        $crate::c_enum!(@declare $(#[$doc])* $tag { $($members)+ });
        pub type $name = $tag;
    };
    (@declare $(#[$doc:meta])* $tag:ident { $($members:tt)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(C)]
        #[allow(clippy::enum_variant_names, reason = "the names are C's")]
        pub enum $tag { $($members)+ }
        pub use $tag::*;
    };
}
