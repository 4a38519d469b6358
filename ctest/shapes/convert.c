/* The awkward matrices in conversions, sorts, prunes and checks. */
#include "shapes.h"

/* Transposition is stable, so twice is a stable sort of each row. */
static matrix sorted(matrix a) { return apply_operation(T, apply_operation(T, a)); }

TEST(offsets_to_rows_and_back) {
    FOR_SHAPES(s, SORTED) {
        int *rows = room_for_ints(s.a.nnz), *offsets = room_for_ints(s.a.m + 1);
        OK(rocsparse_csr2coo(handle, s.d.offsets, s.a.nnz, s.a.m, rows, s.base));
        CHECK_INTS(rows, s.a.rows, s.a.nnz, s.base);
        OK(rocsparse_coo2csr(handle, rows, s.a.nnz, s.a.m, offsets, s.base));
        CHECK_INTS(offsets, s.a.offsets, s.a.m + 1, s.base);
    }
}

TEST(transposition) {
    const rocsparse_action numeric = rocsparse_action_numeric;
    FOR_SHAPES(s, DUPLICATES) {
        int m = s.a.m, n = s.a.n, nnz = s.a.nnz;
        matrix t = apply_operation(T, s.a);
        device_matrix c = room_for(F64, t, 1);
        size_t size;
        OK(rocsparse_csr2csc_buffer_size(handle, m, n, nnz, s.d.offsets, s.d.columns, numeric,
                                         &size));
        OK(rocsparse_dcsr2csc(handle, m, n, nnz, ARRAYS(s.d), c.values, c.columns, c.offsets,
                              numeric, s.base, workspace(size)));
        check_stored(F64, c, t, 1, s.base);

        /* Blocks of 1 by 2 that hold the entry and its negative. */
        number *given = NEW(number, 2 * nnz), *moved = NEW(number, 2 * nnz);
        for (int k = 0; k < 2 * nnz; k++) {
            given[k] = (k % 2 ? -1 : 1) * s.a.values[k / 2];
            moved[k] = (k % 2 ? -1 : 1) * t.values[k / 2];
        }
        s.d.values = upload(F64, given, 2 * nnz), t.values = moved, c = room_for(F64, t, 2);
        OK(rocsparse_dgebsr2gebsc_buffer_size(handle, m, n, nnz, ARRAYS(s.d), 1, 2, &size));
        OK(rocsparse_dgebsr2gebsc(handle, m, n, nnz, ARRAYS(s.d), 1, 2, c.values, c.columns,
                                  c.offsets, numeric, s.base, workspace(size)));
        check_stored(F64, c, t, 2, s.base);
    }
}

static int* identity(int count) {
    int* permutation = room_for_ints(count);
    OK(rocsparse_create_identity_permutation(handle, count, permutation));
    return permutation;
}

/* The values of `expected` are the places from which its entries came. */
static void check_sorted(int* indices, int* permutation, matrix expected, int base) {
    int* places = NEW(int, expected.nnz);
    for (int k = 0; k < expected.nnz; k++) places[k] = (int)creal(expected.values[k]);
    CHECK_INTS(indices, expected.columns, expected.nnz, base);
    CHECK_INTS(permutation, places, expected.nnz, 0);
}

TEST(sorts) {
    FOR_SHAPES(s, DUPLICATES) {
        int m = s.a.m, n = s.a.n, nnz = s.a.nnz, *order = identity(nnz);
        for (int k = 0; k < nnz; k++) s.a.values[k] = k;
        matrix by_rows = sorted(s.a), by_columns = apply_operation(T, s.a);
        device_matrix d = s.d;
        size_t size;
        OK(rocsparse_csrsort_buffer_size(handle, m, n, nnz, d.offsets, d.columns, &size));
        OK(rocsparse_csrsort(handle, m, n, nnz, s.descr, d.offsets, d.columns, order,
                             workspace(size)));
        check_sorted(d.columns, order, by_rows, s.base);

        d = upload_matrix(F64, s.a, s.base), order = identity(nnz);
        OK(rocsparse_cscsort_buffer_size(handle, n, m, nnz, d.offsets, d.columns, &size));
        OK(rocsparse_cscsort(handle, n, m, nnz, s.descr, d.offsets, d.columns, order,
                             workspace(size)));
        check_sorted(d.columns, order, by_rows, s.base);

        d = upload_matrix(F64, s.a, s.base), order = identity(nnz);
        OK(rocsparse_coosort_buffer_size(handle, m, n, nnz, d.rows, d.columns, &size));
        OK(rocsparse_coosort_by_column(handle, m, n, nnz, d.rows, d.columns, order,
                                       workspace(size)));
        check_sorted(d.rows, order, by_columns, s.base);
        CHECK_INTS(d.columns, by_columns.rows, nnz, s.base);
        OK(rocsparse_coosort_by_row(handle, m, n, nnz, d.rows, d.columns, order, workspace(size)));
        check_sorted(d.columns, order, by_rows, s.base);
        CHECK_INTS(d.rows, by_rows.rows, nnz, s.base);
    }
}

