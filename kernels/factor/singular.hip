// Finds the first pivot of a factor that is at most the tolerance in magnitude.
#include "prelude.hip"

template <class I, class T>
KERNEL(BLOCK) search(i64 m, const T* values, const I* diagonals, f64 tolerance, i64* first) {
    for (i64 i : my_share(m))
        if (diagonals[i] >= 0 && magnitude(values[diagonals[i]]) <= tolerance) atomic_min(first, i);
}
