#include "product.h"

#define FOR_PARTITIONS(part)                                                                       \
    for (rocsparse_hyb_partition part = rocsparse_hyb_partition_auto;                              \
         part <= rocsparse_hyb_partition_max; part++)

static const rocsparse_hyb_partition AUTO = rocsparse_hyb_partition_auto;
static const rocsparse_hyb_partition USER = rocsparse_hyb_partition_user;

/* How programs written for AMD's library see a HYB matrix. */
typedef struct {
    int m, n, partition, ell_nnz, ell_width, *ell_columns;
    void* ell_values;
    int coo_nnz, *coo_rows, *coo_columns;
    void* coo_values;
} layout;

static void destroy_hyb(void* hyb) { rocsparse_destroy_hyb_mat(hyb); }

static rocsparse_hyb_mat new_hyb(void) {
    rocsparse_hyb_mat hyb;
    OK(rocsparse_create_hyb_mat(&hyb));
    defer(destroy_hyb, hyb);
    return hyb;
}

static rocsparse_status csr2hyb(precision p, matrix a, int base, rocsparse_hyb_mat hyb,
                                rocsparse_hyb_partition part, int width) {
    device_matrix d = upload_matrix(p, a, base);
    return CALL(p, csr2hyb, handle, a.m, a.n, new_descr(base), a.nnz ? d.values : NULL, d.offsets,
                a.nnz ? d.columns : NULL, hyb, width, part);
}

static rocsparse_status hybmv(product v, rocsparse_hyb_mat hyb, int base) {
    return CALL(v.p, hybmv, handle, v.op, v.alpha, new_descr(base), hyb, v.x, v.beta, v.y);
}

/* Through products, and through the way back to CSR. */
static void check_holds(precision p, rocsparse_hyb_mat hyb, int base, matrix a) {
    FOR_OPERATIONS(op) {
        product v = random_product(p, op, a, random_below(2) * (0.5 - 2 * I));
        OK(hybmv(v, hyb, base));
        check_product(v);
    }
    size_t size;
    int* offsets = device_memory((a.m + 1) * sizeof(int));
    int* columns = device_memory(a.nnz * sizeof(int));
    void* values = device_memory(a.nnz * size_of(p));
    OK(rocsparse_hyb2csr_buffer_size(handle, new_descr(base), hyb, offsets, &size));
    OK(CALL(p, hyb2csr, handle, new_descr(base), hyb, values, offsets, columns, workspace(size)));
    CHECK_INTS(offsets, a.offsets, a.m + 1, base);
    CHECK_INTS(columns, a.columns, a.nnz, base);
    CHECK_EQUAL(p, values, a.values, a.nnz);
}

/* 1 2 3 4
 * . . . .
 * . 5 . .  */
static matrix small_matrix(void) {
    return from_dense(3, 4, (number[]){1, 2, 3, 4, 0, 0, 0, 0, 0, 5, 0, 0});
}

TEST(a_small_hyb_matrix_has_the_layout_worked_by_hand) {
    rocsparse_hyb_mat hyb = new_hyb();
    OK(csr2hyb(F64, small_matrix(), 1, hyb, AUTO, 0));
    layout* h = (layout*)hyb;
    CHECK(h->m == 3 && h->n == 4 && h->ell_width == 2 && h->ell_nnz == 6 && h->coo_nnz == 2);
    CHECK_INTS(h->ell_columns, ((int[]){1, -1, 2, 2, -1, -1}), 6, 0);
    CHECK_EQUAL(F64, h->ell_values, ((number[]){1, 0, 5, 2, 0, 0}), 6);
    CHECK_INTS(h->coo_rows, ((int[]){1, 1}), 2, 0);
    CHECK_INTS(h->coo_columns, ((int[]){3, 4}), 2, 0);
    CHECK_EQUAL(F64, h->coo_values, ((number[]){3, 4}), 2);
}

TEST(hyb_takes_every_precision_partition_base_and_pointer_mode) {
    rocsparse_hyb_mat hyb = new_hyb();
    int lengths[301];
    for (int i = 0; i < 301; i++) lengths[i] = i % 50 ? 4 + random_below(7) : 0;
    FOR_PRECISIONS(p) FOR_PARTITIONS(part) FOR_BASES(base) FOR_POINTER_MODES {
        context("precision %d, partition %d, base %d", p, part, base);
        matrix a = with_row_lengths(p, 301, 203, lengths);
        OK(csr2hyb(p, a, base, hyb, part, 3 * base));
        CHECK(((layout*)hyb)->ell_width == (part == AUTO ? 7 : part == USER ? 3 * base : 10));
        check_holds(p, hyb, base, a);
    }
}

