//! Rust's rules of borrowing, checked at run time for the objects that one call is given.

use std::cell::Cell;

/// More objects than any function takes.
const MOST: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Shared,
    /// Shared, and ended before the call is.
    Brief,
    Exclusive,
}

/// An object's address, while it is borrowed.
pub(crate) type Loan = Cell<Option<(usize, Access)>>;

#[derive(Default)]
pub struct Loans([Loan; MOST]);

impl Loans {
    /// `None` if this would put an exclusive loan beside another.
    pub(crate) fn add(&self, address: usize, access: Access) -> Option<&Loan> {
        let mut place = None;
        for loan in &self.0 {
            match loan.get() {
                None => place = place.or(Some(loan)),
                Some((other, _)) if other != address => {}
                Some((_, held)) if held == Access::Exclusive || access == Access::Exclusive => {
                    return None;
                }
                Some((_, Access::Shared)) if access == Access::Shared => return Some(loan),
                Some(_) => {}
            }
        }
        let place = place.expect("a call borrows few objects");
        place.set(Some((address, access)));
        Some(place)
    }
}

#[cfg(test)]
mod tests {
    use engine::ErrorKind;

    use super::*;
    use crate::{Arg, opaque};

    opaque!(Counter, struct Tag => u32);

    /// Gives `body` one value as both its arguments.
    fn call<T: Copy, R>(value: T, body: impl FnOnce(Arg<T>, Arg<T>) -> R) -> R {
        let loans = Loans::default();
        // SAFETY: the tests pass a place for an object, or one that is alive.
        let [a, b] = ["a", "b"].map(|name| unsafe { Arg::new(name, value, false, &loans) });
        body(a, b)
    }

    #[test]
    fn one_object_as_two_arguments_is_never_changed_under_a_reference() {
        let mut counter: Counter = std::ptr::null_mut();
        call(&raw mut counter, |place, _| place.create(1)).unwrap();
        call(counter, |a, b| {
            let (first, second) = (a.get().unwrap(), b.get().unwrap());
            let refusal = b.get_mut().unwrap_err();
            assert_eq!((refusal.kind(), refusal.argument()), (ErrorKind::InvalidValue, Some("b")));
            assert!(b.destroy().is_err());
            assert_eq!((*first, *second), (1, 1));
        });
        call(counter, |a, b| {
            let old = a.peek(|count| b.get_mut().map_or(*count, |_| 0)).unwrap();
            let count = b.get_mut().unwrap();
            assert!(a.get().is_err() && a.get_mut().is_err());
            *count = old + 1;
        });
        call(counter, |a, b| {
            assert_eq!(a.peek(|count| *count).unwrap(), 2);
            a.destroy().unwrap();
            assert!(b.get().is_err() && b.destroy().is_err());
        });
    }
}
