// C = alpha A B + beta C, row by row and in a fixed order, for what csr.hip does not take: blocks,
// a column-major B or COO without a buffer, and sums that may not be cut.
//
// LANES threads share a row of A, and each sums WIDTH columns of C in registers. Rows of more than
// `longest` entries are left to the first `hunters` blocks, which find them and take each as a
// whole block. If A is BLOCKED, a thread sums a strip of HEIGHT rows of its blocks, so that those
// share the loads of B.
#include "operands/operands.hip"

// A long row is cut into narrower tiles, so that more blocks and more threads share its entries.
constexpr int LONG_ROW_LANES = 4;

struct Schedule {
    i64 members, hunters, longest;
};

// The columns of B and C that fall to this thread, in a tile of LANES * WIDTH.
template <int LANES, int WIDTH, bool PACKED> struct Columns {
    i64 first;

    static DEVICE i64 tiles(i64 n) { return ceil_div(n, LANES * WIDTH); }

    DEVICE explicit Columns(i64 tile)
        : first(tile * LANES * WIDTH + threadIdx.x % LANES * (PACKED ? WIDTH : 1)) {}

    DEVICE i64 operator[](int w) const { return first + w * (PACKED ? 1 : LANES); }

    // From the column of B that is `first`. Past the edge it repeats the last one, which costs less
    // than a test.
    template <class B, class J>
    DEVICE Pack<B, WIDTH> load(const Dense<B>& b, const Column<B>& column, J row) const {
        if constexpr (PACKED) {
            return column.template load<WIDTH>(row);
        } else {
            Pack<B, WIDTH> pack;
#pragma unroll
            for (int w = 0; w < WIDTH; w++) {
                i64 distance = smaller((*this)[w], b.n - 1) - first;
                pack.at[w] = column.at(row)[distance * b.column_stride];
            }
            return pack;
        }
    }
};

template <Format FORMAT, class I, class J, class A, class B, class C, class T, int WIDTH, bool PACKED,
          bool BLOCKED, int HEIGHT>
struct Product {
    Scalar<T> alpha, beta;
    Sparse<FORMAT, I, J, A> a;
    BlockShape shape;
    DenseBatch<B> b;
    DenseBatch<C> c;
    i64 conjugate_a, conjugate_sum, c_is_packed;

    using Matrix = Sparse<FORMAT, I, J, A>;
    using Sums = T[HEIGHT][WIDTH];

    DEVICE i64 strips() const { return BLOCKED ? ceil_div(shape.height, HEIGHT) : 1; }

    // COO that is out of order comes with a zero alpha.
    DEVICE bool has_rows() const { return FORMAT != COO || alpha.get() != T(0); }

    // Adds the products of the entries at these positions, in order.
    template <class Mine>
    DEVICE void add_entries(Sums& sums, const Matrix& a, const Dense<B>& b, Steps run,
                            Mine mine) const {
        constexpr int DEPTH = 4; // the entries whose loads are in flight together
        Column<B> column(b, mine.first, a.base);
        const J* indices = precomputed(a.columns + run.first);
        const A* values = precomputed(a.values + run.first);
#pragma unroll 1
        for (i64 left = ceil_div(run.last - run.first, run.step); left > 0; left -= DEPTH) {
            int count = int(smaller(left, i64(DEPTH)));
            J index[DEPTH] = {};
            A value[DEPTH] = {};
            Pack<B, WIDTH> row[DEPTH] = {};
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                if (d < count) index[d] = indices[d * run.step], value[d] = values[d * run.step];
#pragma unroll
            for (int d = 0; d < DEPTH; d++)
                if (d < count) row[d] = mine.load(b, column, index[d]);
            // Terms past the end are zero times zero.
#pragma unroll
            for (int d = 0; d < DEPTH; d++) add_multiple(sums[0], value[d], row[d]);
            indices += DEPTH * run.step;
            values += DEPTH * run.step;
        }
    }

