// Which kernel takes which row. merge.hip sees every row, and sorts out those that it cannot do.
#pragma once
#include "spgemm/products.hip"

// A row in bin b > 0 has at most SMALLEST_TABLE << (b - 1) entries.
constexpr int TABLES = 3, SMALLEST_TABLE = 128;

// A row with more entries in A keeps a whole block busy, however few columns it has in C.
constexpr int MOST_FOR_TEAM = 1024;
// A long row with more entries in A starts early, and blocks may share it.
constexpr int MOST_FOR_LIGHT = 256;

// They start at zero.
struct Counters {
    // Whether any row is in each bin from 1 on.
    i64 tables[TABLES];
    i64 light_rows, heavy_rows;
    i64 pattern_tickets, value_tickets;
    // The places within the rows of B and of D where the columns fall.
    i64 descents[2];
};

template <class J> struct Bins {
    i64 m;
    Counters* counters;
    u8* bins;
    // The long rows: light ones from the start and heavy ones from the end. Their order varies, and
    // has no effect on the result.
    i64 capacity;
    J* long_rows;

    DEVICE void add_long_row(i64 row, bool is_heavy) const {
        const i64 k = atomic_add(is_heavy ? &counters->heavy_rows : &counters->light_rows, i64(1));
        long_rows[is_heavy ? capacity - 1 - k : k] = J(row);
    }

    // Calls body(row, share, shares) with the whole block. Heavy rows may be cut into shares.
    template <int THREADS, class Body>
    DEVICE void for_long_rows(i64* tickets, bool may_share, Body body) const {
        const i64 heavy = counters->heavy_rows, light = counters->light_rows;
        const i64 shares = may_share ? smaller<i64>(32 * gridDim.x / (heavy + 1) + 1, 256) : 1;
        const i64 tasks = heavy * shares + light;
        auto take = [=] { return atomic_add(tickets, i64(1)); };
        for (i64 task; blockIdx.x < tasks && (task = Block<THREADS>::once(take)) < tasks;) {
            const bool is_heavy = task < heavy * shares;
            const i64 k = is_heavy ? capacity - 1 - u32(task) / u32(shares) : task - heavy * shares;
            body(i64(long_rows[k]), is_heavy ? u32(task) % u32(shares) : 0, is_heavy ? shares : 1);
        }
    }
};

// Calls body(row) for the wanted rows that fall to this team of LANES, which looks at many at once.
template <int LANES, class Wanted, class Body>
DEVICE void for_rows(i64 m, Wanted wanted, Body body) {
    const Steps all = my_share<LANES>(m);
    // The shuffle tells the compiler that the lanes keep together.
    for (i64 first = Lanes::shuffle(all.first, 0); first < m; first += TEAM * all.step) {
        const i64 row = first + Lanes::lane() * all.step;
        for (u32 rows = u32(Lanes::ballot(row < m && wanted(row))); rows != 0; rows &= rows - 1)
            body(first + (__ffs(rows) - 1) * all.step);
    }
}
