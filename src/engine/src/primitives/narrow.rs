//! Single-precision copies of 16-bit floats, for operations that have no kernels for those.

use super::{cpu, gpu};
use crate::{Array, Buffer, Context, Result, Scalar};

/// An array in the type of its arithmetic: a temporary copy, or the array itself.
pub(crate) struct Widened<'a> {
    original: Array<'a>,
    copy: Option<Buffer>,
}

impl<'a> Widened<'a> {
    /// For an array that is only written.
    pub fn room(ctx: &Context, original: Array<'a>) -> Result<Self> {
        let ty = original.ty();
        let copy = ty.is_narrow().then(|| ctx.temporary(ty.wide(), original.len()));
        Ok(Self { original, copy: copy.transpose()? })
    }

    pub fn new(ctx: &Context, original: Array<'a>) -> Result<Self> {
        let wide = Self::room(ctx, original)?;
        wide.copy.as_ref().map_or(Ok(()), |copy| convert(ctx, original, copy.array()))?;
        Ok(wide)
    }

    pub fn array(&self) -> Array<'_> {
        self.copy.as_ref().map_or(self.original, Buffer::array)
    }

    /// Rounds the copy into the original.
    pub fn store(self, ctx: &Context) -> Result {
        self.copy.map_or(Ok(()), |copy| convert(ctx, copy.array(), self.original))
    }
}

/// Runs `body` on the scalar in the type of its arithmetic, which stays where it was.
pub(crate) fn with_wide_scalar(
    ctx: &Context,
    scalar: Scalar,
    body: impl FnOnce(Scalar) -> Result,
) -> Result {
    match scalar {
        _ if !scalar.ty().is_narrow() => body(scalar),
        Scalar::Device(array) => body(Scalar::Device(Widened::new(ctx, array)?.array())),
        Scalar::Host(array) => {
            let mut parts = [0f32; 2];
            let wide = Array::of(&mut parts).cast(array.ty().wide()).first(1);
            cpu::convert_reals(reals(array), reals(wide))?;
            body(Scalar::Host(wide))
        }
    }
}

fn reals(array: Array) -> Array {
    array.cast(array.ty().real())
}

fn convert(ctx: &Context, from: Array, to: Array) -> Result {
    dispatch!(ctx, convert_reals(reals(from), reals(to)))
}
