// To and from blocks. A thread takes one entry of the CSR matrix and finds its way by binary
// searches, so the work is even whatever the lengths of the rows.
#include "prelude.hip"

template <class I, class J, class T> DEVICE i64 row_of(const Csr<I, J, T>& a, i64 k) {
    return partition_point(0, a.m - 1, [&](i64 row) { return a.end(row) <= k; });
}

// Where the entries of a sorted row reach `column`.
template <class I, class J, class T> DEVICE i64 reach(const Csr<I, J, T>& a, i64 row, i64 column) {
    return partition_point(a.begin(row), a.end(row), [&](i64 k) { return a.column(k) < column; });
}

// A result that its offsets cannot hold is not written. Unless the host will report that,
// they all become -1.
template <class I, class J, class T>
KERNEL(BLOCK) to_csr(Bsr<I, J, T> a, Csr<I, J, T> c, i64 with_values, i64 is_unchecked) {
    i64 area = a.height * a.width;
    if (sizeof(I) == 4 && a.blocks.begin(a.blocks.m) > 0x7ffffffe / area) {
        for (i64 row : my_share(is_unchecked ? c.m + 1 : 0)) c.offsets[row] = -1;
        return;
    }
    for (i64 row : my_share(c.m + 1)) {
        i64 block_row = row / a.height, i = row % a.height, first = a.blocks.begin(block_row);
        i64 length = i == 0 ? 0 : (a.blocks.end(block_row) - first) * a.width;
        c.offsets[row] = I(first * area + i * length + c.base);
    }
    // A block row has the same span of values in both formats.
    for (i64 place : my_share(a.blocks.begin(a.blocks.m) * area)) {
        i64 block_row = row_of(a.blocks, place / area), first = a.blocks.begin(block_row);
        i64 length = (a.blocks.end(block_row) - first) * a.width, within = place - first * area;
        i64 i = within / length, across = within % length;
        i64 k = first + across / a.width, j = across % a.width;
        c.columns[place] = J(a.blocks.column(k) * a.width + j + c.base);
        if (with_values) c.values[place] = a.blocks.values[a.position(k, i, j)];
    }
}

// Each block has one leader: the first of its entries, in the order of A.
template <class I, class J>
DEVICE bool is_leader(const Csr<I, J>& a, const Bsr<I, J>& c, i64 row, i64 k, i32* unsorted) {
    if (k > a.begin(row) && a.column(k - 1) > a.column(k)) store_relaxed(unsorted, 1);
    i64 left = a.column(k) / c.width * c.width, top = row / c.height * c.height;
    if (k > a.begin(row) && a.column(k - 1) >= left) return false;
    for (i64 above = row - 1; above >= top; above--) {
        i64 other = reach(a, above, left);
        if (other < a.end(above) && a.column(other) < left + c.width) return false;
    }
    return true;
}

template <class I, class J>
KERNEL(BLOCK) count_blocks(Csr<I, J> a, Bsr<I, J> c, i32* unsorted) {
    for (i64 k : my_share(a.nnz)) {
        i64 row = row_of(a, k);
        if (is_leader(a, c, row, k, unsorted)) atomic_add(&c.blocks.offsets[row / c.height], I(1));
    }
}

template <class I, class J>
KERNEL(BLOCK) mark_leaders(Csr<I, J> a, Bsr<I, J> c, I* marks, i32* unsorted) {
    for (i64 k : my_share(a.nnz)) marks[k] = is_leader(a, c, row_of(a, k), k, unsorted);
}

// `leaders[k]` of them stand before entry k. A block's place in its block row is the number of
// leaders to its left. Here and below, the last test keeps unsorted rows from straying.
template <class I, class J>
KERNEL(BLOCK) place_columns(Csr<I, J> a, Bsr<I, J> c, const I* leaders) {
    for (i64 k : my_share(a.nnz)) {
        if (leaders[k] == leaders[k + 1]) continue;
        i64 block_row = row_of(a, k) / c.height, block_column = a.column(k) / c.width;
        i64 top = block_row * c.height, place = c.blocks.begin(block_row);
        for (i64 row = top; row < smaller(a.m, top + c.height); row++)
            place += leaders[reach(a, row, block_column * c.width)] - leaders[a.begin(row)];
        if (place < c.blocks.end(block_row))
            c.blocks.columns[place] = J(block_column + c.blocks.base);
    }
}

// The first of a row's entries in one column sums them all, as T.
template <class I, class J, class S, class T>
KERNEL(BLOCK) place_values(Csr<I, J, S> a, Bsr<I, J, S> c) {
    for (i64 k : my_share(a.nnz)) {
        i64 row = row_of(a, k), column = a.column(k), block_row = row / c.height;
        if (k > a.begin(row) && a.column(k - 1) == column) continue;
        S sum = a.values[k];
        i64 next = k + 1;
        auto repeats = [&] { return next < a.end(row) && a.column(next) == column; };
        if (repeats()) {
            T wide = T(sum);
            while (repeats()) wide += T(a.values[next++]);
            sum = S(wide);
        }
        i64 block = reach(c.blocks, block_row, column / c.width);
        if (block < c.blocks.end(block_row))
            c.blocks.values[c.position(block, row % c.height, column % c.width)] = sum;
    }
}

// If the block is stored more than once, the first gets the value and the others get zeros.
template <class I, class J, class T>
KERNEL(BLOCK) pad_diagonal(Bsr<I, J, T> a, i64 first, Scalar<T> value) {
    i64 last = a.blocks.m - 1, begin = a.blocks.begin(last);
    for (i64 k : my_share(a.blocks.end(last) - begin)) {
        if (a.blocks.column(begin + k) != last) continue;
        i64 before = k - 1;
        while (before >= 0 && a.blocks.column(begin + before) != last) before--;
        for (i64 i = first; i < a.height; i++)
            a.blocks.values[a.position(begin + k, i, i)] = before < 0 ? value.get() : T(0);
    }
}
