// A sparse vector x against a dense vector y.
#include "prelude.hip"

template <class I, class T>
KERNEL(BLOCK) axpyi(Scalar<T> scalar, SparseVector<I, T> x, T* y) {
    T alpha = scalar.get();
    if (alpha == T(0)) return;
    for (i64 k : my_share(x.nnz)) {
        T& target = y[x.index(k)];
        target = mul_add(alpha, x.values[k], target);
    }
}

// Each block's part of the sum.
template <class I, class T>
KERNEL(BLOCK) dot(SparseVector<I, T> x, i64 conjugated, const T* y, T* partials) {
    T sum = 0;
    for (i64 k : my_share(x.nnz))
        sum = mul_add(conjugate_if(conjugated, x.values[k]), y[x.index(k)], sum);
    sum = Block<BLOCK>::sum(sum);
    if (threadIdx.x == 0) partials[blockIdx.x] = sum;
}

template <class I, class T>
KERNEL(BLOCK) gather_and_zero(T* y, SparseVector<I, T> x) {
    for (i64 k : my_share(x.nnz)) {
        T& source = y[x.index(k)];
        x.values[k] = source;
        source = 0;
    }
}

template <class I, class T>
KERNEL(BLOCK) rotate(Scalar<T> cosine, Scalar<T> sine, SparseVector<I, T> x, T* y) {
    T c = cosine.get(), s = sine.get();
    for (i64 k : my_share(x.nnz)) {
        i64 i = x.index(k);
        T a = x.values[k], b = y[i];
        x.values[k] = mul_add(c, a, s * b);
        y[i] = mul_add(c, b, -(s * a));
    }
}
