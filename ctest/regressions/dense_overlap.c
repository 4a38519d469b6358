/* Products with a dense matrix whose output shares memory with an input. */
#include <string.h>

#include "cusparse_products.h"
#include "matrix.h"

#define NONE rocsparse_operation_none
#define NARROW rocsparse_indextype_i32
#define REAL rocsparse_datatype_f64_r

enum { M = 40, WIDTH = 8, SIZE = 2 * M * WIDTH };
static const double ALPHA = 2, BETA = -3;

static rocsparse_dnmat_descr by_rows(int m, int n, int ld, double* values) {
    rocsparse_dnmat_descr descr;
    OK(rocsparse_create_dnmat_descr(&descr, m, n, ld, values, REAL, rocsparse_order_row));
    defer(destroy_dnmat, descr);
    return descr;
}

static rocsparse_status spmm(rocsparse_spmat_descr a, rocsparse_dnmat_descr b,
                             rocsparse_dnmat_descr c) {
    return rocsparse_spmm(handle, NONE, NONE, &ALPHA, a, b, &BETA, c, REAL, 0,
                          rocsparse_spmm_stage_compute, NULL, NULL);
}

/* The array after C = ALPHA A B + BETA C, where B starts it and C starts `shift` elements on. */
static number* after_product(matrix a, const number* before, int shift, int down, int across) {
    number* after = memcpy(NEW(number, SIZE), before, SIZE * sizeof(number));
    for (int j = 0; j < WIDTH; j++) {
        number* c = after + shift + j * across;
        for (int i = 0; i < M; i++) c[i * down] *= BETA;
        for (int k = 0; k < a.nnz; k++)
            c[a.rows[k] * down] += ALPHA * a.values[k] * before[a.columns[k] * down + j * across];
    }
    return after;
}

TEST(spmm_reads_b_as_it_was_where_c_overlaps_it) {
    static const int SHIFTS[] = {0, 4, 3 * WIDTH};
    const rocsparse_format formats[] = {rocsparse_format_csr, rocsparse_format_csc,
                                        rocsparse_format_coo};
    matrix a = random_matrix(F64, M, M, 9);
    for (size_t f = 0; f < COUNT(formats); f++) for (size_t s = 0; s < COUNT(SHIFTS); s++) {
        context("format %d, shift %d", formats[f], SHIFTS[s]);
        number* before = random_numbers(F64, SIZE);
        double* both = upload(F64, before, SIZE);
        OK(spmm(new_spmat(F64, a, formats[f], NARROW, NARROW, 0), by_rows(M, WIDTH, WIDTH, both),
                by_rows(M, WIDTH, WIDTH, both + SHIFTS[s])));
        CHECK_EQUAL(F64, both, after_product(a, before, SHIFTS[s], WIDTH, 1), SIZE);
    }
}

TEST(spmm_reads_the_values_of_a_as_they_were_where_c_overlaps_them) {
    matrix a = random_matrix(F64, M, M, 7);
    number* before = random_numbers(F64, SIZE);
    double* both = upload(F64, before, SIZE);
    rocsparse_spmat_descr descr = new_spmat(F64, a, rocsparse_format_csr, NARROW, NARROW, 0);
    a.values = before + SIZE / 2;
    OK(rocsparse_spmat_set_values(descr, both + SIZE / 2));
    OK(spmm(descr, by_rows(M, WIDTH, WIDTH, both), by_rows(M, WIDTH, WIDTH, both + SIZE / 2)));
    CHECK_EQUAL(F64, both, after_product(a, before, SIZE / 2, WIDTH, 1), SIZE);
}

/* The first row of the result lands on the last indices. */
TEST(a_product_reads_the_indices_of_a_as_they_were_where_c_overlaps_them) {
    const double zero = 0;
    enum { M = 300 };
    matrix a = random_matrix(F64, M, M, 7);
    device_matrix d = upload_matrix(F64, a, 0);
    for (int k = 0; k < 4; k++) {
        const int n = k % 2 ? WIDTH : 1, len = k / 2 ? a.nnz : M + 1, shared = (len - 4) / 2;
        context("%d columns, over the %s", n, k / 2 ? "columns" : "offsets");
        number *b = random_numbers(F64, M * n), *expected = NEW(number, M * n);
        for (int e = 0; e < a.nnz; e++) for (int j = 0; j < n; j++)
            expected[j * M + a.rows[e]] += ALPHA * a.values[e] * b[j * M + a.columns[e]];
        int* padded = memcpy(NEW(int, len + 2 * M * n), k / 2 ? a.columns : a.offsets, len * sizeof(int));
        int* both = upload_ints(padded, len + 2 * M * n, 0);
        double* c = (double*)both + shared;
        const int *offsets = k / 2 ? d.offsets : both, *columns = k / 2 ? both : d.columns;
        OK(n == 1 ? rocsparse_dcsrmv(handle, NONE, M, M, a.nnz, &ALPHA, new_descr(0), d.values, offsets, columns,
                                     NULL, upload(F64, b, M), &zero, c)
                  : rocsparse_dcsrmm(handle, NONE, NONE, M, n, M, a.nnz, &ALPHA, new_descr(0), d.values, offsets,
                                     columns, upload(F64, b, M * n), M, &zero, c, M));
        CHECK_EQUAL(F64, c, expected, M * n);
    }
}

