// Finds each step's level: one more than the highest among the steps that it depends on.
//
// A wave takes a range of steps, with a lane for each. It goes round in step: each lane takes in
// what has been published, and publishes when it can, so none waits for another of the same wave.
// A chain of lanes, in which each depends on the one before, is settled at once by a scan.
#include "schedule/schedule.hip"

// Cuts the steps into `count` ranges of equal weight. An entry weighs 1, and a row so much that no
// range has more than WAVE.
template <class J> struct Ranges {
    i64 shift, count; // a range weighs 2^shift
    J* edges;
};

// Also marks the levels as unknown.
template <class I, class J> KERNEL(BLOCK) cut(Csr<I, J> a, i64 upper, Ranges<J> ranges, J* levels) {
    auto range_of = [&](i64 step) {
        i64 entries = upper ? a.begin(a.m) - a.begin(a.m - step) : a.begin(step);
        return (entries + (step << ranges.shift) / WAVE) >> ranges.shift;
    };
    for (i64 step : my_share(a.m + 1)) {
        i64 earlier = step == 0 ? -1 : range_of(step - 1);
        for (i64 range = step == a.m ? ranges.count : range_of(step); range > earlier; range--)
            ranges.edges[range] = J(step);
        if (step < a.m) levels[step] = -1;
    }
}

// One lane's search for its level.
template <class I, class J> struct Climb {
    static constexpr int BATCH = 4;
    static constexpr J NONE = -1;

    const Csr<I, J>& a;
    const Split<I>& split;
    J* levels;
    J level = 0;
    I next = 0, left = 0; // the dependencies that have not been looked at
    J chain = 0;          // steps from this one on are in the lane's chain, and tell it no more
    J awaited[BATCH] = {NONE, NONE, NONE, NONE};

    DEVICE I moved(I position, I by) const { return split.upper ? position - by : position + by; }
    DEVICE J step_at(I position) const { return split.turn(a.m, J(a.column(position))); }

    DEVICE void await_next() {
        I taken = smaller(left, I(BATCH));
#pragma unroll
        for (int t = 0; t < BATCH; t++) awaited[t] = t < taken ? step_at(moved(next, t)) : NONE;
        next = moved(next, taken), left -= taken;
#pragma unroll
        for (J& step : awaited)
            if (step >= chain) step = NONE, left = 0;
    }

    // The whole wave reads on for one lane, which then awaits the latest of the first unknown steps.
    DEVICE void help(int owner) {
        I at = Wave::shuffle(next, owner), count = Wave::shuffle(left, owner);
        J limit = Wave::shuffle(chain, owner), found = 0, latest = NONE;
        while (count > 0 && !Wave::any(latest != NONE)) {
            J steps[BATCH], seen[BATCH];
            int unknown = 0;
#pragma unroll
            for (int t = 0; t < BATCH; t++) {
                int n = t * WAVE + Wave::lane();
                steps[t] = n < count ? step_at(moved(at, n)) : limit;
            }
#pragma unroll
            for (int t = 0; t < BATCH; t++)
                seen[t] = steps[t] < limit ? load_relaxed(levels + steps[t]) : NONE;
#pragma unroll
            for (int t = 0; t < BATCH; t++) {
                found = larger(found, J(seen[t] + 1));
                if (steps[t] < limit && seen[t] == NONE) latest = steps[t], unknown++;
            }
            // If more than the latest are unknown, these will be read again.
            if (Wave::any(unknown > 1) || __popcll(Wave::ballot(unknown > 0)) > 1) break;
            I taken = smaller(count, I(BATCH * WAVE));
            at = moved(at, taken), count -= taken;
        }
        found = Wave::reduce(found, Greatest{}), latest = Wave::reduce(latest, Greatest{});
        if (Wave::lane() == owner)
            next = at, left = count, level = larger(level, found), awaited[0] = latest;
    }

    // Polls until one of the `eager` lanes has all that it awaits. True for each lane that has.
    DEVICE bool poll(bool eager) {
        J seen[BATCH];
#pragma unroll
        for (int t = 0; t < BATCH; t++) seen[t] = awaited[t] == NONE ? 0 : NONE;
        for (;; back_off()) {
#pragma unroll
            for (int t = 0; t < BATCH; t++)
                if (seen[t] < 0) seen[t] = load_relaxed(levels + awaited[t]);
            if (Wave::any(eager && (seen[0] | seen[1] | seen[2] | seen[3]) >= 0)) break;
        }
#pragma unroll
        for (int t = 0; t < BATCH; t++)
            if (awaited[t] != NONE && seen[t] >= 0)
                level = larger(level, J(seen[t] + 1)), awaited[t] = NONE;
        return (seen[0] | seen[1] | seen[2] | seen[3]) >= 0;
    }

    // Publishes the level of each `pending` lane. `links` lanes come before it in its chain.
    DEVICE void finish(J step, int links, bool pending) {
        const int lane = Wave::lane();
        chain = step - links;
        for (bool idle = true; Wave::any(pending); Wave::rejoin()) {
            // A row is read by the whole wave if that is sooner done than by each lane alone.
            int crowd = __popcll(Wave::ballot(left > 2 * BATCH));
            bool is_long = left > 2 * BATCH * larger(crowd, 1), eager = !idle || left > 0;
            for (u64 owners = Wave::ballot(idle && is_long); owners; owners &= owners - 1)
                help(lowest_bit(owners));
            if (idle && !is_long && left > 0) await_next();
            idle = poll(eager || (pending && links == 0));

            u64 blocked = Wave::ballot(!idle || left > 0) << (63 - lane);
            bool ready = pending && blocked >> (63 - links) == 0;
            // The most of level + distance over the chain. A lane that is not ready gets too
            // little, which does no harm.
            for (int distance = 1; Wave::any(ready && links >= distance); distance *= 2) {
                J before = Wave::shuffle_up(level, distance);
                if (links >= distance) level = larger(level, J(before + distance));
            }
            if (ready) store_relaxed(levels + step, level), pending = false;
        }
    }
};

