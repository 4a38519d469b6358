// A sparse vector x against a dense vector y.
#include "primitives/alarm.hip"
#include "primitives/batches.hip"

DEVICE i32 bits_of(f32 value) { return bit_cast<i32>(value); }
DEVICE i64 bits_of(f64 value) { return bit_cast<i64>(value); }

template <class R> DEVICE bool replace(R* to, R old, R value) {
    return atomic_cas((decltype(bits_of(old))*)to, bits_of(old), bits_of(value)) == bits_of(old);
}

// Stores the fused `sum` in place of `old`. If an entry with the same index came between, it adds the
// term instead. NVIDIA's atomic addition flushes subnormal f32 to zero, which a tiny term could show.
template <class R> DEVICE void add_term(R* to, R old, R sum, R term) {
    if (replace(to, old, sum) || term == 0) return;
    if (sizeof(R) == 8 || !(magnitude(term) < R(1e-30))) {
        atomic_add(to, term);
    } else {
        do old = load_relaxed(to);
        while (!replace(to, old, old + term));
    }
}
DEVICE void add_term(i32* to, i32, i32, i32 term) { atomic_add(to, term); }
DEVICE void add_term(i64* to, i64, i64, i64 term) { atomic_add(to, term); }
template <class R> DEVICE void add_term(Complex<R>* to, Complex<R> old, Complex<R> sum, Complex<R> term) {
    add_term(&to->re, old.re, sum.re, term.re), add_term(&to->im, old.im, sum.im, term.im);
}

template <class R> DEVICE Complex<R> load_relaxed(const Complex<R>* from) {
    return {load_relaxed(&from->re), load_relaxed(&from->im)};
}

template <class I>
KERNEL(BLOCK) find_disorder(i64 nnz, const I* indices, Alarm disorder) {
    bool found = false;
    for (i64 k : my_share(nnz - 1)) found |= indices[k] >= indices[k + 1];
    disorder.raise_if(found);
}

// Values are stored as S, and computed as T. Indices may repeat, unless `find_disorder` found none.
template <class I, class S, class T>
KERNEL(BLOCK) axpyi(Scalar<T> scalar, SparseVector<I, S> x, T* y, Alarm disorder) {
    const bool may_repeat = disorder.may_be_raised();
    T alpha = scalar.get();
    if (alpha == T(0)) return;
    for (i64 k : my_share(x.nnz)) {
        T* const target = y + x.index(k);
        const T value = T(x.values[k]), old = may_repeat ? load_relaxed(target) : *target;
        if (may_repeat)
            add_term(target, old, mul_add(alpha, value, old), alpha * value);
        else
            *target = mul_add(alpha, value, old);
    }
}

template <class T, class S> DEVICE T scaled(T beta, const S* y) { return beta == T(0) ? beta : beta * T(*y); }

template <class I, class S, class T>
KERNEL(BLOCK) start_sums(SparseVector<I, S> x, Scalar<T> beta, const S* y, T* sums) {
    for (i64 k : my_share(x.nnz)) sums[x.index(k)] = scaled(beta.get(), y + x.index(k));
}

template <class S, class T>
KERNEL(BLOCK) scale_narrow(i64 len, Scalar<T> beta, S* y) {
    for (i64 i : my_share(len)) y[i] = S(scaled(beta.get(), y + i));
}

template <class I, class S, class T>
KERNEL(BLOCK) round_sums(SparseVector<I, S> x, const T* sums, S* y) {
    for (i64 k : my_share(x.nnz)) y[x.index(k)] = S(sums[x.index(k)]);
}

// The last block to finish adds up the blocks' parts of the sum.
template <class I, class S, class T>
KERNEL(BLOCK) dot(SparseVector<I, S> x, i64 conjugated, const S* y, T* partials, i32* finished, T* to) {
    struct Factors {
        T of_x, of_y;
    };
    T sum = 0;
    in_batches(
        x.nnz, [=](i64 k) { return Factors{T(x.values[k]), T(y[x.index(k)])}; },
        [&](i64, Factors it) { sum = mul_add(conjugate_if(conjugated, it.of_x), it.of_y, sum); });
    sum = Block<BLOCK>::sum(sum);
    if (gridDim.x > 1) {
        if (threadIdx.x == 0) partials[blockIdx.x] = sum;
        if (!is_last_and_any(true, finished)) return;
        sum = 0;
        for (i64 block : Block<BLOCK>::share(0, gridDim.x)) sum += partials[block];
        sum = Block<BLOCK>::sum(sum);
    }
    if (threadIdx.x == 0) *to = sum;
}

// Whether an element lies in one of x's arrays.
template <class I, class T> DEVICE bool lies_in(SparseVector<I, T> x, const T* element) {
    auto meets = [=](const auto* array) { return u64(element + 1) > u64(array) && u64(element) < u64(array + x.nnz); };
    return meets(x.indices) || meets(x.values);
}

template <class I, class T>
KERNEL(BLOCK) find_itself(SparseVector<I, T> x, const T* y, Alarm found) {
    for (i64 k : my_share(x.nnz)) found.raise_if(lies_in(x, y + x.index(k)));
}

// `indices` is a copy of x's, which y may have overwritten.
template <class I, class T>
KERNEL(BLOCK) spoil_itself(SparseVector<I, T> x, const I* indices, const T* y) {
    for (i64 k : my_share(x.nnz))
        if (lies_in(x, y + (indices[k] - x.base))) x.values[k] = not_a_number<T>();
}

// Of neighbours with one index, the last is stored.
template <class I, class T>
KERNEL(BLOCK) scatter(SparseVector<I, T> x, T* y) {
    for (i64 k : my_share(x.nnz)) {
        const I index = x.indices[k], next = x.indices[smaller(k + 1, x.nnz - 1)];
        const T value = load_cached(x.values + k);
        if ((next != index) | (k + 1 == x.nnz)) y[index - x.base] = value;
    }
}

template <class I, class T>
KERNEL(BLOCK) clear(SparseVector<I, T> x, T* y) {
    for (i64 k : my_share(x.nnz)) y[x.index(k)] = 0;
}
