//! The routines that CUDA 11 or 12 removed, and that have no twin in a current family.

mod convert;
mod csrgemm;
mod csrsv;
mod csrsv2;
mod hyb;
mod level1;
mod products;

use abi::Pointer;
use abi::reblock::Uncounted;

use crate::prelude::*;

/// The handle and the descriptor, which the legacy routines check first.
fn begin<'a>(
    handle: Arg<'a, cusparseHandle_t>,
    descr: Arg<'a, cusparseMatDescr_t>,
) -> Result<(&'a Context, MatDescr)> {
    Ok((initialized(handle)?.get()?, *descr.get()?))
}

/// A matrix whose entries only its last offset counts. Blocks.
fn counted<T: Element>(
    ctx: &Context,
    descr: &MatDescr,
    shape: (usize, usize),
    values: Arg<impl Pointer<Target = T>>,
    offsets: Arg<impl Pointer<Target = c_int>>,
    columns: Arg<impl Pointer<Target = c_int>>,
) -> Result<Csr<'static>> {
    Uncounted::new(descr, shape, values, offsets, columns)?.count(ctx, 1)
}

/// Fails unless values of this type are computed in `executiontype`, or in its wide form.
fn executes(executiontype: Arg<Enum<cudaDataType>>, ty: Type) -> Result {
    let execution = executiontype.decode()?;
    ensure!(execution.wide() == ty.wide(), InvalidValue, "{ty} is not computed in {execution}");
    Ok(())
}

/// The one type that two arguments must both name.
fn agreed(first: Arg<Enum<cudaDataType>>, second: Arg<Enum<cudaDataType>>) -> Result<Type> {
    let (ty, names) = (first.decode()?, (first.name(), second.name()));
    ensure!(ty == second.decode()?, InvalidValue, "{} and {} differ", names.0, names.1);
    Ok(ty)
}
