//! The descriptors of the routines that are configured through one.

use crate::configured::{
    Data, FactorDescr, Factors, SolveDescr, SortDescr, SpgeamDescr, SpmvDescr, answer,
};
use crate::prelude::*;

macro_rules! lifetime {
    ($routine:literal, $create:ident, $destroy:ident, $ty:ty, $new:expr) => {
        #[doc = concat!(" Creates a descriptor for `", $routine, "`, with nothing set.")]
        #[entry]
        fn $create(descr: *mut $ty) -> Result {
            descr.create($new)
        }

        /// Destroys the descriptor and its analysis. Null is allowed.
        #[entry]
        fn $destroy(descr: $ty) -> Result {
            descr.destroy_if_present()
        }
    };
    ($routine:literal, $create:ident($place:ident), $destroy:ident($descr:ident), $ty:ty, $new:expr) => {
        #[doc = concat!(" Creates a descriptor for `", $routine, "`, with nothing set. Newer than 7.2.")]
        #[entry]
        fn $create(handle: rocsparse_handle, $place: *mut $ty, _p_error: *mut rocsparse_error) -> Result {
            handle.get()?;
            $place.create($new)
        }

        /// Destroys the descriptor and its analysis. Null is allowed. Newer than 7.2.
        #[entry]
        fn $destroy(handle: rocsparse_handle, $descr: $ty, _p_error: *mut rocsparse_error) -> Result {
            handle.get()?;
            $descr.destroy_if_present()
        }
    };
}

lifetime! {
    "rocsparse_v2_spmv", rocsparse_create_spmv_descr, rocsparse_destroy_spmv_descr,
    rocsparse_spmv_descr, SpmvDescr::default()
}

lifetime! {
    "rocsparse_spgeam", rocsparse_create_spgeam_descr, rocsparse_destroy_spgeam_descr,
    rocsparse_spgeam_descr, SpgeamDescr::default()
}

lifetime! {
    "rocsparse_sptrsv", rocsparse_create_sptrsv_descr, rocsparse_destroy_sptrsv_descr,
    rocsparse_sptrsv_descr, SolveDescr::for_vectors()
}

lifetime! {
    "rocsparse_sptrsm", rocsparse_create_sptrsm_descr, rocsparse_destroy_sptrsm_descr,
    rocsparse_sptrsm_descr, SolveDescr::default()
}

lifetime! {
    "rocsparse_sptrsv",
    rocsparse_sptrsv_descr_create(p_sptrsv_descr), rocsparse_sptrsv_descr_destroy(sptrsv_descr),
    rocsparse_sptrsv_descr, SolveDescr::for_vectors()
}

lifetime! {
    "rocsparse_spilu0",
    rocsparse_spilu0_descr_create(p_spilu0_descr), rocsparse_spilu0_descr_destroy(spilu0_descr),
    rocsparse_spilu0_descr, FactorDescr::default()
}

lifetime! {
    "rocsparse_spic0",
    rocsparse_spic0_descr_create(p_spic0_descr), rocsparse_spic0_descr_destroy(spic0_descr),
    rocsparse_spic0_descr, FactorDescr::new(Factors::Cholesky)
}

lifetime! {
    "rocsparse_spildlt0",
    rocsparse_spildlt0_descr_create(p_spildlt0_descr), rocsparse_spildlt0_descr_destroy(spildlt0_descr),
    rocsparse_spildlt0_descr, FactorDescr::new(Factors::Ldl)
}

lifetime! {
    "rocsparse_spsort",
    rocsparse_spsort_descr_create(p_spsort_descr), rocsparse_spsort_descr_destroy(spsort_descr),
    rocsparse_spsort_descr, SortDescr::default()
}

