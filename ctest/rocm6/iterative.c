#include "factorable.h"

enum { M = 12 };

/* Ones on the diagonal, and `below` and `above` beside it. */
static matrix chain(number below, number above) {
    number* dense = NEW(number, M * M);
    for (int i = 0; i < M; i++) {
        dense[i * M + i] = 1;
        if (i > 0) dense[i * M + i - 1] = below, dense[(i - 1) * M + i] = above;
    }
    return from_dense(M, M, dense);
}

static void* zeros(precision p, int count) { return upload(p, NEW(number, count), count); }

TEST(csritsv_makes_free_sweeps_before_each_counted_one) {
    /* With x all ones, k sweeps from zero leave y[i] = min(i + 1, k). */
    matrix a = chain(-1, 0);
    number ones[M], expected[M];
    for (int i = 0; i < M; i++) ones[i] = 1, expected[i] = i < 8 ? i + 1 : 8;
    FOR_PRECISIONS(p) {
        rocsparse_operation op = rocsparse_operation_none;
        rocsparse_mat_descr descr = new_descr(1);
        rocsparse_mat_info info = new_info();
        device_matrix d = upload_matrix(p, a, 1);
        size_t bytes;
        OK(CALL(p, csritsv_buffer_size, handle, op, M, a.nnz, descr, d.values, d.offsets, d.columns,
                info, &bytes));
        void *buffer = workspace(bytes), *x = upload(p, ones, M), *y = zeros(p, M);
        OK(CALL(p, csritsv_analysis, handle, op, M, a.nnz, descr, d.values, d.offsets, d.columns,
                info, 0, 0, buffer));
#define SOLVE(sweeps, free, tol)                                                                   \
    CALL(p, csritsv_solve_ex, handle, sweeps, free, tol, NULL, op, M, a.nnz, scalar(p, 1), descr,  \
         d.values, d.offsets, d.columns, info, x, y, 0, buffer)

        int sweeps = 2;
        OK(SOLVE(&sweeps, 3, NULL));
        CHECK(sweeps == 2);
        CHECK_EQUAL(p, y, expected, M);

        /* Four more sweeps finish, and the fifth finds no residual. */
        sweeps = 100;
        OK(SOLVE(&sweeps, 1, scalar(F64, 0)));
        CHECK(sweeps == 3);
        CHECK(download(p, y, M)[M - 1] == M);
        EXPECT(invalid_size, SOLVE(&sweeps, -1, NULL));
    }
}

/* Returns the factors, on the device. Without `free`, it calls the routine that has none. */
static void* iterate(precision p, matrix a, int option, int* sweeps, const int* free) {
    device_matrix d = upload_matrix(p, a, 0);
    size_t bytes;
    OK(rocsparse_csritilu0_buffer_size(handle, 0, option, *sweeps, a.m, a.nnz, d.offsets, d.columns,
                                       0, datatype(p), &bytes));
    void *buffer = workspace(bytes), *factors = zeros(p, a.nnz);
    OK(rocsparse_csritilu0_preprocess(handle, 0, option, *sweeps, a.m, a.nnz, d.offsets, d.columns,
                                      0, datatype(p), bytes, buffer));
    OK(free ? CALL(p, csritilu0_compute_ex, handle, 0, option, sweeps, *free, 0, a.m, a.nnz,
                   d.offsets, d.columns, d.values, factors, 0, bytes, buffer)
            : CALL(p, csritilu0_compute, handle, 0, option, sweeps, 0, a.m, a.nnz, d.offsets,
                   d.columns, d.values, factors, 0, bytes, buffer));
    return factors;
}

TEST(csritilu0_makes_free_sweeps_before_each_counted_one) {
    matrix a = chain(0.5, 0.5);
    FOR_PRECISIONS(p) {
        int counted = 2, all = 6, fewer = 5;
        void* factors = iterate(p, a, 0, &counted, &(int){2});
        CHECK(counted == 2);
        CHECK_EQUAL(p, factors, download(p, iterate(p, a, 0, &all, NULL), a.nnz), a.nnz);
        number unfinished = download(p, iterate(p, a, 0, &fewer, NULL), a.nnz)[a.nnz - 1];
        CHECK(download(p, factors, a.nnz)[a.nnz - 1] != unfinished);

        counted = 100;
        factors = iterate(p, a, rocsparse_itilu0_option_stopping_criteria, &counted, &(int){M});
        CHECK(counted == 1);
        CHECK_NEAR(p, factors, incomplete_lu(a), a.nnz, M * factor_bound(a));
    }
}
