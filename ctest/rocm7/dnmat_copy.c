#include <math.h>

#include "settings.h"

/* A batch with two elements between its lines, and one more between its members. */
typedef struct {
    int m, n, count;
    rocsparse_order order;
} shape;

static int ld(shape s) { return (s.order == rocsparse_order_row ? s.n : s.m) + 2; }
static int stride(shape s) { return (s.order == rocsparse_order_row ? s.m : s.n) * ld(s) + 1; }

static int position(shape s, int member, int i, int j) {
    return member % s.count * stride(s) + (s.order == rocsparse_order_row ? i * ld(s) + j : j * ld(s) + i);
}

static rocsparse_dnmat_descr describe_shape(precision p, shape s, void* values) {
    rocsparse_dnmat_descr descr;
    OK(rocsparse_create_dnmat_descr(&descr, s.m, s.n, ld(s), values, datatype(p), s.order));
    defer(destroy_dnmat, descr);
    if (s.count > 1) OK(rocsparse_dnmat_set_strided_batch(descr, s.count, stride(s)));
    return descr;
}

static rocsparse_status copy(bool transposes, rocsparse_const_dnvec_descr alpha, rocsparse_dnmat_descr x,
                             rocsparse_dnmat_descr y) {
    return (transposes ? rocsparse_dnmat_transpose : rocsparse_dnmat_copy_data)(handle, alpha, x, y, NULL);
}

/* With this many alphas, and X in Y's own array if they `overlap`. */
static void check_copy(precision p, bool transposes, int alphas, shape from, shape to, bool overlap) {
    int room = from.count * stride(from) + to.count * stride(to);
    number *x = random_numbers(p, room), *y = NEW(number, room), *factors = random_numbers(p, 3);
    for (int k = 0; k < room; k++) y[k] = x[k];
    void *target = upload(p, y, room), *source = overlap ? target : upload(p, x, room);
    for (int k = 0; k < to.count; k++)
        for (int i = 0; i < to.m; i++)
            for (int j = 0; j < to.n; j++)
                y[position(to, k, i, j)] = (alphas ? factors[k % alphas] : 1) *
                                           x[transposes ? position(from, k, j, i) : position(from, k, i, j)];
    rocsparse_dnvec_descr alpha = alphas ? new_dnvec(p, 1, upload(p, factors, alphas)) : NULL;
    if (alphas > 1) OK(rocsparse_dnvec_set_strided_batch(alpha, alphas, 1));
    OK(copy(transposes, alpha, describe_shape(p, from, source), describe_shape(p, to, target)));
    CHECK_EQUAL(p, target, y, room);
}

TEST(every_order_shape_and_batch_gives_the_plain_copy_or_transpose) {
    static const int sizes[][2] = {{5, 3}, {1, 40}, {133, 35}, {0, 4}, {4, 0}};
    for (int k = 0; k < 8 * (int)COUNT(sizes); k++) {
        bool transposes = k & 1;
        int m = sizes[k / 8][0], n = sizes[k / 8][1], count = k % 5 ? 3 : 1;
        shape from = {transposes ? n : m, transposes ? m : n, k % 7 < 2 ? 1 : count, k >> 1 & 1};
        shape to = {m, n, count, k >> 2 & 1};
        for (int overlap = 0; overlap < 2; overlap++) {
            context("case %d, overlap %d", k, overlap);
            check_copy(k / 3 % 2 ? C64 : F32, transposes, k % 3 == 2 ? count : k % 3, from, to, overlap);
        }
    }
}

TEST(without_alpha_any_type_is_copied) {
    static const precision types[] = {HALF, INT8, INT32};
    for (size_t k = 0; k < COUNT(types); k++)
        for (int order = 0; order < 2; order++)
            check_copy(types[k], true, 0, (shape){33, 40, 1, order}, (shape){40, 33, 2, 0}, false);
}

static void destroy_scalar(void* descr) { rocsparse_destroy_dnvec_descr(descr); }

TEST(a_scalar_may_be_on_the_host_and_zero_hides_nan) {
    FOR_POINTER_MODES for (int factor = 0; factor <= 2; factor += 2) {
        rocsparse_dnvec_descr alpha;
        OK(rocsparse_dnvec_descr_create_scalar(handle, &alpha, mode_, datatype(F64), scalar(F64, factor),
                                               NULL, NULL));
        defer(destroy_scalar, alpha);
        void* values = upload(F64, (number[]){1, 2, 3, factor ? 4 : NAN}, 4);
        rocsparse_dnmat_descr a = describe_dense(F64, 2, 2, values, rocsparse_order_row);
        OK(copy(true, alpha, a, a));
        CHECK_EQUAL(F64, values, ((number[]){factor, 3 * factor, 2 * factor, 4 * factor}), 4);
    }
}

TEST(shapes_batches_and_types_that_do_not_fit_are_refused) {
    number* old = random_numbers(F64, 64);
    void *x = upload(F64, random_numbers(F64, 64), 64), *y = upload(F64, old, 64);
    shape one = {2, 3, 1, 0}, two = {2, 3, 2, 0}, three = {2, 3, 3, 0};
    rocsparse_dnmat_descr from = describe_shape(F64, one, x), to = describe_shape(F64, three, y);
    rocsparse_dnvec_descr pair = new_dnvec(F64, 1, x);
    OK(rocsparse_dnvec_set_strided_batch(pair, 2, 1));
    EXPECT(invalid_value, copy(true, NULL, from, to));
    EXPECT(invalid_value, copy(false, NULL, describe_shape(F64, two, x), to));
    EXPECT(invalid_value, copy(false, pair, from, to));
    EXPECT(invalid_value, copy(false, new_dnvec(F64, 1, y), from, to));
    EXPECT(invalid_size, copy(false, new_dnvec(F64, 2, x), from, to));
    EXPECT(not_implemented, copy(false, NULL, describe_shape(F32, one, x), to));
    EXPECT(not_implemented, copy(false, new_dnvec(F32, 1, x), from, to));
    EXPECT(invalid_pointer, copy(false, NULL, NULL, to));
    CHECK_EQUAL(F64, y, old, 64);
}
