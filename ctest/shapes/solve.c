/* The awkward matrices in solves, factorisations and colouring. */
#include <math.h>

#include "factorable.h"
#include "shapes.h"
#include "sparse_sum.h"
#include "square_blocks.h"

#define REAL rocsparse_datatype_f64_r

static const double ALPHA = -2;
static const rocsparse_analysis_policy FORCE = rocsparse_analysis_policy_force;
static const rocsparse_direction BY_ROWS = rocsparse_direction_row;

/* ---- Triangular solves ---- */

typedef struct {
    rocsparse_operation op;
    rocsparse_fill_mode fill;
    rocsparse_diag_type diagonal;
    rocsparse_mat_descr descr;
    /* What is stored, and the triangle of it that a solve uses, with the operation applied. */
    matrix a, meant;
    device_matrix d;
} triangle;

/* With a unit diagonal the shape stays as it is, empty rows included. Otherwise it gets a diagonal
 * of fours. Either way every step of a substitution is exact. */
static triangle nth_triangle(shape s, int k) {
    bool upper = k & 1, unit = k & 2;
    triangle t = {k & 4 ? T : N, upper, unit, new_descr(s.base), s.a, s.a, s.d};
    OK(rocsparse_set_mat_fill_mode(t.descr, t.fill));
    OK(rocsparse_set_mat_diag_type(t.descr, t.diagonal));

    int m = s.a.m, *ones = NEW(int, m);
    for (int i = 0; i < m; i++) ones[i] = 1;
    matrix diagonal = with_row_lengths(F64, m, m, ones), rest = s.a;
    for (int i = 0; i < m; i++) diagonal.columns[i] = i, diagonal.values[i] = unit ? 1 : 4;
    rest.values = NEW(number, rest.nnz);
    for (int e = 0; e < rest.nnz; e++)
        if (rest.rows[e] != rest.columns[e]) rest.values[e] = s.a.values[e];
    matrix whole = sparse_sum(SCALARS, 1, rest, NULL, 1, diagonal);
    whole.rows = NEW(int, whole.nnz);
    t.meant = whole, t.meant.values = NEW(number, whole.nnz);
    for (int i = 0; i < m; i++) {
        for (int e = whole.offsets[i]; e < whole.offsets[i + 1]; e++) {
            whole.rows[e] = i;
            if (upper ? whole.columns[e] >= i : whole.columns[e] <= i)
                t.meant.values[e] = whole.values[e];
        }
    }
    t.meant = apply_operation(t.op, t.meant);
    if (!unit) t.a = s.rows == SORTED ? whole : shuffled(whole);
    t.d = upload_matrix(F64, t.a, s.base);
    return t;
}

/* Both triangles, both diagonals, and the plain and transposed operations. */
#define FOR_TRIANGLES(t, s)                                                                        \
    for (int k_ = 0, done_ = 0; k_ < 8; k_++, done_ = 0)                                           \
        for (triangle t = nth_triangle(s, k_); !done_; done_ = 1)

/* B on the device, for which the solution is the X that `x` holds on the host. */
static dense_batch right_side(triangle t, dense_batch x, int count, layout l) {
    dense_batch b = padded(N, t.a.m, count, l);
    for (int j = 0; j < count; j++) {
        for (int i = 0; i < t.a.m; i++) *dense_place(b, 0, i, j) = 0;
        for (int k = 0; k < t.meant.nnz; k++)
            *dense_place(b, 0, t.meant.rows[k], j) +=
                t.meant.values[k] * dense_value(x, 0, t.meant.columns[k], j) / ALPHA;
    }
    send_dense(b);
    return b;
}

enum { SIDES = 3 };

