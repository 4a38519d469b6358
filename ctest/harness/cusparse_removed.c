#include "cusparse_removed.h"

#include <string.h>

matrix cu_apply(cusparseOperation_t op, matrix a) {
    return apply_operation(rocsparse_operation_none + op, a);
}

cusparseMatDescr_t cu_descr_of(cusparseMatrixType_t type, cusparseFillMode_t fill,
                               cusparseDiagType_t diagonal, int base) {
    cusparseMatDescr_t descr = cu_descr(base);
    CU(API(SetMatType)(descr, type));
    CU(API(SetMatFillMode)(descr, fill));
    CU(API(SetMatDiagType)(descr, diagonal));
    return descr;
}

matrix cu_meant(matrix a, cusparseMatrixType_t type, cusparseFillMode_t fill,
                cusparseDiagType_t diagonal) {
    if (type == CUSPARSE_MATRIX_TYPE_GENERAL) return a;
    int m = a.m;
    number* dense = NEW(number, m * m);
    for (int k = 0; k < a.nnz; k++) {
        int i = a.rows[k], j = a.columns[k];
        if (fill == CUSPARSE_FILL_MODE_LOWER ? j > i : j < i) continue;
        if (type == CUSPARSE_MATRIX_TYPE_SYMMETRIC) dense[j * m + i] = a.values[k];
        if (type == CUSPARSE_MATRIX_TYPE_HERMITIAN) dense[j * m + i] = conj(a.values[k]);
        dense[i * m + j] = a.values[k];
    }
    for (int i = 0; i < m && diagonal == CUSPARSE_DIAG_TYPE_UNIT; i++) dense[i * m + i] = 1;
    return from_dense(m, m, dense);
}

number* cu_product(number alpha, matrix a, const number* b, int ldb, int n, number beta,
                   const number* c, int ldc) {
    number* result = memcpy(NEW(number, ldc * n), c, ldc * n * sizeof(number));
    for (int j = 0; j < n; j++) {
        number* column = result + j * ldc;
        for (int i = 0; i < a.m; i++) column[i] *= beta;
        for (int k = 0; k < a.nnz; k++)
            column[a.rows[k]] += alpha * a.values[k] * b[j * ldb + a.columns[k]];
    }
    return result;
}

number* cu_apply_dense(cusparseOperation_t op, const number* x, int m, int n, int ld, int to_ld) {
    number* result = NEW(number, to_ld * (op == PLAIN ? n : m));
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++) {
            number value = x[j * ld + i];
            if (op == ADJOINT) value = conj(value);
            result[op == PLAIN ? j * to_ld + i : i * to_ld + j] = value;
        }
    }
    return result;
}

static void destroy_info(void* info) { CU(API(DestroySolveAnalysisInfo)(info)); }
static void destroy_hyb(void* hyb) { CU(API(DestroyHybMat)(hyb)); }

cusparseSolveAnalysisInfo_t cu_solve_info(void) {
    cusparseSolveAnalysisInfo_t info;
    CU(API(CreateSolveAnalysisInfo)(&info));
    defer(destroy_info, info);
    return info;
}

cusparseHybMat_t cu_empty_hyb(void) {
    cusparseHybMat_t hyb;
    CU(API(CreateHybMat)(&hyb));
    defer(destroy_hyb, hyb);
    return hyb;
}

cusparseHybMat_t cu_hyb(precision p, matrix a, int base) {
    cusparseHybMat_t hyb = cu_empty_hyb();
    device_matrix d = upload_matrix(p, a, base);
    CU(CU_CALL(p, csr2hyb, cu, a.m, a.n, cu_descr(base), ARRAYS(d), hyb, 0,
               CUSPARSE_HYB_PARTITION_AUTO));
    return hyb;
}
