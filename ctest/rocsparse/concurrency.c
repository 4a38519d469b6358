/* Threads, streams and graphs that run side by side. Only a real GPU overlaps their kernels;
 * faults/runtime.c shows on the simulated one that they share no memory. */
#include <pthread.h>
#include <stdlib.h>

#include "gpu.h"
#include "sums.h"

enum { RIVALS = 6 };

static int length(void) { return is_slow_device() ? 3000 : 100000; }
static int rounds(void) { return is_slow_device() ? 3 : has_gpu() ? 300 : 20; }

typedef struct {
    rocsparse_handle shared;
    sums work;
    int rounds, failures;
} rival;

static void* compute(void* argument) {
    rival* r = argument;
    rocsparse_handle on = r->shared;
    if (!on) r->failures += rocsparse_create_handle(&on) != rocsparse_status_success;
    r->failures += rocsparse_set_pointer_mode(on, rocsparse_pointer_mode_device) != 0;
    for (int k = 0; k < r->rounds; k++) r->failures += queue_sums(on, &r->work) != 0;
    r->failures += rocsparse_ext_synchronize(on) != rocsparse_status_success;
    if (!r->shared) r->failures += rocsparse_destroy_handle(on) != rocsparse_status_success;
    return NULL;
}

static void race(rocsparse_handle shared) {
    rival* rivals = NEW(rival, RIVALS);
    pthread_t threads[RIVALS];
    for (int k = 0; k < RIVALS; k++)
        rivals[k] = (rival){shared, new_sums(length(), k + 1), rounds(), 0};
    /* racecheck loses track of launches from several threads at once, in any program. */
    int together = getenv("CTEST_TURNS") ? 1 : RIVALS;
    for (int first = 0; first < RIVALS; first += together) {
        for (int k = first; k < first + together; k++)
            CHECK(!pthread_create(&threads[k], NULL, compute, &rivals[k]));
        for (int k = first; k < first + together; k++) CHECK(!pthread_join(threads[k], NULL));
    }
    for (int k = 0; k < RIVALS; k++) {
        CHECK(rivals[k].failures == 0);
        check_sums(&rivals[k].work, rounds());
    }
}

TEST(threads_with_a_handle_each) { race(NULL); }

TEST(threads_that_share_a_handle) { race(handle); }

TEST(one_handle_on_several_streams) {
    sums work[RIVALS];
    void* streams[RIVALS];
    for (int k = 0; k < RIVALS; k++) {
        work[k] = new_sums(length(), k + 1);
        streams[k] = has_gpu() ? gpu_stream() : NULL;
    }
    OK(rocsparse_set_pointer_mode(handle, rocsparse_pointer_mode_device));
    for (int k = 0; k < RIVALS * rounds(); k++) {
        OK(rocsparse_set_stream(handle, streams[k % RIVALS]));
        OK(queue_sums(handle, &work[k % RIVALS]));
    }
    for (int k = 0; k < RIVALS; k++) {
        OK(rocsparse_set_stream(handle, streams[k]));
        check_sums(&work[k], rounds());
    }
}

/* CUDA gives the next stream the same address at once, while the work goes on. */
TEST(streams_destroyed_in_flight_finish_beside_their_successors) {
    enum { NON_BLOCKING = 1 };
    SKIP_UNLESS(has_gpu());
    sums work[RIVALS];
    for (int k = 0; k < RIVALS; k++) work[k] = new_sums((has_cuda() ? 40 : 1) * length(), k + 1);
    OK(rocsparse_set_pointer_mode(handle, rocsparse_pointer_mode_device));
    for (int k = 0; k < RIVALS; k++) {
        void* stream;
        CHECK(!GPU(hipStreamCreateWithFlags, cuStreamCreate)(&stream, NON_BLOCKING));
        OK(rocsparse_set_stream(handle, stream));
        for (int round = 0; round < rounds(); round++) OK(queue_sums(handle, &work[k]));
        OK(rocsparse_set_stream(handle, NULL));
        CHECK(!GPU(hipStreamDestroy, cuStreamDestroy_v2)(stream));
    }
    CHECK(!GPU(hipDeviceSynchronize, cuCtxSynchronize)());
    for (int k = 0; k < RIVALS; k++) check_sums(&work[k], rounds());
}

