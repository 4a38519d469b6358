/* Tests that need a process of their own: another environment, an empty cache, a mock runtime. */
#ifndef SUBPROCESS_H
#define SUBPROCESS_H

#include <stdio.h>
#include <sys/types.h>

#include "gpu.h"
#include "sums.h"
#include "mocks/spy.h"

/* A test that runs only in a process that RUN or START begins. */
#define SUBPROCESS(name)                                                                           \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        register_subprocess(#name, name);                                                          \
    }                                                                                              \
    static void name(void)

typedef struct {
    pid_t id;
    FILE* output;
} process;

/* The rest are "NAME=value", and later ones win. */
#define START(name, ...) start_subprocess(#name, (const char*[]){__VA_ARGS__, NULL})
#define RUN(name, ...) finish(START(name, __VA_ARGS__))
#define ON_CPU "ROCSPARSE_BACKEND=cpu"
#define ON_SPY "ROCSPARSE_BACKEND=hip", searching(mock("spy"))

void register_subprocess(const char* name, void (*body)(void));
process start_subprocess(const char* name, const char* const* settings);
/* Fails, with the subprocess's output, unless it passes. */
void finish(process p);

/* These strings last until the test ends. */
char* text(const char* format, ...) __attribute__((format(printf, 1, 2)));
/* Where the Makefile built a mock. */
char* mock(const char* name);
/* A setting that puts folders first on the loader's path. */
char* searching(const char* folders);
/* An empty private folder, which is removed when the test ends. */
char* new_folder(void);

/* A variable that the subprocess was given, or 0. */
int setting(const char* name);
/* In a subprocess ON_SPY. */
spy* seen(void);
/* Checks a product and a dot product on the suite's handle. */
void check_work(int n);

#endif
