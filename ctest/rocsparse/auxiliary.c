#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "matrix.h"

#define I32 rocsparse_indextype_i32
#define I64 rocsparse_indextype_i64

/* Descriptors never look behind their pointers. */
static char arrays[6];
#define ARRAY(k) ((void*)(arrays + (k)))

TEST(a_handle_keeps_its_settings) {
    hipStream_t stream = ARRAY(0);
    rocsparse_pointer_mode mode;
    OK(rocsparse_get_stream(handle, &stream));
    OK(rocsparse_get_pointer_mode(handle, &mode));
    CHECK(stream == NULL && mode == rocsparse_pointer_mode_host);

    OK(rocsparse_set_stream(handle, ARRAY(1)));
    OK(rocsparse_get_stream(handle, &stream));
    OK(rocsparse_set_stream(handle, NULL));
    CHECK(stream == ARRAY(1));

    OK(rocsparse_set_pointer_mode(handle, rocsparse_pointer_mode_device));
    EXPECT(invalid_value, rocsparse_set_pointer_mode(handle, 999));
    OK(rocsparse_get_pointer_mode(handle, &mode));
    CHECK(mode == rocsparse_pointer_mode_device);

    EXPECT(invalid_handle, rocsparse_create_handle(NULL));
    EXPECT(invalid_handle, rocsparse_get_stream(NULL, &stream));
    OK(rocsparse_destroy_handle(NULL));
}

TEST(the_version_is_the_headers) {
    int version;
    OK(rocsparse_get_version(handle, &version));
    CHECK(version == ROCSPARSE_VERSION_MAJOR * 100000 + ROCSPARSE_VERSION_MINOR * 100 +
                         ROCSPARSE_VERSION_PATCH);
}

TEST(the_revision_fits_the_twelve_bytes_of_fortran_callers) {
    char revision[64];
    OK(rocsparse_get_git_rev(handle, memset(revision, 'x', sizeof revision)));
    CHECK(memchr(revision, 0, 12) && !memchr(revision + 12, 0, sizeof revision - 12));
    CHECK(strcmp(revision, "rs-") > 0 && revision[12] == 'x');
}

TEST(a_cpu_handle_can_be_had_anywhere) {
    rocsparse_handle cpu;
    rocsparse_ext_backend backend;
    OK(rocsparse_ext_create_handle(&cpu, rocsparse_ext_backend_cpu));
    OK(rocsparse_ext_get_backend(cpu, &backend));
    CHECK(strcmp(rocsparse_ext_backend_name(backend), "cpu") == 0);

    char name[4] = "xxx";
    OK(rocsparse_ext_get_device_name(cpu, name, 2));
    CHECK(name[1] == 0 && name[2] == 'x');

    /* An index outside the vector is an error here, not a stray read. */
    double x = 1, y[2] = {5, 6};
    int index = -3;
    EXPECT(invalid_value, rocsparse_dgthr(cpu, 1, y, &x, &index, rocsparse_index_base_zero));
    CHECK(x == 1);
    OK(rocsparse_destroy_handle(cpu));
}

TEST(an_impossible_allocation_leaves_the_handle_usable) {
    void* memory = NULL;
    EXPECT(memory_error, rocsparse_ext_malloc(handle, &memory, (size_t)1 << 52));
    CHECK(memory == NULL);
    CHECK_INTS(upload_ints((int[]){4, 2}, 2, 0), ((int[]){4, 2}), 2, 0);
}

