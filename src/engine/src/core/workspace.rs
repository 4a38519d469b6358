//! Carves a caller's buffer into arrays.
//!
//! A routine states its needs once, as a function that takes from a [`Workspace`]. Run by
//! [`Workspace::measure`] it gives the size to report; run on the buffer it gives the arrays.

use crate::{Array, Type};

const ALIGNMENT: usize = 256;

/// Memory of any alignment and any contents. A copy hands out the same bytes again, which is how
/// consecutive steps share scratch space.
#[derive(Clone, Copy, Debug)]
pub struct Workspace<'a> {
    /// `None` while measuring.
    memory: Option<Array<'a>>,
    used: usize,
}

impl<'a> Workspace<'a> {
    pub fn new(memory: Array<'a>) -> Self {
        let memory = memory.cast(Type::U8);
        let padding = memory.address().addr().wrapping_neg() % ALIGNMENT;
        Self { memory: Some(memory), used: padding }
    }

    /// The bytes that `plan` takes, wherever the buffer starts.
    pub fn measure<P>(plan: impl FnOnce(&mut Workspace<'a>) -> P) -> usize {
        let mut workspace = Self { memory: None, used: 0 };
        plan(&mut workspace);
        if workspace.used == 0 { 0 } else { workspace.used.saturating_add(ALIGNMENT - 1) }
    }

    /// The next `len` elements; while measuring, none.
    pub fn take(&mut self, ty: Type, len: usize) -> Array<'a> {
        let (start, bytes) = (self.used, len.saturating_mul(ty.size()));
        self.used = start.saturating_add(bytes.div_ceil(ALIGNMENT).saturating_mul(ALIGNMENT));
        match self.memory {
            Some(memory) if len > 0 => memory.slice(start..start.saturating_add(bytes)).cast(ty),
            _ => Array::empty(ty),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan<'a>(workspace: &mut Workspace<'a>) -> [Array<'a>; 2] {
        [workspace.take(Type::I32, 65), workspace.take(Type::C64, 16)]
    }

    #[test]
    fn the_measured_size_holds_the_plan_at_every_alignment() {
        let size = Workspace::measure(plan);
        let mut memory = vec![0u8; size + ALIGNMENT];
        for start in 0..ALIGNMENT {
            let buffer = Array::of(&mut memory[start..start + size]);
            let [a, b] = plan(&mut Workspace::new(buffer)).map(|array| array.address().addr());
            assert_eq!((a % ALIGNMENT, b % ALIGNMENT), (0, 0));
            assert!(a + 65 * 4 <= b && b + 16 * 16 <= buffer.address().addr() + size);
        }
    }

    #[test]
    fn an_empty_plan_needs_no_buffer() {
        assert_eq!(Workspace::measure(|workspace| workspace.take(Type::F64, 0)), 0);
    }
}
