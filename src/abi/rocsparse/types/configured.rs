//! The types of the routines that are configured through a descriptor of their own.

use std::ffi::CString;

use abi::{c_enum, opaque};
use engine::singularity::Singularity;

use crate::configured::{FactorDescr, Question, SolveDescr, SortDescr, SpgeamDescr, SpmvDescr};

/// The upper half of a `float`.
#[repr(C)]
#[expect(dead_code, reason = "it is for the header")]
pub struct rocsparse_bfloat16 {
    pub data: u16,
}

opaque! {
    /// Why a call failed. A call that is given the place for one, and fails, stores a new one there,
    /// which the caller destroys. One that succeeds leaves the place alone.
    rocsparse_error, struct _rocsparse_error => CString
}

opaque! {
    /// The settings and the analysis of `rocsparse_v2_spmv`.
    rocsparse_spmv_descr, struct _rocsparse_spmv_descr => SpmvDescr
}

opaque! {
    /// The settings and the analysis of `rocsparse_spgeam`.
    rocsparse_spgeam_descr, struct _rocsparse_spgeam_descr => SpgeamDescr
}

opaque! {
    /// The settings and the analysis of `rocsparse_sptrsv`.
    rocsparse_sptrsv_descr, struct _rocsparse_sptrsv_descr => SolveDescr
}

opaque! {
    /// The settings and the analysis of `rocsparse_sptrsm`.
    rocsparse_sptrsm_descr, struct _rocsparse_sptrsm_descr => SolveDescr
}

opaque! {
    /// The settings and the analysis of `rocsparse_spilu0`.
    rocsparse_spilu0_descr, struct _rocsparse_spilu0_descr => FactorDescr
}

opaque! {
    /// The settings and the analysis of `rocsparse_spic0`.
    rocsparse_spic0_descr, struct _rocsparse_spic0_descr => FactorDescr
}

opaque! {
    /// The settings and the analysis of `rocsparse_spildlt0`.
    rocsparse_spildlt0_descr, struct _rocsparse_spildlt0_descr => FactorDescr
}

opaque! {
    /// The settings of `rocsparse_spsort`.
    rocsparse_spsort_descr, struct _rocsparse_spsort_descr => SortDescr
}

c_enum! {
    /// The part of A with which `rocsparse_sptrsv` and `rocsparse_sptrsm` solve. Newer than 7.2.
    rocsparse_solve_mode, enum rocsparse_solve_mode_ => bool {
        rocsparse_solve_mode_triangular = 0 => false,
        /// The stored diagonal alone, even if A's attribute says that it has a unit one.
        rocsparse_solve_mode_diagonal = 1 => true,
    }
}

c_enum! {
    /// Whether a solve with the diagonal alone takes its entries or their magnitudes. Newer than 7.2.
    rocsparse_diagonal_modifier, enum rocsparse_diagonal_modifier_ => bool {
        rocsparse_diagonal_modifier_none = 0 => false,
        rocsparse_diagonal_modifier_absolute = 1 => true,
    }
}

c_enum! {
    /// What is wrong with the first bad pivot of a solve or a factorisation.
    rocsparse_singularity, enum rocsparse_singularity_ => Singularity {
        rocsparse_singularity_none = 0 => Singularity::None,
        /// The pattern lacks it.
        rocsparse_singularity_symbolic = 1 => Singularity::Missing,
        /// It is zero, or in Cholesky's method has a negative square.
        rocsparse_singularity_numeric_exact = 2 => Singularity::Zero,
        /// Its magnitude is at most the tolerance.
        rocsparse_singularity_numeric_near = 3 => Singularity::Small,
    }
}

c_enum! {
    /// A setting of `rocsparse_v2_spmv`. Unless it says otherwise, each holds the enum of its name.
    rocsparse_spmv_input, enum rocsparse_spmv_input_ {
        rocsparse_spmv_input_alg = 0,
        rocsparse_spmv_input_operation = 1,
        rocsparse_spmv_input_scalar_datatype = 2,
        rocsparse_spmv_input_compute_datatype = 3,
        /// A `bool`, which changes nothing here.
        rocsparse_spmv_input_nnz_use_starting_block_ids = 4,
        /// An `int32_t`: whether to add what `rocsparse_spmv_set_extra` gave. Newer than 7.2.
        rocsparse_spmv_input_enable_extra = 5,
    }
}