TEST(csrsv_and_csrsm) {
    FOR_SQUARES(s, SORTED) FOR_TRIANGLES(t, s) {
        int m = t.a.m, nnz = t.a.nnz, pivot = 0;
        dense_batch x = padded_nan(m, 1, ODD_COLUMNS), b = right_side(t, x, 1, ODD_COLUMNS);
        rocsparse_mat_info info = new_info();
        size_t size;
        OK(rocsparse_dcsrsv_buffer_size(handle, t.op, m, nnz, t.descr, ARRAYS(t.d), info, &size));
        void* buffer = workspace(size);
        OK(rocsparse_dcsrsv_analysis(handle, t.op, m, nnz, t.descr, ARRAYS(t.d), info, FORCE, 0,
                                     buffer));
        OK(rocsparse_dcsrsv_solve(handle, t.op, m, nnz, &ALPHA, t.descr, ARRAYS(t.d), info,
                                  b.device, x.device, 0, buffer));
        CHECK_DENSE(x);
        OK(rocsparse_csrsv_zero_pivot(handle, t.descr, info, &pivot));
        CHECK(pivot == -1);

        x = padded(N, m, SIDES, ODD_COLUMNS), b = right_side(t, x, SIDES, ODD_COLUMNS);
#define IN_PLACE handle, t.op, N, m, SIDES, nnz, &ALPHA, t.descr, ARRAYS(t.d), b.device, b.ld, info
        OK(rocsparse_dcsrsm_buffer_size(IN_PLACE, 0, &size));
        buffer = workspace(size);
        OK(rocsparse_dcsrsm_analysis(IN_PLACE, FORCE, 0, buffer));
        OK(rocsparse_dcsrsm_solve(IN_PLACE, 0, buffer));
        for (int at = 0; at < m * SIDES; at++)
            *dense_place(b, 0, at % m, at / m) = dense_value(x, 0, at % m, at / m);
        CHECK_DENSE(b);
    }
}

TEST(spsv_and_spsm_in_csr_and_coo) {
    FOR_SQUARES(s, UNSORTED) FOR_TRIANGLES(t, s) for (int coo = 0; coo <= 1; coo++) {
        int m = t.a.m;
        rocsparse_spmat_descr a = new_spmat(F64, t.a, coo ? COO : CSR, I32, I32, s.base);
        OK(rocsparse_spmat_set_attribute(a, rocsparse_spmat_fill_mode, &t.fill, sizeof t.fill));
        OK(rocsparse_spmat_set_attribute(a, rocsparse_spmat_diag_type, &t.diagonal,
                                         sizeof t.diagonal));
        dense_batch x = padded_nan(m, 1, ODD_COLUMNS), b = right_side(t, x, 1, ODD_COLUMNS);
        size_t size;
        void* buffer = NULL;
        for (int stage = rocsparse_spsv_stage_buffer_size; stage <= rocsparse_spsv_stage_compute;
             stage++) {
            OK(rocsparse_spsv(handle, t.op, &ALPHA, a, new_dnvec(F64, m, b.device),
                              new_dnvec(F64, m, x.device), REAL, 0, stage, &size, buffer));
            if (!buffer) buffer = workspace(size);
        }
        CHECK_DENSE(x);

        layout l = coo ? ODD_COLUMNS : ODD_ROWS;
        x = padded_nan(m, SIDES, l), b = right_side(t, x, SIDES, l), buffer = NULL;
        for (int stage = rocsparse_spsm_stage_buffer_size; stage <= rocsparse_spsm_stage_compute;
             stage++) {
            OK(rocsparse_spsm(handle, t.op, N, &ALPHA, a, b.descr, x.descr, REAL, 0, stage, &size,
                              buffer));
            if (!buffer) buffer = workspace(size);
        }
        CHECK_DENSE(x);
    }
}

