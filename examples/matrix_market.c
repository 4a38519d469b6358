/* A Matrix Market reader for the matrices that conjugate gradients can solve. */
#define _POSIX_C_SOURCE 200809L

#include "matrix.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const char *path;
    FILE *file;
    pid_t decompressor; /* 0 if none is running */
    long line_number;
    char line[4096];
} Reader;

typedef struct {
    bool pattern, symmetric;
    int32_t n, count;
} Header;

typedef struct {
    int32_t row, column;
    double value;
} Entry;

static const char BLANKS[] = " \t\r\n";

static void require(const Reader *in, bool condition, const char *cause)
{
    if (!condition)
        fail("%s: line %ld: %s", in->path, in->line_number, cause);
}

static bool is(const char *word, const char *expected)
{
    return word && strcasecmp(word, expected) == 0;
}

static Reader open_reader(const char *path)
{
    Reader in = {.path = path};
    int file = open(path, O_RDONLY);
    if (file < 0)
        fail("%s: %s", path, strerror(errno));

    const char *ending = strrchr(path, '.');
    const char *tool = is(ending, ".xz") ? "xz" : is(ending, ".gz") ? "gzip" : NULL;
    if (tool) {
        int ends[2];
        if (pipe(ends) != 0 || (in.decompressor = fork()) < 0)
            fail("cannot start %s: %s", tool, strerror(errno));
        if (in.decompressor == 0) {
            dup2(file, STDIN_FILENO);
            dup2(ends[1], STDOUT_FILENO);
            close(ends[0]);
            execlp(tool, tool, "-dc", (char *)NULL);
            perror(tool);
            _exit(EXIT_FAILURE);
        }
        close(file);
        close(ends[1]);
        file = ends[0];
    }
    if (!(in.file = fdopen(file, "r")))
        fail("%s: %s", path, strerror(errno));
    return in;
}

/* Starts the next line that is not blank, and returns its first word; NULL at the end. */
static char *next_line(Reader *in)
{
    while (fgets(in->line, sizeof in->line, in->file)) {
        in->line_number++;
        require(in, strchr(in->line, '\n') || feof(in->file), "the line is too long, or not text");
        const bool marked = strncmp(in->line, "\xEF\xBB\xBF", 3) == 0; /* a byte-order mark */
        char *word = strtok(in->line + (marked ? 3 : 0), BLANKS);
        if (word)
            return word;
    }
    if (ferror(in->file))
        fail("%s: %s", in->path, strerror(errno));
    int status;
    if (in->decompressor && (waitpid(in->decompressor, &status, 0) < 0 || status != 0))
        fail("%s: cannot decompress it", in->path);
    in->decompressor = 0;
    return NULL;
}

/* The same, but skips comments too. */
static char *next_data_line(Reader *in)
{
    char *word;
    do
        word = next_line(in);
    while (word && word[0] == '%');
    return word;
}

static char *next_word(void)
{
    return strtok(NULL, BLANKS);
}

static double number(const Reader *in, char *word)
{
    require(in, word, "a number is missing");
    char *end, *exponent = strpbrk(word, "dD"); /* as Fortran writes it */
    if (exponent)
        *exponent = 'e';
    const double value = strtod(word, &end);
    require(in, *end == '\0' && isfinite(value), "expected a finite number");
    return value;
}

static int32_t count_up_to(const Reader *in, char *word, int32_t limit)
{
    const double value = number(in, word);
    if (value < 1 || value > limit || value != floor(value))
        fail("%s: line %ld: %s is not a whole number from 1 to %ld", in->path, in->line_number,
             word, (long)limit);
    return (int32_t)value;
}

static Header read_header(Reader *in)
{
    if (!is(next_line(in), "%%MatrixMarket") || !is(next_word(), "matrix"))
        fail("%s: not a Matrix Market file", in->path);
    require(in, is(next_word(), "coordinate"), "the format must be coordinate");
    const char *field = next_word();
    const char *symmetry = next_word();
    Header header = {.pattern = is(field, "pattern"), .symmetric = is(symmetry, "symmetric")};
    require(in, header.pattern || is(field, "real") || is(field, "integer"),
            "the field must be real, integer or pattern");
    require(in, header.symmetric || is(symmetry, "general"),
            "the symmetry must be general or symmetric");

    const int32_t limit = INT32_MAX / 2; /* leaves room for mirrored entries */
    header.n = count_up_to(in, next_data_line(in), limit);
    require(in, count_up_to(in, next_word(), limit) == header.n, "the matrix is not square");
    header.count = count_up_to(in, next_word(), limit);
    require(in, header.count >= header.n, "too few entries for a positive definite matrix");
    return header;
}

static Entry read_entry(Reader *in, const Header *header)
{
    char *first = next_data_line(in);
    require(in, first, "the file ends before its last entry");
    Entry entry;
    entry.row = count_up_to(in, first, header->n) - 1;
    entry.column = count_up_to(in, next_word(), header->n) - 1;
    entry.value = header->pattern ? 1 : number(in, next_word());
    const char *rest = next_word();
    require(in, !rest || rest[0] == '%', "too many numbers");
    return entry;
}

static int by_position(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    return a->row != b->row ? a->row - b->row : a->column - b->column;
}

/* Sorts the entries into CSR, and sums duplicates. */
static Matrix assemble(int32_t n, Entry *entries, int32_t count)
{
    qsort(entries, count, sizeof *entries, by_position);
    Matrix a = matrix_allocate(n, count);
    for (int32_t i = 0, k = 0; i < n; i++) {
        for (; k < count && entries[k].row == i; k++) {
            if (k == 0 || by_position(&entries[k - 1], &entries[k]) != 0)
                a.columns[a.nnz++] = entries[k].column;
            a.values[a.nnz - 1] += entries[k].value;
        }
        a.offsets[i + 1] = a.nnz;
    }
    return a;
}

Matrix matrix_read(const char *path)
{
    Reader in = open_reader(path);
    const Header header = read_header(&in);
    Entry *entries = allocate(2 * (size_t)header.count, sizeof *entries);
    int32_t count = 0;
    bool lower = false, upper = false;
    for (int32_t k = 0; k < header.count; k++) {
        const Entry entry = entries[count++] = read_entry(&in, &header);
        if (header.symmetric && entry.row != entry.column) {
            entries[count++] = (Entry){entry.column, entry.row, entry.value};
            lower |= entry.row > entry.column;
            upper |= entry.row < entry.column;
            require(&in, !(lower && upper), "a symmetric file must store one triangle only");
        }
    }
    require(&in, !next_data_line(&in), "more entries than declared");
    fclose(in.file);

    const Matrix a = assemble(header.n, entries, count);
    free(entries);
    return a;
}
