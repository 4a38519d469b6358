/* The random cases choose X and multiply to get B. Their pivots are powers of two, so every step of
 * a solve is exact and it must give X back to the bit. */
#include <math.h>
#include <string.h>

#include "matrix.h"

#define NONE rocsparse_operation_none
#define TRANSPOSE rocsparse_operation_transpose
#define ADJOINT rocsparse_operation_conjugate_transpose
#define REUSE rocsparse_analysis_policy_reuse
#define FORCE rocsparse_analysis_policy_force
#define AUTO rocsparse_solve_policy_auto
#define I32 rocsparse_indextype_i32
#define I64 rocsparse_indextype_i64

typedef enum { CSRSV, CSRSM, BSRSV, BSRSM, SPSV, SPSM } routine;

/* op(A) op(X) = alpha op(B). Members left out take their first value. */
typedef struct {
    routine routine;
    precision p;
    matrix a; /* of blocks, with size * size values for each entry */
    int size, nrhs, base;
    bool upper, unit, column_blocks, in_place, halves;
    bool transpose_a, conjugate_a, transpose_x, conjugate_x;
    /* For the generic routines. */
    bool coo, wide_offsets, wide_columns, row_major_b, row_major_x;
} problem;

static rocsparse_operation operation(bool transpose, bool conjugate) {
    return !transpose ? NONE : conjugate ? ADJOINT : TRANSPOSE;
}

static bool is_vector(problem q) { return q.routine % 2 == 0; }
static int order_of(problem q) { return q.a.m * q.size; }

/* ---- Matrices ---- */

/* Adds the diagonal to a square pattern. */
static matrix with_diagonal(matrix a) {
    int most = a.nnz + a.m;
    matrix d = {a.m, a.m, 0, NEW(int, a.m + 1), NEW(int, most), NEW(int, most), NULL};
    for (int i = 0; i < a.m; i++) {
        int k = a.offsets[i], end = a.offsets[i + 1];
        for (; k < end && a.columns[k] < i; k++) d.columns[d.nnz++] = a.columns[k];
        d.columns[d.nnz++] = i;
        for (; k < end; k++)
            if (a.columns[k] > i) d.columns[d.nnz++] = a.columns[k];
        d.offsets[i + 1] = d.nnz;
        for (k = d.offsets[i]; k < d.nnz; k++) d.rows[k] = i;
    }
    return d;
}

static matrix scattered(int m, int longest) {
    return with_diagonal(random_matrix(F32, m, m, longest));
}

/* The seven-point stencil, which is tridiagonal if ny and nz are 1. */
static matrix grid(int nx, int ny, int nz) {
    int m = nx * ny * nz, most = m * (ny * nz == 1 ? 3 : 7);
    matrix a = {m, m, 0, NEW(int, m + 1), NEW(int, most), NEW(int, most), NULL};
    for (int i = 0; i < m; i++) {
        int x = i % nx, y = i / nx % ny, z = i / nx / ny;
        int step[] = {-nx * ny, -nx, -1, 0, 1, nx, nx * ny};
        bool inside[] = {z > 0, y > 0, x > 0, true, x + 1 < nx, y + 1 < ny, z + 1 < nz};
        for (int n = 0; n < 7; n++) {
            if (!inside[n]) continue;
            a.rows[a.nnz] = i;
            a.columns[a.nnz++] = i + step[n];
        }
        a.offsets[i + 1] = a.nnz;
    }
    return a;
}

/* Short rows, but the first, the middle and the last are full. */
static matrix with_long_rows(int m) {
    int* lengths = NEW(int, m);
    for (int i = 0; i < m; i++) lengths[i] = i == 0 || i == m / 2 || i == m - 1 ? m : 3;
    return with_diagonal(with_row_lengths(F32, m, m, lengths));
}

static matrix with_rows_reversed(matrix a) {
    int* columns = NEW(int, a.nnz);
    for (int k = 0; k < a.nnz; k++)
        columns[k] = a.columns[a.offsets[a.rows[k]] + a.offsets[a.rows[k] + 1] - 1 - k];
    a.columns = columns;
    return a;
}

/* The row and column of A at which value `at` stands. */
static void locate(problem q, int at, int* i, int* j) {
    int k = at / (q.size * q.size), major = at / q.size % q.size, minor = at % q.size;
    *i = q.a.rows[k] * q.size + (q.column_blocks ? minor : major);
    *j = q.a.columns[k] * q.size + (q.column_blocks ? major : minor);
}

/* Random values, with NaN wherever a solve must not look. */
static number* values_for(problem q) {
    const number pivots[] = {1, -2, 0.5, 2 * I, -I};
    int count = q.a.nnz * q.size * q.size, i, j;
    number* values = random_numbers(q.p, count);
    for (int at = 0; at < count; at++) {
        locate(q, at, &i, &j);
        if (i == j) values[at] = q.unit ? NAN : pivots[random_below(is_complex(q.p) ? 5 : 3)];
        if (q.upper ? j < i : j > i) values[at] = NAN;
    }
    return values;
}

