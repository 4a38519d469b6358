/* Matrix-vector products that once reported success with a wrong result. */
#include "cusparse_harness.h"
#include "gpu.h"
#include "product.h"

#define ROW rocsparse_direction_row

static matrix band(precision p, int m, int width) {
    matrix a = {.m = m, .n = m + width, .nnz = m * width, .offsets = NEW(int, m + 1)};
    a.rows = NEW(int, a.nnz), a.columns = NEW(int, a.nnz), a.values = random_numbers(p, a.nnz);
    for (int k = 0; k < a.nnz; k++) a.rows[k] = k / width, a.columns[k] = k / width + k % width;
    for (int i = 0; i <= m; i++) a.offsets[i] = i * width;
    return a;
}

/* Moves one entry in every 97 to the last column, on the host and in place on the device. */
static void move_columns(matrix a, int* device) {
    for (int k = 500; k < a.nnz; k += 97) a.columns[k] = a.n - 1;
    int* order = NEW(int, a.nnz);
    for (int k = 0; k < a.nnz; k++) order[k] = k;
    OK(rocsparse_sgthr(handle, a.nnz, (float*)upload_ints(a.columns, a.nnz, 0), (float*)device,
                       upload_ints(order, a.nnz, 0), rocsparse_index_base_zero));
}

/* Large enough for the device's analysis to look at the columns, if it might. */
static int many_rows(void) { return !has_gpu() ? 256 : is_slow_device() ? 12000 : 600000; }

TEST(a_column_that_changes_after_the_analysis_is_used) {
    FOR_REAL_PRECISIONS(p) for (int generic = 0; generic <= 1; generic++) {
        matrix a = band(p, many_rows(), 9);
        device_matrix d = upload_matrix(p, a, 0);
        rocsparse_mat_descr descr = new_descr(0);
        rocsparse_mat_info info = new_info();
        rocsparse_spmat_descr mat;
        OK(rocsparse_create_csr_descr(&mat, a.m, a.n, a.nnz, d.offsets, d.columns, d.values,
                                      rocsparse_indextype_i32, rocsparse_indextype_i32, 0, datatype(p)));
        defer(destroy_spmat, mat);
        OK(generic ? spmv(random_product(p, NONE, a, 0), mat, rocsparse_spmv_stage_preprocess)
                   : CALL(p, csrmv_analysis, handle, NONE, a.m, a.n, a.nnz, descr, d.values, d.offsets,
                          d.columns, info));
        move_columns(a, d.columns);
        product v = random_product(p, NONE, a, 0);
        OK(generic ? spmv(v, mat, rocsparse_spmv_stage_compute)
                   : CALL(p, csrmv, handle, NONE, a.m, a.n, a.nnz, v.alpha, descr, d.values, d.offsets,
                          d.columns, info, v.x, v.beta, v.y));
        check_product(v);
    }
}

CU_TEST_BEYOND(preprocessing_again_takes_in_the_new_columns) {
    matrix a = band(F64, many_rows(), 9);
    cusparseSpMatDescr_t mat = cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 0);
    void *offsets, *columns, *values;
    int64_t size;
    cusparseIndexType_t index;
    cusparseIndexBase_t base;
    cudaDataType type;
    CU(API(CsrGet)(mat, &size, &size, &size, &offsets, &columns, &values, &index, &index, &base, &type));
    for (int round = 0; round < 2; round++) {
        if (round) move_columns(a, columns);
        for (int op = 0; op <= 1; op++) {
            product v = random_product(F64, NONE + (op ^ round), a, 0);
#define OPERANDS cu, op ^ round, v.alpha, mat, cu_vector(F64, v.n, v.x), v.beta, cu_vector(F64, v.m, v.y)
            CU(API(SpMV_preprocess)(OPERANDS, type, CUSPARSE_SPMV_ALG_DEFAULT, NULL));
            CU(API(SpMV)(OPERANDS, type, CUSPARSE_SPMV_ALG_DEFAULT, NULL));
            check_product(v);
        }
    }
}

TEST(gemvi_counts_indices_from_the_stated_base) {
    FOR_PRECISIONS(p) {
        void* y = device_memory(size_of(p));
        OK(CALL(p, gemvi, handle, NONE, 1, 2, scalar(p, 1), upload(p, (number[]){10, 20}, 2), 1, 1,
                upload(p, (number[]){1}, 1), upload_ints((int[]){0}, 1, 1), scalar(p, 0), y,
                rocsparse_index_base_one, workspace(4)));
        CHECK_EQUAL(p, y, (number[]){10}, 1);
    }
}

