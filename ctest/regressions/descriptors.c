#include "cusparse_harness.h"

CU_TEST_BEYOND(duplicates_may_outnumber_the_places_of_a_matrix) {
    int offsets[] = {0, 5}, rows[5] = {0}, columns[] = {0, 0, 0, 1, 1};
    matrix a = {1, 2, 5, offsets, rows, columns, (number[]){1, 2, 3, 4, 5}};
    cusparseFormat_t formats[] = {CUSPARSE_FORMAT_CSR, CUSPARSE_FORMAT_CSC, CUSPARSE_FORMAT_COO};
    for (size_t k = 0; k < COUNT(formats); k++) {
        cusparseSpMatDescr_t A = cu_matrix(F64, a, formats[k], 0);
        void *product = device_memory(sizeof(double)), *one = scalar(F64, 1), *zero = scalar(F64, 0);
        cusparseDnVecDescr_t x = cu_vector(F64, 2, upload(F64, (number[]){10, 100}, 2));
        cusparseDnVecDescr_t y = cu_vector(F64, 1, product);
        size_t size;
        CU(API(SpMV_bufferSize)(cu, 0, one, A, x, zero, y, CUDA_R_64F, 0, &size));
        CU(API(SpMV)(cu, 0, one, A, x, zero, y, CUDA_R_64F, 0, workspace(size)));
        CHECK_EQUAL(F64, product, (number[]){960}, 1);
    }
}
