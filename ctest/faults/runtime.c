/* What the library asks of a GPU runtime and its compiler, and what it does when they fail it. */
#define _GNU_SOURCE
#include <cusparse.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "subprocess.h"

static rocsparse_handle new_handle(void) {
    rocsparse_handle new;
    OK(rocsparse_create_handle(&new));
    OK(rocsparse_set_pointer_mode(new, rocsparse_pointer_mode_device));
    return new;
}

SUBPROCESS(creation) {
    spy before = *seen();
    cusparseHandle_t cu;
    new_handle();
    CHECK(cusparseCreate(&cu) == CUSPARSE_STATUS_SUCCESS);
    CHECK(seen()->allocations > before.allocations);
    CHECK(seen()->launches == 0 && seen()->compilations == 0 && seen()->waits == before.waits);
}

TEST(f48_creating_a_handle_launches_nothing_and_waits_for_nothing) { RUN(creation, ON_SPY); }

SUBPROCESS(scratch_of_streams_and_graphs) {
    enum { STREAMS = 2, USERS = 7 };
    sums work = new_sums(3000, 1);
    void* streams[STREAMS] = {gpu_stream(), gpu_stream()};
    /* Whatever is allocated from here on is scratch. */
    seen()->watching = true;
    rocsparse_handle own = new_handle();

    /* Each stream directly, and then several captures of the first. */
    for (int user = 0; user < USERS; user++) {
        size_t earlier = seen()->watched_count;
        OK(rocsparse_set_stream(own, streams[user < STREAMS ? user : 0]));
        if (user >= STREAMS) gpu_begin_capture(streams[0]);
        OK(queue_sums(own, &work));
        if (user >= STREAMS) gpu_launch(gpu_end_capture(streams[0]), streams[1]);
        gpu_wait(streams[0]), gpu_wait(streams[1]);

        context("user %d", user);
        CHECK(earlier < seen()->watched_count && seen()->watched_count < COUNT(seen()->watched));
        for (size_t new = earlier; new < seen()->watched_count; new++)
            for (size_t old = 0; old < earlier; old++)
                CHECK(seen()->watched[new] != seen()->watched[old]);
    }
    check_sums(&work, USERS);
}

TEST(no_two_streams_or_graphs_share_scratch) { RUN(scratch_of_streams_and_graphs, ON_SPY); }

SUBPROCESS(devices_in_turn) {
    for (int turn = 0; turn < 4; turn++) {
        CHECK(!GPU(hipSetDevice, none)(turn % 2));
        check_work(3000);
        CHECK(seen()->strays == 0);
    }
    /* The spy does notice a stray. */
    sums elsewhere = new_sums(10, 1);
    CHECK(!GPU(hipSetDevice, none)(0));
    OK(queue_sums(handle, &elsewhere));
    CHECK(seen()->strays > 0);
}

TEST(a_handle_follows_the_current_device_with_its_kernels_and_scratch) {
    RUN(devices_in_turn, ON_SPY);
}

SUBPROCESS(shutdown) {
    device_matrix a = upload_matrix(F64, from_dense(1, 1, (number[]){2}), 0);
    rocsparse_handle own = new_handle();
    cusparseHandle_t cu;
    rocsparse_hyb_mat hyb;
    CHECK(cusparseCreate(&cu) == CUSPARSE_STATUS_SUCCESS);
    OK(rocsparse_create_hyb_mat(&hyb));
    OK(rocsparse_dcsr2hyb(own, 1, 1, new_descr(0), a.values, a.offsets, a.columns, hyb, 0,
                          rocsparse_hyb_partition_max));
    sums work = new_sums(10, 1);

    seen()->shut_down = true;
    EXPECT(internal_error, queue_sums(own, &work));
    OK(rocsparse_destroy_hyb_mat(hyb));
    OK(rocsparse_destroy_handle(own));
    CHECK(cusparseDestroy(cu) == CUSPARSE_STATUS_SUCCESS);
    seen()->shut_down = false;
}

TEST(objects_can_be_destroyed_after_the_runtime_has_shut_down) { RUN(shutdown, ON_SPY); }

/* The suite's own handle is on the CPU. With nothing forced, a broken GPU is not passed over. */
static void expect_no_handle(rocsparse_status ours, cusparseStatus_t theirs, const char* cause) {
    rocsparse_handle own;
    cusparseHandle_t cu;
    unsetenv("ROCSPARSE_BACKEND");
    CHECK(rocsparse_create_handle(&own) == ours);
    context("%s", rocsparse_ext_last_error());
    CHECK(strstr(rocsparse_ext_last_error(), cause));
    setenv("ROCSPARSE_BACKEND", "hip", 1);
    CHECK(cusparseCreate(&cu) == theirs);
}

