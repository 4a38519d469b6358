/* The awkward matrices in products and sums. */
#include "shapes.h"
#include "sparse_sum.h"

#define REAL rocsparse_datatype_f64_r

static const double ALPHA = -2;
static const rocsparse_direction BY_ROWS = rocsparse_direction_row;
static const rocsparse_format FORMATS[] = {CSR, CSC, COO, rocsparse_format_coo_aos};

/* ---- Sparse vectors: A's elements row after row, as one vector ---- */

static int* flat_indices(matrix a) {
    int* indices = NEW(int, a.nnz);
    for (int k = 0; k < a.nnz; k++) indices[k] = a.rows[k] * a.n + a.columns[k];
    return indices;
}

TEST(level_1_updates_and_sums) {
    FOR_SHAPES(s, UNSORTED) {
        int size = s.a.m * s.a.n, nnz = s.a.nnz, *at = flat_indices(s.a);
        number *x = s.a.values, *y = random_numbers(F64, size), dot = 0;
        int* d_at = upload_ints(at, nnz, s.base);
        double *d_y = upload(F64, y, size), result = -1, cosine = 0.5, sine = 0.25;

        OK(rocsparse_daxpyi(handle, nnz, &ALPHA, s.d.values, d_at, d_y, s.base));
        for (int k = 0; k < nnz; k++) y[at[k]] += ALPHA * x[k], dot += x[k] * y[at[k]];
        CHECK_EQUAL(F64, d_y, y, size);
        OK(rocsparse_ddoti(handle, nnz, s.d.values, d_at, d_y, &result, s.base));
        CHECK(result == dot);

        OK(rocsparse_droti(handle, nnz, s.d.values, d_at, d_y, &cosine, &sine, s.base));
        for (int k = 0; k < nnz; k++) {
            number turned = cosine * x[k] + sine * y[at[k]];
            y[at[k]] = cosine * y[at[k]] - sine * x[k], x[k] = turned;
        }
        CHECK_EQUAL(F64, s.d.values, x, nnz);
        CHECK_EQUAL(F64, d_y, y, size);
    }
}

static void destroy_spvec(void* x) { rocsparse_destroy_spvec_descr(x); }

TEST(level_1_moves) {
    FOR_SHAPES(s, UNSORTED) {
        int size = s.a.m * s.a.n, nnz = s.a.nnz;
        int* at = upload_ints(flat_indices(s.a), nnz, s.base);
        double *y = room_for_values(size), *copied = room_for_values(nnz);
        double *moved = room_for_values(nnz), one = 1, zero = 0;
        rocsparse_spvec_descr x;
        OK(rocsparse_create_spvec_descr(&x, size, nnz, at, s.d.values, I32, s.base, REAL));
        defer(destroy_spvec, x);

        OK(rocsparse_axpby(handle, &one, x, &zero, new_dnvec(F64, size, y)));
        CHECK_EQUAL(F64, y, to_dense(s.a), size);
        OK(rocsparse_dgthr(handle, nnz, y, copied, at, s.base));
        CHECK_EQUAL(F64, copied, s.a.values, nnz);
        OK(rocsparse_dgthrz(handle, nnz, y, moved, at, s.base));
        CHECK_EQUAL(F64, y, NEW(number, size), size);
        OK(rocsparse_dsctr(handle, nnz, moved, at, y, s.base));
        CHECK_EQUAL(F64, y, to_dense(s.a), size);
    }
}

/* x is A's middle row. rocSPARSE takes its indices as zero-based. */
TEST(gemvi) {
    FOR_SHAPES(s, UNSORTED) FOR_BETAS(beta) {
        int m = s.a.m < 70 ? s.a.m : 70, first = s.a.offsets[s.a.m / 2];
        int nnz = m ? s.a.offsets[s.a.m / 2 + 1] - first : 0, *at = s.a.columns + first;
        dense_batch a = padded(N, m, s.a.n, ODD_COLUMNS);
        number *x = s.a.values + first, *y = random_numbers(F64, m);
        double* d_y = upload(F64, beta ? y : all_nan(m), m);
        for (int i = 0; i < m; i++) {
            y[i] *= beta;
            for (int k = 0; k < nnz; k++) y[i] += ALPHA * dense_value(a, 0, i, at[k]) * x[k];
        }
        size_t size;
        OK(rocsparse_dgemvi_buffer_size(handle, N, m, s.a.n, nnz, &size));
        OK(rocsparse_dgemvi(handle, N, m, s.a.n, &ALPHA, a.device, a.ld, nnz, upload(F64, x, nnz),
                            upload_ints(at, nnz, 0), &beta, d_y, 0, workspace(size)));
        CHECK_EQUAL(F64, d_y, y, m);
    }
}

