//! rocSPARSE's types, and what each means to the engine. This becomes `rocsparse-types.h`.

#[cfg(since = "6.4")]
mod staged;
#[cfg(since = "6.4")]
pub use staged::*;
#[cfg(since = "7.2")]
mod configured;
#[cfg(since = "7.2")]
pub use configured::*;

use abi::{Stage, c_enum, opaque};
use engine::check::Fault;
use engine::*;
pub use engine::{C32 as rocsparse_float_complex, C64 as rocsparse_double_complex};

use crate::auxiliary::hyb_mat::HybMat;
use crate::operands::{DenseVector, MatDescr};

/// The type of sizes and indices outside the generic API.
pub type rocsparse_int = i32;

pub struct ihipStream_t;
/// A stream of the handle's back end: on CUDA, a `cudaStream_t`.
pub type hipStream_t = *mut ihipStream_t;

opaque! {
    /// The library's context: a back end, a stream and a pointer mode.
    rocsparse_handle, struct _rocsparse_handle => Context, null is InvalidHandle
}

opaque! {
    /// A matrix's index base, type, fill mode, diagonal type and storage mode.
    rocsparse_mat_descr, struct _rocsparse_mat_descr => MatDescr
}

opaque! {
    /// A sparse matrix that is part ELL and part COO. It owns its arrays.
    rocsparse_hyb_mat, struct _rocsparse_hyb_mat => HybMat
}

opaque! {
    /// What analysis routines have learnt about a matrix.
    rocsparse_mat_info, struct _rocsparse_mat_info => Analyses
}

opaque! {
    /// What a colouring has learnt about a matrix.
    rocsparse_color_info, struct _rocsparse_color_info => Analyses
}

opaque! {
    /// A sparse vector of the generic API. It refers to the caller's arrays.
    rocsparse_spvec_descr, struct _rocsparse_spvec_descr => SizedSparseVector
}

/// (since 6.4) A sparse vector that is only read.
pub type rocsparse_const_spvec_descr = *const _rocsparse_spvec_descr;

opaque! {
    /// A sparse matrix of the generic API. It refers to the caller's arrays.
    rocsparse_spmat_descr, struct _rocsparse_spmat_descr => SparseMatrix
}

/// (since 6.4) A sparse matrix that is only read.
pub type rocsparse_const_spmat_descr = *const _rocsparse_spmat_descr;

opaque! {
    /// A dense vector of the generic API. It refers to the caller's array.
    rocsparse_dnvec_descr, struct _rocsparse_dnvec_descr => DenseVector
}

/// (since 6.4) A dense vector that is only read.
pub type rocsparse_const_dnvec_descr = *const _rocsparse_dnvec_descr;

opaque! {
    /// A dense matrix of the generic API. It refers to the caller's array.
    rocsparse_dnmat_descr, struct _rocsparse_dnmat_descr => DenseMatrix
}

/// (since 6.4) A dense matrix that is only read.
pub type rocsparse_const_dnmat_descr = *const _rocsparse_dnmat_descr;

c_enum! {
    /// How a call ended. `rocsparse_ext_last_error` gives the reason for a failure.
    rocsparse_status, enum rocsparse_status_ {
        rocsparse_status_success = 0,
        /// The handle is null.
        rocsparse_status_invalid_handle = 1,
        /// The routine does not take this combination of types, formats or options.
        rocsparse_status_not_implemented = 2,
        /// A pointer that is needed is null.
        rocsparse_status_invalid_pointer = 3,
        /// A size is negative, too large, or at odds with another.
        rocsparse_status_invalid_size = 4,
        /// Host or device memory ran out.
        rocsparse_status_memory_error = 5,
        /// The GPU runtime, or the library itself, failed.
        rocsparse_status_internal_error = 6,
        /// An enum or an index is out of range.
        rocsparse_status_invalid_value = 7,
        /// No kernel can be built for this GPU.
        rocsparse_status_arch_mismatch = 8,
        /// A solve or a factorisation met a zero on the diagonal.
        rocsparse_status_zero_pivot = 9,
        /// The back end's runtime, compiler or device is missing.
        rocsparse_status_not_initialized = 10,
        /// Descriptors that must agree in index type do not.
        rocsparse_status_type_mismatch = 11,
        /// The routine needs sorted rows.
        rocsparse_status_requires_sorted_storage = 12,
        /// Never returned.
        rocsparse_status_thrown_exception = 13,
        /// (since 6.4) Never returned.
        rocsparse_status_continue = 14,
    }
}