SUBPROCESS(no_compiler) {
    expect_no_handle(rocsparse_status_not_initialized, CUSPARSE_STATUS_NOT_INITIALIZED,
                     "install libhiprtc.so.99");
}

SUBPROCESS(unknown_gpu) {
    expect_no_handle(rocsparse_status_arch_mismatch, CUSPARSE_STATUS_ARCH_MISMATCH,
                     text("cannot compile for Mock GPU (%s)", getenv("MOCK_ARCHITECTURE")));
}

SUBPROCESS(known_gpu) {
    rocsparse_handle own;
    OK(rocsparse_ext_create_handle(&own, rocsparse_ext_backend_hip));
    if (setting("COMPILES")) {
        sums work = new_sums(10, 1);
        OK(queue_sums(own, &work));
    }
}

/* The runtime of mocks/bare.c, with the compiler in that folder. */
#define ON_BARE(compiler, architecture)                                                            \
    ON_CPU, searching(text("%s:%s", mock("bare"), compiler)), "MOCK_ARCHITECTURE=" architecture

TEST(a_missing_compiler_is_named) {
    RUN(no_compiler, ON_BARE(mock("bare"), "gfx90a"), "MOCK_RELEASE=99");
}

TEST(f52_a_gpu_that_hiprtc_does_not_know_is_named) {
    RUN(unknown_gpu, ON_BARE(mock("hiprtc"), "gfx1031"));
    RUN(unknown_gpu, ON_BARE(mock("hiprtc"), "gfx103"));
    RUN(known_gpu, ON_BARE(mock("hiprtc"), "gfx90a:sramecc+:xnack-"));
}

SUBPROCESS(hip_off_the_path) {
    CHECK(dlopen(getenv("RUNTIME"), RTLD_NOW));
    known_gpu();
}

TEST(hiprtc_is_found_beside_a_runtime_that_is_off_the_loaders_path) {
    const char* const names[] = {"libhiprtc.so.98", "libhiprtc.so"};
    for (size_t k = 0; k < COUNT(names); k++) {
        char *folder = new_folder(), *runtime = text("%s/libamdhip64.so.7", folder);
        CHECK(!symlink(mock("bare/libamdhip64.so.7"), runtime));
        CHECK(!symlink(mock("hiprtc/libhiprtc.so.6"), text("%s/%s", folder, names[k])));
        RUN(hip_off_the_path, ON_CPU, "MOCK_ARCHITECTURE=gfx90a", "MOCK_RELEASE=98",
             text("RUNTIME=%s", runtime));
    }
}

SUBPROCESS(capture_on_old_hip) {
    sums work = new_sums(10, 1);
    void* stream = gpu_stream();
    OK(rocsparse_set_pointer_mode(handle, rocsparse_pointer_mode_device));
    OK(rocsparse_set_stream(handle, stream));
    gpu_begin_capture(stream);
    EXPECT(not_implemented, rocsparse_create_identity_permutation(handle, 10, work.columns));
    CHECK(strstr(rocsparse_ext_last_error(), "before HIP 5.3"));
    gpu_destroy_graph(gpu_end_capture(stream));
    OK(rocsparse_create_identity_permutation(handle, 10, work.columns));
}

TEST(a_hip_that_would_leave_our_kernels_out_of_a_graph_is_refused) {
    RUN(capture_on_old_hip, ON_SPY, "MOCK_VERSION=50221153", "ROCSPARSE_CACHE_DIR=/dev/null");
}

/* `make test-amd` names the folder of hiprtc 6.3. The kernels are compiled, not run. */
static void f52_the_real_hiprtc_compiles_for_unlisted_gpus_or_is_not_asked(void) {
    const char *real = getenv("REAL_HIPRTC"), *cache = text("ROCSPARSE_CACHE_DIR=%s", new_folder());
    RUN(known_gpu, ON_BARE(real, "gfx1031"), cache, "COMPILES=1");
    RUN(known_gpu, ON_BARE(real, "gfx1010"), cache, "COMPILES=1");
    RUN(unknown_gpu, ON_BARE(real, "gfx950"));
}

__attribute__((constructor)) static void register_with_the_real_hiprtc(void) {
    if (getenv("REAL_HIPRTC"))
        register_test(__FILE__, "f52_the_real_hiprtc_compiles_for_unlisted_gpus_or_is_not_asked",
                      f52_the_real_hiprtc_compiles_for_unlisted_gpus_or_is_not_asked);
}
