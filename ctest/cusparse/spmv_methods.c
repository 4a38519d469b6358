/* Matrices that are large for the device, and so reach the methods that it keeps for those. */
#include "conversions.h"
#include "cusparse_harness.h"
#include "gpu.h"
#include "product.h"

#include <math.h>

#define TRANSPOSE rocsparse_operation_transpose

/* With about ten entries a row, these exceed the cache. */
static int many_rows(void) { return has_gpu() && !is_slow_device() ? 800000 : 24000; }

/* Rows of up to `usual` entries, with a stretch of empty ones, some of every length, and two hubs. */
static int* uneven_lengths(int m, int usual) {
    int* lengths = NEW(int, m);
    for (int i = 0; i < m - 3; i++)
        lengths[i] = i * 8 / m == 2 ? 0 : random_below(i % 67 ? usual + 1 : 16 * usual);
    lengths[1] = m / 4, lengths[m / 2] = m / 7;
    return lengths;
}

/* The same near the diagonal, but for every 400th entry and the hubs. */
static matrix local_matrix(precision p, int m) {
    matrix a = with_row_lengths(p, m, (is_slow_device() ? 20 : 3) * m, uneven_lengths(m, 24));
    for (int k = 0; k < a.nnz; k++)
        if (k % 400 && a.rows[k] != 1 && a.rows[k] != m / 2) a.columns[k] = a.rows[k] + random_below(900);
    for (int k = a.offsets[m / 2 + 9]; k < a.offsets[m / 2 + 60]; k++) a.columns[k] = random_below(a.n);
    return a;
}

static void check_spmv(cusparseSpMatDescr_t a, product v, bool prepared) {
    cusparseDnVecDescr_t x = cu_vector(v.p, v.n, v.x), y = cu_vector(v.p, v.m, v.y);
    size_t size;
#define OPERANDS cu, v.op - NONE, v.alpha, a, x, v.beta, y, cu_type(v.p), CUSPARSE_SPMV_ALG_DEFAULT
    CU(API(SpMV_bufferSize)(OPERANDS, &size));
    if (prepared) CU(API(SpMV_preprocess)(OPERANDS, workspace(size)));
    CU(API(SpMV)(OPERANDS, workspace(size)));
    check_product(v);
}

CU_TEST_BEYOND(columns_near_and_far_survive_their_recoding) {
    FOR_BASES(base) {
        precision p = base ? F32 : F64;
        matrix a = local_matrix(p, many_rows());
        check_spmv(cu_matrix(p, a, CUSPARSE_FORMAT_CSR, base), random_product(p, NONE, a, base), true);
    }
}

CU_TEST_BEYOND(a_recoded_band_needs_no_list_of_windows) {
    matrix a = local_matrix(F32, many_rows());
    for (int k = 0; k < a.nnz; k++) a.columns[k] = k / 400 + random_below(3000);
    check_spmv(cu_matrix(F32, a, CUSPARSE_FORMAT_CSR, 0), random_product(F32, NONE, a, 2), true);
}

/* Stretches of entries span just under and just over what 16 bits reach, and then ever more. */
CU_TEST_BEYOND(recoded_columns_may_span_any_range) {
    static const int SPANS[] = {65535, 65536, 200000, 700000, 3000000};
    static const precision PRECISIONS[] = {F32, F64, C64};
    for (size_t p = 0; p < COUNT(PRECISIONS); p++) {
        matrix a = local_matrix(PRECISIONS[p], many_rows());
        a.n = 3000100;
        for (int k = 0; k < a.nnz; k++) {
            int span = SPANS[k / 4096 % COUNT(SPANS)], choices = 60 << k / 4096 % 7;
            int place = k % 64 < 2 ? k % 2 * span : (int)((long long)span * random_below(choices) / choices);
            a.columns[k] = k / 4096 % 100 + place;
        }
        cusparseSpMatDescr_t mat = cu_matrix(PRECISIONS[p], a, CUSPARSE_FORMAT_CSR, p % 2);
        check_spmv(mat, random_product(PRECISIONS[p], NONE, a, 0), true);
    }
}

/* Rows of every power of two, so that they end at the borders of tiles and shares too. None is empty. */
static matrix dyadic_matrix(precision p, int n) {
    int m = 0, *lengths = NEW(int, many_rows());
    for (int nnz = 0; nnz < 12 * many_rows(); nnz += lengths[m++]) {
        lengths[m] = 1 << random_below(m % 50 ? 6 : 14);
        while (nnz % lengths[m]) lengths[m] /= 2;
        if (m + 1 == many_rows()) break;
    }
    return with_row_lengths(p, m, n, lengths);
}

