// C(i, j) = epilogue(the add_op over k of mul_op(A(i, k), B(k, j)), C(i, j)), for CUDA only.
#include "primitives/teams.hip"

// The operators take CUDA's complex types.
template <class T> struct Public {
    using Type = T;
};
template <> struct Public<c32> {
    using Type = float2;
};
template <> struct Public<c64> {
    using Type = double2;
};

// The caller defines the three of one type.
#define OPERATORS(T)                                                                               \
    extern __device__ T add_op(T, T);                                                              \
    extern __device__ T mul_op(T, T);                                                              \
    extern __device__ T epilogue(T, T)
OPERATORS(int);
OPERATORS(float);
OPERATORS(double);
OPERATORS(float2);
OPERATORS(double2);

// A thread takes an element of C. Since add_op's identity is unknown, a sum starts from its first
// term, and only an empty one is zero.
template <class I, class J, class A, class C, class T>
KERNEL(BLOCK) multiply(Csr<I, J, A> a, Dense<A> b, i64 conjugate_b, Dense<C> c) {
    using P = typename Public<T>::Type;
    for (i64 item : my_share(c.m * c.n)) {
        bool by_rows = b.column_stride == 1;
        i64 i = by_rows ? item / c.n : item % c.m, j = by_rows ? item % c.n : item / c.m;
        Range row = entries(a, i);
        P sum = {};
        for (i64 k = row.begin; k < row.end; k++) {
            T factor = conjugate_if(conjugate_b, T(b(a.column(k), j)));
            P term = mul_op(bit_cast<P>(T(a.values[k])), bit_cast<P>(factor));
            sum = k == row.begin ? term : add_op(sum, term);
        }
        c(i, j) = C(bit_cast<T>(epilogue(sum, bit_cast<P>(T(c(i, j))))));
    }
}
