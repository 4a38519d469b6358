//! `libcusparse.so.12`: cuSPARSE's entry points.
