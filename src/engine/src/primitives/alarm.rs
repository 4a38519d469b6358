//! A flag by which a kernel tells later ones, or the host, that it met a case which it leaves to them.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use crate::kernels::primitives::alarm;
use crate::runtime::gpu::Stream;
use crate::{Array, Result, Type};

/// Its place among the partial results, beyond those of any reduction or scan.
const WORD: usize = 2048;

#[derive(Clone, Copy)]
pub struct Alarm<'a> {
    word: Array<'a>,
    stamp: i64,
}

conversions! {
    |it: Alarm<'_>| -> alarm::Alarm { argument!(primitives::alarm::Alarm { word: it.word, stamp: it.stamp }) }
}

impl Alarm<'_> {
    /// For a kernel that no other precedes.
    pub fn absent() -> alarm::Alarm {
        argument!(primitives::alarm::Alarm { word: None, stamp: 0 })
    }

    /// Lends `work` one that is not raised, in the handle's scratch.
    pub fn with<R>(stream: &Stream, work: impl FnOnce(Alarm) -> Result<R>) -> Result<R> {
        // Far from the counts and indices that other routines leave there.
        static STAMPS: AtomicI64 = AtomicI64::new(i64::MIN / 3);
        let stamp = STAMPS.fetch_add(1, Relaxed);
        stream.with_partials(Type::I64, WORD + 1, |all| {
            work(Alarm { word: all.slice(WORD..WORD + 1), stamp })
        })
    }

    /// Whether the kernels of `work` leave it alone. Blocks.
    pub fn stays_down(stream: &Stream, work: impl FnOnce(Alarm) -> Result) -> Result<bool> {
        Self::with(stream, |alarm| work(alarm).and_then(|()| alarm.is_down(stream, || Ok(()))))
    }

    /// Whether the kernels so far leave it alone. It waits for those, but need not for the ones that
    /// `meanwhile` queues, which must not raise it.
    pub fn is_down(self, stream: &Stream, meanwhile: impl FnOnce() -> Result) -> Result<bool> {
        let mut word = [0i64];
        stream.read_during(self.word, Array::of(&mut word), meanwhile)?;
        Ok(word != [self.stamp])
    }
}
