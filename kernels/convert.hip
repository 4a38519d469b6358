// The one step of a transposition that is not a primitive.
#include "prelude.hip"

template <class I, class T>
KERNEL(BLOCK) gather_blocks(i64 len, const T* from, const I* permutation, i64 area, T* to) {
    for (i64 k : my_share(len)) to[k] = from[permutation[k / area] * area + k % area];
}
