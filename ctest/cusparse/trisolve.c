#include "cusparse_harness.h"
#include "dense.h"
#include "factorable.h"
#include "product.h"
#include "square_blocks.h"

/* The matrices are diagonally dominant, or give exact sums, and no solution is above 4. */
enum { BOUND = 64 };

static void destroy_spsv(void* descr) { API(SpSV_destroyDescr)(descr); }
static void destroy_spsm(void* descr) { API(SpSM_destroyDescr)(descr); }
static void destroy_dense(void* descr) { API(DestroyDnMat)(descr); }
static void destroy_bsrsv2(void* info) { API(DestroyBsrsv2Info)(info); }
static void destroy_bsrsm2(void* info) { API(DestroyBsrsm2Info)(info); }

#define DEFERRED(name, create, destroy)                                                            \
    CU(API(create)(&name));                                                                        \
    defer(destroy, name)

static cusparseSpMatDescr_t with_triangle(cusparseSpMatDescr_t a, int upper, int unit) {
    CU(API(SpMatSetAttribute)(a, CUSPARSE_SPMAT_FILL_MODE, &upper, sizeof upper));
    CU(API(SpMatSetAttribute)(a, CUSPARSE_SPMAT_DIAG_TYPE, &unit, sizeof unit));
    return a;
}

static cusparseDnMatDescr_t dense_descr(precision p, int m, int n, int ld, void* values,
                                        bool by_rows) {
    cusparseDnMatDescr_t descr;
    cusparseOrder_t order = by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL;
    CU(API(CreateDnMat)(&descr, m, n, ld, values, cu_type(p), order));
    defer(destroy_dense, descr);
    return descr;
}

/* op(T) X = alpha op(B), with B on the device, and the X that is expected in `x.host`. */
typedef struct {
    void* alpha;
    dense_batch b, x;
} problem;

static problem new_problem(precision p, matrix t, int op, int n, int op_b, layout b_layout,
                           int op_x, layout x_layout) {
    number alpha = rounded(p, -2 + I), *zeros = NEW(number, t.m);
    problem s = {scalar(p, alpha), random_dense(p, N + op_b, t.m, n, b_layout, 1),
                 random_dense(p, N + op_x, t.m, n, x_layout, 1)};
    for (int j = 0; j < n; j++) {
        number *x = random_numbers(p, t.m), *b = host_product(N + op, t, 1, x, 0, zeros);
        for (int i = 0; i < t.m; i++) {
            *dense_place(s.b, 0, i, j) = op_b == 2 ? conj(b[i]) : b[i];
            *dense_place(s.x, 0, i, j) = alpha * x[i];
        }
    }
    s.b.device = upload(p, s.b.host, s.b.size);
    return s;
}

static const layout COLUMNS = {rocsparse_order_column, 0, 0}, ROWS = {rocsparse_order_row, 0, 0};

static problem vector_problem(precision p, matrix t, int op) {
    return new_problem(p, t, op, 1, 0, COLUMNS, 0, COLUMNS);
}

static void check_solution(problem s) { CHECK_NEAR(s.x.p, s.x.device, s.x.host, s.x.size, BOUND); }

/* ---- SpSV ---- */

static cusparseSpSVDescr_t analyse_spsv(cusparseSpSVDescr_t descr, cusparseSpMatDescr_t a, int op,
                                        problem s) {
    precision p = s.x.p;
    cusparseDnVecDescr_t b = cu_vector(p, s.b.size, s.b.device);
    cusparseDnVecDescr_t x = cu_vector(p, s.x.size, s.x.device);
    size_t size;
    if (!descr) {
        DEFERRED(descr, SpSV_createDescr, destroy_spsv);
    }
    CU(API(SpSV_bufferSize)(cu, op, s.alpha, a, b, x, cu_type(p), 0, descr, &size));
    CU(API(SpSV_analysis)(cu, op, s.alpha, a, b, x, cu_type(p), 0, descr, device_memory(size)));
    return descr;
}

static void check_spsv(cusparseSpSVDescr_t descr, cusparseSpMatDescr_t a, int op, problem s) {
    precision p = s.x.p;
    CU(API(SpSV_solve)(cu, op, s.alpha, a, cu_vector(p, s.b.size, s.b.device),
                       cu_vector(p, s.x.size, s.x.device), cu_type(p), 0, descr));
    check_solution(s);
}