CU_TEST_BEYOND(a_recoded_matrix_keeps_nan_in_its_rows_and_may_have_unaligned_values) {
    matrix a = dyadic_matrix(F64, 300000);
    number* shifted = NEW(number, a.nnz + 1);
    for (int k = 0; k < a.nnz; k++) shifted[k + 1] = a.values[k];
    cusparseSpMatDescr_t mat = cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 0);
    CU(API(SpMatSetValues)(mat, (double*)upload(F64, shifted, a.nnz + 1) + 1));
    check_spmv(mat, random_product(F64, NONE, a, 0), true);

    for (int k = a.nnz - 1; k >= 0; k -= 1 + random_below(20000)) a.values[k] = NAN;
    CU(API(SpMatSetValues)(mat, upload(F64, a.values, a.nnz)));
    product v = random_product(F64, NONE, a, 1);
    CU(API(SpMV)(cu, 0, v.alpha, mat, cu_vector(F64, v.n, v.x), v.beta, cu_vector(F64, v.m, v.y), CUDA_R_64F, 0, NULL));
    number* y = download(F64, v.y, v.m);
    for (int i = 0; i < v.m; i++) CHECK(isnan(creal(v.expected[i])) ? isnan(creal(y[i])) : y[i] == v.expected[i]);
}

CU_TEST_BEYOND(a_large_prepared_transpose_reads_the_values_in_place) {
    matrix a = local_matrix(C64, many_rows());
    for (int k = 0; k < a.nnz; k++) if (k % 400) a.columns[k] = a.rows[k] + random_below(40);
    cusparseSpMatDescr_t mat = cu_matrix(C64, a, CUSPARSE_FORMAT_CSR, 1);
    check_spmv(mat, random_product(C64, rocsparse_operation_conjugate_transpose, a, 2), true);
    a.values = random_numbers(C64, a.nnz);
    CU(API(SpMatSetValues)(mat, upload(C64, a.values, a.nnz)));
    check_spmv(mat, random_product(C64, TRANSPOSE, a, 0), false);
}

/* Transposed, its entries are in no order. */
CU_TEST_BEYOND(large_coo_may_have_hubs_and_any_order) {
    matrix a = local_matrix(F64, many_rows());
    cusparseSpMatDescr_t mat = cu_matrix(F64, a, CUSPARSE_FORMAT_COO, 1);
    check_spmv(mat, random_product(F64, NONE, a, 0), false);
    check_spmv(mat, random_product(F64, TRANSPOSE, a, 2), false);
}

/* The suite's values are few, until they are given a fraction each. */
CU_TEST_BEYOND(spmv_op_may_keep_a_table_of_few_values_but_not_of_many) {
    matrix a = local_matrix(F64, many_rows());
    for (int many = 0; many <= 1; many++) {
        for (int k = 0; k < a.nnz && many; k++) a.values[k] += k % 1024 / 8192.0;
        product v = random_product(F64, NONE, a, 2);
        cusparseDnVecDescr_t x = cu_vector(F64, v.n, v.x), y = cu_vector(F64, v.m, v.y);
        cusparseSpMVOpDescr_t descr;
        cusparseSpMVOpPlan_t plan;
        CU(API(SpMVOp_createDescr)(cu, &descr, 0, cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 0), x, y, y,
                                   CUDA_R_64F, CUSPARSE_SPMVOP_ALG2, NULL));
        CU(API(SpMVOp_createPlan)(cu, descr, &plan, NULL, 0));
        CU(API(SpMVOp_destroyDescr)(descr));
        CU(API(SpMVOp)(cu, plan, v.alpha, v.beta, x, y, y));
        check_product(v);
        CU(API(SpMVOp_destroyPlan)(plan));
    }
}

CU_TEST_BEYOND(a_skewed_matrix_is_shared_evenly_with_codes_or_without) {
    int m = many_rows();
    matrix a = with_row_lengths(F64, m, (is_slow_device() ? 20 : 3) * m, uneven_lengths(m, 16));
    cusparseSpMatDescr_t mat = cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 1);
    for (int beta = 0; beta <= 1; beta++) check_spmv(mat, random_product(F64, NONE, a, beta), !beta);

    rocsparse_spmat_descr amd =
        new_spmat(F64, a, rocsparse_format_csr, rocsparse_indextype_i64, rocsparse_indextype_i64, 0);
    product v = random_product(F64, NONE, a, 2);
    OK(spmv(v, amd, rocsparse_spmv_stage_preprocess));
    OK(spmv(v, amd, rocsparse_spmv_stage_compute));
    check_product(v);
}

CU_TEST_BEYOND(popular_columns_of_a_transposed_product_are_summed_once) {
    int m = many_rows();
    matrix a = with_row_lengths(C64, m, m, uneven_lengths(m, 12));
    for (int k = 0; k < a.nnz; k += 3) a.columns[k] %= 5;
    cusparseSpMatDescr_t mat = cu_matrix(C64, a, CUSPARSE_FORMAT_CSR, 1);
    check_spmv(mat, random_product(C64, rocsparse_operation_conjugate_transpose, a, 2), false);
}