/* The second matrix would get the memory of the first, on a stream that does not wait for it. */
TEST(a_matrix_destroyed_in_flight_lasts_until_its_products_are_done) {
    SKIP_UNLESS(has_gpu());
    int m = (has_cuda() ? 40 : 1) * length(), *counting = NEW(int, m + 1);
    for (int k = 0; k <= m; k++) counting[k] = k;
    int* indices = upload_ints(counting, m + 1, 0);
    sums work = new_sums(m, 3);
    double *y = upload_bytes(NEW(double, m), m * sizeof *y), one = 1;
    void* streams[] = {gpu_stream(), gpu_stream()};
    rocsparse_hyb_mat hyb;
    for (int k = 0; k < 2; k++) {
        OK(rocsparse_set_stream(handle, streams[k]));
        OK(rocsparse_create_hyb_mat(&hyb));
        OK(rocsparse_dcsr2hyb(handle, m, m, work.descr, k ? work.x : work.ones, indices, indices,
                              hyb, 1, rocsparse_hyb_partition_user));
        for (int round = 0; k == 0 && round < rounds(); round++)
            OK(rocsparse_dhybmv(handle, rocsparse_operation_none, &one, work.descr, hyb, work.ones,
                                &one, y));
        OK(rocsparse_destroy_hyb_mat(hyb));
    }
    gpu_wait(streams[0]);
    const double* got = download_bytes(y, m * sizeof *y);
    for (int i = 0; i < m; i++) CHECK(got[i] == rounds());
}

static void* captured(void* stream, const sums* work) {
    OK(rocsparse_set_pointer_mode(handle, rocsparse_pointer_mode_device));
    OK(rocsparse_set_stream(handle, stream));
    gpu_begin_capture(stream);
    OK(queue_sums(handle, work));
    return gpu_end_capture(stream);
}

TEST(graphs_of_one_stream_replay_at_once_and_beside_that_stream) {
    SKIP_UNLESS(has_gpu());
    sums work[RIVALS];
    void *streams[RIVALS], *graphs[RIVALS];
    for (int k = 0; k < RIVALS; k++) work[k] = new_sums(length(), k + 1), streams[k] = gpu_stream();
    for (int k = 1; k < RIVALS; k++) graphs[k] = captured(streams[0], &work[k]);

    for (int round = 0; round < rounds(); round++) {
        for (int k = 1; k < RIVALS; k++) gpu_launch(graphs[k], streams[k]);
        OK(queue_sums(handle, &work[0]));
    }
    for (int k = 0; k < RIVALS; k++) gpu_wait(streams[k]);
    for (int k = 1; k < RIVALS; k++) gpu_destroy_graph(graphs[k]);
    for (int k = 0; k < RIVALS; k++) check_sums(&work[k], rounds());
}

TEST(a_graph_outlives_the_handle_that_captured_it) {
    SKIP_UNLESS(has_gpu());
    sums work = new_sums(length(), 1);
    void* stream = gpu_stream();
    rocsparse_handle own;
    OK(rocsparse_create_handle(&own));
    OK(rocsparse_set_pointer_mode(own, rocsparse_pointer_mode_device));
    OK(rocsparse_set_stream(own, stream));
    gpu_begin_capture(stream);
    OK(queue_sums(own, &work));
    void* graph = gpu_end_capture(stream);
    OK(rocsparse_destroy_handle(own));
    gpu_launch(graph, stream);
    gpu_wait(stream);
    gpu_destroy_graph(graph);
    check_sums(&work, 1);
}

TEST(graphs_destroyed_in_flight_finish_while_others_are_captured) {
    SKIP_UNLESS(has_gpu());
    sums work[RIVALS];
    void *streams[RIVALS], *capturing = gpu_stream();
    for (int k = 0; k < RIVALS; k++) work[k] = new_sums(length(), k + 1), streams[k] = gpu_stream();
    for (int k = 0; k < 2 * RIVALS; k++) {
        void* graph = captured(capturing, &work[k % RIVALS]);
        for (int round = 0; round < rounds(); round++) gpu_launch(graph, streams[k % RIVALS]);
        gpu_destroy_graph(graph);
    }
    for (int k = 0; k < RIVALS; k++) gpu_wait(streams[k]);
    for (int k = 0; k < RIVALS; k++) check_sums(&work[k], 2 * rounds());
}