TEST(hyb_takes_long_tails_wide_rows_and_no_entries) {
    int m = 20001, *lengths = NEW(int, m);
    for (int i = 0; i < m; i++) lengths[i] = random_below(4);
    lengths[0] = 30000, lengths[m - 1] = 1000;
    matrix cases[] = {with_row_lengths(F64, m, 30000, lengths), random_matrix(F64, 5, 900, 800),
                      with_row_lengths(F64, 1, 3, NEW(int, 1)),
                      with_row_lengths(F64, 4, 3, NEW(int, 4))};
    for (size_t k = 0; k < COUNT(cases); k++) {
        context("case %zu", k);
        rocsparse_hyb_mat hyb = new_hyb();
        OK(csr2hyb(F64, cases[k], 1, hyb, AUTO, 0));
        check_holds(F64, hyb, 1, cases[k]);
    }
}

TEST(a_copy_of_a_hyb_matrix_outlives_its_source) {
    matrix a = random_matrix(F64, 40, 30, 9);
    rocsparse_hyb_mat source = new_hyb(), copy = new_hyb();
    OK(csr2hyb(F64, a, 0, source, AUTO, 0));
    OK(rocsparse_copy_hyb_mat(copy, source));
    OK(rocsparse_copy_hyb_mat(copy, source));
    OK(csr2hyb(F64, small_matrix(), 0, source, AUTO, 0));
    EXPECT(invalid_pointer, rocsparse_copy_hyb_mat(copy, source));
    EXPECT(invalid_pointer, rocsparse_copy_hyb_mat(copy, copy));
    check_holds(F64, copy, 0, a);
}

static rocsparse_data_status check_hyb(matrix a, int base, rocsparse_storage_mode storage) {
    rocsparse_hyb_mat hyb = new_hyb();
    rocsparse_matrix_type general = rocsparse_matrix_type_general;
    rocsparse_data_status found = -1;
    size_t size;
    OK(csr2hyb(F64, a, 0, hyb, AUTO, 0));
    OK(rocsparse_check_matrix_hyb_buffer_size(handle, hyb, base, general, 0, storage, &size));
    OK(rocsparse_check_matrix_hyb(handle, hyb, base, general, 0, storage, &found, workspace(size)));
    return found;
}

TEST(a_fault_is_found_in_either_part_of_a_hyb_matrix) {
    rocsparse_storage_mode sorted = rocsparse_storage_mode_sorted;
    CHECK(check_hyb(small_matrix(), 0, sorted) == rocsparse_data_status_success);
    CHECK(check_hyb(small_matrix(), 1, sorted) == rocsparse_data_status_invalid_index);
    for (int k = 0; k <= 2; k += 2) {
        context("entry %d", k);
        matrix a = small_matrix();
        a.columns[k] = k + 1, a.columns[k + 1] = k;
        CHECK(check_hyb(a, 0, sorted) == rocsparse_data_status_invalid_sorting);
        CHECK(check_hyb(a, 0, rocsparse_storage_mode_unsorted) == rocsparse_data_status_success);
        a = small_matrix();
        a.values[k] = all_nan(1)[0];
        CHECK(check_hyb(a, 0, sorted) == rocsparse_data_status_nan);
    }
}

TEST(a_fault_is_found_between_the_parts_of_a_hyb_matrix) {
    matrix a = small_matrix();
    a.columns[1] = 2, a.columns[2] = 1;
    CHECK(check_hyb(a, 0, rocsparse_storage_mode_sorted) == rocsparse_data_status_invalid_sorting);
    a.columns[2] = 0;
    CHECK(check_hyb(a, 0, rocsparse_storage_mode_unsorted) == rocsparse_data_status_duplicate_entry);
}

TEST(pointers_written_through_a_cast_are_never_freed) {
    rocsparse_hyb_mat hyb;
    OK(rocsparse_create_hyb_mat(&hyb));
    *(layout*)hyb = (layout){9, 9, 0, 9, 1, (int*)4, (void*)4, 9, (int*)4, (int*)4, (void*)4};
    OK(rocsparse_destroy_hyb_mat(hyb));
}

TEST(hyb_routines_refuse_bad_arguments_and_keep_the_matrix) {
    matrix a = small_matrix(), skewed = from_dense(3, 3, (number[]){1, 2, 3, 0, 0, 0, 0, 0, 0});
    rocsparse_hyb_mat hyb = new_hyb();
    OK(csr2hyb(F64, a, 0, hyb, USER, 4));
    EXPECT(invalid_value, csr2hyb(F64, a, 0, hyb, USER, 5));
    EXPECT(invalid_value, csr2hyb(F64, a, 0, hyb, USER, -1));
    EXPECT(invalid_value, csr2hyb(F64, skewed, 0, hyb, rocsparse_hyb_partition_max, 0));
    EXPECT(invalid_value, csr2hyb(F64, a, 0, hyb, 3, 0));
    EXPECT(invalid_pointer, csr2hyb(F64, a, 0, NULL, AUTO, 0));
    EXPECT(type_mismatch, hybmv(random_product(F32, NONE, a, 2), hyb, 0));
    int* offsets = device_memory(4 * sizeof(int));
    EXPECT(invalid_pointer, rocsparse_dhyb2csr(handle, new_descr(0), hyb, NULL, offsets, NULL,
                                               workspace(4)));
    check_holds(F64, hyb, 0, a);
}