CU_TEST_BEYOND(a_prepared_transpose_keeps_no_values_and_repeats_its_bits) {
    matrix a = with_row_lengths(F32, 3000, 2000, uneven_lengths(3000, 8));
    cusparseSpMatDescr_t mat = cu_matrix(F32, a, CUSPARSE_FORMAT_CSR, 1);
    check_spmv(mat, random_product(F32, TRANSPOSE, a, 2), true);
    a.values = random_numbers(F32, a.nnz);
    CU(API(SpMatSetValues)(mat, upload(F32, a.values, a.nnz)));
    check_spmv(mat, random_product(F32, TRANSPOSE, a, 0), false);

    for (int k = 0; k < a.nnz; k++) a.values[k] /= 1 + random_below(999);
    CU(API(SpMatSetValues)(mat, upload(F32, a.values, a.nnz)));
    product v = random_product(F32, TRANSPOSE, a, 0);
    cusparseDnVecDescr_t x = cu_vector(F32, v.n, v.x), y = cu_vector(F32, v.m, v.y);
    CU(API(SpMV)(cu, 1, v.alpha, mat, x, v.beta, y, CUDA_R_32F, 0, NULL));
    v.expected = download(F32, v.y, v.m);
    for (int run = 0; run < 3; run++) check_spmv(mat, v, false);
}

/* In no order, and without offsets. */
static matrix entries_of(blocked a) {
    int height = a.shape.height, width = a.shape.width, count = a.blocks.nnz * height * width;
    matrix e = {.m = a.blocks.m * height, .n = a.blocks.n * width};
    e.rows = NEW(int, count), e.columns = NEW(int, count), e.values = NEW(number, count);
    for (int k = 0; k < a.blocks.nnz; k++) for (int i = 0; i < height; i++) for (int j = 0; j < width; j++) {
        e.rows[e.nnz] = a.blocks.rows[k] * height + i, e.columns[e.nnz] = a.blocks.columns[k] * width + j;
        e.values[e.nnz++] = *block_element(a, k, i, j);
    }
    return e;
}

static void check_blocks(precision p, int m, block shape, int base) {
    blocked a = {with_row_lengths(p, m, m, uneven_lengths(m, 6)), shape};
    a.blocks.values = random_numbers(p, a.blocks.nnz * block_area(shape));
    device_matrix d = upload_blocked(p, a, base);
    product v = random_product(p, NONE, entries_of(a), base);
#define ARGUMENTS handle, shape.direction, NONE, m, m, a.blocks.nnz, v.alpha, new_descr(base), d.values, \
    d.offsets, d.columns, shape.height, shape.width, v.x, v.beta, v.y
    OK(p == F32 ? rocsparse_sgebsrmv(ARGUMENTS) : rocsparse_dgebsrmv(ARGUMENTS));
    check_product(v);
}

static const block SHAPES[] = {{3, 3, rocsparse_direction_row}, {2, 5, rocsparse_direction_column}};

TEST(block_rows_of_any_length_are_shared_evenly) {
    FOR_BASES(base) check_blocks(F64, many_rows() / 3, SHAPES[base], base);
}

TEST(block_rows_that_stay_in_the_cache_may_have_any_length) {
    FOR_BASES(base) check_blocks(F32, 5000, SHAPES[base], base);
}

/* Its padding holds NaN. */
static cusparseSpMatDescr_t sliced(matrix a, int height, int base) {
    int slices = (a.m + height - 1) / height, *starts = NEW(int, slices + 1);
    for (int i = 0; i < a.m; i++) {
        int end = starts[i / height] + height * (a.offsets[i + 1] - a.offsets[i]);
        if (end > starts[i / height + 1]) starts[i / height + 1] = end;
    }
    int slots = starts[slices], *columns = NEW(int, slots);
    number* values = all_nan(slots);
    for (int k = 0; k < slots; k++) columns[k] = -1 - base;
    for (int k = 0; k < a.nnz; k++) {
        int i = a.rows[k], at = starts[i / height] + (k - a.offsets[i]) * height + i % height;
        columns[at] = a.columns[k], values[at] = a.values[k];
    }
    cusparseSpMatDescr_t mat;
    CU(API(CreateSlicedEll)(&mat, a.m, a.n, a.nnz, slots, height, upload_ints(starts, slices + 1, base),
                            upload_ints(columns, slots, base), upload(F64, values, slots),
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, base, CUDA_R_64F));
    defer(cu_destroy_matrix, mat);
    return mat;
}

CU_TEST_BEYOND(wide_slices_are_shared_among_blocks) {
    static const int HEIGHTS[] = {1, 7, 32, 300};
    matrix a = with_row_lengths(F64, 2500, 2000, uneven_lengths(2500, 6));
    for (size_t k = 0; k < COUNT(HEIGHTS); k++) {
        context("height %d", HEIGHTS[k]);
        cusparseSpMatDescr_t mat = sliced(a, HEIGHTS[k], k % 2);
        for (int beta = 0; beta <= 1; beta++) check_spmv(mat, random_product(F64, NONE, a, beta), false);
    }
}
