//! What both vendors' colourings share.

use engine::*;

use crate::Arg;

/// Colours the m rows of a matrix. `graph` gives it, and the fraction to colour, if it has entries.
pub fn color(
    ctx: &Context,
    (m, nnz): (usize, usize),
    graph: impl FnOnce() -> Result<(Csr<'static>, f64)>,
    [ncolors, coloring, reordering]: [Arg<*mut i32>; 3],
) -> Result {
    let no_entries = m == 0 || nnz == 0;
    if no_entries && (ncolors.is_null() || (m > 0 && coloring.is_null())) {
        return Ok(());
    }
    let (ncolors, colors) = (ncolors.required()?, coloring.array(m)?);
    let count = if no_entries {
        primitives::zero(ctx, colors)?;
        m.min(1)
    } else {
        let (a, fraction) = graph()?;
        color::color(ctx, a, fraction, colors)?
    };
    if let Some(reordering) = reordering.optional() {
        color::order_by_color(ctx, colors, count, reordering.array(m)?)?;
    }
    ncolors.write(count as i32)
}
