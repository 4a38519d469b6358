//! Calls of C functions whose arguments are all integers or pointers.
//!
//! The routines of a family repeat most of their arguments, and differ between the two vendors
//! in a few. Lists of machine words can be shared and joined, which typed signatures cannot. On
//! every 64-bit Linux ABI such an argument fills one register or stack slot, and the caller clears
//! the stack, so a function ignores the words beyond its own.

use std::ffi::c_int;
use std::ptr::null_mut;

use anyhow::{Result, ensure};

use crate::dylib::{Dylib, Owned, Ptr};

const MOST_ARGUMENTS: usize = 24;

pub const NULL: Ptr = null_mut();

#[derive(Clone, Default)]
pub struct Args(pub Vec<usize>);

/// What stands for one or more arguments.
pub trait Arg {
    fn append_to(&self, args: &mut Args);
}

/// Joins arguments, and lists of them.
macro_rules! args {
    ($($arg:expr),* $(,)?) => {{
        let mut args = $crate::call::Args::default();
        $($crate::call::Arg::append_to(&$arg, &mut args);)*
        args
    }};
}
pub(crate) use args;

impl Arg for usize {
    fn append_to(&self, args: &mut Args) {
        args.0.push(*self);
    }
}

impl Arg for c_int {
    fn append_to(&self, args: &mut Args) {
        args.0.push(*self as usize);
    }
}

impl<T> Arg for *mut T {
    fn append_to(&self, args: &mut Args) {
        args.0.push(self.expose_provenance());
    }
}

impl Arg for Owned {
    fn append_to(&self, args: &mut Args) {
        self.ptr().append_to(args);
    }
}

impl Arg for Args {
    fn append_to(&self, args: &mut Args) {
        args.0.extend(&self.0);
    }
}

impl<T: Arg> Arg for &T {
    fn append_to(&self, args: &mut Args) {
        T::append_to(self, args);
    }
}

impl<T: Arg, const N: usize> Arg for [T; N] {
    fn append_to(&self, args: &mut Args) {
        self.iter().for_each(|arg| arg.append_to(args));
    }
}

/// A function that returns a status, with its arguments.
pub struct Call {
    dylib: Dylib,
    name: String,
    function: Function,
    words: [usize; MOST_ARGUMENTS],
}

macro_rules! function_of_words {
    ($($word:ident)*) => {
        type Function = unsafe extern "C" fn($($word: usize),*) -> c_int;

        impl Call {
            pub fn run(&self) -> Result<()> {
                let [$($word),*] = self.words;
                // SAFETY: the contract of `Call::new`.
                self.dylib.check(&self.name, unsafe { (self.function)($($word),*) })
            }
        }
    };
}
function_of_words!(a b c d e f g h i j k l m n o p q r s t u v w x);

impl Call {
    /// # Safety
    /// `args` must suit the function `name` whenever the call is run.
    pub unsafe fn new(dylib: Dylib, name: &str, Args(args): Args) -> Result<Self> {
        ensure!(args.len() <= MOST_ARGUMENTS, "{name} has too many arguments");
        let words = std::array::from_fn(|k| args.get(k).copied().unwrap_or(0));
        // SAFETY: see the module's comment.
        Ok(Self { dylib, name: name.into(), function: unsafe { dylib.function(name)? }, words })
    }
}
