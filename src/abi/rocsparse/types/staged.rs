//! The types of the generic conversions and checks.

use abi::{c_enum, opaque};

use crate::extract::Extraction;

opaque! {
    /// A conversion between two sparse matrices.
    rocsparse_sparse_to_sparse_descr, struct _rocsparse_sparse_to_sparse_descr
        => rocsparse_sparse_to_sparse_alg
}

opaque! {
    /// The extraction of a triangle, and what its analysis found.
    rocsparse_extract_descr, struct _rocsparse_extract_descr => Extraction
}

c_enum! {
    /// The algorithm asked of `rocsparse_sparse_to_sparse`.
    rocsparse_sparse_to_sparse_alg, enum rocsparse_sparse_to_sparse_alg_ {
        rocsparse_sparse_to_sparse_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_sparse_to_sparse`.
    rocsparse_sparse_to_sparse_stage, enum rocsparse_sparse_to_sparse_stage_ {
        rocsparse_sparse_to_sparse_stage_analysis = 0,
        rocsparse_sparse_to_sparse_stage_compute = 1,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_extract`.
    rocsparse_extract_alg, enum rocsparse_extract_alg_ {
        rocsparse_extract_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_extract`.
    rocsparse_extract_stage, enum rocsparse_extract_stage_ {
        rocsparse_extract_stage_analysis = 0,
        rocsparse_extract_stage_compute = 1,
    }
}

c_enum! {
    /// The step asked of `rocsparse_check_spmat`.
    rocsparse_check_spmat_stage, enum rocsparse_check_spmat_stage_ {
        rocsparse_check_spmat_stage_buffer_size = 0,
        rocsparse_check_spmat_stage_compute = 1,
    }
}
