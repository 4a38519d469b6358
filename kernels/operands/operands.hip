// The operands of SpMM and SDDMM, as gpu/operands.rs packs them, and walks over their entries.
#pragma once
#include "prelude.hip"

#include "prelude/packs.hip"

// Removes the lowest digit of `number`. Most numbers have only one, and need no division.
DEVICE i64 take_digit(i64& number, i64 radix) {
    i64 rest = number < radix ? 0 : number / radix, digit = number - rest * radix;
    number = rest;
    return digit;
}

// `partition_point` for an answer that is probably near `first`.
template <class Before> DEVICE i64 gallop(i64 first, i64 last, Before before) {
    i64 step = 1;
    for (; first + step <= last && before(first + step - 1); step *= 2) first += step;
    return partition_point(first, smaller(first + step - 1, last), before);
}

// y = alpha sum + beta y, where y may be stored in a narrower type than T. A zero alpha hides
// NaN in either pointer mode.
template <class Y, class T> DEVICE void update(Y& y, T alpha, T sum, T beta) {
    T old = beta == T(0) ? T(0) : T(y);
    y = Y(blend(alpha, alpha == T(0) ? T(0) : sum, beta, &old));
}

// The first of a batch of matrices that lie `stride` elements apart.
template <class T> struct DenseBatch {
    Dense<T> first;
    i64 stride;

    DEVICE Dense<T> member(i64 index) const {
        Dense<T> matrix = first;
        matrix.values += index * stride;
        return matrix;
    }
};

// Reads WIDTH elements, which must be a pack if there are several.
template <int WIDTH, class T> DEVICE Pack<T, WIDTH> load_line(const T* from) {
    if constexpr (WIDTH == 1)
        return {{load_cached(from)}};
    else
        return load_cached((const Pack<T, WIDTH>*)from);
}

// A column of a dense matrix, for gathers: an element's address costs two multiply-adds.
template <class T> struct Column {
    const char* top;
    u64 row_bytes;

    // Rows are counted from `base`.
    DEVICE Column(const Dense<T>& matrix, i64 j, i64 base = 0)
        : top(precomputed((const char*)&matrix(-base, j))),
          row_bytes(matrix.row_stride * sizeof(T)) {}

    template <class J> DEVICE const T* at(J row) const {
        return (const T*)(top + (sizeof(J) == 4 ? u32(row) : u64(row)) * row_bytes);
    }

    // The element and those to its right, which must be a pack if there are any.
    template <int WIDTH, class J> DEVICE Pack<T, WIDTH> load(J row) const {
        if constexpr (WIDTH == 1)
            return {{*at(row)}};
        else
            return *(const Pack<T, WIDTH>*)at(row);
    }
};

// Where a stored value stands. Padding, and positions past the end, are not `present`.
struct Entry {
    bool present;
    i64 row, column;
};

// A batch of sparse matrices. Every format gives:
//   member(index)       one matrix of the batch
//   positions()         how many values it stores
//   row(i)              the positions of row i
//   locate(k, near)     the entry at position k; `near` is a row at or before it, or -1
constexpr int CSR = 0, COO = 1, ELL = 2, ELL_ROWS = 3;
template <int FORMAT, class I, class J, class T> struct Sparse;

template <class I, class J, class T> struct Sparse<CSR, I, J, T> {
    Csr<I, J, T> view;
    i64 offsets_stride, indices_stride, stride;

    DEVICE Sparse member(i64 index) const {
        Sparse a = *this;
        a.view.offsets += index * offsets_stride;
        a.view.columns += index * indices_stride;
        a.view.values += index * stride;
        return a;
    }

    DEVICE i64 positions() const { return view.nnz; }
    DEVICE Steps row(i64 i) const { return {view.begin(i), view.end(i), 1}; }

    DEVICE Entry locate(i64 k, i64 near) const {
        auto before = [&](i64 i) { return view.end(i) <= k; };
        i64 i = near < 0 ? partition_point(0, view.m, before) : gallop(near, view.m, before);
        if (i == view.m || k < view.begin(i)) return {false, 0, 0};
        return {true, i, view.column(k)};
    }
};