static void check_spsv_format(cusparseFormat_t format) {
    FOR_PRECISIONS(p) for (int op = 0; op < (is_complex(p) ? 3 : 2); op++) {
        for (int upper = 0; upper < 2; upper++) {
            context("precision %d, operation %d, upper %d", p, op, upper);
            int unit = random_below(2);
            cu_set_pointer_mode(random_below(2));
            matrix a = dominant_matrix(p, 37, 4, false);
            problem s = vector_problem(p, triangle_of(a, upper, unit), op);
            if (random_below(2)) s.x.device = s.b.device;
            cusparseSpMatDescr_t A = with_triangle(cu_matrix(p, a, format, op % 2), upper, unit);
            check_spsv(analyse_spsv(NULL, A, op, s), A, op, s);
        }
    }
}

CU_TEST(spsv_solves_with_csr) { check_spsv_format(CUSPARSE_FORMAT_CSR); }
CU_TEST(spsv_solves_with_coo) { check_spsv_format(CUSPARSE_FORMAT_COO); }
CU_TEST_BEYOND(spsv_solves_with_csc) { check_spsv_format(CUSPARSE_FORMAT_CSC); }

CU_TEST_BEYOND(spsv_solves_with_bsr) {
    for (int op = 0; op < 2; op++) {
        matrix a = definite_matrix(F64, 7, 3);
        square_blocks b = in_square_blocks(F64, a, 3, true, 0);
        cusparseSpMatDescr_t A;
        CU(API(CreateBsr)(&A, b.mb, b.nb, b.nnzb, 3, 3, b.d.offsets, b.d.columns, b.d.values,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, 0, CUDA_R_64F,
                          CUSPARSE_ORDER_COL));
        defer(cu_destroy_matrix, A);
        problem s = vector_problem(F64, triangle_of(a, false, false), op);
        cusparseSpSVDescr_t descr = analyse_spsv(NULL, A, op, s);
        CU_EXPECT(NOT_SUPPORTED, API(SpSV_updateMatrix)(cu, descr, s.b.device, 1));
        check_spsv(descr, A, op, s);
    }
}

CU_TEST(spsv_takes_rows_that_start_with_their_diagonal) {
    matrix a = dominant_matrix(F64, 30, 4, false);
    problem s = vector_problem(F64, triangle_of(a, false, false), 0);
    for (int k = 0; k < a.nnz; k++) {
        int first = a.offsets[a.rows[k]];
        if (a.columns[k] != a.rows[k]) continue;
        number diagonal = a.values[k];
        a.values[k] = a.values[first], a.columns[k] = a.columns[first];
        a.values[first] = diagonal, a.columns[first] = a.rows[k];
    }
    cusparseSpMatDescr_t A = cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 0);
    check_spsv(analyse_spsv(NULL, A, 0, s), A, 0, s);
}

CU_TEST(spsv_keeps_its_state_in_its_own_descriptor) {
    matrix a = dominant_matrix(F64, 30, 4, false);
    problem s = vector_problem(F64, triangle_of(a, false, false), 0);
    device_matrix d = upload_matrix(F64, a, 0);
    cusparseSpMatDescr_t A[2];
    for (int k = 0; k < 2; k++)
        CU(API(CreateCsr)(&A[k], a.m, a.n, a.nnz, d.offsets, d.columns, d.values,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, 0, CUDA_R_64F));
    defer(cu_destroy_matrix, A[1]);
    cusparseSpSVDescr_t descr;
    DEFERRED(descr, SpSV_createDescr, destroy_spsv);
    size_t size;
    CU(API(SpSV_bufferSize)(cu, 0, s.alpha, A[0], NULL, NULL, CUDA_R_64F, 0, descr, &size));
    CU(API(SpSV_analysis)(cu, 0, s.alpha, A[0], NULL, NULL, CUDA_R_64F, 0, descr,
                          device_memory(size)));
    CU(API(DestroySpMat)(A[0]));
    check_spsv(descr, A[1], 0, s);
}

