// y = alpha A x + beta y for COO, with the entries in any order. If they are sorted by row, each row
// gets the same bits every time.
//
// `multiply` is all in one launch. Once y is scaled, each block adds the runs of one row in its share
// of the entries to y. A run that goes on in other blocks is summed by the last of them to finish.
//
// A large matrix has `stream` first, whose blocks wait for nothing, and leave their edges as seams.
// `multiply` FOLLOWS only to finish those. If beta is zero, `stream` bets that the rows are in order,
// and OVERWRITES y, which is then written once and never read. If it loses, `multiply` does it all.
#include "spmv/runs.hip"
#include "spmv/seams.hip"

// Counters at zero. Those that all blocks use have a cache line each.
struct Tickets {
    alignas(128) i32 drawn;
    alignas(128) i32 scaled;
    alignas(128) i32 passed;
    alignas(128) i32 is_lost;
    alignas(128) i32 of_blocks[1];
};

// The first `scalers` blocks of the grid are for y. Each of the others has two `sums`, and `share`
// entries to a wave.
template <class T> struct Plan {
    i64 scalers, share;
    T* sums;
    Tickets* tickets;
};

// The rows on both sides of the place where a block's entries begin.
template <class J> struct Border {
    J before = -1, after = -1;

    template <class A> DEVICE Border(const Coo<J, A>& a, i64 k) {
        if (k > 0 && k < a.nnz)
            before = load_cached(a.rows + (k - 1) * a.stride), after = load_cached(a.rows + k * a.stride);
    }
};

// A wave's view of the borders around its block: half of its lanes look back, and half ahead.
template <class J, class A> struct Neighbours {
    static constexpr int HALF = WAVE / 2;
    const Coo<J, A>& a;
    i64 size;
    int block;
    Border<J> near = border(0);

    DEVICE Border<J> border(int skipped) const {
        int distance = skipped + Lanes<HALF>::lane();
        return {a, (Whole::lane() < HALF ? block - distance : block + 1 + distance) * size};
    }

    // The first and the last block of a run of `row` that lies at an edge of this one.
    DEVICE void find(J row, int& first, int& last) const {
        int crossed = 0;
        Border<J> seen = near;
        for (int skipped = 0;; seen = border(skipped += HALF)) {
            int within = lowest_bit(~Lanes<HALF>::ballot(seen.before == row && seen.after == row));
            if (crossed == skipped) crossed += within;
            if (!Whole::any(crossed == skipped + HALF)) break;
        }
        first = block - Whole::shuffle(crossed, 0), last = block + Whole::shuffle(crossed, HALF);
    }
};

// y = beta y, in parts. A block takes all that are left, so none waits on a block yet to start.
template <class T> DEVICE void scale(T beta, T* y, i64 m, const Plan<T>& plan) {
    auto draw = [&] { return atomic_add(&plan.tickets->drawn, 1); };
    i64 size = ceil_div(m, plan.scalers * BLOCK) * BLOCK;
    for (i64 part; (part = Block<BLOCK>::once(draw)) < plan.scalers;) {
        for (i64 row : Block<BLOCK>::share(part * size, smaller((part + 1) * size, m)))
            y[row] = beta == T(0) ? T(0) : beta * y[row];
        __syncthreads();
        if (threadIdx.x == 0) add_release(&plan.tickets->scaled, 1);
    }
}

// Returns once y is scaled, and helps with that if it is slow to come.
template <class T> DEVICE void await_scale(T beta, T* y, i64 m, const Plan<T>& plan) {
    auto is_done = [&] {
        for (int look = 0; look < 16; look++, back_off())
            if (load_acquire(&plan.tickets->scaled) == plan.scalers) return true;
        return false;
    };
    while (!Block<BLOCK>::once(is_done)) scale(beta, y, m, plan);
}

