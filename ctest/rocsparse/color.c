#include "conversions.h"

/* Colours A, checks all that is promised of the result, and returns the number of colours. */
static int color(precision p, matrix a, int base, double fraction) {
    device_matrix d = upload_matrix(p, a, base);
    int *d_colors = device_memory(a.m * sizeof(int)), *d_order = device_memory(a.m * sizeof(int));
    int count = -1;
    OK(CALL(p, csrcolor, handle, a.m, a.nnz, new_descr(base), d.values, d.offsets, d.columns,
            scalar(p == F32 || p == C32 ? F32 : F64, fraction), &count, d_colors, d_order, new_info()));

    int *colors = download_bytes(d_colors, a.m * sizeof(int)), *order = download_bytes(d_order, a.m * sizeof(int));
    for (int k = 0; k < a.nnz; k++)
        CHECK(a.rows[k] == a.columns[k] || colors[a.rows[k]] != colors[a.columns[k]]);
    for (int k = 0; k < a.m; k++) CHECK(order[k] >= 0 && order[k] < a.m);
    CHECK(colors[order[0]] == 0 && colors[order[a.m - 1]] == count - 1);
    for (int k = 1; k < a.m; k++) {
        int step = colors[order[k]] - colors[order[k - 1]];
        CHECK(step == 1 || (step == 0 && order[k] > order[k - 1]));
    }
    return count;
}

TEST(greedy_colouring_needs_no_more_colours_than_the_longest_row) {
    FOR_PRECISIONS(p) FOR_BASES(base) {
        matrix a = random_symmetric(300, base ? 3 : 40);
        int longest = 0;
        for (int i = 0; i < a.m; i++)
            if (a.offsets[i + 1] - a.offsets[i] > longest) longest = a.offsets[i + 1] - a.offsets[i];
        CHECK(color(p, a, base, 1) <= longest);
    }
}

TEST(a_clique_needs_a_colour_for_each_vertex) {
    CHECK(color(F64, from_dense(70, 70, random_numbers(F64, 70 * 70)), 0, 1) == 70);
}

TEST(a_smaller_fraction_spends_more_colours) {
    matrix a = random_symmetric(300, 6);
    int whole = color(F32, a, 0, 1), half = color(F32, a, 0, 0.5);
    CHECK(half > whole && half <= whole + 150);
}

TEST(a_matrix_without_entries_has_one_colour) {
    CHECK(color(F64, random_matrix(F64, 5, 5, 0), 0, 1) == 1);
}