CU_TEST(spsv_uses_the_values_of_its_last_analysis) {
    matrix twos = from_dense(2, 2, (number[]){2, 0, 0, 2});
    matrix fours = from_dense(2, 2, (number[]){4, 0, 0, 4});
    cusparseSpMatDescr_t A = cu_matrix(F64, twos, CUSPARSE_FORMAT_CSR, 0);
    problem before = vector_problem(F64, twos, 0), after = vector_problem(F64, fours, 0);
    cusparseSpSVDescr_t descr = analyse_spsv(NULL, A, 0, before);
    CU(API(SpMatSetValues)(A, upload(F64, fours.values, 2)));
    check_spsv(descr, A, 0, before);
    check_spsv(analyse_spsv(descr, A, 0, after), A, 0, after);
}

/* Changes all of A's values, or its diagonal, and returns what updateMatrix takes. */
static void* changed_values(precision p, matrix a, bool diagonal_only) {
    number* diagonal = NEW(number, a.m);
    for (int k = 0; k < a.nnz; k++) {
        if (a.rows[k] == a.columns[k])
            diagonal[a.rows[k]] = a.values[k] += 1 + a.rows[k] % 3;
        else if (!diagonal_only)
            a.values[k] = -a.values[k];
    }
    return diagonal_only ? upload(p, diagonal, a.m) : upload(p, a.values, a.nnz);
}

static void check_spsv_updates(int op) {
    FOR_PRECISIONS(p) {
        matrix a = dominant_matrix(p, 30, 4, false);
        cusparseSpMatDescr_t A = cu_matrix(p, a, CUSPARSE_FORMAT_CSR, p % 2);
        cusparseSpSVDescr_t descr = analyse_spsv(NULL, A, op, vector_problem(p, a, op));
        for (int part = 0; part < 2; part++) {
            CU(API(SpSV_updateMatrix)(cu, descr, changed_values(p, a, part), part));
            check_spsv(descr, A, op, vector_problem(p, triangle_of(a, false, false), op));
        }
    }
}

CU_TEST(spsv_updates_all_values_or_the_diagonal) { check_spsv_updates(0); }
CU_TEST(spsv_updates_a_transposed_matrix) { check_spsv_updates(1); }

CU_TEST(spsv_solves_with_sliced_ell_and_updates_it) {
    /* 2 . .   Slices of two rows, each two slots wide.
     * 1 4 .
     * . 3 8 */
    int offsets[] = {0, 4, 8}, columns[] = {0, 0, -1, 1, 1, -1, 2, -1};
    number values[] = {2, 1, 0, 4, 3, 0, 8, 0}, others[] = {4, -1, 0, 2, 1, 0, 2, 0};
    FOR_BASES(base) for (int op = 0; op < 2; op++) {
        int stored[8];
        for (int k = 0; k < 8; k++) stored[k] = columns[k] < 0 ? -1 : columns[k] + base;
        cusparseSpMatDescr_t A;
        CU(API(CreateSlicedEll)(&A, 3, 3, 5, 8, 2, upload_ints(offsets, 3, base),
                                upload_ints(stored, 8, 0), upload(F64, values, 8),
                                CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, base, CUDA_R_64F));
        defer(cu_destroy_matrix, A);
        matrix a = from_dense(3, 3, (number[]){2, 0, 0, 1, 4, 0, 0, 3, 8});
        problem s = vector_problem(F64, a, op);
        cusparseSpSVDescr_t descr = analyse_spsv(NULL, A, op, s);
        check_spsv(descr, A, op, s);

        a = from_dense(3, 3, (number[]){4, 0, 0, -1, 2, 0, 0, 1, 2});
        CU(API(SpSV_updateMatrix)(cu, descr, upload(F64, others, 8), 0));
        check_spsv(descr, A, op, vector_problem(F64, a, op));
        CU(API(SpSV_updateMatrix)(cu, descr, changed_values(F64, a, true), 1));
        check_spsv(descr, A, op, vector_problem(F64, a, op));
    }
}

CU_TEST_BEYOND(a_diagonal_update_is_refused_if_an_entry_is_missing) {
    matrix a = from_dense(2, 2, (number[]){2, 0, 3, 0});
    cusparseSpMatDescr_t A = cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 0);
    cusparseSpSVDescr_t descr = analyse_spsv(NULL, A, 0, vector_problem(F64, a, 0));
    CU_EXPECT(INVALID_VALUE, API(SpSV_updateMatrix)(cu, descr, upload(F64, (number[]){4, 8}, 2), 1));
}

