// The operands of SpMM and SDDMM, and walks over their entries.
#pragma once
#include "prelude.hip"

#include "prelude/packs.hip"

// An argument that fits in 32 bits. Cut from an i64, it would still be multiplied as one.
struct Small {
    union {
        u32 low;
        u64 word;
    };

    DEVICE operator u32() const { return low; }
};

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

// ELL_ROWS is ELL in row-major arrays, which is only ever taken row by row.
enum Format { CSR, COO, ELL, ELL_ROWS };

// The first of a batch of sparse matrices, each of which stores so many `positions`.
template <Format FORMAT, class I, class J, class T> struct Sparse {
    i64 m, n, positions, base;
    // The slots in a row of ELL, and the distance from one of COO's indices to the next.
    i64 slots, step;
    // CSR's offsets, or COO's rows.
    I* rows;
    J* columns;
    T* values;
    i64 rows_stride, columns_stride, values_stride;

    DEVICE Sparse member(i64 index) const {
        Sparse a = *this;
        a.rows += index * rows_stride;
        a.columns += index * columns_stride;
        a.values += index * values_stride;
        return a;
    }

    DEVICE Csr<I, J, T> csr() const { return {m, n, positions, base, rows, columns, values}; }
    DEVICE i64 row_at(i64 k) const { return rows[k * step] - base; }
    DEVICE i64 column(i64 k) const { return columns[FORMAT == COO ? k * step : k] - base; }

    // The positions of row i.
    DEVICE Steps row(i64 i) const {
        static_assert(FORMAT != COO, "its rows are found by their offsets");
        if (FORMAT == CSR) return {csr().begin(i), csr().end(i), 1};
        if (FORMAT == ELL) return {i, positions, m};
        return {i * slots, (i + 1) * slots, 1};
    }

    // The entry at position k. `near` is a row at or before it, or -1.
    DEVICE Entry locate(i64 k, i64 near) const {
        if (FORMAT == CSR) {
            auto before = [&](i64 i) { return csr().end(i) <= k; };
            i64 i = near < 0 ? partition_point(0, m, before) : gallop(near, m, before);
            return i == m || k < csr().begin(i) ? Entry{} : Entry{true, i, column(k)};
        }
        if (k >= positions) return {};
        if (FORMAT == COO) return {true, row_at(k), column(k)};
        return u64(column(k)) < u64(n) ? Entry{true, k % m, column(k)} : Entry{};
    }
};

struct BlockShape {
    i64 height, width, row_stride, column_stride;
};

// The values of the block at position k, in a row whose first position is `first`.
template <Format FORMAT, class I, class J, class T>
DEVICE const T* block_at(const Sparse<FORMAT, I, J, T>& a, BlockShape shape, i64 first, i64 k) {
    // In ELL_ROWS a row's blocks stand side by side.
    i64 lines = FORMAT == ELL_ROWS ? first * shape.height + (k - first) : k * shape.height;
    return a.values + lines * shape.width;
}

// A matrix of whole blocks, seen number by number.
template <class Matrix> struct Unblocked {
    Matrix blocks;
    BlockShape shape;
    i64 positions = blocks.positions * shape.height * shape.width;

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
        i64 first = span * rounds * WAVE, last = smaller(first + rounds * WAVE, a.positions);
        for (i64 near = -1; first < last; first += WAVE) {
            i64 k = first + Wave::lane();
            Entry entry = a.locate(k, near);
            if (entry.present) near = entry.row;
            visit(k, entry);
        }
    }
};
