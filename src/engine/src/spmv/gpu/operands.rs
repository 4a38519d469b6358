use crate::kernels::spmv::operands;
use crate::spmv::plan::Operands;

/// The kernels' form of `v`.
pub fn operands(Operands { alpha, x, beta, y }: Operands, conjugated: bool) -> operands::Operands {
    argument!(spmv::operands::Operands { alpha, beta, x, y, conjugated })
}
