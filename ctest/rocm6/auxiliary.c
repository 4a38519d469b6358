#include <string.h>

#include "formats.h"

#define ONE rocsparse_index_base_one
#define DOUBLE rocsparse_datatype_f64_r

/* Descriptors never look at their arrays. */
static char A[1], B[1], C[1];

/* What the getters store. */
typedef struct {
    int64_t m, n, nnz, size;
    const void *a, *b, *c;
    rocsparse_indextype offset, index;
    rocsparse_index_base base;
    rocsparse_datatype type;
    rocsparse_direction direction;
} fields;

static bool is_as_created(fields got) {
    return got.m == 6 && got.n == 8 && got.nnz == 4 && got.b == B && got.c == C &&
           got.index == I32 && got.base == ONE && got.type == DOUBLE;
}

TEST(read_only_compressed_descriptors_give_back_what_they_were_given) {
    for (int csc = 0; csc < 2; csc++) {
        rocsparse_const_spmat_descr descr;
        fields f = {0};
        OK((csc ? rocsparse_create_const_csc_descr : rocsparse_create_const_csr_descr)(
            &descr, 6, 8, 4, A, B, C, I64, I32, ONE, DOUBLE));
        defer(destroy_spmat, (void*)descr);
        OK((csc ? rocsparse_const_csc_get : rocsparse_const_csr_get)(
            descr, &f.m, &f.n, &f.nnz, &f.a, &f.b, &f.c, &f.offset, &f.index, &f.base, &f.type));
        CHECK(is_as_created(f) && f.a == A && f.offset == I64);
        EXPECT(invalid_value, (csc ? rocsparse_const_csr_get : rocsparse_const_csc_get)(
                                  descr, &f.m, &f.n, &f.nnz, &f.a, &f.b, &f.c, &f.offset, &f.index,
                                  &f.base, &f.type));
        OK(rocsparse_const_spmat_get_values(descr, &f.a));
        CHECK(f.a == C);
    }
}

TEST(read_only_coo_and_blocked_ell_descriptors_give_back_what_they_were_given) {
    rocsparse_const_spmat_descr descr;
    fields f = {0}, g = {0};
    OK(rocsparse_create_const_coo_descr(&descr, 6, 8, 4, A, B, C, I32, ONE, DOUBLE));
    defer(destroy_spmat, (void*)descr);
    OK(rocsparse_const_coo_get(descr, &f.m, &f.n, &f.nnz, &f.a, &f.b, &f.c, &f.index, &f.base,
                               &f.type));
    CHECK(is_as_created(f) && f.a == A);

    OK(rocsparse_create_const_bell_descr(&descr, 6, 8, rocsparse_direction_column, 2, 4, B, C, I32,
                                         ONE, DOUBLE));
    defer(destroy_spmat, (void*)descr);
    OK(rocsparse_const_bell_get(descr, &g.m, &g.n, &g.direction, &g.size, &g.nnz, &g.b, &g.c,
                                &g.index, &g.base, &g.type));
    CHECK(is_as_created(g) && g.size == 2 && g.direction == rocsparse_direction_column);
}

static rocsparse_spmat_descr writable(rocsparse_format format) {
    layout as = {format, I64, I32, 1, F64, {3, 3, rocsparse_direction_column}};
    return describe(as, (stored){.m = 6, .n = 8, .room = 4}, (arrays){A, B, C});
}

TEST(the_new_getters_read_writable_descriptors) {
    fields f = {0};
    OK(rocsparse_const_coo_aos_get(writable(rocsparse_format_coo_aos), &f.m, &f.n, &f.nnz, &f.b,
                                   &f.c, &f.index, &f.base, &f.type));
    CHECK(is_as_created(f));
    f = (fields){0};
    OK(rocsparse_const_ell_get(writable(rocsparse_format_ell), &f.m, &f.n, &f.b, &f.c, &f.nnz,
                               &f.index, &f.base, &f.type));
    CHECK(is_as_created(f));
    f = (fields){0};
    OK(rocsparse_const_bsr_get(writable(rocsparse_format_bsr), &f.m, &f.n, &f.nnz, &f.direction,
                               &f.size, &f.a, &f.b, &f.c, &f.offset, &f.index, &f.base, &f.type));
    CHECK(is_as_created(f) && f.a == A && f.size == 3 && f.direction == rocsparse_direction_column);

    arrays d;
    f = (fields){.b = B, .c = C};
    OK(rocsparse_bsr_get(writable(rocsparse_format_bsr), &f.m, &f.n, &f.nnz, &f.direction, &f.size,
                         &d.major, &d.minor, &d.values, &f.offset, &f.index, &f.base, &f.type));
    CHECK(is_as_created(f) && d.major == A && d.minor == B && d.values == C && f.size == 3);
    f = (fields){.b = B, .c = C}, d = (arrays){0};
    OK(rocsparse_csc_get(writable(rocsparse_format_csc), &f.m, &f.n, &f.nnz, &d.major, &d.minor,
                         &d.values, &f.offset, &f.index, &f.base, &f.type));
    CHECK(is_as_created(f) && d.major == A && d.minor == B && d.values == C && f.offset == I64);
}

