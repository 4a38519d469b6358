/* The device memory that the library takes for itself, and when it gives that back. */
#include "subprocess.h"

/* Counts the entries of a small dense matrix, through temporaries. */
static void count_entries(rocsparse_handle on) {
    double* dense = upload(F64, (number[]){1, 0, 2, 3}, 4);
    int *lengths = device_memory(2 * sizeof(int)), total = 0;
    OK(rocsparse_dnnz(on, rocsparse_direction_row, 2, 2, new_descr(0), dense, 2, lengths, &total));
    CHECK(total == 3);
}

SUBPROCESS(own_pool) {
    count_entries(handle);
    count_entries(handle);
    CHECK(seen()->from_default_pool == 0 && seen()->from_own_pool >= 2 && seen()->live_pools == 1);
    CHECK(seen()->pool_threshold == (8ull << 30) / 16);

    seen()->pools_fail = true;
    count_entries(handle);
    seen()->needs_trim = true;
    count_entries(handle);
    CHECK(!seen()->needs_trim);
}

TEST(temporaries_come_from_our_own_pool_or_else_from_plain_memory) { RUN(own_pool, ON_SPY); }

/* The suite's own handle has never worked on the second device. */
SUBPROCESS(last_handle) {
    rocsparse_handle first, second;
    CHECK(!GPU(hipSetDevice, none)(1));
    OK(rocsparse_create_handle(&first));
    OK(rocsparse_create_handle(&second));
    count_entries(first);
    OK(rocsparse_destroy_handle(first));
    CHECK(seen()->live_pools == 1);
    OK(rocsparse_destroy_handle(second));
    CHECK(seen()->live_pools == 0);

    OK(rocsparse_create_handle(&first));
    count_entries(first);
    CHECK(seen()->live_pools == 1);
    OK(rocsparse_destroy_handle(first));
}

TEST(the_pool_goes_with_the_last_handle) { RUN(last_handle, ON_SPY); }

SUBPROCESS(many_graphs) {
    enum { GRAPHS = 200 };
    sums work = new_sums(3000, 1);
    void* stream = gpu_stream();
    OK(rocsparse_set_pointer_mode(handle, rocsparse_pointer_mode_device));
    OK(rocsparse_set_stream(handle, stream));
    for (int k = 0; k < GRAPHS; k++) {
        gpu_begin_capture(stream);
        OK(queue_sums(handle, &work));
        void* graph = gpu_end_capture(stream);
        gpu_launch(graph, stream);
        gpu_destroy_graph(graph);
        context("graph %d: %zu bytes", k, seen()->live_bytes);
        CHECK(seen()->live_bytes < 20 << 20);
    }
    check_sums(&work, GRAPHS);
}

TEST(destroyed_graphs_give_their_scratch_back) { RUN(many_graphs, ON_SPY); }
