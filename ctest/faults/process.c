/* The library as a guest in someone's process: its threads, forks, and a real lack of memory. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>
#include <glob.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "subprocess.h"

/* Enough entries for every thread to be wanted. */
enum { LONG = 1 << 19 };

static int running_threads(void) {
    glob_t found;
    CHECK(glob("/proc/self/task/*", 0, NULL, &found) == 0);
    int count = (int)found.gl_pathc;
    globfree(&found);
    return count;
}

/* Keeps this thread, and what it starts, to one processor. Returns the mask that it had. */
static cpu_set_t pin(void) {
    cpu_set_t before, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(!sched_getaffinity(0, sizeof before, &before) && !sched_setaffinity(0, sizeof one, &one));
    return before;
}

SUBPROCESS(threads) {
    check_work(LONG);
    context("%d threads", running_threads());
    CHECK(running_threads() == setting("THREADS"));
}

TEST(omp_num_threads_sets_the_threads) {
    RUN(threads, ON_CPU, "OMP_NUM_THREADS=1", "THREADS=1");
    RUN(threads, ON_CPU, "OMP_NUM_THREADS=5", "THREADS=5");
    RUN(threads, ON_CPU, "OMP_NUM_THREADS= 3,2", "THREADS=3");
}

TEST(otherwise_the_affinity_mask_does) {
    const char* const useless[] = {"OMP_NUM_THREADS=", "OMP_NUM_THREADS=0", "OMP_NUM_THREADS=-2"};
    process all[COUNT(useless)];
    cpu_set_t before = pin();
    for (size_t k = 0; k < COUNT(all); k++)
        all[k] = START(threads, ON_CPU, useless[k], "THREADS=1");
    CHECK(!sched_setaffinity(0, sizeof before, &before));
    for (size_t k = 0; k < COUNT(all); k++) finish(all[k]);
}

/* mocks/openmp.c has one place for each processor, and binds this thread to the first. */
SUBPROCESS(under_openmp) {
    cpu_set_t job, now;
    CHECK(!sched_getaffinity(getppid(), sizeof job, &job));
    CHECK(dlopen(mock("libgomp-1234.so.1"), RTLD_NOW | RTLD_LOCAL));
    check_work(LONG);
    CHECK(!sched_getaffinity(0, sizeof now, &now) && CPU_COUNT(&now) == 1);

    glob_t found;
    CHECK(glob("/proc/self/task/*", 0, NULL, &found) == 0 && found.gl_pathc == 3);
    for (size_t k = 0; k < found.gl_pathc; k++) {
        pid_t thread = atoi(basename(found.gl_pathv[k]));
        CHECK(!sched_getaffinity(thread, sizeof now, &now));
        CHECK(thread == getpid() || CPU_EQUAL(&now, &job));
    }
    globfree(&found);
}

TEST(helpers_use_the_jobs_processors_when_openmp_has_bound_the_caller) {
    RUN(under_openmp, ON_CPU, "OMP_PROC_BIND=true", "OMP_NUM_THREADS=3");
    RUN(under_openmp, ON_CPU, "OMP_PROC_BIND=true", "OMP_NUM_THREADS=3",
         text("LD_PRELOAD=%s", mock("libgomp-1234.so.1")));
}

/* Each row is 1 * 1 + tiny * tiny, which is above 1 only when rounded upwards. */
SUBPROCESS(rounding) {
    enum { M = LONG / 2 };
    int *offsets = NEW(int, M + 1), *columns = NEW(int, LONG);
    double *values = NEW(double, LONG), *y = NEW(double, M), x[] = {1, 0x1p-40}, one = 1, zero = 0;
    for (int k = 0; k < LONG; k++)
        offsets[k / 2 + 1] = k + 1, columns[k] = k % 2, values[k] = x[k % 2];
    rocsparse_mat_descr descr = new_descr(0);
    for (int round = 0; round < 100; round++) {
        fesetround(round % 2 ? FE_UPWARD : FE_TONEAREST);
        rocsparse_status status =
            rocsparse_dcsrmv(handle, rocsparse_operation_none, M, 2, LONG, &one, descr, values,
                             offsets, columns, NULL, x, &zero, y);
        fesetround(FE_TONEAREST);
        OK(status);
        for (int i = 0; i < M; i++) CHECK(y[i] == (round % 2 ? 1 + 0x1p-52 : 1));
    }
}

TEST(helpers_round_as_the_caller_does_at_each_call) { RUN(rounding, ON_CPU, "OMP_NUM_THREADS=4"); }

static bool stop;

static void* keep_busy(void* work) {
    while (!__atomic_load_n(&stop, __ATOMIC_RELAXED))
        if (queue_sums(handle, work) != rocsparse_status_success) abort();
    return NULL;
}