/* ---- Times a vector ---- */

TEST(spmv_in_every_format_and_operation) {
    FOR_SHAPES(s, DUPLICATES) for (size_t f = 0; f < COUNT(FORMATS); f++) FOR_OPERATIONS(op) {
        rocsparse_spmat_descr a = new_spmat(F64, s.a, FORMATS[f], I32, I32, s.base);
        FOR_BETAS(beta) {
            product v = random_product(F64, op, s.a, beta);
            if (beta) OK(spmv(v, a, rocsparse_spmv_stage_preprocess));
            OK(spmv(v, a, rocsparse_spmv_stage_compute));
            check_product(v);
        }
    }
}

TEST(csrmv_and_coomv) {
    FOR_SHAPES(s, DUPLICATES) FOR_OPERATIONS(op) FOR_BETAS(beta) {
        int m = s.a.m, n = s.a.n, nnz = s.a.nnz;
        rocsparse_mat_info info = new_info();
        OK(rocsparse_dcsrmv_analysis(handle, op, m, n, nnz, s.descr, ARRAYS(s.d), info));
        product v = random_product(F64, op, s.a, beta), w = random_product(F64, op, s.a, beta);
        OK(rocsparse_dcsrmv(handle, op, m, n, nnz, v.alpha, s.descr, ARRAYS(s.d), info, v.x, v.beta,
                            v.y));
        check_product(v);
        OK(rocsparse_dcoomv(handle, op, m, n, nnz, w.alpha, s.descr, s.d.values, s.d.rows,
                            s.d.columns, w.x, w.beta, w.y));
        check_product(w);
    }
}

static int longest_row(matrix a) {
    int longest = 0;
    for (int i = 0; i < a.m; i++)
        if (a.offsets[i + 1] - a.offsets[i] > longest) longest = a.offsets[i + 1] - a.offsets[i];
    return longest;
}

TEST(ell_from_csr_in_products_and_back) {
    FOR_SHAPES(s, DUPLICATES) {
        int m = s.a.m, n = s.a.n, width = -1, nnz = -1;
        rocsparse_mat_descr ell = new_descr(!s.base);
        OK(rocsparse_csr2ell_width(handle, m, s.descr, s.d.offsets, ell, &width));
        CHECK(width == longest_row(s.a));
        int* columns = room_for_ints(m * width);
        double* values = room_for_values(m * width);
        OK(rocsparse_dcsr2ell(handle, m, s.descr, ARRAYS(s.d), ell, width, values, columns));

        FOR_OPERATIONS(op) FOR_BETAS(beta) {
            product v = random_product(F64, op, s.a, beta);
            OK(rocsparse_dellmv(handle, op, m, n, v.alpha, ell, values, columns, width, v.x, v.beta,
                                v.y));
            check_product(v);
        }

        device_matrix c = room_for(F64, s.a, 1);
        OK(rocsparse_ell2csr_nnz(handle, m, n, ell, width, columns, s.descr, c.offsets, &nnz));
        CHECK(nnz == s.a.nnz);
        OK(rocsparse_dell2csr(handle, m, n, ell, width, values, columns, s.descr, ARRAYS(c)));
        check_stored(F64, c, s.a, 1, s.base);
    }
}

static void destroy_hyb(void* hyb) { rocsparse_destroy_hyb_mat(hyb); }

