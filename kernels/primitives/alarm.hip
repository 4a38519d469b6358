// A flag that needs no clearing: it is raised if its word holds the call's stamp.
#pragma once
#include "prelude.hip"

// A replayed graph may find its own stamp, so a false alarm must cost nothing but time.
struct Alarm {
    i64* word;
    i64 stamp;

    DEVICE void raise_if(bool wanted) const {
        if (wanted) store_relaxed(word, stamp);
    }
    DEVICE bool is_raised() const { return load_relaxed(word) == stamp; }
    // As earlier kernels left it. If none was asked, there is no word.
    DEVICE bool may_be_raised() const { return !word || *word == stamp; }
};
