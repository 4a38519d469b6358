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

// results = alpha x + beta y, where x has entries. Values are stored as S, and computed as T.
template <class I, class S, class T>
KERNEL(BLOCK) combine(Scalar<T> alpha, SparseVector<I, S> x, Scalar<T> beta, const S* y, S* results) {
    for (i64 k : my_share(x.nnz)) {
        T old = T(y[x.index(k)]);
        results[k] = S(blend(alpha.get(), T(x.values[k]), beta.get(), &old));
    }
}

// Each block's part of the sum.
template <class I, class S, class T>
KERNEL(BLOCK) dot(SparseVector<I, S> x, i64 conjugated, const S* y, T* partials) {
    T sum = 0;
    for (i64 k : my_share(x.nnz))
        sum = mul_add(conjugate_if(conjugated, T(x.values[k])), T(y[x.index(k)]), sum);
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

template <class I, class S, class T>
KERNEL(BLOCK) rotate(Scalar<T> cosine, Scalar<T> sine, SparseVector<I, S> x, S* y) {
    T c = cosine.get(), s = sine.get();
    for (i64 k : my_share(x.nnz)) {
        i64 i = x.index(k);
        T a = T(x.values[k]), b = T(y[i]);
        x.values[k] = S(mul_add(c, a, s * b));
        y[i] = S(mul_add(c, b, -(s * a)));
    }
}

// The compiler cannot know that `unit` is 1, so it cannot fuse a product into the sum.
template <class I, class T>
KERNEL(BLOCK) rotate_unfused(Scalar<T> cosine, Scalar<T> sine, SparseVector<I, T> x, T* y, f64 unit) {
    T c = cosine.get(), s = sine.get();
    for (i64 k : my_share(x.nnz)) {
        T a = x.values[k], b = y[x.index(k)];
        x.values[k] = mul_add(T(unit), c * a, s * b);
        y[x.index(k)] = mul_add(T(unit), c * b, -(s * a));
    }
}