/* op(A) X, with both row-major. */
static number* product(problem q, const number* x) {
    int n = q.nrhs, i, j;
    number* b = NEW(number, order_of(q) * n);
    if (q.unit) memcpy(b, x, order_of(q) * n * sizeof(number));
    for (int at = 0; at < q.a.nnz * q.size * q.size; at++) {
        number value = q.conjugate_a ? conj(q.a.values[at]) : q.a.values[at];
        if (isnan(creal(value))) continue;
        locate(q, at, q.transpose_a ? &j : &i, q.transpose_a ? &i : &j);
        for (int c = 0; c < n; c++) b[i * n + c] += value * x[j * n + c];
    }
    return b;
}

/* A dense operand as the caller stores it. Matrices have padding, which must stay as it is. */
typedef struct {
    int ld, count;
    bool row_major;
    number* host;
    void* device;
} side;

/* The operand M for which op(M) is `scale` times the row-major `values`. */
static side stored(problem q, const number* values, number scale, bool row_major) {
    int m = order_of(q), n = q.nrhs;
    bool by_rows = row_major != q.transpose_x;
    side s = {.ld = (by_rows ? n : m) + (is_vector(q) ? 0 : 2), .row_major = row_major};
    s.count = s.ld * (by_rows ? m : n);
    s.host = NEW(number, s.count);
    for (int at = 0; at < s.count; at++) s.host[at] = 7;
    for (int i = 0; i < m; i++) {
        for (int c = 0; c < n; c++) {
            number value = scale * values[i * n + c];
            s.host[by_rows ? i * s.ld + c : c * s.ld + i] = q.conjugate_x ? conj(value) : value;
        }
    }
    s.device = upload(q.p, s.host, s.count);
    return s;
}

/* ---- Calling the library ---- */

static rocsparse_mat_descr descr_for(problem q) {
    rocsparse_mat_descr descr = new_descr(q.base);
    OK(rocsparse_set_mat_fill_mode(descr, (rocsparse_fill_mode)q.upper));
    OK(rocsparse_set_mat_diag_type(descr, (rocsparse_diag_type)q.unit));
    return descr;
}

/* Returns the info object. Analysis and solve get different buffers. */
static rocsparse_mat_info solve_legacy(problem q, const void* alpha, side b, side x) {
    rocsparse_operation op = operation(q.transpose_a, q.conjugate_a);
    rocsparse_operation op_x = operation(q.transpose_x, q.conjugate_x);
    rocsparse_direction dir = (rocsparse_direction)q.column_blocks;
    rocsparse_mat_descr descr = descr_for(q);
    rocsparse_mat_info info = new_info();
    int m = q.a.m, n = q.nrhs, nnz = q.a.nnz;
    int* offsets = upload_ints(q.a.offsets, m + 1, q.base);
    int* columns = upload_ints(q.a.columns, nnz, q.base);
    void* values = upload(q.p, q.a.values, nnz * q.size * q.size);
    size_t bytes;

#define CSR descr, values, offsets, columns
#define BSR CSR, q.size, info
    if (q.routine == CSRSV) {
        OK(CALL(q.p, csrsv_buffer_size, handle, op, m, nnz, CSR, info, &bytes));
        OK(CALL(q.p, csrsv_analysis, handle, op, m, nnz, CSR, info, FORCE, AUTO, workspace(bytes)));
        OK(CALL(q.p, csrsv_solve, handle, op, m, nnz, alpha, CSR, info, b.device, x.device, AUTO,
                workspace(bytes)));
    } else if (q.routine == CSRSM) {
#define HEAD handle, op, op_x, m, n, nnz, alpha, CSR, b.device, b.ld, info
        OK(CALL(q.p, csrsm_buffer_size, HEAD, AUTO, &bytes));
        OK(CALL(q.p, csrsm_analysis, HEAD, FORCE, AUTO, workspace(bytes)));
        OK(CALL(q.p, csrsm_solve, HEAD, AUTO, workspace(bytes)));
#undef HEAD
    } else if (q.routine == BSRSV) {
        OK(CALL(q.p, bsrsv_buffer_size, handle, dir, op, m, nnz, BSR, &bytes));
        OK(CALL(q.p, bsrsv_analysis, handle, dir, op, m, nnz, BSR, FORCE, AUTO, workspace(bytes)));
        OK(CALL(q.p, bsrsv_solve, handle, dir, op, m, nnz, alpha, BSR, b.device, x.device, AUTO,
                workspace(bytes)));
    } else {
#define HEAD handle, dir, op, op_x, m, n, nnz
        OK(CALL(q.p, bsrsm_buffer_size, HEAD, BSR, &bytes));
        OK(CALL(q.p, bsrsm_analysis, HEAD, BSR, FORCE, AUTO, workspace(bytes)));
        OK(CALL(q.p, bsrsm_solve, HEAD, alpha, BSR, b.device, b.ld, x.device, x.ld, AUTO,
                workspace(bytes)));
#undef HEAD
    }
#undef CSR
#undef BSR
    return info;
}

