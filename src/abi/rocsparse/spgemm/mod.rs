//! The product of two sparse matrices.

mod bsr;
mod call;
mod csr;
mod generic;
mod reuse;

use crate::prelude::*;

fn require_untransposed(ops: [Op; 2]) -> Result {
    ensure!(ops == [Op::NONE; 2], NotSupported, "neither A nor B may be transposed");
    Ok(())
}