/* A child that fails a check ends as a failed run of the suite. */
SUBPROCESS(forks) {
    check_work(LONG);
    sums background = new_sums(LONG, 1), work = new_sums(LONG, 2);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, keep_busy, &background));
    for (int k = 0, status; k < 10; k++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            if (k % 2) unsetenv("OMP_NUM_THREADS"), pin();
            OK(queue_sums(handle, &work));
            check_sums(&work, 1);
            CHECK(running_threads() == (k % 2 ? 1 : 3));
            _exit(EXIT_SUCCESS);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    CHECK(!pthread_join(thread, NULL));
}

TEST(a_child_forked_amid_work_computes_on_threads_of_its_own) {
    RUN(forks, ON_CPU, "OMP_NUM_THREADS=3");
}

/* Takes all the memory that the process can get, as a chain of blocks. */
static void** exhaust(void) {
    struct rlimit limit;
    CHECK(!getrlimit(RLIMIT_AS, &limit));
    limit.rlim_cur = 0;
    CHECK(!setrlimit(RLIMIT_AS, &limit));
    void **chain = NULL, **block;
    for (size_t size = 1 << 20; size >= sizeof chain; size = size > 1024 ? size / 2 : size - 8)
        while ((block = malloc(size))) *block = chain, chain = block;
    return chain;
}

static void relent(void** chain) {
    struct rlimit limit;
    CHECK(!getrlimit(RLIMIT_AS, &limit));
    limit.rlim_cur = limit.rlim_max;
    CHECK(!setrlimit(RLIMIT_AS, &limit));
    for (void** next; chain; chain = next) next = *chain, free(chain);
}

/* One long row in reverse, whose sort and conversion to blocks need more than the reserve has. */
SUBPROCESS(no_memory_at_all) {
    sums work = new_sums(LONG, 1);
    int *reversed = NEW(int, LONG), block_offsets[2], blocks = 0;
    for (int k = 0; k < LONG; k++) reversed[k] = LONG - 1 - k;
    size_t size;
    OK(rocsparse_csrsort_buffer_size(handle, 1, LONG, LONG, work.offsets, reversed, &size));
    void* buffer = workspace(size);
    rocsparse_handle other = NULL;

    for (int starved = 1; starved >= 0; starved--) {
        void** chain = starved ? exhaust() : NULL;
        rocsparse_status product = queue_sums(handle, &work), needy[3];
        needy[0] = rocsparse_create_handle(&other);
        needy[1] = rocsparse_csr2bsr_nnz(handle, 0, 1, LONG, work.descr, work.offsets, reversed, 2,
                                         work.descr, block_offsets, &blocks);
        needy[2] = rocsparse_csrsort(handle, 1, LONG, LONG, work.descr, work.offsets, reversed,
                                     NULL, buffer);
        rocsparse_status refusal = rocsparse_csr2coo(handle, NULL, -1, 1, NULL, 0);
        relent(chain);

        OK(product);
        EXPECT(invalid_size, refusal);
        CHECK(*rocsparse_ext_last_error());
        CHECK(needy[0] == (starved ? rocsparse_status_memory_error : rocsparse_status_success));
        for (size_t k = 0; k < COUNT(needy); k++)
            CHECK(needy[k] == rocsparse_status_success || needy[k] == needy[0]);
    }
    check_sums(&work, 2);
    CHECK(blocks == LONG / 2);
    CHECK_INTS(reversed, work.columns, LONG, 0);
}

TEST(a_process_at_its_memory_limit_gets_results_or_memory_error) {
    RUN(no_memory_at_all, ON_CPU, "OMP_NUM_THREADS=4");
}

/* mocks/guest.c opens the libraries itself, as Python does. */
static void run_guest(const char* environment) {
    CHECK(system(text("%s OMP_NUM_THREADS=3 '%s'", environment, mock("guest"))) == 0);
}

TEST(the_libraries_can_be_closed_and_opened_again_with_threads_running) { run_guest(ON_CPU); }

TEST(f49_a_broken_nvjitlink_or_gpu_runtime_on_the_path_does_not_stop_loading) {
    static const char* const names[] = {
        "libnvJitLink.so.12", "libnvJitLink.so.13", "libcuda.so.1",
        "libnvrtc.so.12",     "libnvrtc.so.13",     "libcudart.so.12",
        "libamdhip64.so.5",   "libamdhip64.so.6",   "libamdhip64.so.7"};
    char* folder = new_folder();
    for (size_t k = 0; k < COUNT(names); k++) {
        FILE* file = fopen(text("%s/%s", folder, names[k]), "w");
        CHECK(file && fputs("not a library", file) >= 0 && fclose(file) == 0);
    }
    run_guest(text(ON_CPU " LD_LIBRARY_PATH='%s':\"$LD_LIBRARY_PATH\"", folder));
}
