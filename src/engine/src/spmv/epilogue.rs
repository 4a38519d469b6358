//! A caller's function of each row's number and result. For CUDA only.

use std::ffi::CStr;

use crate::runtime::gpu::{Module, Stream};
use crate::{Array, Backend, Context, Result, Transfer, Type};

pub struct Epilogue(Module);

impl Epilogue {
    /// `code` is the LTO-IR of `T spmvop_epilogue(int, T)`, which m rows will pass through.
    pub fn link(ctx: &Context, t: Type, m: usize, code: &[u8]) -> Result<Self> {
        ensure!(matches!(t, Type::F32 | Type::F64), NotSupported, "an epilogue cannot take {t}");
        ensure!(m <= 1 << 31, NotSupported, "an epilogue cannot number {m} rows");
        cuda(ctx)?.device.linked_module(&kernel!(spmv::epilogue::apply[t]), &[code]).map(Self)
    }

    /// Copies host memory to the start of one of its variables, and waits.
    pub fn set(&self, ctx: &Context, name: &CStr, data: Array) -> Result {
        let variable = self.0.variable(name)?;
        let (given, size) = (data.bytes(), variable.bytes());
        ensure!(given <= size, InvalidSize, "{name:?} has {size} bytes, not {given}");
        cuda(ctx)?.copy(data, variable, Transfer::ToDevice)
    }

    /// z must have the type that this was linked for.
    pub fn apply(&self, ctx: &Context, z: Array) -> Result {
        let arguments = argument!(spmv::epilogue::apply::Arguments { m: z.len(), z });
        cuda(ctx)?.for_each_of(self.0.function, z.len(), arguments)
    }
}

fn cuda(ctx: &Context) -> Result<Stream<'_>> {
    let stream = ctx.start_work()?.filter(|_| ctx.backend() == Backend::Cuda);
    stream
        .ok_or_else(|| error!(NotSupported, "only the CUDA back end can link a caller's epilogue"))
}