c_enum! {
    /// op(A): A, its transpose, or its conjugate transpose.
    rocsparse_operation, enum rocsparse_operation_ => Op {
        rocsparse_operation_none = 111 => Op::NONE,
        rocsparse_operation_transpose = 112 => Op::TRANSPOSE,
        rocsparse_operation_conjugate_transpose = 113 => Op::ADJOINT,
    }
}

c_enum! {
    /// The index of the first row and column.
    rocsparse_index_base, enum rocsparse_index_base_ => Base {
        rocsparse_index_base_zero = 0 => Base::Zero,
        rocsparse_index_base_one = 1 => Base::One,
    }
}

c_enum! {
    /// What a matrix's stored entries stand for.
    rocsparse_matrix_type, enum rocsparse_matrix_type_ => MatrixKind {
        rocsparse_matrix_type_general = 0 => MatrixKind::General,
        rocsparse_matrix_type_symmetric = 1 => MatrixKind::Symmetric,
        rocsparse_matrix_type_hermitian = 2 => MatrixKind::Hermitian,
        rocsparse_matrix_type_triangular = 3 => MatrixKind::Triangular,
    }
}

c_enum! {
    /// Whether a triangular solve takes the diagonal as stored, or as all ones.
    rocsparse_diag_type, enum rocsparse_diag_type_ => Diagonal {
        rocsparse_diag_type_non_unit = 0 => Diagonal::Stored,
        rocsparse_diag_type_unit = 1 => Diagonal::Unit,
    }
}

c_enum! {
    /// Which triangle of a matrix is meant.
    rocsparse_fill_mode, enum rocsparse_fill_mode_ => Triangle {
        rocsparse_fill_mode_lower = 0 => Triangle::Lower,
        rocsparse_fill_mode_upper = 1 => Triangle::Upper,
    }
}

c_enum! {
    /// Whether the indices within each row ascend.
    rocsparse_storage_mode, enum rocsparse_storage_mode_ => Sorting {
        rocsparse_storage_mode_sorted = 0 => Sorting::Sorted,
        rocsparse_storage_mode_unsorted = 1 => Sorting::Unsorted,
    }
}

c_enum! {
    /// Whether a conversion moves the pattern alone, or the values too.
    rocsparse_action, enum rocsparse_action_ {
        rocsparse_action_symbolic = 0,
        rocsparse_action_numeric = 1,
    }
}

c_enum! {
    /// Whether the entries of a block, or counts of entries, go by rows or by columns.
    rocsparse_direction, enum rocsparse_direction_ => Order {
        rocsparse_direction_row = 0 => Order::RowMajor,
        rocsparse_direction_column = 1 => Order::ColumnMajor,
    }
}

c_enum! {
    /// The layout of a dense matrix.
    rocsparse_order, enum rocsparse_order_ => Order {
        rocsparse_order_row = 0 => Order::RowMajor,
        rocsparse_order_column = 1 => Order::ColumnMajor,
    }
}

c_enum! {
    /// How wide the ELL part of a HYB matrix is.
    rocsparse_hyb_partition, enum rocsparse_hyb_partition_ {
        /// The mean row length, rounded up.
        rocsparse_hyb_partition_auto = 0,
        /// As the caller says.
        rocsparse_hyb_partition_user = 1,
        /// The longest row.
        rocsparse_hyb_partition_max = 2,
    }
}

c_enum! {
    /// Whether an analysis may take over what another left in the same info object.
    rocsparse_analysis_policy, enum rocsparse_analysis_policy_ {
        rocsparse_analysis_policy_reuse = 0,
        rocsparse_analysis_policy_force = 1,
    }
}

