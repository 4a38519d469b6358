use super::distinct;
use crate::prelude::*;

/// Creates a descriptor that says: zero-based, general, lower, non-unit and sorted.
#[entry]
fn rocsparse_create_mat_descr(descr: *mut rocsparse_mat_descr) -> Result {
    descr.create(MatDescr::default())
}

/// Gives `dest` the settings of `src`.
#[entry]
fn rocsparse_copy_mat_descr(dest: rocsparse_mat_descr, src: rocsparse_mat_descr) -> Result {
    distinct(dest, src)?;
    *dest.get_mut()? = *src.get()?;
    Ok(())
}

/// Destroys a descriptor. Null is allowed.
#[entry]
fn rocsparse_destroy_mat_descr(descr: rocsparse_mat_descr) -> Result {
    descr.destroy_if_present()
}

/// A setter, and a getter that answers for a null descriptor as for a new one.
macro_rules! setting {
    ($what:literal, $set:ident, $get:ident, $ty:ident, $($field:ident).+) => {
        #[doc = concat!(" Sets the ", $what, ".")]
        #[entry]
        fn $set(descr: rocsparse_mat_descr, value: Enum<$ty>) -> Result {
            let descr = descr.get_mut()?;
            descr.$($field).+ = value.decode()?;
            Ok(())
        }

        #[doc = concat!(" The ", $what, ", or its default if `descr` is null.")]
        #[entry]
        fn $get(descr: rocsparse_mat_descr) -> $ty {
            descr.get().and_then(|descr| CEnum::encode(descr.$($field).+)).unwrap_or($ty::MEMBERS[0].1)
        }
    };
}

setting!(
    "index base",
    rocsparse_set_mat_index_base,
    rocsparse_get_mat_index_base,
    rocsparse_index_base,
    base
);
setting!(
    "matrix type",
    rocsparse_set_mat_type,
    rocsparse_get_mat_type,
    rocsparse_matrix_type,
    traits.kind
);
setting!(
    "fill mode",
    rocsparse_set_mat_fill_mode,
    rocsparse_get_mat_fill_mode,
    rocsparse_fill_mode,
    traits.triangle
);
setting!(
    "diagonal type",
    rocsparse_set_mat_diag_type,
    rocsparse_get_mat_diag_type,
    rocsparse_diag_type,
    traits.diagonal
);
setting!(
    "storage mode",
    rocsparse_set_mat_storage_mode,
    rocsparse_get_mat_storage_mode,
    rocsparse_storage_mode,
    traits.sorting
);