/* ---- Blocks ---- */

TEST(csr_to_blocks) {
    FOR_SHAPES(s, DUPLICATES) {
        int m = s.a.m, n = s.a.n, count = -1;
        rocsparse_direction dir = direction_for(s);
        rocsparse_mat_descr to = new_descr(!s.base);
        matrix expected = with_blocks(s.a, (block){3, 3, dir}).blocks;
        device_matrix c = room_for(F64, expected, 9);
        OK(rocsparse_csr2bsr_nnz(handle, dir, m, n, s.descr, s.d.offsets, s.d.columns, 3, to,
                                 c.offsets, &count));
        CHECK(count == expected.nnz);
        OK(rocsparse_dcsr2bsr(handle, dir, m, n, s.descr, ARRAYS(s.d), 3, to, ARRAYS(c)));
        check_stored(F64, c, expected, 9, !s.base);

        size_t size;
        expected = with_blocks(s.a, (block){2, 3, dir}).blocks, c = room_for(F64, expected, 6);
        OK(rocsparse_dcsr2gebsr_buffer_size(handle, dir, m, n, s.descr, ARRAYS(s.d), 2, 3, &size));
        void* buffer = workspace(size);
        count = -1;
        OK(rocsparse_csr2gebsr_nnz(handle, dir, m, n, s.descr, s.d.offsets, s.d.columns, to,
                                   c.offsets, 2, 3, &count, buffer));
        CHECK(count == expected.nnz);
        OK(rocsparse_dcsr2gebsr(handle, dir, m, n, s.descr, ARRAYS(s.d), to, ARRAYS(c), 2, 3,
                                buffer));
        check_stored(F64, c, expected, 6, !s.base);
    }
}

TEST(blocks_to_csr) {
    FOR_SHAPES(s, SORTED) for (int width = 2; width <= 3; width++) {
        blocked a = blocks_for(s, 2, width);
        matrix expected = without_blocks(a);
        device_matrix d = upload_blocked(F64, a, s.base), c = room_for(F64, expected, 1);
        rocsparse_mat_descr to = new_descr(!s.base);
#define FROM handle, a.shape.direction, s.a.m, s.a.n, s.descr, ARRAYS(d)
        OK(width == 2 ? rocsparse_dbsr2csr(FROM, 2, to, ARRAYS(c))
                      : rocsparse_dgebsr2csr(FROM, 2, width, to, ARRAYS(c)));
        check_stored(F64, c, expected, 1, !s.base);
    }
}

TEST(blocks_to_other_blocks) {
    FOR_SHAPES(s, UNSORTED) {
        int mb = s.a.m, nb = s.a.n, nnzb = s.a.nnz, count = -1;
        blocked a = blocks_for(s, 2, 3);
        rocsparse_direction dir = a.shape.direction;
        matrix expected = with_blocks(without_blocks(a), (block){3, 2, dir}).blocks;
        device_matrix d = upload_blocked(F64, a, s.base), c = room_for(F64, expected, 6);
        rocsparse_mat_descr to = new_descr(!s.base);
        size_t size;
        OK(rocsparse_dgebsr2gebsr_buffer_size(handle, dir, mb, nb, nnzb, s.descr, ARRAYS(d), 2, 3,
                                              3, 2, &size));
        void* buffer = workspace(size);
        OK(rocsparse_gebsr2gebsr_nnz(handle, dir, mb, nb, nnzb, s.descr, d.offsets, d.columns, 2, 3,
                                     to, c.offsets, 3, 2, &count, buffer));
        CHECK(count == expected.nnz);
        OK(rocsparse_dgebsr2gebsr(handle, dir, mb, nb, nnzb, s.descr, ARRAYS(d), 2, 3, to,
                                  ARRAYS(c), 3, 2, buffer));
        check_stored(F64, c, expected, 6, !s.base);
    }
}

/* ---- Dense matrices ---- */