// The last block to be done with the shared counters puts them back.
DEVICE void pass(Tickets* tickets, bool scales) {
    if (!scales || threadIdx.x != BLOCK - 1) return;
    if (atomic_add(&tickets->passed, 1) != gridDim.x - 1) return;
    store_relaxed(&tickets->drawn, 0), store_relaxed(&tickets->scaled, 0), store_relaxed(&tickets->passed, 0);
    store_relaxed(&tickets->is_lost, 0);
}

// Zeroes the rows of y that a wave's entries skip. Fails if they are out of order, or skip too many
// for one wave.
template <class J, class T> DEVICE bool fill_gaps(T* y, J before, const J (&rows)[IN_FLIGHT]) {
    constexpr int FEW = 4, MOST = 1 << 14;
    auto previous = [&](int u) { return u ? rows[u - 1] : before; };
    auto steps = [&](int u) { return decltype(J() + 0u)(rows[u] - previous(u)); };
    bool skips = false, fails = false;
#pragma unroll
    for (int u = 0; u < IN_FLIGHT; u++) skips |= steps(u) > 1;
    if (!Whole::any(skips)) return true;
    const J first = Whole::shuffle(before, 0);
#pragma unroll
    for (int u = 0; u < IN_FLIGHT; u++) fails |= rows[u] < previous(u);
    if (Whole::any(fails || rows[IN_FLIGHT - 1] - first > MOST)) return false;
#pragma unroll
    for (int u = 0; u < IN_FLIGHT; u++) {
        const int count = int(steps(u));
#pragma unroll 1
        for (int k = 1; k < count && count <= FEW; k++) y[previous(u) + k] = T(0);
#pragma unroll 1
        for (u64 rest = Whole::ballot(count > FEW); rest; rest &= rest - 1) {
            const int owner = lowest_bit(rest), theirs = Whole::shuffle(count, owner);
            T* gap = y + Whole::shuffle(previous(u), owner);
#pragma unroll 1
            for (int k = 1 + Whole::lane(); k < theirs; k += WAVE) gap[k] = T(0);
            Whole::rejoin();
        }
    }
    return true;
}

// Gives a whole run's sum to its row of y. A zero alpha hides NaN in either pointer mode.
template <class T> DEVICE void deliver(bool overwrites, T* to, T alpha, T sum) {
    if (overwrites)
        *to = alpha == T(0) ? T(0) : alpha * sum;
    else if (alpha != T(0))
        atomic_add(to, alpha * sum);
}

// Each wave takes so many `steps`. The entries of the first `kept` blocks are to stay in the cache.
template <class J, class A, class X, class T, int STRIDE, Fetch FETCH, bool OVERWRITES, int RESIDENT>
RESIDENT_KERNEL(BLOCK, RESIDENT)
stream(Coo<J, A> a, Operands<X, T> v, i64 steps, i64 kept, Seams<J, T> seams, Tickets* tickets) {
    __shared__ Edges<J, T> edges;
    if (OVERWRITES && __syncthreads_or(threadIdx.x == 0 && load_relaxed(&tickets->is_lost))) return;

    T* y = precomputed(v.y - a.base);
    const T alpha = v.alpha.get();
    auto finish = [&](J row, T sum) { deliver(OVERWRITES, y + row, alpha, sum); };
    const Eviction eviction(blockIdx.x < u32(kept));
    auto load = [&](auto from) { return eviction.load(from); };
    i64 k = (i64(blockIdx.x) * (BLOCK / WAVE) + threadIdx.x / WAVE) * steps * (IN_FLIGHT * WAVE);
    auto runs = edges.begin(load(a.rows + larger<i64>(smaller(k, a.nnz) - 1, 0) * STRIDE));
    Entries<J, A, STRIDE, FETCH> entries(a, k, load);
#pragma unroll 1
    for (int left = int(steps); left > 0; left--) {
        const auto terms = entries.times(v, a.base);
        if (left > 1) entries = {a, k += IN_FLIGHT * WAVE, load};
        if (OVERWRITES && !fill_gaps(y, runs.row_before(terms.rows.at), terms.rows.at) && Whole::lane() == 0)
            store_relaxed(&tickets->is_lost, 1);
        terms.add_to(runs, finish);
        Whole::rejoin();
    }
    if (edges.join(runs, finish) && threadIdx.x < 2)
        seams.set(2 * blockIdx.x + threadIdx.x, edges.of_block[threadIdx.x].row, edges.of_block[threadIdx.x].sum);
}

