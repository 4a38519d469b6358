//! The singular pivots of csrilu0 and csric0.

use engine::factor::singular;
use engine::primitives;
use engine::schedule::User;

use crate::prelude::*;

macro_rules! pivots {
    ($user:ident, $set:ident, $get:ident, $(#[$doc:meta])* $pivot:ident) => {
        /// Sets the magnitude up to which later factorisations with `info` count a pivot as
        /// singular. It is zero at first.
        #[entry]
        fn $set(handle: rocsparse_handle, info: rocsparse_mat_info, tolerance: f64) -> Result {
            let (_, info, tolerance) = (handle.get()?, info.required()?, tolerance.value());
            ensure!(tolerance >= 0.0, InvalidValue["tolerance"], "tolerance is {tolerance}, and must be at least 0");
            singular::set_tolerance(info.get()?, User::$user, tolerance);
            Ok(())
        }

        #[doc = concat!(" Stores, on the host, what `", stringify!($set), "` set.")]
        #[entry]
        fn $get(handle: rocsparse_handle, info: rocsparse_mat_info, tolerance: *mut f64) -> Result {
            handle.get()?;
            require!(info, tolerance);
            tolerance.write(singular::tolerance(info.get()?, User::$user))
        }

        $(#[$doc])*
        #[entry]
        fn $pivot(
            handle: rocsparse_handle,
            info: rocsparse_mat_info,
            position: *mut rocsparse_int,
        ) -> Result {
            let (ctx, info) = (handle.get()?, info.required()?);
            let position = position.scalar(ctx)?;
            let row = singular::pivot(ctx, info.get()?, User::$user)?;
            primitives::deliver_integer(ctx, row.unwrap_or(-1), position)?;
            ctx.synchronize()
        }
    };
}

pivots! {
    Ilu0,
    rocsparse_csrilu0_set_tolerance,
    rocsparse_csrilu0_get_tolerance,
    /// Stores the first row, in the index base, whose pivot is missing or at most the tolerance in
    /// magnitude after the last factorisation; or -1. Either way it succeeds. Blocks.
    rocsparse_csrilu0_singular_pivot
}

pivots! {
    Ic0,
    rocsparse_csric0_set_tolerance,
    rocsparse_csric0_get_tolerance,
    /// As `rocsparse_csrilu0_singular_pivot`, for csric0. A pivot whose square was negative is
    /// singular too: A is not positive definite, or has no such factor.
    rocsparse_csric0_singular_pivot
}
