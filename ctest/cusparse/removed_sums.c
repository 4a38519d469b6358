#include "conversions.h"
#include "cusparse_removed.h"
#include "sparse_sum.h"

enum { M = 23, N = 31, K = 17 };

/* An operand in a random base. */
typedef struct {
    matrix host;
    device_matrix d;
    cusparseMatDescr_t descr;
} operand;

/* X, for which op(X) is m by n. */
static operand new_operand(precision p, cusparseOperation_t op, int m, int n) {
    int base = random_below(2);
    matrix x = op == PLAIN ? random_matrix(p, m, n, 5) : random_matrix(p, n, m, 5);
    return (operand){x, upload_matrix(p, x, base), cu_descr(base)};
}

#define PATTERN(x) x.descr, x.host.nnz, x.d.offsets, x.d.columns
#define MATRIX(x) x.descr, x.host.nnz, ARRAYS(x.d)

static matrix no_entries(void) { return from_dense(M, N, NEW(number, M * N)); }

CU_TEST_UNTIL(10, csrgemm_takes_every_pair_of_operations) {
    FOR_PRECISIONS(p) FOR_OPS(op_a) FOR_OPS(op_b) {
        context("precision %d, operations %d and %d", p, op_a, op_b);
        cu_set_pointer_mode(random_below(2));
        operand a = new_operand(p, op_a, M, K), b = new_operand(p, op_b, K, N);
        matrix right = cu_apply(op_b, b.host);
        matrix expected = sparse_sum(SCALARS, 1, cu_apply(op_a, a.host), &right, 0, no_entries());
        int base = random_below(2), *nnz = int_scalar(-1);
        cusparseMatDescr_t descr = cu_descr(base);
        device_matrix c = room_for(p, expected, 1);
#define SIZES cu, op_a, op_b, M, N, K
        CU_EXPECT(INVALID_VALUE, API(XcsrgemmNnz)(SIZES, PATTERN(a), PATTERN(b), descr, NULL, nnz));
        CU(API(XcsrgemmNnz)(SIZES, PATTERN(a), PATTERN(b), descr, c.offsets, nnz));
        CHECK(int_scalar_value(nnz) == expected.nnz);
        CU(CU_CALL(p, csrgemm, SIZES, MATRIX(a), MATRIX(b), descr, ARRAYS(c)));
        check_stored(p, c, expected, 1, base);

        CU(API(SetMatType)(a.descr, CUSPARSE_MATRIX_TYPE_SYMMETRIC));
        CU_EXPECT(MATRIX_TYPE_NOT_SUPPORTED,
                  CU_CALL(p, csrgemm, SIZES, MATRIX(a), MATRIX(b), descr, ARRAYS(c)));
    }
}

CU_TEST_UNTIL(10, csrgemm_of_matrices_without_entries_stores_offsets) {
    FOR_OPS(op) {
        int *empty = upload_ints(NEW(int, N + 1), N + 1, 0), nnz = -1;
        cusparseMatDescr_t zero = cu_descr(0), one = cu_descr(1);
        device_matrix c = room_for(F64, no_entries(), 1);
        CU(API(XcsrgemmNnz)(cu, op, op, M, N, K, zero, 0, empty, NULL, zero, 0, empty, NULL, one,
                            c.offsets, &nnz));
        CU(API(Dcsrgemm)(cu, op, op, M, N, K, zero, 0, NULL, empty, NULL, zero, 0, NULL, empty,
                         NULL, one, ARRAYS(c)));
        CHECK(nnz == 0);
        check_stored(F64, c, no_entries(), 1, 1);
    }
}

static void destroy_info(void* info) { CU(API(DestroyCsrgemm2Info)(info)); }