static rocsparse_dnmat_descr describe(problem q, side s) {
    int m = q.transpose_x ? q.nrhs : q.a.m, n = q.transpose_x ? q.a.m : q.nrhs;
    rocsparse_order order = s.row_major ? rocsparse_order_row : rocsparse_order_column;
    rocsparse_dnmat_descr descr;
    OK(rocsparse_create_dnmat_descr(&descr, m, n, s.ld, s.device, datatype(q.p), order));
    defer(destroy_dnmat, descr);
    return descr;
}

static void solve_generic(problem q, const void* alpha, side b, side x) {
    rocsparse_operation op = operation(q.transpose_a, q.conjugate_a);
    rocsparse_format format = q.coo ? rocsparse_format_coo : rocsparse_format_csr;
    rocsparse_spmat_descr a = new_spmat(q.p, q.a, format, q.wide_offsets ? I64 : I32,
                                        q.wide_columns ? I64 : I32, q.base);
    int fill = q.upper, diagonal = q.unit;
    OK(rocsparse_spmat_set_attribute(a, rocsparse_spmat_fill_mode, &fill, sizeof fill));
    OK(rocsparse_spmat_set_attribute(a, rocsparse_spmat_diag_type, &diagonal, sizeof diagonal));

    size_t bytes = 0;
    for (int stage = 1; stage <= 3; stage++) {
        void* buffer = stage == 1 ? NULL : workspace(bytes);
        size_t* size = stage == 2 ? NULL : &bytes;
        int asked = q.base ? stage : 0; /* auto tells the stages by their null pointers */
        if (q.routine == SPSV)
            OK(rocsparse_spsv(handle, op, alpha, a, new_dnvec(q.p, q.a.m, b.device),
                              new_dnvec(q.p, q.a.m, x.device), datatype(q.p), 0, asked, size,
                              buffer));
        else
            OK(rocsparse_spsm(handle, op, operation(q.transpose_x, q.conjugate_x), alpha, a,
                              describe(q, b), describe(q, x), datatype(q.p), 0, asked, size,
                              buffer));
    }
}

/* Checks the status too. */
static int pivot_of(routine routine, rocsparse_mat_info info) {
    int* at = int_scalar(-5);
    rocsparse_status status =
        routine == CSRSV   ? rocsparse_csrsv_zero_pivot(handle, NULL, info, at)
        : routine == CSRSM ? rocsparse_csrsm_zero_pivot(handle, info, at)
        : routine == BSRSV ? rocsparse_bsrsv_zero_pivot(handle, info, at)
                           : rocsparse_bsrsm_zero_pivot(handle, info, at);
    int position = int_scalar_value(at);
    CHECK(status == (position == -1 ? rocsparse_status_success : rocsparse_status_zero_pivot));
    return position;
}

static int solve_any(problem q, number alpha, side b, side x) {
    if (q.routine < SPSV) return pivot_of(q.routine, solve_legacy(q, scalar(q.p, alpha), b, x));
    solve_generic(q, scalar(q.p, alpha), b, x);
    return -1;
}

/* Solves for a known X, and returns the zero pivot, or -1. X and B are row-major. */
static int check_solution(problem q, number alpha, const number* b_values, const number* x_values) {
    side b = stored(q, b_values, 1 / alpha, q.row_major_b);
    side x = stored(q, x_values, 1, q.in_place ? q.row_major_b : q.row_major_x);
    side result = q.in_place ? b : stored(q, x_values, NAN, q.row_major_x);
    int pivot = solve_any(q, alpha, b, result);
    CHECK_EQUAL(q.p, result.device, x.host, x.count);
    if (!q.in_place) CHECK_EQUAL(q.p, b.device, b.host, b.count);
    return pivot;
}

/* The first `sound` of one right-hand side's unknowns are right, and the others are not finite. */
static int check_breakdown(problem q, const number* b_values, const number* x_values, int sound) {
    side b = stored(q, b_values, 1, false), x = q.in_place ? b : stored(q, b_values, 1, false);
    int pivot = solve_any(q, 1, b, x);
    CHECK_EQUAL(q.p, x.device, x_values, sound);
    number* got = download(q.p, x.device, order_of(q));
    for (int i = sound; i < order_of(q); i++) CHECK(!isfinite(cabs(got[i])));
    return pivot;
}

static problem completed(problem q) {
    q.size = q.size ? q.size : 1;
    q.nrhs = q.nrhs ? q.nrhs : 1;
    q.in_place |= q.routine == CSRSM;
    context("routine %d, precision %d, m %d, size %d, nrhs %d, upper %d, unit %d, op %d %d",
            q.routine, q.p, q.a.m, q.size, q.nrhs, q.upper, q.unit,
            operation(q.transpose_a, q.conjugate_a), operation(q.transpose_x, q.conjugate_x));
    return q;
}