    // The same for one strip of the blocks at these positions, of a row that starts at `first`.
    // Blocks may overhang the matrix.
    template <class Mine>
    DEVICE void add_blocks(Sums& sums, const Matrix& a, const Dense<B>& b, i64 first, Steps run,
                           i64 strip, Mine mine) const {
        constexpr int DEPTH = sizeof(T) * WIDTH <= 16 ? 4 : PACKED ? 2 : 1;
        Column<B> column(b, mine.first);
        for (i64 k : run) {
            i64 left = a.column(k) * shape.width;
            if (FORMAT >= ELL && left < 0) continue;
            const A* lines[HEIGHT];
#pragma unroll
            for (int h = 0; h < HEIGHT; h++) {
                i64 i = smaller(strip * HEIGHT + h, shape.height - 1);
                lines[h] = block_at(a, shape, first, k) + i * shape.row_stride;
            }
            int width = int(larger(0ll, smaller(shape.width, b.m - left))), j = 0;
            if (DEPTH > 1 && shape.column_stride == 1) {
#pragma unroll 1
                for (; j + DEPTH <= width; j += DEPTH)
                    add_columns<DEPTH>(sums, lines, j, b, column, left + j, mine);
            }
#pragma unroll 1
            for (; j < width; j++)
                add_columns<1>(sums, lines, j * shape.column_stride, b, column, left + j, mine);
        }
    }

    // Adds N neighbouring values of each line, times the rows of B from `top` on.
    template <int N, class Mine>
    DEVICE void add_columns(Sums& sums, const A* (&lines)[HEIGHT], i64 at, const Dense<B>& b,
                            const Column<B>& column, i64 top, Mine mine) const {
        Pack<B, WIDTH> row[N];
        A value[HEIGHT][N];
#pragma unroll
        for (int d = 0; d < N; d++) {
            row[d] = mine.load(b, column, top + d);
#pragma unroll
            for (int h = 0; h < HEIGHT; h++) value[h][d] = lines[h][at + d];
        }
#pragma unroll
        for (int d = 0; d < N; d++)
#pragma unroll
            for (int h = 0; h < HEIGHT; h++) add_multiple(sums[h], value[h][d], row[d]);
    }

    DEVICE void add_multiple(T (&sums)[WIDTH], A value, const Pack<B, WIDTH>& row) const {
        T factor = conjugate_if(conjugate_a, T(value));
#pragma unroll
        for (int w = 0; w < WIDTH; w++) sums[w] = mul_add(T(row.at[w]), factor, sums[w]);
    }

    template <class Mine>
    DEVICE void add(Sums& sums, i64 member, i64 first, Steps run, i64 strip, Mine mine) const {
        if constexpr (BLOCKED)
            add_blocks(sums, a.member(member), b.member(member), first, run, strip, mine);
        else
            add_entries(sums, a.member(member), b.member(member), run, mine);
    }

    template <class Mine>
    DEVICE void store(const Sums& sums, i64 member, i64 row, i64 strip, Mine mine) const {
        Dense<C> out = c.member(member);
        T scale = alpha.get(), keep = beta.get();
#pragma unroll
        for (int h = 0; h < HEIGHT; h++) {
            i64 within = strip * HEIGHT + h, i = BLOCKED ? row * shape.height + within : row;
            if (BLOCKED && (within >= shape.height || i >= out.m)) break;
            auto finish = [&](C& y, int w) {
                update(y, scale, conjugate_if(conjugate_sum, sums[h][w]), keep);
            };
            if (PACKED && c_is_packed) {
                auto* to = (Pack<C, WIDTH>*)(out.values + mine.first + i * out.row_stride);
                Pack<C, WIDTH> pack = {};
                if (keep != T(0)) pack = *to;
#pragma unroll
                for (int w = 0; w < WIDTH; w++) finish(pack.at[w], w);
                store_streaming(to, pack);
            } else {
#pragma unroll
                for (int w = 0; w < WIDTH; w++)
                    if (mine[w] < out.n) finish(out(i, mine[w]), w);
            }
        }
    }

    // Blocks take neighbouring rows, and one tile after another, so that B stays in the caches.
    template <int LANES> DEVICE void short_rows(Schedule schedule) const {
        using Mine = Columns<LANES, WIDTH, PACKED>;
        i64 chunks = ceil_div(a.m * strips(), BLOCK / LANES), tiles = Mine::tiles(c.first.n);
        i64 items = chunks * tiles * schedule.members;
        for (i64 item : Steps{blockIdx.x - schedule.hunters, items, gridDim.x - schedule.hunters}) {
            i64 member = item;
            i64 row = take_digit(member, chunks) * (BLOCK / LANES) + threadIdx.x / LANES;
            Mine mine(take_digit(member, tiles));
            i64 strip = BLOCKED ? take_digit(row, strips()) : 0;
            if (row >= a.m || mine.first >= c.first.n) continue;

            Steps run = has_rows() ? a.member(member).row(row) : Steps{0, 0, 1};
            if (FORMAT < ELL && run.last - run.first > schedule.longest) continue;
            Sums sums = {};
            add(sums, member, run.first, run, strip, mine);
            store(sums, member, row, strip, mine);
        }
    }

