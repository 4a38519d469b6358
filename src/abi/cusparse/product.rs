//! What the calls of SpMM and SDDMM share.

/// Declares calls that take the same arguments but the last. `$make` turns alpha, op(A), op(B),
/// beta and C into the product that each body gets.
macro_rules! steps {
    (
        $make:expr, $A:ty, $C:ty, $Alg:ty;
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
            let (alpha, a) = (alpha.scalar_of(ctx, ty)?, (opA.decode()?, matA.get()?.into()));
            let (b, beta) = ((opB.decode()?, matB.get()?.into()), beta.scalar_of(ctx, ty)?);
            let product = ($make)(alpha, a, b, beta, matC.get()?.into());
            // Every algorithm runs the same way.
            alg.decode()?;
            let ($ctx, $product) = (ctx, product);
            $(let $a = matA.get()?;)?
            $body
        }
    )+};
}
pub(crate) use steps;