TEST(hyb_from_csr_in_products_and_back) {
    FOR_SHAPES(s, DUPLICATES) for (int part = 0; part <= rocsparse_hyb_partition_max; part++) {
        rocsparse_hyb_mat hyb;
        OK(rocsparse_create_hyb_mat(&hyb));
        defer(destroy_hyb, hyb);
        bool flat = s.a.m == 0 || s.a.n == 0;
#define TO_HYB                                                                                     \
    rocsparse_dcsr2hyb(handle, s.a.m, s.a.n, s.descr, ARRAYS(s.d), hyb, s.a.nnz > 0, part)
        /* The ELL part may be at most twice as wide as the mean row. */
        if (!flat && part == rocsparse_hyb_partition_max &&
            longest_row(s.a) > (2 * s.a.nnz - 1) / s.a.m + 1) {
            EXPECT(invalid_value, TO_HYB);
            continue;
        }
        OK(TO_HYB);

        FOR_OPERATIONS(op) FOR_BETAS(beta) {
            product v = random_product(F64, op, s.a, beta);
            rocsparse_status status =
                rocsparse_dhybmv(handle, op, v.alpha, s.descr, hyb, v.x, v.beta, v.y);
            /* As the original does, it refuses null vectors if the object looks unfilled. */
            CHECK(status == (s.a.m + s.a.n > 0 ? 0 : rocsparse_status_invalid_pointer));
            check_product(v);
        }

        size_t size;
        device_matrix c = room_for(F64, s.a, 1);
        OK(rocsparse_hyb2csr_buffer_size(handle, s.descr, hyb, c.offsets, &size));
        OK(rocsparse_dhyb2csr(handle, s.descr, hyb, ARRAYS(c), workspace(size)));
        check_stored(F64, c, s.a, 1, s.base);
    }
}

TEST(blocks_times_a_vector) {
    FOR_SHAPES(s, UNSORTED) FOR_BETAS(beta) {
        int mb = s.a.m, nb = s.a.n, nnzb = s.a.nnz;
        blocked oblong = blocks_for(s, 2, 3), square = blocks_for(s, 2, 2);
        rocsparse_direction dir = square.shape.direction;
        device_matrix d = upload_blocked(F64, oblong, s.base);
        product v = random_product(F64, N, without_blocks(oblong), beta);
        OK(rocsparse_dgebsrmv(handle, dir, N, mb, nb, nnzb, v.alpha, s.descr, ARRAYS(d), 2, 3, v.x,
                              v.beta, v.y));
        check_product(v);

        matrix a = without_blocks(square);
        d = upload_blocked(F64, square, s.base);
        v = random_product(F64, N, a, beta);
        OK(rocsparse_dbsrmv(handle, dir, N, mb, nb, nnzb, v.alpha, s.descr, ARRAYS(d), 2, v.x,
                            v.beta, v.y));
        check_product(v);

        v = random_product(F64, N, a, beta);
        int* every_row = upload_ints(random_subset(mb, mb), mb, s.base);
        OK(rocsparse_dbsrxmv(handle, dir, N, mb, mb, nb, nnzb, v.alpha, s.descr, d.values,
                             every_row, d.offsets, d.offsets + 1, d.columns, 2, v.x, v.beta, v.y));
        check_product(v);
    }
}

/* ---- Times a dense matrix ---- */

enum { WIDTH = 3 };

/* C for C = ALPHA A B + beta C: as it starts on the device, and as it ends on the host. */
static dense_batch result_of(matrix a, dense_batch b, double beta, layout l) {
    dense_batch c = beta ? padded(N, a.m, WIDTH, l) : padded_nan(a.m, WIDTH, l);
    for (int j = 0; j < WIDTH; j++) {
        for (int i = 0; i < a.m; i++) *dense_place(c, 0, i, j) *= beta;
        for (int k = 0; k < a.nnz; k++)
            *dense_place(c, 0, a.rows[k], j) +=
                ALPHA * a.values[k] * dense_value(b, 0, a.columns[k], j);
    }
    return c;
}

TEST(spmm_in_every_format_and_order) {
    FOR_SHAPES(s, DUPLICATES) for (int f = 0; f < 3; f++) FOR_BETAS(beta) {
        rocsparse_spmat_descr a = new_spmat(F64, s.a, FORMATS[f], I32, I32, s.base);
        for (rocsparse_operation op = N; op <= T; op++) {
            layout l = s.base == !beta ? ODD_ROWS : ODD_COLUMNS;
            matrix applied = apply_operation(op, s.a);
            dense_batch b = padded(N, applied.n, WIDTH, l), c = result_of(applied, b, beta, l);
            size_t size = 0;
            for (int stage = rocsparse_spmm_stage_buffer_size;
                 stage <= rocsparse_spmm_stage_compute; stage++)
                OK(rocsparse_spmm(handle, op, N, &ALPHA, a, b.descr, &beta, c.descr, REAL, 0, stage,
                                  &size, workspace(size)));
            CHECK_DENSE(c);
        }
    }
}