c_enum! {
    /// Reserved: it has one value.
    rocsparse_solve_policy, enum rocsparse_solve_policy_ {
        rocsparse_solve_policy_auto = 0,
    }
}

c_enum! {
    /// Where scalar arguments and results are.
    rocsparse_pointer_mode, enum rocsparse_pointer_mode_ => PointerMode {
        rocsparse_pointer_mode_host = 0 => PointerMode::Host,
        rocsparse_pointer_mode_device = 1 => PointerMode::Device,
    }
}

c_enum! {
    /// The bits of the `ROCSPARSE_LAYER` variable.
    rocsparse_layer_mode {
        rocsparse_layer_mode_none = 0,
        rocsparse_layer_mode_log_trace = 1,
        rocsparse_layer_mode_log_bench = 2,
        rocsparse_layer_mode_log_debug = 4,
    }
}

c_enum! {
    /// What a `check_matrix` routine found.
    rocsparse_data_status, enum rocsparse_data_status_ => Option<Fault> {
        rocsparse_data_status_success = 0 => None,
        rocsparse_data_status_inf = 1 => Some(Fault::Infinity),
        rocsparse_data_status_nan = 2 => Some(Fault::Nan),
        rocsparse_data_status_invalid_offset_ptr = 3 => Some(Fault::Offsets),
        rocsparse_data_status_invalid_index = 4 => Some(Fault::Index),
        rocsparse_data_status_duplicate_entry = 5 => Some(Fault::Duplicate),
        rocsparse_data_status_invalid_sorting = 6 => Some(Fault::Disorder),
        rocsparse_data_status_invalid_fill = 7 => Some(Fault::Triangle),
    }
}

c_enum! {
    /// The type of a descriptor's indices. No routine computes with 16-bit ones.
    rocsparse_indextype, enum rocsparse_indextype_ => Type {
        rocsparse_indextype_u16 = 1 => Type::U16,
        rocsparse_indextype_i32 = 2 => Type::I32,
        rocsparse_indextype_i64 = 3 => Type::I64,
    }
}

c_enum! {
    /// The type of a descriptor's values: `_r` is real and `_c` complex.
    rocsparse_datatype, enum rocsparse_datatype_ => Type {
        /// IEEE's 16-bit float.
        #[cfg(since = "7.2")]
        rocsparse_datatype_f16_r = 150 => Type::F16,
        rocsparse_datatype_f32_r = 151 => Type::F32,
        rocsparse_datatype_f64_r = 152 => Type::F64,
        rocsparse_datatype_f32_c = 154 => Type::C32,
        rocsparse_datatype_f64_c = 155 => Type::C64,
        rocsparse_datatype_i8_r = 160 => Type::I8,
        rocsparse_datatype_u8_r = 161 => Type::U8,
        rocsparse_datatype_i32_r = 162 => Type::I32,
        rocsparse_datatype_u32_r = 163 => Type::U32,
        /// A `rocsparse_bfloat16`.
        #[cfg(since = "7.2")]
        rocsparse_datatype_bf16_r = 168 => Type::BF16,
    }
}

c_enum! {
    /// The format of a sparse matrix descriptor.
    rocsparse_format, enum rocsparse_format_ {
        rocsparse_format_coo = 0,
        rocsparse_format_coo_aos = 1,
        rocsparse_format_csr = 2,
        rocsparse_format_csc = 3,
        rocsparse_format_ell = 4,
        rocsparse_format_bell = 5,
        rocsparse_format_bsr = 6,
        #[cfg(since = "7.2")]
        rocsparse_format_sell = 7,
    }
}

c_enum! {
    /// A property of a sparse matrix descriptor. Each holds the enum of the same name.
    rocsparse_spmat_attribute, enum rocsparse_spmat_attribute_ {
        rocsparse_spmat_fill_mode = 0,
        rocsparse_spmat_diag_type = 1,
        rocsparse_spmat_matrix_type = 2,
        rocsparse_spmat_storage_mode = 3,
    }
}

