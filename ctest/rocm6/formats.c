#include "formats.h"

enum { GUARD = 64 };

static stored as_ell(matrix a, int base) {
    int width = 0;
    for (int i = 0; i < a.m; i++)
        if (a.offsets[i + 1] - a.offsets[i] > width) width = a.offsets[i + 1] - a.offsets[i];
    int slots = a.m * width;
    stored s = {a.m, a.n, width, NULL, 0, NEW(int, slots), slots, NEW(number, slots), slots};
    for (int k = 0; k < slots; k++) s.minor[k] = -1 - base;
    for (int k = 0; k < a.nnz; k++) {
        int at = (k - a.offsets[a.rows[k]]) * a.m + a.rows[k];
        s.minor[at] = a.columns[k], s.values[at] = a.values[k];
    }
    return s;
}

stored store_as(layout as, matrix a) {
    stored s = {a.m, a.n, a.nnz, a.offsets, a.m + 1, a.columns, a.nnz, a.values, a.nnz};
    if (as.format == rocsparse_format_ell) return as_ell(a, as.base);
    if (as.format == rocsparse_format_csc) {
        matrix t = apply_operation(rocsparse_operation_transpose, a);
        s.major = t.offsets, s.major_count = a.n + 1, s.minor = t.columns, s.values = t.values;
    } else if (as.format == rocsparse_format_bsr) {
        s = store_as((layout){.format = rocsparse_format_csr}, with_blocks(a, as.shape).blocks);
        s.value_count *= block_area(as.shape);
    } else if (as.format == rocsparse_format_coo) {
        s.major = a.rows, s.major_count = a.nnz;
    } else if (as.format == rocsparse_format_coo_aos) {
        s.major_count = 0, s.minor_count = 2 * a.nnz, s.minor = NEW(int, 2 * a.nnz);
        for (int k = 0; k < 2 * a.nnz; k++) s.minor[k] = (k % 2 ? a.columns : a.rows)[k / 2];
    }
    return s;
}

static rocsparse_indextype major_type(layout as) {
    return as.format == rocsparse_format_coo ? as.index : as.offset;
}

static size_t index_bytes(rocsparse_indextype type, int count) {
    return (size_t)count * (type == I64 ? 8 : 4);
}

arrays upload_arrays(layout as, stored a) {
    return (arrays){upload_indices(major_type(as), a.major, a.major_count, as.base),
                    upload_indices(as.index, a.minor, a.minor_count, as.base),
                    upload(as.p, a.values, a.value_count)};
}

arrays guarded_arrays(layout as, stored a) {
    return (arrays){device_memory(index_bytes(major_type(as), a.major_count) + GUARD),
                    device_memory(index_bytes(as.index, a.minor_count) + GUARD),
                    device_memory(a.value_count * size_of(as.p) + GUARD)};
}

static void check_guard(const char* array, size_t bytes) {
    const unsigned char* guard = download_bytes(array + bytes, GUARD);
    for (int k = 0; k < GUARD; k++) CHECK(guard[k] == 0xff);
}

void check_arrays(layout as, arrays got, stored expected) {
    CHECK_INDICES(major_type(as), got.major, expected.major, expected.major_count, as.base);
    CHECK_INDICES(as.index, got.minor, expected.minor, expected.minor_count, as.base);
    CHECK_EQUAL(as.p, got.values, expected.values, expected.value_count);
    check_guard(got.major, index_bytes(major_type(as), expected.major_count));
    check_guard(got.minor, index_bytes(as.index, expected.minor_count));
    check_guard(got.values, expected.value_count * size_of(as.p));
}

rocsparse_spmat_descr describe(layout as, stored a, arrays d) {
    rocsparse_spmat_descr descr;
    rocsparse_datatype type = datatype(as.p);
    if (as.format == rocsparse_format_coo)
        OK(rocsparse_create_coo_descr(&descr, a.m, a.n, a.room, d.major, d.minor, d.values, as.index,
                                      as.base, type));
    else if (as.format == rocsparse_format_coo_aos)
        OK(rocsparse_create_coo_aos_descr(&descr, a.m, a.n, a.room, d.minor, d.values, as.index,
                                          as.base, type));
    else if (as.format == rocsparse_format_ell)
        OK(rocsparse_create_ell_descr(&descr, a.m, a.n, d.minor, d.values, a.room, as.index, as.base,
                                      type));
    else if (as.format == rocsparse_format_bsr)
        OK(rocsparse_create_bsr_descr(&descr, a.m, a.n, a.room, as.shape.direction, as.shape.height,
                                      d.major, d.minor, d.values, as.offset, as.index, as.base,
                                      type));
    else
        OK((as.format == rocsparse_format_csc ? rocsparse_create_csc_descr
                                              : rocsparse_create_csr_descr)(
            &descr, a.m, a.n, a.room, d.major, d.minor, d.values, as.offset, as.index, as.base,
            type));
    defer(destroy_spmat, descr);
    return descr;
}

rocsparse_spmat_descr describe_matrix(layout as, matrix a) {
    stored s = store_as(as, a);
    return describe(as, s, upload_arrays(as, s));
}

rocsparse_spmat_descr describe_outline(layout as, stored a) {
    return describe(as, (stored){.m = a.m, .n = a.n}, (arrays){NULL, NULL, NULL});
}

void point_at(rocsparse_spmat_descr descr, layout as, arrays d) {
    if (as.format == rocsparse_format_coo_aos)
        OK(rocsparse_coo_aos_set_pointers(descr, d.minor, d.values));
    else if (as.format == rocsparse_format_ell)
        OK(rocsparse_ell_set_pointers(descr, d.minor, d.values));
    else
        OK((as.format == rocsparse_format_coo   ? rocsparse_coo_set_pointers
            : as.format == rocsparse_format_csc ? rocsparse_csc_set_pointers
            : as.format == rocsparse_format_bsr ? rocsparse_bsr_set_pointers
                                                : rocsparse_csr_set_pointers)(descr, d.major,
                                                                              d.minor, d.values));
}

void set_attribute(rocsparse_spmat_descr descr, rocsparse_spmat_attribute attribute, int value) {
    OK(rocsparse_spmat_set_attribute(descr, attribute, &value, sizeof value));
}

matrix reversed_rows(matrix a) {
    matrix r = a;
    r.columns = NEW(int, a.nnz), r.values = NEW(number, a.nnz);
    for (int k = 0; k < a.nnz; k++) {
        int mirror = a.offsets[a.rows[k]] + a.offsets[a.rows[k] + 1] - 1 - k;
        r.columns[k] = a.columns[mirror], r.values[k] = a.values[mirror];
    }
    return r;
}