TEST(csrmm_and_gemmi) {
    FOR_SHAPES(s, DUPLICATES) FOR_BETAS(beta) {
        int m = s.a.m, n = s.a.n, nnz = s.a.nnz;
        dense_batch b = padded(N, n, WIDTH, ODD_COLUMNS), c = result_of(s.a, b, beta, ODD_COLUMNS);
        OK(rocsparse_dcsrmm(handle, N, N, m, WIDTH, n, nnz, &ALPHA, s.descr, ARRAYS(s.d), b.device,
                            b.ld, &beta, c.device, c.ld));
        CHECK_DENSE(c);

        /* C^T = B^T A^T, and a row-major matrix is its column-major transpose. */
        b = padded(N, n, WIDTH, ODD_ROWS), c = result_of(s.a, b, beta, ODD_ROWS);
        OK(rocsparse_dgemmi(handle, N, T, WIDTH, m, n, nnz, &ALPHA, b.device, b.ld, s.descr,
                            ARRAYS(s.d), &beta, c.device, c.ld));
        CHECK_DENSE(c);
    }
}

TEST(blocks_times_a_dense_matrix) {
    FOR_SHAPES(s, UNSORTED) FOR_BETAS(beta) for (int width = 2; width <= 3; width++) {
        blocked blocks = blocks_for(s, 2, width);
        matrix a = without_blocks(blocks);
        device_matrix d = upload_blocked(F64, blocks, s.base);
        dense_batch b = padded(N, a.n, WIDTH, ODD_COLUMNS), c = result_of(a, b, beta, ODD_COLUMNS);
#define SPARSE handle, blocks.shape.direction, N, N, s.a.m, WIDTH, s.a.n, s.a.nnz, &ALPHA, s.descr
#define DENSE b.device, b.ld, &beta, c.device, c.ld
        OK(width == 2 ? rocsparse_dbsrmm(SPARSE, ARRAYS(d), 2, DENSE)
                      : rocsparse_dgebsrmm(SPARSE, ARRAYS(d), 2, width, DENSE));
        CHECK_DENSE(c);
    }
}

TEST(sddmm_in_every_format) {
    FOR_SHAPES(s, DUPLICATES) for (size_t f = 0; f < COUNT(FORMATS); f++) FOR_BETAS(beta) {
        dense_batch a = padded(N, s.a.m, WIDTH, ODD_ROWS), b = padded(N, WIDTH, s.a.n, ODD_COLUMNS);
        matrix given = s.a, expected = s.a;
        if (!beta) given.values = all_nan(s.a.nnz);
        expected.values = NEW(number, s.a.nnz);
        for (int k = 0; k < s.a.nnz; k++) {
            expected.values[k] = beta * s.a.values[k];
            for (int l = 0; l < WIDTH; l++)
                expected.values[k] += ALPHA * dense_value(a, 0, s.a.rows[k], l) *
                                      dense_value(b, 0, l, s.a.columns[k]);
        }

        rocsparse_spmat_descr c = new_spmat(F64, given, FORMATS[f], I32, I32, s.base);
        size_t size;
#define SAMPLING handle, N, N, &ALPHA, a.descr, b.descr, &beta, c, REAL, 0
        OK(rocsparse_sddmm_buffer_size(SAMPLING, &size));
        void *buffer = workspace(size), *values;
        OK(rocsparse_sddmm_preprocess(SAMPLING, buffer));
        OK(rocsparse_sddmm(SAMPLING, buffer));
        OK(rocsparse_spmat_get_values(c, &values));
        if (FORMATS[f] == CSC) expected = apply_operation(T, expected);
        CHECK_EQUAL(F64, values, expected.values, s.a.nnz);
    }
}

/* ---- Sparse results ---- */

typedef struct {
    matrix host;
    device_matrix d;
    rocsparse_mat_descr descr;
} operand;

static operand new_operand(matrix pattern, block_layout blocks, int base) {
    matrix a = with_random_blocks(F64, pattern, blocks);
    return (operand){a, upload_blocks(F64, a, blocks, base), new_descr(base)};
}