    // Every `longest`th position is probed, and a long row goes to the block of its first probe.
    template <int LANES> DEVICE void long_rows(Schedule schedule) const {
        using Mine = Columns<LANES, WIDTH, PACKED>;
        __shared__ i64 found_items[BLOCK], found_rows[BLOCK];
        i64 probes = ceil_div(a.positions, schedule.longest), tiles = Mine::tiles(c.first.n);
        i64 parts = tiles * strips(), items = parts * probes * schedule.members;

        if (!has_rows()) return;
        for (i64 start : Steps{blockIdx.x, items, schedule.hunters * BLOCK}) {
            i64 item = start + threadIdx.x * schedule.hunters, row = -1;
            if (item < items) {
                i64 member = item / parts, k = take_digit(member, probes) * schedule.longest;
                row = long_row_at(a.member(member), k, schedule.longest);
            }
            i32 count, place = Block<BLOCK>::offset(i32(row >= 0), count);
            if (row >= 0) found_items[place] = item, found_rows[place] = row;
            __syncthreads();

            for (int f = 0; f < count; f++) {
                i64 rest = found_items[f];
                Mine mine(take_digit(rest, tiles));
                i64 strip = take_digit(rest, strips());
                long_row<LANES>(rest / probes, found_rows[f], strip, mine);
            }
        }
    }

    // ELL's rows are all long, or none is.
    template <int LANES> DEVICE void all_rows(Schedule schedule) const {
        using Mine = Columns<LANES, WIDTH, PACKED>;
        i64 tiles = Mine::tiles(c.first.n), items = tiles * strips() * a.m * schedule.members;
        for (i64 rest : Steps{blockIdx.x, items, gridDim.x}) {
            Mine mine(take_digit(rest, tiles));
            i64 strip = take_digit(rest, strips()), row = take_digit(rest, a.m);
            long_row<LANES>(rest, row, strip, mine);
        }
    }

    // The long row whose first probe is k, or -1.
    static DEVICE i64 long_row_at(const Matrix& a, i64 k, i64 longest) {
        Entry entry = a.locate(k, -1);
        if (!entry.present) return -1;
        Steps run = a.row(entry.row);
        return run.last - run.first > longest && k - run.first < longest ? entry.row : -1;
    }

    template <int LANES, class Mine>
    DEVICE void long_row(i64 member, i64 row, i64 strip, Mine mine) const {
        constexpr int WAVES = BLOCK / WAVE;
        __shared__ T partial[WAVES][HEIGHT * WIDTH][LANES];
        Steps run = a.member(member).row(row);
        bool inside = mine.first < c.first.n;
        Sums sums = {};
        Steps share = {run.first + threadIdx.x / LANES * run.step, run.last, BLOCK / LANES * run.step};
        if (inside) add(sums, member, run.first, share, strip, mine);

        __syncthreads(); // the previous row's partial sums may still be being read
#pragma unroll
        for (int s = 0; s < HEIGHT * WIDTH; s++) {
            T sum = sums[s / WIDTH][s % WIDTH];
#pragma unroll
            for (int bits = WAVE / 2; bits >= LANES; bits /= 2) sum += Wave::shuffle_xor(sum, bits);
            if (Wave::lane() < LANES) partial[threadIdx.x / WAVE][s][Wave::lane()] = sum;
        }
        __syncthreads();
        if (threadIdx.x >= LANES || !inside) return;
#pragma unroll
        for (int s = 0; s < HEIGHT * WIDTH; s++) {
            T sum = partial[0][s][threadIdx.x];
            for (int wave = 1; wave < WAVES; wave++) sum += partial[wave][s][threadIdx.x];
            sums[s / WIDTH][s % WIDTH] = sum;
        }
        store(sums, member, row, strip, mine);
    }
};

template <Format FORMAT, class I, class J, class A, class B, class C, class T, int LANES, int WIDTH,
          bool PACKED, bool BLOCKED, int HEIGHT>
RESIDENT_KERNEL(BLOCK, BLOCKED ? 2 : PACKED && sizeof(T) == sizeof(Real<T>) ? 5 : 3)
gather(Product<FORMAT, I, J, A, B, C, T, WIDTH, PACKED, BLOCKED, HEIGHT> product,
       Schedule schedule) {
    constexpr int FEW = LANES < LONG_ROW_LANES ? LANES : LONG_ROW_LANES;
    if (blockIdx.x >= schedule.hunters)
        product.template short_rows<LANES>(schedule);
    else if constexpr (FORMAT < ELL)
        product.template long_rows<FEW>(schedule);
    else
        product.template all_rows<FEW>(schedule);
}
