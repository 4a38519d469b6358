#include <string.h>

#include "conversions.h"
#include "cusparse_harness.h"

#define ALG CUSPARSE_CSR2CSC_ALG1
#define NUMERIC CUSPARSE_ACTION_NUMERIC

static int* ints(int count) { return device_memory(count * sizeof(int)); }
static matrix transposed(matrix a) { return apply_operation(rocsparse_operation_transpose, a); }

CU_TEST(coo2csr_and_csr2coo_undo_each_other) {
    FOR_BASES(base) {
        matrix a = random_matrix(F32, 700, 20, 3);
        device_matrix d = upload_matrix(F32, a, base);
        int *offsets = ints(a.m + 1), *rows = ints(a.nnz);
        CU(API(Xcoo2csr)(cu, d.rows, a.nnz, a.m, offsets, base));
        CU(API(Xcsr2coo)(cu, d.offsets, a.nnz, a.m, rows, base));
        CHECK_INTS(offsets, a.offsets, a.m + 1, base);
        CHECK_INTS(rows, a.rows, a.nnz, base);
    }
}

CU_TEST(coo2csr_writes_the_offsets_of_no_entries) {
    FOR_BASES(base) {
        int* offsets = ints(4);
        CU(API(Xcoo2csr)(cu, NULL, 0, 3, offsets, base));
        CHECK_INTS(offsets, NEW(int, 4), 4, base);
    }
}

CU_TEST(the_identity_permutation_counts_from_zero) {
    int* p = ints(5);
    CU(API(CreateIdentityPermutation)(cu, 4, p));
    CHECK_INTS(p, ((int[]){0, 1, 2, 3, -1}), 5, 0);
}

static void csr2csc(precision p, matrix a, device_matrix d, device_matrix t,
                    cusparseAction_t action, int base) {
    size_t size;
    CU(API(Csr2cscEx2_bufferSize)(cu, a.m, a.n, a.nnz, d.values, d.offsets, d.columns, t.values,
                                  t.offsets, t.columns, cu_type(p), action, base, ALG, &size));
    CU(API(Csr2cscEx2)(cu, a.m, a.n, a.nnz, d.values, d.offsets, d.columns, t.values, t.offsets,
                       t.columns, cu_type(p), action, base, ALG, device_memory(size)));
}

static void check_csr2csc(precision p, matrix a, int base) {
    device_matrix t = room_for(p, transposed(a), 1);
    csr2csc(p, a, upload_matrix(p, a, base), t, NUMERIC, base);
    check_stored(p, t, transposed(a), 1, base);
}

CU_TEST(csr2csc_transposes_every_type) {
    for (precision p = F32; p <= INT8; p++) check_csr2csc(p, random_matrix(p, 90, 300, 20), p % 2);
}

CU_TEST(symbolic_csr2csc_moves_the_pattern) {
    matrix a = random_matrix(F32, 90, 40, 9);
    device_matrix t = room_for(F32, transposed(a), 1);
    csr2csc(F32, a, upload_matrix(F32, a, 1), t, CUSPARSE_ACTION_SYMBOLIC, 1);
    check_stored(F32, t, transposed(a), 0, 1);
}

CU_TEST_BEYOND(csr2csc_writes_the_offsets_of_empty_matrices) {
    FOR_BASES(base) {
        check_csr2csc(F64, random_matrix(F64, 0, 3, 0), base);
        check_csr2csc(F64, random_matrix(F64, 3, 0, 0), base);
        check_csr2csc(F64, random_matrix(F64, 3, 4, 0), base);
    }
}

CU_TEST_BEYOND(csr2csc_takes_arrays_that_start_at_an_odd_element) {
    matrix a = from_dense(2, 3, (number[]){0, 1, 2, 3, 0, 4});
    device_matrix d = {.offsets = upload_ints((int[]){9, 0, 2, 4}, 4, 0) + 1,
                       .columns = upload_ints((int[]){9, 2, 1, 0, 2}, 5, 0) + 1,
                       .values = (float*)upload(F32, (number[]){9, 2, 1, 3, 4}, 5) + 1};
    device_matrix t = {.offsets = ints(5) + 1, .columns = ints(5) + 1, .values = ints(5) + 1};
    csr2csc(F32, a, d, t, NUMERIC, 0);
    check_stored(F32, t, transposed(a), 1, 0);
}

CU_TEST(gebsr2gebsc_moves_blocks_as_they_are) {
    FOR_PRECISIONS(p) {
        int base = p % 2, size;
        blocked a = random_blocked(p, 30, 17, 6, (block){2, 3, 0});
        /* Each block's value is its number, and so tells where the block came from. */
        matrix numbered = a.blocks;
        numbered.values = NEW(number, numbered.nnz);
        for (int k = 0; k < numbered.nnz; k++) numbered.values[k] = k;
        matrix want = transposed(numbered);
        number* values = NEW(number, 6 * want.nnz);
        for (int k = 0; k < want.nnz; k++)
            memcpy(values + 6 * k, block_element(a, creal(want.values[k]), 0, 0), sizeof(number[6]));
        want.values = values;

        device_matrix d = upload_blocked(p, a, base), t = room_for(p, want, 6);
        CU(CU_CALL(p, gebsr2gebsc_bufferSize, cu, 30, 17, want.nnz, d.values, d.offsets, d.columns,
                   2, 3, &size));
        CU(CU_CALL(p, gebsr2gebsc, cu, 30, 17, want.nnz, d.values, d.offsets, d.columns, 2, 3,
                   t.values, t.columns, t.offsets, NUMERIC, base, device_memory(size)));
        check_stored(p, t, want, 6, base);
    }
}

CU_TEST(conversions_refuse_bad_arguments) {
    void* any = ints(64);
    size_t size;
    int small_size;
    CU_EXPECT(NOT_INITIALIZED, API(Xcoo2csr)(NULL, any, 4, 4, any, 0));
    CU_EXPECT(INVALID_VALUE, API(Xcoo2csr)(cu, any, -1, 4, any, 0));
    CU_EXPECT(INVALID_VALUE, API(Xcsr2coo)(cu, any, 4, 4, any, 9));
    CU_EXPECT(INVALID_VALUE, API(CreateIdentityPermutation)(cu, -1, any));
    CU_EXPECT(INVALID_VALUE, API(Csr2cscEx2_bufferSize)(NULL, 4, 4, 4, any, any, any, any, any, any,
                                                        CUDA_R_32F, NUMERIC, 0, ALG, &size));
    CU_EXPECT(INVALID_VALUE, API(Csr2cscEx2)(cu, -1, 4, 4, any, any, any, any, any, any, CUDA_R_32F,
                                             NUMERIC, 0, ALG, any));
    FOR_PRECISIONS(p) {
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, gebsr2gebsc_bufferSize, cu, 4, 4, 4, any, any, any, 0,
                                         2, &small_size));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, gebsr2gebsc, cu, 4, 4, 4, any, any, any, 2, 2, any, any,
                                         any, NUMERIC, 0, NULL));
    }
    CHECK_INTS(any, NEW(int, 64), 64, -1);
}

CU_TEST_BEYOND(a_buffer_size_that_no_int_holds_is_refused) {
    int size;
    CU_EXPECT(INVALID_VALUE, API(Sgebsr2gebsc_bufferSize)(cu, 1 << 20, 1 << 20, 1 << 30, NULL, NULL,
                                                          NULL, 1, 1, &size));
}