TEST(bsrsv_and_bsrsm) {
    FOR_SQUARES(s, SORTED) FOR_TRIANGLES(t, s) {
        square_blocks a = in_square_blocks(F64, t.a, 2, false, s.base);
        dense_batch x = padded_nan(t.a.m, 1, ODD_COLUMNS), b = right_side(t, x, 1, ODD_COLUMNS);
        rocsparse_mat_info info = new_info();
        size_t size;
#define ONE handle, BY_ROWS, t.op, a.mb, a.nnzb
#define SEVERAL handle, BY_ROWS, t.op, N, a.mb, SIDES, a.nnzb
#define BLOCKS t.descr, ARRAYS(a.d), 2, info
        OK(rocsparse_dbsrsv_buffer_size(ONE, BLOCKS, &size));
        void* buffer = workspace(size);
        OK(rocsparse_dbsrsv_analysis(ONE, BLOCKS, FORCE, 0, buffer));
        OK(rocsparse_dbsrsv_solve(ONE, &ALPHA, BLOCKS, b.device, x.device, 0, buffer));
        CHECK_DENSE(x);

        x = padded_nan(t.a.m, SIDES, ODD_COLUMNS), b = right_side(t, x, SIDES, ODD_COLUMNS);
        OK(rocsparse_dbsrsm_buffer_size(SEVERAL, BLOCKS, &size));
        buffer = workspace(size);
        OK(rocsparse_dbsrsm_analysis(SEVERAL, BLOCKS, FORCE, 0, buffer));
        OK(rocsparse_dbsrsm_solve(SEVERAL, &ALPHA, BLOCKS, b.device, b.ld, x.device, x.ld, 0,
                                  buffer));
        CHECK_DENSE(x);
    }
}

/* Each sweep settles at least one more row. */
TEST(csritsv) {
    FOR_SQUARES(s, SORTED) FOR_TRIANGLES(t, s) {
        int m = t.a.m, nnz = t.a.nnz, sweeps = m + 1;
        dense_batch x = padded(N, m, 1, ODD_COLUMNS), b = right_side(t, x, 1, ODD_COLUMNS);
        double *y = upload(F64, NEW(number, m), m), tolerance = 0;
        rocsparse_mat_info info = new_info();
        size_t size;
        OK(rocsparse_dcsritsv_buffer_size(handle, t.op, m, nnz, t.descr, ARRAYS(t.d), info, &size));
        void* buffer = workspace(size);
        OK(rocsparse_dcsritsv_analysis(handle, t.op, m, nnz, t.descr, ARRAYS(t.d), info, FORCE, 0,
                                       buffer));
        OK(rocsparse_dcsritsv_solve(handle, &sweeps, &tolerance, NULL, t.op, m, nnz, &ALPHA,
                                    t.descr, ARRAYS(t.d), info, b.device, y, 0, buffer));
        CHECK_EQUAL(F64, y, x.host, m);
    }
}

/* ---- Factorisations ---- */

/* Diagonally dominant, with a full block on the diagonal and wherever A has an entry. If it is to
 * be symmetric, also wherever A^T has one. */
static matrix dominant(matrix a, int dim, bool symmetric) {
    int m = a.m;
    number* dense = NEW(number, m * m);
    for (int k = 0; k < a.nnz + m; k++) {
        int row = k < m ? k : a.rows[k - m], column = k < m ? k : a.columns[k - m];
        for (int at = 0; at < dim * dim; at++) {
            int i = row - row % dim + at / dim, j = column - column % dim + at % dim;
            dense[i * m + j] = random_number(F64);
            if (symmetric) dense[j * m + i] = dense[i * m + j];
        }
    }
    matrix c = from_dense(m, m, dense);
    for (int k = 0; k < c.nnz; k++)
        if (c.rows[k] == c.columns[k])
            c.values[k] = c.offsets[c.rows[k] + 1] - c.offsets[c.rows[k]];
    return c;
}

/* For a symmetric A, the factor is L sqrt(diag(U)). The upper triangle stays. */
static number* incomplete_cholesky(matrix a) {
    number *values = incomplete_lu(a), *roots = NEW(number, a.m);
    for (int k = 0; k < a.nnz; k++) {
        int i = a.rows[k], j = a.columns[k];
        if (i == j) roots[i] = sqrt(creal(values[k]));
        values[k] = j < i ? values[k] * roots[j] : j == i ? roots[i] : a.values[k];
    }
    return values;
}

