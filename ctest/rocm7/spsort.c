#include "settings.h"

static void destroy(void* descr) { rocsparse_spsort_descr_destroy(handle, descr, NULL); }

static rocsparse_spsort_descr new_sort(rocsparse_direction direction) {
    rocsparse_spsort_descr descr;
    OK(rocsparse_spsort_descr_create(handle, &descr, NULL));
    defer(destroy, descr);
    SET(spsort, descr, alg, rocsparse_spsort_alg_default), SET(spsort, descr, direction, direction);
    return descr;
}

/* The first status of either stage that is not success. */
static rocsparse_status sort(rocsparse_direction direction, rocsparse_spmat_descr a,
                             rocsparse_spmat_descr b) {
    rocsparse_spsort_descr descr = new_sort(direction);
    rocsparse_status status = rocsparse_status_success;
    for (int stage = 0; stage < 2 && !status; stage++) {
        size_t bytes;
        status = rocsparse_spsort_buffer_size(handle, descr, a, b, stage, &bytes, NULL);
        if (!status) status = rocsparse_spsort(handle, descr, a, b, stage, bytes, workspace(bytes), NULL);
    }
    return status;
}

static stored copied(stored a) {
    stored b = a;
    b.major = NEW(int, a.major_count), b.minor = NEW(int, a.room), b.values = NEW(number, a.room);
    for (int k = 0; k < a.major_count; k++) b.major[k] = a.major[k];
    for (int k = 0; k < a.room; k++) b.minor[k] = a.minor[k], b.values[k] = a.values[k];
    return b;
}

/* A stable insertion sort: within the offsets, or of COO by row or by column. */
static stored sorted(layout as, stored a, rocsparse_direction direction) {
    bool is_coo = as.format == rocsparse_format_coo;
    stored b = copied(a);
    int *line = NEW(int, a.room), *order = NEW(int, a.room);
    for (int k = 0, i = 0; k < a.room; k++) {
        while (!is_coo && a.major[i + 1] <= k) i++;
        line[k] = is_coo ? a.major[k] : i;
    }
    const int *first = is_coo && direction ? a.minor : line, *second = first == line ? a.minor : line;
    for (int k = 0; k < a.room; k++) {
        int at = k;
        for (; at > 0; order[at] = order[at - 1], at--) {
            int l = order[at - 1];
            if (first[l] < first[k] || (first[l] == first[k] && second[l] <= second[k])) break;
        }
        order[at] = k;
    }
    for (int k = 0; k < a.room; k++) {
        b.minor[k] = a.minor[order[k]], b.values[k] = a.values[order[k]];
        if (is_coo) b.major[k] = a.major[order[k]];
    }
    return b;
}

/* With random indices, of which many repeat. */
static stored scrambled(layout as, matrix pattern) {
    stored a = copied(store_as(as, pattern));
    for (int k = 0; k < a.room; k++) {
        a.minor[k] = random_below(as.format == rocsparse_format_csc ? a.m : a.n);
        if (as.format == rocsparse_format_coo) a.major[k] = random_below(a.m);
    }
    return a;
}

static const rocsparse_format FORMATS[] = {rocsparse_format_csr, rocsparse_format_csc, rocsparse_format_coo};

TEST(each_format_is_sorted_stably_in_place_or_into_another_matrix) {
    static const int sizes[][3] = {{70, 50, 40}, {1, 1, 1}, {4, 3, 0}, {0, 0, 0}};
    static const precision types[] = {F64, C64, HALF, F32};
    for (int k = 0; k < 12 * (int)COUNT(sizes); k++) {
        context("case %d", k);
        const int* size = sizes[k / 12];
        layout as = {FORMATS[k % 3], k % 4 == 3 ? I64 : I32, k % 12 == 11 ? I64 : I32, k % 2,
                     types[k % 4], {1, 1, 0}};
        rocsparse_direction direction = k / 3 % 2;
        stored a = scrambled(as, random_matrix(as.p, size[0], size[1], size[2]));
        arrays from = upload_arrays(as, a), to = guarded_arrays(as, a);
        rocsparse_spmat_descr source = describe(as, a, from), target = describe(as, a, to);
        if (k / 6 % 2) {
            OK(sort(direction, source, source));
            CHECK_EQUAL(as.p, from.values, sorted(as, a, direction).values, a.room);
        }
        OK(sort(direction, source, target));
        check_arrays(as, to, sorted(as, a, direction));
        if (k / 6 % 2 == 0) CHECK_INDICES(as.index, from.minor, a.minor, a.room, as.base);
    }
}

