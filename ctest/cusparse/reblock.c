#include "conversions.h"
#include "cusparse_harness.h"

static const block SHAPES[] = {{1, 1, 0}, {2, 2, 1}, {3, 3, 0}, {2, 5, 0}, {4, 3, 1}};

#define FOR_SHAPES(s) for (size_t s = 0; s < COUNT(SHAPES) && (context("shape %zu", s), 1); s++)

/* The result has the other base, but not on the peer, which ignores it for blocks of 1 by 1. */
static int result_base(block s, int base) {
    return on_peer && block_area(s) == 1 ? base : !base;
}

/* Square blocks take the BSR routines. */
static void to_blocks(precision p, matrix a, block s, int base) {
    matrix want = with_blocks(a, s).blocks;
    device_matrix d = upload_matrix(p, a, base), c = room_for(p, want, block_area(s));
    cusparseMatDescr_t from = cu_descr(base), to = cu_descr(result_base(s, base));
    int dir = s.direction, *count = int_scalar(-1), size;
    if (s.height == s.width) {
        CU(API(Xcsr2bsrNnz)(cu, dir, a.m, a.n, from, d.offsets, d.columns, s.width, to, c.offsets,
                            count));
        CHECK(int_scalar_value(count) == want.nnz);
        CU(CU_CALL(p, csr2bsr, cu, dir, a.m, a.n, from, d.values, d.offsets, d.columns, s.width, to,
                   c.values, c.offsets, c.columns));
    } else {
        CU(CU_CALL(p, csr2gebsr_bufferSize, cu, dir, a.m, a.n, from, d.values, d.offsets, d.columns,
                   s.height, s.width, &size));
        void* buffer = device_memory(size);
        CU(API(Xcsr2gebsrNnz)(cu, dir, a.m, a.n, from, d.offsets, d.columns, to, c.offsets,
                              s.height, s.width, count, buffer));
        CHECK(int_scalar_value(count) == want.nnz);
        CU(CU_CALL(p, csr2gebsr, cu, dir, a.m, a.n, from, d.values, d.offsets, d.columns, to,
                   c.values, c.offsets, c.columns, s.height, s.width, buffer));
    }
    check_stored(p, c, want, block_area(s), result_base(s, base));
}

static void from_blocks(precision p, blocked a, int base) {
    block s = a.shape;
    matrix want = without_blocks(a);
    device_matrix d = upload_blocked(p, a, base), c = room_for(p, want, 1);
    cusparseMatDescr_t from = cu_descr(base), to = cu_descr(result_base(s, base));
    int dir = s.direction;
    if (s.height == s.width)
        CU(CU_CALL(p, bsr2csr, cu, dir, a.blocks.m, a.blocks.n, from, d.values, d.offsets,
                   d.columns, s.width, to, c.values, c.offsets, c.columns));
    else
        CU(CU_CALL(p, gebsr2csr, cu, dir, a.blocks.m, a.blocks.n, from, d.values, d.offsets,
                   d.columns, s.height, s.width, to, c.values, c.offsets, c.columns));
    check_stored(p, c, want, 1, result_base(s, base));
}

static void between_blocks(precision p, blocked a, int height, int width, int base) {
    block s = a.shape;
    matrix want = with_blocks(without_blocks(a), (block){height, width, s.direction}).blocks;
    device_matrix d = upload_blocked(p, a, base), c = room_for(p, want, height * width);
    cusparseMatDescr_t from = cu_descr(base), to = cu_descr(result_base(s, base));
    int dir = s.direction, mb = a.blocks.m, nb = a.blocks.n, nnzb = a.blocks.nnz;
    int *count = int_scalar(-1), size;
    CU(CU_CALL(p, gebsr2gebsr_bufferSize, cu, dir, mb, nb, nnzb, from, d.values, d.offsets,
               d.columns, s.height, s.width, height, width, &size));
    void* buffer = device_memory(size);
    CU(API(Xgebsr2gebsrNnz)(cu, dir, mb, nb, nnzb, from, d.offsets, d.columns, s.height, s.width,
                            to, c.offsets, height, width, count, buffer));
    CHECK(int_scalar_value(count) == want.nnz);
    CU(CU_CALL(p, gebsr2gebsr, cu, dir, mb, nb, nnzb, from, d.values, d.offsets, d.columns,
               s.height, s.width, to, c.values, c.offsets, c.columns, height, width, buffer));
    check_stored(p, c, want, height * width, result_base(s, base));
}

