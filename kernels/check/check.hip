// Looks for faults in a matrix. Each kernel raises `worst` to the gravest that it finds.
#include "prelude.hip"

// From the mildest up.
enum Fault : i32 { NONE, DUPLICATE, DISORDER, TRIANGLE, NOT_A_NUMBER, INFINITE, INDEX, OFFSETS };

struct Rules {
    i64 sorted, lower, upper;
};

template <class Find> DEVICE void search(i64 count, i32* worst, Find find) {
    i32 fault = NONE;
    for (i64 k : my_share(count)) fault = larger(fault, i32(find(k)));
    fault = Wave::reduce(fault, Greatest{});
    if (fault != NONE && Wave::lane() == 0) atomic_max(worst, fault);
}

DEVICE bool is_infinite(f32 x) { return bit_cast<u32>(x) << 1 == 0xffu << 24; }
DEVICE bool is_infinite(f64 x) { return bit_cast<u64>(x) << 1 == 0x7ffull << 53; }

template <class T> DEVICE Fault value_fault(T value) {
    if (is_infinite(real_part(value)) || is_infinite(imaginary_part(value))) return INFINITE;
    return value != value ? NOT_A_NUMBER : NONE;
}

// Of two columns that follow one another in a row.
DEVICE Fault order_fault(i64 before, i64 column) {
    return before > column ? DISORDER : before == column ? DUPLICATE : NONE;
}

DEVICE Fault place_fault(i64 i, i64 j, i64 m, i64 n, Rules rules) {
    if (i < 0 || i >= m || j < 0 || j >= n) return INDEX;
    return (rules.lower && j > i) || (rules.upper && j < i) ? TRIANGLE : NONE;
}

// Also copies the offsets, counted from the first.
template <class I>
KERNEL(BLOCK) offsets(i64 len, const I* from, I* to, i32* worst) {
    search(len, worst, [=](i64 i) {
        to[i] = I(u64(from[i]) - u64(from[0]));
        return from[i] < (i > 0 ? from[i - 1] : 0) ? OFFSETS : NONE;
    });
}

template <class T>
KERNEL(BLOCK) values(i64 len, const T* numbers, i32* worst) {
    search(len, worst, [=](i64 k) { return value_fault(numbers[k]); });
}

template <class J>
KERNEL(BLOCK) entries(Coo<J> a, Rules rules, i32* worst) {
    search(a.nnz, worst, [=](i64 k) {
        i64 i = a.row(k), j = a.column(k);
        Fault fault = place_fault(i, j, a.m, a.n, rules);
        if (fault != NONE || k == 0) return fault;
        if (a.row(k - 1) != i) return order_fault(a.row(k - 1), i);
        return rules.sorted ? order_fault(a.column(k - 1), j) : NONE;
    });
}

template <class J, class T>
KERNEL(BLOCK) slots(Ell<J, T> a, Rules rules, i32* worst) {
    search(a.m * a.width, worst, [=](i64 k) {
        if (a.columns[k] == -1) return NONE;
        i64 j = a.column(k);
        Fault fault = larger(place_fault(k % a.m, j, a.m, a.n, rules), value_fault(a.values[k]));
        if (fault != NONE || !rules.sorted || k < a.m) return fault;
        return a.columns[k - a.m] == -1 ? DISORDER : order_fault(a.column(k - a.m), j);
    });
}

struct Limits {
    i64 least, most, ascending, stride;
};

// Raises `remaining` to the count of numbers from the first bad one to the end.
template <class I>
KERNEL(BLOCK) first_outside(i64 count, const I* numbers, Limits limits, i64* remaining) {
    for (i64 k : my_share(count)) {
        i64 number = numbers[k * limits.stride];
        bool descends = limits.ascending && k > 0 && number < numbers[k - 1];
        if (number < limits.least || number > limits.most || descends) {
            atomic_max(remaining, count - k);
            break;
        }
    }
}