// The rows that `stream` leaves: those at the seams, and those before and after all entries.
template <class J, class A, class X, class T>
DEVICE void finish_seams(const Coo<J, A>& a, const Operands<X, T>& v, const Seams<J, T>& seams, bool overwrites) {
    const J ends[] = {load_cached(seams.rows), load_cached(seams.rows + (2 * seams.shares - 1))};
    seams.each_run([&](J row, T sum) { deliver(overwrites, v.y + (row - a.base), v.alpha.get(), sum); });
    if (!overwrites) return;
    const i64 first = ends[0] - a.base, last = ends[1] - a.base;
    for (i64 k : my_share(first + (a.m - 1 - last))) v.y[k < first ? k : k - first + last + 1] = T(0);
}

template <class J, class A, class X, class T, int STRIDE, Fetch FETCH, bool FOLLOWS, int RESIDENT>
RESIDENT_KERNEL(BLOCK, RESIDENT)
multiply(Coo<J, A> a, Operands<X, T> v, Plan<T> plan, Seams<J, T> seams, i64 overwrites) {
    if (FOLLOWS && !__syncthreads_or(overwrites && threadIdx.x == 0 && load_relaxed(&plan.tickets->is_lost)))
        return finish_seams(a, v, seams, overwrites);

    constexpr int STEP = IN_FLIGHT * WAVE;
    const T alpha = v.alpha.get(), beta = v.beta.get();
    const bool scales = beta != T(1);
    if (blockIdx.x < plan.scalers || alpha == T(0)) {
        // Seeing the count whole keeps a part's addition from landing after the reset.
        if (scales) scale(beta, v.y, a.m, plan), await_scale(beta, v.y, a.m, plan);
        return pass(plan.tickets, scales);
    }

    const int block = blockIdx.x - plan.scalers;
    i64 k = wave_index(block) * plan.share;
    Terms<J, T, FETCH> terms;
    auto load = [](auto from) { return load_cached(from); };
    auto fetch = [&] { terms = Entries<J, A, STRIDE, FETCH>(a, k, load).times(v, a.base); };
    fetch();
    if (scales) await_scale(beta, v.y, a.m, plan);

    __shared__ Edges<J, T> edges;
    T* y = precomputed(v.y - a.base);
    auto add = [&](J row, T sum) { atomic_add(y + row, alpha * sum); };
    auto runs = edges.begin(Whole::shuffle(terms.rows.at[0], 0));
#pragma unroll 1
    for (int left = int(plan.share); left > STEP; k += STEP, left -= STEP, fetch())
        terms.add_to(runs, add);
    Neighbours<J, A> neighbours{a, threadIdx.x < WAVE ? BLOCK / WAVE * plan.share : 0, block};
    terms.add_to(runs, add);
    if (!edges.join(runs, add)) return pass(plan.tickets, scales);

    auto settle = [&](J row, T sum) {
        int first, last;
        neighbours.find(row, first, last);
        auto slot = [&](int other) { return plan.sums + 2 * other + (other == first); };
        // Two terms may be added to zero in either order.
        bool adds = last - first <= (beta == T(0)) ||
                    collect(plan.tickets->of_blocks + first, slot, block, first, last, sum);
        if (adds && Whole::lane() == 0) add(row, sum);
    };
    const Run<J, T> head = edges.of_block[0], tail = edges.of_block[1];
    if (Whole::any(head.row != tail.row)) settle(head.row, head.sum);
    settle(tail.row, head.row != tail.row ? tail.sum : head.sum + tail.sum);
}