CU_TEST(csr_becomes_blocks_padded_with_zeros) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) FOR_SHAPES(s)
        to_blocks(p, random_matrix(p, 41, 53, 6), SHAPES[s], mode);
}

CU_TEST(blocks_become_csr) {
    FOR_PRECISIONS(p) FOR_SHAPES(s) from_blocks(p, random_blocked(p, 14, 11, 4, SHAPES[s]), p % 2);
}

CU_TEST(blocks_change_their_size) {
    CU_FOR_POINTER_MODES(mode) FOR_PRECISIONS(p) FOR_SHAPES(s)
        between_blocks(p, random_blocked(p, 14, 11, 4, SHAPES[s]), 3, 2, mode);
}

CU_TEST_BEYOND(empty_matrices_get_their_offsets_in_every_block_size) {
    static const int sizes[][2] = {{0, 5}, {5, 0}, {5, 5}};
    FOR_SHAPES(s) for (size_t k = 0; k < COUNT(sizes); k++) {
        int m = sizes[k][0], n = sizes[k][1];
        to_blocks(F64, random_matrix(F64, m, n, 0), SHAPES[s], k % 2);
        from_blocks(F64, random_blocked(F64, m, n, 0, SHAPES[s]), k % 2);
        between_blocks(F64, random_blocked(F64, m, n, 0, SHAPES[s]), 3, 2, k % 2);
    }
}

CU_TEST(block_conversions_refuse_bad_arguments) {
    cusparseMatDescr_t d = cu_descr(0), symmetric = cu_descr(0);
    CU(API(SetMatType)(symmetric, CUSPARSE_MATRIX_TYPE_SYMMETRIC));
    void* any = device_memory(256);
    int out;
    CU_EXPECT(INVALID_VALUE, API(Xcsr2bsrNnz)(cu, 0, 4, 4, NULL, any, any, 2, d, any, &out));
    CU_EXPECT(NOT_INITIALIZED,
              API(Xcsr2gebsrNnz)(NULL, 0, 4, 4, d, any, any, d, any, 2, 2, &out, any));
    CU_EXPECT(INVALID_VALUE,
              API(Xgebsr2gebsrNnz)(cu, 0, 4, 4, -1, d, any, any, 2, 2, d, any, 2, 2, &out, any));
    FOR_PRECISIONS(p) {
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csr2bsr, cu, 0, 4, 4, d, any, any, any, 0, d, any, any, any));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, bsr2csr, cu, 9, 4, 4, d, any, any, any, 2, d, any, any, any));
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, csr2gebsr_bufferSize, cu, 0, -1, 4, d, any, any, any, 2, 2, &out));
        CU_EXPECT(MATRIX_TYPE_NOT_SUPPORTED, CU_CALL(p, csr2gebsr, cu, 0, 4, 4, symmetric, any, any,
                                                     any, d, any, any, any, 2, 2, any));
        CU_EXPECT(MATRIX_TYPE_NOT_SUPPORTED, CU_CALL(p, gebsr2csr, cu, 0, 4, 4, d, any, any, any, 2,
                                                     2, symmetric, any, any, any));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, gebsr2gebsr_bufferSize, cu, 0, 4, 4, 4, d, any, any,
                                         any, 2, 2, 0, 2, &out));
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, gebsr2gebsr, cu, 0, 4, 4, 4, d, any, any, any, 2, 2, d,
                                         any, any, any, 2, 0, any));
    }
    CHECK_INTS(any, NEW(int, 64), 64, -1);
    CU_DIFFERS(SUCCESS, INVALID_VALUE, API(Xcsr2bsrNnz)(cu, 0, 0, 4, d, any, any, 2, d, any, &out));
}
