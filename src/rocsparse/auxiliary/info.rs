use super::distinct;
use crate::prelude::*;

/// Creates an empty info object.
#[entry]
fn rocsparse_create_mat_info(info: *mut rocsparse_mat_info) -> Result {
    info.create(Analyses::default())
}

/// Gives `dest` every analysis that `src` holds, in place of its own. It may block.
#[entry]
fn rocsparse_copy_mat_info(dest: rocsparse_mat_info, src: rocsparse_mat_info) -> Result {
    distinct(dest, src)?;
    dest.get()?.copy_from(src.get()?)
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
