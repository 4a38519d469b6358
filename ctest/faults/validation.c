/* ROCSPARSE_CHECK. That it refuses nothing sound is shown by `run`, with the whole suite. */
#include <string.h>

#include "cusparse_harness.h"
#include "subprocess.h"

#define PLAY_CHECKED(subprocess)                                                                   \
    (RUN(subprocess, ON_CPU, "ROCSPARSE_CHECK=1"), RUN(subprocess, ON_SPY, "ROCSPARSE_CHECK=1"))

#define NAMES(reason, call) (EXPECT(invalid_value, call), check_reason(reason))

static void check_reason(const char* reason) {
    const char* got = strchr(rocsparse_ext_last_error(), ' ') + 1;
    if (strcmp(got, reason) != 0) fail(__FILE__, __LINE__, "\"%s\", not \"%s\"", got, reason);
}

static const rocsparse_operation NONE = rocsparse_operation_none;
static const rocsparse_indextype I32 = rocsparse_indextype_i32, I64 = rocsparse_indextype_i64;

static matrix three_by_five(void) {
    return from_dense(3, 5, (number[]){1, 2, 0, 0, 3, 0, 0, 4, 0, 0, 5, 0, 0, 6, 7});
}

static void* ones(int count) {
    number* values = NEW(number, count);
    for (int k = 0; k < count; k++) values[k] = 1;
    return upload(F64, values, count);
}

/* C = A B for a B of 5 by 2 ones. A refusal leaves C alone. */
static rocsparse_status csrmm(matrix a, int stored, int base) {
    double* c = ones(6);
    rocsparse_status status = rocsparse_dcsrmm(
        handle, NONE, NONE, 3, 2, 5, a.nnz, scalar(F64, 1), new_descr(base),
        upload(F64, a.values, stored), upload_ints(a.offsets, 4, base),
        upload_ints(a.columns, stored, base), ones(10), 5, scalar(F64, 0), c, 3);
    const number untouched[] = {1, 1, 1, 1, 1, 1}, product[] = {6, 4, 18, 6, 4, 18};
    CHECK_EQUAL(F64, c, status ? untouched : product, 6);
    return status;
}

SUBPROCESS(padding) {
    matrix a = three_by_five();
    a.columns = memcpy((int[]){[7] = 99, 99, 99}, a.columns, 7 * sizeof(int));
    a.values = memcpy((number[]){[7] = 1, 1, 1}, a.values, 7 * sizeof(number));
    for (a.nnz = 7; a.nnz <= 10; a.nnz += 3) FOR_BASES(base) OK(csrmm(a, 10, base));
}

TEST(f45_padding_past_the_last_offset_is_never_an_index) {
    RUN(padding, ON_CPU);
    RUN(padding, ON_SPY);
    PLAY_CHECKED(padding);
}

SUBPROCESS(bad_csr) {
    matrix a = three_by_five();
    a.columns[6] = -1;
    NAMES("csr_col_ind[6] is 0, below the base 1", csrmm(a, 7, 1));
    a.columns[4] = 99;
    NAMES("csr_col_ind[4] is 99, past the last index 4", csrmm(a, 7, 0));
    a.offsets[3] = 8;
    NAMES("csr_row_ptr[3] is 8, past the entries' end at 7", csrmm(a, 7, 0));
    a.offsets[2] = 2;
    NAMES("csr_row_ptr[2] is 2, below the offset before it, 3", csrmm(a, 7, 0));
    OK(csrmm(three_by_five(), 7, 0));
}

TEST(f45_the_first_bad_offset_or_index_is_named) { PLAY_CHECKED(bad_csr); }

static rocsparse_status spmv(rocsparse_spmat_descr a, rocsparse_spmv_stage stage) {
    size_t size;
    return rocsparse_spmv_ex(handle, NONE, scalar(F64, 1), a, new_dnvec(F64, 5, ones(5)),
                             scalar(F64, 0), new_dnvec(F64, 3, ones(3)), datatype(F64), 0, stage,
                             &size, workspace(4));
}

static void refused_by_cusparse(void) {
    matrix a = three_by_five();
    a.columns[2] = 5;
    CU_EXPECT(INVALID_VALUE,
              API(SpMV)(cu, 0, scalar(F64, 1), cu_matrix(F64, a, CUSPARSE_FORMAT_CSR, 0),
                        cu_vector(F64, 5, ones(5)), scalar(F64, 0), cu_vector(F64, 3, ones(3)),
                        CUDA_R_64F, 0, NULL));
}

