//! What both vendors' generic triangular solves share.

use engine::operands::Batched;
use engine::schedule::Triangular;
use engine::trisolve::{Conjugate, System};
use engine::*;

/// A batch of op(A) op(X) = alpha op(B).
#[derive(Clone, Copy)]
pub struct Systems<'a> {
    pub a: &'a SparseMatrix,
    /// Of A, B and X.
    pub ops: [Op; 3],
    pub alpha: Scalar<'a>,
    pub b: Batched<Dense<'a>>,
    pub x: Batched<Dense<'a>>,
}

impl<'a> Systems<'a> {
    pub fn member(&self, k: usize) -> System<'a> {
        let Self { ops: [op_a, op_b, op_x], alpha, .. } = *self;
        let a = Triangular::new(Batched::from(self.a).member(k), self.a.traits, op_a);
        let [b, x] = [(self.b.member(k), op_b), (self.x.member(k), op_x)]
            .map(|(side, op)| if op.transpose { side.transposed() } else { side });
        let conjugate = Conjugate { a: op_a.conjugate, b: op_b.conjugate, x: op_x.conjugate };
        System { a, alpha, b, x, conjugate }
    }
}