/* Stores each entry, or block, as two halves. */
static matrix in_halves(matrix a, int area) {
    matrix h = {a.m, a.m, 2 * a.nnz, NEW(int, a.m + 1), NEW(int, 2 * a.nnz), NEW(int, 2 * a.nnz),
                NEW(number, 2 * a.nnz * area)};
    for (int i = 0; i <= a.m; i++) h.offsets[i] = 2 * a.offsets[i];
    for (int k = 0; k < h.nnz; k++) {
        h.rows[k] = a.rows[k / 2], h.columns[k] = a.columns[k / 2];
        for (int at = 0; at < area; at++) h.values[k * area + at] = a.values[k / 2 * area + at] / 2;
    }
    return h;
}

static void check_random(problem q) {
    q = completed(q);
    q.a.values = values_for(q);
    if (q.halves) q.a = in_halves(q.a, q.size * q.size);
    number* x = random_numbers(q.p, order_of(q) * q.nrhs);
    CHECK(check_solution(q, is_complex(q.p) ? 2 * I : -2, product(q, x), x) == -1);
}

/* Both triangles, transposed and not. What else does not need another kernel is left to chance. */
static void check_directions(problem q) {
    for (int direction = 0; direction < 4; direction++) {
        q.upper = direction & 1;
        q.transpose_a = direction & 2;
        q.conjugate_a = q.transpose_a && q.routine != BSRSV && random_below(2);
        q.transpose_x = !is_vector(q) && random_below(2);
        q.conjugate_x = q.transpose_x && random_below(2);
        q.base = random_below(2);
        q.unit = random_below(3) == 0;
        q.column_blocks = random_below(2);
        q.in_place = random_below(2);
        q.row_major_b = q.routine == SPSM && random_below(2);
        q.row_major_x = q.routine == SPSM && random_below(2);
        check_random(q);
    }
}

/* ---- Solutions ---- */

/* 2 . 9
 * 1 4 .
 * . 3 1 */
static matrix small(void) { return from_dense(3, 3, (number[]){2, 0, 9, 1, 4, 0, 0, 3, 1}); }

TEST(a_small_system_in_each_direction) {
    problem q = completed((problem){.routine = CSRSV, .p = F64, .a = small()});
    const number b[] = {2, 9, 9};
    CHECK(check_solution(q, 1, b, (number[]){1, 2, 3}) == -1);
    q.unit = true;
    check_solution(q, 1, b, (number[]){2, 7, -12});
    q.upper = true;
    check_solution(q, 1, b, (number[]){-79, 9, 9});
    q.unit = false;
    check_solution(q, 1, b, (number[]){-39.5, 2.25, 9});
    q.transpose_a = true;
    check_solution(q, 1, b, (number[]){1, 2.25, 0});
    q.upper = false;
    check_solution(q, 1, b, (number[]){3.25, -4.5, 9});
}

TEST(the_triangle_cuts_through_a_diagonal_block) {
    problem q = {.routine = BSRSV, .p = F64, .a = grid(1, 1, 1), .size = 2};
    q.a.values = (number[]){2, 6, 1, 4};
    check_solution(completed(q), 1, (number[]){2, 9}, (number[]){1, 2});
    q.column_blocks = true;
    check_solution(completed(q), 1, (number[]){2, 9}, (number[]){1, 0.75});
}

TEST(every_routine_in_every_precision) {
    FOR_PRECISIONS(p) FOR_POINTER_MODES for (routine r = CSRSV; r <= SPSM; r++) {
        problem q = {.routine = r, .p = p, .a = grid(5, 4, 3)};
        q.size = r == BSRSV || r == BSRSM ? 3 : 1;
        q.nrhs = is_vector(q) ? 1 : 3;
        check_directions(q);
    }
}

TEST(conjugation_of_each_operand) {
    for (int flags = 0; flags < 4; flags++)
        check_random((problem){.routine = CSRSM, .p = C64, .a = grid(4, 3, 2), .nrhs = 3,
                               .transpose_a = true, .conjugate_a = flags & 1,
                               .transpose_x = true, .conjugate_x = flags & 2});
}

TEST(rows_of_every_length) {
    const int longest[] = {0, 2, 7, 14, 30, 150};
    for (size_t k = 0; k < COUNT(longest); k++)
        check_directions((problem){.routine = CSRSV, .p = F64, .a = scattered(300, longest[k])});
}

TEST(a_few_very_long_rows) {
    matrix a = with_long_rows(700);
    check_directions((problem){.routine = CSRSV, .p = F64, .a = a});
    check_directions((problem){.routine = CSRSM, .p = F64, .a = a, .nrhs = 5});
    check_directions((problem){.routine = BSRSV, .p = F64, .a = a, .size = 5});
}

TEST(any_number_of_right_hand_sides) {
    const int counts[] = {1, 2, 8, 17, 131};
    for (size_t k = 0; k < COUNT(counts); k++)
        check_directions(
            (problem){.routine = CSRSM, .p = F64, .a = scattered(90, 80), .nrhs = counts[k]});
}