c_enum! {
    /// The step asked of `rocsparse_v2_spmv`.
    rocsparse_v2_spmv_stage, enum rocsparse_v2_spmv_stage_ {
        rocsparse_v2_spmv_stage_analysis = 0,
        rocsparse_v2_spmv_stage_compute = 1,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spgeam`.
    rocsparse_spgeam_alg, enum rocsparse_spgeam_alg_ {
        rocsparse_spgeam_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_spgeam`.
    rocsparse_spgeam_stage, enum rocsparse_spgeam_stage_ {
        rocsparse_spgeam_stage_analysis = 1,
        rocsparse_spgeam_stage_compute = 2,
        rocsparse_spgeam_stage_symbolic_analysis = 3,
        rocsparse_spgeam_stage_symbolic_compute = 4,
        rocsparse_spgeam_stage_numeric_analysis = 5,
        rocsparse_spgeam_stage_numeric_compute = 6,
    }
}

c_enum! {
    /// A setting of `rocsparse_spgeam`.
    rocsparse_spgeam_input, enum rocsparse_spgeam_input_ {
        rocsparse_spgeam_input_alg = 0,
        rocsparse_spgeam_input_scalar_datatype = 1,
        rocsparse_spgeam_input_compute_datatype = 2,
        rocsparse_spgeam_input_operation_A = 3,
        rocsparse_spgeam_input_operation_B = 4,
        /// The scalar itself is passed as the data, with the size of a pointer. Each computation reads it.
        rocsparse_spgeam_input_scalar_alpha = 5,
        rocsparse_spgeam_input_scalar_beta = 6,
    }
}

c_enum! {
    /// A result of `rocsparse_spgeam`.
    rocsparse_spgeam_output, enum rocsparse_spgeam_output_ {
        /// An `int64_t` on the host: the entries of C.
        rocsparse_spgeam_output_nnz = 0,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_sptrsv`.
    rocsparse_sptrsv_alg, enum rocsparse_sptrsv_alg_ {
        rocsparse_sptrsv_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_sptrsv`.
    rocsparse_sptrsv_stage, enum rocsparse_sptrsv_stage_ {
        rocsparse_sptrsv_stage_analysis = 0,
        rocsparse_sptrsv_stage_compute = 1,
    }
}

c_enum! {
    /// A setting of `rocsparse_sptrsv`.
    rocsparse_sptrsv_input, enum rocsparse_sptrsv_input_ => rocsparse_sptrsm_input {
        rocsparse_sptrsv_input_alg = 0 => rocsparse_sptrsm_input_alg,
        rocsparse_sptrsv_input_operation = 1 => rocsparse_sptrsm_input_operation_A,
        rocsparse_sptrsv_input_scalar_datatype = 2 => rocsparse_sptrsm_input_scalar_datatype,
        rocsparse_sptrsv_input_compute_datatype = 3 => rocsparse_sptrsm_input_compute_datatype,
        /// The scalar itself is passed as the data, with the size of a pointer. Each computation reads it.
        rocsparse_sptrsv_input_scalar_alpha = 4 => rocsparse_sptrsm_input_scalar_alpha,
        rocsparse_sptrsv_input_analysis_policy = 5 => rocsparse_sptrsm_input_analysis_policy,
        /// This and the next are newer than 7.2.
        rocsparse_sptrsv_input_solve_mode = 6 => rocsparse_sptrsm_input_solve_mode,
        rocsparse_sptrsv_input_diagonal_modifier = 7 => rocsparse_sptrsm_input_diagonal_modifier,
    }
}

c_enum! {
    /// A result of `rocsparse_sptrsv`.
    rocsparse_sptrsv_output, enum rocsparse_sptrsv_output_ => Question {
        /// An `int64_t`: the first row, in the index base, whose pivot is missing or zero; or -1.
        rocsparse_sptrsv_output_zero_pivot_position = 0 => Question::ZeroPivot,
        /// A `rocsparse_singularity` for each member of the batch. Newer than 7.2.
        rocsparse_sptrsv_output_singularity = 1 => Question::Kinds,
        /// An `int64_t` for each: the row of that pivot, in the index base; or -1. Newer than 7.2.
        rocsparse_sptrsv_output_singularity_position = 2 => Question::Rows,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_sptrsm`.
    rocsparse_sptrsm_alg, enum rocsparse_sptrsm_alg_ {
        rocsparse_sptrsm_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_sptrsm`.
    rocsparse_sptrsm_stage, enum rocsparse_sptrsm_stage_ {
        rocsparse_sptrsm_stage_analysis = 0,
        rocsparse_sptrsm_stage_compute = 1,
    }
}

c_enum! {
    /// A setting of `rocsparse_sptrsm`.
    rocsparse_sptrsm_input, enum rocsparse_sptrsm_input_ {
        rocsparse_sptrsm_input_alg = 0,
        rocsparse_sptrsm_input_operation_A = 1,
        rocsparse_sptrsm_input_operation_X = 2,
        rocsparse_sptrsm_input_compute_datatype = 3,
        rocsparse_sptrsm_input_scalar_datatype = 4,
        /// The scalar itself is passed as the data, with the size of a pointer. Each computation reads it.
        rocsparse_sptrsm_input_scalar_alpha = 5,
        rocsparse_sptrsm_input_analysis_policy = 6,
        /// This and the next are newer than 7.2.
        rocsparse_sptrsm_input_solve_mode = 7,
        rocsparse_sptrsm_input_diagonal_modifier = 8,
    }
}

c_enum! {
    /// A result of `rocsparse_sptrsm`.
    rocsparse_sptrsm_output, enum rocsparse_sptrsm_output_ => Question {
        /// An `int64_t`: the first row, in the index base, whose pivot is missing or zero; or -1.
        rocsparse_sptrsm_output_zero_pivot_position = 0 => Question::ZeroPivot,
        /// A `rocsparse_singularity` for each member of the batch. Newer than 7.2.
        rocsparse_sptrsm_output_singularity = 1 => Question::Kinds,
        /// An `int64_t` for each: the row of that pivot, in the index base; or -1. Newer than 7.2.
        rocsparse_sptrsm_output_singularity_position = 2 => Question::Rows,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spilu0`.
    rocsparse_spilu0_alg, enum rocsparse_spilu0_alg_ {
        rocsparse_spilu0_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_spilu0`.
    rocsparse_spilu0_stage, enum rocsparse_spilu0_stage_ {
        rocsparse_spilu0_stage_analysis = 0,
        rocsparse_spilu0_stage_compute = 1,
    }
}

c_enum! {
    /// A setting of `rocsparse_spilu0`.
    rocsparse_spilu0_input, enum rocsparse_spilu0_input_ {
        rocsparse_spilu0_input_alg = 0,
        rocsparse_spilu0_input_analysis_policy = 1,
        rocsparse_spilu0_input_compute_datatype = 2,
        /// An `int32_t`. If it is not 0, a pivot of at most `boost_tolerance` becomes `boost_value`.
        rocsparse_spilu0_input_boost_enable = 3,
        /// The address of a `double`, or with the size 4 of a `float`, where the pointer mode says
        /// now. Each factorisation reads it.
        rocsparse_spilu0_input_boost_tolerance = 4,
        /// Likewise, of a number of the matrix's type.
        rocsparse_spilu0_input_boost_value = 5,
        /// The address of a `double`, where the pointer mode says. It is read at once.
        rocsparse_spilu0_input_singularity_tolerance = 6,
    }
}

c_enum! {
    /// A result of `rocsparse_spilu0`.
    rocsparse_spilu0_output, enum rocsparse_spilu0_output_ => Question {
        /// A `rocsparse_singularity` for each member of the batch.
        rocsparse_spilu0_output_singularity = 0 => Question::Kinds,
        /// An `int64_t` for each: the row of that pivot, in the index base; or -1.
        rocsparse_spilu0_output_singularity_position = 1 => Question::Rows,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spic0`.
    rocsparse_spic0_alg, enum rocsparse_spic0_alg_ {
        rocsparse_spic0_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_spic0`.
    rocsparse_spic0_stage, enum rocsparse_spic0_stage_ {
        rocsparse_spic0_stage_analysis = 0,
        rocsparse_spic0_stage_compute = 1,
    }
}

c_enum! {
    /// A setting of `rocsparse_spic0`.
    rocsparse_spic0_input, enum rocsparse_spic0_input_ => rocsparse_spilu0_input {
        rocsparse_spic0_input_alg = 0 => rocsparse_spilu0_input_alg,
        rocsparse_spic0_input_analysis_policy = 1 => rocsparse_spilu0_input_analysis_policy,
        rocsparse_spic0_input_compute_datatype = 2 => rocsparse_spilu0_input_compute_datatype,
        /// An `int32_t`. It must be 0: only `rocsparse_spilu0` replaces pivots.
        rocsparse_spic0_input_boost_enable = 3 => rocsparse_spilu0_input_boost_enable,
        /// The address of a `double`, or with the size 4 of a `float`, where the pointer mode says
        /// now. Each factorisation reads it.
        rocsparse_spic0_input_boost_tolerance = 4 => rocsparse_spilu0_input_boost_tolerance,
        /// Likewise, of a number of the matrix's type.
        rocsparse_spic0_input_boost_value = 5 => rocsparse_spilu0_input_boost_value,
        /// The address of a `double`, where the pointer mode says. It is read at once.
        rocsparse_spic0_input_singularity_tolerance = 6 => rocsparse_spilu0_input_singularity_tolerance,
    }
}

c_enum! {
    /// A result of `rocsparse_spic0`.
    rocsparse_spic0_output, enum rocsparse_spic0_output_ => Question {
        /// A `rocsparse_singularity` for each member of the batch.
        rocsparse_spic0_output_singularity = 0 => Question::Kinds,
        /// An `int64_t` for each: the row of that pivot, in the index base; or -1.
        rocsparse_spic0_output_singularity_position = 1 => Question::Rows,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spildlt0`.
    rocsparse_spildlt0_alg, enum rocsparse_spildlt0_alg_ {
        rocsparse_spildlt0_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_spildlt0`.
    rocsparse_spildlt0_stage, enum rocsparse_spildlt0_stage_ {
        rocsparse_spildlt0_stage_analysis = 0,
        rocsparse_spildlt0_stage_compute = 1,
    }
}

c_enum! {
    /// A setting of `rocsparse_spildlt0`. All but the last are as those of `rocsparse_spic0`.
    rocsparse_spildlt0_input, enum rocsparse_spildlt0_input_ => Option<rocsparse_spilu0_input> {
        rocsparse_spildlt0_input_alg = 0 => Some(rocsparse_spilu0_input_alg),
        rocsparse_spildlt0_input_analysis_policy = 1 => Some(rocsparse_spilu0_input_analysis_policy),
        rocsparse_spildlt0_input_compute_datatype = 2 => Some(rocsparse_spilu0_input_compute_datatype),
        rocsparse_spildlt0_input_boost_enable = 3 => Some(rocsparse_spilu0_input_boost_enable),
        rocsparse_spildlt0_input_boost_tolerance = 4 => Some(rocsparse_spilu0_input_boost_tolerance),
        rocsparse_spildlt0_input_boost_value = 5 => Some(rocsparse_spilu0_input_boost_value),
        rocsparse_spildlt0_input_singularity_tolerance = 6 => Some(rocsparse_spilu0_input_singularity_tolerance),
        /// A pointer, or null: device memory for a copy of D, as m real numbers for each member. The data
        /// is that pointer's address.
        rocsparse_spildlt0_input_diag = 7 => None,
    }
}

c_enum! {
    /// A result of `rocsparse_spildlt0`.
    rocsparse_spildlt0_output, enum rocsparse_spildlt0_output_ => Question {
        /// A `rocsparse_singularity` for each member of the batch.
        rocsparse_spildlt0_output_singularity = 0 => Question::Kinds,
        /// An `int64_t` for each: the row of that pivot, in the index base; or -1.
        rocsparse_spildlt0_output_singularity_position = 1 => Question::Rows,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spsort`. Both run the same code.
    rocsparse_spsort_alg, enum rocsparse_spsort_alg_ {
        rocsparse_spsort_alg_default = 0,
        rocsparse_spsort_alg_radix_sort = 1,
    }
}

c_enum! {
    /// The step asked of `rocsparse_spsort`.
    rocsparse_spsort_stage, enum rocsparse_spsort_stage_ {
        rocsparse_spsort_stage_analysis = 0,
        rocsparse_spsort_stage_compute = 1,
    }
}

c_enum! {
    /// A setting of `rocsparse_spsort`.
    rocsparse_spsort_input, enum rocsparse_spsort_input_ {
        rocsparse_spsort_input_alg = 0,
        /// A `rocsparse_direction`: whether COO goes by rows, as at first, or by columns.
        rocsparse_spsort_input_direction = 1,
    }
}
