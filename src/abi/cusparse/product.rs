//! What the calls of SpMM and SDDMM share.

use engine::operands::Batched;

use crate::prelude::*;

/// The decoded arguments of C = alpha op(A) op(B) + beta C.
pub struct Arguments<A, C> {
    pub alpha: Scalar<'static>,
    pub op_a: Op,
    pub a: Batched<A>,
    pub op_b: Op,
    pub b: Batched<Dense<'static>>,
    pub beta: Scalar<'static>,
    pub c: Batched<C>,
}

/// Declares calls that take the same arguments but the last. `$make` turns their [`Arguments`] into
/// the product that each body gets.
macro_rules! steps {
    (
        $make:ident($A:ty, $C:ty, $Alg:ty);
        $(
            $(#[$doc:meta])*
            fn $name:ident(.., $last:ident: $Last:ty)
                => |$ctx:pat_param, $product:pat_param $(, $a:ident)?| $body:block
        )+
    ) => {$(
        $(#[$doc])*
        #[entry]
        fn $name(
            handle: cusparseHandle_t,
            opA: Enum<cusparseOperation_t>,
            opB: Enum<cusparseOperation_t>,
            alpha: *const c_void,
            matA: $A,
            matB: cusparseConstDnMatDescr_t,
            beta: *const c_void,
            matC: $C,
            computeType: Enum<cudaDataType>,
            alg: Enum<$Alg>,
            $last: $Last,
        ) -> Result {
            let (ctx, ty) = (handle.get()?, computeType.decode()?);
            let product = $make(Arguments {
                alpha: alpha.scalar_of(ctx, ty)?,
                op_a: opA.decode()?,
                a: matA.get()?.into(),
                op_b: opB.decode()?,
                b: matB.get()?.into(),
                beta: beta.scalar_of(ctx, ty)?,
                c: matC.get()?.into(),
            });
            // Every algorithm runs the same way.
            alg.decode()?;
            let ($ctx, $product) = (ctx, product);
            $(let $a = matA.get()?;)?
            $body
        }
    )+};
}
pub(crate) use steps;