#define PATTERN(x) (x).descr, (x).host.nnz, (x).d.offsets, (x).d.columns
#define MATRIX(x) (x).descr, (x).host.nnz, ARRAYS((x).d)
/* The CSR routine, or with larger blocks the BSR one. */
#define FOR_BLOCKS(blocks) for (block_layout blocks = SCALARS; blocks.size <= 2; blocks.size++)

static const double BETA = 0.5;

static void check_gemm(block_layout blocks, matrix left, matrix right, int base) {
    int m = left.m, n = right.n, k = left.n, dim = blocks.size, nnz = -1;
    operand a = new_operand(left, blocks, base), b = new_operand(right, blocks, base);
    operand d = new_operand(random_matrix(F64, m, n, m < n ? 2 : 0), blocks, !base);
    matrix expected = sparse_sum(blocks, ALPHA, a.host, &b.host, BETA, d.host);
    device_matrix c = room_for(F64, expected, dim * dim);
    rocsparse_mat_info info = new_info();
    size_t size;
#define CSR_SIZES handle, N, N, m, n, k
#define BSR_SIZES handle, BY_ROWS, N, N, m, n, k, dim
#define QUERY &ALPHA, PATTERN(a), PATTERN(b), &BETA, PATTERN(d), info, &size
#define COUNTING PATTERN(a), PATTERN(b), PATTERN(d), a.descr, c.offsets, &nnz, info, buffer
#define SUMMING &ALPHA, MATRIX(a), MATRIX(b), &BETA, MATRIX(d), a.descr, ARRAYS(c), info, buffer
    OK(dim == 1 ? rocsparse_dcsrgemm_buffer_size(CSR_SIZES, QUERY)
                : rocsparse_dbsrgemm_buffer_size(BSR_SIZES, QUERY));
    void* buffer = workspace(size);
    OK(dim == 1 ? rocsparse_csrgemm_nnz(CSR_SIZES, COUNTING)
                : rocsparse_bsrgemm_nnzb(BSR_SIZES, COUNTING));
    CHECK(nnz == expected.nnz);
    OK(dim == 1 ? rocsparse_dcsrgemm(CSR_SIZES, SUMMING) : rocsparse_dbsrgemm(BSR_SIZES, SUMMING));
    check_blocks(F64, c, expected, blocks, base);
}

TEST(spgemm_with_the_shape_on_either_side) {
    FOR_SHAPES(s, DUPLICATES) FOR_BLOCKS(blocks) {
        check_gemm(blocks, s.a, random_matrix(F64, s.a.n, 9, 2), s.base);
        check_gemm(blocks, random_matrix(F64, 4, s.a.m, 5), s.a, s.base);
    }
}

static void check_geam(block_layout blocks, matrix left, matrix right, int base) {
    int m = left.m, n = left.n, dim = blocks.size, nnz = -1;
    operand a = new_operand(left, blocks, base), b = new_operand(right, blocks, !base);
    matrix expected = sparse_sum(blocks, ALPHA, a.host, NULL, BETA, b.host);
    device_matrix c = room_for(F64, expected, dim * dim);
#define MERGING PATTERN(a), PATTERN(b), a.descr, c.offsets, &nnz
#define ADDING &ALPHA, MATRIX(a), &BETA, MATRIX(b), a.descr, ARRAYS(c)
    OK(dim == 1 ? rocsparse_csrgeam_nnz(handle, m, n, MERGING)
                : rocsparse_bsrgeam_nnzb(handle, BY_ROWS, m, n, dim, MERGING));
    CHECK(nnz == expected.nnz);
    OK(dim == 1 ? rocsparse_dcsrgeam(handle, m, n, ADDING)
                : rocsparse_dbsrgeam(handle, BY_ROWS, m, n, dim, ADDING));
    check_blocks(F64, c, expected, blocks, base);
}

TEST(geam_with_the_shape_on_either_side_or_both) {
    FOR_SHAPES(s, SORTED) FOR_BLOCKS(blocks) {
        matrix other = random_matrix(F64, s.a.m, s.a.n, 2);
        check_geam(blocks, s.a, other, s.base);
        check_geam(blocks, other, s.a, s.base);
        check_geam(blocks, s.a, s.a, s.base);
    }
}
