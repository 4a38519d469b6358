#include "conversions.h"
#include "cusparse_removed.h"

enum { M = 35, N = 21, LD = 38 };

/* CSC arrays, in the order of most routines. */
#define BY_COLUMNS(d) (d).values, (d).columns, (d).offsets

/* One matrix in every form. What lies between the dense columns is not zero. */
typedef struct {
    matrix a, t;
    device_matrix csr, csc;
    number* dense;
    cusparseMatDescr_t descr;
} forms;

static forms random_forms(precision p, int longest, int base) {
    forms f = {.a = random_matrix(p, M, N, longest), .descr = cu_descr(base)};
    f.t = cu_apply(CUSPARSE_OPERATION_TRANSPOSE, f.a);
    f.csr = upload_matrix(p, f.a, base);
    f.csc = upload_matrix(p, f.t, base);
    f.dense = NEW(number, LD * N);
    for (int k = 0; k < LD * N; k++) f.dense[k] = k % LD < M ? 0 : 7;
    for (int k = 0; k < f.a.nnz; k++) f.dense[f.a.columns[k] * LD + f.a.rows[k]] = f.a.values[k];
    if (f.a.nnz == 0) f.csr.values = f.csr.columns = f.csc.values = f.csc.columns = NULL;
    return f;
}

static void* sevens(precision p) {
    number* values = NEW(number, LD * N);
    for (int k = 0; k < LD * N; k++) values[k] = 7;
    return upload(p, values, LD * N);
}

static int* row_lengths(matrix a) {
    int* lengths = NEW(int, a.m);
    for (int k = 0; k < a.nnz; k++) lengths[a.rows[k]]++;
    return upload_ints(lengths, a.m, 0);
}

CU_TEST_UNTIL(11, dense_matrices_convert_both_ways) {
    FOR_PRECISIONS(p) for (int longest = 0; longest <= 8; longest += 8) {
        int base = (p + longest / 8) % 2;
        forms f = random_forms(p, longest, base);
        void *from_rows = sevens(p), *from_columns = sevens(p), *dense = upload(p, f.dense, LD * N);
        CU(CU_CALL(p, csr2dense, cu, M, N, f.descr, ARRAYS(f.csr), from_rows, LD));
        CHECK_EQUAL(p, from_rows, f.dense, LD * N);
        CU(CU_CALL(p, csc2dense, cu, M, N, f.descr, BY_COLUMNS(f.csc), from_columns, LD));
        CHECK_EQUAL(p, from_columns, f.dense, LD * N);

        device_matrix r = room_for(p, f.a, 1), c = room_for(p, f.t, 1);
        int *per_row = row_lengths(f.a), *per_column = row_lengths(f.t);
        CU(CU_CALL(p, dense2csr, cu, M, N, f.descr, dense, LD, per_row, ARRAYS(r)));
        check_stored(p, r, f.a, 1, base);
        CU(CU_CALL(p, dense2csc, cu, M, N, f.descr, dense, LD, per_column, BY_COLUMNS(c)));
        check_stored(p, c, f.t, 1, base);

        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, csr2dense, cu, M, N, f.descr, ARRAYS(f.csr), dense, M - 1));
        CU_EXPECT(NOT_INITIALIZED,
                  CU_CALL(p, csc2dense, NULL, M, N, f.descr, BY_COLUMNS(c), dense, LD));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, dense2csc, cu, M, N, f.descr, NULL, LD, per_row, BY_COLUMNS(c)));
        CU(API(SetMatType)(f.descr, CUSPARSE_MATRIX_TYPE_SYMMETRIC));
        CU_EXPECT(MATRIX_TYPE_NOT_SUPPORTED,
                  CU_CALL(p, dense2csr, cu, M, N, f.descr, dense, LD, per_row, ARRAYS(r)));
    }
}