/* A graph that starts with a product starts by setting the tickets in its scratch to zero. */
static void* scratch_of_a_cuda_graph(void* stream, const sums* work) {
    void *graph, *first, *fill[8];
    size_t count = 1;
    gpu_begin_capture(stream);
    OK(queue_sums(handle, work));
    CHECK(!GPU(none, cuStreamEndCapture)(stream, &graph));
    CHECK(!GPU(none, cuGraphGetRootNodes)(graph, &first, &count));
    CHECK(!GPU(none, cuGraphMemsetNodeGetParams)(first, fill));
    CHECK(!GPU(none, cuGraphDestroy)(graph));
    return fill[0];
}

TEST(on_cuda_a_destroyed_graph_hands_its_scratch_on) {
    SKIP_UNLESS(has_cuda());
    sums work = new_sums(length(), 1);
    void *stream = gpu_stream(), *earlier[500];
    OK(rocsparse_set_pointer_mode(handle, rocsparse_pointer_mode_device));
    OK(rocsparse_set_stream(handle, stream));
    /* The runtime reports a graph's end in its own time. */
    for (size_t k = 0; k < COUNT(earlier); k++) {
        earlier[k] = scratch_of_a_cuda_graph(stream, &work);
        for (size_t j = 0; j < k; j++)
            if (earlier[j] == earlier[k]) return;
    }
    fail(__FILE__, __LINE__, "every graph got new scratch");
}

TEST(f41_a_solve_and_a_factorisation_outlive_the_graph_of_their_first_use) {
    SKIP_UNLESS(has_gpu());
    const rocsparse_operation none = rocsparse_operation_none;
    device_matrix a = upload_matrix(F64, from_dense(2, 2, (number[]){2, 0, 4, 8}), 0);
    double *b = upload(F64, (number[]){2, 10}, 2), *x = device_memory(16), one = 1;
    rocsparse_mat_descr descr = new_descr(0);
    rocsparse_mat_info info = new_info();
    size_t solve_size, factor_size;
#define A 2, 3, descr, a.values, a.offsets, a.columns, info
    OK(rocsparse_dcsrsv_buffer_size(handle, none, A, &solve_size));
    OK(rocsparse_dcsrilu0_buffer_size(handle, A, &factor_size));
    void *buffer = workspace(solve_size + factor_size), *stream = gpu_stream();
    OK(rocsparse_set_stream(handle, stream));
    OK(rocsparse_dcsrsv_analysis(handle, none, A, rocsparse_analysis_policy_force, 0, buffer));
    OK(rocsparse_dcsrilu0_analysis(handle, A, rocsparse_analysis_policy_force, 0, buffer));

    /* Each factorisation halves the entry below the diagonal. */
    for (int pass = 0; pass < 2; pass++) {
        if (pass == 0) gpu_begin_capture(stream);
        OK(rocsparse_dcsrilu0(handle, A, 0, buffer));
        OK(rocsparse_dcsrsv_solve(handle, none, 2, 3, &one, descr, a.values, a.offsets, a.columns,
                                  info, b, x, 0, buffer));
        if (pass == 0) {
            void* graph = gpu_end_capture(stream);
            gpu_launch(graph, stream);
            gpu_wait(stream);
            gpu_destroy_graph(graph);
        }
        int solve_pivot = 0, factor_pivot = 0;
        OK(rocsparse_csrsv_zero_pivot(handle, descr, info, &solve_pivot));
        OK(rocsparse_csrilu0_zero_pivot(handle, info, &factor_pivot));
        CHECK(solve_pivot == -1 && factor_pivot == -1);
        CHECK_EQUAL(F64, x, ((number[]){1, pass == 0 ? 1 : 1.125}), 2);
    }
#undef A
}

TEST(f47_the_callers_failed_allocation_is_not_ours) {
    void* huge;
    if (has_gpu()) CHECK(GPU(hipMalloc, cuMemAlloc_v2)(&huge, (size_t)1 << 52) != 0);
    EXPECT(memory_error, rocsparse_ext_malloc(handle, &huge, (size_t)1 << 52));
    rival r = {NULL, new_sums(10, 3), 1, 0};
    compute(&r);
    CHECK(r.failures == 0);
    check_sums(&r.work, 1);
}