CU_TEST_BEYOND(spsv_takes_a_matrix_without_rows_or_entries) {
    for (int m = 0; m <= 2; m += 2) {
        matrix identity = from_dense(m, m, (number[]){1, 0, 0, 1});
        matrix empty = from_dense(m, m, NEW(number, 4));
        cusparseSpMatDescr_t A = with_triangle(cu_matrix(F64, empty, CUSPARSE_FORMAT_CSR, 0), 0, 1);
        problem s = vector_problem(F64, identity, 0);
        check_spsv(analyse_spsv(NULL, A, 0, s), A, 0, s);
    }
}

/* ---- SpSM ---- */

static cusparseDnMatDescr_t describe(dense_batch x, int m, int n) {
    bool plain = x.op == N;
    return dense_descr(x.p, plain ? m : n, plain ? n : m, x.ld, x.device,
                       x.order == rocsparse_order_row);
}

/* The analysis gets matrices without values. */
static cusparseSpSMDescr_t analyse_spsm(cusparseSpMatDescr_t a, int op, int m, int n, problem s) {
    s.b.device = s.x.device = NULL;
    cusparseDnMatDescr_t b = describe(s.b, m, n), x = describe(s.x, m, n);
    cudaDataType type = cu_type(s.x.p);
    cusparseSpSMDescr_t descr;
    DEFERRED(descr, SpSM_createDescr, destroy_spsm);
    size_t size;
    int op_b = s.b.op - N;
    CU(API(SpSM_bufferSize)(cu, op, op_b, s.alpha, a, b, x, type, 0, descr, &size));
    CU(API(SpSM_analysis)(cu, op, op_b, s.alpha, a, b, x, type, 0, descr, device_memory(size)));
    return descr;
}

static void check_spsm(cusparseSpSMDescr_t descr, cusparseSpMatDescr_t a, int op, int m, int n,
                       problem s) {
    CU(API(SpSM_solve)(cu, op, s.b.op - N, s.alpha, a, describe(s.b, m, n), describe(s.x, m, n),
                       cu_type(s.x.p), 0, descr));
    check_solution(s);
}

static void check_spsm_orders(precision p, cusparseFormat_t format, int op, int op_b,
                              bool in_place) {
    for (int orders = 0; orders < 4; orders++) {
        context("precision %d, operations %d and %d, orders %d", p, op, op_b, orders);
        layout b = orders & 1 ? ROWS : COLUMNS, x = orders & 2 ? ROWS : COLUMNS;
        if (!in_place) b.gap = 3, x.gap = 1;
        int m = 23, n = 5, upper = random_below(2), unit = random_below(2);
        cu_set_pointer_mode(random_below(2));
        matrix a = dominant_matrix(p, m, 4, false);
        problem s = new_problem(p, triangle_of(a, upper, unit), op, n, op_b, b, 0, x);
        if (in_place) s.x.device = s.b.device;
        cusparseSpMatDescr_t A = with_triangle(cu_matrix(p, a, format, op_b % 2), upper, unit);
        check_spsm(analyse_spsm(A, op, m, n, s), A, op, m, n, s);
    }
}

CU_TEST(spsm_solves_in_every_order) {
    FOR_PRECISIONS(p) check_spsm_orders(p, CUSPARSE_FORMAT_CSR, p % 3, p % 2, false);
}

CU_TEST(spsm_solves_with_coo) { check_spsm_orders(F64, CUSPARSE_FORMAT_COO, 0, 0, false); }

CU_TEST(spsm_solves_in_place_in_every_order) {
    for (int op_b = 0; op_b < 2; op_b++) check_spsm_orders(F64, CUSPARSE_FORMAT_CSR, 0, op_b, true);
}

CU_TEST_BEYOND(spsm_takes_csc_and_conjugates_b) {
    check_spsm_orders(C64, CUSPARSE_FORMAT_CSC, 2, 2, false);
}

CU_TEST(spsm_updates_all_values_or_the_diagonal) {
    int m = 23, n = 5;
    matrix a = dominant_matrix(F64, m, 4, false);
    cusparseSpMatDescr_t A = cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 0);
    problem s = new_problem(F64, a, 0, n, 0, COLUMNS, 0, COLUMNS);
    cusparseSpSMDescr_t descr = analyse_spsm(A, 0, m, n, s);
    for (int part = 0; part < 2; part++) {
        CU(API(SpSM_updateMatrix)(cu, descr, changed_values(F64, a, part), part));
        s = new_problem(F64, triangle_of(a, false, false), 0, n, 0, COLUMNS, 0, COLUMNS);
        check_spsm(descr, A, 0, m, n, s);
    }
}

