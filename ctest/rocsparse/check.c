#include <limits.h>
#include <math.h>

#include "matrix.h"

#define FOUND(status, call) CHECK((call) == rocsparse_data_status_##status)

typedef enum { CSR, CSC, COO, GEBSR, GEBSC, ELL } format;

/* What the caller says about a matrix. */
typedef struct {
    int base;
    rocsparse_matrix_type type;
    rocsparse_fill_mode uplo;
    rocsparse_storage_mode storage;
} claim;

enum { HEIGHT = 2, WIDTH = 3 };

/* Checks A's arrays as they are: as CSC they hold the transpose. Each block ends in A's entry. */
static rocsparse_data_status verdict(precision p, format f, matrix a, claim c) {
    device_matrix d = upload_matrix(p, a, c.base);
    int width = 0;
    if (f == GEBSR || f == GEBSC) {
        number* blocks = NEW(number, a.nnz * HEIGHT * WIDTH);
        for (int k = 0; k < a.nnz; k++) blocks[(k + 1) * HEIGHT * WIDTH - 1] = a.values[k];
        d.values = upload(p, blocks, a.nnz * HEIGHT * WIDTH);
    } else if (f == ELL) {
        for (int i = 0; i < a.m; i++) width = fmax(width, a.offsets[i + 1] - a.offsets[i]);
        int* columns = NEW(int, a.m * width);
        number* values = NEW(number, a.m * width);
        for (int slot = 0; slot < a.m * width; slot++) {
            int i = slot % a.m, k = a.offsets[i] + slot / a.m;
            columns[slot] = k < a.offsets[i + 1] ? a.columns[k] + c.base : -1;
            values[slot] = k < a.offsets[i + 1] ? a.values[k] : NAN;
        }
        d.columns = upload_ints(columns, a.m * width, 0);
        d.values = upload(p, values, a.m * width);
    }

    rocsparse_data_status status = 99;
    size_t size;
#define RUN(name, ...)                                                                             \
    OK(CALL(p, check_matrix_##name##_buffer_size, handle, __VA_ARGS__, c.base, c.type, c.uplo,     \
            c.storage, &size));                                                                    \
    OK(CALL(p, check_matrix_##name, handle, __VA_ARGS__, c.base, c.type, c.uplo, c.storage,        \
            &status, workspace(size)));                                                            \
    break
    switch (f) {
    case CSR: RUN(csr, a.m, a.n, a.nnz, d.values, d.offsets, d.columns);
    case CSC: RUN(csc, a.n, a.m, a.nnz, d.values, d.offsets, d.columns);
    case COO: RUN(coo, a.m, a.n, a.nnz, d.values, d.rows, d.columns);
    case GEBSR: RUN(gebsr, 0, a.m, a.n, a.nnz, HEIGHT, WIDTH, d.values, d.offsets, d.columns);
    case GEBSC: RUN(gebsc, 1, a.n, a.m, a.nnz, HEIGHT, WIDTH, d.values, d.offsets, d.columns);
    case ELL: RUN(ell, a.m, a.n, width, d.values, d.columns);
    }
    return status;
}

#define FOR_FORMATS_AND_STORAGE(f, c)                                                              \
    for (format f = CSR; f <= ELL; f++)                                                            \
        for (claim c = {.base = f % 2}; c.storage <= 1; c.storage++, c.base ^= 1)

TEST(sound_matrices_pass) {
    static const int shapes[][2] = {{0, 0}, {0, 3}, {3, 0}, {1, 1}, {2, 3000}, {900, 300}};
    FOR_FORMATS_AND_STORAGE(f, c) for (size_t k = 0; k < COUNT(shapes); k++) {
        context("format %d, storage %d, shape %zu", f, c.storage, k);
        int m = shapes[k][0], n = shapes[k][1];
        FOUND(success, verdict(F64, f, random_matrix(F64, m, n, m > 2 ? n / 20 : n), c));
    }
}