// If FOLLOW, a wave takes the chains that start in its range, and follows the last to its end. That
// has far more of a large grid under way at once.
template <class I, class J, bool FOLLOW>
RESIDENT_KERNEL(BLOCK, sizeof(I) + sizeof(J) > 8 ? 3 : FOLLOW ? 6 : 4)
find_levels(Csr<I, J> a, Split<I> split, Ranges<J> ranges, J* levels, i64* counters) {
    constexpr int LONGEST_CHAIN = 512;
    const int lane = Wave::lane();
    auto draw = [&] { return Wave::shuffle(lane == 0 ? atomic_add(counters, i64(1)) : 0, 0); };
    J deepest = 0;

    for (i64 range; (range = draw()) < ranges.count;) {
        J begin = ranges.edges[range], end = ranges.edges[range + 1];
        for (i64 first = begin; begin < end; first += WAVE) {
            i64 step = first + lane;
            Climb<I, J> climb = {a, split, levels};
            bool mine = step < (FOLLOW ? a.m : end), chained = false;
            if (mine) {
                Entries entries = split.dependencies(a, split.turn(a.m, step));
                climb.next = I(entries.first), climb.left = I(entries.count);
                chained = climb.left > 0 && climb.step_at(I(entries[climb.left - 1])) == step - 1;
            }
            u64 beyond = 1;
            if constexpr (FOLLOW) {
                bool head = !chained || step % LONGEST_CHAIN == 0;
                int from = first == begin ? lowest_bit(Wave::ballot(head && step < end)) : 0;
                if (from >= WAVE) break;
                beyond = Wave::ballot(head && step >= end);
                mine = lane >= from && lane < lowest_bit(beyond);
                chained &= mine && lane > from;
                if (!mine) climb.left = 0;
            }
            int links = __clzll((Wave::ballot(!chained) | 1) << (63 - lane));
            climb.finish(J(step), links, mine);
            deepest = larger(deepest, climb.level);
            if (beyond) break;
        }
    }
    deepest = Block<BLOCK>::reduce(deepest, Greatest{});
    if (threadIdx.x == 0) atomic_max(counters + 1, i64(deepest));
}