CU_TEST_BEYOND(spsm_analyses_with_made_up_addresses_and_another_layout) {
    matrix a = dominant_matrix(F64, 23, 4, false);
    cusparseSpMatDescr_t A = cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 0);
    cusparseDnMatDescr_t fake = dense_descr(F64, 23, 2, 2, (void*)0xdea0, true);
    problem s = new_problem(F64, triangle_of(a, false, false), 0, 5, 0, ODD_ROWS, 0, ODD_COLUMNS);
    cusparseSpSMDescr_t descr;
    DEFERRED(descr, SpSM_createDescr, destroy_spsm);
    size_t size = 1;
    CU(API(SpSM_bufferSize)(cu, 0, 0, s.alpha, A, fake, fake, CUDA_R_64F, 0, descr, &size));
    CHECK(size == 0);
    CU(API(SpSM_analysis)(cu, 0, 0, s.alpha, A, fake, fake, CUDA_R_64F, 0, descr, NULL));
    check_spsm(descr, A, 0, 23, 5, s);
}

/* ---- Refusals of both ---- */

CU_TEST(generic_solves_refuse_null_arguments) {
    cusparseSpMatDescr_t A = cu_matrix(F64, definite_matrix(F64, 3, 1), CUSPARSE_FORMAT_CSR, 0);
    void* values = device_memory(64);
    cusparseDnVecDescr_t x = cu_vector(F64, 3, values);
    cusparseDnMatDescr_t X = dense_descr(F64, 3, 1, 3, values, false);
    cusparseSpSVDescr_t sv;
    cusparseSpSMDescr_t sm;
    CU(API(SpSV_createDescr)(&sv));
    CU(API(SpSM_createDescr)(&sm));
    double one = 1;
    size_t size;
    cudaDataType t = CUDA_R_64F;
    CU_EXPECT(INVALID_VALUE, API(SpSV_createDescr)(NULL));
    CU_EXPECT(INVALID_VALUE, API(SpSV_bufferSize)(NULL, 0, &one, A, x, x, t, 0, sv, &size));
    CU_EXPECT(INVALID_VALUE, API(SpSV_analysis)(cu, 0, &one, NULL, x, x, t, 0, sv, values));
    CU_EXPECT(INVALID_VALUE, API(SpSV_solve)(NULL, 0, &one, A, x, x, t, 0, sv));
    CU_EXPECT(INVALID_VALUE, API(SpSV_updateMatrix)(NULL, sv, values, 0));
    CU_EXPECT(INVALID_VALUE, API(SpSM_createDescr)(NULL));
    CU_EXPECT(INVALID_VALUE, API(SpSM_bufferSize)(NULL, 0, 0, &one, A, X, X, t, 0, sm, &size));
    CU_EXPECT(INVALID_VALUE, API(SpSM_analysis)(cu, 0, 0, &one, NULL, X, X, t, 0, sm, values));
    CU_EXPECT(INVALID_VALUE, API(SpSM_solve)(NULL, 0, 0, &one, A, X, X, t, 0, sm));
    CU_EXPECT(INVALID_VALUE, API(SpSM_updateMatrix)(NULL, sm, values, 0));
    CU(API(SpSV_destroyDescr)(sv));
    CU(API(SpSM_destroyDescr)(sm));
    CU(API(SpSV_destroyDescr)(NULL));
    CU(API(SpSM_destroyDescr)(NULL));
}

