/* Runs the tests whose "^file/name" contains one of the arguments, or all of them. CTEST_PART=K/N
 * takes every Nth of those, from the Kth on, and names each as it starts. CTEST_SKIP lists, with
 * spaces between, the whole names of tests to leave out. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"
#include "random.h"

typedef struct test {
    char name[160];
    void (*body)(void);
    struct test* next;
} test;

typedef struct deferred {
    void (*release)(void*);
    void* object;
    struct deferred* next;
} deferred;

typedef enum { PASSED, FAILED, SKIPPED } outcome;

rocsparse_handle handle;

static test *first_test, **last_test = &first_test;
static deferred *cleanups, *last_checks;
static char current_case[256];
static jmp_buf test_end;

static void* allocate(size_t bytes) {
    void* memory = calloc(bytes ? bytes : 1, 1);
    if (!memory) {
        perror("the test harness");
        exit(EXIT_FAILURE);
    }
    return memory;
}

bool is_slow_device(void) { return getenv("SIMGPU_WAVE") || getenv("CTEST_SLOW"); }

void register_test(const char* file, const char* name, void (*body)(void)) {
    const char* stem = strrchr(file, '/') ? strrchr(file, '/') + 1 : file;
    /* These folders repeat the file names of others. */
    const char* folder = strstr(file, "/cusparse/") ? "cusparse_" : strstr(file, "/shapes/") ? "shapes_" : "";
    test* new = allocate(sizeof *new);
    snprintf(new->name, sizeof new->name, "%s%.*s/%s", folder, (int)strcspn(stem, "."), stem, name);
    new->body = body;
    *last_test = new;
    last_test = &new->next;
}

void defer(void (*release)(void*), void* object) {
    deferred* new = allocate(sizeof *new);
    *new = (deferred){release, object, cleanups};
    cleanups = new;
}

void check_at_end(void (*check)(void*), void* object) {
    deferred* new = NEW(deferred, 1);
    *new = (deferred){check, object, last_checks};
    last_checks = new;
}

void* host_memory(size_t bytes) {
    void* memory = allocate(bytes);
    defer(free, memory);
    return memory;
}

void context(const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void fail(const char* file, int line, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%s:%d: ", file, line);
    vprintf(format, arguments);
    va_end(arguments);
    printf(*current_case ? "\n    in the case %s\n" : "\n", current_case);
    longjmp(test_end, FAILED);
}

void skip(const char* reason) {
    context("%s", reason);
    longjmp(test_end, SKIPPED);
}

void check_status(const char* file, int line, const char* call, rocsparse_status expected,
                  rocsparse_status got) {
    if (got != expected)
        fail(file, line, "status %d, not %d, from %.200s\n    %s", got, expected, call,
             got == rocsparse_status_success ? "" : rocsparse_ext_last_error());
}

static bool is_listed(const char* name, const char* list) {
    size_t len = strlen(name);
    for (const char* at = list; at && (at = strstr(at, name)); at += len)
        if ((at == list || at[-1] == ' ') && (!at[len] || at[len] == ' ')) return true;
    return false;
}

static outcome run(const test* test) {
    *current_case = 0;
    char stem[sizeof test->name];
    snprintf(stem, sizeof stem, "%.*s", (int)strcspn(test->name, "@"), test->name);
    seed_random(stem); /* the same for NAME and NAME@peer */
    switch (setjmp(test_end)) {
    case FAILED: return FAILED;
    case SKIPPED: return SKIPPED;
    }
    if (is_listed(stem, getenv("CTEST_SKIP"))) skip("CTEST_SKIP lists it");
    OK(rocsparse_create_handle(&handle));
    test->body();
    OK(rocsparse_ext_synchronize(handle));
    for (deferred* check = last_checks; check; check = check->next) check->release(check->object);
    return PASSED;
}

static void clean_up(void) {
    last_checks = NULL;
    while (cleanups) {
        deferred* done = cleanups;
        cleanups = done->next;
        done->release(done->object);
        free(done);
    }
    rocsparse_destroy_handle(handle);
    handle = NULL;
}

static bool announce_backend(void) {
    rocsparse_ext_backend backend;
    char device[256];
    bool found = !rocsparse_create_handle(&handle) && !rocsparse_ext_get_backend(handle, &backend) &&
                 !rocsparse_ext_get_device_name(handle, device, sizeof device);
    if (found)
        printf("back end %s: %s\n", rocsparse_ext_backend_name(backend), device);
    else
        printf("%s\n", rocsparse_ext_last_error());
    clean_up();
    return found;
}

int main(int argc, char** argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!announce_backend()) return EXIT_FAILURE;

    int counts[3] = {0}, seen = 0, part = 1, parts = 1;
    const char* division = getenv("CTEST_PART");
    if (division && (sscanf(division, "%d/%d", &part, &parts) != 2 || part < 1 || part > parts)) {
        printf("CTEST_PART is %s, not K/N with K from 1 to N\n", division);
        return EXIT_FAILURE;
    }
    for (const test* test = first_test; test; test = test->next) {
        bool wanted = argc == 1;
        for (int k = 1; k < argc; k++)
            wanted |= *argv[k] == '^' ? strstr(test->name, argv[k] + 1) == test->name
                                      : strstr(test->name, argv[k]) != NULL;
        if (!wanted || seen++ % parts != part - 1) continue;
        if (division) printf("running %s\n", test->name);

        outcome result = run(test);
        clean_up();
        if (result == FAILED) printf("FAILED %s\n", test->name);
        if (result == SKIPPED) printf("skipped %s: %s\n", test->name, current_case);
        counts[result]++;
    }
    printf("%d passed, %d failed, %d skipped\n", counts[PASSED], counts[FAILED], counts[SKIPPED]);
    return counts[PASSED] > 0 && counts[FAILED] == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
