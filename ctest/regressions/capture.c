/* Calls on a stream that is capturing: each is captured whole, or refused with the cause. */
#include <string.h>

#include "cusparse_harness.h"
#include "gpu.h"

enum { UNSET = -7 };

static const number DENSE[] = {4, 0, 1, 5};

static void* capturing_stream(void) {
    void* stream = gpu_stream();
    OK(rocsparse_set_stream(handle, stream));
    gpu_begin_capture(stream);
    return stream;
}

static void replay(void* stream) {
    void* graph = gpu_end_capture(stream);
    gpu_launch(graph, stream);
    gpu_wait(stream);
    gpu_destroy_graph(graph);
}

#define REFUSED(call)                                                                              \
    (EXPECT(not_implemented, call), CHECK(strstr(rocsparse_ext_last_error(), "capturing a graph")))

TEST(a_read_back_is_refused_and_the_capture_stays_valid) {
    SKIP_UNLESS(has_gpu());
    device_matrix a = upload_matrix(F64, from_dense(2, 2, DENSE), 0);
    double* dense = upload(F64, DENSE, 4);
    int *offsets = device_memory(3 * sizeof(int)), *order = device_memory(2 * sizeof(int));
    int count = UNSET;
    rocsparse_mat_descr descr = new_descr(0);
    rocsparse_mat_info info = new_info();
    rocsparse_data_status verdict;
    rocsparse_hyb_mat hyb;
    void* buffer = workspace(1 << 20);
    OK(rocsparse_create_hyb_mat(&hyb));

    void* stream = capturing_stream();
    REFUSED(
        rocsparse_dnnz(handle, rocsparse_direction_row, 2, 2, descr, dense, 2, offsets, &count));
    REFUSED(rocsparse_csr2bsr_nnz(handle, 0, 2, 2, descr, a.offsets, a.columns, 2, descr, offsets,
                                  &count));
    REFUSED(rocsparse_csrgeam_nnz(handle, 2, 2, descr, 3, a.offsets, a.columns, descr, 3, a.offsets,
                                  a.columns, descr, offsets, &count));
    REFUSED(rocsparse_dcheck_matrix_csr(handle, 2, 2, 3, a.values, a.offsets, a.columns, 0, 0, 0, 0,
                                        &verdict, buffer));
    REFUSED(rocsparse_dcsrsv_analysis(handle, rocsparse_operation_none, 2, 3, descr, a.values,
                                      a.offsets, a.columns, info, 0, 0, buffer));
    REFUSED(rocsparse_dcsr2hyb(handle, 2, 2, descr, a.values, a.offsets, a.columns, hyb, 0,
                               rocsparse_hyb_partition_max));
    REFUSED(
        rocsparse_ext_memcpy(handle, &count, order, sizeof count, rocsparse_ext_device_to_host));
    REFUSED(rocsparse_ext_synchronize(handle));
    OK(rocsparse_create_identity_permutation(handle, 2, order));
    replay(stream);

    OK(rocsparse_destroy_hyb_mat(hyb));
    CHECK(count == UNSET);
    CHECK_INTS(order, ((int[]){0, 1}), 2, 0);
}

TEST(a_result_for_the_callers_host_pointer_arrives_with_each_launch) {
    SKIP_UNLESS(has_gpu());
    device_matrix a = upload_matrix(F64, from_dense(2, 2, DENSE), 0);
    double *y = upload(F64, (number[]){1, 10}, 2), dot = UNSET;
    rocsparse_mat_descr descr = new_descr(0);
    int width = UNSET;
    void* stream = capturing_stream();
    OK(rocsparse_ddoti(handle, 2, (double*)a.values + 1, a.columns + 1, y, &dot, 0));
    OK(rocsparse_csr2ell_width(handle, 2, descr, a.offsets, descr, &width));
    replay(stream);
    CHECK(dot == 51 && width == 2);
}

CU_TEST_BEYOND(a_routine_that_needs_temporary_memory_can_be_captured) {
    SKIP_UNLESS(has_gpu());
    double* dense[] = {upload(F64, DENSE, 4), upload(F64, (number[]){0, 0, 0, 1}, 4)};
    int* counts = device_memory(6 * sizeof(int));
    CU(API(SetPointerMode)(cu, CUSPARSE_POINTER_MODE_DEVICE));
    void* stream = capturing_stream();
    CU(API(SetStream)(cu, stream));
    for (int k = 0; k < 2; k++)
        CU(API(Dnnz)(cu, CUSPARSE_DIRECTION_ROW, 2, 2, cu_descr(0), dense[k], 2, counts + 3 * k,
                     counts + 3 * k + 2));
    replay(stream);
    CHECK_INTS(counts, ((int[]){2, 1, 3, 0, 1, 1}), 6, 0);
}

TEST(temporary_memory_does_not_spoil_the_capture_of_another_stream) {
    SKIP_UNLESS(has_cuda());
    cusparseHandle_t other;
    cusparseMatDescr_t descr;
    double* dense = upload(F64, DENSE, 4);
    int* counts = device_memory(3 * sizeof(int));
    void* working = gpu_stream();
    CHECK(!cusparseCreate(&other) && !cusparseCreateMatDescr(&descr));
    CHECK(!cusparseSetPointerMode(other, CUSPARSE_POINTER_MODE_DEVICE));
    CHECK(!cusparseSetStream(other, working));
    void* stream = capturing_stream();
    CHECK(!cusparseDnnz(other, CUSPARSE_DIRECTION_ROW, 2, 2, descr, dense, 2, counts, counts + 2));
    replay(stream);
    gpu_wait(working);
    CHECK(!cusparseDestroy(other) && !cusparseDestroyMatDescr(descr));
    CHECK_INTS(counts, ((int[]){2, 1, 3}), 3, 0);
}