CU_TEST_BEYOND(spsv_refuses_what_was_not_analysed_and_changes_nothing) {
    matrix a = definite_matrix(F64, 3, 1);
    cusparseSpMatDescr_t A = cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 0);
    problem s = vector_problem(F64, a, 0);
    cusparseDnVecDescr_t b = cu_vector(F64, 3, s.b.device), shorter = cu_vector(F64, 2, s.b.device);
    cusparseSpSVDescr_t descr;
    DEFERRED(descr, SpSV_createDescr, destroy_spsv);
    CU_EXPECT(INVALID_VALUE, API(SpSV_solve)(cu, 0, s.alpha, A, b, b, CUDA_R_64F, 0, descr));
    CU_EXPECT(INVALID_VALUE, API(SpSV_updateMatrix)(cu, descr, s.b.device, 0));
    analyse_spsv(descr, A, 0, s);
    CU_EXPECT(INVALID_VALUE, API(SpSV_solve)(cu, 1, s.alpha, A, b, b, CUDA_R_64F, 0, descr));
    CU_EXPECT(INVALID_VALUE, API(SpSV_solve)(cu, 0, s.alpha, A, shorter, b, CUDA_R_64F, 0, descr));
    CU_EXPECT(INVALID_VALUE, API(SpSV_solve)(cu, 0, NULL, A, b, b, CUDA_R_64F, 0, descr));
    CU_EXPECT(NOT_SUPPORTED, API(SpSV_solve)(cu, 0, s.alpha, A, b, b, CUDA_R_32F, 0, descr));
    CU_EXPECT(INVALID_VALUE, API(SpSV_updateMatrix)(cu, descr, NULL, 0));
    CHECK_EQUAL(F64, s.b.device, s.b.host, 3);
}

/* ---- bsrsv2 and bsrsm2 ---- */

/* A legacy solve's matrix. BLOCKS gives the arguments from `descrA` to `blockDim`. */
typedef struct {
    square_blocks a;
    cusparseMatDescr_t descr;
    int dir, dim;
} legacy;
#define BLOCKS(l) l.descr, l.a.d.values, l.a.d.offsets, l.a.d.columns, l.dim

static legacy new_legacy(precision p, matrix a, int dim, int upper, int unit, int base) {
    int dir = random_below(2);
    legacy l = {in_square_blocks(p, a, dim, dir, base), cu_descr(base), dir, dim};
    CU(API(SetMatFillMode)(l.descr, upper));
    CU(API(SetMatDiagType)(l.descr, unit));
    return l;
}

static bsrsv2Info_t run_bsrsv2(legacy l, int op, problem s) {
    bsrsv2Info_t info;
    DEFERRED(info, CreateBsrsv2Info, destroy_bsrsv2);
    int size, mb = l.a.mb, nnzb = l.a.nnzb, policy = random_below(2);
    CU(CU_CALL(s.x.p, bsrsv2_bufferSize, cu, l.dir, op, mb, nnzb, BLOCKS(l), info, &size));
    void* buffer = device_memory(size);
    CU(CU_CALL(s.x.p, bsrsv2_analysis, cu, l.dir, op, mb, nnzb, BLOCKS(l), info, policy, buffer));
    CU(CU_CALL(s.x.p, bsrsv2_solve, cu, l.dir, op, mb, nnzb, s.alpha, BLOCKS(l), info, s.b.device,
               s.x.device, policy, buffer));
    return info;
}

static bsrsm2Info_t run_bsrsm2(legacy l, int op, int n, problem s) {
    bsrsm2Info_t info;
    DEFERRED(info, CreateBsrsm2Info, destroy_bsrsm2);
    int size, mb = l.a.mb, nnzb = l.a.nnzb, op_x = s.x.op - N, policy = random_below(2);
    CU(CU_CALL(s.x.p, bsrsm2_bufferSize, cu, l.dir, op, op_x, mb, n, nnzb, BLOCKS(l), info, &size));
    void* buffer = device_memory(size);
    CU(CU_CALL(s.x.p, bsrsm2_analysis, cu, l.dir, op, op_x, mb, n, nnzb, BLOCKS(l), info, policy,
               buffer));
    CU(CU_CALL(s.x.p, bsrsm2_solve, cu, l.dir, op, op_x, mb, n, nnzb, s.alpha, BLOCKS(l), info,
               s.b.device, s.b.ld, s.x.device, s.x.ld, policy, buffer));
    return info;
}

