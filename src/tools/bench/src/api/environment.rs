//! Variables that are set only while one library is called.

use std::env;
use std::ffi::{OsStr, OsString};

#[derive(Clone, Default)]
pub struct Environment(pub Vec<(String, String)>);

/// Puts the former values back when dropped.
pub struct Entered(Vec<(String, Option<OsString>)>);

impl Environment {
    pub fn enter(&self) -> Entered {
        let former = self.0.iter().map(|(name, _)| (name.clone(), env::var_os(name))).collect();
        self.0.iter().for_each(|(name, value)| set(name, Some(value.as_ref())));
        Entered(former)
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        self.0.iter().for_each(|(name, value)| set(name, value.as_deref()));
    }
}

fn set(name: &str, value: Option<&OsStr>) {
    // SAFETY: this happens between the libraries' calls, when their threads and ours are idle.
    unsafe {
        match value {
            Some(value) => env::set_var(name, value),
            None => env::remove_var(name),
        }
    }
}
