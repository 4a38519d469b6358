use crate::kernels::spmv::operands;
use crate::spmv::plan::Operands;
use crate::{Array, Type};

/// The kernels' form of `v`.
pub fn operands(Operands { alpha, x, beta, y }: Operands, conjugated: bool) -> operands::Operands {
    let narrow = y.ty().is_narrow();
    argument!(spmv::operands::Operands { alpha, beta, x, y, conjugated, narrow })
}

/// Whether complex values and x can each be read in one request.
pub fn is_aligned(values: Array, x: Array) -> bool {
    let is_whole = |array: Array| array.address().addr().is_multiple_of(array.ty().size());
    matches!(x.ty(), Type::C32 | Type::C64) && is_whole(values) && is_whole(x)
}
