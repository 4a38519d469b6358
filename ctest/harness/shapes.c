#include "shapes.h"

#include <math.h>
#include <string.h>

typedef enum { NO_ENTRIES, FULL, LAST_CORNER, GAPS, LONG_ROW, LONG_COLUMN } pattern;

/* A long row spans several blocks' tiles. That of a square is shorter, for its dense reference. */
enum { LONG = 4201, LONG_IN_SQUARE = 530 };

static const struct {
    const char* name;
    int m, n;
    pattern pattern;
    disorder rows;
} SHAPES[] = {
    {"nothing at all", 0, 0, NO_ENTRIES, SORTED},
    {"no rows", 0, 7, NO_ENTRIES, SORTED},
    {"no columns", 7, 0, NO_ENTRIES, SORTED},
    {"no entries", 7, 5, NO_ENTRIES, SORTED},
    {"one element", 1, 1, FULL, SORTED},
    {"one entry, in the last corner", 70, 33, LAST_CORNER, SORTED},
    {"empty rows first, last and between", 67, 45, GAPS, SORTED},
    {"one long row", 5, LONG, LONG_ROW, SORTED},
    {"one long column", 5, LONG, LONG_COLUMN, SORTED},
    {"unsorted rows", 45, 67, GAPS, UNSORTED},
    {"one long unsorted row", 5, LONG, LONG_ROW, UNSORTED},
    {"duplicates", 67, 45, GAPS, DUPLICATES},
    {"one long row with duplicates", 5, LONG, LONG_ROW, DUPLICATES},
};

static int row_length(pattern kind, int i, int m, int n) {
    switch (kind) {
    case NO_ENTRIES: return 0;
    case FULL: return n;
    case LAST_CORNER: return i == m - 1;
    case GAPS: return i < 3 || i >= m - 3 || i / 4 % 3 == 2 ? 0 : 1 + random_below(6);
    default: return i == m / 2 ? n : i % 2;
    }
}

static matrix with_pattern(pattern kind, int m, int n) {
    int* lengths = NEW(int, m);
    for (int i = 0; i < m; i++) lengths[i] = row_length(kind, i, m, n);
    matrix a = with_row_lengths(F64, m, n, lengths);
    if (kind == LAST_CORNER) a.columns[0] = n - 1;
    return kind == LONG_COLUMN ? apply_operation(T, a) : a;
}

matrix shuffled(matrix a) {
    matrix s = a;
    s.columns = NEW(int, a.nnz), s.values = NEW(number, a.nnz);
    for (int k = 0; k < a.nnz; k++) {
        int first = a.offsets[a.rows[k]], other = first + random_below(k - first + 1);
        s.columns[k] = s.columns[other], s.values[k] = s.values[other];
        s.columns[other] = a.columns[k], s.values[other] = a.values[k];
    }
    return s;
}

static matrix squared(matrix a) {
    int order = ((a.m > a.n ? a.m : a.n) + 1) / 2 * 2, *offsets = NEW(int, order + 1);
    for (int i = 0; i <= order; i++) offsets[i] = i < a.m ? a.offsets[i] : a.nnz;
    a.m = a.n = order, a.offsets = offsets;
    return a;
}

bool next_shape(shape* s, disorder allowed, bool square) {
    size_t k = s->visited / 2;
    /* The list ascends in disorder. */
    if (k == COUNT(SHAPES) || SHAPES[k].rows > allowed) return false;
    s->base = s->visited++ % 2, s->rows = SHAPES[k].rows;
    context("%s, base %d", SHAPES[k].name, s->base);

    int n = square && SHAPES[k].n == LONG ? LONG_IN_SQUARE : SHAPES[k].n;
    matrix a = with_pattern(SHAPES[k].pattern, SHAPES[k].m, n);
    if (s->rows == DUPLICATES)
        for (int e = 1; e < a.nnz; e++)
            if (a.rows[e] == a.rows[e - 1] && e % 4 < 2) a.columns[e] = a.columns[e - 1];
    if (s->rows != SORTED) a = shuffled(a);
    s->a = square ? squared(a) : a;
    s->d = upload_matrix(F64, s->a, s->base);
    s->descr = new_descr(s->base);
    return true;
}

rocsparse_direction direction_for(shape s) {
    return s.base ? rocsparse_direction_row : rocsparse_direction_column;
}

blocked blocks_for(shape s, int height, int width) {
    blocked a = {s.a, {height, width, direction_for(s)}};
    a.blocks.values = random_numbers(F64, s.a.nnz * height * width);
    return a;
}

dense_batch padded(rocsparse_operation op, int m, int n, layout l) {
    return random_dense(F64, op, m, n, l, 1);
}

dense_batch padded_nan(int m, int n, layout l) {
    dense_batch x = padded(N, m, n, l), junk = x;
    junk.host = memcpy(NEW(number, x.size), x.host, x.size * sizeof(number));
    for (int at = 0; at < m * n; at++) *dense_place(junk, 0, at / n, at % n) = NAN;
    send_dense(junk);
    return x;
}

void send_dense(dense_batch x) {
    double* values = NEW(double, x.size);
    for (int at = 0; at < x.size; at++) values[at] = creal(x.host[at]);
    OK(rocsparse_ext_memcpy(handle, x.device, values, x.size * sizeof *values,
                            rocsparse_ext_host_to_device));
}

int* room_for_ints(int count) { return device_memory(count * sizeof(int)); }
double* room_for_values(int count) { return device_memory(count * sizeof(double)); }