TEST(many_right_hand_sides_in_place_and_apart) {
    problem q = {.routine = SPSM, .p = F64, .a = scattered(150, 140), .nrhs = 21};
    for (int kind = 0; kind < 4; kind++) {
        q.in_place = kind == 3;
        q.row_major_b = q.row_major_x = kind == 2;
        q.upper = kind == 1;
        check_random(q);
    }
}

TEST(blocks_of_any_size) {
    const int sizes[] = {1, 2, 7, 67};
    for (size_t k = 0; k < COUNT(sizes); k++) {
        problem q = {.routine = BSRSV, .p = F64, .a = scattered(5, 4), .size = sizes[k]};
        check_directions(q);
        q.routine = BSRSM;
        q.nrhs = 19;
        check_directions(q);
    }
}

TEST(generic_formats_and_index_widths) {
    for (int kind = 0; kind < 4; kind++) {
        problem q = {.routine = SPSV, .p = F64, .a = grid(7, 5, 2), .coo = kind >= 2};
        q.wide_offsets = kind != 2;
        q.wide_columns = kind % 2;
        check_directions(q);
        q.routine = SPSM;
        q.nrhs = 4;
        check_directions(q);
    }
}

TEST(unsorted_rows) {
    matrix a = with_rows_reversed(scattered(200, 7));
    check_directions((problem){.routine = SPSV, .p = F64, .a = a});
    check_directions((problem){.routine = SPSM, .p = F64, .a = a, .nrhs = 4, .coo = true});
}

TEST(coo_in_any_order) {
    matrix a = scattered(200, 7);
    for (int k = 1; k < a.nnz; k++) {
        int other = random_below(k + 1), row = a.rows[k], column = a.columns[k];
        a.rows[k] = a.rows[other], a.columns[k] = a.columns[other];
        a.rows[other] = row, a.columns[other] = column;
    }
    check_directions((problem){.routine = SPSV, .p = F64, .a = a, .coo = true});
    check_directions((problem){.routine = SPSM, .p = F64, .a = a, .nrhs = 4, .coo = true});
}

TEST(duplicates_add_on_the_diagonal_too) {
    for (routine r = CSRSV; r <= SPSM; r++) {
        problem q = {.routine = r, .p = F64, .a = grid(5, 4, 3), .halves = true};
        q.size = r == BSRSV || r == BSRSM ? 3 : 1;
        q.nrhs = is_vector(q) ? 1 : 3;
        if (r == SPSV) q.a = with_rows_reversed(q.a);
        check_directions(q);
    }
    check_directions((problem){.routine = BSRSV, .p = F64, .a = scattered(5, 4), .size = 67,
        .halves = true});
}

TEST(a_unit_triangle_needs_no_entries) {
    for (routine r = CSRSV; r <= SPSM; r++) {
        problem q = {.routine = r, .p = F64, .a = random_matrix(F64, 9, 9, 0), .unit = true};
        check_random(q);
        q.transpose_a = q.coo = true;
        check_random(q);
    }
}

/* The simulated GPU gets smaller matrices, which still fill it many times over. */
static bool is_simulated(void) {
    char name[256];
    OK(rocsparse_ext_get_device_name(handle, name, sizeof name));
    return strstr(name, "Simulated") != NULL;
}

TEST(levels_wide_enough_for_several_threads) {
    int n = is_simulated() ? 16 : 64;
    problem q = {.routine = CSRSV, .p = F64, .a = grid(2 * n, n, n / 2)};
    check_random(q);
    q.upper = true;
    check_random(q);
    q.routine = CSRSM;
    q.nrhs = 2;
    q.a = scattered(n * n * n / 4, 6);
    check_random(q);
}

/* Two colours, as in a red-black ordering. Every row has entries in the other half, and the first
 * and the last have `longest`. */
static matrix two_coloured(int half, int longest) {
    int m = 2 * half, most = 3 * m + 2 * longest;
    matrix a = {m, m, 0, NEW(int, m + 1), NEW(int, most), NEW(int, most), NULL};
    for (int i = 0; i < m; i++) {
        int count = i == 0 || i == m - 1 ? longest : 3, gap = half / count;
        for (int n = 0; n < count; n++)
            a.columns[a.nnz++] = (i < half ? half : 0) + n * gap + random_below(gap);
        a.offsets[i + 1] = a.nnz;
    }
    return with_diagonal(a);
}

/* On a GPU, ranges of rows could not run side by side here, and so all blocks share each level. */
TEST(two_wide_levels) {
    problem q = {.routine = CSRSV, .p = F64, .a = two_coloured(is_simulated() ? 5000 : 60000, 4500)};
    check_random(q);
    q.routine = SPSM, q.nrhs = 2, q.upper = true;
    check_random(q);
    q.routine = BSRSV, q.nrhs = 1, q.size = 3;
    check_random(q);
}

/* With duplicates a GPU always takes level sets, and with those a panel. */
TEST(many_right_hand_sides_side_by_side) {
    problem q = {.routine = SPSM, .p = F64, .a = with_long_rows(330), .halves = true};
    for (q.nrhs = 17; q.nrhs < 150; q.nrhs += 114) check_directions(q);
}

