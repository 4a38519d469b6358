#include "conversions.h"
#include "cusparse_harness.h"

typedef struct {
    int count, *colors, *order;
} coloring;

static void destroy_info(void* info) { API(DestroyColorInfo)(info); }

static cusparseColorInfo_t color_info(void) {
    cusparseColorInfo_t info;
    CU(API(CreateColorInfo)(&info));
    defer(destroy_info, info);
    return info;
}

/* Checks that no neighbours match, and that the order names each row once. */
static coloring color(precision p, matrix a, int base, double fraction) {
    device_matrix d = upload_matrix(p, a, base);
    size_t bytes = a.m * sizeof(int);
    int *colors = device_memory(bytes), *order = device_memory(bytes), count = -1;
    cusparseMatDescr_t descr = cu_descr(base);
    cusparseColorInfo_t info = color_info();
    CU(CU_CALL(p, csrcolor, cu, a.m, a.nnz, descr, d.values, d.offsets, d.columns,
               scalar(p == F32 || p == C32 ? F32 : F64, fraction), &count, colors, order, info));

    coloring c = {count, download_bytes(colors, bytes), download_bytes(order, bytes)};
    for (int k = 0; k < a.nnz; k++)
        CHECK(a.rows[k] == a.columns[k] || c.colors[a.rows[k]] != c.colors[a.columns[k]]);
    int* seen = NEW(int, a.m);
    for (int k = 0; k < a.m; k++) CHECK(c.order[k] >= 0 && c.order[k] < a.m && !seen[c.order[k]]++);
    return c;
}

CU_TEST(csrcolor_gives_neighbours_different_colours) {
    FOR_PRECISIONS(p) CHECK(color(p, random_symmetric(200, 4), 0, 1).count >= 2);
}

CU_TEST_BEYOND(csrcolor_orders_rows_by_colours_without_gaps) {
    FOR_BASES(base) {
        coloring c = color(F64, random_symmetric(200, 4), base, base ? 0.5 : 1);
        CHECK(c.colors[c.order[0]] == 0 && c.colors[c.order[199]] == c.count - 1);
        for (int k = 1; k < 200; k++) {
            int step = c.colors[c.order[k]] - c.colors[c.order[k - 1]];
            CHECK(step == 0 || step == 1);
        }
    }
    CHECK(color(F64, random_matrix(F64, 5, 5, 0), 0, 1).count == 1);
}

CU_TEST(csrcolor_refuses_bad_arguments) {
    cusparseMatDescr_t general = cu_descr(0), symmetric = cu_descr(0);
    CU(API(SetMatType)(symmetric, CUSPARSE_MATRIX_TYPE_SYMMETRIC));
    void *any = device_memory(256), *fraction = scalar(F64, 0);
    int count;
#define COLOR(handle, m, descr)                                                                    \
    CU_CALL(p, csrcolor, handle, m, 4, descr, any, any, any, fraction, &count, any, any, info)
    cusparseColorInfo_t info = color_info();
    FOR_PRECISIONS(p) {
        CU_EXPECT(NOT_INITIALIZED, COLOR(NULL, 4, general));
        CU_EXPECT(INVALID_VALUE, COLOR(cu, -1, general));
        CU_EXPECT(MATRIX_TYPE_NOT_SUPPORTED, COLOR(cu, 4, symmetric));
    }
}