/* A on the host, and NaN in its place on the device. */
static dense_batch dense_target(matrix a, layout l) {
    dense_batch x = padded_nan(a.m, a.n, l);
    number* elements = to_dense(a);
    for (int at = 0; at < a.m * a.n; at++) *dense_place(x, 0, at / a.n, at % a.n) = elements[at];
    return x;
}

static dense_batch dense_source(matrix a) {
    dense_batch x = dense_target(a, ODD_COLUMNS);
    send_dense(x);
    return x;
}

TEST(sparse_to_dense) {
    static const rocsparse_format formats[] = {CSR, CSC, COO};
    FOR_SHAPES(s, DUPLICATES) {
        int m = s.a.m, n = s.a.n;
        dense_batch x = dense_target(s.a, ODD_COLUMNS);
        OK(rocsparse_dcsr2dense(handle, m, n, s.descr, ARRAYS(s.d), x.device, x.ld));
        CHECK_DENSE(x);
        /* A's arrays are also the CSC ones of its transpose. */
        x = dense_target(s.a, ODD_ROWS);
        OK(rocsparse_dcsc2dense(handle, n, m, s.descr, ARRAYS(s.d), x.device, x.ld));
        CHECK_DENSE(x);
        x = dense_target(s.a, ODD_COLUMNS);
        OK(rocsparse_dcoo2dense(handle, m, n, s.a.nnz, s.descr, s.d.values, s.d.rows, s.d.columns,
                                x.device, x.ld));
        CHECK_DENSE(x);

        for (size_t f = 0; f < COUNT(formats); f++) {
            rocsparse_spmat_descr a = new_spmat(F64, s.a, formats[f], I32, I32, s.base);
            size_t size;
            x = dense_target(s.a, ODD_ROWS);
            OK(rocsparse_sparse_to_dense(handle, a, x.descr, 0, &size, NULL));
            OK(rocsparse_sparse_to_dense(handle, a, x.descr, 0, &size, workspace(size)));
            CHECK_DENSE(x);
        }
    }
}

static int* row_lengths(matrix a) {
    int* lengths = NEW(int, a.m);
    for (int k = 0; k < a.nnz; k++) lengths[a.rows[k]]++;
    return lengths;
}

TEST(dense_to_sparse) {
    FOR_SHAPES(s, SORTED) for (int by_columns = 0; by_columns <= 1; by_columns++) {
        matrix expected = apply_operation(by_columns ? T : N, s.a);
        dense_batch x = dense_source(s.a);
        int *lengths = room_for_ints(expected.m), nnz = -1;
#define SOURCE s.a.m, s.a.n, s.descr, x.device, x.ld, lengths
        OK(rocsparse_dnnz(handle, by_columns, SOURCE, &nnz));
        CHECK(nnz == expected.nnz);
        CHECK_INTS(lengths, row_lengths(expected), expected.m, 0);
        device_matrix c = room_for(F64, expected, 1);
        OK((by_columns ? rocsparse_ddense2csc : rocsparse_ddense2csr)(handle, SOURCE, ARRAYS(c)));
        check_stored(F64, c, expected, 1, s.base);
        if (by_columns) continue;

        c = room_for(F64, expected, 1), c.rows = room_for_ints(nnz);
        OK(rocsparse_ddense2coo(handle, SOURCE, c.values, c.rows, c.columns));
        CHECK_INTS(c.rows, expected.rows, nnz, s.base);
        CHECK_INTS(c.columns, expected.columns, nnz, s.base);
        CHECK_EQUAL(F64, c.values, expected.values, nnz);
    }
}

/* ---- Prunes ---- */

/* Magnitudes are at most 1, so these keep all, some and none. */
#define FOR_THRESHOLDS(threshold) for (double threshold = 0; threshold <= 1; threshold += 0.5)

TEST(compression) {
    FOR_SHAPES(s, SORTED) FOR_THRESHOLDS(threshold) {
        matrix expected = above(s.a, threshold);
        device_matrix c = room_for(F64, expected, 1);
        int m = s.a.m, *lengths = room_for_ints(m), nnz = -1;
        OK(rocsparse_dnnz_compress(handle, m, s.descr, s.d.values, s.d.offsets, lengths, &nnz,
                                   threshold));
        CHECK(nnz == expected.nnz);
        CHECK_INTS(lengths, row_lengths(expected), m, 0);
        OK(rocsparse_dcsr2csr_compress(handle, m, s.a.n, s.descr, ARRAYS(s.d), s.a.nnz, lengths,
                                       ARRAYS(c), threshold));
        check_stored(F64, c, expected, 1, s.base);
    }
}

