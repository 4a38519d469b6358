#define _GNU_SOURCE
#include "subprocess.h"

#include <dlfcn.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A subprocess that hangs is ended after this many seconds. */
enum { PATIENCE = 300 };

void register_subprocess(const char* name, void (*body)(void)) {
    if (getenv("SUBPROCESS") && strcmp(getenv("SUBPROCESS"), name) == 0)
        register_test("subprocess", name, body);
}

process start_subprocess(const char* name, const char* const* settings) {
    process p = {.output = tmpfile()};
    CHECK(p.output && (p.id = fork()) >= 0);
    if (p.id > 0) return p;
    for (; *settings; settings++) putenv((char*)*settings);
    setenv("SUBPROCESS", name, 1);
    dup2(fileno(p.output), STDOUT_FILENO);
    dup2(fileno(p.output), STDERR_FILENO);
    alarm(PATIENCE);
    char* program = realpath("/proc/self/exe", NULL);
    execl(program, program, "subprocess/", (char*)NULL);
    _exit(EXIT_FAILURE);
}

void finish(process p) {
    int status;
    CHECK(waitpid(p.id, &status, 0) == p.id);
    rewind(p.output);
    for (int c; status != 0 && (c = fgetc(p.output)) != EOF;) putchar(c);
    fclose(p.output);
    if (status != 0) fail(__FILE__, __LINE__, "the subprocess ended with wait status %#x", status);
}

char* text(const char* format, ...) {
    char* result;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&result, format, arguments);
    va_end(arguments);
    CHECK(length >= 0);
    defer(free, result);
    return result;
}

char* mock(const char* name) {
    char* program = NEW(char, 4096);
    CHECK(readlink("/proc/self/exe", program, 4095) > 0);
    return text("%.*s/%s", (int)(strrchr(program, '/') - program), program, name);
}

char* searching(const char* folders) {
    return text("LD_LIBRARY_PATH=%s:%s", folders, getenv("LD_LIBRARY_PATH"));
}

static int remove_one(const char* path, const struct stat* status, int kind, struct FTW* place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void* path) { nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS); }

char* new_folder(void) {
    char* path = mkdtemp(text("%s/rocsparse-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp"));
    CHECK(path);
    defer(remove_folder, path);
    return path;
}

int setting(const char* name) { return getenv(name) ? atoi(getenv(name)) : 0; }

spy* seen(void) {
    void* runtime = dlopen("libamdhip64.so.7", RTLD_LAZY | RTLD_NOLOAD);
    spy* found = runtime ? dlsym(runtime, "the_spy") : NULL;
    CHECK(found);
    return found;
}

void check_work(int n) {
    sums work = new_sums(n, 3);
    OK(rocsparse_set_pointer_mode(handle, rocsparse_pointer_mode_device));
    OK(queue_sums(handle, &work));
    check_sums(&work, 1);
}