// Only `row` needs the entries to be sorted by row.
template <class I, class J, class T> struct Sparse<COO, I, J, T> {
    Coo<J, T> view;
    i64 offsets_stride, indices_stride, stride;

    DEVICE Sparse member(i64 index) const {
        Sparse a = *this;
        a.view.rows += index * indices_stride * view.stride;
        a.view.columns += index * indices_stride * view.stride;
        a.view.values += index * stride;
        return a;
    }

    DEVICE i64 positions() const { return view.nnz; }

    DEVICE Steps row(i64 i) const {
        i64 first = partition_point(0, view.nnz, [&](i64 k) { return view.row(k) < i; });
        return {first, gallop(first, view.nnz, [&](i64 k) { return view.row(k) == i; }), 1};
    }

    DEVICE Entry locate(i64 k, i64) const {
        if (k >= view.nnz) return {false, 0, 0};
        return {true, view.row(k), view.column(k)};
    }
};

template <class I, class J, class T> struct Sparse<ELL, I, J, T> {
    Ell<J, T> view;
    i64 offsets_stride, indices_stride, stride;

    DEVICE Sparse member(i64 index) const {
        Sparse a = *this;
        a.view.columns += index * indices_stride;
        a.view.values += index * stride;
        return a;
    }

    DEVICE i64 positions() const { return view.m * view.width; }
    DEVICE Steps row(i64 i) const { return {i, positions(), view.m}; }

    DEVICE Entry locate(i64 k, i64) const {
        i64 column = k < positions() ? view.column(k) : -1;
        if (column < 0 || column >= view.n) return {false, 0, 0};
        return {true, k % view.m, column};
    }
};

// ELL in row-major arrays, which is only ever taken row by row.
template <class I, class J, class T> struct Sparse<ELL_ROWS, I, J, T> : Sparse<ELL, I, J, T> {
    DEVICE Sparse member(i64 index) const { return {Sparse<ELL, I, J, T>::member(index)}; }
    DEVICE Steps row(i64 i) const { return {i * this->view.width, (i + 1) * this->view.width, 1}; }
};

struct BlockShape {
    i64 height, width, row_stride, column_stride;
};

// The values of the block at position k, in a row whose first position is `first`.
template <int FORMAT, class I, class J, class T>
DEVICE const T* block_at(const Sparse<FORMAT, I, J, T>& a, BlockShape shape, i64 first, i64 k) {
    // In ELL_ROWS a row's blocks stand side by side.
    i64 lines = FORMAT == ELL_ROWS ? first * shape.height + (k - first) : k * shape.height;
    return a.view.values + lines * shape.width;
}

// A matrix of whole blocks, seen number by number.
template <class Matrix> struct Unblocked {
    Matrix blocks;
    BlockShape shape;

    DEVICE i64 positions() const { return blocks.positions() * shape.height * shape.width; }

    DEVICE Entry locate(i64 k, i64 near) const {
        i64 within = take_digit(k, shape.height * shape.width);
        Entry block = blocks.locate(k, near < 0 ? near : near / shape.height);
        i64 i = within / shape.row_stride % shape.height, j = within / shape.column_stride % shape.width;
        return {block.present, block.row * shape.height + i, block.column * shape.width + j};
    }
};

// Equal shares of the positions, whatever the lengths of the rows: `count` spans of `rounds` waves.
struct Spans {
    i64 count, rounds;

    // The whole wave calls `visit(k, entry)`, each lane with the next position of the span.
    template <class Matrix, class Visit>
    DEVICE void walk(const Matrix& a, i64 span, Visit visit) const {
        i64 first = span * rounds * WAVE, last = smaller(first + rounds * WAVE, a.positions());
        for (i64 near = -1; first < last; first += WAVE) {
            i64 k = first + Wave::lane();
            Entry entry = a.locate(k, near);
            if (entry.present) near = entry.row;
            visit(k, entry);
        }
    }
};
