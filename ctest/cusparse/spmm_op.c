#include "cusparse_products.h"
#include "lto.h"

static cusparseStatus_t make_plan(cusparseSpMMOpPlan_t* plan, cu_sparse a, cu_dense b, cu_dense c,
                                  const code ir[3], size_t* size) {
    return API(SpMMOp_createPlan)(cu, plan, 0, b.op, a.descr, b.descr, c.descr, CUDA_R_32F, 0,
                                  ir[0].bytes, ir[0].size, ir[1].bytes, ir[1].size, ir[2].bytes,
                                  ir[2].size, size);
}

CU_TEST(spmm_op_uses_the_callers_operators_on_cuda_and_refuses_elsewhere) {
    enum { M = 37, K = 24, N = 5 };
    cu_sparse a = cu_random_sparse(F32, CUSPARSE_FORMAT_CSR, M, K, 0, 1);
    cu_dense b = cu_random_dense(F32, 0, K, N, CUSPARSE_ORDER_ROW, 1);
    cu_dense c = cu_random_dense(F32, 0, M, N, CUSPARSE_ORDER_ROW, 1);
    cusparseSpMMOpPlan_t plan = NULL;
    size_t size;
    code ir[3] = {{NULL, 0}, {NULL, 0}, {NULL, 0}};
    CU_EXPECT(INVALID_VALUE, make_plan(&plan, a, b, c, ir, &size));
    CU_EXPECT(INVALID_VALUE, API(SpMMOp)(NULL, NULL));

    rocsparse_ext_backend backend;
    OK(rocsparse_ext_get_backend(handle, &backend));
    if (backend != rocsparse_ext_backend_cuda) {
        ir[0] = ir[1] = ir[2] = (code){host_memory(8), 8};
        CU_EXPECT(NOT_SUPPORTED, make_plan(&plan, a, b, c, ir, &size));
        CU(API(SpMMOp_destroyPlan)(plan));
        return;
    }

    ir[0] = compile_lto("__device__ float add_op(float x, float y) { return x > y ? x : y; }");
    ir[1] = compile_lto("__device__ float mul_op(float a, float b) { return 4 + a - 2 * b; }");
    ir[2] = compile_lto("__device__ float epilogue(float sum, float old) { return 3 * sum - old; }");
    CU(make_plan(&plan, a, b, c, ir, &size));
    CU(API(SpMMOp)(plan, device_memory(size + 1)));
    for (int i = 0; i < M; i++) for (int j = 0; j < N; j++) {
        double most = 0;
        bool empty = true;
        for (int k = 0; k < a.len; k++) {
            double term = creal(4 + a.values[k] - 2 * cu_value(b, 0, a.columns[k], j));
            if (a.rows[k] == i && term > most) most = term;
            if (a.rows[k] == i) empty = false;
        }
        /* Against its manual's formula, NVIDIA skips the epilogue in a row without entries. */
        if (on_peer && empty) continue;
        *cu_place(c, 0, i, j) = 3 * most - cu_value(c, 0, i, j);
    }
    CHECK_EQUAL(F32, c.device, c.host, c.size);
    CU(API(SpMMOp_destroyPlan)(plan));
}
