//! A flag by which a kernel tells later ones, or the host, that it met a case which it leaves to them.

use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use crate::kernels::primitives::signal;
use crate::runtime::gpu::Stream;
use crate::{Array, Result, Type};

#[derive(Clone, Copy)]
pub struct Signal<'a> {
    word: Array<'a>,
    stamp: i64,
}

conversions! {
    |it: Signal<'_>| -> signal::Signal { argument!(primitives::signal::Signal { word: it.word, stamp: it.stamp }) }
}

impl Signal<'_> {
    /// For a kernel that no other precedes.
    pub fn absent() -> signal::Signal {
        argument!(primitives::signal::Signal { word: None, stamp: 0 })
    }

    /// Lends `work` one that is not raised, in the handle's scratch.
    pub fn with<R>(stream: &Stream, work: impl FnOnce(Signal) -> Result<R>) -> Result<R> {
        // Far from the counts and indices that other routines leave there.
        static STAMPS: AtomicI64 = AtomicI64::new(i64::MIN / 3);
        let stamp = STAMPS.fetch_add(1, Relaxed);
        stream.with_scratch(|mut scratch| work(Signal { word: scratch.take(Type::I64, 1), stamp }))
    }

    /// Whether the kernels of `work` leave it alone. Blocks.
    pub fn stays_down(stream: &Stream, work: impl FnOnce(Signal) -> Result) -> Result<bool> {
        Self::with(stream, |signal| {
            let mut word = [0i64];
            work(signal)?;
            stream.read_into(signal.word, &mut word).map(|()| word != [signal.stamp])
        })
    }
}