/* A GPU's block keeps the last few thousand unknowns, and these rows need older ones too. */
TEST(a_deep_triangle_that_reaches_far_back) {
    int m = 9000;
    matrix a = {m, m, 0, NEW(int, m + 1), NEW(int, 4 * m), NEW(int, 4 * m), NULL};
    for (int i = 0; i < m; i++) {
        if (i > 20)
            a.columns[a.nnz++] = random_below(i - 20), a.columns[a.nnz++] = i - 1 - random_below(20);
        a.offsets[i + 1] = a.nnz;
    }
    problem q = {.routine = CSRSV, .p = F64, .a = with_diagonal(a)};
    check_random(q);
    q.routine = CSRSM, q.nrhs = 3, q.transpose_a = true;
    check_random(q);
    q.routine = BSRSV, q.nrhs = 1, q.size = 3;
    check_random(q);
}

/* The analysis gives each line to one wave, and these lines start at every lane. */
TEST(a_large_grid_of_long_lines) {
    int n = is_simulated() ? 13 : 120;
    problem q = {.routine = CSRSV, .p = F64, .a = grid(131, n, n)};
    for (int upper = 0; upper < 2; upper++) {
        q.upper = upper;
        check_random(q);
    }
}

TEST(one_long_chain_ends_with_or_without_a_diagonal_entry) {
    int m = is_slow_device() ? 20000 : 1000000, hole = m / 2;
    problem q = completed((problem){.routine = CSRSV, .p = F64, .a = grid(m, 1, 1)});
    number *b = NEW(number, m), *x = NEW(number, m);
    q.a.values = NEW(number, q.a.nnz);
    for (int k = 0; k < q.a.nnz; k++) q.a.values[k] = q.a.rows[k] == q.a.columns[k] ? 1 : -1;
    for (int i = 0; i < m; i++) b[i] = 1, x[i] = i + 1;
    CHECK(check_solution(q, 1, b, x) == -1);
    q.a.columns[q.a.offsets[hole] + 1]++;
    q.a.columns[q.a.offsets[hole] + 2]++;
    CHECK(check_breakdown(q, b, x, hole) == hole);
}

/* ---- Pivots and analyses ---- */

TEST(the_first_zero_or_missing_pivot_is_reported_and_leaves_no_finite_answer) {
    FOR_POINTER_MODES FOR_BASES(base) for (routine r = CSRSV; r <= SPSM; r++) {
        problem q = completed((problem){.routine = r, .p = F64, .a = small(), .base = base});
        q.a.values[3] = q.a.values[5] = 0;
        int pivot = check_breakdown(q, (number[]){2, 3, 9}, (number[]){1}, 1);
        CHECK(r >= SPSV || pivot == 1 + base);
        q.a = from_dense(3, 3, (number[]){2, 0, 0, 1, 4, 0, 0, 3, 0});
        pivot = check_breakdown(q, (number[]){2, 9, 9}, (number[]){1, 2}, 2);
        CHECK(r >= SPSV || pivot == 2 + base);
        q.unit = true;
        CHECK(check_solution(q, 1, (number[]){1, 3, 9}, (number[]){1, 2, 3}) == -1);
    }
}

TEST(a_pivot_within_a_block_is_reported_by_block_row) {
    FOR_PRECISIONS(p) for (routine r = BSRSV; r <= BSRSM; r++) {
        problem q = {.routine = r, .p = p, .size = 2};
        q.a = from_dense(2, 2, (number[]){1, 0, 0, 1});
        q.a.values = (number[]){1, 0, 0, 1, 1, 0, 1, 0};
        CHECK(check_breakdown(completed(q), (number[]){1, 2, 3, 7}, (number[]){1, 2, 3}, 3) == 1);
    }
}

/* The inverse of the first overflows, and that of the second is subnormal. */
TEST(subnormal_and_huge_pivots_divide_exactly) {
    FOR_PRECISIONS(p) for (routine r = CSRSV; r <= SPSM; r++) {
        bool single = p == F32 || p == C32;
        number turn = is_complex(p) ? 1 + I : 1;
        number tiny = (single ? 0x3p-148 : 0x3p-1073) * turn,
            huge = (single ? 0x3p126 : 0x3p1022) * turn;
        problem q = {.routine = r, .p = p, .a = from_dense(2, 2, (number[]){tiny, 0, 0, huge})};
        CHECK(check_solution(completed(q), 1, (number[]){2 * tiny, huge / 2},
            (number[]){2, 0.5}) == -1);
    }
}

/* csrsv on `small`, one phase at a time. */
typedef struct {
    device_matrix a;
    rocsparse_mat_descr descr;
    rocsparse_mat_info info;
    void *b, *x, *buffer;
} phases;