TEST(a_matrix_descriptor_keeps_and_copies_its_settings) {
    rocsparse_mat_descr source = new_descr(1), copy = new_descr(0);
    OK(rocsparse_set_mat_type(source, rocsparse_matrix_type_hermitian));
    OK(rocsparse_set_mat_fill_mode(source, rocsparse_fill_mode_upper));
    OK(rocsparse_set_mat_diag_type(source, rocsparse_diag_type_unit));
    OK(rocsparse_set_mat_storage_mode(source, rocsparse_storage_mode_unsorted));
    EXPECT(invalid_value, rocsparse_set_mat_type(source, 999));
    CHECK(rocsparse_get_mat_type(copy) == rocsparse_matrix_type_general);

    OK(rocsparse_copy_mat_descr(copy, source));
    CHECK(rocsparse_get_mat_index_base(copy) == rocsparse_index_base_one);
    CHECK(rocsparse_get_mat_type(copy) == rocsparse_matrix_type_hermitian);
    CHECK(rocsparse_get_mat_fill_mode(copy) == rocsparse_fill_mode_upper);
    CHECK(rocsparse_get_mat_diag_type(copy) == rocsparse_diag_type_unit);
    CHECK(rocsparse_get_mat_storage_mode(copy) == rocsparse_storage_mode_unsorted);
    EXPECT(invalid_pointer, rocsparse_copy_mat_descr(copy, copy));
    CHECK(rocsparse_get_mat_fill_mode(NULL) == rocsparse_fill_mode_lower);
}

TEST(a_csr_descriptor_gives_back_what_it_was_given) {
    rocsparse_spmat_descr a;
    OK(rocsparse_create_csr_descr(&a, 3, 4, 5, ARRAY(0), ARRAY(1), ARRAY(2), I64, I32, 1,
                                  datatype(C32)));
    OK(rocsparse_csr_set_pointers(a, ARRAY(3), ARRAY(4), ARRAY(0)));
    OK(rocsparse_spmat_set_values(a, ARRAY(5)));
    EXPECT(invalid_pointer, rocsparse_csr_set_pointers(a, ARRAY(0), NULL, ARRAY(0)));

    int64_t m = -1, n, nnz;
    void *offsets, *columns, *values;
    rocsparse_indextype offset, index;
    rocsparse_index_base base;
    rocsparse_datatype type;
    EXPECT(invalid_pointer, rocsparse_csr_get(a, &m, &n, &nnz, &offsets, &columns, &values, &offset,
                                              &index, &base, NULL));
    CHECK(m == -1);
    OK(rocsparse_csr_get(a, &m, &n, &nnz, &offsets, &columns, &values, &offset, &index, &base,
                         &type));
    CHECK(m == 3 && n == 4 && nnz == 5);
    CHECK(offsets == ARRAY(3) && columns == ARRAY(4) && values == ARRAY(5));
    CHECK(offset == I64 && index == I32 && base == 1 && type == datatype(C32));
    OK(rocsparse_destroy_spmat_descr(a));
}

TEST(every_format_reports_its_name_and_size) {
    rocsparse_spmat_descr a[7];
    rocsparse_datatype type = datatype(F64);
    void* p = ARRAY(0);
    OK(rocsparse_create_coo_descr(a + 0, 4, 6, 8, p, p, p, I32, 0, type));
    OK(rocsparse_create_coo_aos_descr(a + 1, 4, 6, 8, p, p, I32, 0, type));
    OK(rocsparse_create_csr_descr(a + 2, 4, 6, 8, p, p, p, I32, I32, 0, type));
    OK(rocsparse_create_csc_descr(a + 3, 4, 6, 8, p, p, p, I32, I32, 0, type));
    OK(rocsparse_create_ell_descr(a + 4, 4, 6, p, p, 2, I32, 0, type));
    OK(rocsparse_create_bell_descr(a + 5, 4, 6, 0, 2, 2, p, p, I32, 0, type));
    OK(rocsparse_create_bsr_descr(a + 6, 4, 6, 8, 0, 3, p, p, p, I32, I32, 0, type));
    for (unsigned k = 0; k < COUNT(a); k++) {
        context("format %u", k);
        rocsparse_format format;
        int64_t m, n, nnz;
        OK(rocsparse_spmat_get_format(a[k], &format));
        OK(rocsparse_spmat_get_size(a[k], &m, &n, &nnz));
        CHECK(format == k && m == 4 && n == 6 && nnz == (k == rocsparse_format_bell ? 0 : 8));
        OK(rocsparse_destroy_spmat_descr(a[k]));
    }
    EXPECT(invalid_size, rocsparse_create_coo_descr(a, 2, 2, 5, p, p, p, I32, 0, type));
}