CU_TEST_UNTIL(10, csr2csc_transposes_without_a_buffer) {
    for (precision p = F32; p <= HALF; p++) FOR_BASES(base) {
        forms f = random_forms(p, 8, base);
        cudaDataType type = cu_type(p);
        device_matrix c = room_for(p, f.t, 1);
        int nnz = f.a.nnz, numeric = CUSPARSE_ACTION_NUMERIC;
#define TYPED(to_type)                                                                             \
    cu, M, N, nnz, f.csr.values, type, f.csr.offsets, f.csr.columns, c.values, to_type, c.columns, \
        c.offsets, numeric, base, type
        CU_EXPECT(INVALID_VALUE, API(Csr2cscEx)(TYPED(CUDA_R_8I)));
        CU(API(Csr2cscEx)(TYPED(type)));
        check_stored(p, c, f.t, 1, base);
        if (p == HALF) continue;

        c = room_for(p, f.t, 1);
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, csr2csc, cu, M, N, nnz, ARRAYS(f.csr), BY_COLUMNS(c), 2, base));
        CU(CU_CALL(p, csr2csc, cu, M, N, nnz, ARRAYS(f.csr), BY_COLUMNS(c), numeric, base));
        check_stored(p, c, f.t, 1, base);

        c = room_for(p, f.t, 1);
        c.values = f.csr.values = NULL;
        CU(CU_CALL(p, csr2csc, cu, M, N, nnz, ARRAYS(f.csr), BY_COLUMNS(c),
                   CUSPARSE_ACTION_SYMBOLIC, base));
        CHECK_INTS(c.columns, f.t.columns, nnz, base);
    }
}

CU_TEST_UNTIL(10, hyb_converts_from_and_to_every_format) {
    cusparseHybMat_t hyb = cu_empty_hyb();
    FOR_PRECISIONS(p) for (int source = 0; source < 3; source++) {
        int base = p % 2, to_base = source % 2, partition = (p + source) % 3;
        forms f = random_forms(p, p == F64 ? 0 : 8, base);
        void* dense = upload(p, f.dense, LD * N);
        int* lengths = row_lengths(f.a);
#define TO_HYB(...)                                                                                \
    (source == 0   ? CU_CALL(p, csr2hyb, cu, M, N, f.descr, ARRAYS(f.csr), __VA_ARGS__)            \
     : source == 1 ? CU_CALL(p, csc2hyb, cu, M, N, f.descr, BY_COLUMNS(f.csc), __VA_ARGS__)        \
                   : CU_CALL(p, dense2hyb, cu, M, N, f.descr, dense, LD, lengths, __VA_ARGS__))
        CU(TO_HYB(hyb, 2, partition));
        /* A refusal leaves the matrix that it holds. */
        CU_EXPECT(INVALID_VALUE, TO_HYB(hyb, -1, CUSPARSE_HYB_PARTITION_USER));

        cusparseMatDescr_t descr = cu_descr(to_base);
        device_matrix r = room_for(p, f.a, 1), c = room_for(p, f.t, 1);
        CU(CU_CALL(p, hyb2csr, cu, descr, hyb, ARRAYS(r)));
        check_stored(p, r, f.a, 1, to_base);
        CU(CU_CALL(p, hyb2csc, cu, descr, hyb, BY_COLUMNS(c)));
        check_stored(p, c, f.t, 1, to_base);
        dense = sevens(p);
        CU(CU_CALL(p, hyb2dense, cu, descr, hyb, dense, LD));
        CHECK_EQUAL(p, dense, f.dense, LD * N);

        CU_EXPECT(INVALID_VALUE, CU_CALL(p, hyb2csr, cu, descr, NULL, ARRAYS(r)));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, hyb2csc, cu, descr, hyb, c.values, c.columns, NULL));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, hyb2dense, cu, descr, hyb, dense, M - 1));
    }
    CU_EXPECT(INVALID_VALUE, API(CreateHybMat)(NULL));
}

CU_TEST_BEYOND(xgebsr2csr_expands_the_pattern_alone) {
    FOR_BASES(base) {
        blocked a = random_blocked(F32, 7, 9, 4, (block){2, 3, rocsparse_direction_row});
        matrix expected = without_blocks(a);
        device_matrix d = upload_blocked(F32, a, base), c = room_for(F32, expected, 1);
#define EXPAND(height)                                                                             \
    API(Xgebsr2csr)(cu, CUSPARSE_DIRECTION_ROW, 7, 9, cu_descr(base), d.offsets, d.columns,        \
                    height, 3, cu_descr(!base), c.offsets, c.columns)
        CU_EXPECT(INVALID_VALUE, EXPAND(0));
        CU(EXPAND(2));
        CHECK_INTS(c.offsets, expected.offsets, expected.m + 1, !base);
        CHECK_INTS(c.columns, expected.columns, expected.nnz, !base);
    }
}