static phases new_phases(void) {
    phases s = {upload_matrix(F64, small(), 0), new_descr(0), new_info(),
                upload(F64, (number[]){2, 9, 9}, 3), device_memory(3 * sizeof(double)), NULL};
    size_t bytes;
    OK(rocsparse_dcsrsv_buffer_size(handle, NONE, 3, 6, s.descr, s.a.values, s.a.offsets,
                                    s.a.columns, s.info, &bytes));
    s.buffer = workspace(bytes);
    return s;
}

static rocsparse_status analyse(phases s, rocsparse_operation op,
                                rocsparse_analysis_policy policy) {
    return rocsparse_dcsrsv_analysis(handle, op, 3, 6, s.descr, s.a.values, s.a.offsets,
                                     s.a.columns, s.info, policy, AUTO, s.buffer);
}

static rocsparse_status solve(phases s, rocsparse_operation op) {
    return rocsparse_dcsrsv_solve(handle, op, 3, 6, scalar(F64, 1), s.descr, s.a.values,
                                  s.a.offsets, s.a.columns, s.info, s.b, s.x, AUTO, s.buffer);
}

TEST(an_analysis_keeps_no_values_and_a_solve_no_old_pivot) {
    phases s = new_phases();
    void* good = s.a.values;
    s.a.values = upload(F64, (number[]){1, 1, 1, 0, 1, 1}, 6);
    OK(analyse(s, TRANSPOSE, FORCE));
    CHECK(pivot_of(CSRSV, s.info) == -1);
    OK(solve(s, TRANSPOSE));
    CHECK(pivot_of(CSRSV, s.info) == 1);
    s.a.values = good;
    OK(solve(s, TRANSPOSE));
    CHECK(pivot_of(CSRSV, s.info) == -1);
    CHECK_EQUAL(F64, s.x, ((number[]){3.25, -4.5, 9}), 3);
}

TEST(an_info_holds_each_triangle_until_it_is_cleared) {
    phases lower = new_phases(), upper = lower;
    upper.descr = descr_for((problem){.upper = true});
    EXPECT(invalid_pointer, solve(lower, NONE));
    OK(analyse(lower, NONE, REUSE));
    OK(analyse(upper, NONE, REUSE));
    EXPECT(invalid_pointer, solve(lower, TRANSPOSE));
    OK(solve(lower, NONE));
    CHECK_EQUAL(F64, lower.x, ((number[]){1, 2, 3}), 3);

    OK(rocsparse_csrsv_clear(handle, lower.descr, lower.info));
    OK(rocsparse_csrsm_clear(handle, lower.info));
    OK(rocsparse_bsrsv_clear(handle, lower.info));
    OK(rocsparse_bsrsm_clear(handle, lower.info));
    EXPECT(invalid_pointer, solve(lower, NONE));
    OK(solve(upper, NONE));
    CHECK_EQUAL(F64, upper.x, ((number[]){-39.5, 2.25, 9}), 3);
}

TEST(a_reused_analysis_outlives_that_of_the_routine_which_made_it) {
    phases s = new_phases(), broken = s;
    broken.a.columns = device_memory(6 * sizeof(int));
    OK(rocsparse_dcsrsm_analysis(handle, NONE, NONE, 3, 1, 6, scalar(F64, 1), s.descr, s.a.values,
                                 s.a.offsets, s.a.columns, s.b, 3, s.info, FORCE, AUTO, s.buffer));
    EXPECT(invalid_value, analyse(broken, NONE, FORCE));
    EXPECT(invalid_value, analyse(broken, NONE, REUSE));
    OK(analyse(s, NONE, REUSE));
    OK(rocsparse_csrsm_clear(handle, s.info));
    OK(solve(s, NONE));
    CHECK_EQUAL(F64, s.x, ((number[]){1, 2, 3}), 3);
}

TEST(a_solve_reuses_the_levels_of_a_factorisation) {
    phases s = new_phases();
    OK(rocsparse_dcsrilu0_analysis(handle, 3, 6, s.descr, s.a.values, s.a.offsets, s.a.columns,
                                   s.info, FORCE, AUTO, s.buffer));
    OK(analyse(s, NONE, REUSE));
    OK(solve(s, NONE));
    CHECK_EQUAL(F64, s.x, ((number[]){1, 2, 3}), 3);
}

TEST(a_copied_info_solves_and_has_its_own_pivot) {
    phases s = new_phases(), copy = s;
    OK(analyse(s, NONE, FORCE));
    copy.info = new_info();
    OK(rocsparse_copy_mat_info(copy.info, s.info));
    s.a.values = upload(F64, (number[]){0, 1, 1, 1, 1, 1}, 6);
    OK(solve(s, NONE));
    CHECK(pivot_of(CSRSV, s.info) == 0 && pivot_of(CSRSV, copy.info) == -1);
    OK(rocsparse_csrsv_clear(handle, s.descr, s.info));
    OK(solve(copy, NONE));
    CHECK_EQUAL(F64, s.x, ((number[]){1, 2, 3}), 3);
}