TEST(interleaved_coo_and_blocked_ell_give_back_what_they_were_given) {
    rocsparse_spmat_descr a;
    int64_t m, n, count, size;
    void *indices, *values;
    rocsparse_direction direction;
    rocsparse_indextype index;
    rocsparse_index_base base;
    rocsparse_datatype type;

    OK(rocsparse_create_coo_aos_descr(&a, 3, 4, 5, ARRAY(0), ARRAY(1), I64, 1, datatype(C64)));
    OK(rocsparse_coo_aos_set_pointers(a, ARRAY(2), ARRAY(3)));
    EXPECT(invalid_value, rocsparse_coo_set_pointers(a, ARRAY(0), ARRAY(0), ARRAY(0)));
    OK(rocsparse_coo_aos_get(a, &m, &n, &count, &indices, &values, &index, &base, &type));
    CHECK(m == 3 && n == 4 && count == 5 && indices == ARRAY(2) && values == ARRAY(3));
    CHECK(index == I64 && base == 1 && type == datatype(C64));
    OK(rocsparse_destroy_spmat_descr(a));

    OK(rocsparse_create_bell_descr(&a, 6, 8, rocsparse_direction_column, 2, 4, ARRAY(0), ARRAY(1),
                                   I32, 0, datatype(F32)));
    OK(rocsparse_bell_get(a, &m, &n, &direction, &size, &count, &indices, &values, &index, &base,
                          &type));
    CHECK(m == 6 && n == 8 && direction == rocsparse_direction_column && size == 2 && count == 4);
    CHECK(indices == ARRAY(0) && values == ARRAY(1) && index == I32 && type == datatype(F32));
    OK(rocsparse_destroy_spmat_descr(a));
}

TEST(a_colour_info_is_copied_only_to_another) {
    rocsparse_color_info source, copy;
    EXPECT(invalid_pointer, rocsparse_create_color_info(NULL));
    OK(rocsparse_create_color_info(&source));
    OK(rocsparse_create_color_info(&copy));
    OK(rocsparse_copy_color_info(copy, source));
    EXPECT(invalid_pointer, rocsparse_copy_color_info(source, source));
    OK(rocsparse_destroy_color_info(source));
    OK(rocsparse_destroy_color_info(copy));
}

TEST(attributes_and_batches_are_checked_and_kept) {
    rocsparse_spmat_descr a =
        new_spmat(F32, random_matrix(F32, 3, 3, 2), rocsparse_format_csr, I32, I32, 0);
    for (int attribute = 0; attribute <= rocsparse_spmat_storage_mode; attribute++) {
        int one = 1, bad = 999, got = -1;
        OK(rocsparse_spmat_get_attribute(a, attribute, &got, sizeof got));
        CHECK(got == 0);
        OK(rocsparse_spmat_set_attribute(a, attribute, &one, sizeof one));
        EXPECT(invalid_value, rocsparse_spmat_set_attribute(a, attribute, &bad, sizeof bad));
        EXPECT(invalid_size, rocsparse_spmat_get_attribute(a, attribute, &got, 2));
        OK(rocsparse_spmat_get_attribute(a, attribute, &got, sizeof got));
        CHECK(got == 1);
    }
    int count;
    OK(rocsparse_csr_set_strided_batch(a, 3, 0, 9));
    EXPECT(invalid_value, rocsparse_csr_set_strided_batch(a, 5, -1, 9));
    OK(rocsparse_spmat_get_strided_batch(a, &count));
    CHECK(count == 3);
}

