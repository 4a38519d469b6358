#include <string.h>

#include "cusparse_harness.h"

CU_TEST(a_descriptor_may_get_its_arrays_later) {
    cusparseSpMatDescr_t a;
    CU(API(CreateCsc)(&a, 3, 4, 5, NULL, NULL, NULL, CUSPARSE_INDEX_64I, CUSPARSE_INDEX_32I,
                         CUSPARSE_INDEX_BASE_ONE, CUDA_C_64F));
    defer(cu_destroy_matrix, a);
    char arrays[3];
    CU(API(CscSetPointers)(a, arrays, arrays + 1, arrays + 2));
    CU_EXPECT(INVALID_VALUE, API(CsrSetPointers)(a, NULL, NULL, NULL));

    int64_t m, n, nnz;
    const void *offsets, *rows, *values;
    cusparseIndexType_t offset, index;
    cusparseIndexBase_t base;
    cudaDataType type;
    CU(API(ConstCscGet)(a, &m, &n, &nnz, &offsets, &rows, &values, &offset, &index, &base, &type));
    CHECK(m == 3 && n == 4 && nnz == 5);
    CHECK(offsets == arrays && rows == arrays + 1 && values == arrays + 2);
    CHECK(offset == CUSPARSE_INDEX_64I && index == CUSPARSE_INDEX_32I);
    CHECK(base == CUSPARSE_INDEX_BASE_ONE && type == CUDA_C_64F);
}

CU_TEST(the_version_is_the_headers) {
    int version, minor;
    CU(API(GetVersion)(cu, &version));
    CU(API(GetProperty)(MINOR_VERSION, &minor));
    CHECK(version == CUSPARSE_VERSION && minor == CUSPARSE_VER_MINOR);
    CHECK(!strcmp(API(GetErrorName)(CUSPARSE_STATUS_ZERO_PIVOT), "CUSPARSE_STATUS_ZERO_PIVOT"));
}
