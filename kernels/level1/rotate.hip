// Givens rotations. Unless the indices ascend, a hash table brings the entries of each index together.
#include "primitives/alarm.hip"
#include "primitives/batches.hip"
#include "primitives/phases.hip"

// A chain of entries for each of nnz buckets. -1 ends it.
template <class I> struct Chains {
    I *heads, *next;
    i32* tickets;
};

template <class I, class S> DEVICE bool ascends(SparseVector<I, S> x) {
    bool falls = false;
#pragma unroll 4
    for (i64 k : Block<BLOCK>::share(1, x.nnz)) falls |= x.indices[k - 1] >= x.indices[k];
    return !__syncthreads_or(falls);
}

// combine(c, a, s, b) is c a + s b. Given no `disorder`, each block reads all the indices.
template <class I, class S, class T, class Combine>
DEVICE void rotate_with(T c, T s, SparseVector<I, S> x, S* y, Alarm disorder, Chains<I> chains, Combine combine) {
    if (disorder.word ? !disorder.may_be_raised() : ascends(x)) {
        struct Pair {
            S *in_y;
            T a, b;
        };
        return in_batches(
            x.nnz, [=](i64 k) { return Pair{y + x.index(k), T(x.values[k]), T(y[x.index(k)])}; },
            [=](i64 k, Pair it) { x.values[k] = S(combine(c, it.a, s, it.b)), *it.in_y = S(combine(c, it.b, -s, it.a)); });
    }
    auto head_of = [=](i64 k) { return chains.heads + (u64(x.indices[k]) * 0x9e3779b97f4a7c15ull >> 24) % x.nnz; };
    Phases phases = {chains.tickets};
    phases.complete(x.nnz, [=](i64 k) { chains.heads[k] = -1; });
    phases.complete(x.nnz, [=](i64 k) { chains.next[k] = atomic_exchange(head_of(k), I(k)); });
    phases.finish();
    // The first of an index's entries in the chain turns them all, and the first in x gets y's term.
    for (i64 k : my_share(x.nnz)) {
        const i64 i = x.index(k);
        i64 first = *head_of(k);
        while (x.index(first) != i) first = chains.next[first];
        if (first != k) continue;
        for (i64 l = k; l >= 0; l = chains.next[l]) first = x.index(l) == i ? smaller(first, l) : first;
        const T a = T(x.values[first]), b = T(y[i]);
        T turned = combine(c, b, -s, a);
        x.values[first] = S(combine(c, a, s, b));
        for (i64 l = k; l >= 0; l = chains.next[l]) {
            if (l == first || x.index(l) != i) continue;
            const T repeat = T(x.values[l]);
            x.values[l] = S(c * repeat), turned -= s * repeat;
        }
        y[i] = S(turned);
    }
}

template <class I, class S, class T>
KERNEL(BLOCK) rotate(Scalar<T> cosine, Scalar<T> sine, SparseVector<I, S> x, S* y, Alarm disorder, Chains<I> chains) {
    rotate_with(cosine.get(), sine.get(), x, y, disorder, chains, [](T c, T a, T s, T b) { return mul_add(c, a, s * b); });
}

// The compiler cannot know that `unit` is 1, so it cannot fuse a product into the sum.
template <class I, class T>
KERNEL(BLOCK) rotate_unfused(Scalar<T> cosine, Scalar<T> sine, SparseVector<I, T> x, T* y, Alarm disorder, Chains<I> chains, f64 unit) {
    rotate_with(cosine.get(), sine.get(), x, y, disorder, chains, [=](T c, T a, T s, T b) { return mul_add(T(unit), c * a, s * b); });
}
