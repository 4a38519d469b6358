/* Sparse vectors whose indices repeat, or lead into their own arrays. */
#include <math.h>
#include <string.h>

#include "gpu.h"
#include "random.h"

enum { NNZ = 700, START = 3 * NNZ, LEN = START + NNZ };

/* x's values are y's elements from START on, and x names them all in another order. */
static int* far_indices(void) {
    int* indices = NEW(int, NNZ);
    for (int k = 0; k < NNZ; k++) indices[k] = START + (k * 37 + 5) % NNZ;
    return indices;
}

TEST(legacy_level_1_works_in_place_far_into_y) {
    const int* order = far_indices();
    number *given = random_numbers(F64, LEN), gathered[NNZ], sums[NNZ];
    for (int k = 0; k < NNZ; k++) {
        gathered[k] = given[order[k]];
        sums[order[k] - START] = given[order[k]] + given[START + k];
    }
    FOR_BASES(base) {
        int* indices = upload_ints(order, NNZ, base);
        double* y = upload(F64, given, LEN);
        OK(rocsparse_dgthr(handle, NNZ, y, y + START, indices, base));
        CHECK_EQUAL(F64, y + START, gathered, NNZ);
        OK(rocsparse_dsctr(handle, NNZ, y + START, indices, y, base));
        CHECK_EQUAL(F64, y, given, LEN);
        OK(rocsparse_daxpyi(handle, NNZ, &(double){1}, y + START, indices, y, base));
        CHECK_EQUAL(F64, y + START, sums, NNZ);
    }
}

TEST(scatter_may_overwrite_its_own_indices) {
    int *host = NEW(int, LEN), *order = far_indices(), values[NNZ], expected[NNZ];
    memcpy(host + START, order, sizeof values);
    for (int k = 0; k < NNZ; k++) expected[order[k] - START] = values[k] = k;
    int* y = upload_ints(host, LEN, 0);
    OK(rocsparse_isctr(handle, NNZ, upload_ints(values, NNZ, 0), y + START, y, 0));
    CHECK_INTS(y + START, expected, NNZ, 0);
}

TEST(roti_and_gthrz_refuse_only_an_overlap_that_the_indices_name) {
    const number given[] = {1, 2, 3, 4, 5, 6, 7, 8};
    double *y = upload(F64, given, 8), c = 0, s = 1;
    int* inside = upload_ints((int[]){0, 6}, 2, 1);
    EXPECT(invalid_value, rocsparse_droti(handle, 2, y + 5, inside, y, &c, &s, 1));
    EXPECT(invalid_value, rocsparse_dgthrz(handle, 2, y, y + 5, inside, 1));
    CHECK_EQUAL(F64, y, given, 8);

    int* beside = upload_ints((int[]){4, 7}, 2, 1);
    OK(rocsparse_droti(handle, 2, y + 5, beside, y, &c, &s, 1));
    CHECK_EQUAL(F64, y, ((number[]){1, 2, 3, 4, -6, 5, 8, -7}), 8);
    OK(rocsparse_dgthrz(handle, 2, y, y + 5, beside, 1));
    CHECK_EQUAL(F64, y, ((number[]){1, 2, 3, 4, 0, -6, -7, 0}), 8);
}

TEST(in_a_graph_such_an_overlap_makes_x_nan) {
    SKIP_UNLESS(has_gpu());
    const number given[] = {1, 2, 3, 4, 5, 6, 7, 8};
    double c = 0, s = 1;
    void* stream = gpu_stream();
    OK(rocsparse_set_stream(handle, stream));
    for (int k = 0; k < 4; k++) {
        const bool rotates = k % 2, overlaps = k / 2;
        double* y = upload(F64, given, 8);
        int* indices = upload_ints((int[]){4, overlaps ? 5 : 7}, 2, 0);
        gpu_begin_capture(stream);
        OK(rotates ? rocsparse_droti(handle, 2, y + 5, indices, y, &c, &s, 0)
                   : rocsparse_dgthrz(handle, 2, y, y + 5, indices, 0));
        void* graph = gpu_end_capture(stream);
        gpu_launch(graph, stream);
        gpu_wait(stream);
        gpu_destroy_graph(graph);
        const double* x = download_bytes(y + 5, 2 * sizeof *x);
        CHECK(overlaps ? isnan(x[1]) : x[0] == 5 && x[1] == 8);
    }
}

/* Indices below n, which descend in runs or else cycle. */
static int* repeating(int nnz, int n, bool in_runs) {
    int* indices = NEW(int, nnz);
    for (int k = 0; k < nnz; k++) indices[k] = in_runs ? n - 1 - (int)((long)k * n / nnz) : k * 7 % n;
    return indices;
}

static void check_scatter(int nnz, int n, const int* indices) {
    number *values = NEW(number, nnz), *expected = NEW(number, n);
    for (int k = 0; k < nnz; k++) expected[indices[k]] = values[k] = k;
    double* y = device_memory(n * sizeof *y);
    OK(rocsparse_dsctr(handle, nnz, upload(F64, values, nnz), upload_ints(indices, nnz, 0), y, 0));
    CHECK_EQUAL(F64, y, expected, n);
}

TEST(scatter_stores_the_last_value_of_a_repeated_index) {
    check_scatter(70000, 90, repeating(70000, 90, true));
    if (!has_gpu()) check_scatter(70000, 90, repeating(70000, 90, false));
}

static void check_rotation(int nnz, int n, const int* indices) {
    number *values = random_numbers(F64, nnz), *given = random_numbers(F64, n), *turned = NEW(number, n);
    double *x = upload(F64, values, nnz), *y = upload(F64, given, n), c = 2, s = 3;
    for (int i = 0; i < n; i++) turned[i] = c * given[i];
    for (int k = 0; k < nnz; k++) {
        turned[indices[k]] -= s * values[k];
        values[k] = c * values[k] + s * given[indices[k]];
        given[indices[k]] = 0;
    }
    OK(rocsparse_droti(handle, nnz, x, upload_ints(indices, nnz, 0), y, &c, &s, 0));
    CHECK_EQUAL(F64, x, values, nnz);
    CHECK_EQUAL(F64, y, turned, n);
}

TEST(repeated_indices_add_in_a_rotation) {
    for (int nnz = 200; nnz < 70000; nnz *= 7) {
        check_rotation(nnz, 90, repeating(nnz, 90, true));
        check_rotation(nnz, 90, repeating(nnz, 90, false));
        /* Only the last entry repeats another, the first. */
        int* indices = NEW(int, nnz);
        for (int k = 0; k < nnz; k++) indices[k] = k % (nnz - 1);
        check_rotation(nnz, nnz - 1, indices);
    }
}