CU_TEST_UNTIL(11, csrgemm2_drops_a_term_whose_scalar_is_null) {
    CU_EXPECT(INVALID_VALUE, API(CreateCsrgemm2Info)(NULL));
    FOR_PRECISIONS(p) for (int terms = 0; terms < 4; terms++) {
        context("precision %d, terms %d", p, terms);
        cu_set_pointer_mode(random_below(2));
        operand a = new_operand(p, PLAIN, M, K), b = new_operand(p, PLAIN, K, N);
        operand d = new_operand(p, PLAIN, M, N);
        number x = random_number(p), y = random_number(p);
        void *alpha = terms & 1 ? scalar(p, x) : NULL, *beta = terms & 2 ? scalar(p, y) : NULL;
        matrix addend = beta ? d.host : no_entries();
        matrix expected = alpha ? sparse_sum(SCALARS, x, a.host, &b.host, y, addend)
                                : sparse_sum(SCALARS, 0, no_entries(), NULL, y, addend);
        csrgemm2Info_t info;
        CU(API(CreateCsrgemm2Info)(&info));
        defer(destroy_info, info);

        size_t size = SIZE_MAX;
#define QUERY(m) cu, m, N, K, alpha, PATTERN(a), PATTERN(b), beta, PATTERN(d), info, &size
        CU_EXPECT(INVALID_VALUE, CU_CALL(p, csrgemm2_bufferSizeExt, QUERY(-1)));
        CU(CU_CALL(p, csrgemm2_bufferSizeExt, QUERY(M)));
        int base = terms & 1, *nnz = int_scalar(-1);
        cusparseMatDescr_t descr = cu_descr(base);
        device_matrix c = room_for(p, expected, 1);
#define LAST info, device_memory(size)
#define COUNTING cu, M, N, K, PATTERN(a), PATTERN(b), PATTERN(d), descr, c.offsets, nnz, LAST
#define SUMMING(to)                                                                                \
    cu, M, N, K, alpha, MATRIX(a), MATRIX(b), beta, MATRIX(d), descr, to, c.offsets, c.columns, LAST
        if (terms == 0) {
            CU_EXPECT(INVALID_VALUE, API(Xcsrgemm2Nnz)(COUNTING));
            CU_EXPECT(INVALID_VALUE, CU_CALL(p, csrgemm2, SUMMING(c.values)));
            continue;
        }
        CU(API(Xcsrgemm2Nnz)(COUNTING));
        CHECK(int_scalar_value(nnz) == expected.nnz);
        CU(CU_CALL(p, csrgemm2, SUMMING(c.values)));
        check_stored(p, c, expected, 1, base);

        /* Without room for values, it gives the pattern. */
        c.columns = device_memory(expected.nnz * sizeof(int));
        a.d.values = b.d.values = d.d.values = NULL;
        CU(CU_CALL(p, csrgemm2, SUMMING(NULL)));
        CHECK_INTS(c.columns, expected.columns, expected.nnz, base);
    }
}

CU_TEST_UNTIL(10, csrgeam_adds_without_a_buffer) {
    FOR_PRECISIONS(p) CU_FOR_POINTER_MODES(mode) {
        operand a = new_operand(p, PLAIN, M, N), b = new_operand(p, PLAIN, M, N);
        number x = random_number(p), y = random_number(p);
        matrix expected = sparse_sum(SCALARS, x, a.host, NULL, y, b.host);
        int base = mode, *nnz = int_scalar(-1);
        cusparseMatDescr_t descr = cu_descr(base);
        device_matrix c = room_for(p, expected, 1);
        CU_EXPECT(INVALID_VALUE,
                  API(XcsrgeamNnz)(cu, -1, N, PATTERN(a), PATTERN(b), descr, c.offsets, nnz));
        CU(API(XcsrgeamNnz)(cu, M, N, PATTERN(a), PATTERN(b), descr, c.offsets, nnz));
        CHECK(int_scalar_value(nnz) == expected.nnz);
        void *alpha = scalar(p, x), *beta = scalar(p, y);
        CU_EXPECT(INVALID_VALUE,
                  CU_CALL(p, csrgeam, cu, M, N, NULL, MATRIX(a), beta, MATRIX(b), descr,
                          ARRAYS(c)));
        CU(CU_CALL(p, csrgeam, cu, M, N, alpha, MATRIX(a), beta, MATRIX(b), descr, ARRAYS(c)));
        check_stored(p, c, expected, 1, base);
    }
}