/* Members lie one element further apart than they must. */
static rocsparse_spmat_descr batch(layout as, const stored* members, int count, arrays* d) {
    stored a = members[0], all = a;
    int lines = a.major_count + 1, entries = a.room + 1;
    all.major_count = count * lines, all.minor_count = all.value_count = count * entries;
    all.major = NEW(int, count * lines), all.minor = NEW(int, count * entries);
    all.values = NEW(number, count * entries);
    for (int k = 0; k < count; k++) {
        for (int i = 0; i < a.major_count; i++) all.major[k * lines + i] = members[k].major[i];
        for (int e = 0; e < a.room; e++)
            all.minor[k * entries + e] = members[k].minor[e],
            all.values[k * entries + e] = members[k].values[e];
    }
    rocsparse_spmat_descr descr = describe(as, a, *d = upload_arrays(as, all));
    OK(as.format == rocsparse_format_coo   ? rocsparse_coo_set_strided_batch(descr, count, entries)
       : as.format == rocsparse_format_csr ? rocsparse_csr_set_strided_batch(descr, count, lines, entries)
                                           : rocsparse_csc_set_strided_batch(descr, count, lines, entries));
    return descr;
}

TEST(each_member_is_sorted_and_one_source_serves_a_batch) {
    for (int k = 0; k < 9; k++) {
        context("case %d", k);
        layout as = {FORMATS[k % 3], I32, I32, 1, F64, {1, 1, 0}};
        matrix pattern = random_matrix(F64, 20, 30, 9);
        stored members[] = {scrambled(as, pattern), scrambled(as, pattern)}, junk = scrambled(as, pattern);
        int sources = k / 3 == 1 ? 1 : 2;
        arrays to;
        rocsparse_spmat_descr source = batch(as, members, sources, &to);
        OK(sort(rocsparse_direction_row, source, k / 3 ? batch(as, (stored[]){junk, junk}, 2, &to) : source));
        for (int member = 0; member < 2; member++) {
            stored b = sorted(as, members[member % sources], rocsparse_direction_row);
            CHECK_INTS((int*)to.major + member * (b.major_count + 1), b.major, b.major_count, 1);
            CHECK_INTS((int*)to.minor + member * (b.room + 1), b.minor, b.room, 1);
            CHECK_EQUAL(F64, (double*)to.values + member * (b.room + 1), b.values, b.room);
        }
    }
}

TEST(a_single_target_may_overlap_its_source_in_any_way) {
    layout as = {rocsparse_format_coo, I32, I32, 0, F64, {1, 1, 0}};
    stored a = scrambled(as, random_matrix(F64, 30, 30, 9));
    arrays from = upload_arrays(as, a), to = {from.minor, from.major, from.values};
    OK(sort(rocsparse_direction_row, describe(as, a, from), describe(as, a, to)));
    stored b = sorted(as, a, rocsparse_direction_row);
    CHECK_INTS(to.major, b.major, b.room, 0), CHECK_INTS(to.minor, b.minor, b.room, 0);
    CHECK_EQUAL(F64, to.values, b.values, b.room);
}

TEST(matrices_that_do_not_fit_and_stages_out_of_order_are_refused) {
    layout as = CSR(F64, 0), ell = {rocsparse_format_ell, I32, I32, 0, F64, {1, 1, 0}};
    matrix pattern = from_dense(2, 2, (number[]){1, 2, 3, 4});
    stored a = store_as(as, reversed_rows(pattern));
    arrays d;
    rocsparse_spmat_descr pair = batch(as, (stored[]){a, a}, 2, &d), first = describe(as, a, d);
    EXPECT(not_implemented, sort(0, describe_matrix(ell, pattern), describe_matrix(ell, pattern)));
    EXPECT(invalid_value, sort(0, first, describe_matrix(ell, pattern)));
    EXPECT(invalid_value, sort(0, first, describe_matrix(CSR(F64, 1), pattern)));
    EXPECT(invalid_value, sort(0, first, describe_matrix(CSR(F32, 0), pattern)));
    EXPECT(invalid_size, sort(0, first, describe_matrix(as, from_dense(2, 2, (number[]){1, 0, 3, 4}))));
    EXPECT(invalid_value, sort(0, pair, first));
    EXPECT(invalid_value, sort(0, first, pair));
    EXPECT(invalid_value, sort(0, first, describe(as, a, (arrays){d.minor, d.minor, d.values})));
    OK(rocsparse_csr_set_strided_batch(pair, 2, 0, 0));
    EXPECT(invalid_size, sort(0, first, pair));

    rocsparse_spsort_descr descr = new_sort(0);
    EXPECT(invalid_value, TRY_SET(spsort, descr, direction, 2));
    EXPECT(invalid_value, rocsparse_spsort(handle, descr, first, first, 1, 0, NULL, NULL));
    OK(rocsparse_spsort(handle, descr, first, first, 0, 0, NULL, NULL));
    EXPECT(invalid_value, TRY_SET(spsort, descr, direction, rocsparse_direction_row));
    EXPECT(invalid_size, rocsparse_spsort(handle, descr, first, first, 1, 4, workspace(4), NULL));
    CHECK_INTS(d.minor, a.minor, a.room, 0);
}
