// Lists the terms of a product that scatters, so that they can be sorted by where they go.
#include "prelude.hip"

template <class I, class J> struct Slots {
    i64 count, stride, base, m, n, height, groups, mirror;
    const J* targets;
    const J* sources;
    const I* offsets;

    DEVICE i64 source(i64 k) const {
        if (sources) return sources[k * stride] - base;
        i64 group = partition_point(0, groups, [&](i64 g) { return offsets[g + 1] - base <= k; });
        return group * height + k % height;
    }
};

// Padding gets the target m, and so sorts last.
template <class I, class J> KERNEL(BLOCK) list(Slots<I, J> a, J* targets, J* sources) {
    for (i64 k : my_share(a.count)) {
        i64 target = a.targets[k * a.stride] - a.base, source = a.source(k);
        bool counts = u64(target) < u64(a.m) && source < a.n && !(a.mirror && target == source);
        targets[k] = J(counts ? target : a.m), sources[k] = J(counts ? source : 0);
    }
}