TEST(read_only_vectors_and_dense_matrices_give_back_what_they_were_given) {
    fields f = {0};
    rocsparse_const_spvec_descr sparse;
    OK(rocsparse_create_const_spvec_descr(&sparse, 8, 4, B, C, I32, ONE, DOUBLE));
    OK(rocsparse_const_spvec_get(sparse, &f.n, &f.nnz, &f.b, &f.c, &f.index, &f.base, &f.type));
    OK(rocsparse_const_spvec_get_values(sparse, &f.a));
    OK(rocsparse_destroy_spvec_descr(sparse));
    f.m = 6;
    CHECK(is_as_created(f) && f.a == C);

    f = (fields){0};
    rocsparse_const_dnvec_descr vector;
    OK(rocsparse_create_const_dnvec_descr(&vector, 5, A, DOUBLE));
    OK(rocsparse_const_dnvec_get(vector, &f.m, &f.a, &f.type));
    OK(rocsparse_const_dnvec_get_values(vector, &f.b));
    OK(rocsparse_destroy_dnvec_descr(vector));
    CHECK(f.m == 5 && f.a == A && f.b == A && f.type == DOUBLE);

    f = (fields){0};
    rocsparse_const_dnmat_descr dense;
    rocsparse_order order;
    EXPECT(invalid_size,
           rocsparse_create_const_dnmat_descr(&dense, 6, 8, 5, B, DOUBLE, rocsparse_order_column));
    OK(rocsparse_create_const_dnmat_descr(&dense, 6, 8, 7, B, DOUBLE, rocsparse_order_column));
    OK(rocsparse_const_dnmat_get(dense, &f.m, &f.n, &f.size, &f.a, &f.type, &order));
    OK(rocsparse_const_dnmat_get_values(dense, &f.b));
    OK(rocsparse_destroy_dnmat_descr(dense));
    CHECK(f.m == 6 && f.n == 8 && f.size == 7 && f.a == B && f.b == B && f.type == DOUBLE);
    CHECK(order == rocsparse_order_column);
}

TEST(the_number_of_entries_can_be_set_and_says_which_arrays_may_be_null) {
    rocsparse_spmat_descr descr;
    int64_t nnz = -1;
    OK(rocsparse_create_csr_descr_SWDEV_453599(&descr, 6, 8, 0, NULL, NULL, NULL, I32, I32, ONE,
                                               DOUBLE));
    defer(destroy_spmat, descr);
    OK(rocsparse_csr_set_pointers(descr, A, NULL, NULL));
    OK(rocsparse_spmat_set_nnz(descr, 5));
    EXPECT(invalid_size, rocsparse_spmat_set_nnz(descr, -1));
    OK(rocsparse_spmat_get_nnz(descr, &nnz));
    CHECK(nnz == 5);
    EXPECT(invalid_pointer, rocsparse_csr_set_pointers(descr, A, NULL, NULL));
    EXPECT(invalid_value, rocsparse_spmat_set_nnz(writable(rocsparse_format_ell), 5));
}

TEST(each_status_has_its_name_and_a_description_of_its_own) {
    CHECK(!strcmp(rocsparse_get_status_name(0), "rocsparse_status_success"));
    CHECK(!strcmp(rocsparse_get_status_name(9), "rocsparse_status_zero_pivot"));
    CHECK(!strcmp(rocsparse_get_status_name(14), "rocsparse_status_continue"));
    CHECK(!strcmp(rocsparse_get_status_name(15), "Unrecognized status code"));
    for (int status = 0; status <= 15; status++)
        for (int other = 0; other < status; other++)
            CHECK(strcmp(rocsparse_get_status_description(status),
                         rocsparse_get_status_description(other)));
}