/* The rest of the arguments are those between the handle and the info object. */
#define FACTORISE(name, ...)                                                                       \
    do {                                                                                           \
        rocsparse_mat_info info = new_info();                                                      \
        size_t size;                                                                               \
        int pivot = 0;                                                                             \
        OK(rocsparse_d##name##_buffer_size(handle, __VA_ARGS__, info, &size));                     \
        void* buffer = workspace(size);                                                            \
        OK(rocsparse_d##name##_analysis(handle, __VA_ARGS__, info, FORCE, 0, buffer));             \
        OK(rocsparse_d##name(handle, __VA_ARGS__, info, 0, buffer));                               \
        OK(rocsparse_##name##_zero_pivot(handle, info, &pivot));                                   \
        CHECK(pivot == -1);                                                                        \
    } while (0)

static void check_factors(shape s, int dim, bool cholesky) {
    matrix a = dominant(s.a, dim, cholesky);
    square_blocks b = in_square_blocks(F64, a, dim, false, s.base);
    if (dim == 1 && cholesky) FACTORISE(csric0, a.m, a.nnz, s.descr, ARRAYS(b.d));
    else if (dim == 1) FACTORISE(csrilu0, a.m, a.nnz, s.descr, ARRAYS(b.d));
    else if (cholesky) FACTORISE(bsric0, BY_ROWS, b.mb, b.nnzb, s.descr, ARRAYS(b.d), dim);
    else FACTORISE(bsrilu0, BY_ROWS, b.mb, b.nnzb, s.descr, ARRAYS(b.d), dim);

    number* factors = cholesky ? incomplete_cholesky(a) : incomplete_lu(a);
    number* expected = NEW(number, a.nnz);
    for (int k = 0; k < a.nnz; k++) expected[b.places[k]] = factors[k];
    CHECK_NEAR(F64, b.d.values, expected, a.nnz, factor_bound(a));
}

TEST(ilu0) {
    FOR_SQUARES(s, SORTED) for (int dim = 1; dim <= 2; dim++) check_factors(s, dim, false);
}

TEST(ic0) {
    FOR_SQUARES(s, SORTED) for (int dim = 1; dim <= 2; dim++) check_factors(s, dim, true);
}

TEST(csritilu0) {
    const int option = rocsparse_itilu0_option_stopping_criteria;
    FOR_SQUARES(s, SORTED) {
        matrix a = dominant(s.a, 1, false);
        device_matrix d = upload_matrix(F64, a, s.base);
        double* factors = upload(F64, NEW(number, a.nnz), a.nnz);
        int sweeps = 2 * a.m + 1;
        size_t size;
#define STRUCTURE a.m, a.nnz, d.offsets, d.columns
        OK(rocsparse_csritilu0_buffer_size(handle, 0, option, sweeps, STRUCTURE, s.base, REAL,
                                           &size));
        void* buffer = workspace(size);
        OK(rocsparse_csritilu0_preprocess(handle, 0, option, sweeps, STRUCTURE, s.base, REAL, size,
                                          buffer));
        OK(rocsparse_dcsritilu0_compute(handle, 0, option, &sweeps, 0, STRUCTURE, d.values, factors,
                                        s.base, size, buffer));
        CHECK_NEAR(F64, factors, incomplete_lu(a), a.nnz, factor_bound(a));
    }
}

/* ---- Colouring, of A + A^T ---- */

TEST(colouring) {
    FOR_SQUARES(s, UNSORTED) {
        int m = s.a.m, *d_colors = room_for_ints(m), *d_order = room_for_ints(m), count = -1;
        number* dense = NEW(number, m * m);
        for (int k = 0; k < s.a.nnz; k++)
            dense[s.a.rows[k] * m + s.a.columns[k]] = dense[s.a.columns[k] * m + s.a.rows[k]] = 1;
        matrix a = from_dense(m, m, dense);
        device_matrix d = upload_matrix(F64, s.rows == SORTED ? a : shuffled(a), s.base);
        double all = 1;
        OK(rocsparse_dcsrcolor(handle, m, a.nnz, s.descr, ARRAYS(d), &all, &count, d_colors,
                               d_order, new_info()));

        int *colors = download_indices(I32, d_colors, m, 0), *seen = NEW(int, m);
        int* order = download_indices(I32, d_order, m, 0);
        for (int k = 0; k < a.nnz; k++)
            CHECK(a.rows[k] == a.columns[k] || colors[a.rows[k]] != colors[a.columns[k]]);
        for (int k = 0; k < m; k++) {
            CHECK(order[k] >= 0 && order[k] < m && !seen[order[k]]++);
            CHECK(colors[order[k]] >= (k ? colors[order[k - 1]] : 0));
        }
        CHECK(count == (m ? colors[order[m - 1]] + 1 : 0));
    }
}

/* ---- Banded systems: the shape gives their order and their number ---- */

typedef enum { GTSV, NO_PIVOT, STRIDED, INTERLEAVED, PENTADIAGONAL } banded_routine;

static void check_banded(banded_routine r, int m, int count) {
    int reach = r == PENTADIAGONAL ? 2 : 1;
    layout l = r >= INTERLEAVED ? ODD_ROWS : ODD_COLUMNS;
    dense_batch x = padded(N, m, count, l), b = padded(N, m, count, l), bands[5];
    void* d[5];
    /* The first two routines have one matrix for every column. */
    bool shared = r <= NO_PIVOT;
    int matrices = shared ? 1 : count;
    for (int k = 0; k < 5; k++) {
        bands[k] = padded(N, m, matrices, l), d[k] = bands[k].device;
        for (int at = 0; at < m * matrices; at++) {
            int i = at % m, j = i + k - 2;
            if (j < 0 || j >= m || j == i) *dense_place(bands[k], 0, i, at / m) = j == i ? 12 : 0;
        }
        send_dense(bands[k]);
    }
    for (int at = 0; at < m * count; at++) {
        int i = at % m, system = at / m;
        number* sum = dense_place(b, 0, i, system);
        *sum = 0;
        for (int j = i < reach ? 0 : i - reach; j <= i + reach && j < m; j++)
            *sum += dense_value(bands[2 + j - i], 0, i, shared ? 0 : system) *
                    dense_value(x, 0, j, system);
    }
    send_dense(b);

    size_t size;
#define SOLVE(name, ...)                                                                           \
    OK(rocsparse_d##name##_buffer_size(handle, __VA_ARGS__, &size));                               \
    OK(rocsparse_d##name(handle, __VA_ARGS__, workspace(size)));                                   \
    break
#define THREE d[1], d[2], d[3]
    switch (r) {
    case GTSV: SOLVE(gtsv, m, count, THREE, b.device, b.ld);
    case NO_PIVOT: SOLVE(gtsv_no_pivot, m, count, THREE, b.device, b.ld);
    case STRIDED: SOLVE(gtsv_no_pivot_strided_batch, m, THREE, b.device, count, b.ld);
    case INTERLEAVED: SOLVE(gtsv_interleaved_batch, 0, m, THREE, b.device, count, b.ld);
    case PENTADIAGONAL:
        SOLVE(gpsv_interleaved_batch, 0, m, d[0], THREE, d[4], b.device, count, b.ld);
    }
    for (int at = 0; at < m * count; at++)
        *dense_place(b, 0, at % m, at / m) = dense_value(x, 0, at % m, at / m);
    CHECK_NEAR(F64, b.device, b.host, b.size, 32);
}

/* rocSPARSE has a least order for each. They have no index base. */
TEST(banded_solvers) {
    FOR_SHAPES(s, SORTED) for (banded_routine r = GTSV; r <= PENTADIAGONAL && !s.base; r++) {
        int least = r == PENTADIAGONAL ? 5 : 2;
        check_banded(r, s.a.m < least ? least : s.a.m, s.a.n);
    }
}