TEST(one_fault_among_many_entries_is_found) {
    enum { M = 300, N = 400, LENGTH = 5 };
    int lengths[M];
    for (int i = 0; i < M; i++) lengths[i] = LENGTH;
    FOR_PRECISIONS(p) FOR_FORMATS_AND_STORAGE(f, c) {
        context("format %d, storage %d", f, c.storage);
        matrix a = with_row_lengths(p, M, N, lengths);
        int k = LENGTH * random_below(M), *row = a.columns + k;
        int first = row[0], last = row[LENGTH - 1];
        bool sorted = c.storage == rocsparse_storage_mode_sorted;

        row[0] = last, row[LENGTH - 1] = first;
        if (sorted) FOUND(invalid_sorting, verdict(p, f, a, c));
        if (!sorted) FOUND(success, verdict(p, f, a, c));
        row[0] = sorted ? row[1] : last, row[LENGTH - 1] = last;
        FOUND(duplicate_entry, verdict(p, f, a, c));

        /* From here on, each fault outranks those before it. */
        a.values[k] = is_complex(p) ? __builtin_complex(1.0, (double)NAN) : NAN;
        FOUND(nan, verdict(p, f, a, c));
        a.values[a.nnz - 1] = -INFINITY;
        FOUND(inf, verdict(p, f, a, c));
        for (int bad = 0; bad < 3; bad++) {
            row[1] = (int[]){N, INT_MIN, f == ELL && !c.base ? -2 : -1}[bad];
            FOUND(invalid_index, verdict(p, f, a, c));
        }
        a.offsets[M / 2] = INT_MAX - 1;
        if (f != COO && f != ELL) FOUND(invalid_offset_ptr, verdict(p, f, a, c));
    }
}

TEST(a_triangle_holds_its_diagonal_and_nothing_beyond) {
    matrix lower = from_dense(2, 2, (number[]){1, 0, 2, 3});
    matrix upper = from_dense(2, 2, (number[]){1, 2, 0, 3});
    for (format f = CSR; f <= COO; f++) {
        claim c = {.type = rocsparse_matrix_type_symmetric, .uplo = rocsparse_fill_mode_lower};
        FOUND(success, verdict(F32, f, lower, c));
        FOUND(invalid_fill, verdict(F32, f, upper, c));
        c.uplo = rocsparse_fill_mode_upper;
        FOUND(invalid_fill, verdict(F32, f, lower, c));
        FOUND(success, verdict(F32, f, upper, c));
    }
}

TEST(offsets_count_from_the_first) {
    matrix a = from_dense(2, 2, (number[]){1, 0, 2, 3});
    for (int i = 0; i <= 2; i++) a.offsets[i] += 1000;
    FOUND(success, verdict(F32, CSR, a, (claim){0}));
}

TEST(coo_rows_ascend_and_ell_padding_comes_last) {
    matrix a = from_dense(2, 2, (number[]){1, 0, 2, 3});
    claim unsorted = {.storage = rocsparse_storage_mode_unsorted};
    a.rows[0] = 1, a.rows[1] = 0;
    FOUND(invalid_sorting, verdict(F32, COO, a, unsorted));
    a.rows[2] = 2;
    FOUND(invalid_index, verdict(F32, COO, a, unsorted));
    a.columns[1] = -1;
    FOUND(invalid_sorting, verdict(F32, ELL, a, (claim){0}));
    FOUND(success, verdict(F32, ELL, a, unsorted));
}

TEST(bad_checks_are_refused) {
    void* any = (void*)4;
    const rocsparse_matrix_type triangular = rocsparse_matrix_type_triangular;
    EXPECT(invalid_size, rocsparse_scheck_matrix_coo(handle, 2, 3, 1, any, any, any, 0, triangular,
                                                     0, 0, any, any));
    EXPECT(invalid_value,
           rocsparse_scheck_matrix_ell(handle, 2, 2, 1, any, any, 0, triangular, 0, 0, any, any));
    EXPECT(invalid_size, rocsparse_scheck_matrix_gebsr(handle, 0, 2, 2, 1, 0, 1, any, any, any, 0,
                                                       0, 0, 0, any, any));
    EXPECT(invalid_pointer,
           rocsparse_scheck_matrix_csc(handle, 2, 2, 1, any, any, any, 0, 0, 0, 0, NULL, any));

    int* offsets = upload_ints((int[]){0, 2}, 2, 0);
    size_t size;
    OK(rocsparse_scheck_matrix_csr_buffer_size(handle, 1, 2, 1, any, offsets, any, 0, 0, 0, 0,
                                               &size));
    EXPECT(invalid_value, rocsparse_scheck_matrix_csr(handle, 1, 2, 1, any, offsets, any, 0, 0, 0,
                                                      0, any, workspace(size)));
}
