// Batches of banded systems, by Gaussian elimination with partial pivoting in two orders.
#include "prelude.hip"

// Stored as S, and worked on as T.
template <class S, class T> struct Systems {
    Dense<S> x;
    i64 shared;
    const S* diagonals[5];

    // Entry (i, i + offset), which is zero outside the matrix.
    template <int REACH> DEVICE T entry(i64 system, i64 i, int offset) const {
        if (offset > REACH || i >= x.m || i + offset < 0 || i + offset >= x.m) return 0;
        i64 at = i * x.row_stride + (shared ? 0 : system) * x.column_stride;
        return T(diagonals[REACH + offset][at]);
    }

    DEVICE T right_side(i64 system, i64 i) const { return i < x.m ? T(x(i, system)) : T(0); }
};

// Brings the row with the largest entry in column P to row P, scales that entry to 1, and clears
// the column in every other row. Only the columns after P are written.
template <int P, class T, int ROWS, int LEN> DEVICE void pivot(T (&a)[ROWS][LEN]) {
    auto size = [](T z) { return magnitude(real_part(z)) + magnitude(imaginary_part(z)); };
#pragma unroll
    for (int r = P + 1; r < ROWS; r++) {
        bool swap = size(a[r][P]) > size(a[P][P]);
#pragma unroll
        for (int c = P; c < LEN; c++) {
            T upper = a[P][c], lower = a[r][c];
            a[P][c] = swap ? lower : upper;
            a[r][c] = swap ? upper : lower;
        }
    }
    T inverse = T(1) / a[P][P];
#pragma unroll
    for (int c = P + 1; c < LEN; c++) {
        a[P][c] *= inverse;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            if (r != P) a[r][c] = mul_add(-a[r][P], a[P][c], a[r][c]);
    }
}

// A thread for each system. Its window holds the rows that can be the next pivot, from that
// column on, and their right-hand sides.
template <class S, class T, int REACH>
KERNEL(BLOCK) sweep(Systems<S, T> s, T* upper) {
    constexpr int SPAN = 2 * REACH, SIDE = SPAN + 1;
    for (i64 system : my_share(s.x.n)) {
        auto kept = [=](i64 i, int c) -> T& { return upper[(i * SPAN + c - 1) * s.x.n + system]; };
        T window[REACH + 1][SIDE + 1];
#pragma unroll
        for (int r = 0; r < REACH; r++) {
#pragma unroll
            for (int c = 0; c <= SPAN; c++) window[r][c] = s.template entry<REACH>(system, r, c - r);
            window[r][SIDE] = s.right_side(system, r);
        }
        for (i64 i = 0; i < s.x.m; i++) {
#pragma unroll
            for (int c = 0; c <= SPAN; c++)
                window[REACH][c] = s.template entry<REACH>(system, i + REACH, c - REACH);
            window[REACH][SIDE] = s.right_side(system, i + REACH);
            pivot<0>(window);
#pragma unroll
            for (int c = 1; c <= SPAN; c++) kept(i, c) = window[0][c];
            s.x(i, system) = S(window[0][SIDE]);
#pragma unroll
            for (int r = 0; r < REACH; r++) {
#pragma unroll
                for (int c = 0; c < SPAN; c++) window[r][c] = window[r + 1][c + 1];
                window[r][SPAN] = 0;
                window[r][SIDE] = window[r + 1][SIDE];
            }
        }

        T solved[SPAN + 1] = {}; // element c is x[i + c]
        for (i64 i = s.x.m - 1; i >= 0; i--) {
            T sum = s.right_side(system, i);
#pragma unroll
            for (int c = SPAN; c >= 1; c--) sum = mul_add(-kept(i, c), solved[c] = solved[c - 1], sum);
            s.x(i, system) = S(solved[0] = sum);
        }
    }
}

// A tridiagonal system in parallel. With the pairs z[k] = (x[2k - 1], x[2k]), rows 2k and 2k + 1
// are a link: two equations A z[k] + B z[k + 1] = f. No other rows hold the pair that two
// neighbouring links share, so eliminating it from their four equations is a step of pivoted
// elimination, which cannot fail on a regular matrix. It leaves one link, so a tree of such merges
// shrinks the system to two equations.
template <class T> struct Pair {
    T at[2];
};