CU_TEST_BEYOND(spmm_refuses_a_batch_whose_results_overlap) {
    cusparseSpMatDescr_t a = cu_random_sparse(F64, CUSPARSE_FORMAT_CSR, M, M, 0, 1).descr;
    cu_dense b = cu_random_dense(F64, 0, M, WIDTH, CUSPARSE_ORDER_ROW, 2);
    cu_dense c = cu_random_dense(F64, 0, M, WIDTH, CUSPARSE_ORDER_ROW, 2);
    CU(API(DnMatSetStridedBatch)(c.descr, 2, 0));
    CU_EXPECT(INVALID_VALUE,
              API(SpMM)(cu, 0, 0, &ALPHA, a, b.descr, &BETA, c.descr, CUDA_R_64F, 0, NULL));
    CHECK_EQUAL(F64, c.device, c.host, c.size);
}

CU_TEST_BEYOND(a_triangular_csrmm_may_overwrite_b) {
    number* dense = to_dense(random_matrix(F64, M, M, 9));
    for (int k = 0; k < M * M; k++) dense[k] *= k % M <= k / M;
    matrix a = from_dense(M, M, dense);
    device_matrix d = upload_matrix(F64, a, 0);
    number* before = random_numbers(F64, SIZE);
    double* both = upload(F64, before, SIZE);
    cusparseMatDescr_t descr = cu_descr(0);
    CU(API(SetMatType)(descr, CUSPARSE_MATRIX_TYPE_TRIANGULAR));
    CU(API(Dcsrmm)(cu, 0, M, WIDTH, M, a.nnz, &ALPHA, descr, d.values, d.offsets, d.columns, both,
                   M, &BETA, both, M));
    CHECK_EQUAL(F64, both, after_product(a, before, 0, 1, M), SIZE);
}

TEST(sddmm_reads_its_factors_as_they_were_where_c_overlaps_them) {
    matrix c = random_matrix(F64, M, M, 7);
    number *before = random_numbers(F64, SIZE), *expected = NEW(number, c.nnz);
    double* both = upload(F64, before, SIZE);
    for (int k = 0; k < c.nnz; k++) {
        expected[k] = BETA * before[k];
        for (int t = 0; t < WIDTH; t++)
            expected[k] += ALPHA * before[c.rows[k] * WIDTH + t] * before[c.columns[k] * WIDTH + t];
    }
    rocsparse_spmat_descr descr = new_spmat(F64, c, rocsparse_format_csr, NARROW, NARROW, 0);
    rocsparse_dnmat_descr x = by_rows(M, WIDTH, WIDTH, both);
    OK(rocsparse_spmat_set_values(descr, both));
    OK(rocsparse_sddmm(handle, NONE, rocsparse_operation_transpose, &ALPHA, x, x, &BETA, descr,
                       REAL, 0, NULL));
    CHECK_EQUAL(F64, both, expected, c.nnz);
}

TEST(sddmm_refuses_values_that_overlap_their_indices) {
    const int pattern[] = {0, 1, 2, 0, 0, 1, 0, 0};
    rocsparse_dnmat_descr ones = by_rows(2, 2, 2, upload(F64, (number[]){1, 1, 1, 1}, 4));
    for (int first = 0; first <= 4; first += 4) {
        int* both = upload_ints(pattern, 8, 0);
        rocsparse_spmat_descr c;
        OK(rocsparse_create_csr_descr(&c, 2, 2, 2, both, both + 4, both + first, NARROW, NARROW, 0, REAL));
        rocsparse_status status = rocsparse_sddmm(handle, NONE, NONE, &ALPHA, ones, ones, &BETA, c, REAL, 0, workspace(4));
        OK(rocsparse_destroy_spmat_descr(c));
        CHECK(status == rocsparse_status_invalid_value);
        CHECK(memcmp(download_bytes(both, sizeof pattern), pattern, sizeof pattern) == 0);
    }
}