/// Declares setters and getters, which all check their arguments in one way.
macro_rules! accessors {
    ($(
        $(#[$doc:meta])*
        fn $name:ident($descr:ident: $ty:ty, $which:ident: $choice:ty, $data:ident: $pointer:ty, $size:ident)
        |$ctx:pat_param| $body:block
    )+) => {$(
        $(#[$doc])*
        #[entry]
        fn $name(
            handle: rocsparse_handle,
            $descr: $ty,
            $which: Enum<$choice>,
            $data: $pointer,
            $size: usize,
            _p_error: *mut rocsparse_error,
        ) -> Result {
            let ($ctx, _, $which) = (handle.get()?, $descr.required()?, $which.decode()?);
            let ($data, $descr) = (Data::new($data, $size)?, $descr.get_mut()?);
            $body
        }
    )+};
}

accessors! {
    /// Sets a setting from `data`, which must have its size. The algorithm and the operation cannot
    /// change after the analysis.
    fn rocsparse_spmv_set_input(
        descr: rocsparse_spmv_descr, input: rocsparse_spmv_input, data: *const c_void, size_in_bytes
    ) |_| {
        descr.set(input, data)
    }

    /// As `rocsparse_spmv_set_input`.
    fn rocsparse_spgeam_set_input(
        descr: rocsparse_spgeam_descr, input: rocsparse_spgeam_input,
        data: *const c_void, data_size_in_bytes
    ) |_| {
        descr.set(input, data)
    }

    /// Stores a result of the analysis, on the host.
    fn rocsparse_spgeam_get_output(
        descr: rocsparse_spgeam_descr, output: rocsparse_spgeam_output,
        data: *mut c_void, data_size_in_bytes
    ) |_| {
        match output {
            rocsparse_spgeam_output_nnz => data.store(descr.nnz()? as i64),
        }
    }

    /// Sets a setting from `data`, which must have its size. After the analysis, only alpha, its type,
    /// the solve mode and the diagonal modifier may be set.
    fn rocsparse_sptrsv_set_input(
        sptrsv_descr: rocsparse_sptrsv_descr, input: rocsparse_sptrsv_input,
        data: *const c_void, data_size_in_bytes
    ) |_| {
        sptrsv_descr.set(input, data)
    }

    /// Stores what the last stage found, where the pointer mode says. Only `zero_pivot_position` also
    /// reports a pivot as `rocsparse_status_zero_pivot`. Blocks.
    fn rocsparse_sptrsv_get_output(
        sptrsv_descr: rocsparse_sptrsv_descr, output: rocsparse_sptrsv_output,
        data: *mut c_void, data_size_in_bytes
    ) |ctx| {
        answer(ctx, &sptrsv_descr.pivots, output, data)
    }

    /// Sets a setting from `data`, which must have its size. After the analysis, only alpha, its type,
    /// the solve mode and the diagonal modifier may be set.
    fn rocsparse_sptrsm_set_input(
        sptrsm_descr: rocsparse_sptrsm_descr, input: rocsparse_sptrsm_input,
        data: *const c_void, data_size
    ) |_| {
        sptrsm_descr.set(input, data)
    }

    /// As `rocsparse_sptrsv_get_output`.
    fn rocsparse_sptrsm_get_output(
        sptrsm_descr: rocsparse_sptrsm_descr, output: rocsparse_sptrsm_output,
        data: *mut c_void, data_size_in_bytes
    ) |ctx| {
        answer(ctx, &sptrsm_descr.pivots, output, data)
    }

    /// Sets a setting from `input`, which must have its size, or for an address that of a pointer. The
    /// algorithm, the policy and the type cannot be set after the analysis. Newer than 7.2.
    fn rocsparse_spilu0_set_input(
        spilu0_descr: rocsparse_spilu0_descr, spilu0_input: rocsparse_spilu0_input,
        input: *const c_void, input_size_in_bytes
    ) |ctx| {
        spilu0_descr.set(ctx, Some(spilu0_input), input)
    }

    /// Stores what the last stage found, where the pointer mode says. The size is that of one
    /// element, or of all. Blocks. Newer than 7.2.
    fn rocsparse_spilu0_get_output(
        spilu0_descr: rocsparse_spilu0_descr, spilu0_output: rocsparse_spilu0_output,
        output: *mut c_void, output_size_in_bytes
    ) |ctx| {
        answer(ctx, &spilu0_descr.pivots, spilu0_output, output)
    }

    /// As `rocsparse_spilu0_set_input`.
    fn rocsparse_spic0_set_input(
        spic0_descr: rocsparse_spic0_descr, spic0_input: rocsparse_spic0_input,
        input: *const c_void, input_size_in_bytes
    ) |ctx| {
        spic0_descr.set(ctx, Some(spic0_input), input)
    }

    /// As `rocsparse_spilu0_get_output`.
    fn rocsparse_spic0_get_output(
        spic0_descr: rocsparse_spic0_descr, spic0_output: rocsparse_spic0_output,
        output: *mut c_void, output_size_in_bytes
    ) |ctx| {
        answer(ctx, &spic0_descr.pivots, spic0_output, output)
    }

    /// As `rocsparse_spilu0_set_input`.
    fn rocsparse_spildlt0_set_input(
        spildlt0_descr: rocsparse_spildlt0_descr, spildlt0_input: rocsparse_spildlt0_input,
        input: *const c_void, input_size_in_bytes
    ) |ctx| {
        spildlt0_descr.set(ctx, spildlt0_input, input)
    }

    /// As `rocsparse_spilu0_get_output`.
    fn rocsparse_spildlt0_get_output(
        spildlt0_descr: rocsparse_spildlt0_descr, spildlt0_output: rocsparse_spildlt0_output,
        output: *mut c_void, output_size_in_bytes
    ) |ctx| {
        answer(ctx, &spildlt0_descr.pivots, spildlt0_output, output)
    }

    /// Sets a setting from `data`, which must have its size, before the analysis. Newer than 7.2.
    fn rocsparse_spsort_set_input(
        descr: rocsparse_spsort_descr, input: rocsparse_spsort_input,
        data: *const c_void, data_size_in_bytes
    ) |_| {
        descr.set(input, data)
    }
}
