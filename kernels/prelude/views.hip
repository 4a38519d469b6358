// The kernels' side of the engine's views.
// Accessors take and return zero-based indices; the arrays hold them plus `base`.
#pragma once

// A scalar that the caller gave in either pointer mode.
template <class T> struct Scalar {
    const T* on_device;
    union {
        T on_host;
        u64 words[2];
    };

    DEVICE T get() const { return load_or(on_device, on_host); }
};

template <class I, class T> struct SparseVector {
    i64 nnz, base;
    I* indices;
    T* values;

    DEVICE i64 index(i64 k) const { return indices[k] - base; }
};

template <class T> struct Dense {
    i64 m, n, row_stride, column_stride;
    T* values;

    DEVICE T& operator()(i64 i, i64 j) const { return values[i * row_stride + j * column_stride]; }
};

// Structural kernels leave T out.
template <class I, class J, class T = void> struct Csr {
    i64 m, n, nnz, base;
    I* offsets;
    J* columns;
    T* values;

    DEVICE i64 begin(i64 row) const { return offsets[row] - base; }
    DEVICE i64 end(i64 row) const { return offsets[row + 1] - base; }
    DEVICE i64 column(i64 k) const { return columns[k] - base; }
};

template <class J, class T = void> struct Coo {
    i64 m, n, nnz, base, stride;
    J* rows;
    J* columns;
    T* values;

    DEVICE i64 row(i64 k) const { return rows[k * stride] - base; }
    DEVICE i64 column(i64 k) const { return columns[k * stride] - base; }
};

template <class I, class J, class T = void> struct Bsr {
    Csr<I, J, T> blocks;
    i64 height, width, row_stride, column_stride;

    // Where entry (i, j) of block k stands among the values.
    DEVICE i64 position(i64 k, i64 i, i64 j) const {
        return k * height * width + i * row_stride + j * column_stride;
    }
};

template <class J, class T = void> struct Ell {
    i64 m, n, width, base;
    J* columns;
    T* values;

    DEVICE i64 position(i64 row, i64 slot) const { return slot * m + row; }
    // Padding gives a column outside 0..n.
    DEVICE i64 column(i64 position) const { return columns[position] - base; }
};

// The first of first..last for which `before` is false; it must be true, then false.
template <class Before> DEVICE i64 partition_point(i64 first, i64 last, Before before) {
    while (first < last) {
        i64 middle = first + (last - first) / 2;
        if (before(middle))
            first = middle + 1;
        else
            last = middle;
    }
    return first;
}