c_enum! {
    /// The algorithm of the iterative ILU0.
    rocsparse_itilu0_alg, enum rocsparse_itilu0_alg_ {
        rocsparse_itilu0_alg_default = 0,
        rocsparse_itilu0_alg_async_inplace = 1,
        rocsparse_itilu0_alg_async_split = 2,
        rocsparse_itilu0_alg_sync_split = 3,
        rocsparse_itilu0_alg_sync_split_fusion = 4,
    }
}

c_enum! {
    /// The bits of the iterative ILU0's options.
    rocsparse_itilu0_option, enum rocsparse_itilu0_option_ {
        rocsparse_itilu0_option_verbose = 1,
        rocsparse_itilu0_option_stopping_criteria = 2,
        rocsparse_itilu0_option_compute_nrm_correction = 4,
        rocsparse_itilu0_option_compute_nrm_residual = 8,
        rocsparse_itilu0_option_convergence_history = 16,
        rocsparse_itilu0_option_coo_format = 32,
    }
}

c_enum! {
    /// The algorithm of the interleaved tridiagonal solver.
    rocsparse_gtsv_interleaved_alg, enum rocsparse_gtsv_interleaved_alg_ {
        rocsparse_gtsv_interleaved_alg_default = 0,
        rocsparse_gtsv_interleaved_alg_thomas = 1,
        rocsparse_gtsv_interleaved_alg_lu = 2,
        rocsparse_gtsv_interleaved_alg_qr = 3,
    }
}