/* The three calls of a prune. The rest of the arguments are those before C's descriptor. */
#define CHECK_PRUNE(name, suffix, kept, ...)                                                       \
    do {                                                                                           \
        matrix expected = kept;                                                                    \
        device_matrix c = room_for(F64, expected, 1);                                              \
        size_t size;                                                                               \
        int nnz = -1;                                                                              \
        OK(name##suffix##_buffer_size(handle, __VA_ARGS__, s.descr, ARRAYS(c), LAST(&size)));      \
        void* buffer = workspace(size);                                                            \
        OK(name##_nnz##suffix(handle, __VA_ARGS__, s.descr, c.offsets, &nnz, LAST(buffer)));       \
        CHECK(nnz == expected.nnz);                                                                \
        OK(name##suffix(handle, __VA_ARGS__, s.descr, ARRAYS(c), LAST(buffer)));                   \
        check_stored(F64, c, expected, 1, s.base);                                                 \
    } while (0)
#define FROM_CSR s.a.m, s.a.n, s.a.nnz, s.descr, ARRAYS(s.d)
#define FROM_DENSE s.a.m, s.a.n, x.device, x.ld

TEST(prunes_by_threshold) {
#define LAST(argument) argument
    FOR_SHAPES(s, SORTED) FOR_THRESHOLDS(threshold) {
        dense_batch x = dense_source(s.a);
        CHECK_PRUNE(rocsparse_dprune_csr2csr, , above(s.a, threshold), FROM_CSR, &threshold);
        CHECK_PRUNE(rocsparse_dprune_dense2csr, , above(s.a, threshold), FROM_DENSE, &threshold);
    }
#undef LAST
}

TEST(prunes_by_percentage) {
#define LAST(argument) info, argument
    rocsparse_mat_info info = new_info();
    FOR_SHAPES(s, SORTED) {
        dense_batch x = dense_source(s.a);
        double of_entries = percentile(s.a.values, s.a.nnz, 50);
        double of_elements = percentile(to_dense(s.a), s.a.m * s.a.n, 87.5);
        CHECK_PRUNE(rocsparse_dprune_csr2csr, _by_percentage, above(s.a, of_entries), FROM_CSR, 50);
        CHECK_PRUNE(rocsparse_dprune_dense2csr, _by_percentage, above(s.a, of_elements), FROM_DENSE,
                    87.5);
    }
#undef LAST
}

/* ---- Checks ---- */

/* What check_matrix_NAME says of a general matrix that is declared sorted. */
#define CHECK_VERDICT(name, expected, ...)                                                         \
    do {                                                                                           \
        size_t size;                                                                               \
        rocsparse_data_status verdict = rocsparse_data_status_nan;                                 \
        OK(rocsparse_dcheck_matrix_##name##_buffer_size(handle, __VA_ARGS__, s.base, 0, 0, 0,      \
                                                        &size));                                   \
        OK(rocsparse_dcheck_matrix_##name(handle, __VA_ARGS__, s.base, 0, 0, 0, &verdict,          \
                                          workspace(size)));                                       \
        CHECK(verdict == (expected));                                                              \
    } while (0)

TEST(checks_find_the_disorder_and_nothing_else) {
    FOR_SHAPES(s, DUPLICATES) {
        int m = s.a.m, n = s.a.n, nnz = s.a.nnz;
        if (s.rows == DUPLICATES) s.d = upload_matrix(F64, sorted(s.a), s.base);
        rocsparse_data_status fault = s.rows == SORTED     ? rocsparse_data_status_success
                                      : s.rows == UNSORTED ? rocsparse_data_status_invalid_sorting
                                                           : rocsparse_data_status_duplicate_entry;
        CHECK_VERDICT(csr, fault, m, n, nnz, ARRAYS(s.d));
        CHECK_VERDICT(csc, fault, n, m, nnz, ARRAYS(s.d));
        CHECK_VERDICT(coo, fault, m, n, nnz, s.d.values, s.d.rows, s.d.columns);
        s.d.values = upload(F64, random_numbers(F64, 6 * nnz), 6 * nnz);
        CHECK_VERDICT(gebsr, fault, direction_for(s), m, n, nnz, 2, 3, ARRAYS(s.d));
        CHECK_VERDICT(gebsc, fault, direction_for(s), n, m, nnz, 2, 3, ARRAYS(s.d));
    }
}
