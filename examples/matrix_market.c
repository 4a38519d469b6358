/* Reads a Matrix Market file through rocsparse-mtx, which is installed with the library. */
#define _POSIX_C_SOURCE 200809L

#include "matrix.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char READER[] = "rocsparse-mtx";

/* The reader's output. No shell sees `path`, so it may hold any character. */
static FILE *start_reader(const char *path, pid_t *reader)
{
    int ends[2];
    if (pipe(ends) != 0 || (*reader = fork()) < 0)
        fail("cannot start %s: %s", READER, strerror(errno));
    if (*reader == 0) {
        dup2(ends[1], STDOUT_FILENO);
        close(ends[0]);
        execlp(READER, READER, "--", path, (char *)NULL);
        fprintf(stderr, "%s: %s; put the library's bin folder on PATH\n", READER, strerror(errno));
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    if (!output)
        fail("cannot read from %s: %s", READER, strerror(errno));
    return output;
}

static void require(int condition, const char *path, const char *otherwise)
{
    if (!condition)
        fail("%s: %s", path, otherwise);
}

Matrix matrix_read(const char *path)
{
    /* By then the reader has said why. */
    const char *const UNREAD = "cannot read it";
    pid_t reader;
    FILE *in = start_reader(path, &reader);
    long long rows, columns, nnz;
    int parts;
    require(fscanf(in, "%lld %lld %lld %d", &rows, &columns, &nnz, &parts) == 4, path, UNREAD);
    require(rows == columns, path, "the matrix is not square");
    require(rows > 0 && nnz >= rows, path, "too few entries to leave no row empty");
    require(nnz <= INT32_MAX, path, "too many entries for 32-bit offsets");

    Matrix a = matrix_allocate((int32_t)rows, (int32_t)nnz);
    a.nnz = (int32_t)nnz;
    for (long long i = 0; i <= rows; i++)
        require(fscanf(in, "%" SCNd32, &a.offsets[i]) == 1, path, UNREAD);
    for (int32_t k = 0; k < a.nnz; k++) {
        double value[2] = {1, 0};
        require(fscanf(in, "%" SCNd32, &a.columns[k]) == 1, path, UNREAD);
        for (int part = 0; part < parts && part < 2; part++)
            require(fscanf(in, "%lf", &value[part]) == 1, path, UNREAD);
        require(isfinite(value[0]), path, "an entry is not finite");
        require(value[1] == 0, path, "an imaginary part is not zero, and this solves real systems");
        a.values[k] = value[0];
    }
    int status;
    require(waitpid(reader, &status, 0) == reader && status == 0, path, UNREAD);
    fclose(in);
    return a;
}
