//! What analysis steps learn about a matrix, kept in its descriptor or info object.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use parking_lot::RwLock;

use super::reserve;
use crate::Result;

/// One family's findings. They own their memory: callers may reuse or free any buffer.
pub trait Analysis: Any + Debug + Send + Sync {
    /// A copy for another info object, or `None` if the two can share this one, as they can
    /// unless later calls write to it.
    fn duplicate(&self) -> Result<Option<Arc<dyn Analysis>>> {
        Ok(None)
    }
}

/// At most one [`Analysis`] of each type.
#[derive(Debug, Default)]
pub struct Analyses(RwLock<Vec<Arc<dyn Analysis>>>);

impl Analyses {
    pub fn get<A: Analysis>(&self) -> Option<Arc<A>> {
        let found: Arc<dyn Any + Send + Sync> = self.0.read().iter().find(|a| is::<A>(a))?.clone();
        found.downcast().ok()
    }

    /// Stores an analysis in place of the last of its type.
    pub fn set<A: Analysis>(&self, analysis: A) -> Arc<A> {
        self.update(|_| analysis)
    }

    /// Stores what `change` makes of the last of its type. No other thread comes between the two.
    pub fn update<A: Analysis>(&self, change: impl FnOnce(Option<&A>) -> A) -> Arc<A> {
        if reserve::is_low() {
            error!(OutOfMemory, "the host has no memory left to keep an analysis").raise()
        }
        let mut all = self.0.write();
        let analysis = Arc::new(change(all.iter().find_map(|a| (&**a as &dyn Any).downcast_ref())));
        all.retain(|a| !is::<A>(a));
        all.push(analysis.clone());
        analysis
    }

    pub fn remove<A: Analysis>(&self) {
        self.0.write().retain(|a| !is::<A>(a));
    }

    pub fn clear(&self) {
        self.0.write().clear();
    }

    /// Replaces everything here with what `source` holds, or changes nothing.
    pub fn copy_from(&self, source: &Self) -> Result {
        ensure!(!reserve::is_low(), OutOfMemory, "the host has no memory left to copy analyses");
        let copy = |a: &Arc<dyn Analysis>| Ok(a.duplicate()?.unwrap_or_else(|| a.clone()));
        let copies = source.0.read().iter().map(copy).collect::<Result<_>>()?;
        *self.0.write() = copies;
        Ok(())
    }
}

fn is<A: Analysis>(analysis: &Arc<dyn Analysis>) -> bool {
    (&**analysis as &dyn Any).is::<A>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq)]
    struct Finding<const KIND: u8>(u32);
    impl<const KIND: u8> Analysis for Finding<KIND> {}

    #[test]
    fn each_type_has_one_slot_and_copies_are_independent() {
        let (source, copy) = (Analyses::default(), Analyses::default());
        source.set(Finding::<0>(1));
        source.set(Finding::<1>(2));
        source.set(Finding::<0>(3));
        copy.copy_from(&source).unwrap();
        source.remove::<Finding<0>>();

        assert_eq!(source.get::<Finding<0>>(), None);
        assert_eq!(*source.get::<Finding<1>>().unwrap(), Finding(2));
        assert_eq!(*copy.get::<Finding<0>>().unwrap(), Finding(3));
    }
}