c_enum! {
    /// The algorithm of the interleaved pentadiagonal solver.
    rocsparse_gpsv_interleaved_alg, enum rocsparse_gpsv_interleaved_alg_ {
        rocsparse_gpsv_interleaved_alg_default = 0,
        rocsparse_gpsv_interleaved_alg_qr = 1,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spmv`.
    rocsparse_spmv_alg, enum rocsparse_spmv_alg_ {
        rocsparse_spmv_alg_default = 0,
        rocsparse_spmv_alg_coo = 1,
        rocsparse_spmv_alg_csr_adaptive = 2,
        rocsparse_spmv_alg_csr_stream = 3,
        rocsparse_spmv_alg_ell = 4,
        rocsparse_spmv_alg_coo_atomic = 5,
        rocsparse_spmv_alg_bsr = 6,
        /// For CSR with rows of very different lengths.
        #[cfg(since = "6.4")]
        rocsparse_spmv_alg_csr_lrb = 7,
        #[cfg(since = "7.2")]
        rocsparse_spmv_alg_csr_nnzsplit = 8,
        #[cfg(since = "7.2")]
        rocsparse_spmv_alg_sell = 9,
    }
}

c_enum! {
    /// The step asked of a generic product with a vector.
    rocsparse_spmv_stage, enum rocsparse_spmv_stage_ {
        /// (until 6.4) The step that the other arguments suggest: a null buffer asks for its size.
        rocsparse_spmv_stage_auto = 0,
        rocsparse_spmv_stage_buffer_size = 1,
        rocsparse_spmv_stage_preprocess = 2,
        rocsparse_spmv_stage_compute = 3,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spsv`.
    rocsparse_spsv_alg, enum rocsparse_spsv_alg_ {
        rocsparse_spsv_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_spsv`.
    rocsparse_spsv_stage, enum rocsparse_spsv_stage_ => Option<Stage> {
        /// (until 6.4) The step that the other arguments suggest: a null buffer asks for its size.
        rocsparse_spsv_stage_auto = 0 => None,
        rocsparse_spsv_stage_buffer_size = 1 => Some(Stage::BufferSize),
        rocsparse_spsv_stage_preprocess = 2 => Some(Stage::Preprocess),
        rocsparse_spsv_stage_compute = 3 => Some(Stage::Compute),
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spitsv`.
    rocsparse_spitsv_alg, enum rocsparse_spitsv_alg_ {
        rocsparse_spitsv_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_spitsv`.
    rocsparse_spitsv_stage, enum rocsparse_spitsv_stage_ => Option<Stage> {
        /// (until 6.4) The step that the other arguments suggest: a null buffer asks for its size.
        rocsparse_spitsv_stage_auto = 0 => None,
        rocsparse_spitsv_stage_buffer_size = 1 => Some(Stage::BufferSize),
        rocsparse_spitsv_stage_preprocess = 2 => Some(Stage::Preprocess),
        rocsparse_spitsv_stage_compute = 3 => Some(Stage::Compute),
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spsm`.
    rocsparse_spsm_alg, enum rocsparse_spsm_alg_ {
        rocsparse_spsm_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_spsm`.
    rocsparse_spsm_stage, enum rocsparse_spsm_stage_ => Option<Stage> {
        /// (until 6.4) The step that the other arguments suggest: a null buffer asks for its size.
        rocsparse_spsm_stage_auto = 0 => None,
        rocsparse_spsm_stage_buffer_size = 1 => Some(Stage::BufferSize),
        rocsparse_spsm_stage_preprocess = 2 => Some(Stage::Preprocess),
        rocsparse_spsm_stage_compute = 3 => Some(Stage::Compute),
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spmm`.
    rocsparse_spmm_alg, enum rocsparse_spmm_alg_ {
        rocsparse_spmm_alg_default = 0,
        rocsparse_spmm_alg_csr = 1,
        rocsparse_spmm_alg_coo_segmented = 2,
        rocsparse_spmm_alg_coo_atomic = 3,
        rocsparse_spmm_alg_csr_row_split = 4,
        rocsparse_spmm_alg_csr_merge = 5,
        rocsparse_spmm_alg_coo_segmented_atomic = 6,
        rocsparse_spmm_alg_bell = 7,
        rocsparse_spmm_alg_bsr = 8,
        /// For CSR with rows of very different lengths.
        #[cfg(since = "6.4")]
        rocsparse_spmm_alg_csr_merge_path = 9,
    }
}

c_enum! {
    /// The step asked of `rocsparse_spmm`.
    rocsparse_spmm_stage, enum rocsparse_spmm_stage_ {
        /// (until 6.4) The step that the other arguments suggest: a null buffer asks for its size.
        rocsparse_spmm_stage_auto = 0,
        rocsparse_spmm_stage_buffer_size = 1,
        rocsparse_spmm_stage_preprocess = 2,
        rocsparse_spmm_stage_compute = 3,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_spgemm`.
    rocsparse_spgemm_alg, enum rocsparse_spgemm_alg_ {
        rocsparse_spgemm_alg_default = 0,
    }
}

c_enum! {
    /// The step asked of `rocsparse_spgemm`.
    rocsparse_spgemm_stage, enum rocsparse_spgemm_stage_ {
        /// (until 6.4) The step that the other arguments suggest: a null buffer asks for its size.
        rocsparse_spgemm_stage_auto = 0,
        rocsparse_spgemm_stage_buffer_size = 1,
        rocsparse_spgemm_stage_nnz = 2,
        rocsparse_spgemm_stage_compute = 3,
        rocsparse_spgemm_stage_symbolic = 4,
        rocsparse_spgemm_stage_numeric = 5,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_sddmm`.
    rocsparse_sddmm_alg, enum rocsparse_sddmm_alg_ {
        rocsparse_sddmm_alg_default = 0,
        /// For a matrix that is nearly full.
        #[cfg(since = "6.4")]
        rocsparse_sddmm_alg_dense = 1,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_sparse_to_dense`.
    rocsparse_sparse_to_dense_alg, enum rocsparse_sparse_to_dense_alg_ {
        rocsparse_sparse_to_dense_alg_default = 0,
    }
}

c_enum! {
    /// The algorithm asked of `rocsparse_dense_to_sparse`.
    rocsparse_dense_to_sparse_alg, enum rocsparse_dense_to_sparse_alg_ {
        rocsparse_dense_to_sparse_alg_default = 0,
    }
}