TEST(blocks_without_columns_still_scale_y) {
    int *offsets = upload_ints((int[]){0, 0, 0}, 3, 0), *mask = upload_ints((int[]){1}, 1, 0);
    for (int beta = 0; beta <= 2; beta += 2) FOR_POINTER_MODES {
        void *y = upload(F64, (number[]){5, 5, 5, 5}, 4), *z = upload(F64, (number[]){5, 5, 5, 5}, 4);
        OK(rocsparse_dbsrmv(handle, ROW, NONE, 2, 0, 0, scalar(F64, 1), new_descr(0), NULL, offsets,
                            NULL, 2, NULL, scalar(F64, beta), y));
        CHECK_EQUAL(F64, y, ((number[]){5 * beta, 5 * beta, 5 * beta, 5 * beta}), 4);
        OK(rocsparse_dbsrxmv(handle, ROW, NONE, 1, 2, 0, 0, scalar(F64, 1), new_descr(0), NULL, mask,
                             offsets, offsets, NULL, 2, NULL, scalar(F64, beta), z));
        CHECK_EQUAL(F64, z, ((number[]){5, 5, 5 * beta, 5 * beta}), 4);
    }
}

/* A product with a square matrix, whose y starts `shift` elements into x. */
static product overlapping(rocsparse_operation op, matrix a, int shift, number beta) {
    number* both = random_numbers(F64, a.m + shift);
    product v = {F64, op, a.m, a.m, scalar(F64, 2), scalar(F64, beta), upload(F64, both, a.m + shift),
                 NULL, host_product(op, a, 2, both, beta, both + shift)};
    v.y = (double*)v.x + shift;
    return v;
}

#define FOR_OVERLAPS(v, op, a)                                                                     \
    for (int k_ = 0; k_ < 4; k_++)                                                                 \
        for (product v = overlapping(op, a, k_ / 2 * 7, k_ % 2); v.y; check_product(v), v.y = NULL)

static void destroy_hyb(void* hyb) { rocsparse_destroy_hyb_mat(hyb); }

TEST(y_may_overlap_x_in_every_format) {
    matrix a = random_matrix(F64, 300, 300, 8);
    device_matrix d = upload_matrix(F64, a, 0);
    rocsparse_mat_descr descr = new_descr(0);
    rocsparse_hyb_mat hyb;
    OK(rocsparse_create_hyb_mat(&hyb));
    defer(destroy_hyb, hyb);
    OK(rocsparse_dcsr2hyb(handle, a.m, a.n, descr, d.values, d.offsets, d.columns, hyb, 0,
                          rocsparse_hyb_partition_auto));
    FOR_OPERATIONS(op) {
        for (rocsparse_format format = rocsparse_format_coo; format <= rocsparse_format_csc; format++)
            FOR_OVERLAPS(v, op, a)
                OK(spmv(v, new_spmat(F64, a, format, rocsparse_indextype_i32, rocsparse_indextype_i32, 0),
                        rocsparse_spmv_stage_compute));
        FOR_OVERLAPS(v, op, a) OK(rocsparse_dhybmv(handle, op, v.alpha, descr, hyb, v.x, v.beta, v.y));
    }
    FOR_OVERLAPS(v, NONE, a)
        OK(rocsparse_dbsrmv(handle, ROW, NONE, a.m, a.n, a.nnz, v.alpha, descr, d.values, d.offsets,
                            d.columns, 1, v.x, v.beta, v.y));
}

/* 0 I
 * I 0, in blocks of 2, swaps the halves of a vector. */
TEST(masked_blocks_may_be_applied_in_place) {
    int *offsets = upload_ints((int[]){0, 1, 2}, 3, 0), *swapped = upload_ints((int[]){1, 0}, 2, 0);
    void* y = upload(F64, (number[]){1, 2, 3, 4}, 4);
    OK(rocsparse_dbsrxmv(handle, ROW, NONE, 2, 2, 2, 2, scalar(F64, 1), new_descr(0),
                         upload(F64, (number[]){1, 0, 0, 1, 1, 0, 0, 1}, 8), swapped, offsets, offsets + 1,
                         swapped, 2, y, scalar(F64, 0), y));
    CHECK_EQUAL(F64, y, ((number[]){3, 4, 1, 2}), 4);
}

TEST(gemvi_may_write_over_the_values_of_x) {
    enum { M = 600 };
    number *a = random_numbers(F64, 2 * M), *start = random_numbers(F64, M), *expected = NEW(number, M);
    start[0] = 2, start[1] = 3;
    for (int i = 0; i < M; i++) expected[i] = 2 * a[i] + 3 * a[M + i] + start[i];
    void* y = upload(F64, start, M);
    OK(rocsparse_dgemvi(handle, NONE, M, 2, scalar(F64, 1), upload(F64, a, 2 * M), M, 2, y,
                        upload_ints((int[]){0, 1}, 2, 0), scalar(F64, 1), y, 0, workspace(4)));
    CHECK_EQUAL(F64, y, expected, M);
}