TEST(an_info_is_not_copied_over_that_of_a_matrix_of_another_size) {
    phases s = new_phases();
    rocsparse_mat_info other = new_info();
    OK(rocsparse_dcsrmv_analysis(handle, NONE, 3, 3, 6, s.descr, s.a.values, s.a.offsets,
                                 s.a.columns, s.info));
    OK(rocsparse_dcsrmv_analysis(handle, NONE, 2, 3, 4, s.descr, s.a.values, s.a.offsets,
                                 s.a.columns, other));
    EXPECT(invalid_pointer, rocsparse_copy_mat_info(other, s.info));
}

/* On a GPU, all bits set is also the mark of a row that is not done. */
TEST(any_nan_in_the_right_hand_side_spreads_and_ends) {
    phases s = new_phases();
    s.b = device_memory(3 * sizeof(double));
    OK(analyse(s, NONE, FORCE));
    OK(solve(s, NONE));
    for (int i = 0; i < 3; i++) CHECK(isnan(creal(download(F64, s.x, 3)[i])));
}

/* ---- Refusals ---- */

TEST(analysis_refuses_indices_that_would_lead_astray) {
    phases s = new_phases(), t = s;
    s.a.columns = upload_ints((int[]){0, 3, 0, 1, 1, 2}, 6, 0);
    OK(analyse(s, NONE, FORCE));
    EXPECT(invalid_value, analyse(s, TRANSPOSE, FORCE));
    s.descr = descr_for((problem){.upper = true});
    EXPECT(invalid_value, analyse(s, NONE, FORCE));
    t.a.offsets = upload_ints((int[]){0, 4, 2, 6}, 4, 0);
    EXPECT(invalid_value, analyse(t, NONE, FORCE));
    t.a.offsets = upload_ints((int[]){0, 2, 4, 7}, 4, 0);
    EXPECT(invalid_value, analyse(t, NONE, FORCE));
}

TEST(legacy_routines_check_their_arguments_and_allow_empty_systems) {
    phases s = new_phases();
    void* one = scalar(F64, 1);
    size_t few, many;
#define CSR s.descr, s.a.values, s.a.offsets, s.a.columns
    OK(rocsparse_dcsrsv_solve(handle, NONE, 0, 0, NULL, s.descr, NULL, NULL, NULL, s.info, NULL,
                              NULL, AUTO, NULL));
    OK(rocsparse_dcsrsm_solve(handle, NONE, NONE, 3, 0, 6, NULL, CSR, NULL, 3, s.info, AUTO, NULL));
    EXPECT(invalid_size, rocsparse_dcsrsm_solve(handle, NONE, TRANSPOSE, 3, 4, 6, one, CSR, s.b, 3,
                                                s.info, AUTO, s.buffer));
    EXPECT(invalid_size,
           rocsparse_dbsrsm_buffer_size(handle, 0, NONE, NONE, 3, 1, 6, CSR, 0, s.info, &few));
    EXPECT(not_implemented, rocsparse_dbsrsv_analysis(handle, 0, ADJOINT, 3, 6, CSR, 1, s.info,
                                                      FORCE, AUTO, s.buffer));
    OK(rocsparse_dbsrsm_buffer_size(handle, 0, NONE, NONE, 3, 1, 6, CSR, 1, s.info, &few));
    OK(rocsparse_dbsrsm_buffer_size(handle, 0, NONE, NONE, 3, 4000, 6, CSR, 1, s.info, &many));
    CHECK(few == many);
#undef CSR
    EXPECT(invalid_value, analyse(s, NONE, 9));
    OK(rocsparse_set_mat_type(s.descr, rocsparse_matrix_type_symmetric));
    EXPECT(not_implemented, analyse(s, NONE, FORCE));
}

TEST(generic_routines_check_formats_shapes_types_and_stages) {
    phases s = new_phases();
    rocsparse_spmat_descr a = new_spmat(F64, small(), rocsparse_format_csr, I32, I32, 0);
    rocsparse_spmat_descr csc = new_spmat(F64, small(), rocsparse_format_csc, I32, I32, 0);
    rocsparse_dnvec_descr b = new_dnvec(F64, 3, s.b), x = new_dnvec(F64, 3, s.x);
    size_t bytes;
#define SPSV_STAGE(a, x, p, stage, buffer)                                                         \
    rocsparse_spsv(handle, NONE, scalar(p, 1), a, b, x, datatype(p), 0,                            \
                   rocsparse_spsv_stage_##stage, &bytes, buffer)
    EXPECT(not_implemented, SPSV_STAGE(csc, x, F64, buffer_size, NULL));
    EXPECT(not_implemented, SPSV_STAGE(a, x, F32, buffer_size, NULL));
    EXPECT(invalid_size, SPSV_STAGE(a, new_dnvec(F64, 2, s.x), F64, buffer_size, NULL));
    EXPECT(invalid_pointer, SPSV_STAGE(a, x, F64, preprocess, NULL));
    EXPECT(invalid_pointer, SPSV_STAGE(a, x, F64, compute, s.buffer));
#undef SPSV_STAGE
}