// Each row is (A, B, f).
template <class T> struct Link {
    T rows[2][5];

    // For the rule that `merge` leaves: the pair between these two.
    DEVICE Pair<T> between(Pair<T> left, Pair<T> right) const {
        Pair<T> middle;
#pragma unroll
        for (int r = 0; r < 2; r++) {
            const T* row = rows[r];
            T sum = mul_add(-row[0], left.at[0], mul_add(-row[1], left.at[1], row[4]));
            middle.at[r] = mul_add(-row[2], right.at[0], mul_add(-row[3], right.at[1], sum));
        }
        return middle;
    }

    // For a link that spans the system, whose outermost unknowns lie outside it and are zero.
    DEVICE void solve(Pair<T>& first, Pair<T>& last) const {
        T a[2][3] = {{rows[0][1], rows[0][2], rows[0][4]}, {rows[1][1], rows[1][2], rows[1][4]}};
        pivot<0>(a);
        pivot<1>(a);
        first = {{T(0), a[0][2]}};
        last = {{a[1][2], T(0)}};
    }
};

// An odd system gets the last row x[m] = 0.
template <class S, class T>
DEVICE Link<T> link_of_rows(const Systems<S, T>& s, i64 system, i64 k) {
    Link<T> link = {};
#pragma unroll
    for (int r = 0; r < 2; r++) {
#pragma unroll
        for (int c = 0; c < 3; c++) link.rows[r][r + c] = s.template entry<1>(system, 2 * k + r, c - 1);
        link.rows[r][4] = s.right_side(system, 2 * k + r);
    }
    if (2 * k + 1 == s.x.m) link.rows[1][2] = 1;
    return link;
}

// `left` becomes the link that spans both, and `right` the rule z + A left + B right = f for the
// pair z that they shared.
template <class T> DEVICE void merge(Link<T>& left, Link<T>& right) {
    T a[4][7] = {}; // the shared pair, the left one, the right one, f
#pragma unroll
    for (int r = 0; r < 2; r++) {
#pragma unroll
        for (int c = 0; c < 2; c++) {
            a[r][c] = left.rows[r][2 + c];
            a[r][2 + c] = left.rows[r][c];
            a[2 + r][c] = right.rows[r][c];
            a[2 + r][4 + c] = right.rows[r][2 + c];
        }
        a[r][6] = left.rows[r][4];
        a[2 + r][6] = right.rows[r][4];
    }
    pivot<0>(a);
    pivot<1>(a);
#pragma unroll
    for (int r = 0; r < 2; r++) {
#pragma unroll
        for (int c = 0; c < 5; c++) {
            right.rows[r][c] = a[r][2 + c];
            left.rows[r][c] = a[2 + r][2 + c];
        }
    }
}

// A block merges each tile of THREADS links into one. On the way up it stores that link in
// `above`. On the way down (SOLVE) it merges again rather than keep the rules in memory, takes the
// tile's end pairs from `above`, or solves for them at the top, and fills in the rest.
template <class S, class T, int THREADS, bool SOLVE>
KERNEL(THREADS) merge_tiles(Systems<S, T> s, i64 len, const Link<T>* links, Pair<T>* pairs, void* above) {
    // A link, then a rule, and at last the pair at its left end.
    union Slot {
        Link<T> link;
        Pair<T> pair;
    };
    __shared__ Slot slots[THREADS];
    __shared__ Pair<T> last;
    i64 tiles = ceil_div(len, THREADS);
    int t = threadIdx.x;
    for (i64 job = blockIdx.x; job < tiles * s.x.n; job += gridDim.x) {
        i64 system = job / tiles, first = job % tiles * THREADS;
        int size = int(smaller<i64>(THREADS, len - first)), step = 1;
        __syncthreads();
        if (t < size) slots[t].link = links ? links[system * len + first + t] : link_of_rows(s, system, first + t);
        for (; step < size; step *= 2) {
            __syncthreads();
            if (int k = (2 * t + 1) * step; k < size) merge(slots[k - step].link, slots[k].link);
        }
        if (!SOLVE) {
            if (t == 0) ((Link<T>*)above)[job] = slots[0].link;
            continue;
        }

        auto pair = [&](int k) -> Pair<T>& { return k < size ? slots[k].pair : last; };
        if (t == 0 && above) {
            const Pair<T>* ends = (const Pair<T>*)above + job + system;
            pair(0) = ends[0];
            last = ends[1];
        } else if (t == 0) {
            Link<T>(slots[0].link).solve(pair(0), last);
        }
        for (step /= 2; step > 0; step /= 2) {
            __syncthreads();
            if (int k = (2 * t + 1) * step; k < size) pair(k) = slots[k].link.between(pair(k - step), pair(k + step));
        }
        __syncthreads();
        if (i64 k = first + t; t < size && pairs) {
            pairs[system * (len + 1) + k] = pair(t);
            if (k + 1 == len) pairs[system * (len + 1) + len] = last;
        } else if (t < size) {
            s.x(2 * k, system) = S(pair(t).at[1]);
            if (2 * k + 1 < s.x.m) s.x(2 * k + 1, system) = S(pair(t + 1).at[0]);
        }
    }
}
