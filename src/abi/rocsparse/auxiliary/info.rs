use engine::spmv::Plan;

use super::distinct;
use crate::prelude::*;

/// Creates an empty info object.
#[entry]
fn rocsparse_create_mat_info(info: *mut rocsparse_mat_info) -> Result {
    info.create(Analyses::default())
}

/// Gives `dest` every analysis that `src` holds, in place of its own. It may block.
///
/// If both have a csrmv analysis, their matrices must have the same sizes.
#[entry]
fn rocsparse_copy_mat_info(dest: rocsparse_mat_info, src: rocsparse_mat_info) -> Result {
    distinct(dest, src)?;
    let (dest, src) = (dest.get()?, src.get()?);
    if let (Some(old), Some(new)) = (dest.get::<Plan>(), src.get::<Plan>()) {
        ensure!(
            old.sizes() == new.sizes(),
            InvalidPointer["dest"],
            "dest is for a matrix of other sizes"
        );
    }
    dest.copy_from(src)
}

/// Destroys an info object and its analyses. Null is allowed.
#[entry]
fn rocsparse_destroy_mat_info(info: rocsparse_mat_info) -> Result {
    info.destroy_if_present()
}

/// Creates an empty colour info object.
#[entry]
fn rocsparse_create_color_info(info: *mut rocsparse_color_info) -> Result {
    info.create(Analyses::default())
}

/// Gives `dest` what `src` holds.
#[entry]
fn rocsparse_copy_color_info(dest: rocsparse_color_info, src: rocsparse_color_info) -> Result {
    distinct(dest, src)?;
    dest.get()?.copy_from(src.get()?)
}

/// Destroys a colour info object. Null is allowed.
#[entry]
fn rocsparse_destroy_color_info(info: rocsparse_color_info) -> Result {
    info.destroy_if_present()
}
