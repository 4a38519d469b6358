#[cfg(target_arch = "x86_64")]
mod avx2;
mod bsr;
mod ell;
mod gemvi;
mod product;
#[cfg(target_arch = "x86_64")]
mod recode;
mod scatter;
#[cfg(target_arch = "x86_64")]
mod spread;
#[cfg(target_arch = "x86_64")]
mod tile;
#[cfg(target_arch = "x86_64")]
mod vec4;

#[cfg(not(target_arch = "x86_64"))]
use std::ops::Range;

#[cfg(target_arch = "x86_64")]
use self::avx2::gather as gather_with_simd;
pub use self::bsr::bsr;
pub use self::ell::{ell, sliced_ell};
pub use self::gemvi::gemvi;
use self::product::{Product, TILE_ROWS, with_product};
use super::plan::{Fixed, Method, Operands, Recoded};
use crate::core::number::Widen;
use crate::runtime::cpu::parallel;
use crate::{C32, C64, Coo, Csr, Element, Op, Result, Value, primitives};

/// y = alpha A x + beta y
pub fn gather(a: Csr, conjugate: bool, v: Operands, method: Option<&Method>) -> Result {
    let recoded = match method {
        Some(Method::Recoded(recoded)) => Some(recoded),
        _ => None,
    };
    with_index!(a.columns.ty(), J => {
        with_product!(a.values, conjugate, v, p => p.gather::<J>(a, v, recoded))
    })
}

/// Returns the rows that it leaves undone.
#[cfg(not(target_arch = "x86_64"))]
fn gather_with_simd(_: Csr, _: Operands, _: Option<&Recoded>, rows: Range<usize>) -> Range<usize> {
    rows
}

/// y += alpha Aᵀ x, which leaves out the diagonal if it is to `mirror` a triangle.
pub fn scatter(a: Csr, conjugate: bool, v: Operands, mirror: bool) -> Result {
    with_index!(a.columns.ty(), J => with_product!(a.values, conjugate, v, p => p.scatter::<J>(a, mirror)))
}

/// There is one only for the fast loop, and columns that stay as they are.
pub fn analyse(a: Csr, fixed: Fixed) -> Result<Option<Method>> {
    #[cfg(target_arch = "x86_64")]
    if avx2::takes(a) && fixed != Fixed::Offsets {
        // SAFETY: as just seen.
        return Ok(unsafe { recode::recode(a) }?.map(Method::Recoded));
    }
    _ = (a, fixed);
    Ok(None)
}

/// y = alpha op(A) x + beta y
pub fn coo(a: Coo, op: Op, v: Operands) -> Result {
    let (a, conjugate) = (if op.transpose { a.transposed() } else { a }, op.conjugate);
    if v.beta.is_known_zero() {
        primitives::cpu::zero(v.y)?;
    } else if !v.beta.is_known_one() {
        primitives::cpu::scale(v.beta, v.y)?;
    }
    with_index!(a.columns.ty(), J => with_product!(a.values, conjugate, v, p => p.add_coo::<J>(a)))
}

impl<A: Widen<T>, X: Widen<T>, T: Value> Product<'_, A, X, T> {
    fn gather<J: Element + Into<i64>>(
        self,
        a: Csr,
        v: Operands,
        recoded: Option<&Recoded>,
    ) -> Result {
        let (offsets, cost) = (a.pattern().offsets, if T::TYPE.is_complex() { 3 } else { 1 });
        // SAFETY: each task writes its own rows of y.
        unsafe { parallel::disjoint() }.for_rows(offsets, cost, |rows| {
            let edge = |row: usize| row.next_multiple_of(TILE_ROWS).min(a.m);
            let rows = if recoded.is_some() { edge(rows.start)..edge(rows.end) } else { rows };
            let rows = gather_with_simd(a, v, recoded, rows);
            vectorized!(|isa| {
                // Copies of their own stay in registers, where no write to y can reach them.
                let (p, offsets, columns, shift) =
                    (self, offsets, a.columns.typed::<J>(), -(a.base as i64));
                for row in rows {
                    let entries = offsets.range(row);
                    p.store(
                        row,
                        p.dot(isa, p.values.part(entries.clone()), columns.part(entries), shift),
                    );
                }
            })
        })
    }
}