SUBPROCESS(bad_descriptors) {
    const rocsparse_spmv_stage compute = rocsparse_spmv_stage_compute;
    matrix a = three_by_five();
    a.columns[5] = 5;
    rocsparse_spmat_descr csr = new_spmat(F64, a, rocsparse_format_csr, I64, I32, 1);
    OK(spmv(csr, rocsparse_spmv_stage_buffer_size));
    NAMES("mat's columns[5] is 6, past the last index 5", spmv(csr, compute));
    NAMES("mat's columns[5] is 5, past the last index 4",
          spmv(new_spmat(F64, a, rocsparse_format_coo_aos, I64, I64, 0), compute));
    a.rows[6] = 3;
    NAMES("mat's rows[6] is 3, past the last index 2",
          spmv(new_spmat(F64, a, rocsparse_format_coo, I32, I32, 0), compute));
    NAMES("x_ind[1] is -7, below the base 0",
          rocsparse_dgthr(handle, 2, ones(2), ones(2), upload_ints((int[]){0, -7}, 2, 0), 0));
    cu_run(refused_by_cusparse, false);
}

TEST(descriptors_and_vectors_are_checked_in_both_libraries) { PLAY_CHECKED(bad_descriptors); }

/* Solves with 2 lower triangles of 2 by 2, by spsv or by spsm. Returns the first refusal. */
static rocsparse_status solve_batch(rocsparse_spmat_descr a, bool is_spsm, const number* expected) {
    void *b = ones(4), *x = ones(4), *alpha = scalar(F64, 1), *buffer = NULL;
    rocsparse_dnmat_descr sides[2];
    for (int k = 0; k < 2; k++) {
        OK(rocsparse_create_dnmat_descr(&sides[k], 2, 1, 2, k ? x : b, datatype(F64),
                                        rocsparse_order_column));
        defer(destroy_dnmat, sides[k]);
        OK(rocsparse_dnmat_set_strided_batch(sides[k], 2, 2));
    }
    size_t size;
    for (int stage = rocsparse_spsv_stage_buffer_size; stage <= rocsparse_spsv_stage_compute; stage++) {
        rocsparse_status status =
            is_spsm ? rocsparse_spsm(handle, NONE, NONE, alpha, a, sides[0], sides[1], datatype(F64),
                                     0, stage, &size, buffer)
                    : rocsparse_spsv(handle, NONE, alpha, a, new_dnvec(F64, 4, b),
                                     new_dnvec(F64, 4, x), datatype(F64), 0, stage, &size, buffer);
        if (status) return status;
        buffer = workspace(size);
    }
    CHECK_EQUAL(F64, x, expected, 4);
    return rocsparse_status_success;
}

SUBPROCESS(batched_solves) {
    const number own[] = {1, -1, 0.5, 0}, first[] = {1, -1, 1, -1};
    matrix members[] = {from_dense(2, 2, (number[]){1, 0, 2, 1}),
                        from_dense(2, 2, (number[]){2, 0, 2, 4})};
    for (int is_spsm = 0; is_spsm < 2; is_spsm++) {
        members[1].columns[2] = 1;
        rocsparse_spmat_descr sound = new_spmat_batch(F64, members, 2, rocsparse_format_csr, 0);
        OK(solve_batch(sound, is_spsm, own));
        OK(rocsparse_csr_set_strided_batch(sound, 2, 0, 3));
        OK(solve_batch(sound, is_spsm, own));

        members[1].columns[2] = 7;
        rocsparse_spmat_descr bad = new_spmat_batch(F64, members, 2, rocsparse_format_csr, 0);
        OK(rocsparse_csr_set_strided_batch(bad, 2, 0, 3));
        NAMES(is_spsm ? "matA[1]'s columns[2] is 7, past the last index 1"
                      : "mat[1]'s columns[2] is 7, past the last index 1",
              solve_batch(bad, is_spsm, own));
        OK(rocsparse_csr_set_strided_batch(bad, 2, 0, 0));
        OK(solve_batch(bad, is_spsm, first));
    }
}

TEST(a_batch_of_solves_is_checked_in_the_patterns_that_it_reads) {
    PLAY_CHECKED(batched_solves);
}

SUBPROCESS(many_faults) {
    enum { N = 100000, FIRST = 61234 };
    int* rows = NEW(int, N);
    for (int k = FIRST; k < N; k += 997) rows[k] = 1;
    NAMES("coo_row_ind[61234] is 1, past the last index 0",
          rocsparse_coo2csr(handle, upload_ints(rows, N, 0), N, 1, device_memory(8), 0));
}

TEST(of_many_faults_the_first_is_named) { PLAY_CHECKED(many_faults); }

SUBPROCESS(capture) {
    sums work = new_sums(10, 1);
    int* columns = download_bytes(work.columns, 40);
    void* stream = gpu_stream();
    work.columns = device_memory(40);
    OK(rocsparse_set_pointer_mode(handle, rocsparse_pointer_mode_device));
    OK(rocsparse_set_stream(handle, stream));
    gpu_begin_capture(stream);
    OK(queue_sums(handle, &work));
    void* graph = gpu_end_capture(stream);

    OK(rocsparse_ext_memcpy(handle, work.columns, columns, 40, rocsparse_ext_host_to_device));
    gpu_launch(graph, stream);
    check_sums(&work, 1);
}

TEST(a_capture_reads_nothing) { RUN(capture, ON_SPY, "ROCSPARSE_CHECK=1"); }