static void check_legacy(bool many, int last_op, int op_x, layout x_layout) {
    FOR_PRECISIONS(p) for (int op = 0; op <= last_op && op < (is_complex(p) ? 3 : 2); op++) {
        context("precision %d, operation %d", p, op);
        int upper = random_below(2), unit = random_below(2);
        cu_set_pointer_mode(op % 2);
        matrix a = definite_matrix(p, 9, 3);
        legacy l = new_legacy(p, a, 3, upper, unit, p % 2);
        problem s = new_problem(p, triangle_of(a, upper, unit), op, many ? 5 : 1, op_x, ODD_COLUMNS,
                                op_x, x_layout);
        int* position = int_scalar(7);
        if (many)
            CU(API(Xbsrsm2_zeroPivot)(cu, run_bsrsm2(l, op, 5, s), position));
        else
            CU(API(Xbsrsv2_zeroPivot)(cu, run_bsrsv2(l, op, s), position));
        check_solution(s);
        CHECK(int_scalar_value(position) == -1);
    }
}

static const layout PADDED = {rocsparse_order_column, 1, 0};

CU_TEST(bsrsv2_solves) { check_legacy(false, 2, 0, PADDED); }
CU_TEST(bsrsm2_solves) { check_legacy(true, 0, 0, PADDED); }
CU_TEST(bsrsm2_solves_with_transposed_b_and_x) { check_legacy(true, 0, 1, ODD_COLUMNS); }

/* NVIDIA's manual supports only an untransposed A. */
CU_TEST_BEYOND(bsrsm2_solves_with_every_operation) {
    for (int op_x = 0; op_x < 2; op_x++) check_legacy(true, 2, op_x, PADDED);
}

CU_TEST(legacy_solves_report_the_block_row_of_a_zero_pivot) {
    FOR_BASES(base) {
        matrix a = from_dense(4, 4, (number[]){1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0});
        legacy l = new_legacy(F64, a, 2, 0, 0, base);
        problem s = vector_problem(F64, a, 0);
        int rows[2];
        CU_EXPECT(ZERO_PIVOT, API(Xbsrsv2_zeroPivot)(cu, run_bsrsv2(l, 0, s), &rows[0]));
        CU_EXPECT(ZERO_PIVOT, API(Xbsrsm2_zeroPivot)(cu, run_bsrsm2(l, 0, 1, s), &rows[1]));
        CHECK(rows[0] == 1 + base && rows[1] == 1 + base);
    }
}

CU_TEST(legacy_solves_refuse_bad_arguments) {
    legacy l = new_legacy(F64, definite_matrix(F64, 2, 2), 2, 0, 0, 0);
    bsrsv2Info_t sv;
    bsrsm2Info_t sm;
    DEFERRED(sv, CreateBsrsv2Info, destroy_bsrsv2);
    DEFERRED(sm, CreateBsrsm2Info, destroy_bsrsm2);
    void *x = device_memory(256), *one = scalar(C64, 1);
    int n;
    FOR_PRECISIONS(p) {
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, bsrsv2_bufferSize, cu, 0, 0, -1, 2, BLOCKS(l), sv, &n));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, bsrsv2_analysis, cu, 0, 0, -1, 2, BLOCKS(l), sv, 0, x));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, bsrsv2_solve, cu, 0, 0, -1, 2, one, BLOCKS(l), sv, x, x, 0, x));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, bsrsm2_bufferSize, cu, 0, 0, 0, -1, 1, 2, BLOCKS(l), sm, &n));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, bsrsm2_analysis, cu, 0, 0, 0, -1, 1, 2, BLOCKS(l), sm, 0, x));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, bsrsm2_solve, cu, 0, 0, 0, -1, 1, 2, one, BLOCKS(l), sm,
                                         x, 4, x, 4, 0, x));
    }
    CU_EXPECT(NOT_INITIALIZED, API(Xbsrsv2_zeroPivot)(NULL, sv, &n));
    CU_EXPECT(NOT_INITIALIZED, API(Xbsrsm2_zeroPivot)(NULL, sm, &n));
    CU_DIFFERS(SUCCESS, INVALID_VALUE, API(Xbsrsv2_zeroPivot)(cu, sv, &n));
    CU_DIFFERS(SUCCESS, INVALID_VALUE,
               API(Dbsrsv2_bufferSize)(cu, 0, 0, 0, 0, BLOCKS(l), sv, &n));
    CU(API(SetMatType)(l.descr, CUSPARSE_MATRIX_TYPE_TRIANGULAR));
    CU_EXPECT(MATRIX_TYPE_NOT_SUPPORTED,
              API(Dbsrsv2_bufferSize)(cu, 0, 0, 2, 2, BLOCKS(l), sv, &n));
}
