// Triangular solves without blocks, in which the solution is its own signal.
//
// The time is that of the levels, one after another. So all that needs no other row is loaded before
// the wait, and between one row's result and the next lies one trip to memory and one sum.
#include "schedule/bundles.hip"
#include "trisolve/system.hip"

// A lane's share of the products a_ij x_j of a row. Those that it lacks are zero.
template <class T> struct Products {
    const T* from[TERMS];
    T factors[TERMS], seen[TERMS];

    // Looks for what has not arrived. True if nothing is missing now.
    DEVICE bool look() {
#pragma unroll
        for (int t = 0; t < TERMS; t++)
            if (!has_arrived(seen[t])) seen[t] = peek(from[t]);
        bool complete = true;
#pragma unroll
        for (int t = 0; t < TERMS; t++) complete &= has_arrived(seen[t]);
        return complete;
    }

    DEVICE T taken_from(T sum, int t) const { return mul_add(-factors[t], seen[t], sum); }
};

// A bundle's WAVE seats each get COLUMNS neighbouring threads, one for each right-hand side. A block
// takes one such panel of a bundle, or several bundles if there is one right-hand side. `sent`
// starts out `unsent`, and may be X.
//
// Product n of a row goes to partial sum n modulo WAVE. Then neighbouring sums are added, then
// neighbouring pairs, and so on. AMD's tests hold a solve to within four units of that order.
template <class I, class J, class N, class T, int COLUMNS, int THREADS>
RESIDENT_KERNEL(THREADS, (sizeof(T) + sizeof(N) > 12 ? 512 : 1024) / THREADS)
solve_bundles(Bundles<N> order, i64 upper, i64* ticket, i64* pivot, const I* sources,
              System<I, J, T> system, Dense<T> sent) {
    constexpr int TEAMS = THREADS / (WAVE * COLUMNS), SEATS_IN_WAVE = WAVE / COLUMNS;
    static_assert(COLUMNS == 1 || TEAMS == 1, "a team of several waves needs the block's barrier");
    const Csr<I, J, T>& a = system.a.blocks;
    const int seat = threadIdx.x / COLUMNS % WAVE;
    const i64 panels = COLUMNS == 1 ? 1 : ceil_div(sent.n, COLUMNS), items = order.count * panels;
    auto value = [&](N k) { return system.value(sources ? sources[k] : k); };
    auto draw = [&] { return atomic_add(ticket, i64(TEAMS)); };

    for (i64 item; (item = Block<THREADS>::once(draw)) < items;) {
        item += threadIdx.x / (WAVE * COLUMNS);
        if (item >= items) continue;
        i64 index = panels == 1 ? item : item / panels;
        i64 wanted = (item - index * panels) * COLUMNS + threadIdx.x % COLUMNS;
        const i64 column = COLUMNS == 1 ? 0 : smaller(wanted, sent.n - 1);
        const Bundle<N> bundle = order.bundles[index];
        const int lanes = int(bundle.lanes), place = seat & (lanes - 1);
        const int slot = seat >> __popc(lanes - 1);
        const bool busy = slot < bundle.rows && column == wanted, leader = busy && place == 0;
        const Task<N> task = busy ? order.tasks[bundle.first + slot] : Task<N>{0, -1, 0, 0};
        T* x = &sent(0, column);

        // Loads dependencies n, n + gap and so on.
        Products<T> products;
        auto load = [&](N n, int gap) {
#pragma unroll
            for (int t = 0; t < TERMS; t++, n += gap) {
                N k = upper ? task.first - n : task.first + n;
                J j = n < task.count ? a.columns[k] - J(a.base) : 0;
                products.from[t] = precomputed(x + j * sent.row_stride);
                products.factors[t] = n < task.count ? value(k) : T(0);
                products.seen[t] = n < task.count ? unsent<T>() : T(0);
            }
        };
        load(lanes == WAVE ? place : place * TERMS, lanes == WAVE ? WAVE : 1);
        T sum = leader ? system.right_side(task.row, column) : T(0);
        bool divides = leader && !system.unit && task.diagonal >= 0;
        T diagonal = divides ? system.diagonal(sources, task.row, task.diagonal) : T(0);
        const T* gate = x + larger(bundle.gate, N(0)) * sent.row_stride;
        T opened = bundle.gate < 0 ? T(0) : peek(gate);
        Divisor<T> divide(system.unit, diagonal);
        if (leader && divide.is_zero()) atomic_min(pivot, i64(task.row));
        T* to = precomputed(x + task.row * sent.row_stride);

        // All but the last products of a long row, of which most are there long before its turn.
        for (N n = place, left = task.count; left > TERMS * WAVE; left -= TERMS * WAVE) {
            while (!products.look()) back_off();
#pragma unroll
            for (int t = 0; t < TERMS; t++) sum = products.taken_from(sum, t);
            load(n += TERMS * WAVE, WAVE);
        }
        receive(gate, opened);
        while (!Wave::all(products.look())) back_off();

        if (lanes == WAVE) {
#pragma unroll
            for (int t = 0; t < TERMS; t++) sum = products.taken_from(sum, t);
        } else {
            sum = (products.taken_from(sum, 0) + products.taken_from(0, 1)) +
                  (products.taken_from(0, 2) + products.taken_from(0, 3));
        }
#pragma unroll
        for (int bits = 1; bits < SEATS_IN_WAVE; bits *= 2) {
            if (bits >= lanes) break;
            sum += Wave::shuffle_xor(sum, bits * COLUMNS);
        }
        if constexpr (COLUMNS > 1) {
            if (lanes > SEATS_IN_WAVE) {
                __shared__ T of_wave[COLUMNS][COLUMNS];
                int wave = threadIdx.x / WAVE;
                if (Wave::lane() < COLUMNS) of_wave[wave][Wave::lane()] = sum;
                __syncthreads();
                if (leader) {
                    T sums[COLUMNS];
#pragma unroll
                    for (int k = 0; k < COLUMNS; k++)
                        sums[k] = k * SEATS_IN_WAVE < lanes ? of_wave[wave + k][Wave::lane()] : T(0);
#pragma unroll
                    for (int gap = 1; gap < COLUMNS; gap *= 2) {
#pragma unroll
                        for (int k = 0; k < COLUMNS; k += 2 * gap) sums[k] += sums[k + gap];
                    }
                    sum = sums[0];
                }
            }
        }
        if (leader) {
            send(to, sum = divide(sum));
            if (sent.values != system.x.values) system.x(task.row, column) = sum;
        }
    }
}

// Between the two orders. A thread takes a row, so that the column-major side is coalesced.
template <class T> KERNEL(BLOCK) reorder(Dense<T> from, Dense<T> to) {
    // AMD's compiler would keep an array of whole complex numbers in scratch memory.
    constexpr int BATCH = 4, PARTS = sizeof(T) / sizeof(Real<T>);
    for (i64 i : my_share(from.m)) {
        for (i64 first = 0; first < from.n; first += BATCH) {
            // The last batch repeats its last column.
            auto column = [&](int t) { return smaller(first + t, from.n - 1); };
            Real<T> held[BATCH][PARTS];
#pragma unroll
            for (int k = 0; k < BATCH * PARTS; k++)
                held[k / PARTS][k % PARTS] = ((Real<T>*)&from(i, column(k / PARTS)))[k % PARTS];
#pragma unroll
            for (int k = 0; k < BATCH * PARTS; k++)
                ((Real<T>*)&to(i, column(k / PARTS)))[k % PARTS] = held[k / PARTS][k % PARTS];
        }
    }
}