TEST(a_dense_batch_may_not_overlap) {
    rocsparse_dnmat_descr a;
    int count;
    int64_t stride;
    OK(rocsparse_create_dnmat_descr(&a, 4, 5, 6, ARRAY(0), datatype(F32), rocsparse_order_column));
    OK(rocsparse_dnmat_set_strided_batch(a, 2, 30));
    EXPECT(invalid_value, rocsparse_dnmat_set_strided_batch(a, 3, 29));
    OK(rocsparse_dnmat_get_strided_batch(a, &count, &stride));
    CHECK(count == 2 && stride == 30);
    OK(rocsparse_destroy_dnmat_descr(a));
}

/* What a layer logs for a good call with alpha = 2.5, and a bad one. */
static const char* log_of(const char* mask, const char* variable) {
    char path[] = "/tmp/rocsparse-log-XXXXXX";
    FILE* log = fdopen(mkstemp(path), "r");
    CHECK(log);
    setenv("ROCSPARSE_LAYER", mask, 1);
    setenv(variable, path, 1);

    rocsparse_handle logged;
    double alpha = 2.5;
    OK(rocsparse_create_handle(&logged));
    OK(rocsparse_daxpyi(logged, 0, &alpha, NULL, NULL, NULL, rocsparse_index_base_one));
    EXPECT(invalid_size, rocsparse_sgthr(logged, -7, NULL, NULL, NULL, rocsparse_index_base_zero));
    OK(rocsparse_destroy_handle(logged));

    unsetenv("ROCSPARSE_LAYER");
    unsetenv(variable);
    OK(rocsparse_create_handle(&logged));
    OK(rocsparse_destroy_handle(logged));

    char* text = NEW(char, 1024);
    CHECK(fread(text, 1, 1023, log) < 1023);
    fclose(log);
    unlink(path);
    return text;
}

TEST(each_layer_writes_to_its_path) {
    CHECK(strstr(log_of("1", "ROCSPARSE_LOG_TRACE_PATH"),
                 "rocsparse_daxpyi,0,2.5,0x0,0x0,0x0,1\nrocsparse_sgthr,-7,0x0,0x0,0x0,0\n"
                 "rocsparse_destroy_handle\n"));
    CHECK(!strcmp(log_of("2", "ROCSPARSE_LOG_BENCH_PATH"),
                  "-f axpyi -r d --nnz 0 --alpha 2.5 --idx_base 1\n"
                  "-f gthr -r s --nnz -7 --idx_base 0\n"));
    CHECK(!strcmp(log_of("4", "ROCSPARSE_LOG_DEBUG_PATH"),
                  "rocsparse_sgthr: nnz is -7, and must be at least 0\n"));
    CHECK(!strcmp(log_of("0", "ROCSPARSE_LOG_TRACE_PATH"), ""));
}

enum { SHARED_LENGTH = 5000 };

typedef struct {
    const double* x;
    const int* indices;
    double expected;
    int wrong;
} dot_job;

static void* repeat_dot(void* argument) {
    dot_job* job = argument;
    for (int round = 0; round < 20; round++) {
        double got = -1;
        job->wrong += rocsparse_ddoti(handle, SHARED_LENGTH, job->x, job->indices, job->x, &got, 0) ||
                      got != job->expected;
    }
    return NULL;
}

TEST(threads_may_share_a_handle) {
    pthread_t threads[4];
    dot_job jobs[4];
    int* indices = upload_ints(random_subset(SHARED_LENGTH, SHARED_LENGTH), SHARED_LENGTH, 0);
    for (int t = 0; t < 4; t++) {
        number* x = random_numbers(F64, SHARED_LENGTH);
        jobs[t] = (dot_job){upload(F64, x, SHARED_LENGTH), indices, 0, 0};
        for (int k = 0; k < SHARED_LENGTH; k++) jobs[t].expected += creal(x[k] * x[k]);
    }
    for (int t = 0; t < 4; t++) CHECK(!pthread_create(threads + t, NULL, repeat_dot, jobs + t));
    for (int t = 0; t < 4; t++) pthread_join(threads[t], NULL);
    for (int t = 0; t < 4; t++) CHECK(jobs[t].wrong == 0);
}
