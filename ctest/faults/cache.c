/* The kernel cache, in every state that a shared or failing disk can leave it in. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "subprocess.h"

/* Permissions do not bind root, and only root can mount a small disk. So these two stand in for
 * libc's, and fail as a read-only and a full disk do. */
static int refusals, cramped = -1;

int open64(const char* path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    const char* cache = getenv("ROCSPARSE_CACHE_DIR");
    bool adds = flags & O_CREAT && cache && strncmp(path, cache, strlen(cache)) == 0;
    if (adds && setting("READ_ONLY")) return refusals++, errno = EROFS, -1;
    int file = openat(AT_FDCWD, path, flags, mode);
    if (adds && setting("FULL")) cramped = file;
    return file;
}

ssize_t write(int file, const void* bytes, size_t count) {
    enum { ROOM = 100 };
    if (file != cramped) return syscall(SYS_write, file, bytes, count);
    if (lseek(file, 0, SEEK_CUR) >= ROOM) return refusals++, cramped = -1, errno = ENOSPC, -1;
    return syscall(SYS_write, file, bytes, count < ROOM ? count : ROOM);
}

SUBPROCESS(one_kernel) {
    double* y = upload(F64, (number[]){1, 2}, 2);
    OK(rocsparse_daxpyi(handle, 1, scalar(F64, 2), upload(F64, (number[]){3}, 1),
                        upload_ints((int[]){1}, 1, 0), y, 0));
    CHECK_EQUAL(F64, y, ((number[]){1, 8}), 2);
    if (getenv("COMPILES")) CHECK(seen()->compilations == setting("COMPILES"));
    CHECK(refusals == setting("READ_ONLY") + setting("FULL"));
}

#define IN(folder) ON_SPY, text("ROCSPARSE_CACHE_DIR=%s", folder)

/* The one file in the folder, or null if there is none. */
static char* entry_in(const char* folder) {
    glob_t found;
    if (glob(text("%s/{.tmp,}*", folder), GLOB_BRACE, NULL, &found) != 0) return NULL;
    size_t count = found.gl_pathc;
    char* path = text("%s", found.gl_pathv[0]);
    globfree(&found);
    CHECK(count == 1);
    return path;
}

static struct stat status_of(const char* path) {
    struct stat status;
    CHECK(path && stat(path, &status) == 0);
    return status;
}

TEST(the_cache_is_private_and_spares_the_next_process_the_compiler) {
    char *home = new_folder(), *folder = text("%s/rocsparse", home);
    mode_t mask = umask(0);
    RUN(one_kernel, IN(""), text("XDG_CACHE_HOME=%s", home), "COMPILES=1");
    umask(mask);
    CHECK((status_of(folder).st_mode & 0777) == 0700);
    CHECK((status_of(entry_in(folder)).st_mode & 0777) == 0600);
    RUN(one_kernel, IN(folder), "COMPILES=0");
}

TEST(code_from_another_build_of_comgr_is_not_used) {
    char* folder = new_folder();
    char* first = text("LD_PRELOAD=%s", mock("hiprtc/libamd_comgr.so.2"));
    char* second = text("LD_PRELOAD=%s", mock("patched/libamd_comgr.so.2"));
    RUN(one_kernel, IN(folder), first, "COMPILES=1");
    RUN(one_kernel, IN(folder), second, "COMPILES=1");
    RUN(one_kernel, IN(folder), first, "COMPILES=0");
}

TEST(a_truncated_or_corrupt_entry_is_replaced) {
    char* folder = new_folder();
    RUN(one_kernel, IN(folder), "COMPILES=1");
    char* entry = entry_in(folder);
    CHECK(truncate(entry, status_of(entry).st_size / 2) == 0);
    RUN(one_kernel, IN(folder), "COMPILES=1");

    int file = open(entry, O_WRONLY);
    CHECK(pwrite(file, "damage", 6, status_of(entry).st_size / 2) == 6 && close(file) == 0);
    RUN(one_kernel, IN(folder), "COMPILES=1");
    RUN(one_kernel, IN(folder), "COMPILES=0");
}

TEST(a_cache_that_takes_nothing_costs_only_time) {
    char* folder = new_folder();
    const char* const reasons[] = {"READ_ONLY=1", "FULL=1", "ROCSPARSE_CACHE_MAX_MB=0",
                                   "ROCSPARSE_CACHE_DIR=/dev/null/cache"};
    for (size_t k = 0; k < COUNT(reasons); k++) {
        context("%s", reasons[k]);
        RUN(one_kernel, IN(folder), reasons[k], "COMPILES=1");
        CHECK(!entry_in(folder));
    }
}

TEST(what_others_can_write_to_is_not_trusted) {
    char* folder = new_folder();
    RUN(one_kernel, IN(folder), "COMPILES=1");
    char* entry = entry_in(folder);
    ino_t first = status_of(entry).st_ino;
    CHECK(chmod(folder, 0770) == 0);
    RUN(one_kernel, IN(folder), "COMPILES=1");
    CHECK(status_of(entry).st_ino == first);

    CHECK(chmod(folder, 0700) == 0 && chmod(entry, 0602) == 0);
    RUN(one_kernel, IN(folder), "COMPILES=1");
    CHECK(unlink(entry) == 0 && mkfifo(entry, 0600) == 0);
    RUN(one_kernel, IN(folder), "COMPILES=1");
}

TEST(sixteen_processes_at_once_leave_one_sound_entry) {
    char* folder = text("%s/new", new_folder());
    process all[16];
    for (size_t k = 0; k < COUNT(all); k++) all[k] = START(one_kernel, IN(folder));
    for (size_t k = 0; k < COUNT(all); k++) finish(all[k]);
    CHECK(entry_in(folder));
    RUN(one_kernel, IN(folder), "COMPILES=0");
}

TEST(compiling_and_loading_survive_a_lack_of_memory) {
    char *folder = new_folder(), *starved = text("LD_PRELOAD=%s", mock("starve.so"));
    RUN(one_kernel, IN(folder), starved);
    RUN(one_kernel, IN(folder), starved, "COMPILES=0");
}
