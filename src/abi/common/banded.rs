//! Views over the arguments of both vendors' tridiagonal and pentadiagonal solvers.

use engine::banded::Systems;
use engine::*;

use crate::{Arg, Pointer};

/// How the right-hand sides lie in memory.
#[derive(Clone, Copy)]
pub struct Bands {
    m: usize,
    pub count: usize,
    ld: usize,
    order: Order,
    /// Whether they all have one matrix.
    shared: bool,
}

impl Bands {
    /// Row i of system k is at `k * ld + i`.
    pub fn columns(m: usize, count: Arg<i32>, ld: Arg<i32>, shared: bool) -> Result<Self> {
        let count = count.size()?;
        Ok(Self { m, count, ld: ld.at_least(m)?, order: Order::ColumnMajor, shared })
    }

    /// Row i of system k is at `i * ld + k`.
    pub fn interleaved(m: usize, count: Arg<i32>, ld: Arg<i32>) -> Result<Self> {
        let count = count.size()?;
        Ok(Self { m, count, ld: ld.at_least(count)?, order: Order::RowMajor, shared: false })
    }

    /// `given` holds three or five diagonals, from the lowest up.
    pub fn systems<T: Field>(
        self,
        given: &[Arg<impl Pointer<Target = T>>],
        x: Arg<impl Pointer<Target = T>>,
    ) -> Result<Systems<'static>> {
        let Self { m, count, ld, order, shared } = self;
        let len = Dense::extent(m, count, ld, order);
        let mut diagonals = [Array::empty(T::TYPE); 5];
        for (diagonal, given) in diagonals.iter_mut().zip(given) {
            *diagonal = given.array(if shared { m.min(len) } else { len })?;
        }
        let x = Dense { m, n: count, ld, order, values: x.array(len)? };
        Ok(Systems { reach: given.len() / 2, diagonals, shared, x })
    }
}
